//! Works out whom to sign as, and where the bucket is.

use caisson_aws_login::{self as aws, Login};
use url::{Host, Url};

use super::settings::{Addressing, Settings};

/// Servers other than AWS's take this region unless they were set up with another.
const REGION_OF_OTHER_SERVERS: &str = "us-east-1";
const LONGEST_HOST_LABEL: usize = 63;

/// This reads the variables and the AWS CLI's files, and sends no request.
pub(super) fn find_login(settings: &Settings, variables: &aws::Variables) -> Result<Login, String> {
    let mut wanted = aws::Settings::default();
    wanted.profile.clone_from(&settings.profile);
    wanted.region.clone_from(&settings.region);
    wanted.endpoint.clone_from(&settings.endpoint);
    wanted.allow_exec = settings.allow_exec;
    let error = match Login::new(wanted.clone(), variables) {
        Ok(login) => return Ok(login),
        Err(error) => error,
    };
    if error.kind() == aws::ErrorKind::NoRegion {
        wanted.fallback_region = Some(REGION_OF_OTHER_SERVERS.into());
        let login = Login::new(wanted, variables).map_err(|error| with_advice(&error))?;
        if login.custom_url("s3").is_some() {
            return Ok(login);
        }
    }
    Err(with_advice(&error))
}

pub(super) fn with_advice(error: &aws::Error) -> String {
    match error.kind() {
        aws::ErrorKind::NoRegion => format!("{error}. Put `?region=REGION` in the state's URL"),
        aws::ErrorKind::ProgramNotAllowed => {
            format!("{error}. To let it run, put `allowExec=true` in the state's URL")
        }
        _ => error.to_string(),
    }
}

/// Returns the URL that keys are added to. `service` is S3's own, or that of a custom endpoint.
pub(super) fn bucket_url(
    settings: &Settings,
    service: &str,
    is_custom: bool,
) -> Result<Url, String> {
    let bucket = &settings.bucket;
    let mut url = Url::parse(service).map_err(|error| format!("invalid endpoint: {error}"))?;
    let mut path = format!("{}/", url.path().trim_end_matches('/'));
    let is_label_byte = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    let is_host_label = |text: &str| {
        (1..=LONGEST_HOST_LABEL).contains(&text.len()) && text.bytes().all(is_label_byte)
    };
    // Few other servers have a wildcard name, and AWS's certificates cover no name with a dot.
    let by_default = if is_custom || !is_host_label(bucket) {
        Addressing::Path
    } else {
        Addressing::VirtualHost
    };
    match (settings.addressing.unwrap_or(by_default), url.host()) {
        (Addressing::Path, _) => path += &format!("{bucket}/"),
        (Addressing::VirtualHost, Some(Host::Domain(domain)))
            if bucket.split('.').all(is_host_label) =>
        {
            let host = format!("{bucket}.{domain}");
            url.set_host(Some(&host))
                .map_err(|error| format!("invalid endpoint: {error}"))?;
        }
        (Addressing::VirtualHost, _) => {
            let reason = "`addressing=virtual` needs an endpoint that has a host name, and a \
                          bucket whose name can be a part of that";
            return Err(reason.into());
        }
    }
    url.set_path(&path);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWS: &str = "https://s3.eu-west-1.amazonaws.com";

    fn url_of(location: &str, service: &str) -> Result<String, String> {
        let settings = Settings::parse(location).unwrap();
        bucket_url(&settings, service, service != AWS).map(String::from)
    }

    #[test]
    fn the_bucket_goes_into_the_host_only_where_that_works() {
        for (location, service, expected) in [
            ("acme", AWS, "https://acme.s3.eu-west-1.amazonaws.com/"),
            ("a.b", AWS, "https://s3.eu-west-1.amazonaws.com/a.b/"),
            ("Old_1", AWS, "https://s3.eu-west-1.amazonaws.com/Old_1/"),
            (
                "acme?addressing=path",
                AWS,
                "https://s3.eu-west-1.amazonaws.com/acme/",
            ),
            ("acme", "http://store:9000", "http://store:9000/acme/"),
            ("acme", "https://store/s3/", "https://store/s3/acme/"),
            (
                "a.b?addressing=virtual",
                "https://store:9000",
                "https://a.b.store:9000/",
            ),
        ] {
            assert_eq!(url_of(location, service).as_deref(), Ok(expected));
        }
        assert!(url_of("acme?addressing=virtual", "http://127.0.0.1:9000").is_err());
        assert!(url_of("Old_1?addressing=virtual", AWS).is_err());
    }
}

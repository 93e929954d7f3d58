use caisson_system::metadata::MetadataGuard;

use super::entry::NO_CREDENTIAL;
use super::requests::REGION_HEADER;
use crate::credentials::scrub::Scrubber;
use crate::credentials::{Credentials, LoginFailure, SharedLogins};
use crate::grants::{Request, SERVICE_HEADER};
use crate::host_environment::{HostEnvironment, Variables};

/// The region that a request would be signed for. It is never sent.
async fn signed_for(entry: &serde_json::Value, host: &str, region: &str) -> Result<String, String> {
    let variables: Variables = std::sync::Arc::new(|name| match name {
        "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" => Some("test".into()),
        _ => None,
    });
    let environment = HostEnvironment {
        root: ".".as_ref(),
        variables: &variables,
    };
    let entries = [entry.clone().into()];
    let credentials = Credentials::new(
        &entries,
        &[],
        environment,
        MetadataGuard::default(),
        &SharedLogins::default(),
    )?;
    let headers = [
        (SERVICE_HEADER.into(), "s3".into()),
        (REGION_HEADER.into(), region.into()),
    ];
    let mut request =
        Request::parse("GET", &format!("https://{host}/"), &headers, Vec::new()).unwrap();
    let mut scrubber = Scrubber::default();
    match credentials.login(&request, None, &mut scrubber).await {
        Ok(login) => login.attach(&mut request, &mut scrubber)?,
        Err(LoginFailure::Refused(why) | LoginFailure::Unavailable(why)) => return Err(why),
    }
    Ok(request.headers["authorization"]
        .to_str()
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap()
        .into())
}

#[tokio::test]
async fn a_request_is_signed_for_the_region_that_it_reaches_or_else_refused() {
    let mut entry = serde_json::json!({ "aws": { "region": "eu-west-1" } });
    for region in ["eu-west-1", "us-east-2"] {
        assert_eq!(
            signed_for(&entry, &format!("s3.{region}.amazonaws.com"), region)
                .await
                .unwrap(),
            region
        );
    }
    for (host, region) in [
        ("s3.us-east-2.amazonaws.com", "us-west-2"),
        ("s3.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("s3.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
        ("s3.eusc-de-east-1.amazonaws.eu", "eusc-de-east-1"),
        ("s3.us-iso-east-1.c2s.ic.gov", "us-iso-east-1"),
        ("machine.compute-1.amazonaws.com", "compute-1"),
    ] {
        assert_eq!(
            signed_for(&entry, host, region).await.unwrap_err(),
            NO_CREDENTIAL,
            "{host}"
        );
    }
    entry["for"] = "https://s3.eu-west-1.amazonaws.com".into();
    assert_eq!(
        signed_for(&entry, "s3.us-east-2.amazonaws.com", "us-east-2")
            .await
            .unwrap_err(),
        NO_CREDENTIAL
    );
}

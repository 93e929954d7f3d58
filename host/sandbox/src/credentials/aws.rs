//! Finds AWS keys in the usual variables and profiles, and signs requests with them.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::SystemTime;

use aws_credential_types::Credentials as Keys;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use caisson_model::{Diagnostic, Value};
use ini::{Ini, ParseOption};
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderValue};

use super::plugin::{Invocation, Plugin, expiry, has_terminal};
use super::{
    Credential, Endpoint, Entry, Proof, Renewal, Scrubber, Surroundings, destination, settings_file,
};
use crate::grants::{Request, UrlPrefix};
use crate::net::Route;
use crate::text::quoted;

pub(super) const KIND: &str = "aws";
pub(super) const NO_CREDENTIAL: &str = "it has to be signed, and no `aws` entry under `credentials` covers that URL; add one with \
     the driver's `region`, or correct that entry's `for` or `endpoint`";
const SERVICE_HEADER: &str = "x-caisson-aws-service";
const REGION_HEADER: &str = "x-caisson-aws-region";
const EXPORT_HINT: &str = "run `eval \"$(aws configure export-credentials --format env)\"` first";

pub(super) fn read(entry: &Value, surroundings: Surroundings) -> Result<Credential, String> {
    let outer = Entry::new(entry, &["aws", "for", "allowExec"])?;
    let empty = Value::empty_map();
    let own = outer
        .get("aws")
        .filter(|value| **value != Value::Bool(true))
        .unwrap_or(&empty);
    let own = Entry::new(
        own,
        &[
            "profile",
            "region",
            "endpoint",
            "accessKeyId",
            "secretAccessKey",
            "sessionToken",
        ],
    )?;
    let variable = |name| surroundings.variable(name);
    let chosen = own.text("profile")?;
    let profile = Profile::read(
        chosen.clone().or_else(|| variable("AWS_PROFILE")),
        surroundings,
    )?;

    let region = own
        .text("region")?
        .or_else(|| variable("AWS_REGION"))
        .or_else(|| variable("AWS_DEFAULT_REGION"));
    let region = region
        .or_else(|| profile.get("region"))
        .ok_or("no AWS region is set; add `region` under `aws`, or set AWS_REGION")?;
    if !is_plain_name(&region) {
        return Err(format!(
            "{} is not an AWS region, such as `eu-west-1`",
            quoted(&region)
        ));
    }
    let url = own
        .text("endpoint")?
        .or_else(|| variable("AWS_ENDPOINT_URL"))
        .or_else(|| profile.get("endpoint_url"));
    let url = url.map(|url| url.trim_end_matches('/').to_owned());
    let (prefixes, aws_home_region) = match outer.text("for")?.or_else(|| url.clone()) {
        Some(prefix) => (vec![prefix], None),
        None => (usual_hosts(&region), Some(region.clone())),
    };

    let mut found = keys(
        own.text("accessKeyId")?,
        own.text("secretAccessKey")?,
        own.text("sessionToken")?,
    )?;
    if found.is_none() && chosen.is_none() {
        found = keys(
            variable("AWS_ACCESS_KEY_ID"),
            variable("AWS_SECRET_ACCESS_KEY"),
            variable("AWS_SESSION_TOKEN"),
        )?;
    }
    let found = found.map_or_else(|| profile.keys(), |keys| Ok(Some(keys)))?;
    let plugin = found
        .is_none()
        .then(|| profile.plugin(outer.flag("allowExec")?, region.clone()))
        .transpose()?;
    let settings = [("region".into(), region.clone())]
        .into_iter()
        .chain(url.clone().map(|url| ("endpoint".into(), url)));
    Ok(Credential {
        destinations: prefixes
            .iter()
            .map(|prefix| destination(prefix))
            .collect::<Result<_, _>>()?,
        endpoint: Endpoint {
            kind: KIND,
            settings: settings.collect(),
            url: url.unwrap_or_default(),
        },
        aws_home_region,
        route: Route::default(),
        proof: Proof {
            signer: found.map(|keys| Signer { keys, region }),
            ..Proof::default()
        },
        renewal: plugin.map(Renewal::Plugin),
    })
}

pub(super) fn asks_for_signature(request: &Request) -> bool {
    request.headers.contains_key(SERVICE_HEADER)
}

/// Whether the request names a region in which keys from `home_region` are valid, and goes to that
/// region's hosts.
pub(super) fn goes_to_sister_region(request: &Request, home_region: &str) -> bool {
    let Some(region) = request
        .headers
        .get(REGION_HEADER)
        .and_then(|region| region.to_str().ok())
    else {
        return false;
    };
    // Other labels under AWS's domain, such as `compute-1`, lead to its customers' machines.
    let is_region =
        is_plain_name(region) && region.matches('-').count() >= 2 && !region.starts_with("s3-");
    let covers =
        |prefix: &String| UrlPrefix::parse(prefix).is_ok_and(|prefix| prefix.covers(&request.url));
    is_region
        && partition(region) == partition(home_region)
        && usual_hosts(region).iter().any(covers)
}

/// In S3, a GET of anything but an object's content has a query, or is a listing that has no
/// encoding of its own.
pub(super) fn is_object_read(request: &Request) -> bool {
    let is_for_s3 = request
        .headers
        .get(SERVICE_HEADER)
        .is_some_and(|service| service == "s3");
    is_for_s3
        && request.method == Method::GET
        && request
            .url
            .query_pairs()
            .all(|(name, _)| name == "versionId")
}

fn partition(region: &str) -> &'static str {
    if region.starts_with("cn-") {
        "aws-cn"
    } else if region.starts_with("us-gov-") {
        "aws-us-gov"
    } else {
        "aws"
    }
}

fn usual_hosts(region: &str) -> Vec<String> {
    let domain = if partition(region) == "aws-cn" {
        "amazonaws.com.cn"
    } else {
        "amazonaws.com"
    };
    [
        format!("*.{region}"),
        format!("*.s3.{region}"),
        "*.s3".into(),
        "*".into(),
    ]
    .map(|host| format!("https://{host}.{domain}"))
    .into()
}

fn is_plain_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn keys(
    id: Option<String>,
    secret: Option<String>,
    token: Option<String>,
) -> Result<Option<Keys>, String> {
    match (id, secret) {
        (Some(id), Some(secret)) => Ok(Some(Keys::new(id, secret, token, None, "caisson"))),
        (None, None) => Ok(None),
        _ => Err("an AWS access key id and its secret must be given together".into()),
    }
}

struct Profile {
    name: String,
    settings: HashMap<String, String>,
}

impl Profile {
    /// The credentials file wins over the config file.
    fn read(chosen: Option<String>, surroundings: Surroundings) -> Result<Self, String> {
        let mut profile = Self {
            name: chosen.clone().unwrap_or_else(|| "default".into()),
            settings: HashMap::new(),
        };
        let mut names = BTreeSet::new();
        let files = [
            ("AWS_CONFIG_FILE", ".aws/config", true),
            ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", false),
        ];
        for (variable, usual, prefixed) in files {
            let path = surroundings
                .variable(variable)
                .map(PathBuf::from)
                .or_else(|| surroundings.home(usual));
            let Some(path) = path.filter(|path| path.exists()) else {
                continue;
            };
            let shown = quoted(&path.to_string_lossy());
            let text = settings_file::read_text(&path)
                .map_err(|error| format!("cannot read {shown}: {error}"))?;
            let file = parse(&text).map_err(|line| {
                format!(
                    "{shown} is not valid at line {line}; each line is a `[profile]`, a `key = \
                     value` or a comment"
                )
            })?;
            for (title, settings) in file.iter() {
                let Some(name) = title.and_then(|title| profile_name(title, prefixed)) else {
                    continue;
                };
                if name == profile.name {
                    profile.settings.extend(
                        settings
                            .iter()
                            .map(|(key, value)| (key.to_lowercase(), value.to_owned())),
                    );
                }
                names.insert(name.to_owned());
            }
        }
        if chosen.is_some() && !names.contains(&profile.name) {
            let missing =
                Diagnostic::error(format!("there is no AWS profile {}", quoted(&profile.name)));
            return Err(missing
                .suggest(&profile.name, names.iter().map(String::as_str))
                .to_string());
        }
        Ok(profile)
    }

    fn get(&self, key: &str) -> Option<String> {
        self.settings
            .get(key)
            .filter(|value| !value.is_empty())
            .cloned()
    }

    fn keys(&self) -> Result<Option<Keys>, String> {
        // Keys beside `role_arn` are not the identity that the profile means.
        if let Some(key) = ["role_arn", "sso_session", "sso_start_url"]
            .into_iter()
            .find(|key| self.get(key).is_some())
        {
            return Err(format!(
                "the AWS profile {} uses `{key}`, which is not supported; {EXPORT_HINT}",
                quoted(&self.name)
            ));
        }
        keys(
            self.get("aws_access_key_id"),
            self.get("aws_secret_access_key"),
            self.get("aws_session_token"),
        )
    }

    fn plugin(&self, allowed: bool, region: String) -> Result<Plugin, String> {
        let name = quoted(&self.name);
        let words = self
            .get("credential_process")
            .and_then(|line| shlex::split(&line))
            .unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(format!(
                "no AWS keys are in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in the \
                 profile {name}"
            ));
        };
        if !allowed {
            return Err(format!(
                "the AWS profile {name} logs in by running {}; to allow it, add `allowExec: true`",
                quoted(program)
            ));
        }
        let finish = move |answer: &serde_json::Value, proof| {
            let field = |key: &str| answer[key].as_str().map(str::to_owned);
            let keys = keys(
                field("AccessKeyId"),
                field("SecretAccessKey"),
                field("SessionToken"),
            )?
            .ok_or("it has no keys")?;
            Ok(Proof {
                signer: Some(Signer {
                    keys,
                    region: region.clone(),
                }),
                expires: expiry(&answer["Expiration"])?,
                ..proof
            })
        };
        let invocation = Invocation {
            program: program.into(),
            arguments: arguments.to_vec(),
            variables: Vec::new(),
            is_interactive: has_terminal(),
        };
        Ok(Plugin {
            invocation,
            install_hint: None,
            finish: Box::new(finish),
        })
    }
}

/// The profile that a section describes, if any. In the config file, all but the default have a
/// prefix.
fn profile_name(title: &str, prefixed: bool) -> Option<&str> {
    let title = title.trim();
    if !prefixed || title == "default" {
        return Some(title);
    }
    title.strip_prefix("profile ").map(str::trim)
}

/// The error is the number of the line at fault.
fn parse(text: &str) -> Result<Ini, usize> {
    let mut lines = Vec::new();
    let mut is_in_service_settings = false;
    for (number, line) in (1..).zip(text.lines()) {
        // Lines indented under a key with no value are one service's own settings, and are left
        // out.
        if is_in_service_settings && (line.starts_with([' ', '\t']) || line.is_empty()) {
            lines.push("");
            continue;
        }
        let is_indented = line.starts_with([' ', '\t']);
        let line = line.trim();
        is_in_service_settings = line.ends_with('=') && line.matches('=').count() == 1;
        // The parser would join a line that it cannot read to the next one, and so lose that one's
        // key.
        if line.is_empty() || line.starts_with(['#', ';']) {
            lines.push("");
        } else if line.starts_with('[') && !line.contains(']') {
            return Err(number);
        } else if line.contains(['=', ':']) || line.starts_with('[') {
            lines.push(line);
        } else if is_indented {
            // It continues the value above, which no setting that is read here does.
            lines.push("");
        } else {
            return Err(number);
        }
    }
    let options = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        ..ParseOption::default()
    };
    Ini::load_from_str_opt(&lines.join("\n"), options).map_err(|error| error.line)
}

/// What a driver says about how its request is to be signed.
pub(super) struct Scope {
    service: Option<String>,
    region: Option<String>,
}

impl Scope {
    pub(super) fn take(headers: &mut HeaderMap) -> Self {
        let mut take = |name| {
            Some(
                headers
                    .remove(name)?
                    .to_str()
                    .ok()
                    .filter(|text| is_plain_name(text))?
                    .to_owned(),
            )
        };
        Self {
            service: take(SERVICE_HEADER),
            region: take(REGION_HEADER),
        }
    }
}

#[derive(Clone)]
pub(super) struct Signer {
    keys: Keys,
    region: String,
}

impl Signer {
    pub(super) fn sign(
        &self,
        request: &mut Request,
        scope: &Scope,
        now: SystemTime,
        scrubber: &mut Scrubber,
    ) -> Result<(), String> {
        let failed = |error: &dyn std::fmt::Display| format!("cannot sign the request: {error}");
        let service = scope
            .service
            .as_deref()
            .ok_or_else(|| failed(&format!("it lacks the header `{SERVICE_HEADER}`")))?;
        let mut settings = SigningSettings::default();
        if service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        for name in [
            "authorization",
            "x-amz-date",
            "x-amz-security-token",
            "x-amz-content-sha256",
        ] {
            request.headers.remove(name);
        }
        let identity = self.keys.clone().into();
        let region = scope.region.as_ref().unwrap_or(&self.region);
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name(service)
            .time(now);
        let parameters = parameters
            .settings(settings)
            .build()
            .map_err(|error| failed(&error))?
            .into();
        let headers = request.headers.iter().filter_map(|(name, value)| {
            Some((name.as_str(), str::from_utf8(value.as_bytes()).ok()?))
        });
        let signable = SignableRequest::new(
            request.method.as_str(),
            request.url.as_str(),
            headers,
            SignableBody::Bytes(&request.body),
        );
        let signed =
            signable.and_then(|signable| aws_sigv4::http_request::sign(signable, &parameters));
        let (additions, signature) = signed.map_err(|error| failed(&error))?.into_parts();
        for header in additions.into_parts().0 {
            request.headers.insert(
                header.name(),
                HeaderValue::try_from(header.value()).map_err(|error| failed(&error))?,
            );
        }
        [Some(signature.as_str()), self.keys.session_token()]
            .into_iter()
            .flatten()
            .for_each(|secret| scrubber.add(secret));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::credentials::{Credentials, PluginAnswers};
    use crate::net::MetadataGuard;

    /// The region that a request would be signed for. It is never sent.
    async fn signed_for(
        entry: &serde_json::Value,
        host: &str,
        region: &str,
    ) -> Result<String, String> {
        let variables: crate::Variables = std::sync::Arc::new(|name| match name {
            "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" => Some("test".into()),
            _ => None,
        });
        let surroundings = Surroundings {
            root: ".".as_ref(),
            variables: &variables,
        };
        let entries = [entry.clone().into()];
        let credentials = Credentials::new(
            &entries,
            surroundings,
            MetadataGuard::default(),
            &PluginAnswers::default(),
        )?;
        let headers = [
            (SERVICE_HEADER.into(), "s3".into()),
            (REGION_HEADER.into(), region.into()),
        ];
        let mut request =
            Request::parse("GET", &format!("https://{host}/"), &headers, Vec::new()).unwrap();
        let mut scrubber = Scrubber::default();
        credentials
            .login(&request, None, &mut scrubber)
            .await?
            .attach(&mut request, &mut scrubber)?;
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

    /// The GET Object example of the S3 API reference, with its keys and its time.
    #[test]
    fn the_published_s3_example_gets_its_signature() {
        let keys = Keys::new(
            "AKIAIOSFODNN7EXAMPLE",
            "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
            None,
            None,
            "test",
        );
        let headers = [
            ("Range".into(), "bytes=0-9".into()),
            (SERVICE_HEADER.into(), "s3".into()),
        ];
        let mut request = Request::parse(
            "GET",
            "https://examplebucket.s3.amazonaws.com/test.txt",
            &headers,
            Vec::new(),
        )
        .unwrap();
        let (scope, time) = (
            Scope::take(&mut request.headers),
            SystemTime::UNIX_EPOCH + Duration::from_secs(1_369_353_600),
        );
        Signer {
            keys,
            region: "us-east-1".into(),
        }
        .sign(&mut request, &scope, time, &mut Scrubber::default())
        .unwrap();
        let signature =
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41";
        assert!(
            request.headers["authorization"]
                .to_str()
                .unwrap()
                .ends_with(signature)
        );
    }
}

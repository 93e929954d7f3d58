//! Finds AWS keys in the usual variables and profiles, and signs requests with them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use aws_credential_types::Credentials as Keys;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use caisson_model::Value;
use ini::{Ini, ParseOption};
use reqwest::header::{HeaderMap, HeaderValue};

use super::plugin::{Plugin, expiry};
use super::{Credential, Endpoint, Entry, Proof, Scrubber, Surroundings, destination};
use crate::grants::Request;
use crate::text::quoted;

pub(super) const KIND: &str = "aws";
const SERVICE_HEADER: &str = "x-caisson-aws-service";
const REGION_HEADER: &str = "x-caisson-aws-region";
const EXPORT_HINT: &str = "run `eval \"$(aws configure export-credentials --format env)\"` first";

pub(super) fn read(entry: &Value, surroundings: Surroundings) -> Result<Credential, String> {
    let outer = Entry::new(entry, &["aws", "for", "allowExec"])?;
    let empty = Value::empty_map();
    let own = outer.get("aws").filter(|value| **value != Value::Bool(true)).unwrap_or(&empty);
    let own = Entry::new(own, &["profile", "region", "endpoint", "accessKeyId", "secretAccessKey", "sessionToken"])?;
    let variable = |name| surroundings.variable(name);
    let chosen = own.text("profile")?;
    let profile = Profile::read(chosen.clone().or_else(|| variable("AWS_PROFILE")), surroundings)?;

    let region = own.text("region")?.or_else(|| variable("AWS_REGION")).or_else(|| variable("AWS_DEFAULT_REGION"));
    let region = region
        .or_else(|| profile.get("region"))
        .ok_or("no AWS region is set; add `region` under `aws`, or set AWS_REGION")?;
    if !is_plain_name(&region) {
        return Err(format!("{} is not an AWS region, such as `eu-west-1`", quoted(&region)));
    }
    let url = own.text("endpoint")?.or_else(|| variable("AWS_ENDPOINT_URL")).or_else(|| profile.get("endpoint_url"));
    let url = url.map(|url| url.trim_end_matches('/').to_owned());
    let prefixes =
        outer.text("for")?.or_else(|| url.clone()).map_or_else(|| usual_hosts(&region), |prefix| vec![prefix]);

    let mut found = keys(own.text("accessKeyId")?, own.text("secretAccessKey")?, own.text("sessionToken")?)?;
    if found.is_none() && chosen.is_none() {
        found = keys(variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN"))?;
    }
    let found = found.map_or_else(|| profile.keys(), |keys| Ok(Some(keys)))?;
    let plugin = found.is_none().then(|| profile.plugin(outer.flag("allowExec")?, region.clone())).transpose()?;
    let settings =
        [("region".into(), region.clone())].into_iter().chain(url.clone().map(|url| ("endpoint".into(), url)));
    Ok(Credential {
        destinations: prefixes.iter().map(|prefix| destination(prefix)).collect::<Result<_, _>>()?,
        endpoint: Endpoint { kind: KIND, settings: settings.collect(), url: url.unwrap_or_default() },
        proxy: None,
        proof: Proof { signer: found.map(|keys| Signer { keys, region }), ..Proof::default() },
        plugin,
    })
}

fn usual_hosts(region: &str) -> Vec<String> {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    [format!("*.{region}"), format!("*.s3.{region}"), "*.s3".into(), "*".into()]
        .map(|host| format!("https://{host}.{domain}"))
        .into()
}

fn is_plain_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn keys(id: Option<String>, secret: Option<String>, token: Option<String>) -> Result<Option<Keys>, String> {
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
        let mut profile = Self { name: chosen.clone().unwrap_or_else(|| "default".into()), settings: HashMap::new() };
        let mut exists = false;
        let files =
            [("AWS_CONFIG_FILE", ".aws/config", true), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", false)];
        for (variable, usual, prefixed) in files {
            let path = surroundings.variable(variable).map(PathBuf::from).or_else(|| surroundings.home(usual));
            let Some(path) = path.filter(|path| path.exists()) else { continue };
            let shown = quoted(&path.to_string_lossy());
            let text = std::fs::read_to_string(&path).map_err(|error| format!("cannot read {shown}: {error}"))?;
            let file = parse(&text).map_err(|error| format!("{shown} is not valid at line {}", error.line))?;
            for (_, settings) in file
                .iter()
                .filter(|(title, _)| title.is_some_and(|title| profile.is_titled(title, prefixed)))
                .collect::<Vec<_>>()
            {
                profile.settings.extend(settings.iter().map(|(key, value)| (key.to_lowercase(), value.to_owned())));
                exists = true;
            }
        }
        if chosen.is_some() && !exists {
            return Err(format!("there is no AWS profile {}", quoted(&profile.name)));
        }
        Ok(profile)
    }

    fn is_titled(&self, title: &str, prefixed: bool) -> bool {
        match title.trim().strip_prefix("profile ").filter(|_| prefixed) {
            Some(name) => name.trim() == self.name,
            None => title.trim() == self.name && (!prefixed || self.name == "default"),
        }
    }

    fn get(&self, key: &str) -> Option<String> {
        self.settings.get(key).filter(|value| !value.is_empty()).cloned()
    }

    fn keys(&self) -> Result<Option<Keys>, String> {
        // Keys beside `role_arn` are not the identity that the profile means.
        if let Some(key) = ["role_arn", "sso_session", "sso_start_url"].into_iter().find(|key| self.get(key).is_some())
        {
            return Err(format!(
                "the AWS profile {} uses `{key}`, which is not supported; {EXPORT_HINT}",
                quoted(&self.name)
            ));
        }
        keys(self.get("aws_access_key_id"), self.get("aws_secret_access_key"), self.get("aws_session_token"))
    }

    fn plugin(&self, allowed: bool, region: String) -> Result<Plugin, String> {
        let name = quoted(&self.name);
        let words = self.get("credential_process").and_then(|line| shlex::split(&line)).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(format!(
                "no AWS keys are in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in the profile {name}"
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
            let keys =
                keys(field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken"))?.ok_or("it has no keys")?;
            Ok(Proof {
                signer: Some(Signer { keys, region: region.clone() }),
                expires: expiry(&answer["Expiration"])?,
                ..proof
            })
        };
        Ok(Plugin {
            program: program.into(),
            arguments: arguments.to_vec(),
            variables: Vec::new(),
            finish: Box::new(finish),
        })
    }
}

/// Lines indented under a key with no value are one service's own settings, and are left out.
fn parse(text: &str) -> Result<Ini, ini::ParseError> {
    let mut nested = false;
    let mut keep = |line: &str| {
        let skipped = nested && (line.starts_with([' ', '\t']) || line.is_empty());
        nested = skipped || (line.trim_end().ends_with('=') && line.matches('=').count() == 1);
        !skipped
    };
    let lines = text.trim_start_matches('\u{feff}').lines().map(|line| if keep(line) { line.trim() } else { "" });
    let options = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    Ini::load_from_str_opt(&lines.collect::<Vec<_>>().join("\n"), options)
}

/// What a driver says about how its request is to be signed.
pub(super) struct Scope {
    service: Option<String>,
    region: Option<String>,
}

impl Scope {
    pub(super) fn take(headers: &mut HeaderMap) -> Self {
        let mut take = |name| Some(headers.remove(name)?.to_str().ok().filter(|text| is_plain_name(text))?.to_owned());
        Self { service: take(SERVICE_HEADER), region: take(REGION_HEADER) }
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
        let service =
            scope.service.as_deref().ok_or_else(|| failed(&format!("it lacks the header `{SERVICE_HEADER}`")))?;
        let mut settings = SigningSettings::default();
        if service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        for name in ["authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256"] {
            request.headers.remove(name);
        }
        let identity = self.keys.clone().into();
        let region = scope.region.as_ref().unwrap_or(&self.region);
        let parameters = SigningParams::builder().identity(&identity).region(region).name(service).time(now);
        let parameters = parameters.settings(settings).build().map_err(|error| failed(&error))?.into();
        let headers = request
            .headers
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), str::from_utf8(value.as_bytes()).ok()?)));
        let signable = SignableRequest::new(
            request.method.as_str(),
            request.url.as_str(),
            headers,
            SignableBody::Bytes(&request.body),
        );
        let signed = signable.and_then(|signable| aws_sigv4::http_request::sign(signable, &parameters));
        let (additions, signature) = signed.map_err(|error| failed(&error))?.into_parts();
        for header in additions.into_parts().0 {
            request
                .headers
                .insert(header.name(), HeaderValue::try_from(header.value()).map_err(|error| failed(&error))?);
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

    /// The GET Object example of the S3 API reference, with its keys and its time.
    #[test]
    fn the_published_s3_example_gets_its_signature() {
        let keys = Keys::new("AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", None, None, "test");
        let headers = [("Range".into(), "bytes=0-9".into()), (SERVICE_HEADER.into(), "s3".into())];
        let mut request =
            Request::parse("GET", "https://examplebucket.s3.amazonaws.com/test.txt", &headers, Vec::new()).unwrap();
        let (scope, time) =
            (Scope::take(&mut request.headers), SystemTime::UNIX_EPOCH + Duration::from_secs(1_369_353_600));
        Signer { keys, region: "us-east-1".into() }.sign(&mut request, &scope, time, &mut Scrubber::default()).unwrap();
        let signature = "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41";
        assert!(request.headers["authorization"].to_str().unwrap().ends_with(signature));
    }
}

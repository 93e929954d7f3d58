//! Signs a request with AWS's Signature Version 4.

use std::error::Error;
use std::time::SystemTime;

use aws_credential_types::Credentials as Keys;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::header::{HeaderMap, HeaderValue};

use super::requests::{REGION_HEADER, SERVICE_HEADER, is_plain_name};
use crate::credentials::scrub::Scrubber;
use crate::grants::Request;

/// The signer sets these, so whatever a driver put in them is dropped.
const SIGNATURE_HEADERS: [&str; 4] = [
    "authorization",
    "x-amz-date",
    "x-amz-security-token",
    "x-amz-content-sha256",
];

/// What a driver says about how its request is to be signed.
pub(crate) struct Scope {
    service: Option<String>,
    region: Option<String>,
}

impl Scope {
    /// Removes the headers that say it, as they are not meant for the server.
    pub(crate) fn take(headers: &mut HeaderMap) -> Self {
        Self {
            service: take_plain_name(headers, SERVICE_HEADER),
            region: take_plain_name(headers, REGION_HEADER),
        }
    }
}

fn take_plain_name(headers: &mut HeaderMap, header: &str) -> Option<String> {
    match headers.remove(header)?.to_str() {
        Ok(name) if is_plain_name(name) => Some(name.to_owned()),
        _ => None,
    }
}

#[derive(Clone)]
pub(crate) struct Signer {
    keys: Keys,
    /// The region of a request that names none.
    region: String,
}

impl Signer {
    pub(super) fn new(keys: Keys, region: String) -> Self {
        Self { keys, region }
    }

    /// Signs the request, and tells the scrubber the secrets that it now carries.
    pub(crate) fn sign(
        &self,
        request: &mut Request,
        scope: &Scope,
        now: SystemTime,
        scrubber: &mut Scrubber,
    ) -> Result<(), String> {
        let signature = self
            .add_signature(request, scope, now)
            .map_err(|error| format!("cannot sign the request: {error}"))?;
        scrubber.add(&signature);
        if let Some(token) = self.keys.session_token() {
            scrubber.add(token);
        }
        Ok(())
    }

    /// Returns the signature.
    fn add_signature(
        &self,
        request: &mut Request,
        scope: &Scope,
        now: SystemTime,
    ) -> Result<String, Box<dyn Error>> {
        let Some(service) = &scope.service else {
            return Err(format!("it lacks the header `{SERVICE_HEADER}`").into());
        };
        for name in SIGNATURE_HEADERS {
            request.headers.remove(name);
        }
        let identity = self.keys.clone().into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(scope.region.as_ref().unwrap_or(&self.region))
            .name(service)
            .time(now)
            .settings(settings_for(service))
            .build()?;
        let mut text_headers = Vec::new();
        for (name, value) in &request.headers {
            if let Ok(value) = str::from_utf8(value.as_bytes()) {
                text_headers.push((name.as_str(), value));
            }
        }
        let signable = SignableRequest::new(
            request.method.as_str(),
            request.url.as_str(),
            text_headers.into_iter(),
            SignableBody::Bytes(&request.body),
        )?;
        let signed = aws_sigv4::http_request::sign(signable, &parameters.into())?;
        let (additions, signature) = signed.into_parts();
        let (added_headers, _) = additions.into_parts();
        for header in added_headers {
            let value = HeaderValue::try_from(header.value())?;
            request.headers.insert(header.name(), value);
        }
        Ok(signature)
    }
}

/// S3 signs a path exactly as it is written, since an object's key may hold `//` or `..`.
fn settings_for(service: &str) -> SigningSettings {
    let mut settings = SigningSettings::default();
    if service == "s3" {
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    }
    settings
}

/// Puts together the keys from one source, which may have none.
pub(super) fn keys(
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

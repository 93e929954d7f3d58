//! AWS keys, and Signature Version 4.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderValue};
use url::Url;

use crate::error::Error;

/// The signer sets these, so whatever a caller put in them is dropped.
const SIGNATURE_HEADERS: [&str; 4] = [
    "authorization",
    "x-amz-date",
    "x-amz-security-token",
    "x-amz-content-sha256",
];

/// An access key with its secret, and a session token if it is temporary.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys(pub(crate) Credentials);

/// A request, and what it is to be signed for.
pub struct Signable<'a> {
    /// The service's signing name, such as `s3`.
    pub service: &'a str,
    pub region: &'a str,
    pub method: &'a Method,
    pub url: &'a Url,
    pub headers: &'a mut HeaderMap,
    pub body: &'a [u8],
}

impl Keys {
    /// Drops the space around each part, which is often left from a file or a paste.
    pub fn new(id: &str, secret: &str, session_token: Option<&str>) -> Self {
        Self::expiring(id, secret, session_token, None)
    }

    pub(crate) fn expiring(
        id: &str,
        secret: &str,
        session_token: Option<&str>,
        expiry: Option<SystemTime>,
    ) -> Self {
        let token = session_token.map(str::trim);
        let token = token.filter(|token| !token.is_empty()).map(str::to_owned);
        let (id, secret) = (id.trim(), secret.trim());
        Self(Credentials::new(id, secret, token, expiry, "caisson"))
    }

    /// A server may repeat this in a reply, so mask it in any that is shown.
    pub fn session_token(&self) -> Option<&str> {
        self.0.session_token()
    }

    pub(crate) fn has_expired(&self) -> bool {
        let expiry = self.0.expiry();
        expiry.is_some_and(|expiry| expiry <= SystemTime::now())
    }

    /// Adds the headers that sign the request, and returns the signature.
    pub fn sign(&self, request: Signable<'_>) -> Result<String, Error> {
        self.sign_at(request, SystemTime::now())
            .map_err(|error| Error::settings(format!("cannot sign the request: {error}")))
    }

    fn sign_at(
        &self,
        request: Signable<'_>,
        now: SystemTime,
    ) -> Result<String, Box<dyn std::error::Error>> {
        for name in SIGNATURE_HEADERS {
            request.headers.remove(name);
        }
        let identity = self.0.clone().into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(request.region)
            .name(request.service)
            .time(now)
            .settings(settings_for(request.service))
            .build()?;
        let mut text_headers = Vec::new();
        for (name, value) in &*request.headers {
            if let Ok(value) = str::from_utf8(value.as_bytes()) {
                text_headers.push((name.as_str(), value));
            }
        }
        let signable = SignableRequest::new(
            request.method.as_str(),
            request.url.as_str(),
            text_headers.into_iter(),
            SignableBody::Bytes(request.body),
        )?;
        self.check_fit_for_headers()?;
        let signed = aws_sigv4::http_request::sign(signable, &parameters.into())?;
        let (additions, signature) = signed.into_parts();
        let (added_headers, _) = additions.into_parts();
        for header in added_headers {
            let mut value = HeaderValue::try_from(header.value())?;
            value.set_sensitive(true);
            request.headers.insert(header.name(), value);
        }
        Ok(signature)
    }

    /// The signing library panics on a token that cannot be the value of a header.
    pub(crate) fn check_fit_for_headers(&self) -> Result<(), &'static str> {
        let parts = [self.0.access_key_id(), self.session_token().unwrap_or("")];
        if parts.iter().any(|part| part.contains(char::is_control)) {
            return Err("the AWS access key id or session token holds a line break or the like");
        }
        Ok(())
    }
}

impl Hash for Keys {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.access_key_id().hash(state);
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Keys({})", self.0.access_key_id())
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Signs the GET Object example of the S3 API reference, at its time.
    fn sign_example(keys: &Keys) -> Result<String, String> {
        let mut headers = HeaderMap::new();
        headers.insert("range", HeaderValue::from_static("bytes=0-9"));
        let request = Signable {
            service: "s3",
            region: "us-east-1",
            method: &Method::GET,
            url: &Url::parse("https://examplebucket.s3.amazonaws.com/test.txt").unwrap(),
            headers: &mut headers,
            body: &[],
        };
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_369_353_600);
        let signed = keys.sign_at(request, time);
        signed.map_err(|error| error.to_string())?;
        Ok(headers["authorization"].to_str().unwrap().to_owned())
    }

    #[test]
    fn the_published_s3_example_gets_its_signature() {
        let secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
        let authorization = sign_example(&Keys::new("AKIAIOSFODNN7EXAMPLE", secret, None));
        let signature = "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41";
        assert!(authorization.unwrap().ends_with(signature));
    }

    #[test]
    fn a_token_that_was_pasted_on_two_lines_is_an_error() {
        let refusal = sign_example(&Keys::new("ID", "secret", Some("first\nsecond")));
        assert!(refusal.unwrap_err().contains("holds a line break"));
    }
}

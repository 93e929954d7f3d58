//! Signs a driver's request for the service and the region that it names.

use caisson_aws_login::{Keys, Signable, is_plain_name};
use reqwest::header::HeaderMap;

use super::requests::REGION_HEADER;
use crate::credentials::scrub::Scrubber;
use crate::grants::{Request, SERVICE_HEADER};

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
    pub(crate) keys: Keys,
    /// The region of a request that names none.
    pub(crate) region: String,
}

impl Signer {
    /// Signs the request, and tells the scrubber the secrets that it now carries.
    pub(crate) fn sign(
        &self,
        request: &mut Request,
        scope: &Scope,
        scrubber: &mut Scrubber,
    ) -> Result<(), String> {
        let Some(service) = &scope.service else {
            return Err(format!(
                "cannot sign the request: it lacks the header `{SERVICE_HEADER}`"
            ));
        };
        let signature = self.keys.sign(Signable {
            service,
            region: scope.region.as_ref().unwrap_or(&self.region),
            method: &request.method,
            url: &request.url,
            headers: &mut request.headers,
            body: &request.body,
        });
        scrubber.add(&signature.map_err(|error| error.to_string())?);
        if let Some(token) = self.keys.session_token() {
            scrubber.add(token);
        }
        Ok(())
    }
}

//! Carries the requests of `aws-config` on our own HTTP client, for one login.
//!
//! That crate reads endpoints from the process's variables, by rules of its own. So that a token
//! goes only where [`crate::choice`] decided, the destination of each request is set here.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use caisson_model::Masker;
use caisson_system::text::root_cause;
use caisson_tls::Rejection;
use reqwest::{Method, StatusCode};
use serde_json::Value as Json;
use url::Url;

use crate::network::Network;
use crate::replies::says_keys_expired;

/// Three attempts of this length fit in the minute that a driver's call has by default.
const ATTEMPT_TIME: Duration = Duration::from_secs(15);
/// The container agent and the metadata service are next door, or else not there at all.
const MACHINE_ATTEMPT_TIME: Duration = Duration::from_secs(5);
const MOST_REPLY_BYTES: usize = 1 << 20;

const SECRET_HEADERS: [&str; 4] = [
    "authorization",
    "x-amz-security-token",
    "x-amz-sso_bearer_token",
    "x-aws-ec2-metadata-token",
];

pub(crate) enum Destination {
    /// Every request goes to this URL.
    Sts(String),
    SingleSignOn {
        portal: String,
        oidc: String,
    },
    /// The container agent has one URL.
    Container(String),
    /// Each request keeps its path, under this URL.
    Instance(String),
}

/// How the latest request ended. The library's errors are written for a programmer, and some quote
/// the whole reply, so messages are made from this.
#[derive(Clone)]
pub(crate) enum Ending {
    /// A single sign-on token was refreshed, and nothing was asked with it.
    TokenRefreshed,
    /// The text is a whole message.
    NoReply(String),
    Reply {
        origin: String,
        status: StatusCode,
        says_keys_expired: bool,
    },
}

#[derive(Default)]
struct Record {
    ending: Option<Ending>,
    /// This knows each secret that was sent, since a refusal may repeat it.
    secrets: Masker,
}

#[derive(Clone)]
pub(crate) struct Transport {
    network: Network,
    destination: Arc<Destination>,
    record: Arc<Mutex<Record>>,
}

impl Transport {
    pub(crate) fn new(network: &Network, destination: Destination) -> Self {
        Self {
            network: network.clone(),
            destination: Arc::new(destination),
            record: Arc::default(),
        }
    }

    pub(crate) fn http_client(&self) -> SharedHttpClient {
        let connector = SharedHttpConnector::new(self.clone());
        http_client_fn(move |_, _| connector.clone())
    }

    pub(crate) fn attempts(&self) -> u32 {
        self.network.attempts
    }

    /// Returns `None` if no request was made.
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.record().ending.clone()
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.record().secrets.mask(text)
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn url_for(&self, request: &HttpRequest) -> Result<Url, url::ParseError> {
        let asked = Url::parse(request.uri())?;
        Url::parse(&match &*self.destination {
            Destination::Sts(url) => format!("{url}/"),
            Destination::SingleSignOn { oidc, .. } if asked.path().ends_with("/token") => {
                format!("{oidc}/token")
            }
            Destination::SingleSignOn { portal, .. } => {
                let query = asked.query().unwrap_or_default();
                format!("{portal}/federation/credentials?{query}")
            }
            Destination::Container(url) => url.clone(),
            Destination::Instance(url) => Url::parse(url)?.join(asked.path())?.into(),
        })
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, String> {
        self.learn_secrets(&request);
        let url = self.url_for(&request).map_err(|error| error.to_string())?;
        let origin = url.origin().ascii_serialization();
        let (client, time_limit) = match *self.destination {
            Destination::Container(_) | Destination::Instance(_) if url.scheme() == "http" => (
                self.network.client_without_proxy(&url),
                MACHINE_ATTEMPT_TIME,
            ),
            _ => (self.network.client(&url), ATTEMPT_TIME),
        };
        let client = client.map_err(|error| error.to_string())?;
        let method = Method::try_from(request.method()).map_err(|error| error.to_string())?;
        let body = request.body().bytes().unwrap_or_default().to_vec();
        let mut outgoing = client.request(method.clone(), url).timeout(time_limit);
        for (name, value) in request.headers().iter_bytes() {
            outgoing = outgoing.header(name, value);
        }
        // The metadata service refuses a PUT that does not state its length, even if that is zero.
        if method != Method::GET && !request.headers().contains_key("content-length") {
            outgoing = outgoing.header("content-length", body.len());
        }
        let unreachable = |error| format!("cannot reach {origin}: {}", cause(&error));
        let mut response = outgoing.body(body).send().await.map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() > MOST_REPLY_BYTES {
                return Err(format!("the reply from {origin} is larger than 1 MiB"));
            }
        }
        let status = response.status();
        let is_refresh =
            matches!(*self.destination, Destination::SingleSignOn { .. }) && method == Method::POST;
        self.record().ending = Some(if is_refresh && status.is_success() {
            Ending::TokenRefreshed
        } else {
            Ending::Reply {
                origin,
                status,
                says_keys_expired: says_keys_expired(&method, status, &body),
            }
        });
        let mut reply = HttpResponse::new(status.into(), SdkBody::from(body));
        for (name, value) in response.headers() {
            if let Ok(value) = value.to_str() {
                let headers = reply.headers_mut();
                headers.append(name.as_str().to_owned(), value.to_owned());
            }
        }
        Ok(reply)
    }

    fn learn_secrets(&self, request: &HttpRequest) {
        let secrets = &mut self.record().secrets;
        for name in SECRET_HEADERS {
            if let Some(value) = request.headers().get(name) {
                secrets.learn_text(value);
                if let Some((_, signature)) = value.split_once("Signature=") {
                    secrets.learn_text(signature);
                }
            }
        }
        let body = request.body().bytes().unwrap_or_default();
        for (name, value) in url::form_urlencoded::parse(body) {
            if name == "WebIdentityToken" {
                secrets.learn_text(value.trim());
            }
        }
        if let Ok(json) = serde_json::from_slice::<Json>(body) {
            for name in ["clientSecret", "refreshToken"] {
                if let Some(value) = json[name].as_str() {
                    secrets.learn_text(value);
                }
            }
        }
    }
}

fn cause(error: &reqwest::Error) -> String {
    match Rejection::find_in(error) {
        Some(rejection) => format!("{rejection} (AWS_CA_BUNDLE names the roots to trust)"),
        None if error.is_timeout() => "it did not answer in time".into(),
        None => root_cause(error),
    }
}

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let transport = self.clone();
        HttpConnectorFuture::new(async move {
            // The library may end the attempt by a timeout of its own.
            let origin = transport.url_for(&request);
            if let Ok(origin) = origin.map(|url| url.origin().ascii_serialization()) {
                let silence = format!("cannot reach {origin}: it did not answer in time");
                transport.record().ending = Some(Ending::NoReply(silence));
            }
            transport.send(request).await.map_err(|message| {
                transport.record().ending = Some(Ending::NoReply(message.clone()));
                ConnectorError::io(message.into())
            })
        })
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Transport")
    }
}

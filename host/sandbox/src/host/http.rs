//! The `http` import: each hop of a request is judged, given its credential, sent and scrubbed.

use caisson_model::limits::REPLY_BYTES;
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE};
use reqwest::{Method, StatusCode};
use url::Url;

use super::{Access, Host};
use crate::credentials::Scrubber;
use crate::driver::bindings::caisson::driver::faults::Fault;
use crate::driver::bindings::caisson::driver::http;
use crate::grants::{Denial, Request};
use crate::net;
use crate::text::{root_cause, size};

enum Failure {
    Denied(Denial),
    Unreachable(String),
    Interrupted(String),
    Other(String),
}

/// One request of a driver, with the redirects that it leads to.
struct Exchange<'a> {
    access: &'a Access,
    scrubber: Scrubber,
    /// A server has had a request that may have changed something.
    acted: bool,
}

impl http::Host for Host {
    async fn send(&mut self, request: http::Request) -> wasmtime::Result<Result<http::Response, Fault>> {
        let access = self.access.clone();
        let mut exchange = Exchange { access: &access, scrubber: access.credentials.scrubber(), acted: false };
        let result = exchange.run(request).await;
        let scrub = |message: String| exchange.scrubber.text(message);
        Ok(result.map_err(|failure| match failure {
            Failure::Denied(denial) => match self.deny(denial.rewritten(scrub)) {
                Fault::Denied(message) if exchange.acted => Fault::Interrupted(message),
                denied => denied,
            },
            Failure::Unreachable(message) if !exchange.acted => Fault::Unreachable(scrub(message)),
            Failure::Other(message) if !exchange.acted => Fault::Other(scrub(message)),
            Failure::Unreachable(message) | Failure::Other(message) | Failure::Interrupted(message) => {
                Fault::Interrupted(scrub(message))
            }
        }))
    }

    fn endpoints(&mut self) -> wasmtime::Result<Vec<http::Endpoint>> {
        let endpoints = self.access.credentials.endpoints().cloned();
        Ok(endpoints
            .map(|held| http::Endpoint { kind: held.kind.into(), url: held.url, settings: held.settings })
            .collect())
    }
}

impl Exchange<'_> {
    async fn run(&mut self, request: http::Request) -> Result<http::Response, Failure> {
        let mut request =
            Request::parse(&request.method, &request.url, &request.headers, request.body).map_err(Failure::Denied)?;
        for hop in 0..=net::MOST_REDIRECTS {
            self.check(&request)
                .map_err(|denial| Failure::Denied(if hop == 0 { denial } else { denial.on_redirect() }))?;
            let response = self.send(request.clone()).await?;
            self.acted |= !request.is_safe();
            match net::redirect_target(&response).and_then(|url| redirected(&request, response.status(), url)) {
                Some(next) => request = next,
                None => return self.receive(response).await,
            }
        }
        Err(Failure::Other(format!("{} redirected more than {} times", origin(&request.url), net::MOST_REDIRECTS)))
    }

    fn check(&self, request: &Request) -> Result<(), Denial> {
        let access = self.access;
        access.metadata.check_url(&request.url).map_err(|refusal| request.denial().because(refusal))?;
        access.http.check(request, access.rights, access.credentials.signs_for(&request.url))
    }

    async fn send(&mut self, mut request: Request) -> Result<reqwest::Response, Failure> {
        let login = self.access.credentials.login(&request.url, &mut self.scrubber).await;
        // What a credential program printed is for the user, so it goes the way of a denial.
        let login = login.map_err(|why| Failure::Denied(request.denial().because(why).privately()))?;
        login.attach(&mut request, &mut self.scrubber).map_err(Failure::Other)?;
        let client = login.clients.reaching(&request.url).map_err(Failure::Other)?;
        let mut outgoing = client.request(request.method.clone(), request.url.clone()).headers(request.headers.clone());
        if !request.body.is_empty() || matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            outgoing = outgoing.header(CONTENT_LENGTH, request.body.len()).body(request.body.clone());
        }
        outgoing.send().await.map_err(|error| {
            if net::is_metadata_refusal(&error) {
                Failure::Denied(request.denial().because(root_cause(&error)))
            } else if error.is_connect() || error.is_builder() {
                Failure::Unreachable(format!("cannot reach {}: {}", origin(&request.url), root_cause(&error)))
            } else {
                cut(&request.url, &error)
            }
        })
    }

    async fn receive(&self, response: reqwest::Response) -> Result<http::Response, Failure> {
        let (status, url) = (response.status().as_u16(), response.url().clone());
        let headers = response.headers().iter();
        let headers =
            headers.map(|(name, value)| (self.scrubber.text(name.as_str()), self.scrubber.text(value.as_bytes())));
        let headers = headers.collect();
        let body = net::read_body(response, REPLY_BYTES).await.map_err(|error| cut(&url, &error))?;
        let too_large =
            || format!("the reply from {} is larger than the limit of {}", origin(&url), size(REPLY_BYTES as u64));
        Ok(http::Response {
            status,
            headers,
            body: self.scrubber.bytes(body.ok_or_else(|| Failure::Other(too_large()))?),
        })
    }
}

/// The request that a redirect asks for. Nothing where browsers would silently turn a write into a GET.
fn redirected(request: &Request, status: StatusCode, url: Url) -> Option<Request> {
    let mut next = Request { url, ..request.clone() };
    match status {
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND if !matches!(request.method, Method::GET | Method::HEAD) => {
            return None;
        }
        StatusCode::SEE_OTHER if request.method != Method::HEAD => {
            (next.method, next.body) = (Method::GET, bytes::Bytes::new());
            next.headers.remove(CONTENT_TYPE);
        }
        _ => {}
    }
    if next.url.origin() != request.url.origin() {
        next.headers.remove(AUTHORIZATION);
        next.headers.remove(COOKIE);
    }
    Some(next)
}

fn cut(url: &Url, error: &reqwest::Error) -> Failure {
    Failure::Interrupted(format!("the connection to {} was cut: {}", origin(url), root_cause(error)))
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

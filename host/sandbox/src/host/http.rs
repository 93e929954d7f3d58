//! The `http` import: each hop of a request is judged, given its credential, sent and scrubbed.

use std::sync::Arc;

use caisson_model::contract::Outcome;
use caisson_model::limits::REPLY_BYTES;
use caisson_model::setup::Rights;
use caisson_system::metadata::is_metadata_refusal;
use reqwest::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, COOKIE};
use reqwest::{Method, StatusCode};
use url::Url;

use super::data::{Access, Host};
use super::outcome::{Writes, outcome_of};
use crate::bindings::caisson::driver::faults::Fault;
use crate::bindings::caisson::driver::http;
use crate::credentials::{Login, LoginFailure, Scrubber};
use crate::grants::{Denial, Request, check_gives_no_keys};
use crate::net::{self, BodyError, Compression};
use crate::text::{root_cause, size};

enum Failure {
    Denied(Denial),
    Unreachable(String),
    Interrupted(String),
    Other(String),
}

enum Answer {
    Redirect(Box<Request>),
    Reply(http::Response),
}

/// One request of a driver, with the redirects that it leads to.
struct Exchange<'a> {
    access: &'a Access,
    may_get_keys: bool,
    scrubber: Scrubber,
    /// A server has had a request that may have changed something.
    acted: bool,
    writes: &'a mut Writes,
}

impl http::Host for Host {
    async fn send(
        &mut self,
        request: http::Request,
    ) -> wasmtime::Result<Result<http::Response, Fault>> {
        let access = self.access.clone();
        let scrubber = access.credentials.scrubber();
        let mut exchange = Exchange {
            access: &access,
            may_get_keys: self.may_get_keys,
            scrubber,
            acted: false,
            writes: &mut self.writes,
        };
        let result = exchange.run(request).await;
        let Exchange {
            scrubber, acted, ..
        } = exchange;
        let scrub = |message: String| scrubber.text(message);
        Ok(result.map_err(|failure| match failure {
            Failure::Denied(denial) => match self.deny(denial.rewritten(scrub)) {
                Fault::Denied(message) if acted => Fault::Interrupted(message),
                denied => denied,
            },
            Failure::Unreachable(message) if !acted => Fault::Unreachable(scrub(message)),
            Failure::Other(message) if !acted => Fault::Other(scrub(message)),
            Failure::Unreachable(message)
            | Failure::Other(message)
            | Failure::Interrupted(message) => Fault::Interrupted(scrub(message)),
        }))
    }

    fn endpoints(&mut self) -> wasmtime::Result<Vec<http::Endpoint>> {
        let endpoints = self.access.credentials.endpoints().cloned();
        Ok(endpoints
            .map(|held| http::Endpoint {
                kind: held.kind.into(),
                url: held.url,
                settings: held.settings,
            })
            .collect())
    }
}

impl Exchange<'_> {
    async fn run(&mut self, request: http::Request) -> Result<http::Response, Failure> {
        let mut request = Request::parse(
            &request.method,
            &request.url,
            &request.headers,
            request.body,
        )
        .map_err(Failure::Denied)?;
        for hop in 0..=net::MOST_REDIRECTS {
            self.check(&request).map_err(|denial| {
                Failure::Denied(if hop == 0 {
                    denial
                } else {
                    denial.on_redirect()
                })
            })?;
            match self.send_logged_in(&request).await? {
                Answer::Redirect(next) => request = *next,
                Answer::Reply(reply) => return Ok(reply),
            }
        }
        Err(Failure::Other(format!(
            "{} redirected more than {} times",
            origin(&request.url),
            net::MOST_REDIRECTS
        )))
    }

    fn check(&self, request: &Request) -> Result<(), Denial> {
        let access = self.access;
        access
            .metadata
            .check_url(&request.url)
            .map_err(|refusal| request.denial().because(refusal))?;
        let is_for_aws = access.credentials.signs(request);
        if is_for_aws && !self.may_get_keys {
            check_gives_no_keys(request)?;
        }
        access.http.check(request, access.rights, is_for_aws)?;
        if is_for_aws && self.may_get_keys && check_gives_no_keys(request).is_err() {
            access.warn_of_keys();
        }
        Ok(())
    }

    /// Sends the request with its credential. If the server rejects one that can be renewed, it has
    /// not acted on the request, which is then sent once more with a new one.
    async fn send_logged_in(&mut self, request: &Request) -> Result<Answer, Failure> {
        let login = self.login(request, None).await?;
        let response = self.send_noting_writes(request.clone(), &login).await?;
        let status = response.status();
        if status != StatusCode::UNAUTHORIZED || !login.is_renewable {
            let had_acted = self.acted;
            // AWS says that keys have expired in the body, with a status that means many things.
            match self.read_answer(request, &login, response).await? {
                Answer::Reply(reply) if login.has_expired_by(request, status, &reply.body) => {
                    self.acted = had_acted;
                }
                answer => return Ok(answer),
            }
        }
        let renewed = self.login(request, Some(&login)).await?;
        let response = self.send_noting_writes(request.clone(), &renewed).await?;
        self.read_answer(request, &renewed, response).await
    }

    async fn read_answer(
        &mut self,
        request: &Request,
        login: &Login,
        response: reqwest::Response,
    ) -> Result<Answer, Failure> {
        self.acted |= !request.is_safe();
        let target = net::redirect_target(&request.url, &response);
        match target.and_then(|url| redirected(request, response.status(), url)) {
            Some(mut next) => {
                login.detach(&mut next);
                Ok(Answer::Redirect(Box::new(next)))
            }
            None => self.receive(request, response).await.map(Answer::Reply),
        }
    }

    async fn login(
        &mut self,
        request: &Request,
        rejected: Option<&Arc<Login>>,
    ) -> Result<Arc<Login>, Failure> {
        let login = self
            .access
            .credentials
            .login(request, rejected, &mut self.scrubber)
            .await;
        login.map_err(|failure| match failure {
            // What a credential program printed is for the user, so it goes the way of a denial.
            LoginFailure::Refused(why) => {
                Failure::Denied(request.denial().because(why).privately())
            }
            LoginFailure::Unavailable(why) => Failure::Unreachable(why),
        })
    }

    /// Sends the request, and keeps account of what it may have changed.
    async fn send_noting_writes(
        &mut self,
        request: Request,
        login: &Login,
    ) -> Result<reqwest::Response, Failure> {
        let is_for_aws = self.access.credentials.signs(&request);
        let is_allowed_in_a_plan = self
            .access
            .http
            .check(&request, Rights::Read, is_for_aws)
            .is_ok();
        if is_allowed_in_a_plan {
            // An `httpRead` rule may be wide enough to cover writes too.
            self.writes.has_unjudged |= !request.is_safe();
            return self.send(request, login).await;
        }
        // The worst is assumed first, since a call that runs out of time never gets past the
        // `await`.
        let before = std::mem::replace(&mut self.writes.http, Outcome::PossiblyUnderWay);
        let result = self.send(request, login).await;
        let outcome = match &result {
            Ok(response) => outcome_of(response.status()),
            Err(Failure::Interrupted(_)) => Outcome::PossiblyUnderWay,
            Err(Failure::Denied(_) | Failure::Unreachable(_) | Failure::Other(_)) => {
                Outcome::Unchanged
            }
        };
        self.writes.http = before.max(outcome);
        result
    }

    async fn send(
        &mut self,
        mut request: Request,
        login: &Login,
    ) -> Result<reqwest::Response, Failure> {
        login
            .attach(&mut request, &mut self.scrubber)
            .map_err(Failure::Other)?;
        let outgoing = login
            .clients
            .request(request.method.clone(), &request.url)
            .map_err(Failure::Other)?;
        let mut outgoing = outgoing.headers(request.headers.clone());
        if !request.body.is_empty()
            || matches!(request.method, Method::POST | Method::PUT | Method::PATCH)
        {
            outgoing = outgoing
                .header(CONTENT_LENGTH, request.body.len())
                .body(request.body.clone());
        }
        outgoing.send().await.map_err(|error| {
            if is_metadata_refusal(&error) {
                Failure::Denied(request.denial().because(root_cause(&error)))
            } else if error.is_connect() || error.is_builder() {
                Failure::Unreachable(net::unreachable_message(&request.url, &error))
            } else {
                cut(&request.url, &error)
            }
        })
    }

    async fn receive(
        &self,
        request: &Request,
        response: reqwest::Response,
    ) -> Result<http::Response, Failure> {
        let (status, url) = (response.status(), &request.url);
        let compression = self.compression_to_undo(request, &response);
        let mut headers = Vec::new();
        for (name, value) in response.headers() {
            let describes_packed_body =
                compression.is_some() && (name == CONTENT_ENCODING || name == CONTENT_LENGTH);
            if !describes_packed_body {
                headers.push((
                    self.scrubber.text(name.as_str()),
                    self.scrubber.text(value.as_bytes()),
                ));
            }
        }
        let body = net::read_body(response, compression, REPLY_BYTES)
            .await
            .map_err(|error| match error {
                BodyError::Cut(error) => cut(url, &error),
                BodyError::TooLarge => {
                    let limit = size(REPLY_BYTES as u64);
                    Failure::Other(format!(
                        "the reply from {} is larger than the limit of {limit}",
                        origin(url)
                    ))
                }
                BodyError::Damaged(error) => Failure::Other(format!(
                    "the compressed reply from {} cannot be unpacked: {error}",
                    origin(url)
                )),
            })?;
        Ok(http::Response {
            status: status.as_u16(),
            headers,
            body: self.scrubber.bytes(body),
        })
    }

    fn compression_to_undo(
        &self,
        request: &Request,
        response: &reqwest::Response,
    ) -> Option<Compression> {
        // A part of a compressed body cannot be unpacked, and a HEAD only describes the body.
        if response.status() == StatusCode::PARTIAL_CONTENT || request.method == Method::HEAD {
            return None;
        }
        // S3 serves an object with the `Content-Encoding` that it was stored with, and those bytes
        // are its content.
        if response.status().is_success() && self.access.credentials.reads_s3_object(request) {
            return None;
        }
        Compression::of(response.headers())
    }
}

/// Returns the request that a redirect asks for, or `None` where a browser would silently turn a
/// write into a GET.
fn redirected(request: &Request, status: StatusCode, url: Url) -> Option<Request> {
    let mut next = Request {
        url,
        ..request.clone()
    };
    match status {
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND
            if !matches!(request.method, Method::GET | Method::HEAD) =>
        {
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
    Failure::Interrupted(format!(
        "the connection to {} was cut: {}",
        origin(url),
        root_cause(error)
    ))
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

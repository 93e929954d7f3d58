//! A bucket that is reached over HTTP.

use std::error::Error as _;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use caisson_aws_login::{self as aws, Keys, Login, Signable};
use caisson_tls::Rejection;
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use url::Url;

use super::bucket::{Bucket, Condition, EntityTag, Fault, FaultKind, Listing, Object};
use super::endpoint::{bucket_url, find_login, with_advice};
use super::replies::Reply;
use super::settings::Settings;

/// What a signature leaves unescaped, in a query and in a path.
const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_QUERY.remove(b'/');
/// An upload gets a second on top of the timeout for each this many bytes.
const SLOWEST_BYTES_PER_SECOND: u64 = 64 << 10;
/// S3 takes no more in one `PUT`, so no object of ours is larger.
const LARGEST_REPLY_BYTES: u64 = 5 << 30;

pub(super) struct Client {
    server: Arc<Server>,
    /// This is present until the client is dropped.
    runtime: Option<Runtime>,
}

struct Server {
    settings: Settings,
    login: Login,
    http: reqwest::Client,
    /// This ends with a slash.
    bucket_url: Url,
}

struct Request {
    method: Method,
    /// What follows the bucket's URL, already escaped.
    path_and_query: String,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
}

impl Client {
    pub(super) fn new(settings: &Settings, variables: &aws::Variables) -> Result<Self, String> {
        let login = find_login(settings, variables)?;
        let is_custom = login.custom_url("s3").is_some();
        let bucket_url = bucket_url(settings, &login.url("s3"), is_custom)?;
        let http = login
            .client(&bucket_url)
            .map_err(|error| error.to_string())?;
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("state")
            .enable_all()
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self {
            server: Arc::new(Server {
                settings: settings.clone(),
                login,
                http,
                bucket_url,
            }),
            runtime: Some(runtime),
        })
    }

    /// The work is done on the client's own thread, so that the caller's may be in any runtime.
    fn send(&self, request: Request, deadline: Option<Instant>) -> Result<Reply, Fault> {
        let (sender, receiver) = mpsc::channel();
        let server = self.server.clone();
        let runtime = self.runtime.as_ref().expect("the client is not dropped");
        let task = runtime.spawn(async move { sender.send(server.send(&request).await).is_ok() });
        let result = match deadline {
            Some(deadline) => {
                let time_left = deadline.saturating_duration_since(Instant::now());
                receiver.recv_timeout(time_left).ok()
            }
            None => receiver.recv().ok(),
        };
        task.abort();
        result.unwrap_or_else(|| Err(self.server.silence()))
    }

    fn fault(&self, reply: &Reply, action: &str) -> Fault {
        reply.fault(action, self.server.login.region())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Bucket for Client {
    fn get(&self, key: &str, deadline: Option<Instant>) -> Result<Option<Object>, Fault> {
        let reply = self.send(Request::for_object(Method::GET, key), deadline)?;
        if reply.says_no_such_key() {
            return Ok(None);
        }
        if reply.status != StatusCode::OK {
            return Err(self.fault(&reply, "s3:GetObject"));
        }
        Ok(Some(Object {
            tag: reply.entity_tag()?,
            age: reply.age(),
            body: reply.body,
        }))
    }

    fn put(
        &self,
        key: &str,
        body: &Bytes,
        condition: &Condition,
        deadline: Option<Instant>,
    ) -> Result<Option<EntityTag>, Fault> {
        let mut request = Request::for_object(Method::PUT, key);
        request.body = body.clone();
        let headers = &mut request.headers;
        headers.push(match condition {
            Condition::Absent => ("if-none-match", "*".to_owned()),
            Condition::Unchanged(tag) => ("if-match", tag.0.clone()),
        });
        headers.push(("content-type", "application/octet-stream".to_owned()));
        // A bucket with Object Lock takes no upload without this.
        headers.push(("content-md5", BASE64_STANDARD.encode(Md5::digest(body))));
        let settings = &self.server.settings;
        if let Some(encryption) = &settings.encryption {
            headers.push(("x-amz-server-side-encryption", encryption.clone()));
        }
        if let Some(id) = &settings.kms_key_id {
            headers.push(("x-amz-server-side-encryption-aws-kms-key-id", id.clone()));
        }

        let reply = self.send(request, deadline)?;
        if reply.status == StatusCode::OK {
            return reply.entity_tag().map(Some);
        }
        if reply.status == StatusCode::PRECONDITION_FAILED || reply.says_no_such_key() {
            return Ok(None);
        }
        Err(self.fault(&reply, "s3:PutObject"))
    }

    fn delete(&self, key: &str) -> Result<(), Fault> {
        let reply = self.send(Request::for_object(Method::DELETE, key), None)?;
        if reply.status.is_success() || reply.says_no_such_key() {
            return Ok(());
        }
        Err(self.fault(&reply, "s3:DeleteObject"))
    }

    fn list(&self, folder: &str, listing: Listing) -> Result<Vec<String>, Fault> {
        let mut keys = Vec::new();
        let mut continuation = None;
        loop {
            let request = Request::for_listing(folder, listing, continuation.as_deref());
            let reply = self.send(request, None)?;
            if reply.status != StatusCode::OK {
                return Err(self.fault(&reply, "s3:ListBucket"));
            }
            let page = reply.page(listing)?;
            keys.extend(page.keys);
            if page.continuation.is_none() {
                return Ok(keys);
            }
            if page.continuation == continuation {
                let reason = "the server gives the same page of a listing again and again";
                return Err(Fault::new(FaultKind::Refused, reason));
            }
            continuation = page.continuation;
        }
    }
}

impl Request {
    fn for_object(method: Method, key: &str) -> Self {
        Self {
            method,
            path_and_query: utf8_percent_encode(key, ESCAPED_IN_PATH).to_string(),
            headers: Vec::new(),
            body: Bytes::new(),
        }
    }

    fn for_listing(folder: &str, listing: Listing, continuation: Option<&str>) -> Self {
        let escape = |text| utf8_percent_encode(text, ESCAPED_IN_QUERY);
        let mut query = format!("?list-type=2&prefix={}", escape(folder));
        if let Listing::Folders = listing {
            query += "&delimiter=%2F";
        }
        if let Some(token) = continuation {
            query += &format!("&continuation-token={}", escape(token));
        }
        Self {
            path_and_query: query,
            ..Self::for_object(Method::GET, "")
        }
    }
}

impl Server {
    async fn send(&self, request: &Request) -> Result<Reply, Fault> {
        let keys = self.login.keys().await.map_err(login_fault)?;
        let reply = self.send_signed(request, &keys).await?;
        if !reply.status.is_success()
            && aws::says_keys_expired(&request.method, reply.status, &reply.body)
            && let Some(keys) = self.login.renew(&keys).await.map_err(login_fault)?
        {
            return self.send_signed(request, &keys).await;
        }
        Ok(reply)
    }

    async fn send_signed(&self, request: &Request, keys: &Keys) -> Result<Reply, Fault> {
        let url = format!("{}{}", self.bucket_url, request.path_and_query);
        let url = Url::parse(&url).map_err(|error| Fault::new(FaultKind::Refused, error))?;
        let mut headers = self.headers_for(request)?;
        let signature = keys.sign(Signable {
            service: "s3",
            region: self.login.region(),
            method: &request.method,
            url: &url,
            headers: &mut headers,
            body: &request.body,
        });
        let mut secrets = vec![signature.map_err(login_fault)?];
        secrets.extend(keys.session_token().map(str::to_owned));

        let mut builder = self.http.request(request.method.clone(), url);
        if !request.body.is_empty() {
            builder = builder.body(request.body.clone());
        }
        let upload_seconds = request.body.len() as u64 / SLOWEST_BYTES_PER_SECOND;
        let time = self.settings.timeout + Duration::from_secs(upload_seconds);
        let mut response = self.within(time, builder.headers(headers).send()).await?;

        // A download may take any time, as long as it does not stall.
        let mut body = Vec::new();
        while let Some(chunk) = self.within(self.settings.timeout, response.chunk()).await? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > LARGEST_REPLY_BYTES {
                let reason = "the server's reply is over the limit of 5 GiB";
                return Err(Fault::new(FaultKind::Transient, reason));
            }
        }
        Ok(Reply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body: body.into(),
            secrets,
        })
    }

    fn headers_for(&self, request: &Request) -> Result<HeaderMap, Fault> {
        let mut pairs = request.headers.clone();
        if let Some(owner) = &self.settings.bucket_owner {
            pairs.push(("x-amz-expected-bucket-owner", owner.clone()));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in pairs {
            let value = HeaderValue::try_from(value);
            headers.insert(
                name,
                value.map_err(|error| Fault::new(FaultKind::Refused, error))?,
            );
        }
        Ok(headers)
    }

    async fn within<T>(
        &self,
        time: Duration,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Fault> {
        let error = match timeout(time, step).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error.without_url(),
            Err(_) => return Err(self.silence()),
        };
        if let Some(rejection) = Rejection::find_in(&error) {
            let mut reason = format!("cannot reach {}: {rejection}", self.origin());
            if let Rejection::Untrusted = rejection {
                reason += ". If it has an authority of its own, set AWS_CA_BUNDLE to that PEM file";
            }
            return Err(Fault::new(FaultKind::Refused, reason));
        }
        let mut cause = error.to_string();
        let mut source = error.source();
        while let Some(deeper) = source {
            cause = deeper.to_string();
            source = deeper.source();
        }
        let reason = format!("cannot reach {}: {cause}", self.origin());
        Err(Fault::new(FaultKind::Transient, reason))
    }

    fn silence(&self) -> Fault {
        let reason = format!("{} did not answer in time", self.origin());
        Fault::new(FaultKind::Transient, reason)
    }

    fn origin(&self) -> String {
        self.bucket_url.origin().ascii_serialization()
    }
}

fn login_fault(error: aws::Error) -> Fault {
    match error.kind() {
        aws::ErrorKind::Unavailable => Fault::new(FaultKind::Transient, error),
        _ => Fault::new(FaultKind::Refused, with_advice(&error)),
    }
}

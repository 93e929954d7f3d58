//! `aws.s3_object`.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caisson_sdk::http::{Request, Response, encode};
use caisson_sdk::marks::{derived_from, force_new, stable};
use caisson_sdk::{
    Diff, Draft, Error, ErrorKind, Field, Object, Prior, Progress, Resource, Result,
    TypeDescription,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BUCKET_NAME, TOKEN, check_bucket_name, with_body};
use crate::account::Account;
use crate::digest::sha256;
use crate::failure::{Failure, found, send};

const METADATA_PREFIX: &str = "x-amz-meta-";

/// An object in an S3 bucket. Its id is `BUCKET/KEY`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BucketObject {
    /// The bucket's name.
    #[schemars(transform = force_new, regex(pattern = BUCKET_NAME))]
    bucket: String,
    /// No part between slashes may be `.` or `..`.
    #[schemars(transform = force_new, length(min = 1, max = 1024))]
    key: String,
    /// The content as text. Give this or `contentBase64`.
    content: Option<String>,
    /// The content as bytes.
    content_base64: Option<String>,
    /// The `Content-Type` that it is served with.
    #[serde(default = "binary")]
    content_type: String,
    /// The `Cache-Control` that it is served with.
    cache_control: Option<String>,
    /// Served as `x-amz-meta-` headers. Names are in lower case, and values in ASCII.
    #[serde(default)]
    metadata: BTreeMap<String, String>,
}

fn binary() -> String {
    "application/octet-stream".into()
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outputs {
    /// The object's address, in path style.
    #[schemars(transform = stable)]
    url: String,
    /// Of the content, in hex.
    #[schemars(transform = derived_from(&["content", "contentBase64"]))]
    sha256: String,
    /// Without its quotes.
    #[schemars(transform = derived_from(&["content", "contentBase64"]))]
    etag: String,
    /// Empty unless the bucket keeps versions.
    version_id: String,
}

impl Resource for BucketObject {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "s3_object";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    /// A key holds one object, and the create asks the server not to overwrite it.
    const REPEATABLE_CREATE: bool = true;
    /// S3 itself shows a write at once, but not yet a new bucket, and other servers promise less.
    const READ_LAG: Duration = Duration::from_secs(10);

    fn refine_description(description: &mut TypeDescription) {
        description.details = "It needs the IAM actions s3:GetObject, s3:PutObject and \
            s3:DeleteObject, and s3:ListBucket to tell a missing object from a forbidden one."
            .into();
    }

    fn create(self, account: &mut Account, token: &str) -> Result<Progress<Self>> {
        let request = self
            .put(account)?
            .header("if-none-match", "*")
            .header(&format!("{METADATA_PREFIX}{TOKEN}"), token);
        match self.upload(&request) {
            Err(error) if error.kind == ErrorKind::AlreadyExists => {
                let existing = look(
                    account,
                    &self.bucket,
                    &self.key,
                    self.content_base64.is_some(),
                    Some(token),
                )?;
                let taken = || {
                    Error::already_exists(format!("{}/{} already exists", self.bucket, self.key))
                };
                existing
                    .filter(|object| object.has_token)
                    .map(Progress::from)
                    .ok_or_else(taken)
            }
            response => self
                .into_object(account, &request.body, &response?)
                .map(Progress::from),
        }
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        look(
            account,
            &prior.live.bucket,
            &prior.live.key,
            prior.applied.content_base64.is_some(),
            None,
        )
    }

    fn find(
        account: &mut Account,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        let (bucket, key): (String, String) = (config.require("bucket")?, config.require("key")?);
        look(account, &bucket, &key, wants_base64(config)?, token)
    }

    fn import(account: &mut Account, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let (bucket, key) = id
            .split_once('/')
            .ok_or_else(|| Error::invalid("an object's id is `BUCKET/KEY`"))?;
        look(account, bucket, key, wants_base64(config)?, None)
    }

    fn update(
        self,
        account: &mut Account,
        _prior: Prior<Self>,
        _token: &str,
    ) -> Result<Progress<Self>> {
        let request = self.put(account)?;
        let response = self.upload(&request)?;
        self.into_object(account, &request.body, &response)
            .map(Progress::from)
    }

    fn delete(account: &mut Account, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        send(&account.request("s3", "DELETE", &path(&prior.live.bucket, &prior.live.key)?)?)?;
        Ok(Progress::done())
    }

    fn diff(
        account: &mut Account,
        config: &Draft,
        _prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        if let (Some(bucket), Some(key)) = (
            config.known::<String>("bucket")?,
            config.known::<String>("key")?,
        ) {
            if let Ok(url) = account.url("s3", &path(&bucket, &key)?) {
                diff.output("url", url);
            }
            diff.id = Some(format!("{bucket}/{key}"));
            diff.identity = diff.id.clone();
        }
        if let Some(object) = config.complete::<Self>()? {
            object.check_metadata()?;
            diff.output("sha256", sha256(&object.bytes()?));
        }
        Ok(())
    }
}

impl BucketObject {
    fn bytes(&self) -> Result<Vec<u8>> {
        match (&self.content, &self.content_base64) {
            (Some(text), None) => Ok(text.clone().into()),
            (None, Some(encoded)) => BASE64_STANDARD
                .decode(encoded)
                .map_err(|_| Error::invalid("this is not base64").at("contentBase64")),
            _ => Err(Error::invalid("give either `content` or `contentBase64`")),
        }
    }

    /// S3 would store anything else under another spelling, which would never compare equal.
    fn check_metadata(&self) -> Result<()> {
        if self.metadata.contains_key(TOKEN) {
            return Err(
                Error::invalid("Caisson keeps this name for itself; choose another")
                    .at(["metadata", TOKEN]),
            );
        }
        let is_name = |name: &str| {
            name.bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.'))
        };
        let is_value = |value: &str| {
            value == value.trim() && value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        };
        match self
            .metadata
            .iter()
            .find(|(name, value)| name.is_empty() || !is_name(name) || !is_value(value))
        {
            Some((name, _)) => {
                let message = "metadata needs a lower-case name, and an ASCII value with no space \
                    at either end";
                Err(Error::invalid(message).at(["metadata", name]))
            }
            None => Ok(()),
        }
    }

    fn put(&self, account: &Account) -> Result<Request> {
        self.check_metadata()?;
        let request = account.request("s3", "PUT", &path(&self.bucket, &self.key)?)?;
        let metadata = self
            .metadata
            .iter()
            .map(|(name, value)| (format!("{METADATA_PREFIX}{name}"), value));
        let headers = metadata.chain(
            self.cache_control
                .iter()
                .map(|value| ("cache-control".into(), value)),
        );
        let request = headers.fold(request, |request, (name, value)| {
            request.header(&name, value)
        });
        Ok(with_body(request, &self.content_type, self.bytes()?))
    }

    fn upload(&self, request: &Request) -> Result<Response> {
        send(request).map_err(|failure| {
            // The host knows a secret `contentBase64` only as it was written, and not as the driver
            // decoded it.
            let shows_decoded_content =
                self.content_base64.is_some() && quotes(&failure, &request.body);
            if shows_decoded_content {
                failure.without_words().error
            } else {
                failure.error
            }
        })
    }

    fn into_object(
        self,
        account: &Account,
        content: &[u8],
        response: &Response,
    ) -> Result<Object<Self>> {
        let outputs = Outputs {
            url: account.url("s3", &path(&self.bucket, &self.key)?)?,
            sha256: sha256(content),
            etag: response
                .header("etag")
                .unwrap_or_default()
                .trim_matches('"')
                .into(),
            version_id: response
                .header("x-amz-version-id")
                .filter(|&id| id != "null")
                .unwrap_or_default()
                .into(),
        };
        Ok(Object::new(
            format!("{}/{}", self.bucket, self.key),
            self,
            outputs,
        ))
    }
}

fn wants_base64(config: &Draft) -> Result<bool> {
    Ok(config.field::<String>("contentBase64")? != Field::Unset)
}

fn path(bucket: &str, key: &str) -> Result<String> {
    check_bucket_name(bucket).map_err(|error| error.at("bucket"))?;
    // A URL would drop such a part, and the request would go to another key or to the bucket.
    if key.is_empty() || key.split('/').any(|part| part == "." || part == "..") {
        return Err(Error::invalid(
            "a key cannot be empty, nor have `.` or `..` between its slashes",
        )
        .at("key"));
    }
    Ok(format!(
        "/{bucket}/{}",
        key.split('/').map(encode).collect::<Vec<_>>().join("/")
    ))
}

fn look(
    account: &Account,
    bucket: &str,
    key: &str,
    prefers_base64: bool,
    token: Option<&str>,
) -> Result<Option<Object<BucketObject>>> {
    let Some(response) = found(send(&account.request("s3", "GET", &path(bucket, key)?)?))? else {
        return Ok(None);
    };
    let in_metadata = |(name, value): &(String, String)| {
        Some((
            name.to_ascii_lowercase()
                .strip_prefix(METADATA_PREFIX)?
                .to_owned(),
            value.clone(),
        ))
    };
    let mut metadata: BTreeMap<_, _> = response.headers.iter().filter_map(in_metadata).collect();
    let has_token = metadata
        .remove(TOKEN)
        .is_some_and(|mark| Some(&*mark) == token);
    let content = match str::from_utf8(&response.body) {
        Ok(text) if !prefers_base64 => Some(text.to_owned()),
        _ => None,
    };
    // Content that is no longer text moves to a field that the secret mark on `content` does not
    // cover.
    let has_moved = content.is_none() && !prefers_base64;
    let live = BucketObject {
        bucket: bucket.into(),
        key: key.into(),
        content_base64: content
            .is_none()
            .then(|| BASE64_STANDARD.encode(&response.body)),
        content,
        content_type: response
            .header("content-type")
            .map_or_else(binary, str::to_owned),
        cache_control: response.header("cache-control").map(str::to_owned),
        metadata,
    };
    let mut object = live
        .into_object(account, &response.body, &response)?
        .with_token(has_token);
    if has_moved {
        object.secret_config.push("contentBase64".into());
    }
    Ok(Some(object))
}

/// Returns whether the server's words hold a piece of the content that is too long to be there by
/// chance.
fn quotes(failure: &Failure, content: &[u8]) -> bool {
    let length = content.len().clamp(1, 8);
    let pieces: HashSet<&[u8]> = failure.words.as_bytes().windows(length).collect();
    !pieces.is_empty() && content.windows(length).any(|piece| pieces.contains(piece))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_stays_one_key() {
        assert_eq!(
            path("abc", "a b/ü?#%+//c").unwrap(),
            "/abc/a%20b/%C3%BC%3F%23%25%2B//c"
        );
        for (bucket, key) in [
            ("abc", ""),
            ("abc", "a/../b"),
            ("abc", "."),
            ("a/b", "c"),
            ("..", "c"),
        ] {
            assert_eq!(
                path(bucket, key).unwrap_err().kind,
                ErrorKind::Invalid,
                "{bucket} {key}"
            );
        }
    }
}

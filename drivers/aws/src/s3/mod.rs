//! S3, addressed by path, so that a grant can name one bucket.

mod bucket;
mod bucket_resource;
mod object;
mod requests;
mod setup;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caisson_sdk::http::Request;
use caisson_sdk::{Error, Result};
use md5::{Digest, Md5};

pub(crate) use bucket::Bucket;
pub(crate) use object::BucketObject;

/// A create stores its token under this tag or metadata key, to recognise its object if the reply
/// is lost. The first update drops it.
const TOKEN: &str = "caisson-create-token";
const BUCKET_NAME: &str = "^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$";

/// S3 demands a checksum of most XML bodies, and checks it for any other.
fn with_body(request: Request, content_type: &str, body: impl Into<Vec<u8>>) -> Request {
    let request = request.body(content_type, body);
    let checksum = BASE64_STANDARD.encode(Md5::digest(&request.body));
    request.header("content-md5", checksum)
}

fn check_bucket_name(name: &str) -> Result<()> {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    if is_plain && name.len() >= 3 {
        Ok(())
    } else {
        Err(Error::invalid(format!("`{name}` is not a bucket's name")))
    }
}

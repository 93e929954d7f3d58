//! The config and outputs of an `aws.s3_bucket`, and how a live bucket is read into them.

use std::collections::BTreeMap;

use caisson_sdk::marks::{force_new, stable};
use caisson_sdk::{Object, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BUCKET_NAME, TOKEN, requests};
use crate::account::{Account, console};
use crate::tags::SYSTEM_TAG;

/// An S3 bucket in the driver's region. Its id is its name.
///
/// Only its versioning and its tags are read, so a bucket that was made public by hand still counts
/// as unchanged. `aws.S3.Bucket` has all of a bucket's settings.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Bucket {
    /// Unique among all accounts.
    #[schemars(transform = force_new, regex(pattern = BUCKET_NAME))]
    pub(super) name: String,
    /// Keep earlier versions of objects. Turning it off suspends it.
    #[serde(default)]
    pub(super) versioning: bool,
    /// All of the bucket's tags, except the `aws:` ones that AWS adds.
    #[serde(default)]
    pub(super) tags: BTreeMap<String, String>,
    /// Let a delete first remove every object and version. It must be applied before that delete.
    #[serde(default)]
    pub(super) force_destroy: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// For policies.
    #[schemars(transform = stable)]
    arn: String,
    /// The bucket's address, in path style.
    #[schemars(transform = stable)]
    url: String,
}

impl Bucket {
    pub(super) fn into_object(self, account: &Account) -> Result<Object<Self>> {
        let outputs = Outputs {
            arn: arn(account, &self.name),
            url: account.url("s3", &format!("/{}", self.name))?,
        };
        let link = format!(
            "{}/s3/buckets/{}",
            console(account.partition(), account.region()?),
            self.name
        );
        let mut object = Object::new(self.name.clone(), self, outputs);
        object.link = account.is_aws_itself().then_some(link);
        Ok(object)
    }
}

pub(super) fn arn(account: &Account, name: &str) -> String {
    format!("arn:{}:s3:::{name}", account.partition())
}

pub(super) fn look(
    account: &Account,
    name: &str,
    force_destroy: bool,
    token: Option<&str>,
) -> Result<Option<Object<Bucket>>> {
    let Some(versioning) = requests::versioning(account, name)? else {
        return Ok(None);
    };
    let mut tags = requests::tags(account, name)?;
    tags.retain(|key, _| !key.starts_with(SYSTEM_TAG));
    let has_token = tags.remove(TOKEN).is_some_and(|mark| Some(&*mark) == token);
    let bucket = Bucket {
        name: name.into(),
        versioning,
        tags,
        force_destroy,
    };
    Ok(Some(bucket.into_object(account)?.with_token(has_token)))
}

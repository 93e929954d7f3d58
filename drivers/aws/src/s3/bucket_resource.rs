//! The life of an `aws.s3_bucket`.

use std::collections::BTreeMap;
use std::time::Duration;

use caisson_sdk::{
    Diff, Draft, Error, Field, Object, Prior, Progress, Resource, Result, TypeDescription,
};

use super::bucket::{Bucket, Outputs, arn, look};
use super::setup::Setup;
use super::{TOKEN, requests};
use crate::account::Account;
use crate::tags::SYSTEM_TAG;

impl Resource for Bucket {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "s3_bucket";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;
    /// A name belongs to one bucket.
    const REPEATABLE_CREATE: bool = true;
    /// S3 is only eventually consistent about buckets and their settings.
    const READ_LAG: Duration = Duration::from_secs(15);
    const UNCHECKED: &'static str = "Only a bucket's versioning and tags are read, and not its \
        policy, ACL, public access block, encryption or any other setting; `aws.S3.Bucket` and \
        `aws.S3.BucketPolicy` read more.";

    fn refine_description(description: &mut TypeDescription) {
        description.details = "It needs the IAM actions s3:CreateBucket, s3:ListBucket, \
            s3:GetBucketVersioning, s3:PutBucketVersioning, s3:GetBucketTagging, \
            s3:PutBucketTagging and s3:DeleteBucket. `forceDestroy` needs s3:ListBucketVersions, \
            s3:DeleteObject and s3:DeleteObjectVersion."
            .into();
    }

    fn create(self, account: &mut Account, token: &str) -> Result<Progress<Self>> {
        Setup::create(account, self, token)
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        look(account, &prior.id, prior.applied.force_destroy, None)
    }

    fn find(
        account: &mut Account,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        look(
            account,
            &config.require::<String>("name")?,
            config.field("forceDestroy")? == Field::Known(true),
            token,
        )
    }

    fn import(account: &mut Account, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        look(
            account,
            id,
            config.field("forceDestroy")? == Field::Known(true),
            None,
        )
    }

    fn update(
        self,
        account: &mut Account,
        prior: Prior<Self>,
        _token: &str,
    ) -> Result<Progress<Self>> {
        let changes_versioning = self.versioning != prior.live.versioning;
        if changes_versioning {
            requests::put_versioning(account, &self.name, self.versioning)?;
        }
        if self.tags != prior.live.tags {
            replace_tags(account, &self.name, &self.tags).map_err(|error| {
                if changes_versioning {
                    error.after_a_change()
                } else {
                    error
                }
            })?;
        }
        Setup::confirm(account, self)
    }

    fn delete(account: &mut Account, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        if prior.applied.force_destroy {
            return empty_and_remove(account, &prior.id);
        }
        requests::remove(account, &prior.id)?;
        Ok(Progress::done())
    }

    fn diff(
        account: &mut Account,
        config: &Draft,
        _prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        if let Some(name) = config.known::<String>("name")? {
            diff.output("arn", arn(account, &name));
            if let Ok(url) = account.url("s3", &format!("/{name}")) {
                diff.output("url", url);
            }
            (diff.id, diff.identity) = (Some(name.clone()), Some(name));
        }
        if let Field::Known(tags) = config.field::<BTreeMap<String, String>>("tags")?
            && let Some(key) = tags
                .keys()
                .find(|key| key.starts_with(SYSTEM_TAG) || *key == TOKEN)
        {
            return Err(
                Error::invalid("AWS or Caisson keeps this key for itself; choose another")
                    .at(["tags", key]),
            );
        }
        Ok(())
    }

    /// The operation is a [`Setup`] as JSON, or else the name of a bucket that is being emptied.
    fn poll(account: &mut Account, operation: &str) -> Result<Progress<Self>> {
        if operation.starts_with('{') {
            return serde_json::from_str::<Setup>(operation)?.advance(account);
        }
        empty_and_remove(account, operation).map_err(Error::after_a_change)
    }
}

/// Each call deletes a page of objects, and the last one deletes the bucket.
fn empty_and_remove(account: &Account, name: &str) -> Result<Progress<Bucket>> {
    if requests::remove_some_objects(account, name)? {
        return Ok(Progress::pending(name, Duration::ZERO));
    }
    requests::remove(account, name)?;
    Ok(Progress::done())
}

/// S3 refuses a set of tags that lacks its own, such as those of the stack that once made the
/// bucket.
fn replace_tags(account: &Account, name: &str, wanted: &BTreeMap<String, String>) -> Result<()> {
    let mut tags = requests::tags(account, name)?;
    tags.retain(|key, _| key.starts_with(SYSTEM_TAG));
    tags.extend(wanted.clone());
    requests::put_tags(account, name, &tags)
}

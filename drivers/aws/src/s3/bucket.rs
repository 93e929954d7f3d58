//! `aws.s3_bucket`.

use std::collections::BTreeMap;
use std::time::Duration;

use caisson_sdk::http::Request;
use caisson_sdk::marks::{force_new, stable};
use caisson_sdk::{Diff, Draft, Error, ErrorKind, Field, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BUCKET_NAME, TOKEN, check_bucket_name, fetch, send, with_body};
use crate::account::{Account, after_change, console};
use crate::xml::{Xml, element};

const XML: &str = "application/xml";
const SYSTEM_TAG: &str = "aws:";

/// An S3 bucket in the driver's region. Its id is its name.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Bucket {
    /// Unique among all accounts.
    #[schemars(transform = force_new, regex(pattern = BUCKET_NAME))]
    name: String,
    /// Keep earlier versions of objects. Turning it off suspends it.
    #[serde(default)]
    versioning: bool,
    /// All of the bucket's tags, except the `aws:` ones that AWS adds.
    #[serde(default)]
    tags: BTreeMap<String, String>,
    /// Let a delete first remove every object and version. It must be applied before that delete.
    #[serde(default)]
    force_destroy: bool,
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

impl Resource for Bucket {
    type Driver = Account;
    type Outputs = Outputs;

    const NAME: &'static str = "s3_bucket";
    const STATEFUL: bool = true;
    const UPSERT: bool = true;

    fn create(self, account: &mut Account, token: &str) -> Result<Progress<Self>> {
        let mut tags = self.tags.clone();
        tags.insert(TOKEN.into(), token.into());
        // In us-east-1, creating a bucket that one already owns succeeds.
        match look(account, &self.name, false, Some(token))? {
            Some(existing) if existing.has_token => {}
            Some(_) => return Err(Error::already_exists(format!("the bucket {} already exists", self.name))),
            None => make(account, &self.name, &tags)?,
        }
        // Not every server takes tags in the create.
        put_tags(account, &self.name, &tags).map_err(after_change)?;
        if self.versioning {
            put_versioning(account, &self.name, "Enabled").map_err(after_change)?;
        }
        self.into_object(account).map(Progress::from)
    }

    fn read(account: &mut Account, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        look(account, &prior.id, prior.applied.force_destroy, None)
    }

    fn find(account: &mut Account, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        look(account, &config.require::<String>("name")?, config.field("forceDestroy")? == Field::Known(true), token)
    }

    fn import(account: &mut Account, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        look(account, id, config.field("forceDestroy")? == Field::Known(true), None)
    }

    fn update(self, account: &mut Account, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        if self.versioning != prior.live.versioning {
            put_versioning(account, &self.name, if self.versioning { "Enabled" } else { "Suspended" })?;
        }
        if self.tags != prior.live.tags {
            let has_changed = self.versioning != prior.live.versioning;
            replace_tags(account, &self.name, &self.tags)
                .map_err(|error| if has_changed { after_change(error) } else { error })?;
        }
        self.into_object(account).map(Progress::from)
    }

    fn delete(account: &mut Account, prior: Prior<Self>, _token: &str) -> Result<Progress<Self>> {
        if prior.applied.force_destroy { Self::poll(account, &prior.id) } else { remove(account, &prior.id) }
    }

    fn diff(account: &mut Account, config: &Draft, _prior: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        if let Some(name) = config.known::<String>("name")? {
            diff.output("arn", arn(account, &name));
            account.url("s3", &format!("/{name}")).into_iter().for_each(|url| diff.output("url", url));
            (diff.id, diff.identity) = (Some(name.clone()), Some(name));
        }
        Ok(())
    }

    /// Empties the bucket of this name, a page at a time, and then deletes it.
    fn poll(account: &mut Account, name: &str) -> Result<Progress<Self>> {
        let Some(listing) = fetch(&request(account, "GET", name, "?versions")?)? else { return Ok(Progress::done()) };
        let listing = Xml::parse(&listing.text())?;
        let versions =
            listing.children().iter().filter(|entry| entry.name == "Version" || entry.name == "DeleteMarker");
        let name_version = |version: &Xml| {
            let parts = ["Key", "VersionId"].map(|part| element(part, version.text(part)));
            format!("<Object>{}</Object>", parts.concat())
        };
        let objects: String = versions.map(name_version).collect();
        if objects.is_empty() {
            return remove(account, name);
        }
        let body = format!("<Delete><Quiet>true</Quiet>{objects}</Delete>");
        let reply = Xml::parse(&send(&with_body(request(account, "POST", name, "?delete")?, XML, body))?.text())?;
        match reply.child("Error") {
            error if error.name.is_empty() => Ok(Progress::pending(name, Duration::ZERO)),
            error => {
                let may_pass = matches!(error.text("Code"), "InternalError" | "SlowDown");
                let kind = if may_pass { ErrorKind::Transient } else { ErrorKind::Other };
                Err(Error::new(kind, format!("cannot delete {}: {}", error.text("Key"), error.text("Message"))))
            }
        }
    }
}

impl Bucket {
    fn into_object(self, account: &Account) -> Result<Object<Self>> {
        let outputs = Outputs { arn: arn(account, &self.name), url: account.url("s3", &format!("/{}", self.name))? };
        let link = format!("{}/s3/buckets/{}", console(account.partition(), account.region()?), self.name);
        let mut object = Object::new(self.name.clone(), self, outputs);
        object.link = account.is_aws_itself().then_some(link);
        Ok(object)
    }
}

fn arn(account: &Account, name: &str) -> String {
    format!("arn:{}:s3:::{name}", account.partition())
}

fn request(account: &Account, method: &str, name: &str, query: &str) -> Result<Request> {
    check_bucket_name(name)?;
    account.request("s3", method, &format!("/{name}{query}"))
}

fn look(account: &Account, name: &str, force_destroy: bool, token: Option<&str>) -> Result<Option<Object<Bucket>>> {
    let versioning = setting(account, name, "?versioning").map_err(|error| match error.kind {
        ErrorKind::Forbidden if !error.is_denied() => {
            error.context(format_args!("the login may not read the bucket {name}, which may be another account's"))
        }
        _ => error,
    });
    let Some(versioning) = versioning? else { return Ok(None) };
    let mut tags = all_tags(account, name)?;
    tags.retain(|key, _| !key.starts_with(SYSTEM_TAG));
    let has_token = tags.remove(TOKEN).is_some_and(|mark| Some(&*mark) == token);
    let bucket = Bucket { name: name.into(), versioning: versioning.text("Status") == "Enabled", tags, force_destroy };
    Ok(Some(bucket.into_object(account)?.with_token(has_token)))
}

fn setting(account: &Account, name: &str, query: &str) -> Result<Option<Xml>> {
    fetch(&request(account, "GET", name, query)?)?.map(|reply| Xml::parse(&reply.text())).transpose()
}

fn all_tags(account: &Account, name: &str) -> Result<BTreeMap<String, String>> {
    Ok(setting(account, name, "?tagging")?.unwrap_or_default().map("TagSet", "Key", "Value"))
}

fn make(account: &Account, name: &str, tags: &BTreeMap<String, String>) -> Result<()> {
    let region = Some(account.region()?).filter(|&region| region != "us-east-1");
    let location = region.map(|region| element("LocationConstraint", region)).unwrap_or_default();
    let body =
        format!("<CreateBucketConfiguration>{location}<Tags>{}</Tags></CreateBucketConfiguration>", tag_list(tags));
    match send(&with_body(request(account, "PUT", name, "")?, XML, body)) {
        // It was absent a moment ago. If it is there now, only the reply was lost, and it still needs its mark.
        Err(error) if error.kind == ErrorKind::Transient => {
            look(account, name, false, None).ok().flatten().map(drop).ok_or(error)
        }
        result => result.map(drop),
    }
}

fn remove(account: &Account, name: &str) -> Result<Progress<Bucket>> {
    match fetch(&request(account, "DELETE", name, "")?) {
        Err(error) if error.message.starts_with("BucketNotEmpty") => {
            Err(Error::other(format!("the bucket {name} is not empty: empty it, or first apply `forceDestroy: true`")))
        }
        result => result.map(|_| Progress::done()),
    }
}

fn tag_list(tags: &BTreeMap<String, String>) -> String {
    tags.iter().map(|(key, value)| format!("<Tag>{}{}</Tag>", element("Key", key), element("Value", value))).collect()
}

/// S3 refuses a set of tags that lacks its own, such as those of the stack that once made the bucket.
fn replace_tags(account: &Account, name: &str, wanted: &BTreeMap<String, String>) -> Result<()> {
    let mut tags = all_tags(account, name)?;
    tags.retain(|key, _| key.starts_with(SYSTEM_TAG));
    tags.extend(wanted.clone());
    put_tags(account, name, &tags)
}

fn put_tags(account: &Account, name: &str, tags: &BTreeMap<String, String>) -> Result<()> {
    let request = if tags.is_empty() {
        request(account, "DELETE", name, "?tagging")?
    } else {
        let body = format!("<Tagging><TagSet>{}</TagSet></Tagging>", tag_list(tags));
        with_body(request(account, "PUT", name, "?tagging")?, XML, body)
    };
    send(&request).map(drop).map_err(|error| error.context("setting the tags"))
}

fn put_versioning(account: &Account, name: &str, status: &str) -> Result<()> {
    let body = format!("<VersioningConfiguration>{}</VersioningConfiguration>", element("Status", status));
    let request = with_body(request(account, "PUT", name, "?versioning")?, XML, body);
    send(&request).map(drop).map_err(|error| error.context("setting versioning"))
}

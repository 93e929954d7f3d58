//! The requests that make, read, change and delete a bucket.

use std::collections::BTreeMap;

use caisson_sdk::http::Request;
use caisson_sdk::{Error, ErrorKind, Result};

use super::{check_bucket_name, with_body};
use crate::account::Account;
use crate::failure::{Failure, kind_of_code, send};
use crate::xml::{Xml, element};

const XML: &str = "application/xml";

/// Makes the bucket, with its tags if the server takes them at this point.
pub(super) fn make(
    account: &Account,
    name: &str,
    tags: &BTreeMap<String, String>,
) -> Result<(), Failure> {
    let create = |configuration: &str| {
        let mut request = request(account, "PUT", name, "")?;
        if !configuration.is_empty() {
            let body =
                format!("<CreateBucketConfiguration>{configuration}</CreateBucketConfiguration>");
            request = with_body(request, XML, body);
        }
        send(&request).map(drop)
    };
    let location = match account.region()? {
        "us-east-1" => String::new(),
        region => element("LocationConstraint", region),
    };
    // Servers, regions and logins that cannot have tags here refuse them with many different codes.
    let may_be_about_tags = |failure: &Failure| {
        let is_refusal = matches!(
            failure.error.kind,
            ErrorKind::Invalid | ErrorKind::Forbidden
        ) && failure.status > 0;
        (is_refusal && !failure.has_code("InvalidTag")) || is_unsupported(failure)
    };
    let mut result = create(&format!("{location}<Tags>{}</Tags>", tag_list(tags)));
    if result.as_ref().is_err_and(may_be_about_tags) {
        result = create(&location);
    }
    // Some servers take no configuration at all. AWS itself would then be asked for another region.
    let refuses_any_body = result
        .as_ref()
        .is_err_and(|failure| failure.has_code("MalformedXML"));
    if refuses_any_body && !location.is_empty() && !account.is_aws_itself() {
        result = create("");
    }
    result
}

/// Returns whether versioning is on, or `None` if there is no such bucket.
pub(super) fn versioning(account: &Account, name: &str) -> Result<Option<bool>> {
    match send(&request(account, "GET", name, "?versioning")?) {
        Ok(reply) => Ok(Some(Xml::parse(&reply.text())?.text("Status") == "Enabled")),
        Err(failure) if failure.error.kind == ErrorKind::NotFound => Ok(None),
        // The server has no versioning, and so has not said whether it has the bucket.
        Err(failure) if is_unsupported(&failure) => {
            let exists =
                crate::failure::found(send(&request(account, "HEAD", name, "")?))?.is_some();
            Ok(exists.then_some(false))
        }
        Err(failure) if failure.status == 403 && failure.error.kind == ErrorKind::Forbidden => {
            let attempt =
                format!("the login may not read the bucket {name}, which may be another account's");
            Err(failure.error.context(attempt))
        }
        Err(failure) => Err(failure.error),
    }
}

/// Returns all the tags of a bucket that has just been seen to exist.
pub(super) fn tags(account: &Account, name: &str) -> Result<BTreeMap<String, String>> {
    match send(&request(account, "GET", name, "?tagging")?) {
        Ok(reply) => Ok(Xml::parse(&reply.text())?.map("TagSet", "Key", "Value")),
        Err(failure) if failure.has_code("NoSuchBucket") => Err(Error::transient(format!(
            "reads disagree on whether the bucket {name} exists"
        ))),
        Err(failure) if failure.error.kind == ErrorKind::NotFound || is_unsupported(&failure) => {
            Ok(BTreeMap::new())
        }
        Err(failure) => Err(failure.error),
    }
}

pub(super) fn put_tags(
    account: &Account,
    name: &str,
    tags: &BTreeMap<String, String>,
) -> Result<()> {
    let request = if tags.is_empty() {
        request(account, "DELETE", name, "?tagging")?
    } else {
        let body = format!("<Tagging><TagSet>{}</TagSet></Tagging>", tag_list(tags));
        with_body(request(account, "PUT", name, "?tagging")?, XML, body)
    };
    send(&request)
        .map(drop)
        .map_err(|failure| failure.error.context("setting the tags"))
}

pub(super) fn put_versioning(account: &Account, name: &str, is_on: bool) -> Result<()> {
    let status = element("Status", if is_on { "Enabled" } else { "Suspended" });
    let body = format!("<VersioningConfiguration>{status}</VersioningConfiguration>");
    let request = with_body(request(account, "PUT", name, "?versioning")?, XML, body);
    send(&request)
        .map(drop)
        .map_err(|failure| failure.error.context("setting versioning"))
}

/// Deletes one page of the bucket's objects and versions, and says whether there were any.
pub(super) fn remove_some_objects(account: &Account, name: &str) -> Result<bool> {
    let listing = Xml::parse(&send(&request(account, "GET", name, "?versions")?)?.text())?;
    let mut objects = String::new();
    for entry in listing.children() {
        if entry.name == "Version" || entry.name == "DeleteMarker" {
            let parts = ["Key", "VersionId"].map(|part| element(part, entry.text(part)));
            objects += &format!("<Object>{}</Object>", parts.concat());
        }
    }
    if objects.is_empty() {
        return Ok(false);
    }
    let body = format!("<Delete><Quiet>true</Quiet>{objects}</Delete>");
    let reply = Xml::parse(
        &send(&with_body(
            request(account, "POST", name, "?delete")?,
            XML,
            body,
        ))?
        .text(),
    )?;
    let complaint = reply.child("Error");
    if complaint.name.is_empty() {
        return Ok(true);
    }
    let kind = kind_of_code(complaint.text("Code")).unwrap_or(ErrorKind::Other);
    let message = format!(
        "cannot delete {}: {}",
        complaint.text("Key"),
        complaint.text("Message")
    );
    Err(Error::new(kind, message).after_a_change())
}

pub(super) fn remove(account: &Account, name: &str) -> Result<()> {
    match send(&request(account, "DELETE", name, "")?) {
        Ok(_) => Ok(()),
        Err(failure) if failure.has_code("BucketNotEmpty") => Err(Error::other(format!(
            "the bucket {name} is not empty: empty it, or first apply `forceDestroy: true`"
        ))),
        Err(failure) => Err(failure.error),
    }
}

fn request(account: &Account, method: &str, name: &str, query: &str) -> Result<Request> {
    check_bucket_name(name)?;
    account.request("s3", method, &format!("/{name}{query}"))
}

fn is_unsupported(failure: &Failure) -> bool {
    matches!(failure.status, 405 | 501) || failure.has_code("NotImplemented")
}

fn tag_list(tags: &BTreeMap<String, String>) -> String {
    tags.iter()
        .map(|(key, value)| {
            format!(
                "<Tag>{}{}</Tag>",
                element("Key", key),
                element("Value", value)
            )
        })
        .collect()
}

//! The requests that read and change the record sets of a hosted zone.

use caisson_sdk::http::{Request, encode};
use caisson_sdk::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::key::Key;
use super::name::ZoneId;
use crate::account::Account;
use crate::failure::{Failure, send};
use crate::xml::{Xml, element, parent};

const API_PATH: &str = "/2013-04-01";
const NAMESPACE: &str = "https://route53.amazonaws.com/doc/2013-04-01/";
const NO_SUCH_ZONE: &str = "NoSuchHostedZone";
/// Route 53 allows this many sets of one name and type.
const MOST_SIBLINGS: u32 = 100;

/// The place in a zone at which a list begins.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    name: String,
    record_type: String,
    set_identifier: Option<String>,
}

pub(super) struct Page {
    pub(super) sets: Vec<Xml>,
    pub(super) next: Option<Position>,
}

/// One change of a batch, with its `ResourceRecordSet` element.
pub(super) enum Edit {
    Create(String),
    Upsert(String),
    Delete(String),
}

/// Returns the live set with this key.
///
/// Route 53 cannot read one set. It lists from a position, so the answer for an absent set holds
/// the sets that would follow it.
pub(super) fn find(account: &Account, key: &Key) -> Result<Option<Xml>> {
    let size = match key.set_identifier {
        Some(_) => MOST_SIBLINGS,
        None => 1,
    };
    // The order among siblings is not documented, so the list starts before all of them.
    let mut start = Position {
        name: key.name.absolute(),
        record_type: key.record_type.to_string(),
        set_identifier: None,
    };
    loop {
        let Some(page) = list(account, &key.zone_id, Some(&start), size)? else {
            return Ok(None);
        };
        if let Some(set) = page.sets.into_iter().find(|set| key.names(set)) {
            return Ok(Some(set));
        }
        // A set without an identifier cannot have siblings.
        match page.next {
            Some(next)
                if key.set_identifier.is_some()
                    && key.has_name_and_type(&next.name, &next.record_type) =>
            {
                start = next;
            }
            _ => return Ok(None),
        }
    }
}

/// Returns one page of a zone's sets, or `None` if there is no such zone.
pub(super) fn list(
    account: &Account,
    zone_id: &ZoneId,
    start: Option<&Position>,
    size: u32,
) -> Result<Option<Page>> {
    let path = format!("{API_PATH}/hostedzone/{zone_id}/rrset");
    let mut request = account.request("route53", "GET", &path)?;
    if let Some(start) = start {
        request = request
            .query("name", &start.name)
            .query("type", &start.record_type);
        if let Some(identifier) = &start.set_identifier {
            request = request.query("identifier", identifier);
        }
    }
    let request = request.query("maxitems", &size.to_string());
    let reply = match call("ListResourceRecordSets", &request) {
        Ok(reply) => reply,
        Err(failure) if failure.has_code(NO_SUCH_ZONE) => return Ok(None),
        Err(failure) => return Err(failure.error),
    };
    let mut next = None;
    if reply.text("IsTruncated") == "true" {
        next = Some(Position {
            name: reply.text("NextRecordName").into(),
            record_type: reply.text("NextRecordType").into(),
            set_identifier: reply.optional("NextRecordIdentifier"),
        });
    }
    if next.is_some() && next.as_ref() == start {
        return Err(Error::other(
            "ListResourceRecordSets: the next page begins where this one did",
        ));
    }
    let sets = reply.list("ResourceRecordSets").to_vec();
    Ok(Some(Page { sets, next }))
}

/// Sends the edits as one batch, of which Route 53 makes all or none. Returns the id of the change
/// while it has yet to reach the name servers.
pub(super) fn change(
    account: &Account,
    zone_id: &ZoneId,
    edits: &[Edit],
) -> Result<Option<String>, Failure> {
    let mut changes = String::new();
    for edit in edits {
        let (action, set) = match edit {
            Edit::Create(set) => ("CREATE", set),
            Edit::Upsert(set) => ("UPSERT", set),
            Edit::Delete(set) => ("DELETE", set),
        };
        changes += &parent("Change", &(element("Action", action) + set));
    }
    let batch = parent("ChangeBatch", &parent("Changes", &changes));
    let root = "ChangeResourceRecordSetsRequest";
    let body = format!(r#"<{root} xmlns="{NAMESPACE}">{batch}</{root}>"#);
    let path = format!("{API_PATH}/hostedzone/{zone_id}/rrset/");
    let request = account
        .request("route53", "POST", &path)?
        .body("application/xml", body);
    let reply = call("ChangeResourceRecordSets", &request).map_err(blame_field)?;
    let info = reply.child("ChangeInfo");
    if info.text("Status") == "INSYNC" {
        return Ok(None);
    }
    match info.text("Id").rsplit('/').next() {
        Some(id) if !id.is_empty() => Ok(Some(id.to_owned())),
        _ => Err(Error::transient("ChangeResourceRecordSets: the reply names no change").into()),
    }
}

/// Returns whether every name server has the change.
pub(super) fn is_in_sync(account: &Account, change_id: &str) -> Result<bool, Failure> {
    let path = format!("{API_PATH}/change/{}", encode(change_id));
    match call("GetChange", &account.request("route53", "GET", &path)?) {
        Ok(reply) => Ok(reply.child("ChangeInfo").text("Status") == "INSYNC"),
        // Route 53 accepted the change, and forgets one only long after it has spread.
        Err(failure) if failure.has_code("NoSuchChange") => Ok(true),
        Err(failure) => Err(failure),
    }
}

fn call(operation: &str, request: &Request) -> Result<Xml, Failure> {
    let response = send(request).map_err(|mut failure| {
        // Only the callers know what a 404 says of a record. One with no code comes from something
        // in front of Route 53, and says nothing at all.
        if matches!(
            failure.error.kind,
            ErrorKind::NotFound | ErrorKind::AlreadyExists
        ) {
            failure.error.kind = ErrorKind::Other;
        }
        failure.error = failure.error.context(operation);
        failure
    })?;
    let reply = Xml::parse(&response.text())?;
    if reply.name != format!("{operation}Response") {
        let message = format!("{operation}: the reply is a `{}`", reply.name);
        return Err(Error::transient(message).into());
    }
    Ok(reply)
}

fn blame_field(mut failure: Failure) -> Failure {
    let field = match &*failure.code {
        NO_SUCH_ZONE => "zoneId",
        "NoSuchHealthCheck" => "healthCheckId",
        _ => return failure,
    };
    failure.error.kind = ErrorKind::Invalid;
    failure.error = failure.error.at(field);
    failure
}

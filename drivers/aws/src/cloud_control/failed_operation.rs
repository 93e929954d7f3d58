//! Works out what an operation that failed has left, and whether it is worth another try.

use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Progress, Result};
use serde_json::{Value, json};

use super::api::{Api, ProgressEvent, Status};
use super::object::unconfigured;
use super::operation::{Action, Operation, REREADS_OF_A_DOUBTFUL_OBJECT};
use super::refusal::{Hint, explain, hint_in, is_plain_refusal};
use crate::failure::is_worth_retrying;

/// The host makes six tries, so with this wait before each they span over half a minute. An error
/// that named a delay would be tried for a quarter of an hour, which is too long to learn that a
/// trust policy is simply wrong.
const WAIT_FOR_AWS_TO_SETTLE: Duration = Duration::from_secs(5);

/// A handler that turns a create down seldom makes anything, so unless it has minted an id, its
/// object is looked for only briefly.
const REREADS_AFTER_A_REFUSAL: u32 = 3;

/// Gives the error for a FAILED or cancelled operation, unless there is something to wait for
/// first.
pub(super) fn report_failure(
    api: Api<'_>,
    operation: &Operation,
    event: &ProgressEvent,
) -> Result<Progress<Value>> {
    let words = event.status_message.as_deref().unwrap_or("no reason given");
    let code = match &event.error_code {
        Some(code) => code,
        None if event.operation_status == Status::CancelComplete => "Cancelled",
        None => "Failed",
    };
    let mut error = explain(api.schema, code, words).ending_the_operation();
    if hint_in(words) == Some(Hint::RoleIsNew) && error.kind != ErrorKind::AlreadyExists {
        error.kind = ErrorKind::Transient;
    }
    if error.kind == ErrorKind::Transient && operation.pauses == 0 {
        return Ok(operation.pause(WAIT_FOR_AWS_TO_SETTLE));
    }

    match operation.action {
        // The object is gone if a read agrees, which the host sees to.
        Action::Delete { .. } if error.kind == ErrorKind::NotFound => Err(error.changed_nothing()),
        Action::Create { .. } => report_failed_create(api, operation, code, words, error),
        _ if code == "NotUpdatable" => Err(error.changed_nothing()),
        // A handler makes many calls, and any of them may be the one that was refused.
        _ => Err(about_something_else(error)),
    }
}

/// Codes and reads decide what the create did. Its words can only keep an object from being
/// recorded, and so from being deleted.
fn report_failed_create(
    api: Api<'_>,
    operation: &Operation,
    code: &str,
    words: &str,
    error: Error,
) -> Result<Progress<Value>> {
    let mut error = about_something_else(error);
    let id = operation.request.identifier.as_deref();
    if error.kind == ErrorKind::AlreadyExists {
        return Err(place_is_taken(error, id));
    }
    let was_refused = is_plain_refusal(code);
    let Some(id) = id else {
        if was_refused {
            return Err(error.changed_nothing());
        }
        // The host tries again only if a search can rule that object out.
        error.message += "; AWS names no object, but may have made one";
        return Err(error);
    };

    let claim = &operation.claim;
    let is_minted = claim.is_minted(id);
    let most_rereads = if was_refused && !is_minted {
        REREADS_AFTER_A_REFUSAL
    } else {
        REREADS_OF_A_DOUBTFUL_OBJECT
    };
    // An identifier is often given even if nothing was made.
    let live = match api.get(id) {
        Ok(Some(found)) => found.properties,
        Ok(None) if operation.pauses < most_rereads => return Ok(operation.read_again()),
        Ok(None) => return Err(error.changed_nothing()),
        Err(problem) if is_worth_retrying(&problem) => return Err(problem),
        // A record of nothing costs one read to drop, while an object without one is lost.
        Err(_) => json!({}),
    };

    // With a minted id, what existed was only a part, such as a rule of a new security group.
    if hint_in(words) == Some(Hint::NameIsTaken) && (!is_minted || words.contains(id)) {
        return Err(place_is_taken(error, Some(id)));
    }
    // A handler waits for an object to stabilise only once it has made it.
    if is_minted || claim.has_identity || code == "NotStabilized" {
        return Err(error.leaving_behind(unconfigured(api.schema, id, &live)));
    }
    // Another try could make a twin, if the object is ours after all.
    error.kind = ErrorKind::Other;
    error.message += &format!(
        "; AWS names `{id}`, which is not recorded, as nothing shows that this create made it. If \
         it is yours, import it or delete it"
    );
    Err(error)
}

/// The identifier is then that of somebody else's object.
fn place_is_taken(error: Error, id: Option<&str>) -> Error {
    let mut error = error.changed_nothing();
    error.kind = ErrorKind::AlreadyExists;
    if let Some(id) = id
        && !error.message.contains(id)
    {
        error.message += &format!("; AWS names `{id}`, which is not recorded");
    }
    error
}

/// What a create or an update did not find is something that its config refers to, and the host
/// must not take it for the object itself.
fn about_something_else(mut error: Error) -> Error {
    if error.kind == ErrorKind::NotFound {
        error.kind = ErrorKind::Other;
    }
    error
}

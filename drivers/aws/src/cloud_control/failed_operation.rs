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

/// A handler that turns a create down seldom makes anything, so its object is looked for only
/// briefly.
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
    let hint = hint_in(words);
    if hint == Some(Hint::RoleIsNew) {
        error.kind = ErrorKind::Transient;
    }
    if error.kind == ErrorKind::Transient && operation.pauses == 0 {
        return Ok(operation.pause(WAIT_FOR_AWS_TO_SETTLE));
    }

    match operation.action {
        // The object is gone if a read agrees, which the host sees to.
        Action::Delete { .. } if error.kind == ErrorKind::NotFound => Err(error.changed_nothing()),
        Action::Create { .. } => {
            let was_refused = is_plain_refusal(code) || hint.is_some();
            report_failed_create(api, operation, event, error, was_refused)
        }
        _ if code == "NotUpdatable" => Err(error.changed_nothing()),
        // A handler makes many calls, and any of them may be the one that was refused.
        _ => Err(about_something_else(error)),
    }
}

fn report_failed_create(
    api: Api<'_>,
    operation: &Operation,
    event: &ProgressEvent,
    error: Error,
    was_refused: bool,
) -> Result<Progress<Value>> {
    // The identifier then names somebody else's object, which must never be recorded: the next
    // apply would delete it.
    let words = event.status_message.as_deref().unwrap_or_default();
    if error.kind == ErrorKind::AlreadyExists || hint_in(words) == Some(Hint::NameIsTaken) {
        let mut error = error.changed_nothing();
        error.kind = ErrorKind::AlreadyExists;
        // What existed may have been only a part, such as a rule of a new security group.
        if let Some(id) = event.identifier()
            && !words.contains(id)
        {
            error.message += &format!("; AWS names `{id}`, which is not recorded");
        }
        return Err(error);
    }
    let mut error = about_something_else(error);

    let Some(id) = event.identifier() else {
        if was_refused {
            return Err(error.changed_nothing());
        }
        // Another try could make a twin of something that this one made.
        error.kind = ErrorKind::Other;
        error.message += "; AWS names no object, but may have made one";
        return Err(error);
    };
    let most_rereads = if was_refused {
        REREADS_AFTER_A_REFUSAL
    } else {
        REREADS_OF_A_DOUBTFUL_OBJECT
    };
    // An identifier that follows from the config is given even if nothing was made.
    let live = match api.get(id) {
        Ok(Some(found)) => found.properties,
        Ok(None) if operation.pauses < most_rereads => return Ok(operation.read_again()),
        Ok(None) => return Err(error.changed_nothing()),
        Err(problem) if is_worth_retrying(&problem) => return Err(problem),
        // A record of nothing costs one read to drop, while an object without one is lost.
        Err(_) => json!({}),
    };
    Err(error.leaving_behind(unconfigured(api.schema, id, &live)))
}

/// What a create or an update did not find is something that its config refers to, and the host
/// must not take it for the object itself.
fn about_something_else(mut error: Error) -> Error {
    if error.kind == ErrorKind::NotFound {
        error.kind = ErrorKind::Other;
    }
    error
}

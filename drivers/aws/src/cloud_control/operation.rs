//! Follows a create, an update or a delete to its end. The host journals an [`Operation`] as text,
//! so a later run can carry on from any point.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use caisson_sdk::{Error, ErrorKind, Object, Progress, Result, log};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{Api, ProgressEvent, Status};
use super::compare::Expectation;
use super::default_tags::DefaultTags;
use super::failed_operation::report_failure;
use super::object::object_of;
use super::patch::Edits;
use crate::failure::is_worth_retrying;

const SHORTEST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(15);
/// `RetryAfter` is a time on AWS's clock, so this also bounds the harm of a clock that is wrong.
const LONGEST_ASKED_DELAY: Duration = Duration::from_secs(60);

/// The delays of these rereads add up to about 10 s, and to about a minute.
pub(super) const REREADS_OF_A_DOUBTFUL_OBJECT: u32 = 7;
const REREADS_OF_A_NEW_OBJECT: u32 = 18;
const LONGEST_REREAD_DELAY: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Operation {
    request_token: String,
    /// The delay between polls follows from this. A count would change the text, and so cost a
    /// write of the state at each poll.
    started_ms: u64,
    pub action: Action,
    /// The driver has paused this often since the operation ended.
    pub pauses: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Action {
    Create {
        goal: Goal,
        /// The type takes no tags in a create, so an update has to add the default ones.
        needs_tagging: bool,
    },
    /// This is that update.
    Tag {
        id: String,
        goal: Goal,
    },
    Update {
        id: String,
        goal: Goal,
    },
    Delete {
        id: String,
    },
}

/// What the read after a create or an update is measured against.
///
/// The expectation repeats the config, apart from its write-only values. The host seals an
/// operation together with that config if it holds a secret, and never shows one. No message may
/// quote it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Goal {
    pub expectation: Expectation,
    pub default_tag_keys: BTreeSet<String>,
}

impl Operation {
    pub(super) fn begin(request_token: String, action: Action) -> Progress<Value> {
        let operation = Self {
            request_token,
            started_ms: u64::try_from(now().as_millis()).unwrap_or_default(),
            action,
            pauses: 0,
        };
        operation.pending(SHORTEST_DELAY)
    }

    /// Has the host poll again after the delay, although the operation has ended.
    pub(super) fn pause(&self, delay: Duration) -> Progress<Value> {
        let mut next = self.clone();
        next.pauses += 1;
        next.pending(delay)
    }

    pub(super) fn read_again(&self) -> Progress<Value> {
        let delay = SHORTEST_DELAY * 2_u32.pow(self.pauses.min(10));
        self.pause(delay.min(LONGEST_REREAD_DELAY))
    }

    fn pending(&self, delay: Duration) -> Progress<Value> {
        Progress::pending(json!(self).to_string(), delay)
    }

    fn delay(&self, event: &ProgressEvent, now: Duration) -> Duration {
        let age = now.saturating_sub(Duration::from_millis(self.started_ms));
        let own = (age / 5).clamp(SHORTEST_DELAY, LONGEST_DELAY);
        let asked_time = Duration::try_from_secs_f64(event.retry_after.unwrap_or_default());
        let asked = asked_time.unwrap_or_default().saturating_sub(now);
        own.max(asked.min(LONGEST_ASKED_DELAY))
    }
}

pub(super) fn poll(api: Api<'_>, text: &str) -> Result<Progress<Value>> {
    // The parser's message could quote the text.
    let operation: Operation = serde_json::from_str(text)
        .map_err(|_| Error::other("the pending operation was recorded by another driver"))?;
    let Some(event) = api
        .status(&operation.request_token)
        .map_err(failure_of_poll)?
    else {
        return forgotten(api, &operation);
    };
    let has_succeeded = match event.operation_status {
        Status::Running => return Ok(operation.pending(operation.delay(&event, now()))),
        Status::Success => true,
        Status::Failed | Status::CancelComplete => false,
    };
    match &operation.action {
        Action::Tag { id, goal } => {
            if !has_succeeded && operation.pauses == 0 {
                warn_of_missing_tags(event.status_message.as_deref().unwrap_or_default());
            }
            finish_create(api, &operation, id, goal)
        }
        _ if !has_succeeded => report_failure(api, &operation, &event),
        Action::Create { goal, .. } => match event.identifier() {
            Some(id) => finish_create(api, &operation, id, goal),
            None => Err(Error::not_found(
                "AWS says that the create succeeded, and does not say what it made",
            )),
        },
        Action::Update { id, goal } => finish_update(api, &operation, id, goal),
        Action::Delete { id } => Ok(finish_delete(api, &operation, id)),
    }
}

/// The host takes some kinds of error for the end of the operation, and a request that failed says
/// nothing of that.
fn failure_of_poll(mut error: Error) -> Error {
    if !matches!(
        error.kind,
        ErrorKind::RateLimited | ErrorKind::Unauthorized | ErrorKind::Forbidden
    ) {
        error.kind = ErrorKind::Transient;
    }
    error
}

fn forgotten(api: Api<'_>, operation: &Operation) -> Result<Progress<Value>> {
    match &operation.action {
        Action::Tag { id, goal } => finish_create(api, operation, id, goal),
        _ => Err(Error::not_found(format!(
            "AWS no longer knows the request {}, as it keeps each for 7 days",
            operation.request_token
        ))),
    }
}

/// AWS has said that the object exists, so it is reported even if it cannot be read. Otherwise its
/// id would be lost.
fn finish_create(
    api: Api<'_>,
    operation: &Operation,
    id: &str,
    goal: &Goal,
) -> Result<Progress<Value>> {
    let live = match api.get(id) {
        Ok(Some(found)) => found.properties,
        Ok(None) if operation.pauses < REREADS_OF_A_NEW_OBJECT => {
            return Ok(operation.read_again());
        }
        Err(error) if is_worth_retrying(&error) => return Err(error),
        Ok(None) | Err(_) => return Ok(Object::new(id, json!({}), json!({})).into()),
    };
    if let Action::Create {
        needs_tagging: true,
        ..
    } = operation.action
    {
        match start_tagging(api, operation, id, goal, &live) {
            Ok(progress) => return Ok(progress),
            Err(error) if is_worth_retrying(&error) => return Err(error),
            Err(error) => warn_of_missing_tags(&error.message),
        }
    }
    Ok(finish(api, operation, id, goal, &live))
}

fn finish_update(
    api: Api<'_>,
    operation: &Operation,
    id: &str,
    goal: &Goal,
) -> Result<Progress<Value>> {
    match api.get(id).map_err(failure_of_poll)? {
        Some(found) => Ok(finish(api, operation, id, goal, &found.properties)),
        None if operation.pauses < REREADS_OF_A_DOUBTFUL_OBJECT => Ok(operation.read_again()),
        None => {
            let error = Error::other("AWS says that the update succeeded, but the object is gone");
            Err(error.ending_the_operation())
        }
    }
}

/// The object is gone whatever a read says. But the next run would take a stale read for another
/// object that is in the way of a create.
fn finish_delete(api: Api<'_>, operation: &Operation, id: &str) -> Progress<Value> {
    if operation.pauses < REREADS_OF_A_DOUBTFUL_OBJECT && matches!(api.get(id), Ok(Some(_))) {
        return operation.read_again();
    }
    Progress::done()
}

/// What this read shows is remembered as AWS's spelling of the config, so it must not be a stale
/// one.
fn finish(
    api: Api<'_>,
    operation: &Operation,
    id: &str,
    goal: &Goal,
    live: &Value,
) -> Progress<Value> {
    let default_tags = DefaultTags::with_keys(api.schema, goal.default_tag_keys.clone());
    let (rest, _) = default_tags.split(live);
    let settled = goal.expectation.settle(api.schema, &rest);
    if settled.may_lag && operation.pauses < REREADS_OF_A_DOUBTFUL_OBJECT {
        return operation.read_again();
    }
    let name = api.schema.name();
    for path in &settled.unapplied {
        log::warn(format!(
            "AWS accepted `{path}` of a `{name}`, but does not show it as it was sent"
        ));
    }
    for path in &settled.still_set {
        log::warn(format!(
            "`{path}` of a `{name}` was removed, but AWS still shows its old value; \
             set the value that you want"
        ));
    }
    object_of(api.schema, id, live, &default_tags, |_| settled.reading).into()
}

fn start_tagging(
    api: Api<'_>,
    operation: &Operation,
    id: &str,
    goal: &Goal,
    live: &Value,
) -> Result<Progress<Value>> {
    let mut edits = Edits::new(api.schema, live.clone());
    let default_tags = api.default_tags(live, &Default::default());
    default_tags.add_on_update(&mut edits, live);
    let patch = edits.into_patch(live);
    // An earlier run may have added them, and been killed before it could say so.
    if patch.is_empty() {
        return Ok(finish(api, operation, id, goal, live));
    }
    let request_token = api.update(id, &Value::Array(patch), &operation.request_token)?;
    let (id, goal) = (id.to_owned(), goal.clone());
    Ok(Operation::begin(request_token, Action::Tag { id, goal }))
}

fn warn_of_missing_tags(reason: &str) {
    log::warn(format!(
        "a new object did not get the default tags, which the next apply adds: {reason}"
    ));
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polls_start_quick_slow_down_and_wait_as_long_as_aws_asks() {
        let operation = Operation {
            request_token: String::new(),
            started_ms: 1_000_000,
            action: Action::Delete { id: String::new() },
            pauses: 0,
        };
        for (age, retry_after, expected_ms) in [
            (0, None, 100),
            (10, None, 2000),
            (7200, None, 15_000),
            (0, Some(1007.5), 7500),
            (0, Some(3.0), 100),
            (0, Some(-1.0), 100),
            (0, Some(9e9), 60_000),
        ] {
            let event = json!({ "OperationStatus": "PENDING", "RetryAfter": retry_after });
            let event = serde_json::from_value(event).unwrap();
            let delay = operation.delay(&event, Duration::from_secs(1000 + age));
            assert_eq!(delay.as_millis(), expected_ms, "{age} {retry_after:?}");
        }
    }
}

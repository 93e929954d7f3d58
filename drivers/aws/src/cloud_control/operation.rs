//! Follows a create, an update or a delete to its end. The host journals an [`Operation`] as text,
//! so a later run can carry on from any point.

use std::collections::BTreeSet;
use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Object, Progress, Result, log};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{Api, ProgressEvent, Started, Status};
use super::compare::Expectation;
use super::default_tags::DefaultTags;
use super::failed_operation::report_failure;
use super::object::object_of;
use super::ownership::Claim;
use super::patch::Edits;
use super::request::{Request, now};
use crate::failure::is_worth_retrying;

const SHORTEST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(15);
/// `RetryAfter` is a time on AWS's clock, so this also bounds the harm of a clock that is wrong.
const LONGEST_ASKED_DELAY: Duration = Duration::from_secs(60);

/// The delays of these rereads add up to about 10 s, and to about a minute.
pub(super) const REREADS_OF_A_DOUBTFUL_OBJECT: u32 = 7;
const REREADS_OF_A_NEW_OBJECT: u32 = 18;
const LONGEST_REREAD_DELAY: Duration = Duration::from_secs(5);

/// AWS may not know a request at once, so one that is this young is asked about a few more times.
const YOUNG_REQUEST: Duration = Duration::from_secs(60);
const POLLS_OF_AN_UNKNOWN_REQUEST: u32 = 6;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Operation {
    pub request: Request,
    pub action: Action,
    /// This is empty unless the action is a create.
    pub claim: Claim,
    /// The driver has paused this often since the operation ended.
    pub pauses: u32,
    /// AWS has said this often that it does not know the request.
    misses: u32,
    /// Nothing shows that the create has only just ended. An update that tags it inherits this.
    is_end_unseen: bool,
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
    pub(super) fn begin(started: Started, action: Action) -> Progress<Value> {
        Self::new(started, action).pending(SHORTEST_DELAY)
    }

    fn new(started: Started, action: Action) -> Self {
        Self {
            request: Request::new(started.event, now()),
            action,
            claim: started.claim.unwrap_or_default(),
            pauses: 0,
            misses: 0,
            is_end_unseen: false,
        }
    }

    /// Has the host poll again after the delay, although the operation has ended.
    pub(super) fn pause(&self, delay: Duration) -> Progress<Value> {
        let mut next = self.clone();
        next.pauses += 1;
        if self.is_prompt() {
            next.request.expect_read_at(now() + delay);
        }
        next.pending(delay)
    }

    pub(super) fn read_again(&self) -> Progress<Value> {
        self.pause(growing_delay(self.pauses))
    }

    fn pending(&self, delay: Duration) -> Progress<Value> {
        Progress::pending(json!(self).to_string(), delay)
    }

    /// Returns whether a read that is made now shows the object as the operation left it. After a
    /// kill or a failed poll, somebody may have had days to edit it.
    fn is_prompt(&self) -> bool {
        self.request.is_prompt(now()) && !self.is_end_unseen
    }

    /// Returns the first reply if it leaves nothing to ask.
    fn known_end(&self) -> Option<ProgressEvent> {
        let is_create = matches!(self.action, Action::Create { .. });
        if is_create && self.request.identifier.is_none() {
            return None;
        }
        self.request.end.clone()
    }
}

fn growing_delay(earlier_waits: u32) -> Duration {
    let delay = SHORTEST_DELAY * 2_u32.pow(earlier_waits.min(10));
    delay.min(LONGEST_REREAD_DELAY)
}

fn poll_delay(age: Duration, event: &ProgressEvent, now: Duration) -> Duration {
    let own = (age / 5).clamp(SHORTEST_DELAY, LONGEST_DELAY);
    let asked_time = Duration::try_from_secs_f64(event.retry_after.unwrap_or_default());
    let asked = asked_time.unwrap_or_default().saturating_sub(now);
    own.max(asked.min(LONGEST_ASKED_DELAY))
}

pub(super) fn poll(api: Api<'_>, text: &str) -> Result<Progress<Value>> {
    // The parser's message could quote the text.
    let mut operation: Operation = serde_json::from_str(text)
        .map_err(|_| Error::other("the pending operation was recorded by another driver"))?;
    let Some(event) = latest_event(api, &operation)? else {
        return without_status(api, operation);
    };
    let now = now();
    operation.request.note(&event, now);
    let has_succeeded = match event.operation_status {
        Status::Running => {
            let delay = poll_delay(operation.request.age(now), &event, now);
            operation.request.expect_read_at(now + delay);
            return Ok(operation.pending(delay));
        }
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
        Action::Create { goal, .. } => match &operation.request.identifier {
            Some(id) => finish_create(api, &operation, id, goal),
            None => Err(Error::not_found(
                "AWS says that the create succeeded, and does not say what it made",
            )),
        },
        Action::Update { id, goal } => finish_update(api, &operation, id, goal),
        Action::Delete { id } => Ok(finish_delete(api, &operation, id)),
    }
}

/// `None` means that AWS cannot say how far the operation has got.
fn latest_event(api: Api<'_>, operation: &Operation) -> Result<Option<ProgressEvent>> {
    if let Some(end) = operation.known_end() {
        return Ok(Some(end));
    }
    let first_end = operation.request.end.clone();
    let Some(token) = &operation.request.token else {
        return Ok(first_end);
    };
    match api.status(token) {
        Ok(event) => Ok(event.or(first_end)),
        Err(error) if first_end.is_some() && !is_worth_retrying(&error) => Ok(first_end),
        Err(error) => Err(failure_of_poll(error)),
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

/// An object with an id that was minted for this create is its own, however the create ended. Any
/// other outcome is left to the host, which reads or searches.
fn without_status(api: Api<'_>, mut operation: Operation) -> Result<Progress<Value>> {
    let request = &operation.request;
    let may_be_lagging = request.token.is_some() && request.age(now()) < YOUNG_REQUEST;
    if may_be_lagging && operation.misses < POLLS_OF_AN_UNKNOWN_REQUEST {
        let delay = growing_delay(operation.misses);
        operation.misses += 1;
        return Ok(operation.pending(delay));
    }
    let mut message = match &request.token {
        Some(token) => format!("AWS does not know the request {token}"),
        None => "AWS accepted the request, and gave no token to follow it by".to_owned(),
    };
    operation.is_end_unseen = true;
    match (&operation.action, &request.identifier) {
        (Action::Tag { id, goal }, _) => return finish_create(api, &operation, id, goal),
        (Action::Create { goal, .. }, Some(id)) if operation.claim.is_minted(id) => {
            if operation.pauses == 0 {
                log::warn(format!(
                    "{message}; `{id}` is recorded, and may not be ready"
                ));
            }
            return finish_create(api, &operation, id, goal);
        }
        (Action::Create { .. }, Some(id)) => message += &format!("; it named the object `{id}`"),
        _ => {}
    }
    Err(Error::not_found(message))
}

/// AWS has named the object as the one it made, so it is reported even if it cannot be read.
/// Otherwise its id would be lost.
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
    let settled = goal
        .expectation
        .judge(api.schema, &rest, operation.is_prompt());
    if settled.may_lag && operation.pauses < REREADS_OF_A_DOUBTFUL_OBJECT {
        return operation.read_again();
    }
    settled.warn(api.schema);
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
    let started = api.update(id, &Value::Array(patch), &operation.request.name())?;
    let (id, goal) = (id.to_owned(), goal.clone());
    let mut tagging = Operation::new(started, Action::Tag { id, goal });
    tagging.is_end_unseen = !operation.is_prompt();
    Ok(tagging.pending(SHORTEST_DELAY))
}

fn warn_of_missing_tags(reason: &str) {
    log::warn(format!(
        "a new object did not get the default tags, which the next apply adds: {reason}"
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polls_start_quick_slow_down_and_wait_as_long_as_aws_asks() {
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
            let now = Duration::from_secs(1000 + age);
            let delay = poll_delay(Duration::from_secs(age), &event, now);
            assert_eq!(delay.as_millis(), expected_ms, "{age} {retry_after:?}");
        }
    }
}

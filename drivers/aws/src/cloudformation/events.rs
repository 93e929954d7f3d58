//! What a stack's events say of an operation. Each event carries the token of the request that
//! caused it.

use caisson_sdk::{ErrorKind, Result};

use super::requests::{NESTED_STACK, call, is_busy};
use crate::account::{Account, Form};
use crate::xml::Xml;

/// How far the operation with some token has got.
pub(super) enum ProgressInEvents {
    /// No event has the token, though others have theirs. The events lag, or the operation never
    /// began.
    Absent,
    /// The server keeps no tokens, or the login may not read the events.
    Unavailable,
    /// An event has the token, but none gives the stack's status.
    Begun,
    Running,
    Ended {
        status: String,
        /// Another operation has begun since.
        is_overtaken: bool,
    },
}

impl ProgressInEvents {
    pub(super) fn of(account: &Account, stack: &Xml, token: &str) -> Result<Self> {
        let is_ours = |event: &Xml| event.text("ClientRequestToken") == token;
        let events = read_events(account, stack, |events| events.iter().any(is_ours))?;
        let Some(oldest) = events.iter().rposition(is_ours) else {
            let has_tokens = events
                .iter()
                .any(|event| !event.text("ClientRequestToken").is_empty());
            return Ok(if has_tokens {
                Self::Absent
            } else {
                Self::Unavailable
            });
        };
        let steps: Vec<&Xml> = events[..=oldest]
            .iter()
            .filter(|event| is_about_itself(stack, event))
            .collect();
        let is_end = |event: &Xml| !is_busy(event.text("ResourceStatus"));
        let own_end = steps
            .iter()
            .position(|event| is_ours(event) && is_end(event));
        // An update that somebody cancels ends under the token of the cancellation.
        Ok(
            match own_end.or_else(|| steps.iter().rposition(|event| is_end(event))) {
                Some(end) => Self::Ended {
                    status: steps[end].text("ResourceStatus").into(),
                    is_overtaken: end > 0,
                },
                None if steps.is_empty() => Self::Begun,
                None => Self::Running,
            },
        )
    }

    pub(super) fn is_found(&self) -> bool {
        !matches!(self, Self::Absent | Self::Unavailable)
    }
}

/// Returns whether the events show any operation under way, which the stack's description may not
/// yet.
pub(super) fn is_any_running(account: &Account, stack: &Xml) -> Result<bool> {
    let is_step = |event: &Xml| is_about_itself(stack, event);
    let events = read_events(account, stack, |events| events.iter().any(is_step))?;
    Ok(events
        .iter()
        .find(|event| is_step(event))
        .is_some_and(|event| is_busy(event.text("ResourceStatus"))))
}

/// Says that the stack's latest operation ended in this status, and names the first thing that went
/// wrong in it.
pub(super) fn describe_failure(account: &Account, stack: &Xml, status: &str) -> String {
    let is_start = |event: &Xml| {
        let begins = matches!(
            event.text("ResourceStatus"),
            "CREATE_IN_PROGRESS" | "UPDATE_IN_PROGRESS" | "DELETE_IN_PROGRESS"
        );
        begins && is_about_itself(stack, event)
    };
    let events =
        read_events(account, stack, |events| events.iter().any(is_start)).unwrap_or_default();
    let latest = || events.iter().take_while(|event| !is_start(event));
    let cause = match latest()
        .filter(|event| event.text("ResourceStatus").ends_with("_FAILED"))
        .last()
    {
        Some(first) => Some(format!(
            "{}: {}",
            first.text("LogicalResourceId"),
            first.text("ResourceStatusReason")
        )),
        None => latest().find_map(|event| event.optional("ResourceStatusReason")),
    };
    let cause = cause
        .or_else(|| stack.optional("StackStatusReason"))
        .unwrap_or_else(|| "no reason was given".into());
    format!(
        "the stack {} ended in {status}: {cause}",
        stack.text("StackName")
    )
}

/// Returns the stack's events, newest first, in as many pages as it takes to have enough.
fn read_events(
    account: &Account,
    stack: &Xml,
    is_enough: impl Fn(&[Xml]) -> bool,
) -> Result<Vec<Xml>> {
    let (mut events, mut next) = (Vec::new(), None);
    loop {
        let form = Form::new("DescribeStackEvents").with("StackName", stack.text("StackId"));
        let page = match call(account, form.with_optional("NextToken", next.as_deref())) {
            Ok(page) => page,
            Err(error) if error.kind == ErrorKind::Forbidden && !error.is_denied() => {
                return Ok(events);
            }
            // The events of a new stack may lag behind its description.
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(events),
            Err(error) => return Err(error),
        };
        events.extend_from_slice(page.list("StackEvents"));
        next = page.optional("NextToken");
        if next.is_none() || is_enough(page.list("StackEvents")) {
            return Ok(events);
        }
    }
}

/// Returns whether the event gives the status of the stack, as opposed to that of a resource or
/// nested stack in it.
fn is_about_itself(stack: &Xml, event: &Xml) -> bool {
    match event.text("PhysicalResourceId") {
        "" => {
            event.text("ResourceType") == NESTED_STACK
                && event.text("LogicalResourceId") == stack.text("StackName")
        }
        id => id == stack.text("StackId"),
    }
}

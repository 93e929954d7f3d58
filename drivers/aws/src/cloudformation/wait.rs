//! The pending operations of a stack.

use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Progress, Result};
use serde::{Deserialize, Serialize};

use super::events::describe_failure;
use super::live::Deployed;
use super::locking::{Locking, LockingProgress};
use super::requests::describe_stack;
use super::stack::Stack;
use super::start::start;
use super::watch::{ObservedProgress, OperationWatch, is_deployed, lost};
use crate::account::{Account, Form};
use crate::failure::is_worth_retrying;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What a pending mutation waits for. This is a stored format, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub(super) enum Wait {
    Deployed {
        id: String,
        config: Box<Stack>,
        #[serde(default)]
        watch: OperationWatch,
    },
    /// `failure` is why the create failed, if that is what is being cleared away.
    Deleted {
        id: String,
        failure: Option<String>,
        #[serde(default)]
        watch: OperationWatch,
    },
    Locking(Locking),
}

impl Wait {
    /// Starts the wait for an operation that has just begun, and that may be a short one.
    pub(super) fn begun(&self) -> Result<Progress<Stack>> {
        Ok(Progress::pending(
            serde_json::to_string(self)?,
            POLL_INTERVAL / 10,
        ))
    }

    fn pending(&self) -> Result<Progress<Stack>> {
        Ok(Progress::pending(
            serde_json::to_string(self)?,
            POLL_INTERVAL,
        ))
    }

    pub(super) fn poll(self, account: &Account) -> Result<Progress<Stack>> {
        match self {
            Self::Deployed { id, config, watch } => await_deployment(account, id, config, watch),
            Self::Deleted { id, failure, watch } => await_deletion(account, id, failure, watch),
            Self::Locking(locking) => match locking.advance(account)? {
                LockingProgress::SameStage(locking) => Self::Locking(locking).pending(),
                LockingProgress::NewStage(locking) => Self::Locking(locking).begun(),
                LockingProgress::Done => Ok(Progress::done()),
            },
        }
    }
}

pub(super) fn start_deleting(account: &Account, id: &str, token: &str) -> Result<OperationWatch> {
    start(account, Form::new("DeleteStack"), id, token)?;
    Ok(OperationWatch::new(token))
}

fn await_deployment(
    account: &Account,
    id: String,
    config: Box<Stack>,
    mut watch: OperationWatch,
) -> Result<Progress<Stack>> {
    let Some(stack) = describe_stack(account, &id).map_err(failed_look)? else {
        if watch.may_look_again() {
            return Wait::Deployed { id, config, watch }.pending();
        }
        return Err(
            Error::not_found("CloudFormation accepted the request, but has no such stack")
                .after_a_change(),
        );
    };
    let (status, is_overtaken) = match watch
        .observe_deployment(account, &stack)
        .map_err(failed_look)?
    {
        ObservedProgress::Unfinished => return Wait::Deployed { id, config, watch }.pending(),
        ObservedProgress::Lost => return Err(lost(&stack)),
        ObservedProgress::Ended {
            status,
            is_overtaken,
        } => (status, is_overtaken),
    };
    if !is_deployed(&status) {
        return handle_failure(
            account,
            id,
            &status,
            describe_failure(account, &stack, &status),
            &watch,
        );
    }
    let deployed = Deployed::read(account, stack, &config).map_err(failed_look)?;
    match deployed.field_unlike(&config) {
        Some(field) if !is_overtaken => {
            if watch.may_look_again() {
                return Wait::Deployed { id, config, watch }.pending();
            }
            let message = format!(
                "the stack ended in {status}, but does not have the `{field}` that it was given"
            );
            Err(Error::other(message).at(field).after_a_change())
        }
        _ => Ok(deployed.into_object(account, &config, "").into()),
    }
}

/// No error here is transient, or the host would take the operation to be still running.
fn handle_failure(
    account: &Account,
    id: String,
    status: &str,
    failure: String,
    watch: &OperationWatch,
) -> Result<Progress<Stack>> {
    match status {
        // The empty shell of a failed create would block the name.
        "ROLLBACK_COMPLETE" => {
            let token = format!("{}-clear", watch.token.as_deref().unwrap_or("caisson"));
            match start_deleting(account, &id, &token) {
                Ok(watch) => Wait::Deleted {
                    id,
                    failure: Some(failure),
                    watch,
                }
                .begun(),
                Err(error) if is_worth_retrying(&error) => Err(error.after_a_change()),
                // The host then finds the stack by its token and records it, and the next plan
                // replaces it.
                Err(error) => Err(failed_operation(format!("{failure}; then {error}"))),
            }
        }
        "UPDATE_ROLLBACK_COMPLETE" => Err(failed_operation(failure).changed_nothing()),
        _ => Err(failed_operation(failure)),
    }
}

fn await_deletion(
    account: &Account,
    id: String,
    failure: Option<String>,
    mut watch: OperationWatch,
) -> Result<Progress<Stack>> {
    let stack = describe_stack(account, &id).map_err(failed_look)?;
    if let Some(stack) = stack.filter(|stack| stack.text("StackStatus") != "DELETE_COMPLETE") {
        let obstacle = match watch
            .observe_deletion(account, &stack)
            .map_err(failed_look)?
        {
            ObservedProgress::Unfinished => return Wait::Deleted { id, failure, watch }.pending(),
            ObservedProgress::Lost => Some(lost(&stack).message),
            ObservedProgress::Ended { status, .. } if status == "DELETE_COMPLETE" => None,
            ObservedProgress::Ended { status, .. } => {
                Some(describe_failure(account, &stack, &status))
            }
        };
        // The host finds that the stack is still there. Trying again at once would meet the same
        // obstacle.
        if let Some(obstacle) = obstacle {
            let causes: Vec<_> = failure.into_iter().chain([obstacle]).collect();
            return Err(failed_operation(causes.join("; then ")));
        }
    }
    match failure {
        Some(failure) => Err(failed_operation(failure).changed_nothing()),
        None => Ok(Progress::done()),
    }
}

fn failed_operation(message: String) -> Error {
    Error::other(message).ending_the_operation()
}

/// A read that fails says nothing about the operation, so the host must leave that running.
fn failed_look(mut error: Error) -> Error {
    if error.kind != ErrorKind::RateLimited {
        error.kind = ErrorKind::Transient;
    }
    error.after_a_change()
}

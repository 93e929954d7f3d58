//! Follows one operation on a stack.
//!
//! `DescribeStacks` may still show the stack as it was, in a status that looks like the operation's
//! own success. So the outcome is taken from the events that carry the operation's token, and the
//! description is used only once it has caught up with them.

use caisson_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

use super::events::ProgressInEvents;
use super::requests::is_busy;
use crate::account::Account;
use crate::xml::Xml;

/// The driver gives up on an operation after this many polls, a second apart, have shown nothing of
/// it.
const MOST_STALE_LOOKS: u32 = 30;

/// What is needed to follow one operation. It is journalled, and the default stands for an
/// operation that was journalled without it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct OperationWatch {
    pub token: Option<String>,
    /// The stack's `LastUpdatedTime` before an update. It is empty if there had been none.
    updated_before: Option<String>,
    /// The description has been seen to change since the operation began.
    has_moved: bool,
    stale_looks: u32,
}

pub(super) enum ObservedProgress {
    /// The operation is under way, or the reads have yet to show it.
    Unfinished,
    Ended {
        status: String,
        /// The description shows the result of a later operation.
        is_overtaken: bool,
    },
    /// The reads never showed it.
    Lost,
}

impl OperationWatch {
    /// Watches an operation on a stack whose earlier description is not at hand.
    pub(super) fn new(token: &str) -> Self {
        Self {
            token: Some(token.into()),
            ..Self::default()
        }
    }

    /// A new stack has no earlier description that could be taken for its current one.
    pub(super) fn of_create(token: &str) -> Self {
        Self {
            has_moved: true,
            ..Self::new(token)
        }
    }

    pub(super) fn of_update(token: &str, before: &Xml) -> Self {
        Self {
            updated_before: Some(before.text("LastUpdatedTime").into()),
            ..Self::new(token)
        }
    }

    /// Counts a look that did not show what was expected, and says whether to look again.
    pub(super) fn may_look_again(&mut self) -> bool {
        self.stale_looks += 1;
        self.stale_looks <= MOST_STALE_LOOKS
    }

    /// Judges a create or an update.
    pub(super) fn observe_deployment(
        &mut self,
        account: &Account,
        stack: &Xml,
    ) -> Result<ObservedProgress> {
        let (described, updated) = (stack.text("StackStatus"), stack.text("LastUpdatedTime"));
        let is_as_before = !updated.is_empty() && self.updated_before.as_deref() == Some(updated);
        self.has_moved |= self
            .updated_before
            .as_ref()
            .is_some_and(|before| before != updated);
        let as_described = ObservedProgress::Ended {
            status: described.into(),
            is_overtaken: false,
        };
        Ok(match self.trace(account, stack)? {
            ProgressInEvents::Running => ObservedProgress::Unfinished,
            // Only a success needs the description, for its outputs.
            ProgressInEvents::Ended {
                status,
                is_overtaken,
            } if is_overtaken || !is_deployed(&status) => ObservedProgress::Ended {
                status,
                is_overtaken,
            },
            ProgressInEvents::Ended { status, .. } if status != described => {
                self.wait_or(ObservedProgress::Lost)
            }
            ProgressInEvents::Ended { .. } | ProgressInEvents::Begun if is_as_before => {
                self.wait_or(as_described)
            }
            ProgressInEvents::Ended { .. } | ProgressInEvents::Begun => as_described,
            ProgressInEvents::Unavailable if self.has_moved || self.token.is_none() => as_described,
            ProgressInEvents::Absent if self.has_moved => self.wait_or(as_described),
            ProgressInEvents::Absent | ProgressInEvents::Unavailable => {
                self.wait_or(ObservedProgress::Lost)
            }
        })
    }

    /// Judges the deletion of a stack that is still described as being there.
    pub(super) fn observe_deletion(
        &mut self,
        account: &Account,
        stack: &Xml,
    ) -> Result<ObservedProgress> {
        let described = stack.text("StackStatus");
        let as_described = ObservedProgress::Ended {
            status: described.into(),
            is_overtaken: false,
        };
        Ok(match self.trace(account, stack)? {
            ProgressInEvents::Running => ObservedProgress::Unfinished,
            // A create that follows would otherwise find the name taken.
            ProgressInEvents::Ended {
                status,
                is_overtaken,
            } if status == "DELETE_COMPLETE" => self.wait_or(ObservedProgress::Ended {
                status,
                is_overtaken,
            }),
            ProgressInEvents::Ended {
                status,
                is_overtaken,
            } => ObservedProgress::Ended {
                status,
                is_overtaken,
            },
            _ if described != "DELETE_FAILED" => self.wait_or(ObservedProgress::Lost),
            // That status may also be left from an earlier try.
            _ if self.has_moved || self.token.is_none() => as_described,
            _ => self.wait_or(as_described),
        })
    }

    fn trace(&mut self, account: &Account, stack: &Xml) -> Result<ProgressInEvents> {
        if is_busy(stack.text("StackStatus")) {
            self.has_moved = true;
            return Ok(ProgressInEvents::Running);
        }
        match &self.token {
            Some(token) => ProgressInEvents::of(account, stack, token),
            None => Ok(ProgressInEvents::Unavailable),
        }
    }

    fn wait_or(&mut self, last_resort: ObservedProgress) -> ObservedProgress {
        if self.may_look_again() {
            ObservedProgress::Unfinished
        } else {
            last_resort
        }
    }
}

pub(super) fn is_deployed(status: &str) -> bool {
    matches!(status, "CREATE_COMPLETE" | "UPDATE_COMPLETE")
}

/// Returns the error for [`ObservedProgress::Lost`].
pub(super) fn lost(stack: &Xml) -> Error {
    let (name, status) = (stack.text("StackName"), stack.text("StackStatus"));
    let message = format!(
        "CloudFormation accepted the request, but the stack {name} still shows {status} from \
         before it; look at the stack's events, and run the command again"
    );
    Error::other(message).after_a_change()
}

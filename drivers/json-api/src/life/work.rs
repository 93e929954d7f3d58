//! A create, an update or a delete that is under way. The host journals it as text whenever it has
//! to wait, so that a later run can carry on.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::collection::{Collection, Outcome, Snapshot};
use super::expectation::Expectation;
use super::fetch::Address;
use super::memory::Memory;
use super::shown_once;
use super::values::{Settings, holds_mask, is_blank, merge};
use super::view::{View, Written};
use crate::wire::Operation;

const SHORTEST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(5);
/// These add up to about 13 s.
const PAUSES_OF_A_SHORT_WAIT: u32 = 6;

/// The host seals this along with the config and the record if they hold a secret. So it may repeat
/// those, but must hold no secret from anywhere else.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Work {
    pub goal: Goal,
    pub address: Address,
    pub wanted: Settings,
    /// These are the wanted settings, with a value for each that is to be removed.
    pub to_send: Settings,
    /// These settings call for an update.
    pub changed: BTreeSet<String>,
    /// These of the recipe's updates are still to be sent, the last one first.
    pub remaining: Vec<usize>,
    /// The updates so far have carried these settings.
    pub sent: BTreeSet<String>,
    pub expectations: Vec<Expectation>,
    pub memory: Memory,
    pub shown_once: Value,
    /// The object in the replies so far.
    pub replied: Value,
    /// A new object has been looked at, and the updates that it needs have been chosen.
    pub is_planned: bool,
    /// The create was answered with a 202, and nothing has said since that it succeeded.
    pub is_in_doubt: bool,
    /// A read has shown the new object.
    pub has_been_read: bool,
    /// This is the token of the create.
    pub token: String,
    /// The object was here until a call renamed it.
    pub former_address: Option<Address>,
    /// The server is still running this.
    pub operation: Option<Operation>,
    /// After a 202, reads may show the object as it was for this much longer.
    pub patience: Duration,
    pub pauses: u32,
    pub failed_tries: u32,
    /// `replied` must not reach the journal.
    #[serde(skip)]
    pub is_private: bool,
    /// The new object's id leads to another object, so nothing may be sent there or recorded.
    #[serde(skip)]
    pub is_misaddressed: bool,
    /// This call of the driver is a poll.
    #[serde(skip)]
    pub is_polled: bool,
    /// The object as it was before the first update, if that was sent in this call of the driver.
    #[serde(skip)]
    pub before: Option<Value>,
    /// These updates were sent in this call of the driver.
    #[serde(skip)]
    pub just_sent: Vec<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Goal {
    Create,
    #[default]
    Update,
    Delete,
}

pub(super) enum Step {
    Done(Outcome),
    /// The work has moved on, and the next step can follow at once.
    Next,
    Wait(Duration),
}

impl Work {
    /// Returns the next of a row of growing waits.
    pub(super) fn pause(&mut self) -> Step {
        let delay = (SHORTEST_DELAY * 2_u32.pow(self.pauses.min(8))).min(LONGEST_DELAY);
        self.pauses += 1;
        self.patience = self.patience.saturating_sub(delay);
        Step::Wait(delay)
    }

    pub(super) fn is_patient(&self) -> bool {
        !self.patience.is_zero()
    }

    /// A field that is missing may be one that is never shown, and a removed one that stays may
    /// have its default. Neither proves that the server is still busy, so they get only a short
    /// wait.
    pub(super) fn is_briefly_patient(&self) -> bool {
        self.is_patient() && self.pauses < PAUSES_OF_A_SHORT_WAIT
    }

    pub(super) fn written(&self) -> Written<'_> {
        Written {
            names: (self.goal != Goal::Create).then_some(&self.sent),
            expectations: &self.expectations,
        }
    }
}

impl Collection<'_> {
    /// Keeps the object in a write's reply, which may have a value that no read shows.
    pub(super) fn note_reply(&self, work: &mut Work, object: Value) {
        let Value::Object(mut fields) = object else {
            return;
        };
        work.is_private |= self.dialect.holds_secret(&fields.clone().into());
        match &mut work.replied {
            Value::Object(earlier) => {
                // A later reply may blank or mask what an earlier one showed once.
                fields.retain(|_, it| !is_blank(it) && !holds_mask(it));
                merge(earlier, &fields);
            }
            nothing => *nothing = fields.into(),
        }
    }

    pub(super) fn view_of_work(&self, work: &Work, object: &Value) -> View {
        let shown = self.readable(object);
        self.view(&shown, &work.wanted, &work.memory, Some(work.written()))
    }

    pub(super) fn snapshot_of_work(&self, work: &Work, view: View, response: Value) -> Snapshot {
        let shown_once = match work.goal {
            Goal::Create => shown_once::beside(&work.replied, &response),
            _ => work.shown_once.clone(),
        };
        Snapshot {
            id: work.address.id.clone(),
            settings: view.settings,
            response,
            shown_once,
            replied: work.replied.clone(),
            data: view.memory.to_data(),
            ..Snapshot::default()
        }
    }
}

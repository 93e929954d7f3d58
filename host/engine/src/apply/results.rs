//! What one step returns, and what the steps add up to.

use std::collections::{BTreeMap, HashSet};

use caisson_model::records::RecordKey;
use caisson_model::{Address, Diagnostic};

use crate::drivers::client::Client;
use crate::reports::apply::{ActionError, ApplyReport};
use crate::reports::error::Error;
use crate::reports::plan::Note;

/// What a job has to tell beyond the outcome of its action. A job writes only to its own.
#[derive(Default)]
pub(super) struct JobNotes {
    /// The job sent a mutation, which may have changed other objects too.
    pub sent_mutation: bool,
    /// The job got something done, so another round could get further than this one.
    pub made_progress: bool,
    /// The job found something that only another round can plan.
    pub wants_another_round: bool,
    pub postponed: Vec<Note>,
    /// The object is new.
    pub is_renewed: bool,
    /// The id of the new object of a replace, masked if it is secret.
    pub replacement_id: Option<String>,
    pub changed_object: Option<ChangedObject>,
    pub half_done_replace: Option<HalfDoneReplace>,
    pub errors: Vec<ActionError>,
    pub warnings: Vec<Diagnostic>,
    pub fatal: Option<Error>,
}

/// An object that this apply has made or changed, and reads again at the end.
pub(super) struct ChangedObject {
    pub client: Client,
    pub at_ms: u64,
    /// Its resource has `once`.
    pub may_vanish: bool,
}

/// A replace that stopped between its halves. A later round may yet complete it.
pub(super) enum HalfDoneReplace {
    NewObjectMissing(Address),
    /// The key is that of the deposed record.
    OldObjectLeft(RecordKey),
}

/// What adds up over the rounds of one apply.
#[derive(Default)]
pub(super) struct ApplyTotals {
    pub report: ApplyReport,
    pub changed_objects: BTreeMap<Address, ChangedObject>,
    /// The resources that have been made or replaced.
    pub renewed: HashSet<Address>,
    pub half_done_replaces: Vec<HalfDoneReplace>,
}

/// What one round says about whether to go on.
#[derive(Default)]
pub(super) struct RoundResult {
    /// The first error after which nothing new could start.
    pub fatal: Option<Error>,
    pub made_progress: bool,
    pub wants_another_round: bool,
    pub postponed: Vec<Note>,
}

impl JobNotes {
    pub(super) fn add_to(
        self,
        address: &Address,
        round: &mut RoundResult,
        totals: &mut ApplyTotals,
    ) {
        round.made_progress |= self.made_progress;
        round.wants_another_round |= self.wants_another_round;
        round.postponed.extend(self.postponed);
        if let Some(fatal) = self.fatal {
            round.fatal.get_or_insert(fatal);
        }

        if self.is_renewed {
            totals.renewed.insert(address.clone());
        }
        if let Some(id) = self.replacement_id {
            totals.report.replace_id_map.insert(address.clone(), id);
        }
        if let Some(changed) = self.changed_object {
            totals.changed_objects.insert(address.clone(), changed);
        }
        totals.half_done_replaces.extend(self.half_done_replace);
        totals.report.errors.extend(self.errors);
        totals.report.warnings.extend(self.warnings);
    }
}

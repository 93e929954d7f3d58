//! What recovery found, for the planner to respect and to show.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::records::{Intent, Mutation, Snapshot};

use crate::reports::plan::Note;
use crate::resolve::unresolved::Unresolved;

#[derive(Default)]
pub(crate) struct Recovery {
    /// What the plan says about each intent.
    pub notes: Vec<Note>,
    /// The addresses whose intent stays open. Nothing else may be done to them.
    pub unsettled: BTreeMap<Address, Rc<Unresolved>>,
    /// Those of the unsettled addresses where time will tell.
    pub awaited: BTreeMap<Address, AwaitedMutation>,
    /// The creates whose object never appeared on a server. Their intents are closed, but the next
    /// create at the address remembers their tokens, in case one turns up after all.
    pub lapsed_creates: BTreeMap<Address, Arc<Intent>>,
}

/// A mutation that no read shows yet, but that the server may still be working on.
pub(crate) struct AwaitedMutation {
    pub intent: Arc<Intent>,
    /// From this Unix time in milliseconds, a read that shows nothing is proof.
    pub until_ms: u64,
    /// The very same mutation may be sent again without waiting.
    pub is_repeatable: bool,
}

impl Recovery {
    /// Returns the open intent of a delete at this address. Another delete may take its place.
    pub(crate) fn awaited_delete(&self, address: &Address) -> Option<&Arc<Intent>> {
        let intent = &self.awaited.get(address)?.intent;
        (intent.mutation == Mutation::Delete).then_some(intent)
    }

    /// Frees the addresses whose awaited mutation a round has sent again and recorded.
    pub(crate) fn forget_closed_intents(&mut self, state: &Snapshot) {
        self.awaited.retain(|address, awaited| {
            let is_still_open = state.intents.contains_key(&awaited.intent.token);
            if !is_still_open {
                self.unsettled.remove(address);
            }
            is_still_open
        });
    }
}

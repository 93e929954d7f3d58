//! What recovery found, for the planner to respect and to show.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::records::{Intent, Mutation, Snapshot};

use crate::drivers::client::Client;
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
    /// Those of the unsettled addresses where sending the create again will tell.
    pub replays: BTreeMap<Address, Replay>,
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

/// A create of an earlier run whose token the server still knows, if the call ever reached it.
#[derive(Clone)]
pub(crate) struct Replay {
    pub client: Client,
    pub intent: Arc<Intent>,
}

impl Recovery {
    /// Returns whether the apply can settle the address with no help from the user or other steps.
    pub(crate) fn settles_by_itself(&self, address: &Address) -> bool {
        self.awaited.contains_key(address) || self.replays.contains_key(address)
    }

    /// Returns the open intent of a delete at this address. Another delete may take its place.
    pub(crate) fn awaited_delete(&self, address: &Address) -> Option<&Arc<Intent>> {
        let intent = &self.awaited.get(address)?.intent;
        (intent.mutation == Mutation::Delete).then_some(intent)
    }

    /// Frees the addresses whose mutation a round has sent again and settled.
    pub(crate) fn forget_closed_intents(&mut self, state: &Snapshot) {
        self.awaited.retain(|address, awaited| {
            let is_still_open = state.intents.contains_key(&awaited.intent.token);
            if !is_still_open {
                self.unsettled.remove(address);
            }
            is_still_open
        });
        self.replays.retain(|address, replay| {
            // The address can have a second intent, which has then not been settled.
            let mut intents = state.intents.values();
            if !intents.any(|intent| intent.record.address() == address) {
                self.unsettled.remove(address);
            }
            state.intents.contains_key(&replay.intent.token)
        });
    }
}

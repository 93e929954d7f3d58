//! What lasts from one command to the next: the state, and the world that it describes.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::state::{Change, DriverRecord, Intent, Lock, Notes, Record, Snapshot};
use caisson_model::{Address, Value, stored};
use serde::{Deserialize, Serialize};

use crate::SessionError;
use crate::world::{Thing, World};

const FORMAT: u32 = 1;

#[derive(Default)]
pub struct Memory {
    pub(crate) state: Snapshot,
    pub(crate) world: World,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Saved {
    format: u32,
    serial: u64,
    records: Vec<Arc<Record>>,
    intents: Vec<Arc<Intent>>,
    notes: BTreeMap<String, Notes>,
    drivers: BTreeMap<Address, DriverRecord>,
    outputs: BTreeMap<String, Value>,
    lock: Option<Lock>,
    things: Vec<Thing>,
    invented: u64,
}

impl Memory {
    /// A world in which every object is as the state recorded it.
    pub fn of(state: Snapshot) -> Self {
        let world = World::new(
            state.records.values().map(|record| Thing::recorded(record)),
            0,
        );
        Self { state, world }
    }

    pub(crate) fn commit(&mut self, changes: Vec<Change>) {
        self.state.serial += 1;
        changes
            .into_iter()
            .for_each(|change| self.state.apply(change));
    }

    /// JSON text, with secret leaves marked but not hidden.
    pub fn save(&self) -> String {
        let state = self.state.clone();
        let saved = Saved {
            format: FORMAT,
            serial: state.serial,
            records: state.records.into_values().collect(),
            intents: state.intents.into_values().collect(),
            notes: state.notes,
            drivers: state.drivers,
            outputs: state.outputs,
            lock: state.lock,
            things: self.world.things().cloned().collect(),
            invented: self.world.invented,
        };
        serde_json::to_string(&saved).expect("every key is a string")
    }

    pub(crate) fn restore(text: &str) -> Result<Self, SessionError> {
        let saved: Saved = stored::from_slice(text.as_bytes()).map_err(SessionError::Memory)?;
        if saved.format != FORMAT {
            return Err(SessionError::Format(saved.format));
        }
        let state = Snapshot {
            lineage: String::new(),
            serial: saved.serial,
            records: saved
                .records
                .into_iter()
                .map(|record| (record.key.clone(), record))
                .collect(),
            intents: saved
                .intents
                .into_iter()
                .map(|intent| (intent.token.clone(), intent))
                .collect(),
            notes: saved.notes,
            drivers: saved.drivers,
            outputs: saved.outputs,
            lock: saved.lock,
        };
        Ok(Self {
            state,
            world: World::new(saved.things, saved.invented),
        })
    }
}

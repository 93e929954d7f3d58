//! The methods of release 0.1, which take and give the closed types of `caisson_model::state`.
//!
//! Each converts, and calls the method that replaces it.

#![allow(deprecated, reason = "this module defines the deprecated items")]

use caisson_model::{records, state};

use crate::error::Result;
use crate::export::ExportedState;
use crate::lease::Lease;
use crate::store::Store;

/// An export that was read and unsealed.
#[deprecated(note = "use `ExportedState`")]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Export {
    pub name: String,
    pub environment: Option<String>,
    pub snapshot: state::Snapshot,
}

impl Export {
    #[deprecated(note = "use `ExportedState::starts`")]
    pub fn starts(opening: &[u8]) -> bool {
        ExportedState::starts(opening)
    }
}

impl Store {
    #[deprecated(note = "use `Store::read_state`")]
    pub fn snapshot(&self) -> Result<state::Snapshot> {
        Ok(self.read_state()?.into())
    }

    #[deprecated(note = "use `Store::acquire`")]
    pub fn lease(&self, command: &str) -> Result<(Lease, state::Snapshot)> {
        let (lease, snapshot) = self.acquire(command)?;
        Ok((lease, snapshot.into()))
    }

    #[deprecated(note = "use `Store::open_export`")]
    pub fn read_export(&self, json: &[u8]) -> Result<Export> {
        let export = self.open_export(json)?;
        Ok(Export {
            name: export.name,
            environment: export.environment,
            snapshot: export.snapshot.into(),
        })
    }
}

impl Lease {
    #[deprecated(note = "use `Lease::write`")]
    pub fn commit(&mut self, changes: &[state::Change]) -> Result<()> {
        let changes: Vec<records::Change> = changes.iter().cloned().map(Into::into).collect();
        self.write(&changes)
    }

    #[deprecated(note = "use `Lease::overwrite`")]
    pub fn replace(&mut self, current: &state::Snapshot, wanted: &state::Snapshot) -> Result<()> {
        self.overwrite(&current.clone().into(), &wanted.clone().into())
    }
}

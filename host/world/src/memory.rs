//! What lasts from one command to the next. The `saved` module writes and reads it.

use caisson_engine::commands::OutputsByStack;
use caisson_model::Address;
use caisson_model::contract::CatalogEntry;
use caisson_model::records::{Change, Snapshot};

use crate::catalog::ShippedCatalog;
use crate::world::objects::World;

/// The state, the world that it describes, and the schemas that came with them.
#[derive(Clone, Default)]
pub struct Memory {
    pub state: Snapshot,
    pub world: World,
    /// What lookups of other root stacks get.
    pub other_stacks: OutputsByStack,
    pub(crate) catalog: ShippedCatalog,
    /// This world is that of a stack's test, and not of the page. Some advice differs.
    pub(crate) is_for_test: bool,
}

impl Memory {
    /// Makes a world in which every object is as the state recorded it.
    pub fn from_state(state: Snapshot) -> Self {
        Self {
            world: World::as_recorded(&state),
            state,
            other_stacks: OutputsByStack::new(),
            catalog: ShippedCatalog::default(),
            is_for_test: false,
        }
    }

    /// Makes the empty world that a stack's test starts with.
    pub fn for_test() -> Self {
        Self {
            is_for_test: true,
            ..Self::default()
        }
    }

    /// Adds a type from a driver's catalog, for when the driver cannot describe it without rights.
    /// `location` is the driver's `source`.
    pub fn add_catalog_entry(&mut self, driver: Address, location: String, entry: CatalogEntry) {
        self.catalog.insert(driver, location, entry);
    }

    pub(crate) fn commit(&mut self, changes: Vec<Change>) {
        self.state.serial += 1;
        for change in changes {
            self.state.apply(change);
        }
    }
}

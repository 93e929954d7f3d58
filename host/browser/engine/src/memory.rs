//! What lasts from one command to the next. The `saved` module writes and reads it.

use caisson_model::records::{Change, Snapshot};

use crate::catalog::ShippedCatalog;
use crate::world::objects::World;

/// The state, the world that it describes, and the schemas that came with them.
#[derive(Default)]
pub struct Memory {
    pub(crate) state: Snapshot,
    pub(crate) world: World,
    pub(crate) catalog: ShippedCatalog,
}

impl Memory {
    /// Makes a world in which every object is as the state recorded it.
    pub fn from_state(state: Snapshot) -> Self {
        Self {
            world: World::as_recorded(&state),
            state,
            catalog: ShippedCatalog::default(),
        }
    }

    /// Adds a type from a driver's catalog, for when the driver cannot describe it without rights.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn add_catalog_type(&mut self, used: caisson_export::CatalogType) {
        self.catalog.insert(used.driver, used.location, used.entry);
    }

    pub(crate) fn commit(&mut self, changes: Vec<Change>) {
        self.state.serial += 1;
        for change in changes {
            self.state.apply(change);
        }
    }
}

//! The state and the world that a scenario starts from.

use caisson_engine::commands::OutputsByStack;
use caisson_model::records::Snapshot;

/// The state, the world that it describes, and the schemas that came with them.
#[derive(Default)]
pub struct Memory(caisson_world::Memory);

impl Memory {
    /// Makes a world in which every object is as the state recorded it.
    pub fn from_state(state: Snapshot) -> Self {
        Self(caisson_world::Memory::from_state(state))
    }

    /// Adds a type from a driver's catalog, for when the driver cannot describe it without rights.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn add_catalog_type(&mut self, used: caisson_export::CatalogType) {
        self.0
            .add_catalog_entry(used.driver, used.location, used.entry);
    }

    /// Sets what lookups of other root stacks get.
    pub fn set_other_stacks(&mut self, outputs: OutputsByStack) {
        self.0.other_stacks = outputs;
    }

    /// Returns JSON text, in which secret leaves are marked but not hidden.
    pub fn save(&self) -> String {
        self.0.save()
    }
}

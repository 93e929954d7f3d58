//! A plan kept for a later apply.

use serde::{Deserialize, Serialize};

use crate::Overrides;

/// Its serde form holds secrets in the clear: seal it before writing it, and read it
/// back with `caisson_model::stored::from_slice`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedPlan {
    overrides: Overrides,
}

impl SavedPlan {
    /// What the project must be loaded with to apply this plan.
    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }
}

//! What the user asks for on the command line, beyond the stack files.

use caisson_model::Address;
use serde::{Deserialize, Serialize};

/// What the command line adds to the stack files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides {
    /// The argument of `--env`.
    pub environment: Option<String>,
    /// The arguments of `-f`, as paths for [`Inputs`](crate::Inputs).
    pub value_files: Vec<String>,
    /// The arguments of `--set`, each as `PATH=VALUE`.
    pub sets: Vec<String>,
}

/// Selects what is planned. An address stands for everything that it contains.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PlanOptions {
    pub destroy: bool,
    pub targets: Vec<Address>,
    pub excludes: Vec<Address>,
    pub replace: Vec<Address>,
    /// The exact addresses that may pass the protected gate.
    pub allow_replace: Vec<Address>,
    /// The plan is also wanted as a [`SavedPlan`](crate::SavedPlan).
    pub save: bool,
}

impl PlanOptions {
    /// Returns whether `--target` or `--exclude` was given.
    pub(crate) fn is_partial(&self) -> bool {
        !(self.targets.is_empty() && self.excludes.is_empty())
    }

    /// Returns whether the flags themselves take in the address, whatever it depends on.
    pub(crate) fn selects(&self, address: &Address) -> bool {
        let is_targeted = self.targets.is_empty() || any_contains(&self.targets, address);
        is_targeted && !any_contains(&self.excludes, address)
    }
}

pub(crate) fn any_contains(selectors: &[Address], address: &Address) -> bool {
    selectors.iter().any(|selector| selector.contains(address))
}

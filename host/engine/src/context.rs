//! What every command starts from.

use std::rc::Rc;

use caisson_model::Fingerprinter;
use caisson_model::records::Snapshot;
use caisson_model::values::Evaluator;

use crate::mocks::Mocks;
use crate::project::Project;

#[non_exhaustive]
pub struct Context {
    pub project: Rc<Project>,
    pub evaluator: Box<dyn Evaluator>,
    /// For a command that writes, this must be read under the lease.
    pub snapshot: Snapshot,
    pub settings: Settings,
    /// Only a stack's test has any. The simulator's component ignores them.
    pub mocks: Option<Rc<Mocks>>,
    /// On a simulated world, this says whether a text holds a value that the world made up.
    pub is_invented: Option<fn(&str) -> bool>,
}

#[derive(Clone)]
pub struct Settings {
    /// Fresh randomness, from which idempotency tokens derive.
    pub seed: [u8; 32],
    pub fingerprinter: Fingerprinter,
    /// The number of driver calls that may be in flight at once, over all drivers.
    pub parallelism: u32,
    pub allow_nonsensitive: bool,
    /// Refuse to hand a stored secret to a driver or target that did not have it at the last apply.
    pub confine_secrets: bool,
}

impl Context {
    pub fn new(
        project: Rc<Project>,
        evaluator: Box<dyn Evaluator>,
        snapshot: Snapshot,
        settings: Settings,
    ) -> Self {
        Self {
            project,
            evaluator,
            snapshot,
            settings,
            mocks: None,
            is_invented: None,
        }
    }
}

impl Settings {
    pub fn new(seed: [u8; 32], fingerprinter: Fingerprinter) -> Self {
        Self {
            seed,
            fingerprinter,
            parallelism: 64,
            allow_nonsensitive: true,
            confine_secrets: false,
        }
    }
}

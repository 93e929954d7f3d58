//! What an embedder is told, and asked, during a run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use caisson_engine::{ActionInfo, Outcome, Plan};
use caisson_model::Address;
use caisson_model::records::Record;
use caisson_model::setup::DriverSetup;

/// What a hook that can fail returns. The error's text is reported, so it must not hold a secret.
pub type HookResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Every hook is optional. They run one at a time, on the thread that started the command. While
/// one runs, the driver calls under way go on, but no new one starts.
///
/// The state store commits a change before the hooks are told of it, so what they see is durable.
#[allow(unused_variables, reason = "the names document the parameters")]
#[allow(
    deprecated,
    reason = "hooks that were written for release 0.1 must still be called"
)]
pub trait Hooks {
    /// Decides whether a round may be applied. It is asked after the protected gate, even when
    /// there is nothing to do. A panic counts as no.
    fn approve(&mut self, plan: &Plan) -> bool {
        true
    }

    /// An error skips the action and ends the run.
    fn before_action(&mut self, action: &ActionInfo) -> HookResult {
        Ok(())
    }

    /// A driver instance is about to be opened with these rights and credentials.
    fn opening_driver(&mut self, setup: &DriverSetup) {
        self.driver_opened(&setup.clone().into());
    }

    fn started(&mut self, action: &ActionInfo) {}

    /// An action is waiting for a retry, a pending operation or its `waitFor`.
    fn waiting(&mut self, resource: &Address, reason: &str) {}

    /// Runs after a create, update or replace, before any dependent starts. An error ends the run.
    fn object_applied(&mut self, action: &ActionInfo, record: &Record) -> HookResult {
        self.applied(action, &caisson_model::state::Record::for_hooks(record))
    }

    /// Runs after a delete, including the one inside a replace. An error ends the run.
    fn object_deleted(&mut self, action: &ActionInfo, record: &Record) -> HookResult {
        self.deleted(action, &caisson_model::state::Record::for_hooks(record))
    }

    /// Runs once for every action, whatever became of it. A panic is logged and ignored.
    fn action_complete(&mut self, outcome: &Outcome) {}

    /// Runs once, last of all, unless the run ended early. An error or a panic fails the run.
    fn plan_complete(&mut self) -> HookResult {
        Ok(())
    }

    /// Tells of something about the run itself, such as a wait for an earlier run's calls to end.
    fn notice(&mut self, message: &str) {}

    /// The default [`Self::opening_driver`] calls this.
    #[deprecated(note = "implement `opening_driver`")]
    fn driver_opened(&mut self, setup: &caisson_model::grants::DriverSetup) {}

    /// The default [`Self::object_applied`] calls this.
    #[deprecated(note = "implement `object_applied`")]
    fn applied(
        &mut self,
        action: &ActionInfo,
        record: &caisson_model::state::Record,
    ) -> HookResult {
        Ok(())
    }

    /// The default [`Self::object_deleted`] calls this.
    #[deprecated(note = "implement `object_deleted`")]
    fn deleted(
        &mut self,
        action: &ActionInfo,
        record: &caisson_model::state::Record,
    ) -> HookResult {
        Ok(())
    }
}

/// Approves every plan and listens to nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct NoHooks;

impl Hooks for NoHooks {}

/// Runs a hook, and turns its error or panic into text, so that running calls still get recorded.
pub(crate) fn catch_failure(name: &str, hook: impl FnOnce() -> HookResult) -> Result<(), String> {
    let panic = match catch_unwind(AssertUnwindSafe(hook)) {
        Ok(result) => return result.map_err(|error| error.to_string()),
        Err(panic) => panic,
    };
    let text = match panic.downcast_ref::<String>() {
        Some(text) => text,
        None => panic
            .downcast_ref::<&str>()
            .copied()
            .unwrap_or("(not text)"),
    };
    Err(format!("{name} panicked: {text}"))
}

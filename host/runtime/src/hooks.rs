//! What an embedder is told, and asked, during a run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use caisson_engine::{ActionInfo, Outcome, Plan};
use caisson_model::Address;
use caisson_model::grants::DriverSetup;
use caisson_model::state::Record;

/// The error's text is reported, so it must not hold a secret.
pub type HookResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Every hook is optional. They run one at a time on the thread that started the command;
/// while one runs, calls under way go on but no new one starts.
///
/// The state store receives `applied` and `deleted` first, so what these see is durable.
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait Hooks {
    /// Asked before each round, after the protected gate, also when there is nothing to do. A panic
    /// counts as no.
    fn approve(&mut self, plan: &Plan) -> bool {
        true
    }

    /// An error skips the action and ends the run.
    fn before_action(&mut self, action: &ActionInfo) -> HookResult {
        Ok(())
    }

    /// A driver instance is about to be opened with these rights and credentials.
    fn driver_opened(&mut self, setup: &DriverSetup) {}

    fn started(&mut self, action: &ActionInfo) {}

    /// For a retry, a pending operation or a `waitFor`.
    fn waiting(&mut self, resource: &Address, reason: &str) {}

    /// After a create, update or replace, before any dependent starts. An error ends the run.
    fn applied(&mut self, action: &ActionInfo, record: &Record) -> HookResult {
        Ok(())
    }

    /// After a delete, also the one inside a replace. An error ends the run.
    fn deleted(&mut self, action: &ActionInfo, record: &Record) -> HookResult {
        Ok(())
    }

    /// Once for every action, whatever became of it. A panic is logged and ignored.
    fn action_complete(&mut self, outcome: &Outcome) {}

    /// Once, last of all, unless the run ended early. An error or a panic fails the run.
    fn plan_complete(&mut self) -> HookResult {
        Ok(())
    }

    /// Something about the run itself, such as a wait for an earlier run's calls to end.
    fn notice(&mut self, message: &str) {}
}

/// Approves every plan and listens to nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct NoHooks;

impl Hooks for NoHooks {}

/// Runs a hook, and turns its error or panic into text, so that running calls still get recorded.
pub(crate) fn guarded(name: &str, hook: impl FnOnce() -> HookResult) -> Result<(), String> {
    match catch_unwind(AssertUnwindSafe(hook)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Err(format!("{name} panicked: {}", text.unwrap_or("(not text)")))
        }
    }
}

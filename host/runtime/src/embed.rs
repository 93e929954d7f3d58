//! The names that a program needs in order to plan, apply, check and lock a stack.
//!
//! The crates behind them are re-exported whole, as [`engine`](crate::engine),
//! [`model`](crate::model), [`sandbox`](crate::sandbox) and [`state`](crate::state). Reach for
//! those only to build a host of your own, or for a part of a report that is not named here.

pub use caisson_engine::{
    Action, ActionError, ActionInfo, ActionKind, ApplyOptions, ApplyReport, DriftReport,
    EditorSchema, Error as EngineError, Explanation, Graph, LockOptions, LockOutcome, LockReport,
    Outcome, Overrides, Plan, PlanOptions, Planned, SavedPlan, Status, TypeList, Validated,
    Verdict, commands,
};
pub use caisson_model::records::Record;
pub use caisson_model::setup::DriverSetup;
pub use caisson_model::{Address, Diagnostic, Value};
pub use caisson_sandbox::{Cache, LogLevel, LogLine};
pub use caisson_state::{Error as StateError, Outcome as RunOutcome, Store};

pub use crate::error::Error;
pub use crate::hooks::{HookResult, Hooks, NoHooks};
pub use crate::interrupt::Interrupt;
pub use crate::plan_file::PlanFile;
pub use crate::runtime::{Options, Runtime, with_large_stack};
pub use crate::workspace::Workspace;

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_shows_the_example_of_other_commands_as_it_is_compiled() {
        let page = include_str!("../../../docs/embedding.md");
        assert!(page.contains(include_str!("../examples/freeze.rs")));
    }
}

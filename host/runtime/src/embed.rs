//! The names that a program needs in order to plan, apply and check a stack.
//!
//! The crates behind them are re-exported whole, as [`engine`](crate::engine), [`model`](crate::model),
//! [`sandbox`](crate::sandbox) and [`state`](crate::state). Reach for those only to build a host of your own.

pub use caisson_engine::{
    Action, ActionInfo, ActionKind, ApplyOptions, ApplyReport, DriftReport, Outcome, Overrides,
    Plan, PlanOptions, Planned, SavedPlan, Status, Verdict, commands,
};
pub use caisson_model::records::Record;
pub use caisson_model::setup::DriverSetup;
pub use caisson_model::{Address, Diagnostic, Value};

pub use crate::error::Error;
pub use crate::hooks::{HookResult, Hooks, NoHooks};
pub use crate::plan_file::PlanFile;
pub use crate::runtime::{Options, Runtime, with_large_stack};
pub use crate::workspace::Workspace;

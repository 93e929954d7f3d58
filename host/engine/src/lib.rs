//! The planner and dispatcher, as a state machine with no I/O.
//!
//! Load a [`Project`], put it in a [`commands::Context`], and start one of the [`commands`]. Each
//! gives a [`protocol::Machine`]. Events go in, and the driver calls, commits and timers that it
//! wants come out. `ARCHITECTURE.md` follows a plan and an apply through the modules.

mod address_steps;
mod apply;
pub mod commands;
mod compare;
mod compat;
mod confinement;
mod context;
mod drift;
mod drivers;
mod gate;
mod inputs;
mod lock;
mod mocks;
mod object_keys;
mod once_per_name;
mod options;
mod other_stacks;
mod plan;
mod project;
pub mod protocol;
mod query;
mod recovery;
mod reports;
mod resolve;
mod round;
mod schedule;
mod schema;
mod secrets;
mod session;
mod stack;
pub mod surgery;
pub mod testing;
mod wording;

pub use apply::command::ApplyOptions;
#[allow(deprecated, reason = "released programs use these paths")]
pub use compat::commands::{
    Context, apply, decode, drift, editor_schema, eval, explain, graph, lock, plan, rollback,
    validate,
};
#[allow(deprecated, reason = "released programs use these paths")]
pub use compat::protocol::{Effect, Event, Machine, Milestone, Request, Response, Step};
pub use context::Settings;
pub use drift::report::{
    Alteration, Drift, DriftKind, DriftReport, StackNote, TreePath, Unchecked, Unverifiable,
    Verdict,
};
pub use inputs::{InputDrift, InputError, Inputs};
pub use lock::command::LockOptions;
pub use lock::report::{LockOutcome, LockReport, LockStep};
pub use options::{Overrides, PlanOptions};
pub use project::Project;
pub use protocol::request::{ActionInfo, DriverId, Progress, RequestId};
pub use query::editor_schema::EditorSchema;
pub use query::graph::{Graph, GraphNode};
pub use query::types::{ListedType, TypeList};
pub use query::validate::Validated;
pub use query::values::Explanation;
pub use reports::apply::{ActionError, ApplyReport, NotConverged, Outcome, Status};
pub use reports::error::{Error, Stale};
pub use reports::plan::{Action, ActionKind, Blocked, DriverChange, Note, Plan, ShownChange};
pub use round::command::Planned;
pub use round::saved_plan::SavedPlan;
pub use stack::files::STACK_FILES;

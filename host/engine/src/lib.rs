//! The planner and dispatcher, as a state machine with no I/O.
//!
//! Load a [`Project`], put it in a [`Context`], and start a command. Each gives a
//! [`Machine`]: events go in, and the driver calls, commits and timers it wants come out.

mod address_steps;
mod apply;
mod compare;
mod confinement;
mod context;
mod drift;
mod drivers;
mod effect;
mod error;
mod gate;
mod inputs;
mod lock;
mod machine;
mod plan;
mod project;
mod query;
mod recovery;
mod resolve;
mod schema;
mod secrets;
mod session;
mod stack;
pub mod surgery;

pub use apply::report::{ActionError, ApplyReport, NotConverged, Outcome, Status};
pub use apply::{ApplyOptions, apply};
pub use context::{Context, Settings};
pub use drift::drift;
pub use drift::report::{
    Alteration, Drift, DriftKind, DriftReport, StackNote, TreePath, Unverifiable, Verdict,
};
pub use effect::{
    ActionInfo, DriverId, Effect, Event, Milestone, Progress, Request, RequestId, Response,
};
pub use error::{Blocked, Error, Stale};
pub use inputs::{InputDrift, InputError, Inputs};
pub use lock::report::{LockOutcome, LockReport, LockStep};
pub use lock::{LockOptions, lock, rollback};
pub use machine::{Machine, Step};
pub use plan::report::{Action, ActionKind, DriverChange, Note, Plan, ShownChange};
pub use plan::saved::SavedPlan;
pub use plan::{PlanOptions, Planned, plan};
pub use project::{Overrides, Project};
pub use query::{Explanation, Graph, GraphNode, Validated, eval, explain, graph, validate};
pub use schema::{EditorSchema, editor_schema};
pub use stack::decode;

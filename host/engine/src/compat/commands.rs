//! The released commands. Each wraps the one of the same name in [`crate::commands`].

use std::rc::Rc;

use caisson_model::state::Snapshot;
use caisson_model::values::Evaluator;
use caisson_model::{FieldPath, Value};

use super::protocol::Machine;
use crate::apply::command::ApplyOptions;
use crate::commands;
use crate::context::Settings;
use crate::drift::report::DriftReport;
use crate::lock::command::LockOptions;
use crate::lock::report::LockReport;
use crate::options::PlanOptions;
use crate::project::Project;
use crate::query::editor_schema::EditorSchema;
use crate::query::graph::Graph;
use crate::query::validate::Validated;
use crate::query::values::Explanation;
use crate::reports::apply::ApplyReport;
use crate::reports::error::Error;
use crate::round::command::Planned;

pub struct Context {
    pub project: Rc<Project>,
    pub evaluator: Box<dyn Evaluator>,
    /// For a command that writes, this must be read under the lease.
    pub snapshot: Snapshot,
    pub settings: Settings,
}

impl From<Context> for commands::Context {
    fn from(context: Context) -> Self {
        Self::new(
            context.project,
            context.evaluator,
            context.snapshot.into(),
            context.settings,
        )
    }
}

impl From<commands::Context> for Context {
    fn from(context: commands::Context) -> Self {
        Self {
            project: context.project,
            evaluator: context.evaluator,
            snapshot: context.snapshot.into(),
            settings: context.settings,
        }
    }
}

pub fn plan(context: Context, options: PlanOptions) -> Machine<Result<Planned, Error>> {
    commands::plan(context.into(), options).into()
}

pub fn apply(context: Context, options: ApplyOptions) -> Machine<ApplyReport> {
    commands::apply(context.into(), options).into()
}

pub fn drift(context: Context) -> Machine<Result<DriftReport, Error>> {
    commands::drift(context.into()).into()
}

pub fn lock(context: Context, options: LockOptions) -> Machine<Result<LockReport, Error>> {
    commands::lock(context.into(), options).into()
}

pub fn rollback(context: Context, options: LockOptions) -> Machine<Result<LockReport, Error>> {
    commands::rollback(context.into(), options).into()
}

pub fn validate(context: Context) -> Machine<Result<Validated, Error>> {
    commands::validate(context.into()).into()
}

pub fn graph(context: Context) -> Machine<Result<Graph, Error>> {
    commands::graph(context.into()).into()
}

pub fn eval(context: Context, expression: String) -> Machine<Result<Value, Error>> {
    commands::eval(context.into(), expression).into()
}

pub fn explain(context: Context, path: FieldPath) -> Machine<Result<Vec<Explanation>, Error>> {
    commands::explain(context.into(), path).into()
}

pub fn editor_schema(context: Context, built_ins: Vec<String>) -> Machine<EditorSchema> {
    commands::editor_schema(context.into(), built_ins).into()
}

#[deprecated(note = "use `caisson_model::text::decode`")]
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    caisson_model::text::decode(bytes)
}

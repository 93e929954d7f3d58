//! Commands that evaluate the stack without reading any object. Drivers are only described.

use caisson_model::{Address, Diagnostic, FieldPath, Span, Value};
use serde::Serialize;

use crate::{Context, Error, Machine};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Validated {
    pub resources: usize,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Graph {
    pub nodes: Vec<GraphNode>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct GraphNode {
    pub address: Address,
    /// Such as `fs.file`; `stack` for a nested stack whose keys are not known yet.
    #[serde(rename = "type")]
    pub type_name: String,
    pub lookup: bool,
    /// Its instances are not known yet.
    pub deferred: bool,
    /// Addresses of other nodes.
    pub dependencies: Vec<Address>,
}

/// One layer's part in a value.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Explanation {
    /// Such as `prod.yaml:3:7` or `--set a=1`.
    pub origin: String,
    pub span: Option<Span>,
    pub value: Value,
}

/// Finds every mistake that shows without credentials. The snapshot may be empty.
pub fn validate(_context: Context) -> Machine<Result<Validated, Error>> {
    Machine::new(|_| async { Err(Error::Interrupted) })
}

pub fn graph(_context: Context) -> Machine<Result<Graph, Error>> {
    Machine::new(|_| async { Err(Error::Interrupted) })
}

/// Evaluates an expression, written without `${}`, in the root stack. Resources have their recorded values.
pub fn eval(_context: Context, _expression: String) -> Machine<Result<Value, Error>> {
    Machine::new(|_| async { Err(Error::Interrupted) })
}

/// The layers that set a path of the root stack's `values`, the winner first.
pub fn explain(_context: Context, _path: FieldPath) -> Machine<Result<Vec<Explanation>, Error>> {
    Machine::new(|_| async { Err(Error::Interrupted) })
}

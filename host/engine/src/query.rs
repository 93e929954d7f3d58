//! Commands that evaluate the stack without reading any object. Drivers are only described.

use caisson_model::values::{Answer, Contribution, NodeId, Place, Query};
use caisson_model::{Address, Diagnostic, FieldPath, Span, Value};
use serde::Serialize;

use crate::resolve::{self, HoldKind, ROOT, ROOT_SCOPE, Recorded, Resolver, Role};
use crate::session::Session;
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
pub fn validate(mut context: Context) -> Machine<Result<Validated, Error>> {
    // The files alone are judged, not what an earlier version of them left behind.
    context.snapshot = Default::default();
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        let resolver = Resolver::walk(&session, &Recorded::default()).await?;
        resolver.check_grants().await;
        let warnings = resolver.verdict(
            resolver
                .outputs()
                .into_values()
                .filter_map(Result::err)
                .flatten()
                .collect(),
        )?;
        let graph = resolver.graph();
        Ok(Validated {
            resources: graph
                .ids()
                .filter(|id| graph[*id].role == Role::Resource)
                .count(),
            warnings,
        })
    })
}

pub fn graph(context: Context) -> Machine<Result<Graph, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        let resolver = Resolver::walk(&session, &Recorded::default()).await?;
        resolver.verdict(Vec::new())?;
        Ok(Graph::of(&resolver.graph()))
    })
}

impl Graph {
    pub(crate) fn of(graph: &resolve::Graph<'_>) -> Self {
        let is_shown = |id: NodeId| match graph[id].role {
            Role::Resource | Role::Lookup => true,
            Role::Stack | Role::Collection => graph[id].hold.is_some(),
            Role::Driver | Role::Absent => false,
        };
        let node = |id: NodeId| {
            let mut dependencies = Vec::new();
            let mut pending = graph[id].deps.clone();
            while let Some(dep) = pending.pop() {
                dependencies.extend(is_shown(dep).then(|| graph[dep].address.clone()));
                pending.extend(graph[dep].children.clone().map(NodeId));
            }
            dependencies.sort();
            dependencies.dedup();
            GraphNode {
                address: graph[id].address.clone(),
                type_name: graph[id].type_name.as_deref().unwrap_or("stack").to_owned(),
                lookup: graph[id].role == Role::Lookup,
                deferred: graph[id].hold.is_some(),
                dependencies,
            }
        };
        Self {
            nodes: graph
                .in_order()
                .into_iter()
                .filter(|id| is_shown(*id))
                .map(node)
                .collect(),
        }
    }
}

/// Evaluates an expression, written without `${}`, in the root stack. Resources have their recorded
/// values.
pub fn eval(context: Context, expression: String) -> Machine<Result<Value, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        resolve::verdict(session.project.diagnostics().iter().cloned())?;
        let resolver = Resolver::walk(&session, &Recorded::default()).await?;
        let (value, reads) = resolver
            .value_now(Query::Value(resolver.expression(&expression)))
            .map_err(Error::Invalid)?;
        check_usable(&resolver, &reads)?;
        Ok(value)
    })
}

/// The layers that set a path of the root stack's `values`, the winner first.
pub fn explain(context: Context, path: FieldPath) -> Machine<Result<Vec<Explanation>, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        resolve::verdict(session.project.diagnostics().iter().cloned())?;
        let resolver = Resolver::walk(&session, &Recorded::default()).await?;
        let answer = resolver
            .answer_now(Query::Explain(ROOT_SCOPE, path))
            .map_err(Error::Invalid)?;
        check_usable(&resolver, &[])?;
        let Answer::Explained(contributions) = answer else {
            return Err(Error::Fatal(crate::machine::MISMATCH.to_owned()));
        };
        let explanation = |Contribution { place, value }| {
            let span = resolver.span_of(&place);
            let origin = match place {
                Place::Argument(argument) => argument,
                _ => span.as_ref().map(ToString::to_string).unwrap_or_default(),
            };
            Explanation {
                origin,
                span,
                value,
            }
        };
        Ok(contributions.into_iter().map(explanation).collect())
    })
}

/// A question about a stack is answered in spite of mistakes in resources that it does not read.
fn check_usable(resolver: &Resolver<'_>, reads: &[NodeId]) -> Result<(), Error> {
    let graph = resolver.graph();
    if reads.iter().any(|read| {
        graph[*read]
            .hold
            .as_ref()
            .is_some_and(|hold| hold.kind == HoldKind::Broken)
    }) {
        resolver.verdict(Vec::new())?;
    }
    let found = resolver.diagnostics();
    let in_root = found
        .iter()
        .filter(|(id, each)| *id == ROOT && each.span.is_none())
        .map(|(_, each)| each);
    resolve::verdict(in_root.cloned()).map(drop)
}

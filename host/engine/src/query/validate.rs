//! The `validate` command.

use std::rc::Rc;

use caisson_model::Diagnostic;
use caisson_model::records::Snapshot;

use super::resolved_stack::resolve_stack;
use crate::context::Context;
use crate::protocol::machine::Machine;
use crate::reports::error::{Error, fail_on_errors};
use crate::resolve::graph::Role;
use crate::session::{Connectivity, Session};
use crate::wording::unusable_driver;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Validated {
    pub resources: usize,
    pub warnings: Vec<Diagnostic>,
}

/// Checks a module in its own folder. Whatever its parent would give it counts as unknown, unless
/// the overrides give it.
pub fn validate_module(mut context: Context) -> Machine<Result<Validated, Error>> {
    let overrides = context.project.overrides().clone();
    let mut module = context.project.as_module(overrides, None);
    module.lacks_parent = true;
    context.project = Rc::new(module);
    validate(context)
}

/// Finds every mistake that shows without credentials. The snapshot may be empty.
pub fn validate(mut context: Context) -> Machine<Result<Validated, Error>> {
    // The files alone are judged, and not what an earlier version of them left behind.
    context.snapshot = Snapshot::default();
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Offline);
        let (graph, evaluator) = resolve_stack(&session).await?;

        let mut diagnostics: Vec<_> = graph.diagnostics().collect();
        for driver in graph.ready_drivers() {
            if let Err(error) = driver.check_grants().await {
                let mut mistake = unusable_driver(&driver.name, error);
                mistake.span = graph
                    .driver_node(&driver.name)
                    .and_then(|node| graph[node].span.clone());
                diagnostics.push(mistake);
            }
        }
        for output in evaluator.root_outputs().into_values() {
            if let Err(mistakes) = output {
                diagnostics.extend(mistakes);
            }
        }

        let warnings = fail_on_errors(diagnostics)?;
        let resources = graph
            .ids()
            .filter(|id| graph[*id].role == Role::Resource)
            .count();
        Ok(Validated {
            resources,
            warnings,
        })
    })
}

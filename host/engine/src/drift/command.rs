//! The `drift` command, and the same check as `lock` uses it.

use std::rc::Rc;

use super::definition::{Definitions, check_definitions};
use super::live::check_live_objects;
use super::report::DriftReport;
use crate::compare::changes::shown_change;
use crate::context::Context;
use crate::protocol::machine::Machine;
use crate::reports::error::Error;
use crate::reports::plan::ShownChange;
use crate::resolve::graph::Graph;
use crate::session::{Connectivity, Session};

/// Mistakes in the stack files do not fail the check, unless the root stack cannot be read at all.
pub fn drift(context: Context) -> Machine<Result<DriftReport, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Online);
        let (_, report) = check_drift(&session).await?;
        Ok(report)
    })
}

/// Also returns the graph, for its drivers.
pub(crate) async fn check_drift(session: &Rc<Session>) -> Result<(Graph, DriftReport), Error> {
    let Definitions {
        graph,
        mut findings,
        have_run_once,
    } = check_definitions(session).await?;
    findings.absorb(check_live_objects(session, &graph, &have_run_once).await);
    if session.io.is_interrupted() {
        return Err(Error::Interrupted);
    }
    for change in &mut findings.changes {
        for field in &mut change.fields {
            mask_known_secrets(session, field);
        }
    }
    Ok((graph, findings.into_report()))
}

/// Returns the graph that a check would, with its lookups read, but checks no object.
pub(crate) async fn resolve_as_for_drift(session: &Rc<Session>) -> Result<Graph, Error> {
    Ok(check_definitions(session).await?.graph)
}

/// A hand edit can put any secret of the tree in a field that has no mark.
fn mask_known_secrets(session: &Session, field: &mut ShownChange) {
    for side in field.old.iter_mut().chain(&mut field.new) {
        session.secrets.mark_in(side);
    }
    *field = shown_change(field.path.clone(), field.old.take(), field.new.take());
}

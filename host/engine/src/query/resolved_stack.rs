//! The start that all queries share.

use std::convert::Infallible;
use std::rc::Rc;

use crate::drivers::code::DriverCodes;
use crate::reports::error::Error;
use crate::resolve::evaluator::Evaluator;
use crate::resolve::graph::Graph;
use crate::resolve::recorded::resolve_on_records;
use crate::session::Session;

/// Resolves the stack, with each resource at its recorded values.
pub(super) async fn resolve_stack(session: &Rc<Session>) -> Result<(Graph, Evaluator), Error> {
    let codes = DriverCodes::load(session).await;
    let resolution = resolve_on_records(session, &codes, |_, _| None::<Infallible>).await?;
    Ok((resolution.graph, resolution.evaluator))
}

//! Builds the graph of steps, so that it has no cycle.
//!
//! The edges that always hold go in first. If they make a cycle, more replaces are made to create
//! first, and the graph is built again. The other kinds then go in one at a time, from the most
//! important to the least, and those of a kind that lie on a cycle are dropped before the next goes
//! in.

use caisson_model::Diagnostic;

use super::builder::OrderBuilder;
use super::create_first::spread_create_first;
use super::finished::{Order, ScheduledReplaces};
use crate::plan::decisions::Decisions;
use crate::resolve::graph::Graph;

/// Fails if some replaces have no safe order.
pub(crate) fn order_steps(graph: &Graph, decisions: &Decisions) -> Result<Order, Vec<Diagnostic>> {
    let mut replaces = ScheduledReplaces::as_decided(decisions);
    loop {
        let mut builder = OrderBuilder::new(graph, decisions, replaces);
        builder.add_required_edges();
        let cycles = builder.order.steps.cycles();
        if cycles.is_empty() {
            builder.add_preferred_edges();
            return Ok(builder.order);
        }

        // Each pass changes at least one replace for good, so the loop ends.
        replaces = builder.order.replaces;
        let mut mistakes = Vec::new();
        for cycle in &cycles {
            if let Err(mistake) =
                spread_create_first(decisions, &builder.order.steps, cycle, &mut replaces)
            {
                mistakes.push(mistake);
            }
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
    }
}

//! The third phase: turns the decisions into steps, and says which step waits for which.
//!
//! - [`steps`] defines the steps and explains every kind of edge between them. Start there.
//! - [`order`] adds the edges, and finds an order for each replace that has no cycle.
//! - [`selection`] works out which of the steps run in this round.
//! - [`finished`] holds the result, which an apply carries out.
//!
//! `docs/planning.md` gives the same rules to users. Change that page together with this module.

mod create_first;
pub(crate) mod finished;
pub(crate) mod order;
pub(crate) mod selection;
pub(crate) mod steps;

//! The third phase: turns the decisions into steps, and says which step waits for which.
//!
//! - [`steps`] defines the steps and explains every kind of edge between them. Start there.
//! - [`order`] finds an order for each replace that has no cycle. It adds the [`required_edges`],
//!   has [`create_first`] break the cycles among them, and then adds the [`preferred_edges`].
//! - [`selection`] works out which of the steps run in this round.
//! - [`finished`] holds the result, which an apply carries out.
//!
//! `docs/planning.md` gives the same rules to users. Change that page together with this module.

mod builder;
mod create_first;
pub(crate) mod finished;
pub(crate) mod order;
mod preferred_edges;
mod required_edges;
pub(crate) mod selection;
pub(crate) mod steps;

//! The mark that a state carries while records are moving between it and another.
//!
//! The working type belongs to `caisson_state`, so the conversions are there too.

use std::collections::BTreeMap;

use caisson_model::Address;
use serde::{Deserialize, Serialize};

/// The name of the [entry](super::entry). It is there only during a move. The first release does
/// not know it and so refuses the state, in which it would take every record for its own.
pub const ENTRY: &str = "transfer";

#[derive(Serialize, Deserialize)]
pub struct Transfer {
    pub stage: Stage,
    pub from: Address,
    pub to: Address,
    pub addresses: BTreeMap<Address, Address>,
    pub added_drivers: Vec<Address>,
    pub other_stack: String,
    pub other_lineage: String,
    pub command: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Leaving,
    Left,
    Arrived,
}

//! Who holds a stack's lease, and the runs in its history.
//!
//! The working types belong to `caisson_state`, so the conversions are there too. It also supplies
//! `Time`, which keeps a date library out of this crate. A `Time` must be spelled as RFC 3339 text
//! in UTC, such as `2026-03-01T09:30:00.5Z`.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Holder<Time> {
    pub user: String,
    pub host: String,
    pub pid: u32,
    pub command: String,
    pub since: Time,
    pub pid_space: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Run<Time> {
    pub holder: Holder<Time>,
    pub serial: u64,
    pub ending: Option<Ending<Time>>,
    pub unsettled_until_ms: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Ending<Time> {
    pub at: Time,
    pub serial: u64,
    pub outcome: Outcome,
    pub summary: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
    Interrupted,
    Abandoned,
}

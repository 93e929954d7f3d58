//! The description of a stack's state in an object store, which is the JSON in its `head` object.
//!
//! `caisson_state` frames it, and keeps the entries that it refers to.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Head {
    pub name: String,
    /// This is empty for a stack with no environments.
    pub environment: String,
    /// This is random, so that no two heads have the same bytes, and so the same entity tag.
    pub write_id: String,
    /// How many times the lease has been taken.
    pub epoch: u64,
    pub lease: Option<Lease>,
    pub contents: Contents,
    /// Another stack's state, which replaces `contents` once that stack has given it up.
    pub incoming: Option<Incoming>,
    /// The ids of the leases under which this stack gave its state to another.
    pub given_up: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lease {
    pub id: String,
    /// A [`Holder`](super::history::Holder), as the text of its JSON.
    pub holder: String,
    /// The lease ends this long after the server last stored the head.
    pub seconds: u64,
}

/// All that goes with a state when it is filed under another name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Contents {
    pub lineage: String,
    pub serial: i64,
    pub key_id: String,
    /// The machine and the folder of the latest run.
    pub origin: String,
    /// How many of the entries are records or intents.
    pub resources: u64,
    /// The number of the latest run.
    pub last_run: i64,
    /// The parts of the log, oldest first.
    pub segments: Vec<Segment>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    /// The object's name in the stack's `log/` folder.
    pub name: String,
    pub sha256: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Incoming {
    /// The name and the environment that the state comes from.
    pub name: String,
    pub environment: String,
    /// The id of the lease on that stack under which it is to be given up.
    pub lease_id: String,
    pub contents: Contents,
}

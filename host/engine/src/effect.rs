//! What goes into a machine and what comes out.

use std::sync::Arc;

use caisson_model::Address;
use caisson_model::driver::{Call, DriverError, LoadedDriver, Reply};
use caisson_model::grants::{DriverSetup, DriverSource};
use caisson_model::state::{Change, Record};
use serde::Serialize;

use crate::{ActionKind, Outcome, Plan};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

/// A driver instance with one set of rights, numbered by the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DriverId(pub u32);

#[derive(Debug)]
pub enum Effect {
    /// Do this, and answer with [`Event::Response`]. Requests may be served in any order.
    Request(RequestId, Request),
    /// Stop a call or a timer now. No answer is needed, and a late one is ignored.
    Withdraw(RequestId),
    Progress(Progress),
}

#[derive(Debug)]
pub enum Request {
    /// Answered by `Loaded`. `name` is the key under `drivers`.
    Load { name: String, source: DriverSource },
    /// Answered by `Done`. The source was loaded before. What was open under the same id is closed.
    Open(DriverId, Box<DriverSetup>),
    /// Answered by `Called`.
    Call(DriverId, Box<Call>),
    /// Answered by `Done` once the changes are durable, all or none. Commits may be
    /// grouped but not reordered. A milestone is for the applied and deleted hooks.
    Commit {
        changes: Vec<Change>,
        milestone: Option<Milestone>,
    },
    /// Answered by `Done`.
    Sleep { ms: u64 },
    /// Answered by `Approved`. Asked for each round, also one with nothing to do.
    Approve(Arc<Plan>),
    /// The before hook. Answered by `Done`; an error ends the run.
    BeforeAction(ActionInfo),
    /// The plan-complete hook. Answered by `Done`.
    PlanComplete,
}

#[derive(Debug, Clone)]
pub enum Milestone {
    Applied(ActionInfo, Arc<Record>),
    Deleted(ActionInfo, Arc<Record>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ActionInfo {
    pub resource: Address,
    #[serde(rename = "type")]
    pub type_name: String,
    pub action: ActionKind,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Started(ActionInfo),
    /// A retry, a pending operation or a `waitFor`.
    Waiting {
        resource: Address,
        reason: String,
    },
    /// Every action gets exactly one. This is the action-complete hook.
    Finished(Outcome),
}

#[derive(Debug)]
pub enum Event {
    Response(RequestId, Response),
    /// Start nothing new; let running calls finish and record them.
    Interrupt,
}

#[derive(Debug)]
pub enum Response {
    Loaded(Result<Arc<LoadedDriver>, String>),
    Called(Result<Reply, DriverError>),
    Approved(bool),
    Done(Result<(), String>),
}

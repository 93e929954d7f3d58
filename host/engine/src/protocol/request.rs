//! What comes out of a machine, and what goes back in.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use caisson_model::contract::{Call, DriverError, ErrorKind, LoadedDriver, Reply};
use caisson_model::records::{Change, Record};
use caisson_model::rendering::Job;
use caisson_model::setup::{DriverSetup, DriverSource};
use caisson_model::{Address, Value};
use serde::Serialize;

use crate::reports::apply::Outcome;
use crate::reports::plan::{ActionKind, Plan};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

/// The engine's number for a driver instance with one set of rights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DriverId(pub u32);

/// A host may ignore an effect that it does not know.
#[derive(Debug)]
#[non_exhaustive]
pub enum Effect {
    /// The host must answer every request, in any order.
    Request(Request),
    /// The host should stop this call or timer now. It need not answer, and a late answer is
    /// ignored.
    Withdraw(RequestId),
    Progress(Progress),
}

/// A host answers a request that it does not know with [`Request::refuse`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Request {
    /// Fetch, compile and describe a driver's code. `name` is its key under `drivers`.
    LoadDriver {
        name: String,
        source: DriverSource,
        responder: Responder<Result<Arc<LoadedDriver>, String>>,
    },
    /// Open an instance of code that was loaded before. This closes whatever had the same id.
    OpenDriver {
        driver: DriverId,
        setup: Box<DriverSetup>,
        responder: Responder<Result<(), String>>,
    },
    CallDriver {
        driver: DriverId,
        call: Box<Call>,
        responder: Responder<Result<Reply, DriverError>>,
    },
    /// Make the changes durable, all or none, and then tell the hooks of the milestone. Commits may
    /// be grouped, but not reordered.
    Commit {
        changes: Vec<Change>,
        milestone: Option<Milestone>,
        responder: Responder<Result<(), String>>,
    },
    /// Read the outputs that another root stack has in its state, with their secret marks.
    ReadOutputs {
        stack: OtherStack,
        responder: Responder<Result<BTreeMap<String, Value>, String>>,
    },
    /// Run the built-in component that renders charts or manifests. The reply is its own.
    Render {
        job: Job,
        responder: Responder<Result<String, String>>,
    },
    Sleep {
        ms: u64,
        responder: Responder<()>,
    },
    /// Say whether this round may be applied. A round with nothing to do is asked about too.
    Approve {
        plan: Arc<Plan>,
        responder: Responder<bool>,
    },
    /// Run the hook that comes before an action. An error ends the run.
    BeforeAction {
        action: ActionInfo,
        responder: Responder<Result<(), String>>,
    },
    /// Run the hook that comes last in an apply.
    PlanComplete {
        responder: Responder<Result<(), String>>,
    },
}

/// A root stack that a lookup names.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OtherStack {
    pub name: String,
    pub environment: Option<String>,
    /// Where its state is, if that is not the asking stack's own store. It may hold a password.
    pub state: Option<String>,
}

/// Turns the reply to one request into an event for the machine that asked.
pub struct Responder<T> {
    id: RequestId,
    reply_type: PhantomData<fn(T)>,
}

/// Something that has happened since the last step.
#[derive(Debug)]
pub struct Event(pub(super) EventContent);

#[derive(Debug)]
pub(super) enum EventContent {
    /// Only a [`Responder`] makes one, so the reply has the type that its request waits for.
    Reply(RequestId, Box<dyn Any + Send>),
    Interrupt,
}

/// What a commit has made true, for the hooks.
#[derive(Debug, Clone)]
#[non_exhaustive]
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
    /// The action waits for a retry, a pending operation or its `waitFor`.
    Waiting {
        resource: Address,
        reason: String,
    },
    /// Every action gets exactly one of these.
    Finished(Outcome),
}

impl Request {
    pub fn id(&self) -> RequestId {
        match self {
            Self::LoadDriver { responder, .. } => responder.id,
            Self::CallDriver { responder, .. } => responder.id,
            Self::ReadOutputs { responder, .. } => responder.id,
            Self::Render { responder, .. } => responder.id,
            Self::Sleep { responder, .. } => responder.id,
            Self::Approve { responder, .. } => responder.id,
            Self::OpenDriver { responder, .. }
            | Self::Commit { responder, .. }
            | Self::BeforeAction { responder, .. }
            | Self::PlanComplete { responder } => responder.id,
        }
    }

    /// Answers that the host cannot do this. A sleep cannot fail, so it ends at once.
    pub fn refuse(self) -> Event {
        let reason = "this host cannot serve the request".to_owned();
        match self {
            Self::LoadDriver { responder, .. } => responder.respond(Err(reason)),
            Self::CallDriver { responder, .. } => {
                responder.respond(Err(DriverError::new(ErrorKind::Other, reason)))
            }
            Self::ReadOutputs { responder, .. } => responder.respond(Err(reason)),
            Self::Render { responder, .. } => responder.respond(Err(reason)),
            Self::Sleep { responder, .. } => responder.respond(()),
            Self::Approve { responder, .. } => responder.respond(false),
            Self::OpenDriver { responder, .. }
            | Self::Commit { responder, .. }
            | Self::BeforeAction { responder, .. }
            | Self::PlanComplete { responder } => responder.respond(Err(reason)),
        }
    }
}

impl<T: Send + 'static> Responder<T> {
    pub(super) fn new(id: RequestId) -> Self {
        Self {
            id,
            reply_type: PhantomData,
        }
    }

    /// Returns the id by which [`Effect::Withdraw`] would name the request.
    pub fn id(&self) -> RequestId {
        self.id
    }

    pub fn respond(self, reply: T) -> Event {
        Event(EventContent::Reply(self.id, Box::new(reply)))
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(formatter)
    }
}

impl Event {
    /// Tells the command to start nothing new. It lets running calls finish, and records them.
    pub fn interrupt() -> Self {
        Self(EventContent::Interrupt)
    }
}

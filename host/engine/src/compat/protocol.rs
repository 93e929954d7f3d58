//! The released protocol, in which any response could be given to any request.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_model::contract;
use caisson_model::driver::{Call, DriverError, LoadedDriver, Reply};
use caisson_model::grants::{DriverSetup, DriverSource};
use caisson_model::state::{Change, Record};

use crate::protocol::machine;
use crate::protocol::request::{self, ActionInfo, DriverId, Progress, RequestId, Responder};
use crate::reports::plan::Plan;

const WRONG_RESPONSE: &str = "the host answered a request with the wrong kind of response";

pub struct Machine<T> {
    inner: machine::Machine<T>,
    responders: HashMap<RequestId, AnyResponder>,
}

pub struct Step<T> {
    pub effects: Vec<Effect>,
    /// The step in which the command ends has its result.
    pub result: Option<T>,
}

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
    /// Answer with `Loaded`. `name` is the key under `drivers`.
    Load { name: String, source: DriverSource },
    /// Answer with `Done`. This closes whatever was open under the same id.
    Open(DriverId, Box<DriverSetup>),
    /// Answer with `Called`.
    Call(DriverId, Box<Call>),
    /// Answer with `Done` once the changes are durable, all or none. Commits may be grouped, but
    /// not reordered.
    Commit {
        changes: Vec<Change>,
        milestone: Option<Milestone>,
    },
    /// Answer with `Done`.
    Sleep { ms: u64 },
    /// Answer with `Approved`.
    Approve(Arc<Plan>),
    /// Answer with `Done`. An error ends the run.
    BeforeAction(ActionInfo),
    /// Answer with `Done`.
    PlanComplete,
}

#[derive(Debug, Clone)]
pub enum Milestone {
    Applied(ActionInfo, Arc<Record>),
    Deleted(ActionInfo, Arc<Record>),
}

#[derive(Debug)]
pub enum Event {
    Response(RequestId, Response),
    /// Start nothing new. Let running calls finish, and record them.
    Interrupt,
}

#[derive(Debug)]
pub enum Response {
    Loaded(Result<Arc<LoadedDriver>, String>),
    Called(Result<Reply, DriverError>),
    Approved(bool),
    Done(Result<(), String>),
}

enum AnyResponder {
    Loaded(Responder<Result<Arc<contract::LoadedDriver>, String>>),
    Called(Responder<Result<contract::Reply, contract::DriverError>>),
    Approved(Responder<bool>),
    Done(Responder<Result<(), String>>),
    Slept(Responder<()>),
}

impl<T> Machine<T> {
    /// Takes in what has happened, and runs until the command must wait again. Start with no
    /// events. `now_ms` is Unix time.
    pub fn step(&mut self, now_ms: u64, events: impl IntoIterator<Item = Event>) -> Step<T> {
        let mut inner_events = Vec::new();
        for event in events {
            match event {
                Event::Interrupt => inner_events.push(request::Event::interrupt()),
                Event::Response(id, response) => {
                    if let Some(responder) = self.responders.remove(&id) {
                        inner_events.push(responder.respond(response));
                    }
                }
            }
        }

        let mut effects = Vec::new();
        loop {
            let step = self.inner.step(now_ms, std::mem::take(&mut inner_events));
            for effect in step.effects {
                match self.convert_effect(effect) {
                    Ok(effect) => effects.push(effect),
                    Err(refusal) => inner_events.push(refusal),
                }
            }
            if step.result.is_some() || inner_events.is_empty() {
                return Step {
                    effects,
                    result: step.result,
                };
            }
        }
    }

    /// Fails with the event that refuses a request, if the released types cannot express it.
    fn convert_effect(&mut self, effect: request::Effect) -> Result<Effect, request::Event> {
        match effect {
            request::Effect::Progress(progress) => Ok(Effect::Progress(progress)),
            request::Effect::Withdraw(id) => {
                self.responders.remove(&id);
                Ok(Effect::Withdraw(id))
            }
            request::Effect::Request(request) => {
                let id = request.id();
                let (request, responder) = convert_request(request)?;
                self.responders.insert(id, responder);
                Ok(Effect::Request(id, request))
            }
        }
    }
}

fn convert_request(request: request::Request) -> Result<(Request, AnyResponder), request::Event> {
    use request::Request as New;
    Ok(match request {
        New::LoadDriver {
            name,
            source,
            responder,
        } => (
            Request::Load { name, source },
            AnyResponder::Loaded(responder),
        ),
        New::OpenDriver {
            driver,
            setup,
            responder,
        } => (
            Request::Open(driver, Box::new((*setup).into())),
            AnyResponder::Done(responder),
        ),
        New::CallDriver {
            driver,
            call,
            responder,
        } => match Call::try_from(*call) {
            Ok(call) => (
                Request::Call(driver, Box::new(call)),
                AnyResponder::Called(responder),
            ),
            Err(error) => return Err(responder.respond(Err(error))),
        },
        New::Commit {
            changes,
            milestone,
            responder,
        } => {
            let changes = changes.into_iter().map(Into::into).collect();
            let milestone = milestone.map(convert_milestone);
            (
                Request::Commit { changes, milestone },
                AnyResponder::Done(responder),
            )
        }
        New::ReadOutputs { .. } | New::Render { .. } => return Err(request.refuse()),
        New::Sleep { ms, responder } => (Request::Sleep { ms }, AnyResponder::Slept(responder)),
        New::Approve { plan, responder } => {
            (Request::Approve(plan), AnyResponder::Approved(responder))
        }
        New::BeforeAction { action, responder } => {
            (Request::BeforeAction(action), AnyResponder::Done(responder))
        }
        New::PlanComplete { responder } => (Request::PlanComplete, AnyResponder::Done(responder)),
    })
}

fn convert_milestone(milestone: request::Milestone) -> Milestone {
    match milestone {
        request::Milestone::Applied(action, record) => {
            Milestone::Applied(action, Arc::new(Record::for_hooks(&record)))
        }
        request::Milestone::Deleted(action, record) => {
            Milestone::Deleted(action, Arc::new(Record::for_hooks(&record)))
        }
    }
}

impl AnyResponder {
    fn respond(self, response: Response) -> request::Event {
        match (self, response) {
            (Self::Loaded(responder), Response::Loaded(loaded)) => responder
                .respond(loaded.map(|loaded| Arc::new(Arc::unwrap_or_clone(loaded).into()))),
            (Self::Called(responder), Response::Called(reply)) => {
                responder.respond(reply.map(Into::into).map_err(Into::into))
            }
            (Self::Approved(responder), Response::Approved(is_approved)) => {
                responder.respond(is_approved)
            }
            (Self::Done(responder), Response::Done(result)) => responder.respond(result),
            (Self::Slept(responder), _) => responder.respond(()),
            (Self::Approved(responder), _) => responder.respond(false),
            (Self::Loaded(responder), _) => responder.respond(Err(WRONG_RESPONSE.to_owned())),
            (Self::Done(responder), _) => responder.respond(Err(WRONG_RESPONSE.to_owned())),
            (Self::Called(responder), _) => responder.respond(Err(contract::DriverError::new(
                contract::ErrorKind::Crashed,
                WRONG_RESPONSE,
            ))),
        }
    }
}

impl<T> From<machine::Machine<T>> for Machine<T> {
    fn from(inner: machine::Machine<T>) -> Self {
        Self {
            inner,
            responders: HashMap::new(),
        }
    }
}

/// The machine must not have been stepped yet.
impl<T> From<Machine<T>> for machine::Machine<T> {
    fn from(released: Machine<T>) -> Self {
        released.inner
    }
}

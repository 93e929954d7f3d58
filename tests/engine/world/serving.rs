//! Serves a machine's requests from the world, and lets its faults strike.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_engine::protocol::{Effect, Event, Machine, Milestone, Request, Responder};
use caisson_engine::{DriverId, Progress};
use caisson_model::contract::{Call, DriverError, ErrorKind, Outcome, Reply};
use caisson_model::records::Change;
use caisson_model::setup::{DriverSetup, Rights};

use super::{Fault, World, object_in};
use crate::cloud::tokens::{Course, is_about_minted};

/// One command's open requests.
#[derive(Default)]
struct Process {
    queue: Vec<Request>,
    /// Each sleep, with the time when it ends.
    timers: Vec<(u64, Responder<()>)>,
    setups: HashMap<DriverId, DriverSetup>,
}

struct Crashed;

impl World {
    pub(crate) fn run<T>(&mut self, mut machine: Machine<T>) -> Option<T> {
        let (mut process, mut events) = (Process::default(), Vec::new());
        self.pass_time(1);
        loop {
            let step = machine.step(self.now_ms, std::mem::take(&mut events));
            for effect in step.effects {
                self.take(&mut process, effect);
            }
            if step.result.is_some() {
                return step.result;
            }
            let is_call = |request: &&Request| matches!(request, Request::CallDriver { .. });
            let calls = process.queue.iter().filter(is_call).count();
            self.most_calls = self.most_calls.max(calls);
            if let Some(request) = self.next_request(&mut process) {
                let reply = self.serve(&mut process, request, &mut events).ok()?;
                events.extend(reply);
            } else {
                assert!(!process.timers.is_empty(), "the machine waits for nothing");
                process
                    .timers
                    .sort_by_key(|(due_ms, responder)| (*due_ms, responder.id()));
                let (due_ms, responder) = process.timers.remove(0);
                self.pass_time(due_ms - self.now_ms);
                events.push(responder.respond(()));
            }
        }
    }

    fn take(&mut self, process: &mut Process, effect: Effect) {
        match effect {
            Effect::Request(Request::Sleep { ms, responder }) => {
                process.timers.push((self.now_ms + ms, responder))
            }
            Effect::Request(request) => process.queue.push(request),
            Effect::Withdraw(id) => {
                process.timers.retain(|(_, responder)| responder.id() != id);
                process.queue.retain(|request| request.id() != id);
            }
            Effect::Progress(Progress::Finished(outcome)) => {
                self.trace.push(format!("finished {}", outcome.resource))
            }
            Effect::Progress(Progress::Waiting { resource, .. }) => {
                self.trace.push(format!("waiting {resource}"))
            }
            _ => {}
        }
    }

    fn next_request(&mut self, process: &mut Process) -> Option<Request> {
        let queue = &mut process.queue;
        if queue.is_empty() {
            return None;
        }
        let mut at = match &mut self.chaos {
            Some((rng, _)) => rng.usize(..queue.len()),
            None => 0,
        };
        // Commits keep their order.
        let is_commit = |request: &Request| matches!(request, Request::Commit { .. });
        if is_commit(&queue[at]) {
            at = queue.iter().position(is_commit)?;
        }
        Some(queue.remove(at))
    }

    fn boundary(&mut self) -> Result<(), Crashed> {
        self.boundaries += 1;
        self.crash_after
            .take_if(|after| *after < self.boundaries)
            .map_or(Ok(()), |_| Err(Crashed))
    }

    fn label(&self, request: &Request) -> String {
        match request {
            Request::CallDriver { call, .. } => self.cloud.label(call),
            Request::OpenDriver { setup, .. } if setup.rights == Rights::Write => {
                "open write".into()
            }
            Request::Commit {
                milestone: Some(Milestone::Applied(info, _)),
                ..
            } => {
                format!("applied {}", info.resource)
            }
            Request::Commit {
                milestone: Some(Milestone::Deleted(info, _)),
                ..
            } => {
                format!("deleted {}", info.resource)
            }
            Request::Commit { changes, .. } => match changes.last() {
                Some(Change::PutIntent(intent)) => format!("intent {}", intent.record.key.address),
                _ => "commit".into(),
            },
            Request::BeforeAction { action, .. } => format!("before {}", action.resource),
            Request::PlanComplete { .. } => "complete".into(),
            Request::Approve { .. } => "approve".into(),
            _ => "open".into(),
        }
    }

    fn serve(
        &mut self,
        process: &mut Process,
        request: Request,
        events: &mut Vec<Event>,
    ) -> Result<Option<Event>, Crashed> {
        let label = self.label(&request);
        let scripted = self.faults.iter().position(|(wanted, _)| *wanted == label);
        let fault = scripted
            .map(|at| self.faults.remove(at).1)
            .or_else(|| self.random_fault(&request));
        self.trace.push(label);
        match fault {
            Some(Fault::Hangs) => return Ok(None),
            Some(Fault::Interrupts) => events.push(Event::interrupt()),
            Some(Fault::Meanwhile(change)) => change(self),
            _ => {}
        }
        let result = match fault {
            Some(Fault::Fails(_, message)) => Err(message.to_owned()),
            _ => Ok(()),
        };
        let reply = match request {
            Request::CallDriver {
                driver,
                call,
                responder,
            } => {
                let setup = &process.setups[&driver];
                if matches!(*call, Call::Create { .. }) {
                    self.driver_configs
                        .push(setup.config.to_revealed_json().to_string());
                }
                responder.respond(self.call(setup.rights, *call, &fault)?)
            }
            Request::LoadDriver { responder, .. } => {
                responder.respond(result.map(|()| Arc::new(self.cloud.driver())))
            }
            Request::OpenDriver {
                driver,
                setup,
                responder,
            } => {
                if result.is_ok() {
                    process.setups.insert(driver, *setup);
                    self.most_drivers = self.most_drivers.max(process.setups.len());
                }
                responder.respond(result)
            }
            Request::Commit {
                changes, responder, ..
            } => {
                if result.is_ok() {
                    self.boundary()?;
                    for change in changes {
                        self.state.apply(change);
                    }
                    self.state.serial += 1;
                    self.boundary()?;
                }
                responder.respond(result)
            }
            Request::Approve { plan, responder } => {
                self.shown.push(plan);
                responder.respond(self.approves)
            }
            Request::BeforeAction { responder, .. } | Request::PlanComplete { responder } => {
                responder.respond(result)
            }
            other => panic!("the world has no answer to {other:?}"),
        };
        if matches!(
            fault,
            Some(Fault::Crashes | Fault::CrashesAndCommitsLate(_))
        ) {
            Err(Crashed)
        } else {
            Ok(Some(reply))
        }
    }

    fn call(
        &mut self,
        rights: Rights,
        call: Call,
        fault: &Option<Fault>,
    ) -> Result<Result<Reply, DriverError>, Crashed> {
        let writes = !matches!(call, Call::Target | Call::Diff { .. } | Call::Read { .. });
        assert!(
            rights == Rights::Write || !writes,
            "{call:?} was made without write rights"
        );
        if let Call::Create { token, .. }
        | Call::Update { token, .. }
        | Call::Delete { token, .. } = &call
        {
            assert!(
                self.state.intents.contains_key(token),
                "{call:?} was made before its intent was durable"
            );
        }
        if writes {
            self.boundary()?;
        }
        let dies_before_the_reply = writes && self.crash_after == Some(self.boundaries);
        let late_fault = if dies_before_the_reply && is_mutation(&call) {
            self.late_commit()
        } else {
            None
        };
        let mut reply = match late_fault.as_ref().or(fault.as_ref()) {
            Some(Fault::CommitsLate(ms) | Fault::CrashesAndCommitsLate(ms)) => {
                self.cloud.answer_late(call, *ms);
                Err(DriverError::new(ErrorKind::Transient, "gateway timeout"))
            }
            Some(Fault::Fails(kind, message)) => Err(DriverError::new(*kind, *message)),
            Some(Fault::LeavesObject) => self.cloud.answer(&call).and_then(|mut reply| {
                let mut error = DriverError::new(ErrorKind::Other, "it never became ready")
                    .with_outcome(Outcome::PossiblyChanged);
                error.left_behind = Some(Box::new(object_in(&mut reply).clone()));
                Err(error)
            }),
            Some(Fault::Pending(polls)) => Ok(self.cloud.postpone(call, *polls)),
            Some(Fault::Goes(course)) => self.cloud.begin_operation(&call, Some(*course)),
            Some(Fault::LosesReply(kind)) => self
                .cloud
                .answer(&call)
                .and(Err(DriverError::new(*kind, "the reply was lost"))),
            _ => self.cloud.answer(&call),
        };
        if let (Some(Fault::Alters(alter)), Ok(reply)) = (fault, &mut reply) {
            alter(reply);
        }
        if writes {
            self.boundary()?;
        }
        Ok(reply)
    }

    fn random_fault(&mut self, request: &Request) -> Option<Fault> {
        let (rng, rate) = self.chaos.as_mut()?;
        if rng.f32() >= *rate {
            return None;
        }
        let faults = match request {
            Request::CallDriver { call, .. } if is_mutation(call) => {
                // Every mutation of that type is pending anyway.
                let in_operation = if is_about_minted(call) {
                    Fault::Goes(Course::Fails(ErrorKind::RateLimited))
                } else {
                    Fault::Pending(1)
                };
                vec![
                    Fault::Fails(ErrorKind::Transient, "busy"),
                    Fault::Fails(ErrorKind::RateLimited, "slow down"),
                    Fault::Fails(ErrorKind::Forbidden, "not today"),
                    Fault::Fails(ErrorKind::Crashed, "trapped"),
                    Fault::LosesReply(ErrorKind::Transient),
                    Fault::LosesReply(ErrorKind::Crashed),
                    in_operation,
                    Fault::Interrupts,
                ]
            }
            Request::CallDriver { .. } if rng.u8(..8) == 0 => {
                vec![
                    Fault::Fails(ErrorKind::Transient, "busy"),
                    Fault::Fails(ErrorKind::Crashed, "trapped"),
                ]
            }
            Request::Commit { .. } if rng.u8(..8) == 0 => {
                vec![Fault::Fails(ErrorKind::Other, "the disk is full")]
            }
            _ => Vec::new(),
        };
        let fault = rng.choice(faults);
        match request {
            Request::CallDriver { call, .. } if is_mutation(call) => self.late_commit().or(fault),
            _ => fault,
        }
    }

    /// A fault for about half of the calls, in a world whose cloud commits late.
    fn late_commit(&mut self) -> Option<Fault> {
        let (latest_ms, (rng, _)) = (self.latest_commit_ms?, self.chaos.as_mut()?);
        rng.bool()
            .then(|| Fault::CommitsLate(rng.u64(1..=latest_ms)))
    }
}

fn is_mutation(call: &Call) -> bool {
    matches!(
        call,
        Call::Create { .. } | Call::Update { .. } | Call::Delete { .. } | Call::Replace { .. }
    )
}

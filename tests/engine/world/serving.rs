//! Serves a machine's requests from the world, and lets its faults strike.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_engine::{
    DriverId, Effect, Event, Machine, Milestone, Progress, Request, RequestId, Response,
};
use caisson_model::driver::{Call, DriverError, ErrorKind, Reply};
use caisson_model::grants::Rights;
use caisson_model::state::Change;

use super::{Fault, World};

/// One command's open requests.
#[derive(Default)]
struct Process {
    queue: Vec<(RequestId, Request)>,
    timers: Vec<(u64, RequestId)>,
    rights: HashMap<DriverId, Rights>,
}

struct Crashed;

impl World {
    pub(crate) fn run<T>(&mut self, mut machine: Machine<T>) -> Option<T> {
        let (mut process, mut events) = (Process::default(), Vec::new());
        self.pass_time(1);
        loop {
            let step = machine.step(self.now_ms, std::mem::take(&mut events));
            step.effects
                .into_iter()
                .for_each(|effect| self.take(&mut process, effect));
            if step.result.is_some() {
                return step.result;
            }
            let calls = process
                .queue
                .iter()
                .filter(|(_, request)| matches!(request, Request::Call(..)));
            self.most_calls = self.most_calls.max(calls.count());
            match self.next_request(&mut process) {
                Some((id, request)) => {
                    let response = self.serve(&mut process, request, &mut events).ok()?;
                    events.extend(response.map(|response| Event::Response(id, response)));
                }
                None => {
                    let (due_ms, id) = *process
                        .timers
                        .iter()
                        .min()
                        .expect("the machine waits for nothing");
                    process.timers.retain(|(_, other)| *other != id);
                    self.pass_time(due_ms - self.now_ms);
                    events.push(Event::Response(id, Response::Done(Ok(()))));
                }
            }
        }
    }

    fn take(&mut self, process: &mut Process, effect: Effect) {
        match effect {
            Effect::Request(id, Request::Sleep { ms }) => {
                process.timers.push((self.now_ms + ms, id))
            }
            Effect::Request(id, request) => process.queue.push((id, request)),
            Effect::Withdraw(id) => {
                process.timers.retain(|(_, other)| *other != id);
                process.queue.retain(|(other, _)| *other != id);
            }
            Effect::Progress(Progress::Finished(outcome)) => {
                self.trace.push(format!("finished {}", outcome.resource))
            }
            Effect::Progress(Progress::Waiting { resource, .. }) => {
                self.trace.push(format!("waiting {resource}"))
            }
            Effect::Progress(_) => {}
        }
    }

    fn next_request(&mut self, process: &mut Process) -> Option<(RequestId, Request)> {
        let queue = &mut process.queue;
        let mut at = self
            .chaos
            .as_mut()
            .filter(|_| !queue.is_empty())
            .map_or(0, |(rng, _)| rng.usize(..queue.len()));
        // Commits keep their order.
        if let (_, Request::Commit { .. }) = queue.get(at)? {
            at = queue
                .iter()
                .position(|(_, request)| matches!(request, Request::Commit { .. }))?;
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
            Request::Call(_, call) => self.cloud.label(call),
            Request::Open(_, setup) if setup.rights == Rights::Write => "open write".into(),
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
            Request::BeforeAction(info) => format!("before {}", info.resource),
            Request::PlanComplete => "complete".into(),
            Request::Approve(_) => "approve".into(),
            _ => "open".into(),
        }
    }

    fn serve(
        &mut self,
        process: &mut Process,
        request: Request,
        events: &mut Vec<Event>,
    ) -> Result<Option<Response>, Crashed> {
        let label = self.label(&request);
        let scripted = self.faults.iter().position(|(wanted, _)| *wanted == label);
        let fault = scripted
            .map(|at| self.faults.remove(at).1)
            .or_else(|| self.random_fault(&request));
        self.trace.push(label);
        match fault {
            Some(Fault::Hangs) => return Ok(None),
            Some(Fault::Interrupts) => events.push(Event::Interrupt),
            Some(Fault::Meanwhile(change)) => change(self),
            _ => {}
        }
        let response = match (request, &fault) {
            (Request::Call(driver, call), _) => {
                Response::Called(self.call(process.rights[&driver], *call, &fault)?)
            }
            (_, Some(Fault::Fails(_, message))) => Response::Done(Err((*message).to_owned())),
            (Request::Load { .. }, _) => Response::Loaded(Ok(Arc::new(self.cloud.driver()))),
            (Request::Open(driver, setup), _) => {
                process.rights.insert(driver, setup.rights);
                self.most_drivers = self.most_drivers.max(process.rights.len());
                Response::Done(Ok(()))
            }
            (Request::Commit { changes, .. }, _) => {
                self.boundary()?;
                changes
                    .into_iter()
                    .for_each(|change| self.state.apply(change));
                self.state.serial += 1;
                self.boundary()?;
                Response::Done(Ok(()))
            }
            (Request::Approve(plan), _) => {
                self.shown.push(plan);
                Response::Approved(self.approves)
            }
            _ => Response::Done(Ok(())),
        };
        if matches!(
            fault,
            Some(Fault::Crashes | Fault::CrashesAndCommitsLate(_))
        ) {
            Err(Crashed)
        } else {
            Ok(Some(response))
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
            Some(Fault::Pending(polls)) => Ok(self.cloud.postpone(call, *polls)),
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
            Request::Call(_, call) if is_mutation(call) => {
                vec![
                    Fault::Fails(ErrorKind::Transient, "busy"),
                    Fault::Fails(ErrorKind::RateLimited, "slow down"),
                    Fault::Fails(ErrorKind::Forbidden, "not today"),
                    Fault::Fails(ErrorKind::Crashed, "trapped"),
                    Fault::LosesReply(ErrorKind::Transient),
                    Fault::LosesReply(ErrorKind::Crashed),
                    Fault::Pending(1),
                    Fault::Interrupts,
                ]
            }
            Request::Call(..) if rng.u8(..8) == 0 => {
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
            Request::Call(_, call) if is_mutation(call) => self.late_commit().or(fault),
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

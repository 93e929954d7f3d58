//! Steps a machine, and carries out the effects that it asks for.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant, SystemTime};

use caisson_engine::{
    DriverId, Effect, Event, Machine, Milestone, Progress, Request, RequestId, Response,
};
use caisson_model::driver::{Call, DriverError, ErrorKind};
use caisson_model::grants::{DriverSetup, DriverSource};
use caisson_sandbox::{Driver, DriverCode};
use caisson_state::{Lease, Outcome};
use futures_util::FutureExt;
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use crate::hooks::guarded;
use crate::writer::{Commit, Writer};
use crate::{Error, Hooks, Runtime};

pub(crate) enum Message {
    Answered(RequestId, Response),
    Loaded(RequestId, DriverSource, Result<DriverCode, String>),
    Committed(Vec<Commit>, Result<(), String>),
    LeaseLost(caisson_state::Error),
    /// Only wakes the loop.
    Interrupted,
}

pub(crate) struct EventLoop<'a> {
    runtime: &'a Runtime,
    hooks: &'a mut dyn Hooks,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    /// For the next step.
    events: Vec<Event>,
    code: HashMap<DriverSource, DriverCode>,
    drivers: HashMap<DriverId, Driver>,
    tasks: HashMap<RequestId, AbortHandle>,
    /// Ends every call at once, when the lease is lost or the run is over.
    stop: CancellationToken,
    writer: Option<Writer>,
    commits: Vec<Commit>,
    lease_lost: Option<caisson_state::Error>,
}

impl<'a> EventLoop<'a> {
    pub(crate) fn new(runtime: &'a Runtime, hooks: &'a mut dyn Hooks) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            runtime,
            hooks,
            sender,
            receiver,
            events: Vec::new(),
            code: HashMap::new(),
            drivers: HashMap::new(),
            tasks: HashMap::new(),
            stop: CancellationToken::new(),
            writer: None,
            commits: Vec::new(),
            lease_lost: None,
        }
    }

    /// Lets the machine commit.
    pub(crate) fn hold(&mut self, lease: Lease) -> Result<(), Error> {
        let (lost, stop) = (lease.lost(), self.stop.clone());
        let sender = self.sender.clone();
        self.watch(async move {
            drop(sender.send(Message::LeaseLost(lost.await)));
            stop.cancel();
        });
        self.writer = Some(Writer::start(lease, self.sender.clone())?);
        Ok(())
    }

    pub(crate) fn run<T>(&mut self, mut machine: Machine<T>) -> T {
        let interrupt = self.runtime.interrupt();
        let (raised, sender, _listener) =
            (interrupt.raised(), self.sender.clone(), interrupt.heed());
        self.watch(raised.map(move |()| drop(sender.send(Message::Interrupted))));
        let (clock, mut told) = (Clock::start(), false);
        loop {
            if !told && (interrupt.is_raised() || self.lease_lost.is_some()) {
                told = true;
                self.events.insert(0, Event::Interrupt);
            }
            let step = machine.step(clock.now_ms(), self.events.drain(..));
            step.effects
                .into_iter()
                .for_each(|effect| self.carry_out(effect));
            if let Some(writer) = self.writer.as_ref().filter(|_| !self.commits.is_empty()) {
                writer.submit(std::mem::take(&mut self.commits));
            }
            if let Some(result) = step.result {
                return result;
            }
            if self.events.is_empty() {
                self.take(self.receiver.recv().expect("the loop holds a sender"));
            }
            while let Ok(message) = self.receiver.try_recv() {
                self.take(message);
            }
        }
    }

    pub(crate) fn take_lease_error(&mut self) -> Option<caisson_state::Error> {
        self.lease_lost.take()
    }

    /// Notes the run in the history, and releases the lease.
    pub(crate) fn finish(mut self, outcome: Outcome, summary: &str) {
        if let Some(Err(error)) = self
            .writer
            .take()
            .map(|writer| writer.finish().finish(outcome, summary))
        {
            self.hooks.notice(&format!(
                "this run's end is missing from the history: {error}"
            ));
        }
    }

    fn watch(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime
            .handle()
            .spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Request(id, request) => self.serve(id, request),
            Effect::Withdraw(id) => self.tasks.remove(&id).iter().for_each(AbortHandle::abort),
            Effect::Progress(progress) => self.report(&progress),
        }
    }

    fn report(&mut self, progress: &Progress) {
        match progress {
            Progress::Started(action) => {
                self.inform("Hooks::started", |hooks| hooks.started(action))
            }
            Progress::Waiting { resource, reason } => {
                self.inform("Hooks::waiting", |hooks| hooks.waiting(resource, reason))
            }
            Progress::Finished(outcome) => self.inform("Hooks::action_complete", |hooks| {
                hooks.action_complete(outcome)
            }),
        }
    }

    /// For a hook that cannot fail.
    fn inform(&mut self, name: &str, hook: impl FnOnce(&mut dyn Hooks)) {
        let told = guarded(name, || {
            hook(self.hooks);
            Ok(())
        });
        told.unwrap_or_else(|panic| self.hooks.notice(&panic));
    }

    fn serve(&mut self, id: RequestId, request: Request) {
        let response = match request {
            Request::Load { source, .. } => return self.load(id, source),
            Request::Call(driver, call) => return self.call(id, driver, call),
            Request::Sleep { ms } => {
                return self.spawn(id, async move {
                    tokio::time::sleep(Duration::from_millis(ms)).await;
                    Message::Answered(id, Response::Done(Ok(())))
                });
            }
            Request::Commit { changes, milestone } if self.writer.is_some() => {
                return self.commits.push(Commit {
                    id,
                    changes,
                    milestone,
                });
            }
            Request::Commit { .. } => {
                Response::Done(Err("this command holds no lease, so it cannot write".into()))
            }
            Request::Open(driver, setup) => Response::Done(self.open(driver, *setup)),
            Request::Approve(plan) => {
                let mut approved = false;
                self.inform("Hooks::approve", |hooks| approved = hooks.approve(&plan));
                Response::Approved(approved)
            }
            Request::BeforeAction(action) => {
                Response::Done(guarded("Hooks::before_action", || {
                    self.hooks.before_action(&action)
                }))
            }
            Request::PlanComplete => Response::Done(guarded("Hooks::plan_complete", || {
                self.hooks.plan_complete()
            })),
        };
        self.answer(id, response);
    }

    fn spawn(&mut self, id: RequestId, work: impl Future<Output = Message> + Send + 'static) {
        let sender = self.sender.clone();
        let task = self
            .runtime
            .handle()
            .spawn(work.map(move |message| drop(sender.send(message))));
        self.tasks.insert(id, task.abort_handle());
    }

    fn load(&mut self, id: RequestId, source: DriverSource) {
        let sandbox = self.runtime.sandbox().clone();
        self.spawn(id, async move {
            let code = surviving(sandbox.load(&source))
                .await
                .map_err(|error| error.message);
            Message::Loaded(id, source, code)
        });
    }

    fn open(&mut self, id: DriverId, setup: DriverSetup) -> Result<(), String> {
        self.inform("Hooks::driver_opened", |hooks| hooks.driver_opened(&setup));
        let code = self
            .code
            .get(&setup.source)
            .ok_or_else(|| format!("driver `{}` is not loaded", setup.name))?;
        let _context = self.runtime.handle().enter();
        self.drivers.insert(
            id,
            self.runtime
                .sandbox()
                .open(code, setup)
                .map_err(|error| error.message)?,
        );
        Ok(())
    }

    fn call(&mut self, id: RequestId, driver: DriverId, call: Box<Call>) {
        let Some(driver) = self.drivers.get(&driver).cloned() else {
            return self.answer(
                id,
                Response::Called(Err(DriverError::new(
                    ErrorKind::Other,
                    "the driver is not open",
                ))),
            );
        };
        let stop = self.stop.clone();
        self.spawn(id, async move {
            // The future is large, and each wrapper around it would hold and move a copy.
            let reply = stop
                .run_until_cancelled(surviving(Box::pin(driver.call(*call))))
                .await;
            let cancelled = || {
                DriverError::new(
                    ErrorKind::Crashed,
                    "cancelled, because the lease on the state was lost",
                )
            };
            Message::Answered(
                id,
                Response::Called(reply.unwrap_or_else(|| Err(cancelled()))),
            )
        });
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Answered(id, response) => self.answer(id, response),
            Message::Loaded(id, source, code) => {
                let loaded = code.map(|code| {
                    Arc::new(
                        self.code
                            .entry(source)
                            .insert_entry(code)
                            .get()
                            .loaded()
                            .clone(),
                    )
                });
                self.answer(id, Response::Loaded(loaded));
            }
            Message::Committed(group, result) => {
                for Commit { id, milestone, .. } in group {
                    let result = result
                        .clone()
                        .and_then(|()| milestone.map_or(Ok(()), |reached| self.tell(&reached)));
                    self.answer(id, Response::Done(result));
                }
            }
            Message::LeaseLost(error) => self.lease_lost = Some(error),
            Message::Interrupted => {}
        }
    }

    fn tell(&mut self, milestone: &Milestone) -> Result<(), String> {
        match milestone {
            Milestone::Applied(action, record) => {
                guarded("Hooks::applied", || self.hooks.applied(action, record))
            }
            Milestone::Deleted(action, record) => {
                guarded("Hooks::deleted", || self.hooks.deleted(action, record))
            }
        }
    }

    fn answer(&mut self, id: RequestId, response: Response) {
        self.tasks.remove(&id);
        self.events.push(Event::Response(id, response));
    }
}

impl Drop for EventLoop<'_> {
    /// No call may outlive the lease, also when a panic ends the run.
    fn drop(&mut self) {
        self.stop.cancel();
        self.tasks.values().for_each(AbortHandle::abort);
        drop(self.writer.take().map(Writer::finish));
    }
}

/// A panic in the sandbox fails one call, and does not leave the run waiting for it.
async fn surviving<T>(
    call: impl Future<Output = Result<T, DriverError>>,
) -> Result<T, DriverError> {
    let crashed = |_| {
        Err(DriverError::new(
            ErrorKind::Crashed,
            "the sandbox panicked, which is a bug in Caisson",
        ))
    };
    AssertUnwindSafe(call)
        .catch_unwind()
        .await
        .unwrap_or_else(crashed)
}

/// Unix time that never jumps, so that setting the clock cannot end or stretch a timeout.
struct Clock {
    at_start: Duration,
    start: Instant,
}

impl Clock {
    fn start() -> Self {
        Self {
            at_start: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            start: Instant::now(),
        }
    }

    fn now_ms(&self) -> u64 {
        u64::try_from((self.at_start + self.start.elapsed()).as_millis()).unwrap_or(u64::MAX)
    }
}

//! Steps a machine, and carries out the effects that it asks for.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use caisson_engine::protocol::{Effect, Event, Machine, Milestone, Request, Responder};
use caisson_engine::{DriverId, Progress, RequestId};
use caisson_model::contract::{Call, DriverError, ErrorKind, LoadedDriver, Reply};
use caisson_model::setup::{DriverSetup, DriverSource};
use caisson_sandbox::{Driver, DriverCode};
use caisson_state::{Lease, Outcome, Store};
use futures_util::FutureExt;
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use crate::clock::Clock;
use crate::error::Error;
use crate::hooks::{Hooks, catch_failure};
use crate::leasing::LeaseGuard;
use crate::other_stacks::read_outputs;
use crate::runtime::Runtime;
use crate::writer::{Commit, Writer};

/// What the other threads tell the loop.
enum Message {
    /// The task for this request has ended, and the event is ready for the machine.
    Answered(RequestId, Event),
    Loaded {
        source: DriverSource,
        code: Result<DriverCode, String>,
        responder: Responder<Result<Arc<LoadedDriver>, String>>,
    },
    Committed(Vec<Commit>, Result<(), String>),
    LeaseLost(caisson_state::Error),
    /// This only wakes the loop.
    Interrupted,
}

pub(crate) struct EventLoop<'a> {
    runtime: &'a Runtime,
    hooks: &'a mut dyn Hooks,
    /// Lookups of other stacks start from this store. A command that has no state has none.
    store: Option<&'a Store>,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    /// These go into the next step.
    events: Vec<Event>,
    code: HashMap<DriverSource, DriverCode>,
    drivers: HashMap<DriverId, Driver>,
    tasks: HashMap<RequestId, AbortHandle>,
    /// This ends every call at once, when the lease is lost or the run is over.
    stop: CancellationToken,
    writer: Option<Writer>,
    /// This tells whether a call may still start. A command that holds no lease may always call.
    holds_lease: Arc<dyn Fn() -> bool + Send + Sync>,
    lease_guard: Option<LeaseGuard>,
    /// The commits of one step go to the writer together.
    commits: Vec<Commit>,
    lease_error: Option<caisson_state::Error>,
}

impl<'a> EventLoop<'a> {
    pub(crate) fn new(runtime: &'a Runtime, hooks: &'a mut dyn Hooks) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            runtime,
            hooks,
            store: None,
            sender,
            receiver,
            events: Vec::new(),
            code: HashMap::new(),
            drivers: HashMap::new(),
            tasks: HashMap::new(),
            stop: CancellationToken::new(),
            writer: None,
            holds_lease: Arc::new(|| true),
            lease_guard: None,
            commits: Vec::new(),
            lease_error: None,
        }
    }

    /// Lets the machine read the outputs of other stacks.
    pub(crate) fn beside(mut self, store: &'a Store) -> Self {
        self.store = Some(store);
        self
    }

    /// Lets the machine commit.
    pub(crate) fn hold_lease(&mut self, lease: Lease, guard: LeaseGuard) -> Result<(), Error> {
        self.lease_guard = Some(guard);
        let check = lease.checker();
        self.holds_lease = Arc::new(move || check().is_ok());
        let (lost, stop, tell) = (lease.lost(), self.stop.clone(), self.messenger());
        self.watch(async move {
            tell(Message::LeaseLost(lost.await));
            stop.cancel();
        });
        let tell = self.messenger();
        self.writer = Some(Writer::start(lease, move |commits, result| {
            tell(Message::Committed(commits, result))
        })?);
        Ok(())
    }

    pub(crate) fn run<T>(&mut self, mut machine: Machine<T>) -> T {
        let interrupt = self.runtime.interrupt();
        let (raised, tell) = (interrupt.raised(), self.messenger());
        let _listener = interrupt.listen();
        self.watch(raised.map(move |()| tell(Message::Interrupted)));

        let clock = Clock::start();
        let mut has_interrupted = false;
        loop {
            if !has_interrupted && (interrupt.is_raised() || self.lease_error.is_some()) {
                has_interrupted = true;
                self.events.insert(0, Event::interrupt());
            }
            let step = machine.step(clock.now_ms(), self.events.drain(..));
            for effect in step.effects {
                self.carry_out(effect);
            }
            if let Some(writer) = &self.writer
                && !self.commits.is_empty()
            {
                writer.submit(std::mem::take(&mut self.commits));
            }
            if let Some(result) = step.result {
                return result;
            }

            if self.events.is_empty() {
                self.take_message(self.receiver.recv().expect("the loop holds a sender"));
            }
            while let Ok(message) = self.receiver.try_recv() {
                self.take_message(message);
            }
        }
    }

    pub(crate) fn take_lease_error(&mut self) -> Option<caisson_state::Error> {
        self.lease_error.take()
    }

    /// Notes the run in the history, and releases the lease.
    pub(crate) fn finish(mut self, outcome: Outcome, summary: &str) {
        if let Some(writer) = self.writer.take()
            && let Err(error) = writer.finish().finish(outcome, summary)
        {
            self.hooks.notice(&format!(
                "this run's end is missing from the history: {error}"
            ));
        }
    }

    /// Returns the way for another thread to send the loop a message.
    fn messenger(&self) -> impl Fn(Message) + Send + use<> {
        let sender = self.sender.clone();
        // The run may have ended without waiting for the message.
        move |message| drop(sender.send(message))
    }

    /// Runs the work in the background for as long as the loop lives.
    fn watch(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime
            .handle()
            .spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Request(request) => self.serve(request),
            Effect::Withdraw(id) => {
                if let Some(task) = self.tasks.remove(&id) {
                    task.abort();
                }
            }
            Effect::Progress(Progress::Started(action)) => {
                self.inform("Hooks::started", |hooks| hooks.started(&action))
            }
            Effect::Progress(Progress::Waiting { resource, reason }) => {
                self.inform("Hooks::waiting", |hooks| hooks.waiting(&resource, &reason))
            }
            Effect::Progress(Progress::Finished(outcome)) => self
                .inform("Hooks::action_complete", |hooks| {
                    hooks.action_complete(&outcome)
                }),
            _ => {}
        }
    }

    /// Runs a hook that cannot fail. A panic in it becomes a notice.
    fn inform(&mut self, name: &str, hook: impl FnOnce(&mut dyn Hooks)) {
        let result = catch_failure(name, || {
            hook(self.hooks);
            Ok(())
        });
        if let Err(panic) = result {
            self.hooks.notice(&panic);
        }
    }

    fn serve(&mut self, request: Request) {
        let event = match request {
            // These are answered later, by another thread.
            Request::LoadDriver {
                source, responder, ..
            } => return self.start_loading(source, responder),
            Request::CallDriver {
                driver,
                call,
                responder,
            } => return self.start_call(driver, call, responder),
            Request::Sleep { ms, responder } => return self.start_sleep(ms, responder),
            Request::ReadOutputs { stack, responder } if let Some(store) = self.store => {
                let (id, runtime, store) = (responder.id(), self.runtime.clone(), store.clone());
                let tell = self.messenger();
                self.runtime.handle().spawn_blocking(move || {
                    let outputs = read_outputs(&runtime, &store, &stack);
                    let reply = outputs.map_err(|error| error.to_string());
                    tell(Message::Answered(id, responder.respond(reply)));
                });
                return;
            }
            Request::Render { job, responder } => {
                let (id, runtime, tell) = (responder.id(), self.runtime.clone(), self.messenger());
                self.runtime.handle().spawn_blocking(move || {
                    tell(Message::Answered(
                        id,
                        responder.respond(runtime.render(&job)),
                    ));
                });
                return;
            }
            Request::Commit {
                changes,
                milestone,
                responder,
            } if self.writer.is_some() => {
                return self.commits.push(Commit {
                    changes,
                    milestone,
                    responder,
                });
            }

            Request::Commit { responder, .. } => {
                responder.respond(Err("this command holds no lease, so it cannot write".into()))
            }
            Request::OpenDriver {
                driver,
                setup,
                responder,
            } => responder.respond(self.open(driver, *setup)),
            Request::Approve { plan, responder } => {
                let mut is_approved = false;
                self.inform("Hooks::approve", |hooks| is_approved = hooks.approve(&plan));
                responder.respond(is_approved)
            }
            Request::BeforeAction { action, responder } => responder
                .respond(catch_failure("Hooks::before_action", || {
                    self.hooks.before_action(&action)
                })),
            Request::PlanComplete { responder } => responder
                .respond(catch_failure("Hooks::plan_complete", || {
                    self.hooks.plan_complete()
                })),
            unknown => unknown.refuse(),
        };
        self.events.push(event);
    }

    fn spawn(&mut self, id: RequestId, work: impl Future<Output = Message> + Send + 'static) {
        let task = self.runtime.handle().spawn(work.map(self.messenger()));
        self.tasks.insert(id, task.abort_handle());
    }

    fn start_sleep(&mut self, ms: u64, responder: Responder<()>) {
        let id = responder.id();
        self.spawn(id, async move {
            tokio::time::sleep(Duration::from_millis(ms)).await;
            Message::Answered(id, responder.respond(()))
        });
    }

    fn start_loading(
        &mut self,
        source: DriverSource,
        responder: Responder<Result<Arc<LoadedDriver>, String>>,
    ) {
        let sandbox = self.runtime.sandbox().clone();
        self.spawn(responder.id(), async move {
            let code = catch_sandbox_panic(sandbox.load_driver(&source))
                .await
                .map_err(|error| error.message);
            Message::Loaded {
                source,
                code,
                responder,
            }
        });
    }

    fn open(&mut self, id: DriverId, setup: DriverSetup) -> Result<(), String> {
        self.inform("Hooks::driver_opened", |hooks| hooks.opening_driver(&setup));
        let Some(code) = self.code.get(&setup.source) else {
            return Err(format!("driver `{}` is not loaded", setup.name));
        };
        let _context = self.runtime.handle().enter();
        let driver = self
            .runtime
            .sandbox()
            .open_driver(code, setup)
            .map_err(|error| error.message)?;
        self.drivers.insert(id, driver);
        Ok(())
    }

    fn start_call(
        &mut self,
        driver: DriverId,
        call: Box<Call>,
        responder: Responder<Result<Reply, DriverError>>,
    ) {
        let Some(driver) = self.drivers.get(&driver).cloned() else {
            self.events
                .push(responder.respond(Err(DriverError::internal(
                    "a driver was called before it was opened",
                ))));
            return;
        };
        let (id, stop) = (responder.id(), self.stop.clone());
        let holds_lease = self.holds_lease.clone();
        self.spawn(id, async move {
            let mut reply = None;
            // The process may have been paused, past the end of its lease, since it committed the
            // intent for this call.
            if holds_lease() {
                // The future is large, and each wrapper around it would hold and move a copy.
                let call = catch_sandbox_panic(Box::pin(driver.send(*call)));
                reply = stop.run_until_cancelled(call).await;
            }
            let reply = reply.unwrap_or_else(|| {
                Err(DriverError::new(
                    ErrorKind::Crashed,
                    "cancelled, because the lease on the state was lost",
                ))
            });
            Message::Answered(id, responder.respond(reply))
        });
    }

    fn take_message(&mut self, message: Message) {
        match message {
            Message::Answered(id, event) => {
                self.tasks.remove(&id);
                self.events.push(event);
            }
            Message::Loaded {
                source,
                code,
                responder,
            } => {
                self.tasks.remove(&responder.id());
                let loaded = code.map(|code| {
                    let loaded = Arc::new(code.described().clone());
                    self.code.insert(source, code);
                    loaded
                });
                self.events.push(responder.respond(loaded));
            }
            Message::Committed(commits, result) => {
                for Commit {
                    milestone,
                    responder,
                    ..
                } in commits
                {
                    let result = match (&result, milestone) {
                        (Ok(()), Some(milestone)) => self.tell_hooks(&milestone),
                        _ => result.clone(),
                    };
                    self.events.push(responder.respond(result));
                }
            }
            Message::LeaseLost(error) => self.lease_error = Some(error),
            Message::Interrupted => {}
        }
    }

    fn tell_hooks(&mut self, milestone: &Milestone) -> Result<(), String> {
        match milestone {
            Milestone::Applied(action, record) => catch_failure("Hooks::applied", || {
                self.hooks.object_applied(action, record)
            }),
            Milestone::Deleted(action, record) => catch_failure("Hooks::deleted", || {
                self.hooks.object_deleted(action, record)
            }),
            _ => Ok(()),
        }
    }
}

impl Drop for EventLoop<'_> {
    /// No call may outlive the lease, even if a panic ends the run.
    fn drop(&mut self) {
        self.stop.cancel();
        for task in self.tasks.values() {
            task.abort();
        }
        if let Some(writer) = self.writer.take() {
            writer.finish();
        }
    }
}

/// A panic in the sandbox fails one call, and does not leave the run waiting for it.
async fn catch_sandbox_panic<T>(
    call: impl Future<Output = Result<T, DriverError>>,
) -> Result<T, DriverError> {
    match AssertUnwindSafe(call).catch_unwind().await {
        Ok(result) => result,
        Err(_) => Err(DriverError::internal("the sandbox panicked")),
    }
}

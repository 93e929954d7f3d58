//! One command in progress. It steps the engine's machine, and serves the machine's requests.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use caisson_engine::protocol::{Effect, Event, Machine, Request, Responder};
use caisson_engine::{DriverId, Outcome, Plan, Progress, Project, Settings, commands};
use caisson_model::contract::{Call, DriverError, ErrorKind, LoadedDriver, Reply};
use caisson_model::records::{Intent, Mutation, Snapshot};
use caisson_model::setup::{DriverSetup, DriverSource};
use caisson_model::values::Evaluator;
use caisson_model::{Address, Fingerprinter};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::clock::{Clock, START_MS};
use crate::fault::{Fault, FaultKind, take_matching_fault};
use crate::memory::Memory;
use crate::protocol::{Answer, Question};
use crate::simulated_driver::{RealReply, SimulatedDriver, wrong_answer};
use crate::world::invent::holds_invented_text;

/// `T` is the command's result.
pub struct Run<T> {
    step_machine: StepMachine<T>,
    clock: Clock,
    /// What has happened since the machine's last step.
    events: Vec<Event>,
    /// The questions that the host has not been given yet.
    questions: Vec<Question>,
    /// There is one of these for each question, in order, until the answers come.
    unanswered: Vec<UnansweredRequest>,
    codes: BTreeMap<DriverSource, Arc<LoadedDriver>>,
    drivers: BTreeMap<DriverId, SimulatedDriver>,
    paused_calls: VecDeque<PausedCall>,
    /// How many more paused calls the user has allowed.
    allowed_calls: u64,
    faults: Vec<Fault>,
    /// The plan of each round of an apply.
    plans: Vec<Arc<Plan>>,
    outcomes: Vec<Outcome>,
    /// The resources whose actions have had to wait.
    waiters: Vec<Address>,
    /// There is one entry for each mutation that was served.
    log: Vec<Json>,
}

/// Why a run cannot go on by itself.
pub enum Stop<T> {
    Questions(Vec<Question>),
    /// A mutation waits for the user's next step.
    Paused,
    Crashed,
    Finished(T),
}

/// This hides the machine's own result type, so that the runs of all commands have one type.
type StepMachine<T> = Box<dyn FnMut(u64, Vec<Event>) -> (Vec<Effect>, Option<T>)>;

/// A request that waits for a real driver or renderer.
enum UnansweredRequest {
    Load(DriverSource, Responder<Result<Arc<LoadedDriver>, String>>),
    Call(OpenCall),
    Render(Responder<Result<String, String>>),
}

/// A call from the engine that has no reply yet.
struct OpenCall {
    driver: DriverId,
    call: Box<Call>,
    responder: Responder<Result<Reply, DriverError>>,
}

/// A mutation that waits for the user's next step.
struct PausedCall {
    resource: Address,
    mutation: Mutation,
    open: OpenCall,
    real_reply: RealReply,
}

/// Returns what a command starts from. It holds no randomness, so a scenario always repeats.
pub fn context(
    project: Rc<Project>,
    evaluator: Box<dyn Evaluator>,
    state: &Snapshot,
) -> commands::Context {
    // Tokens derive from the seed, and must differ from those of every earlier apply.
    let seed = Sha256::digest(state.serial.to_le_bytes()).into();
    let settings = Settings::new(seed, Fingerprinter::new(b"simulator"));
    let mut state = state.clone();
    // The time of a first send is from another clock, and the simulated world forgets no token.
    for intent in state.intents.values_mut() {
        if intent.first_sent_ms.is_some() {
            Arc::make_mut(intent).first_sent_ms = Some(START_MS);
        }
    }
    let mut context = commands::Context::new(project, evaluator, state, settings);
    context.is_invented = Some(holds_invented_text);
    context
}

impl<T> Run<T> {
    pub fn new<Output: 'static>(
        mut machine: Machine<Output>,
        convert_result: impl Fn(Output) -> T + 'static,
    ) -> Self {
        let step_machine = move |now_ms, events: Vec<Event>| {
            let step = machine.step(now_ms, events);
            (step.effects, step.result.map(&convert_result))
        };
        Self {
            step_machine: Box::new(step_machine),
            clock: Clock::default(),
            events: Vec::new(),
            questions: Vec::new(),
            unanswered: Vec::new(),
            codes: BTreeMap::new(),
            drivers: BTreeMap::new(),
            paused_calls: VecDeque::new(),
            allowed_calls: 0,
            faults: Vec::new(),
            plans: Vec::new(),
            outcomes: Vec::new(),
            waiters: Vec::new(),
            log: Vec::new(),
        }
    }

    pub fn allow_calls(&mut self, count: u64, faults: Vec<Fault>) {
        self.allowed_calls = count;
        self.faults = faults;
    }

    pub fn unanswered_count(&self) -> usize {
        self.unanswered.len()
    }

    /// Returns the plan of each round that an apply has begun.
    pub fn plans(&self) -> &[Arc<Plan>] {
        &self.plans
    }

    /// Returns whether the resource's action has had to wait, as for its `waitFor`.
    pub fn has_waited(&self, resource: &Address) -> bool {
        self.waiters.contains(resource)
    }

    /// Returns what an apply has done so far, for the page. Other commands have empty lists.
    pub fn progress(&self) -> Json {
        let rounds: Vec<_> = self.plans.iter().map(|plan| &plan.actions).collect();
        let mut waiting = Vec::new();
        for paused in &self.paused_calls {
            waiting.push(json!({ "resource": paused.resource, "call": paused.mutation }));
        }
        json!({ "rounds": rounds, "waiting": waiting, "outcomes": self.outcomes, "log": self.log })
    }

    /// Runs until the host or the user is needed, or the command ends.
    ///
    /// A mutation is served only when nothing else is left to do, so that the user sees every call
    /// that the engine has ready. Time passes last of all.
    pub fn proceed(&mut self, memory: &mut Memory) -> Stop<T> {
        loop {
            let events = std::mem::take(&mut self.events);
            let (effects, result) = (self.step_machine)(self.clock.now_ms(), events);
            for effect in effects {
                self.perform(effect, memory);
            }
            if let Some(result) = result {
                return Stop::Finished(result);
            }
            if !self.events.is_empty() {
                continue;
            }
            if !self.questions.is_empty() {
                return Stop::Questions(std::mem::take(&mut self.questions));
            }
            if !self.paused_calls.is_empty() && self.allowed_calls == 0 {
                return Stop::Paused;
            }
            if let Some(paused) = self.paused_calls.pop_front() {
                if self.serve_paused_call(paused, memory) == Some(FaultKind::Crash) {
                    self.paused_calls.clear();
                    return Stop::Crashed;
                }
            } else if let Some(timer_event) = self.clock.jump_to_next_timer() {
                if self.clock.is_past_limit() {
                    self.events.push(Event::interrupt());
                }
                self.events.push(timer_event);
            } else {
                // The machine waits, but for nothing that could ever happen.
                return Stop::Crashed;
            }
        }
    }

    /// Runs to the end with no pause. `answer` gives one answer for each question, in order.
    ///
    /// Returns `None` if the machine waits for something that can never happen.
    pub fn finish(
        &mut self,
        memory: &mut Memory,
        mut answer: impl FnMut(Vec<Question>) -> Vec<Answer>,
    ) -> Option<T> {
        self.allow_calls(u64::MAX, Vec::new());
        // Nobody can change the world meanwhile, so reading it again and again would be in vain.
        self.clock.is_hurried = true;
        loop {
            match self.proceed(memory) {
                Stop::Questions(questions) => self.take_answers(answer(questions), memory),
                Stop::Finished(result) => return Some(result),
                Stop::Paused | Stop::Crashed => return None,
            }
        }
    }

    /// Takes one answer for each question of the last [`Stop::Questions`], in order.
    pub fn take_answers(&mut self, answers: Vec<Answer>, memory: &mut Memory) {
        for (request, answer) in std::mem::take(&mut self.unanswered)
            .into_iter()
            .zip(answers)
        {
            match request {
                UnansweredRequest::Load(source, responder) => {
                    let result = match answer {
                        Answer::Loaded(loaded) => Ok(self.keep_code(source, loaded)),
                        Answer::Failed(error) => Err(error.message),
                        _ => Err(wrong_answer().message),
                    };
                    self.events.push(responder.respond(result));
                }
                UnansweredRequest::Call(open) => {
                    let result = match answer {
                        Answer::Reply(reply) => Ok(reply),
                        Answer::Failed(error) => Err(error),
                        _ => Err(wrong_answer()),
                    };
                    self.pause_or_serve(open, Some(result), memory);
                }
                UnansweredRequest::Render(responder) => {
                    let result = match answer {
                        Answer::Rendered(reply) => Ok(reply),
                        Answer::Failed(error) => Err(error.message),
                        _ => Err(wrong_answer().message),
                    };
                    self.events.push(responder.respond(result));
                }
            }
        }
    }

    fn keep_code(&mut self, source: DriverSource, mut loaded: LoadedDriver) -> Arc<LoadedDriver> {
        // Batches save requests to a server, and the simulated world costs none. Without them the
        // engine reads and diffs one object at a time, with the same results.
        loaded.abilities.batch = false;
        // No command of the simulator lists objects, so the world does not serve that call.
        loaded.abilities.list = false;
        let loaded = Arc::new(loaded);
        self.codes.insert(source, loaded.clone());
        loaded
    }

    fn perform(&mut self, effect: Effect, memory: &mut Memory) {
        match effect {
            Effect::Request(request) => self.take_request(request, memory),
            Effect::Withdraw(id) => {
                self.clock.cancel_timer(id);
                self.paused_calls
                    .retain(|paused| paused.open.responder.id() != id);
            }
            Effect::Progress(Progress::Finished(outcome)) => self.outcomes.push(outcome),
            Effect::Progress(Progress::Waiting { resource, .. }) if !self.has_waited(&resource) => {
                self.waiters.push(resource);
            }
            _ => {}
        }
    }

    fn take_request(&mut self, request: Request, memory: &mut Memory) {
        match request {
            Request::LoadDriver {
                source, responder, ..
            } => {
                self.questions.push(Question::Load(source.clone()));
                self.unanswered
                    .push(UnansweredRequest::Load(source, responder));
            }
            Request::OpenDriver {
                driver,
                setup,
                responder,
            } => {
                self.open_driver(driver, *setup, &memory.state);
                self.events.push(responder.respond(Ok(())));
            }
            Request::CallDriver {
                driver,
                call,
                responder,
            } => {
                let open = OpenCall {
                    driver,
                    call,
                    responder,
                };
                self.take_call(open, memory);
            }
            Request::Commit {
                changes, responder, ..
            } => {
                memory.commit(changes);
                self.events.push(responder.respond(Ok(())));
            }
            Request::ReadOutputs { stack, responder } => {
                let outputs = memory.other_stacks.get(&stack.full_name()).cloned();
                let reason = "the simulator has only those that `caisson simulate` could read";
                self.events
                    .push(responder.respond(outputs.ok_or_else(|| reason.to_owned())));
            }
            Request::Render { job, responder } => {
                self.questions.push(Question::Render(job));
                self.unanswered.push(UnansweredRequest::Render(responder));
            }
            Request::Sleep { ms, responder } => self.clock.start_timer(ms, responder),
            Request::Approve { plan, responder } => {
                self.plans.push(plan);
                self.events.push(responder.respond(true));
            }
            Request::BeforeAction { responder, .. } | Request::PlanComplete { responder } => {
                self.events.push(responder.respond(Ok(())));
            }
            unknown => self.events.push(unknown.refuse()),
        }
    }

    fn open_driver(&mut self, id: DriverId, setup: DriverSetup, state: &Snapshot) {
        let code = self.codes.get(&setup.source);
        let code = code.expect("the engine opens only code that it has loaded");
        self.drivers
            .insert(id, SimulatedDriver::new(setup, code, state));
    }

    fn driver(&mut self, id: DriverId) -> &mut SimulatedDriver {
        let driver = self.drivers.get_mut(&id);
        driver.expect("the engine calls only a driver that it has opened")
    }

    fn take_call(&mut self, open: OpenCall, memory: &mut Memory) {
        match self.driver(open.driver).question_before(&open.call, memory) {
            Some(question) => {
                self.questions.push(Question::Call(Box::new(question)));
                self.unanswered.push(UnansweredRequest::Call(open));
            }
            None => self.pause_or_serve(open, None, memory),
        }
    }

    fn pause_or_serve(&mut self, open: OpenCall, real_reply: RealReply, memory: &mut Memory) {
        // A mutation whose config the real driver refuses cannot happen, so it is not a step.
        let is_refused = matches!(real_reply, Some(Err(_)));
        if !is_refused && let Some(intent) = intent_of(&open.call, &memory.state) {
            self.paused_calls.push_back(PausedCall {
                resource: intent.record.address().clone(),
                mutation: intent.mutation,
                open,
                real_reply,
            });
            return;
        }
        let reply = self
            .driver(open.driver)
            .serve(*open.call, real_reply, memory);
        self.events.push(open.responder.respond(reply));
    }

    /// Returns the fault that struck the call, if one did.
    fn serve_paused_call(&mut self, paused: PausedCall, memory: &mut Memory) -> Option<FaultKind> {
        let PausedCall {
            resource,
            mutation,
            open,
            real_reply,
        } = paused;
        self.allowed_calls -= 1;
        let fault = take_matching_fault(&mut self.faults, &resource, mutation);
        let driver = self.driver(open.driver);
        let mut reply = match fault {
            Some(FaultKind::Fail) => Err(DriverError::new(ErrorKind::Other, "simulated failure")),
            Some(FaultKind::Conflict) => {
                driver.stage_conflict(*open.call, real_reply, &mut memory.world)
            }
            _ => driver.serve(*open.call, real_reply, memory),
        };
        if fault == Some(FaultKind::LostReply) && reply.is_ok() {
            reply = Err(DriverError::new(
                ErrorKind::Transient,
                "simulated: the reply was lost",
            ));
        }
        self.log.push(json!({
            "resource": resource,
            "call": mutation,
            "error": reply.as_ref().err().map(|error| &error.message),
            "faulted": fault.is_some(),
        }));
        if fault == Some(FaultKind::Cancel) {
            self.events.push(Event::interrupt());
        }
        self.events.push(open.responder.respond(reply));
        fault
    }
}

/// Returns the intent that the engine wrote before this call, if the call changes an object.
fn intent_of<'a>(call: &Call, state: &'a Snapshot) -> Option<&'a Arc<Intent>> {
    match call {
        Call::Create { token, .. }
        | Call::Update { token, .. }
        | Call::Delete { token, .. }
        | Call::Replace { token, .. } => state.intents.get(token),
        _ => None,
    }
}

//! One command in progress: serves its machine's requests from the simulated world.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use caisson_engine::{
    DriverId, Effect, Event, Machine, Outcome, Plan, Request, RequestId, Response,
};
use caisson_model::driver::{
    Call, Difference, DriverError, ErrorKind, LoadedDriver, Prior, Reply, Selector,
};
use caisson_model::grants::{DriverSetup, DriverSource};
use caisson_model::state::Mutation;
use caisson_model::{Address, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::Memory;
use crate::serve::{self, Driver};

/// A fixed moment, so that a scenario plays out the same way for everyone.
const START_MS: u64 = 1_767_225_600_000;
/// Time passes only when nothing else can happen. A run that waits this long is interrupted.
const MOST_WAITING_MS: u64 = 24 * 60 * 60 * 1000;

/// What only a real driver can say.
#[derive(Debug)]
pub enum Question {
    Load(DriverSource),
    Diff {
        driver: Arc<DriverSetup>,
        type_name: String,
        prior: Option<Box<Prior>>,
        config: Value,
    },
}

#[derive(Debug)]
pub enum Answer {
    Loaded(LoadedDriver),
    Difference(Difference),
    Failed(DriverError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mishap {
    /// The call is refused, and changes nothing.
    Fail,
    /// Someone else got there first.
    Conflict,
    /// The call takes effect, but its reply is lost.
    LostReply,
    /// The user presses Ctrl-C during the call.
    Cancel,
    /// The process dies once the call has taken effect, before anything is recorded.
    Crash,
}

/// Strikes once, at the first call that matches.
#[derive(Debug, Clone, Deserialize)]
pub struct Fault {
    resource: Address,
    /// Picks one half of a replace.
    call: Option<Mutation>,
    mishap: Mishap,
}

/// A mutating call that waits for the user's next step.
#[derive(Serialize)]
struct Held {
    resource: Address,
    #[serde(rename = "call")]
    mutation: Mutation,
    #[serde(skip)]
    open: OpenCall,
    #[serde(skip)]
    known: Difference,
}

struct OpenCall {
    id: RequestId,
    driver: DriverId,
    call: Call,
}

enum Asked {
    Load(RequestId, DriverSource),
    Diff(Box<OpenCall>),
}

pub(crate) enum Stop {
    Questions(Vec<Question>),
    Paused,
    Crashed,
    Finished(Json),
}

type Advance = Box<dyn FnMut(u64, Vec<Event>) -> (Vec<Effect>, Option<Json>)>;

pub(crate) struct Run {
    advance: Advance,
    now_ms: u64,
    events: Vec<Event>,
    questions: Vec<Question>,
    asked: Vec<Asked>,
    loaded: BTreeMap<DriverSource, Arc<LoadedDriver>>,
    drivers: BTreeMap<DriverId, Driver>,
    timers: BTreeMap<RequestId, u64>,
    held: VecDeque<Held>,
    /// How many more held calls may be served.
    steps: u64,
    faults: Vec<Fault>,
    plans: Vec<Arc<Plan>>,
    outcomes: Vec<Outcome>,
    log: Vec<Json>,
}

impl Run {
    pub(crate) fn new<T: 'static>(
        mut machine: Machine<T>,
        show: impl Fn(T) -> Json + 'static,
    ) -> Self {
        let advance = move |now_ms, events| {
            let step = machine.step(now_ms, events);
            (step.effects, step.result.map(&show))
        };
        Self {
            advance: Box::new(advance),
            now_ms: START_MS,
            events: Vec::new(),
            questions: Vec::new(),
            asked: Vec::new(),
            loaded: BTreeMap::new(),
            drivers: BTreeMap::new(),
            timers: BTreeMap::new(),
            held: VecDeque::new(),
            steps: 0,
            faults: Vec::new(),
            plans: Vec::new(),
            outcomes: Vec::new(),
            log: Vec::new(),
        }
    }

    pub(crate) fn allow(&mut self, steps: u64, faults: Vec<Fault>) {
        self.steps = steps;
        self.faults = faults;
    }

    pub(crate) fn open_questions(&self) -> usize {
        self.asked.len()
    }

    /// What an apply has done so far. Nothing for a command that asked for no approval.
    pub(crate) fn progress(&self) -> Json {
        let plans: Vec<_> = self.plans.iter().map(|plan| &plan.actions).collect();
        json!({ "rounds": plans, "waiting": self.held, "outcomes": self.outcomes, "log": self.log })
    }

    pub(crate) fn proceed(&mut self, memory: &mut Memory) -> Stop {
        loop {
            let (effects, result) = (self.advance)(self.now_ms, std::mem::take(&mut self.events));
            effects
                .into_iter()
                .for_each(|effect| self.perform(effect, memory));
            if let Some(result) = result {
                return Stop::Finished(result);
            }
            if !self.events.is_empty() {
                continue;
            }
            if !self.questions.is_empty() {
                return Stop::Questions(std::mem::take(&mut self.questions));
            }
            if !self.held.is_empty() && self.steps == 0 {
                return Stop::Paused;
            }
            let alive = match self.held.pop_front() {
                Some(held) => self.release(held, memory),
                None => self.pass_time(),
            };
            if !alive {
                self.held.clear();
                return Stop::Crashed;
            }
        }
    }

    pub(crate) fn take(&mut self, answers: Vec<Answer>, memory: &mut Memory) {
        let mismatch =
            || DriverError::new(ErrorKind::Crashed, "the host gave the wrong kind of answer");
        for (asked, answer) in std::mem::take(&mut self.asked).into_iter().zip(answers) {
            match (asked, answer) {
                (Asked::Load(id, source), Answer::Loaded(loaded)) => {
                    let loaded = Arc::new(loaded);
                    self.loaded.insert(source, loaded.clone());
                    self.respond(id, Response::Loaded(Ok(loaded)));
                }
                (Asked::Diff(open), Answer::Difference(known)) => self.serve(*open, known, memory),
                // A search or a hand edit need not make a config that `diff` accepts.
                (Asked::Diff(open), Answer::Failed(error))
                    if matches!(open.call, Call::Read { .. })
                        && error.kind != ErrorKind::Crashed =>
                {
                    self.serve(*open, Difference::default(), memory);
                }
                (asked, answer) => {
                    let error = if let Answer::Failed(error) = answer {
                        error
                    } else {
                        mismatch()
                    };
                    match asked {
                        Asked::Load(id, _) => {
                            self.respond(id, Response::Loaded(Err(error.message)))
                        }
                        Asked::Diff(open) => self.respond(open.id, Response::Called(Err(error))),
                    }
                }
            }
        }
    }

    fn respond(&mut self, id: RequestId, response: Response) {
        self.events.push(Event::Response(id, response));
    }

    fn perform(&mut self, effect: Effect, memory: &mut Memory) {
        match effect {
            Effect::Request(id, request) => self.request(id, request, memory),
            Effect::Withdraw(id) => {
                self.timers.remove(&id);
                self.held.retain(|held| held.open.id != id);
            }
            Effect::Progress(caisson_engine::Progress::Finished(outcome)) => {
                self.outcomes.push(outcome)
            }
            Effect::Progress(_) => {}
        }
    }

    fn request(&mut self, id: RequestId, request: Request, memory: &mut Memory) {
        match request {
            Request::Load { source, .. } => {
                self.questions.push(Question::Load(source.clone()));
                return self.asked.push(Asked::Load(id, source));
            }
            Request::Call(driver, call) => {
                return self.call(
                    OpenCall {
                        id,
                        driver,
                        call: *call,
                    },
                    memory,
                );
            }
            Request::Sleep { ms } => {
                self.timers.insert(id, self.now_ms.saturating_add(ms));
                return;
            }
            Request::Approve(plan) => {
                self.plans.push(plan);
                return self.respond(id, Response::Approved(true));
            }
            Request::Open(driver, setup) => {
                let loaded = self.loaded[&setup.source].clone();
                self.drivers
                    .insert(driver, Driver::new(*setup, loaded, &memory.state));
            }
            Request::Commit { changes, .. } => memory.commit(changes),
            Request::BeforeAction(_) | Request::PlanComplete => {}
        }
        self.respond(id, Response::Done(Ok(())));
    }

    /// Where the world needs an identity or outputs to serve a call, the driver's `diff` is asked
    /// first.
    fn call(&mut self, open: OpenCall, memory: &mut Memory) {
        let driver = &self.drivers[&open.driver];
        let (type_name, prior, config) = match &open.call {
            Call::Diff {
                type_name,
                prior,
                config,
            } => (type_name, prior.as_ref(), config),
            Call::Update {
                type_name,
                prior,
                config,
                ..
            } => (type_name, Some(prior), config),
            Call::Create {
                type_name, config, ..
            }
            | Call::Replace {
                type_name, config, ..
            }
            | Call::Read {
                type_name,
                selector: Selector::ByConfig { config, .. } | Selector::ById { config, .. },
            } => (type_name, None, config),
            Call::Read {
                type_name,
                selector: Selector::Recorded(prior),
            } if let Some(config) = driver.edited(type_name, &prior.object.id, &memory.world) => {
                (type_name, None, config)
            }
            _ => return self.serve(open, Difference::default(), memory),
        };
        self.questions.push(Question::Diff {
            driver: driver.setup.clone(),
            type_name: type_name.clone(),
            prior: prior.cloned().map(Box::new),
            config: config.clone(),
        });
        self.asked.push(Asked::Diff(Box::new(open)));
    }

    fn serve(&mut self, open: OpenCall, known: Difference, memory: &mut Memory) {
        match serve::token(&open.call).and_then(|token| memory.state.intents.get(token)) {
            Some(intent) => {
                let (resource, mutation) = (intent.record.key.address.clone(), intent.mutation);
                self.held.push_back(Held {
                    resource,
                    mutation,
                    open,
                    known,
                });
            }
            None => {
                let reply = self.drivers[&open.driver].serve(open.call, known, &mut memory.world);
                self.respond(open.id, Response::Called(reply));
            }
        }
    }

    /// Serves a held call. Returns whether the process lives on.
    fn release(
        &mut self,
        Held {
            resource,
            mutation,
            open,
            known,
        }: Held,
        memory: &mut Memory,
    ) -> bool {
        self.steps -= 1;
        let strikes = |fault: &Fault| {
            fault.resource == resource && fault.call.is_none_or(|call| call == mutation)
        };
        let mishap = self
            .faults
            .iter()
            .position(strikes)
            .map(|at| self.faults.remove(at).mishap);
        let driver = &self.drivers[&open.driver];
        let reply: Result<Reply, _> = match mishap {
            Some(Mishap::Fail) => Err(DriverError::new(ErrorKind::Other, "simulated failure")),
            Some(Mishap::Conflict) => Err(driver.conflict(open.call, known, &mut memory.world)),
            Some(Mishap::LostReply) => {
                driver
                    .serve(open.call, known, &mut memory.world)
                    .and(Err(DriverError::new(
                        ErrorKind::Transient,
                        "simulated: the reply was lost",
                    )))
            }
            _ => driver.serve(open.call, known, &mut memory.world),
        };
        let error = reply.as_ref().err().map(|error| &error.message);
        self.log.push(json!({ "resource": resource, "call": mutation, "error": error, "faulted": mishap.is_some() }));
        self.events
            .extend((mishap == Some(Mishap::Cancel)).then_some(Event::Interrupt));
        self.respond(open.id, Response::Called(reply));
        mishap != Some(Mishap::Crash)
    }

    /// Jumps to the next timer. Returns whether there was one.
    fn pass_time(&mut self) -> bool {
        let Some((&id, &due_ms)) = self.timers.iter().min_by_key(|(_, due_ms)| **due_ms) else {
            return false;
        };
        self.timers.remove(&id);
        self.now_ms = due_ms.max(self.now_ms);
        self.events
            .extend((self.now_ms - START_MS > MOST_WAITING_MS).then_some(Event::Interrupt));
        self.respond(id, Response::Done(Ok(())));
        true
    }
}

//! The commands that the page gives, one at a time.

use std::rc::Rc;

use caisson_engine::{ApplyOptions, Context, LockOptions, PlanOptions, Project, Settings};
use caisson_model::state::Snapshot;
use caisson_model::values::Evaluator;
use caisson_model::{Address, FieldPath, Fingerprinter};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::invent::Mentions;
use crate::run::{Fault, Run, Stop};
use crate::world::{Name, Thing};
use crate::{Answer, Folder, Memory, Question, report};

#[derive(Debug, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    /// Sets the files that later commands read.
    Open(Folder),
    /// Takes up what `Save` gave, or starts afresh. A paused apply is dropped.
    Restore {
        memory: Option<String>,
    },
    Save,
    /// Shows the state and the world.
    Inspect,
    Plan(Choices),
    /// After a whole plan, drops the objects that were assumed for lookups and imports which are
    /// gone.
    Tidy,
    Graph,
    /// Starts an apply, which pauses before its first change.
    Apply(Choices),
    /// Lets a paused apply make this many calls, or all. The faults replace the earlier ones.
    Step {
        calls: Option<u64>,
        faults: Vec<Fault>,
    },
    Drift,
    Lock,
    Rollback {
        force: bool,
    },
    /// Changes one field of an object behind the engine's back.
    Edit {
        object: Name,
        path: String,
        value: Json,
    },
    Remove {
        object: Name,
    },
    /// Forbids or allows reading an object.
    Hide {
        object: Name,
        hidden: bool,
    },
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Choices {
    destroy: bool,
    replace: Vec<Address>,
    allow_replace: Vec<Address>,
}

pub enum Turn {
    /// To be met by [`Session::resume`].
    Questions(Vec<Question>),
    Report(Json),
}

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("the saved state cannot be read: {0}")]
    Memory(serde_json::Error),
    #[error("the saved state has format {0}, which this simulator cannot read")]
    Format(u32),
    #[error("an apply is in progress; finish it first")]
    Busy,
    #[error("nothing is in progress")]
    Idle,
    #[error("there must be one answer for each question")]
    Unanswered,
    #[error("that object no longer exists")]
    NoObject,
    #[error("the object has no field `{0}`")]
    NoField(String),
}

pub struct Session {
    new_evaluator: Box<dyn Fn() -> Box<dyn Evaluator>>,
    project: Rc<Project>,
    memory: Memory,
    run: Option<Run>,
}

impl Session {
    /// Each evaluator is used for one command, and must start with no definitions.
    pub fn new(new_evaluator: impl Fn() -> Box<dyn Evaluator> + 'static) -> Self {
        let project = Folder::default().project();
        Self {
            new_evaluator: Box::new(new_evaluator),
            project,
            memory: Memory::default(),
            run: None,
        }
    }

    pub fn run(&mut self, command: Command) -> Result<Turn, SessionError> {
        match command {
            Command::Open(folder) => {
                self.memory.world.mentions = Mentions::within(folder.files.values());
                self.project = folder.project();
            }
            Command::Restore { memory } => {
                self.memory = memory
                    .as_deref()
                    .map(Memory::restore)
                    .transpose()?
                    .unwrap_or_default();
                self.run = None;
            }
            Command::Save => return Ok(Turn::Report(self.memory.save().into())),
            Command::Tidy => self.memory.world.tidy(&self.memory.state),
            Command::Inspect => return Ok(Turn::Report(report::memory(&self.memory))),
            Command::Plan(choices) => {
                return self.start(|context| {
                    Run::new(
                        caisson_engine::plan(context, choices.into()),
                        |planned| match planned {
                            Ok(planned) => report::warned(&planned.plan, &planned.plan.warnings),
                            Err(error) => report::failure(&error),
                        },
                    )
                });
            }
            Command::Graph => {
                return self
                    .start(|context| Run::new(caisson_engine::graph(context), report::outcome));
            }
            Command::Apply(choices) => {
                let options = ApplyOptions {
                    plan: choices.into(),
                    saved: None,
                };
                return self.start(|context| {
                    Run::new(caisson_engine::apply(context, options), report::applied)
                });
            }
            Command::Step { calls, faults } => {
                self.run
                    .as_mut()
                    .ok_or(SessionError::Idle)?
                    .allow(calls.unwrap_or(u64::MAX), faults);
                return self.resume(Vec::new());
            }
            Command::Drift => {
                return self
                    .start(|context| Run::new(caisson_engine::drift(context), report::outcome));
            }
            Command::Lock => {
                return self.start(|context| {
                    Run::new(
                        caisson_engine::lock(context, locking(false)),
                        report::outcome,
                    )
                });
            }
            Command::Rollback { force } => {
                return self.start(|context| {
                    Run::new(
                        caisson_engine::rollback(context, locking(force)),
                        report::outcome,
                    )
                });
            }
            Command::Edit {
                object,
                path,
                value,
            } => {
                let thing = self.thing(&object)?;
                if !path
                    .parse::<FieldPath>()
                    .is_ok_and(|path| thing.edit(&path, value.into()))
                {
                    return Err(SessionError::NoField(path));
                }
            }
            Command::Remove { object } => drop(self.memory.world.remove(&object)),
            Command::Hide { object, hidden } => self.thing(&object)?.hidden = hidden,
        }
        Ok(Turn::Report(Json::Null))
    }

    pub fn resume(&mut self, answers: Vec<Answer>) -> Result<Turn, SessionError> {
        let run = self.run.as_mut().ok_or(SessionError::Idle)?;
        if answers.len() != run.open_questions() {
            return Err(SessionError::Unanswered);
        }
        run.take(answers, &mut self.memory);
        let (phase, mut report) = match run.proceed(&mut self.memory) {
            Stop::Questions(questions) => return Ok(Turn::Questions(questions)),
            Stop::Paused => ("paused", report::warned((), &[])),
            Stop::Crashed => ("crashed", report::warned((), &[])),
            Stop::Finished(report) => ("finished", report),
        };
        report["phase"] = json!(phase);
        report["progress"] = run.progress();
        self.run.take_if(|_| phase != "paused");
        Ok(Turn::Report(report))
    }

    fn start(&mut self, command: impl FnOnce(Context) -> Run) -> Result<Turn, SessionError> {
        if self.run.is_some() {
            return Err(SessionError::Busy);
        }
        self.run = Some(command(context(
            self.project.clone(),
            (self.new_evaluator)(),
            &self.memory.state,
        )));
        self.resume(Vec::new())
    }

    fn thing(&mut self, name: &Name) -> Result<&mut Thing, SessionError> {
        self.memory
            .world
            .get_mut(name)
            .ok_or(SessionError::NoObject)
    }
}

pub(crate) fn context(
    project: Rc<Project>,
    evaluator: Box<dyn Evaluator>,
    state: &Snapshot,
) -> Context {
    // Tokens derive from the seed, and must differ from those of every earlier apply.
    let seed = Sha256::digest(state.serial.to_le_bytes()).into();
    let settings = Settings::new(seed, Fingerprinter::new(b"simulator"));
    Context {
        project,
        evaluator,
        snapshot: state.clone(),
        settings,
    }
}

fn locking(force: bool) -> LockOptions {
    let mut options = LockOptions::default();
    (options.who, options.force) = ("you".to_owned(), force);
    options
}

impl From<Choices> for PlanOptions {
    fn from(
        Choices {
            destroy,
            replace,
            allow_replace,
        }: Choices,
    ) -> Self {
        Self {
            destroy,
            replace,
            allow_replace,
            ..Self::default()
        }
    }
}

//! Carries out the page's commands, one at a time.

use std::rc::Rc;

use caisson_engine::commands::{self, Context};
use caisson_engine::protocol::Machine;
use caisson_engine::{ApplyOptions, LockOptions, Project};
use caisson_model::FieldPath;
use caisson_model::values::Evaluator;
use caisson_world::{Memory, Mentions, ObjectKey, Run, SimulatedObject, Stop};
use serde_json::{Value as Json, json};

use crate::command::Command;
use crate::error::SessionError;
use crate::folder::Folder;
use crate::protocol::{Answer, Turn};
use crate::report;

/// One open scenario: a stack's files, its state and its simulated world.
pub struct Simulator {
    new_evaluator: Box<dyn Fn() -> Box<dyn Evaluator>>,
    project: Rc<Project>,
    memory: Memory,
    /// The command that waits for answers, or the apply that is paused.
    run: Option<Run<Json>>,
}

impl Simulator {
    /// Each evaluator is used for one command, and must start with no definitions.
    pub fn new(new_evaluator: impl Fn() -> Box<dyn Evaluator> + 'static) -> Self {
        Self {
            new_evaluator: Box::new(new_evaluator),
            project: Folder::default().project(),
            memory: Memory::default(),
            run: None,
        }
    }

    /// Starts a command. If it gives questions, go on with [`Self::resume`].
    pub fn run(&mut self, command: Command) -> Result<Turn, SessionError> {
        match command {
            Command::Open(folder) => self.open(&folder),
            Command::Restore { memory } => self.restore(memory.as_deref())?,
            Command::Save => return Ok(Turn::Report(self.memory.save().into())),
            Command::Inspect => return Ok(Turn::Report(report::memory(&self.memory))),
            Command::Tidy => self.memory.world.tidy(&self.memory.state),
            Command::Plan(choices) => {
                let plan = |context| commands::plan(context, choices.into());
                return self.start(plan, report::planned);
            }
            Command::Apply(choices) => {
                let options = ApplyOptions {
                    plan: choices.into(),
                    saved: None,
                };
                return self.start(|context| commands::apply(context, options), report::applied);
            }
            Command::Step { calls, faults } => {
                let run = self.run.as_mut().ok_or(SessionError::Idle)?;
                run.allow_calls(calls.unwrap_or(u64::MAX), faults);
                return self.resume(Vec::new());
            }
            Command::Graph => return self.start(commands::graph, report::document),
            Command::Drift => return self.start(commands::drift, report::document),
            Command::Lock => {
                let lock = |context| commands::lock(context, lock_options());
                return self.start(lock, report::document);
            }
            Command::Rollback { force } => {
                let mut options = lock_options();
                options.force = force;
                let rollback = |context| commands::rollback(context, options);
                return self.start(rollback, report::document);
            }
            Command::Edit {
                object,
                path,
                value,
            } => self.edit(&object, path, value)?,
            Command::Remove { object } => {
                self.memory.world.remove(&object);
            }
            Command::Hide { object, hidden } => self.object(&object)?.is_hidden = hidden,
        }
        Ok(Turn::Report(Json::Null))
    }

    /// Goes on with a command, given one answer for each of its questions, in order.
    pub fn resume(&mut self, answers: Vec<Answer>) -> Result<Turn, SessionError> {
        let run = self.run.as_mut().ok_or(SessionError::Idle)?;
        if answers.len() != run.unanswered_count() {
            return Err(SessionError::Unanswered);
        }
        run.take_answers(answers, &mut self.memory);
        let stop = run.proceed(&mut self.memory);
        let is_paused = matches!(stop, Stop::Paused);
        let (phase, mut report) = match stop {
            Stop::Questions(questions) => return Ok(Turn::Questions(questions)),
            Stop::Paused => ("paused", report::unfinished()),
            Stop::Crashed => ("crashed", report::unfinished()),
            Stop::Finished(report) => ("finished", report),
        };
        report["phase"] = json!(phase);
        report["progress"] = run.progress();
        if !is_paused {
            self.run = None;
        }
        Ok(Turn::Report(report))
    }

    fn open(&mut self, folder: &Folder) {
        self.memory.world.mentions = Mentions::within(folder.files.values());
        self.project = folder.project();
    }

    fn restore(&mut self, saved: Option<&str>) -> Result<(), SessionError> {
        self.memory = match saved {
            Some(text) => Memory::restore(text)?,
            None => Memory::default(),
        };
        self.run = None;
        Ok(())
    }

    fn start<T: 'static>(
        &mut self,
        command: impl FnOnce(Context) -> Machine<T>,
        report: fn(T) -> Json,
    ) -> Result<Turn, SessionError> {
        if self.run.is_some() {
            return Err(SessionError::Busy);
        }
        let evaluator = (self.new_evaluator)();
        let context = caisson_world::context(self.project.clone(), evaluator, &self.memory.state);
        self.run = Some(Run::new(command(context), report));
        self.resume(Vec::new())
    }

    fn edit(&mut self, key: &ObjectKey, path: String, value: Json) -> Result<(), SessionError> {
        let object = self.object(key)?;
        if let Ok(field) = path.parse::<FieldPath>()
            && object.edit(&field, value.into())
        {
            return Ok(());
        }
        Err(SessionError::NoField(path))
    }

    fn object(&mut self, key: &ObjectKey) -> Result<&mut SimulatedObject, SessionError> {
        self.memory.world.get_mut(key).ok_or(SessionError::NoObject)
    }
}

fn lock_options() -> LockOptions {
    let mut options = LockOptions::default();
    options.who = "you".to_owned();
    options
}

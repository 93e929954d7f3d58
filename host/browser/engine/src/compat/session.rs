//! The session of release 0.1, which can ask a driver for nothing but a diff.

use std::sync::Arc;

use caisson_model::contract::{Call, Reply};
use caisson_model::values::Evaluator;
use caisson_model::{Value, driver, grants, setup, state};
use serde_json::Value as Json;

use crate::command::Command;
use crate::error::SessionError;
use crate::memory::Memory;
use crate::protocol;
use crate::simulator::Simulator;

#[deprecated(note = "use `Simulator`, which also runs drivers that have a catalog")]
pub struct Session {
    simulator: Simulator,
    /// For each question of the last turn, whether it was kept from the host.
    is_withheld: Vec<bool>,
}

#[deprecated(note = "use `protocol::Turn`")]
pub enum Turn {
    /// Give [`Session::resume`] one answer for each question.
    Questions(Vec<Question>),
    Report(Json),
}

#[deprecated(note = "use `protocol::Question`")]
#[derive(Debug)]
pub enum Question {
    Load(setup::DriverSource),
    Diff {
        driver: Arc<grants::DriverSetup>,
        type_name: String,
        prior: Option<Box<driver::Prior>>,
        config: Value,
    },
}

#[deprecated(note = "use `protocol::Answer`")]
#[derive(Debug)]
pub enum Answer {
    Loaded(driver::LoadedDriver),
    Difference(driver::Difference),
    Failed(driver::DriverError),
}

impl Session {
    /// See [`Simulator::new`].
    pub fn new(new_evaluator: impl Fn() -> Box<dyn Evaluator> + 'static) -> Self {
        Self {
            simulator: Simulator::new(new_evaluator),
            is_withheld: Vec::new(),
        }
    }

    pub fn run(&mut self, command: Command) -> Result<Turn, SessionError> {
        self.simulator
            .run(command)
            .and_then(|turn| self.released_turn(turn))
    }

    pub fn resume(&mut self, answers: Vec<Answer>) -> Result<Turn, SessionError> {
        let mut answers: Vec<_> = answers.into_iter().map(current_answer).collect();
        for (position, is_withheld) in self.is_withheld.iter().enumerate() {
            if *is_withheld && position <= answers.len() {
                let reason = "`Session` cannot render charts or manifests; use `Simulator`";
                answers.insert(
                    position,
                    protocol::Answer::of_renderer(Err(reason.to_owned())),
                );
            }
        }
        self.simulator
            .resume(answers)
            .and_then(|turn| self.released_turn(turn))
    }

    /// The released `Question` cannot ask for a rendering, so those are refused here.
    fn released_turn(&mut self, turn: protocol::Turn) -> Result<Turn, SessionError> {
        self.is_withheld.clear();
        let questions = match turn {
            protocol::Turn::Questions(questions) => questions,
            protocol::Turn::Report(report) => return Ok(Turn::Report(report)),
        };
        let mut released = Vec::new();
        for question in questions {
            let is_rendering = matches!(question, protocol::Question::Render(_));
            self.is_withheld.push(is_rendering);
            if !is_rendering {
                released.push(released_question(question));
            }
        }
        if released.is_empty() {
            return self.resume(Vec::new());
        }
        Ok(Turn::Questions(released))
    }
}

impl Memory {
    #[deprecated(note = "use `Memory::from_state`")]
    pub fn of(state: state::Snapshot) -> Self {
        Self::from_state(state.into())
    }
}

fn released_question(question: protocol::Question) -> Question {
    let asked = match question {
        protocol::Question::Load(source) => return Question::Load(source),
        protocol::Question::Call(asked) => asked,
        _ => unreachable!("apart from renderings, the world asks only for code and for calls"),
    };
    let Call::Diff {
        type_name,
        prior,
        config,
    } = asked.call
    else {
        unreachable!("the released `Abilities` cannot offer a catalog, so only diffs are asked");
    };
    Question::Diff {
        driver: Arc::new(Arc::unwrap_or_clone(asked.driver).into()),
        type_name,
        prior: prior.map(|prior| Box::new(prior.into())),
        config,
    }
}

fn current_answer(answer: Answer) -> protocol::Answer {
    match answer {
        Answer::Loaded(loaded) => protocol::Answer::Loaded(loaded.into()),
        Answer::Difference(difference) => protocol::Answer::Reply(Reply::Diff(difference.into())),
        Answer::Failed(error) => protocol::Answer::Failed(error.into()),
    }
}

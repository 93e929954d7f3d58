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
pub struct Session(Simulator);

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
        Self(Simulator::new(new_evaluator))
    }

    pub fn run(&mut self, command: Command) -> Result<Turn, SessionError> {
        self.0.run(command).map(released_turn)
    }

    pub fn resume(&mut self, answers: Vec<Answer>) -> Result<Turn, SessionError> {
        let answers = answers.into_iter().map(current_answer).collect();
        self.0.resume(answers).map(released_turn)
    }
}

impl Memory {
    #[deprecated(note = "use `Memory::from_state`")]
    pub fn of(state: state::Snapshot) -> Self {
        Self::from_state(state.into())
    }
}

fn released_turn(turn: protocol::Turn) -> Turn {
    match turn {
        protocol::Turn::Questions(questions) => {
            Turn::Questions(questions.into_iter().map(released_question).collect())
        }
        protocol::Turn::Report(report) => Turn::Report(report),
    }
}

fn released_question(question: protocol::Question) -> Question {
    let asked = match question {
        protocol::Question::Load(source) => return Question::Load(source),
        protocol::Question::Call(asked) => asked,
        _ => unreachable!("the world asks only for a driver's code and for calls"),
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

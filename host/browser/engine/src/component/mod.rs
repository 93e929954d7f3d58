//! A [`Simulator`] as the component of `wit/simulator`.

#[path = "../../../../sandbox/src/values/convert.rs"]
mod convert;
mod driver;
mod shapes;

#[expect(unsafe_code, reason = "generated bindings")]
mod bindings {
    use super::Component;

    wit_bindgen::generate!({
        path: ["../../../wit/driver-0.2", "../../../wit/values", "../../../wit/simulator"],
        world: "caisson:simulator/simulator",
        generate_all,
    });
    export!(Component with_types_in self);
}

use std::cell::RefCell;

use bindings::caisson::values::{evaluator, types};
use bindings::exports::caisson::simulator::session as wit;
use caisson_model::values::{Answer, Definition, Evaluator, EvaluatorError, Query};

use crate::error::SessionError;
use crate::protocol::Turn;
use crate::simulator::Simulator;

thread_local! {
    static SIMULATOR: RefCell<Simulator> = RefCell::new(Simulator::new(|| {
        evaluator::reset();
        Box::new(ImportedEvaluator)
    }));
}

struct Component;

impl wit::Guest for Component {
    fn run(command: String) -> Result<wit::Turn, String> {
        let command =
            serde_json::from_str(&command).map_err(|error| format!("not a command: {error}"))?;
        wit_turn(SIMULATOR.with_borrow_mut(|simulator| simulator.run(command)))
    }

    fn resume(answers: Vec<wit::Answer>) -> Result<wit::Turn, String> {
        let answers = answers.into_iter().map(driver::answer).collect();
        wit_turn(SIMULATOR.with_borrow_mut(|simulator| simulator.resume(answers)))
    }
}

fn wit_turn(turn: Result<Turn, SessionError>) -> Result<wit::Turn, String> {
    Ok(match turn.map_err(|error| error.to_string())? {
        Turn::Questions(questions) => {
            let questions: Result<_, _> = questions.into_iter().map(driver::question).collect();
            wit::Turn::Questions(questions.map_err(|error| error.message)?)
        }
        Turn::Report(report) => wit::Turn::Report(report.to_string()),
    })
}

/// The `values` component, which the host links to this one.
struct ImportedEvaluator;

impl Evaluator for ImportedEvaluator {
    fn evaluate(
        &mut self,
        definitions: Vec<Definition>,
        queries: Vec<Query>,
    ) -> Result<Vec<Answer>, EvaluatorError> {
        let definitions = convert::definitions(definitions);
        let queries: Vec<_> = queries.into_iter().map(convert::query).collect();
        evaluator::evaluate(&definitions, &queries)
            .into_iter()
            .map(convert::answer)
            .collect()
    }

    fn reset(&mut self) -> Result<(), EvaluatorError> {
        evaluator::reset();
        Ok(())
    }
}

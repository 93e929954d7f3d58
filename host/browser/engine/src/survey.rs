//! Evaluates a stack in the simulated world, for an export to learn where its secrets are.

use std::cell::RefCell;
use std::rc::Rc;

use caisson_engine::{Error, PlanOptions};
use caisson_export::{StackInputs, Survey};
use caisson_model::contract::{Difference, DriverError, ErrorKind, LoadedDriver, Prior};
use caisson_model::records::Snapshot;
use caisson_model::setup::{DriverSetup, DriverSource};
use caisson_model::values::Evaluator;
use caisson_model::{FieldPath, Value};
use serde_json::Value as Json;

use crate::folder::Folder;
use crate::memory::Memory;
use crate::run::{Answer, Question, Run, Stop};
use crate::session;

/// The real components that [`survey`] needs. None of them may be given any rights.
pub trait Components {
    /// Returns a new instance of the `values` component.
    fn evaluator(&self) -> Result<Box<dyn Evaluator>, Error>;

    fn load(&self, source: &DriverSource) -> Result<LoadedDriver, String>;

    /// Returns the fields of this config that the driver's `diff` calls secret.
    fn secret_fields(
        &self,
        driver: &DriverSetup,
        type_name: &str,
        config: &Value,
    ) -> Vec<FieldPath>;
}

/// Does the work of [`caisson_export::Host::survey`], just as the page would plan the stack.
pub fn survey(
    inputs: &StackInputs,
    state: &Snapshot,
    components: &dyn Components,
    survey: &mut Survey,
) -> Result<(), Error> {
    let mut memory = Memory::of(state.clone().into());
    let project = Folder::from(inputs.clone()).project();
    let context = session::context(project, components.evaluator()?, &memory.state);
    // A run shows its result as JSON, so the plan itself is passed out on the side.
    let result = Rc::new(RefCell::new(None));
    let slot = result.clone();
    let machine = caisson_engine::plan(context, PlanOptions::default());
    let mut run = Run::new(machine, move |planned| {
        slot.replace(Some(planned));
        Json::Null
    });
    while let Stop::Questions(questions) = run.proceed(&mut memory) {
        let mut answers = Vec::new();
        for question in questions {
            answers.push(answer(question, components, survey));
        }
        run.take(answers, &mut memory);
    }
    if let Some(planned) = result.take() {
        survey.note_plan(&planned?.plan);
    }
    Ok(())
}

fn answer(question: Question, components: &dyn Components, survey: &mut Survey) -> Answer {
    match question {
        Question::Load(source) => match components.load(&source) {
            Ok(loaded) => {
                survey.note_driver(&loaded.description);
                Answer::Loaded(loaded.into())
            }
            Err(message) => Answer::Failed(DriverError::new(ErrorKind::Other, message).into()),
        },
        Question::Diff {
            driver,
            type_name,
            prior,
            config,
        } => {
            let driver = DriverSetup::from(driver.as_ref().clone());
            let recorded = prior.map(|prior| Prior::from(*prior).object);
            let id = recorded.as_ref().map(|object| &object.id);
            let secret_fields = components.secret_fields(&driver, &type_name, &config);
            survey.note_config(&driver, &type_name, id, &config, &secret_fields);

            // With no change seen, whatever depends on the object gets its recorded outputs.
            let mut no_difference = Difference::default();
            no_difference.outputs = recorded.map(|object| object.outputs).unwrap_or_default();
            Answer::Difference(no_difference.into())
        }
    }
}

impl From<StackInputs> for Folder {
    fn from(inputs: StackInputs) -> Self {
        Self {
            files: inputs.files,
            variables: inputs.variables,
            overrides: inputs.overrides,
        }
    }
}

//! Evaluates a stack in the simulated world, for an export to learn where its secrets are and which
//! catalog entries it needs.

use std::collections::BTreeMap;
use std::convert::identity;
use std::sync::Arc;

use caisson_engine::{Error, PlanOptions, commands};
use caisson_export::{Host, StackInputs, Survey};
use caisson_model::contract::{Call, Difference, DriverError, ErrorKind, LoadedDriver, Reply};
use caisson_model::records::Snapshot;
use caisson_model::rendering::Job;
use caisson_model::setup::{DriverSetup, DriverSource};
use caisson_model::values::Evaluator;
use caisson_model::{Address, FieldPath};
use caisson_world::{Memory, Mentions, Run};

use crate::folder::Folder;
use crate::protocol::{Answer, DriverCall, Question};

/// The real components that [`survey`] needs. None of them may be given any rights.
pub trait Components: Host {
    /// Returns a new instance of the `values` component.
    fn evaluator(&self) -> Result<Box<dyn Evaluator>, Error>;

    fn load(&self, source: &DriverSource) -> Result<LoadedDriver, String>;

    /// Makes a call with the driver opened offline, so that a cache may answer for its catalog.
    fn call(&self, call: DriverCall) -> Result<Reply, DriverError>;
}

/// Does the work of [`Host::survey`], just as the page would plan the stack.
pub fn survey(
    inputs: &StackInputs,
    state: &Snapshot,
    components: &dyn Components,
    survey: &mut Survey,
) -> Result<(), Error> {
    let mut memory = Memory::from_state(state.clone());
    memory.other_stacks.clone_from(&inputs.other_stacks);
    memory.world.mentions = Mentions::within(inputs.files.values());
    let project = Folder::from(inputs.clone()).project();
    let context = caisson_world::context(project, components.evaluator()?, state);
    let mut run = Run::new(commands::plan(context, PlanOptions::default()), identity);
    let mut surveyor = Surveyor {
        components,
        survey,
        codes: BTreeMap::new(),
        called_drivers: BTreeMap::new(),
    };
    let planned = run.finish(&mut memory, |questions| {
        let mut answers = Vec::new();
        for question in questions {
            answers.push(surveyor.answer(question));
        }
        answers
    });
    let Some(planned) = planned else {
        return Err(Error::Internal(
            "the plan for an export did not end".to_owned(),
        ));
    };
    surveyor.survey.note_plan(&planned?.plan);
    surveyor.describe_written_types();
    Ok(())
}

/// Answers a run's questions, and tells the survey what they show.
struct Surveyor<'a, 'state> {
    components: &'a dyn Components,
    survey: &'a mut Survey<'state>,
    codes: BTreeMap<DriverSource, LoadedDriver>,
    called_drivers: BTreeMap<Address, Arc<DriverSetup>>,
}

impl Surveyor<'_, '_> {
    fn answer(&mut self, question: Question) -> Answer {
        let result = match question {
            Question::Load(source) => self.load(source).map(Answer::Loaded),
            Question::Call(asked) => self.call(*asked).map(Answer::Reply),
            Question::Render(job) => Ok(self.render(job)),
            unknown => Err(unknown.refuse()),
        };
        result.unwrap_or_else(Answer::Failed)
    }

    fn load(&mut self, source: DriverSource) -> Result<LoadedDriver, DriverError> {
        let loaded = self.components.load(&source);
        let loaded = loaded.map_err(|message| DriverError::new(ErrorKind::Other, message))?;
        self.survey.note_driver(&loaded);
        self.codes.insert(source, loaded.clone());
        Ok(loaded)
    }

    fn render(&mut self, job: Job) -> Answer {
        let result = self.components.render(&job);
        self.survey.note_rendering(job, result.as_deref().ok());
        Answer::of_renderer(result)
    }

    fn call(&mut self, asked: DriverCall) -> Result<Reply, DriverError> {
        let driver = &asked.driver;
        // Only a setup for the catalog has the whole config.
        if driver.is_offline || !self.called_drivers.contains_key(&driver.name) {
            self.called_drivers
                .insert(driver.name.clone(), driver.clone());
        }
        let (type_name, prior, config) = match asked.call {
            Call::Diff {
                type_name,
                prior,
                config,
            } => (type_name, prior, config),
            Call::DescribeType { type_name } => return self.describe_type(driver, &type_name),
            _ => return self.components.call(asked),
        };
        let diff = Call::Diff {
            type_name: type_name.clone(),
            prior: None,
            config: config.clone(),
        };
        let diff = DriverCall::new(driver.clone(), diff, asked.catalog_entry);
        let secret_fields = match self.components.call(diff) {
            Ok(Reply::Diff(difference)) => difference.secret_config,
            // Any driver that checks a path is refused here, as it has no grants. The fields that
            // its type calls secret are withheld all the same.
            Err(error) if error.kind == ErrorKind::Forbidden => Vec::new(),
            // The diff could have called any field secret.
            _ => vec![FieldPath::default()],
        };
        self.survey
            .note_config(driver, &type_name, prior.as_ref(), &config, &secret_fields);

        // With no change seen, whatever depends on the object gets its recorded outputs.
        let mut no_difference = Difference::default();
        if let Some(prior) = prior {
            no_difference.outputs = prior.object.outputs;
        }
        Ok(Reply::Diff(no_difference))
    }

    fn describe_type(
        &mut self,
        driver: &Arc<DriverSetup>,
        type_name: &str,
    ) -> Result<Reply, DriverError> {
        let call = Call::DescribeType {
            type_name: type_name.to_owned(),
        };
        let result = self
            .components
            .call(DriverCall::new(driver.clone(), call, None));
        match &result {
            Ok(Reply::CatalogEntry(Some(entry))) => self.survey.note_catalog_entry(driver, entry),
            _ => self.survey.note_undescribed_type(type_name),
        }
        result
    }

    /// The plan never asks about the type of a resource that is switched off, but its secret fields
    /// must be known all the same.
    fn describe_written_types(&mut self) {
        for driver in std::mem::take(&mut self.called_drivers).into_values() {
            let Some(code) = self.codes.get(&driver.source).cloned() else {
                continue;
            };
            self.survey.note_driver_block(&driver, &code);
            if !code.abilities.catalog {
                continue;
            }
            for type_name in self.survey.types_to_describe(&driver) {
                if code.description.type_named(&type_name).is_none() {
                    // The survey takes note of a failure, and the plan did not need the type.
                    self.describe_type(&driver, &type_name).ok();
                }
            }
        }
    }
}

impl From<StackInputs> for Folder {
    fn from(inputs: StackInputs) -> Self {
        let mut folder = Self {
            files: inputs.files,
            variables: inputs.variables,
            overrides: inputs.overrides,
        };
        for (path, bytes) in inputs.binary_files {
            folder.add_binary_file(path, &bytes);
        }
        folder
    }
}

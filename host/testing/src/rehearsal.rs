//! Plans or applies one step on the simulated world, and tells what happened without judging it.

use std::convert::identity;
use std::rc::Rc;
use std::sync::Arc;

use caisson_engine::commands::{self, Context};
use caisson_engine::protocol::Machine;
use caisson_engine::testing::{Mocks, examine};
use caisson_engine::{ActionError, ApplyOptions, Error, Plan, PlanOptions, Project};
use caisson_model::Diagnostic;
use caisson_world::{Memory, Run};

use crate::components::{DriverCodes, SharedValues};
use crate::file::model::Step;
use crate::stack_drivers::StackDrivers;

pub(crate) struct Rehearsal<'a> {
    pub step: &'a Step,
    pub project: Rc<Project>,
    pub mocks: Rc<Mocks>,
    pub values: &'a SharedValues,
    pub codes: &'a mut DriverCodes,
    pub drivers: &'a mut StackDrivers,
}

#[derive(Default)]
pub(crate) struct Outcome {
    /// The plan of each round, as far as the step got. Without `apply` there is at most one.
    pub plans: Vec<Arc<Plan>>,
    /// These would make `caisson plan` or `caisson apply` fail. Warnings may be among them.
    pub errors: Vec<Diagnostic>,
    pub failed_assertions: Vec<Diagnostic>,
    /// This is what planning again gave, after an apply that had no error.
    pub next_plan: Option<Plan>,
}

impl Rehearsal<'_> {
    pub(crate) fn run(&mut self, memory: &mut Memory) -> Outcome {
        let mut outcome = Outcome::default();
        if !self.step.applies {
            // Even a plan adds to the world, since it assumes the objects that the stack imports.
            let plan = self.plan(&mut memory.clone(), &mut outcome);
            outcome.plans.extend(plan.map(Arc::new));
            return outcome;
        }
        self.apply(memory, &mut outcome);
        if outcome.errors.is_empty() {
            outcome.next_plan = self.plan(memory, &mut outcome);
        }
        outcome
    }

    /// The assertions see what references would see in this plan.
    fn plan(&mut self, memory: &mut Memory, outcome: &mut Outcome) -> Option<Plan> {
        let assertions = self.step.assertions.clone();
        let machine = examine(self.context(memory), self.options(), assertions);
        let (result, _) = self.finish(machine, memory);
        let examined = match result.and_then(identity) {
            Ok(examined) => examined,
            Err(error) => {
                outcome.errors = diagnostics_of(error);
                return None;
            }
        };
        let plan = examined.plan;
        for note in &plan.failed {
            let message = format!("`{}`: {}", note.resource, note.reason);
            outcome.errors.push(Diagnostic::error(message));
        }
        if !plan.blocked.is_empty() {
            let refusal = Error::Protected(plan.blocked.clone());
            outcome.errors.extend(diagnostics_of(refusal));
        }
        outcome.failed_assertions = examined.failed_assertions;
        Some(plan)
    }

    fn apply(&mut self, memory: &mut Memory, outcome: &mut Outcome) {
        let options = ApplyOptions {
            plan: self.options(),
            saved: None,
        };
        let machine = commands::apply(self.context(memory), options);
        let (result, run) = self.finish(machine, memory);
        outcome.plans = run.plans().to_vec();
        let report = match result {
            Ok(report) => report,
            Err(error) => {
                outcome.errors = diagnostics_of(error);
                return;
            }
        };
        outcome.plans.extend(report.refused);
        for error in &report.errors {
            outcome.errors.push(self.action_error(error, &run));
        }
        if let Some(fatal) = report.fatal {
            outcome.errors.extend(diagnostics_of(fatal));
        }
    }

    fn action_error<T>(&self, failure: &ActionError, run: &Run<T>) -> Diagnostic {
        let ActionError {
            resource,
            action,
            error,
            ..
        } = failure;
        let diagnostic = Diagnostic::error(format!("{action} of `{resource}` failed: {error}"));
        let Ok(address) = resource.parse() else {
            return diagnostic;
        };
        let Some(instance) = self.mocks.instance(&address) else {
            return diagnostic;
        };
        let diagnostic = diagnostic.at(instance.place);
        if instance.has_wait_for && run.has_waited(&address) {
            return diagnostic.help(format!(
                "no simulated object changes by itself, so this wait can never end; under `mocks`, \
                 give `{resource}` the outputs that its `waitFor` waits for"
            ));
        }
        diagnostic
    }

    fn options(&self) -> PlanOptions {
        PlanOptions {
            destroy: self.step.destroys,
            allow_replace: self.step.allow_replace.clone(),
            ..PlanOptions::default()
        }
    }

    fn context(&self, memory: &Memory) -> Context {
        let values = Box::new(self.values.clone());
        let mut context = caisson_world::context(self.project.clone(), values, &memory.state);
        context.mocks = Some(self.mocks.clone());
        context
    }

    fn finish<T: 'static>(
        &mut self,
        machine: Machine<T>,
        memory: &mut Memory,
    ) -> (Result<T, Error>, Run<T>) {
        let mut run = Run::new(machine, identity);
        let result = run.finish(memory, |questions| {
            self.drivers.answer(self.codes, questions)
        });
        let stalled = || Error::Internal("a command on the simulated world did not end".to_owned());
        (result.ok_or_else(stalled), run)
    }
}

fn diagnostics_of(error: Error) -> Vec<Diagnostic> {
    match error {
        Error::Invalid(diagnostics) => diagnostics,
        // The engine's own message goes on to advise a flag, which a test cannot give.
        Error::Protected(blocked) => {
            let mut errors = Vec::new();
            for refused in blocked {
                let (resource, action) = (refused.resource, refused.action);
                let message = format!("`{resource}` is protected, and the plan would {action} it");
                let help = "if that is meant, list its address under the step's `allowReplace`";
                errors.push(Diagnostic::error(message).help(help));
            }
            errors
        }
        other => vec![Diagnostic::error(other.to_string())],
    }
}

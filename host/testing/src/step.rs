//! Judges what happened in a step against what the step expects.

use caisson_engine::testing::{Mock, Mocks, is_named_by};
use caisson_model::{Address, Diagnostic};
use caisson_world::Memory;

use crate::actions::{judge_actions, summary};
use crate::errors::judge_errors;
use crate::file::model::Step;
use crate::rehearsal::Outcome;

pub(crate) struct Verdict {
    /// The step has failed if any of these is an error.
    pub diagnostics: Vec<Diagnostic>,
    /// The world is not as the later steps expect it.
    pub ends_file: bool,
    /// Every instance of the stack was resolved, so a mock that none has used is of no use here.
    pub saw_whole_stack: bool,
}

impl Verdict {
    /// Makes the verdict for a step that has a mistake of its own, and was not run.
    pub(crate) fn not_run(step: &Step, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            diagnostics,
            ends_file: step.applies,
            saw_whole_stack: false,
        }
    }
}

pub(crate) fn judge_step(step: &Step, mocks: &Mocks, outcome: Outcome) -> Verdict {
    let instances = mocks.instances();
    let unexpected = judge_errors(step.error.as_ref(), &outcome.errors);
    let saw_whole_stack = outcome.errors.is_empty()
        && !step.destroys
        && outcome
            .plans
            .last()
            .is_some_and(|plan| plan.deferred.is_empty());
    let mut verdict = Verdict {
        diagnostics: mocks.mistakes(),
        ends_file: step.applies && !unexpected.is_empty(),
        saw_whole_stack,
    };
    // An error that nobody expected is reason enough, and the rest would only follow from it.
    if !unexpected.is_empty() {
        verdict.diagnostics.extend(unexpected);
        return verdict;
    }

    let diagnostics = &mut verdict.diagnostics;
    if saw_whole_stack {
        let addresses: Vec<_> = instances.keys().collect();
        diagnostics.extend(unused_mocks(&step.given.mocks, &addresses));
    }
    if let Some(expected) = &step.actions {
        diagnostics.extend(judge_actions(expected, &outcome.plans, &instances));
    }
    if let Some(plan) = &outcome.next_plan
        && plan.has_changes()
    {
        let failure = Diagnostic::error("after the apply, the same values still plan changes");
        diagnostics.push(failure.at(step.place.clone()).help(summary(plan)));
    }
    diagnostics.extend(outcome.failed_assertions);
    verdict
}

/// Returns a mistake for each mock that stands for none of these instances.
pub(crate) fn unused_mocks(mocks: &[Mock], instances: &[&Address]) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    for Mock { address, place, .. } in mocks {
        if instances.iter().any(|each| is_named_by(each, address)) {
            continue;
        }
        let message = format!("the mock `{address}` matches nothing: there is no such instance");
        let mistake = Diagnostic::error(message).at(place.clone());
        mistakes.push(mistake.help("check its keys, and the `when` and `forEach` of its block"));
    }
    mistakes
}

/// The world gives a free-form output whatever a `waitFor` asks of it, which proves nothing about
/// that condition. So each such wait is pointed out.
pub(crate) fn unmocked_waits(mocks: &Mocks, memory: &Memory) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (address, instance) in mocks.instances() {
        let Some(record) = memory.state.current(&address) else {
            continue;
        };
        let mut invented = memory.world.outputs_invented_for_waits(record);
        invented.retain(|name| !instance.mocked_fields.iter().any(|field| field == name));
        if instance.has_wait_for
            && let Some(output) = invented.first()
        {
            let message = format!("the wait for `{address}` ended on an invented `{output}`");
            let help = format!("to test the condition, give it a real `{output}` under `mocks`");
            warnings.push(Diagnostic::warning(message).at(instance.place).help(help));
        }
    }
    warnings
}

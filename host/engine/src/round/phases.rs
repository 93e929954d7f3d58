//! Runs the phases of one round, each on what the one before has given.

use std::collections::HashMap;

use caisson_model::Diagnostic;

use super::planned_round::Round;
use super::present::{output_changes, present};
use super::saved_plan::SavedPlan;
use crate::plan::advice::explain_lost_outputs;
use crate::plan::decide::{Decided, PlanInputs, decide};
use crate::plan::decisions::UndecidedRecord;
use crate::reports::diagnostics::sort_diagnostics;
use crate::reports::error::{Error, fail_on_errors};
use crate::reports::plan::Plan;
use crate::resolve::graph::Graph;
use crate::schedule::finished::Schedule;
use crate::schedule::order::order_steps;
use crate::schedule::selection::Selection;
use crate::wording::shell_word;

/// With a saved plan, the round does only what both plans agree on.
pub(crate) async fn plan_round(
    inputs: PlanInputs<'_>,
    saved: Option<&SavedPlan>,
) -> Result<(Round, Plan), Error> {
    // Mistakes are gathered from every phase, so that the user sees them all in one run.
    let Decided {
        graph,
        evaluator,
        decisions,
    } = decide(inputs).await?;
    let mut diagnostics = decisions.diagnostics.clone();
    if let Some(saved) = saved {
        saved.check_schemas(&graph).map_err(Error::Stale)?;
        saved
            .check_other_stacks(inputs.session)
            .map_err(Error::Stale)?;
    }

    let order = match order_steps(&graph, &decisions) {
        Ok(order) => order,
        Err(mistakes) => {
            let all = graph.diagnostics().chain(mistakes).chain(diagnostics);
            return Err(Error::Invalid(sort_diagnostics(all)));
        }
    };
    for index in &order.stuck_records {
        diagnostics.push(stuck_record_warning(&decisions.undecided_records[*index]));
    }

    let selection = Selection::new(inputs, &graph, &decisions, &order);
    // By a later round, what a selector named may rightly be gone.
    if inputs.is_first_round {
        diagnostics.extend(selection.check_selectors(inputs.options));
    }
    diagnostics.extend(selection.diagnostics_of_selected_steps());
    let mut statuses = selection.into_statuses();
    let refusals = match saved {
        Some(saved) => saved.restrict(&decisions, &order, &mut statuses),
        None => HashMap::new(),
    };
    let schedule = Schedule::new(order, statuses, refusals);
    let round = Round {
        graph,
        decisions,
        schedule,
        evaluator,
    };

    let (outputs, output_mistakes) = output_changes(inputs, &round);
    diagnostics.extend(output_mistakes);
    let warnings = judge_diagnostics(inputs, &round.graph, diagnostics)?;
    if inputs.session.io.is_interrupted() {
        return Err(Error::Interrupted);
    }
    let plan = Plan {
        outputs,
        warnings,
        ..present(inputs, &round)
    };
    Ok((round, plan))
}

/// Adds the diagnostics of the stack files. Fails if any is an error, and otherwise returns them.
fn judge_diagnostics(
    inputs: PlanInputs<'_>,
    graph: &Graph,
    diagnostics: Vec<Diagnostic>,
) -> Result<Vec<Diagnostic>, Error> {
    if inputs.options.destroy {
        // A config that no longer evaluates must not stand in the way of deleting its object.
        let from_reading_files = inputs.session.project.diagnostics().iter().cloned();
        return fail_on_errors(from_reading_files.chain(diagnostics));
    }
    let mut result = fail_on_errors(graph.diagnostics().chain(diagnostics));
    if let Err(Error::Invalid(diagnostics)) = &mut result {
        explain_lost_outputs(inputs.session, graph, diagnostics);
    }
    result
}

fn stuck_record_warning(undecided: &UndecidedRecord) -> Diagnostic {
    let address = undecided.record.address();
    let word = shell_word(address.as_str());
    Diagnostic::warning(format!(
        "`{address}` stays deferred, as what it waits for needs the identity of its object"
    ))
    .help(format!(
        "choose another name, or first run `caisson destroy --target={word}`"
    ))
}

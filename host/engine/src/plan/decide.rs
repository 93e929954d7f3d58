//! Runs the planning phase from start to end.

use std::collections::HashSet;
use std::rc::Rc;

use caisson_model::Address;
use caisson_model::records::Record;

use super::advice::{warn_of_idle_removed, warn_of_unmoved_siblings};
use super::clashes::{check_identities, check_moves, check_removed, explain_identity_handovers};
use super::containers::keep_occupied_containers;
use super::decisions::Decisions;
use super::leftovers::{DeclaredGuards, LeftoverPlanner};
use super::narrowed_grants::warn_of_types_not_granted;
use super::obstacles::lasting_obstacles;
use super::planner::{NotRenamed, Planner};
use super::renames::check_followers;
use super::visitor::Finding;
use crate::drivers::code::DriverCodes;
use crate::options::PlanOptions;
use crate::recovery::report::Recovery;
use crate::reports::error::Error;
use crate::resolve::evaluator::Evaluator;
use crate::resolve::graph::Graph;
use crate::resolve::guards::Guards;
use crate::resolve::instance::Instance;
use crate::resolve::recorded::resolve_on_records;
use crate::resolve::run::{Resolution, resolve};
use crate::resolve::unresolved::UnresolvedCause;
use crate::session::Session;

/// What one round is planned from.
#[derive(Clone, Copy)]
pub(crate) struct PlanInputs<'i> {
    pub session: &'i Rc<Session>,
    pub codes: &'i Rc<DriverCodes>,
    pub options: &'i PlanOptions,
    pub recovery: &'i Recovery,
    /// The resources that earlier rounds have made or replaced, which `--replace` must not name
    /// again.
    pub renewed: &'i HashSet<Address>,
    pub is_first_round: bool,
}

pub(crate) struct Decided {
    pub graph: Graph,
    pub evaluator: Evaluator,
    pub decisions: Decisions,
}

/// Most mistakes do not fail this. They are left in the graph and the decisions, to be reported
/// together.
pub(crate) async fn decide(inputs: PlanInputs<'_>) -> Result<Decided, Error> {
    let (decided, declared_guards) = if inputs.options.destroy {
        let (decided, guards) = resolve_for_destroy(inputs).await?;
        (decided, Some(guards))
    } else {
        (decide_instances(inputs).await?, None)
    };
    let Decided {
        graph,
        evaluator,
        mut decisions,
    } = decided;

    let leftover_planner = LeftoverPlanner {
        session: inputs.session,
        graph: &graph,
        evaluator: &evaluator,
        decisions: &decisions,
        recovery: inputs.recovery,
        destroying: declared_guards.as_ref(),
    };
    let leftovers = leftover_planner.plan().await;
    decisions.removals = leftovers.removals;
    decisions.undecided_records = leftovers.undecided_records;
    decisions.replays = inputs.recovery.replays.values().cloned().collect();
    explain_identity_handovers(&mut decisions);

    let mut diagnostics = keep_occupied_containers(&mut decisions, inputs.options);
    diagnostics.extend(check_identities(&decisions));
    diagnostics.extend(check_removed(&graph, &decisions));
    if !inputs.options.destroy {
        diagnostics.extend(warn_of_idle_removed(inputs.session, &decisions));
    }
    diagnostics.extend(warn_of_unmoved_siblings(&decisions));
    diagnostics.extend(warn_of_types_not_granted(&decisions));
    for decision in decisions.instances() {
        diagnostics.extend_from_slice(&decision.warnings);
    }
    for removal in &decisions.removals {
        diagnostics.extend(removal.warning.as_deref().cloned());
    }
    decisions.diagnostics.extend(diagnostics);
    decisions
        .node_diagnostics
        .extend(lasting_obstacles(&decisions));
    decisions
        .node_diagnostics
        .extend(check_followers(&graph, &decisions));
    Ok(Decided {
        graph,
        evaluator,
        decisions,
    })
}

/// Walks the stack, planning each instance.
///
/// A new instance that has a record's identity is taken for a rename. Whether the old address is
/// really gone shows only at the end of the walk. Where it is not, the walk is made again.
async fn decide_instances(inputs: PlanInputs<'_>) -> Result<Decided, Error> {
    let PlanInputs {
        session,
        codes,
        options,
        recovery,
        renewed,
        ..
    } = inputs;
    let mut not_renamed = NotRenamed::new();
    let mut earlier_failures = Vec::new();
    loop {
        let planner = Planner::new(session, options, recovery, renewed, &not_renamed);
        let Resolution {
            graph,
            evaluator,
            findings,
        } = resolve(session, codes, &planner).await?;
        let (mut decided, mut failures) = (Vec::new(), Vec::new());
        for finding in findings {
            match finding {
                Finding::Decided(decision) => decided.push(decision),
                Finding::Failed(node, error) => failures.push((node, *error)),
            }
        }
        let mut decisions = Decisions::new(&graph, decided);

        let moves = check_moves(&graph, &decisions);
        if moves.not_renamed.is_empty() {
            decisions.diagnostics = moves.mistakes;
            // What a failure blocked in an earlier walk can keep this one from reaching that
            // failure.
            if failures.is_empty() {
                decisions.diagnostics.extend(earlier_failures);
            }
            decisions.node_diagnostics = failures;
            return Ok(Decided {
                graph,
                evaluator,
                decisions,
            });
        }
        let mut reasons = moves.not_renamed.values().flatten();
        if reasons.any(|unresolved| unresolved.cause == UnresolvedCause::Mistake) {
            earlier_failures.extend(failures.into_iter().map(|(_, error)| error));
        }
        not_renamed.extend(moves.not_renamed);
    }
}

/// `destroy` plans no instance. It resolves the stack only for its drivers and its guards.
async fn resolve_for_destroy(inputs: PlanInputs<'_>) -> Result<(Decided, DeclaredGuards), Error> {
    let guards_of = |instance: Instance, record: Option<&Record>| {
        let settings = &instance.directives.settings;
        if !settings.protected && !settings.retain {
            return None;
        }
        // The record may still be where the resource was moved from.
        let address = record.map_or(&instance.address, Record::address);
        Some((
            address.clone(),
            Guards::new(settings.protected, settings.retain),
        ))
    };
    let Resolution {
        graph,
        evaluator,
        findings,
    } = resolve_on_records(inputs.session, inputs.codes, guards_of).await?;

    let mut decisions = Decisions::new(&graph, []);
    let mut declared_guards = DeclaredGuards::new();
    for written in graph.written_guards() {
        match &written.settings {
            Ok(settings) => {
                declared_guards.insert(
                    written.address.clone(),
                    Guards::new(settings.protected, settings.retain),
                );
            }
            // A misspelt guard must not pass for no guard.
            Err(mistakes) => decisions.diagnostics.extend_from_slice(mistakes),
        }
    }
    declared_guards.extend(findings);
    Ok((
        Decided {
            graph,
            evaluator,
            decisions,
        },
        declared_guards,
    ))
}

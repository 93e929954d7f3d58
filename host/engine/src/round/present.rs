//! Turns a round into the plan that people read, and puts it through the protected gate.

use std::collections::{BTreeMap, HashSet};

use caisson_model::records::Record;
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Value};

use super::planned_round::Round;
use crate::compare::changes::changes_between;
use crate::drivers::driver::Driver;
use crate::gate::check_protected;
use crate::options::PlanOptions;
use crate::plan::decide::PlanInputs;
use crate::plan::decision::{Decision, ReplaceOrder, Work};
use crate::plan::decisions::Removal;
use crate::reports::plan::{Action, ActionKind, DriverChange, Note, Plan, ShownChange};
use crate::resolve::generated::records::is_generated_object;
use crate::resolve::graph::{Declaration, Role};
use crate::resolve::instance::Origin;
use crate::resolve::unresolved::{Unresolved, UnresolvedCause};
use crate::schedule::finished::{Schedule, StepStatus};
use crate::schedule::steps::{Step, apply_step};
use crate::session::Session;

/// Fills in all of the plan but its outputs and warnings.
pub(super) fn present(inputs: PlanInputs<'_>, round: &Round) -> Plan {
    let Round {
        decisions,
        schedule,
        ..
    } = round;
    let mut plan = Plan {
        recovery: inputs.recovery.notes.clone(),
        ..Plan::default()
    };
    for id in schedule.steps_in_plan_order(decisions) {
        match schedule.order.steps.step(id) {
            Step::Apply(node) => present_node(&mut plan, inputs.options, round, node),
            Step::Remove(index) => {
                let removal = &decisions.removals[index];
                add_action(
                    &mut plan,
                    inputs.options,
                    schedule.status(id),
                    removal_action(removal),
                    removal.is_protected,
                );
            }
            Step::Replay(index) => {
                // Otherwise the resource is listed as unresolved, and that says enough.
                if schedule.runs(id) {
                    let record = &decisions.replays[index].intent.record;
                    plan.actions.push(replay_action(record));
                }
            }
            Step::DeleteOld(_) | Step::Undecided(_) | Step::Barrier => {}
        }
    }
    present_unresolved_records(&mut plan, inputs, round);
    for driver in &inputs.session.owed_flushes {
        plan.recovery.push(Note::new(
            driver,
            "this driver has changes from an earlier run to flush",
        ));
    }
    for driver in round.graph.ready_drivers() {
        plan.driver_changes
            .extend(driver_change(inputs.session, driver));
    }
    plan
}

/// Returns how the stack's outputs would change, and the mistakes in them.
pub(super) fn output_changes(
    inputs: PlanInputs<'_>,
    round: &Round,
) -> (Vec<ShownChange>, Vec<Diagnostic>) {
    let (planned, mistakes) = if !inputs.options.destroy {
        round.outputs(inputs.session, |node| round.brings_up_to_date(node))
    } else if inputs.options.is_partial() {
        return (Vec::new(), Vec::new());
    } else {
        (BTreeMap::new(), Vec::new())
    };
    let as_value = |outputs: BTreeMap<_, _>| Value::Map(outputs.into_iter().collect());
    let recorded = inputs.session.state().outputs.clone();
    (
        changes_between(&as_value(recorded), &as_value(planned)),
        mistakes,
    )
}

fn present_node(plan: &mut Plan, options: &PlanOptions, round: &Round, id: NodeId) {
    let status = round.schedule.status(apply_step(id));
    if let Some(decision) = round.decisions.of(id) {
        match instance_action(decision, &round.schedule) {
            Some(action) => add_action(plan, options, status, action, decision.is_protected()),
            None if decision.instance.is_lookup => {}
            None => plan.unchanged += 1,
        }
        return;
    }

    // An unresolved driver shows through the resources that use it.
    let node = &round.graph[id];
    if let Some(unresolved) = &node.unresolved
        && node.role != Role::Driver
        && !options.destroy
    {
        match status {
            StepStatus::NotSelected => {}
            StepStatus::Excluded { reason } => {
                plan.held_back.push(Note::new(&node.address, &**reason))
            }
            StepStatus::Runs | StepStatus::Blocked { .. } => {
                add_unresolved(plan, &node.address, unresolved)
            }
        }
    }
}

fn add_action(
    plan: &mut Plan,
    options: &PlanOptions,
    status: &StepStatus,
    action: Action,
    is_protected: bool,
) {
    match status {
        StepStatus::NotSelected => {}
        StepStatus::Blocked {
            cause: UnresolvedCause::Deferred,
            reason,
        } => plan.deferred.push(Note::new(&action.resource, &**reason)),
        StepStatus::Blocked { reason, .. } | StepStatus::Excluded { reason } => {
            plan.held_back.push(Note::new(&action.resource, &**reason))
        }
        StepStatus::Runs => {
            // An apply refuses any plan that has something in `blocked`.
            if is_protected
                && let Err(blocked) =
                    check_protected(&action.resource, action.action, &options.allow_replace)
            {
                plan.blocked.push(blocked);
            }
            plan.actions.push(action);
        }
    }
}

fn add_unresolved(plan: &mut Plan, address: &Address, unresolved: &Unresolved) {
    let list = match unresolved.cause {
        UnresolvedCause::Deferred => &mut plan.deferred,
        UnresolvedCause::Failed if unresolved.origin == *address => &mut plan.failed,
        UnresolvedCause::Failed | UnresolvedCause::Mistake => &mut plan.held_back,
    };
    list.push(Note::new(address, &unresolved.reason));
}

/// Lists the undecided records and the open intents that have no unresolved node to speak for them.
fn present_unresolved_records(plan: &mut Plan, inputs: PlanInputs<'_>, round: &Round) {
    let decisions = &round.decisions;
    let mut repeated = HashSet::new();
    let of_instances = decisions
        .instances()
        .map(|decision| &decision.repeated_intent);
    for intent in of_instances
        .chain(
            decisions
                .removals
                .iter()
                .map(|removal| &removal.repeated_intent),
        )
        .flatten()
    {
        repeated.insert(intent.record.address());
    }

    let mut by_address = BTreeMap::new();
    for undecided in &decisions.undecided_records {
        by_address.insert(undecided.record.address(), &undecided.unresolved);
    }
    for (address, unresolved) in &inputs.recovery.unsettled {
        // An intent that is sent again shows as an action.
        if !repeated.contains(address) {
            by_address.insert(address, unresolved);
        }
    }

    for (address, unresolved) in by_address {
        let is_listed_as_node = !inputs.options.destroy
            && matches!(
                round.graph.declaration_of(address),
                Declaration::Undecided(_)
            );
        if !is_listed_as_node && inputs.options.selects(address) {
            add_unresolved(plan, address, unresolved);
        }
    }
}

fn instance_action(decision: &Decision, schedule: &Schedule) -> Option<Action> {
    let (action, instance) = (decision.action()?, &decision.instance);
    let replace = schedule.replace_of(instance.node);

    let mut reasons = Vec::new();
    if let Some(from) = decision.moved_from()
        && instance.earlier_addresses.contains(from)
    {
        reasons.push(format!("moved from `{from}`"));
    }
    reasons.extend_from_slice(&decision.reasons);
    reasons.extend_from_slice(schedule.reasons(instance.node));
    if replace.is_some_and(|replace| replace.is_conditional) {
        reasons.push("replaced only if the real value differs".to_owned());
    }
    if let Some(obstacle) = &decision.obstacle {
        reasons.push(format!(
            "its place has to be cleared first, as {}",
            obstacle.error
        ));
    }

    let changes = match decision.work {
        Work::Create => {
            let mut changes = changes_between(&Value::empty_map(), &instance.config);
            changes.extend_from_slice(&decision.additions);
            changes
        }
        _ => decision.changes.clone(),
    };
    Some(Action {
        action,
        resource: instance.address.clone(),
        type_name: instance.full_type(),
        reason: reasons.join("; "),
        moved_from: decision.moved_from().cloned(),
        create_first: replace.is_some_and(|replace| replace.order == ReplaceOrder::CreateFirst),
        conditional: match replace {
            Some(replace) => replace.is_conditional,
            // Such an update only reads the object again, and may find nothing to do.
            None => action == ActionKind::Update && changes.is_empty(),
        },
        changes,
        deposed: false,
        is_generated: instance.origin == Origin::Generated,
    })
}

fn replay_action(record: &Record) -> Action {
    Action {
        action: ActionKind::Create,
        resource: record.address().clone(),
        type_name: record.full_type(),
        changes: changes_between(&Value::empty_map(), &record.config),
        reason: "an interrupted create is sent again as it was; its token keeps the server from \
                 making a second object"
            .to_owned(),
        moved_from: None,
        create_first: false,
        conditional: false,
        deposed: false,
        is_generated: is_generated_object(record),
    }
}

fn removal_action(removal: &Removal) -> Action {
    let record = &removal.old.record;
    Action {
        action: removal.action(),
        resource: record.address().clone(),
        type_name: record.full_type(),
        changes: match &removal.old.live {
            Some(live) => changes_between(&live.config, &Value::empty_map()),
            None => Vec::new(),
        },
        reason: removal.reason.clone(),
        moved_from: None,
        create_first: false,
        conditional: false,
        deposed: record.key.is_deposed(),
        is_generated: is_generated_object(record),
    }
}

/// Returns how a driver's code and grants differ from the last apply, if they do.
fn driver_change(session: &Session, driver: &Driver) -> Option<DriverChange> {
    let state = session.state();
    let recorded = state.drivers.get(&driver.name);
    let old_grants = recorded
        .map(|recorded| recorded.grants.lines())
        .unwrap_or_default();
    let new_grants = driver.settings.grants.lines();
    let change = DriverChange {
        driver: driver.name.clone(),
        old_digest: recorded.map(|recorded| recorded.digest.clone()),
        new_digest: driver.code.loaded.digest.clone(),
        grants_added: lines_missing_from(&old_grants, &new_grants),
        grants_removed: lines_missing_from(&new_grants, &old_grants),
    };
    let has_same_code = change.old_digest.as_ref() == Some(&change.new_digest);
    if has_same_code && change.grants_added.is_empty() && change.grants_removed.is_empty() {
        return None;
    }
    Some(change)
}

fn lines_missing_from(others: &[String], lines: &[String]) -> Vec<String> {
    lines
        .iter()
        .filter(|line| !others.contains(line))
        .cloned()
        .collect()
}

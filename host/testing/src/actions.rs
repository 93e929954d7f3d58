//! Judges plans against a step's `actions`.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_engine::testing::{SeenInstance, is_named_by};
use caisson_engine::{Action, ActionKind, Plan};
use caisson_model::{Address, Diagnostic, nearest};

use crate::file::model::{ExpectedAction, ExpectedActions, Written};

const MOST_LISTED: usize = 20;

/// Returns how the plans differ from what is expected. `plans` are the rounds of one step.
pub(crate) fn judge_actions(
    expected: &Written<ExpectedActions>,
    plans: &[Arc<Plan>],
    instances: &BTreeMap<Address, SeenInstance>,
) -> Vec<Diagnostic> {
    let Some(first_plan) = plans.first() else {
        let message = "the step failed before there was a plan to hold these actions";
        let failure = Diagnostic::error(message).at(expected.place.clone());
        return vec![failure.help("remove `actions` from this step")];
    };
    let expected_actions = match &expected.value {
        ExpectedActions::AtLeast(actions) => actions,
        ExpectedActions::NoChanges if first_plan.has_changes() => {
            let failure = Diagnostic::error("expected no changes, but the plan has some");
            return vec![failure.at(expected.place.clone()).help(summary(first_plan))];
        }
        ExpectedActions::NoChanges => return Vec::new(),
    };

    let mut planned: BTreeMap<&Address, Vec<&Action>> = BTreeMap::new();
    for (address, instance) in instances {
        if !instance.is_lookup {
            planned.insert(address, Vec::new());
        }
    }
    for plan in plans {
        for action in &plan.actions {
            planned.entry(&action.resource).or_default().push(action);
        }
    }
    let last_plan = plans.last().unwrap_or(first_plan);
    let mut failures = Vec::new();
    for Written { value, place } in expected_actions {
        if let Err(failure) = judge_action(value, &planned, last_plan) {
            failures.push(failure.at(place.clone()));
        }
    }
    failures
}

/// `planned` has the actions of every resource, which are none for one that stays as it is.
fn judge_action(
    expected: &ExpectedAction,
    planned: &BTreeMap<&Address, Vec<&Action>>,
    last_plan: &Plan,
) -> Result<(), Diagnostic> {
    let wanted = action_word(expected.kind);
    let failure = |address: &Address, found: &str| {
        Diagnostic::error(format!("expected `{wanted}` for `{address}`, but {found}"))
    };
    for note in &last_plan.deferred {
        if may_be_inside(&expected.address, &note.resource) {
            let found = format!("`{}` is deferred: {}", note.resource, note.reason);
            let help = "add `apply: true`, or mock the outputs that it waits for";
            return Err(failure(&expected.address, &found).help(help));
        }
    }

    let mut has_match = false;
    for (address, actions) in planned {
        if !is_named_by(address, &expected.address) {
            continue;
        }
        has_match = true;
        let is_met = match expected.kind {
            Some(kind) => actions.iter().any(|action| action.action == kind),
            None => actions.is_empty(),
        };
        if is_met {
            continue;
        }
        return Err(match actions.first() {
            Some(action) => failure(address, &format!("the plan has {}", described(action))),
            None => failure(address, "the plan leaves it as it is"),
        });
    }
    if has_match {
        return Ok(());
    }
    let addresses = planned.keys().map(|address| address.as_str());
    let help = match nearest(expected.address.as_str(), addresses) {
        Some(near) => format!("did you mean `{near}`?"),
        None => summary(last_plan),
    };
    Err(failure(&expected.address, "there is no such resource").help(help))
}

/// Returns whether an address in a test file could mean an instance at or inside this address.
fn may_be_inside(written: &Address, outer: &Address) -> bool {
    written.lineage().any(|part| is_named_by(outer, &part))
}

fn action_word(kind: Option<ActionKind>) -> String {
    kind.map_or_else(|| "none".to_owned(), |kind| kind.to_string())
}

/// Words an action with the fields that cause it, as in "`update` (content, mode)".
fn described(action: &Action) -> String {
    let mut causes = Vec::new();
    if !matches!(action.action, ActionKind::Create | ActionKind::Delete) {
        for change in action.changes.iter().take(MOST_LISTED) {
            causes.push(change.path.to_string());
        }
    }
    if causes.is_empty() && !action.reason.is_empty() {
        causes.push(action.reason.clone());
    }
    if causes.is_empty() {
        format!("`{}`", action.action)
    } else {
        format!("`{}` ({})", action.action, causes.join(", "))
    }
}

/// Lists what a plan would do, with one line for each thing.
pub(crate) fn summary(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for action in &plan.actions {
        lines.push(format!("{}: {}", action.resource, described(action)));
    }
    for note in plan.deferred.iter().chain(&plan.recovery) {
        lines.push(format!("{}: {}", note.resource, note.reason));
    }
    for change in &plan.outputs {
        lines.push(format!("the output `{}` changes", change.path));
    }
    if lines.is_empty() {
        return "the plan is empty".to_owned();
    }
    if lines.len() > MOST_LISTED {
        let rest = lines.split_off(MOST_LISTED);
        lines.push(format!("and {} more", rest.len()));
    }
    format!("the plan has:\n{}", lines.join("\n"))
}

//! The scenarios that replace an object, or that try to and must be refused.

use caisson_engine::{ActionKind, ApplyOptions, ApplyReport, Error, Stale};
use caisson_model::Address;
use serde_json::json;

use crate::bench::{STACK_FILE, errors_of};
use crate::check::{Check, ensure, fail};
use crate::trial::{DEPENDENT, Trial, required, with_flag};

pub(super) fn stale_plan(trial: &mut Trial) -> Check {
    trial.start()?;
    let (block, mut options) = trial.replacement();
    options.save = true;
    let saved = trial.bench.plan(&trial.stack_with(block), options)?.saved;

    // `when: true` changes the file, and not what it means.
    let edited = trial.stack_with(&with_flag(block, "when"));
    let options = ApplyOptions {
        saved,
        ..ApplyOptions::default()
    };
    let report = trial.bench.try_apply(&edited, options)?;
    let names_the_file = match &report.fatal {
        Some(Error::Stale(Stale::Inputs(inputs))) => inputs.iter().any(|input| {
            input.name == STACK_FILE && input.plan_fingerprint != input.apply_fingerprint
        }),
        _ => false,
    };
    ensure(
        names_the_file && report.actions.is_empty(),
        format_args!("the plan was not refused as stale: {}", outcome_of(&report)),
    )
}

pub(super) fn replace(trial: &mut Trial) -> Check {
    let block = required(trial.sample.replace.as_ref(), "replace")?;
    let (old, driver) = trial.start()?;
    trial.expect_plan_to(ActionKind::Replace, block)?;
    if trial.apply(block)?.id != old.id {
        driver.expect_gone(&old)?;
    }
    trial.expect_empty_plan(block)
}

pub(super) fn protected_refused(trial: &mut Trial) -> Check {
    let name = &trial.sample.name;
    let report = replace_protected(trial, Vec::new())?;
    // The wording is what is being tested here: it must tell the user how to go on.
    let text = outcome_of(&report);
    let is_helpful = text.contains(&format!("{name} (replace)"))
        && text.contains(&format!("--allow-replace={name}"));
    ensure(
        is_helpful && report.actions.is_empty(),
        format_args!("the gate did not refuse the replacement: {text}"),
    )
}

pub(super) fn protected_allowed(trial: &mut Trial) -> Check {
    let another_name = Address::root().child(DEPENDENT);
    let report = replace_protected(trial, vec![another_name])?;
    if !matches!(report.fatal, Some(Error::Protected(_))) {
        return fail("allowing another name opened the gate");
    }
    let report = replace_protected(trial, vec![trial.address.clone()])?;
    if let Some(errors) = errors_of(&report) {
        return fail(errors);
    }
    let is_replaced = report.replace_id_map.contains_key(&trial.address);
    ensure(is_replaced, "the object was not replaced")
}

/// Protects the object, and then tries to replace it with this `--allow-replace`.
fn replace_protected(trial: &mut Trial, allow_replace: Vec<Address>) -> Check<ApplyReport> {
    trial.apply(&with_flag(&trial.sample.create, "protected"))?;
    let (block, mut plan) = trial.replacement();
    plan.allow_replace = allow_replace;
    let stack = trial.stack_with(&with_flag(block, "protected"));
    trial
        .bench
        .try_apply(&stack, ApplyOptions { plan, saved: None })
}

pub(super) fn replace_cascade(trial: &mut Trial) -> Check {
    let (replacing_block, options) = trial.replacement();
    let dependent = json!({
        "type": format!("{DEPENDENT}.uuid"),
        "config": { "keepers": { "parent": format!("${{{}.id}}", trial.sample.name) } },
    });
    let [before, after] = [&trial.sample.create, replacing_block].map(|block| {
        let mut stack = trial.stack_with(block);
        stack.set(&["resources", DEPENDENT], dependent.clone().into());
        stack
    });
    trial.bench.apply(&before, trial.past_the_gate())?;
    let report = trial.bench.apply(&after, options)?;
    if !report.replace_id_map.contains_key(&trial.address) {
        return fail("the parent was not replaced");
    }
    let dependent = trial.bench.record(&Address::root().child(DEPENDENT))?;
    let kept_id = dependent
        .as_ref()
        .and_then(|record| record.config.field("keepers")?.field("parent")?.as_str());
    ensure(
        kept_id == Some(trial.record()?.id.as_str()),
        "the dependent did not get the new parent's id",
    )
}

fn outcome_of(report: &ApplyReport) -> String {
    errors_of(report).unwrap_or_else(|| "it was applied".into())
}

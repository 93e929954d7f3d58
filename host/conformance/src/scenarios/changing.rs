//! The scenarios that make, update and delete objects.

use caisson_engine::{ActionKind, ApplyOptions};
use caisson_model::contract::Selector;
use caisson_model::records::Record;
use caisson_model::{Address, FieldPath, Map, Value};
use caisson_syntax::Node;
use serde_json::json;

use crate::bench::errors_of;
use crate::check::{Check, ensure, fail, skip};
use crate::direct::{DirectDriver, new_token};
use crate::effects::{check_conflict, check_invalid_create};
use crate::trial::{DEPENDENT, Trial, required, with_flag};

pub(super) fn update(trial: &mut Trial) -> Check {
    let block = required(trial.sample.update.as_ref(), "update")?;
    let (before, _) = trial.start()?;
    trial.expect_plan_to(ActionKind::Update, block)?;
    let after = trial.apply(block)?;
    ensure(after.id == before.id, "the update changed the id")?;
    trial.expect_empty_plan(block)
}

pub(super) fn refresh(trial: &mut Trial) -> Check {
    let block = required(trial.sample.update.as_ref(), "update")?;
    let (created, driver) = trial.start()?;
    let updated = trial.apply(block)?;
    let reads_the_same =
        readable_config(&driver, &created).same_data(&readable_config(&driver, &updated));
    if !driver.has_grants || reads_the_same {
        return skip("`update` changes nothing that can be read back");
    }

    // Undo the update behind the engine's back.
    let object = driver.update(driver.refresh(&updated)?, &created.config)?;
    let Some(live) = driver.read(Selector::Recorded(created.prior_of(object)))? else {
        return fail("`read` does not find the object after an update");
    };
    let refreshed = driver.refresh(&updated)?.object;
    // A driver may give a setting as an output only while the config leaves it out.
    let (mut read_outputs, mut live_outputs) = (refreshed.outputs, live.object.outputs);
    for config in [&created.config, &updated.config] {
        for name in config.as_map().into_iter().flat_map(Map::keys) {
            if read_outputs.field(name).is_none() || live_outputs.field(name).is_none() {
                read_outputs.remove(&FieldPath::key(name).0);
                live_outputs.remove(&FieldPath::key(name).0);
            }
        }
    }
    if !read_outputs.same_data(&live_outputs) {
        return fail("`read` gives the recorded outputs, not the live ones");
    }
    trial.expect_plan_to(ActionKind::Update, block)?;
    trial.apply(block)?;
    trial.expect_empty_plan(block)
}

fn readable_config(driver: &DirectDriver, record: &Record) -> Value {
    let mut config = record.config.clone();
    for path in &driver.resource_type.write_only {
        config.remove(&path.0);
    }
    config
}

pub(super) fn upsert(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    if !driver.resource_type.upsert {
        return skip("the type does not support upsert");
    }
    let before = driver.refresh(&record)?;
    match driver.create(&record.config, &new_token()?) {
        Ok(object) if object.id == record.id => {}
        Ok(twin) => return driver.reject_twin(&record, twin),
        Err(error) => check_conflict(&driver, &before, &error)?,
    }

    let mut forgetting = trial.bench.base.clone();
    forgetting.set(&["removed"], json!([trial.sample.name]).into());
    trial.bench.apply(&forgetting, trial.past_the_gate())?;
    let adopting = with_flag(&trial.sample.create, "adopt");
    match trial.apply(&adopting) {
        Ok(adopted) if adopted.id == record.id => trial.expect_empty_plan(&adopting),
        Ok(_) => driver.reject_twin(&record, record.prior().object),
        Err(failure) => {
            // Nothing records the object any more, so nothing else would delete it. If that fails
            // too, the first failure is the one to report.
            drop(driver.delete(record.prior()));
            Err(failure)
        }
    }
}

pub(super) fn delete(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    trial.remove()?;
    driver.expect_gone(&record)
}

pub(super) fn repeatable_delete(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    let prior = driver.refresh(&record)?;
    trial.remove()?;
    match driver.delete(prior) {
        Ok(()) => Ok(()),
        Err(error) => fail(format!("a second delete fails: {error}")),
    }
}

pub(super) fn one_id_two_scopes(trial: &mut Trial) -> Check {
    let block = required(trial.sample.other_scope.as_ref(), "otherScope")?;
    let (first, driver) = trial.start()?;
    let name = format!("{}-in-other-scope", trial.sample.name);
    let address = Address::root().child(&name);
    let first_alone = trial.stack_with(&trial.sample.create);
    let mut both = first_alone.clone();
    both.set(&["resources", &name], block.clone());
    trial.bench.apply(&both, trial.past_the_gate())?;
    let Some(second) = trial.bench.record(&address)? else {
        return fail("the second object is not in the state");
    };

    let report = trial.bench.apply(&first_alone, trial.past_the_gate())?;
    let mut outcomes = report.actions.iter();
    if outcomes.any(|outcome| outcome.resource == address && outcome.action == ActionKind::Forget) {
        // Nothing records the object any more, so nothing else would delete it.
        driver.delete(second.prior())?;
        return fail(
            "the two count as one object, so removing one left it in place: mark the scope with \
             `id_scope`",
        );
    }
    driver.expect_gone(&second)?;
    if trial.planned_action(&trial.sample.create)?.is_some() {
        return fail("deleting one of the two objects changed the other");
    }
    if first.id != second.id {
        return skip("`otherScope` gave an object with another id");
    }
    Ok(())
}

pub(super) fn invalid(trial: &mut Trial) -> Check {
    let block = required(trial.sample.invalid.as_ref(), "invalid")?;
    let (_, driver) = trial.start()?;
    trial.remove()?;
    let stack = trial.stack_with(block);
    // If the plan refuses the config, the engine never sends a create whose effect could matter.
    let mut leaves_an_object = false;
    if driver.has_grants && trial.planned_action(block).is_ok() {
        leaves_an_object = check_invalid_create(&driver, &evaluated_config(trial, block)?)?;
    }

    let report = trial.bench.try_apply(&stack, ApplyOptions::default())?;
    if errors_of(&report).is_none() {
        return fail("the invalid config was applied");
    }
    if report
        .errors
        .iter()
        .any(|each| each.error.trim().is_empty())
    {
        return fail("an error has no message");
    }
    if leaves_an_object {
        return trial.remove();
    }
    let record = trial.bench.record(&trial.address)?;
    ensure(
        record.is_none(),
        "the invalid config left an object in the state",
    )
}

/// Has the engine work out the references in a block's config, by making it an output of the stack.
fn evaluated_config(trial: &mut Trial, block: &Node) -> Check<Value> {
    let mut stack = trial.bench.base.clone();
    if let Some(config) = block.get("config") {
        stack.set(&["outputs", DEPENDENT], config.clone());
    }
    let report = trial.bench.apply(&stack, trial.past_the_gate())?;
    match report.outputs.get(DEPENDENT) {
        Some(config) => Ok(config.clone()),
        None => fail("the `invalid` config could not be evaluated"),
    }
}

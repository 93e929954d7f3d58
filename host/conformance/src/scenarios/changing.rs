//! The scenarios that make, update and delete objects.

use caisson_engine::{ActionKind, ApplyOptions};
use caisson_model::contract::{ErrorKind, Selector};
use caisson_model::records::Record;
use caisson_model::{Address, Value};
use serde_json::json;

use crate::bench::errors_of;
use crate::check::{Check, ensure, fail, skip};
use crate::direct::{DirectDriver, new_token};
use crate::trial::{Trial, required, with_flag};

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
    if !refreshed.outputs.same_data(&live.object.outputs) {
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
    match driver.create(&record.config, &new_token()?) {
        Ok(object) if object.id == record.id => {}
        Ok(twin) => return driver.reject_twin(&record, twin),
        Err(error) if error.is_refusal(ErrorKind::AlreadyExists) => {}
        Err(error) => {
            return fail(format!(
                "a second create fails, but not as `already-exists`: {error}"
            ));
        }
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
    trial.remove()?;
    let stack = trial.stack_with(block);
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
    let record = trial.bench.record(&trial.address)?;
    ensure(
        record.is_none(),
        "the invalid config left an object in the state",
    )
}

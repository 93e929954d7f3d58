//! The scenario in which a run dies after sending a mutation, and the engine has to find out what
//! became of it.

use std::sync::Arc;
use std::time::SystemTime;

use caisson_model::Value;
use caisson_model::contract::{ErrorKind, FieldChange, Object};
use caisson_model::ids::{ObjectId, Token};
use caisson_model::records::{Change, Intent, Mutation, Record};
use caisson_syntax::Node;

use super::recovery::NOTHING_TO_LOSE;
use crate::check::{Check, ensure, fail, skip};
use crate::direct::{DirectDriver, new_token};
use crate::trial::Trial;

pub(super) fn unknown_outcome(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    if !driver.has_grants {
        return skip(NOTHING_TO_LOSE);
    }
    trial.remove()?;
    lose_a_create(trial, &driver, &record)?;
    if let Some(update) = &trial.sample.update {
        lose_an_update(trial, &driver, update)?;
    }
    Ok(())
}

/// The next apply must end with the object that the lost create made, and no other. `earlier` is
/// the record of an object that had the same config.
fn lose_a_create(trial: &mut Trial, driver: &DirectDriver, earlier: &Record) -> Check {
    let token = new_token()?;
    let lost = driver.create(&earlier.config, &token)?;
    let recovered = check_repeat(driver, earlier, &lost, &token)
        .and_then(|()| apply_after_lost_create(trial, earlier, &token));
    if recovered.as_ref().is_ok_and(|record| record.id == lost.id) {
        return trial.expect_empty_plan(&trial.sample.create);
    }

    // No record has the lost object, so nothing else would delete it.
    driver.delete(earlier.prior_of(lost))?;
    trial.bench.commit(Change::CloseIntent(token))?;
    recovered?;
    fail(
        "the next apply made a second object: `find` must find the first, or the create must be \
         repeatable",
    )
}

/// If a type calls its create repeatable or has a token lifetime, the engine sends it again without a wait.
fn check_repeat(driver: &DirectDriver, record: &Record, first: &Object, token: &Token) -> Check {
    let replays_tokens = driver.resource_type.token_lifetime_ms.is_some();
    if !driver.resource_type.repeatable_create && !replays_tokens {
        return Ok(());
    }
    match driver.create(&record.config, token) {
        Ok(second) if second.id == first.id => Ok(()),
        Ok(twin) => driver.reject_twin(record, twin),
        Err(error) if replays_tokens => fail(format!(
            "the type has a token lifetime, but a create with the same token fails: {error}"
        )),
        Err(error) if error.is_refusal(ErrorKind::AlreadyExists) => Ok(()),
        Err(error) => fail(format!(
            "the create is repeatable, but a repeat fails, and not as `already-exists`: {error}"
        )),
    }
}

fn apply_after_lost_create(
    trial: &mut Trial,
    earlier: &Record,
    token: &Token,
) -> Check<Arc<Record>> {
    let mut unmade = earlier.clone();
    unmade.id = ObjectId::default();
    unmade.outputs = Value::Null;
    unmade.data.clear();
    leave_intent(trial, Intent::new(token.clone(), Mutation::Create, unmade))?;
    trial.apply(&trial.sample.create)
}

/// The edit is taken back after the lost update, so the next apply must undo all that it wrote.
fn lose_an_update(trial: &mut Trial, driver: &DirectDriver, update: &Node) -> Check {
    let updated = trial.apply(update)?;
    let original = trial.apply(&trial.sample.create)?;
    driver.update(driver.refresh(&original)?, &updated.config)?;
    let intent = Intent::new(new_token()?, Mutation::Update, Record::clone(&updated));
    leave_intent(trial, intent)?;
    trial.apply(&trial.sample.create)?;
    trial.expect_empty_plan(&trial.sample.create)?;

    // Under the updated config, the driver reads every field that the lost update wrote.
    let mut prior = driver.refresh(&updated)?;
    prior.applied = original.config.clone();
    let write_only = &driver.resource_type.write_only;
    for FieldChange { path, .. } in driver.diff(Some(&prior), &original.config)?.changes {
        if !write_only.iter().any(|hidden| hidden.overlaps(&path))
            && let Some(live) = prior.object.config.get(&path.0)
            && let Some(written) = updated.config.get(&path.0)
            && live.same_data(written)
        {
            return fail(format!("`{path}` is still as the lost update wrote it"));
        }
    }
    let has_same_id = trial.record()?.id == original.id;
    ensure(has_same_id, "undoing a lost update made a new object")
}

/// Leaves the state as a kill would, just as the call's time runs out.
fn leave_intent(trial: &mut Trial, mut intent: Intent) -> Check {
    intent.deadline_ms = u64::try_from(SystemTime::UNIX_EPOCH.elapsed()?.as_millis())?;
    if intent.mutation == Mutation::Create {
        intent.first_sent_ms = Some(intent.deadline_ms);
    }
    intent.identity_was_free = intent.record.identity.is_some();
    trial.bench.commit(Change::PutIntent(Arc::new(intent)))
}

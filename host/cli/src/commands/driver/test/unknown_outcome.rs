//! The scenario in which a run dies after sending a mutation, and the engine has to find out what
//! became of it.

use std::sync::Arc;
use std::time::SystemTime;

use caisson_engine::Outline;
use caisson_model::Value;
use caisson_model::driver::{ErrorKind, Object, Prior};
use caisson_model::state::{Change, Intent, Mutation, Record};

use super::bench::{Check, Stop, ensure, fail, skip};
use super::direct::{Direct, token};
use super::scenarios::made_twice;
use super::trial::Trial;

pub(super) fn unknown_outcome(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    if !direct.has_grants {
        return skip("the object exists only in state, so a lost reply leaves nothing behind");
    }
    trial.remove()?;
    lose_a_create(trial, &direct, &record)?;
    match &trial.sample.update {
        Some(update) => lose_an_update(trial, &direct, update),
        None => Ok(()),
    }
}

/// The next apply must end with the object that the lost create made, and no other.
fn lose_a_create(trial: &mut Trial, direct: &Direct, earlier: &Record) -> Check {
    let unmade = Record {
        id: String::new(),
        outputs: Value::Null,
        data: String::new(),
        ..earlier.clone()
    };
    let token = token();
    let lost = direct.create(&earlier.config, &token)?;
    let found = check_repeat(direct, earlier, &lost, &token).and_then(|()| {
        leave_intent(trial, Mutation::Create, unmade, &token)?;
        trial.apply(&trial.sample.create)
    });
    if found.as_ref().is_ok_and(|found| found.id == lost.id) {
        return trial.expect_plan(&trial.sample.create, None);
    }
    // No record has the lost object, so nothing else would delete it.
    direct.delete(Prior {
        object: lost,
        ..earlier.prior()
    })?;
    trial.bench.commit(Change::CloseIntent(token))?;
    found?;
    fail(
        "the next apply made a second object: `find` must find the first, or the create must be \
         repeatable",
    )
}

/// A type that calls its create repeatable has it sent again without a wait.
fn check_repeat(direct: &Direct, record: &Record, first: &Object, token: &str) -> Check {
    let schema: serde_json::Value = serde_json::from_str(&direct.resource_type.config_schema)?;
    if schema["x-repeatable-create"] != true {
        return Ok(());
    }
    match direct.create(&record.config, token) {
        Ok(second) if second.id == first.id => Ok(()),
        Ok(second) => made_twice(direct, record, second),
        Err(error) if error.kind == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => fail(format!(
            "the create is repeatable, but a repeat fails, and not as `already-exists`: {error}"
        )),
    }
}

/// The edit is taken back after the lost update, so the next apply must undo all that it wrote.
fn lose_an_update(trial: &mut Trial, direct: &Direct, update: &Outline) -> Check {
    let updated = trial.apply(update)?;
    let original = trial.apply(&trial.sample.create)?;
    direct.update(direct.refresh(&original)?, &updated.config)?;
    leave_intent(trial, Mutation::Update, Record::clone(&updated), &token())?;
    trial.apply(&trial.sample.create)?;
    trial.expect_plan(&trial.sample.create, None)?;

    // Under the updated config, the driver reads every field that the lost update wrote.
    let mut prior = direct.refresh(&updated)?;
    prior.applied = original.config.clone();
    let is_readable = |path: &&_| {
        !direct
            .resource_type
            .write_only
            .iter()
            .any(|hidden| hidden.overlaps(path))
    };
    let changes = direct.diff(Some(&prior), &original.config)?.changes;
    let left: Vec<_> = changes
        .iter()
        .map(|change| &change.path)
        .filter(is_readable)
        .collect();
    let still_updated = |path: &&&caisson_model::FieldPath| {
        let (live, written) = (
            prior.object.config.get(&path.0),
            updated.config.get(&path.0),
        );
        live.zip(written)
            .is_some_and(|(live, written)| live.same_data(written))
    };
    match left.iter().find(still_updated) {
        Some(path) => Err(Stop::Failed(format!(
            "`{path}` is still as the lost update wrote it"
        ))),
        None => ensure(
            trial.record()?.id == original.id,
            "undoing a lost update made a new object",
        ),
    }
}

/// Leaves the state as a kill would, just as the call's time runs out.
fn leave_intent(trial: &mut Trial, mutation: Mutation, record: Record, token: &str) -> Check {
    let deadline_ms = u64::try_from(SystemTime::UNIX_EPOCH.elapsed()?.as_millis())?;
    let identity_was_free = record.identity.is_some();
    let intent = Intent {
        token: token.to_owned(),
        mutation,
        record,
        identity_was_free,
        operation: None,
        deadline_ms,
    };
    trial.bench.commit(Change::PutIntent(Arc::new(intent)))
}

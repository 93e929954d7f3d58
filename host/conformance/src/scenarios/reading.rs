//! The scenarios that read and diff an object, and leave it as it is.

use caisson_model::contract::{ErrorKind, Prior, Selector};
use caisson_model::{Address, FieldPath, Map, Value};

use crate::check::{Check, ensure, fail, skip};
use crate::trial::Trial;

pub(super) fn empty_plan(trial: &mut Trial) -> Check {
    trial.start()?;
    trial.expect_empty_plan(&trial.sample.create)
}

pub(super) fn reads_agree(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    let first = driver.refresh(&record)?.object;
    let second = driver.refresh(&record)?.object;
    if first.id != record.id || second.id != record.id {
        return fail("`read` gives another id than the recorded one");
    }
    expect_agreement("config", &first.config, &second.config)?;
    expect_agreement("outputs", &first.outputs, &second.outputs)
}

fn expect_agreement(part: &str, first: &Value, second: &Value) -> Check {
    ensure(
        first.same_data(second),
        format_args!("two reads disagree on the {part}: {first}, then {second}"),
    )
}

pub(super) fn outputs_resolve(trial: &mut Trial) -> Check {
    let (first_record, _) = trial.start()?;
    let name = &trial.sample.name;
    let keys = first_record
        .outputs
        .as_map()
        .into_iter()
        .flat_map(Map::keys);
    let keys: Vec<_> = keys
        .filter(|key| Address::is_valid_name(key) && *key != "id")
        .collect();
    let mut stack = trial.stack_with(&trial.sample.create);
    let mut set_output =
        |key: &str, text: String| stack.set(&["outputs", key], text.as_str().into());
    set_output("id", format!("${{{name}.id}}/api"));
    for key in &keys {
        set_output(key, format!("${{{name}.{key}}}"));
    }
    let outputs = trial.bench.apply(&stack, trial.past_the_gate())?.outputs;

    let record = trial.record()?;
    let expect_output = |key: &str, expected: &Value| {
        let resolved = outputs.get(key).unwrap_or(&Value::Null);
        ensure(
            resolved.same_data(expected),
            format_args!("`{name}.{key}` is {resolved}, unlike the record"),
        )
    };
    for key in keys {
        expect_output(key, record.outputs.field(key).unwrap_or(&Value::Null))?;
    }
    expect_output("id", &format!("{}/api", record.id).as_str().into())?;

    let dangling = format!("${{{name}-missing.id}}");
    stack.set(&["outputs", "id"], dangling.as_str().into());
    let planned = trial.bench.plan(&stack, trial.past_the_gate());
    ensure(planned.is_err(), "a reference to no resource was accepted")
}

pub(super) fn diff_marks(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    let prior = driver.refresh(&record)?;
    let fields = match record.config.as_map() {
        Some(fields) if !fields.is_empty() => fields,
        _ => return skip("the sample's config has no fields"),
    };
    for key in fields.keys() {
        let path = FieldPath::key(key);
        let mut config = record.config.clone();
        config.set(&path.0, Value::Unknown);
        let diff = |prior: Option<&Prior>| match driver.diff(prior, &config) {
            Ok(difference) => Ok(difference.changes),
            Err(error) => fail(format!("`diff` fails while `{path}` is unknown: {error}")),
        };
        diff(None)?;
        let changes = diff(Some(&prior))?;
        if changes.iter().any(|change| change.path.0.is_empty()) {
            return fail("a change has no path");
        }
        ensure(
            changes.iter().any(|change| change.path.overlaps(&path)),
            format_args!("`diff` shows no change in `{path}` although its new value is unknown"),
        )?;
    }
    Ok(())
}

pub(super) fn diff_offline(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    let prior = driver.refresh(&record)?;
    let offline = driver.without_network()?;
    offline.diff(None, &record.config)?;
    offline.diff(Some(&prior), &record.config)?;
    Ok(())
}

pub(super) fn import(trial: &mut Trial) -> Check {
    let (record, driver) = trial.start()?;
    let selector = Selector::ById {
        id: record.id.clone(),
        config: record.config.clone(),
    };
    match driver.read(selector) {
        Ok(Some(found)) if found.object.id == record.id => Ok(()),
        Ok(Some(_)) => fail("reading by id gives an object with another id"),
        Ok(None) if driver.has_grants => fail("reading by id finds nothing"),
        Ok(None) => skip("the object exists only in state"),
        // This is how a driver says that the type cannot be imported.
        Err(error) if error.kind == ErrorKind::Invalid => skip(error),
        Err(error) => fail(error),
    }
}

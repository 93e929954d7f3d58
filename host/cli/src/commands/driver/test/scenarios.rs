//! The conformance scenarios. `docs/testing-drivers.md` says what each one shows.

use caisson_engine::{ActionKind, ApplyOptions, Error, Outline, PlanOptions, Stale};
use caisson_model::driver::{ErrorKind, Object, Prior, Selector};
use caisson_model::state::Record;
use caisson_model::{Address, FieldPath, Value};
use serde_json::json;

use super::bench::{Check, STACK_FILE, Stop, ensure, fail, failure, skip};
use super::direct::{Direct, token};
use super::trial::Trial;
use super::unknown_outcome::unknown_outcome;

type Scenario = fn(&mut Trial) -> Check;

pub(super) const ALL: [(&str, Scenario); 20] = [
    ("empty-plan", empty_plan),
    ("reads-agree", reads_agree),
    ("outputs-resolve", outputs_resolve),
    ("diff-marks", diff_marks),
    ("diff-offline", diff_offline),
    ("import", import),
    ("update", update),
    ("refresh", refresh),
    ("stale-plan", stale_plan),
    ("replace", replace),
    ("protected-refused", protected_refused),
    ("protected-allowed", protected_allowed),
    ("replace-cascade", replace_cascade),
    ("upsert", upsert),
    ("delete", delete),
    ("repeatable-delete", repeatable_delete),
    ("recovery", recovery),
    ("unknown-outcome", unknown_outcome),
    ("one-id-two-scopes", one_id_two_scopes),
    ("invalid", invalid),
];

/// The key of a `random` driver, and the name of its resource, that depends on the sample.
pub(super) const DEPENDENT: &str = "conformance";

fn given<'a>(variant: &'a Option<Outline>, key: &str) -> Check<&'a Outline> {
    variant
        .as_ref()
        .ok_or_else(|| Stop::Skipped(format!("the sample has no `{key}`")))
}

fn with(block: &Outline, key: &str) -> Outline {
    let mut block = block.clone();
    *block.entry(key) = json!(true).into();
    block
}

fn empty_plan(trial: &mut Trial) -> Check {
    trial.start()?;
    trial.expect_plan(&trial.sample.create, None)
}

fn reads_agree(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    let (first, second) = (
        direct.refresh(&record)?.object,
        direct.refresh(&record)?.object,
    );
    ensure(
        first.id == record.id && second.id == record.id,
        "`read` gives another id than the recorded one",
    )?;
    agree("config", &first.config, &second.config)?;
    agree("outputs", &first.outputs, &second.outputs)
}

fn agree(part: &str, first: &Value, second: &Value) -> Check {
    ensure(
        first.same_data(second),
        format_args!("two reads disagree on the {part}: {first}, then {second}"),
    )
}

fn outputs_resolve(trial: &mut Trial) -> Check {
    let (record, _) = trial.start()?;
    let name = &trial.sample.name;
    let keys: Vec<_> = record
        .outputs
        .as_map()
        .iter()
        .flat_map(|all| all.iter())
        .map(|(key, _)| key)
        .collect();
    let keys: Vec<_> = keys
        .into_iter()
        .filter(|key| Address::is_valid_name(key) && *key != "id")
        .collect();
    let mut stack = trial.stack(&trial.sample.create);
    *stack.entry("outputs").entry("id") = json!(format!("${{{name}.id}}/api")).into();
    for key in &keys {
        *stack.entry("outputs").entry(key) = json!(format!("${{{name}.{key}}}")).into();
    }
    let outputs = trial.bench.apply(&stack, trial.allowed())?.outputs;
    let record = trial.record()?;
    let expected = keys
        .iter()
        .map(|&key| (key, record.outputs.field(key).cloned().unwrap_or_default()));
    for (key, expected) in expected.chain([("id", format!("{}/api", record.id).as_str().into())]) {
        let resolved = outputs.get(key).unwrap_or(&Value::Null);
        ensure(
            resolved.same_data(&expected),
            format_args!("`{name}.{key}` is {resolved}, unlike the record"),
        )?;
    }
    *stack.entry("outputs").entry("id") = json!(format!("${{{name}-missing.id}}")).into();
    ensure(
        trial.bench.plan(&stack, trial.allowed()).is_err(),
        "a reference to no resource was accepted",
    )
}

fn diff_marks(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    let prior = direct.refresh(&record)?;
    let Some(fields) = record.config.as_map().filter(|fields| !fields.is_empty()) else {
        return skip("the sample's config has no fields");
    };
    for (key, _) in fields.iter() {
        let (path, mut config) = (FieldPath::key(key), record.config.clone());
        config.set(&path.0, Value::Unknown);
        let failed =
            |error| Stop::Failed(format!("`diff` fails while `{path}` is unknown: {error}"));
        direct.diff(None, &config).map_err(failed)?;
        let changes = direct.diff(Some(&prior), &config).map_err(failed)?.changes;
        ensure(
            changes.iter().all(|change| !change.path.0.is_empty()),
            "a change has no path",
        )?;
        let is_shown = changes.iter().any(|change| change.path.overlaps(&path));
        ensure(
            is_shown,
            format_args!("`diff` shows no change in `{path}` although its new value is unknown"),
        )?;
    }
    Ok(())
}

fn diff_offline(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    let prior = direct.refresh(&record)?;
    let offline = direct.offline()?;
    offline.diff(None, &record.config)?;
    offline.diff(Some(&prior), &record.config)?;
    Ok(())
}

fn import(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    match direct.read(Selector::ById {
        id: record.id.clone(),
        config: record.config.clone(),
    }) {
        Ok(Some(found)) => ensure(
            found.object.id == record.id,
            "reading by id gives an object with another id",
        ),
        Ok(None) if !direct.has_grants => skip("the object exists only in state"),
        Ok(None) => fail("reading by id finds nothing"),
        Err(error) if error.kind == ErrorKind::Invalid => skip(error),
        Err(error) => Err(error.into()),
    }
}

fn update(trial: &mut Trial) -> Check {
    let block = given(&trial.sample.update, "update")?;
    let (before, _) = trial.start()?;
    trial.expect_plan(block, Some(ActionKind::Update))?;
    ensure(
        trial.apply(block)?.id == before.id,
        "the update changed the id",
    )?;
    trial.expect_plan(block, None)
}

fn refresh(trial: &mut Trial) -> Check {
    let block = given(&trial.sample.update, "update")?;
    let (created, direct) = trial.start()?;
    let updated = trial.apply(block)?;
    let readable = |record: &Record| {
        let mut config = record.config.clone();
        direct
            .resource_type
            .write_only
            .iter()
            .for_each(|path| drop(config.remove(&path.0)));
        config
    };
    if !direct.has_grants || readable(&created).same_data(&readable(&updated)) {
        return skip("`update` changes nothing that can be read back");
    }
    let object = direct.update(direct.refresh(&updated)?, &created.config)?;
    let current = direct.read(Selector::Recorded(Prior {
        object,
        ..created.prior()
    }))?;
    let Some(current) = current else {
        return fail("`read` does not find the object after an update");
    };
    let refreshed = direct.refresh(&updated)?.object.outputs;
    ensure(
        refreshed.same_data(&current.object.outputs),
        "`read` gives the recorded outputs, not the live ones",
    )?;
    trial.expect_plan(block, Some(ActionKind::Update))?;
    trial.apply(block)?;
    trial.expect_plan(block, None)
}

fn stale_plan(trial: &mut Trial) -> Check {
    trial.start()?;
    let (block, options) = trial.replacement();
    let saved = trial
        .bench
        .plan(
            &trial.stack(&block),
            PlanOptions {
                save: true,
                ..options
            },
        )?
        .saved;
    let report = trial.bench.attempt(
        &trial.stack(&with(&block, "when")),
        ApplyOptions {
            saved,
            ..Default::default()
        },
    )?;
    let is_named = matches!(&report.fatal, Some(Error::Stale(Stale::Inputs(inputs)))
        if inputs.iter().any(|input| input.name == STACK_FILE && input.plan_fingerprint != input.apply_fingerprint));
    let outcome = failure(&report).unwrap_or_else(|| "it was applied".into());
    ensure(
        is_named && report.actions.is_empty(),
        format_args!("the plan was not refused as stale: {outcome}"),
    )
}

fn replace(trial: &mut Trial) -> Check {
    let block = given(&trial.sample.replace, "replace")?;
    let (old, direct) = trial.start()?;
    trial.expect_plan(block, Some(ActionKind::Replace))?;
    if trial.apply(block)?.id != old.id {
        expect_gone(&direct, &old)?;
    }
    trial.expect_plan(block, None)
}

/// Protects the object, then tries to replace it with this `--allow-replace`.
fn replace_protected(
    trial: &mut Trial,
    allow_replace: Vec<Address>,
) -> Check<caisson_engine::ApplyReport> {
    trial.apply(&with(&trial.sample.create, "protected"))?;
    let (block, options) = trial.replacement();
    let options = ApplyOptions {
        plan: PlanOptions {
            allow_replace,
            ..options
        },
        saved: None,
    };
    trial
        .bench
        .attempt(&trial.stack(&with(&block, "protected")), options)
}

fn protected_refused(trial: &mut Trial) -> Check {
    let name = &trial.sample.name;
    let report = replace_protected(trial, Vec::new())?;
    let text = failure(&report).unwrap_or_else(|| "it was applied".into());
    let is_helpful = text.contains(&format!("{name} (replace)"))
        && text.contains(&format!("--allow-replace={name}"));
    ensure(
        is_helpful && report.actions.is_empty(),
        format_args!("the gate did not refuse the replacement: {text}"),
    )
}

fn protected_allowed(trial: &mut Trial) -> Check {
    let refusal = replace_protected(trial, vec![Address::root().child(DEPENDENT)])?.fatal;
    ensure(
        matches!(refusal, Some(Error::Protected(_))),
        "allowing another name opened the gate",
    )?;
    let report = replace_protected(trial, vec![trial.address.clone()])?;
    failure(&report).map_or(Ok(()), fail)?;
    ensure(
        report.replace_id_map.contains_key(&trial.address),
        "the object was not replaced",
    )
}

fn replace_cascade(trial: &mut Trial) -> Check {
    let (block, options) = trial.replacement();
    let config = json!({ "keepers": { "parent": format!("${{{}.id}}", trial.sample.name) } });
    let [before, after] = [&trial.sample.create, &block].map(|block| {
        let mut stack = trial.stack(block);
        *stack.entry("resources").entry(DEPENDENT) =
            json!({ "type": format!("{DEPENDENT}.uuid"), "config": config }).into();
        stack
    });
    trial.bench.apply(&before, trial.allowed())?;
    let report = trial.bench.apply(&after, options)?;
    ensure(
        report.replace_id_map.contains_key(&trial.address),
        "the parent was not replaced",
    )?;
    let dependent = trial.bench.record(&Address::root().child(DEPENDENT))?;
    let seen = dependent
        .as_ref()
        .and_then(|record| record.config.field("keepers")?.field("parent")?.as_str());
    ensure(
        seen == Some(&trial.record()?.id),
        "the dependent did not get the new parent's id",
    )
}

fn upsert(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    if !direct.resource_type.upsert {
        return skip("the type does not support upsert");
    }
    match direct.create(&record.config, &token()) {
        Err(error) if error.kind == ErrorKind::AlreadyExists => {}
        Err(error) => {
            return fail(format!(
                "a second create fails, but not as `already-exists`: {error}"
            ));
        }
        Ok(object) if object.id == record.id => {}
        Ok(object) => return made_twice(&direct, &record, object),
    }
    let mut forgetting = trial.bench.base.clone();
    *forgetting.entry("removed") = json!([trial.sample.name]).into();
    trial.bench.apply(&forgetting, trial.allowed())?;
    let adopting = with(&trial.sample.create, "adopt");
    // Nothing records the object any more, so nothing else would delete it.
    let adopted = trial
        .apply(&adopting)
        .inspect_err(|_| drop(direct.delete(record.prior())))?;
    if adopted.id != record.id {
        return made_twice(&direct, &record, record.prior().object);
    }
    trial.expect_plan(&adopting, None)
}

pub(super) fn made_twice(direct: &Direct, record: &Record, spare: Object) -> Check {
    direct.delete(Prior {
        object: spare,
        ..record.prior()
    })?;
    fail("one config made two objects")
}

fn expect_gone(direct: &Direct, record: &Record) -> Check {
    let is_gone = !direct.has_grants || direct.read(Selector::Recorded(record.prior()))?.is_none();
    ensure(
        is_gone,
        "`read` still finds the object after it was deleted",
    )
}

fn delete(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    trial.remove()?;
    expect_gone(&direct, &record)
}

fn repeatable_delete(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    let prior = direct.refresh(&record)?;
    trial.remove()?;
    direct
        .delete(prior)
        .or_else(|error| fail(format!("a second delete fails: {error}")))
}

fn recovery(trial: &mut Trial) -> Check {
    let (record, direct) = trial.start()?;
    if !direct.has_grants {
        return skip("the object exists only in state, so a lost reply leaves nothing behind");
    }
    trial.remove()?;
    let token = token();
    let search = Selector::ByConfig {
        config: record.config.clone(),
        token: Some(token.clone()),
    };
    ensure(
        direct.read(search.clone())?.is_none(),
        "reading by config finds an object before it is created",
    )?;
    let lost = direct.create(&record.config, &token)?;
    let outcome = recover(&direct, &record, &lost, &token, search);
    direct.delete(Prior {
        object: lost,
        ..record.prior()
    })?;
    outcome
}

/// Does what the engine would after a crash, and compares that with the reply that was `lost`.
fn recover(
    direct: &Direct,
    record: &Record,
    lost: &Object,
    token: &str,
    search: Selector,
) -> Check {
    direct.discard(&record.config, token)?;
    let is_there = direct
        .read(Selector::Recorded(Prior {
            object: lost.clone(),
            ..record.prior()
        }))?
        .is_some();
    ensure(is_there, "the object is gone after `discard`")?;
    let Some(found) = direct.read(search)? else {
        let again = direct.create(&record.config, token);
        let again = again.or_else(|error| {
            fail(format!(
                "the object is not found by config, and a retry fails: {error}"
            ))
        })?;
        return if again.id == lost.id {
            Ok(())
        } else {
            made_twice(direct, record, again)
        };
    };
    ensure(
        found.object.id == lost.id,
        "reading by config finds an object with another id",
    )?;
    let difference = direct.diff(
        Some(&Prior {
            object: found.object,
            ..record.prior()
        }),
        &record.config,
    )?;
    let is_ours = found.has_token || difference.identity.is_some() && difference.changes.is_empty();
    ensure(
        is_ours,
        "the object would be left in doubt: it needs the token, or an identity and an empty diff",
    )
}

fn one_id_two_scopes(trial: &mut Trial) -> Check {
    let block = given(&trial.sample.other_scope, "otherScope")?;
    let (first, direct) = trial.start()?;
    let name = format!("{}-in-other-scope", trial.sample.name);
    let address = Address::root().child(&name);
    let (alone, mut both) = (
        trial.stack(&trial.sample.create),
        trial.stack(&trial.sample.create),
    );
    *both.entry("resources").entry(&name) = block.clone();
    trial.bench.apply(&both, trial.allowed())?;
    let Some(second) = trial.bench.record(&address)? else {
        return fail("the second object is not in the state");
    };

    let report = trial.bench.apply(&alone, trial.allowed())?;
    if report
        .actions
        .iter()
        .any(|outcome| outcome.resource == address && outcome.action == ActionKind::Forget)
    {
        // Nothing records the object any more, so nothing else would delete it.
        direct.delete(second.prior())?;
        return fail(
            "the two count as one object, so removing one left it in place: mark the scope with \
             `id_scope`",
        );
    }
    expect_gone(&direct, &second)?;
    ensure(
        trial.planned(&trial.sample.create)?.is_none(),
        "deleting one of the two objects changed the other",
    )?;
    if first.id == second.id {
        Ok(())
    } else {
        skip("`otherScope` gave an object with another id")
    }
}

fn invalid(trial: &mut Trial) -> Check {
    let block = given(&trial.sample.invalid, "invalid")?;
    trial.remove()?;
    let report = trial
        .bench
        .attempt(&trial.stack(block), ApplyOptions::default())?;
    ensure(failure(&report).is_some(), "the invalid config was applied")?;
    ensure(
        report
            .errors
            .iter()
            .all(|error| !error.error.trim().is_empty()),
        "an error has no message",
    )?;
    ensure(
        trial.bench.record(&trial.address)?.is_none(),
        "the invalid config left an object in the state",
    )
}

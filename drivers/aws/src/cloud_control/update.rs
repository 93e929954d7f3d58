//! Plans a change to an object, and starts it.

use caisson_sdk::{Diff, Draft, Error, ErrorKind, Path, Prior, Progress, Result, log};
use serde_json::Value;

use super::api::Api;
use super::compare::{self, Difference, Expectation};
use super::default_tags::DefaultTags;
use super::identifier::config_path;
use super::object::{Data, object_of};
use super::operation::{Action, Goal, Operation};
use super::patch::{Edits, property_that_blocks_updates};
use super::promises::promise_lasting_outputs;
use super::update_contents::Contents;

/// Puts the changes from the prior object to the config into the diff.
pub(super) fn plan(
    api: Api<'_>,
    config: &Draft,
    prior: &Prior<Value>,
    diff: &mut Diff,
) -> Result<()> {
    let schema = api.schema;
    check_ignored_positions(api, config.json(), &prior.ignored)?;
    let data = Data::parse(&prior.data);
    let has_been_read = data.is_some();
    let data = data.unwrap_or_default();
    let default_tags = api
        .default_tags(config.json(), &data.default_tags)
        .ignoring(&prior.ignored);
    let are_tags_known = default_tags
        .property()
        .is_some_and(|property| config.is_known(property.name));
    let compares_tags =
        has_been_read && are_tags_known && !default_tags.are_as_seen(&data.default_tags);

    diff.changes.clear();
    if !compares_tags && compare::is_as_read(schema, config.json(), config.unknown(), &prior.live) {
        return Ok(());
    }

    let live = if has_been_read {
        read_for_diff(api, prior)?
    } else {
        prior.live.clone()
    };
    let own_live = without_default_tags(api, prior, &data, &default_tags, &live);
    let wanted = &compare::with_ignored_elements(schema, config.json(), &prior.ignored, &own_live);
    let unknown = config.unknown();
    if wanted != config.json() {
        diff.secret_config.extend(schema.secret_entries(wanted));
    }
    // Without them on both sides, the plan would seem to add the ignored parts.
    let applied = compare::with_ignored_elements(schema, &prior.applied, &prior.ignored, &own_live);
    for difference in
        compare::differences(schema, wanted, unknown, &applied, &data.memory, &own_live)
    {
        if is_ignored(prior, &difference.path) {
            continue;
        }
        let mut change = difference.to_change();
        if difference.is_certain && changes_the_id(api, &difference.path) {
            change.force_new = true;
        }
        diff.changes.push(change);
    }
    if compares_tags {
        diff.changes.extend(default_tags.changes(&live));
    }
    if !diff.changes.is_empty() && !diff.replaces() {
        promise_lasting_outputs(schema, wanted, &prior.outputs, diff);
        let contents = Contents::new(schema, wanted, prior, &data.memory, &own_live);
        let object = format!("the `{}` {:?}", schema.name(), prior.id);
        for note in contents.notes(&object, &diff.changes) {
            log::warn(note);
        }
        let losses = contents.losses(schema, &diff.changes, unknown, &own_live);
        diff.changes.extend(losses);
    }
    Ok(())
}

/// Sends the patch. It is made from a fresh read, since an earlier try may have done some of it.
pub(super) fn start(
    api: Api<'_>,
    prior: &Prior<Value>,
    config: &Value,
    token: &str,
) -> Result<Progress<Value>> {
    let schema = api.schema;
    let Some(found) = api.get(&prior.id).map_err(Error::changed_nothing)? else {
        return Err(Error::transient("AWS does not find the object").changed_nothing());
    };
    let live = found.properties;
    let data = Data::parse(&prior.data).unwrap_or_default();
    let default_tags = api
        .default_tags(config, &data.default_tags)
        .ignoring(&prior.ignored);
    let own_live = without_default_tags(api, prior, &data, &default_tags, &live);

    let config = &compare::with_ignored_elements(schema, config, &prior.ignored, &own_live);
    let contents = Contents::new(schema, config, prior, &data.memory, &own_live);

    let mut edits = Edits::new(schema, own_live.clone());
    let mut has_changes = !default_tags.changes(&live).is_empty();
    for difference in
        compare::differences(schema, config, &[], &prior.applied, &data.memory, &own_live)
    {
        if !is_ignored(prior, &difference.path) {
            check_can_be_patched(api, &difference)?;
            edits.take_from(&contents.properties, &difference.path);
            has_changes = true;
        }
    }
    contents.resend_write_only(&mut edits);
    default_tags.add_on_update(&mut edits, &live);
    let patch = edits.into_patch(&live);

    let expectation =
        Expectation::of_update(schema, config, &prior.applied, &data.memory, &own_live);
    // An earlier try may have done it all, and some removals take no operation.
    if patch.is_empty() || !has_changes {
        let settle = |live: &Value| expectation.judge(schema, live, false).reading;
        return Ok(object_of(schema, &prior.id, &live, &default_tags, settle).into());
    }
    let started = api
        .update(&prior.id, &Value::Array(patch), token)
        .map_err(|error| explain_refusal(api, config, &contents, error))?;
    let goal = Goal {
        expectation,
        default_tag_keys: default_tags.keys().clone(),
    };
    let id = prior.id.clone();
    Ok(Operation::begin(started, Action::Update { id, goal }))
}

/// The record has only the properties that were declared, and the config may now declare others. A
/// diff must answer even with no rights, though, as in the simulator.
fn read_for_diff(api: Api<'_>, prior: &Prior<Value>) -> Result<Value> {
    match api.get(&prior.id) {
        Ok(Some(found)) => Ok(found.properties),
        Ok(None) => Ok(prior.live.clone()),
        Err(error) if error.is_denied() || error.kind == ErrorKind::Unauthorized => {
            Ok(prior.live.clone())
        }
        Err(error) => Err(error),
    }
}

/// A tag that the applied config set stays in, even if a default is now to take its place. The
/// comparison would otherwise find it removed by hand.
fn without_default_tags(
    api: Api<'_>,
    prior: &Prior<Value>,
    data: &Data,
    default_tags: &DefaultTags<'_>,
    live: &Value,
) -> Value {
    let earlier = api.default_tags(&prior.applied, &data.default_tags);
    let keys = default_tags.keys() & earlier.keys();
    DefaultTags::with_keys(api.schema, keys).split(live).0
}

fn is_ignored(prior: &Prior<Value>, path: &Path) -> bool {
    prior
        .ignored
        .iter()
        .any(|ignored| path.starts_with(ignored))
}

/// The engine would fill the ignored place from whichever element AWS happens to have there.
fn check_ignored_positions(api: Api<'_>, config: &Value, ignored: &[Path]) -> Result<()> {
    for path in ignored {
        if let Some(list) = compare::set_entered_by_position(api.schema, config, path) {
            let message = format!(
                "`ignoreChanges` names an element of `{list}` by its position, but that list has \
                 no order; name it by one of its fields, as in `{list}[Key=\"a\"]`, or ignore the \
                 whole list"
            );
            return Err(Error::invalid(message).at(list));
        }
    }
    Ok(())
}

/// A few schemas do not mark all of the identifier as create-only, but an object keeps its id.
fn changes_the_id(api: Api<'_>, path: &Path) -> bool {
    let mut parts = api.schema.primary_identifier.iter();
    parts.any(|part| config_path(part) == *path)
}

/// A plan shows such a difference as an update, because it may be one of spelling alone, and that
/// is no ground for destroying an object.
fn check_can_be_patched(api: Api<'_>, difference: &Difference) -> Result<()> {
    let path = &difference.path;
    if !difference.needs_new_object && !changes_the_id(api, path) {
        return Ok(());
    }
    let message = format!(
        "`{path}` cannot be changed in place, and AWS reports another value for it than the config \
         has, which may only be spelt differently; write it as AWS does, add it to \
         `ignoreChanges`, or apply with `--replace` and this resource's address"
    );
    Err(Error::invalid(message).at(path.clone()).changed_nothing())
}

/// Adds the likely cause. An update that AWS is reported to refuse is tried all the same, since
/// users' reports are no ground for destroying an object.
fn explain_refusal(api: Api<'_>, config: &Value, contents: &Contents, mut error: Error) -> Error {
    if error.kind != ErrorKind::Invalid {
        return error;
    }
    if let Some(advice) = contents.advice_on_refusal() {
        error.message += &format!("; {advice}");
    }
    if let Some(property) = property_that_blocks_updates(api.schema, config) {
        error.message += &format!(
            "; AWS may refuse every update of this object, because it needs `{property}` and will \
             not take it again. If so, apply with `--replace` and this resource's address"
        );
    }
    error
}

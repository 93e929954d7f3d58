//! Plans a change to an object, and starts it.

use caisson_sdk::{Diff, Draft, Error, ErrorKind, Path, Prior, Progress, Result};
use serde_json::Value;

use super::api::Api;
use super::compare::{self, Difference, Expectation};
use super::default_tags::DefaultTags;
use super::identifier::config_path;
use super::object::{Data, object_of};
use super::operation::{Action, Goal, Operation};
use super::patch::{Edits, property_that_blocks_updates};
use super::promises::promise_lasting_outputs;

/// Puts the changes from the prior object to the config into the diff.
pub(super) fn plan(
    api: Api<'_>,
    config: &Draft,
    prior: &Prior<Value>,
    diff: &mut Diff,
) -> Result<()> {
    let schema = api.schema;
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
    let (wanted, unknown) = (config.json(), config.unknown());
    for difference in compare::differences(
        schema,
        wanted,
        unknown,
        &prior.applied,
        &data.memory,
        &own_live,
    ) {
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

    let mut edits = Edits::new(schema, own_live.clone());
    let mut has_changes = !default_tags.changes(&live).is_empty();
    for difference in
        compare::differences(schema, config, &[], &prior.applied, &data.memory, &own_live)
    {
        if !is_ignored(prior, &difference.path) {
            check_can_be_patched(api, &difference)?;
            edits.take_from(config, &difference.path);
            has_changes = true;
        }
    }
    edits.resend_write_only(config);
    default_tags.add_on_update(&mut edits, &live);
    let patch = edits.into_patch(&live);

    let expectation =
        Expectation::of_update(schema, config, &prior.applied, &data.memory, &own_live);
    // An earlier try may have done it all, and some removals take no operation.
    if patch.is_empty() || !has_changes {
        let settle = |live: &Value| expectation.settle(schema, live).reading;
        return Ok(object_of(schema, &prior.id, &live, &default_tags, settle).into());
    }
    let request_token = api
        .update(&prior.id, &Value::Array(patch), token)
        .map_err(|error| explain_blocked_update(api, config, error))?;
    let goal = Goal {
        expectation,
        default_tag_keys: default_tags.keys().clone(),
    };
    let id = prior.id.clone();
    Ok(Operation::begin(request_token, Action::Update { id, goal }))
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

/// The update is tried all the same, since users' reports are no ground for destroying an object.
fn explain_blocked_update(api: Api<'_>, config: &Value, mut error: Error) -> Error {
    if error.kind == ErrorKind::Invalid
        && let Some(property) = property_that_blocks_updates(api.schema, config)
    {
        error.message += &format!(
            "; AWS may refuse every update of this object, because it needs `{property}` and will \
             not take it again. If so, apply with `--replace` and this resource's address"
        );
    }
    error
}

//! Decides how an update says which object it means, once the id is known.

use caisson_json_api::recipe::{IdSource, WriteStyle};

use super::identity::Identity;
use super::notes::Notes;
use super::step::{Input, Role, Step};
use super::steps::Steps;
use super::{names, schemas};
use crate::outline::Outline;

pub(super) fn adjust(steps: &mut Steps, identity: &Identity, outline: &Outline, notes: &mut Notes) {
    if let IdSource::Reply(field) = &identity.source {
        carry_id(steps, field, notes);
    } else if let [name] = &identity.settings()[..]
        && !outline.fields.contains_key(name)
    {
        join_noun(steps, name, outline, notes);
        split_off_rename(steps, name);
    }
    note_described_fields(steps);
}

/// A PUT resets what it is not sent, and that includes the fields that the document lacks.
fn note_described_fields(steps: &mut Steps) {
    // With no schema for reads, nothing tells such a field from one of the server's own.
    if !schemas::has_properties(&steps.shown) {
        return;
    }
    let mut described = Vec::new();
    let bodies = steps.writes().map(|it| &it.body);
    for (name, schema) in bodies.chain([&steps.shown]).flat_map(schemas::properties) {
        schemas::walk(name, &mut schema.clone(), &mut |path, _| {
            described.push(path.to_owned());
        });
    }
    described.retain(|it| !it.contains("[]"));
    described.sort();
    described.dedup();
    for step in steps.all_mut() {
        let is_inferred_put = is_inferred_update(step)
            && step.outline.style.is_none()
            && step.call.style == WriteStyle::Full;
        if is_inferred_put && schemas::has_properties(&step.body) {
            step.call.described = Some(described.clone());
        }
    }
}

/// The overlay has said nothing of what this call sends.
fn is_inferred_update(step: &Step) -> bool {
    step.role == Role::Update
        && step.outline.fields.is_none()
        && step.outline.send_as.is_empty()
        && step.call.with.is_empty()
        && !step.call.edits_list
}

/// An update that goes to the collection would make a second object if its body lacked the id.
/// Another may have to repeat the id of its path, as JSON:API demands.
fn carry_id(steps: &mut Steps, field: &str, notes: &mut Notes) {
    let Some(collection) = steps.get(Role::Create).map(|it| it.call.path.clone()) else {
        return;
    };
    if steps.shown["properties"][field].is_null() || steps.create_input(field).is_some() {
        return;
    }
    for step in steps.all_mut() {
        let body = step.operation.as_ref().and_then(|it| it.body.as_ref());
        let is_json_api = body.is_some_and(|it| it.media_type.contains("vnd.api+json"));
        let repeats_id = is_json_api || schemas::requires(&step.body, field);
        let is_at_collection = step.call.path == collection;
        if !is_inferred_update(step) || !(is_at_collection || repeats_id) {
            continue;
        }
        step.inputs.retain(|it| it.name != field);
        let copied = step.call.fields.get_or_insert_default();
        if !copied.iter().any(|it| it == field) {
            copied.push(field.to_owned());
        }
        if !is_at_collection {
            continue;
        }
        // A POST that also creates takes its body for the whole object.
        if step.call.method == "POST" && step.outline.style.is_none() {
            step.call.style = WriteStyle::Full;
        }
        notes.add(format!(
            "`{}` names no object in its path, so its body carries the `{field}` of a fresh read.",
            step.outline.request
        ));
    }
}

/// A pool's update may call the name `pool`. As a setting of its own, that could move the object
/// away from its id.
fn join_noun(steps: &mut Steps, name: &str, outline: &Outline, notes: &mut Notes) {
    let noun = steps.noun.clone();
    let is_separate = steps.shown.is_null()
        || !steps.shown["properties"][&noun].is_null()
        || steps.create_input(&noun).is_some()
        || outline.fields.contains_key(&noun)
        || super::secrets::is_secret_name(&noun);
    if name != "name" || steps.create_input(name).is_none() || is_separate {
        return;
    }
    for step in steps.all_mut() {
        if !is_inferred_update(step) || step.input(name).is_some() {
            continue;
        }
        let is_noun = |it: &&mut Input| it.name == noun && schemas::is_only(&it.schema, "string");
        if let Some(input) = step.inputs.iter_mut().find(is_noun) {
            input.name = name.to_owned();
            notes.add(format!(
                "An update takes `{name}` as `{noun}`. Its `sendAs` changes that."
            ));
        }
    }
}

/// Returns whether the document calls a field the new value of something, as in "the new name".
pub(super) fn is_described_as_new(input: &Input) -> bool {
    let words = names::words(schemas::description(&input.schema));
    let name = names::fold(&input.place);
    words.windows(2).any(|it| it[0] == "new" && it[1] == name)
}

/// Gives a "new name" a call of its own, which is sent only to rename. A server may refuse a new
/// name that is the old one, or even lose the object over it.
fn split_off_rename(steps: &mut Steps, name: &str) {
    let is_parameter = steps
        .get(Role::Create)
        .is_some_and(|it| names::has_placeholder(&it.call.path, name) && it.input(name).is_none());
    if !is_parameter {
        return;
    }
    let mut renames = Vec::new();
    for step in steps.all_mut() {
        let can_split = is_inferred_update(step)
            && step.call.method == "PATCH"
            && step.call.style == WriteStyle::Merge
            && step.inputs.len() > 1
            && !step.inputs.iter().any(|it| it.is_required);
        if can_split && step.input(name).is_some_and(is_described_as_new) {
            let mut rename = step.clone();
            rename.inputs.retain(|it| it.name == name);
            // Without this, a parameter in a body is taken for a mere repeat of the path's.
            rename.call.send_as.insert(name.to_owned(), name.to_owned());
            step.inputs.retain(|it| it.name != name);
            renames.push(rename);
        }
    }
    for rename in renames {
        steps.add_update(rename);
    }
}

//! Puts secret marks on what a driver answers. A driver can add marks, and cannot take any away.

use std::borrow::Cow;

use caisson_model::contract::{Difference, FieldChange, Object, Prior, ResourceType};
use caisson_model::ids::ObjectId;
use caisson_model::{FieldPath, SECRET_TEXT, Segment, Value};

use crate::compare::secret_marks::copy_secret_marks;
use crate::secrets::{SecretKeys, Secrets, is_secret_at};

/// Marks the fields at these paths. A null is no secret, and marking it would seal a record for
/// nothing.
pub(crate) fn mark_unless_null(value: &mut Value, paths: &[FieldPath]) {
    for FieldPath(path) in paths {
        if value.get(path) != Some(&Value::Null) {
            value.mark_secret_at(path);
        }
    }
}

pub(crate) fn mark_config(resource_type: &ResourceType, config: &mut Value) {
    mark_unless_null(config, &resource_type.secret_config);
}

/// Marks the outputs that are always secret, and those that derive from a secret in this config.
pub(super) fn mark_outputs(resource_type: &ResourceType, outputs: &mut Value, config: &Value) {
    mark_unless_null(outputs, &resource_type.secret_outputs);
    for derivation in &resource_type.derived {
        if derivation
            .inputs
            .iter()
            .any(|input| is_secret_at(config, &input.0))
        {
            outputs.mark_secret_at(&derivation.output.0);
        }
    }
}

/// `config` is one that the object was given, or is about to be given.
pub(crate) fn mark_object(resource_type: &ResourceType, object: &mut Object, config: &Value) {
    mark_config(resource_type, &mut object.config);
    copy_secret_marks(config, &mut object.config);
    mark_outputs(resource_type, &mut object.outputs, config);
    mark_outputs(resource_type, &mut object.outputs, &object.config);

    // The server may echo a secret in a field that no schema marks.
    let secrets = Secrets::of([
        config,
        &object.config,
        &resource_type.outputs_to_mask(&object.outputs),
    ]);
    secrets.mark_in(&mut object.config);
    secrets.mark_in(&mut object.outputs);
    SecretKeys::of([config]).mark_in(&mut object.config);
    SecretKeys::of([config, &object.config]).mark_in(&mut object.outputs);
}

pub(super) fn mark_difference(
    resource_type: &ResourceType,
    difference: &mut Difference,
    desired: &Value,
    prior: Option<&Prior>,
) {
    let mut desired = Cow::Borrowed(desired);
    if !difference.secret_config.is_empty() {
        mark_unless_null(desired.to_mut(), &difference.secret_config);
    }
    let mut configs = vec![&*desired];
    if let Some(prior) = prior {
        configs.extend([&prior.object.config, &prior.applied]);
    }
    let secrets = Secrets::of(configs.iter().copied());
    let secret_keys = SecretKeys::of(configs.iter().copied());

    mark_outputs(resource_type, &mut difference.outputs, &desired);
    secrets.mark_in(&mut difference.outputs);
    secret_keys.mark_in(&mut difference.outputs);

    for change in &mut difference.changes {
        restore_unknowns(change, &desired);
        let mut secret_paths = resource_type
            .secret_config
            .iter()
            .chain(&difference.secret_config);
        let is_secret_field = secret_paths.any(|path| path.overlaps(&change.path))
            || configs
                .iter()
                .any(|config| is_secret_at(config, &change.path.0));
        mark_change(change, is_secret_field, &secrets, &secret_keys);
    }
}

/// A driver gives each side of a change as plain JSON, which cannot say that a leaf is unknown.
fn restore_unknowns(change: &mut FieldChange, desired: &Value) {
    if let Some(field) = desired.get(&change.path.0)
        && field.has_unknown()
    {
        change.new = Some(field.clone());
    } else if desired
        .unknown_paths()
        .iter()
        .any(|unknown| change.path.starts_with(unknown))
    {
        change.new = Some(Value::Unknown);
    }
}

fn mark_change(
    change: &mut FieldChange,
    is_secret_field: bool,
    secrets: &Secrets,
    secret_keys: &SecretKeys<'_>,
) {
    for side in change.old.iter_mut().chain(&mut change.new) {
        if is_secret_field {
            side.mark_secret();
        } else {
            secrets.mark_in(side);
        }
        secret_keys.mark_in(side);
    }
    // A path has no marks, so a secret in it has to be masked here.
    for segment in &mut change.path.0 {
        match segment {
            Segment::Key(key) if is_secret_field && secret_keys.contains(key) => {
                *key = SECRET_TEXT.to_owned()
            }
            Segment::Keyed(_, text) if secrets.appear_in(text) => *text = SECRET_TEXT.to_owned(),
            _ => {}
        }
    }
}

/// Returns whether the id derives from a secret, or holds the text of one.
pub(super) fn is_secret_id(
    resource_type: &ResourceType,
    id: &ObjectId,
    config: &Value,
    outputs: &Value,
) -> bool {
    for derivation in &resource_type.derived {
        if derivation.output == FieldPath::key("id")
            && derivation
                .inputs
                .iter()
                .any(|input| is_secret_at(config, &input.0))
        {
            return true;
        }
    }
    Secrets::of([config, &resource_type.outputs_to_mask(outputs)]).appear_in(id.as_str())
}

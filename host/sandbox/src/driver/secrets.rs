//! Finds the secrets that a call hands to a driver, so that they can be kept out of its messages.

use caisson_model::contract::{Call, Object, Prior, ResourceType, Selector};

use crate::text::Secrets;

/// `resource_type` is the type that the call is about, if that is known.
pub(super) fn note(call: &Call, resource_type: Option<&ResourceType>, secrets: &mut Secrets) {
    // `Call::values` is the complete list. It only remains to tell which of them are outputs.
    let mut outputs = priors(call)
        .into_iter()
        .map(|prior| &prior.object.outputs)
        .peekable();
    for value in call.values() {
        let is_outputs = outputs
            .next_if(|outputs| std::ptr::eq(*outputs, value))
            .is_some();
        match resource_type {
            Some(described) if is_outputs => secrets.add(&described.outputs_to_mask(value)),
            _ => secrets.add(value),
        }
    }
}

/// An error may well quote the object that it left behind, whose secrets the call was never given.
pub(super) fn note_left_behind(
    object: &Object,
    resource_type: Option<&ResourceType>,
    secrets: &mut Secrets,
) {
    let (mut config, mut outputs) = (object.config.clone(), object.outputs.clone());
    if let Some(described) = resource_type {
        for path in &described.secret_config {
            config.mark_secret_at(&path.0);
        }
        for path in &described.secret_outputs {
            outputs.mark_secret_at(&path.0);
        }
    }
    secrets.add(&config);
    secrets.add(&outputs);
}

/// Returns the call's prior objects, in the order in which `Call::values` meets them.
fn priors(call: &Call) -> Vec<&Prior> {
    fn recorded(selector: &Selector) -> Option<&Prior> {
        match selector {
            Selector::Recorded(prior) => Some(prior),
            _ => None,
        }
    }
    match call {
        Call::Diff { prior, .. } => prior.iter().collect(),
        Call::Read { selector, .. } => recorded(selector).into_iter().collect(),
        Call::ReadMany { selectors, .. } => selectors.iter().filter_map(recorded).collect(),
        Call::DiffMany { comparisons, .. } => comparisons
            .iter()
            .filter_map(|comparison| comparison.prior.as_ref())
            .collect(),
        Call::Update { prior, .. }
        | Call::Replace { prior, .. }
        | Call::Delete { prior, .. }
        | Call::StartChangeSets { prior, .. }
        | Call::CleanUpChangeSets { prior, .. }
        | Call::PlanRetention { prior, .. }
        | Call::Retain { prior, .. }
        | Call::Release { prior, .. } => vec![prior],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use caisson_model::{FieldPath, Segment, Value};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_output_of_an_object_that_was_left_behind_is_masked() {
        let mut described = ResourceType::default();
        described.secret_outputs = vec![FieldPath(vec![Segment::Key("key".into())])];
        let outputs = json!({ "key": "made-by-the-server", "name": "ordinary" });
        let object = Object::new("a".into(), Value::empty_map(), outputs.into());
        let mut secrets = Secrets::default();
        note_left_behind(&object, Some(&described), &mut secrets);
        assert_eq!(
            secrets.mask("ordinary made-by-the-server"),
            "ordinary (secret)"
        );
    }
}

//! Keeps ignored fields out of an applied manifest.
//!
//! Applying a field claims it, even with its live value. Yet leaving out a field that is still ours would
//! reset it. So an ignored field is sent for as long as it is ours, and never again once another has taken it.

use caisson_sdk::{Path, Segment};
use serde_json::Value;

pub(crate) fn disclaim(manifest: &mut Value, ignored: &[Path], live: &Value, manager: &str) {
    let mut entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
    let ours = entries.find(|entry| entry["manager"] == manager && entry["operation"] == "Apply");
    let owned = ours.map(|entry| &entry["fieldsV1"]);
    for path in ignored {
        let mut path = path.0.clone();
        if let Some(Segment::Key(key)) = path.first_mut().filter(|first| **first == Segment::Key("stringData".into())) {
            *key = "data".into();
        }
        // These name the object, and are in nobody's set.
        let names = ["name", "namespace"].map(|key| (key, manifest["metadata"].get(key).cloned()));
        if matches!(path.first(), Some(Segment::Key(key)) if key != "apiVersion" && key != "kind") {
            keep_owned(manifest, owned, &path);
        }
        for (key, value) in names {
            value.into_iter().for_each(|value| manifest["metadata"][key] = value);
        }
    }
}

/// Removes what lies at `path` in `value` and is not in the field set `owned`. False means all of `value`.
fn keep_owned(value: &mut Value, owned: Option<&Value>, path: &[Segment]) -> bool {
    match owned {
        None if path.is_empty() => return false,
        // A set with no members stands for the whole value.
        Some(Value::Object(members)) if members.is_empty() => return true,
        _ => {}
    }
    let rest = path.get(1..).unwrap_or_default();
    match value {
        Value::Object(fields) => fields.retain(|key, field| {
            let is_on_path = path.first().is_none_or(|segment| *segment == Segment::Key(key.clone()));
            !is_on_path || keep_owned(field, owned.and_then(|owned| owned.get(format!("f:{key}"))), rest)
        }),
        Value::Array(_) => {
            let chosen = path.first().map(|segment| Path(vec![segment.clone()]).find(value).cloned());
            let Value::Array(elements) = value else { return true };
            elements.retain_mut(|element| {
                let is_on_path = chosen.as_ref().is_none_or(|chosen| chosen.as_ref() == Some(element));
                !is_on_path || {
                    let owned = owned.and_then(|owned| member(owned, element));
                    keep_owned(element, owned, rest)
                }
            });
        }
        _ => {}
    }
    true
}

/// A list element's part of a field set: `k:{"name":"app"}` for a keyed list, `v:"text"` for a set.
fn member<'a>(owned: &'a Value, element: &Value) -> Option<&'a Value> {
    let names_element = |label: &str| match label.split_once(':').map(|(tag, json)| (tag, serde_json::from_str(json))) {
        // A key that the manifest lacks was filled in by the server, as a port's `protocol` is.
        Some(("k", Ok(Value::Object(keys)))) => {
            keys.iter().all(|(key, value)| element.get(key).is_none_or(|given| given == value))
        }
        Some(("v", Ok(value))) => value == *element,
        _ => false,
    };
    owned.as_object()?.iter().find(|(label, _)| names_element(label)).map(|(_, set)| set)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ignored_field_is_sent_only_while_it_is_ours() {
        let containers = json!({r#"k:{"name":"a"}"#: {"f:name": {}, "f:args": {}}});
        let owned = json!({"f:spec": {"f:paused": {}, "f:labels": {"f:ours": {}}, "f:containers": containers}});
        let live = json!({"metadata": {"managedFields": [{"manager": "me", "operation": "Apply", "fieldsV1": owned}]}});
        let container = json!({"name": "a", "image": "theirs", "args": ["x"]});
        let mut manifest = json!({"spec": {
            "replicas": 5, "paused": true, "added": 1, "labels": {"ours": "a", "theirs": "b"}, "containers": [container],
        }});
        let spec = Path::from("spec");
        let container = spec.key("containers").keyed("name", "a");
        let ignored = [
            spec.key("replicas"),
            spec.key("paused"),
            spec.key("labels"),
            container.key("image"),
            container.key("args"),
        ];
        disclaim(&mut manifest, &ignored, &live, "me");
        let kept =
            json!({"paused": true, "added": 1, "labels": {"ours": "a"}, "containers": [{"name": "a", "args": ["x"]}]});
        assert_eq!(manifest, json!({ "spec": kept }));
    }
}

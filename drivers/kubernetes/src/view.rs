//! A live object in the shape that a user writes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use crate::fields::{self, Field};
use crate::manifest::{FORCE_CONFLICTS, LAST_APPLIED, TOKEN, is_aggregated_role, is_secret};
use crate::{blanks, quantity};

/// The fields by which the elements of Kubernetes' lists are usually matched.
pub(crate) const LIST_KEYS: [&str; 4] = ["name", "mountPath", "containerPort", "port"];
/// The maps whose values are quantities.
const QUANTITY_MAPS: [&str; 9] = [
    "limits",
    "requests",
    "hard",
    "capacity",
    "overhead",
    "max",
    "min",
    "default",
    "defaultRequest",
];

/// Drops what only the machinery reads. kubectl's annotation would repeat a Secret's data in the
/// clear.
pub(crate) fn without_bookkeeping(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.retain(|key, _| key != TOKEN && key != LAST_APPLIED);
        }
        metadata.retain(|key, value| {
            key != "annotations" || value.as_object().is_some_and(|all| !all.is_empty())
        });
    }
    object
}

/// Returns all of an object's settings, with a Secret's entries where `config` has them.
pub(crate) fn settings(object: &Value, config: &Value) -> Value {
    let mut object = without_bookkeeping(object.clone());
    let is_secret = is_secret(&object);
    let Some(fields) = object.as_object_mut() else {
        return object;
    };
    fields.remove("status");
    if is_aggregated_role(config) {
        fields.remove("rules");
    }
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, _| {
            !matches!(
                &**key,
                "resourceVersion" | "generation" | "creationTimestamp"
            )
        });
    }
    if is_secret
        && let (Some(Value::Object(data)), Some(keys)) =
            (fields.get_mut("data"), config["stringData"].as_object())
    {
        let decode = |key: &String| {
            let bytes = BASE64_STANDARD.decode(data.remove(key)?.as_str()?).ok()?;
            Some((key.clone(), String::from_utf8_lossy(&bytes).into()))
        };
        let plain: Map<_, _> = keys.keys().filter_map(decode).collect();
        fields.insert("stringData".into(), plain.into());
    }
    object
}

/// Returns the settings that `config` speaks of, in its spelling where they mean the same.
pub(crate) fn as_config(object: &Value, config: &Value) -> Value {
    let mut listed = object.clone();
    drop_unlisted_elements(object, &Field::default(), &mut listed, config);
    let mut projected = project(&settings(&listed, config), config, false);
    if let Some(flag) = config.get(FORCE_CONFLICTS) {
        projected[FORCE_CONFLICTS] = flag.clone();
    }
    if is_aggregated_role(config)
        && let Some(rules) = config.get("rules")
    {
        projected["rules"] = rules.clone();
    }
    projected
}

/// Where an apply merges a list, the elements that the config does not name are someone else's
/// business.
fn drop_unlisted_elements(object: &Value, field: &Field, value: &mut Value, wanted: &Value) {
    match (value, wanted) {
        (Value::Object(entries), Value::Object(wanted)) => {
            for (key, wanted) in wanted {
                if let Some(inner) = entries.get_mut(key) {
                    drop_unlisted_elements(object, &field.key(key), inner, wanted);
                }
            }
        }
        (Value::Array(elements), Value::Array(wanted)) => elements.retain_mut(|element| {
            let Some(label) = fields::element_label(object, field, element) else {
                return true;
            };
            let Some(twin) = wanted
                .iter()
                .find(|twin| fields::names_element(label, twin))
            else {
                return false;
            };
            drop_unlisted_elements(object, &field.child(label), element, twin);
            true
        }),
        _ => {}
    }
}

/// Returns whether the live value is the wanted one, but for defaults and spelling.
pub(crate) fn agrees(live: &Value, wanted: &Value) -> bool {
    project(live, wanted, false) == *wanted || quantity::are_equal(live, wanted)
}

/// The server leaves out most zero values, or puts a default in their place.
pub(crate) fn is_zero(value: &Value) -> bool {
    [
        Value::from(false),
        0.into(),
        "".into(),
        Value::Array(Vec::new()),
    ]
    .contains(value)
}

fn project(live: &Value, wanted: &Value, is_quantity: bool) -> Value {
    match (live, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            let project_field = |(key, wanted): (&String, &Value)| {
                if wanted.is_null() || blanks::is_empty_ca_bundle(fields, key) {
                    return (key.clone(), wanted.clone());
                }
                let is_quantity = is_quantity
                    || key == "sizeLimit"
                    || (wanted.is_object() && QUANTITY_MAPS.contains(&&**key));
                (key.clone(), project(&live[key], wanted, is_quantity))
            };
            fields
                .iter()
                .map(project_field)
                .filter(|(_, value)| !value.is_null())
                .collect::<Map<_, _>>()
                .into()
        }
        (Value::Array(live), Value::Array(wanted)) => {
            let key = list_key(live, wanted);
            let project_element = |(index, element): (usize, &Value)| {
                let twin = key.map_or(wanted.get(index), |key| {
                    wanted.iter().find(|other| other[key] == element[key])
                });
                twin.map_or_else(|| element.clone(), |twin| project(element, twin, false))
            };
            live.iter().enumerate().map(project_element).collect()
        }
        (Value::Null, _) if is_zero(wanted) => wanted.clone(),
        _ if is_quantity && quantity::are_equal(live, wanted) => wanted.clone(),
        _ => live.clone(),
    }
}

/// Returns the field that names each element of both lists.
pub(crate) fn list_key(left: &[Value], right: &[Value]) -> Option<&'static str> {
    LIST_KEYS
        .into_iter()
        .find(|key| is_keyed(left, key) && is_keyed(right, key))
}

fn is_keyed(elements: &[Value], key: &str) -> bool {
    let is_first = |(index, element): (usize, &Value)| {
        elements[..index]
            .iter()
            .all(|other| other[key] != element[key])
    };
    elements.iter().all(|element| element.get(key).is_some())
        && elements.iter().enumerate().all(is_first)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn defaults_and_respelled_quantities_are_no_difference() {
        let config = json!({
            "spec": {
                "paused": false,
                "containers": [{"name": "a", "resources": {"limits": {"cpu": 0.5}}}],
            },
        });
        let container = json!({
            "name": "a",
            "imagePullPolicy": "Always",
            "resources": {"limits": {"cpu": "500m"}},
        });
        let live = json!({
            "metadata": {"uid": "u"},
            "spec": {"replicas": 1, "containers": [container]},
            "status": {},
        });
        assert_eq!(as_config(&live, &config), config);
    }

    #[test]
    fn text_that_only_looks_like_a_quantity_is_compared_as_text() {
        let live = json!({"data": {"max": "1k"}});
        assert_eq!(as_config(&live, &json!({"data": {"max": "1000"}})), live);
    }

    #[test]
    fn a_secret_is_read_back_as_it_was_written() {
        let live = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "data": {"a": "Yg==", "c": "ZA==", "other": "ZQ=="},
        });
        let config = json!({"data": {"c": "old"}, "stringData": {"a": "old", "gone": "old"}});
        assert_eq!(
            as_config(&live, &config),
            json!({"data": {"c": "ZA=="}, "stringData": {"a": "b"}})
        );
    }
}

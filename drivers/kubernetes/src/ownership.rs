//! Changes which fields are ours: an apply claims what it sends, and removes what was ours alone
//! and is not sent.

use caisson_sdk::{Path, Segment};
use serde_json::{Value, json};

use crate::fields::{self, Field, Manager};

/// Keeps ignored fields out of a manifest.
///
/// Applying a field claims it, even with its live value. Yet leaving out a field that is still ours
/// would reset it. So an ignored field is sent for as long as it is ours, and never again once
/// another has taken it.
pub(crate) fn disclaim(manifest: &mut Value, ignored: &[Path], live: &Value, manager: &str) {
    let ours = fields::managers(live).find(|entry| entry.is_applier(manager));
    let owned = ours.and_then(|entry| entry.set_at(&Field::default()));
    for path in ignored {
        let mut path = path.0.clone();
        if let Some(Segment::Key(key)) = path
            .first_mut()
            .filter(|first| **first == Segment::Key("stringData".into()))
        {
            *key = "data".into();
        }
        // These name the object, and are in nobody's set.
        let names = ["name", "namespace"].map(|key| (key, manifest["metadata"].get(key).cloned()));
        if matches!(path.first(), Some(Segment::Key(key)) if key != "apiVersion" && key != "kind") {
            keep_owned(manifest, owned, &path);
        }
        for (key, value) in names {
            if let Some(value) = value {
                manifest["metadata"][key] = value;
            }
        }
    }
}

/// Removes what lies at `path` in `value` and is not in the field set `owned`. False means all of
/// `value`.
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
            let is_on_path = path
                .first()
                .is_none_or(|segment| *segment == Segment::Key(key.clone()));
            !is_on_path
                || keep_owned(
                    field,
                    owned.and_then(|owned| owned.get(format!("f:{key}"))),
                    rest,
                )
        }),
        Value::Array(_) => {
            let chosen = path
                .first()
                .map(|segment| Path(vec![segment.clone()]).find(value).cloned());
            let Value::Array(elements) = value else {
                return true;
            };
            elements.retain_mut(|element| {
                let is_on_path = chosen
                    .as_ref()
                    .is_none_or(|chosen| chosen.as_ref() == Some(element));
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

/// Returns a list element's part of a field set.
fn member<'a>(owned: &'a Value, element: &Value) -> Option<&'a Value> {
    owned
        .as_object()?
        .iter()
        .find(|(label, _)| fields::names_element(label, element))
        .map(|(_, set)| set)
}

/// Keeps the labels and annotations that admission added, which have no manager.
///
/// An apply that gives up our last entry of a map, such as the create's token, would remove the
/// whole map with it.
pub(crate) fn keep_unmanaged_metadata(manifest: &mut Value, live: &Value, manager: &str) {
    for map in ["labels", "annotations"] {
        let field = Field::default().key("metadata").key(map);
        let is_ours = fields::managers(live)
            .any(|entry| entry.is_applier(manager) && entry.set_at(&field).is_some());
        let is_managed =
            |key: &str| fields::managers(live).any(|entry| entry.set_at(&field.key(key)).is_some());
        let mut entries = live["metadata"][map].as_object().into_iter().flatten();
        if is_ours
            && manifest["metadata"][map].is_null()
            && entries.any(|(key, _)| !is_managed(key))
        {
            manifest["metadata"][map] = json!({});
        }
    }
}

/// Returns whether an apply that leaves the field out removes it.
pub(crate) fn is_ours_alone(field: &Field, live: &Value, manager: &str) -> bool {
    let holders: Vec<_> = fields::managers(live)
        .filter(|entry| entry.set_at(field).is_some())
        .collect();
    matches!(holders[..], [only] if only.is_applier(manager))
}

/// Returns a merge patch that makes these fields ours alone and changes no setting. The apply that
/// follows it then removes them, in the same write as the rest of the change.
pub(crate) fn takeover_patch(taken: &[Field], live: &Value, manager: &str) -> Value {
    let mut entries = live["metadata"]["managedFields"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    if !fields::managers(live).any(|entry| entry.is_applier(manager)) {
        entries.push(json!({
            "manager": manager,
            "operation": "Apply",
            "apiVersion": live["apiVersion"],
            "fieldsType": "FieldsV1",
            "fieldsV1": {},
        }));
    }
    for entry in &mut entries {
        let is_ours = Manager::of(entry).is_applier(manager);
        let Some(set) = entry.get_mut("fieldsV1") else {
            continue;
        };
        for field in taken {
            if is_ours {
                add_member(set, &field.labels);
            } else {
                remove_member(set, &field.labels);
            }
        }
    }
    json!({
        "metadata": {
            "resourceVersion": live["metadata"]["resourceVersion"],
            "managedFields": entries,
        },
    })
}

fn add_member(set: &mut Value, labels: &[String]) {
    let (Some(members), Some((label, rest))) = (set.as_object_mut(), labels.split_first()) else {
        return;
    };
    let inner = members.entry(label).or_insert_with(|| json!({}));
    if rest.is_empty() {
        *inner = json!({});
    } else {
        add_member(inner, rest);
    }
}

fn remove_member(set: &mut Value, labels: &[String]) {
    let (Some(members), Some((label, rest))) = (set.as_object_mut(), labels.split_first()) else {
        return;
    };
    let Some(inner) = members.get_mut(label) else {
        return;
    };
    let was_empty = *inner == json!({});
    remove_member(inner, rest);
    // A set that is left empty would stand for the whole value.
    if rest.is_empty() || (!was_empty && *inner == json!({})) {
        members.remove(label);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_takeover_leaves_the_other_manager_the_rest_of_its_fields() {
        let theirs = json!({"f:data": {"f:a": {}, "f:b": {}}, "f:binaryData": {"f:c": {}}});
        let live =
            json!({"metadata": {"managedFields": [{"manager": "helm", "fieldsV1": theirs}]}});
        let taken = [
            Field::default().key("data").key("a"),
            Field::default().key("binaryData").key("c"),
        ];
        let entries = &takeover_patch(&taken, &live, "me")["metadata"]["managedFields"];
        assert_eq!(entries[0]["fieldsV1"], json!({"f:data": {"f:b": {}}}));
        assert_eq!(
            entries[1]["fieldsV1"],
            json!({"f:data": {"f:a": {}}, "f:binaryData": {"f:c": {}}})
        );
    }

    #[test]
    fn an_ignored_field_is_sent_only_while_it_is_ours() {
        let containers = json!({r#"k:{"name":"a"}"#: {"f:name": {}, "f:args": {}}});
        let owned = json!({
            "f:spec": {"f:paused": {}, "f:labels": {"f:ours": {}}, "f:containers": containers},
        });
        let live = json!({
            "metadata": {
                "managedFields": [{"manager": "me", "operation": "Apply", "fieldsV1": owned}],
            },
        });
        let container = json!({"name": "a", "image": "theirs", "args": ["x"]});
        let mut manifest = json!({"spec": {
            "replicas": 5,
            "paused": true,
            "added": 1,
            "labels": {"ours": "a", "theirs": "b"},
            "containers": [container],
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
        let kept = json!({
            "paused": true,
            "added": 1,
            "labels": {"ours": "a"},
            "containers": [{"name": "a", "args": ["x"]}],
        });
        assert_eq!(manifest, json!({ "spec": kept }));
    }
}

//! Reads `metadata.managedFields`, in which the cluster notes who set each field of an object.

use std::fmt;

use serde_json::Value;

/// The way to a field, in the labels that field sets use: `f:spec` for a map's key,
/// `k:{"name":"app"}` for an element of a keyed list, and `v:"text"` for an element of a set.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Field {
    pub labels: Vec<String>,
}

impl Field {
    pub(crate) fn key(&self, key: &str) -> Self {
        self.child(&format!("f:{key}"))
    }

    pub(crate) fn child(&self, label: &str) -> Self {
        let mut child = self.clone();
        child.labels.push(label.to_owned());
        child
    }

    pub(crate) fn find<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        let mut value = object;
        for label in &self.labels {
            value = match label.strip_prefix("f:") {
                Some(key) => value.get(key)?,
                None => value
                    .as_array()?
                    .iter()
                    .find(|element| names_element(label, element))?,
            };
        }
        Some(value)
    }

    pub(crate) fn remove_from(&self, object: &mut Value) {
        remove(object, &self.labels);
    }
}

fn remove(value: &mut Value, labels: &[String]) {
    let Some((label, rest)) = labels.split_first() else {
        return;
    };
    match (value, label.strip_prefix("f:")) {
        (Value::Object(fields), Some(key)) if rest.is_empty() => {
            fields.remove(key);
        }
        (Value::Object(fields), Some(key)) => {
            if let Some(inner) = fields.get_mut(key) {
                remove(inner, rest);
            }
        }
        (Value::Array(elements), None) if rest.is_empty() => {
            elements.retain(|element| !names_element(label, element))
        }
        (Value::Array(elements), None) => {
            if let Some(element) = elements
                .iter_mut()
                .find(|element| names_element(label, element))
            {
                remove(element, rest);
            }
        }
        _ => {}
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, label) in self.labels.iter().enumerate() {
            match label.split_once(':').unwrap_or_default() {
                ("f", key) if depth == 0 => f.write_str(key)?,
                ("f", key) => write!(f, ".{key}")?,
                (_, element) => write!(f, "[{element}]")?,
            }
        }
        Ok(())
    }
}

/// Returns whether a `k:` or `v:` label stands for this list element.
pub(crate) fn names_element(label: &str, element: &Value) -> bool {
    let Some((tag, json)) = label.split_once(':') else {
        return false;
    };
    match (tag, serde_json::from_str(json)) {
        ("k", Ok(Value::Object(keys))) => keys.iter().all(|(key, value)| match element.get(key) {
            Some(given) => given == value,
            // The server fills in a key that the manifest lacks. Two ports may differ in nothing
            // else.
            None => key != "protocol" || value == "TCP",
        }),
        ("v", Ok(value)) => value == *element,
        _ => false,
    }
}

/// One entry of `managedFields`.
#[derive(Clone, Copy)]
pub(crate) struct Manager<'a> {
    entry: &'a Value,
}

pub(crate) fn managers(live: &Value) -> impl Iterator<Item = Manager<'_>> {
    live["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| Manager { entry })
}

/// Returns the label of an element of one of the object's lists. There is none if the list is only
/// ever replaced as a whole.
pub(crate) fn element_label<'a>(live: &'a Value, list: &Field, element: &Value) -> Option<&'a str> {
    element_labels(live, list).find(|label| names_element(label, element))
}

/// Returns whether an apply merges this list element by element, so that other managers' elements
/// stay.
pub(crate) fn is_merged_list(live: &Value, list: &Field) -> bool {
    element_labels(live, list).any(|label| label != ".")
}

fn element_labels<'a>(live: &'a Value, list: &Field) -> impl Iterator<Item = &'a str> {
    let sets = managers(live).filter_map(|manager| manager.set_at(list)?.as_object());
    sets.flat_map(|set| set.keys().map(String::as_str))
}

impl<'a> Manager<'a> {
    pub(crate) fn of(entry: &'a Value) -> Self {
        Self { entry }
    }

    pub(crate) fn name(self) -> &'a str {
        self.entry["manager"].as_str().unwrap_or_default()
    }

    pub(crate) fn applies(self) -> bool {
        self.entry["operation"] == "Apply"
    }

    /// Autoscalers write through `scale`, and other controllers through `status`.
    pub(crate) fn uses_subresource(self) -> bool {
        self.entry["subresource"].is_string()
    }

    /// Returns whether this is the entry that an apply under that name reads and replaces.
    pub(crate) fn is_applier(self, name: &str) -> bool {
        self.name() == name && self.applies() && !self.uses_subresource()
    }

    pub(crate) fn gives_way(self) -> bool {
        gives_way(self.name(), self.uses_subresource())
    }

    /// Returns the part of its field set that is about this field.
    pub(crate) fn set_at(self, field: &Field) -> Option<&'a Value> {
        field
            .labels
            .iter()
            .try_fold(&self.entry["fieldsV1"], |set, label| set.get(label))
    }

    /// Returns whether it holds the field, a part of it, or something around it that is only ever
    /// replaced as a whole.
    pub(crate) fn holds(self, field: &Field) -> bool {
        let mut set = &self.entry["fieldsV1"];
        for label in &field.labels {
            let Some(inner) = set.get(label) else {
                return false;
            };
            if inner.as_object().is_some_and(|members| members.is_empty()) {
                return true;
            }
            set = inner;
        }
        true
    }
}

/// Returns whether a manager's fields are taken without `forceConflicts`, because it will not want
/// them back.
pub(crate) fn gives_way(name: &str, uses_subresource: bool) -> bool {
    // What `kubectl edit`, `scale` and the like did is drift, to be undone.
    let is_hand_edit = name.starts_with("kubectl-") || (name == "kubectl" && uses_subresource);
    // The first stands for whoever wrote an object that has no `managedFields`. The second is only
    // ever met by a role that stops being aggregated.
    is_hand_edit
        || matches!(
            name,
            "before-first-apply" | "clusterrole-aggregation-controller"
        )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_port_without_a_protocol_is_the_tcp_one() {
        let mut service = json!({"ports": [{"port": 53}, {"port": 53, "protocol": "UDP"}]});
        Field::default()
            .key("ports")
            .child(r#"k:{"port":53,"protocol":"UDP"}"#)
            .remove_from(&mut service);
        assert_eq!(service, json!({"ports": [{"port": 53}]}));
    }
}

//! Decides whether a list's order counts. It does unless something shows that it means nothing.

use std::collections::BTreeSet;

use serde_json::Value;

use super::spot::Spot;

/// A list of these ids says where something runs or what guards it, and ranks nothing.
const SET_MEMBER_PREFIXES: [&str; 2] = ["subnet-", "sg-"];

/// A list of texts whose name starts or ends like this says only what is in it and what is not.
/// Names that some service uses for a ranking, such as `Regions` and `Types`, must stay out.
const SET_NAME_STARTS: [&str; 4] = ["Allow", "Enabled", "Exclude", "Trusted"];
const SET_NAME_ENDINGS: [&str; 14] = [
    "AccountIds",
    "Accounts",
    "Aliases",
    "Capabilities",
    "EventCategories",
    "EventTypes",
    "Events",
    "Flows",
    "LogsExports",
    "Methods",
    "Permissions",
    "Principals",
    "Scopes",
    "SecurityGroups",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ListKind {
    Ordered,
    Unordered,
    /// Keys with values, which stand for a map.
    Keyed,
    /// Keys with values, of which AWS returns every one that it knows. Like the fields of an
    /// object, only the declared ones count.
    Attributes,
}

impl ListKind {
    pub(super) fn of(spot: &Spot, config: &[Value], live: &[Value]) -> Self {
        if spot.is_tags() {
            return Self::Keyed;
        }
        // A schema's silence means "ordered" too, but many authors just left the keyword out.
        if spot.place.insertion_order() == Some(true) {
            return Self::Ordered;
        }
        let has_values = config
            .iter()
            .chain(live)
            .any(|it| it.get("Value").is_some());
        if spot.place.is_declared()
            && has_values
            && is_key_value_list(config)
            && is_key_value_list(live)
        {
            if spot.name.ends_with("Attributes") {
                return Self::Attributes;
            }
            return Self::Keyed;
        }
        if spot.place.is_unordered() || is_evidently_a_set(spot, config) {
            return Self::Unordered;
        }
        Self::Ordered
    }

    pub(super) fn has_keys(self) -> bool {
        matches!(self, Self::Keyed | Self::Attributes)
    }
}

fn is_key_value_list(elements: &[Value]) -> bool {
    let mut keys = BTreeSet::new();
    elements.iter().all(|element| {
        let (Some(fields), Some(key)) = (element.as_object(), element["Key"].as_str()) else {
            return false;
        };
        fields.keys().all(|name| name == "Key" || name == "Value") && keys.insert(key)
    })
}

fn is_evidently_a_set(spot: &Spot, elements: &[Value]) -> bool {
    // The user's own JSON may use any word in any sense.
    if elements.is_empty() || !spot.place.is_declared() || spot.is_entry() {
        return false;
    }
    has_own_ranks(elements)
        || elements.iter().all(is_set_member)
        || (is_name_of_a_set(&spot.name) && elements.iter().all(Value::is_string))
}

pub(super) fn is_name_of_a_set(name: &str) -> bool {
    SET_NAME_STARTS.iter().any(|start| name.starts_with(start))
        || SET_NAME_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Returns whether each element states a priority of its own, which then gives the order.
fn has_own_ranks(elements: &[Value]) -> bool {
    let mut ranks = BTreeSet::new();
    elements.iter().all(|element| {
        let rank = match &element["Priority"] {
            Value::String(text) => text.parse().ok(),
            other => other.as_i64(),
        };
        rank.is_some_and(|rank| ranks.insert(rank))
    })
}

fn is_set_member(element: &Value) -> bool {
    let text = element.as_str().unwrap_or("");
    let mut ids = SET_MEMBER_PREFIXES
        .iter()
        .filter_map(|it| text.strip_prefix(it));
    ids.any(|id| id.len() >= 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

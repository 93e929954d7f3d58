//! Makes every small edit to a live read that a comparison with the config has to find.
//!
//! It shares only the names of sets with the comparison, so that a mistake there cannot excuse
//! itself here.

use serde_json::{Value, json};

use crate::cloud_control::compare::list_kind::is_name_of_a_set;
use crate::cloud_control::schema::{Place, TypeSchema};

pub(super) struct Mutation {
    pub(super) kind: &'static str,
    pub(super) pointer: String,
    pub(super) live: Value,
}

pub(super) fn mutations(schema: &TypeSchema, config: &Value, live: &Value) -> Vec<Mutation> {
    let mut mutations = Vec::new();
    for (kind, pointer, value) in edits(&schema.root(), config, live) {
        let mut live = live.clone();
        *live.pointer_mut(&pointer).unwrap() = value;
        mutations.push(Mutation {
            kind,
            pointer,
            live,
        });
    }
    mutations
}

/// The kind of an edit, the JSON pointer at which it is made, and the new value there.
type Edit = (&'static str, String, Value);

fn edits(place: &Place, config: &Value, live: &Value) -> Vec<Edit> {
    if config.is_null() || place.is_write_only() || place.is_read_only() {
        return Vec::new();
    }
    let whole = |kind, value| (kind, String::new(), value);
    match live {
        Value::Null => Vec::new(),
        Value::Bool(flag) => vec![whole("change", json!(!flag))],
        Value::Number(number) => vec![whole("change", json!(number.as_f64().unwrap() + 1.0))],
        Value::String(text) => match serde_json::from_str(text) {
            Ok(document @ (Value::Object(_) | Value::Array(_))) => {
                document_edits(place, config, &document)
            }
            // The last numbers of a version that the config leaves open may change.
            _ if place.path().to_string().ends_with("Version") && live != config => {
                vec![whole("change", json!(format!("1{text}")))]
            }
            _ => vec![
                whole("change", json!("mutated")),
                whole("change", json!(format!("{text}1"))),
                whole("change", json!(format!("x{text}"))),
            ],
        },
        Value::Object(_) => field_edits(place, &parsed(config), live),
        Value::Array(elements) => list_edits(place, config, elements),
    }
}

fn parsed(value: &Value) -> Value {
    let document = value.as_str().and_then(|it| serde_json::from_str(it).ok());
    document.unwrap_or_else(|| value.clone())
}

fn document_edits(place: &Place, config: &Value, document: &Value) -> Vec<Edit> {
    let mut found = Vec::new();
    for (kind, pointer, value) in edits(place, &parsed(config), document) {
        let mut edited = document.clone();
        *edited.pointer_mut(&pointer).unwrap() = value;
        found.push((kind, String::new(), json!(edited.to_string())));
    }
    found
}

fn field_edits(place: &Place, config: &Value, live: &Value) -> Vec<Edit> {
    let mut found = Vec::new();
    for (key, value) in live.as_object().unwrap() {
        let field = place.field(key);
        let step = key.replace('~', "~0").replace('/', "~1");
        let inner = edits(&field, &config[key], value);
        let shows_declared = inner.iter().any(|(kind, ..)| *kind != "add key");
        if shows_declared && !may_go_unsaid(&field, &config[key]) {
            let mut rest = live.clone();
            rest.as_object_mut().unwrap().remove(key);
            found.push(("remove field", String::new(), rest));
        }
        for (kind, pointer, value) in inner {
            found.push((kind, format!("/{step}{pointer}"), value));
        }
    }
    if place.is_map() && config.is_object() {
        let mut more = live.clone();
        more["Mutated"] = json!("x");
        found.push(("add key", String::new(), more));
    }
    found
}

/// Returns whether AWS would mean the same by leaving the value out.
fn may_go_unsaid(place: &Place, config: &Value) -> bool {
    match config {
        _ if place.is_write_only() => true,
        Value::Object(fields) => fields
            .iter()
            .all(|(key, inner)| may_go_unsaid(&place.field(key), inner)),
        Value::Array(elements) => elements.is_empty(),
        _ => {
            let value = parsed(config);
            config == "" || value == false || place.default().is_some_and(|it| parsed(it) == value)
        }
    }
}

fn list_edits(place: &Place, config: &Value, live: &[Value]) -> Vec<Edit> {
    let declared = config
        .as_array()
        .map_or(std::slice::from_ref(config), Vec::as_slice);
    let mut found = Vec::new();
    let mut taken = Vec::new();
    for wanted in declared {
        let free = (0..live.len()).filter(|at| !taken.contains(at));
        let Some(at) = free.max_by_key(|&at| shared_leaves(wanted, &live[at])) else {
            break;
        };
        taken.push(at);
        for (kind, pointer, value) in edits(&place.items(), wanted, &live[at]) {
            found.push((kind, format!("/{at}{pointer}"), value));
        }
        let mut rest = live.to_vec();
        rest.remove(at);
        found.push(("remove element", String::new(), json!(rest)));
    }

    let is_pairs = live.iter().all(|it| it.get("Key").is_some());
    let name = place.path().to_string();
    if !(is_pairs && name.ends_with("Attributes")) {
        let mut more = live.to_vec();
        more.push(match live.first() {
            Some(Value::Object(_)) => json!({ "Key": "mutated", "Value": "x" }),
            _ => json!("mutated"),
        });
        found.push(("add element", String::new(), json!(more)));
    }
    if is_ordered(place, declared) {
        for pair in taken.windows(2) {
            let mut swapped = live.to_vec();
            swapped.swap(pair[0], pair[1]);
            if swapped != live {
                found.push(("reorder", String::new(), json!(swapped)));
            }
        }
    }
    found
}

/// A list is ordered unless it is one of the kinds that the manual says are not.
fn is_ordered(place: &Place, elements: &[Value]) -> bool {
    let path = place.path().to_string();
    let is_in_policy = !place.is_declared() && path.contains("Statement");
    if place.is_unordered() || is_in_policy || path.ends_with("Tags") {
        return false;
    }
    let name = path.rsplit('/').next().unwrap();
    let is_set_member = |element: &Value| match element {
        Value::String(id) => {
            is_name_of_a_set(name) || id.starts_with("subnet-") || id.starts_with("sg-")
        }
        _ => {
            element.get("Priority").is_some()
                || element.get("Value").is_some() && element.get("Key").is_some()
        }
    };
    place.insertion_order() == Some(true) || !elements.iter().all(is_set_member)
}

fn shared_leaves(config: &Value, live: &Value) -> usize {
    match (config, live) {
        (Value::Object(fields), _) => fields
            .iter()
            .map(|(key, it)| shared_leaves(it, &live[key]))
            .sum(),
        (Value::Array(wanted), Value::Array(found)) => {
            let best = |it| found.iter().map(|other| shared_leaves(it, other)).max();
            wanted.iter().filter_map(best).sum()
        }
        _ => {
            let text = |value| parsed(value).to_string().to_lowercase();
            usize::from(text(config) == text(live))
        }
    }
}

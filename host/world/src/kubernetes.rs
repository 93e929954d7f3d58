//! What the world knows of the `kubernetes` driver, on which charts and manifests are built.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_model::contract::{Call, DriverError, Found, Object, Selector};
use caisson_model::ids::Target;
use caisson_model::{FieldPath, Map, Value};
use serde_json::json;

use crate::world::object::SimulatedObject;
use crate::world::objects::World;

/// The name under which the driver describes itself, whatever its key in the stack.
pub(crate) const DRIVER: &str = "kubernetes";

/// Returns whether the call reads a cluster's capabilities, or serves a template's `lookup`.
pub(crate) fn asks_about_cluster(call: &Call) -> bool {
    matches!(call, Call::Read { type_name, .. } if type_name == "cluster" || type_name == "query")
}

/// Nothing is invented or assumed here, since that would change what a chart renders. So there are
/// no capabilities, and a query finds only the objects that the world has.
pub(crate) fn tell_about_cluster(
    call: Call,
    target: &Target,
    world: &World,
) -> Result<Option<Found>, DriverError> {
    let query = match call {
        Call::Read {
            type_name,
            selector: Selector::ByConfig { config, .. },
        } if type_name == "query" => config,
        _ => return Ok(None),
    };
    let mut items = Vec::new();
    for object in world.objects() {
        let is_real = object.key.type_name == "object" && !object.is_assumed;
        if is_real && object.key.target == *target && is_sought(object, &query) {
            items.push(as_served(&object.read(None)?.object));
        }
    }
    let found = if text_in(&query, "name").is_empty() {
        let kind = format!("{}List", text_in(&query, "kind"));
        let mut list =
            Value::from(json!({ "apiVersion": text_in(&query, "apiVersion"), "kind": kind }));
        list.set(&FieldPath::key("items").0, Value::List(items));
        list
    } else {
        items.pop().unwrap_or_else(Value::empty_map)
    };
    let mut outputs = Map::new();
    outputs.insert("found", found);
    let object = Object::new("query".into(), query, Value::Map(outputs));
    Ok(Some(Found::new(object, false)))
}

fn is_sought(object: &SimulatedObject, query: &Value) -> bool {
    let config = &object.live.config;
    let metadata = config.field("metadata").unwrap_or(&Value::Null);
    // A server gives an object in every version of its group.
    let group_of = |value| {
        text_in(value, "apiVersion")
            .rsplit_once('/')
            .map(|(group, _)| group)
    };
    let fits = |key| {
        let (sought, given) = (text_in(query, key), text_in(metadata, key));
        sought.is_empty() || given.is_empty() || sought == given
    };
    text_in(config, "kind") == text_in(query, "kind")
        && group_of(config) == group_of(query)
        && fits("name")
        && fits("namespace")
}

/// Returns the object as a server would give it.
fn as_served(object: &Object) -> Value {
    // In an export, the whole object has become stand-ins if any part of it was secret.
    let mut served = match object.outputs.field("object") {
        Some(whole) if !whole.has_secret() && whole.field("kind").is_some() => whole.clone(),
        _ => object.config.clone(),
    };
    if text_in(&served, "kind") != "Secret" {
        return served;
    }
    let mut entries = served
        .field("data")
        .and_then(Value::as_map)
        .cloned()
        .unwrap_or_default();
    let plain = served
        .remove(&FieldPath::key("stringData").0)
        .unwrap_or_default();
    for (key, entry) in plain.as_map().into_iter().flat_map(Map::iter) {
        let text = entry.as_str().unwrap_or_default();
        entries.insert(key, Value::String(STANDARD.encode(text)));
    }
    for entry in entries.values_mut() {
        entry.mark_secret();
    }
    served.set(&FieldPath::key("data").0, Value::Map(entries));
    served
}

fn text_in<'a>(value: &'a Value, key: &str) -> &'a str {
    value.field(key).and_then(Value::as_str).unwrap_or_default()
}

/// No controller runs here, so an object that was recorded in mid-rollout would never get ready.
pub(crate) fn report_as_ready(found: &mut Found) {
    let path = FieldPath::key("readiness");
    if let Some(readiness) = found.object.outputs.get_mut(&path.0)
        && readiness
            .field("ready")
            .is_some_and(|ready| *ready.bare() == Value::Bool(false))
    {
        *readiness = json!({ "ready": true, "failed": false, "reason": "" }).into();
    }
}

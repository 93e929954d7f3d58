//! Makes the JSON Patch of an update.
//!
//! Cloud Control applies the patch to a fresh read, checks the result, and hands it to the type's
//! handler as the whole desired state. So what the patch does not mention stays as it is read, and
//! a write-only value, which no read has, is lost unless it is sent again.

use caisson_sdk::{Path, Segment};
use serde_json::{Map, Value, json};

use super::schema::{Place, PropertyPath, TypeSchema};

/// The properties that an object is to have, and where they differ from those that it has.
pub(super) struct Edits<'a> {
    schema: &'a TypeSchema,
    pub desired: Value,
    /// These have only keys. An index could hit another element of a list that AWS has reordered.
    touched: Vec<Path>,
}

impl<'a> Edits<'a> {
    pub(super) fn new(schema: &'a TypeSchema, current: Value) -> Self {
        Self {
            schema,
            desired: current,
            touched: Vec::new(),
        }
    }

    /// Makes the value at the path that of the config, or absent if the config has none.
    pub(super) fn take_from(&mut self, config: &Value, path: &Path) {
        let keys = keys_of(path);
        let Some((last, parents)) = keys.split_last() else {
            return;
        };
        let Some(value) = path.find(config).filter(|value| !value.is_null()) else {
            let parent = Path(path.0[..parents.len()].to_vec());
            if let Some(Value::Object(fields)) = parent.find_mut(&mut self.desired) {
                fields.remove(*last);
            }
            self.touch(path.clone());
            return;
        };

        let place = self.place_at(path);
        let mut slot = &mut self.desired;
        for key in keys {
            if !slot.is_object() {
                *slot = json!({});
            }
            slot = &mut slot[key];
        }
        let mut value = value_to_send(&place, value);
        keep_fixed_values(&place, &mut value, slot);
        *slot = value;
        self.touch(path.clone());
    }

    pub(super) fn touch(&mut self, path: Path) {
        self.touched.push(path);
    }

    pub(super) fn touches(&self, property: &str) -> bool {
        let property = Path::from(property);
        self.touched.iter().any(|path| path.starts_with(&property))
    }

    /// Returns the operations that turn `live` into the desired properties.
    pub(super) fn into_patch(mut self, live: &Value) -> Vec<Value> {
        // AWS refuses such a value even if it is the one that the object was made with.
        for marked in fixed_write_only(self.schema) {
            if marked.find(live).is_empty() {
                marked.remove_from(&mut self.desired);
            }
        }
        let mut paths: Vec<Path> = Vec::new();
        for touched in &self.touched {
            let path = first_missing(touched, live);
            if !paths.iter().any(|other| path.starts_with(other)) {
                paths.retain(|other| !other.starts_with(&path));
                paths.push(path);
            }
        }
        let mut patch = Vec::new();
        for path in paths {
            let pointer = pointer(&path);
            // AWS takes nothing but `add` for a write-only property, even one that it shows.
            let is_write_only = self.place_at(&path).is_write_only();
            match (path.find(&self.desired), path.find(live)) {
                // Unlike `replace`, `add` works whether or not the property is there.
                (Some(value), _) => {
                    patch.push(json!({ "op": "add", "path": pointer, "value": value }))
                }
                (None, Some(_)) if !is_write_only => {
                    patch.push(json!({ "op": "remove", "path": pointer }))
                }
                (None, _) => {}
            }
        }
        patch
    }

    fn place_at(&self, path: &Path) -> Place<'a> {
        let mut place = self.schema.root();
        for key in keys_of(path) {
            place = place.field(key);
        }
        place
    }
}

/// Returns a required property of the config that is both write-only and create-only.
///
/// AWS is known to refuse every patch of such an object: the patched read must have the property,
/// but no read has it and no patch may add it.
pub(super) fn property_that_blocks_updates<'a>(
    schema: &'a TypeSchema,
    config: &Value,
) -> Option<&'a PropertyPath> {
    fixed_write_only(schema).find(|path| {
        let Some((name, parents)) = path.segments().split_last() else {
            return false;
        };
        let mut parent = schema.root();
        for segment in parents {
            parent = if segment == "*" {
                parent.items()
            } else {
                parent.field(segment)
            };
        }
        // A parent with both marks is left out together with the property.
        let is_parent_sent = !(parent.is_write_only() && parent.is_create_only());
        is_parent_sent && parent.required().contains(name) && !path.find(config).is_empty()
    })
}

/// Returns the write-only paths that each update of an object with this config has to send.
pub(super) fn paths_to_resend<'a>(schema: &'a TypeSchema, config: &Value) -> Vec<&'a PropertyPath> {
    let mut paths = Vec::new();
    for marked in &schema.write_only {
        let is_set = marked.find(config).iter().any(|(_, it)| !it.is_null());
        if is_set && !schema.at(marked).is_create_only() {
            paths.push(marked);
        }
    }
    paths
}

/// Returns the path to patch for a marked one. A value inside a list goes with the whole list.
pub(super) fn path_to_patch(marked: &PropertyPath) -> Path {
    let mut path = Path::root();
    for segment in marked.segments().iter().take_while(|it| *it != "*") {
        path = path.key(segment);
    }
    path
}

/// Returns a part of a config in the form that AWS takes.
pub(super) fn value_to_send(place: &Place<'_>, value: &Value) -> Value {
    place.as_sent(&without_nulls(value, place))
}

/// A stack file says `null` for a property that is not set, and AWS refuses that. Inside a document
/// or other free-form JSON, a `null` is the user's own.
fn without_nulls(value: &Value, place: &Place<'_>) -> Value {
    let is_free_form = place.is_document() || !place.is_declared();
    match value {
        Value::Object(fields) if !is_free_form => {
            let mut kept = Map::new();
            for (key, inner) in fields {
                if !inner.is_null() {
                    kept.insert(key.clone(), without_nulls(inner, &place.field(key)));
                }
            }
            Value::Object(kept)
        }
        Value::Array(elements) if !is_free_form => {
            let items = place.items();
            elements
                .iter()
                .map(|it| without_nulls(it, &items))
                .collect()
        }
        _ => value.clone(),
    }
}

/// Returns the paths that are both write-only and create-only. Either mark may be on a parent.
fn fixed_write_only(schema: &TypeSchema) -> impl Iterator<Item = &PropertyPath> {
    let marked = schema.write_only.iter().chain(&schema.create_only);
    marked.filter(|path| {
        let place = schema.at(path);
        place.is_write_only() && place.is_create_only()
    })
}

/// Copies the read-only and create-only parts of `live` into a value that is to take its place.
/// AWS would take their absence for a change.
fn keep_fixed_values(place: &Place<'_>, value: &mut Value, live: &Value) {
    match (value, live) {
        (Value::Object(fields), Value::Object(live_fields)) => {
            for (key, live_field) in live_fields {
                let inner = place.field(key);
                if let Some(field) = fields.get_mut(key) {
                    keep_fixed_values(&inner, field, live_field);
                } else if inner.is_read_only() || inner.is_create_only() {
                    fields.insert(key.clone(), live_field.clone());
                }
            }
        }
        (Value::Array(elements), Value::Array(live_elements)) => {
            let items = place.items();
            let mut unpaired: Vec<_> = live_elements.iter().collect();
            for element in elements {
                let is_twin = |live: &&Value| is_same_element(&items, element, live);
                if let Some(at) = unpaired.iter().position(is_twin) {
                    keep_fixed_values(&items, element, unpaired.remove(at));
                }
            }
        }
        _ => {}
    }
}

/// Returns whether a live element of a list is the one that an element of the config stands for.
/// Their create-only fields decide, or else all their plain ones. A looser match could give a new
/// element the id of an old one.
fn is_same_element(place: &Place<'_>, element: &Value, live: &Value) -> bool {
    let (mut fixed, mut plain) = (Vec::new(), Vec::new());
    for (key, value) in element.as_object().into_iter().flatten() {
        let field = place.field(key);
        if field.is_write_only() || value.is_object() || value.is_array() {
            continue;
        }
        plain.push(live[key] == *value);
        if field.is_create_only() {
            fixed.push(live[key] == *value);
        }
    }
    let deciding = if fixed.is_empty() { plain } else { fixed };
    !deciding.contains(&false)
}

/// Cuts the path where `live` has no object to go on into, since `add` makes no parents.
fn first_missing(path: &Path, live: &Value) -> Path {
    let (mut reached, mut value) = (Path::root(), live);
    for key in keys_of(path) {
        (reached, value) = (reached.key(key), &value[key]);
        if !value.is_object() {
            break;
        }
    }
    reached
}

fn keys_of(path: &Path) -> Vec<&str> {
    let mut keys = Vec::new();
    for segment in &path.0 {
        match segment {
            Segment::Key(key) => keys.push(key.as_str()),
            _ => break,
        }
    }
    keys
}

fn pointer(path: &Path) -> String {
    let mut pointer = String::new();
    for key in keys_of(path) {
        pointer.push('/');
        pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    }
    pointer
}

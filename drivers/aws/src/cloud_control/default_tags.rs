//! The driver's `defaultTags`, which are in no resource's config.
//!
//! They are taken out of each read before it is compared with a config, and are compared here by
//! themselves. That is why a change to them can never force a replace.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::{Change, Path};
use serde_json::{Value, json};

use super::compare::scalar_text;
use super::patch::{Edits, paths_to_resend, property_that_blocks_updates};
use super::schema::TypeSchema;
use crate::digest::sha256;
use crate::tags::SYSTEM_TAG;

type Tags = BTreeMap<String, String>;

/// The default tags that a read found on an object, each with a digest of its value. They are kept
/// so that a default which is taken out of the driver's config can be taken off the object.
pub(super) type SeenTags = BTreeMap<String, String>;

/// The property in which a type has its tags.
pub(super) struct TagProperty<'a> {
    pub name: &'a str,
    is_map: bool,
    /// A tag of an Auto Scaling group must say whether the group's instances get it too.
    needs_propagation: bool,
    is_set_on_create: bool,
    /// The tags can be both changed in place and read back.
    can_follow_defaults: bool,
    /// The tags are write-only, so an update that left them out would drop them.
    needs_resending: bool,
}

impl<'a> TagProperty<'a> {
    /// Returns `None` if the type has no tags, or has them somewhere below its top level.
    pub(super) fn of(schema: &'a TypeSchema) -> Option<Self> {
        let tagging = schema.tagging.as_ref()?;
        let [name] = tagging.property.segments() else {
            return None;
        };
        let place = schema.root().field(name);
        let has_usual_shape = if tagging.is_map {
            place.field_names().next().is_none()
        } else {
            place.items().field_names().any(|field| field == "Key")
        };
        if !has_usual_shape || place.is_read_only() {
            return None;
        }
        let required = place.items().required();
        Some(Self {
            name,
            is_map: tagging.is_map,
            needs_propagation: required.iter().any(|field| field == "PropagateAtLaunch"),
            needs_resending: place.is_write_only() && !place.is_create_only(),
            is_set_on_create: tagging.on_create,
            can_follow_defaults: tagging.updatable
                && schema.handlers.update.is_some()
                && !place.is_create_only()
                && !place.is_write_only(),
        })
    }

    /// Returns the tags in a config or a read.
    pub(super) fn read(&self, properties: &Value) -> Tags {
        let text = |value: &Value| scalar_text(value).unwrap_or_default();
        let mut tags = Tags::new();
        match &as_structure(&properties[self.name]) {
            Value::Object(entries) => {
                for (key, value) in entries {
                    tags.insert(key.clone(), text(value));
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    tags.insert(text(&element["Key"]), text(&element["Value"]));
                }
            }
            _ => {}
        }
        tags
    }

    /// Adds each of the tags that the properties do not have yet.
    pub(super) fn add(&self, properties: &mut Value, tags: &Tags) {
        let present = self.read(properties);
        for (key, value) in tags {
            if present.contains_key(key) {
                continue;
            }
            let holder = &mut properties[self.name];
            *holder = match as_structure(holder) {
                Value::Null if self.is_map => json!({}),
                Value::Null => json!([]),
                structure => structure,
            };
            match holder {
                Value::Object(entries) => {
                    entries.insert(key.clone(), value.as_str().into());
                }
                Value::Array(elements) if self.needs_propagation => {
                    elements
                        .push(json!({ "Key": key, "Value": value, "PropagateAtLaunch": false }));
                }
                Value::Array(elements) => elements.push(json!({ "Key": key, "Value": value })),
                _ => {}
            }
        }
    }

    pub(super) fn remove(&self, properties: &mut Value, is_unwanted: impl Fn(&str) -> bool) {
        let Some(holder) = properties.get_mut(self.name) else {
            return;
        };
        *holder = as_structure(holder);
        match holder {
            Value::Object(entries) => entries.retain(|key, _| !is_unwanted(key)),
            Value::Array(elements) => {
                elements.retain(|element| !element["Key"].as_str().is_some_and(&is_unwanted));
            }
            _ => {}
        }
    }

    fn path_of(&self, key: &str) -> Path {
        if self.is_map {
            Path::from([self.name, key])
        } else {
            Path::from(self.name).keyed("Key", key)
        }
    }

    fn shown(&self, key: &str, value: Option<&String>) -> Value {
        match value {
            None => Value::Null,
            Some(value) if self.is_map => value.as_str().into(),
            Some(value) => json!({ "Key": key, "Value": value }),
        }
    }
}

/// The default tags as they apply to one object.
pub(super) struct DefaultTags<'a> {
    /// This is `None` if the type takes no default tags.
    property: Option<TagProperty<'a>>,
    /// The defaults that the config does not override.
    wanted: Tags,
    /// The keys that are defaults now or were when last seen, and that the config does not set.
    keys: BTreeSet<String>,
    /// The keys whose tags stay as they are on the object.
    frozen: BTreeSet<String>,
}

impl<'a> DefaultTags<'a> {
    pub(super) fn new(
        schema: &'a TypeSchema,
        defaults: &Tags,
        config: &Value,
        seen: &SeenTags,
    ) -> Self {
        let Some(property) = TagProperty::of(schema) else {
            return Self::with_keys(schema, BTreeSet::new());
        };
        let own = property.read(config);
        let mut wanted = defaults.clone();
        wanted.retain(|key, _| !own.contains_key(key));
        let mut keys: BTreeSet<_> = wanted.keys().chain(seen.keys()).cloned().collect();
        keys.retain(|key| !own.contains_key(key));
        let can_update = property_that_blocks_updates(schema, config).is_none();
        let frozen = if property.can_follow_defaults && can_update {
            BTreeSet::new()
        } else {
            keys.clone()
        };
        Self {
            property: Some(property),
            wanted,
            keys,
            frozen,
        }
    }

    /// This serves a poll, which has no config, and only needs to tell the defaults from the rest.
    pub(super) fn with_keys(schema: &'a TypeSchema, keys: BTreeSet<String>) -> Self {
        Self {
            property: TagProperty::of(schema),
            wanted: Tags::new(),
            frozen: keys.clone(),
            keys,
        }
    }

    /// Leaves alone the tags that the resource's `ignoreChanges` covers.
    #[must_use]
    pub(super) fn ignoring(mut self, ignored: &[Path]) -> Self {
        if let Some(property) = &mut self.property {
            // Sending the defaults alone would replace the tags that no read shows.
            property.needs_resending &= !ignored.contains(&property.name.into());
            for key in &self.keys {
                let path = property.path_of(key);
                if ignored.iter().any(|ignored| ignored.overlaps(&path)) {
                    self.frozen.insert(key.clone());
                }
            }
        }
        self
    }

    pub(super) fn property(&self) -> Option<&TagProperty<'a>> {
        self.property.as_ref()
    }

    pub(super) fn keys(&self) -> &BTreeSet<String> {
        &self.keys
    }

    /// Splits a read into the properties that a config is compared with, and the default tags.
    pub(super) fn split(&self, live: &Value) -> (Value, SeenTags) {
        let (mut rest, mut seen) = (live.clone(), SeenTags::new());
        if let Some(property) = &self.property {
            for (key, value) in property.read(live) {
                if self.keys.contains(&key) {
                    seen.insert(key, digest(&value));
                }
            }
            if !seen.is_empty() {
                property.remove(&mut rest, |key| seen.contains_key(key));
            }
        }
        (rest, seen)
    }

    /// Adds the defaults to the desired state of a new object. Returns whether they have to wait
    /// for an update instead.
    pub(super) fn add_on_create(&self, schema: &TypeSchema, desired_state: &mut Value) -> bool {
        let Some(property) = &self.property else {
            return false;
        };
        // A poll sends that update, and has no write-only values to send again. CloudFormation
        // gives every create its tags, so that is the lesser risk.
        let can_wait = self.frozen.is_empty() && paths_to_resend(schema, desired_state).is_empty();
        if !property.is_set_on_create && can_wait {
            return !self.wanted.is_empty();
        }
        property.add(desired_state, &self.wanted);
        false
    }

    /// Returns the defaults that a new object gets, for its plan to show.
    pub(super) fn additions(&self) -> Vec<Change> {
        let mut additions = Vec::new();
        if let Some(property) = &self.property {
            for (key, value) in &self.wanted {
                let tag = property.shown(key, Some(value));
                additions.push(Change::new(property.path_of(key), &Value::Null, &tag));
            }
        }
        additions
    }

    /// Returns whether the last read showed the tags as they should be.
    pub(super) fn are_as_seen(&self, seen: &SeenTags) -> bool {
        self.keys
            .difference(&self.frozen)
            .all(|key| seen.get(key).cloned() == self.wanted.get(key).map(|it| digest(it)))
    }

    pub(super) fn changes(&self, live: &Value) -> Vec<Change> {
        let Some(property) = &self.property else {
            return Vec::new();
        };
        let live_tags = property.read(live);
        let mut changes = Vec::new();
        for key in self.keys.difference(&self.frozen) {
            let (old, new) = (live_tags.get(key), self.wanted.get(key));
            if old != new {
                let (old, new) = (property.shown(key, old), property.shown(key, new));
                changes.push(Change::new(property.path_of(key), &old, &new));
            }
        }
        changes
    }

    /// Has an update write the tags with the defaults among them, if it writes any tags or has to.
    pub(super) fn add_on_update(&self, edits: &mut Edits<'_>, live: &Value) {
        let Some(property) = &self.property else {
            return;
        };
        let needs_resending = property.needs_resending && !self.wanted.is_empty();
        if !edits.touches(property.name) && !needs_resending && self.changes(live).is_empty() {
            return;
        }
        let mut tags = self.wanted.clone();
        // Where a read shows no tags, the defaults are all that there is to go by.
        if live.get(property.name).is_some() {
            tags.retain(|key, _| !self.frozen.contains(key));
        }
        for (key, value) in property.read(live) {
            if self.frozen.contains(&key) {
                tags.insert(key, value);
            }
        }
        let desired = &mut edits.desired;
        property.remove(desired, |key| key.starts_with(SYSTEM_TAG));
        property.add(desired, &tags);
        // Some schemas refuse an empty list of tags.
        if property.read(desired).is_empty()
            && let Some(properties) = desired.as_object_mut()
        {
            properties.remove(property.name);
        }
        edits.touch(property.name.into());
    }
}

/// Some types take their tags as JSON text too.
fn as_structure(tags: &Value) -> Value {
    match tags {
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| tags.clone()),
        _ => tags.clone(),
    }
}

/// A value that was set by hand could be anything, and an object's data is not always sealed.
fn digest(value: &str) -> String {
    sha256(value.as_bytes())[..16].to_owned()
}

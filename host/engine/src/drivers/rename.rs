//! An update that gives an object another name, and the records that have to follow it.
//!
//! When a database is renamed, its schemas go with it, and no call is made about them. Their
//! records must say so from the same commit on, or a kill would leave them naming a database that
//! is not there. Their ids are the driver's to spell, and catch up at their next read.

use std::sync::Arc;

use caisson_model::ids::Target;
use caisson_model::records::{Change, Intent, Record, Snapshot};
use caisson_model::{FieldPath, Value};

use super::catalog::known_type;
use super::client::Client;
use super::compiled_type::CompiledType;

#[derive(Clone)]
pub(crate) struct Rename {
    client: Client,
    target: Target,
    /// The config field that holds the name.
    pub field: String,
    pub old_name: Value,
    /// In a plan, this may be unknown.
    pub new_name: Value,
    /// An object of the same name elsewhere is another one.
    place: Vec<Holder>,
}

/// A field that says what holds the renamed object, such as a schema's `database`.
#[derive(Clone)]
struct Holder {
    field: String,
    type_name: String,
    /// This is the field's value before the rename.
    name: Option<Value>,
}

impl Rename {
    /// Returns the rename that an update from one config to the other makes, if it makes one.
    pub(crate) fn between(
        client: &Client,
        target: &Target,
        before: &Value,
        after: &Value,
    ) -> Option<Self> {
        let name_fields = &client.resource_type.name_fields;
        let field = name_fields.own.as_ref()?;
        let (old_name, new_name) = (before.field(field)?, after.field(field)?);
        if old_name.same_data(new_name) {
            return None;
        }
        let mut place = Vec::new();
        for (field, type_name) in &name_fields.following {
            place.push(Holder {
                field: field.clone(),
                type_name: type_name.clone(),
                name: before.field(field).cloned(),
            });
        }
        Some(Self {
            client: client.clone(),
            target: target.clone(),
            field: field.clone(),
            old_name: old_name.clone(),
            new_name: new_name.clone(),
            place,
        })
    }

    /// Returns the fields in which another object's config has the old name of the renamed one.
    pub(crate) fn fields_with_old_name<'t>(
        &self,
        resource_type: &'t CompiledType,
        target: &Target,
        config: &Value,
    ) -> Vec<&'t str> {
        let mut fields = Vec::new();
        for (field, type_name) in &resource_type.name_fields.following {
            if type_name == self.client.type_name()
                && *target == self.target
                && has_value(config, field, &self.old_name)
                && self.is_in_same_place(resource_type, config)
            {
                fields.push(field.as_str());
            }
        }
        fields
    }

    /// Returns whether a recorded object follows this rename.
    pub(crate) fn is_followed_by(&self, record: &Record) -> bool {
        self.followed_config(record, &record.config).is_some()
    }

    /// Returns the changes that put the new name into every record and intent that has the old one.
    pub(crate) fn changes_to_follow(&self, state: &Snapshot) -> Vec<Change> {
        let mut changes = Vec::new();
        for record in state.records.values() {
            if let Some(followed) = self.followed_record(record) {
                changes.push(Change::PutRecord(Arc::new(followed)));
            }
        }
        for intent in state.intents.values() {
            if let Some(followed) = self.followed_record(&intent.record) {
                let mut intent = Intent::clone(intent);
                intent.record = followed;
                changes.push(Change::PutIntent(Arc::new(intent)));
            }
        }
        changes
    }

    fn is_in_same_place(&self, resource_type: &CompiledType, config: &Value) -> bool {
        self.place.iter().all(|holder| {
            let field = holder.field_in(resource_type);
            match &holder.name {
                Some(name) => has_value(config, field, name),
                None => config.field(field).is_none(),
            }
        })
    }

    fn followed_record(&self, record: &Record) -> Option<Record> {
        let config = self.followed_config(record, &record.config)?;
        let mut followed = record.clone();
        followed.config = config;
        for written in &mut followed.doubts.possibly_written {
            if let Some(config) = self.followed_config(record, written) {
                *written = config;
            }
        }
        Some(followed)
    }

    /// `config` is one that the record holds. Returns `None` if it does not have the old name.
    fn followed_config(&self, record: &Record, config: &Value) -> Option<Value> {
        let resource_type = known_type(&self.client.driver, &record.type_name)?;
        let fields = self.fields_with_old_name(&resource_type, &record.target, config);
        if fields.is_empty() {
            return None;
        }
        let mut followed = config.clone();
        for field in fields {
            let mut name = self.new_name.clone();
            if config.field(field).is_some_and(Value::has_secret) {
                name.mark_secret();
            }
            followed.set(&FieldPath::key(field).0, name);
        }
        Some(followed)
    }
}

impl Holder {
    /// Another type may have its own word for the holder, as `owner` is for `org`. That field is
    /// known by being the only one which follows the holder's type.
    fn field_in<'a>(&'a self, resource_type: &'a CompiledType) -> &'a str {
        let following = resource_type.name_fields.following.iter();
        let mut candidates = following.filter(|(_, type_name)| *type_name == self.type_name);
        match (candidates.next(), candidates.next()) {
            (Some((only, _)), None) => only,
            _ => &self.field,
        }
    }
}

/// Returns whether a top-level field is known to have this value, secret or not.
pub(crate) fn has_value(config: &Value, field: &str, value: &Value) -> bool {
    !value.has_unknown() && config.field(field).is_some_and(|own| own.same_data(value))
}

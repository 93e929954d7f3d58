//! A resource type with its schemas compiled, and the fields that references to its objects see.

use std::rc::Rc;

use caisson_model::contract::{CatalogEntry, IdScope, NameFields, Object, ResourceType};
use caisson_model::ids::ObjectId;
use caisson_model::records::Record;
use caisson_model::{Diagnostic, FieldPath, Segment, Value};

use super::marks;
use super::serial_group::SerialRule;
use crate::schema::compiled::Schema;
use crate::secrets::SecretKeys;

/// This keyword of an outputs schema names the output that has the server's own id, or `id`.
const SERVER_ID: &str = "x-server-id";

#[derive(Clone)]
pub(crate) struct CompiledType {
    pub description: ResourceType,
    pub config_schema: Rc<Schema>,
    pub outputs_schema: Rc<Schema>,
    pub name_fields: NameFields,
    pub serial_rule: SerialRule,
    /// The entry that the type came from, if the driver's catalog gave it.
    pub catalog_entry: Option<CatalogEntry>,
    /// References see these fields in place of the object's own. An instance that a test mocks has
    /// a copy of its type to itself, and for any other this is null.
    pub mocked_fields: Value,
}

impl CompiledType {
    /// `driver` is the name that the driver gives itself.
    pub(super) fn compile(driver: &str, description: ResourceType) -> Result<Self, Diagnostic> {
        let compile = |schema| {
            Schema::compile(schema).map_err(|error| {
                let name = &description.name;
                Diagnostic::error(format!(
                    "driver `{driver}` gave a bad schema for `{name}`: {error}"
                ))
                .help("report this to the driver's author")
            })
        };
        let config_schema = Rc::new(compile(&description.config_schema)?);
        let outputs_schema = Rc::new(compile(&description.outputs_schema)?);
        Ok(Self {
            name_fields: NameFields::of(&description),
            serial_rule: SerialRule::of(config_schema.json()),
            description,
            config_schema,
            outputs_schema,
            catalog_entry: None,
            mocked_fields: Value::Null,
        })
    }

    /// Returns the field that tells an object from all others in its scope, however it is named.
    pub(crate) fn server_id_field(&self) -> Option<&str> {
        self.outputs_schema.json()[SERVER_ID].as_str()
    }

    /// Returns whether the driver knows an object by another id than its own. That one is then only
    /// a name, which somebody may change at any time.
    pub(crate) fn has_id_that_follows_name(&self) -> bool {
        self.server_id_field().is_some_and(|field| field != "id")
    }

    /// Returns whether the real system defines the type, so that an apply can change its schema.
    pub(crate) fn is_live(&self) -> bool {
        self.catalog_entry
            .as_ref()
            .is_some_and(|entry| !entry.is_fixed)
    }

    pub(crate) fn name(&self) -> &str {
        &self.description.name
    }

    /// Returns whether an id and its scope are enough to tell that two records are of one object.
    pub(crate) fn states_its_scope(&self) -> bool {
        self.description.id_scope != IdScope::Unstated
    }

    /// Returns whether objects with these two configs draw their ids from the same pool.
    pub(crate) fn is_same_scope(&self, config: &Value, other_config: &Value) -> bool {
        let scope = &self.description.id_scope;
        scope.of(config) == scope.of(other_config)
    }

    pub(crate) fn fields_of_record(&self, record: &Record) -> Value {
        self.existing_fields(&record.config, &record.outputs, &record.id)
    }

    /// Returns what a reference sees of an object that exists.
    pub(crate) fn existing_fields(&self, config: &Value, outputs: &Value, id: &ObjectId) -> Value {
        self.merge_fields(
            config,
            outputs,
            self.id_field(id, config, outputs),
            &Value::Null,
        )
    }

    /// Returns what a reference sees of an object that is yet to be made or changed. The outputs
    /// that are not given are unknown.
    pub(crate) fn planned_fields(
        &self,
        config: &Value,
        outputs: &Value,
        id: Option<&ObjectId>,
    ) -> Value {
        let id = match id {
            Some(id) => self.id_field(id, config, outputs),
            None => Value::Unknown,
        };
        self.merge_fields(config, outputs, id, &Value::Unknown)
    }

    /// Returns what a reference sees of a lookup that has not run. Only its arguments are known.
    pub(crate) fn unread_fields(&self, arguments: &Value) -> Value {
        let mut fields = Vec::new();
        for (name, _) in self.config_schema.fields() {
            fields.push((name.as_str(), Value::Unknown));
        }
        add_entries(&mut fields, arguments);
        let mut config = Value::Map(fields.into_iter().collect());
        marks::mark_config(&self.description, &mut config);
        let mut fields = self.planned_fields(&config, &Value::Null, None);
        self.remove_unreadable(&mut fields, arguments);
        fields
    }

    /// Returns what a reference sees of the object that a lookup has found.
    pub(crate) fn found_fields(&self, object: &Object) -> Value {
        let mut fields = self.existing_fields(&object.config, &object.outputs, &object.id);
        self.remove_unreadable(&mut fields, &object.config);
        fields
    }

    /// Returns the names of the write-only fields that no output stands for.
    pub(crate) fn unreadable_fields(&self) -> Vec<&str> {
        // In a type that is not from a catalog, release cf3b63d gave such a field as null, and
        // stacks may rely on that.
        if self.catalog_entry.is_none() {
            return Vec::new();
        }
        let outputs = self.outputs_schema.fields();
        let mut names = Vec::new();
        for path in &self.description.write_only {
            if let [Segment::Key(name)] = &path.0[..]
                && !outputs.iter().any(|(output, _)| output == name)
            {
                names.push(name.as_str());
            }
        }
        names
    }

    /// As null, such a field would say that the object has no value there, and a password that was
    /// taken from it would silently go unset.
    fn remove_unreadable(&self, fields: &mut Value, config: &Value) {
        for name in self.unreadable_fields() {
            let is_given = config
                .field(name)
                .is_some_and(|it| *it.bare() != Value::Null);
            if !is_given && self.mocked_fields.field(name).is_none() {
                fields.remove(&FieldPath::key(name).0);
            }
        }
    }

    /// Returns the id as a value, marked if it gives a secret away.
    pub(crate) fn id_field(&self, id: &ObjectId, config: &Value, outputs: &Value) -> Value {
        let mut field = Value::from(id.as_str());
        if marks::is_secret_id(&self.description, id, config, outputs) {
            field.mark_secret();
        }
        field
    }

    /// Copies into a record what the driver told us about its object.
    pub(crate) fn record_object(&self, record: &mut Record, object: Object) {
        record.secret_id = marks::is_secret_id(
            &self.description,
            &object.id,
            &record.config,
            &object.outputs,
        );
        record.id = object.id;
        record.outputs = object.outputs;
        record.data = object.data;
        // The object was read under the earlier config, in which these keys may not have been
        // secret.
        SecretKeys::of([&record.config]).mark_in(&mut record.outputs);
    }

    /// Where two entries have one name, the later wins.
    fn merge_fields(
        &self,
        config: &Value,
        outputs: &Value,
        id: Value,
        missing_output: &Value,
    ) -> Value {
        let mut entries = Vec::new();
        for (name, default) in self.config_schema.fields() {
            entries.push((name.as_str(), default.clone()));
        }
        for (name, _) in self.outputs_schema.fields() {
            entries.push((name.as_str(), missing_output.clone()));
        }
        add_entries(&mut entries, config);
        add_entries(&mut entries, outputs);
        entries.push(("id", id));
        add_entries(&mut entries, &self.mocked_fields);

        let mut fields = Value::Map(entries.into_iter().collect());
        marks::mark_outputs(&self.description, &mut fields, config);
        fields
    }
}

fn add_entries<'v>(entries: &mut Vec<(&'v str, Value)>, value: &'v Value) {
    if let Some(map) = value.as_map() {
        for (name, field) in map.iter() {
            entries.push((name, field.clone()));
        }
    }
}

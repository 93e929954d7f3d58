//! Collects what one evaluation of a stack shows about its secrets and its configs.

use std::collections::{BTreeMap, BTreeSet};

use caisson_engine::{Plan, ShownChange};
use caisson_model::contract::{Description, ResourceType};
use caisson_model::ids::ObjectId;
use caisson_model::records::{RecordKey, Snapshot};
use caisson_model::setup::DriverSetup;
use caisson_model::{Address, FieldPath, Value};

/// Listens while the host plans a stack.
pub struct Survey<'a> {
    state: &'a Snapshot,
    /// Finds a record from its driver, its type and its id, which is all that a diff says of it.
    record_keys: BTreeMap<(Address, String, ObjectId), &'a RecordKey>,
    findings: Findings,
}

#[derive(Default)]
pub(crate) struct Findings {
    /// The config that the stack now wants for each recorded object.
    pub configs: BTreeMap<RecordKey, Value>,
    /// How the stack's outputs would change, if the plan was finished.
    pub output_changes: Option<Vec<ShownChange>>,
    pub secret_fields: SecretFields,
    /// Values whose every text is secret.
    pub secrets: Vec<Value>,
}

/// The fields that drivers call secret. Types go by their own names, without a driver's key.
#[derive(Default)]
pub(crate) struct SecretFields {
    /// The secret fields in the configs of drivers themselves.
    pub of_drivers: BTreeSet<FieldPath>,
    /// The fields that are secret in every config of a type.
    pub of_types: BTreeMap<String, BTreeSet<FieldPath>>,
    /// The texts in the fields that a `diff` called secret in one config.
    pub diffed_texts: BTreeSet<String>,
    /// The paths of those texts, by type. They are needed because an expression at such a path does
    /// not spell the text that it gives.
    pub diffed_leaves: BTreeMap<String, BTreeSet<FieldPath>>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(state: &'a Snapshot) -> Self {
        let mut record_keys = BTreeMap::new();
        for (key, record) in &state.records {
            let object = (
                record.driver.clone(),
                record.type_name.clone(),
                record.id.clone(),
            );
            record_keys.insert(object, key);
        }
        Self {
            state,
            record_keys,
            findings: Findings::default(),
        }
    }

    /// Takes note of a driver that was loaded, and of the types that it describes.
    pub fn note_driver(&mut self, description: &Description) {
        let fields = &mut self.findings.secret_fields.of_drivers;
        fields.extend(description.secret_config.iter().cloned());
        for resource_type in &description.types {
            self.note_type(resource_type);
        }
    }

    /// Takes note of one type. The host must call this for each type that it gets from a catalog.
    pub fn note_type(&mut self, resource_type: &ResourceType) {
        let by_type = &mut self.findings.secret_fields.of_types;
        let fields = by_type.entry(resource_type.name.clone()).or_default();
        fields.extend(resource_type.secret_config.iter().cloned());
        for record in self.state.records.values() {
            if record.type_name == resource_type.name {
                self.note_secrets_at(&resource_type.secret_outputs, &record.outputs);
            }
        }
    }

    /// Takes note of a config that was evaluated. `id` is that of its recorded object, and
    /// `secret_fields` are those that the driver's `diff` calls secret in it.
    pub fn note_config(
        &mut self,
        driver: &DriverSetup,
        type_name: &str,
        id: Option<&ObjectId>,
        config: &Value,
        secret_fields: &[FieldPath],
    ) {
        self.note_secrets_at(&config.secret_paths(), config);
        for path in secret_fields {
            self.note_diffed_field(type_name, path, config);
        }
        self.note_secrets_at(&driver.config.secret_paths(), &driver.config);
        if let Some(id) = id {
            let object = (driver.name.clone(), type_name.to_owned(), id.clone());
            if let Some(&key) = self.record_keys.get(&object) {
                self.findings.configs.insert(key.clone(), config.clone());
            }
        }
    }

    /// Takes note of the finished plan.
    pub fn note_plan(&mut self, plan: &Plan) {
        self.findings.output_changes = Some(plan.outputs.clone());
    }

    pub(crate) fn into_findings(self) -> Findings {
        self.findings
    }

    fn note_secrets_at(&mut self, paths: &[FieldPath], value: &Value) {
        for path in paths {
            self.findings.secrets.extend(value.get(&path.0).cloned());
        }
    }

    fn note_diffed_field(&mut self, type_name: &str, path: &FieldPath, config: &Value) {
        let Some(field) = config.get(&path.0) else {
            return;
        };
        let fields = &mut self.findings.secret_fields;
        let leaves = fields
            .diffed_leaves
            .entry(type_name.to_owned())
            .or_default();
        field.for_each_leaf(&mut |within, leaf| {
            fields.diffed_texts.extend(leaf.as_str().map(str::to_owned));
            leaves.insert(FieldPath([&path.0[..], within].concat()));
        });
        self.findings.secrets.push(field.clone());
    }
}

//! Collects what one evaluation of a stack shows about its secrets and its configs.

use std::collections::{BTreeMap, BTreeSet};

use caisson_engine::{ActionKind, Plan, ShownChange};
use caisson_model::contract::{CatalogEntry, LoadedDriver, Prior, ResourceType};
use caisson_model::ids::ObjectId;
use caisson_model::records::{Record, RecordKey, Snapshot};
use caisson_model::rendering::Job;
use caisson_model::setup::DriverSetup;
use caisson_model::{Address, FieldPath, Value};

use crate::rendered::Rendered;

/// Listens while the host plans a stack.
pub struct Survey<'a> {
    state: &'a Snapshot,
    /// Finds records from their driver, type and id. Those in different scopes may share all three.
    records_by_id: BTreeMap<(Address, String, ObjectId), Vec<&'a Record>>,
    /// The `type` of every block in the stack files, such as `fs.file`.
    written_types: BTreeSet<String>,
    findings: Findings,
}

/// A type from the catalog of one of the stack's drivers.
#[non_exhaustive]
pub struct CatalogType {
    pub driver: Address,
    /// The driver's `source`.
    pub location: String,
    pub entry: CatalogEntry,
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
    /// The types that catalogs described, by driver and name.
    pub catalog_types: BTreeMap<(Address, String), CatalogType>,
    pub rendered: Rendered,
    /// The resources that the plan would create, and those that it would delete.
    pub created: BTreeSet<Address>,
    pub deleted: BTreeSet<Address>,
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
    /// One of the drivers has a catalog, and so has more types than are listed here.
    has_catalog: bool,
    /// The described types as stack files spell them, such as `fs.file`. A bare name would not do,
    /// since a catalog may have a type of the same name as another driver's.
    described_full_types: BTreeSet<String>,
    /// The types that a catalog was asked for, and did not give.
    undescribed_types: BTreeSet<String>,
}

impl SecretFields {
    /// Returns whether the type may have secret fields that no driver has told of.
    pub(crate) fn are_unknown_for(&self, full_type: &str) -> bool {
        self.undescribed_types.contains(bare_type_name(full_type))
            || (self.has_catalog && !self.described_full_types.contains(full_type))
    }

    fn note_described(&mut self, driver: &DriverSetup, resource_type: &ResourceType) {
        let full_type = format!("{}.{}", driver.name.block_name(), resource_type.name);
        self.described_full_types.insert(full_type);
    }
}

/// Returns `file` for `fs.file`.
pub(crate) fn bare_type_name(full_type: &str) -> &str {
    let (_, type_name) = full_type.split_once('.').unwrap_or_default();
    type_name
}

impl<'a> Survey<'a> {
    pub(crate) fn new(state: &'a Snapshot, written_types: BTreeSet<String>) -> Self {
        let mut records_by_id = BTreeMap::<_, Vec<_>>::new();
        for record in state.records.values() {
            let object = (
                record.driver.clone(),
                record.type_name.clone(),
                record.id.clone(),
            );
            records_by_id
                .entry(object)
                .or_default()
                .push(record.as_ref());
        }
        Self {
            state,
            records_by_id,
            written_types,
            findings: Findings::default(),
        }
    }

    /// Takes note of a driver that was loaded, and of the types that it describes.
    pub fn note_driver(&mut self, loaded: &LoadedDriver) {
        let fields = &mut self.findings.secret_fields;
        fields.has_catalog |= loaded.abilities.catalog;
        fields
            .of_drivers
            .extend(loaded.description.secret_config.iter().cloned());
        for resource_type in &loaded.description.types {
            self.note_type(resource_type);
        }
    }

    /// Takes note of which loaded code a block under `drivers` runs.
    pub fn note_driver_block(&mut self, driver: &DriverSetup, loaded: &LoadedDriver) {
        for resource_type in &loaded.description.types {
            let fields = &mut self.findings.secret_fields;
            fields.note_described(driver, resource_type);
        }
    }

    /// Takes note of an entry that a driver's catalog gave, which the export then ships.
    pub fn note_catalog_entry(&mut self, driver: &DriverSetup, entry: &CatalogEntry) {
        self.note_type(&entry.resource_type);
        let fields = &mut self.findings.secret_fields;
        fields.note_described(driver, &entry.resource_type);
        let key = (driver.name.clone(), entry.resource_type.name.clone());
        let catalog_type = CatalogType {
            driver: driver.name.clone(),
            location: driver.source.location.clone(),
            entry: entry.clone(),
        };
        self.findings.catalog_types.insert(key, catalog_type);
    }

    /// Takes note that a catalog did not give a type. Every config of that type is then withheld.
    pub fn note_undescribed_type(&mut self, type_name: &str) {
        let fields = &mut self.findings.secret_fields;
        fields.undescribed_types.insert(type_name.to_owned());
    }

    /// Returns the driver's types that the stack files name, and that its catalog has not given.
    pub fn types_to_describe(&self, driver: &DriverSetup) -> Vec<String> {
        let prefix = format!("{}.", driver.name.block_name());
        let mut type_names = Vec::new();
        for full_type in &self.written_types {
            let Some(type_name) = full_type.strip_prefix(&prefix) else {
                continue;
            };
            let key = (driver.name.clone(), type_name.to_owned());
            if !self.findings.catalog_types.contains_key(&key) {
                type_names.push(type_name.to_owned());
            }
        }
        type_names
    }

    /// Takes note of a config that was evaluated. `prior` is its recorded object, and
    /// `secret_fields` are those that the driver's `diff` calls secret in it.
    pub fn note_config(
        &mut self,
        driver: &DriverSetup,
        type_name: &str,
        prior: Option<&Prior>,
        config: &Value,
        secret_fields: &[FieldPath],
    ) {
        self.note_secrets_at(&config.secret_paths(), config);
        for path in secret_fields {
            self.note_diffed_field(type_name, path, config);
        }
        self.note_secrets_at(&driver.config.secret_paths(), &driver.config);
        if let Some(prior) = prior
            && let Some(record) = self.find_record(&driver.name, type_name, prior)
        {
            self.findings
                .configs
                .insert(record.key.clone(), config.clone());
        }
    }

    /// Takes note of a chart or of manifests, and of the renderer's reply if it gave one.
    pub fn note_rendering(&mut self, job: Job, reply: Option<&str>) {
        let values = self.findings.rendered.note(job, reply);
        self.note_secrets_at(&values.secret_paths(), &values);
    }

    /// Takes note of the finished plan.
    pub fn note_plan(&mut self, plan: &Plan) {
        self.findings.output_changes = Some(plan.outputs.clone());
        for action in &plan.actions {
            let address = action.resource.clone();
            if action.action == ActionKind::Create {
                self.findings.created.insert(address);
            } else if matches!(action.action, ActionKind::Delete | ActionKind::Forget) {
                self.findings.deleted.insert(address);
            }
        }
    }

    pub(crate) fn into_findings(mut self) -> Findings {
        let rendered = &self.findings.rendered;
        let texts = &mut self.findings.secret_fields.diffed_texts;
        texts.retain(|text| !rendered.entries.contains(text) || rendered.is_telling_entry(text));
        self.findings
    }

    fn find_record(&self, driver: &Address, type_name: &str, prior: &Prior) -> Option<&'a Record> {
        let object = (
            driver.clone(),
            type_name.to_owned(),
            prior.object.id.clone(),
        );
        let records = self.records_by_id.get(&object)?;
        for record in records {
            if record.config.same_data(&prior.applied) {
                return Some(record);
            }
        }
        records.last().copied()
    }

    fn note_type(&mut self, resource_type: &ResourceType) {
        let by_type = &mut self.findings.secret_fields.of_types;
        let fields = by_type.entry(resource_type.name.clone()).or_default();
        fields.extend(resource_type.secret_config.iter().cloned());
        for record in self.state.records.values() {
            if record.type_name == resource_type.name {
                self.note_secrets_at(&resource_type.secret_outputs, &record.outputs);
            }
        }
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

//! Secrets in places that a stack's own evaluation never shows. The tests of `caisson simulate`
//! cover the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use caisson_engine::{Error, Overrides};
use caisson_model::Value;
use caisson_model::contract::CatalogEntry;
use caisson_model::records::{Change, Record, Snapshot};
use caisson_model::rendering::Job;
use caisson_model::setup::{DriverSetup, DriverSource, Rights};

use crate::inputs::StackInputs;
use crate::redact::{Host, Redacted, redact};
use crate::survey::Survey;

/// A host for a stack that has no resources.
struct NothingToSurvey;

impl Host for NothingToSurvey {
    fn survey(&self, _: &StackInputs, _: &Snapshot, _: &mut Survey) -> Result<(), Error> {
        Ok(())
    }

    fn render(&self, _: &Job) -> Result<String, String> {
        unreachable!("the stack has no chart");
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }
}

fn redact_file(text: &str, state: &Snapshot) -> Redacted {
    let files = BTreeMap::from([("read.yaml".to_owned(), text.to_owned())]);
    let inputs = StackInputs::new(files, Overrides::default());
    redact(inputs, &BTreeSet::new(), state, &NothingToSurvey).unwrap()
}

#[test]
fn a_secret_under_a_repeated_or_overridden_key_is_withheld() {
    let manifest = "kind: ConfigMap\n---\nkind: Secret # kept\nstringData:\n  \
                    <<: { a: hush1 }\n  a: hush2\n  a: !Sub 'hush3'\n";
    let redacted = redact_file(manifest, &Snapshot::default());
    let text = &redacted.inputs.files["read.yaml"];
    assert!(!text.contains("hush"), "{text}");
    assert_eq!(text.matches("withheld").count(), 3, "{text}");
    assert!(
        text.starts_with("kind: ConfigMap\n---\nkind: Secret # kept\n"),
        "{text}"
    );
}

#[test]
fn earlier_configs_and_a_drivers_own_data_are_dropped() {
    let mut record = Record::default();
    record.data = "hush1".to_owned();
    record.doubts.possibly_written.push(Value::from("hush2"));
    let mut state = Snapshot::default();
    state.apply(Change::PutRecord(Arc::new(record)));
    let records: Vec<_> = redact_file("", &state)
        .state
        .records
        .into_values()
        .collect();
    assert_eq!(records, [Arc::new(Record::default())]);
}

/// A host whose driver copies a secret from a config into one of its two catalog entries.
struct LeakingCatalog;

impl Host for LeakingCatalog {
    fn survey(&self, _: &StackInputs, _: &Snapshot, survey: &mut Survey) -> Result<(), Error> {
        let source = DriverSource {
            location: "shop".to_owned(),
            sha256: None,
        };
        let driver = DriverSetup::new("shop".parse().unwrap(), source, Rights::Read, Value::Null);
        let mut secret = Value::from("hush-hush");
        secret.mark_secret();
        survey.note_config(&driver, "clean", None, &secret, &[]);
        for (name, definition) in [("clean", "public"), ("leaky", "token=hush-hush")] {
            let mut entry = CatalogEntry::default();
            entry.resource_type.name = name.to_owned();
            entry.definition = definition.to_owned();
            survey.note_catalog_entry(&driver, &entry);
        }
        Ok(())
    }

    fn render(&self, _: &Job) -> Result<String, String> {
        unreachable!("the stack has no chart");
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }
}

#[test]
fn a_catalog_entry_that_holds_a_secret_is_left_out() {
    let inputs = StackInputs::new(BTreeMap::new(), Overrides::default());
    let state = Snapshot::default();
    let redacted = redact(inputs, &BTreeSet::new(), &state, &LeakingCatalog).unwrap();
    let shipped = redacted.catalog_types.iter();
    let names: Vec<_> = shipped.map(|it| &it.entry.resource_type.name).collect();
    assert_eq!(names, ["clean"]);
}

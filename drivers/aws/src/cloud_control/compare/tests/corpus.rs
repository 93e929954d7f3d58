//! Mutates replies that were recorded from AWS. `tests/aws/recorded.py` describes the file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Record;
use super::mutations::mutations;
use crate::cloud_control::compare::{merge, read};
use crate::cloud_control::schema::TypeSchema;

#[derive(Deserialize)]
struct Case {
    case: String,
    #[serde(rename = "type")]
    type_name: String,
    declared: Value,
    live: Value,
    drifted: Vec<String>,
}

fn cases() -> Vec<Case> {
    let path = std::env::var("RECORDED_REPLIES").expect("RECORDED_REPLIES is not set");
    let text = std::fs::read_to_string(path).unwrap();
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

#[test]
#[ignore = "needs the path of a corpus in RECORDED_REPLIES"]
fn a_recorded_reply_to_a_create_is_no_drift_and_loses_nothing_unless_it_is_warned_of() {
    let (mut created, mut warned) = (0, 0);
    let mut failures = Vec::new();
    for case in cases().iter().filter(|case| case.drifted.is_empty()) {
        let schema = TypeSchema::from_table(&case.type_name).unwrap();
        let (config, live) = (&case.declared, &case.live);
        let record = Record::created(&schema, config, live);
        for difference in record.drift(live) {
            failures.push(format!("{}: {} differs", case.case, difference.path));
        }
        let on_trust = read(&schema, config, &record.memory, live).on_trust;
        for loss in merge(&schema, config, config, &record.memory, live).losses {
            if !on_trust.iter().any(|path| path.overlaps(&loss)) {
                failures.push(format!("{}: {loss} would be lost", case.case));
            }
        }
        created += 1;
        warned += usize::from(!on_trust.is_empty());
    }
    println!("{warned} of {created} creates give a warning");
    assert!(
        created > 0 && failures.is_empty(),
        "{}",
        failures.join("\n")
    );
}

#[test]
#[ignore = "needs the path of a corpus in RECORDED_REPLIES"]
fn every_mutation_of_a_recorded_reply_is_found() {
    let mut counts = BTreeMap::<_, usize>::new();
    let mut hidden = Vec::new();
    for case in cases() {
        let schema = TypeSchema::from_table(&case.type_name).unwrap();
        // This record has a memory, and so accepts more than any other would.
        let record = Record::created(&schema, &case.declared, &case.live);
        let before = record.drift(&case.live);
        for mutation in mutations(&schema, &case.declared, &case.live) {
            // A swap that arrives at the config's own order is no drift from it.
            let pointer = &mutation.pointer;
            if mutation.live.pointer(pointer) == case.declared.pointer(pointer) {
                continue;
            }
            *counts.entry(mutation.kind).or_default() += 1;
            if record.drift(&mutation.live) == before {
                hidden.push(format!("{}: {} at {pointer}", case.case, mutation.kind));
            }
        }
    }
    let total: usize = counts.values().sum();
    println!(
        "{} of {total} mutations are hidden; made: {counts:?}",
        hidden.len()
    );
    assert!(total > 0 && hidden.is_empty(), "{}", hidden.join("\n"));
}

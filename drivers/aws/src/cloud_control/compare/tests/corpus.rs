//! Mutates replies that were recorded from AWS. `tests/aws/recorded.py` describes the file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Record;
use super::mutations::mutations;
use crate::cloud_control::schema::TypeSchema;

#[derive(Deserialize)]
struct Case {
    case: String,
    #[serde(rename = "type")]
    type_name: String,
    declared: Value,
    live: Value,
}

#[test]
#[ignore = "needs the path of a corpus in RECORDED_REPLIES"]
fn every_mutation_of_a_recorded_reply_is_found() {
    let path = std::env::var("RECORDED_REPLIES").expect("RECORDED_REPLIES is not set");
    let mut counts = BTreeMap::<_, usize>::new();
    let mut hidden = Vec::new();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Case = serde_json::from_str(line).unwrap();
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

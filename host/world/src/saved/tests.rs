//! What was saved opens whole: saving it again gives the same document.

use serde_json::{Value as Json, json};

use super::memory::RestoreError;
use crate::memory::Memory;

/// Returns a document with every field that release 0.1 writes.
fn released_document() -> Json {
    let record = json!({
        "key": { "address": "db/role", "deposed": "t0" },
        "driver": "fs", "type_name": "file", "schema_version": 2, "target": "local",
        "id": "out/a", "secret_id": true, "identity": "a", "data": "private",
        "config": { "content": { "$secret": "hush" } },
        "outputs": { "size": 4 },
        "dependencies": ["password"],
        "settings": {
            "protected": true, "retain": true, "create_before_destroy": true,
            "ignore_changes": [], "replace_on": 1, "timeout_ms": 9,
        },
    });
    json!({
        "format": 1,
        "serial": 7,
        "records": [record],
        "intents": [{
            "token": "t1", "mutation": "update", "record": record, "identity_was_free": true,
            "operation": "job", "deadline_ms": 5,
        }],
        "notes": { "t2": { "driver": "fs", "notes": ["reload"] } },
        "drivers": { "fs": {
            "source": { "location": "fs", "sha256": null }, "digest": "00", "config": {},
            "grants": {
                "read": [], "write": ["out"], "http": [], "httpRead": [], "httpProbe": [], "tcp": [],
            },
        } },
        "outputs": { "name": "shop" },
        "lock": {
            "phase": "locked", "who": "you", "since_ms": 3, "reason": null,
            "retained": ["db/role"], "steps": {},
        },
        "things": [{
            "target": "local", "type_name": "file", "identity": "a", "token": "t0",
            "object": {
                "id": "out/a", "config": { "content": { "$secret": "by hand" } },
                "outputs": { "size": 4 }, "data": "private", "link": "file:out/a",
            },
            "simulated": ["size"], "serial": 2, "hidden": true, "edited": true, "assumed": true,
        }],
        "invented": 2,
    })
}

#[track_caller]
fn assert_opens_whole(document: &Json) {
    let memory = Memory::restore(&document.to_string()).unwrap();
    let mut saved: Json = serde_json::from_str(&memory.save()).unwrap();
    // The numbering of invented values may skip ahead, but must never go back.
    assert!(saved["invented"].as_u64() >= document["invented"].as_u64());
    saved["invented"] = document["invented"].clone();
    assert_eq!(saved, *document);
}

#[test]
fn the_fields_of_the_release_are_kept_and_none_is_added() {
    assert_opens_whole(&released_document());
}

#[test]
fn objects_with_one_id_and_catalog_entries_are_kept() {
    let mut document = released_document();
    let mut second = document["things"][0].clone();
    second["ordinal"] = json!(1);
    second["applied"] = json!({ "folder": "other" });
    document["things"].as_array_mut().unwrap().push(second);
    let path = json!(caisson_model::FieldPath::key("a"));
    document["catalog"] = json!([{
        "driver": "shop", "location": "./shop.wasm", "definition": "private", "is_fixed": true,
        "type": {
            "name": "widget", "summary": "s", "details": "d", "config_schema": "{}",
            "outputs_schema": "true", "schema_version": 3, "secret_config": [path],
            "secret_outputs": [path], "write_only": [path],
            "derived": [{ "output": path, "inputs": [path] }],
            "stateful": true, "upsert": true, "listable": true, "repeatable_create": true,
            "read_lag_ms": 10, "id_scope": { "fields": ["folder"] },
            "rehearses_replace": true, "data_lists_parents": true,
            "token_lifetime_ms": 20, "unchecked": "u",
        },
    }]);
    assert_opens_whole(&document);
}

#[test]
fn a_later_format_is_refused() {
    let result = Memory::restore(r#"{ "format": 2 }"#);
    assert!(matches!(result, Err(RestoreError::Format(2))));
}

//! What the memory may take on trust, and that it always says so.

use caisson_sdk::Path;
use caisson_sdk::testing::logged;
use serde_json::{Value, json};

use super::{Record, summary, widget};
use crate::cloud_control::compare::{Expectation, read};
use crate::cloud_control::schema::TypeSchema;

fn policy(principal: &str) -> Value {
    json!({ "Statement": [{ "Effect": "Allow", "Principal": principal, "Action": "s3:*" }] })
}

/// Each is a field, its config, and a live value that may mean something else.
fn doubtful_values() -> [(&'static str, Value, Value); 5] {
    [
        ("Ports", json!([]), json!([{ "From": 22 }])),
        ("Aliases", json!(["a"]), json!(["a", "b"])),
        ("Label", json!("ours"), json!("theirs")),
        ("Enabled", json!(true), Value::Null),
        ("KeyId", json!("alias/a"), json!("arn:aws:kms:r:111:key/1")),
    ]
}

#[test]
fn a_belated_read_excuses_only_another_case_or_order() {
    let schema = widget();
    for (name, wanted, found) in doubtful_values() {
        let config = json!({ name: wanted, "Layers": ["a", "b"], "Role": "R" });
        let live = json!({ name: found, "Layers": ["b", "a"], "Role": "r" });
        let (nothing, memory) = (json!({}), Default::default());
        let before = json!({ "Ports": [{ "From": 1 }], "Enabled": false });
        for expectation in [
            Expectation::of_create(&schema, &config),
            Expectation::of_update(&schema, &config, &nothing, &memory, &before),
        ] {
            let settled = expectation.judge(&schema, &live, false);
            assert_eq!(settled.unapplied, [Path::from(name)]);
            let mut record = Record::plain(&schema, &config);
            record.memory = settled.reading.memory;
            assert_eq!(summary(&record.drift(&live)), name);
        }
    }
}

#[test]
fn the_next_update_settles_what_a_belated_read_left_open() {
    let schema = widget();
    let config = json!({ "KeyId": "alias/a" });
    let live = json!({ "KeyId": "arn:aws:kms:r:111:key/1" });
    let settled = Expectation::of_create(&schema, &config).judge(&schema, &live, false);
    let mut record = Record::plain(&schema, &config);
    record.memory = settled.reading.memory;
    record.update(&config, &live, &live);
    assert_eq!(record.drift(&live), []);
}

#[test]
fn what_is_taken_on_trust_is_named_at_the_apply_and_by_each_read() {
    let schema = widget();
    for (name, wanted, found) in doubtful_values() {
        let config = json!({ name: wanted, "Role": "R" });
        let live = json!({ name: found, "Role": "r" });
        let settled = Expectation::of_create(&schema, &config).judge(&schema, &live, true);
        settled.warn(&schema);
        let warnings = logged();
        assert!(
            warnings.len() == 1 && warnings[0].contains(name),
            "{warnings:?}"
        );
        let reading = read(&schema, &config, &settled.reading.memory, &live);
        assert_eq!(
            (reading.config, reading.on_trust),
            (config, vec![name.into()])
        );
    }
}

#[test]
fn a_policy_that_differs_is_never_remembered() {
    let schema = TypeSchema::from_table("AWS::IAM::Role").unwrap();
    let inline = json!([{ "PolicyName": "p", "PolicyDocument": policy("*") }]);
    for (name, wanted, found) in [
        ("AssumeRolePolicyDocument", policy("111"), policy("*")),
        ("AssumeRolePolicyDocument", policy("111"), Value::Null),
        ("AssumeRolePolicyDocument", policy("111"), json!({})),
        ("Policies", json!([]), inline.clone()),
        ("Policies", inline, Value::Null),
        ("ManagedPolicyArns", json!(["a"]), json!(["a", "admin"])),
        ("ManagedPolicyArns", json!(["a"]), json!(["admin"])),
    ] {
        let live = json!({ name: found });
        let record = Record::created(&schema, &json!({ name: wanted }), &live);
        assert!(summary(&record.drift(&live)).starts_with(name), "{live}");
    }
}

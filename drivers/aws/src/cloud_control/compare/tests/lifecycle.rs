//! What is applied, remembered and replaced over an object's life.

use caisson_sdk::Path;
use serde_json::{Value, json};

use super::{Record, summary, widget};
use crate::cloud_control::compare::{Expectation, differences, read};

/// Checks the plan for a new config, on an object that still is as it was applied.
#[track_caller]
fn check_edit(applied: Value, live: Value, config: Value, expected: &str) {
    let schema = widget();
    let record = Record::created(&schema, &applied, &live);
    assert_eq!(summary(&record.drift(&live)), "");
    assert_eq!(summary(&record.plan(&config, &live)), expected);
}

#[test]
fn only_what_was_applied_is_removed() {
    let live = json!({ "Size": 1, "Label": "x", "Retries": 3, "Limits": { "Soft": 1, "Hard": 2 } });
    let applied = json!({ "Size": 1, "Retries": 3, "Limits": { "Soft": 1, "Hard": 2 } });
    check_edit(
        applied,
        live,
        json!({ "Limits": { "Soft": 1 } }),
        "Limits.Hard Size",
    );

    let ports = json!({ "Ports": [{ "From": 1, "Note": "n" }] });
    check_edit(
        ports.clone(),
        ports,
        json!({ "Ports": [{ "From": 1 }] }),
        "Ports",
    );

    let allow = json!({ "Action": { "Allow": {} } });
    let block = json!({ "Action": { "Block": {} } });
    check_edit(allow.clone(), allow, block, "Action");

    let [a, b] = ["a", "b"].map(|key| json!({ "Key": key, "Value": "1" }));
    let both = json!({ "WidgetAttributes": [a, b] });
    check_edit(
        both.clone(),
        both,
        json!({ "WidgetAttributes": [a] }),
        "WidgetAttributes",
    );
}

#[test]
fn a_value_that_agrees_with_absence_is_still_sent_once() {
    let nothing = || json!({});
    check_edit(nothing(), nothing(), json!({ "Enabled": false }), "Enabled");
    check_edit(
        nothing(),
        nothing(),
        json!({ "Encrypted": false }),
        "Encrypted?",
    );
    check_edit(
        json!({ "Enabled": true }),
        nothing(),
        json!({ "Enabled": false }),
        "Enabled",
    );
    check_edit(
        json!({ "Label": "a" }),
        nothing(),
        json!({ "Label": "" }),
        "Label",
    );
    check_edit(
        nothing(),
        nothing(),
        json!({ "Retries": 3, "Label": "" }),
        "",
    );
    check_edit(
        nothing(),
        nothing(),
        json!({ "Limits": { "Soft": 1, "Kind": "" } }),
        "Limits",
    );
}

#[test]
fn a_write_only_value_is_compared_with_what_was_applied() {
    let applied = || json!({ "Password": "a", "Snapshot": "s", "Code": { "Zip": "z" } });
    let changed = json!({ "Password": "b", "Snapshot": "t", "Code": { "Zip": "y" } });
    check_edit(applied(), json!({}), changed, "Code.Zip Password Snapshot!");
    check_edit(
        applied(),
        json!({ "Password": "***" }),
        json!({}),
        "Code Password Snapshot!",
    );

    let users =
        |a, b| json!({ "Users": [{ "Name": "a", "Password": a }, { "Name": "b", "Password": b }] });
    let live = || json!({ "Users": [{ "Name": "b" }, { "Name": "a" }] });
    check_edit(users("1", "2"), live(), users("2", "1"), "Users");
    let mut reordered = users("1", "2");
    reordered["Users"].as_array_mut().unwrap().reverse();
    reordered["Size"] = json!(1);
    check_edit(users("1", "2"), live(), reordered, "Size");
}

#[test]
fn a_read_repeats_write_only_values_and_has_no_undeclared_field() {
    let applied = json!({ "Password": "p", "Size": "1", "Label": "a", "Role": "r" });
    let live = json!({ "Size": 1, "Label": "b", "Zone": "z" });
    let reading = read(&widget(), &applied, &Default::default(), &live);
    assert_eq!(
        reading.config,
        json!({ "Password": "p", "Size": "1", "Label": "b" })
    );
}

#[test]
fn only_a_change_that_the_user_made_replaces() {
    let zone = |name| json!({ "Zone": name });
    check_edit(zone("a"), zone("a"), zone("b"), "Zone!");
    check_edit(zone("a"), zone("a"), zone("A"), "Zone!");
    check_edit(zone("a"), zone("a"), json!({}), "Zone!");
    check_edit(json!({}), zone("a"), zone("b"), "Zone!");
    // The user writes down what AWS has, exactly or nearly.
    check_edit(zone("A"), zone("a"), zone("a"), "");
    check_edit(json!({}), zone("a"), zone("a"), "");
    check_edit(json!({}), zone("a"), zone("A"), "Zone?");
    let off = json!({ "Encrypted": false });
    check_edit(off.clone(), off, json!({}), "");
    let zones = |names: [&str; 3]| json!({ "Zones": names });
    check_edit(
        zones(["c", "b", "a"]),
        zones(["a", "b", "c"]),
        zones(["b", "c", "a"]),
        "Zones?",
    );

    let schema = widget();
    let record = Record::plain(&schema, &json!({ "Zone": "a", "Size": 1 }));
    let live = json!({ "Zone": "other", "Size": 1 });
    assert_eq!(summary(&record.drift(&live)), "Zone?");
    assert_eq!(
        summary(&record.plan(&json!({ "Zone": "a", "Size": 2 }), &live)),
        "Size Zone?"
    );
}

#[test]
fn a_value_that_aws_chose_can_be_declared_and_deleted_again() {
    let live = json!({ "Zone": "a", "Name": "n", "Limits": { "Soft": 1, "Kind": "k" } });
    let config = json!({ "Name": "n", "Limits": { "Soft": 1 } });
    let mut schema = widget();
    for _ in 0..2 {
        let mut record = Record::created(&schema, &config, &live);
        assert_eq!(record.plan(&live, &live), []);
        record.update(&live, &live, &live);
        assert_eq!(record.plan(&config, &live), []);
        let without_name = json!({ "Limits": { "Soft": 1 } });
        assert_eq!(summary(&record.plan(&without_name, &live)), "Name!");
        schema.handlers.update = None;
    }
}

#[test]
fn a_type_without_an_update_handler_is_replaced_for_any_change() {
    let mut schema = widget();
    schema.handlers.update = None;
    let record = Record::plain(&schema, &json!({ "Size": 1 }));
    assert_eq!(
        summary(&record.plan(&json!({ "Size": 2 }), &json!({ "Size": 1 }))),
        "Size!"
    );
    assert_eq!(summary(&record.drift(&json!({ "Size": 2 }))), "Size?");
}

#[test]
fn an_unknown_value_is_a_change_of_the_field_or_list_that_holds_it() {
    let live = json!({ "Size": 1, "Zone": "a", "Layers": ["a", "b"], "Limits": { "Soft": 1 } });
    let config = json!({ "Size": null, "Zone": null, "Layers": ["a", null], "Limits": null });
    let layer = Path::from("Layers").index(1);
    let unknown = ["Size".into(), "Zone".into(), layer, "Limits".into()];
    let found = differences(
        &widget(),
        &config,
        &unknown,
        &live,
        &Default::default(),
        &live,
    );
    assert_eq!(summary(&found), "Layers Limits! Size Zone!");
    assert_eq!((&found[2].old, &found[2].new), (&Some(json!(1)), &None));
}

#[test]
fn an_import_takes_write_only_values_on_trust_and_removes_nothing() {
    let schema = widget();
    let live = json!({ "Size": 1, "Zone": "z", "Label": "undeclared" });
    let config = json!({ "Size": 1, "Zone": "z", "Snapshot": "s", "Password": "p" });
    let (mut record, found) = Record::importing(&schema, &config, &live);
    assert_eq!(found, []);
    record.applied = config;
    let plan = |record: &Record, config| summary(&record.plan(&config, &live));
    assert_eq!(
        plan(&record, json!({ "Size": 1, "Password": "q" })),
        "Password"
    );
    assert_eq!(
        plan(
            &record,
            json!({ "Size": 1, "Snapshot": "t", "Password": "p" })
        ),
        "Snapshot!"
    );

    let (record, _) = Record::importing(&schema, &json!({}), &live);
    assert_eq!(plan(&record, json!({ "Snapshot": "s" })), "");
}

#[test]
fn a_respelling_holds_only_while_both_values_stay() {
    let schema = widget();
    let object = |key, size| json!({ "KeyId": key, "Size": size });
    let (first, second) = ("arn:aws:kms:r:111:key/1", "arn:aws:kms:r:111:key/2");
    let mut record = Record::created(&schema, &object("alias/a", 1), &object(first, 1));
    assert_eq!(summary(&record.drift(&object(first, 1))), "");
    assert_eq!(summary(&record.drift(&object(second, 1))), "KeyId");
    assert_eq!(
        summary(&record.plan(&object("alias/b", 1), &object(first, 1))),
        "KeyId"
    );

    let settled = record.update(&object("alias/a", 2), &object(first, 1), &object(first, 2));
    assert!(!settled.may_lag);
    assert_eq!(summary(&record.drift(&object(first, 2))), "");

    // AWS ignores the new alias, although this is a field that it is known to respell.
    record.update(&object("alias/b", 2), &object(first, 2), &object(first, 2));
    assert_eq!(summary(&record.drift(&object(first, 2))), "KeyId");
    record.update(&object("alias/b", 2), &object(first, 2), &object(second, 2));
    assert_eq!(summary(&record.drift(&object(second, 2))), "");
}

#[test]
fn a_remembered_order_survives_an_edit_of_an_element_and_hides_no_other_order() {
    let schema = widget();
    let steps = |names: &str, run| -> Value {
        let step = |name| json!({ "Name": name, "Run": run });
        json!({ "Steps": names.chars().map(step).collect::<Value>() })
    };
    let mut record = Record::created(&schema, &steps("cab", "x"), &steps("abcd", "x"));
    assert_eq!(summary(&record.drift(&steps("abcd", "x"))), "");
    for edited in ["bacd", "dabc", "abc d", "abcdd", "abd"] {
        assert_eq!(
            summary(&record.drift(&steps(edited, "x"))),
            "Steps",
            "{edited}"
        );
    }
    record.update(&steps("cab", "y"), &steps("abcd", "x"), &steps("abcd", "y"));
    assert_eq!(summary(&record.drift(&steps("abcd", "y"))), "");
}

#[test]
fn a_late_read_or_an_ignored_update_is_not_remembered() {
    let schema = widget();
    for (name, old, new) in [
        ("Size", json!(1), json!(2)),
        ("Label", json!("a"), json!("b")),
        ("Label", json!("a"), json!("A")),
        ("Label", json!(null), json!("a")),
        ("Layers", json!(["a", "b"]), json!(["b", "a"])),
        ("Aliases", json!(["a", "b"]), json!(["a"])),
        ("Aliases", json!(["a"]), json!(["a", "b"])),
        (
            "Variables",
            json!({ "A": "1", "B": "2" }),
            json!({ "A": "1" }),
        ),
        ("Body", json!(r#"{"a":1,"b":2}"#), json!(r#"{"a":1}"#)),
    ] {
        let (old, new) = (json!({ name: old }), json!({ name: new }));
        // The update is either the user's edit, or the repair of a hand edit.
        for applied in [&old, &new] {
            let mut record = Record::plain(&schema, applied);
            let settled = record.update(&new, &old, &old);
            assert!(settled.may_lag && settled.unapplied.len() == 1, "{new}");
            assert_eq!(record.drift(&old).len(), 1, "{new}");
            assert_eq!(record.drift(&new), []);
        }
    }
}

#[test]
fn a_read_from_before_a_hand_edit_is_late_too() {
    let schema = widget();
    let label = |text| json!({ "Label": text });
    let mut record = Record::plain(&schema, &label("first"));
    record.update(&label("second"), &label("by hand"), &label("first"));
    assert_eq!(summary(&record.drift(&label("first"))), "Label");
}

#[test]
fn what_changes_beside_an_update_is_drift() {
    let schema = widget();
    let object = |size| json!({ "Size": size, "Label": "a", "Role": "r", "Layers": ["a", "b"] });
    let after = json!({ "Size": 2, "Label": "by hand", "Layers": ["b", "a"] });
    let mut record = Record::plain(&schema, &object(1));
    record.update(&object(2), &object(1), &after);
    assert_eq!(summary(&record.drift(&after)), "Label Layers Role");
}

#[test]
fn an_ignored_removal_is_reported() {
    let (schema, live) = (widget(), json!({ "Size": 1 }));
    let settled = Record::plain(&schema, &live).update(&json!({}), &live, &live);
    assert_eq!(settled.still_set, [Path::from("Size")]);
}

#[test]
fn a_create_that_aws_contradicts_is_not_remembered() {
    let schema = widget();
    let config = json!({ "Size": 1, "Enabled": true, "Mode": "FAST", "Aliases": ["a", "b"] });
    let live = json!({ "Size": 2, "Enabled": false, "Mode": "SLOW", "Aliases": ["a"] });
    let record = Record::created(&schema, &config, &live);
    assert_eq!(summary(&record.drift(&live)), "Aliases Enabled Mode Size");
}

#[test]
fn a_value_that_turns_up_late_is_watched_from_then_on() {
    let (schema, config) = (widget(), json!({ "Label": "a" }));
    assert!(
        Expectation::of_create(&schema, &config)
            .judge(&schema, &json!({}), true)
            .may_lag
    );
    let mut record = Record::created(&schema, &config, &json!({}));
    assert_eq!(summary(&record.drift(&json!({}))), "");
    record.refresh(&config);
    assert_eq!(summary(&record.drift(&json!({}))), "Label");
}

#[test]
fn the_first_update_after_an_import_tells_respellings_from_drift() {
    let schema = widget();
    let config = json!({ "Layers": ["b", "a"], "Label": "A", "Size": 1, "Description": "ours" });
    let live = json!({ "Layers": ["a", "b"], "Label": "a", "Size": 2, "Description": "theirs" });
    let (mut record, found) = Record::importing(&schema, &config, &live);
    assert_eq!(summary(&found), "Description Label Layers Size");
    assert!(record.update(&config, &live, &live).may_lag);
    assert_eq!(summary(&record.drift(&live)), "Description Size");
}

#[test]
fn a_list_that_was_emptied_before_an_import_stays_drift() {
    let (schema, config, live) = (widget(), json!({ "Aliases": ["a"] }), json!({}));
    let (mut record, _) = Record::importing(&schema, &config, &live);
    record.update(&config, &live, &live);
    assert_eq!(summary(&record.drift(&live)), "Aliases");
}

#[test]
fn a_recovered_create_is_not_replaced_for_a_respelling() {
    let schema = widget();
    let (config, live) = (json!({ "Zone": "latest" }), json!({ "Zone": "1.4" }));
    let (mut record, found) = Record::importing(&schema, &config, &live);
    assert_eq!(summary(&found), "Zone!");
    record.applied = config;
    assert_eq!(summary(&record.drift(&live)), "Zone?");
}

#[test]
fn a_live_secret_that_no_config_has_held_is_not_shown() {
    let schema = widget();
    let live = json!({ "Variables": { "DB_PASSWORD": "hush" } });
    let found = Record::plain(&schema, &json!({})).plan(&json!({ "Variables": {} }), &live);
    assert_eq!(summary(&found), "Variables.DB_PASSWORD");
    assert_eq!(found[0].old, Some(json!("(secret)")));
}

#[test]
fn neither_the_memory_nor_the_journal_holds_an_old_or_a_write_only_value() {
    let schema = widget();
    let applied = json!({ "Label": "hush-old", "Role": "hush-removed" });
    let live = json!({ "Label": "hush-live", "Role": "hush-removed" });
    let record = Record::created(&schema, &applied, &live);
    let config = json!({ "Password": "hush-1", "Users": [{ "Name": "a", "Password": "hush-2" }] });
    let expectation = Expectation::of_update(&schema, &config, &applied, &record.memory, &live);
    assert_ne!(record.memory, Default::default());
    assert!(
        !json!([record.memory, json!(expectation)])
            .to_string()
            .contains("hush")
    );
}

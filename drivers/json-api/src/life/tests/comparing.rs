use serde_json::{Value, json};

use super::fake::{Case, assert_warned, map, with};
use crate::life::Record;
use crate::recipe::{OnChange, Spelling};

#[test]
fn a_respelling_holds_only_while_the_stored_value_stays() {
    let case = Case::new();
    case.server().on_store = |object, _| {
        let stored = json!({
            "color": "00aabb", "ttl": 3600, "port": "80", "tags": ["a", "b"], "host": "a.test.",
            "password": "***", "owner": { "id": 7, "login": "ann", "seen": 1 },
        });
        *object = with(object, stored);
    };
    let config = json!({
        "name": "n", "color": "#00AABB", "ttl": "1h", "port": 80, "tags": ["b", "a"],
        "host": "A.test", "password": "hunter2", "owner": "ann",
    });
    let record = case.create(&config).unwrap();
    case.edit("1", json!({ "owner": { "seen": 2 }, "added": true }));
    case.plans(&record, &config, &[]);
    assert!(!record.data.contains("hunter2"));

    let stored = case.stored("1");
    for (name, edited) in [
        ("color", json!("00AABB")),
        ("ttl", json!(3_600_000)),
        ("host", json!("a.test")),
        ("password", json!("****")),
        ("owner", json!({ "login": "bob" })),
    ] {
        case.edit("1", json!({ name: edited }));
        case.plans(&record, &config, &[name]);
        let drifted = case.read(&record).unwrap().unwrap();
        case.put("1", stored.clone());
        case.plans(&drifted, &config, &[]);
    }
}

#[test]
fn a_hand_edit_of_case_or_order_is_drift() {
    let case = Case::new();
    let config = json!({ "name": "n", "title": "Bug", "steps": ["a", "b"] });
    let record = case.create(&config).unwrap();
    case.edit("1", json!({ "title": "bug", "steps": ["b", "a"] }));
    case.plans(&record, &config, &["steps[0]", "steps[1]", "title"]);
}

#[test]
fn what_the_recipe_calls_the_same_is_never_a_difference() {
    let mut case = Case::new();
    case.field("ttl").spelling = Some(Spelling::Duration);
    case.field("rules").unordered = true;
    case.server().on_store = |object, _| object["events"] = json!(["pr", "pr_label"]);
    case.field("events").synonyms = [
        ("pr".into(), "pr pr_label".into()),
        ("pr_only".into(), "pr".into()),
    ]
    .into();
    let config =
        json!({ "name": "n", "ttl": "1h", "rules": [{ "a": 1 }, { "a": 2 }], "events": ["pr"] });
    let record = case.create(&config).unwrap();
    let rules = json!([{ "a": 2, "id": 9 }, { "a": 1 }]);
    case.edit(
        "1",
        json!({ "ttl": 3600, "rules": rules, "events": ["pr_label", "pr"] }),
    );
    case.plans(&record, &config, &[]);
    case.plans(
        &record,
        &with(
            &config,
            json!({ "ttl": "60m", "rules": [{ "a": 2 }, { "a": 1 }] }),
        ),
        &[],
    );
    case.edit("1", json!({ "rules": [{ "a": 2 }, { "a": 3 }] }));
    case.plans(&record, &config, &["rules"]);
    case.edit("1", json!({ "events": ["pr"] }));
    case.plans(&record, &config, &["events[0]", "rules"]);
}

#[test]
fn two_values_with_one_synonym_still_differ() {
    let mut case = Case::new();
    case.field("access").synonyms = ["read", "write"]
        .map(|it| (it.into(), "none".into()))
        .into();
    case.server().on_store = |object, _| object["access"] = "none".into();
    let config = json!({ "name": "n", "access": "read" });
    let record = case.create(&config).unwrap();
    case.plans(&record, &config, &[]);
    case.plans(
        &record,
        &with(&config, json!({ "access": "write" })),
        &["access"],
    );
}

#[test]
fn a_field_that_no_read_shows_is_compared_with_what_was_applied_and_is_named() {
    let mut case = Case::new();
    case.server().on_store = |object, _| *object = with(object, json!({ "pin": null }));
    let config = json!({ "name": "n", "pin": 1, "note": "x" });
    let record = case.create(&config).unwrap();
    assert_warned("does not show `pin`");
    case.plans(&record, &config, &[]);

    let config = with(&config, json!({ "pin": 2 }));
    case.plans(&record, &config, &["pin"]);
    let record = case.update(&record, &config).unwrap();
    case.edit("1", json!({ "note": null }));
    case.plans(&record, &config, &["note"]);

    case.make_strict();
    case.plans(&record, &config, &["note", "pin"]);
}

#[test]
fn a_value_that_the_create_stored_otherwise_never_causes_a_replace() {
    let mut case = Case::new();
    case.field("public").on_change = OnChange::Replace;
    case.server().on_store = |object, _| object["public"] = "ssh AAA".into();
    let config = json!({ "name": "n", "public": "ssh AAA comment" });
    let record = case.create(&config).unwrap();
    assert_warned("has always shown `public`");
    case.plans(&record, &config, &[]);
    case.plans(&record, &with(&config, json!({ "public": "ssh AAA" })), &[]);
    case.plans(
        &record,
        &with(&config, json!({ "public": "ssh BBB" })),
        &["public!"],
    );
    case.edit("1", json!({ "public": "ssh CCC" }));
    case.plans(&record, &config, &["public!"]);
}

#[test]
fn a_newly_declared_field_is_compared_with_what_the_server_has() {
    let mut case = Case::new();
    case.field("kind").on_change = OnChange::Replace;
    let config = json!({ "name": "n" });
    let record = case.create(&config).unwrap();
    case.edit("1", json!({ "kind": "native" }));
    case.plans(
        &record,
        &with(&config, json!({ "kind": "other" })),
        &["kind!"],
    );

    let config = with(&config, json!({ "kind": "Native" }));
    case.plans(&record, &config, &[]);
    let rewritten = Record {
        applied: map(config.clone()),
        ..record
    };
    case.plans(&rewritten, &config, &[]);
}

#[test]
fn an_import_reports_all_fields_and_never_forces_a_replace() {
    let mut case = Case::new();
    case.field("template").on_change = OnChange::Replace;
    case.field("template").write_only = true;
    case.field("region").on_change = OnChange::Refuse;
    case.field("password").write_only = true;
    case.put(
        "1",
        json!({ "id": 1, "name": "n", "size": 3, "token": "***" }),
    );
    let config = json!({ "name": "n", "template": "t", "region": "north", "password": "p" });
    let record = case.import("1", &config);
    let live = json!({ "name": "n", "size": 3, "template": "t", "region": "north" });
    assert_eq!(Value::from(record.live.clone()), live);
    case.plans(&record, &config, &["password"]);

    let record = case.update(&record, &config).unwrap();
    assert_eq!(case.stored("1")["size"], 3);
    case.plans(
        &record,
        &with(&config, json!({ "template": "u" })),
        &["template!"],
    );

    let bare = case.import("1", &json!({ "name": "n" }));
    case.plans(&bare, &json!({ "name": "n", "template": "t" }), &[]);
}

#[test]
fn an_import_shows_that_the_id_names_another_object() {
    let mut case = Case::upserting();
    case.recipe.parameters = vec!["name".into()];
    case.put("b", json!({ "size": 1 }));
    let config = json!({ "name": "a", "size": 1 });
    case.plans(&case.import("b", &config), &config, &["name!"]);
}

#[test]
fn a_field_that_no_call_changes_is_refused_but_its_drift_is_shown() {
    let mut case = Case::new();
    case.recipe.updates.clear();
    let config = json!({ "name": "n", "size": 1 });
    let record = case.create(&config).unwrap();
    let error = case.try_plan(&record, &with(&config, json!({ "size": 2 })));
    assert_eq!(
        error.unwrap_err().message,
        "no call is known to change `size`: Unchangeable"
    );
    case.edit("1", json!({ "size": 5 }));
    case.plans(&record, &config, &["size"]);
    assert!(case.update(&record, &config).is_err());
}

#[test]
fn a_replace_that_could_not_be_completed_is_refused() {
    let mut case = Case::new();
    case.field("size").on_change = OnChange::Replace;
    let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
    let problem = |case: &Case| {
        let plan = case.try_plan(&record, &json!({ "name": "n", "size": 2 }));
        plan.unwrap_err().message
    };
    case.recipe.delete = None;
    assert!(problem(&case).ends_with("no call deletes these objects: NoDelete"));
    case.recipe.create = None;
    assert!(problem(&case).ends_with("no call creates these objects: NoCreate"));
}

#[test]
fn no_path_of_a_change_leads_into_a_secret_map() {
    let mut case = Case::new();
    (case.field("data").exact, case.field("data").secret) = (true, true);
    let config = json!({ "name": "n", "data": { "a": "1" } });
    let record = case.create(&config).unwrap();
    case.edit("1", json!({ "data": { "by-hand": "2" } }));
    case.plans(&record, &config, &["data"]);

    case.twist(|request, _| {
        (request.method == "PATCH").then(|| super::fake::reply(200, json!({})))
    });
    let message = case.update(&record, &config).unwrap_err().error.message;
    assert!(message.contains("`data` is as it was") && !message.contains("by-hand"));
    case.twist(|_, _| None);
    case.update(&record, &config).unwrap();
    assert_eq!(case.stored("1")["data"], json!({ "a": "1" }));

    case.server().on_store = |object, old| *object = old.clone();
    let ignored = case.update(&record, &with(&config, json!({ "data": { "b": "2" } })));
    assert!(
        ignored
            .unwrap_err()
            .error
            .message
            .contains("`data` is not set")
    );
}

#[test]
fn a_record_of_the_first_release_keeps_its_respellings() {
    let mut case = Case::new();
    case.make_strict();
    let config = json!({ "name": "n", "color": "#00AABB" });
    let stored = json!({ "id": 1, "name": "n", "color": "00aabb" });
    case.put("1", stored.clone());
    let record = Record {
        id: "1".into(),
        applied: map(config.clone()),
        live: map(config.clone()),
        response: Some(stored),
        ..Record::default()
    };
    case.plans(&record, &config, &[]);
    case.edit("1", json!({ "name": "N", "color": "00AABB" }));
    case.plans(&record, &config, &["color", "name"]);
}

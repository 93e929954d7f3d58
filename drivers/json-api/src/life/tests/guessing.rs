//! No guess about a server may hide a difference, or take one object for another.

use caisson_sdk::http::Response;
use caisson_sdk::{ErrorKind, testing};
use serde_json::{Value, json};

use super::fake::{Case, assert_warned, call, map, path_of, reply, with, with_header};
use crate::recipe::{IdSource, OnChange, Read};

fn case(is_strict: bool) -> Case {
    let mut case = Case::new();
    if is_strict {
        case.make_strict();
    }
    case
}

fn ignore_updates(case: &Case) {
    case.twist(|request, _| (request.method == "PATCH").then(|| reply(200, json!({}))));
}

#[test]
fn another_order_is_a_difference_after_an_import_and_in_a_new_field() {
    for is_strict in [true, false] {
        let case = case(is_strict);
        case.put(
            "1",
            json!({ "id": 1, "name": "n", "rules": ["allow", "deny"] }),
        );
        let config = json!({ "name": "n", "rules": ["deny", "allow"] });
        case.plans(
            &case.import("1", &config),
            &config,
            &["rules[0]", "rules[1]"],
        );

        let without = json!({ "name": "m" });
        let record = case.create(&without).unwrap();
        case.edit("2", json!({ "rules": ["allow", "deny"] }));
        case.plans(&record, &with(&config, without), &["rules"]);
    }
}

#[test]
fn another_order_alone_never_replaces_an_object_of_a_document() {
    let mut case = Case::new();
    case.field("zones").on_change = OnChange::Replace;
    let record = case.create(&json!({ "name": "n" })).unwrap();
    case.edit("1", json!({ "zones": ["a", "b"] }));
    case.plans(&record, &json!({ "name": "n", "zones": ["b", "a"] }), &[]);
}

#[test]
fn a_new_order_that_the_server_ignores_is_told_of() {
    let config = json!({ "name": "n", "steps": ["b", "a"] });
    for (is_strict, left) in [(true, &["steps[0]", "steps[1]"][..]), (false, &[])] {
        let case = case(is_strict);
        let record = case
            .create(&json!({ "name": "n", "steps": ["a", "b"] }))
            .unwrap();
        ignore_updates(&case);
        case.plans(&case.update(&record, &config).unwrap(), &config, left);
    }
    assert_warned("`steps` of the object \"1\" in another order");
}

#[test]
fn an_ignored_update_of_what_only_looks_like_a_mask_fails() {
    for is_strict in [true, false] {
        let case = case(is_strict);
        let record = case
            .create(&json!({ "name": "n", "cron": "***/5" }))
            .unwrap();
        ignore_updates(&case);
        let failure = case.update(&record, &json!({ "name": "n", "cron": "daily" }));
        assert!(
            failure
                .unwrap_err()
                .error
                .message
                .contains("`cron` is as it was")
        );
    }
}

#[test]
fn a_mask_over_a_field_that_is_not_secret_is_told_of_after_each_write() {
    let case = Case::new();
    case.server().on_store = |object, _| object["pin"] = "***".into();
    let record = case.create(&json!({ "name": "n", "pin": "1" })).unwrap();
    assert_warned("`pin` of the object \"1\" as a mask");
    let config = json!({ "name": "n", "pin": "2" });
    let record = case.update(&record, &config).unwrap();
    assert_warned("as a mask");
    case.plans(&record, &config, &[]);
    assert_eq!(testing::logged(), [""; 0]);
}

#[test]
fn a_strict_recipe_allows_only_plain_respellings() {
    for (written, stored, is_difference) in [
        (json!("#AB/"), json!("ab"), false),
        (json!(80), json!("80"), false),
        (json!("hunter2"), json!(""), true),
        (json!("hunter2"), json!("***"), true),
        (json!("1h"), json!(3600), true),
        (json!("a.test"), json!("a.test."), true),
        (json!("ann"), json!({ "login": "ann" }), true),
    ] {
        let mut case = case(true);
        case.field("value").secret = true;
        case.put("1", json!({ "id": "1", "name": "n", "value": stored }));
        case.twist(
            |request, objects| match (request.method.as_str(), path_of(request)) {
                ("GET", "/things") => Some(reply(200, json!([]))),
                ("POST", _) => Some(reply(201, objects["1"].clone())),
                _ => None,
            },
        );
        let config = json!({ "name": "n", "value": written });
        let plan = case.try_plan(&case.create(&config).unwrap(), &config);
        assert_eq!(!plan.unwrap().is_empty(), is_difference, "{written}");
    }
}

#[test]
fn a_strict_recipe_compares_a_list_element_by_element() {
    let case = case(true);
    case.server().on_store = |object, _| object["rules"][0]["to"] = "x".into();
    let config = json!({ "name": "n", "rules": [{ "to": "X" }, { "to": "y" }] });
    let record = case.create(&config).unwrap();
    let added = json!({ "to": "w", "port": 2 });
    case.edit(
        "1",
        json!({ "rules": [{ "to": "x", "port": 1 }, { "to": "z" }, added] }),
    );
    let mut config = config;
    config["rules"][0]["port"] = 1.into();
    case.plans(&record, &config, &["rules[1].to", "rules[2]"]);
    assert_eq!(case.read(&record).unwrap().unwrap().live["rules"][2], added);
}

#[test]
fn a_list_with_no_body_does_not_lead_to_a_create() {
    for (is_strict, status, is_empty_list) in [
        (true, 200, false),
        (true, 204, false),
        (false, 200, false),
        (false, 204, true),
    ] {
        let case = case(is_strict);
        case.twist(move |request, _| {
            let is_list = request.method == "GET" && path_of(request) == "/things";
            is_list.then(|| Response::new(status, ""))
        });
        let kind = case
            .create(&json!({ "name": "n" }))
            .err()
            .map(|it| it.error.kind);
        assert_eq!(kind, (!is_empty_list).then_some(ErrorKind::Transient));
        assert_eq!(case.server().writes.len(), usize::from(is_empty_list));
    }
}

#[test]
fn a_key_matches_a_reference_only_by_the_field_that_it_stands_for() {
    let is_found = |is_strict: bool, name: &str, wanted: Value| {
        let mut case = case(is_strict);
        case.recipe.key = vec![name.into()];
        case.put(
            "1",
            json!({ "id": 1, name: { "id": 3, "code": 7, "login": "ann" } }),
        );
        let found = case.collection().find(&map(json!({ name: wanted })), None);
        found.unwrap().is_some()
    };
    assert!(is_found(false, "team", json!(3)));
    assert!(is_found(false, "username", json!("ann")));
    assert!(!is_found(false, "team", json!(7)));
    assert!(!is_found(false, "username", json!("3")));
    assert!(!is_found(true, "team", json!(3)));
}

#[test]
fn a_strict_create_looks_once_and_only_by_its_key() {
    let mut case = case(true);
    case.recipe.create = Some(call("PUT /things/{id}"));
    let mut requests = 0;
    case.twist(move |request, _| {
        requests += 1;
        assert_eq!(request.method == "PUT", requests == 2);
        None
    });
    case.create(&json!({ "id": "k", "name": "n" })).unwrap();

    case.twist(|_, _| Some(Response::new(404, "")));
    let failure = case.create(&json!({ "id": "l", "name": "m" })).unwrap_err();
    assert!(failure.error.message.contains("there is no such list"));
}

#[test]
fn a_strict_id_may_have_dots_between_its_slashes() {
    let case = case(true);
    case.put(".%2Fdata", json!({ "id": "./data", "name": "n" }));
    case.delete(&case.import("./data", &json!({ "name": "n" })))
        .unwrap();
    assert_eq!(case.last_write().0, "DELETE /things/.%2Fdata");
    assert!(case.collection().import("..", &map(json!({}))).is_err());
}

#[test]
fn without_polling_or_a_key_the_location_of_a_202_gives_the_id() {
    let mut case = case(true);
    (case.recipe.ignores_accepted, case.recipe.key) = (true, Vec::new());
    case.put("7", json!({ "name": "n" }));
    case.twist(|request, _| {
        let accepted = with_header(Response::new(202, ""), "location", "/inner/items/7");
        (request.method == "POST").then_some(accepted)
    });
    assert_eq!(case.create(&json!({ "name": "n" })).unwrap().id, "7");
}

#[test]
fn an_empty_entry_that_leaves_an_exact_map_is_drift() {
    let mut case = Case::new();
    case.field("data").exact = true;
    let data = json!({ "flag": false, "map": {}, "text": "" });
    let config = json!({ "name": "n", "data": data });
    let record = case.create(&config).unwrap();
    case.plans(&record, &config, &[]);
    case.put("1", json!({ "id": "1", "name": "n", "data": {} }));
    case.plans(&record, &config, &["data.flag", "data.map", "data.text"]);
}

#[test]
fn a_strict_membership_needs_no_object_in_its_read() {
    let mut case = case(true);
    case.recipe.id = IdSource::Settings("{name}".into());
    case.recipe.parameters = vec!["name".into()];
    case.recipe.read = Read::Call(call("GET /things/{id}").into());
    case.twist(|_, _| Some(Response::new(204, "")));
    assert_eq!(case.import("ann", &json!({ "name": "ann" })).id, "ann");
}

#[test]
fn a_value_that_was_lost_with_the_reply_to_a_create_is_told_of() {
    let case = Case::new();
    case.put("1", json!({ "id": 1, "name": "n", "key": "***" }));
    let found = case
        .collection()
        .find(&map(json!({ "name": "n" })), Some("token"));
    assert!(found.unwrap().is_some());
    assert_warned("no read shows its `key`");
}

#[test]
fn a_read_that_gives_another_object_stops_every_write() {
    // The path takes `user`, and not the row's id.
    let case = Case::new();
    case.put("3", json!({ "id": "1", "user": 3, "role": "owner" }));
    case.put("1", json!({ "id": "2", "user": 1, "role": "owner" }));
    case.twist(|request, _| (request.method == "POST").then(|| reply(201, json!({ "id": "3" }))));
    let failure = case
        .create(&json!({ "user": 70, "role": "dev" }))
        .unwrap_err();
    assert!(failure.error.message.contains("gives another object"));
    assert!(failure.left_behind.is_none());
    assert_eq!(case.server().writes.len(), 1);
    assert!(case.collection().import("3", &map(json!({}))).is_err());
}

#[test]
fn an_object_may_be_read_by_a_second_name() {
    let case = Case::new();
    let config = json!({ "name": "web" });
    for id in ["1", "web"] {
        case.put(id, json!({ "id": "1", "name": "web" }));
    }
    case.plans(&case.import("web", &config), &config, &[]);
}

#[test]
fn an_object_with_the_key_but_another_owner_is_told_of() {
    let case = Case::new();
    case.put("1", json!({ "id": 1, "name": "prod", "project_id": 1 }));
    let settings = map(json!({ "name": "prod", "project_id": 2 }));
    case.collection().find(&settings, None).unwrap();
    assert_warned("another `project_id`");
}

use caisson_sdk::ErrorKind;
use caisson_sdk::http::Response;
use serde_json::{Value, json};

use super::fake::{Case, call, map, path_of, reply, with_header};
use crate::recipe::{Call, IdSource, Read, WriteStyle};

/// The objects are the `rules` of the thing `p`, whose PUT takes the whole of it.
fn inside_parent(rules: Value) -> Case {
    let mut case = Case::new();
    case.put("p", json!({ "title": "t", "rules": rules }));
    let write = Call {
        wrap: "rules".into(),
        edits_list: true,
        style: WriteStyle::Full,
        ..call("PUT /things/p")
    };
    case.recipe.id = IdSource::Settings("{name}".into());
    case.recipe.read = Read::FromList;
    case.recipe.list.as_mut().unwrap().call = Call {
        reply: "rules".into(),
        ..call("GET /things/p")
    };
    case.recipe.updates = vec![write.clone()];
    (case.recipe.create, case.recipe.delete) = (Some(write.clone()), Some(write));
    case
}

#[test]
fn an_element_comes_changes_and_goes_beside_its_siblings() {
    let sibling = json!({ "name": "other", "port": 1 });
    let case = inside_parent(json!([sibling]));
    let record = case
        .create(&json!({ "name": "a", "port": 2, "old": 1 }))
        .unwrap();
    case.server().objects.get_mut("p").unwrap()["rules"][1]["note"] = "by hand".into();
    let record = case
        .update(&record, &json!({ "name": "b", "port": 3 }))
        .unwrap();
    let ours = json!({ "name": "b", "port": 3, "note": "by hand" });
    assert_eq!(
        case.stored("p"),
        json!({ "title": "t", "rules": [sibling, ours] })
    );
    assert_eq!(record.id, "b");
    case.delete(&record).unwrap();
    assert_eq!(
        case.stored("p"),
        json!({ "title": "t", "rules": [sibling] })
    );
    assert_eq!(
        case.delete(&record).unwrap_err().error.kind,
        ErrorKind::NotFound
    );
}

#[test]
fn an_element_may_be_a_scalar() {
    let mut case = inside_parent(json!(["other"]));
    case.recipe.create.as_mut().unwrap().send_as = [("name".into(), String::new())].into();
    let record = case.create(&json!({ "name": "a" })).unwrap();
    assert_eq!(case.stored("p")["rules"], json!(["other", "a"]));
    case.delete(&record).unwrap();
    assert_eq!(case.stored("p")["rules"], json!(["other"]));
}

#[test]
fn a_sibling_that_comes_between_the_read_and_the_write_is_kept() {
    let case = inside_parent(json!([]));
    let mut version = 1;
    case.twist(move |request, objects| {
        if request.method == "GET" {
            return Some(with_header(
                reply(200, objects["p"].clone()),
                "etag",
                &version.to_string(),
            ));
        }
        if version == 1 {
            objects.get_mut("p").unwrap()["rules"] = json!([{ "name": "late" }]);
            version = 2;
        }
        let is_fresh = request.headers.contains(&("if-match".into(), "2".into()));
        (!is_fresh).then(|| Response::new(412, ""))
    });
    let config = json!({ "name": "a" });
    assert_eq!(
        case.create(&config).unwrap_err().error.kind,
        ErrorKind::Transient
    );
    case.create(&config).unwrap();
    assert_eq!(
        case.stored("p")["rules"],
        json!([{ "name": "late" }, config])
    );
}

#[test]
fn a_write_that_would_harm_a_sibling_or_has_lost_one_fails() {
    let case = inside_parent(json!([{ "name": "other", "token": "***" }]));
    let failure = case.create(&json!({ "name": "a" })).unwrap_err();
    assert!(failure.error.message.ends_with("WholeList"));
    assert!(case.server().writes.is_empty());

    let case = inside_parent(json!([{ "name": "other" }]));
    case.server().on_store = |object, _| object["rules"] = json!([{ "name": "a" }]);
    let failure = case.create(&json!({ "name": "a" })).unwrap_err();
    assert!(
        failure
            .error
            .message
            .contains("lacks 1 of its other elements")
    );
}

#[test]
fn a_respelled_name_in_a_list_is_not_mistaken_for_a_neighbour() {
    let case = inside_parent(json!([]));
    let config = json!({ "name": "Bug" });
    let record = case.create(&config).unwrap();
    case.edit("p", json!({ "rules": [{ "name": "bug" }] }));
    assert!(case.read(&record).unwrap().is_none());

    case.edit("p", json!({ "rules": [] }));
    case.server().on_store = |object, _| object["rules"][0]["name"] = "bug".into();
    let record = case.create(&config).unwrap();
    assert_eq!(record.id, "bug");
    case.plans(&record, &config, &[]);
}

#[test]
fn the_lister_reads_each_object_in_full() {
    let mut case = Case::upserting();
    case.recipe.parameters = vec!["name".into()];
    case.put("ann", json!({ "role": "admin", "version": 1 }));
    for list in [
        json!(["ann", "gone"]),
        json!([{ "id": 7, "login": "ann" }]),
        json!({ "ann": {} }),
    ] {
        case.twist(move |request, _| {
            (path_of(request) == "/things").then(|| reply(200, list.clone()))
        });
        let filter = map(json!({ "name": "other", "role": "x" }));
        let listing = case.collection().list(&filter, None).unwrap();
        let listed: Vec<_> = listing
            .items
            .iter()
            .map(|it| json!([it.id, it.settings]))
            .collect();
        assert_eq!(listed, [json!(["ann", { "name": "ann", "role": "admin" }])]);
    }
}

#[test]
fn after_a_bad_request_only_the_list_can_say_that_an_object_is_gone() {
    let mut case = Case::upserting();
    case.recipe.parameters = vec!["name".into()];
    let record = case.create(&json!({ "name": "a" })).unwrap();
    for (list, is_gone) in [
        (reply(200, json!({ "b/": {} })), true),
        (reply(200, json!({ "a/": {} })), false),
        (reply(200, json!(["A"])), false),
        (reply(200, json!([{ "size": 1 }])), false),
        (Response::new(404, ""), false),
        (Response::new(403, ""), false),
    ] {
        case.twist(move |request, _| match path_of(request) {
            "/things" => Some(list.clone()),
            _ => Some(Response::new(400, "no such mount")),
        });
        let found = case.read(&record).map(|found| found.is_some());
        assert_eq!(found.ok(), is_gone.then_some(false));
    }
}

#[test]
fn a_sibling_with_a_secret_is_never_sent_back() {
    let mut case = inside_parent(json!([{ "name": "other", "token": "sk_l...1234" }]));
    case.field("token").secret = true;
    let failure = case.create(&json!({ "name": "a" })).unwrap_err();
    assert!(failure.error.message.contains("has secrets"));
    assert!(case.server().writes.is_empty());
}

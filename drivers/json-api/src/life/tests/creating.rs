use caisson_sdk::ErrorKind;
use caisson_sdk::http::Response;
use serde_json::{Value, json};

use super::fake::{Case, assert_warned, call, map, path_of, record, reply, taking};
use crate::recipe::{IdSource, Read};

#[test]
fn a_create_never_writes_over_an_object() {
    let mut case = Case::upserting();
    case.put("a", json!({ "name": "a", "owner": "stranger" }));
    let failure = case.create(&json!({ "name": "a" })).unwrap_err();
    assert_eq!(failure.error.kind, ErrorKind::AlreadyExists);
    assert!(failure.left_behind.is_none());

    // With only a list to look in, the server may take another spelling for the same name.
    case.recipe.read = Read::FromList;
    let failure = case.create(&json!({ "name": "A." })).unwrap_err();
    assert_eq!(failure.error.kind, ErrorKind::AlreadyExists);

    case.twist(|_, _| Some(Response::new(403, "")));
    let failure = case.create(&json!({ "name": "b" })).unwrap_err();
    assert_eq!(failure.error.kind, ErrorKind::Forbidden);
    assert!(case.server().writes.is_empty());
}

#[test]
fn an_old_name_that_redirects_is_free() {
    let mut case = Case::upserting();
    case.recipe.create = Some(call("POST /things"));
    case.put("a", json!({ "name": "renamed" }));
    let found = case.collection().find(&map(json!({ "name": "a" })), None);
    assert!(found.unwrap().is_none());
}

#[test]
fn only_the_servers_word_says_that_an_object_is_gone() {
    let mut case = Case::new();
    let record = case.create(&json!({ "name": "n" })).unwrap();
    for read in [case.recipe.read.clone(), Read::FromList] {
        case.recipe.read = read;
        for status in [400, 401, 403, 500] {
            case.twist(move |_, _| Some(Response::new(status, "")));
            assert!(case.read(&record).is_err(), "{status}");
        }
        case.twist(|_, _| Some(Response::new(200, "<html>")));
        assert!(case.read(&record).is_err());
        case.twist(|_, _| Some(Response::new(404, "no such parent")));
        assert!(case.read(&record).unwrap().is_none());

        case.twist(|_, _| None);
        case.recipe.gone_when = [("state".into(), "deleted".into())].into();
        case.edit("1", json!({ "state": "deleted" }));
        assert!(case.read(&record).unwrap().is_none());
    }
}

#[test]
fn what_the_create_does_not_take_or_ignores_follows_in_an_update() {
    let mut case = Case::new();
    case.recipe.create = Some(taking("POST /things", &["name", "branch"]));
    case.server().on_store = |object, old| {
        if old.is_null() {
            object["branch"] = "main".into();
        }
    };
    for config in [
        json!({ "name": "a", "wiki": true }),
        json!({ "name": "b", "branch": "dev" }),
    ] {
        let record = case.create(&config).unwrap();
        assert_eq!(
            case.last_write(),
            (format!("PATCH /things/{}", record.id), config.clone())
        );
        case.plans(&record, &config, &[]);
    }
}

#[test]
fn a_create_whose_update_fails_reports_its_object() {
    let mut case = Case::new();
    case.recipe.create = Some(taking("POST /things", &["name"]));
    case.twist(|request, _| (request.method == "PATCH").then(|| Response::new(422, "no")));
    let failure = case
        .create(&json!({ "name": "a", "wiki": true }))
        .unwrap_err();
    assert_eq!(failure.error.kind, ErrorKind::Other);
    assert_eq!(failure.left_behind.unwrap().id, "1");

    let mut refusals = [503, 429].into_iter();
    case.twist(move |request, _| match request.method.as_str() {
        "PATCH" => refusals.next().map(|status| Response::new(status, "")),
        _ => None,
    });
    case.create(&json!({ "name": "b", "wiki": true })).unwrap();
    assert_eq!(case.stored("2")["wiki"], true);
}

#[test]
fn a_create_that_was_cut_short_is_recognised_and_then_completed() {
    let mut case = Case::new();
    case.recipe.create = Some(taking("POST /things", &["name"]));
    case.field("password").write_only = true;
    case.put("1", json!({ "id": 1, "name": "ann" }));
    let config = json!({ "name": "Ann", "wiki": true, "password": "p" });
    let settings = map(config.clone());
    assert!(case.collection().find(&settings, None).unwrap().is_none());

    let found = case.collection().find(&settings, Some("token"));
    let found = record(found.unwrap().unwrap(), &config);
    assert_eq!(
        case.collection().changes(&found, &settings, &[]).unwrap(),
        []
    );
    case.plans(&found, &config, &["password", "wiki"]);
    let record = case.update(&found, &config).unwrap();
    assert_eq!(case.stored("1")["password"], "p");
    case.plans(&record, &config, &[]);
}

#[test]
fn an_object_that_no_read_has_found_is_not_taken_to_be_gone() {
    let mut case = Case::new();
    case.recipe.key.clear();
    case.twist(|request, _| match request.method.as_str() {
        "POST" => Some(reply(
            201,
            json!({ "id": 4, "name": "n", "size": 1, "key": "once" }),
        )),
        _ => None,
    });
    let record = case.create(&json!({ "name": "n" })).unwrap();
    assert!(
        case.read(&record)
            .unwrap_err()
            .message
            .ends_with("NeverRead")
    );

    case.put("4", json!({ "id": 4, "name": "n", "size": 1 }));
    let record = case.read(&record).unwrap().unwrap();
    assert_eq!(record.shown_once, json!({ "key": "once" }));
    case.server().objects.clear();
    assert!(case.read(&record).unwrap().is_none());
}

#[test]
fn the_id_comes_from_a_short_reply_or_a_search() {
    for (key, answer) in [
        (vec![], json!({ "thingID": "9" })),
        (
            vec![],
            json!({ "lease_id": "", "data": { "thing_id": "9" } }),
        ),
        (vec!["name".into()], Value::Null),
    ] {
        let mut case = Case::new();
        case.recipe.key = key;
        case.twist(move |request, objects| {
            (request.method == "POST").then(|| {
                objects.insert("9".into(), json!({ "id": 9, "name": "n" }));
                reply(200, answer.clone())
            })
        });
        assert_eq!(case.create(&json!({ "name": "n" })).unwrap().id, "9");
    }
}

#[test]
fn two_objects_with_the_key_are_an_error() {
    let case = Case::new();
    for id in ["1", "2"] {
        case.put(id, json!({ "id": id, "name": "n" }));
    }
    let error = case.collection().find(&map(json!({ "name": "n" })), None);
    let expected = "2 objects at /things have this key (ids 1, 2): NarrowerKey";
    assert_eq!(error.unwrap_err().message, expected);
}

#[test]
fn a_membership_needs_no_body() {
    let mut case = Case::upserting();
    case.recipe.parameters = vec!["name".into()];
    case.recipe.updates.clear();
    case.twist(|request, objects| {
        let is_member = request.method == "GET" && path_of(request) == "/things/ann";
        (is_member && !objects.is_empty()).then(|| Response::new(204, ""))
    });
    let config = json!({ "name": "ann" });
    let record = case.create(&config).unwrap();
    case.plans(&record, &config, &[]);
    case.delete(&record).unwrap();
    assert!(case.read(&record).unwrap().is_none());

    case.twist(|_, _| Some(Response::new(200, "<html>Sign in")));
    assert!(case.read(&record).is_err());
}

#[test]
fn a_singleton_is_updated_by_its_create_and_left_by_its_delete() {
    let mut case = Case::new();
    case.recipe.is_singleton = true;
    case.recipe.id = IdSource::Settings("page".into());
    (case.recipe.create, case.recipe.delete) = (None, None);
    case.put("page", json!({ "theme": "light", "name": "site" }));
    let config = json!({ "theme": "dark" });
    assert_eq!(case.collection().identity(&map(config.clone())), None);
    let record = case.create(&config).unwrap();
    case.plans(&record, &config, &[]);
    case.delete(&record).unwrap();
    assert_eq!(
        case.stored("page"),
        json!({ "theme": "dark", "name": "site" })
    );
}

#[test]
fn a_type_that_lacks_a_call_says_so() {
    let mut case = Case::upserting();
    (case.recipe.read, case.recipe.delete) = (Read::Never, None);
    let config = json!({ "name": "a", "size": 1 });
    let record = case.create(&config).unwrap();
    case.plans(&record, &config, &[]);
    let import = case.collection().import("a", &map(config.clone()));
    assert!(import.unwrap_err().message.ends_with("NoRead"));
    case.delete(&record).unwrap();
    assert_warned("\"a\" stays on the server");
    case.recipe.create = None;
    assert!(
        case.create(&config)
            .unwrap_err()
            .error
            .message
            .ends_with("NoCreate")
    );
}

#[test]
fn a_refused_delete_of_what_is_gone_is_not_found() {
    let case = Case::new();
    let record = case.create(&json!({ "name": "n" })).unwrap();
    case.twist(|request, _| (request.method == "DELETE").then(|| Response::new(422, "")));
    assert_eq!(
        case.delete(&record).unwrap_err().error.kind,
        ErrorKind::Invalid
    );
    case.server().objects.clear();
    assert_eq!(
        case.delete(&record).unwrap_err().error.kind,
        ErrorKind::NotFound
    );
}

#[test]
fn a_create_whose_reply_is_lost_still_gets_its_update() {
    let mut case = Case::new();
    case.recipe.create = Some(taking("POST /things", &["name", "size"]));
    for (name, size, is_ours) in [("a", 1, true), ("b", 2, false)] {
        case.twist(move |request, objects| {
            (request.method == "POST").then(|| {
                objects.insert(
                    name.into(),
                    json!({ "id": name, "name": name, "size": size }),
                );
                Response::new(502, "")
            })
        });
        let result = case.create(&json!({ "name": name, "size": 1, "wiki": true }));
        assert_eq!(result.is_ok(), is_ours);
        assert_eq!(case.stored(name)["wiki"] == true, is_ours);
    }
}

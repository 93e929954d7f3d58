use caisson_sdk::ErrorKind;
use caisson_sdk::http::Response;
use serde_json::{Value, json};

use super::fake::{Case, assert_warned, call, reply, taking, with, with_header};
use crate::recipe::{IdSource, WriteStyle};

#[test]
fn an_update_that_is_ignored_dropped_or_clamped_fails() {
    type Fault = fn(&mut Value, &Value);
    let faults: [(Fault, _); 3] = [
        (|object, old| *object = old.clone(), "is as it was"),
        (
            |object, _| *object = with(object, json!({ "size": null })),
            "is not set",
        ),
        (
            |object, _| object["size"] = 10.into(),
            "has another value than it was given",
        ),
    ];
    for (fault, state) in faults {
        let case = Case::new();
        let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
        case.server().on_store = fault;
        let failure = case.update(&record, &json!({ "name": "n", "size": 99 }));
        let error = failure.unwrap_err().error;
        assert_eq!(
            error.message,
            format!("the server accepted the update, but `size` {state}: Unchanged")
        );
        assert_eq!(error.kind, ErrorKind::Transient);
    }
}

#[test]
fn a_list_may_gain_elements_but_must_lose_those_that_were_taken_out() {
    let case = Case::new();
    case.server().on_store = |object, _| object["tags"].as_array_mut().unwrap().push("all".into());
    let config = json!({ "name": "n", "tags": ["a"] });
    let record = case.create(&config).unwrap();
    case.plans(&record, &config, &[]);
    let config = with(&config, json!({ "tags": ["b"] }));
    let record = case.update(&record, &config).unwrap();
    case.plans(&record, &config, &[]);

    case.server().on_store = |object, _| object["tags"] = json!(["b", "c", "all"]);
    assert!(
        case.update(&record, &with(&config, json!({ "tags": ["c"] })))
            .is_err()
    );
}

#[test]
fn a_removed_field_goes_back_to_its_default_where_it_can() {
    let mut case = Case::new();
    case.field("private").removed_as = Some(false.into());
    case.field("limits.cpu").removed_as = Some(1.into());
    let config = json!({ "name": "n", "private": true, "note": "x", "limits": { "cpu": 4 } });
    let record = case.create(&config).unwrap();
    let bare = json!({ "name": "n" });
    case.plans(&record, &bare, &["limits", "note", "private"]);

    case.twist(|request, _| {
        let has_null = String::from_utf8_lossy(&request.body).contains("null");
        has_null.then(|| Response::new(422, "may not be null"))
    });
    let record = case.update(&record, &bare).unwrap();
    assert_warned("keeps its value for `note`");
    let stored = with(
        &config,
        json!({ "id": "1", "private": false, "limits": { "cpu": 1 } }),
    );
    assert_eq!(case.stored("1"), stored);
    case.plans(&record, &bare, &[]);
}

#[test]
fn a_full_update_sends_back_no_mask_and_none_of_the_servers_fields() {
    let mut case = Case::new();
    case.recipe.updates[0].style = WriteStyle::Full;
    let record = case
        .create(&json!({ "name": "n", "size": 1, "old": 1 }))
        .unwrap();
    let added = json!({
        "version": 3, "note": "x", "token": "ab***", "auth": { "user": "u", "pass": "***" },
    });
    case.edit("1", added);
    case.update(&record, &json!({ "name": "n", "size": 2 }))
        .unwrap();
    let sent = json!({ "name": "n", "size": 2, "note": "x", "auth": { "user": "u" } });
    assert_eq!(case.last_write().1, sent);

    case.server().on_store = |object, _| object["token"] = "".into();
    case.update(&record, &json!({ "name": "n", "size": 3 }))
        .unwrap();
    assert_warned("emptied the secret `token`");
}

#[test]
fn fields_that_a_merge_blanks_are_put_back() {
    let case = Case::new();
    let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
    case.edit("1", json!({ "website": "w" }));
    case.twist(|request, objects| {
        if request.method == "PATCH" {
            objects.get_mut("1").unwrap()["website"] = "".into();
        }
        None
    });
    case.update(&record, &json!({ "name": "n", "size": 2 }))
        .unwrap();
    assert_eq!(
        case.stored("1"),
        json!({ "id": "1", "name": "n", "size": 2, "website": "w" })
    );
    assert_warned(
        "emptied `website` of the object \"1\", which the config leaves out, and that was put \
         back: Blanked",
    );
}

#[test]
fn a_field_that_rules_a_declared_one_out_is_not_put_back() {
    let case = Case::new();
    let record = case.create(&json!({ "name": "n" })).unwrap();
    case.edit("1", json!({ "inner": true }));
    case.server().on_store = |object, old| {
        let loser = if old["inner"] == true {
            "inner"
        } else {
            "outer"
        };
        object[loser] = false.into();
    };
    case.update(&record, &json!({ "name": "n", "outer": true }))
        .unwrap();
    assert_eq!(case.stored("1")["outer"], true);
    assert_warned("could not be put back");
}

#[test]
fn a_write_quotes_the_etag_and_the_version_of_a_fresh_read() {
    let mut case = Case::new();
    case.recipe.uses_etag = true;
    case.recipe.updates = vec![taking("PATCH /things/{id}", &["size", "version"])];
    let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
    case.edit("1", json!({ "version": 7 }));
    case.twist(|request, objects| {
        if request.method == "GET" {
            return Some(with_header(
                reply(200, objects["1"].clone()),
                "etag",
                "\"7\"",
            ));
        }
        let quotes_it = request
            .headers
            .contains(&("if-match".into(), "\"7\"".into()));
        (!quotes_it).then(|| Response::new(412, ""))
    });
    let record = case
        .update(&record, &json!({ "name": "n", "size": 2 }))
        .unwrap();
    assert_eq!(case.last_write().1, json!({ "size": 2, "version": 7 }));
    case.delete(&record).unwrap();
}

#[test]
fn only_the_calls_with_a_change_are_sent_and_the_rename_is_last() {
    let mut case = Case::upserting();
    case.recipe.updates = vec![
        taking("POST /things/{name}/rename", &["name"]),
        taking("PATCH /things/{name}", &["size"]),
        taking("PUT /things/{name}/note", &["note"]),
    ];
    let config = json!({ "name": "a", "size": 1, "note": "x" });
    let record = case.create(&config).unwrap();
    let config = with(&config, json!({ "name": "b", "size": 2 }));
    case.plans(&record, &config, &["name", "size"]);

    case.twist(|request, _| (request.method == "POST").then(|| Response::new(204, "")));
    let ignored = case.update(&record, &config).unwrap_err();
    assert!(ignored.error.message.contains("`name` is as it was"));

    case.edit("a", json!({ "size": 1 }));
    case.server().writes.clear();
    case.twist(|request, objects| {
        (request.method == "POST").then(|| {
            let renamed = with(&objects.remove("a").unwrap(), json!({ "name": "b" }));
            objects.insert("b".into(), renamed);
            Response::new(204, "")
        })
    });
    let record = case.update(&record, &config).unwrap();
    let requests: Vec<_> = case.server().writes.iter().map(|it| it.0.clone()).collect();
    assert_eq!(requests, ["PATCH /things/a", "POST /things/a/rename"]);
    assert_eq!(record.id, "b");
    case.plans(&record, &config, &[]);
}

#[test]
fn a_new_name_for_an_upsert_is_a_new_object() {
    let mut case = Case::upserting();
    case.recipe.updates = vec![call("PATCH /things")];
    let record = case.create(&json!({ "name": "a" })).unwrap();
    case.plans(&record, &json!({ "name": "b" }), &["name!"]);
}

#[test]
fn the_id_follows_a_parent_that_the_host_has_renamed() {
    let mut case = Case::upserting();
    case.recipe.parameters = vec!["parent".into()];
    case.recipe.id = IdSource::Settings("{parent}-{name}".into());
    case.recipe.create = Some(call("PUT /things/{id}"));
    let mut record = case
        .create(&json!({ "parent": "old", "name": "a" }))
        .unwrap();
    case.put("new-a", case.stored("old-a"));
    record.applied["parent"] = "new".into();
    assert_eq!(case.read(&record).unwrap().unwrap().id, "new-a");
}

#[test]
fn a_field_that_a_refusal_asks_for_is_sent_as_it_is() {
    let case = Case::new();
    let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
    case.edit(
        "1",
        json!({ "deferred": false, "note": "x", "token": "***" }),
    );
    case.twist(|request, _| {
        let has_it = String::from_utf8_lossy(&request.body).contains("deferred");
        (request.method == "PATCH" && !has_it).then(|| Response::new(422, "required: deferred"))
    });
    let config = json!({ "name": "n", "size": 2 });
    case.update(&record, &config).unwrap();
    assert_eq!(
        case.last_write().1,
        with(&config, json!({ "deferred": false }))
    );

    case.server().writes.clear();
    case.twist(|request, _| (request.method == "PATCH").then(|| Response::new(422, "no token")));
    assert!(
        case.update(&record, &json!({ "name": "n", "size": 3 }))
            .is_err()
    );
    assert_eq!(case.server().writes.len(), 1);
}

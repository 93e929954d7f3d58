//! What an update sends back of a read, and what a delete believes.

use caisson_sdk::http::Response;
use serde_json::{Value, json};

use super::fake::{Case, assert_warned, reply, taking, with};
use crate::recipe::WriteStyle;

/// Has the server put each field of a PATCH in the place of the old one, null or not.
fn replace_maps(case: &Case) {
    case.twist(|request, objects| {
        (request.method == "PATCH").then(|| {
            let body: Value = serde_json::from_slice(&request.body).unwrap();
            for (name, value) in body.as_object().unwrap() {
                objects.get_mut("1").unwrap()[name] = value.clone();
            }
            Response::new(204, "")
        })
    });
}

#[test]
fn a_full_update_asks_for_a_secret_whatever_its_mask() {
    for mask in ["sk_l...1234", "xxxxxxxx", "(set)", "***"] {
        let mut case = Case::new();
        case.recipe.updates[0].style = WriteStyle::Full;
        case.field("auth.token").secret = true;
        let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
        case.edit("1", json!({ "auth": { "token": mask } }));
        let config = json!({ "name": "n", "size": 2 });
        let message = case.update(&record, &config).unwrap_err().error.message;
        assert!(
            message.contains("leaves out the secret `auth.token`"),
            "{message}"
        );
        assert_eq!(case.server().writes.len(), 1);

        let declared = with(&config, json!({ "auth": { "token": "real" } }));
        case.update(&record, &declared).unwrap();
        assert_eq!(case.last_write().1, declared);

        case.field("auth.token").read_from = Some("auth.token".into());
        case.update(&record, &json!({ "name": "n", "size": 3 }))
            .unwrap();
        assert_eq!(case.last_write().1["auth"]["token"], "real");
    }
}

#[test]
fn a_merge_sends_back_no_secret_and_tells_of_its_loss() {
    let mut case = Case::new();
    case.field("auth.token").secret = true;
    let config = json!({ "name": "n", "auth": { "user": "a" } });
    let record = case.create(&config).unwrap();
    case.edit("1", json!({ "auth": { "token": "(set)" } }));
    replace_maps(&case);
    let config = with(&config, json!({ "auth": { "user": "b" } }));
    case.update(&record, &config).unwrap();
    assert_eq!(case.last_write().1, config);
    assert_warned("emptied the secret `auth.token`");
}

#[test]
fn a_put_keeps_what_the_document_lacks_unless_the_server_refuses_that() {
    let mut case = Case::new();
    case.recipe.updates = vec![taking("PATCH /things/{id}", &["name", "size"])];
    case.recipe.updates[0].style = WriteStyle::Full;
    case.recipe.updates[0].described = Some(["id", "name", "size"].map(Into::into).into());
    let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
    case.edit("1", json!({ "version": 7 }));
    let config = json!({ "name": "n", "size": 2 });
    let record = case.update(&record, &config).unwrap();
    assert_eq!(case.last_write().1, with(&config, json!({ "version": 7 })));

    case.twist(|request, _| {
        let has_it = String::from_utf8_lossy(&request.body).contains("version");
        has_it.then(|| Response::new(400, "unknown field"))
    });
    let config = json!({ "name": "n", "size": 3 });
    case.update(&record, &config).unwrap();
    assert_eq!(case.last_write().1, config);
}

#[test]
fn a_patch_of_a_map_keeps_its_other_keys_and_leaves_no_null() {
    let case = Case::new();
    let config = json!({ "name": "n", "limits": { "cpu": 1, "disk": 5 } });
    let record = case.create(&config).unwrap();
    case.edit("1", json!({ "limits": { "memory": 64 } }));
    replace_maps(&case);
    let config = json!({ "name": "n", "limits": { "cpu": 2 } });
    let record = case.update(&record, &config).unwrap();
    assert_eq!(
        case.stored("1")["limits"],
        json!({ "cpu": 2, "memory": 64 })
    );
    case.plans(&record, &config, &[]);
}

#[test]
fn a_delete_that_is_refused_with_200_fails() {
    for body in [
        json!({ "success": false, "message": "in use" }),
        json!({ "errors": ["in use"] }),
        json!({ "status": "error", "message": "in use" }),
    ] {
        let case = Case::new();
        let record = case.create(&json!({ "name": "n" })).unwrap();
        case.twist(move |request, _| {
            (request.method == "DELETE").then(|| reply(200, body.clone()))
        });
        let message = case.delete(&record).unwrap_err().error.message;
        assert!(
            message.contains("did not delete the object: in use"),
            "{message}"
        );
        case.server().objects.clear();
        case.delete(&record).unwrap();
    }
}

#[test]
fn an_object_is_gone_once_its_time_of_deletion_is_set() {
    let mut case = Case::new();
    case.recipe
        .gone_when
        .insert("deleted_at".into(), "*".into());
    let record = case.create(&json!({ "name": "n" })).unwrap();
    for (time, is_gone) in [
        ("", false),
        ("0001-01-01T00:00:00Z", false),
        ("2026-05-01", true),
    ] {
        case.edit("1", json!({ "deleted_at": time }));
        assert_eq!(case.read(&record).unwrap().is_none(), is_gone, "{time}");
    }
}

//! Records and operations in the forms that earlier versions of the driver wrote.

use caisson_sdk::http::Response;
use caisson_sdk::testing::{Harness, Record, mock_http};
use serde_json::json;

use super::*;

fn harness() -> Harness<Rest> {
    Harness::new(json!({"baseUrl": "http://api"})).unwrap()
}

fn config() -> Value {
    json!({"path": "/labels", "key": ["name"], "body": {"name": "bug", "color": "#AABB00"}})
}

fn stored(color: &str) -> Value {
    json!({"id": 3, "name": "bug", "color": color})
}

/// The server has stored the colour in a spelling of its own.
fn released_record() -> Record {
    let mut config = config();
    let defaults = json!({
        "createMethod": "POST",
        "forceNew": [],
        "idField": "id",
        "secretFields": [],
        "updateMethod": "PATCH",
        "writeOnlyBody": {},
    });
    for (name, value) in defaults.as_object().unwrap() {
        config[name] = value.clone();
    }
    // A record cannot be built from nothing outside the SDK.
    mock_http(|_| Ok(Response::new(200, "{}")));
    let imported = harness().import("object", "3", config.clone());
    let mut record = imported.unwrap().unwrap();
    (record.applied, record.config) = (config.clone(), config);
    (record.outputs, record.data) = (json!({"response": stored("aabb00")}), String::new());
    record
}

#[test]
fn a_released_record_has_no_changes_and_keeps_its_identity() {
    let released = released_record();
    mock_http(|_| Ok(Response::new(200, stored("aabb00").to_string())));
    let record = harness().read(&released).unwrap().unwrap();
    assert_eq!(record.config, released.config);
    let diff = harness().diff("object", Some(&record), config()).unwrap();
    assert_eq!(diff.changes, []);
    assert_eq!(diff.identity.unwrap(), r#"["/labels",["name"],["bug"]]"#);
}

#[test]
fn a_released_record_still_shows_an_edit_of_case() {
    let released = released_record();
    mock_http(|_| Ok(Response::new(200, stored("AABB00").to_string())));
    let record = harness().read(&released).unwrap().unwrap();
    assert_eq!(record.config["body"]["color"], "AABB00");
}

#[test]
fn an_object_that_was_never_read_is_not_taken_for_gone() {
    let mut record = released_record();
    mock_http(|_| Ok(Response::new(404, "")));
    assert!(harness().read(&record).unwrap().is_none());
    record.data = "never read".into();
    let error = harness().read(&record).unwrap_err();
    assert_eq!(error.path, Some("objectPath".into()));
}

#[test]
fn a_delete_that_was_journalled_as_a_path_is_still_polled() {
    mock_http(|request| {
        assert_eq!(request.url, "http://api/labels/3");
        Ok(Response::new(503, "busy"))
    });
    let error = Item::poll(harness().driver(), "/labels/3").err().unwrap();
    assert_eq!(
        error.message,
        "GET /labels/3: the server answered 503: busy"
    );
    mock_http(|_| Ok(Response::new(404, "")));
    assert!(Item::poll(harness().driver(), "/labels/3").is_ok());
}

use serde_json::json;

use super::*;
use crate::recipe::Recipe;
use crate::wire::test_server::{Route, api, call, map, serve};

const ACCEPTED: Route = ("/x", 202, "Location: http://other.test/jobs/9", "");

/// Creates an object named `a`, and polls once. The result is in a few words.
fn follow(polling: Value, routes: &[Route]) -> String {
    serve(routes);
    let recipe = Recipe {
        key: vec!["name".into()],
        read: Read::Call(call("GET", "/x/{id}").into()),
        polling: serde_json::from_value(polling).unwrap(),
        ..Recipe::default()
    };
    let (api, settings) = (api(), map(json!({"name": "a"})));
    let client = Client::new(&api, &recipe, &settings);
    let reply = client.write(&call("POST", "/x"), &settings, None).unwrap();
    let Some(operation) = client.operation(&reply).unwrap() else {
        return "nothing to follow".into();
    };
    match client.poll(&operation) {
        Ok(OperationStatus::Running { retry_after }) => format!("running {retry_after:?}"),
        Ok(OperationStatus::Succeeded { id: Some(id), .. }) => format!("made {id}"),
        Ok(OperationStatus::Succeeded { id: None, .. }) => "succeeded".into(),
        Ok(OperationStatus::Failed(error)) => error.message,
        Ok(OperationStatus::Unknown) => "unknown".into(),
        Err(error) => format!("cannot poll: {error}"),
    }
}

#[test]
fn the_usual_replies_need_no_settings() {
    let failed = "the server's operation failed: no room";
    for (status, header, body, outcome) in [
        (202, "Retry-After: 3", "wait", "running 3s"),
        (202, "Retry-After: 99999", "", "running 60s"),
        (200, "", r#"{"state": "IN_PROGRESS"}"#, "running 500ms"),
        (200, "", r#"{"done": false}"#, "running 500ms"),
        (
            200,
            "",
            r#"{"id": 5, "name": "a", "status": "Done"}"#,
            "succeeded",
        ),
        (200, "", r#"{"id": 5}"#, "succeeded"),
        (200, "Location: /x/4", r#"{"status": "ok"}"#, "made 4"),
        (
            200,
            "",
            r#"{"done": true, "resourceLocation": "/x/4"}"#,
            "made 4",
        ),
        (
            200,
            "",
            r#"{"id": 4, "name": "a", "status": "up"}"#,
            "made 4",
        ),
        (
            200,
            "",
            r#"{"status": "failed", "reason": "no room"}"#,
            failed,
        ),
        (
            200,
            "",
            r#"{"done": true, "error": {"message": "no room"}}"#,
            failed,
        ),
        (200, "", r#"{"status": "odd"}"#, "unknown"),
        (404, "", "", "unknown"),
    ] {
        let routes = [ACCEPTED, ("/jobs/9", status, header, body)];
        assert_eq!(follow(Value::Null, &routes), outcome, "{body}");
    }
}

#[test]
fn a_failed_poll_is_not_a_failed_operation() {
    let routes = [ACCEPTED, ("/jobs/9", 503, "", r#"{"status": "error"}"#)];
    assert_eq!(
        follow(Value::Null, &routes),
        "cannot poll: GET /jobs/9: the server answered 503: status: error"
    );
}

#[test]
fn a_recipe_can_name_the_path_and_the_words() {
    let polling = json!({
        "path": "/tasks/{task.uid}",
        "statusField": "stage",
        "succeeded": ["live"],
        "failed": [3],
        "idField": "result.id",
    });
    for (body, outcome) in [
        (r#"{"stage": "done"}"#, "running 500ms"),
        (r#"{"stage": "live", "result": {"id": 4}}"#, "made 4"),
        (
            r#"{"stage": 3}"#,
            "the server's operation failed: its status is `3`",
        ),
    ] {
        let routes = [
            ("/x", 202, "", r#"{"task": {"uid": "t/1"}}"#),
            ("/tasks/t%2F1", 200, "", body),
        ];
        assert_eq!(follow(polling.clone(), &routes), outcome);
    }
}

#[test]
fn the_object_itself_is_no_operation() {
    for route in [("/x", 202, "Location: /x/4", ""), ("/x", 202, "", "")] {
        assert_eq!(follow(Value::Null, &[route]), "nothing to follow");
    }
}

#[test]
fn an_operation_that_is_over_may_have_failed() {
    for (body, has_failed) in [
        (r#"{"status": "completed", "errors": ["in use"]}"#, true),
        (r#"{"status": "completed", "conclusion": "failure"}"#, true),
        (r#"{"status": "done", "success": false}"#, true),
        (
            r#"{"status": "completed", "errors": [], "error": 0}"#,
            false,
        ),
        (r#"{"status": "succeeded", "errors": ["retried"]}"#, false),
    ] {
        let outcome = follow(Value::Null, &[ACCEPTED, ("/jobs/9", 200, "", body)]);
        assert_eq!(outcome.contains("failed"), has_failed, "{body}: {outcome}");
    }
}

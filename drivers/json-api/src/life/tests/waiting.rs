use caisson_sdk::ErrorKind;
use caisson_sdk::http::Response;
use serde_json::{Value, json};

use super::fake::{Case, path_of, reply, taking, with, with_header};

/// Answers each write with 202, and carries it out after two reads. A create makes the object 5.
fn slow_server(case: &Case, accepted: Response, end: &'static str) {
    let mut late: Option<(String, Value, usize)> = None;
    case.twist(move |request, objects| {
        if request.method != "GET" {
            let body = serde_json::from_slice(&request.body).unwrap_or_default();
            late = Some((request.method.clone(), body, 2));
            return Some(accepted.clone());
        }
        match late.take() {
            Some((method, _, 0)) if method == "DELETE" => objects.clear(),
            Some((_, body, 0)) => {
                let object = objects.entry("5".into()).or_insert(json!({ "id": 5 }));
                *object = with(object, body);
            }
            Some((method, body, reads)) => late = Some((method, body, reads - 1)),
            None => {}
        }
        let status = if late.is_some() { "running" } else { end };
        (path_of(request) == "/jobs/1").then(|| reply(200, json!({ "status": status })))
    });
}

fn with_job() -> Response {
    with_header(
        reply(202, json!({ "id": 1 })),
        "operation-location",
        "/jobs/1",
    )
}

#[test]
fn a_202_is_followed_by_its_url_or_else_by_reads() {
    for accepted in [with_job(), reply(202, json!({ "id": 1 }))] {
        let mut case = Case::new();
        case.recipe.create = Some(taking("POST /things", &["name"]));
        // The id in the reply is that of the job, and not of this stranger.
        case.put("1", json!({ "id": 1, "name": "stranger" }));
        slow_server(&case, accepted, "succeeded");
        let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
        assert_eq!(
            (record.id.as_str(), &case.stored("5")["size"]),
            ("5", &json!(1))
        );

        let config = json!({ "name": "n", "size": 2 });
        let record = case.update(&record, &config).unwrap();
        assert_eq!(case.stored("5")["size"], 2);
        case.plans(&record, &config, &[]);
        case.delete(&record).unwrap();
        assert!(case.stored("5").is_null());
        assert_eq!(case.server().writes.len(), 4);
    }
}

#[test]
fn a_failed_operation_reports_the_object_that_it_left() {
    let case = Case::new();
    slow_server(&case, with_job(), "failed");
    let failure = case.create(&json!({ "name": "n" })).unwrap_err();
    assert_eq!(failure.left_behind.unwrap().id, "5");
}

#[test]
fn work_that_is_accepted_and_never_done_fails_in_the_end() {
    let case = Case::new();
    let record = case.create(&json!({ "name": "n", "size": 1 })).unwrap();
    case.twist(|request, _| (request.method != "GET").then(|| Response::new(202, "")));
    let update = case.update(&record, &json!({ "name": "n", "size": 2 }));
    assert_eq!(update.unwrap_err().error.kind, ErrorKind::Other);
    assert!(
        case.delete(&record)
            .unwrap_err()
            .error
            .message
            .contains("still there")
    );
    let create = case.create(&json!({ "name": "m" }));
    assert_eq!(create.unwrap_err().error.kind, ErrorKind::NotFound);
}

#[test]
fn a_secret_in_a_202_is_kept_and_never_journalled() {
    let case = Case::new();
    let accepted = reply(202, json!({ "id": 5, "name": "n", "key": "shown-once" }));
    slow_server(&case, accepted, "");
    let record = case.create(&json!({ "name": "n" })).unwrap();
    assert_eq!(record.shown_once, json!({ "key": "shown-once" }));
    assert!(case.journal.borrow().is_empty());
}

#[test]
fn with_no_key_the_id_of_a_job_does_not_lead_to_a_stranger() {
    let mut case = Case::new();
    case.recipe.key.clear();
    let stranger = json!({ "id": 1, "name": "stranger" });
    case.put("1", stranger.clone());
    slow_server(&case, reply(202, json!({ "id": 1 })), "");
    let failure = case.create(&json!({ "name": "n" })).unwrap_err();
    assert!(failure.left_behind.is_none());
    assert_eq!(case.stored("1"), stranger);
}

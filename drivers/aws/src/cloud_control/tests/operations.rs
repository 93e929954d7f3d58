//! Requests, polls and their failures.

use caisson_sdk::{ErrorKind, Path};

use super::*;

#[test]
fn a_create_is_polled_and_then_read() {
    let config = json!({ "LogGroupName": "a" });
    let live = json!({ "LogGroupName": "a", "Arn": "arn:a" });
    let unheard_of = ok(json!({ "ProgressEvent": { "OperationStatus": "PAUSED" } }));
    let calls = script([
        started(),
        unheard_of,
        succeeded("a"),
        missing(),
        succeeded("a"),
        shown("a", &live),
    ]);
    let record = driver(LOGS).create(LOGS, config.clone()).unwrap();
    assert_eq!((&*record.id, &record.config), ("a", &config));
    assert_eq!(record.outputs, json!({ "Arn": "arn:a" }));

    let (operation, input) = &calls.borrow()[0];
    assert_eq!(operation, "CreateResource");
    assert_eq!(input["TypeName"], "AWS::Logs::LogGroup");
    assert_eq!(input["DesiredState"], config.to_string());
    let token = input["ClientToken"].as_str().unwrap();
    assert!(token.len() <= 128 && token.bytes().all(|it| it.is_ascii_alphanumeric()));
}

#[test]
fn only_cloud_controls_own_word_says_that_an_object_is_gone() {
    let mut harness = driver(LOGS);
    let record = created(&mut harness, LOGS, &json!({}), &json!({}));
    for (reply, kind) in [
        (Response::new(404, "<html>hunter2</html>"), ErrorKind::Other),
        (
            Response::new(404, r#"{"message":"hunter2"}"#),
            ErrorKind::Other,
        ),
        (
            Response::new(200, "<html>hunter2</html>"),
            ErrorKind::Transient,
        ),
        (
            ok(json!({ "ResourceDescription": "hunter2" })),
            ErrorKind::Transient,
        ),
        (
            ok(json!({ "ResourceDescription": {} })),
            ErrorKind::Transient,
        ),
        (refused(404, "TypeNotFoundException", ""), ErrorKind::Other),
        (
            refused(400, "a#AccessDeniedException", ""),
            ErrorKind::Forbidden,
        ),
        (
            refused(400, "ExpiredTokenException", ""),
            ErrorKind::Unauthorized,
        ),
        (
            refused(400, "ThrottlingException", ""),
            ErrorKind::RateLimited,
        ),
        (
            refused(400, "GeneralServiceException", "Rate exceeded"),
            ErrorKind::RateLimited,
        ),
        (
            refused(500, "HandlerFailureException", ""),
            ErrorKind::Transient,
        ),
    ] {
        script([reply]);
        let error = harness.read(&record).unwrap_err();
        assert_eq!(error.kind, kind, "{error}");
        assert!(!error.message.contains("hunter2"), "{error}");
    }
    script([missing()]);
    assert_eq!(harness.read(&record).unwrap(), None);
}

#[test]
fn a_refused_create_says_where_and_whether_it_may_have_had_an_effect() {
    let create = |reply| {
        script([reply]);
        driver(LOGS).create(LOGS, json!({})).unwrap_err()
    };
    let words = "Model validation failed (#/Tags/1/Key: expected type: String)";
    let error = create(refused(400, "ValidationException", words));
    assert_eq!(
        error.message,
        format!("CreateResource: ValidationException: {words}")
    );
    assert_eq!(error.path, Some(Path::from("Tags").index(1).key("Key")));
    assert!(changed_nothing(&error));

    assert!(!changed_nothing(&create(refused(
        500,
        "HandlerFailureException",
        ""
    ))));
    let conflict = create(refused(400, "ClientTokenConflictException", ""));
    assert!(conflict.kind == ErrorKind::Other && !changed_nothing(&conflict));
}

#[test]
fn a_failed_create_reports_an_object_only_if_it_is_there_and_ours() {
    use ErrorKind::{AlreadyExists, Invalid, Other, RateLimited, Transient};
    for (id, code, words, is_there, kind, is_left, is_vouched_for) in [
        (Some("a"), "NotStabilized", "", true, Other, true, false),
        (Some("a"), "Throttling", "", true, RateLimited, true, false),
        (Some("a"), "Throttling", "", false, RateLimited, false, true),
        (
            Some("a"),
            "AlreadyExists",
            "",
            true,
            AlreadyExists,
            false,
            true,
        ),
        (
            Some("a"),
            "InvalidRequest",
            "a already exists",
            true,
            AlreadyExists,
            false,
            true,
        ),
        (Some("a"), "InvalidRequest", "", false, Invalid, false, true),
        (
            None,
            "InvalidRequest",
            "it cannot be assumed",
            false,
            Transient,
            false,
            true,
        ),
        (None, "NotFound", "", false, Other, false, true),
        (None, "ServiceInternalError", "", false, Other, false, false),
    ] {
        let event = failed(id, code, words);
        mock_http(move |request| {
            let input: Value = serde_json::from_slice(&request.body).unwrap();
            Ok(if input["DesiredState"].is_string() {
                started()
            } else if input["RequestToken"].is_string() {
                event.clone()
            } else if is_there {
                shown("a", &json!({}))
            } else {
                missing()
            })
        });
        let error = driver(LOGS).create(LOGS, json!({})).unwrap_err();
        let is_left_behind = error.left_behind_id() == Some("a");
        assert_eq!(
            (
                error.kind,
                is_left_behind,
                !is_left_behind && changed_nothing(&error)
            ),
            (kind, is_left, is_vouched_for),
            "{id:?} {code} {words}"
        );
    }
}

#[test]
fn a_poll_that_fails_does_not_end_the_operation() {
    for (reply, kind) in [
        (
            refused(400, "ThrottlingException", ""),
            ErrorKind::RateLimited,
        ),
        (
            refused(400, "ValidationException", ""),
            ErrorKind::Transient,
        ),
        (Response::new(404, "<html/>"), ErrorKind::Transient),
        (
            refused(400, "RequestTokenNotFoundException", ""),
            ErrorKind::NotFound,
        ),
    ] {
        script([started(), reply]);
        let error = driver(LOGS).create(LOGS, json!({})).unwrap_err();
        assert_eq!(error.kind, kind, "{error}");
        assert!(!changed_nothing(&error), "{error}");
    }
}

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

/// Answers a create with `first`, each poll with `status`, and each read with `read`.
fn serve(first: Response, status: Response, read: Response) {
    let has_been_created = RefCell::new(false);
    mock_http(move |request| {
        let input: Value = serde_json::from_slice(&request.body).unwrap();
        Ok(if input["DesiredState"].is_string() {
            assert!(!has_been_created.replace(true));
            first.clone()
        } else if input["RequestToken"].is_string() {
            status.clone()
        } else {
            read.clone()
        })
    });
}

fn event(token: Option<&str>, status: &str, id: Option<&str>) -> Response {
    let event = json!({ "RequestToken": token, "OperationStatus": status, "Identifier": id });
    ok(json!({ "ProgressEvent": event }))
}

fn effect_of(error: &Error) -> &'static str {
    if error.left_behind_id().is_some() {
        "recorded"
    } else if changed_nothing(error) {
        "nothing"
    } else {
        "unknown"
    }
}

#[test]
fn a_failed_create_reports_an_object_only_with_proof_that_it_made_it() {
    let named = (LOGS, json!({ "LogGroupName": "a" }), "a");
    let minted = ("EC2.SecurityGroup", json!({}), "sg-0123abcd");
    let route = json!({ "RouteTableId": "rtb-0123abcd", "DestinationCidrBlock": "0.0.0.0/0" });
    let derived = ("EC2.Route", route, "rtb-0123abcd|0.0.0.0/0");
    for (object, code, words, expected) in [
        (&named, "AccessDenied", "", "recorded"),
        (&named, "AlreadyExists", "rate exceeded", "nothing"),
        (&named, "InvalidRequest", "it already exists", "nothing"),
        (&minted, "Throttling", "", "recorded"),
        (
            &minted,
            "InvalidRequest",
            "the rule already exists",
            "recorded",
        ),
        (
            &minted,
            "InvalidRequest",
            "sg-0123abcd already exists",
            "nothing",
        ),
        (&minted, "AlreadyExists", "", "nothing"),
        (&derived, "NotStabilized", "", "recorded"),
        (&derived, "Throttling", "Rate exceeded", "unknown"),
        (&derived, "AccessDenied", "", "unknown"),
        (&derived, "InternalFailure", "", "unknown"),
    ] {
        let (type_name, config, id) = object;
        let create = |read| {
            serve(started(), failed(Some(id), code, words), read);
            let result = driver(type_name).create(type_name, config.clone());
            result.unwrap_err()
        };
        let error = create(shown(id, config));
        assert_eq!(effect_of(&error), expected, "{id}: {error}");
        assert!(expected == "recorded" || error.message.contains(id));
        assert!(expected != "unknown" || error.kind == ErrorKind::Other);
        assert_eq!(effect_of(&create(missing())), "nothing", "{id} {code}");
    }
}

#[test]
fn only_its_code_says_that_a_create_which_names_no_object_made_none() {
    use ErrorKind::{Other, RateLimited, Transient};
    let general = "GeneralServiceException";
    for (code, words, kind, effect) in [
        ("Throttling", "", RateLimited, "nothing"),
        (
            "InvalidRequest",
            "it cannot be assumed",
            Transient,
            "nothing",
        ),
        ("NotFound", "", Other, "nothing"),
        ("ServiceInternalError", "", Transient, "unknown"),
        (general, "Rate exceeded", RateLimited, "unknown"),
        (general, "it cannot be assumed", Transient, "unknown"),
        (general, "it already exists", Other, "unknown"),
    ] {
        serve(started(), failed(None, code, words), missing());
        let error = driver(LOGS).create(LOGS, json!({})).unwrap_err();
        assert_eq!((error.kind, effect_of(&error)), (kind, effect), "{error}");
    }
}

#[test]
fn what_the_first_reply_says_stands_when_later_ones_say_less() {
    let (token, id) = (Some("r1"), Some("vpc-0123abcd"));
    let forgotten = || refused(400, "RequestTokenNotFoundException", "");
    let unsupported = || refused(400, "UnknownOperationException", "");
    for (first, status) in [
        (event(token, "SUCCESS", id), forgotten()),
        (event(token, "SUCCESS", id), unsupported()),
        (event(None, "SUCCESS", id), unsupported()),
        (event(token, "SUCCESS", None), event(token, "SUCCESS", id)),
        (event(token, "PENDING", id), event(token, "SUCCESS", None)),
        (event(token, "PENDING", id), forgotten()),
        (event(None, "PENDING", id), unsupported()),
    ] {
        serve(first, status, shown("vpc-0123abcd", &json!({})));
        let record = driver("EC2.VPC").create("EC2.VPC", json!({})).unwrap();
        assert_eq!(record.id, "vpc-0123abcd");
    }

    serve(failed(None, "InvalidRequest", "no"), forgotten(), missing());
    let error = driver("EC2.VPC").create("EC2.VPC", json!({})).unwrap_err();
    assert_eq!(error.message, "InvalidRequest: no");
}

#[test]
fn a_create_that_cannot_be_followed_is_not_worth_another_try() {
    for (first, complaint) in [
        (event(None, "IN_PROGRESS", None), "gave no token"),
        (event(None, "SUCCESS", None), "does not say what it made"),
        (
            event(None, "IN_PROGRESS", Some("a")),
            "named the object `a`",
        ),
    ] {
        serve(first, missing(), shown("a", &json!({})));
        let error = driver(LOGS).create(LOGS, json!({})).unwrap_err();
        assert_eq!(error.kind, ErrorKind::NotFound);
        assert_eq!(effect_of(&error), "unknown");
        assert!(error.message.contains(complaint), "{error}");
    }
}

#[test]
fn a_late_read_is_not_taken_for_the_spelling_of_aws() {
    let config = json!({ "LogGroupName": "a", "KmsKeyId": "mine" });
    let live = json!({ "LogGroupName": "a", "KmsKeyId": "theirs" });
    for (ended_at, expected) in [(None, "mine"), (Some(1000), "theirs")] {
        let event =
            json!({ "OperationStatus": "SUCCESS", "Identifier": "a", "EventTime": ended_at });
        serve(
            ok(json!({ "ProgressEvent": event })),
            missing(),
            shown("a", &live),
        );
        let record = driver(LOGS).create(LOGS, config.clone()).unwrap();
        assert_eq!(record.config["KmsKeyId"], expected);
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

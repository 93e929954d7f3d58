//! The operations against scripted replies. `tests/services/cloud_control` has whole stacks.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use caisson_sdk::http::Response;
use caisson_sdk::testing::{Harness, Record, UNKNOWN, mock_http};
use caisson_sdk::{Error, ErrorKind, Path};
use serde_json::{Value, json};

use crate::account::Account;

const LOGS: &str = "Logs.LogGroup";

/// The operation and the input of each request so far.
type Calls = Rc<RefCell<Vec<(String, Value)>>>;

fn driver_with(mut settings: Value, type_name: &str) -> Harness<Account> {
    settings["region"] = "eu-west-1".into();
    let mut harness = Harness::new(settings).unwrap();
    harness.load_type(type_name).unwrap().unwrap();
    harness
}

fn driver(type_name: &str) -> Harness<Account> {
    driver_with(json!({}), type_name)
}

/// Gives the replies in order, and then the last one for ever.
fn script(replies: impl IntoIterator<Item = Response>) -> Calls {
    let replies = RefCell::new(VecDeque::from_iter(replies));
    let calls = Calls::default();
    let seen = calls.clone();
    mock_http(move |request| {
        let mut headers = request.headers.iter();
        let (_, target) = headers.find(|(name, _)| name == "x-amz-target").unwrap();
        let operation = target.strip_prefix("CloudApiService.").unwrap().to_owned();
        let input = serde_json::from_slice(&request.body).unwrap();
        seen.borrow_mut().push((operation, input));
        let mut replies = replies.borrow_mut();
        let reply = replies.pop_front().unwrap();
        if replies.is_empty() {
            replies.push_back(reply.clone());
        }
        Ok(reply)
    });
    calls
}

fn ok(body: Value) -> Response {
    Response::new(200, body.to_string())
}

fn refused(status: u16, code: &str, words: &str) -> Response {
    Response::new(
        status,
        json!({ "__type": code, "Message": words }).to_string(),
    )
}

fn missing() -> Response {
    refused(400, "ResourceNotFoundException", "not found")
}

fn started() -> Response {
    ok(json!({ "ProgressEvent": { "RequestToken": "r1", "OperationStatus": "IN_PROGRESS" } }))
}

fn succeeded(id: &str) -> Response {
    ok(json!({ "ProgressEvent": { "OperationStatus": "SUCCESS", "Identifier": id } }))
}

fn failed(id: Option<&str>, code: &str, words: &str) -> Response {
    ok(json!({ "ProgressEvent": {
        "OperationStatus": "FAILED", "Identifier": id, "ErrorCode": code, "StatusMessage": words,
    } }))
}

fn shown(id: &str, properties: &Value) -> Response {
    ok(json!({ "ResourceDescription": { "Identifier": id, "Properties": properties.to_string() } }))
}

fn listed(ids: &[&str], next: Option<&str>) -> Response {
    let descriptions: Vec<_> = ids.iter().map(|id| json!({ "Identifier": id })).collect();
    ok(json!({ "ResourceDescriptions": descriptions, "NextToken": next }))
}

fn created(
    harness: &mut Harness<Account>,
    type_name: &str,
    config: &Value,
    live: &Value,
) -> Record {
    script([started(), succeeded("a"), shown("a", live)]);
    harness.create(type_name, config.clone()).unwrap()
}

fn changed_nothing(error: &Error) -> bool {
    *error == error.clone().changed_nothing()
}

/// Returns the patch that takes a Cloud Control object from one config to another.
fn patch(type_name: &str, live: Value, old: Value, new: Value) -> Value {
    let mut harness = driver(type_name);
    let record = created(&mut harness, type_name, &old, &live);
    let calls = script([shown("a", &live), refused(400, "ValidationException", "")]);
    harness.update(&record, new).unwrap_err();
    let text = calls.borrow()[1].1["PatchDocument"].clone();
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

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

#[test]
fn an_update_keeps_its_id_and_takes_a_new_token_only_for_a_new_patch() {
    let days = |days: u32| json!({ "RetentionInDays": days });
    let mut harness = driver(LOGS);
    let record = created(&mut harness, LOGS, &days(7), &days(7));
    let mut token_for = |wanted| {
        let calls = script([
            shown("a", &days(7)),
            started(),
            succeeded("arn:a"),
            shown("arn:a", &days(wanted)),
        ]);
        assert_eq!(harness.update(&record, days(wanted)).unwrap().id, "a");
        calls.borrow()[1].1["ClientToken"].clone()
    };
    assert_eq!(token_for(14), token_for(14));
    assert_ne!(token_for(14), token_for(30));

    // An earlier try has done it all.
    let calls = script([shown("a", &days(14))]);
    assert_eq!(harness.update(&record, days(14)).unwrap().config, days(14));
    assert_eq!(calls.borrow().len(), 1);
}

#[test]
fn a_patch_adds_missing_parents_and_escapes_keys() {
    let function = |key: &str| json!({ "Role": "r", "Code": { "ZipFile": "z" }, "Environment": { "Variables": { key: "v" } } });
    let live = json!({ "Role": "r", "Environment": { "Variables": { "a/b~": "v" } } });
    assert_eq!(
        patch("Lambda.Function", live, function("a/b~"), function("c")),
        json!([
            { "op": "add", "path": "/Environment/Variables/c", "value": "v" },
            { "op": "remove", "path": "/Environment/Variables/a~1b~0" },
            { "op": "add", "path": "/Code", "value": { "ZipFile": "z" } },
        ])
    );
}

#[test]
fn a_write_only_value_in_a_list_is_sent_with_the_whole_list() {
    let rule = json!({ "IpProtocol": "tcp", "SourceSecurityGroupName": "web" });
    let old = json!({ "GroupDescription": "d", "SecurityGroupIngress": [rule] });
    let mut new = old.clone();
    new["Tags"] = json!([{ "Key": "a", "Value": "b" }]);
    let live =
        json!({ "GroupDescription": "d", "SecurityGroupIngress": [{ "IpProtocol": "tcp" }] });
    assert_eq!(
        patch("EC2.SecurityGroup", live, old, new.clone()),
        json!([
            { "op": "add", "path": "/Tags", "value": new["Tags"] },
            { "op": "add", "path": "/SecurityGroupIngress", "value": [rule] },
        ])
    );
}

#[test]
fn the_config_gives_an_identity_and_an_id_only_where_they_are_certain() {
    for (type_name, config, identity, id) in [
        (
            LOGS,
            json!({ "LogGroupName": "app" }),
            Some("app"),
            Some("app"),
        ),
        (LOGS, json!({ "LogGroupName": UNKNOWN }), None, None),
        (LOGS, json!({}), None, None),
        (
            "Logs.LogStream",
            json!({ "LogStreamName": "b", "LogGroupName": "a" }),
            Some("a|b"),
            Some("a|b"),
        ),
        (
            "RDS.DBSubnetGroup",
            json!({ "DBSubnetGroupName": "Main" }),
            Some("main"),
            None,
        ),
        (
            "SQS.Queue",
            json!({ "QueueName": "jobs" }),
            Some("jobs"),
            None,
        ),
        (
            "Route53.HostedZone",
            json!({ "Name": "example.test" }),
            None,
            None,
        ),
    ] {
        let diff = driver(type_name).diff(type_name, None, config).unwrap();
        assert_eq!(
            (diff.identity.as_deref(), diff.id.as_deref()),
            (identity, id),
            "{type_name}"
        );
    }
}

#[test]
fn a_diff_answers_with_no_rights() {
    let days = |days: u32| json!({ "RetentionInDays": days });
    let record = std::thread::spawn(move || created(&mut driver(LOGS), LOGS, &days(7), &days(7)));
    let record = record.join().unwrap();
    // This thread's stand-in host denies every request.
    let diff = driver(LOGS).diff(LOGS, Some(&record), days(14)).unwrap();
    assert!(diff.touches("RetentionInDays") && !diff.replaces());
}

#[test]
fn a_list_is_paged_and_read_and_gives_configs_for_a_stack_file() {
    let tags = json!([
        { "Key": "aws:owner", "Value": "x" },
        { "Key": "team", "Value": "shop" },
        { "Key": "env", "Value": "other" },
    ]);
    let live = json!({ "LogGroupName": "a", "Arn": "arn:a", "RetentionInDays": 7, "Tags": tags });
    let calls = script([
        listed(&["arn:a", "gone"], Some("page-2")),
        shown("arn:a", &live),
        shown("a", &live),
        missing(),
        listed(&[], Some("page-3")),
        listed(&["b"], None),
        shown("b", &json!({ "LogGroupName": "b" })),
    ]);
    let settings = json!({ "defaultTags": { "team": "shop", "env": "dev" } });
    let records = driver_with(settings, LOGS).list(LOGS, json!({})).unwrap();
    assert_eq!([&records[0].id, &records[1].id], ["a", "b"]);
    assert_eq!(
        records[0].applied,
        json!({ "LogGroupName": "a", "RetentionInDays": 7, "Tags": [tags[2]] })
    );
    assert_eq!(calls.borrow()[4].1["NextToken"], "page-2");
}

#[test]
fn a_list_is_given_its_parent_and_nothing_else() {
    let mut harness = driver("EC2.Route");
    let calls = script([listed(&[], None)]);
    let error = harness.list("EC2.Route", json!({})).unwrap_err();
    assert!(error.message.ends_with("give `RouteTableId`"), "{error}");
    let filter = json!({ "RouteTableId": "rtb-1", "GatewayId": "igw-1" });
    assert_eq!(harness.list("EC2.Route", filter).unwrap(), []);
    assert_eq!(
        calls.borrow()[0].1["ResourceModel"],
        r#"{"RouteTableId":"rtb-1"}"#
    );
}

#[test]
fn a_lookup_reads_only_what_the_list_does_not_rule_out() {
    let partial = |id: &str, days: u32| json!({ "Identifier": id, "Properties": json!({ "RetentionInDays": days }).to_string() });
    let calls = script([
        ok(json!({ "ResourceDescriptions": [partial("a", 1), partial("b", 7)] })),
        shown("b", &json!({ "RetentionInDays": 7 })),
    ]);
    let found = driver(LOGS).find(LOGS, json!({ "RetentionInDays": 7 }), None);
    assert_eq!(found.unwrap().unwrap().id, "b");
    assert_eq!(calls.borrow().len(), 2);
}

#[test]
fn a_search_that_cannot_see_everything_fails() {
    for (reply, complaint) in [
        (listed(&["a"; 301], None), "the limit is 300"),
        (listed(&[], Some("again")), "go round in a circle"),
        (ok(json!({})), "not in Cloud Control's form"),
    ] {
        script([reply]);
        let error = driver(LOGS).find(LOGS, json!({}), None).unwrap_err();
        assert!(error.message.contains(complaint), "{error}");
    }
}

#[test]
fn the_default_tags_of_an_auto_scaling_group_stay_off_its_instances() {
    let type_name = "AutoScaling.AutoScalingGroup";
    let calls = script([refused(400, "ValidationException", "")]);
    let mut harness = driver_with(json!({ "defaultTags": { "a": "b" } }), type_name);
    harness.create(type_name, json!({})).unwrap_err();
    let tags = json!({ "Tags": [{ "Key": "a", "PropagateAtLaunch": false, "Value": "b" }] });
    assert_eq!(calls.borrow()[0].1["DesiredState"], tags.to_string());
}

#[test]
fn an_import_keeps_the_given_id_unless_aws_knows_the_objects_own() {
    let live = json!({ "LogGroupName": "a" });
    for (second_reply, id) in [(shown("a", &live), "a"), (missing(), "arn:a")] {
        script([shown("arn:a", &live), second_reply]);
        let record = driver(LOGS).import(LOGS, "arn:a", json!({})).unwrap();
        assert_eq!(record.unwrap().id, id);
    }
}

#[test]
fn default_tags_do_not_wait_for_an_update_that_would_drop_a_write_only_value() {
    let type_name = "CloudWatch.Integration";
    let mut harness = driver_with(json!({ "defaultTags": { "team": "shop" } }), type_name);
    let mut is_tagged_at_once = |config| {
        let calls = script([refused(400, "ValidationException", "")]);
        harness.create(type_name, config).unwrap_err();
        calls.borrow()[0].1.to_string().contains("shop")
    };
    assert!(!is_tagged_at_once(json!({ "Name": "a" })));
    assert!(is_tagged_at_once(
        json!({ "Name": "a", "Credential": { "a": "b" } })
    ));
}

#[test]
fn an_update_that_no_patch_can_make_is_tried_and_then_explained() {
    let type_name = "Pipes.Pipe";
    let pipe = |size: u32| {
        let stream = json!({ "StartingPosition": "LATEST", "BatchSize": size });
        json!({ "SourceParameters": { "KinesisStreamParameters": stream } })
    };
    let mut harness = driver(type_name);
    let record = created(&mut harness, type_name, &pipe(1), &json!({}));
    let calls = script([
        shown("a", &json!({})),
        refused(400, "ValidationException", ""),
    ]);
    let error = harness.update(&record, pipe(2)).unwrap_err();
    assert!(error.message.contains("`--replace`"), "{error}");
    let sent = calls.borrow()[1].1.to_string();
    assert!(
        sent.contains("BatchSize") && !sent.contains("LATEST"),
        "{sent}"
    );
}

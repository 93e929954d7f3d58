//! Requests that are refused, and operations that fail.

use serde_json::json;

use super::account::{Account, LOG_GROUP, NETWORK, QUEUE};

#[test]
fn a_throttled_request_is_sent_again_under_the_same_token() {
    let account = Account::with_stack(NETWORK);
    for operation in ["CreateResource", "GetResourceRequestStatus", "GetResource"] {
        account.inject(json!({ "effect": "throttle", "operation": operation, "times": 2 }));
    }
    account.converge(&["create net"]);
    let tokens = account.tokens("CreateResource");
    assert_eq!(tokens, vec![tokens[0].clone(); 3]);
    assert_eq!(account.objects().len(), 1);
}

#[test]
fn a_throttled_operation_is_sent_again_under_a_new_token() {
    let account = Account::with_stack(LOG_GROUP);
    let operations = ["CreateResource", "UpdateResource", "DeleteResource"];
    for operation in operations {
        account.fail(operation, "Throttling", "Rate exceeded");
    }
    account.converge(&["create logs"]);
    account.change("Days: 7", "Days: 14");
    account.converge(&["update logs"]);
    account.run("destroy --yes").ok();
    assert!(account.objects().is_empty());
    for operation in operations {
        let tokens = account.tokens(operation);
        assert_eq!(tokens.len(), 2, "{operation}");
        assert_ne!(tokens[0], tokens[1], "{operation}");
    }
}

#[test]
fn a_role_that_is_too_new_to_be_assumed_is_waited_for() {
    let account = Account::with_stack(LOG_GROUP);
    let words = "The role defined for the function cannot be assumed by Lambda.";
    account.fail("CreateResource", "InvalidRequest", words);
    account.converge(&["create logs"]);
    assert_eq!(account.calls("CreateResource").len(), 2);
}

#[test]
fn a_failed_poll_is_not_a_failed_operation() {
    let account = Account::with_stack(NETWORK);
    account.inject(json!({
        "effect": "error", "operation": "GetResourceRequestStatus", "times": null,
        "status": 400, "code": "ValidationException", "message": "not today",
    }));
    account.apply_fails_with("the next apply asks about it again");
    account.clear_faults();
    account.run("apply --yes").ok();
    assert!(account.planned().is_empty());
    assert_eq!(account.calls("CreateResource").len(), 1);
}

#[test]
fn what_a_failed_create_left_is_recorded_and_replaced() {
    let account = Account::with_stack(NETWORK);
    account.configure(json!({ "lag": 2 }));
    account.inject(json!({
        "effect": "fail", "operation": "CreateResource", "leave": true,
        "code": "NotStabilized", "message": "it did not come up",
    }));
    let printed = account.apply_fails_with("NotStabilized: it did not come up");
    assert!(printed.contains("left an object behind"), "{printed}");
    let broken = account.id("AWS::EC2::VPC");
    account.converge(&["replace net"]);
    assert_ne!(account.id("AWS::EC2::VPC"), broken);
}

#[test]
fn a_failed_create_that_left_nothing_records_nothing() {
    for (stack, action, code) in [
        (LOG_GROUP, "create logs", "InvalidRequest"),
        (NETWORK, "create net", "NotFound"),
        (NETWORK, "create net", "InternalFailure"),
    ] {
        let account = Account::with_stack(stack);
        account.fail("CreateResource", code, "no luck");
        account.apply_fails_with(&format!("{code}: no luck"));
        assert_eq!(account.calls("CreateResource").len(), 1);
        account.converge(&[action]);
    }
}

#[test]
fn an_object_that_was_there_first_is_never_taken_for_ours() {
    for code in ["AlreadyExists", "GeneralServiceException"] {
        let account = Account::with_stack(LOG_GROUP);
        account.make_by_hand("AWS::Logs::LogGroup", json!({ "LogGroupName": "app" }));
        // The looks of the plan and the apply miss it, as if it had been made just after them.
        account.inject(json!({
            "effect": "error", "operation": "GetResource", "times": 2,
            "status": 400, "code": "ResourceNotFoundException",
        }));
        account.fail("CreateResource", code, "The log group already exists");
        account.apply_fails_with("The log group already exists");
        account.run("destroy --yes").ok();
        assert_eq!(account.id("AWS::Logs::LogGroup"), "app");
    }
}

#[test]
fn a_new_object_is_recorded_although_a_part_of_it_already_exists() {
    let account = Account::with_stack(NETWORK);
    account.inject(json!({
        "effect": "fail", "operation": "CreateResource", "leave": true,
        "code": "InvalidRequest", "message": "the specified rule already exists",
    }));
    account.apply_fails_with("left an object behind");
    account.converge(&["replace net"]);
    assert_eq!(account.objects().len(), 1);
}

#[test]
fn a_route_that_a_failed_create_names_is_left_alone() {
    let account = Account::with_stack(
        "
resources:
  out:
    type: aws.EC2.Route
    config: { RouteTableId: rtb-0a1b2c3d, DestinationCidrBlock: 0.0.0.0/0, GatewayId: igw-1 }
",
    );
    // A real handler names the route whether or not it made it, so the two look the same.
    account.inject(json!({
        "effect": "fail", "operation": "CreateResource", "leave": true, "code": "Throttling",
    }));
    account.apply_fails_with("`rtb-0a1b2c3d|0.0.0.0/0`, which is not recorded");
    account.run("destroy --yes").ok();
    assert_eq!(account.objects().len(), 1);
    assert_eq!(account.calls("CreateResource").len(), 1);
}

#[test]
fn the_wording_of_a_failure_does_not_have_a_nameless_create_sent_again() {
    let account = Account::with_stack(NETWORK);
    account.fail("CreateResource", "GeneralServiceException", "Rate exceeded");
    account.apply_fails_with("may have made one");
    assert_eq!(account.calls("CreateResource").len(), 1);

    let account = Account::with_stack(LOG_GROUP);
    account.fail("CreateResource", "GeneralServiceException", "Rate exceeded");
    account.converge(&["create logs"]);
}

#[test]
fn one_stale_read_does_not_lose_a_young_object() {
    let account = Account::with_stack(NETWORK);
    let miss_once = || {
        account.inject(json!({
            "effect": "error", "operation": "GetResource",
            "status": 400, "code": "ResourceNotFoundException",
        }));
    };
    account.converge(&["create net"]);
    account.change("/16 }", "/16, EnableDnsSupport: false }");
    miss_once();
    account.converge(&["update net"]);
    miss_once();
    assert!(account.planned().is_empty());
    account.delete_by_hand("AWS::EC2::VPC");
    account.converge(&["create net"]);
    miss_once();
    account.run("destroy --yes").ok();
    assert!(account.objects().is_empty());
}

#[test]
fn a_delete_that_finds_nothing_succeeds_only_if_a_read_agrees() {
    let account = Account::with_stack(NETWORK);
    account.converge(&["create net"]);
    account.fail("DeleteResource", "NotFound", "no such thing");
    account.run("destroy --yes").exits(1);
    account.run("state list").ok().prints("net");

    account.inject(json!({
        "effect": "fail", "operation": "DeleteResource", "code": "NotFound", "leave": true,
    }));
    account.run("destroy --yes").ok();
    account.run("state list").ok().lacks("net");
}

#[test]
fn an_object_that_another_operation_holds_is_waited_for() {
    let account = Account::with_stack(QUEUE);
    account.converge(&["create jobs"]);
    account.inject(json!({
        "effect": "error", "operation": "UpdateResource",
        "status": 400, "code": "ConcurrentOperationException",
    }));
    account.change("Timeout: 60", "Timeout: 90");
    account.converge(&["update jobs"]);
    assert_eq!(account.calls("UpdateResource").len(), 2);
}

#[test]
fn an_object_that_cannot_be_read_is_not_gone() {
    let account = Account::with_stack(NETWORK);
    account.converge(&["create net"]);
    for code in ["AccessDeniedException", "TypeNotFoundException", "NotFound"] {
        account.inject(json!({
            "effect": "error", "operation": "GetResource", "times": null,
            "status": 404, "code": code,
        }));
        account.apply_fails_with(code);
        let report = account.run("drift --json").json();
        assert_eq!(report["verdict"], "incomplete", "{report}");
        account.clear_faults();
    }
    assert_eq!(account.calls("CreateResource").len(), 1);
}

#[test]
fn a_missing_right_points_to_the_list_of_actions() {
    for denied in ["sqs:CreateQueue", "cloudformation:CreateResource"] {
        let account = Account::with_stack(QUEUE);
        account.configure(json!({ "deny": [denied] }));
        account.apply_fails_with("`caisson types aws.SQS.Queue` lists the IAM actions");
        account.run("types aws.SQS.Queue").ok().prints(denied);
        account.configure(json!({ "deny": [] }));
        account.converge(&["create jobs"]);
    }
}

#[test]
fn a_new_object_that_may_not_be_read_is_recorded_all_the_same() {
    let account = Account::with_stack(NETWORK);
    account.configure(json!({ "deny": ["cloudformation:GetResource"] }));
    account.run("apply --yes");
    account.run("state list").ok().prints("net");
    account.configure(json!({ "deny": [] }));
    account.run("apply --yes").ok();
    assert_eq!(account.objects().len(), 1);
}

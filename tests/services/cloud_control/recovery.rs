//! Replies that are lost, and runs that are killed.

use serde_json::json;

use super::account::{Account, LOG_GROUP, NETWORK, QUEUE};

const HOUR: u64 = 3600;

fn let_time_pass(account: &Account, seconds: u64) {
    account.control("POST", "clock", json!({ "advance": seconds }));
}

#[test]
fn a_create_whose_reply_is_lost_is_replayed() {
    for effect in ["drop_before", "drop_after", "error_after"] {
        let account = Account::with_stack(NETWORK);
        account.inject(json!({ "effect": effect, "operation": "CreateResource" }));
        account.converge(&["create net"]);
        let tokens = account.tokens("CreateResource");
        assert!(tokens.iter().all(|token| *token == tokens[0]), "{effect}");
        assert_eq!(account.objects().len(), 1, "{effect}");
    }
}

#[test]
fn a_killed_create_makes_one_object() {
    for stack in [NETWORK, QUEUE] {
        for (operation, effect) in [
            ("CreateResource", "hang_before"),
            ("CreateResource", "hang_after"),
            ("GetResourceRequestStatus", "hang_after"),
        ] {
            let account = Account::with_stack(stack);
            account.kill_apply_in(operation, effect);
            account.run("apply --yes").ok();
            assert!(account.planned().is_empty());
            assert_eq!(account.objects().len(), 1, "{operation} {effect}");
            account.run("destroy --yes").ok();
            assert!(account.objects().is_empty(), "{operation} {effect}");
        }
    }
}

#[test]
fn a_journalled_operation_is_finished_after_its_client_token_has_expired() {
    let account = Account::with_stack(NETWORK);
    account.inject(json!({ "effect": "slow", "operation": "CreateResource" }));
    account.kill_apply_in("GetResourceRequestStatus", "hang_before");
    let_time_pass(&account, 40 * HOUR);
    account.run("apply --yes").ok();
    assert!(account.planned().is_empty());
    assert_eq!(account.calls("CreateResource").len(), 1);
}

#[test]
fn a_request_that_aws_has_forgotten_is_in_doubt_until_the_user_imports() {
    let account = Account::with_stack(NETWORK);
    account.kill_apply_in("GetResourceRequestStatus", "hang_after");
    let_time_pass(&account, 8 * 24 * HOUR);
    account.apply_fails_with("import");
    assert_eq!(account.calls("CreateResource").len(), 1);

    let id = account.id("AWS::EC2::VPC");
    account.change("{ type:", &format!("{{ import: {id}, type:"));
    account.converge(&["import net"]);
}

#[test]
fn a_forgotten_request_for_a_named_object_is_settled_by_a_read() {
    let account = Account::with_stack(LOG_GROUP);
    account.kill_apply_in("GetResourceRequestStatus", "hang_after");
    let_time_pass(&account, 8 * 24 * HOUR);
    account.run("apply --yes").ok();
    assert!(account.planned().is_empty());
    assert_eq!(account.calls("CreateResource").len(), 1);
}

#[test]
fn a_create_is_replayed_with_its_own_default_tags_and_then_updated() {
    let account = Account::with_stack(NETWORK);
    account.kill_apply_in("CreateResource", "hang_after");
    account.change("config: {}", "config: { defaultTags: { team: a } }");
    account.run("apply --yes").ok();
    assert_eq!(
        account.properties("AWS::EC2::VPC")["Tags"],
        json!([{ "Key": "team", "Value": "a" }])
    );
}

#[test]
fn a_replay_that_conflicts_with_its_first_try_makes_no_twin() {
    let account = Account::with_stack(NETWORK);
    account.kill_apply_in("CreateResource", "hang_after");
    account.inject(json!({
        "effect": "error", "operation": "CreateResource",
        "status": 400, "code": "ClientTokenConflictException",
    }));
    account.apply_fails_with("its object may exist");

    let id = account.id("AWS::EC2::VPC");
    account.change("{ type:", &format!("{{ import: {id}, type:"));
    account.run("apply --yes").ok();
    account.run("destroy --yes").ok();
    assert!(account.objects().is_empty());
}

#[test]
fn a_killed_update_or_delete_is_finished() {
    for effect in ["hang_before", "hang_after"] {
        let account = Account::with_stack(QUEUE);
        account.converge(&["create jobs"]);
        account.change("Timeout: 60", "Timeout: 90");
        account.kill_apply_in("UpdateResource", effect);
        account.run("apply --yes").ok();
        assert_eq!(
            account.properties("AWS::SQS::Queue")["VisibilityTimeout"],
            90
        );

        account.change("  jobs: {", "  jobs: { when: false,");
        account.kill_apply_in("DeleteResource", effect);
        account.run("apply --yes").ok();
        assert!(account.objects().is_empty());
    }
}

#[test]
fn an_update_that_is_sent_again_with_another_patch_is_no_conflict() {
    let account = Account::with_stack(QUEUE);
    account.converge(&["create jobs"]);
    account.change("Timeout: 60", "Timeout: 90, DelaySeconds: 1");
    account.kill_apply_in("UpdateResource", "hang_after");
    account.set_by_hand("AWS::SQS::Queue", "/DelaySeconds", json!(2));
    account.converge(&["update jobs"]);
    assert_eq!(
        account.last_patch(),
        json!([{ "op": "add", "path": "/DelaySeconds", "value": 1 }])
    );
}

#[test]
fn an_operation_that_outlasts_the_timeout_is_left_to_the_next_apply() {
    let account = Account::with_stack(NETWORK);
    account.inject(json!({ "effect": "slow", "operation": "CreateResource" }));
    account.change("{ type:", "{ timeout: 2s, type:");
    account.apply_fails_with("`timeout`");

    account.clear_faults();
    account.control("POST", "release", json!({}));
    account.change("timeout: 2s", "timeout: 36h");
    account.run("apply --yes").ok();
    assert!(account.planned().is_empty());
    assert_eq!(account.objects().len(), 1);
}

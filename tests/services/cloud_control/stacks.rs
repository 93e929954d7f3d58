//! The types together with the rest of Caisson: saved plans, nested stacks, locks, grants and
//! secrets.

use serde_json::json;

use super::account::{Account, LOG_GROUP, NETWORK, QUEUE, all_output, endpoint};
use crate::project::repository;

const SECRET: &str = "hunter\"2-of-the-deep";

const SECRET_VARIABLE: &str = "variables: [{ name: PHRASE, secret: true }]";

const FUNCTION: &str = r#"
resources:
  worker:
    type: aws.Lambda.Function
    config:
      FunctionName: worker
      Role: arn:aws:iam::123456789012:role/worker
      Code: { ZipFile: "print('${PHRASE}')" }
      Environment: { Variables: { GREETING: "${PHRASE}" } }
"#;

/// Fails if the text is in any file that Caisson keeps beside the stack.
#[track_caller]
fn assert_is_not_stored(account: &Account, text: &str) {
    let files = account.files(".caisson");
    assert!(!files.is_empty());
    for file in files {
        let bytes = std::fs::read(account.path(".caisson").join(&file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(text), "{file}");
    }
}

#[test]
fn a_saved_plan_is_applied_unless_the_object_has_changed() {
    let account = Account::with_stack(QUEUE);
    account.run("plan --out plan").ok();
    account.run("apply plan").ok();

    account.change("Timeout: 60", "Timeout: 90");
    account.run("plan --out plan").ok();
    account.set_by_hand("AWS::SQS::Queue", "/VisibilityTimeout", json!(5));
    account.run("apply plan").exits(1);
    assert!(account.calls("UpdateResource").is_empty());
    account.run("plan --out plan").ok();
    account.run("apply plan").ok();
    assert_eq!(
        account.properties("AWS::SQS::Queue")["VisibilityTimeout"],
        90
    );
}

#[test]
fn a_nested_stack_uses_its_parents_driver_and_default_tags() {
    let account = Account::with_stack("stacks: { inner: { source: ./inner } }");
    account.write("inner/caisson.yaml", NETWORK);
    account.change("config: {}", "config: { defaultTags: { team: a } }");
    account.converge(&["create inner/net"]);
    assert_eq!(
        account.properties("AWS::EC2::VPC")["Tags"],
        json!([{ "Key": "team", "Value": "a" }])
    );
}

#[test]
fn a_lock_retains_the_types_that_hold_data() {
    let network = NETWORK.replace("resources:", "");
    let account = Account::with_stack(&format!("{LOG_GROUP}{network}"));
    account.converge(&["create logs", "create net"]);
    let report = account.run("lock --reason moving --json").ok().json();
    assert_eq!(report["retained"], json!(["logs"]));
    account.run("destroy --yes").exits(1);
    account.run("lock --rollback").ok();
    account.run("destroy --yes").ok();
    assert!(account.objects().is_empty());
}

#[test]
fn a_grant_can_be_narrowed_to_types() {
    let account = Account::with_stack(QUEUE);
    let url = endpoint();
    let narrowed = format!(
        r#"http:
        - {{ url: "{url}", json: {{ TypeName: "AWS::SQS::*" }} }}
        - {{ url: "{url}", json: {{ RequestToken: "*" }} }}"#
    );
    account.change(&format!(r#"http: ["{url}"]"#), &narrowed);
    account.converge(&["create jobs"]);
    account.change("Timeout: 60", "Timeout: 90");
    account.converge(&["update jobs"]);

    account.change("resources:", NETWORK.trim());
    account.apply_fails_with("allow");
    assert_eq!(account.calls("CreateResource").len(), 1);
    account.run("destroy --yes").ok();
    assert!(account.objects().is_empty());
}

#[test]
fn a_secret_is_neither_shown_nor_stored_in_the_clear() {
    let mut account = Account::with_stack(&format!("{SECRET_VARIABLE}{FUNCTION}"));
    account.project.set("PHRASE", SECRET);
    account.run("plan").ok().lacks("hunter");

    let echo = json!({ "GREETING": SECRET }).to_string();
    account.fail(
        "CreateResource",
        "InvalidRequest",
        &format!("bad {}", json!(echo)),
    );
    let run = account
        .run("apply --yes --verbose")
        .exits(1)
        .lacks("hunter");
    assert!(all_output(&run).contains("InvalidRequest: bad"), "{run}");

    account.kill_apply_in("GetResourceRequestStatus", "hang_after");
    assert_is_not_stored(&account, "hunter");
    account.run("apply --yes --verbose").ok().lacks("hunter");

    // The new config has no secret, so nothing seals the operation of this update.
    account
        .change("'${PHRASE}'", "1")
        .change("${PHRASE}", "hello");
    account.run("plan").ok().lacks("hunter");
    account.kill_apply_in("GetResourceRequestStatus", "hang_after");
    assert_is_not_stored(&account, "hunter");
}

#[test]
fn a_secret_name_is_neither_shown_nor_stored_in_the_clear() {
    let mut account = Account::with_stack(&format!("{SECRET_VARIABLE}{LOG_GROUP}"));
    account.project.set("PHRASE", "hunter2-of-the-deep");
    account.change("Name: app", r#"Name: "${PHRASE}""#);
    account.run("apply --yes --verbose").ok().lacks("hunter");
    account.change("Days: 7", "Days: 14");
    account.kill_apply_in("GetResourceRequestStatus", "hang_after");
    assert_is_not_stored(&account, "hunter");
    account.run("destroy --yes --verbose").ok().lacks("hunter");
}

#[test]
fn a_default_tag_cannot_be_secret() {
    let mut account = Account::with_stack(&format!("{SECRET_VARIABLE}{NETWORK}"));
    account.project.set("PHRASE", SECRET);
    let config = r#"config: { defaultTags: { code: "${PHRASE}" } }"#;
    account.change("config: {}", config);
    let printed = account.apply_fails_with("a default tag cannot be secret");
    assert!(!printed.contains("hunter"), "{printed}");
}

#[test]
fn the_example_in_the_guide_works() {
    let page = std::fs::read_to_string(repository().join("docs/aws.md")).unwrap();
    let (_, rest) = page.split_once("```yaml\n").unwrap();
    let (example, _) = rest.split_once("```").unwrap();
    let mut account = Account::with_stack("");
    account.project.set("AWS_ENDPOINT_URL", endpoint());
    let granted = "https://cloudcontrolapi.eu-west-1.amazonaws.com";
    account.write("caisson.yaml", example.replace(granted, &endpoint()));
    account.converge(&["create failed", "create orders"]);
}

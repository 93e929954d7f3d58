//! What an update sends.

use serde_json::json;

use super::account::{Account, NETWORK, QUEUE};

const FUNCTION: &str = r#"
resources:
  worker:
    type: aws.Lambda.Function
    config:
      FunctionName: worker
      Role: arn:aws:iam::123456789012:role/worker
      Code: { ZipFile: "print(1)" }
      MemorySize: 256
      Environment: { Variables: { MODE: fast } }
"#;

#[test]
fn a_write_only_value_is_sent_with_every_update() {
    let account = Account::with_stack(FUNCTION);
    let code = || account.properties("AWS::Lambda::Function")["Code"]["ZipFile"].take();
    account.converge(&["create worker"]);
    account.change("MemorySize: 256", "MemorySize: 512");
    account.converge(&["update worker"]);
    assert_eq!(code(), "print(1)");

    account.change("print(1)", "print(2)");
    account.converge(&["update worker"]);
    assert_eq!(code(), "print(2)");
}

#[test]
fn a_write_only_value_that_is_create_only_is_never_sent_again() {
    let account = Account::with_stack(NETWORK);
    account.change(
        "CidrBlock: 10.0.0.0/16",
        "Ipv4NetmaskLength: 16, Ipv4IpamPoolId: pool-1",
    );
    account.converge(&["create net"]);
    // AWS would take this from the pool.
    account.set_by_hand("AWS::EC2::VPC", "/CidrBlock", json!("10.0.0.0/16"));
    account.change("pool-1", "pool-1, EnableDnsHostnames: true");
    account.converge(&["update net"]);
    assert_eq!(
        account.last_patch(),
        json!([{ "op": "add", "path": "/EnableDnsHostnames", "value": true }])
    );
    account.change("pool-1", "pool-2");
    account.converge(&["replace net"]);
}

#[test]
fn only_what_was_applied_is_removed() {
    let account = Account::with_stack(QUEUE);
    account.converge(&["create jobs"]);
    account.set_by_hand("AWS::SQS::Queue", "/DelaySeconds", json!(9));
    account.run("drift").ok();

    account.change("VisibilityTimeout: 60", "KmsMasterKeyId: alias/jobs");
    account.converge(&["update jobs"]);
    assert_eq!(
        account.last_patch(),
        json!([
            { "op": "add", "path": "/KmsMasterKeyId", "value": "alias/jobs" },
            { "op": "remove", "path": "/VisibilityTimeout" },
        ])
    );
    assert_eq!(account.properties("AWS::SQS::Queue")["DelaySeconds"], 9);
}

#[test]
fn an_unordered_list_has_no_order_and_is_sent_whole() {
    let account = Account::with_stack(NETWORK);
    let [a, b, c] = ["a", "b", "c"].map(|key| format!("{{ Key: {key}, Value: v }}"));
    account.change("/16", &format!("/16, Tags: [{a}, {b}, {c}]"));
    account.converge(&["create net"]);
    account.change(&format!("{a}, {b}"), &format!("{b}, {a}"));
    account.run("apply --yes").ok();
    assert!(account.calls("UpdateResource").is_empty());

    account.change(&format!(", {c}"), "");
    account.converge(&["update net"]);
    let tags = json!([{ "Key": "b", "Value": "v" }, { "Key": "a", "Value": "v" }]);
    assert_eq!(
        account.last_patch(),
        json!([{ "op": "add", "path": "/Tags", "value": tags }])
    );
}

#[test]
fn a_null_is_left_out_and_a_policy_may_be_text() {
    let account = Account::with_stack(
        r#"
resources:
  role:
    type: aws.IAM.Role
    config:
      RoleName: MixedCase
      Description: null
      AssumeRolePolicyDocument: '{"Statement": [{"Effect": "Allow", "Action": ["sts:AssumeRole"]}]}'
"#,
    );
    account.converge(&["create role"]);
    account.change("Allow", "Deny");
    account.converge(&["update role"]);
    let policy = &account.properties("AWS::IAM::Role")["AssumeRolePolicyDocument"];
    assert!(policy.to_string().contains("Deny"), "{policy}");
}

#[test]
fn an_ignored_property_stays_as_it_was_set_by_hand() {
    let account = Account::with_stack(FUNCTION);
    account.change(
        "    config:\n      Func",
        "    ignoreChanges: [MemorySize]\n    config:\n      Func",
    );
    account.converge(&["create worker"]);
    account.set_by_hand("AWS::Lambda::Function", "/MemorySize", json!(1024));
    account.run("drift").ok();
    account.change("MODE: fast", "MODE: slow");
    account.converge(&["update worker"]);
    let function = account.properties("AWS::Lambda::Function");
    assert_eq!(function["MemorySize"], 1024);
    assert_eq!(function["Environment"]["Variables"]["MODE"], "slow");
}

#[test]
fn a_change_that_aws_cannot_make_in_place_stops_with_advice() {
    let account = Account::with_stack(NETWORK);
    account.converge(&["create net"]);
    let id = account.id("AWS::EC2::VPC");
    account.change("/16", "/16, InstanceTenancy: dedicated");
    assert_eq!(account.planned(), ["update net"]);

    account.fail("UpdateResource", "NotUpdatable", "the tenancy is fixed");
    let printed = account.apply_fails_with("NotUpdatable: the tenancy is fixed");
    assert!(printed.contains("`--replace`"), "{printed}");
    assert_eq!(account.id("AWS::EC2::VPC"), id);

    account.run("apply --yes --replace net").ok();
    assert_ne!(account.id("AWS::EC2::VPC"), id);
}

#[test]
fn properties_that_are_too_long_are_refused_before_anything_is_deleted() {
    let account = Account::with_stack(FUNCTION);
    account.converge(&["create worker"]);
    account.write("code.py", "#".repeat(262_144));
    account
        .change(r#""print(1)""#, r#"'${file("code.py")}'"#)
        .change("FunctionName: worker", "FunctionName: other");
    account.apply_fails_with("at most 262144");
    assert_eq!(account.id("AWS::Lambda::Function"), "worker");
}

#[test]
fn a_position_in_an_unordered_list_cannot_be_ignored() {
    let account = Account::with_stack(
        r#"
resources:
  web:
    type: aws.EC2.SecurityGroup
    ignoreChanges: ["SecurityGroupIngress[0].CidrIp"]
    config:
      GroupDescription: web
      SecurityGroupIngress: [{ IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: 10.0.0.1/32 }]
"#,
    );
    account.apply_fails_with("`SecurityGroupIngress` by its position");
    assert!(account.objects().is_empty());
}

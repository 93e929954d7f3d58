//! The driver's `defaultTags`.

use serde_json::{Value, json};

use super::account::{Account, NETWORK};

const MIXED: &str = "
resources:
  net:
    type: aws.EC2.VPC
    config: { CidrBlock: 10.0.0.0/16, Tags: [{ Key: team, Value: own }] }
  jobs: { type: aws.SQS.Queue, config: { QueueName: jobs } }
  mode: { type: aws.SSM.Parameter, config: { Name: mode, Type: String, Value: fast } }
  pair: { type: aws.EC2.VPCGatewayAttachment, config: { VpcId: vpc-1, InternetGatewayId: igw-1 } }
";

fn with_defaults(stack: &str) -> Account {
    let account = Account::with_stack(stack);
    account.change(
        "config: {}",
        "config: { defaultTags: { team: shop, env: dev } }",
    );
    account
}

/// Returns the tags of the only object of the type as a map, whichever shape the type has.
#[track_caller]
fn tags_in(account: &Account, type_name: &str, property: &str) -> Value {
    let tags = account.properties(type_name)[property].take();
    let Some(list) = tags.as_array() else {
        return tags;
    };
    let mut map = json!({});
    for tag in list {
        map[tag["Key"].as_str().unwrap()] = tag["Value"].clone();
    }
    map
}

#[track_caller]
fn tags(account: &Account, type_name: &str) -> Value {
    tags_in(account, type_name, "Tags")
}

#[test]
fn defaults_are_added_changed_and_removed_by_updates() {
    let account = with_defaults(MIXED);
    let check = |own: Value, others: Value| {
        assert_eq!(tags(&account, "AWS::EC2::VPC"), own);
        assert_eq!(tags(&account, "AWS::SQS::Queue"), others);
        assert_eq!(tags(&account, "AWS::SSM::Parameter"), others);
    };
    let updates = ["update jobs", "update mode", "update net"];
    account.converge(&["create jobs", "create mode", "create net", "create pair"]);
    check(
        json!({ "team": "own", "env": "dev" }),
        json!({ "team": "shop", "env": "dev" }),
    );

    account.change("env: dev", "env: prod");
    account
        .run("plan")
        .ok()
        .prints(r#""dev""#)
        .prints(r#""prod""#);
    account.converge(&updates);
    account.change("team: shop", "team: store");
    account.converge(&updates[..2]);
    check(
        json!({ "team": "own", "env": "prod" }),
        json!({ "team": "store", "env": "prod" }),
    );

    account.change("{ defaultTags: { team: store, env: prod } }", "{}");
    account.converge(&updates);
    check(json!({ "team": "own" }), Value::Null);
}

#[test]
fn a_tag_can_pass_between_the_resource_and_the_defaults() {
    let account = with_defaults(NETWORK);
    let own_tag = "/16, Tags: [{ Key: team, Value: own }]";
    account.converge(&["create net"]);
    account.change("/16", own_tag);
    account.converge(&["update net"]);
    assert_eq!(
        tags(&account, "AWS::EC2::VPC"),
        json!({ "team": "own", "env": "dev" })
    );
    account.change(own_tag, "/16");
    account.converge(&["update net"]);
    assert_eq!(
        tags(&account, "AWS::EC2::VPC"),
        json!({ "team": "shop", "env": "dev" })
    );
}

#[test]
fn drift_sees_a_default_and_leaves_other_peoples_tags_alone() {
    let account = with_defaults(NETWORK);
    account.converge(&["create net"]);
    let by_hand = json!([{ "Key": "env", "Value": "x" }, { "Key": "scanned", "Value": "yes" }]);
    account.set_by_hand("AWS::EC2::VPC", "/Tags", by_hand);
    account.has_drifted(&["net"]).converge(&["update net"]);
    assert_eq!(
        tags(&account, "AWS::EC2::VPC"),
        json!({ "team": "shop", "env": "dev", "scanned": "yes" })
    );
    account.run("drift").ok();
}

#[test]
fn tags_that_cannot_be_updated_keep_the_defaults_of_their_create() {
    let account = with_defaults(
        "
resources:
  live:
    type: aws.MediaPackage.Channel
    config: { Id: live, Description: one, Tags: [{ Key: own, Value: v }] }
",
    );
    let expected = json!({ "own": "v", "team": "shop", "env": "dev" });
    account.converge(&["create live"]);
    account.change("team: shop, env: dev", "env: prod, tier: web");
    assert!(account.planned().is_empty());
    account.change("Description: one", "Description: two");
    account.converge(&["update live"]);
    assert_eq!(tags(&account, "AWS::MediaPackage::Channel"), expected);
}

#[test]
fn a_type_that_takes_no_tags_in_a_create_gets_them_just_after() {
    let zone =
        "resources:\n  zone: { type: aws.Route53.HostedZone, config: { Name: example.test } }";
    let account = with_defaults(zone);
    let zone_tags = |account| tags_in(account, "AWS::Route53::HostedZone", "HostedZoneTags");
    account.converge(&["create zone"]);
    assert_eq!(
        account.calls("CreateResource")[0]["DesiredState"],
        r#"{"Name":"example.test"}"#
    );
    assert_eq!(zone_tags(&account), json!({ "team": "shop", "env": "dev" }));

    let unlucky = with_defaults(zone);
    unlucky.fail("UpdateResource", "AccessDenied", "no tagging");
    unlucky
        .run("apply --yes")
        .says("did not get the default tags");
    unlucky.converge(&["update zone"]);
    assert_eq!(zone_tags(&unlucky), json!({ "team": "shop", "env": "dev" }));
}

#[test]
fn a_resource_that_ignores_its_tags_ignores_the_defaults() {
    let account = with_defaults(NETWORK);
    account.change("{ type:", "{ ignoreChanges: [Tags], type:");
    account.converge(&["create net"]);
    account.change("env: dev", "env: prod");
    account.change("/16", "/16, EnableDnsHostnames: true");
    account.converge(&["update net"]);
    assert_eq!(tags(&account, "AWS::EC2::VPC")["env"], "dev");
}

#[test]
fn an_imported_object_gets_the_defaults() {
    let account = with_defaults(NETWORK);
    let properties =
        json!({ "CidrBlock": "10.0.0.0/16", "Tags": [{ "Key": "old", "Value": "v" }] });
    let id = account.make_by_hand("AWS::EC2::VPC", properties);
    account.change("{ type:", &format!("{{ import: {id}, type:"));
    account.converge(&["import net"]);
    assert_eq!(
        tags(&account, "AWS::EC2::VPC"),
        json!({ "team": "shop", "env": "dev", "old": "v" })
    );
}

#[test]
fn a_default_cannot_be_one_of_aws_s_own_tags() {
    let account = with_defaults(NETWORK);
    account.change("team: shop", r#""aws:team": shop"#);
    account.apply_fails_with("AWS keeps for itself");
}

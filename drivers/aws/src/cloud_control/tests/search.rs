//! Identities, imports, lookups and lists.

use caisson_sdk::testing::UNKNOWN;

use super::*;

/// A server may respell a name, or choose an id that has nothing to do with it.
#[test]
fn a_config_may_give_an_identity_and_never_promises_an_id() {
    let stream = json!({ "LogStreamName": "b", "LogGroupName": "a" });
    for (type_name, config, identity) in [
        (LOGS, json!({ "LogGroupName": "app" }), Some("app")),
        (LOGS, json!({ "LogGroupName": UNKNOWN }), None),
        (LOGS, json!({}), None),
        ("Logs.LogStream", stream, Some("a|b")),
        (
            "RDS.DBSubnetGroup",
            json!({ "DBSubnetGroupName": "Main" }),
            Some("main"),
        ),
        ("SQS.Queue", json!({ "QueueName": "jobs" }), Some("jobs")),
        (
            "Route53.HostedZone",
            json!({ "Name": "example.test" }),
            None,
        ),
    ] {
        let diff = driver(type_name).diff(type_name, None, config).unwrap();
        assert_eq!(diff.identity.as_deref(), identity, "{type_name}");
        assert_eq!(diff.id, None, "{type_name}");
    }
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
    let partial = |id: &str, days: u32| {
        let properties = json!({ "RetentionInDays": days }).to_string();
        json!({ "Identifier": id, "Properties": properties })
    };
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
fn an_import_keeps_the_given_id_unless_aws_knows_the_objects_own() {
    let live = json!({ "LogGroupName": "a" });
    for (second_reply, id) in [(shown("a", &live), "a"), (missing(), "arn:a")] {
        script([shown("arn:a", &live), second_reply]);
        let record = driver(LOGS).import(LOGS, "arn:a", json!({})).unwrap();
        assert_eq!(record.unwrap().id, id);
    }
}

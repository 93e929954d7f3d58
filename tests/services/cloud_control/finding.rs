//! Imports, `adopt` and lookups.

use serde_json::{Value, json};

use super::account::{Account, LOG_GROUP, QUEUE, all_output};

fn with_lookup(type_name: &str, config: &str) -> Account {
    Account::with_stack(&format!(
        "lookups:\n  it: {{ type: aws.{type_name}, config: {config} }}\n\
         outputs: {{ id: \"${{it.id}}\" }}\n"
    ))
}

#[track_caller]
fn outputs(account: &Account) -> Value {
    account.run("apply --yes --json").ok().json()["outputs"].take()
}

#[track_caller]
fn plan_fails_with(account: &Account, text: &str) {
    let run = account.run("plan").exits(1);
    assert!(all_output(&run).contains(text), "no `{text}` in {run}");
}

fn route_in(table: &str) -> Value {
    json!({ "RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": "igw-1" })
}

fn make_network(account: &Account, name: &str) -> String {
    let tags = json!([{ "Key": "Name", "Value": name }, { "Key": "team", "Value": "a" }]);
    let properties = json!({ "CidrBlock": "10.0.0.0/16", "Tags": tags });
    account.make_by_hand("AWS::EC2::VPC", properties)
}

#[test]
fn an_import_changes_only_what_the_config_declares() {
    let account = Account::with_stack(QUEUE);
    let properties = json!({ "QueueName": "jobs", "VisibilityTimeout": 5, "DelaySeconds": 9 });
    let id = account.make_by_hand("AWS::SQS::Queue", properties);
    account.change(
        "config: { Queue",
        &format!("import: \"{id}\", config: {{ Queue"),
    );
    account.converge(&["import jobs"]);
    assert_eq!(
        account.last_patch(),
        json!([{ "op": "add", "path": "/VisibilityTimeout", "value": 60 }])
    );
}

#[test]
fn an_id_of_several_parts_is_joined_by_bars() {
    let account = Account::with_stack(
        r#"
resources:
  out:
    type: aws.EC2.Route
    import: rtb-1
    config: { RouteTableId: rtb-1, DestinationCidrBlock: 0.0.0.0/0, GatewayId: igw-1 }
"#,
    );
    let route = route_in("rtb-1");
    account.make_by_hand("AWS::EC2::Route", route);
    plan_fails_with(&account, "the form `RouteTableId|CidrBlock`");
    account.change("import: rtb-1", "import: rtb-1|10.0.0.0/8");
    plan_fails_with(&account, "does not exist");
    account.change("10.0.0.0/8", "0.0.0.0/0");
    account.converge(&["import out"]);
    assert!(account.calls("UpdateResource").is_empty());
}

#[test]
fn an_import_takes_the_rest_of_a_partial_id_from_the_config() {
    let account = Account::with_stack(
        "
resources:
  it: { type: aws.Logs.LogStream, import: web, config: { LogGroupName: app } }
",
    );
    let stream = json!({ "LogGroupName": "app", "LogStreamName": "web" });
    account.make_by_hand("AWS::Logs::LogStream", stream);
    account.converge(&["import it"]);
    account.run("state show it").ok().prints("app|web");
}

#[test]
fn an_object_of_the_same_name_is_in_the_way_until_it_is_adopted() {
    for (stack, name, type_name, property) in [
        (QUEUE, "jobs", "AWS::SQS::Queue", "QueueName"),
        (LOG_GROUP, "logs", "AWS::Logs::LogGroup", "LogGroupName"),
    ] {
        let account = Account::with_stack(stack);
        // The names are alike, and there are more of them than fit on a page.
        for object_name in [
            "app", "jobs", "a-jobs", "b-jobs", "c-jobs", "d-jobs", "jobs-2",
        ] {
            account.make_by_hand(type_name, json!({ property: object_name }));
        }
        account.apply_fails_with("already exists");
        account.change("{ type:", "{ adopt: true, type:");
        account.converge(&[&format!("import {name}")]);
        assert!(account.calls("CreateResource").is_empty());

        account.run("destroy --yes").ok();
        assert_eq!(account.objects().len(), 6);
    }
}

#[test]
fn a_lookup_finds_an_object_by_its_id_or_its_name_without_a_search() {
    for config in ["{ id: app }", "{ LogGroupName: app }"] {
        let account = with_lookup("Logs.LogGroup", config);
        account.change("outputs: {", r#"outputs: { days: "${it.RetentionInDays}","#);
        plan_fails_with(&account, "found no object");
        let properties = json!({ "LogGroupName": "app", "RetentionInDays": 7 });
        account.make_by_hand("AWS::Logs::LogGroup", properties);
        assert_eq!(outputs(&account), json!({ "id": "app", "days": 7 }));
        assert!(account.calls("ListResources").is_empty());

        account.change("app }", "app, RetentionInDays: 14 }");
        plan_fails_with(&account, "found no object");
    }
}

#[test]
fn a_lookup_by_properties_must_match_exactly_one_object() {
    let account = with_lookup("EC2.VPC", "{ Tags: [{ Key: Name, Value: main }] }");
    for name in ["a", "b", "c", "d", "e", "f"] {
        make_network(&account, name);
    }
    let id = make_network(&account, "main");
    assert_eq!(outputs(&account)["id"], id);
    make_network(&account, "main");
    plan_fails_with(&account, "more than one object matches");
}

#[test]
fn a_lookup_gives_the_parent_that_a_list_needs() {
    let account = with_lookup("EC2.Route", "{ GatewayId: igw-1 }");
    for table in ["rtb-1", "rtb-2"] {
        let route = route_in(table);
        account.make_by_hand("AWS::EC2::Route", route);
    }
    plan_fails_with(&account, "only within a parent; give `RouteTableId`");
    account.change("igw-1", "igw-1, RouteTableId: rtb-2");
    assert_eq!(outputs(&account)["id"], "rtb-2|0.0.0.0/0");
}

#[test]
fn a_lookup_that_cannot_work_says_why() {
    let account = with_lookup("EC2.VPC", "{ Ipv4IpamPoolId: pool-1 }");
    plan_fails_with(&account, "AWS never shows `Ipv4IpamPoolId`");
    let account = with_lookup("Example.Shop.Ticket", "{ Subject: help }");
    plan_fails_with(&account, "AWS cannot list `Example.Shop.Ticket`; give `id`");
}

#[test]
fn a_resource_is_told_to_import_and_not_to_give_an_id() {
    let account = Account::with_stack(LOG_GROUP);
    account.change("LogGroupName: app", "id: app");
    plan_fails_with(&account, "under `import`");
}

fn refuse_lists(account: &Account, code: &str) {
    account.inject(json!({
        "effect": "error", "operation": "ListResources", "times": null,
        "status": 400, "code": code,
    }));
}

#[test]
fn a_refused_list_stops_only_what_depends_on_it() {
    for code in ["AccessDeniedException", "UnsupportedActionException"] {
        let account = Account::with_stack(QUEUE);
        refuse_lists(&account, code);
        account.change("{ type:", "{ adopt: true, type:");
        plan_fails_with(&account, code);

        account.change("adopt: true, ", "");
        let printed = all_output(&account.run("plan").ok());
        assert!(printed.contains("cannot check whether `jobs` already exists"));
        account.converge(&["create jobs"]);
    }
}

#[test]
fn a_refused_list_does_not_show_that_a_lost_create_made_nothing() {
    let account = Account::with_stack(QUEUE);
    refuse_lists(&account, "AccessDeniedException");
    account.kill_apply_in("GetResourceRequestStatus", "hang_after");
    account.control("POST", "clock", json!({ "advance": 8 * 24 * 3600 }));
    account.apply_fails_with("in doubt");
    assert_eq!(account.calls("CreateResource").len(), 1);
}

#[test]
fn a_failed_create_records_nothing_if_nobody_saw_its_place_free() {
    let account = Account::with_stack(LOG_GROUP);
    account.make_by_hand("AWS::Logs::LogGroup", json!({ "LogGroupName": "app" }));
    account.configure(json!({ "deny": ["cloudformation:GetResource"] }));
    account.fail("CreateResource", "AccessDenied", "not you");
    account.apply_fails_with("`app`, which is not recorded");
    account.configure(json!({ "deny": [] }));
    account.run("destroy --yes");
    assert_eq!(account.id("AWS::Logs::LogGroup"), "app");
}

#[test]
fn a_partly_imported_object_cannot_be_planned_anew() {
    let distribution = "AWS::CloudFront::Distribution";
    let account = Account::with_stack(
        "
resources:
  site: { type: aws.CloudFront.Distribution, config: { DistributionConfig: { Enabled: true } } }
",
    );
    let complaint = "`DistributionConfig.DefaultCacheBehavior` is required to make a new object";
    plan_fails_with(&account, complaint);

    let behaviour = json!({ "TargetOriginId": "a", "ViewerProtocolPolicy": "allow-all" });
    let settings = json!({ "Enabled": true, "DefaultCacheBehavior": behaviour });
    let id = account.make_by_hand(distribution, json!({ "DistributionConfig": settings }));
    account.change("{ type:", &format!("{{ import: \"{id}\", type:"));
    account.converge(&["import site"]);
    for command in ["plan --replace site", "apply --yes --replace site"] {
        let run = account.run(command).exits(1);
        assert!(all_output(&run).contains(complaint), "{run}");
    }
    assert_eq!(account.id(distribution), id);
}

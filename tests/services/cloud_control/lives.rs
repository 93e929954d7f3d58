//! Objects from their create to their delete, on good days and on slow ones.

use serde_json::json;

use super::account::{Account, LOG_GROUP, NETWORK, QUEUE, all_output};

const SUBNET: &str = r#"
resources:
  net:
    type: aws.EC2.VPC
    config: { CidrBlock: 10.0.0.0/16, Tags: [{ Key: team, Value: a }] }
  inner:
    type: aws.EC2.Subnet
    config: { VpcId: "${net.VpcId}", CidrBlock: 10.0.1.0/24 }
  rule:
    type: aws.EC2.SecurityGroupIngress
    config: { GroupId: "${net.DefaultSecurityGroup}", IpProtocol: tcp, CidrIp: 10.0.0.0/8 }
"#;

#[test]
fn a_queue_is_created_updated_mended_replaced_and_destroyed() {
    let outputs = r#"outputs: { id: "${jobs.id}", arn: "${jobs.Arn}" }"#;
    let account = Account::with_stack(&format!("{QUEUE}{outputs}"));
    let queue = || account.properties("AWS::SQS::Queue");
    account.converge(&["create jobs"]);
    assert_eq!(queue()["VisibilityTimeout"], 60);
    assert_eq!(
        account.run("apply --yes --json").ok().json()["outputs"],
        json!({ "id": queue()["QueueUrl"], "arn": queue()["Arn"] })
    );

    account.change("Timeout: 60", "Timeout: 90");
    account.converge(&["update jobs"]);
    assert_eq!(queue()["VisibilityTimeout"], 90);

    account.run("drift").ok();
    account.set_by_hand("AWS::SQS::Queue", "/VisibilityTimeout", json!(5));
    account.has_drifted(&["jobs"]).converge(&["update jobs"]);
    assert_eq!(queue()["VisibilityTimeout"], 90);

    account.delete_by_hand("AWS::SQS::Queue");
    account.has_drifted(&["jobs"]).converge(&["create jobs"]);

    account.change("QueueName: jobs", "QueueName: tasks");
    account.converge(&["replace jobs"]);
    assert_eq!(queue()["QueueName"], "tasks");

    account.run("destroy --yes").ok();
    assert!(account.objects().is_empty());
}

#[test]
fn an_update_of_a_network_leaves_what_is_in_it_out_of_the_plan() {
    let account = Account::with_stack(SUBNET);
    account.converge(&["create inner", "create net", "create rule"]);
    account.change("Value: a", "Value: b");
    account.converge(&["update net"]);
    account.change("10.0.0.0/16,", "10.0.0.0/16, EnableDnsHostnames: true,");
    account.converge(&["update net"]);
}

#[test]
fn a_network_is_replaced_together_with_its_subnet() {
    let account = Account::with_stack(SUBNET);
    account.converge(&["create inner", "create net", "create rule"]);
    account.change("10.0.0.0/16", "10.0.0.0/17");
    account.converge(&["replace inner", "replace net", "replace rule"]);
    assert_eq!(
        account.properties("AWS::EC2::Subnet")["VpcId"],
        account.id("AWS::EC2::VPC")
    );
}

#[test]
fn a_name_that_aws_chose_can_be_referred_to_and_outlasts_an_update() {
    let account = Account::with_stack(
        r#"
resources:
  jobs: { type: aws.SQS.Queue, config: { DelaySeconds: 1 } }
  logs: { type: aws.Logs.LogGroup, config: { LogGroupName: "${jobs.QueueName}" } }
"#,
    );
    account.converge(&["create jobs", "create logs"]);
    assert_eq!(
        account.properties("AWS::SQS::Queue")["QueueName"],
        account.id("AWS::Logs::LogGroup")
    );
    account.change("DelaySeconds: 1", "DelaySeconds: 2");
    account.converge(&["update jobs"]);
}

#[test]
fn create_before_destroy_needs_a_new_name_or_none() {
    let account = Account::with_stack(QUEUE);
    account.change(
        "config: { Queue",
        "createBeforeDestroy: true, config: { Queue",
    );
    account.converge(&["create jobs"]);
    let refused = account.run("plan --replace jobs").exits(1);
    assert!(
        all_output(&refused).contains("createBeforeDestroy"),
        "{refused}"
    );

    account.change("QueueName: jobs", "QueueName: tasks");
    account.fail("CreateResource", "ServiceLimitExceeded", "too many queues");
    account.apply_fails_with("too many queues");
    assert_eq!(account.properties("AWS::SQS::Queue")["QueueName"], "jobs");
    account.converge(&["replace jobs"]);
    assert_eq!(account.properties("AWS::SQS::Queue")["QueueName"], "tasks");
}

#[test]
fn a_name_is_an_identity_whether_or_not_it_is_the_id() {
    for (stack, name) in [(QUEUE, "jobs"), (LOG_GROUP, "logs")] {
        let account = Account::with_stack(stack);
        account.converge(&[&format!("create {name}")]);
        account.change(&format!("  {name}:"), "  renamed:");
        account.run("apply --yes").ok();
        assert_eq!(account.calls("CreateResource").len(), 1);
        assert_eq!(account.calls("DeleteResource").len(), 0);

        let twin = stack.lines().last().unwrap();
        account.change("resources:", &format!("resources:\n{twin}"));
        account.run("plan").exits(1).says("the same object");
    }
}

#[test]
fn slow_operations_are_polled_to_their_end() {
    let account = Account::with_stack(NETWORK);
    account.configure(json!({ "polls": 3, "seconds": 3600 }));
    account.converge(&["create net"]);
    assert_eq!(account.calls("GetResourceRequestStatus").len(), 4);
    account.run("destroy --yes").ok();
    assert!(account.objects().is_empty());
}

#[test]
fn reads_that_lag_are_waited_out_and_never_remembered() {
    let account = Account::with_stack(LOG_GROUP);
    account.configure(json!({ "lag": 3 }));
    account.converge(&["create logs"]);
    account.change("Days: 7", "Days: 14");
    account.converge(&["update logs"]);

    // Had the stale read been taken for AWS's spelling of 14, this would not count as drift.
    account.set_by_hand("AWS::Logs::LogGroup", "/RetentionInDays", json!(7));
    account.has_drifted(&["logs"]);

    account.run("apply --yes --replace logs").ok();
    assert_eq!(
        account.properties("AWS::Logs::LogGroup")["RetentionInDays"],
        14
    );
    assert_eq!(account.calls("CreateResource").len(), 2);

    account.run("destroy --yes").ok();
    account.run("plan").ok().lacks("already exists");
}

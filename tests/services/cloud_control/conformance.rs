//! `caisson driver test`, on one type for each way in which an object gets its id.

use super::account::Account;

const SAMPLES: &str = r#"
resources:
  net: { type: aws.EC2.VPC, config: { CidrBlock: 10.0.0.0/16 } }
  table: { type: aws.EC2.RouteTable, config: { VpcId: "${net.id}" } }
samples:
  logs:
    type: aws.Logs.LogGroup
    create: { LogGroupName: a, RetentionInDays: 7 }
    update: { RetentionInDays: 14 }
    replace: { LogGroupName: b }
    invalid: { LogGroupName: "no spaces" }
  queue:
    type: aws.SQS.Queue
    create: { QueueName: a, DelaySeconds: 1 }
    update: { DelaySeconds: 2 }
    replace: { QueueName: b }
  network:
    type: aws.EC2.VPC
    create: { CidrBlock: 10.1.0.0/16, Tags: [{ Key: note, Value: one }] }
    update: { Tags: [{ Key: note, Value: two }] }
    replace: { CidrBlock: 10.2.0.0/16 }
  route:
    type: aws.EC2.Route
    create: { RouteTableId: "${table.id}", DestinationCidrBlock: 0.0.0.0/0, GatewayId: igw-1 }
    update: { GatewayId: igw-2 }
    replace: { DestinationCidrBlock: 10.9.0.0/16 }
"#;

#[test]
fn cloud_control_types_pass_the_conformance_suite() {
    let account = Account::with_stack("");
    account.configure(serde_json::json!({ "page_size": 1 }));
    let drivers = account.read("caisson.yaml").replace("name: test\n", "");
    account.write("driver-test.yaml", format!("{drivers}{SAMPLES}"));
    let tested = account.run("driver test --json").ok();

    let report = tested.json();
    let mut passed_listers = 0;
    for result in report["results"].as_array().unwrap() {
        let scenario = result["scenario"].as_str().unwrap();
        if result["status"] != "passed" {
            // These need more of a sample, or a type whose objects have names.
            let optional = ["invalid", "one-id-two-scopes", "upsert"];
            assert!(optional.contains(&scenario), "{result}");
        } else if scenario == "lister" {
            passed_listers += 1;
        }
    }
    assert_eq!(passed_listers, 4, "{tested}");
    assert!(account.objects().is_empty());
}

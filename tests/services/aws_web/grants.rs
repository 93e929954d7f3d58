//! The stacks that `caisson driver add aws` writes, run as they are.

use super::{at_endpoint, documented, logged_in};
use crate::project::Project;
use crate::servers::variable;

const QUEUE: &str = "
name: test
resources:
  queue: { type: aws.SQS.Queue, config: { QueueName: orders, DelaySeconds: 1 } }
";

/// Returns the JSON text of a route under the account's `/_control/`.
fn control(project: &Project, account: &str, route: &str) -> String {
    let url = format!(
        "{}/_control/{account}/{route}",
        variable("TEST_CLOUD_CONTROL_URL")
    );
    project.shell(&format!("curl -fsS {url}")).ok().stdout
}

#[test]
fn the_whole_grant_serves_known_types_and_those_that_aws_has_to_describe() {
    let widget = "  widget: { type: aws.Example.Shop.Widget, config: { Name: one } }\n";
    let mut project = logged_in("web-whole", &format!("{QUEUE}{widget}"));
    // With an endpoint for each service and none for all, the driver asks STS, as it does at AWS.
    for service in [
        "ACM",
        "CLOUDCONTROL",
        "CLOUDFORMATION",
        "ROUTE_53",
        "S3",
        "STS",
    ] {
        let name = format!("AWS_ENDPOINT_URL_{service}");
        project.set(&name, variable("TEST_CLOUD_CONTROL_URL"));
    }
    project.set("AWS_REGION", "eu-west-1");
    project.run("driver add aws --yes").ok();
    assert!(!project.read("caisson.yaml").contains("amazonaws.com"));
    project.converge(&["create queue", "create widget"]);
    assert!(control(&project, "web-whole", "calls").contains("GetCallerIdentity"));
    project.run("drift").ok();
    project.run("destroy --yes").ok();
    assert_eq!(control(&project, "web-whole", "objects").trim(), "[]");
}

#[test]
fn a_narrowed_grant_serves_its_types_and_names_the_line_for_another() {
    let project = logged_in("web-narrow", QUEUE);
    let endpoint = variable("TEST_CLOUD_CONTROL_URL");
    let flags = format!("--region eu-west-1 --endpoint {endpoint} --types 'SQS.*,S3.Bucket'");
    project.run(&format!("driver add aws --yes {flags}")).ok();
    project.converge(&["create queue"]);
    project
        .change("DelaySeconds: 1", "DelaySeconds: 2")
        .converge(&["update queue"]);

    let topic = "  topic: { type: aws.SNS.Topic, config: { TopicName: news } }\n";
    project.change("  queue:", &format!("{topic}  queue:"));
    project
        .run("apply --yes")
        .exits(1)
        .says(r#""json":{"TypeName":"AWS::SNS::Topic"}"#)
        .says("under `drivers.aws.allow`");
    assert!(!control(&project, "web-narrow", "calls").contains("AWS::SNS::Topic"));

    let stack = "  stack: { type: aws.cloudformation_stack, config: { name: a, template: {} } }\n";
    project.change(topic, stack);
    project.run("apply --yes").exits(1).says("may not send");

    project.change(stack, "").run("destroy --yes").ok();
    assert_eq!(control(&project, "web-narrow", "objects").trim(), "[]");
}

#[test]
fn the_whole_grant_serves_buckets_stacks_drift_and_locks() {
    let stack = "
name: test
resources:
  bucket: { type: aws.s3_bucket, config: { name: granted } }
  page: { type: aws.s3_object, config: { bucket: '${bucket.id}', key: a, content: a } }
  stack:
    type: aws.cloudformation_stack
    config: { name: granted, template: { Resources: { Queue: { Type: 'AWS::SQS::Queue' } } } }
";
    let project = at_endpoint(&variable("TEST_MINISTACK_URL"), stack);
    project.converge(&["create bucket", "create page", "create stack"]);
    project
        .run("drift")
        .ok()
        .prints("aws.s3_bucket")
        .prints("Only a bucket's versioning and tags are read");
    project.run("lock").ok();
    project.run("lock --rollback").ok();
    project.run("destroy --yes").ok();
}

#[test]
fn a_bucket_moves_to_the_cloud_control_type_without_a_delete() {
    let blocks = documented("Moving to `aws.S3.Bucket`");
    let mut project = logged_in("web-move", &format!("name: test\n{}", blocks[0]));
    let stand_in = variable("TEST_CLOUD_CONTROL_URL");
    project
        .set("AWS_ENDPOINT_URL", &stand_in)
        .set("AWS_ENDPOINT_URL_S3", variable("TEST_MOTO_URL"));
    project.run("driver add aws --yes --region us-east-1").ok();
    project.converge(&["create site"]);

    // At AWS, both types reach the same bucket. Here the stand-in needs a copy of it.
    let bucket = r#"{"type":"AWS::S3::Bucket","properties":{"BucketName":"shop-site"}}"#;
    let objects = format!("{stand_in}/_control/web-move/objects");
    project
        .shell(&format!("curl -fsS -d '{bucket}' {objects}"))
        .ok();
    let drivers = project.read("caisson.yaml").replace(&blocks[0], "");
    project
        .write("caisson.yaml", format!("{drivers}{}", blocks[1]))
        .converge(&["forget site", "import bucket"]);
    let parameters = serde_json::json!({ "Bucket": "shop-site" });
    let live = super::boto(
        &variable("TEST_MOTO_URL"),
        "s3",
        "get_bucket_versioning",
        parameters,
    );
    assert_eq!(live["Status"], "Enabled");
}

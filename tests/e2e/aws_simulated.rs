//! Cloud Control types where no account is needed: `types`, `validate`, `schema` and `test`.

use expect_test::expect;
use serde_json::json;

use crate::project::Project;

/// The driver has no grants, so nothing here can reach a server.
fn stack(blocks: &str) -> Project {
    Project::new(&format!("name: a\ndrivers: {{ aws: {{}} }}\n{blocks}"))
}

#[test]
fn a_type_is_found_by_a_pattern_and_by_aws_own_spelling() {
    let project = stack("");
    let listed = project.run("types --json aws.SQS.*").ok().json();
    assert_eq!(listed[0]["type"], "aws.SQS.Queue");
    for name in ["aws.SQS.Queue", "AWS::SQS::Queue", "aws.sqs.queue"] {
        project
            .run(&format!("types {name}"))
            .ok()
            .prints("sqs:CreateQueue")
            .prints("type: aws.SQS.Queue");
    }
    let refused = project.run("types aws.IAM.Policy").exits(1);
    refused.says("aws.IAM.RolePolicy").lacks("region");
}

#[test]
fn a_huge_type_is_shown_a_part_at_a_time() {
    let project = stack("");
    let page = project.run("types aws.WAFv2.WebACL --json").ok().json();
    assert_eq!(page["has_more_fields"], true);
    assert!(page["config"].as_array().unwrap().len() <= 400);
    project
        .run("types aws.WAFv2.WebACL Rules.Statement.NotStatement.Statement.GeoMatchStatement")
        .ok()
        .prints("Rules[].Statement.NotStatement.Statement.GeoMatchStatement.CountryCodes")
        .lacks("VisibilityConfig");
    project
        .run("types aws.WAFv2.WebACL Rules.Statment")
        .exits(1)
        .says("did you mean `Statement`?");
    project.run("types aws.SQS.* Tags").exits(1);
}

#[test]
fn the_block_to_paste_shows_the_elements_of_a_list() {
    let page = stack("").run("types aws.DynamoDB.Table --json").ok().json();
    expect![[r#"
        resources:
          example:
            type: aws.DynamoDB.Table
            config:
              KeySchema: [{ AttributeName: CHANGE-ME, KeyType: CHANGE-ME }]
    "#]]
    .assert_eq(page["block"].as_str().unwrap());
}

#[test]
fn slips_fail_validate() {
    let project = stack(
        r#"resources:
  vpc: { type: aws.EC2.VPC, config: { Tags: { team: a } } }
  a: { type: aws.EC2.Subnte }
  b: { type: AWS::SQS::Queue }
  c: { type: aws.IAM.Policy }
"#,
    );
    project
        .run("validate")
        .exits(1)
        .says("write it as `[{ Key: …, Value: … }]`")
        .says("did you mean `EC2.Subnet`?")
        .says("did you mean `aws.SQS.Queue`?")
        .says("Cloud Control cannot provision AWS::IAM::Policy");
}

#[test]
fn a_mistyped_type_is_not_deferred_because_it_refers_to_a_new_resource() {
    let project = stack(
        r#"resources:
  vpc: { type: aws.EC2.VPC }
  a: { type: aws.EC2.Subnte, config: { VpcId: "${vpc.id}" } }
"#,
    );
    project.write("a.test.yaml", "steps: [{ name: plans }]");
    let run = project.run("test").exits(1);
    run.says("did you mean `EC2.Subnet`?");
}

#[test]
fn editors_get_every_name_and_the_fields_of_the_types_in_use() {
    let schema = stack("resources: { a: { type: aws.SQS.Queue } }")
        .run("schema")
        .ok();
    schema
        .prints(r#""const": "aws.SNS.Topic""#)
        .prints("VisibilityTimeout")
        .lacks("TopicName");
}

#[test]
fn invented_values_pass_the_schema_and_hide_no_config() {
    let project = stack(
        r#"lookups:
  vpc: { type: aws.EC2.VPC, config: { id: vpc-123 } }
resources:
  role: { type: aws.IAM.Role, config: { AssumeRolePolicyDocument: {} } }
  queue: { type: aws.SQS.Queue, config: "${values.queue}" }
  old: { type: aws.SNS.Topic, import: "arn:aws:sns:eu-west-1:123456789012:old" }
  worker:
    type: aws.Lambda.Function
    config:
      Role: ${role.Arn}
      Code: { ZipFile: a }
      PackageType: ${coalesce(values.package, role.RoleId)}
      Timeout: ${queue.DelaySeconds}
"#,
    );
    let steps = json!({ "steps": [
        {
            "name": "invents", "values": { "queue": {}, "package": "" }, "apply": true,
            "actions": { "old": "import" },
            "assert": [
                "${vpc.id == \"vpc-123\" && vpc.CidrBlock != null}",
                "${queue.QueueName != null && queue.DelaySeconds != 77}",
            ],
        },
        {
            "name": "follows the config", "apply": true,
            "values": { "queue": { "DelaySeconds": 77 }, "package": "" },
            "actions": { "queue": "update" }, "assert": ["${queue.DelaySeconds == 77}"],
        },
        {
            "name": "still checks what was written", "values": { "queue": {}, "package": "admin" },
            "error": "`PackageType`",
        },
    ]});
    project.write("a.test.yaml", steps.to_string());
    project.run("test").ok().prints("3 passed");
}

#[test]
fn a_write_only_field_of_a_lookup_fails_a_test_unless_it_is_mocked() {
    let project = stack(
        r#"lookups:
  it: { type: aws.SecretsManager.Secret, config: { Name: db } }
resources:
  db: { type: aws.RDS.DBInstance, config: { MasterUserPassword: "${it.SecretString}" } }
"#,
    );
    project.write("a.test.yaml", "steps: [{ name: plans }]");
    let run = project.run("test").exits(1);
    run.says("a lookup cannot read `SecretString`");

    let mocked = "mocks: { it: { SecretString: abcdefgh } }\nsteps: [{ name: plans }]";
    project.write("a.test.yaml", mocked).run("test").ok();
}

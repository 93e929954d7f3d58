//! What the aws driver knows of Cloud Control's types, with no server and no login.

use std::fmt::Write;
use std::fs;

use crate::project::{Project, repository};

const HEAD: &str = "name: shop\ndrivers:\n  aws: { config: { region: eu-west-1 } }\n";

fn with_resource(type_name: &str, config: &str) -> Project {
    Project::new(&format!(
        "{HEAD}resources:\n  it:\n    type: {type_name}\n    config: {config}\n"
    ))
}

#[test]
fn the_host_accepts_the_schemas_of_every_type() {
    let index = fs::read_to_string(repository().join("drivers/aws/types/index.tsv")).unwrap();
    // A lookup requires no field. Checking one builds the validator of the whole schema.
    let mut stack = format!("{HEAD}lookups:\n");
    for (number, line) in index.lines().enumerate() {
        if let Some((name, offset)) = line.split_once('\t')
            && offset != "-"
        {
            let block = format!("{{ type: aws.{name}, config: {{ id: x }} }}");
            writeln!(stack, "  t{number}: {block}").unwrap();
        }
    }
    assert!(stack.lines().count() > 1800);
    Project::new(&stack).run("validate").ok().lacks("warning");
}

#[test]
fn each_mistake_in_a_config_is_reported_with_its_fix() {
    let config = "{ TableNme: a, BillingMode: PAY_PER_REQUESTS, DeletionProtectionEnabled: 7, \
         KeySchema: [{ AttributeName: a, keyType: HASH }] }";
    with_resource("aws.DynamoDB.Table", config)
        .run("validate")
        .exits(1)
        .says("did you mean `TableName`?")
        .says("did you mean `PAY_PER_REQUEST`?")
        .says("`DeletionProtectionEnabled` must be")
        .says("unknown field `KeySchema[0].keyType`");
}

#[test]
fn scalars_and_policies_may_be_written_as_cloudformation_allows() {
    let queue = r#"{ DelaySeconds: "5", FifoQueue: "true", Tags: [{ Key: tier, Value: 1 }] }"#;
    with_resource("aws.SQS.Queue", queue).run("validate").ok();
    for policy in ["{ Statement: [] }", r#"'{"Statement": []}'"#] {
        let config = format!("{{ RoleName: a, PolicyName: b, PolicyDocument: {policy} }}");
        let project = with_resource("aws.IAM.RolePolicy", &config);
        project.run("validate").ok();
    }
}

#[test]
fn a_recursive_type_is_checked_at_any_depth() {
    let statement = "{ NotStatement: { Statement: { NotStatement: { Statment: {} } } } }";
    let config = format!("{{ Rules: [{{ Statement: {statement} }}] }}");
    with_resource("aws.WAFv2.WebACL", &config)
        .run("validate")
        .exits(1)
        .says("unknown field `Rules[0].Statement.NotStatement.Statement.NotStatement.Statment`");
}

#[test]
fn a_wrong_type_fails_with_the_right_one() {
    for (type_name, advice) in [
        ("aws.sqs_queue", "did you mean `SQS.Queue`?"),
        ("aws.SQS.Queu", "did you mean `SQS.Queue`?"),
        ("aws.IAM.Policy", "use `aws.IAM.RolePolicy`"),
        ("aws.AppMesh.Mesh", "`aws.cloudformation_stack`"),
    ] {
        let project = with_resource(type_name, "{}");
        project.run("validate").exits(1).says(advice);
    }
}

#[test]
fn a_type_is_shown_with_its_secrets_and_iam_actions() {
    Project::new(HEAD)
        .run("types aws.RDS.DBInstance")
        .ok()
        .prints("MasterUserPassword (string, secret, write-only)")
        .prints("Holds data")
        .prints("read: cloudformation:GetResource, ")
        .prints("rds:CreateDBInstance");
}

#[test]
fn what_is_pasted_from_a_template_gets_advice() {
    for (config, advice) in [
        (
            "{ Arn: a }",
            "`Arn` is an output, so a config cannot set it",
        ),
        ("{ QueueName: { Ref: name } }", "`${x.id}`"),
        ("{ Tags: [{ 'Fn::If': [a, b, c] }] }", "`${x.id}`"),
    ] {
        let run = with_resource("aws.SQS.Queue", config).run("validate");
        run.exits(1).says(advice).lacks("jsonencode");
    }
}

#[test]
fn the_id_of_a_secret_is_said_to_be_its_arn() {
    let run = Project::new(HEAD).run("types aws.SecretsManager.Secret");
    run.ok().prints("The id is `Id`, which is its ARN.");
}

#[test]
fn the_drivers_own_types_are_shown_with_their_iam_actions() {
    for (type_name, action) in [
        ("s3_bucket", "s3:CreateBucket"),
        ("s3_object", "s3:PutObject"),
        ("cloudformation_stack", "cloudformation:CreateStack"),
    ] {
        let run = Project::new(HEAD).run(&format!("types aws.{type_name}"));
        run.ok().prints(action);
    }
}

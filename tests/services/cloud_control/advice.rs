//! What a plan or a drift check tells a user who comes from CloudFormation or Terraform.

use serde_json::json;

use super::account::{Account, LOG_GROUP, NETWORK, QUEUE, all_output, endpoint};

#[track_caller]
fn plan_error(account: &Account, text: &str) -> String {
    let run = account.run("plan").exits(1);
    let printed = all_output(&run);
    assert!(printed.contains(text), "no `{text}` in {run}");
    printed
}

#[test]
fn a_dynamic_reference_never_becomes_a_password() {
    let account = Account::with_stack(
        r#"
resources:
  db:
    type: aws.RDS.DBInstance
    config: { MasterUserPassword: "{{resolve:secretsmanager:s:SecretString:password}}" }
"#,
    );
    account.apply_fails_with("`ManageMasterUserPassword`");
    assert!(account.calls("CreateResource").is_empty());
}

#[test]
fn a_function_inside_a_policy_fails_the_plan() {
    let account = Account::with_stack(
        "
resources:
  role:
    type: aws.IAM.Role
    config: { AssumeRolePolicyDocument: { Statement: [{ Principal: { AWS: { Ref: user } } }] } }
",
    );
    plan_error(&account, "write an expression such as `${x.id}`");
}

#[test]
fn a_write_only_field_of_a_lookup_is_an_error_and_not_null() {
    let account = Account::with_stack(
        r#"
lookups:
  it: { type: aws.SecretsManager.Secret, config: { Name: db } }
resources:
  db: { type: aws.RDS.DBInstance, config: { MasterUserPassword: "${it.SecretString}" } }
"#,
    );
    let secret = json!({ "Name": "db", "SecretString": "real" });
    account.make_by_hand("AWS::SecretsManager::Secret", secret);
    plan_error(&account, "a lookup cannot read `SecretString`");
}

#[test]
fn what_refers_to_an_endpoint_stays_out_of_the_plan_that_resizes_its_database() {
    let account = Account::with_stack(
        r#"
resources:
  db: { type: aws.RDS.DBInstance, config: { Engine: postgres, DBInstanceClass: db.t4g.micro } }
  host: { type: aws.SSM.Parameter, config: { Type: String, Value: "${db.Endpoint.Address}" } }
"#,
    );
    account.converge(&["create db", "create host"]);
    account.change("db.t4g.micro", "db.t4g.large");
    account.converge(&["update db"]);
}

#[test]
fn a_type_that_the_grants_leave_out_is_warned_of_in_the_plan() {
    let account = Account::with_stack(NETWORK);
    let url = endpoint();
    let entry = |field: &str, pattern: &str| json!({ "url": url, "json": { field: pattern } });
    let narrowed = json!([entry("TypeName", "AWS::SQS::*"), entry("RequestToken", "*")]);
    account.change(&format!("http: [\"{url}\"]"), &format!("http: {narrowed}"));
    let printed = all_output(&account.run("plan").ok());
    assert!(printed.contains("leave out `aws.EC2.VPC`"), "{printed}");
    assert!(
        printed.contains(r#"TypeName: "AWS::EC2::VPC""#),
        "{printed}"
    );
    account.run("apply --yes").exits(1);

    account.change("AWS::SQS::*", "AWS::EC2::*");
    account.run("apply --yes").ok().lacks("leave out");
    account.run("destroy --yes").ok();

    account.change("AWS::EC2::*", "AWS::SQS::*");
    account.change("http: [", &format!("http: [\"{url}/\", "));
    account.run("apply --yes").ok().lacks("leave out");
}

#[test]
fn an_import_by_the_wrong_kind_of_id_is_told_the_right_one() {
    for (type_name, id, advice) in [
        ("SQS.Queue", "jobs", "is its URL"),
        ("S3.Bucket", "arn:aws:s3:::logs", "is its name"),
        ("SecretsManager.Secret", "db", "is its ARN"),
    ] {
        let account = Account::with_stack(&format!(
            "resources: {{ it: {{ type: aws.{type_name}, import: '{id}' }} }}\n"
        ));
        assert!(plan_error(&account, advice).contains("`adopt: true`"));
    }
}

#[test]
fn a_driver_that_the_policy_refuses_is_one_error_however_many_types_it_has() {
    let logs = LOG_GROUP.replace("\nresources:\n", "");
    let account = Account::with_stack(&format!("{QUEUE}{logs}"));
    let operator = crate::project::Project::new("");
    let policy = operator
        .write("policy.yaml", "drivers: [{ source: aws }]")
        .path("policy.yaml");
    let run = account.run(&format!("plan --policy {}", policy.display()));
    let printed = all_output(&run.exits(1));
    assert_eq!(printed.matches("cannot use driver").count(), 1, "{printed}");
    assert!(!printed.contains("cannot get the schema"), "{printed}");
}

#[test]
fn drift_says_what_it_does_not_look_at_before_it_names_the_types() {
    let logs = LOG_GROUP.replace("\nresources:\n", "");
    let account = Account::with_stack(&format!("{QUEUE}{logs}"));
    account.run("apply --yes").ok();
    let printed = all_output(&account.run("drift").ok());
    assert!(
        printed.contains("Not looked at: Properties that"),
        "{printed}"
    );
    assert!(
        printed.contains("2 types: aws.Logs.LogGroup, aws.SQS.Queue."),
        "{printed}"
    );
}

#[test]
fn the_plan_of_a_create_shows_the_default_tags_that_its_object_gets() {
    let account = Account::with_stack(
        "
resources:
  net: { type: aws.EC2.VPC, config: { Tags: [{ Key: team, Value: own }] } }
",
    );
    account.change(
        "config: {}",
        "config: { defaultTags: { team: overridden, env: staging } }",
    );
    let plan = account.run("plan").ok();
    plan.prints(r#"Tags[Key="env"]"#)
        .prints("staging")
        .lacks("overridden");
}

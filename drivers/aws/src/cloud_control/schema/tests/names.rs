//! The names of types, right and wrong.

use super::super::alternatives::ALTERNATIVES;
use super::super::description::summary;
use super::super::{Lookup, look_up, nearest_name, table};
use crate::cloudformation::stateful::STATEFUL_TYPES;

fn outcome(name: &str) -> String {
    match look_up(name) {
        Lookup::Found(schema) => format!("found {}", schema.type_name),
        Lookup::Refused(error) => error.message,
        Lookup::Unknown { type_name } => format!("ask for {type_name}"),
        Lookup::Malformed => "malformed".to_owned(),
    }
}

#[test]
fn a_name_is_found_or_asked_for() {
    assert_eq!(outcome("SQS.Queue"), "found AWS::SQS::Queue");
    assert_eq!(outcome("Novel.Thing"), "ask for AWS::Novel::Thing");
    assert_eq!(
        outcome("MongoDB.Atlas.Cluster"),
        "ask for MongoDB::Atlas::Cluster"
    );
}

#[test]
fn another_spelling_gets_the_right_one() {
    for name in [
        "sqs.queue",
        "AWS::SQS::Queue",
        "AWS.SQS.Queue",
        "sqs_queue",
        "aws_sqs_queue",
    ] {
        let expected = format!("there is no type `{name}`: did you mean `SQS.Queue`?");
        assert_eq!(outcome(name), expected);
    }
}

#[test]
fn what_cannot_be_a_name_is_not_asked_for() {
    for name in [
        "",
        ".",
        "Queue",
        "SQS.",
        "SQS.Que ue2",
        "SQS.Quëue",
        "AWS.Novel.Thing",
        "A.B",
    ] {
        assert_eq!(outcome(name), "malformed", "{name}");
    }
}

#[test]
fn a_slip_has_a_nearest_name() {
    assert_eq!(nearest_name("SQS.Qeueu"), Some("SQS.Queue"));
    assert_eq!(
        nearest_name("EC2.SecurityGroups"),
        Some("EC2.SecurityGroup")
    );
    assert_eq!(nearest_name("Novel.Thing"), None);
}

#[test]
fn a_type_that_cannot_be_provisioned_gets_its_alternative() {
    assert_eq!(
        outcome("SQS.QueuePolicy"),
        "Cloud Control cannot provision AWS::SQS::QueuePolicy: use one \
         `aws.SQS.QueueInlinePolicy` for each queue"
    );
    assert!(outcome("iam_policy").contains("`aws.IAM.RolePolicy`"));
    assert!(outcome("AppMesh.Mesh").contains("`aws.cloudformation_stack`"));
}

#[test]
fn every_alternative_exists() {
    let own_types = ["acm_certificate", "cloudformation_stack", "route53_record"];
    for (type_name, advice) in ALTERNATIVES {
        assert!(
            table::entries().any(|entry| entry.type_name() == *type_name),
            "{type_name}"
        );
        let mut schemas = Vec::new();
        let quoted: Vec<_> = advice.split('`').skip(1).step_by(2).collect();
        for name in quoted.iter().filter_map(|it| it.strip_prefix("aws.")) {
            match look_up(name) {
                Lookup::Found(schema) => schemas.push(schema),
                _ => assert!(own_types.contains(&name), "{name}"),
            }
        }
        for property in quoted.iter().filter(|it| !it.starts_with("aws.")) {
            assert!(schemas[0].is_settable(property), "{advice}");
        }
    }
}

#[test]
fn every_stateful_type_exists() {
    for type_name in STATEFUL_TYPES {
        let is_macro = type_name.starts_with("AWS::Serverless::");
        let is_known = table::entries().any(|entry| entry.type_name() == *type_name);
        assert!(is_macro || is_known, "{type_name}");
    }
}

#[test]
fn a_summary_spells_the_name_out() {
    for (type_name, words) in [
        (
            "AWS::EC2::VPCGatewayAttachment",
            "EC2 VPC gateway attachment",
        ),
        ("AWS::RDS::DBInstance", "RDS DB instance"),
        ("AWS::DataSync::LocationS3", "DataSync location S3"),
        ("AWS::EC2::EC2Fleet", "EC2 EC2 fleet"),
    ] {
        assert_eq!(summary(type_name), format!("{words} ({type_name})."));
    }
}

//! Which outputs are certain to be the same after an update.
//!
//! Schemas do not say. An output that is not promised is unknown in the plan, and so makes all that
//! refers to it look as if it might be replaced. One that is promised and then changes fails the
//! apply. So the names of the outputs have to decide.

use caisson_sdk::{Diff, Segment};
use serde_json::Value;

use super::schema::{PropertyPath, TypeSchema, words};

/// An output with one of these words in its name may change in any update, or by itself.
const CHANGING_WORDS: [&str; 26] = [
    "Checksum",
    "Count",
    "Current",
    "Deployment",
    "Error",
    "Errors",
    "Failure",
    "Hash",
    "Health",
    "Last",
    "Latest",
    "Message",
    "Modification",
    "Modified",
    "Next",
    "Progress",
    "Reason",
    "Revision",
    "Size",
    "State",
    "Status",
    "Tag",
    "Token",
    "Update",
    "Updated",
    "Version",
];

/// An output whose name ends in one of these words says what or where the object is.
const NAMING_WORDS: [&str; 11] = [
    "ARN",
    "Address",
    "Arn",
    "Endpoint",
    "ID",
    "Id",
    "Identifier",
    "Name",
    "URL",
    "Uri",
    "Url",
];

/// A change to a property with one of these words in its name may move an endpoint.
const ENDPOINT_WORDS: [&str; 7] = [
    "Encryption",
    "Endpoint",
    "Identifier",
    "Mode",
    "Network",
    "Port",
    "Type",
];

/// Adds to the diff of an update each of the object's outputs that it leaves as it is.
pub(super) fn promise_lasting_outputs(
    schema: &TypeSchema,
    config: &Value,
    outputs: &Value,
    diff: &mut Diff,
) {
    let mut changed = Vec::new();
    for change in &diff.changes {
        if let Some(Segment::Key(property)) = change.path.0.first() {
            changed.push(property.clone());
        }
    }
    for (name, value) in outputs.as_object().into_iter().flatten() {
        // A property stops being an output once the config sets it.
        if config[name].is_null() && lasts(schema, name, value, &changed) {
            diff.output(name, value.clone());
        }
    }
}

/// `changed` has the top-level properties that the update changes.
fn lasts(schema: &TypeSchema, output: &str, value: &Value, changed: &[String]) -> bool {
    // An output such as `Endpoint.Address` is a part of a property.
    let path = PropertyPath::from(output.replace('.', "/").as_str());
    if changed.iter().any(|property| property == path.top()) {
        return false;
    }
    // A structure may hold a status beside its identifiers.
    if holds_changing_field(value) {
        return false;
    }
    let place = schema.at(&path);
    if schema.primary_identifier.contains(&path)
        || (place.is_create_only() && !place.is_read_only())
    {
        return true;
    }
    // Another resource may set this in the same apply, as a rule does its security group's list.
    if !place.is_read_only() {
        return false;
    }
    if has_changing_word(output) || has_numbered_revision(value) {
        return false;
    }
    let tag_property = schema
        .tagging
        .as_ref()
        .map(|tagging| tagging.property.top());
    if changed.iter().all(|it| Some(it.as_str()) == tag_property) {
        return true;
    }

    // A database's endpoint is a structure of its address and its port.
    let is_in_structure = value.is_object() || path.segments().len() > 1;
    if is_in_structure && path.top().ends_with("Endpoint") {
        return !changed.iter().any(|property| may_move_endpoint(property));
    }

    let output_words = words(output);
    let last_word = output_words.last().copied().unwrap_or_default();
    if !value.is_string() || changed.iter().any(|it| bears_on(it, &output_words)) {
        return false;
    }
    let is_about_creation = output.starts_with("Creat");
    let is_default_object = output.starts_with("Default") && is_ec2_id(value);
    NAMING_WORDS.contains(&last_word) || is_about_creation || is_default_object
}

/// Returns whether a change to the property may change the output, as one to a table's
/// `StreamSpecification` does its `StreamArn`, or one to a user's `Path` its `Arn`.
fn bears_on(property: &str, output_words: &[&str]) -> bool {
    let property_words = words(property);
    let is_part_of_names = matches!(property_words.last(), Some(&("Name" | "Path")));
    if is_part_of_names && !matches!(output_words.last(), Some(&("Id" | "ID"))) {
        return true;
    }
    output_words.len() > 1 && property_words.first() == output_words.first()
}

fn may_move_endpoint(property: &str) -> bool {
    let property_words = words(property);
    match property_words[..] {
        // These are among the commonest changes to a database.
        ["Storage", "Type"] | [.., "Parameter" | "Option", "Group", "Name"] => false,
        [.., "Name"] => true,
        _ => property_words.iter().any(|it| ENDPOINT_WORDS.contains(it)),
    }
}

fn has_changing_word(name: &str) -> bool {
    words(name).iter().any(|word| CHANGING_WORDS.contains(word))
}

fn holds_changing_field(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields
            .iter()
            .any(|(name, inner)| has_changing_word(name) || holds_changing_field(inner)),
        Value::Array(elements) => elements.iter().any(holds_changing_field),
        _ => false,
    }
}

/// An update of a job definition, for one, makes `…:job-definition/name:2` of `…/name:1`.
fn has_numbered_revision(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    let last_part = text.rsplit(':').next().unwrap_or_default();
    text.starts_with("arn:") && last_part.len() < 10 && last_part.parse::<u32>().is_ok()
}

/// EC2's ids have the form `sg-0123abcd`.
fn is_ec2_id(value: &Value) -> bool {
    let parts = value.as_str().and_then(|text| text.rsplit_once('-'));
    parts.is_some_and(|(_, digits)| {
        digits.len() >= 8 && digits.chars().all(|it| it.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_output_is_promised_only_if_the_change_cannot_reach_it() {
        let arn = "arn:aws:service:eu-west-1:123456789012:thing/a";
        let revision = "arn:aws:batch:eu-west-1:123456789012:job-definition/a:1";
        for (type_name, output, value, changed, expected) in [
            (
                "EC2::VPC",
                "VpcId",
                json!("vpc-1"),
                "EnableDnsSupport",
                true,
            ),
            ("EC2::VPC", "Ipv6CidrBlocks", json!(["::/56"]), "Tags", true),
            (
                "EC2::VPC",
                "DefaultSecurityGroup",
                json!("sg-0123abcd"),
                "InstanceTenancy",
                true,
            ),
            (
                "EC2::SecurityGroup",
                "GroupId",
                json!("sg-1"),
                "SecurityGroupIngress",
                true,
            ),
            ("SQS::Queue", "QueueName", json!("a"), "DelaySeconds", true),
            ("Lambda::Function", "Arn", json!(arn), "Code", true),
            (
                "DynamoDB::Table",
                "StreamArn",
                json!(arn),
                "BillingMode",
                true,
            ),
            (
                "DynamoDB::Table",
                "StreamArn",
                json!(arn),
                "StreamSpecification",
                false,
            ),
            ("IAM::User", "Arn", json!(arn), "Path", false),
            (
                "IAM::ManagedPolicy",
                "DefaultVersionId",
                json!("v1"),
                "PolicyDocument",
                false,
            ),
            (
                "IAM::ManagedPolicy",
                "UpdateDate",
                json!("today"),
                "Tags",
                false,
            ),
            (
                "EC2::LaunchTemplate",
                "LatestVersionNumber",
                json!("1"),
                "Tags",
                false,
            ),
            (
                "CloudFront::KeyValueStore",
                "ETag",
                json!("a"),
                "Tags",
                false,
            ),
            (
                "Batch::JobDefinition",
                "JobDefinitionArn",
                json!(revision),
                "Timeout",
                false,
            ),
            (
                "RDS::DBInstance",
                "Endpoint",
                json!({ "Port": "1" }),
                "Port",
                false,
            ),
        ] {
            let schema = TypeSchema::from_table(&format!("AWS::{type_name}")).unwrap();
            let is_promised = lasts(&schema, output, &value, &[changed.to_owned()]);
            assert_eq!(is_promised, expected, "{type_name} {output} with {changed}");
        }
    }

    #[test]
    fn the_endpoint_of_a_database_outlasts_its_routine_changes() {
        let schema = TypeSchema::from_table("AWS::RDS::DBInstance").unwrap();
        let endpoint = json!({ "Address": "a.example.com", "Port": "5432" });
        for (changed, expected) in [
            ("DBInstanceClass", true),
            ("MasterUserPassword", true),
            ("DBParameterGroupName", true),
            ("StorageType", true),
            ("Port", false),
            ("DBSubnetGroupName", false),
        ] {
            let is_promised = lasts(&schema, "Endpoint", &endpoint, &[changed.to_owned()]);
            assert_eq!(is_promised, expected, "{changed}");
        }
    }
}

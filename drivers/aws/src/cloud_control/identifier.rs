//! What names an object: its primary identifier, and the names that AWS keeps unique.

use caisson_sdk::{Draft, Error, Path, Result};
use serde_json::Value;

use super::api::Description;
use super::schema::{PropertyPath, TypeSchema};

/// AWS takes no longer identifier.
const LONGEST_IDENTIFIER: usize = 1024;

/// AWS makes the identifiers of these types, as URLs or ARNs that hold the object's name, and allows
/// one object of each name in a region. No schema says so, and a create-only `Name` does not imply
/// it: two hosted zones can share one.
const UNIQUE_NAMES: [(&str, &str); 13] = [
    ("AWS::Batch::ComputeEnvironment", "ComputeEnvironmentName"),
    ("AWS::Batch::JobQueue", "JobQueueName"),
    ("AWS::CloudFront::Function", "Name"),
    ("AWS::ElasticLoadBalancingV2::LoadBalancer", "Name"),
    ("AWS::ElasticLoadBalancingV2::TargetGroup", "Name"),
    ("AWS::ElasticLoadBalancingV2::TrustStore", "Name"),
    ("AWS::IAM::SAMLProvider", "Name"),
    ("AWS::MSK::Cluster", "ClusterName"),
    ("AWS::SNS::Topic", "TopicName"),
    ("AWS::SQS::Queue", "QueueName"),
    ("AWS::SecretsManager::Secret", "Name"),
    ("AWS::StepFunctions::Activity", "Name"),
    ("AWS::StepFunctions::StateMachine", "StateMachineName"),
];

/// How a config singles out its object.
#[derive(Debug, PartialEq)]
pub(super) enum Naming {
    /// It gives the whole primary identifier.
    Identifier(String),
    /// It gives a unique name, which a list has to turn into the identifier.
    Name {
        property: &'static str,
        name: String,
    },
}

impl Naming {
    /// Returns `None` if AWS is to choose the name, or if it is not known yet.
    pub(super) fn of(schema: &TypeSchema, config: &Draft) -> Option<Self> {
        let known_text = |path: &Path| {
            if config.is_known(path.clone()) {
                scalar_text(path.find(config.json())?)
            } else {
                None
            }
        };
        if let Some(property) = unique_name_property(schema) {
            let name = known_text(&property.into())?;
            return Some(Self::Name { property, name });
        }
        joined_identifier(schema, known_text).map(Self::Identifier)
    }

    /// Two configs with the same identity cannot both have an object.
    pub(super) fn identity(&self, schema: &TypeSchema) -> String {
        let ignores_case = schema.primary_identifier.iter().all(|path| {
            let transform = schema.at(path).transform().unwrap_or_default();
            transform.starts_with("$lowercase(")
        });
        match self {
            Self::Identifier(identifier) if ignores_case => identifier.to_lowercase(),
            Self::Identifier(text) | Self::Name { name: text, .. } => text.clone(),
        }
    }

    /// Returns the id that a new object is sure to get. Several services put names in lower case,
    /// not all of which say so in their schemas, and some take an ARN and answer with a name.
    pub(super) fn certain_id(&self) -> Option<String> {
        match self {
            Self::Identifier(identifier)
                if *identifier == identifier.to_lowercase() && !identifier.contains("arn:") =>
            {
                Some(identifier.clone())
            }
            _ => None,
        }
    }
}

/// Returns whether any config of the type can single out an object.
pub(super) fn can_be_named(schema: &TypeSchema) -> bool {
    let is_writable = |path| !schema.at(path).is_read_only();
    unique_name_property(schema).is_some() || schema.primary_identifier.iter().all(is_writable)
}

/// Returns the id to record for an object that was found and not made.
///
/// AWS accepts several spellings of some identifiers, and a list may use another than a create.
/// The object's own properties give the same one however it was reached.
pub(super) fn id_of(schema: &TypeSchema, found: &Description) -> String {
    joined_identifier(schema, |path| scalar_text(path.find(&found.properties)?))
        .unwrap_or_else(|| found.identifier.clone())
}

/// Refuses an id that cannot be one of this type. AWS would answer that there is no such object, or
/// with a message that does not say what it wants.
pub(super) fn check_id(schema: &TypeSchema, id: &str) -> Result<()> {
    let part_count = schema.primary_identifier.len();
    // An identifier can also be a JSON object of its properties.
    let has_all_parts = id.starts_with('{') || id.split('|').count() >= part_count;
    if has_all_parts && !id.is_empty() && id.chars().count() <= LONGEST_IDENTIFIER {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the id of a `{}` has the form `{}`, and at most {LONGEST_IDENTIFIER} characters",
        schema.name(),
        id_form(schema)
    )))
}

/// Returns the names of the identifier's parts, as in `RouteTableId|CidrBlock`.
pub(super) fn id_form(schema: &TypeSchema) -> String {
    let mut parts = Vec::new();
    for path in &schema.primary_identifier {
        parts.push(path.segments().join("."));
    }
    parts.join("|")
}

/// Converts a path that has no `*`.
pub(super) fn config_path(path: &PropertyPath) -> Path {
    let mut keys = Path::root();
    for segment in path.segments() {
        keys = keys.key(segment);
    }
    keys
}

pub(super) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn unique_name_property(schema: &TypeSchema) -> Option<&'static str> {
    let (_, property) = UNIQUE_NAMES
        .iter()
        .find(|(type_name, _)| *type_name == schema.type_name)?;
    schema.handlers.list.as_ref().and(Some(property))
}

fn joined_identifier(
    schema: &TypeSchema,
    text_at: impl Fn(&Path) -> Option<String>,
) -> Option<String> {
    let mut parts = Vec::new();
    for path in &schema.primary_identifier {
        parts.push(text_at(&config_path(path)).filter(|text| !text.is_empty())?);
    }
    (!parts.is_empty()).then(|| parts.join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unique_name_is_create_only_in_a_type_that_lists_without_a_parent() {
        for (type_name, property) in UNIQUE_NAMES {
            let schema = TypeSchema::from_table(type_name).unwrap();
            assert!(
                schema.root().field(property).is_create_only(),
                "{type_name}"
            );
            assert!(
                schema.handlers.list.unwrap().needs.is_empty(),
                "{type_name}"
            );
        }
    }
}

//! What names an object: its primary identifier, and the names that AWS keeps unique.

use caisson_sdk::{Draft, Path};
use serde_json::Value;

use super::compare::scalar_text;
use super::schema::{PropertyPath, TypeSchema};

/// AWS makes the identifiers of these types, as URLs or ARNs that hold the object's name, and
/// allows one object of each name in a region. No schema says so, and a create-only `Name` does not
/// imply it: two hosted zones can share one.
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
}

/// Returns whether any config of the type can single out an object.
pub(super) fn can_be_named(schema: &TypeSchema) -> bool {
    let is_writable = |path| !schema.at(path).is_read_only();
    unique_name_property(schema).is_some() || schema.primary_identifier.iter().all(is_writable)
}

/// Returns whether these properties single out their object, as a config with a [`Naming`] does.
pub(super) fn has_identity(schema: &TypeSchema, properties: &Value) -> bool {
    match unique_name_property(schema) {
        Some(property) => scalar_text(&properties[property]).is_some(),
        None => id_in(schema, properties).is_some(),
    }
}

/// Returns the identifier that an object's own properties make, if they have all its parts.
pub(super) fn id_in(schema: &TypeSchema, properties: &Value) -> Option<String> {
    joined_identifier(schema, |path| scalar_text(path.find(properties)?))
}

/// Returns whether the id has too few parts for this type. It may also be a JSON object of them.
pub(super) fn is_partial(schema: &TypeSchema, id: &str) -> bool {
    !id.starts_with('{') && id.split('|').count() < schema.primary_identifier.len()
}

/// Takes the other parts of a partial id from the config. CloudFormation and the console show only
/// the object's own part, such as a stage's name without the id of its API.
pub(super) fn completed_id(schema: &TypeSchema, part: &str, config: &Value) -> Option<String> {
    let given = |path: &Path| scalar_text(path.find(config)?);
    let id = joined_identifier(schema, |path| given(path).or(Some(part.to_owned())))?;
    let uses_of_part = id.split('|').filter(|other| *other == part).count();
    (uses_of_part == 1).then_some(id)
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

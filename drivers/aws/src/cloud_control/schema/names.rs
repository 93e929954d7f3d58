//! The names of types: a stack's `aws.SQS.Queue` is AWS's `AWS::SQS::Queue`.

use caisson_sdk::{Error, TypeSummary};

use super::alternatives::not_provisionable;
use super::description::summary;
use super::table;
use super::type_schema::TypeSchema;

/// AWS allows this many letters and digits in each part of a name.
const PART_LENGTHS: std::ops::RangeInclusive<usize> = 2..=64;

/// What the table says of a name.
pub(crate) enum Lookup {
    Found(Box<TypeSchema>),
    /// The type cannot be provisioned, or is a known one under another spelling.
    Refused(Error),
    /// AWS's registry may have the type.
    Unknown {
        type_name: String,
    },
    /// No type can have this name.
    Malformed,
}

/// Looks up a name as a stack writes it after the driver's.
pub(crate) fn look_up(name: &str) -> Lookup {
    if let Some(entry) = table::entries().find(|entry| entry.name == name) {
        return match entry.schema() {
            Some(schema) => Lookup::Found(Box::new(schema)),
            None => Lookup::Refused(not_provisionable(&entry.type_name())),
        };
    }
    let folded = fold(name);
    if let Some(entry) = table::entries().find(|entry| fold(entry.name) == folded) {
        if !entry.is_provisionable() {
            return Lookup::Refused(not_provisionable(&entry.type_name()));
        }
        return Lookup::Refused(Error::not_found(format!(
            "there is no type `{name}`: did you mean `{}`?",
            entry.name
        )));
    }
    match aws_name(name) {
        Some(type_name) => Lookup::Unknown { type_name },
        None => Lookup::Malformed,
    }
}

/// Returns the name that a type would have in AWS's registry. That of a third party's type has
/// three parts, such as `MongoDB.Atlas.Cluster`.
pub(crate) fn aws_name(name: &str) -> Option<String> {
    let parts: Vec<_> = name.split('.').collect();
    for part in &parts {
        let is_plain = part.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !is_plain || !PART_LENGTHS.contains(&part.len()) {
            return None;
        }
    }
    match parts[..] {
        [service, resource] => Some(format!("AWS::{service}::{resource}")),
        // One type must not have two names, or two resources could hold one object.
        [owner, _, _] if !owner.eq_ignore_ascii_case("AWS") => Some(parts.join("::")),
        _ => None,
    }
}

/// Returns the provisionable type that the name most likely misspells.
pub(crate) fn nearest_name(name: &str) -> Option<&'static str> {
    let folded = fold(name);
    let mut nearest = None;
    let mut limit = (folded.len() / 4).clamp(1, 3);
    for entry in table::entries().filter(table::Entry::is_provisionable) {
        let other = fold(entry.name);
        if other.len().abs_diff(folded.len()) > limit {
            continue;
        }
        let distance = strsim::osa_distance(&folded, &other);
        if distance < limit || (distance == limit && nearest.is_none()) {
            (nearest, limit) = (Some(entry.name), distance);
        }
    }
    nearest
}

/// Lists the types that can be provisioned, and unpacks none.
pub(crate) fn summaries() -> Vec<TypeSummary> {
    let entries = table::entries().filter(table::Entry::is_provisionable);
    entries
        .map(|entry| TypeSummary::new(entry.name, summary(&entry.type_name())))
        .collect()
}

impl TypeSchema {
    /// Returns the name as a stack writes it after the driver's, such as `SQS.Queue`.
    pub(crate) fn name(&self) -> String {
        let name = self.type_name.strip_prefix("AWS::");
        name.unwrap_or(&self.type_name).replace("::", ".")
    }
}

/// Gives `SQS.Queue`, `AWS::SQS::Queue` and `aws_sqs_queue` one form.
fn fold(name: &str) -> String {
    let mut folded = name.to_ascii_lowercase();
    folded.retain(char::is_alphanumeric);
    match folded.strip_prefix("aws") {
        Some(rest) => rest.to_owned(),
        None => folded,
    }
}

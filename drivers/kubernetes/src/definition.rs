//! What a CustomResourceDefinition says of its kind.

use caisson_sdk::{ErrorKind, Path, Result, Segment};
use serde_json::Value;

use crate::cluster::{Cluster, Place};
use crate::failure::{Failure, RefusalSource};
use crate::fields;

const RULES: &str = "x-kubernetes-validations";

pub(crate) struct Definition {
    /// This is null for a kind that an extension server offers.
    schema: Value,
    /// It was applied under our field manager's name, so this very apply may change it.
    is_ours: bool,
}

/// Returns whether a refused object may be accepted once a change to its definition, earlier in the
/// same apply, has been made.
///
/// A definition often gains a field or a value together with the objects that use it. Its CEL rules
/// are taken as final.
pub(crate) fn may_come_to_accept(
    cluster: &Cluster,
    place: &Place,
    refusal: &Failure,
) -> Result<bool> {
    if place.name.is_built_in()
        || !matches!(
            refusal.source,
            RefusalSource::Decoding | RefusalSource::Validation
        )
    {
        return Ok(false);
    }
    let definition = Definition::fetch(cluster, place)?;
    Ok(definition.is_ours
        && !refusal
            .causes
            .iter()
            .any(|cause| definition.has_rules_at(&cause.path())))
}

impl Definition {
    pub(crate) fn fetch(cluster: &Cluster, place: &Place) -> Result<Self> {
        let name = &place.name;
        let version = name.api_version.split_once('/').unwrap_or_default().1;
        let path = format!(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{}",
            place.plural,
            name.group()
        );
        let definition = match cluster.get(&path) {
            Err(error) if error.kind == ErrorKind::Forbidden => {
                return Self::fetch_published(cluster, place);
            }
            definition => definition?.unwrap_or_default(),
        };
        let mut versions = definition["spec"]["versions"]
            .as_array()
            .into_iter()
            .flatten();
        let served = versions
            .find(|served| served["name"] == version)
            .unwrap_or(&Value::Null);
        let is_ours =
            fields::managers(&definition).any(|manager| manager.is_applier(&cluster.field_manager));
        Ok(Self {
            schema: served["schema"]["openAPIV3Schema"].clone(),
            is_ours,
        })
    }

    /// Every login may read the server's OpenAPI documents, which repeat the schema.
    fn fetch_published(cluster: &Cluster, place: &Place) -> Result<Self> {
        let document = cluster
            .get(&format!("/openapi/v3/apis/{}", place.name.api_version))?
            .unwrap_or_default();
        let mut schemas = document["components"]["schemas"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(_, schema)| schema);
        let schema = schemas.find(|schema| {
            let kind = &schema["x-kubernetes-group-version-kind"][0];
            kind["kind"] == place.name.kind && kind["group"] == place.name.group()
        });
        Ok(Self {
            schema: schema.cloned().unwrap_or_default(),
            is_ours: false,
        })
    }

    fn has_rules_at(&self, path: &Path) -> bool {
        path.0.iter().fold(&self.schema, step).get(RULES).is_some()
    }

    /// Returns whether a rule says that the field never changes. One that only limits how it
    /// changes does not count: whoever forbids a volume to shrink does not want it deleted instead.
    pub(crate) fn is_immutable(&self, path: &Path) -> bool {
        let mut schema = &self.schema;
        for (depth, segment) in path.0.iter().enumerate() {
            let rest = Path(path.0[depth..].to_vec());
            if frozen_fields(schema)
                .iter()
                .any(|frozen| rest.overlaps(frozen))
            {
                return true;
            }
            schema = step(schema, segment);
        }
        !frozen_fields(schema).is_empty()
    }
}

fn step<'a>(schema: &'a Value, segment: &Segment) -> &'a Value {
    match segment {
        Segment::Key(key) => schema["properties"]
            .get(key)
            .unwrap_or(&schema["additionalProperties"]),
        Segment::Index(_) | Segment::Keyed(_) => &schema["items"],
    }
}

/// Returns the fields below this schema that its rules freeze. The empty path is the value itself.
fn frozen_fields(schema: &Value) -> Vec<Path> {
    let rules = schema[RULES].as_array().into_iter().flatten();
    rules
        .filter_map(|rule| frozen_by(rule["rule"].as_str()?))
        .flatten()
        .collect()
}

/// Reads rules such as `self == oldSelf` and `!has(oldSelf.a) || self.a == oldSelf.a`. Any other
/// term gives nothing.
fn frozen_by(rule: &str) -> Option<Vec<Path>> {
    let mut bare = rule.replace("&&", "|").replace("||", "|");
    bare.retain(|character| !character.is_whitespace() && !matches!(character, '(' | ')'));
    let mut frozen = Vec::new();
    for term in bare.split('|') {
        if term.trim_start_matches('!').starts_with("has") {
            continue;
        }
        let (left, right) = term.split_once("==")?;
        let (old, new) = if left.starts_with("oldSelf") {
            (left, right)
        } else {
            (right, left)
        };
        let field = old.strip_prefix("oldSelf")?;
        if new.strip_prefix("self")? != field {
            return None;
        }
        frozen.push(
            field
                .split('.')
                .skip(1)
                .fold(Path::root(), |path, key| path.key(key)),
        );
    }
    Some(frozen)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_rule_of_equality_makes_a_field_immutable() {
        let freezes_size = |rule: &str| {
            let schema = json!({"properties": {"spec": {RULES: [{ "rule": rule }]}}});
            Definition {
                schema,
                is_ours: false,
            }
            .is_immutable(&["spec", "size"].into())
        };
        for rule in [
            "self == oldSelf",
            "oldSelf.size==self.size",
            "!has(oldSelf.size) || (self.size == oldSelf.size)",
        ] {
            assert!(freezes_size(rule), "{rule}");
        }
        for rule in [
            "self.size >= oldSelf.size",
            "self.sizes == oldSelf.sizes",
            "self.size == oldSelf.size + 1",
            "!oldSelf.locked || self.size == oldSelf.size",
            "has(self.size)",
        ] {
            assert!(!freezes_size(rule), "{rule}");
        }
    }
}

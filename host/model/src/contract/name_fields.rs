//! The config fields that take part in a rename, as a type's schema marks them.

use serde_json::Value as Json;

use super::description::ResourceType;

const RENAMES: &str = "x-renames";
const FOLLOWS: &str = "x-follows";

/// The top-level config fields of a type that hold names which can change in place.
///
/// Only a type that has such a field may give an existing object another id.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct NameFields {
    /// The field with `"x-renames": true`. An update that changes it renames the object.
    pub own: Option<String>,
    /// Each field with `"x-follows": TYPE`, and that type. The field holds the name of an object of
    /// that type, and the real system changes it when that object is renamed.
    pub following: Vec<(String, String)>,
}

impl NameFields {
    /// A schema that is not JSON has no such fields.
    pub fn of(resource_type: &ResourceType) -> Self {
        let mut fields = Self::default();
        // Few types have these marks, and some schemas are too large to parse for nothing.
        let text = &resource_type.config_schema;
        if !text.contains(RENAMES) && !text.contains(FOLLOWS) {
            return fields;
        }
        let schema: Json = serde_json::from_str(text).unwrap_or_default();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            if field[RENAMES] == true {
                fields.own = Some(name.clone());
            } else if let Some(type_name) = field[FOLLOWS].as_str() {
                fields.following.push((name.clone(), type_name.to_owned()));
            }
        }
        fields
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_none() && self.following.is_empty()
    }
}

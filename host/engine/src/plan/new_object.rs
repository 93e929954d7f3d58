//! Checks the fields that a config needs only if it is to make a new object.
//!
//! A driver's diff cannot do this. It is asked the same about an import, which may name just the
//! fields that it manages, as about a create or a replace that the user has asked for.

use caisson_model::contract::{DriverError, ErrorKind, ResourceType};
use caisson_model::{FieldPath, Segment, Value};
use serde_json::Value as Json;

const KEYWORD: &str = "x-required-to-create";

pub(crate) fn check_can_create(
    resource_type: &ResourceType,
    config: &Value,
) -> Result<(), DriverError> {
    // A schema can be large, and few have the keyword.
    if !resource_type.config_schema.contains(KEYWORD) {
        return Ok(());
    }
    let schema = serde_json::from_str(&resource_type.config_schema).unwrap_or_default();
    check_fields(&schema, config, &[])
}

/// A value that is not known yet passes.
fn check_fields(schema: &Json, value: &Value, path: &[Segment]) -> Result<(), DriverError> {
    let Some(fields) = value.as_map() else {
        return Ok(());
    };
    let path_of = |name: &str| FieldPath([path, &FieldPath::key(name).0].concat());
    let required = schema[KEYWORD].as_array().into_iter().flatten();
    for name in required.filter_map(Json::as_str) {
        if fields.get(name).is_none_or(|it| *it.bare() == Value::Null) {
            let message = format!("`{}` is required to make a new object", path_of(name));
            let mut error = DriverError::new(ErrorKind::Invalid, message);
            error.path = Some(FieldPath(path.to_vec()));
            return Err(error);
        }
    }
    for (name, field) in fields.iter() {
        if let Some(field_schema) = schema["properties"].get(name) {
            check_fields(field_schema, field, &path_of(name).0)?;
        }
    }
    Ok(())
}

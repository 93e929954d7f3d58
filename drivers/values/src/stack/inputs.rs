//! What a stack's `inputs` do to its `values`: they fill in defaults and mark secrets.
//!
//! Every step is lazy, so reading one leaf still depends on that leaf alone. The engine checks the
//! values against their schemas.

use std::convert::Infallible;

use crate::data::{Data, Marks, Value};
use crate::sops;

/// Returns the value with the defaults and the secret marks that its JSON Schema gives it.
pub(super) fn shaped_by(value: &Value, schema: &Value) -> Value {
    if !has_defaults_or_secrets(schema) {
        return value.clone();
    }
    let (value, schema) = (value.clone(), schema.clone());
    Value::lazy(move || {
        let mut value = value.force()?;
        if value.is_null()
            && !takes_null(&schema)
            && let Some(default) = schema.at(&["default"])
        {
            value = default.clone().marked(&value.marks);
        }
        let value = with_shaped_children(&value, &schema);
        if is_secret(&schema) {
            Ok(with_secret_leaves(&value))
        } else {
            Ok(value)
        }
    })
}

/// Returns the values as the engine checks them. Whatever cannot be judged is unknown: a leaf that
/// fails, one that is still encrypted, and a map whose keys are secret.
pub(super) fn for_checking(values: &Value) -> Value {
    without_hidden_parts(&values.settle_deep().0)
}

fn without_hidden_parts(value: &Value) -> Value {
    let is_stand_in = value.as_str().is_some_and(sops::is_stand_in);
    let shape = value.shape();
    if is_stand_in || shape.is_encrypted() || shape.has_secret_keys() {
        return Value::unknown(value.all_marks());
    }
    map_children(value, without_hidden_parts)
}

fn has_defaults_or_secrets(schema: &Value) -> bool {
    if schema.at(&["default"]).is_some() || is_secret(schema) {
        return true;
    }
    for (_, field_schema) in declared_fields(schema) {
        if has_defaults_or_secrets(field_schema) {
            return true;
        }
    }
    let inner = [schema.at(&["items"]), schema.at(&["additionalProperties"])];
    inner.into_iter().flatten().any(has_defaults_or_secrets)
}

fn with_shaped_children(value: &Value, schema: &Value) -> Value {
    let Some(map) = value.as_map() else {
        return match schema.at(&["items"]) {
            Some(item_schema) => map_children(value, |item| shaped_by(item, item_schema)),
            None => value.clone(),
        };
    };
    let mut entries = Vec::new();
    for (key, item) in &map.entries {
        let declared = schema.at(&["properties", key]);
        match declared.or(schema.at(&["additionalProperties"])) {
            Some(item_schema) => entries.push((key.clone(), shaped_by(item, item_schema))),
            None => entries.push((key.clone(), item.clone())),
        }
    }
    for (key, field_schema) in declared_fields(schema) {
        if map.get(key).is_none()
            && let Some(default) = field_schema.at(&["default"])
        {
            // Whatever decided the keys also decided that the default is used.
            let default = default.clone().marked(&map.shape);
            entries.push((key.into(), shaped_by(&default, field_schema)));
        }
    }
    Value::shaped_map(entries, map.shape.clone()).marked(&value.marks)
}

/// Keys and lengths stay open to view, and so does a null, which says that there is no secret.
fn with_secret_leaves(value: &Value) -> Value {
    match &value.data {
        Data::Null => value.clone(),
        Data::List(_) | Data::Map(_) => map_children(value, with_secret_leaves),
        Data::Lazy(_) => {
            let value = value.clone();
            Value::lazy(move || Ok(with_secret_leaves(&value.force()?)))
        }
        _ => value.clone().marked(&Marks::SECRET),
    }
}

fn map_children(value: &Value, change: impl Fn(&Value) -> Value) -> Value {
    let Ok(changed) = value.map_children::<Infallible>(&mut |child| Ok(change(child)));
    changed
}

fn declared_fields(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let properties = schema.at(&["properties"]).and_then(Value::as_map);
    let entries = properties.into_iter().flat_map(|map| &map.entries);
    entries.map(|(key, field_schema)| (&**key, field_schema))
}

fn is_secret(schema: &Value) -> bool {
    is_set(schema, "secret")
}

/// Returns whether a map has `true` under the key.
pub(super) fn is_set(map: &Value, key: &str) -> bool {
    map.at(&[key])
        .is_some_and(|flag| matches!(flag.data, Data::Bool(true)))
}

fn takes_null(schema: &Value) -> bool {
    let Some(types) = schema.at(&["type"]).and_then(Value::as_list) else {
        return false;
    };
    types.items.iter().any(|name| name.as_str() == Some("null"))
}

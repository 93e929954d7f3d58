//! Hiding the secrets of objects that are printed.

use std::convert::Infallible;

use caisson_model::SECRET_TEXT;

use super::manifest::Manifest;
use crate::data::Value;

/// Returns the object with its data marked, if it is a Secret.
pub fn with_data_marked(manifest: &Manifest) -> Value {
    const COPY: [&str; 3] = [
        "metadata",
        "annotations",
        "kubectl.kubernetes.io/last-applied-configuration",
    ];
    fn mark(value: &Value, keys: &[&str]) -> Value {
        let Some((key, rest)) = keys.split_first() else {
            return value.with_secret_leaves();
        };
        value.at(&[key]).map_or_else(
            || value.clone(),
            |child| value.with(key, Some(mark(child, rest))),
        )
    }
    let fields: &[&[&str]] = if manifest.is_secret() {
        &[&["data"], &["stringData"], &COPY]
    } else {
        &[]
    };
    fields
        .iter()
        .fold(manifest.value.clone(), |value, keys| mark(&value, keys))
}

/// Returns the value with a stand-in for each secret.
pub fn masked(value: &Value) -> Value {
    if !value.summary().marked {
        return value.clone();
    }
    if value.marks.is_secret() || value.shape().has_secret_keys() {
        return SECRET_TEXT.into();
    }
    let Ok(masked) = value.map_children::<Infallible>(&mut |child| Ok(masked(child)));
    masked
}

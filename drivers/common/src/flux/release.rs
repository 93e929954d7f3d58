//! A HelmRelease's `valuesFrom`.

use super::manifest::Manifest;
use super::{Objects, Reference};
use crate::data::{Failure, Outcome, Text, Value, fail};
use crate::helm::merge;
use caisson_model::values::Placement;

const FIELD: [&str; 2] = ["spec", "valuesFrom"];

/// Returns each entry of a list of references, and the entry itself for its other fields.
pub fn references<'a>(
    manifest: &'a Manifest,
    keys: &[&str],
) -> Vec<Outcome<(Reference, &'a Value)>> {
    let Some(written) = manifest.value.at(keys).filter(|written| !written.is_null()) else {
        return Vec::new();
    };
    let Some(list) = written.as_list() else {
        return vec![Err(written.mismatch("a list of references"))];
    };
    let read = |entry: &'a Value| {
        let required = |key| {
            text(entry, key)?.ok_or_else(|| Failure::new(format!("the reference has no `{key}`")))
        };
        let (kind, name, optional) = (
            required("kind")?,
            required("name")?,
            flag(entry, "optional")?,
        );
        Ok((
            Reference {
                kind,
                name,
                namespace: manifest.namespace(),
                optional,
            },
            entry,
        ))
    };
    list.items.iter().map(read).collect()
}

fn text(entry: &Value, key: &str) -> Outcome<Option<Text>> {
    match entry
        .at(&[key])
        .filter(|value| !value.is_null() && value.as_str() != Some(""))
    {
        Some(value) if value.marks.is_secret() => {
            fail(format!("`{key}` cannot come from a Secret"))
        }
        value => value
            .map(Value::to_text)
            .transpose()
            .map_err(|failure| failure.within(&format!("`{key}`"))),
    }
}

fn flag(entry: &Value, key: &str) -> Outcome<bool> {
    let value = entry.at(&[key]).filter(|value| !value.is_null());
    value
        .map_or(Ok(false), Value::to_bool)
        .map_err(|failure| failure.within(&format!("`{key}`")))
}

/// Returns the release with `spec.values` holding the final values, and no `spec.valuesFrom`.
pub fn resolve(release: &Manifest, objects: &Objects) -> Result<Value, Vec<Failure>> {
    let references = references(release, &FIELD);
    if references.is_empty() {
        return Ok(release.value.clone());
    }
    let (mut values, mut failures) = (Value::map(Vec::new()), Vec::new());
    for (position, entry) in references.into_iter().enumerate() {
        match entry
            .and_then(|(reference, entry)| apply(&values, &reference, entry, release, objects))
        {
            Ok(applied) => values = applied,
            Err(failure) => failures.push(failure.at(|| release.element_place(&FIELD, position))),
        }
    }
    match release
        .value
        .at(&["spec", "values"])
        .filter(|inline| !inline.is_null())
    {
        Some(inline) if inline.as_map().is_some() => values = merge(&values, inline),
        Some(inline) => failures.push(
            inline
                .mismatch("a map")
                .moved_to(release.place(&["spec", "values"])),
        ),
        None => {}
    }
    if !failures.is_empty() {
        return Err(failures);
    }
    let spec = release.value.at(&["spec"]).cloned().unwrap_or_default();
    Ok(release.value.with(
        "spec",
        Some(spec.with("valuesFrom", None).with("values", Some(values))),
    ))
}

fn apply(
    values: &Value,
    reference: &Reference,
    entry: &Value,
    release: &Manifest,
    objects: &Objects,
) -> Outcome<Value> {
    let target_path = text(entry, "targetPath")?.map(|path| path.to_string());
    let placement = Placement {
        target_path,
        literal: flag(entry, "literal")?,
    };
    match objects.values_text(
        reference,
        text(entry, "valuesKey")?.as_deref(),
        Some(&release.source),
    )? {
        Some(text) => text
            .apply(values, &placement)
            .map_err(|failure| failure.within(&reference.label())),
        None => Ok(values.clone()),
    }
}

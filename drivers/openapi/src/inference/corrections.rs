//! Lays an overlay's `fields` over what was inferred.

use std::collections::BTreeMap;

use caisson_json_api::recipe::Field;
use caisson_json_api::wire::field;
use caisson_sdk::{Error, Result, marks};
use serde_json::{Value, json};

use super::settings::{Need, Settings};
use super::steps::Steps;
use super::{names, schemas};
use crate::definition::Shorthands;
use crate::outline::{FieldOutline, Outline};

/// Returns the outline without the optional entries for fields that this type does not have.
pub(super) fn that_apply(settings: &Settings, outline: &Outline) -> Outline {
    let mut applying = outline.clone();
    for path in &outline.fields_if_present {
        let top = top_name(settings, path);
        let rest = &path[top.len()..];
        let is_taken_out = matches!(outline.fields.get(path), Some(None));
        let applies = settings.by_name.get(top).is_some_and(|setting| {
            let is_there = inside(&mut setting.schema.clone(), path, rest, false).is_ok();
            is_there && !(is_taken_out && rest.is_empty())
        });
        if !applies {
            applying.fields.remove(path);
        }
    }
    applying
}

/// Corrects the schemas, which the rules for secrets and comparisons then go by.
pub(super) fn correct_schemas(
    settings: &mut Settings,
    steps: &Steps,
    outline: &Outline,
) -> Result<()> {
    for (path, correction) in &outline.fields {
        let top = top_name(settings, path);
        let Some(setting) = settings.by_name.get_mut(top) else {
            if correction.is_none() && is_offered(steps, path) {
                continue;
            }
            return Err(unknown("`fields`", path, top, &settings.names()));
        };
        let rest = &path[top.len()..];
        let Some(correction) = correction else {
            take_out(&mut setting.schema, path, rest)?;
            continue;
        };
        let schema = inside(&mut setting.schema, path, rest, correction.schema.is_some())?;
        if let Some(keywords) = &correction.schema {
            schemas::lay_over(schema, keywords);
        }
        match (correction.required, rest.rsplit_once('.')) {
            (Some(is_required), Some((parent, name))) => {
                set_required(
                    inside(&mut setting.schema, path, parent, false)?,
                    name,
                    is_required,
                );
            }
            (Some(true), None) if setting.need == Need::Optional => setting.need = Need::ToCreate,
            (Some(false), None) => setting.need = Need::Optional,
            _ => {}
        }
    }
    Ok(())
}

/// A setting's own name may have a dot in it.
fn top_name<'a>(settings: &Settings, path: &'a str) -> &'a str {
    if settings.by_name.contains_key(path) {
        path
    } else {
        field::top(path)
    }
}

/// Returns whether the document has a field that the overlay has already taken out.
fn is_offered(steps: &Steps, name: &str) -> bool {
    steps.all().any(|step| {
        !step.body["properties"][name].is_null()
            || step.query.iter().any(|it| it.name == name)
            || step.call.fields.iter().flatten().any(|it| it == name)
    })
}

fn unknown(key: &str, path: &str, name: &str, choices: &[&str]) -> Error {
    Error::invalid(format!(
        "{key} names `{path}`, which is not a setting, and no `schema` under `fields` adds it; {}",
        names::hint(name, choices)
    ))
}

/// Returns the schema at `rest`, such as `[].name`. It makes a place for any key of an open map.
fn inside<'a>(
    mut schema: &'a mut Value,
    path: &str,
    rest: &str,
    can_add: bool,
) -> Result<&'a mut Value> {
    for segment in rest.split('.') {
        let name = segment.trim_end_matches("[]");
        if !name.is_empty() {
            if schema["properties"][name].is_null() {
                let is_open = schemas::is_open(schema);
                if !is_open && !can_add {
                    return Err(unknown(
                        "`fields`",
                        path,
                        name,
                        &schemas::property_names(schema),
                    ));
                }
                if is_open && schema["additionalProperties"].is_null() {
                    schema["additionalProperties"] = json!({});
                }
                let entries = schema["additionalProperties"].as_object().cloned();
                entry(entry(schema, "properties"), name)
                    .clone_from(&entries.unwrap_or_default().into());
            }
            schema = entry(entry(schema, "properties"), name);
        }
        for _ in segment.matches("[]") {
            schema = entry(schema, "items");
        }
    }
    Ok(schema)
}

/// Returns a map inside a map. An overlay's schema may have anything there, so this makes one.
fn entry<'a>(map: &'a mut Value, key: &str) -> &'a mut Value {
    if !map[key].is_object() {
        map[key] = json!({});
    }
    &mut map[key]
}

fn take_out(schema: &mut Value, path: &str, rest: &str) -> Result<()> {
    let Some((parent, name)) = rest.rsplit_once('.') else {
        return Err(Error::invalid(format!(
            "`fields` takes out `{path}`, which a path needs; write its value into the requests"
        )));
    };
    inside(schema, path, rest, false)?;
    let parent = inside(schema, path, parent, false)?;
    schemas::remove(&mut parent["properties"], name);
    set_required(parent, name, false);
    Ok(())
}

fn set_required(schema: &mut Value, name: &str, is_required: bool) {
    let mut required = schema["required"].as_array().cloned().unwrap_or_default();
    required.retain(|it| it != name);
    if is_required {
        required.push(name.into());
    }
    schema["required"] = required.into();
}

/// Corrects how fields are read, which the rules for changes then go by.
pub(super) fn correct_reading(settings: &mut Settings, outline: &Outline) {
    for (path, correction) in corrections(outline) {
        let field = settings.field(path);
        if correction.read_from.is_some() {
            field.read_from = correction.read_from.clone();
            field.write_only = false;
        }
        field.write_only = correction.write_only.unwrap_or(field.write_only);
    }
}

pub(super) fn correct_the_rest(settings: &mut Settings, outline: &Outline) {
    for (name, setting) in &mut settings.by_name {
        schemas::walk(name, &mut setting.schema, &mut |path, schema| {
            if schema[marks::SECRET] == true {
                settings.fields.entry(path.to_owned()).or_default().secret = true;
            }
        });
    }
    for (path, correction) in corrections(outline) {
        let field = settings.field(path);
        field.secret = correction.secret.unwrap_or(field.secret);
        field.unordered = correction.unordered.unwrap_or(field.unordered);
        field.exact = correction.exact.unwrap_or(field.exact);
        field.spelling = correction.spelling.or(field.spelling);
        field.synonyms = correction.synonyms.clone();
        field.on_change = correction.on_change.unwrap_or(field.on_change);
        if correction.removed_as.is_some() {
            field.removed_as = correction.removed_as.clone();
        }
    }
    settings.fields.retain(|_, it| *it != Field::default());
}

pub(super) fn shorthands(outline: &Outline) -> BTreeMap<String, Shorthands> {
    let mut shorthands = BTreeMap::new();
    for (name, correction) in corrections(outline) {
        if !correction.stands_for.is_empty() {
            shorthands.insert(name.clone(), correction.stands_for.clone());
        }
    }
    shorthands
}

fn corrections(outline: &Outline) -> impl Iterator<Item = (&String, &FieldOutline)> {
    let fields = outline.fields.iter();
    fields.filter_map(|(path, it)| Some((path, it.as_ref()?)))
}

/// Checks the other keys of an overlay entry that name settings.
pub(super) fn check_names(settings: &Settings, outline: &Outline) -> Result<()> {
    let keys = outline.key.iter().flatten().map(|it| ("`key`", it));
    let mut named: Vec<_> = keys.collect();
    named.extend(outline.token_field.iter().map(|it| ("`tokenField`", it)));
    for (_, correction) in corrections(outline) {
        let meant = correction.stands_for.values().flat_map(|it| it.keys());
        named.extend(meant.map(|it| ("`standsFor`", it)));
    }
    for (key, path) in named {
        let top = top_name(settings, path);
        if !settings.by_name.contains_key(top) {
            return Err(unknown(key, path, top, &settings.names()));
        }
    }
    Ok(())
}

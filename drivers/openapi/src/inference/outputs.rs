//! Decides what a reference can see of an object besides its config.

use std::collections::BTreeMap;

use caisson_json_api::recipe::{IdSource, OnChange};
use caisson_json_api::wire::field;
use caisson_sdk::{Error, Result, marks};
use serde_json::{Map, Value, json};

use super::identity::Identity;
use super::names::{self, is_among};
use super::notes::Notes;
use super::schemas;
use super::secrets::{self, Surroundings};
use super::settings::{Need, Settings};
use super::step::Role;
use super::steps::Steps;
use crate::definition::Output;
use crate::outline::{Outline, OutputOutline};

/// The schema of an output describes this many levels, and more only on the way to a secret.
const LEVELS: usize = 3;

#[derive(Default)]
pub(super) struct Outputs(BTreeMap<String, (Output, Value)>);

impl Outputs {
    pub(super) fn infer(
        steps: &Steps,
        settings: &Settings,
        identity: &Identity,
        notes: &mut Notes,
    ) -> Self {
        let mut outputs = Self::default();
        let surroundings = Surroundings::of(steps);
        let created = steps.get(Role::Create).map_or(&Value::Null, |it| &it.reply);
        let mut replied = steps.shown.clone();
        if schemas::has_properties(created) {
            schemas::add_missing(&mut replied, created);
        }
        for (from, schema) in schemas::properties(&replied) {
            let Some(name) = output_name(from, schema, settings, identity, notes) else {
                continue;
            };
            let mut schema = schema.clone();
            surroundings.mark(from, &mut schema);
            let is_created = !created["properties"][from].is_null();
            let is_read = !steps.shown["properties"][from].is_null();
            if !is_read && !steps.shown.is_null() && may_be_generated_secret(from, &schema) {
                schema[marks::SECRET] = true.into();
            }
            let is_stable = is_stable(from, &steps.noun, identity);
            let mut schema = loosened(&schema, LEVELS);
            schemas::set_mark(&mut schema, marks::STABLE, is_stable);
            let output = Output {
                from: from.clone(),
                // A read's schema often has the secret too, though the server leaves it empty.
                is_shown_once: is_created && (!is_read || schema[marks::SECRET] == true),
                is_setting: false,
            };
            outputs.0.insert(name, (output, schema));
        }
        outputs.add_settings(steps, settings);
        if steps.shown.is_null() && reads_show_something(steps) {
            outputs.add_response(settings, identity, surroundings, notes);
        }
        outputs
    }

    /// Lets a reference see the server's value of a setting that the config leaves out.
    fn add_settings(&mut self, steps: &Steps, settings: &Settings) {
        let created = steps.get(Role::Create).map_or(&Value::Null, |it| &it.reply);
        for (name, setting) in &settings.by_name {
            let field = settings.fields.get(name).cloned().unwrap_or_default();
            let from = field.read_from.unwrap_or(name.clone());
            let is_generated = field.secret && !created["properties"][name].is_null();
            let is_readable = !field.write_only && steps.reader().is_some() && !from.is_empty();
            if setting.is_parameter
                || setting.need == Need::Always
                || !(is_readable || is_generated)
            {
                continue;
            }
            let mut schema = setting.schema.clone();
            if !from.contains("[]") {
                schemas::add_missing(&mut schema, schemas::at(&steps.shown, &from));
            }
            Surroundings::of(steps).mark(name, &mut schema);
            // The settings have had the overlay's corrections, so they have the last word.
            schemas::walk(name, &mut schema, &mut |path, schema| {
                if let Some(field) = settings.fields.get(path) {
                    schemas::set_mark(schema, marks::SECRET, field.secret);
                } else if path == name {
                    schemas::set_mark(schema, marks::SECRET, false);
                }
            });
            let mut schema = loosened(&schema, LEVELS);
            schema["description"] = "What the server has, where the config leaves it out.".into();
            schemas::set_mark(&mut schema, marks::UNORDERED, field.unordered);
            schemas::set_mark(&mut schema, marks::STABLE, names::is_creation_time(name));
            if field.on_change == OnChange::Replace && names::is_id_like(name) {
                schema[marks::STABLE] = true.into();
            }
            let output = Output {
                from,
                is_shown_once: is_generated,
                is_setting: true,
            };
            self.0.insert(name.clone(), (output, schema));
        }
    }

    fn add_response(
        &mut self,
        settings: &Settings,
        identity: &Identity,
        surroundings: Surroundings,
        notes: &mut Notes,
    ) {
        let mut schema = json!({
            "description": "The whole object as last read.",
            marks::DERIVED_FROM: [],
        });
        schemas::set_mark(&mut schema, marks::SECRET, surroundings.is_in_store);
        let mut added = vec![("response", "", schema)];
        // In a store, `id` is just one of the keys that the user has put there.
        if matches!(identity.source, IdSource::Settings(_)) && !surroundings.is_in_store {
            let schema = json!({
                "type": ["string", "integer"],
                "description": "The reply's `id`, if it has one.",
                marks::STABLE: true,
            });
            added.push(("remote_id", "id", schema));
        }
        for (name, from, schema) in added {
            if !settings.by_name.contains_key(name) {
                let output = Output {
                    from: from.to_owned(),
                    ..Output::default()
                };
                self.0.entry(name.to_owned()).or_insert((output, schema));
            }
        }
        notes.add(
            "The document does not describe what a read shows, so the output `response` has all \
             of it. `outputs: { NAME: { from: FIELD } }` names a part.",
        );
    }

    pub(super) fn correct(
        &mut self,
        outline: &Outline,
        steps: &Steps,
        settings: &Settings,
    ) -> Result<()> {
        for (name, correction) in &outline.outputs {
            if outline.outputs_if_present.contains(name) && !self.0.contains_key(name) {
                continue;
            }
            let is_added = correction
                .as_ref()
                .is_some_and(|it| it.from.is_some() || it.schema.is_some());
            if !is_added && !self.0.contains_key(name) {
                let choices: Vec<_> = self.0.keys().map(String::as_str).collect();
                return Err(Error::invalid(format!(
                    "`outputs` names `{name}`, which is not an output, and gives it no `from` or \
                     `schema`; {}",
                    names::hint(name, &choices)
                )));
            }
            match correction {
                Some(correction) => self.correct_one(name, correction, steps, settings)?,
                None => drop(self.0.remove(name)),
            }
        }
        Ok(())
    }

    fn correct_one(
        &mut self,
        name: &str,
        correction: &OutputOutline,
        steps: &Steps,
        settings: &Settings,
    ) -> Result<()> {
        if name == "id" {
            return Err(Error::invalid(
                "`outputs` names `id`, which is always the object's id; choose another name",
            ));
        }
        if correction.from.is_some() || !self.0.contains_key(name) {
            let from = correction.from.as_deref().unwrap_or(name);
            let mut schema = described_at(steps, from, correction.schema.is_some())?;
            if let Some(keywords) = &correction.schema {
                schemas::lay_over(&mut schema, keywords);
            }
            Surroundings::of(steps).mark(schemas::leaf(from), &mut schema);
            let repeats_secret = settings.fields.iter().any(|(path, field)| {
                field.secret && (from.is_empty() || field::top(path) == field::top(from))
            });
            if secrets::is_secret_name(name) && secrets::can_hold_secret(&schema) || repeats_secret
            {
                schema[marks::SECRET] = true.into();
            }
            let output = Output {
                from: from.to_owned(),
                is_shown_once: false,
                is_setting: settings.by_name.contains_key(name),
            };
            self.0
                .insert(name.to_owned(), (output, loosened(&schema, LEVELS)));
        }
        let Some((output, schema)) = self.0.get_mut(name) else {
            return Ok(());
        };
        if let Some(keywords) = &correction.schema {
            schemas::lay_over(schema, keywords);
        }
        output.is_shown_once = correction.shown_once.unwrap_or(output.is_shown_once);
        for (mark, is_set) in [
            (marks::SECRET, correction.secret),
            (marks::STABLE, correction.stable),
        ] {
            if let Some(is_set) = is_set {
                schemas::set_mark(schema, mark, is_set);
            }
        }
        Ok(())
    }

    /// Returns the names of the outputs, other than settings, for which `is_wanted` holds.
    pub(super) fn names_where(&self, is_wanted: impl Fn(&Output, &Value) -> bool) -> Vec<String> {
        let mut found = Vec::new();
        for (name, (output, schema)) in &self.0 {
            if !output.is_setting && is_wanted(output, schema) {
                found.push(name.clone());
            }
        }
        found
    }

    /// Returns where each output comes from, and the schema of them all.
    pub(super) fn into_parts(self) -> (BTreeMap<String, Output>, Value) {
        let (mut outputs, mut properties) = (BTreeMap::new(), Map::new());
        for (name, (output, schema)) in self.0 {
            outputs.insert(name.clone(), output);
            properties.insert(name, schema);
        }
        (
            outputs,
            json!({ "type": "object", "properties": properties }),
        )
    }
}

/// Returns the name under which a reply's field is an output of its own, if it is one.
fn output_name(
    from: &str,
    schema: &Value,
    settings: &Settings,
    identity: &Identity,
    notes: &mut Notes,
) -> Option<String> {
    let is_taken = match settings.by_name.get(from) {
        // Such an object says more than the name or id by which the config refers to it.
        Some(setting) if setting.is_parameter && schemas::has_properties(schema) => true,
        Some(_) => return None,
        None if from == "id" && identity.source == IdSource::Reply("id".into()) => return None,
        None => from == "id",
    };
    if !is_taken {
        return Some(from.to_owned());
    }
    let name = format!("remote_{from}");
    if settings.by_name.contains_key(&name) {
        return None;
    }
    notes.add(format!(
        "The reply's `{from}` is the output `{name}`, because `{from}` is taken."
    ));
    Some(name)
}

/// What only the create's reply has may well be a credential, unless it is plainly something else.
fn may_be_generated_secret(name: &str, schema: &Value) -> bool {
    const PLAIN: [&str; 8] = [
        "message", "status", "state", "name", "type", "kind", "time", "at",
    ];
    let is_plain = names::is_id_like(name) || names::ends_in(name, &PLAIN);
    !is_plain && secrets::can_hold_secret(schema)
}

fn is_stable(name: &str, noun: &str, identity: &Identity) -> bool {
    const IDS: [&str; 8] = [
        "id",
        "uid",
        "uuid",
        "guid",
        "arn",
        "nodeid",
        "clientid",
        "createdby",
    ];
    const ADDRESSES: [&str; 4] = ["htmlurl", "cloneurl", "sshurl", "selflink"];
    let follows_id = match &identity.source {
        IdSource::Reply(field) => field == name,
        // An address changes only with the name, and here a new name is a new object.
        IdSource::Settings(_) => is_among(name, &ADDRESSES),
    };
    follows_id
        || is_among(name, &IDS)
        || names::fold(name) == names::fold(&format!("{noun}_id"))
        || names::is_creation_time(name)
}

fn reads_show_something(steps: &Steps) -> bool {
    let Some(reader) = steps.reader() else {
        return false;
    };
    let is_empty = reader
        .operation
        .as_ref()
        .is_some_and(|it| it.successes().all(|reply| reply.code() == Some(204)));
    let lists_ids = reader.role == Role::List && schemas::is_scalar(&reader.reply);
    !is_empty && !lists_ids
}

/// Returns the schema that the replies have at a path.
fn described_at(steps: &Steps, from: &str, has_own_schema: bool) -> Result<Value> {
    let replies = [&steps.shown]
        .into_iter()
        .chain(steps.writes().map(|it| &it.reply));
    let mut has_top = false;
    for reply in replies {
        let found = schemas::at(reply, from);
        if found.is_object() && from.contains("[]") {
            return Ok(json!({ "type": "array", "items": found }));
        }
        if found.is_object() {
            return Ok(found.clone());
        }
        has_top |= !reply["properties"][field::top(from)].is_null();
    }
    if has_top || has_own_schema || steps.shown.is_null() || schemas::is_open(&steps.shown) {
        return Ok(json!({}));
    }
    Err(Error::invalid(format!(
        "`outputs` takes `{from}`, which no reply has, and gives it no `schema`; {}",
        names::hint(from, &schemas::property_names(&steps.shown))
    )))
}

/// Keeps only what an output can be held to, since servers stray from their documents.
fn loosened(schema: &Value, levels: usize) -> Value {
    // The simulator takes an output with no type for a copy of the whole config.
    let mut loose = match schemas::types(schema)[..] {
        [] => json!({ "type": ["string", "object", "array", "number", "boolean"] }),
        [only] => json!({ "type": only }),
        ref several => json!({ "type": several }),
    };
    if levels == LEVELS && !schemas::description(schema).is_empty() {
        loose["description"] = schema["description"].clone();
    }
    if schema[marks::SECRET] == true {
        loose[marks::SECRET] = true.into();
    }
    if levels <= 1 && !schemas::holds_secret(schema) {
        return loose;
    }
    let deeper = levels.saturating_sub(1);
    for (name, property) in schemas::properties(schema) {
        loose["properties"][name] = loosened(property, deeper);
    }
    for keyword in ["items", "additionalProperties"] {
        if schema[keyword].is_object() {
            loose[keyword] = loosened(&schema[keyword], deeper);
        }
    }
    loose
}

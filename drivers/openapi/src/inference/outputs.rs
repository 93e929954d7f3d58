//! Decides what a reference can see of an object besides its config.

use std::collections::BTreeMap;

use caisson_json_api::recipe::{IdSource, OnChange};
use caisson_sdk::marks;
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

/// The schema of an output describes this many levels, and more only on the way to a secret.
pub(super) const LEVELS: usize = 3;

#[derive(Default)]
pub(super) struct Outputs {
    /// Each output has its schema beside it.
    pub by_name: BTreeMap<String, (Output, Value)>,
}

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
            let repeats_secret = settings
                .fields
                .values()
                .any(|it| it.secret && it.read_from.as_ref() == Some(from));
            if repeats_secret {
                schema[marks::SECRET] = true.into();
            }
            let is_stable = is_stable(from, steps, identity, settings);
            let mut schema = loosened(&schema, LEVELS);
            schemas::set_mark(&mut schema, marks::STABLE, is_stable);
            let output = Output {
                from: from.clone(),
                // A read's schema often has the secret too, though the server leaves it empty.
                is_shown_once: is_created && (!is_read || schema[marks::SECRET] == true),
                is_setting: false,
            };
            outputs.by_name.insert(name, (output, schema));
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

            if field.on_change == OnChange::Replace && names::is_id_like(name) {
                schema[marks::STABLE] = true.into();
            }
            let output = Output {
                from,
                is_shown_once: is_generated,
                is_setting: true,
            };
            self.by_name.insert(name.clone(), (output, schema));
        }
    }

    fn add_response(
        &mut self,
        settings: &Settings,
        identity: &Identity,
        surroundings: Surroundings,
        notes: &mut Notes,
    ) {
        // The host hides every text of a secret output wherever it recurs. So outside a store, only
        // the parts that are secret get marked, at run time.
        let mut schema = json!({ "description": "The whole object as last read." });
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
                self.by_name
                    .entry(name.to_owned())
                    .or_insert((output, schema));
            }
        }
        notes.add(
            "The document does not describe what a read shows, so the output `response` has all \
             of it. `outputs: { NAME: { from: FIELD } }` names a part.",
        );
    }

    /// Returns the names of the outputs, other than settings, for which `is_wanted` holds.
    pub(super) fn names_where(&self, is_wanted: impl Fn(&Output, &Value) -> bool) -> Vec<String> {
        let mut found = Vec::new();
        for (name, (output, schema)) in &self.by_name {
            if !output.is_setting && is_wanted(output, schema) {
                found.push(name.clone());
            }
        }
        found
    }

    /// Returns where each output comes from, and the schema of them all.
    pub(super) fn into_parts(self) -> (BTreeMap<String, Output>, Value) {
        let (mut outputs, mut properties) = (BTreeMap::new(), Map::new());
        for (name, (output, schema)) in self.by_name {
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
    !is_plain && !secrets::only_describes(name) && secrets::can_hold_secret(schema)
}

fn is_stable(name: &str, steps: &Steps, identity: &Identity, settings: &Settings) -> bool {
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
        // An address changes only with the name, so it stays if a new name is a new object.
        IdSource::Settings(_) => {
            let fixed = settings.paths_where(|it| it.on_change == OnChange::Replace);
            is_among(name, &ADDRESSES) && identity.settings().iter().all(|it| fixed.contains(it))
        }
    };
    follows_id
        || is_among(name, &IDS)
        || names::fold(name) == names::fold(&format!("{}_id", steps.noun))
        || (names::is_creation_time(name) && !is_made_anew(steps))
}

/// An update that repeats the create may make a new version, with a creation time of its own.
fn is_made_anew(steps: &Steps) -> bool {
    let create = steps.get(Role::Create).map(|it| &it.call.path);
    steps
        .with_role(Role::Update)
        .any(|it| Some(&it.call.path) == create)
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

/// Keeps only what an output can be held to, since servers stray from their documents.
pub(super) fn loosened(schema: &Value, levels: usize) -> Value {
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

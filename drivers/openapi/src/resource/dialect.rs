//! What the shared code has to ask of a type's schemas.

use std::collections::BTreeSet;

use caisson_json_api::life::{Advice, Dialect, Fix, Settings, is_blank, is_masked};
use caisson_json_api::recipe::IdSource;
use caisson_json_api::wire::field;
use caisson_sdk::{Path, marks};
use serde_json::Value;

use super::fitting::{self, Strangers};
use super::object::unmarked_secrets;
use crate::definition::Definition;

/// A reply may hold the object under one of these, though its document does not say so.
const ENVELOPES: [&str; 3] = ["data", "result", "item"];

impl Dialect for Definition {
    fn advice(&self, fix: Fix<'_>) -> Advice {
        self.advice_for(fix)
    }

    fn config_path(&self, setting: &Path) -> Path {
        setting.clone()
    }

    fn writable(&self, shown: Settings) -> Settings {
        let mut settings = Settings::new();
        for (name, value) in shown {
            let schema = &self.config_schema["properties"][&name];
            let is_readable = schema.is_object() && schema[marks::WRITE_ONLY] != true;
            if is_readable
                && !self.recipe.parameters.contains(&name)
                && let Some(value) = fitting::fitted(&value, schema, Strangers::Dropped)
            {
                settings.insert(name, value);
            }
        }
        settings
    }

    fn is_setting(&self, name: &str) -> bool {
        !self.config_schema["properties"][name].is_null()
    }

    fn holds_secret(&self, reply: &Value) -> bool {
        let is_in_reply = |place: &str| field::get(reply, place).is_some_and(|it| !is_blank(&it));
        let mut outputs = self.outputs.iter();
        let has_secret_output = outputs.any(|(name, output)| {
            let schema = &self.outputs_schema["properties"][name];
            fitting::holds_secret(schema) && is_in_reply(&output.from)
        });
        let mut fields = self.recipe.fields.iter();
        let has_secret_field = fields.any(|(name, rules)| {
            rules.secret && is_in_reply(rules.read_from.as_ref().unwrap_or(name))
        });
        has_secret_output || has_secret_field || !unmarked_secrets(reply, &Value::Null).is_empty()
    }

    fn outputs_shown_once(&self, object: &Value) -> Vec<String> {
        let mut names = Vec::new();
        for (name, output) in &self.outputs {
            let read = field::get(object, &output.from).unwrap_or_default();
            if output.is_shown_once && (is_blank(&read) || is_masked(&read)) {
                names.push(name.clone());
            }
        }
        names
    }

    fn unmarked_secrets(&self, settings: &Value) -> Vec<Path> {
        unmarked_secrets(settings, &self.config_schema)
    }

    fn unwrapped(&self, mut reply: Value, settings: &Settings) -> Value {
        for name in ENVELOPES {
            if reply[name].is_object()
                && self.familiarity(&reply[name], settings) > self.familiarity(&reply, settings)
            {
                return reply[name].take();
            }
        }
        reply
    }
}

impl Definition {
    /// Counts the names in a map that the type's objects are known to have.
    fn familiarity(&self, candidate: &Value, settings: &Settings) -> usize {
        let read_place = |name: &'_ String| {
            let rules = self.recipe.fields.get(name);
            rules
                .and_then(|it| it.read_from.clone())
                .unwrap_or(name.clone())
        };
        let names = self.config_schema["properties"].as_object().into_iter();
        let mut places: BTreeSet<_> = names.flat_map(Settings::keys).map(read_place).collect();
        places.extend(self.outputs.values().map(|output| output.from.clone()));
        if let IdSource::Reply(place) = &self.recipe.id {
            places.insert(place.clone());
        }
        places.remove("");
        let mut count = places
            .iter()
            .filter(|it| field::find(candidate, it).is_some())
            .count();
        // A setting may have the name of the envelope, and then only its keys tell the two apart.
        for (name, value) in settings {
            if let (Some(declared), Some(live)) =
                (value.as_object(), field::find(candidate, &read_place(name)))
            {
                count += declared
                    .keys()
                    .filter(|key| live.get(key).is_some())
                    .count();
            }
        }
        count
    }
}

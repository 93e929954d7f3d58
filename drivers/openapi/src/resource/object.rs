//! Turns snapshots into the objects that the host records, and back.

use caisson_json_api::life::{Record, Settings, Snapshot, is_masked};
use caisson_json_api::wire::field;
use caisson_sdk::{Change, Listed, Object, Path, Prior, Segment, log, marks};
use serde_json::{Value, json};

use super::fitting::{self, Strangers};
use crate::definition::{Definition, Output};
use crate::inference::secrets;

impl Definition {
    pub(super) fn record(&self, prior: &Prior<Value>) -> Record {
        let mut kept: Vec<_> = self
            .outputs
            .iter()
            .filter(|(_, it)| it.is_shown_once)
            .collect();
        // An output that holds another comes first, or it would take that one's place.
        kept.sort_by_key(|(_, output)| output.from.len());
        let mut shown_once = Value::Null;
        for (name, output) in kept {
            if let Some(value) = prior.outputs.get(name) {
                field::set(&mut shown_once, &output.from, value.clone());
            }
        }
        Record {
            id: prior.id.clone(),
            applied: self.settings(&prior.applied),
            live: self.settings(&prior.live),
            response: None,
            shown_once,
            data: prior.data.clone(),
        }
    }

    pub(super) fn object(&self, snapshot: Snapshot) -> Object<Value> {
        let data = self.traced_data(&snapshot);
        let mut outputs = Settings::new();
        for (name, output) in &self.outputs {
            let is_declared =
                snapshot.settings.contains_key(name) && !snapshot.undeclared.contains(name);
            if output.is_setting && is_declared {
                continue;
            }
            let schema = &self.outputs_schema["properties"][name];
            let value = value_of_output(output, &snapshot).unwrap_or_default();
            if let Some(value) = fitting::fitted(&value, schema, Strangers::Kept) {
                outputs.insert(name.clone(), value);
            }
        }
        let (config, outputs) = (Value::from(snapshot.settings), Value::from(outputs));
        let secret_config = unmarked_secrets(&config, &self.config_schema);
        let mut secret_outputs = unmarked_secrets(&outputs, &self.outputs_schema);
        secret_outputs.extend(self.secret_settings_within(&outputs));
        let mut object = Object::new(snapshot.id, config, outputs)
            .with_data(data)
            .with_token(snapshot.has_token);
        (object.secret_config, object.secret_outputs) = (secret_config, secret_outputs);
        object.link = snapshot.response["html_url"]
            .as_str()
            .filter(|it| is_link(it))
            .map(str::to_owned);
        object
    }

    /// No later read can make up for such an output, so a wrong `from` must not pass in silence.
    pub(super) fn warn_of_missing_outputs(&self, created: &Snapshot) {
        for (name, output) in &self.outputs {
            if self.promised_outputs.contains(name) && value_of_output(output, created).is_none() {
                let place = match self.recipe.create.as_ref().map(|it| it.reply.as_str()) {
                    None | Some("") => "the object".to_owned(),
                    Some(place) => format!("the reply's `{place}`"),
                };
                log::warn(format!(
                    "the reply to the create has no `{}`, so the output `{name}` is null for \
                     good: correct its `from`, which starts inside {place}, and replace the object",
                    output.from
                ));
            }
        }
    }

    /// An output that has a whole reply also has the secret settings that the server shows.
    fn secret_settings_within(&self, outputs: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        for (name, output) in &self.outputs {
            for (setting, rules) in &self.recipe.fields {
                if rules.secret && output.from.is_empty() {
                    let place = rules.read_from.as_ref().unwrap_or(setting);
                    for inner in field::places(&outputs[name], place) {
                        paths.push(Path([Path::from(name.as_str()).0, inner.0].concat()));
                    }
                }
            }
        }
        paths
    }

    /// The server's side of a change may have a secret that no config has had.
    pub(super) fn shows_unmarked_secret(&self, change: &Change) -> bool {
        let mut shown = change.old.clone().unwrap_or_default();
        for segment in change.path.0.iter().rev() {
            shown = match segment {
                Segment::Key(name) => json!({ name: shown }),
                _ => json!([shown]),
            };
        }
        !unmarked_secrets(&shown, &self.config_schema).is_empty()
    }

    /// A stack file would leave out what is empty, unless a create needs it.
    pub(super) fn listed(&self, mut snapshot: Snapshot) -> Listed<Value> {
        let is_required = |name: &String| {
            let lists =
                ["required", marks::REQUIRED_TO_CREATE].map(|it| self.config_schema[it].as_array());
            lists.into_iter().flatten().flatten().any(|it| it == name)
        };
        let mut config = Settings::new();
        for (name, value) in &snapshot.settings {
            let schema = &self.config_schema["properties"][name];
            let is_empty = [json!(""), json!([]), json!({})].contains(value);
            // A default would take the place of a value that is left out.
            if !is_empty || is_required(name) || !schema["default"].is_null() {
                let fitted = fitting::fitted(value, schema, Strangers::Kept);
                config.insert(name.clone(), fitted.unwrap_or_else(|| value.clone()));
            }
        }
        snapshot.settings.extend(config.clone());
        let mut listed = Listed::from(self.object(snapshot));
        listed.config = Some(config.into());
        listed
    }
}

fn value_of_output(output: &Output, snapshot: &Snapshot) -> Option<Value> {
    let in_read = field::get(&snapshot.response, &output.from);
    if !output.is_shown_once {
        return in_read;
    }
    let kept = field::get(&snapshot.shown_once, &output.from);
    if output.from.is_empty() {
        return kept;
    }
    let is_real = |value: &Value| !value.is_null() && value != "" && !is_masked(value);
    let in_reply = field::get(&snapshot.replied, &output.from);
    [in_reply, in_read, kept]
        .into_iter()
        .flatten()
        .find(is_real)
}

fn is_link(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

/// Returns the entries whose names say that they are secret, where the schema has not decided that.
pub(super) fn unmarked_secrets(value: &Value, schema: &Value) -> Vec<Path> {
    let mut paths = secrets::paths_in(value);
    paths.retain(|path| !fitting::describes(schema, path));
    paths
}

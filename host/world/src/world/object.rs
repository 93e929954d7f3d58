//! One simulated object, and how its outputs follow its config.

use caisson_model::contract::{Difference, DriverError, ErrorKind, Found, Object};
use caisson_model::ids::{Identity, Token};
use caisson_model::records::Record;
use caisson_model::{FieldPath, Map, Value};

use super::invent;
use super::key::ObjectKey;
use super::mentions::Mentions;
use super::simulated_type::SimulatedType;

#[derive(Clone, Default)]
pub struct SimulatedObject {
    pub key: ObjectKey,
    pub(crate) identity: Option<Identity>,
    /// This is what a read gives.
    pub live: Object,
    /// The config that the engine last gave for it, with no defaults and no hand edits. This is
    /// what puts it in a scope.
    pub(crate) applied: Value,
    /// The token of the create that made it.
    pub(crate) token: Option<Token>,
    /// The names of the outputs that were invented, and `id` if that was.
    pub invented_fields: Vec<String>,
    /// The number that its invented values carry.
    pub(crate) serial: u64,
    /// Reading it is forbidden.
    pub is_hidden: bool,
    /// Its config was changed by hand since it was last read.
    pub(crate) is_edited: bool,
    /// It exists only because a lookup or an import asked for it.
    pub(crate) is_assumed: bool,
}

impl SimulatedObject {
    pub(super) fn as_recorded(record: &Record) -> Self {
        Self {
            key: ObjectKey::first(&record.target, &record.type_name, &record.id),
            identity: record.identity.clone(),
            live: record.prior().object,
            applied: record.config.clone(),
            ..Self::default()
        }
    }

    /// Makes a new object, and invents what the driver's `difference` leaves open.
    pub(super) fn invent(
        simulated_type: &SimulatedType,
        config: Value,
        difference: Difference,
        serial: u64,
        mentions: &Mentions,
    ) -> Self {
        let mut outputs = difference.outputs;
        let mut invented_fields = invent::fill(
            &mut outputs,
            &simulated_type.outputs_schema,
            serial,
            |name| {
                if !simulated_type.is_config_field(name) {
                    return true;
                }
                // Such an output tells what the server chose for a field that the config left out.
                let may_matter = simulated_type.may_be_a_name(name) || mentions.is_read(name);
                config.field(name).is_none() && may_matter
            },
        );
        invent::keep_in_range(&mut outputs, &invented_fields, &config);
        let id = match difference.id {
            Some(id) => id,
            None => {
                invented_fields.push("id".to_owned());
                invent::id(serial).into()
            }
        };
        let mut object = Self {
            key: simulated_type.first_key(&id),
            identity: difference.identity,
            applied: config.clone(),
            live: Object::new(id, config, outputs),
            invented_fields,
            serial,
            ..Self::default()
        };
        object.repeat_config_in_outputs(simulated_type);
        object.complete(simulated_type, mentions);
        object
    }

    /// Answers a read. `token` is the one that the read searches for, if any.
    pub(crate) fn read(&self, token: Option<&Token>) -> Result<Found, DriverError> {
        if self.is_hidden {
            let message = "simulated: permission to read it was denied";
            return Err(DriverError::new(ErrorKind::Forbidden, message));
        }
        let has_token = token.is_some() && self.token.as_ref() == token;
        Ok(Found::new(self.live.clone(), has_token))
    }

    /// Returns whether the live config holds every one of a lookup's arguments.
    pub(super) fn matches_arguments(&self, arguments: &Value) -> bool {
        let mut matches = true;
        arguments.for_each_leaf(&mut |path, argument| {
            let field = self.live.config.get(path);
            if !path.is_empty() && !field.is_some_and(|field| field.same_data(argument)) {
                matches = false;
            }
        });
        matches
    }

    /// Sets a field by hand, and keeps its secret mark. Returns whether the config has a place for
    /// it.
    pub fn edit(&mut self, path: &FieldPath, mut value: Value) -> bool {
        if self.live.config.get(&path.0).is_some_and(Value::has_secret) {
            value.mark_secret();
        }
        self.is_edited = true;
        self.is_assumed = false;
        self.live.config.set(&path.0, value)
    }

    /// Takes the outputs that the driver can tell from a changed config. The others stay.
    pub(super) fn follow_config(
        &mut self,
        simulated_type: &SimulatedType,
        difference: &Difference,
        mentions: &Mentions,
    ) {
        // An output that told what the server chose would now hide the config's own value.
        for name in self.live.config.as_map().into_iter().flat_map(Map::keys) {
            if simulated_type.is_config_field(name) && difference.outputs.field(name).is_none() {
                self.invented_fields.retain(|invented| invented != name);
                self.live.outputs.remove(&FieldPath::key(name).0);
            }
        }
        for (name, value) in difference.outputs.as_map().into_iter().flat_map(Map::iter) {
            let path = FieldPath::key(name);
            let old = self.live.outputs.get(&path.0);
            if value.has_unknown() || old.is_some_and(|old| old.same_data(value)) {
                continue;
            }
            self.invented_fields.retain(|invented| invented != name);
            self.live.outputs.set(&path.0, value.clone());
        }
        self.is_edited = false;
        self.repeat_config_in_outputs(simulated_type);
        self.complete(simulated_type, mentions);
    }

    /// Gives each invented free-form output the fields that the stack reads from it, and then adds
    /// defaults and secret marks.
    pub(super) fn complete(&mut self, simulated_type: &SimulatedType, mentions: &Mentions) {
        let Value::Map(outputs) = &mut self.live.outputs else {
            return;
        };
        for name in &self.invented_fields {
            let schema = &simulated_type.outputs_schema["properties"][name];
            let entry_type = &schema["additionalProperties"]["type"];
            let takes_text = entry_type.is_null() || entry_type == "string";
            if let Some(output) = outputs.get_mut(name)
                && schema["properties"].is_null()
                && takes_text
                && output.as_map().is_some()
            {
                // An empty map carries a secret mark of its own, which is put back below.
                *output = output.bare().clone();
                mentions.supply(name, output, self.serial);
            }
        }
        simulated_type.add_defaults_and_secret_marks(&mut self.live);
    }

    /// Copies the config into each output that stands for the whole object.
    fn repeat_config_in_outputs(&mut self, simulated_type: &SimulatedType) {
        let config = &self.live.config;
        let Value::Map(outputs) = &mut self.live.outputs else {
            return;
        };
        let names: Vec<_> = outputs.keys().map(str::to_owned).collect();
        for name in names {
            if !invent::is_whole_object(&simulated_type.outputs_schema["properties"][&name]) {
                continue;
            }
            let Some(output) = outputs.get_mut(&name) else {
                continue;
            };
            let secret_outputs = &simulated_type.description.secret_outputs;
            if !self.invented_fields.contains(&name) {
                update_shared_fields(output, config);
            } else if secret_outputs.contains(&FieldPath::key(&name)) {
                *output = Value::empty_map();
            } else {
                *output = config.clone();
            }
        }
    }
}

/// Updates the top-level fields that a real output shares with the config, and adds none.
fn update_shared_fields(output: &mut Value, config: &Value) {
    let (Value::Map(fields), Some(config)) = (output, config.as_map()) else {
        return;
    };
    for (key, value) in config.iter() {
        if let Some(field) = fields.get_mut(key) {
            lay_over(field, value);
        }
    }
}

/// Writes the config's fields into a live value, and keeps those that a server added beside them.
fn lay_over(live: &mut Value, config: &Value) {
    match (live, config) {
        (Value::Map(live), Value::Map(config)) => {
            for (key, value) in config.iter() {
                match live.get_mut(key) {
                    Some(field) => lay_over(field, value),
                    None => live.insert(key, value.clone()),
                }
            }
        }
        (live, _) => *live = config.clone(),
    }
}

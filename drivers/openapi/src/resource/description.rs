//! What the host is told about a type.

use std::collections::BTreeMap;
use std::time::Duration;

use caisson_json_api::life::Collection;
use caisson_json_api::recipe::{IdSource, OnChange, Read};
use caisson_json_api::wire::Api;
use caisson_sdk::{IdScope, TypeDescription, marks};
use serde_json::{Value, json};

use super::trace::REMOTE_ID;
use crate::definition::Definition;

pub(super) const ID_FIELD: &str = "id";
const USUAL_READ_LAG: Duration = Duration::from_secs(10);
/// An id with one of these in its name is made from the object's name, and changes with it.
const NAME_WORDS: [&str; 4] = ["slug", "name", "login", "path"];

impl Definition {
    pub(super) fn read_lag(&self) -> Duration {
        match self.read_lag_seconds {
            Some(seconds) => Duration::from_secs(seconds),
            None if self.recipe.read == Read::Never => Duration::ZERO,
            None => USUAL_READ_LAG,
        }
    }

    pub(super) fn is_looked_up_by_id(&self) -> bool {
        matches!(self.recipe.id, IdSource::Reply(_))
            && self.recipe.read != Read::Never
            && self.config_schema["properties"][ID_FIELD].is_null()
    }

    pub(super) fn description(&self) -> TypeDescription {
        // Nothing is sent here.
        let api = Api::new("", BTreeMap::new());
        let collection = self.collection(&api);
        let (config, outputs) = (self.config_schema.clone(), self.outputs_schema.clone());
        let mut description = TypeDescription::new(&self.name, config, outputs);
        description.summary = self.summary.clone();
        description.details = self.details.clone();
        description.stateful = self.is_stateful;
        description.upsert = collection.can_search();
        description.listable = self.recipe.list.is_some() && self.recipe.read != Read::Never;
        description.repeatable_create = self.is_create_repeatable || self.recipe.is_singleton;
        description.read_lag = self.read_lag();
        description.serial_group = self.serial_group.clone();
        description.unchecked = self.unchecked();

        let (mut scope, in_id) = (self.recipe.parameters.clone(), collection.id_names());
        scope.retain(|name| !in_id.contains(name));
        description.id_scope = IdScope::Fields(scope);

        if self.remote_id_field().is_some() {
            description.outputs_schema["x-server-id"] = REMOTE_ID.into();
        } else if matches!(self.recipe.id, IdSource::Reply(_)) {
            description.outputs_schema["x-server-id"] = ID_FIELD.into();
        }

        if self.is_looked_up_by_id() {
            description.config_schema["properties"][ID_FIELD] = json!({
                "type": ["string", "integer"],
                "description": "For a lookup only: the id of the object to find.",
            });
        }
        if let Some(name) = self.renaming_setting(collection) {
            description.config_schema["properties"][name]["x-renames"] = true.into();
            self.let_outputs_follow_the_name(&mut description.outputs_schema);
        }
        description
    }

    /// Returns the setting whose update gives the object another id.
    pub(super) fn renaming_setting(&self, collection: Collection) -> Option<String> {
        let mut names = match &self.recipe.id {
            IdSource::Settings(_) => collection.id_names(),
            IdSource::Reply(place) if NAME_WORDS.iter().any(|word| place.contains(word)) => {
                self.recipe.key.clone()
            }
            IdSource::Reply(_) => return None,
        };
        names.retain(|name| {
            self.config_schema["properties"][name].is_object()
                && collection.on_change(name) == OnChange::Update
        });
        names.pop()
    }

    fn let_outputs_follow_the_name(&self, schema: &mut Value) {
        for (name, output) in &self.outputs {
            let from = output.from.to_lowercase();
            let mut words = NAME_WORDS.iter().chain(&["url", "link"]);
            let keywords = schema
                .get_mut("properties")
                .and_then(|all| all.get_mut(name));
            if let (true, Some(Value::Object(keywords))) =
                (words.any(|it| from.contains(it)), keywords)
            {
                keywords.remove(marks::STABLE);
            }
        }
    }

    fn unchecked(&self) -> String {
        if self.recipe.read == Read::Never {
            return "No call reads these objects, so nothing about them is checked.".to_owned();
        }
        let mut hidden = Vec::new();
        for (name, rules) in &self.recipe.fields {
            let is_hidden = rules.write_only && !self.recipe.parameters.contains(name);
            if is_hidden && rules.on_change != OnChange::Ignore {
                hidden.push(format!("`{name}`"));
            }
        }
        let usual = "Fields that the config does not set are not compared";
        if hidden.is_empty() {
            return format!("{usual}, nor are secrets that the server hides.");
        }
        format!(
            "{usual}, nor are secrets that the server hides, and no read shows {}.",
            hidden.join(", ")
        )
    }
}

//! Gathers a type's settings from its calls, and writes the schema of its config.

use std::collections::BTreeMap;

use caisson_json_api::recipe::{Field, FieldPath, OnChange};
use caisson_json_api::wire::field;
use caisson_sdk::marks;
use serde_json::{Map, Value, json};

use super::identity::Identity;
use super::step::{Input, Role};
use super::steps::Steps;
use super::{names, schemas};

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Need {
    Optional,
    /// An import may leave the setting out.
    ToCreate,
    Always,
}

pub(super) struct Setting {
    pub schema: Value,
    pub need: Need,
    pub is_parameter: bool,
    /// The document says that the server assumes this.
    pub default: Option<Value>,
    /// The first call that sends the setting has it here in its body.
    pub place: Option<FieldPath>,
}

pub(super) struct Settings {
    pub by_name: BTreeMap<String, Setting>,
    /// This has what is particular about settings, and about the fields inside them.
    pub fields: BTreeMap<FieldPath, Field>,
}

impl Settings {
    pub(super) fn gather(steps: &Steps, identity: &Identity, key: &[String]) -> Self {
        let mut settings = Self {
            by_name: BTreeMap::new(),
            fields: BTreeMap::new(),
        };
        for step in steps.writes() {
            for input in &step.inputs {
                let setting = settings.add(input);
                let is_servers = names::is_creation_time(&input.name);
                if step.role == Role::Create && input.is_required && !is_servers {
                    // A server that has a default does not really need the field.
                    if setting.default.is_none() {
                        setting.need = Need::ToCreate;
                    }
                }
            }
        }
        for step in steps.all() {
            let mut inputs = step.placeholders.clone();
            inputs.retain(|it| it.name != "id" && !identity.fields.contains(&it.name));
            // What only a read or a delete takes says where the object is.
            for input in &step.inputs {
                if !settings.by_name.contains_key(&input.name) {
                    inputs.push(input.clone());
                }
            }
            for input in inputs {
                let setting = settings.add(&input);
                setting.is_parameter = true;
                if input.is_required {
                    setting.need = Need::Always;
                }
            }
        }
        let in_id = identity.settings();
        for (name, setting) in &mut settings.by_name {
            let is_required_key = key.contains(name) && setting.need == Need::ToCreate;
            if in_id.contains(name) || identity.fields.contains(name) || is_required_key {
                setting.need = Need::Always;
            }
        }
        settings
    }

    fn add(&mut self, input: &Input) -> &mut Setting {
        let setting = self.by_name.entry(input.name.clone());
        let setting = setting.or_insert_with(|| Setting {
            schema: input.schema.clone(),
            need: Need::Optional,
            is_parameter: false,
            default: input
                .schema
                .get("default")
                .filter(|it| !it.is_null())
                .cloned(),
            place: (!input.is_in_query).then(|| input.place.clone()),
        });
        schemas::add_missing(&mut setting.schema, &input.schema);
        // An update may allow a state that a new object cannot have.
        if let (Some(Value::Array(allowed)), Value::Array(more)) =
            (setting.schema.get_mut("enum"), &input.schema["enum"])
        {
            for value in more {
                if !allowed.contains(value) {
                    allowed.push(value.clone());
                }
            }
        }
        setting
    }

    pub(super) fn field(&mut self, path: &str) -> &mut Field {
        self.fields.entry(path.to_owned()).or_default()
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.by_name.keys().map(String::as_str).collect()
    }

    pub(super) fn parameters(&self) -> Vec<String> {
        let parameters = self.by_name.iter().filter(|(_, it)| it.is_parameter);
        parameters.map(|(name, _)| name.clone()).collect()
    }

    /// Returns the paths of the fields for which `is_wanted` holds.
    pub(super) fn paths_where(&self, is_wanted: impl Fn(&Field) -> bool) -> Vec<String> {
        let fields = self.fields.iter().filter(|(_, it)| is_wanted(it));
        fields.map(|(path, _)| path.clone()).collect()
    }

    /// Turns the document's schemas into those of a config, before an overlay corrects them.
    pub(super) fn tidy_schemas(&mut self) {
        for setting in self.by_name.values_mut() {
            tidy(&mut setting.schema);
        }
    }

    pub(super) fn config_schema(&self, summary: &str, identity: &Identity) -> Value {
        let in_id = identity.settings();
        let mut properties = Map::new();
        let (mut required, mut required_to_create) = (Vec::new(), Vec::new());
        for (name, setting) in &self.by_name {
            let mut schema = setting.schema.clone();
            schemas::walk(name, &mut schema, &mut |path, schema| {
                write_marks(path, schema, self.fields.get(path));
            });
            let is_scope = setting.is_parameter && !in_id.contains(name);
            schemas::set_mark(&mut schema, marks::ID_SCOPE, is_scope);
            match setting.need {
                _ if !schema["default"].is_null() => {}
                Need::Always => required.push(name.clone()),
                Need::ToCreate => required_to_create.push(name.clone()),
                Need::Optional => {}
            }
            properties.insert(name.clone(), schema);
        }
        let mut schema = json!({
            "type": "object",
            "description": summary,
            "properties": properties,
            "additionalProperties": false,
        });
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        if !required_to_create.is_empty() {
            schema[marks::REQUIRED_TO_CREATE] = required_to_create.into();
        }
        schema
    }
}

fn write_marks(path: &str, schema: &mut Value, field: Option<&Field>) {
    let plain = Field::default();
    let field = field.unwrap_or(&plain);
    schemas::set_mark(schema, marks::SECRET, field.secret);
    schemas::set_mark(schema, marks::UNORDERED, field.unordered);
    schemas::set_mark(
        schema,
        marks::FORCE_NEW,
        field.on_change == OnChange::Replace,
    );
    // The SDK would move this mark from inside a list up to the whole list.
    schemas::set_mark(
        schema,
        marks::WRITE_ONLY,
        field.write_only && !path.contains("[]"),
    );
}

fn mention_default(schema: &mut Value, default: &Value) {
    let description = schemas::description(schema).trim_end_matches(['.', ' ', '\n']);
    let Some(text) = field::text(default).filter(|it| !it.is_empty()) else {
        return;
    };
    if description.is_empty() {
        schema["description"] = format!("The server's default is `{text}`.").into();
    } else if !names::mentions(description, &["default", "defaults"]) {
        schema["description"] = format!("{description}. The server's default is `{text}`.").into();
    }
}

fn tidy(schema: &mut Value) {
    if !schema.is_object() {
        return;
    }
    // The SDK would fill a default in, and the driver would then send and compare a value that
    // nobody asked for.
    if let Some(default) = schemas::remove(schema, "default") {
        mention_default(schema, &default);
    }
    let mut required = schema["required"].as_array().cloned().unwrap_or_default();
    required
        .retain(|it| schema["properties"][it.as_str().unwrap_or_default()]["default"].is_null());
    schemas::remove(schema, "required");
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    if schemas::has_properties(schema) && schema["additionalProperties"].is_null() {
        schema["additionalProperties"] = false.into();
    }
    for (_, property) in schemas::properties_mut(schema) {
        tidy(property);
    }
    for keyword in ["items", "additionalProperties"] {
        if let Some(inner) = schema.get_mut(keyword) {
            tidy(inner);
        }
    }
}

//! The schema that a stack's `inputs` make for its `values`.

use caisson_model::{Diagnostic, FieldPath, Map, Segment, Value};
use caisson_syntax::{Entry, Node};
use serde_json::{Value as Json, json};

use super::compiled::Schema;
use super::violation::Violation;

pub(crate) struct InputsSchema {
    json: Json,
    compiled: Schema,
}

impl InputsSchema {
    /// `inputs` is the map under that key. Fails if a schema is malformed, or refuses its default.
    pub(crate) fn compile(inputs: &Node) -> Result<Self, Vec<Diagnostic>> {
        let mut mistakes = Vec::new();
        for input in inputs.entries().unwrap_or_default() {
            if let Err(mistake) = check_declaration(input) {
                mistakes.push(mistake);
            }
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        Self::of(values_schema(inputs, &Value::Null).to_revealed_json())
            .map_err(|reason| vec![unusable("`inputs`", &reason).at(inputs.span())])
    }

    fn of(json: Json) -> Result<Self, String> {
        let compiled = Schema::compile_strictly(&json.to_string())?;
        Ok(Self { json, compiled })
    }

    /// An unknown leaf satisfies anything.
    pub(crate) fn check(&self, values: &Value) -> Vec<Violation> {
        let mut values = values.clone();
        remove_unset_fields(&mut values, &self.json);
        self.compiled.check(&values)
    }
}

/// Returns one JSON Schema for the whole of `values`. Unless `stand_in` is null, it becomes the
/// default of each input that has none.
pub(crate) fn values_schema(inputs: &Node, stand_in: &Value) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for input in inputs.entries().unwrap_or_default() {
        let mut schema = input.value.to_template().tree;
        if input.value.get("default").is_none() {
            required.push(input.name());
            if *stand_in != Value::Null {
                schema.set(&FieldPath::key("default").0, stand_in.clone());
            }
        }
        properties.insert(input.name(), schema);
    }
    let mut schema = Value::from(json!({
        "type": "object",
        "additionalProperties": false,
        "required": required,
    }));
    schema.set(&FieldPath::key("properties").0, Value::Map(properties));
    schema
}

/// Returns whether a path under `values` leads into a secret input, or to something that holds one.
pub(crate) fn touches_secret(inputs: &Node, path: &FieldPath) -> bool {
    let Some((Segment::Key(name), deeper)) = path.0.split_first() else {
        return has_secret_within(inputs);
    };
    let mut schema = inputs.get(name);
    for segment in deeper {
        let Some(outer) = schema.filter(|outer| !is_secret(outer)) else {
            break;
        };
        schema = match segment {
            Segment::Key(key) => outer
                .get_path(&["properties", key])
                .or(outer.get("additionalProperties")),
            Segment::Index(_) | Segment::Keyed(..) => outer.get("items"),
        };
    }
    schema.is_some_and(has_secret_within)
}

fn is_secret(schema: &Node) -> bool {
    let flag = schema.get("secret");
    flag.is_some_and(|flag| flag.to_template().tree == Value::Bool(true))
}

fn has_secret_within(schema: &Node) -> bool {
    let mut parts = schema.entries().unwrap_or_default().iter();
    is_secret(schema) || parts.any(|part| has_secret_within(&part.value))
}

fn check_declaration(input: &Entry) -> Result<(), Diagnostic> {
    let name = input.name();
    let json = input.value.to_template().tree.to_revealed_json();
    let schema = InputsSchema::of(json).map_err(|reason| {
        unusable(&format!("the schema of `{name}`"), &reason).at(input.value.span())
    })?;
    let Some(default) = input.value.get("default").filter(|node| !node.is_null()) else {
        return Ok(());
    };
    let mut value = default.to_template().tree;
    remove_unset_fields(&mut value, &schema.json);
    // The defaults of its fields may supply what this one leaves out.
    let Some(violation) = schema.compiled.check_partial(&value).into_iter().next() else {
        return Ok(());
    };
    let message = format!("the default of `{name}` is wrong: {}", violation.message);
    let mut mistake = Diagnostic::error(message).at(default.span());
    mistake.help = violation.help;
    Err(mistake)
}

fn unusable(what: &str, reason: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} cannot be used: {reason}"))
        .help("write JSON Schema 2020-12; a pattern cannot look around or refer back")
}

/// `default: null` makes a field optional, whatever its type. So such a null is not checked.
fn remove_unset_fields(value: &mut Value, schema: &Json) {
    match value {
        Value::List(items) => {
            for item in items {
                remove_unset_fields(item, &schema["items"]);
            }
        }
        Value::Map(map) => {
            let keys: Vec<String> = map.keys().map(str::to_owned).collect();
            for key in keys {
                let declared = schema["properties"].get(&key);
                let field_schema = declared.unwrap_or(&schema["additionalProperties"]);
                let is_optional = field_schema.get("default") == Some(&Json::Null);
                match map.get_mut(&key) {
                    Some(field) if is_optional && *field.bare() == Value::Null => {
                        map.remove(&key);
                    }
                    Some(field) => remove_unset_fields(field, field_schema),
                    None => {}
                }
            }
        }
        _ => {}
    }
}

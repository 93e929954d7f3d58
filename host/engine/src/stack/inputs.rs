//! The `inputs` and `checks` keys, with which a stack says what it accepts.

use caisson_model::{Diagnostic, Value};
use caisson_syntax::{Entry, Node};

use super::keys;
use super::loader::Loader;
use super::model::CheckBlock;

const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];

/// Other tools' words for those types.
const TYPE_SYNONYMS: [(&str, &str); 9] = [
    ("str", "string"),
    ("int", "integer"),
    ("float", "number"),
    ("bool", "boolean"),
    ("list", "array"),
    ("set", "array"),
    ("tuple", "array"),
    ("map", "object"),
    ("dict", "object"),
];

/// A validator passes over a keyword that it does not know, so a misspelt one would check nothing.
const KEYWORDS: [&str; 41] = [
    "type",
    "description",
    "default",
    "secret",
    "enum",
    "const",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "items",
    "prefixItems",
    "contains",
    "minContains",
    "maxContains",
    "minItems",
    "maxItems",
    "uniqueItems",
    "properties",
    "required",
    "additionalProperties",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "format",
    "title",
    "examples",
    "$comment",
];

/// Whether `default` and `secret` have an effect in a part of a schema.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// The part is an input, or is reached through `properties`, `items` and
    /// `additionalProperties`. So it certainly applies to its value.
    Certain,
    Conditional,
}

impl Loader<'_> {
    /// Returns the map under `inputs`, unless it is absent or has a mistake.
    pub(super) fn declared_inputs(&mut self, node: Option<&Node>) -> Option<Node> {
        let node = node?;
        let errors_before = self.mistakes.error_count;
        let mut inputs = Vec::new();
        for entry in self.mistakes.map(Some(node), "`inputs`") {
            if entry.value.is_null() {
                // A bare name takes any value.
                inputs.push(Entry::new(entry.key.clone(), entry.key.with_entries([])));
                continue;
            }
            self.check_schema(&entry.value, Position::Certain);
            inputs.push(entry.clone());
        }
        (self.mistakes.error_count == errors_before).then(|| node.with_entries(inputs))
    }

    pub(super) fn checks(&mut self, node: Option<&Node>) -> Vec<CheckBlock> {
        const FORM: &str = "write `{ assert: '${values.replicas > 0}', message: TEXT }`";
        let mut checks = Vec::new();
        for item in self.mistakes.list(node, "`checks`") {
            if !self.mistakes.check_keys(item, "a check", keys::CHECK) {
                continue;
            }
            let Some(assertion) = self.mistakes.required(item, item, "assert", FORM) else {
                continue;
            };
            if assertion.text().is_none() || !assertion.has_expression() {
                let message = "`assert` must be a condition inside `${}`";
                self.mistakes.error(assertion, message, FORM);
                continue;
            }
            checks.push(CheckBlock {
                assertion: assertion.clone(),
                message: item.get("message").filter(|node| !node.is_null()).cloned(),
            });
        }
        checks
    }

    fn check_schema(&mut self, schema: &Node, position: Position) {
        let Some(entries) = schema.entries() else {
            let help = "write a JSON Schema, such as `{ type: string, default: small }`";
            self.mistakes.error(schema, "this is not a schema", help);
            return;
        };
        for entry in entries {
            let value = &entry.value;
            match entry.name() {
                "type" => self.check_types(value),
                "default" | "secret" if position == Position::Conditional => {
                    let message = format!("`{}` has no effect here", entry.name());
                    let help = "move it to the input itself, or to a field under `properties`";
                    self.mistakes.error(&entry.key, message, help);
                }
                "default" if value.has_expression() => {
                    let help = "leave `default` out, and compute the value under `values`";
                    self.mistakes
                        .error(value, "`default` cannot hold an expression", help);
                }
                "default" => self.warn_of_leading_zeros(value),
                "secret" if !is_boolean(value) => {
                    self.mistakes
                        .error(value, "`secret` must be a boolean", "write `true`");
                }
                "required" if value.items().is_none() => {
                    let help = "an input is required unless it has a `default`; for a map, list \
                                the keys that it must have";
                    self.mistakes
                        .error(value, "`required` must be a list", help);
                }
                name if KEYWORDS.contains(&name) => self.check_inner_schemas(entry, position),
                name if keys::is_extension(name) => {}
                _ => self
                    .mistakes
                    .unknown_key(entry, "an input's schema", &KEYWORDS),
            }
        }
    }

    fn check_inner_schemas(&mut self, entry: &Entry, outer: Position) {
        let (keyword, value) = (entry.name(), &entry.value);
        let what = format!("`{keyword}`");
        let schemas: Vec<&Node> = match keyword {
            "properties" | "patternProperties" => {
                let fields = self.mistakes.map(Some(value), &what);
                fields.iter().map(|field| &field.value).collect()
            }
            "prefixItems" | "allOf" | "anyOf" | "oneOf" => {
                self.mistakes.list(Some(value), &what).iter().collect()
            }
            "items"
            | "additionalProperties"
            | "contains"
            | "propertyNames"
            | "not"
            | "if"
            | "then"
            | "else" => vec![value],
            _ => return,
        };
        let position = match keyword {
            "properties" | "items" | "additionalProperties" => outer,
            _ => Position::Conditional,
        };
        for schema in schemas {
            if !is_boolean(schema) {
                self.check_schema(schema, position);
            }
        }
    }

    fn check_types(&mut self, node: &Node) {
        for name in node.items().unwrap_or(std::slice::from_ref(node)) {
            let written = name.text().unwrap_or_default();
            if name.is_null() {
                let help = "write \"null\" in quotes, or name another type";
                self.mistakes.error(name, "this is not a type", help);
            } else if !TYPES.contains(&written) {
                self.mistakes.add(unknown_type(written).at(name.span()));
            }
        }
    }
}

fn unknown_type(written: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("there is no type `{written}`"));
    // Terraform writes `list(string)`.
    let outer_type = written.split('(').next().unwrap_or_default();
    for (theirs, ours) in TYPE_SYNONYMS {
        if outer_type == theirs {
            return error.help(format!("did you mean `{ours}`?"));
        }
    }
    error.suggest(written, TYPES)
}

fn is_boolean(node: &Node) -> bool {
    matches!(node.to_template().tree, Value::Bool(_))
}

//! The JSON Schemas that drivers give for configs and outputs.

mod editor;
mod guard;
mod shape;
#[cfg(test)]
mod tests;
mod wording;

use std::sync::OnceLock;

use caisson_model::{Diagnostic, FieldPath, Value};
use jsonschema::{PatternOptions, Validator};
use serde_json::Value as Json;

use crate::stack::{LeadingZero, Node};
pub use editor::{EditorSchema, editor_schema};
use shape::Shape;
use wording::Wording;

/// The most memory that one compiled `pattern` may take.
const PATTERN_BYTES: usize = 2 << 20;

pub(crate) struct Schema {
    json: Json,
    /// Whether checking a value could take more than a pass over it for each part of the schema.
    can_multiply: bool,
    /// Built at first use, since a stack uses few of its drivers' types.
    validator: OnceLock<Result<Validator, String>>,
    fields: Vec<(String, Value)>,
}

/// Its text never holds a secret.
pub(crate) struct Violation {
    pub path: FieldPath,
    /// The fault is the last key of the path, not its value.
    pub at_key: bool,
    pub message: String,
    pub help: Option<String>,
}

impl Violation {
    fn without_secret_keys(mut self, value: &Value) -> Self {
        let masked = value.masked_path(&self.path.0);
        if masked != self.path {
            self.message = self
                .message
                .replace(&format!("`{}`", self.path), &format!("`{masked}`"));
            self.path = masked;
        }
        self
    }
}

impl Schema {
    /// The text is a stranger's: nothing is fetched, and no schema may hang or overflow the host.
    /// A fault in a keyword shows later, as the one violation of every check.
    pub(crate) fn compile(text: &str) -> Result<Self, String> {
        let json = guard::parse(text)?;
        let can_multiply = guard::inspect(&json)?;
        let fields = Shape::of(&json).fields();
        Ok(Self {
            json,
            can_multiply,
            validator: OnceLock::new(),
            fields,
        })
    }

    /// Where the schema wants a string and `node` has a bare scalar (`0644`, `1.10`, `true`),
    /// puts its spelling into `tree`, which was made from `node`.
    pub(crate) fn keep_spelling(&self, node: &Node, tree: &mut Value) {
        Shape::of(&self.json).keep_spelling(node, tree);
    }

    /// What there is to say about a number such as `0400` in a config. A field for text keeps the
    /// spelling, and a field for a number reads it as YAML 1.2 does. Where either would do, nothing
    /// tells what was meant.
    pub(crate) fn judge_leading_zero(&self, zero: &LeadingZero<'_>) -> Option<Diagnostic> {
        let shape = Shape::of(&self.json).at(&zero.path.0);
        match (shape.takes_integer(), shape.takes_text()) {
            (true, true) => Some(zero.refusal()),
            (true, false) => Some(zero.warning()),
            (false, _) => None,
        }
    }

    /// Turns `"8080"` and `yes` into the number or boolean that is wanted, and a number or boolean
    /// into the string. Drops a `null` given for a declared field that cannot be null. Keeps marks.
    pub(crate) fn coerce(&self, value: &mut Value) {
        Shape::of(&self.json).coerce(value);
    }

    /// An unknown leaf satisfies anything.
    pub(crate) fn check(&self, value: &Value) -> Vec<Violation> {
        self.violations(&Wording {
            schema: &self.json,
            value,
            partial: false,
        })
    }

    /// The same, but no top-level field is required: for lookups and for outputs known in part.
    pub(crate) fn check_partial(&self, value: &Value) -> Vec<Violation> {
        self.violations(&Wording {
            schema: &self.json,
            value,
            partial: true,
        })
    }

    /// The top-level fields, each with its default or `Null`.
    pub(crate) fn fields(&self) -> &[(String, Value)] {
        &self.fields
    }

    fn violations(&self, wording: &Wording<'_>) -> Vec<Violation> {
        let unusable = |reason: &str| {
            let message = format!("the driver's schema cannot be used: {reason}");
            let help = Some("this is a fault in the driver".to_owned());
            vec![Violation {
                path: FieldPath::default(),
                at_key: false,
                message,
                help,
            }]
        };
        let instance = wording.value.to_revealed_json();
        if self.can_multiply && !guard::is_affordable(&self.json, &instance) {
            return unusable("its references multiply without bound");
        }
        match self.validator.get_or_init(|| self.build()) {
            Ok(validator) if validator.is_valid(&instance) => Vec::new(),
            Ok(validator) => {
                let violations = wording.violations(validator.iter_errors(&instance));
                violations
                    .into_iter()
                    .map(|violation| violation.without_secret_keys(wording.value))
                    .collect()
            }
            Err(reason) => unusable(reason),
        }
    }

    fn build(&self) -> Result<Validator, String> {
        let patterns = PatternOptions::regex().size_limit(PATTERN_BYTES);
        let options = jsonschema::options()
            .offline()
            .with_pattern_options(patterns);
        options
            .build(&self.json)
            .map_err(|error| format!("at `{}`: {}", error.instance_path(), error.masked()))
    }
}

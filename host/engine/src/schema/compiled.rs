//! A driver's schema, ready to convert and check values.

use std::cell::OnceCell;

use caisson_model::{Diagnostic, FieldPath, Value};
use caisson_syntax::Node;
use jsonschema::Validator;
use serde_json::Value as Json;

use super::guard;
use super::patterns::{build_strict_validator, build_validator, without_unrunnable_patterns};
use super::shape::Shape;
use super::violation::Violation;
use super::wording::Wording;
use crate::stack::leading_zeros::LeadingZero;

pub(crate) struct Schema {
    json: Json,
    /// Checking a value could take more than one pass over it for each part of the schema.
    can_multiply: bool,
    /// This is built at first use, since a stack uses few of its drivers' types.
    checker: OnceCell<Result<Checker, String>>,
    fields: Vec<(String, Value)>,
}

struct Checker {
    validator: Validator,
    /// The schema that the validator was built from, if patterns had to be taken out of it.
    loosened: Option<Json>,
}

impl Schema {
    /// The text is a stranger's, so nothing is fetched, and no schema may hang or overflow the
    /// host. A fault in a keyword shows later, as the one violation of every check.
    pub(crate) fn compile(text: &str) -> Result<Self, String> {
        let json = guard::parse(text)?;
        let can_multiply = guard::inspect(&json)?;
        let fields = Shape::of(&json).fields();
        Ok(Self {
            json,
            can_multiply,
            checker: OnceCell::new(),
            fields,
        })
    }

    /// Compiles a schema whose author is there to mend it. So a fault in a keyword is an error now,
    /// no pattern is skipped, and `format` is checked.
    pub(super) fn compile_strictly(text: &str) -> Result<Self, String> {
        let mut schema = Self::compile(text)?;
        let checker = Checker {
            validator: build_strict_validator(&schema.json)?,
            loosened: None,
        };
        schema.checker = OnceCell::from(Ok(checker));
        Ok(schema)
    }

    /// Wherever the schema wants a string and `node` has a bare scalar (`0644`, `1.10`, `true`),
    /// puts its spelling into `tree`, which was made from `node`.
    pub(crate) fn keep_spelling(&self, node: &Node, tree: &mut Value) {
        Shape::of(&self.json).keep_spelling(node, tree);
    }

    /// Returns what there is to say about a number such as `0400` in a config. A field for text
    /// keeps the spelling, and a field for a number reads it as YAML 1.2 does. Where either would
    /// do, nothing tells what was meant.
    pub(crate) fn judge_leading_zero(&self, zero: &LeadingZero<'_>) -> Option<Diagnostic> {
        let shape = Shape::of(&self.json).at(&zero.path.0);
        if !shape.takes_integer() {
            None
        } else if shape.takes_text() {
            Some(zero.refusal())
        } else {
            Some(zero.warning())
        }
    }

    /// Turns `"8080"` and `yes` into the number or boolean that is wanted, and a number or boolean
    /// into the string. It drops a `null` that is given for a field which cannot be null, and keeps
    /// all marks.
    pub(crate) fn coerce(&self, value: &mut Value) {
        Shape::of(&self.json).coerce(value);
    }

    /// Checks a whole config. An unknown leaf satisfies anything.
    pub(crate) fn check(&self, value: &Value) -> Vec<Violation> {
        self.violations(Wording {
            schema: &self.json,
            value,
            partial: false,
        })
    }

    /// Checks a value in which no top-level field is required, such as the arguments of a lookup.
    pub(crate) fn check_partial(&self, value: &Value) -> Vec<Violation> {
        self.violations(Wording {
            schema: &self.json,
            value,
            partial: true,
        })
    }

    pub(crate) fn json(&self) -> &Json {
        &self.json
    }

    /// Returns the top-level fields, each with its default or `Null`.
    pub(crate) fn fields(&self) -> &[(String, Value)] {
        &self.fields
    }

    fn violations<'s>(&'s self, mut wording: Wording<'s>) -> Vec<Violation> {
        let instance = wording.value.to_revealed_json();
        if self.can_multiply && !guard::is_affordable(&self.json, &instance) {
            return vec![unusable_schema("its references multiply without bound")];
        }
        let checker = match self.checker.get_or_init(|| Checker::build(&self.json)) {
            Ok(checker) => checker,
            Err(reason) => return vec![unusable_schema(reason)],
        };
        if checker.validator.is_valid(&instance) {
            return Vec::new();
        }
        if let Some(loosened) = &checker.loosened {
            wording.schema = loosened;
        }
        let violations = wording.violations(checker.validator.iter_errors(&instance));
        violations
            .into_iter()
            .map(|violation| violation.without_secret_keys(wording.value))
            .collect()
    }
}

impl Checker {
    fn build(schema: &Json) -> Result<Self, String> {
        if let Ok(validator) = build_validator(schema) {
            return Ok(Self {
                validator,
                loosened: None,
            });
        }
        let loosened = without_unrunnable_patterns(schema);
        Ok(Self {
            validator: build_validator(&loosened)?,
            loosened: Some(loosened),
        })
    }
}

fn unusable_schema(reason: &str) -> Violation {
    Violation {
        path: FieldPath::default(),
        at_key: false,
        message: format!("the driver's schema cannot be used: {reason}"),
        help: Some("this is a fault in the driver".to_owned()),
    }
}

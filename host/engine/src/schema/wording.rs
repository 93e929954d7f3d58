//! Puts the validator's findings in plain words. No message quotes the value, which may be secret.

use caisson_model::{Diagnostic, FieldPath, Segment, Value, nearest};
use jsonschema::error::{TypeKind, ValidationErrorKind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value as Json;

use super::violation::Violation;

const MOST_VIOLATIONS: usize = 100;

pub(super) struct Wording<'a> {
    pub schema: &'a Json,
    pub value: &'a Value,
    /// No top-level field is required.
    pub partial: bool,
}

type Branches = [Vec<ValidationError<'static>>];

impl<'a> Wording<'a> {
    pub(super) fn violations<'e>(
        &self,
        errors: impl Iterator<Item = ValidationError<'e>>,
    ) -> Vec<Violation> {
        let mut all: Vec<_> = errors
            .flat_map(|error| self.explain(&error))
            .take(MOST_VIOLATIONS)
            .collect();
        all.sort_by(|a, b| (&a.path, &a.message).cmp(&(&b.path, &b.message)));
        all.dedup_by(|a, b| a.path == b.path && a.message == b.message);
        all
    }

    /// Returns the path and the value that an error is about.
    fn subject(&self, error: &ValidationError<'_>) -> (FieldPath, &'a Value) {
        let (mut path, mut value) = (FieldPath::default(), self.value);
        for token in error.instance_path().as_str().split('/').skip(1) {
            let segment = match (value, token.parse()) {
                (Value::List(_), Ok(index)) => Segment::Index(index),
                _ => Segment::Key(token.replace("~1", "/").replace("~0", "~")),
            };
            let Some(child) = value.child(&segment) else {
                break;
            };
            path.0.push(segment);
            value = child;
        }
        (path, value)
    }

    /// Returns whether the error may go away once more is known.
    fn is_excused(&self, error: &ValidationError<'_>) -> bool {
        let (path, value) = self.subject(error);
        let is_partial = self.partial && path.0.is_empty();
        let route = error.evaluation_path().as_str();
        let is_conditional = route.contains("/then/") || route.contains("/else/");
        match error.kind() {
            ValidationErrorKind::FalseSchema if !is_conditional => false,
            _ if *value.bare() == Value::Unknown => true,
            _ if is_conditional && (self.partial || self.value.has_unknown()) => true,
            ValidationErrorKind::Required { .. } | ValidationErrorKind::MinProperties { .. } => {
                is_partial
            }
            ValidationErrorKind::AnyOf { context }
            | ValidationErrorKind::OneOfNotValid { context } => context
                .iter()
                .any(|branch| branch.iter().all(|error| self.is_excused(error))),
            // An unknown may turn out null, and so count as not set.
            ValidationErrorKind::OneOfMultipleValid { .. } | ValidationErrorKind::Not { .. } => {
                value.has_unknown()
            }
            ValidationErrorKind::Enum { .. }
            | ValidationErrorKind::Constant { .. }
            | ValidationErrorKind::UniqueItems => value.has_unknown(),
            ValidationErrorKind::Contains
            | ValidationErrorKind::MinContains { .. }
            | ValidationErrorKind::MaxContains { .. } => value.has_unknown(),
            ValidationErrorKind::UnevaluatedProperties { .. }
            | ValidationErrorKind::UnevaluatedItems { .. } => value.has_unknown(),
            _ => false,
        }
    }

    fn explain(&self, error: &ValidationError<'_>) -> Vec<Violation> {
        if self.is_excused(error) {
            return Vec::new();
        }
        let (path, value) = self.subject(error);
        match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected }
            | ValidationErrorKind::UnevaluatedProperties { unexpected } => unexpected
                .iter()
                .map(|key| unknown_field(&path, key, self.declared_beside(error)))
                .collect(),
            ValidationErrorKind::Required { property } => {
                self.missing_field(error, property.as_str().unwrap_or_default())
            }
            ValidationErrorKind::AnyOf { context }
            | ValidationErrorKind::OneOfNotValid { context } => self.no_branch_fits(error, context),
            ValidationErrorKind::OneOfMultipleValid { .. } => self.several_branches_fit(error),
            ValidationErrorKind::Enum { options } => vec![not_a_choice(
                path,
                value,
                options.as_array().into_iter().flatten(),
            )],
            ValidationErrorKind::Type { kind } => {
                let mut violation = wrong_type(path, value, types(kind));
                violation.help = self.how_to_list_entries(error, value).or(violation.help);
                vec![violation]
            }
            ValidationErrorKind::FalseSchema => vec![Violation {
                at_key: true,
                ..violation(path, "is not allowed here")
            }],
            ValidationErrorKind::PropertyNames { error } => {
                let path = path.join(Segment::Key(
                    error.instance().as_str().unwrap_or_default().to_owned(),
                ));
                vec![Violation {
                    at_key: true,
                    ..violation(path, &format!("is a key that {}", rule(error.kind())))
                }]
            }
            // A pattern tells few people what to write.
            kind @ ValidationErrorKind::Pattern { .. } => {
                vec![Violation {
                    help: opening(self.beside(error, "description")),
                    ..violation(path, &rule(kind))
                }]
            }
            other => vec![violation(path, &rule(other))],
        }
    }

    fn missing_field(&self, error: &ValidationError<'_>, name: &str) -> Vec<Violation> {
        let (path, value) = self.subject(error);
        // If the field is only misspelt, the error about the unknown key says all that is needed.
        if self.beside(error, "additionalProperties") == Some(&Json::Bool(false)) {
            let declared = self.declared_beside(error);
            for key in value.as_map().into_iter().flat_map(|map| map.keys()) {
                if !declared.contains(&key) && nearest(key, [name]).is_some() {
                    return Vec::new();
                }
            }
        }
        let properties = self.beside(error, "properties");
        let description = properties.and_then(|all| all.get(name)?.get("description"));
        vec![Violation {
            help: opening(description),
            at_key: true,
            ..violation(path.join(Segment::Key(name.to_owned())), "is required")
        }]
    }

    fn several_branches_fit(&self, error: &ValidationError<'_>) -> Vec<Violation> {
        let (path, value) = self.subject(error);
        // A value that is no map lacks no field, and its type is reported.
        let wants_map = self
            .beside(error, "type")
            .is_some_and(|wanted| wanted == "object");
        if wants_map && value.as_map().is_none() {
            return Vec::new();
        }
        let mut given = Vec::new();
        let branches = self.beside(error, "oneOf").and_then(Json::as_array);
        for branch in branches.into_iter().flatten() {
            for key in branch["required"].as_array().into_iter().flatten() {
                if let Some(key) = key.as_str()
                    && value.field(key).is_some()
                {
                    given.push(key);
                }
            }
        }
        if given.len() < 2 {
            return vec![violation(
                path,
                "fits more than one of the forms that it may have",
            )];
        }
        vec![violation(
            path,
            &format!("takes only one of {}", listed(given, "and")),
        )]
    }

    /// Returns another keyword of the schema that raised the error.
    fn beside(&self, error: &ValidationError<'_>, keyword: &str) -> Option<&'a Json> {
        self.schema
            .pointer(error.schema_path().as_str().rsplit_once('/')?.0)?
            .get(keyword)
    }

    /// Tags and the like are often written as a map where a list of keys and values is wanted.
    fn how_to_list_entries(&self, error: &ValidationError<'_>, value: &Value) -> Option<String> {
        let written = value.as_map()?;
        let mut items = self.beside(error, "items")?;
        if let Some(reference) = items["$ref"].as_str() {
            items = self.schema.pointer(reference.strip_prefix('#')?)?;
        }
        let names = || {
            items["properties"]
                .as_object()
                .into_iter()
                .flat_map(|all| all.keys())
        };
        let key = names().find(|name| name.eq_ignore_ascii_case("key"))?;
        let value = names().find(|name| name.eq_ignore_ascii_case("value"))?;
        if written.get(key).is_some() {
            return None;
        }
        Some(format!(
            "write it as `[{{ {key}: …, {value}: … }}]`, with one element for each entry"
        ))
    }

    fn declared_beside(&self, error: &ValidationError<'_>) -> Vec<&'a str> {
        let properties = self.beside(error, "properties").and_then(Json::as_object);
        properties
            .into_iter()
            .flat_map(|all| all.keys())
            .map(String::as_str)
            .collect()
    }

    /// Names the alternatives where they are simple, and else the faults of the nearest one.
    fn no_branch_fits(&self, error: &ValidationError<'_>, branches: &Branches) -> Vec<Violation> {
        let (path, value) = self.subject(error);
        let here = |each: &&ValidationError<'_>| {
            each.instance_path().as_str() == error.instance_path().as_str()
        };
        let (mut wanted, mut choices, mut fields, mut candidates) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for branch in branches {
            let own: Vec<_> = branch
                .iter()
                .filter(here)
                .map(ValidationError::kind)
                .collect();
            let choices_before = choices.len();
            for kind in &own {
                match kind {
                    ValidationErrorKind::Constant { expected_value } => {
                        choices.push(&**expected_value)
                    }
                    ValidationErrorKind::Enum { options } => {
                        choices.extend(options.as_array().into_iter().flatten())
                    }
                    ValidationErrorKind::Type { kind } => wanted.extend(types(kind)),
                    ValidationErrorKind::Required { property } if branch.len() == 1 => {
                        fields.extend(property.as_str())
                    }
                    _ => {}
                }
            }
            if choices.len() == choices_before
                && !own
                    .iter()
                    .any(|kind| matches!(kind, ValidationErrorKind::Type { .. }))
            {
                candidates.push(branch);
            }
        }
        match candidates.iter().min_by_key(|branch| branch.len()) {
            Some(_) if fields.len() > 1 && fields.len() == candidates.len() => {
                vec![violation(path, &format!("needs {}", listed(fields, "or")))]
            }
            Some(nearest) => nearest
                .iter()
                .flat_map(|error| self.explain(error))
                .collect(),
            None if choices.is_empty() => vec![wrong_type(path, value, wanted)],
            None => vec![not_a_choice(path, value, choices.into_iter())],
        }
    }
}

fn violation(path: FieldPath, fault: &str) -> Violation {
    let message = if path.0.is_empty() {
        format!("the value {fault}")
    } else {
        format!("`{path}` {fault}")
    };
    Violation {
        path,
        at_key: false,
        message,
        help: None,
    }
}

/// Returns the first line, with those that finish its sentence if the text is wrapped.
fn opening(description: Option<&Json>) -> Option<String> {
    let mut lines = description?.as_str()?.lines();
    let mut opening = lines.next()?.to_owned();
    for line in lines {
        if opening.ends_with('.') || line.trim().is_empty() {
            break;
        }
        opening.push(' ');
        opening.push_str(line.trim());
    }
    Some(opening)
}

const TEMPLATE_FUNCTION_HELP: &str =
    "CloudFormation's functions do not work here; write an expression such as `${x.id}`";

fn is_template_function(key: &str) -> bool {
    key == "Ref" || key.starts_with("Fn::")
}

fn unknown_field(parent: &FieldPath, key: &str, declared: Vec<&str>) -> Violation {
    let path = parent.join(Segment::Key(key.to_owned()));
    let Diagnostic {
        message, mut help, ..
    } = Diagnostic::error(format!("unknown field `{path}`")).suggest(key, declared);
    if is_template_function(key) && !parent.0.is_empty() {
        help = Some(TEMPLATE_FUNCTION_HELP.to_owned());
    }
    Violation {
        path,
        at_key: true,
        message,
        help,
    }
}

fn not_a_choice<'j>(
    path: FieldPath,
    value: &Value,
    choices: impl Iterator<Item = &'j Json>,
) -> Violation {
    const MOST_LISTED: usize = 20;
    let spelt = |choice: &Json| {
        choice
            .as_str()
            .map_or_else(|| choice.to_string(), str::to_owned)
    };
    let choices: Vec<_> = choices
        .filter(|choice| !choice.is_null())
        .map(spelt)
        .collect();
    let choices = || choices.iter().map(String::as_str);
    // A near name would give a secret away.
    let near = match value.as_str() {
        Some(text) if !value.has_secret() => nearest(text, choices()),
        _ => None,
    };
    let fault = match choices().count() {
        1..=MOST_LISTED => format!("must be {}", listed(choices().collect(), "or")),
        count => format!("must be one of the {count} choices in its schema"),
    };
    Violation {
        help: near.map(|near| format!("did you mean `{near}`?")),
        ..violation(path, &fault)
    }
}

fn types(kind: &TypeKind) -> Vec<JsonType> {
    match kind {
        TypeKind::Single(single) => vec![*single],
        TypeKind::Multiple(set) => set.iter().collect(),
    }
}

fn wrong_type(path: FieldPath, value: &Value, mut wanted: Vec<JsonType>) -> Violation {
    if wanted.iter().any(|each| *each != JsonType::Null) {
        wanted.retain(|each| *each != JsonType::Null);
    }
    let mut names: Vec<_> = wanted.iter().copied().map(type_name).collect();
    names.dedup();
    let found = match value.bare() {
        Value::Bool(_) => JsonType::Boolean,
        Value::Number(_) => JsonType::Number,
        Value::String(_) => JsonType::String,
        Value::List(_) => JsonType::Array,
        Value::Map(_) => JsonType::Object,
        _ => JsonType::Null,
    };
    let wants_number = wanted.contains(&JsonType::Integer) || wanted.contains(&JsonType::Number);
    let is_function = value
        .as_map()
        .is_some_and(|map| map.len() == 1 && map.keys().all(is_template_function));
    let help = match found {
        _ if is_function => Some(TEMPLATE_FUNCTION_HELP),
        JsonType::Array | JsonType::Object if wanted.contains(&JsonType::String) => {
            Some("`jsonencode` and `yamlencode` turn data into a string")
        }
        // A driver's config never gets here, since its scalars are converted.
        JsonType::Number | JsonType::Boolean if wanted.contains(&JsonType::String) => {
            Some("put it in quotes, or convert it with `tostring`")
        }
        JsonType::String if wants_number && spells_number(value) => {
            Some("write it without quotes, or convert it with `tonumber`")
        }
        _ => wanted.first().copied().map(how_to_write),
    };
    let found = if found == JsonType::Number && wanted.contains(&JsonType::Integer) {
        "a fraction"
    } else {
        type_name(found)
    };
    Violation {
        help: help.map(str::to_owned),
        ..violation(
            path,
            &format!("must be {}, not {found}", names.join(" or ")),
        )
    }
}

fn spells_number(value: &Value) -> bool {
    matches!(value, Value::String(text) if text.parse::<i64>().is_ok())
}

fn type_name(json_type: JsonType) -> &'static str {
    match json_type {
        JsonType::Null => "null",
        JsonType::Boolean => "a boolean",
        JsonType::Integer => "a whole number",
        JsonType::Number => "a number",
        JsonType::String => "a string",
        JsonType::Array => "a list",
        JsonType::Object => "a map",
    }
}

fn how_to_write(json_type: JsonType) -> &'static str {
    match json_type {
        JsonType::Null => "leave it out",
        JsonType::Boolean => "write `true` or `false`",
        JsonType::Integer => "write only digits, such as `8`",
        JsonType::Number => "write digits, such as `8` or `0.5`",
        JsonType::String => "write text, or `\"\"` for none",
        JsonType::Array => "put it inside `[` and `]`",
        JsonType::Object => "write `key: value` pairs",
    }
}

/// Returns the rule behind an error, in words that follow its subject.
fn rule(kind: &ValidationErrorKind) -> String {
    match kind {
        ValidationErrorKind::Constant { expected_value } => format!("must be {expected_value}"),
        ValidationErrorKind::Minimum { limit } => format!("must be at least {limit}"),
        ValidationErrorKind::Maximum { limit } => format!("must be at most {limit}"),
        ValidationErrorKind::ExclusiveMinimum { limit } => format!("must be more than {limit}"),
        ValidationErrorKind::ExclusiveMaximum { limit } => format!("must be less than {limit}"),
        ValidationErrorKind::MultipleOf { multiple_of } => {
            format!("must be a multiple of {multiple_of}")
        }
        ValidationErrorKind::MinLength { limit: 1 }
        | ValidationErrorKind::MinItems { limit: 1 }
        | ValidationErrorKind::MinProperties { limit: 1 } => "must not be empty".to_owned(),
        ValidationErrorKind::MinLength { limit } => {
            format!("must have at least {limit} characters")
        }
        ValidationErrorKind::MaxLength { limit } => {
            format!("must have at most {limit} character(s)")
        }
        ValidationErrorKind::MinItems { limit } | ValidationErrorKind::MinProperties { limit } => {
            format!("must have at least {limit} entries")
        }
        ValidationErrorKind::MaxItems { limit } | ValidationErrorKind::MaxProperties { limit } => {
            format!("has more entries than the {limit} allowed")
        }
        ValidationErrorKind::Pattern { pattern } => format!("must match the pattern `{pattern}`"),
        ValidationErrorKind::Format { format } => format!("must be a valid {format}"),
        ValidationErrorKind::UniqueItems => "must not repeat an entry".to_owned(),
        ValidationErrorKind::Not { schema } => {
            match schema.get("required").and_then(Json::as_array) {
                Some(keys) => format!(
                    "cannot have {}",
                    listed(keys.iter().filter_map(Json::as_str).collect(), "with")
                ),
                None => "has a form that its schema rules out".to_owned(),
            }
        }
        other => format!("breaks the `{}` rule of its schema", other.keyword()),
    }
}

fn listed(names: Vec<&str>, joiner: &str) -> String {
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => {
            format!("`{}` {joiner} `{last}`", rest.join("`, `"))
        }
        _ => format!("`{}`", names.concat()),
    }
}

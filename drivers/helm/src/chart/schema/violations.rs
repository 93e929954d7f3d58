//! Words for the values that a schema refuses. They name each value's path, and never quote it.

use std::collections::BTreeMap;

use boon::{ErrorKind, InstanceToken, ValidationError};
use caisson_model::rendering::Problem;

use crate::problems;
use crate::value::Value;

const MOST_SHOWN: usize = 20;

pub(super) fn join(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}

/// `base` is the path of these values among all.
pub(super) fn describe(
    error: &ValidationError,
    values: &Value,
    base: &str,
    schema_file: &str,
) -> Vec<Problem> {
    let mut messages = BTreeMap::new();
    collect(error, values, base, &mut messages);
    let help = format!("`{schema_file}` says what the chart accepts");
    let shown = messages.into_iter().take(MOST_SHOWN);
    shown
        .map(|(message, path)| Problem {
            value_path: Some(path),
            ..problems::with_help(message, &help)
        })
        .collect()
}

/// Adds each message, with the path of the value that it is about.
fn collect(
    error: &ValidationError,
    values: &Value,
    base: &str,
    messages: &mut BTreeMap<String, String>,
) {
    let is_group = matches!(
        error.kind,
        ErrorKind::Group
            | ErrorKind::Schema { .. }
            | ErrorKind::Reference { .. }
            | ErrorKind::AllOf
    );
    if is_group && !error.causes.is_empty() {
        for cause in &error.causes {
            collect(cause, values, base, messages);
        }
        return;
    }
    let (path, value) = locate(error, values, base);
    let subject = |path: &str| match path {
        "" => "the map of all values".to_owned(),
        _ => format!("the value `{path}`"),
    };
    let mut add = |path: &str, fault: &str| {
        messages.insert(format!("{} {fault}", subject(path)), path.to_owned());
    };
    match &error.kind {
        ErrorKind::Required { want: keys }
        | ErrorKind::Dependency { missing: keys, .. }
        | ErrorKind::DependentRequired { missing: keys, .. } => {
            for key in keys {
                add(&join(&path, key), "is required");
            }
        }
        ErrorKind::AdditionalProperties { got: keys } => {
            for key in keys {
                add(
                    &join(&path, &shown_key(&value, key)),
                    "is not one that the chart knows",
                );
            }
        }
        ErrorKind::PropertyName { prop } => {
            add(
                &join(&path, &shown_key(&value, prop)),
                "has a name that is not allowed",
            );
        }
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => {
            let mut reasons = BTreeMap::new();
            for cause in &error.causes {
                collect(cause, values, base, &mut reasons);
            }
            let reasons: Vec<_> = reasons.into_keys().take(5).collect();
            add(
                &path,
                &format!("has none of the allowed forms: {}", reasons.join("; or ")),
            );
        }
        kind => add(&path, &fault(kind)),
    }
}

fn locate(error: &ValidationError, values: &Value, base: &str) -> (String, Value) {
    let (mut path, mut value) = (base.to_owned(), values.clone());
    for token in &error.instance_location.tokens {
        let inner = match token {
            InstanceToken::Prop(key) => {
                path = join(&path, &shown_key(&value, key));
                value.as_map().and_then(|map| map.get(&**key))
            }
            InstanceToken::Item(position) => {
                path += &format!("[{position}]");
                value
                    .as_list()
                    .and_then(|list| list.get(*position).cloned())
            }
        };
        value = inner.unwrap_or_default();
    }
    (path, value)
}

fn shown_key(map: &Value, key: &str) -> String {
    let held = map.as_map().and_then(|map| {
        let entries = map.entries();
        entries
            .get_key_value(key.as_bytes())
            .map(|(held, _)| held.masked())
    });
    held.unwrap_or_else(|| key.to_owned())
}

fn fault(kind: &ErrorKind) -> String {
    match kind {
        ErrorKind::Type { got, want } => {
            let wanted: Vec<_> = want.iter().map(|name| name.to_string()).collect();
            format!("must be of type {}, not {got}", wanted.join(" or "))
        }
        ErrorKind::Enum { want } => {
            let choices: Vec<_> = want.iter().map(ToString::to_string).collect();
            format!("must be one of {}", choices.join(", "))
        }
        ErrorKind::Const { want } => format!("must be {want}"),
        ErrorKind::Format { want, .. } => format!("must have the format {want}"),
        ErrorKind::Pattern { want, .. } => format!("must match `{want}`"),
        ErrorKind::MinLength { want, .. } => format!("must have a length of at least {want}"),
        ErrorKind::MaxLength { want, .. } => format!("must have a length of at most {want}"),
        ErrorKind::Minimum { want, .. } => format!("must be at least {want}"),
        ErrorKind::Maximum { want, .. } => format!("must be at most {want}"),
        ErrorKind::ExclusiveMinimum { want, .. } => format!("must be more than {want}"),
        ErrorKind::ExclusiveMaximum { want, .. } => format!("must be less than {want}"),
        ErrorKind::MultipleOf { want, .. } => format!("must be a multiple of {want}"),
        ErrorKind::MinItems { want, .. } | ErrorKind::MinProperties { want, .. } => {
            format!("must have a size of at least {want}")
        }
        ErrorKind::MaxItems { want, .. } | ErrorKind::MaxProperties { want, .. } => {
            format!("must have a size of at most {want}")
        }
        ErrorKind::UniqueItems {
            got: [first, second],
        } => {
            format!("has the same item at {first} and at {second}")
        }
        ErrorKind::AdditionalItems { .. } => "has too many items".to_owned(),
        ErrorKind::Contains | ErrorKind::MinContains { .. } | ErrorKind::MaxContains { .. } => {
            "does not hold the items that it must".to_owned()
        }
        ErrorKind::OneOf(Some(_)) => "has more than one of the allowed forms".to_owned(),
        ErrorKind::RefCycle { .. } => "has a schema that refers to itself without end".to_owned(),
        _ => "is not allowed".to_owned(),
    }
}

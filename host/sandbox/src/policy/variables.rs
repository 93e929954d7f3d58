//! The `${NAME}` mentions of environment variables in a policy's credentials.

use serde_json::Value as Json;

use crate::host_environment::Variables;

/// Fills in the variables throughout a credential. Text that names an unset one stays as it is.
pub(super) fn fill_in(credential: &mut Json, value_of: &impl Fn(&str) -> Option<String>) {
    match credential {
        Json::Object(fields) => {
            for field in fields.values_mut() {
                fill_in(field, value_of);
            }
        }
        Json::Array(elements) => {
            for element in elements {
                fill_in(element, value_of);
            }
        }
        Json::String(text) => {
            if let Some(expanded) = expand(text, value_of) {
                *text = expanded;
            }
        }
        _ => {}
    }
}

/// Returns whether the stack's credential equals the policy's, once its variables are filled in.
///
/// Whole credentials are compared. If the policy listed only destinations, a stack could send one
/// service's secret to another.
pub(super) fn is_same_credential(allowed: &Json, asked: &Json, variables: &Variables) -> bool {
    match (allowed, asked) {
        (Json::Object(allowed), Json::Object(asked)) => {
            for (key, allowed_field) in allowed {
                match asked.get(key) {
                    Some(field) if is_same_credential(allowed_field, field, variables) => {}
                    _ => return false,
                }
            }
            allowed.len() == asked.len()
        }
        (Json::Array(allowed), Json::Array(asked)) => {
            let mut pairs = allowed.iter().zip(asked);
            allowed.len() == asked.len()
                && pairs.all(|(allowed, asked)| is_same_credential(allowed, asked, variables))
        }
        (Json::String(allowed), Json::String(asked)) => {
            expand(allowed, &**variables).as_ref() == Some(asked)
        }
        _ => allowed == asked,
    }
}

/// Returns whether a `${...}` in the credential holds a call or a quoted text. No variable has such
/// a name, so the credential equals none that a stack can give.
pub(super) fn has_expression(credential: &Json) -> bool {
    match credential {
        Json::Object(fields) => fields.values().any(has_expression),
        Json::Array(elements) => elements.iter().any(has_expression),
        Json::String(text) => text.split("${").skip(1).any(|piece| {
            let name = piece.split('}').next().unwrap_or_default();
            name.contains(['(', '"'])
        }),
        _ => false,
    }
}

/// Fills in each `${NAME}`. Returns `None` if one of them is unset or is not closed.
fn expand(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        expanded += &value_of(name)?;
        expanded += rest;
    }
    Some(expanded)
}

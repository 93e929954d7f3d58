//! Refuses a schema whose references multiply, since the validator's own work cannot be counted.

use serde_json::Value as Json;

use crate::budget;
use crate::failure::Outcome;

const MOST_BRANCHES: usize = 100_000;
/// Branches that lie deeper than this are not counted.
const DEEPEST: usize = 200;

/// Checks how many schemas each part of this one applies to a single value.
pub(super) fn check(root: &Json, file: &str) -> Outcome<()> {
    let mut pending = vec![root];
    while let Some(part) = pending.pop() {
        match part {
            Json::Object(keywords) => pending.extend(keywords.values()),
            Json::Array(items) => pending.extend(items),
            _ => continue,
        }
        if count(root, part, &mut Vec::new())? > MOST_BRANCHES {
            let message = format!(
                "`{file}` checks one value against more than the limit of {MOST_BRANCHES} schemas"
            );
            return Err(budget::limit(message).help("look for `$ref`s that multiply at each level"));
        }
    }
    Ok(())
}

/// Counts until the limit is passed. A cycle is left for the validator to report.
fn count<'a>(root: &'a Json, schema: &'a Json, outer: &mut Vec<&'a Json>) -> Outcome<usize> {
    budget::spend(20)?;
    if outer.len() == DEEPEST || outer.iter().any(|it| std::ptr::eq(*it, schema)) {
        return Ok(1);
    }
    outer.push(schema);
    let mut total = 1;
    for branch in branches(root, schema) {
        total += count(root, branch, outer)?;
        if total > MOST_BRANCHES {
            break;
        }
    }
    outer.pop();
    Ok(total)
}

/// Returns the schemas that apply to the same value as this one.
fn branches<'a>(root: &'a Json, schema: &'a Json) -> Vec<&'a Json> {
    let mut found = Vec::new();
    for keyword in ["allOf", "anyOf", "oneOf"] {
        found.extend(schema[keyword].as_array().into_iter().flatten());
    }
    for keyword in ["not", "if", "then", "else"] {
        found.extend(schema.get(keyword));
    }
    if let Some(pointer) = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#')) {
        found.extend(root.pointer(pointer));
    }
    found
}

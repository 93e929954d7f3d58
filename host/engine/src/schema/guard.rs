//! Keeps a stranger's schema from hanging or overflowing the host.

use serde_json::Value as Json;

const MOST_BYTES: usize = 4 << 20;
const MOST_PATTERNS: usize = 500;
/// How many parts of a schema may apply to each part of a value, on average.
const STEPS_PER_NODE: usize = 2_000;
const DEEPEST: usize = 400;

/// Keywords whose schemas apply to the same value as their parent.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const ON_ITEMS: [&str; 5] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
];
const ON_FIELDS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

pub(super) fn parse(text: &str) -> Result<Json, String> {
    if text.len() > MOST_BYTES {
        return Err(format!("it is past the limit of {} MiB", MOST_BYTES >> 20));
    }
    match serde_json::from_str(text) {
        Ok(json @ (Json::Object(_) | Json::Bool(_))) => Ok(json),
        Ok(_) => Err("it is not a JSON object".to_owned()),
        Err(error) => Err(format!("it is not JSON: {error}")),
    }
}

/// Returns what a `$ref` names. Only plain pointers into the same schema count.
pub(super) fn target<'a>(root: &'a Json, reference: &str) -> Option<&'a Json> {
    root.pointer(
        reference
            .strip_prefix('#')
            .filter(|pointer| !pointer.contains('%'))?,
    )
}

/// Refuses references that [`is_affordable`] could not follow. Returns whether that check
/// is needed at all.
pub(super) fn inspect(root: &Json) -> Result<bool, String> {
    let (mut can_multiply, mut patterns) = (false, 0);
    let mut pending = vec![root];
    while let Some(part) = pending.pop() {
        pending.extend(part.as_array().into_iter().flatten());
        for (key, value) in part.as_object().into_iter().flatten() {
            match (key.as_str(), value.as_str()) {
                ("$ref", Some(reference)) if target(root, reference).is_none() => {
                    return Err(format!(
                        "`$ref` must be a `#/...` pointer into the schema itself, not `{reference}`"
                    ));
                }
                ("$dynamicRef" | "$recursiveRef", Some(_)) => {
                    return Err(format!("`{key}` is not supported"));
                }
                ("$id", Some(_)) if !std::ptr::eq(part, root) => {
                    return Err("only the root may have `$id`".to_owned());
                }
                ("$schema", Some(draft)) if draft.contains("draft-04") => {
                    return Err("draft 4 is not supported; use draft 6 or later".to_owned());
                }
                ("$ref" | "unevaluatedProperties" | "unevaluatedItems", _) => can_multiply = true,
                ("pattern", Some(_)) => patterns += 1,
                ("patternProperties", _) => {
                    patterns += value.as_object().map_or(0, serde_json::Map::len)
                }
                _ => {}
            }
            pending.push(value);
        }
    }
    if patterns > MOST_PATTERNS {
        return Err(format!("it is past the limit of {MOST_PATTERNS} patterns"));
    }
    Ok(can_multiply)
}

/// Walks every way in which the schema could apply to the value, and gives up past a budget.
pub(super) fn is_affordable(root: &Json, value: &Json) -> bool {
    Walk {
        root,
        steps: size(value).saturating_mul(STEPS_PER_NODE),
    }
    .visit(root, value, 0)
    .is_some()
}

fn size(value: &Json) -> usize {
    1 + value
        .as_array()
        .into_iter()
        .flatten()
        .chain(map_values(Some(value)))
        .map(size)
        .sum::<usize>()
}

fn map_values(map: Option<&Json>) -> impl Iterator<Item = &Json> + Clone {
    map.and_then(Json::as_object)
        .into_iter()
        .flat_map(serde_json::Map::values)
}

/// Returns the schemas under these keywords, each of which holds one or a list.
fn under<'a>(schema: &'a Json, keywords: &'a [&str]) -> impl Iterator<Item = &'a Json> + Clone {
    let parts = keywords.iter().filter_map(|keyword| schema.get(keyword));
    parts.flat_map(|part| {
        part.as_array()
            .map_or(std::slice::from_ref(part), Vec::as_slice)
    })
}

struct Walk<'a> {
    root: &'a Json,
    steps: usize,
}

impl Walk<'_> {
    /// Returns `None` as soon as the budget is used up.
    fn visit(&mut self, schema: &Json, value: &Json, depth: usize) -> Option<()> {
        if self.steps == 0 || depth >= DEEPEST {
            return None;
        }
        self.steps -= 1;
        let referred = schema
            .get("$ref")
            .and_then(Json::as_str)
            .and_then(|reference| target(self.root, reference));
        let dependent = map_values(schema.get("dependentSchemas"))
            .chain(map_values(schema.get("dependencies")));
        let in_place = under(schema, &IN_PLACE).chain(referred).chain(dependent);
        // To learn what is left unevaluated, a validator goes through the same parts again.
        let passes = 1 + under(schema, &["unevaluatedProperties", "unevaluatedItems"]).count();
        for _ in 0..passes {
            for part in in_place.clone() {
                self.visit(part, value, depth + 1)?;
            }
        }
        for item in value.as_array().into_iter().flatten() {
            for part in under(schema, &ON_ITEMS) {
                self.visit(part, item, depth + 1)?;
            }
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            if let Some(declared) = schema["properties"].get(key) {
                self.visit(declared, field, depth + 1)?;
            } else {
                for part in under(schema, &ON_FIELDS) {
                    self.visit(part, field, depth + 1)?;
                }
            }
            for part in map_values(schema.get("patternProperties")) {
                self.visit(part, field, depth + 1)?;
            }
            for part in under(schema, &["propertyNames"]) {
                self.visit(part, &Json::Null, depth + 1)?;
            }
        }
        Some(())
    }
}

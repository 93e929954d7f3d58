//! Runs a schema's patterns in linear time, and takes out those that cannot be run that way.
//!
//! Schemas that come from other systems use look-around, back-references and huge repeats. Such a
//! pattern is left for the server to check. Taking it out must only ever let more values pass.

use jsonschema::{PatternOptions, ValidationOptions, Validator};
use serde_json::{Map, Value as Json, json};

/// The most memory that one compiled `pattern` may take.
const PATTERN_BYTES: usize = 2 << 20;

/// The keywords that hold a map of schemas, so that their keys are names and not keywords.
const MAPS_OF_SCHEMAS: [&str; 6] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];
/// The keywords that hold values, in which `pattern` means nothing.
const VALUES: [&str; 4] = ["const", "enum", "default", "examples"];

pub(super) fn build_validator(schema: &Json) -> Result<Validator, String> {
    build_with(jsonschema::options(), schema)
}

pub(super) fn build_strict_validator(schema: &Json) -> Result<Validator, String> {
    let options = jsonschema::options()
        .should_validate_formats(true)
        .should_ignore_unknown_formats(false);
    build_with(options, schema)
}

fn build_with(options: ValidationOptions<'_>, schema: &Json) -> Result<Validator, String> {
    let patterns = PatternOptions::regex().size_limit(PATTERN_BYTES);
    options
        .offline()
        .with_pattern_options(patterns)
        .build(schema)
        .map_err(|error| format!("at `{}`: {}", error.instance_path(), error.masked()))
}

pub(super) fn without_unrunnable_patterns(schema: &Json) -> Json {
    let mut loosened = schema.clone();
    loosen(&mut loosened);
    loosened
}

/// Returns whether this part of the schema may now pass values that it did not.
fn loosen(part: &mut Json) -> bool {
    match part {
        Json::Object(keywords) => loosen_keywords(keywords),
        Json::Array(parts) => loosen_all(parts.iter_mut()),
        _ => false,
    }
}

fn loosen_all<'j>(parts: impl Iterator<Item = &'j mut Json>) -> bool {
    let mut is_any_looser = false;
    for part in parts {
        is_any_looser |= loosen(part);
    }
    is_any_looser
}

fn loosen_keywords(keywords: &mut Map<String, Json>) -> bool {
    // What a reference leads to may have been loosened too.
    let mut is_looser = keywords.contains_key("$ref");
    if keywords
        .get("pattern")
        .and_then(Json::as_str)
        .is_some_and(|pattern| !can_run(pattern))
    {
        keywords.remove("pattern");
        is_looser = true;
    }
    if let Some(Json::Object(patterns)) = keywords.get_mut("patternProperties") {
        let count = patterns.len();
        patterns.retain(|pattern, _| can_run(pattern));
        if patterns.len() < count {
            // The fields that the pattern matched would otherwise count as additional ones.
            keywords.remove("additionalProperties");
            keywords.remove("unevaluatedProperties");
            is_looser = true;
        }
    }

    let mut looser_keywords = Vec::new();
    for (keyword, part) in keywords.iter_mut() {
        let is_part_looser = match part {
            _ if VALUES.contains(&keyword.as_str()) => false,
            Json::Object(named) if MAPS_OF_SCHEMAS.contains(&keyword.as_str()) => {
                loosen_all(named.values_mut())
            }
            part => loosen(part),
        };
        if is_part_looser {
            looser_keywords.push(keyword.clone());
        }
    }
    for keyword in &looser_keywords {
        keep_from_tightening(keywords, keyword);
    }
    is_looser || !looser_keywords.is_empty()
}

/// Under these keywords, a part that passes more values would make the whole pass fewer.
fn keep_from_tightening(keywords: &mut Map<String, Json>, looser_keyword: &str) {
    match looser_keyword {
        "not" | "if" => {
            // `then` and `else` mean nothing without `if`.
            keywords.remove(looser_keyword);
        }
        "contains" => {
            keywords.remove("maxContains");
        }
        "oneOf" => {
            if let Some(choices) = keywords.remove("oneOf") {
                keywords.entry("anyOf").or_insert(choices);
            }
        }
        _ => {}
    }
}

fn can_run(pattern: &str) -> bool {
    build_validator(&json!({ "pattern": pattern })).is_ok()
}

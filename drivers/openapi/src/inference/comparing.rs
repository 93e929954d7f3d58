//! Finds the fields whose values may differ and still mean the same.

use caisson_json_api::recipe::Spelling;
use serde_json::{Value, json};

use super::names::{self, ends_in, mentions};
use super::schemas;
use super::settings::Settings;

/// A list of scalars is a set if its name has one of these words.
const SET_WORDS: [&str; 31] = [
    "allowed",
    "allowlist",
    "apps",
    "assignees",
    "audiences",
    "blacklist",
    "blocklist",
    "capabilities",
    "cidrs",
    "contexts",
    "denylist",
    "disallowed",
    "domains",
    "events",
    "features",
    "groups",
    "ids",
    "labels",
    "members",
    "origins",
    "permissions",
    "policies",
    "roles",
    "scopes",
    "tags",
    "teams",
    "topics",
    "units",
    "usernames",
    "users",
    "whitelist",
];

const DURATION_WORDS: [&str; 6] = [
    "ttl", "interval", "timeout", "period", "duration", "lifetime",
];

pub(super) fn infer(settings: &mut Settings) {
    for (name, setting) in &mut settings.by_name {
        if setting.is_parameter {
            continue;
        }
        schemas::walk(name, &mut setting.schema, &mut |path, schema| {
            let field = settings.fields.entry(path.to_owned()).or_default();
            let refers_to_objects = field.read_from.as_ref().is_some_and(|it| it.contains("[]"));
            let name = schemas::leaf(path);
            field.unordered = is_set(name, schema, refers_to_objects);
            let has_format = mentions(schema["format"].as_str().unwrap_or_default(), &["duration"]);
            let has_name = ends_in(name, &DURATION_WORDS)
                && schemas::takes(schema, "string")
                && schema["enum"].is_null();
            if has_format || has_name {
                field.spelling = Some(Spelling::Duration);
            }
            // A server that takes `1h` may answer 3600, and an import writes that into a config.
            if has_format && schemas::is_scalar(schema) {
                schema["type"] = match schemas::is_nullable(schema) {
                    true => json!(["string", "integer", "null"]),
                    false => json!(["string", "integer"]),
                };
            }
        });
    }
}

fn is_set(name: &str, schema: &Value, refers_to_objects: bool) -> bool {
    const ORDER_WORDS: [&str; 6] = [
        "order",
        "ordered",
        "priority",
        "precedence",
        "sequence",
        "sorted",
    ];
    let description = schemas::description(schema).replace("in order to", "");
    if !schemas::takes(schema, "array")
        || mentions(&description, &ORDER_WORDS)
        || mentions(name, &ORDER_WORDS)
    {
        return false;
    }
    let items = &schema["items"];
    let is_named_as_set = schemas::is_scalar(items) && names::mentions(name, &SET_WORDS);
    schema["uniqueItems"] == true
        || refers_to_objects
        || !items["enum"].is_null()
        || is_named_as_set
}

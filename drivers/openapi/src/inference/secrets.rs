//! Tells which fields are secret.
//!
//! A secret that is missed is printed, while a field that is wrongly hidden only needs an overlay
//! line. But the host also hides each echo of a secret, so names and ids must stay out.

use caisson_sdk::{Path, marks};
use serde_json::Value;

use super::names::{self, ends_in, is_among, mentions};
use super::schemas;
use super::step::Role;
use super::steps::Steps;

/// A name whose last word ends in one of these is a secret's.
const ENDINGS: [&str; 13] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "bindpass",
    "jwt",
    "psk",
    "dsn",
    "authorization",
];

/// Each of these makes a secret of the word `key` after it.
const KINDS_OF_KEY: [&str; 19] = [
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "auth",
    "client",
    "encryption",
    "hmac",
    "integration",
    "license",
    "master",
    "private",
    "secret",
    "service",
    "shared",
    "signing",
    "unseal",
];

/// A name that ends in one of these, without its separators, is a secret's.
const COMPOUNDS: [&str; 12] = [
    "authorizationheader",
    "authheader",
    "connectionstring",
    "encryptedvalue",
    "passwordhash",
    "pembundle",
    "privatekeypem",
    "recoverycodes",
    "secretdata",
    "secretid",
    "secretstring",
    "secretvalue",
];

/// In an object that is itself a secret, these fields hold it.
const VALUE_NAMES: [&str; 11] = [
    "content",
    "data",
    "hash",
    "key",
    "plaintext",
    "raw",
    "sha1",
    "sha256",
    "text",
    "value",
    "values",
];

/// What a type's paths say about its fields.
#[derive(Debug, Clone, Copy)]
pub(super) struct Surroundings {
    /// The object is a token, a password or the like.
    is_credential: bool,
    /// The object lies in a store of secrets.
    pub is_in_store: bool,
}

impl Surroundings {
    pub(super) fn of(steps: &Steps) -> Self {
        const STORES: [&str; 2] = ["cubbyhole", "kv"];
        let mut is_in_store = false;
        for step in steps.all() {
            // `secrets` and `app-secrets` hold secrets, while `secret-id` and `secret-scanning` are
            // only about them.
            for segment in names::without_query(&step.call.path).split('/') {
                is_in_store |= mentions(segment, &STORES)
                    || ends_in(segment, &["secret", "secrets", "credentials"]);
            }
            // A store may be mounted under any name, but its operations keep theirs.
            if let Some(operation) = &step.operation {
                is_in_store |=
                    mentions(&operation.id, &STORES) || ends_in(&operation.id, &["secret"]);
            }
        }
        Self {
            is_credential: is_secret_name(&steps.noun) || makes_api_keys(steps),
            is_in_store,
        }
    }

    /// Marks the secrets of a top-level field, at any depth.
    pub(super) fn mark(self, name: &str, schema: &mut Value) {
        schemas::walk(name, schema, &mut |path, schema| {
            let is_top = path == name;
            if is_secret_field(schemas::leaf(path), schema)
                || (is_top && self.holds_the_secret(name, schema))
            {
                schemas::set_mark(schema, marks::SECRET, true);
            }
        });
    }

    fn holds_the_secret(self, name: &str, schema: &Value) -> bool {
        let is_value = is_among(name, &VALUE_NAMES)
            && can_hold_secret(schema)
            && !mentions(schemas::description(schema), &["public"]);
        let is_stored_map = schemas::is_free_form(schema) && !only_describes(name);
        (self.is_credential && is_value)
            || (self.is_in_store && (is_stored_map || (is_value && name != "key")))
    }
}

/// A key that the server makes is there to log in with, while one that is uploaded is public.
pub(super) fn makes_api_keys(steps: &Steps) -> bool {
    let Some(create) = steps.get(Role::Create) else {
        return false;
    };
    ends_in(&steps.noun, &["key"])
        && !mentions(&steps.noun, &["public", "ssh", "gpg", "deploy"])
        && !create.reply["properties"]["key"].is_null()
        && create.input("key").is_none()
}

/// Returns whether a map of this name describes a secret, and does not hold it.
pub(super) fn only_describes(name: &str) -> bool {
    ends_in(
        name,
        &["annotations", "labels", "metadata", "options", "tags"],
    )
}

pub(super) fn is_secret_name(name: &str) -> bool {
    let folded = names::fold(name);
    // These tokens only mark a place in a list, or a request.
    if mentions(name, &["public", "page", "continuation", "idempotency"]) {
        return false;
    }
    let before_key = folded.strip_suffix("key").or(folded.strip_suffix("keys"));
    ends_in(name, &["pass", "pwd", "pin"])
        || ENDINGS.iter().any(|it| folded.ends_with(it))
        || COMPOUNDS.iter().any(|it| folded.ends_with(it))
        || before_key.is_some_and(|rest| KINDS_OF_KEY.iter().any(|it| rest.ends_with(it)))
}

/// A number, a flag or a choice from a list is no secret, whatever it is called. An object with
/// named fields is judged field by field.
pub(super) fn can_hold_secret(schema: &Value) -> bool {
    if schemas::is_only(schema, "array") {
        return can_hold_secret(&schema["items"]);
    }
    let is_text = schemas::types(schema).is_empty() || schemas::takes(schema, "string");
    let is_time = ["date", "date-time", "duration"].contains(&format_of(schema));
    (is_text || schemas::is_free_form(schema)) && schema["enum"].is_null() && !is_time
}

fn format_of(schema: &Value) -> &str {
    schema["format"].as_str().unwrap_or_default()
}

fn is_secret_field(name: &str, schema: &Value) -> bool {
    if format_of(schema) == "password" || format_of(&schema["items"]) == "password" {
        return true;
    }
    // Only its description tells a shared key from a public one, or from the key of a map.
    let description = schemas::description(schema).to_lowercase();
    let is_secret_key = ends_in(name, &["key"])
        && !description.contains("public")
        && ["secret key", "private key", "api key", "shared secret"]
            .iter()
            .any(|it| description.contains(it));
    can_hold_secret(schema) && (is_secret_name(name) || is_secret_key)
}

/// Returns the entries of a value whose names say that they are secret. This finds what no schema
/// describes, such as the `secret` in a hook's free-form `config`.
pub(crate) fn paths_in(value: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    collect_paths(value, &Path::root(), &mut found);
    found
}

fn collect_paths(value: &Value, path: &Path, found: &mut Vec<Path>) {
    match value {
        Value::Object(entries) => {
            for (key, entry) in entries {
                if is_secret_name(key) && is_text(entry) {
                    found.push(path.key(key));
                } else {
                    collect_paths(entry, &path.key(key), found);
                }
            }
        }
        Value::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                collect_paths(element, &path.index(index), found);
            }
        }
        _ => {}
    }
}

fn is_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(elements) => elements.iter().any(is_text),
        _ => false,
    }
}

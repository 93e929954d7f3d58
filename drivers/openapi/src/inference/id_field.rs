//! Finds the field that the last placeholder of an object's path stands for.

use caisson_sdk::{Error, Result};
use serde_json::{Value, json};

use super::names::{self, fold, is_id_like};
use super::schemas::{self, find_property};
use super::secrets;
use super::step::Role;
use super::steps::Steps;

/// These are the kinds of field that a placeholder such as `{zone_id}` may end in.
const STEMS: [&str; 14] = [
    "uuid", "guid", "uid", "iid", "id", "pk", "number", "index", "slug", "name", "key", "code",
    "kind", "sha",
];

pub(super) enum Meaning {
    /// The server makes the value, and gives it in this field.
    Reply(String),
    /// The create takes the value as `name`. A read may show it under another name.
    Setting { name: String, shown: Option<String> },
}

impl Meaning {
    pub(super) fn explain(&self, placeholder: &str) -> String {
        let meaning = match self {
            Self::Reply(field) => format!("the reply's `{field}`, which the server makes"),
            Self::Setting { name, .. } => format!("`{name}`, which the create takes"),
        };
        format!(
            "The path's `{{{placeholder}}}` is {meaning}. That is the id. `id: FIELD` changes it."
        )
    }
}

/// Returns what is left of a placeholder without the object's noun: `id` for `zone_id`, and `name`
/// for `secretname`.
pub(super) fn stem(placeholder: &str, noun: &str) -> String {
    let folded = fold(placeholder);
    let last_noun = names::words(noun).pop().unwrap_or_default();
    for prefix in [fold(noun), last_noun] {
        if let Some(rest) = folded.strip_prefix(&prefix)
            && STEMS.contains(&rest)
        {
            return rest.to_owned();
        }
    }
    match names::words(placeholder).pop() {
        Some(last) if STEMS.contains(&last.as_str()) => last,
        _ => folded,
    }
}

pub(super) fn meaning_of(steps: &Steps, placeholder: &str) -> Result<Meaning> {
    let mut created = json!({ "properties": {} });
    let mut replied = steps.shown.clone();
    if let Some(create) = steps.get(Role::Create) {
        for input in &create.inputs {
            created["properties"][&input.name] = input.schema.clone();
        }
        if schemas::has_properties(&create.reply) && replied.is_null() {
            replied = create.reply.clone();
        }
    }
    let candidates = candidates(steps, placeholder);
    let shown = first_scalar(&replied, &candidates);

    for candidate in &candidates {
        let candidate = std::slice::from_ref(candidate);
        let in_reply = first_scalar(&replied, candidate);
        if let Some(name) = first_scalar(&created, candidate) {
            let is_required = steps.create_input(&name).is_some_and(|it| it.is_required);
            // The server makes up an optional id or slug, if the config leaves it out.
            let is_made_up = is_id_like(&name) || names::ends_in(&name, &["slug", "number"]);
            if is_made_up && !is_required && (in_reply.is_some() || replied.is_null()) {
                return Ok(Meaning::Reply(name));
            }
            let shown = in_reply.or(shown);
            return Ok(Meaning::Setting { name, shown });
        }
        if let Some(field) = in_reply {
            return Ok(written_as(steps, &created, field));
        }
    }
    if let Some(meaning) = by_ending(&created, &replied, &stem(placeholder, &steps.noun)) {
        return Ok(meaning);
    }
    let create = steps.get(Role::Create);
    if let Some(field) = create.and_then(|it| first_scalar(&it.reply, &candidates)) {
        return Ok(Meaning::Reply(field));
    }
    if replied.is_null() || schemas::is_open(&replied) {
        let stem = stem(placeholder, &steps.noun);
        let is_named = STEMS.contains(&stem.as_str()) && !["pk", "index"].contains(&stem.as_str());
        return Ok(Meaning::Reply(if is_named {
            stem
        } else {
            "id".to_owned()
        }));
    }
    Err(Error::invalid(format!(
        "the driver cannot tell which field the path's `{{{placeholder}}}` stands for, and a wrong \
         guess would lose the object; add `id: FIELD` to the type's overlay entry. A reply has {}",
        names::listed(&schemas::property_names(&replied))
    )))
}

/// Returns the names that the field may have, the likeliest first.
fn candidates(steps: &Steps, placeholder: &str) -> Vec<String> {
    let stem = stem(placeholder, &steps.noun);
    let noun = &steps.noun;
    let mut described = steps.all().flat_map(|it| &it.placeholders);
    let described = described.find(|it| it.name == placeholder);
    let schema = described.map_or(&Value::Null, |it| &it.schema);
    let is_generated = schemas::is_only(schema, "integer") || schema["format"] == "uuid";

    let mut candidates = vec![
        placeholder.to_owned(),
        stem.clone(),
        format!("{noun}_{stem}"),
    ];
    let more: &[&str] = match stem.as_str() {
        "number" | "index" | "iid" => &["number", "index", "iid", "id"],
        "id" | "pk" | "uid" | "uuid" | "guid" => &["id", "uuid", "uid", "guid"],
        "name" => &["username", "login", "slug"],
        "slug" | "key" | "code" | "kind" | "sha" => &[],
        _ if is_generated => &["id", "uuid", "number"],
        _ => {
            // The placeholder is a noun, as `{repo}` is. A field of that very name may be the
            // object's content, as a `token` is.
            if fold(placeholder) == fold(noun) && secrets::is_secret_name(placeholder) {
                candidates.clear();
            }
            candidates.push(format!("{placeholder}_name"));
            &["slug", "name", "username", "login", "key", "id", "uuid"]
        }
    };
    candidates.extend(more.iter().map(|it| (*it).to_owned()));
    if !names::is_account(noun) {
        candidates.retain(|it| it == placeholder || (it != "username" && it != "login"));
    }
    if is_id_like(&stem) {
        fit_to_type(steps, schema, &mut candidates);
        candidates.splice(0..0, described_reference(steps, schema));
    }
    // An id is shown everywhere, so the key itself serves only if the path takes nothing else.
    let text = format!("{placeholder} {}", schemas::description(schema));
    if secrets::makes_api_keys(steps) && names::mentions(&text, &["id", "uid", "uuid"]) {
        candidates.splice(0..0, ["id", "uid", "uuid"].map(str::to_owned));
    }
    // A placeholder such as `{name_or_id}` takes either, and the id outlasts a rename.
    if names::mentions(placeholder, &["or"]) && names::mentions(placeholder, &["id"]) {
        candidates.insert(0, format!("{noun}_id"));
        candidates.insert(0, "id".to_owned());
    }
    candidates
}

/// An object may have both a row number and a UUID, and the placeholder's type tells which it takes.
fn fit_to_type(steps: &Steps, placeholder: &Value, candidates: &mut Vec<String>) {
    let is_uuid = |schema: &Value| schema["format"] == "uuid";
    let is_number = |schema: &Value| schemas::is_only(schema, "integer");
    let count = candidates.len();
    candidates.retain(|name| {
        let name = find_property(&steps.shown, name).unwrap_or(name);
        let field = &steps.shown["properties"][name];
        !(is_uuid(placeholder) && is_number(field) || is_number(placeholder) && is_uuid(field))
    });
    if candidates.len() < count && is_uuid(placeholder) {
        const OWN_IDS: [&str; 3] = ["public_id", "external_id", "public_uuid"];
        candidates.extend(OWN_IDS.map(str::to_owned));
    }
}

/// Returns the create's `user_id`, if the placeholder is described as "the user id" or as "the id
/// of the user".
fn described_reference(steps: &Steps, placeholder: &Value) -> Option<String> {
    let words = names::words(&schemas::description(placeholder).replace("'s ", " "));
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let at = words.iter().position(|it| *it == "id")?;
    let mut nouns = Vec::from_iter(words[..at].last());
    if let ["of", "the" | "a", noun] | ["of", "the" | "a", noun, "to" | "who" | "whose", ..] =
        &words[at + 1..]
    {
        nouns.push(noun);
    }
    let inputs = &steps.get(Role::Create)?.inputs;
    let is_meant = |name: &str| {
        let mut others = nouns.iter().filter(|it| fold(it) != fold(&steps.noun));
        others.any(|noun| fold(name) == format!("{noun}id")) && !steps.has_placeholder(name)
    };
    let input = inputs
        .iter()
        .find(|it| it.is_required && is_meant(&it.name))?;
    Some(input.name.clone())
}

fn first_scalar(schema: &Value, candidates: &[String]) -> Option<String> {
    for candidate in candidates {
        if let Some(name) = find_property(schema, candidate) {
            let field = &schema["properties"][name];
            let can_be_id = schemas::is_scalar(field) || schemas::types(field).is_empty();
            if can_be_id && !schemas::is_only(field, "boolean") {
                return Some(name.to_owned());
            }
        }
    }
    None
}

/// A read's `name` may be what the create calls `new_branch_name` or `username`.
fn written_as(steps: &Steps, created: &Value, field: String) -> Meaning {
    let noun = &steps.noun;
    let mut others = vec![
        format!("{noun}_{field}"),
        format!("new_{noun}_{field}"),
        format!("new_{field}"),
    ];
    if (field == "name" || field == "login") && names::is_account(noun) {
        others.push("username".to_owned());
    }
    match first_scalar(created, &others) {
        Some(name) if !is_id_like(&field) => {
            let is_shown = !steps.shown["properties"][&name].is_null();
            let shown = (!is_shown).then_some(field);
            Meaning::Setting { name, shown }
        }
        _ => Meaning::Reply(field),
    }
}

/// For `{name}`, takes a field such as `rule_name`, if it is the only one that could be meant.
fn by_ending(created: &Value, replied: &Value, stem: &str) -> Option<Meaning> {
    let mut found = Vec::new();
    for (name, field) in schemas::properties(replied) {
        let is_deprecated = field["deprecated"] == true
            || names::mentions(schemas::description(field), &["deprecated"]);
        if names::ends_in(name, &[stem]) && schemas::is_scalar(field) && !is_deprecated {
            found.push(name.clone());
        }
    }
    // Another object's id is a reference, and never this object's own.
    if is_id_like(stem) {
        found.retain(|it| created["properties"][it].is_null());
    }
    if found.len() > 1 {
        const PARENTS: [&str; 6] = ["repo", "org", "owner", "project", "parent", "display"];
        found.retain(|it| !names::mentions(it, &PARENTS));
    }
    match &found[..] {
        [name] if created["properties"][name].is_null() => Some(Meaning::Reply(name.clone())),
        [name] => Some(Meaning::Setting {
            name: name.clone(),
            shown: None,
        }),
        [] if stem == "name" && created["properties"]["title"].is_object() => {
            Some(Meaning::Setting {
                name: "title".to_owned(),
                shown: None,
            })
        }
        _ => None,
    }
}

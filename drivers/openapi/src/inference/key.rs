//! Finds the natural key, by which an object is found before its id is known.

use caisson_json_api::recipe::IdSource;

use super::identity::Identity;
use super::notes::Notes;
use super::step::{Input, Role};
use super::steps::Steps;
use super::{names, schemas};
use crate::outline::Outline;

/// Several of these may well share a name.
const REPEATING_NOUNS: [&str; 8] = [
    "comment", "event", "job", "message", "record", "run", "task", "order",
];

pub(super) fn decide(
    steps: &Steps,
    outline: &Outline,
    identity: &Identity,
    notes: &mut Notes,
) -> Vec<String> {
    if let Some(key) = &outline.key {
        return key.clone();
    }
    if let IdSource::Settings(_) = identity.source {
        let mut key = identity.settings();
        key.retain(|it| identity.fields.contains(it));
        return key;
    }
    if steps.get(Role::Create).is_none() {
        return Vec::new();
    }
    let (reason, fix) = match (steps.get(Role::List), natural(steps)) {
        (Some(_), Some(name)) => {
            notes.add(format!(
                "The key is `{name}`: the create takes it, and it reads like a unique name. \
                 `key: [FIELD]` changes that, and `key: []` lets objects share it."
            ));
            return vec![name];
        }
        (Some(_), None) => ("no field is plainly a unique name", "`key: [FIELD]`"),
        (None, _) => (
            "there is no list to search",
            "`list: GET PATH` with `key: [FIELD]`",
        ),
    };
    if outline.token_field.is_none() {
        notes.add(format!(
            "There is no key, because {reason}. So an object cannot be adopted, and a create \
             whose reply is lost is not sent again. {fix} gives it one."
        ));
    }
    Vec::new()
}

/// Returns the field of the create that names an object, if one plainly does.
pub(super) fn natural(steps: &Steps) -> Option<String> {
    let create = steps.get(Role::Create)?;
    let noun = &steps.noun;
    if names::ends_in(noun, &REPEATING_NOUNS) {
        return None;
    }
    let (own_name, own_key) = (format!("{noun}_name"), format!("{noun}_key"));
    let mut wanted = Vec::new();
    // People share their names, but not their logins or addresses. Any other object's `username`
    // is only the one that it logs in with.
    if names::is_account(noun) {
        wanted.extend(["username", "login"]);
        if !noun.contains("org") {
            wanted.push("email");
        }
    }
    if !wanted.contains(&"email") || create.input("email").is_none() {
        wanted.extend(["slug", "name", &own_name, &own_key]);
    }
    wanted.extend(["tag_name", "hostname", "name_pattern", "alias"]);
    if names::ends_in(noun, &["client"]) {
        wanted.insert(0, "client_id");
    }
    // A title over a text is a headline, which may repeat.
    if !["body", "content", "text"]
        .iter()
        .any(|it| create.input(it).is_some())
    {
        wanted.push("title");
    }

    let mut candidates = Vec::new();
    for name in wanted {
        let mut inputs = create.inputs.iter();
        let found = inputs.find(|it| names::fold(&it.name) == names::fold(name));
        candidates.extend(found.filter(|it| can_be_key(steps, it)));
    }
    let chosen = candidates.iter().find(|it| it.is_required);
    chosen.or(candidates.first()).map(|it| it.name.clone())
}

fn can_be_key(steps: &Steps, input: &Input) -> bool {
    let schema = &input.schema;
    let description = schemas::description(schema).to_lowercase();
    let is_constant = !schema["enum"].is_null()
        || schema["default"].as_str().is_some_and(|it| !it.is_empty())
        || ["default: `", "must be passed as"]
            .iter()
            .any(|it| description.contains(it));
    let may_repeat = ["not unique", "need not be unique", "not have to be unique"]
        .iter()
        .any(|it| description.contains(it));
    let is_listed = steps.get(Role::List).is_none_or(|list| {
        let lists = |name: &str| !list.reply["properties"][name].is_null();
        let is_only_name =
            names::is_own_name(&input.name, &steps.noun) && steps.create_input("name").is_none();
        !schemas::has_properties(&list.reply)
            || lists(&input.name)
            || (is_only_name && lists("name"))
    });
    schemas::takes(schema, "string") && !is_constant && !may_repeat && is_listed
}

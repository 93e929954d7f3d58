//! Finds the natural key, by which an object is found before its id is known.

use caisson_json_api::recipe::IdSource;

use super::identity::Identity;
use super::notes::Notes;
use super::step::{Input, Role};
use super::steps::Steps;
use super::{names, schemas};
use crate::document::Document;
use crate::outline::Outline;

/// Several of these may well share a name.
const REPEATING_NOUNS: [&str; 8] = [
    "comment", "event", "job", "message", "record", "run", "task", "order",
];

/// An id under one of these names is a reference. Django REST framework adds no `_id`.
const CONTAINERS: [&str; 18] = [
    "account",
    "app",
    "application",
    "cluster",
    "environment",
    "folder",
    "namespace",
    "org",
    "organisation",
    "organization",
    "parent",
    "project",
    "repo",
    "repository",
    "site",
    "tenant",
    "workspace",
    "zone",
];

pub(super) fn decide(
    document: &Document,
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
    let name = natural(steps).or_else(|| looked_up_by(document, steps));
    let (reason, fix) = match (steps.get(Role::List), name) {
        (Some(_), Some(name)) => {
            notes.add(format!(
                "The key is `{name}`: the create takes it, and it reads like a unique name. \
                 `key: [FIELD]` changes that, and `key: []` lets objects share it."
            ));
            let mut key = owners(steps);
            notes.add_about(
                &key,
                "The key has {} too, since objects of different owners may share a name.",
            );
            key.push(name);
            return key;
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

/// Returns the required field by which a path such as `/limits/tag/{tag}` picks one object.
fn looked_up_by(document: &Document, steps: &Steps) -> Option<String> {
    let create = steps.get(Role::Create)?;
    let collection = names::without_query(&create.call.path).trim_end_matches('/');
    let picks_one = |input: &&Input| {
        let path = format!("{collection}/{}/{{value}}", input.name);
        let Ok(Some(read)) = document.operation("GET", &path) else {
            return false;
        };
        let schema = read.successes().find_map(|it| it.schema.clone());
        let shape = schema.and_then(|it| document.shape(&it).ok());
        shape.is_some_and(|it| it.properties.iter().any(|field| field.name == input.name))
    };
    let inputs = create.inputs.iter();
    let mut candidates = inputs.filter(|it| it.is_required && can_be_key(steps, it));
    candidates.find(picks_one).map(|it| it.name.clone())
}

/// Returns the references, such as `project_id`, that an object must have. Like a parent in the
/// path, they say among which objects a name is unique. Without them, `adopt` would take another
/// owner's object, and then move or replace it.
fn owners(steps: &Steps) -> Vec<String> {
    let (Some(create), Some(list)) = (steps.get(Role::Create), steps.get(Role::List)) else {
        return Vec::new();
    };
    let mut owners = Vec::new();
    for input in &create.inputs {
        let name = &input.name;
        let is_reference = names::is_id_like(name)
            && names::words(name).len() > 1
            && names::fold(name) != names::fold(&format!("{}_id", steps.noun));
        let is_id = schemas::is_only(&input.schema, "integer") || input.schema["format"] == "uuid";
        let is_container = is_id && names::is_among(name, &CONTAINERS);
        if input.is_required
            && (is_reference || is_container)
            && !steps.has_placeholder(name)
            && schemas::is_scalar(&list.reply["properties"][name])
        {
            owners.push(name.clone());
        }
    }
    owners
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

//! Decides what an object's id is, and so which placeholders are settings.

use caisson_json_api::recipe::{IdSource, WriteStyle};
use caisson_json_api::wire::template;
use caisson_sdk::{Error, Result};

use super::id_field::{self, Meaning};
use super::notes::Notes;
use super::step::{Role, Step};
use super::steps::Steps;
use super::{key, names, schemas};
use crate::outline::Outline;

/// A parent and its child may each have a field of one of these names.
const COMMON_NAMES: [&str; 13] = [
    "code", "index", "key", "kind", "label", "name", "number", "path", "slug", "title", "type",
    "uid", "uuid",
];

pub(super) struct Identity {
    pub source: IdSource,
    /// These fields of the body are also in the object's path or its id.
    pub fields: Vec<String>,
    /// A read shows the last of the id's settings under this other name.
    pub shown_as: Option<String>,
}

impl Identity {
    /// Returns the settings that the id is made of.
    pub(super) fn settings(&self) -> Vec<String> {
        match &self.source {
            IdSource::Settings(text) => template::placeholders(text),
            IdSource::Reply(_) => Vec::new(),
        }
    }
}

/// Decides the id. It renames the placeholders and the inputs of `steps` to suit.
pub(super) fn decide(
    steps: &mut Steps,
    type_name: &str,
    outline: &Outline,
    notes: &mut Notes,
) -> Result<Identity> {
    let own = own_placeholders(steps);
    let located_by = if own.is_empty() {
        last_parameter(steps, outline)
    } else {
        None
    };
    separate_parents(steps, outline, &own, located_by.as_ref(), notes);

    let mut shown_as = None;
    let last = own.last().or(located_by.as_ref()).cloned();
    let source = if let Some(id) = &outline.id {
        given_id(steps, id, own.last())?
    } else if let Some(last) = own.last() {
        let meaning = id_field::meaning_of(steps, last)?;
        notes.add(meaning.explain(last));
        match meaning {
            Meaning::Reply(field) => {
                steps.rename_placeholder(last, "id");
                IdSource::Reply(field)
            }
            Meaning::Setting { name, shown } => {
                shown_as = shown;
                let name = rename_setting(steps, last, &name, notes);
                let mut parts = own[..own.len() - 1].to_vec();
                parts.retain(|it| steps.create_input(it).is_some());
                parts.push(name);
                template_of(&parts)
            }
        }
    } else if let Some(last) = &located_by {
        let name = rename_setting(steps, last, last, notes);
        notes.add(format!(
            "The id is `{name}`, the last parameter of the path."
        ));
        template_of(&[name])
    } else {
        id_without_path(steps, type_name, outline, notes)?
    };

    let mut identity = Identity {
        source,
        fields: Vec::new(),
        shown_as,
    };
    if let (Some(setting), Some(placeholder)) = (identity.settings().pop(), last) {
        join_other_names(steps, outline, &identity, &setting, &placeholder);
    }
    take_out_id_inputs(steps, notes);
    let in_id = identity.settings();
    for input in steps.get(Role::Create).iter().flat_map(|it| &it.inputs) {
        let is_own = in_id.contains(&input.name) || own.contains(&input.name);
        let is_parameter = steps
            .get(Role::Create)
            .is_some_and(|it| names::has_placeholder(&it.call.path, &input.name));
        if is_own && !is_parameter {
            identity.fields.push(input.name.clone());
        }
    }
    Ok(identity)
}

fn template_of(settings: &[String]) -> IdSource {
    let parts: Vec<_> = settings.iter().map(|it| format!("{{{it}}}")).collect();
    IdSource::Settings(parts.join("/"))
}

/// Returns the placeholders that an object gets only by being created.
fn own_placeholders(steps: &Steps) -> Vec<String> {
    let Some(create) = steps.get(Role::Create) else {
        return Vec::new();
    };
    let given = create.placeholder_names();
    for role in [Role::Read, Role::Delete, Role::Update] {
        let mut own = steps
            .get(role)
            .map(Step::locating_placeholders)
            .unwrap_or_default();
        own.retain(|it| !given.contains(it));
        if !own.is_empty() {
            return own;
        }
    }
    Vec::new()
}

/// Returns the last placeholder of a path that leads to the object itself, and not to its parent.
fn last_parameter(steps: &Steps, outline: &Outline) -> Option<String> {
    let item = steps.item()?;
    let is_element = match (steps.get(Role::Read), steps.get(Role::List)) {
        _ if outline.singleton == Some(true) => false,
        (Some(_), _) => false,
        (None, Some(list)) => list.placeholders.len() >= item.placeholders.len(),
        (None, None) => !item.reply["properties"]["id"].is_null() && item.call.method == "POST",
    };
    if is_element {
        None
    } else {
        item.locating_placeholders().pop()
    }
}

/// Renames each parent's parameter that would otherwise be taken for a field of the object.
fn separate_parents(
    steps: &mut Steps,
    outline: &Outline,
    own: &[String],
    located_by: Option<&String>,
    notes: &mut Notes,
) {
    let mut renames = Vec::new();
    for step in steps.all() {
        for name in step.placeholder_names() {
            let is_own = own.contains(&name) || located_by == Some(&name);
            // The overlay's author has seen both, and means one setting.
            let is_meant = steps.writes().any(|it| {
                it.outline.send_as.contains_key(&name)
                    || it.outline.fields.iter().flatten().any(|it| *it == name)
            });
            let collides = names::is_among(&name, &COMMON_NAMES)
                && steps.writes().any(|it| it.input(&name).is_some());
            // With `id` from the overlay, `{id}` stands for that id wherever it is.
            let is_parents_id = name == "id" && (outline.id.is_none() || step.role == Role::Create);
            if !is_own && ((collides && !is_meant) || is_parents_id) {
                let parent = names::noun_before(&step.call.path, &name);
                renames.push((format!("{parent}_{name}"), name));
            }
        }
    }
    for (new, old) in renames {
        if steps.has_placeholder(&old) {
            steps.rename_placeholder(&old, &new);
            notes.add(format!(
                "The path's `{old}` is called `{new}`, because the object has its own `{old}`."
            ));
        }
    }
}

/// Lets a placeholder stand for a setting, and returns the setting's name. That cannot be `id`.
fn rename_setting(
    steps: &mut Steps,
    placeholder: &str,
    setting: &str,
    notes: &mut Notes,
) -> String {
    let mut name = setting.to_owned();
    if setting == "id" {
        let path = steps.item().map(|it| it.call.path.as_str());
        name = format!(
            "{}_id",
            names::noun_before(path.unwrap_or_default(), placeholder)
        );
        rename_id_inputs(steps, &name, notes);
    }
    steps.rename_placeholder(placeholder, &name);
    name
}

fn rename_id_inputs(steps: &mut Steps, name: &str, notes: &mut Notes) {
    for input in steps.all_mut().flat_map(|it| &mut it.inputs) {
        if input.name == "id" && !input.is_in_query {
            input.name = name.to_owned();
        }
    }
    notes.add(format!(
        "The API's `id` is set as `{name}`, because every resource has an `id` of its own."
    ));
}

fn given_id(steps: &mut Steps, id: &str, last: Option<&String>) -> Result<IdSource> {
    let mut settings = Vec::new();
    for step in steps.all() {
        settings.extend(step.placeholder_names());
        settings.extend(step.inputs.iter().map(|it| it.name.clone()));
    }
    settings.retain(|it| it != "id");
    let is_given_to_create = match steps.get(Role::Create) {
        Some(create) => create.input(id).is_some() || names::has_placeholder(&create.call.path, id),
        None => steps.has_placeholder(id),
    };
    let text = if id.contains('{') {
        id.to_owned()
    } else if is_given_to_create && id != "id" {
        format!("{{{id}}}")
    } else {
        check_reply_field(steps, id)?;
        if let Some(last) = last {
            steps.rename_placeholder(last, "id");
        }
        return Ok(IdSource::Reply(id.to_owned()));
    };

    let parts = template::placeholders(&text);
    if let Some(unknown) = parts.iter().find(|it| !settings.contains(it)) {
        let choices: Vec<_> = settings.iter().map(String::as_str).collect();
        return Err(Error::invalid(format!(
            "`id` has `{{{unknown}}}`, which is not a setting; {}",
            names::hint(unknown, &choices)
        )));
    }
    if let Some(last) = last
        && !parts.contains(last)
        && (last == "id" || steps.create_input(last).is_none())
    {
        match &parts[..] {
            [only] if text == format!("{{{only}}}") => steps.rename_placeholder(last, only),
            _ => steps.rename_placeholder(last, "id"),
        }
    }
    Ok(IdSource::Settings(text))
}

fn check_reply_field(steps: &Steps, field: &str) -> Result<()> {
    let top = caisson_json_api::wire::field::top(field);
    let is_described = steps.all().any(|it| !it.reply["properties"][top].is_null());
    if is_described || steps.shown.is_null() || schemas::is_open(&steps.shown) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "`id` names `{field}`, which is neither a setting nor in a reply; {}",
        names::hint(field, &schemas::property_names(&steps.shown))
    )))
}

/// Finds the id of an object that has no placeholder of its own.
fn id_without_path(
    steps: &Steps,
    type_name: &str,
    outline: &Outline,
    notes: &mut Notes,
) -> Result<IdSource> {
    if let Some(key) = outline.key.as_ref().filter(|it| !it.is_empty()) {
        notes.add("The object has no path of its own, so its key is its id.");
        return Ok(template_of(key));
    }
    if steps.get(Role::Read).is_some() || outline.singleton == Some(true) {
        notes.add(format!(
            "There is only one such object, and its id is `{type_name}`."
        ));
        return Ok(IdSource::Settings(template::literal(type_name)));
    }
    if steps
        .all()
        .any(|it| !it.reply["properties"]["id"].is_null())
    {
        notes.add("The id is the reply's `id`. `id: FIELD` changes that.");
        return Ok(IdSource::Reply("id".to_owned()));
    }
    if let Some(name) = key::natural(steps) {
        notes.add(format!(
            "The object has no path of its own, so `{name}` is its id. `id: FIELD` changes that."
        ));
        return Ok(template_of(&[name]));
    }
    if steps.get(Role::List).is_none() {
        return Ok(IdSource::Settings(template::literal(type_name)));
    }
    Err(Error::invalid(
        "nothing tells one of its objects from another; add `id: FIELD` to its overlay entry",
    ))
}

/// A body may take the id's setting under another name, often to rename the object. As a setting
/// of its own, that would move the object away from its id.
fn join_other_names(
    steps: &mut Steps,
    outline: &Outline,
    identity: &Identity,
    setting: &str,
    placeholder: &str,
) {
    let stem = id_field::stem(placeholder, &steps.noun);
    let mut others = vec![names::fold(setting), names::fold(placeholder), stem];
    others.extend(identity.shown_as.as_deref().map(names::fold));
    for name in others.clone() {
        others.push(format!("new{name}"));
    }
    let is_in_body = steps.create_input(setting).is_some();
    let created = steps.get(Role::Create).map(|it| it.inputs.clone());
    let can_rename = outline
        .fields
        .get(setting)
        .is_some_and(|it| it.as_ref().is_some_and(|it| it.on_change.is_some()));
    for step in steps.all_mut().filter(|it| it.is_write()) {
        let is_always_sent = step.role == Role::Create || step.call.style != WriteStyle::Merge;
        let mut has_setting = step.input(setting).is_some();
        let mut kept = Vec::new();
        for mut input in std::mem::take(&mut step.inputs) {
            let is_separate = outline.fields.contains_key(&input.name)
                || (is_in_body && created.iter().flatten().any(|it| it.name == input.name));
            let is_other_name = input.name != setting
                && !input.is_in_query
                && !is_separate
                && others.contains(&names::fold(&input.name));
            if is_other_name {
                let is_new_name = names::mentions(&input.name, &["new"]);
                let is_wanted = input.is_required || is_always_sent || is_new_name || can_rename;
                if has_setting || !is_wanted {
                    continue;
                }
                input.name = setting.to_owned();
                has_setting = true;
            }
            kept.push(input);
        }
        step.inputs = kept;
    }
}

/// One schema often serves for requests and replies, and so offers an `id` that the server makes.
fn take_out_id_inputs(steps: &mut Steps, notes: &mut Notes) {
    if steps.create_input("id").is_some_and(|it| it.is_required) && !steps.has_placeholder("id") {
        let name = format!("{}_id", steps.noun);
        rename_id_inputs(steps, &name, notes);
    }
    for step in steps.all_mut() {
        let Some(index) = step.inputs.iter().position(|it| it.name == "id") else {
            continue;
        };
        let input = step.inputs.remove(index);
        if input.is_in_query && input.is_required && step.role != Role::Create {
            let separator = if step.call.path.contains('?') {
                '&'
            } else {
                '?'
            };
            step.call.path += &format!("{separator}id={{id}}");
        } else if step.role == Role::Update && step.call.style == WriteStyle::Full {
            // The update copies it from the read that it starts with.
            step.call.fields.get_or_insert_default().push(input.name);
        }
    }
}

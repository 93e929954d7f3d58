//! Finds objects without their ids: by a name, by a lookup's properties, or all of a type.

use std::collections::BTreeSet;

use caisson_sdk::{Draft, Error, Listed, Listing, Object, Result};
use serde_json::{Map, Value, json};

use super::api::{Api, Description};
use super::compare;
use super::identifier::{Naming, check_id, config_path, id_form, id_of, scalar_text};
use super::object::{adopted, unconfigured};
use super::patch::value_to_send;
use super::schema::TypeSchema;

/// A lookup's config may give the primary identifier under this key. No property of AWS's begins
/// with a small letter.
pub(super) const ID_FIELD: &str = "id";

/// A lookup is one call of the driver, which has a minute by default.
const MOST_READS: usize = 300;

/// Returns the object that has the config's identifier or unique name.
pub(super) fn find_named(api: Api<'_>, naming: &Naming) -> Result<Option<Description>> {
    let (property, name) = match naming {
        Naming::Identifier(identifier) => return api.get(identifier),
        Naming::Name { property, name } => (*property, name),
    };
    for listed in list_all(api, None)? {
        if listed.identifier.contains(name)
            && let Some(found) = api.get(&listed.identifier)?
            && found.properties[property] == *name
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Returns the one object that has all of a lookup's properties.
pub(super) fn look_up(api: Api<'_>, config: &Draft) -> Result<Option<Object<Value>>> {
    let schema = api.schema;
    let mut wanted = value_to_send(&schema.root(), config.json());
    let id = wanted.as_object_mut().and_then(|it| it.remove(ID_FIELD));
    if let Some(marked) = schema
        .write_only
        .iter()
        .find(|it| !it.find(&wanted).is_empty())
    {
        let message = format!("AWS never shows `{marked}`, so a lookup cannot go by it");
        return Err(Error::invalid(message).at(marked.top()));
    }

    let found = if let Some(id) = id.as_ref().and_then(scalar_text) {
        check_id(schema, &id)?;
        api.get(&id)?
    } else if let Some(naming) = Naming::of(schema, config) {
        // AWS has matched these itself, and may spell them differently.
        for part in &schema.primary_identifier {
            part.remove_from(&mut wanted);
        }
        find_named(api, &naming)?
    } else {
        find_by_properties(api, &wanted)?
    };
    let found = found.filter(|found| has_all(&found.properties, &wanted));
    Ok(found.map(|found| unconfigured(schema, &id_of(schema, &found), &found.properties)))
}

/// Lists one page of objects. A list may give no more than their identifiers, so each is read.
pub(super) fn list(
    api: Api<'_>,
    filter: &Draft,
    page: Option<&str>,
) -> Result<Listing<Listed<Value>>> {
    let parent = parent_model(api.schema, filter.json())?;
    let (descriptions, next) = api.list(parent.as_ref(), page)?;
    let mut items = Vec::new();
    for listed in descriptions {
        // It may have been deleted since the list was made.
        let Some(found) = api.get(&listed.identifier)? else {
            continue;
        };
        let config = config_for_stack_file(api, &found.properties);
        let mut item = Listed::from(adopted(api, &config, &found));
        item.config = Some(config);
        items.push(item);
    }
    Ok(Listing::new(items, next))
}

/// Leaves out the tags that the driver would add by itself.
fn config_for_stack_file(api: Api<'_>, live: &Value) -> Value {
    let mut live = live.clone();
    let default_tags = api.default_tags(&json!({}), &Default::default());
    if let Some(property) = default_tags.property() {
        let (tags, defaults) = (property.read(&live), &api.account.settings.default_tags);
        property.remove(&mut live, |key| tags.get(key) == defaults.get(key));
    }
    compare::whole_config(api.schema, &live)
}

fn find_by_properties(api: Api<'_>, wanted: &Value) -> Result<Option<Description>> {
    let schema = api.schema;
    let by_id = format!("give `{ID_FIELD}`, in the form `{}`", id_form(schema));
    if schema.handlers.list.is_none() {
        let name = schema.name();
        return Err(Error::invalid(format!("AWS cannot list `{name}`; {by_id}")));
    }
    let mut candidates = list_all(api, parent_model(schema, wanted)?.as_ref())?;
    candidates.retain(|listed| !contradicts(schema, &listed.properties, wanted));
    if candidates.len() > MOST_READS {
        return Err(Error::invalid(format!(
            "{} objects would have to be read to find this one, and the limit is {MOST_READS}; \
             {by_id}",
            candidates.len()
        )));
    }

    let mut first: Option<Description> = None;
    for listed in candidates {
        let Some(found) = api.get(&listed.identifier)? else {
            continue;
        };
        if !has_all(&found.properties, wanted) {
            continue;
        }
        let id = id_of(schema, &found);
        match first.as_ref().map(|first| id_of(schema, first)) {
            Some(first_id) if first_id != id => {
                return Err(Error::invalid(format!(
                    "more than one object matches, such as `{first_id}` and `{id}`; give more \
                     properties, or {by_id}"
                )));
            }
            _ => first = Some(found),
        }
    }
    Ok(first)
}

fn list_all(api: Api<'_>, parent: Option<&Value>) -> Result<Vec<Description>> {
    let (mut all, mut seen_pages, mut page) = (Vec::new(), BTreeSet::new(), None);
    loop {
        let (descriptions, next) = api.list(parent, page.as_deref())?;
        all.extend(descriptions);
        let Some(next) = next else {
            return Ok(all);
        };
        if !seen_pages.insert(next.clone()) {
            return Err(Error::other(
                "ListResources: the pages go round in a circle",
            ));
        }
        page = Some(next);
    }
}

/// Picks out the properties that the type's list takes, and makes sure that those it needs are there.
fn parent_model(schema: &TypeSchema, given: &Value) -> Result<Option<Value>> {
    let name = schema.name();
    let Some(handler) = &schema.handlers.list else {
        return Err(Error::invalid(format!("AWS cannot list `{name}`")));
    };
    let mut model = Map::new();
    for field in handler.fields.iter().chain(handler.needs.iter().flatten()) {
        if !given[field].is_null() {
            model.insert(field.clone(), given[field].clone());
        }
    }
    let is_given = |fields: &Vec<String>| fields.iter().all(|field| model.contains_key(field));
    if !handler.needs.is_empty() && !handler.needs.iter().any(is_given) {
        let choices: Vec<_> = handler.needs.iter().map(|it| it.join("` and `")).collect();
        return Err(Error::invalid(format!(
            "AWS lists `{name}` only within a parent; give `{}`",
            choices.join("`, or `")
        )));
    }
    Ok((!model.is_empty()).then_some(Value::Object(model)))
}

/// Returns whether what a list shows of an object rules it out. Only plain values count, since a
/// list may give a structure in part. It may also spell the identifier in a way of its own.
fn contradicts(schema: &TypeSchema, listed: &Value, wanted: &Value) -> bool {
    for (name, value) in wanted.as_object().into_iter().flatten() {
        let mut parts = schema.primary_identifier.iter();
        if !parts.any(|part| config_path(part) == name.as_str().into())
            && let (Some(listed), Some(wanted)) = (scalar_text(&listed[name]), scalar_text(value))
            && listed != wanted
        {
            return true;
        }
    }
    false
}

/// Returns whether the live value has all that is wanted. It may have more fields, and more list
/// elements in any order, so that one tag is enough to find an object.
fn has_all(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, it)| has_all(&live[key], it)),
        Value::Array(elements) => {
            let live_elements = live.as_array().map_or(&[][..], Vec::as_slice);
            let is_there = |wanted| live_elements.iter().any(|live| has_all(live, wanted));
            elements.iter().all(is_there)
        }
        _ => scalar_text(live) == scalar_text(wanted),
    }
}

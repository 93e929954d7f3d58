//! Finds objects that have no record: by an id, by a name, by a lookup's properties, or all of a
//! type.

use std::collections::BTreeSet;

use caisson_sdk::{Draft, Error, ErrorKind, Listed, Listing, Object, Result};
use serde_json::{Map, Value, json};

use super::api::{Api, Description};
use super::compare::{self, scalar_text};
use super::identifier::{Naming, completed_id, config_path, id_form, id_in, is_partial};
use super::object::{adopted, unconfigured};
use super::patch::value_to_send;
use super::schema::TypeSchema;
use crate::failure::is_worth_retrying;

/// A lookup's config may give the primary identifier under this key. No property of AWS's begins
/// with a small letter.
pub(super) const ID_FIELD: &str = "id";

/// A lookup is one call of the driver, which has a minute by default.
const MOST_READS: usize = 300;

/// Returns the object that a user's id names. The config may give the parts that the id lacks.
pub(super) fn find_by_id(api: Api<'_>, id: &str, config: &Value) -> Result<Option<Description>> {
    let schema = api.schema;
    let as_given = read_unrecorded(api, id);
    let is_unknown_to_aws = match &as_given {
        Ok(found) => found.is_none(),
        Err(error) => error.kind == ErrorKind::Invalid,
    };
    if !is_unknown_to_aws || !is_partial(schema, id) {
        return as_given;
    }
    if let Some(completed) = completed_id(schema, id, config)
        && let Some(found) = read_unrecorded(api, &completed)?
    {
        return Ok(Some(found));
    }
    Err(Error::invalid(format!(
        "AWS finds no `{id}`; the id of a `{}` has the form `{}`",
        schema.name(),
        id_form(schema)
    )))
}

/// Returns the object that has the config's identifier or unique name.
pub(super) fn find_named(api: Api<'_>, naming: &Naming) -> Result<Option<Description>> {
    let (property, name) = match naming {
        Naming::Identifier(identifier) => return read_unrecorded(api, identifier),
        Naming::Name { property, name } => (*property, name),
    };
    for listed in list_all(api, None)? {
        if listed.identifier.contains(name)
            && let Some(found) = read_unrecorded(api, &listed.identifier)?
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
        find_by_id(api, &id, &wanted)?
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
    Ok(found.map(|found| unconfigured(schema, &found.identifier, &found.properties)))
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
        let Some(found) = read_unrecorded(api, &listed.identifier)? else {
            continue;
        };
        let config = config_for_stack_file(api, &found.properties);
        let mut item = Listed::from(adopted(api, &config, &found));
        item.config = Some(config);
        items.push(item);
    }
    Ok(Listing::new(items, next))
}

/// Reads an object, and gives it the identifier to record.
///
/// AWS accepts several spellings of some identifiers, and a list may use another than a create.
/// The object's own properties give the same one however it was reached, so that one is taken if a
/// read shows that it works.
fn read_unrecorded(api: Api<'_>, identifier: &str) -> Result<Option<Description>> {
    let Some(mut found) = api.get(identifier)? else {
        return Ok(None);
    };
    if let Some(own_id) = id_in(api.schema, &found.properties)
        && own_id != identifier
    {
        match api.get(&own_id) {
            Ok(Some(_)) => found.identifier = own_id,
            Err(error) if is_worth_retrying(&error) => return Err(error),
            Ok(None) | Err(_) => {}
        }
    }
    Ok(Some(found))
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
        let Some(found) = read_unrecorded(api, &listed.identifier)? else {
            continue;
        };
        if !has_all(&found.properties, wanted) {
            continue;
        }
        if let Some(first) = &first
            && first.identifier != found.identifier
        {
            return Err(Error::invalid(format!(
                "more than one object matches, such as `{}` and `{}`; give more properties, or \
                 {by_id}",
                first.identifier, found.identifier
            )));
        }
        first = Some(found);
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

/// Picks out the properties that the type's list takes, and makes sure that those it needs are
/// there.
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

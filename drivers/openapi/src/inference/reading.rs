//! Finds where a read shows each setting, and which settings no read shows.

use std::collections::BTreeMap;

use caisson_json_api::recipe::{Field, FieldPath};
use caisson_sdk::marks;
use serde_json::{Value, json};

use super::identity::Identity;
use super::names::{self, ends_in};
use super::schemas::{self, find_property};
use super::settings::Settings;
use super::steps::Steps;

pub(super) fn infer(settings: &mut Settings, steps: &Steps, identity: &Identity) {
    let in_id = identity.settings();
    let setting_names: Vec<String> = settings.by_name.keys().cloned().collect();
    for (name, setting) in &mut settings.by_name {
        if setting.is_parameter {
            continue;
        }
        let fields = &mut settings.fields;
        schemas::walk(name, &mut setting.schema, &mut |path, schema| {
            // A password that does come back is hashed or starred out.
            let is_password = ends_in(path, &["password"]) && schemas::takes(schema, "string");
            if schema[marks::WRITE_ONLY] == true || is_password {
                fields.entry(path.to_owned()).or_default().write_only = true;
            }
        });
        let sent_as = setting.place.as_deref().unwrap_or(name);
        let field = fields.entry(name.clone()).or_default();
        if field.write_only {
            continue;
        }
        if sent_as.is_empty() {
            field.read_from = Some(String::new());
            continue;
        }
        if steps.shown.is_null() {
            field.read_from = (sent_as != name).then(|| sent_as.to_owned());
            continue;
        }

        let mut place = place_in_read(steps, name, sent_as, &setting_names);
        if in_id.last() == Some(name) {
            place = place.or(identity.shown_as.clone());
        }
        let Some(place) = place else {
            field.write_only = !schemas::is_open(&steps.shown) && !in_id.contains(name);
            continue;
        };
        if place.contains("[]") {
            field.read_from = Some(place);
            continue;
        }
        let shown = schemas::at(&steps.shown, &place);
        match way_into(&mut setting.schema, shown) {
            Some(rest) if rest.is_empty() => {
                field.read_from = (place != *name).then(|| place.clone());
                place_parts(name, &place, &mut setting.schema, shown, fields);
            }
            Some(rest) => field.read_from = Some(place + &rest),
            None => field.write_only = true,
        }
    }
}

fn place_in_read(steps: &Steps, name: &str, sent_as: &str, settings: &[String]) -> Option<String> {
    let shown = &steps.shown;
    if let Some(found) = find_property(shown, name) {
        return Some(found.to_owned());
    }
    if !schemas::at(shown, sent_as).is_null() {
        return Some(sent_as.to_owned());
    }
    let words = names::words(name);
    let (last, front) = words.split_last()?;
    let mut others = vec![format!("is_{name}")];
    if words[0] == "is" {
        others.push(words[1..].join("_"));
    }
    for other in others {
        if let Some(found) = find_property(shown, &other)
            && schemas::is_only(&shown["properties"][found], "boolean")
            && !settings.iter().any(|it| it == found)
        {
            return Some(found.to_owned());
        }
    }

    if name == "value"
        && schemas::is_scalar(&shown["properties"]["data"])
        && !settings.iter().any(|it| it == "data")
    {
        return Some("data".to_owned());
    }

    if names::is_own_name(name, &steps.noun)
        && schemas::is_scalar(&shown["properties"]["name"])
        && !settings.iter().any(|it| it == "name")
    {
        return Some("name".to_owned());
    }

    // `team_id` may be shown as `team.id`, and `team_ids` as `teams[].id`.
    let member = last.trim_end_matches('s').to_owned();
    if front.is_empty() || !["id", "uuid", "name", "slug", "key"].contains(&member.as_str()) {
        return None;
    }
    for (outer, schema) in schemas::properties(shown) {
        if names::singular(&names::fold(outer)) != names::singular(&front.concat()) {
            continue;
        }
        let (object, step) = if member == *last {
            (schema, "")
        } else {
            (&schema["items"], "[]")
        };
        if let Some(inner) = find_property(object, &member) {
            return Some(format!("{outer}{step}.{inner}"));
        }
    }
    None
}

/// Returns the rest of the path from what a read shows to what was written, such as `[].id`. It is
/// `None` if the two cannot be compared.
fn way_into(written: &mut Value, shown: &Value) -> Option<String> {
    let description = schemas::description(written).to_owned();
    if schemas::is_only(written, "array") && schemas::is_only(shown, "array") {
        let Some(items) = written.get_mut("items") else {
            return Some(String::new());
        };
        let rest = way_into_one(items, &shown["items"], &description)?;
        return Some(if rest.is_empty() {
            rest
        } else {
            format!("[]{rest}")
        });
    }
    way_into_one(written, shown, &description)
}

fn way_into_one(written: &mut Value, shown: &Value, description: &str) -> Option<String> {
    let mut scalars = schemas::types(written);
    scalars.retain(|it| !["object", "array"].contains(it));
    if scalars.is_empty() || !schemas::takes(shown, "object") {
        let is_unknown = schemas::types(written).is_empty() || schemas::types(shown).is_empty();
        let is_alike = ["object", "array"]
            .iter()
            .any(|it| schemas::takes(written, it) && schemas::takes(shown, it));
        // A scalar may also stand for a list of one, which the comparison allows for.
        let are_scalars = !scalars.is_empty() && !schemas::is_only(shown, "object");
        return (is_unknown || is_alike || are_scalars).then(String::new);
    }
    let Some(member) = member_for(written, shown, description) else {
        let is_alike = schemas::takes(written, "object") || !schemas::is_only(shown, "object");
        return is_alike.then(String::new);
    };
    if schemas::takes(written, "object") {
        // Only one of the two forms can be compared with the read.
        *written = json!({ "type": scalars, "description": schemas::description(written) });
    }
    Some(format!(".{member}"))
}

/// Returns the field of an object by which a request refers to it.
fn member_for(written: &Value, shown: &Value, description: &str) -> Option<String> {
    let is_number = schemas::takes(written, "integer") || schemas::takes(written, "number");
    let mut members = if is_number {
        vec!["id", "number", "value"]
    } else if schemas::is_only(written, "boolean") {
        vec!["enabled", "value"]
    } else if written["format"] == "uuid" {
        vec!["id", "uuid"]
    } else if !written["enum"].is_null() {
        vec!["value", "key", "name", "id"]
    } else {
        vec!["login", "username", "name", "slug", "key", "id", "value"]
    };
    let is_mentioned =
        |member: &&str| names::mentions(description, &[member, &format!("{member}s")]);
    members.sort_by_key(|it| !is_mentioned(it));
    for member in members {
        if let Some(found) = find_property(shown, member) {
            let schema = &shown["properties"][found];
            if is_number || !schemas::is_only(schema, "integer") || is_mentioned(&member) {
                return Some(found.to_owned());
            }
        }
    }
    None
}

/// Does the same for the parts of a field, which a read shows at `place`.
fn place_parts(
    path: &str,
    place: &str,
    written: &mut Value,
    shown: &Value,
    fields: &mut BTreeMap<FieldPath, Field>,
) {
    if let Some(items) = written.get_mut("items") {
        place_parts(
            &format!("{path}[]"),
            &format!("{place}[]"),
            items,
            &shown["items"],
            fields,
        );
    }
    if !schemas::has_properties(shown) {
        return;
    }
    for (name, inner) in schemas::properties_mut(written) {
        let (path, place) = (format!("{path}.{name}"), format!("{place}.{name}"));
        let inner_shown = &shown["properties"][name];
        if inner_shown.is_null() && schemas::is_open(shown) {
            continue;
        }
        match way_into(inner, inner_shown).filter(|_| !inner_shown.is_null()) {
            Some(rest) if rest.is_empty() => place_parts(&path, &place, inner, inner_shown, fields),
            Some(rest) => fields.entry(path).or_default().read_from = Some(place + &rest),
            None => fields.entry(path).or_default().write_only = true,
        }
    }
}

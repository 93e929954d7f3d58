//! Decides which settings each call sends, in its body and in its query.

use caisson_json_api::recipe::{OnChange, WriteStyle};
use caisson_sdk::{Error, Result};
use serde_json::{Value, json};

use super::notes::Notes;
use super::step::{Input, Role, Step, fixed_value};
use super::steps::Steps;
use super::{names, paging, schemas};
use crate::outline::Outline;

/// This setting holds a body whose fields the document does not name.
pub(super) const WHOLE_BODY: &str = "body";

pub(super) fn assign(steps: &mut Steps, outline: &Outline, notes: &mut Notes) -> Result<()> {
    let added = added_fields(steps, outline);
    let has_named_fields = !added.is_empty()
        || steps.writes().any(|step| {
            schemas::has_properties(&step.body)
                || step.outline.fields.is_some()
                || !step.outline.send_as.is_empty()
        });
    let read_path = steps.get(Role::Read).map(|it| it.call.path.clone());
    let (shown, noun) = (steps.shown.clone(), steps.noun.clone());
    for step in steps.all_mut() {
        if step.is_write() {
            step.inputs = body_inputs(step);
            let is_switch = step.body.is_null()
                && read_path.as_ref() == Some(&step.call.path)
                && step.role == Role::Create;
            if !has_named_fields && !is_switch && takes_whole_body(step) {
                take_whole_body(step, notes);
            }
        } else {
            step.inputs = named_inputs(step, Vec::new());
        }
        add_query_inputs(step, &shown, &noun);
    }
    share_with_undescribed_bodies(steps);
    place_added_fields(steps, &added);
    take_out_non_settings(steps, outline, notes);
    fill_missing_schemas(steps, outline)?;
    join_new_names(steps, notes);
    Ok(())
}

/// Returns the top-level fields that only the overlay knows.
fn added_fields(steps: &Steps, outline: &Outline) -> Vec<String> {
    let mut added = Vec::new();
    for (name, field) in &outline.fields {
        let has_schema = field.as_ref().is_some_and(|it| it.schema.is_some());
        let is_known = steps.has_placeholder(name)
            || steps.writes().any(|step| {
                let is_whole_body = step.body.is_object() && step.body["properties"].is_null();
                !step.body["properties"][name].is_null() || (is_whole_body && name == WHOLE_BODY)
            });
        if has_schema
            && !is_known
            && !outline.fields_if_present.contains(name)
            && !name.contains(['.', '['])
        {
            added.push(name.clone());
        }
    }
    added
}

fn body_inputs(step: &Step) -> Vec<Input> {
    let mut inputs = Vec::new();
    for name in schemas::property_names(&step.body) {
        inputs.push(body_input(step, name, name));
    }
    named_inputs(step, inputs)
}

fn body_input(step: &Step, name: &str, place: &str) -> Input {
    Input {
        name: name.to_owned(),
        place: place.to_owned(),
        schema: schemas::at(&step.body, place).clone(),
        is_required: schemas::requires(&step.body, place) && !step.call.with.contains_key(place),
        is_in_query: false,
    }
}

/// Applies the call's own `sendAs` and `fields`.
fn named_inputs(step: &Step, mut inputs: Vec<Input>) -> Vec<Input> {
    for (name, place) in &step.outline.send_as {
        inputs.retain(|it| it.name != *name && it.place != *place);
        inputs.push(body_input(step, name, place));
        // A field that the call fills from other settings no longer has to be given.
        for outer in &mut inputs {
            outer.is_required &= !place.starts_with(&format!("{}.", outer.place));
        }
    }
    if let Some(fields) = &step.outline.fields {
        inputs
            .retain(|it| fields.contains(&it.name) || step.outline.send_as.contains_key(&it.name));
        for name in fields {
            if !inputs.iter().any(|it| it.name == *name) {
                inputs.push(body_input(step, name, name));
            }
        }
    }
    inputs
}

fn takes_whole_body(step: &Step) -> bool {
    if step.body.is_object() {
        return step.body["properties"].is_null();
    }
    // With no body, a write to the object's own path makes a membership. But a POST to a collection
    // or a PATCH has to say something, so there the document has merely left the body out.
    let ends_in_placeholder = names::without_query(&step.call.path).ends_with('}');
    let needs_body = match step.call.method.as_str() {
        "PATCH" => true,
        "POST" => !ends_in_placeholder,
        _ => step.role == Role::Update && step.operation.is_some() && !ends_in_placeholder,
    };
    needs_body && step.query.is_empty() && step.call.with.is_empty()
}

fn take_whole_body(step: &mut Step, notes: &mut Notes) {
    let mut schema = json!({ "type": "object" });
    if !schemas::types(&step.body).is_empty() {
        schema = step.body.clone();
    }
    schema["description"] = "The whole body of the request.".into();
    let is_required = !schemas::takes(&schema, "object");
    step.inputs.push(Input {
        name: WHOLE_BODY.to_owned(),
        place: String::new(),
        schema,
        is_required,
        is_in_query: false,
    });
    if step.outline.style.is_none() && step.call.style == WriteStyle::Full {
        step.call.style = WriteStyle::Declared;
    }
    notes.add(
        "The document names no fields for the body, so `body` holds all of it. \
         `fields: { NAME: { schema: { type: string } } }` names one.",
    );
}

fn add_query_inputs(step: &mut Step, shown: &Value, noun: &str) {
    let has_body = step.inputs.iter().any(|it| !it.place.is_empty());
    for parameter in step.query.clone() {
        let name = &parameter.name;
        if is_in_literal_query(&step.call.path, name) || step.call.with.contains_key(name) {
            continue;
        }
        let is_taken = match step.outline.query.clone() {
            Some(named) if named.contains(name) => true,
            _ if step.role == Role::List && paging::picks_page(name) => false,
            _ if parameter.is_required && fix_in_query(step, &parameter) => false,
            Some(_) => false,
            None if parameter.is_required => true,
            // The other optional ones shape the reply or the request, and not the object.
            None => {
                let is_of_object = !shown["properties"][name].is_null()
                    || names::fold(name) == names::fold(&format!("{noun}_id"));
                let is_only_way = !has_body && step.body.is_null();
                step.is_write() && step.input(name).is_none() && (is_of_object || is_only_way)
            }
        };
        if is_taken {
            step.inputs.push(parameter);
        }
    }
    for name in step.outline.query.iter().flatten() {
        if !step
            .inputs
            .iter()
            .any(|it| it.is_in_query && it.name == *name)
        {
            step.inputs.push(Input {
                name: name.clone(),
                place: name.clone(),
                is_in_query: true,
                ..Input::default()
            });
        }
    }
}

fn is_in_literal_query(path: &str, name: &str) -> bool {
    let query = path.split_once('?').unwrap_or_default().1;
    query
        .split('&')
        .any(|it| it.split('=').next() == Some(name))
}

/// Writes a required parameter into the path if its value is plain, and returns whether it did.
fn fix_in_query(step: &mut Step, parameter: &Input) -> bool {
    let mut value = fixed_value(&parameter.schema);
    if value.is_none() && step.role == Role::List && paging::is_size_parameter(&parameter.name) {
        let most = parameter.schema["maximum"].as_u64().unwrap_or(50);
        value = Some(most.min(50).to_string());
    }
    let is_plain = |text: &str| {
        text.chars()
            .all(|it| it.is_ascii_alphanumeric() || "-._".contains(it))
    };
    let Some(value) = value.filter(|it| is_plain(it) && is_plain(&parameter.name)) else {
        return false;
    };
    let separator = if step.call.path.contains('?') {
        '&'
    } else {
        '?'
    };
    step.call.path += &format!("{separator}{}={value}", parameter.name);
    true
}

/// A write whose body is not described is taken to accept what the others do.
fn share_with_undescribed_bodies(steps: &mut Steps) {
    let mut known: Vec<Input> = Vec::new();
    for input in steps.writes().flat_map(|it| &it.inputs) {
        if !input.is_in_query && !known.iter().any(|it| it.name == input.name) {
            known.push(Input {
                is_required: false,
                ..input.clone()
            });
        }
    }
    for step in steps.all_mut() {
        let is_unknown = step.operation.is_none() || schemas::is_free_form(&step.body);
        let is_bare_update = step.role == Role::Update && step.body.is_null();
        if step.is_write() && (is_unknown || is_bare_update) && step.outline.fields.is_none() {
            for input in &known {
                if step.input(&input.name).is_none() {
                    step.inputs.push(input.clone());
                }
            }
        }
    }
}

fn place_added_fields(steps: &mut Steps, added: &[String]) {
    for name in added {
        let is_named = steps.all().any(|it| it.input(name).is_some());
        let mut is_first_update = true;
        for step in steps.all_mut() {
            if !step.is_write() || step.outline.fields.is_some() {
                continue;
            }
            let is_usual = step.role == Role::Create || std::mem::take(&mut is_first_update);
            let is_undescribed = !schemas::has_properties(&step.body);
            if step.input(name).is_none() && (is_undescribed || (is_usual && !is_named)) {
                step.inputs.push(body_input(step, name, name));
            }
        }
    }
}

/// Takes out what the overlay does not want, and what an update or a delete copies from a read.
fn take_out_non_settings(steps: &mut Steps, outline: &Outline, notes: &mut Notes) {
    const VERSIONS: [&str; 6] = [
        "sha",
        "version",
        "etag",
        "revision",
        "resourceversion",
        "lockversion",
    ];
    let mut versions = Vec::new();
    for name in schemas::property_names(&steps.shown) {
        let is_declared = steps.create_input(name).is_some() || outline.fields.contains_key(name);
        if names::is_among(name, &VERSIONS) && !is_declared && steps.get(Role::Create).is_some() {
            versions.push(name.to_owned());
        }
    }
    for step in steps.all_mut() {
        let mut copied = Vec::new();
        for name in versions
            .iter()
            .filter(|it| schemas::requires(&step.body, it))
        {
            copied.push(name.clone());
            notes.add(format!(
                "`{name}` is no setting: a write sends the one that it has just read."
            ));
        }
        for input in std::mem::take(&mut step.inputs) {
            let correction = outline.fields.get(&input.name);
            let is_named = step
                .outline
                .fields
                .iter()
                .flatten()
                .any(|it| *it == input.name);
            let is_fixed = correction
                .and_then(Option::as_ref)
                .is_some_and(|it| it.on_change == Some(OnChange::Replace));
            // A full update has to send back even what cannot change.
            let is_useless = is_fixed
                && step.role == Role::Update
                && step.operation.is_none()
                && step.call.style == WriteStyle::Merge;
            match correction {
                Some(None) if is_named && step.role != Role::Create => copied.push(input.name),
                Some(None) => {}
                _ if copied.contains(&input.name) || (is_useless && !is_named) => {}
                _ => step.inputs.push(input),
            }
        }
        step.call.fields = Some(copied);
    }
}

/// Finds a schema for each setting that a call names and its own body does not describe.
fn fill_missing_schemas(steps: &mut Steps, outline: &Outline) -> Result<()> {
    let mut known = json!({ "properties": {} });
    for step in steps.all() {
        for input in step.inputs.iter().chain(&step.placeholders) {
            if input.schema.is_object() && known["properties"][&input.name].is_null() {
                known["properties"][&input.name] = input.schema.clone();
            }
        }
    }
    let mut others = vec![&steps.shown];
    others.extend(steps.writes().map(|it| &it.body));
    for (name, schema) in others.into_iter().flat_map(schemas::properties) {
        if known["properties"][name].is_null() {
            known["properties"][name] = schema.clone();
        }
    }
    for step in steps.all_mut() {
        for input in step.inputs.iter_mut().filter(|it| it.schema.is_null()) {
            input.schema = match (
                &known["properties"][&input.name],
                outline.fields.get(&input.name),
            ) {
                (Value::Null, Some(Some(field))) if field.schema.is_some() => json!({}),
                (Value::Null, _) => {
                    return Err(Error::invalid(format!(
                        "`{}` names the field `{}`, which the document does not have and \
                         `fields` gives no `schema`; {}",
                        step.outline.request,
                        input.name,
                        names::hint(&input.name, &schemas::property_names(&known))
                    )));
                }
                (schema, _) => schema.clone(),
            };
        }
    }
    Ok(())
}

/// Makes an update's `new_name` the way in which it sends `name`.
fn join_new_names(steps: &mut Steps, notes: &mut Notes) {
    let mut settings = Vec::new();
    if let Some(create) = steps.get(Role::Create) {
        settings.extend(create.inputs.iter().map(|it| it.name.clone()));
    }
    for step in steps.all_mut().filter(|it| it.role == Role::Update) {
        for name in &settings {
            let new_name = format!("new{}", names::fold(name));
            let is_new_name = |it: &Input| {
                !it.is_in_query && names::fold(&it.name) == new_name && !settings.contains(&it.name)
            };
            let Some(index) = step.inputs.iter().position(is_new_name) else {
                continue;
            };
            if step.input(name).is_none() {
                let input = &mut step.inputs[index];
                input.name = name.clone();
                notes.add(format!(
                    "An update takes `{name}` as `{}`. Its `sendAs` changes that.",
                    input.place
                ));
            }
        }
    }
}

/// Gives a delete the settings that its body requires. This waits until the key is known.
pub(super) fn assign_to_delete(steps: &mut Steps, key: &[String], settings: &[&String]) {
    for step in steps.all_mut() {
        if step.role != Role::Delete || step.outline.fields.is_some() {
            continue;
        }
        // A delete that is sent to the parent has to say in its body which object it means.
        let is_sent_to_parent = step.call.method != "DELETE" || step.body.is_object();
        for name in settings {
            let is_described = !step.body["properties"][name].is_null();
            let names_object = is_sent_to_parent
                && key.contains(name)
                && (is_described || !step.call.wrap.is_empty());
            let input = body_input(step, name, name);
            if (input.is_required || names_object) && step.input(name).is_none() {
                step.inputs.push(input);
            }
        }
    }
}

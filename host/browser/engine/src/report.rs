//! Results as the JSON that the page shows. Secrets are masked.
//!
//! A command's report has a `document`, which is what the command prints with `--json`, an `error`
//! and a list of `diagnostics`.

use std::collections::BTreeMap;

use caisson_engine::{ApplyReport, Error, Planned};
use caisson_formats::v1;
use caisson_model::records::Record;
use caisson_model::{Diagnostic, FieldPath, SECRET_TEXT, Severity, Value};
use caisson_world::{Memory, SimulatedObject};
use serde::Serialize;
use serde_json::{Value as Json, json};

pub(crate) fn document<T: Serialize>(result: Result<T, Error>) -> Json {
    match result {
        Ok(document) => with_diagnostics(document, &[]),
        Err(error) => failure(&error),
    }
}

pub(crate) fn planned(result: Result<Planned, Error>) -> Json {
    match result {
        Ok(planned) => with_diagnostics(&planned.plan, &planned.plan.warnings),
        Err(error) => failure(&error),
    }
}

/// An apply that failed has a document too, since it may have done part of its work.
pub(crate) fn applied(report: ApplyReport) -> Json {
    let mut shown = match &report.fatal {
        Some(error) => failure(error),
        None => with_diagnostics(Json::Null, &report.warnings),
    };
    shown["document"] = json!(report);
    shown
}

/// Returns the report of an apply that is paused or has crashed.
pub(crate) fn unfinished() -> Json {
    with_diagnostics(Json::Null, &[])
}

/// Returns the state and the world.
pub(crate) fn memory(Memory { state, world, .. }: &Memory) -> Json {
    let mut records = Vec::new();
    let mut owners = BTreeMap::new();
    for record in state.records.values() {
        let object = world.of_record(record);
        records.push(shown_record(record, object));
        let Some(object) = object else { continue };
        // A record whose own object is gone must not claim one that only shares its id.
        if world.matching_record(record).is_some() || !owners.contains_key(&object.key) {
            owners.insert(&object.key, record.as_ref());
        }
    }
    let mut objects = Vec::new();
    for object in world.objects() {
        objects.push(shown_object(object, owners.get(&object.key).copied()));
    }
    let mut intents = Vec::new();
    for intent in state.intents.values() {
        intents.push(json!({ "resource": intent.record.address(), "call": intent.mutation }));
    }
    let mut outputs = Vec::new();
    for (name, value) in &state.outputs {
        outputs.push(shown_field(name, value, false));
    }
    json!({
        "records": records,
        "intents": intents,
        "outputs": outputs,
        "lock": state.lock.as_ref().map(v1::Lock::from),
        "objects": objects,
    })
}

fn failure(error: &Error) -> Json {
    match error {
        Error::Invalid(diagnostics) => with_diagnostics(Json::Null, diagnostics),
        other => json!({ "document": null, "error": other.to_string(), "diagnostics": [] }),
    }
}

fn with_diagnostics(document: impl Serialize, diagnostics: &[Diagnostic]) -> Json {
    let mut shown = Vec::new();
    for diagnostic in diagnostics {
        if diagnostic.severity != Severity::Debug {
            shown.push(shown_diagnostic(diagnostic));
        }
    }
    json!({ "document": document, "error": null, "diagnostics": shown })
}

/// Adds the diagnostic's range in UTF-16 units, which is how the editor counts.
fn shown_diagnostic(diagnostic: &Diagnostic) -> Json {
    let mut shown = json!(diagnostic);
    if let Some(span) = &diagnostic.span {
        let text = &span.file.text;
        let units_before = |offset: u32| {
            let end = text.floor_char_boundary(offset as usize);
            text[..end].encode_utf16().count()
        };
        shown["range"] = json!([units_before(span.range.start), units_before(span.range.end)]);
    }
    shown
}

fn shown_record(record: &Record, object: Option<&SimulatedObject>) -> Json {
    let invented_fields = match object {
        Some(object) => object.invented_fields.as_slice(),
        None => &[],
    };
    json!({
        "address": record.address(),
        "type": record.full_type(),
        "id": record.shown_id(),
        "deposed": record.key.is_deposed(),
        "protected": record.settings.protected,
        "retained": record.settings.retain,
        "dependencies": record.dependencies,
        "config": shown_fields(&record.config, &[]),
        "outputs": shown_fields(&record.outputs, invented_fields),
    })
}

fn shown_object(object: &SimulatedObject, owner: Option<&Record>) -> Json {
    let (id, type_name) = match owner {
        Some(record) => (record.shown_id(), record.full_type()),
        None => (object.live.id.as_str(), object.key.type_name.clone()),
    };
    json!({
        "name": object.key,
        "id": id,
        "type": type_name,
        "owner": owner.map(Record::address),
        "hidden": object.is_hidden,
        "config": shown_fields(&object.live.config, &[]),
        "outputs": shown_fields(&object.live.outputs, &object.invented_fields),
    })
}

/// Returns one entry for each leaf of the value.
fn shown_fields(value: &Value, invented_fields: &[String]) -> Vec<Json> {
    let mut fields = Vec::new();
    value.for_each_leaf(&mut |path, leaf| {
        if path.is_empty() {
            return;
        }
        let path = FieldPath(path.to_vec());
        let is_invented = invented_fields
            .iter()
            .any(|name| path.starts_with(&FieldPath::key(name)));
        fields.push(shown_field(&path.to_string(), leaf, is_invented));
    });
    fields
}

fn shown_field(path: &str, value: &Value, is_invented: bool) -> Json {
    let masked = value.to_masked_json();
    // A map or a list that only holds secrets is still shown, with those masked.
    let is_secret = value.has_secret() && masked == SECRET_TEXT;
    json!({ "path": path, "secret": is_secret, "value": masked, "simulated": is_invented })
}

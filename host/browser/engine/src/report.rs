//! Results as the JSON that the page shows. Secrets are masked.

use std::collections::BTreeMap;

use caisson_engine::{ApplyReport, Error};
use caisson_model::state::Record;
use caisson_model::{Diagnostic, FieldPath, SECRET_TEXT, Severity, Value};
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::Memory;
use crate::world::{Name, Thing};

/// `document` is what the command prints with `--json`.
pub(crate) fn outcome<T: Serialize>(result: Result<T, Error>) -> Json {
    match result {
        Ok(document) => json!({ "document": document, "error": null, "diagnostics": [] }),
        Err(error) => failure(&error),
    }
}

pub(crate) fn warned(document: impl Serialize, warnings: &[Diagnostic]) -> Json {
    json!({ "document": document, "error": null, "diagnostics": diagnostics(warnings) })
}

pub(crate) fn applied(report: ApplyReport) -> Json {
    let mut shown = report
        .fatal
        .as_ref()
        .map_or_else(|| warned((), &report.warnings), failure);
    shown["document"] = json!(report);
    shown
}

pub(crate) fn failure(error: &Error) -> Json {
    match error {
        Error::Invalid(found) => warned((), found),
        other => json!({ "document": null, "error": other.to_string(), "diagnostics": [] }),
    }
}

/// Each gains its range in UTF-16 units, which is how an editor counts.
fn diagnostics(all: &[Diagnostic]) -> Vec<Json> {
    let shown = |diagnostic: &Diagnostic| {
        let mut shown = json!(diagnostic);
        if let Some(span) = &diagnostic.span {
            let text = &span.file.text;
            let units = |end: u32| {
                text[..text.floor_char_boundary(end as usize)]
                    .encode_utf16()
                    .count()
            };
            shown["range"] = json!([units(span.range.start), units(span.range.end)]);
        }
        shown
    };
    all.iter()
        .filter(|diagnostic| diagnostic.severity != Severity::Debug)
        .map(shown)
        .collect()
}

pub(crate) fn memory(Memory { state, world }: &Memory) -> Json {
    let things: BTreeMap<_, _> = world
        .things()
        .map(|thing| (thing.name(&thing.object.id), thing))
        .collect();
    let owners: BTreeMap<_, _> = state
        .records
        .values()
        .map(|record| (Name::of(record), record.as_ref()))
        .collect();
    let records = state
        .records
        .values()
        .map(|each| record(each, things.get(&Name::of(each)).copied()));
    let intents = state
        .intents
        .values()
        .map(|open| json!({ "resource": open.record.key.address, "call": open.mutation }));
    let objects = things
        .iter()
        .map(|(name, thing)| object(name, thing, owners.get(name).copied()));
    json!({
        "records": records.collect::<Vec<_>>(),
        "intents": intents.collect::<Vec<_>>(),
        "outputs": state.outputs.iter().map(|(name, value)| field(name, value, false)).collect::<Vec<_>>(),
        "lock": state.lock,
        "objects": objects.collect::<Vec<_>>(),
    })
}

fn record(record: &Record, thing: Option<&Thing>) -> Json {
    let simulated = thing.map_or(&[][..], |thing| &thing.simulated);
    json!({
        "address": record.key.address,
        "type": record.full_type(),
        "id": record.shown_id(),
        "deposed": record.key.deposed.is_some(),
        "protected": record.settings.protected,
        "retained": record.settings.retain,
        "dependencies": record.dependencies,
        "config": fields(&record.config, &[]),
        "outputs": fields(&record.outputs, simulated),
    })
}

fn object(name: &Name, thing: &Thing, owner: Option<&Record>) -> Json {
    json!({
        "name": name,
        "id": owner.map_or(&*thing.object.id, Record::shown_id),
        "type": owner.map_or_else(|| thing.type_name.clone(), Record::full_type),
        "owner": owner.map(|record| &record.key.address),
        "hidden": thing.hidden,
        "config": fields(&thing.object.config, &[]),
        "outputs": fields(&thing.object.outputs, &thing.simulated),
    })
}

fn fields(value: &Value, simulated: &[String]) -> Vec<Json> {
    let mut fields = Vec::new();
    value.for_each_leaf(&mut |path, leaf| {
        let path = FieldPath(path.to_vec());
        if !path.0.is_empty() {
            let invented = simulated
                .iter()
                .any(|name| path.starts_with(&FieldPath::key(name)));
            fields.push(field(&path.to_string(), leaf, invented));
        }
    });
    fields
}

fn field(path: &str, value: &Value, simulated: bool) -> Json {
    let shown = value.to_masked_json();
    json!({ "path": path, "secret": value.has_secret() && shown == SECRET_TEXT, "value": shown, "simulated": simulated })
}

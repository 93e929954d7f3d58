//! Writes the notes that can be read off a finished recipe.

use caisson_json_api::recipe::{Call, Encoding, Read, Recipe, Spelling, WriteStyle};

use super::notes::Notes;
use super::outputs::Outputs;
use super::settings::Settings;
use super::step::Role;
use super::steps::Steps;
use super::{paging, schemas};

pub(super) fn calls(recipe: &Recipe, notes: &mut Notes) {
    match &recipe.create {
        Some(call) => notes.add(format!("Create: {}.", written(call))),
        None if recipe.is_singleton => {
            notes.add("The object is always there, so a create updates it.")
        }
        None => notes.add("There is no create, so an object can only be looked up or imported."),
    }
    match &recipe.read {
        Read::Call(call) => notes.add(format!("Read: {}.", written(call))),
        Read::FromList => notes.add("There is no read, so the object is looked for in the list."),
        Read::Never => {
            notes.add("Nothing shows the object, so drift goes unseen. `read` adds a call.")
        }
    }
    for call in &recipe.further_reads {
        notes.add(format!("Also read: {}.", written(call)));
    }
    for call in &recipe.updates {
        let style = match call.style {
            WriteStyle::Merge => {
                "the declared fields, and the server keeps the rest. `style: full`"
            }
            WriteStyle::Full => "the declared fields over a fresh read. `style: merge`",
            WriteStyle::Declared => "only the declared fields, and resets the rest. `style: full`",
        };
        notes.add(format!(
            "Update: {}. It sends {style} changes that.",
            written(call)
        ));
    }
    match &recipe.delete {
        Some(call) => notes.add(format!("Delete: {}.", written(call))),
        None => notes.add("There is no delete, so a destroy leaves the object as it is."),
    }
    if let Some(list) = &recipe.list {
        notes.add(format!("List: {}.", written(&list.call)));
        if let Some(paging) = &list.paging {
            notes.add(format!(
                "{} `paging` changes that.",
                paging::explain(paging)
            ));
        }
    }
    if recipe.uses_etag {
        notes.add("A write sends the read's `ETag` as `If-Match`. `etag: false` stops that.");
    }
}

fn written(call: &Call) -> String {
    let encoding = match call.encoding {
        Encoding::Form => ", as a form",
        Encoding::Multipart => ", as a multipart form",
        Encoding::Json | Encoding::None => "",
    };
    let reply = match call.reply.as_str() {
        "" => String::new(),
        place => format!(", whose `reply` is `{place}`"),
    };
    format!("`{} {}`{encoding}{reply}", call.method, call.path)
}

pub(super) fn fields(settings: &Settings, outputs: &Outputs, steps: &Steps, notes: &mut Notes) {
    notes.add_about(
        &settings.paths_where(|it| it.write_only),
        "No read shows {}, so drift there goes unseen. `fields: { NAME: { readFrom: FIELD } }` \
         says where one does.",
    );
    for (path, field) in &settings.fields {
        let place = field.read_from.as_ref();
        if let Some(place) = place.filter(|it| !it.is_empty() && *it != path) {
            notes.add(format!(
                "`{path}` is read from `{place}`. Its `readFrom` changes that."
            ));
        }
    }
    notes.add_about(
        &settings.paths_where(|it| it.unordered),
        "Order does not count in {}. `fields: { NAME: { unordered: false } }` makes it count.",
    );
    notes.add_about(
        &settings.paths_where(|it| it.spelling == Some(Spelling::Duration)),
        "In {}, `1h` and `3600` are the same duration.",
    );
    notes.add_about(
        &settings.paths_where(|it| it.secret),
        "The config keeps {} secret. `fields: { NAME: { secret: false } }` shows a field.",
    );
    notes.add_about(
        &outputs.names_where(|_, schema| schemas::holds_secret(schema)),
        "The outputs keep {} secret, whole or in part. `outputs: { NAME: { secret: false } }` \
         shows one.",
    );
    notes.add_about(
        &outputs.names_where(|output, _| output.is_shown_once),
        "Perhaps only the create's reply has {}, so that is kept, and an import may lack it.",
    );

    let mut needed = Vec::new();
    for input in steps.with_role(Role::Update).flat_map(|it| &it.inputs) {
        let created = steps.create_input(&input.name);
        let is_parameter = settings
            .by_name
            .get(&input.name)
            .is_some_and(|it| it.is_parameter);
        if input.is_required && !is_parameter && !created.is_some_and(|it| it.is_required) {
            needed.push(input.name.clone());
        }
    }
    notes.add_about(&needed, "The document says that an update needs {}.");
}

//! Completes the outline of a type into its definition.
//!
//! Whatever the outline states is taken as it is. The rest is inferred from the document, and each
//! inference leaves a sentence for `caisson types TYPE`. docs/openapi-inference.md lists the rules.

mod behaviour;
mod changes;
mod comparing;
mod corrections;
mod envelopes;
mod explaining;
mod id_field;
mod identity;
mod inputs;
mod key;
mod names;
mod notes;
mod output_corrections;
mod outputs;
mod paging;
mod reading;
mod schemas;
pub(crate) mod secrets;
mod settings;
mod step;
mod steps;
#[cfg(test)]
mod tests;
mod updates;

use caisson_json_api::recipe::{IdSource, Read, Recipe};
use caisson_sdk::Result;

use self::identity::Identity;
use self::notes::Notes;
use self::outputs::Outputs;
use self::secrets::Surroundings;
use self::settings::Settings;
use self::step::{Role, Step};
use self::steps::Steps;
use crate::definition::Definition;
use crate::document::Document;
use crate::outline::Outline;

pub(crate) fn complete(document: &Document, name: &str, outline: &Outline) -> Result<Definition> {
    infer(document, name, outline).map_err(|it| it.context(format_args!("the type `{name}`")))
}

/// Returns one line about a type. It reads no schema, so that a listing of all types stays quick.
pub(crate) fn summary(document: &Document, _name: &str, outline: &Outline) -> String {
    if let Some(summary) = &outline.summary {
        return summary.clone();
    }
    let update = outline.update.as_ref().and_then(|it| it.first());
    let create = outline.create.as_ref().and_then(Option::as_ref);
    let read = outline.read.as_ref().and_then(Option::as_ref);
    let list = outline.list.as_ref().and_then(Option::as_ref);
    let Some(call) = create.or(update).or(read).or(list) else {
        return String::new();
    };
    // A broken operation is reported when its type is used.
    let Ok(Some(operation)) = step::operation_of(document, call) else {
        return call.request.clone();
    };
    for text in [&operation.summary, &operation.description] {
        let line = text.trim().lines().next().unwrap_or_default();
        let sentence = line.split_inclusive(". ").next().unwrap_or_default().trim();
        if !sentence.is_empty() {
            return sentence.to_owned();
        }
    }
    call.request.clone()
}

fn infer(document: &Document, name: &str, outline: &Outline) -> Result<Definition> {
    let mut notes = Notes::default();
    let mut steps = Steps::resolve(document, outline, &mut notes)?;
    inputs::assign(&mut steps, outline, &mut notes)?;
    let identity = identity::decide(&mut steps, name, outline, &mut notes)?;
    updates::adjust(&mut steps, &identity, outline, &mut notes);
    let key = key::decide(document, &steps, outline, &identity, &mut notes);
    let settings = infer_settings(document, &steps, &identity, &key, outline, &mut notes)?;
    let setting_names: Vec<_> = settings.by_name.keys().collect();
    inputs::assign_to_delete(&mut steps, &key, &setting_names);

    let mut outputs = Outputs::infer(&steps, &settings, &identity, &mut notes);
    outputs.correct(outline, &steps, &settings)?;
    explaining::fields(&settings, &outputs, &steps, &mut notes);
    let mut recipe = recipe(&steps, &settings, &identity, key, outline);
    if recipe.polling.is_none() {
        recipe.polling = behaviour::polling(document, &steps, &mut notes)?;
    }
    if recipe.gone_when.is_empty() && recipe.delete.is_some() {
        recipe.gone_when = behaviour::gone_when(&steps, &settings, &mut notes);
    }
    let is_membership = behaviour::is_membership(&steps, &settings);
    if is_membership && outline.stateful.is_none() {
        notes.add("It only links two objects, so it holds no data. `stateful: true` guards it.");
    }

    let mut details = Notes::default();
    for reason in &outline.reasons {
        details.add(reason);
    }
    explaining::calls(&recipe, &mut details);
    details.add(notes.into_text());
    details.add(format!(
        "Corrections go in the overlay, under `types: {{ {name}: {{ … }} }}`."
    ));

    let summary = summary(document, name, outline);
    let (outputs, outputs_schema) = outputs.into_parts();
    // One path cannot hold two objects, so a second create is refused or overwrites the first.
    let has_one_place = matches!(recipe.id, IdSource::Settings(_))
        && (steps.item().is_some_and(|it| it.role == Role::Read)
            || identity
                .settings()
                .iter()
                .any(|it| steps.has_placeholder(it)));
    Ok(Definition {
        name: name.to_owned(),
        config_schema: settings.config_schema(&summary, &identity),
        summary,
        details: details.into_text(),
        outputs_schema,
        outputs,
        promised_outputs: output_corrections::promised(outline),
        shorthands: corrections::shorthands(outline),
        is_stateful: outline.stateful.unwrap_or(!is_membership),
        is_create_repeatable: outline
            .repeatable_create
            .unwrap_or(has_one_place || recipe.is_singleton),
        serial_group: outline.serial_group.clone().unwrap_or_default(),
        read_lag_seconds: outline.read_lag_seconds,
        recipe,
        ..Definition::default()
    })
}

/// The overlay's corrections come between the rules, so that each later rule builds on them.
fn infer_settings(
    document: &Document,
    steps: &Steps,
    identity: &Identity,
    key: &[String],
    outline: &Outline,
    notes: &mut Notes,
) -> Result<Settings> {
    let mut settings = Settings::gather(steps, identity, key);
    settings.tidy_schemas();
    let outline = &corrections::that_apply(&settings, outline);
    corrections::correct_schemas(&mut settings, steps, outline)?;
    corrections::check_names(&settings, outline)?;
    reading::infer(&mut settings, steps, identity);
    corrections::correct_reading(&mut settings, outline);
    comparing::infer(&mut settings);
    let surroundings = Surroundings::of(steps);
    let in_id = identity.settings();
    for (name, setting) in &mut settings.by_name {
        // `{secret}` and `{token}` in a path are the names of such things.
        if !setting.is_parameter && !in_id.contains(name) {
            surroundings.mark(name, &mut setting.schema);
        }
    }
    changes::infer(document, &mut settings, steps, identity, outline, notes);
    corrections::correct_the_rest(&mut settings, outline);
    Ok(settings)
}

fn recipe(
    steps: &Steps,
    settings: &Settings,
    identity: &Identity,
    key: Vec<String>,
    outline: &Outline,
) -> Recipe {
    let call = |role| steps.get(role).map(Step::finished_call);
    let calls = |role| steps.with_role(role).map(Step::finished_call).collect();
    let list = steps.get(Role::List);
    let list = list.map(|step| paging::list(step, outline.paging.clone()));
    let read = match call(Role::Read) {
        Some(call) => Read::Call(Box::new(call)),
        None if list.is_some() => Read::FromList,
        None => Read::Never,
    };
    Recipe {
        parameters: settings.parameters(),
        id: identity.source.clone(),
        key,
        token_field: outline.token_field.clone(),
        is_singleton: outline.singleton.unwrap_or_default(),
        create: call(Role::Create),
        read,
        further_reads: calls(Role::FurtherRead),
        updates: calls(Role::Update),
        delete: call(Role::Delete),
        list,
        fields: settings.fields.clone(),
        absent: outline.absent.clone(),
        gone_when: outline.gone_when.clone(),
        polling: outline.polling.clone(),
        ignores_accepted: false,
        uses_etag: outline.etag.unwrap_or_else(|| behaviour::uses_etag(steps)),
    }
}

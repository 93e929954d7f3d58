//! Lays an overlay's `outputs` over those that were inferred.

use caisson_json_api::wire::field;
use caisson_sdk::{Error, Result, marks};
use serde_json::{Value, json};

use super::outputs::{LEVELS, Outputs, loosened};
use super::secrets::{self, Surroundings};
use super::settings::Settings;
use super::steps::Steps;
use super::{names, schemas};
use crate::definition::Output;
use crate::outline::{Outline, OutputOutline};

impl Outputs {
    pub(super) fn correct(
        &mut self,
        outline: &Outline,
        steps: &Steps,
        settings: &Settings,
    ) -> Result<()> {
        for (name, correction) in &outline.outputs {
            // A later version of the document may describe the reply, and then has no `response`.
            let is_optional = outline.outputs_if_present.contains(name)
                || (name == "response" && correction.is_none());
            if is_optional && !self.by_name.contains_key(name) {
                continue;
            }
            let is_added = correction
                .as_ref()
                .is_some_and(|it| it.from.is_some() || it.schema.is_some());
            if !is_added && !self.by_name.contains_key(name) {
                let choices: Vec<_> = self.by_name.keys().map(String::as_str).collect();
                return Err(Error::invalid(format!(
                    "`outputs` names `{name}`, which is not an output, and gives it no `from` or \
                     `schema`; {}",
                    names::hint(name, &choices)
                )));
            }
            match correction {
                Some(correction) => self.correct_one(name, correction, steps, settings)?,
                None => drop(self.by_name.remove(name)),
            }
        }
        Ok(())
    }

    fn correct_one(
        &mut self,
        name: &str,
        correction: &OutputOutline,
        steps: &Steps,
        settings: &Settings,
    ) -> Result<()> {
        if name == "id" {
            return Err(Error::invalid(
                "`outputs` names `id`, which is always the object's id; choose another name",
            ));
        }
        if correction.from.is_some() || !self.by_name.contains_key(name) {
            let from = correction.from.as_deref().unwrap_or(name);
            let mut schema = described_at(steps, from, correction.schema.is_some())?;
            if let Some(keywords) = &correction.schema {
                schemas::lay_over(&mut schema, keywords);
            }
            Surroundings::of(steps).mark(schemas::leaf(from), &mut schema);
            let repeats_secret = settings.fields.iter().any(|(path, field)| {
                field.secret && (from.is_empty() || field::top(path) == field::top(from))
            });
            let is_named_secret =
                secrets::is_secret_name(name) && secrets::can_hold_secret(&schema);
            if is_named_secret || repeats_secret {
                schema[marks::SECRET] = true.into();
            }
            let output = Output {
                from: from.to_owned(),
                is_shown_once: false,
                is_setting: settings.by_name.contains_key(name),
            };
            self.by_name
                .insert(name.to_owned(), (output, loosened(&schema, LEVELS)));
        }
        let Some((output, schema)) = self.by_name.get_mut(name) else {
            return Ok(());
        };
        if let Some(keywords) = &correction.schema {
            schemas::lay_over(schema, keywords);
        }
        output.is_shown_once = correction.shown_once.unwrap_or(output.is_shown_once);
        for (mark, is_set) in [
            (marks::SECRET, correction.secret),
            (marks::STABLE, correction.stable),
        ] {
            if let Some(is_set) = is_set {
                schemas::set_mark(schema, mark, is_set);
            }
        }
        Ok(())
    }
}

/// Returns the outputs that the stack's own overlay marks as `shownOnce`.
pub(super) fn promised(outline: &Outline) -> Vec<String> {
    let mut names = Vec::new();
    for (name, correction) in &outline.outputs {
        let is_shown_once = correction.as_ref().and_then(|it| it.shown_once) == Some(true);
        if is_shown_once && outline.own_outputs.contains(name) {
            names.push(name.clone());
        }
    }
    names
}

/// Returns the schema that the replies have at a path.
fn described_at(steps: &Steps, from: &str, has_own_schema: bool) -> Result<Value> {
    let replies = [&steps.shown]
        .into_iter()
        .chain(steps.writes().map(|it| &it.reply));
    let mut has_top = false;
    for reply in replies {
        let found = schemas::at(reply, from);
        if found.is_object() && from.contains("[]") {
            return Ok(json!({ "type": "array", "items": found }));
        }
        if found.is_object() {
            return Ok(found.clone());
        }
        has_top |= !reply["properties"][field::top(from)].is_null();
    }
    if has_top || has_own_schema || steps.shown.is_null() || schemas::is_open(&steps.shown) {
        return Ok(json!({}));
    }
    Err(Error::invalid(format!(
        "`outputs` takes `{from}`, which no reply has, and gives it no `schema`; {}",
        names::hint(from, &schemas::property_names(&steps.shown))
    )))
}

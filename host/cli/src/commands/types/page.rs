//! The page of one type.

use std::collections::BTreeMap;

use caisson_engine::Error;
use caisson_model::contract::ResourceType;
use serde::Serialize;
use serde_json::Value as Json;

use super::block::block_to_paste;
use super::excerpt::excerpt;
use crate::commands::driver::fields::{Field, TypeReference};
use crate::commands::driver::inspect::render_type;
use crate::failure::{Exit, Failure};
use crate::ui::{Printer, Ui, style};

#[derive(Serialize)]
struct ShownType<'a> {
    #[serde(rename = "type")]
    full_type: &'a str,
    summary: &'a str,
    details: &'a str,
    stateful: bool,
    upsert: bool,
    config: &'a [Field],
    /// The config has deeper fields than those that are listed.
    has_more_fields: bool,
    outputs: &'a [Field],
    /// YAML to paste into a stack file.
    block: &'a str,
}

/// With a `field`, the page has only that part of the config.
pub(super) fn show_type(
    ui: &Ui,
    full_type: &str,
    mut resource_type: ResourceType,
    field: Option<&str>,
) -> Result<Exit, Failure> {
    let schema: Json = serde_json::from_str(&resource_type.config_schema).unwrap_or_default();
    let block = block_to_paste(full_type, &schema);
    let config = excerpt(&schema, field.unwrap_or_default())
        .map_err(|mistake| Error::Invalid(vec![mistake]))?;
    resource_type.config_schema = config.schema.to_string();
    if field.is_some() {
        resource_type.outputs_schema.clear();
    }

    let reference = TypeReference::of(&resource_type);
    let document = ShownType {
        full_type,
        summary: &resource_type.summary,
        details: &resource_type.details,
        stateful: reference.stateful,
        upsert: reference.upsert,
        config: &reference.config,
        has_more_fields: config.is_cut,
        outputs: &reference.outputs,
        block: &block,
    };
    ui.result(&document, |out| {
        out.paint(style::STRONG, full_type).end();
        render_fields(out, &resource_type, &schema);
        if config.is_cut {
            let note = format!(
                "Some fields have more inside them. `caisson types {full_type} FIELD` shows those."
            );
            render_paragraph(out, &note);
        }
        if field.is_none() {
            render_paragraph(out, &resource_type.details);
            render_block(out, &block);
        }
    });
    Ok(Exit::Fine)
}

/// Where many outputs repeat config fields and say the same of themselves, they share one entry.
fn render_fields(out: &mut Printer, resource_type: &ResourceType, config_schema: &Json) {
    let mut outputs: Json = serde_json::from_str(&resource_type.outputs_schema).unwrap_or_default();
    let mut names_by_description: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, output) in outputs["properties"].as_object().into_iter().flatten() {
        if !config_schema["properties"][name].is_null()
            && let Some(description) = output["description"].as_str()
        {
            let names = names_by_description.entry(description.to_owned());
            names.or_default().push(name.clone());
        }
    }
    names_by_description.retain(|_, names| names.len() > 1);
    if let Some(Json::Object(fields)) = outputs.get_mut("properties") {
        for name in names_by_description.values().flatten() {
            fields.remove(name);
        }
    }

    let mut shortened = resource_type.clone();
    shortened.outputs_schema = outputs.to_string();
    let mut reference = TypeReference::of(&shortened);
    for (description, names) in names_by_description {
        reference.outputs.push(Field {
            name: names.join(", "),
            type_name: "as in the config".to_owned(),
            notes: Vec::new(),
            description,
        });
    }
    render_type(out, &reference);
}

fn render_paragraph(out: &mut Printer, text: &str) {
    if !text.is_empty() {
        out.end().plain("  ").hanging(2, style::PLAIN, text).end();
    }
}

fn render_block(out: &mut Printer, block: &str) {
    let heading = "To use it, paste this into caisson.yaml and fill it in:";
    out.end().paint(style::STRONG, heading).end().end();
    for line in block.lines() {
        out.line(line);
    }
}

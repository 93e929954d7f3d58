//! `caisson types`.

use caisson_engine::{ListedType, TypeList, commands};
use caisson_model::contract::ResourceType;
use caisson_model::text::fits;
use caisson_runtime::Workspace;
use caisson_syntax::{Entry, Node};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::driver::fields::{Field, TypeReference};
use super::driver::inspect::render_type;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Printer, Ui, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A type to show, such as fs.file; or part of the names to list, in which * matches anything
    #[arg(value_name = "TYPE|PATTERN")]
    pattern: Option<String>,
}

#[derive(Serialize)]
struct ShownType<'a> {
    #[serde(rename = "type")]
    full_type: &'a str,
    summary: &'a str,
    details: &'a str,
    stateful: bool,
    upsert: bool,
    config: &'a [Field],
    outputs: &'a [Field],
    /// YAML to paste into a stack file.
    block: &'a str,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let workspace = global.workspace(ui)?;
    // CloudFormation spells a type as `AWS::SQS::Queue`.
    let pattern = arguments.pattern.unwrap_or_default().replace("::", ".");

    // A whole name is tried first, so that showing one type does not list a catalog of thousands.
    let mut not_a_type = None;
    if pattern.contains('.') && !pattern.contains('*') {
        match workspace.run_reading(|context| commands::describe_type(context, pattern.clone()))? {
            Ok(resource_type) => {
                show_type(ui, &pattern, &resource_type);
                return Ok(Exit::Fine);
            }
            Err(error) => not_a_type = Some(error),
        }
    }

    let list = matching_types(&workspace, &pattern)?;
    ui.diagnostics(&list.warnings);
    let mut names = list.types.iter().map(|listed| &listed.full_type);
    if let Some(name) = names.find(|name| **name != pattern && name.eq_ignore_ascii_case(&pattern))
    {
        let resource_type =
            workspace.run_reading(|context| commands::describe_type(context, name.clone()))??;
        show_type(ui, name, &resource_type);
        return Ok(Exit::Fine);
    }
    // The name is the start of some types' names, or else its error stands.
    if let Some(error) = not_a_type
        && (list.types.is_empty() || list.types.iter().any(|it| it.full_type == pattern))
    {
        return Err(error.into());
    }
    if list.warnings.is_empty() {
        ui.result(&list.types, |out| {
            render_whole_list(out, &list.types, &pattern)
        });
        return Ok(Exit::Fine);
    }
    ui.result(&list.types, |out| render_list(out, &list.types));
    Err(Failure::new("the list of types is not complete"))
}

/// A pattern with no `*` may be anywhere in a name. Letter case does not count.
fn matching_types(workspace: &Workspace, pattern: &str) -> Result<TypeList, Failure> {
    let mut pattern = pattern.to_lowercase();
    if !pattern.contains('*') {
        pattern = format!("*{pattern}*");
    }
    let mut list = workspace.run_reading(commands::list_types)??;
    list.types
        .retain(|listed| fits(&pattern, &listed.full_type.to_lowercase()));
    Ok(list)
}

fn render_whole_list(out: &mut Printer, types: &[ListedType], pattern: &str) {
    if types.is_empty() && pattern.is_empty() {
        out.line("The stack's drivers have no types. Add a driver with `caisson driver add`.");
    } else if types.is_empty() {
        out.line(format_args!("No type matches `{pattern}`."));
    }
    render_list(out, types);
}

fn render_list(out: &mut Printer, types: &[ListedType]) {
    /// One very long name must not push every summary to the right.
    const WIDEST_COLUMN: usize = 48;

    let longest_name = types
        .iter()
        .map(|listed| listed.full_type.chars().count())
        .max()
        .unwrap_or(0);
    let width = longest_name.min(WIDEST_COLUMN);
    for ListedType {
        full_type, summary, ..
    } in types
    {
        out.paint(style::NOTE, full_type);
        if let Some(first_line) = summary.lines().next() {
            let padding = width.saturating_sub(full_type.chars().count()) + 2;
            out.plain(" ".repeat(padding)).plain(first_line);
        }
        out.end();
    }
}

fn show_type(ui: &Ui, full_type: &str, resource_type: &ResourceType) {
    let reference = TypeReference::of(resource_type);
    let block = block_to_paste(full_type, resource_type);
    let document = ShownType {
        full_type,
        summary: &resource_type.summary,
        details: &resource_type.details,
        stateful: reference.stateful,
        upsert: reference.upsert,
        config: &reference.config,
        outputs: &reference.outputs,
        block: &block,
    };
    ui.result(&document, |out| {
        out.paint(style::STRONG, full_type).end();
        render_type(out, &reference);
        if !resource_type.details.is_empty() {
            out.end()
                .plain("  ")
                .hanging(2, style::PLAIN, &resource_type.details)
                .end();
        }
        out.end()
            .paint(
                style::STRONG,
                "To use it, paste this into caisson.yaml and fill it in:",
            )
            .end()
            .end();
        for line in block.lines() {
            out.line(line);
        }
    });
}

/// Writes a resource that has each required field, with a value of the right type.
fn block_to_paste(full_type: &str, resource_type: &ResourceType) -> String {
    let schema: Json = serde_json::from_str(&resource_type.config_schema).unwrap_or_default();
    let config = Node::from(placeholder(&schema, &schema, 0));
    let map = |entries: Vec<(&str, Node)>| {
        Node::empty_map().with_entries(
            entries
                .into_iter()
                .map(|(key, value)| Entry::new(key.into(), value)),
        )
    };
    let resource = map(vec![("type", full_type.into()), ("config", config)]);
    map(vec![("resources", map(vec![("example", resource)]))]).to_string()
}

/// `depth` counts the fields and references that have been followed, since a type may require
/// itself.
fn placeholder(root: &Json, schema: &Json, depth: usize) -> Json {
    const DEEPEST: usize = 4;

    let reference = schema["$ref"]
        .as_str()
        .and_then(|reference| reference.strip_prefix('#'));
    let referent = reference.and_then(|pointer| root.pointer(pointer));
    let first_choice = schema["anyOf"].get(0).or(schema["oneOf"].get(0));
    if depth < DEEPEST
        && schema["type"].is_null()
        && let Some(inner) = referent.or(first_choice)
    {
        return placeholder(root, inner, depth + 1);
    }
    for given in [
        &schema["examples"][0],
        &schema["default"],
        &schema["const"],
        &schema["enum"][0],
    ] {
        if !given.is_null() {
            return given.clone();
        }
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => {
            let mut fields = json!({});
            let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
            if depth < DEEPEST {
                for name in required.iter().filter_map(Json::as_str) {
                    fields[name] = placeholder(root, &schema["properties"][name], depth + 1);
                }
            }
            fields
        }
        Some("array") => json!([]),
        Some("boolean") => json!(false),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(0)),
        _ => json!("CHANGE-ME"),
    }
}

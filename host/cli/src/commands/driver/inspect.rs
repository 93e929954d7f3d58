//! `caisson driver inspect`.

use caisson_model::contract::Abilities;
use caisson_model::setup::TCP_CAVEAT;
use serde::{Serialize, Serializer};

use super::fields::{CATALOG_NOTE, Field, Reference, TypeReference};
use super::suggestion::Suggestion;
use super::{Source, markdown};
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Printer, Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Print a reference page in Markdown
    #[arg(long)]
    markdown: bool,
}

#[derive(Serialize)]
struct Inspection<'a> {
    #[serde(flatten)]
    reference: Reference<'a>,
    sha256: &'a str,
    /// The version of the driver contract.
    contract: &'static str,
    #[serde(serialize_with = "serialize_abilities")]
    abilities: Abilities,
    imports: Vec<String>,
    grants: &'a [Suggestion<'a>],
}

/// The abilities that contract 0.2 added are listed only where a driver has them, so that the JSON
/// of any other driver's abilities stays as it was released.
fn serialize_abilities<S: Serializer>(abilities: &Abilities, output: S) -> Result<S::Ok, S::Error> {
    let mut entries = vec![
        ("replace", abilities.replace),
        ("finalize", abilities.finalize),
        ("change_sets", abilities.change_sets),
        ("retention", abilities.retention),
    ];
    let added = [
        ("catalog", abilities.catalog),
        ("lister", abilities.list),
        ("batch", abilities.batch),
    ];
    entries.extend(added.into_iter().filter(|(_, is_exported)| *is_exported));
    output.collect_map(entries)
}

pub(super) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    if arguments.markdown && ui.is_json() {
        return Err(Failure::usage("give --markdown or --json, not both"));
    }
    let code = arguments.source.load(&global.runtime(ui)?)?;
    let loaded = code.described();
    let reference = Reference::of(&loaded.description);
    let grants = &Suggestion::all(&loaded.description.grants)?;
    if arguments.markdown {
        ui.data(&markdown::page(&reference, grants, loaded.abilities));
        return Ok(Exit::Fine);
    }
    let inspection = Inspection {
        reference,
        sha256: &loaded.digest,
        contract: code.contract_version(),
        abilities: loaded.abilities,
        imports: code.imports(),
        grants,
    };
    ui.result(&inspection, |out| render(out, &inspection));
    Ok(Exit::Fine)
}

fn render(out: &mut Printer, inspection: &Inspection) {
    let reference = &inspection.reference;
    out.hanging(
        4,
        style::STRONG,
        &format!("{} {}", reference.name, reference.version),
    )
    .end();
    out.plain("  ")
        .hanging(2, style::PLAIN, reference.summary)
        .end();
    out.plain("  sha256 ").line(inspection.sha256);
    out.plain("  contract ").line(inspection.contract);

    heading(out, "Wanted grants");
    for grant in inspection.grants {
        render_grant(out, grant);
    }
    if inspection.grants.is_empty() {
        out.line("  none");
    }
    heading(out, "Imports (none gives access without a grant)");
    for line in by_package(&inspection.imports) {
        out.plain("  ").hanging(4, style::PLAIN, &line).end();
    }
    render_abilities(out, inspection.abilities);
    if !reference.config.is_empty() {
        render_fields(heading(out, "Driver config"), 2, &reference.config);
    }
    for resource_type in &reference.types {
        heading(out, &format!("{}.{}", reference.name, resource_type.name));
        render_type(out, resource_type);
    }
}

fn render_abilities(out: &mut Printer, abilities: Abilities) {
    let mut names = Vec::new();
    for (is_exported, name) in [
        (abilities.replace, "replace"),
        (abilities.finalize, "finalize"),
        (abilities.change_sets, "change sets"),
        (abilities.retention, "retention"),
        (abilities.catalog, "catalog"),
        (abilities.list, "lister"),
        (abilities.batch, "batch"),
    ] {
        if is_exported {
            names.push(name);
        }
    }
    if !names.is_empty() {
        heading(out, "Optional abilities")
            .plain("  ")
            .line(names.join(", "));
    }
    if abilities.catalog {
        out.plain("  ").hanging(2, style::PLAIN, CATALOG_NOTE).end();
    }
}

/// Prints a type's description and its fields, to go under a heading.
pub(crate) fn render_type(out: &mut Printer, resource_type: &TypeReference) {
    let description = format!(
        "{}\n{}",
        resource_type.description.replace("\n\n", "\n"),
        resource_type.traits().join(" ")
    );
    out.plain("  ").hanging(2, style::PLAIN, &description).end();
    for (name, fields) in [
        ("config", &resource_type.config),
        ("outputs", &resource_type.outputs),
    ] {
        if !fields.is_empty() {
            render_fields(out.line(format_args!("  {name}:")), 4, fields);
        }
    }
}

pub(super) fn render_grant(out: &mut Printer, suggestion: &Suggestion) {
    let entry = suggestion.shown_entry();
    let entry = entry.as_deref().unwrap_or("(your choice)");
    render_entry(out, suggestion.kind, entry, suggestion.reason);
}

pub(super) fn render_entry(out: &mut Printer, kind: &str, entry: &str, reason: &str) {
    out.plain("  ")
        .hanging(6, style::NOTE, &format!("{kind}: {entry}"))
        .end();
    out.plain("      ").hanging(6, style::PLAIN, reason).end();
    if kind == "tcp" {
        out.plain("      ").paint(style::CAUTION, TCP_CAVEAT).end();
    }
}

fn heading<'a>(out: &'a mut Printer, text: &str) -> &'a mut Printer {
    out.end().hanging(4, style::STRONG, text).end()
}

fn render_fields(out: &mut Printer, indent: usize, fields: &[Field]) {
    let deeper = indent + 4;
    for field in fields {
        let facts = [std::slice::from_ref(&field.type_name), &field.notes]
            .concat()
            .join(", ");
        out.plain(" ".repeat(indent))
            .hanging(deeper, style::NOTE, &field.name);
        out.hanging(deeper, style::FAINT, &format!(" ({facts})"))
            .end();
        if !field.description.is_empty() {
            out.plain(" ".repeat(deeper)).line(&field.description);
        }
    }
}

/// Groups the imports into one line for each package, such as `wasi:io: error, poll, streams`.
fn by_package(imports: &[String]) -> Vec<String> {
    let mut packages = std::collections::BTreeMap::<_, Vec<_>>::new();
    for import in imports.iter().collect::<std::collections::BTreeSet<_>>() {
        let unversioned = import.split('@').next().unwrap_or(import);
        let (package, interface) = unversioned.split_once('/').unwrap_or((unversioned, ""));
        packages.entry(package).or_default().push(interface);
    }
    packages
        .into_iter()
        .map(|(package, interfaces)| format!("{package}: {}", interfaces.join(", ")))
        .collect()
}

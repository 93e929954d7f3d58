//! `caisson driver inspect`.

use caisson_model::driver::{Abilities, WantedGrant};
use caisson_model::grants::TCP_CAVEAT;
use serde::Serialize;

use super::fields::{Field, Reference};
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
    abilities: Abilities,
    imports: Vec<String>,
    grants: &'a [WantedGrant],
}

pub(super) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    if arguments.markdown && ui.is_json() {
        return Err(Failure::usage("give --markdown or --json, not both"));
    }
    let code = arguments.source.load(&global.runtime(ui)?)?;
    let loaded = code.loaded();
    let (reference, grants) = (
        Reference::of(&loaded.description),
        &loaded.description.grants,
    );
    if arguments.markdown {
        ui.data(&markdown::page(&reference, grants));
        return Ok(Exit::Fine);
    }
    let (sha256, abilities, imports) = (&loaded.digest, loaded.abilities, code.imports());
    let inspection = Inspection {
        reference,
        sha256,
        abilities,
        imports,
        grants,
    };
    ui.result(&inspection, |out| render(out, &inspection));
    Ok(Exit::Fine)
}

fn render(out: &mut Printer, inspection: &Inspection) {
    let Inspection {
        reference,
        sha256,
        abilities,
        imports,
        grants,
    } = inspection;
    out.hanging(
        4,
        style::STRONG,
        &format!("{} {}", reference.name, reference.version),
    )
    .end();
    out.plain("  ")
        .hanging(2, style::PLAIN, reference.summary)
        .end();
    out.plain("  sha256 ").line(sha256);

    heading(out, "Wanted grants");
    grants.iter().for_each(|grant| render_grant(out, grant));
    if grants.is_empty() {
        out.line("  none");
    }
    heading(out, "Imports (none gives access without a grant)");
    for line in by_package(imports) {
        out.plain("  ").hanging(4, style::PLAIN, &line).end();
    }
    let Abilities {
        replace,
        finalize,
        change_sets,
        retention,
    } = *abilities;
    let all = [
        (replace, "replace"),
        (finalize, "finalize"),
        (change_sets, "change sets"),
        (retention, "retention"),
    ];
    let abilities: Vec<_> = all
        .into_iter()
        .filter_map(|(has, name)| has.then_some(name))
        .collect();
    if !abilities.is_empty() {
        heading(out, "Optional abilities")
            .plain("  ")
            .line(abilities.join(", "));
    }
    if !reference.config.is_empty() {
        render_fields(heading(out, "Driver config"), 2, &reference.config);
    }
    for each in &reference.types {
        heading(out, &format!("{}.{}", reference.name, each.name));
        let description = format!(
            "{}\n{}",
            each.description.replace("\n\n", "\n"),
            each.traits().join(" ")
        );
        out.plain("  ").hanging(2, style::PLAIN, &description).end();
        for (name, fields) in [("config", &each.config), ("outputs", &each.outputs)] {
            if !fields.is_empty() {
                render_fields(out.line(format_args!("  {name}:")), 4, fields);
            }
        }
    }
}

pub(super) fn render_grant(out: &mut Printer, grant: &WantedGrant) {
    let entry = if grant.entry.is_empty() {
        "(your choice)"
    } else {
        &grant.entry
    };
    out.plain("  ")
        .hanging(6, style::NOTE, &format!("{}: {entry}", grant.kind))
        .end();
    out.plain("      ")
        .hanging(6, style::PLAIN, &grant.reason)
        .end();
    if grant.kind == "tcp" {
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

/// Such as `wasi:io: error, poll, streams`.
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

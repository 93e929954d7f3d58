//! `caisson get`.

use caisson_packages::{GetOptions, GetReport, LOCK_FILE, PinChange};

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Printer, Ui, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Pin what each tag, branch, URL and range of versions holds now, in place of what was pinned before
    #[arg(long)]
    update: bool,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let mut options = GetOptions::default();
    options.update = arguments.update;
    let report = global.runtime(ui)?.get_modules(&options)?;
    ui.diagnostics(&report.warnings);
    ui.result(&report, |out| render(out, &report));
    Ok(Exit::Fine)
}

fn render(out: &mut Printer, report: &GetReport) {
    for module in &report.modules {
        let (colour, word) = match module.change {
            PinChange::Added => (style::GOOD, "added  "),
            PinChange::Updated => (style::CAUTION, "updated"),
            PinChange::Removed => (style::BAD, "removed"),
            _ => (style::FAINT, "kept   "),
        };
        out.paint(colour, word).plain(" ").line(&module.source);
        if let (Some(version), Some(url)) = (&module.version, &module.url) {
            out.plain("        ")
                .paint(style::STRONG, version)
                .line(format_args!(" from {url}"));
        }
        if matches!(module.change, PinChange::Added | PinChange::Updated) {
            let revision = module.commit.as_ref().or(module.manifest.as_ref());
            out.plain("        ")
                .paint(style::FAINT, revision.unwrap_or(&module.digest))
                .end();
        }
    }
    if report.changed {
        out.plain("Wrote ")
            .paint(style::STRONG, LOCK_FILE)
            .line(". Commit it.");
    } else if report.modules.is_empty() {
        out.line("This stack uses no remote modules.");
    } else {
        out.paint(style::STRONG, LOCK_FILE).line(" is up to date.");
    }
}

//! `caisson driver test`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caisson_conformance::{Error, Event, Finding, Report, Samples, ScratchFolder, Status, Suite};
use caisson_model::text::decode;

use super::read_input;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The driver and its sample configs. Real objects are made and deleted
    #[arg(default_value = "driver-test.yaml")]
    file: PathBuf,
}

pub(super) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let samples = read_samples(&arguments.file)?;
    let folder = ScratchFolder::new().map_err(failure)?;
    let path = folder.path().display().to_string();
    let runtime = global.runtime_with(ui, |options| {
        folder.configure(options);
        // Scenarios provoke denials and warnings on purpose.
        if !global.verbose {
            options.log = Arc::new(drop);
        }
    })?;
    let suite = Suite::new(folder, runtime, samples, global.overrides()).map_err(failure)?;

    // This is said first, because a kill would leave no chance to.
    ui.err()
        .paint(style::FAINT, format_args!("Working in {path}"))
        .end();
    let report = suite.run(&mut |event| render_event(event, ui));
    render_summary(&report, ui);

    let exit = if report.is_interrupted {
        Exit::Interrupted
    } else if report.count(Status::Failed) > 0 || report.cleanup_failure.is_some() {
        Exit::Failed
    } else {
        Exit::Fine
    };
    let Some(reason) = &report.cleanup_failure else {
        return Ok(exit);
    };
    let help = format!(
        "delete them with `caisson -C {path} --state .caisson/state.db destroy`, and the same \
         values"
    );
    let failure = Failure::new(format!("some of the suite's objects may remain: {reason}"));
    Err(Failure {
        exit,
        ..failure.help(help)
    })
}

fn read_samples(path: &Path) -> Result<Samples, Failure> {
    let text = decode(read_input(path, Samples::ADVICE)?).map_err(|reason| {
        Failure::new(format!("cannot read {}: {reason}", path.display())).help(Samples::ADVICE)
    })?;
    Samples::parse(path, text).map_err(failure)
}

fn failure(error: Error) -> Failure {
    match error {
        Error::Invalid(diagnostics) => Failure::invalid(diagnostics),
        Error::Runtime(error) => error.into(),
        other => other.into(),
    }
}

fn render_event(event: Event, ui: &Ui) {
    match event {
        Event::SampleStarted { name, type_name } => {
            ui.out()
                .paint(style::STRONG, name)
                .paint(style::FAINT, format_args!(" ({type_name})"))
                .end();
        }
        Event::ScenarioEnded(finding) => render_finding(finding, ui),
        _ => {}
    }
}

fn render_finding(finding: &Finding, ui: &Ui) {
    let (word, colour) = match finding.status {
        Status::Passed => ("passed ", style::GOOD),
        Status::Failed => ("FAILED ", style::BAD),
        Status::Skipped => ("skipped", style::CAUTION),
    };
    let mut out = ui.out();
    out.plain("  ")
        .paint(colour, word)
        .plain("  ")
        .plain(finding.scenario);
    if let Some(reason) = &finding.reason {
        out.plain(": ").hanging(13, style::PLAIN, reason);
    }
    out.end();
}

fn render_summary(report: &Report, ui: &Ui) {
    let [passed, failed, skipped] =
        [Status::Passed, Status::Failed, Status::Skipped].map(|status| report.count(status));
    ui.result(report, |out| {
        if !report.untested.is_empty() {
            out.plain("No sample for: ")
                .hanging(2, style::CAUTION, &report.untested.join(", "))
                .end();
        }
        out.line(format_args!(
            "{passed} passed, {failed} failed, {skipped} skipped."
        ));
    });
}

//! `caisson lock`, and its rollback.

use caisson_engine::{Error, LockOptions, LockOutcome, LockReport};
use caisson_model::Diagnostic;
use caisson_runtime::NoHooks;
use caisson_state::Outcome;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render;
use crate::text::time;
use crate::ui::{Printer, Ui, count, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Check for drift, then undo exactly what the lock changed and lift it
    #[arg(long)]
    rollback: bool,
    /// Why the stack is locked; shown to anyone whose apply is blocked
    #[arg(long, value_name = "TEXT", conflicts_with = "rollback")]
    reason: Option<String>,
    /// Go on even if there is drift, or a stack could not be checked
    #[arg(long)]
    force: bool,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let Arguments {
        rollback,
        reason,
        force,
    } = arguments;
    let mut options = LockOptions::default();
    options.who = who();
    options.reason = reason.filter(|text| !text.trim().is_empty());
    options.force = force;
    let (command, start): (_, fn(_, _) -> _) = if rollback {
        ("lock --rollback", caisson_engine::commands::rollback)
    } else {
        ("lock", caisson_engine::commands::lock)
    };
    let report = global.workspace(ui)?.run_writing(
        command,
        &mut NoHooks,
        |context| start(context, options),
        history,
    )??;

    if let Some(drift) = &report.drift {
        ui.diagnostics(&drift.diagnostics);
    }
    ui.diagnostics(&report.warnings);
    let causes: String = report
        .causes
        .iter()
        .map(|cause| format!("\n  {}", cause.replace('\n', "\n    ")))
        .collect();
    let ending = if report.outcome == LockOutcome::Refused {
        let what = if rollback { "the rollback" } else { "the lock" };
        let error = Diagnostic::error(format!(
            "{what} is refused, and nothing was changed:{causes}"
        ));
        Err(Failure::invalid(vec![error.help(
            "settle each of these, or pass `--force` to go on regardless",
        )]))
    } else {
        if !causes.is_empty() {
            ui.warn(format!("`--force` overrode the drift check:{causes}"));
        }
        Ok(Exit::Fine)
    };
    ui.result_with(ending, &report, |out| render(out, &report))
}

fn who() -> String {
    let known = |name: Result<String, _>| name.unwrap_or_else(|_| "unknown".to_owned());
    format!(
        "{}@{}",
        known(whoami::username()),
        known(whoami::hostname())
    )
}

/// Words the entry for the history. It has only counts, as the history is not sealed.
fn history(result: &Result<LockReport, Error>) -> (Outcome, String) {
    match result {
        Ok(report) if report.outcome == LockOutcome::Refused => (
            Outcome::Failed,
            format!("refused for {}", count(report.causes.len(), "cause")),
        ),
        Ok(report)
            if matches!(
                report.outcome,
                LockOutcome::Locked | LockOutcome::RolledBack
            ) =>
        {
            let forced = if report.causes.is_empty() {
                ""
            } else {
                ", forced"
            };
            (Outcome::Succeeded, format!("{}{forced}", changes(report)))
        }
        Ok(_) => (Outcome::Succeeded, "nothing to do".to_owned()),
        Err(Error::Interrupted) => (Outcome::Interrupted, "not finished".to_owned()),
        Err(_) => (Outcome::Failed, "not finished".to_owned()),
    }
}

fn changes(report: &LockReport) -> String {
    count(report.retained.len() + report.steps.len(), "change")
}

fn render(out: &mut Printer, report: &LockReport) {
    match report.outcome {
        LockOutcome::Refused => {
            if let Some(drift) = &report.drift {
                render::drift::render(out, drift);
            }
        }
        LockOutcome::NotLocked => drop(out.line("The stack is not locked.")),
        LockOutcome::AlreadyLocked => {
            let (who, since) = (
                report.who.as_deref().unwrap_or_default(),
                report.since_ms.unwrap_or_default(),
            );
            let reason = report
                .reason
                .as_ref()
                .map_or(".".to_owned(), |reason| format!(": {reason}"));
            let text = format!(
                "The stack is already locked by {who} since {}{reason}",
                time(since)
            );
            out.hanging(2, style::PLAIN, &text).end();
        }
        LockOutcome::Locked => {
            render_changes(out, report, "");
            out.paint(style::GOOD, "Locked")
                .plain(format_args!(", with {}. ", changes(report)));
            out.line("Apply and destroy are blocked until `caisson lock --rollback`.");
        }
        LockOutcome::RolledBack => {
            render_changes(out, report, "undo: ");
            out.paint(style::GOOD, "Rolled back")
                .line(format_args!(" {}. The lock is lifted.", changes(report)));
        }
    }
}

fn render_changes(out: &mut Printer, report: &LockReport, prefix: &str) {
    let retained = report
        .retained
        .iter()
        .map(|address| (address.to_string(), "set `deletionPolicy` to retain"));
    let steps = report
        .steps
        .iter()
        .map(|step| (step.resource.to_string(), step.summary.as_str()));
    for (resource, summary) in retained.chain(steps) {
        out.plain("  ")
            .hanging(6, style::STRONG, &resource)
            .plain("  ")
            .plain(prefix);
        out.hanging(6, style::PLAIN, summary).end();
    }
    if !report.retained.is_empty() || !report.steps.is_empty() {
        out.end();
    }
}

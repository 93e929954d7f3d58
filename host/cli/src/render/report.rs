//! What an apply did, once it is over.

use std::collections::BTreeMap;

use caisson_engine::{ApplyReport, Status};
use caisson_model::{Diagnostic, Value};

use super::{KINDS, change, past_tense, plan};
use crate::ui::{Printer, Ui, style};

/// `what` is the command's name, with a capital.
pub(crate) fn render(out: &mut Printer, what: &str, report: &ApplyReport) {
    if report.actions.is_empty() && (report.fatal.is_some() || !report.errors.is_empty()) {
        return;
    }
    if !report.actions.is_empty() {
        let (style, verdict) = match report.fatal {
            Some(_) => (style::BAD, "stopped"),
            None if !is_success(report) => (style::BAD, "failed"),
            None if !report.deferred.is_empty() => (style::CAUTION, "partly done"),
            None => (style::GOOD, "complete"),
        };
        out.end()
            .paint(
                style.bold(),
                format_args!("{what} {verdict}: {}.", counts(report)),
            )
            .end();
    }
    if !report.deferred.is_empty() {
        plan::render_notes(
            out.end(),
            "Still deferred; plan and apply again:",
            style::NOTE,
            &report.deferred,
        );
    }
    if report.fatal.is_none() && !report.outputs.is_empty() {
        out.end().paint(style::STRONG, "Outputs:").end();
        render_outputs(out, "  ", &report.outputs);
    }
}

pub(crate) fn render_outputs(out: &mut Printer, indent: &str, outputs: &BTreeMap<String, Value>) {
    for (name, value) in outputs {
        out.plain(indent)
            .plain(name.escape_debug())
            .plain(" = ")
            .line(change::inline(value));
    }
}

/// With no error, an action is skipped only to wait for what is deferred.
pub(crate) fn is_success(report: &ApplyReport) -> bool {
    let is_fine = |status| {
        status == Status::Success || (status == Status::Skipped && !report.deferred.is_empty())
    };
    report.errors.is_empty() && report.actions.iter().all(|outcome| is_fine(outcome.status))
}

/// Warns of what needs attention although the run went on.
pub(crate) fn warn(ui: &Ui, report: &ApplyReport) {
    for leftover in &report.not_converged {
        let reason = leftover
            .reason
            .as_ref()
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        ui.warn(format!(
            "{} still differs from its config, so the next plan will not be empty{reason}",
            leftover.resource
        ));
        let mut err = ui.err();
        for field in &leftover.changes {
            change::render(&mut err, field, change::Notation::Json);
        }
    }
    for input in &report.input_drift_report {
        let warning = Diagnostic::warning(format!("{} changed while the apply ran", input.name));
        ui.diagnostics(&[warning
            .help("what was applied is the earlier version; `caisson plan` shows the difference")]);
    }
}

fn counts(report: &ApplyReport) -> String {
    let with = |status| {
        report
            .actions
            .iter()
            .filter(move |outcome| outcome.status == status)
    };
    let mut parts = Vec::new();
    for kind in KINDS {
        let number = with(Status::Success)
            .filter(|outcome| outcome.action == kind)
            .count();
        if number > 0 {
            parts.push(format!("{number} {}", past_tense(kind)));
        }
    }
    let others = [
        (
            with(Status::Error).count() + with(Status::DeleteFailed).count(),
            "failed",
        ),
        (with(Status::Unrecorded).count(), "done but unrecorded"),
        (with(Status::Skipped).count(), "skipped"),
    ];
    for (number, words) in others {
        if number > 0 {
            parts.push(format!("{number} {words}"));
        }
    }
    parts.join(", ")
}

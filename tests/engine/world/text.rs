//! Plans and reports as lines of text, for tests to compare.

use caisson_engine::{ApplyReport, Plan};

/// A plan, one line for each thing it says.
pub(crate) fn summary(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for action in &plan.actions {
        let flags = [
            (action.create_first, " +/-"),
            (action.conditional, " ?"),
            (action.deposed, " (deposed)"),
        ];
        let flags: String = flags
            .iter()
            .filter(|(set, _)| *set)
            .map(|(_, flag)| *flag)
            .collect();
        let reason = if action.reason.is_empty() {
            String::new()
        } else {
            format!(": {}", action.reason)
        };
        lines.push(format!(
            "{} {}{flags}{reason}\n",
            action.action, action.resource
        ));
    }
    let notes = [
        ("deferred", &plan.deferred),
        ("held", &plan.held_back),
        ("failed", &plan.failed),
        ("recovery", &plan.recovery),
    ];
    for (kind, notes) in notes {
        lines.extend(
            notes
                .iter()
                .map(|note| format!("{kind} {}: {}\n", note.resource, note.reason)),
        );
    }
    lines.extend(
        plan.blocked
            .iter()
            .map(|blocked| format!("blocked {}\n", blocked.resource)),
    );
    lines.concat()
}

/// A report, one line for each outcome, recorded error and warning, then the fatal error.
pub(crate) fn outcomes(report: &ApplyReport) -> String {
    let outcome = |outcome: &caisson_engine::Outcome| {
        let error = outcome
            .error
            .as_ref()
            .map_or_else(String::new, |error| format!(": {error}"));
        format!(
            "{} {} {:?}{error}\n",
            outcome.action, outcome.resource, outcome.status
        )
    };
    let errors = report
        .errors
        .iter()
        .map(|error| format!("error {}/{}\n", error.action, error.resource));
    let warnings = report
        .warnings
        .iter()
        .map(|warning| format!("warning {warning}\n"));
    let fatal = report.fatal.iter().map(|fatal| format!("fatal {fatal}\n"));
    report
        .actions
        .iter()
        .map(outcome)
        .chain(errors)
        .chain(warnings)
        .chain(fatal)
        .collect()
}

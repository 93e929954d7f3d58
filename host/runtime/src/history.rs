//! What the state's history says of an apply.

use caisson_engine::{ApplyReport, Error, Status};
use caisson_state::Outcome;

/// The summary has only counts, since the history is not sealed.
pub(crate) fn summarise_apply(report: &ApplyReport) -> (Outcome, String) {
    let count = |status| {
        report
            .actions
            .iter()
            .filter(|outcome| outcome.status == status)
            .count()
    };
    let (done, skipped) = (count(Status::Success), count(Status::Skipped));
    let failed = report.actions.len() - done - skipped;
    let counts = format!("{done} done, {failed} failed, {skipped} skipped");
    // The gate also runs before later rounds, so a refusal can follow actions that are done.
    let refused = |why| (Outcome::Abandoned, format!("{counts}; {why}"));
    match &report.fatal {
        Some(Error::Protected(_)) => refused("refused by the protected gate"),
        Some(Error::Locked(_)) => refused("refused, as the stack is locked"),
        Some(Error::Stale(_)) => refused("refused, as the saved plan is stale"),
        Some(Error::Interrupted) => (Outcome::Interrupted, counts),
        Some(Error::Declined) => (Outcome::Abandoned, counts),
        None if report.errors.is_empty() && done == report.actions.len() => {
            (Outcome::Succeeded, counts)
        }
        _ => (Outcome::Failed, counts),
    }
}

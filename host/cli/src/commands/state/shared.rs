//! What several `state` commands need.

use caisson_engine::surgery::Refusal;
use caisson_model::{Address, SyntaxError};
use caisson_state::{Lease, Outcome};

use crate::failure::Failure;
use crate::ui::Ui;

pub(super) fn parse_address(text: &str) -> Result<Address, String> {
    text.parse().map_err(|error: SyntaxError| {
        format!("{error}; quote an address that has a key, as in 'site[\"eu\"]'")
    })
}

/// Turns a refusal into a failure that keeps its help, which `?` alone would drop.
pub(super) fn refused(refusal: Refusal) -> Failure {
    if let Refusal::Guarded(error) = refusal {
        return error.into();
    }
    let failure = Failure::new(refusal.to_string());
    match refusal.help() {
        Some(help) => failure.help(help),
        None => failure,
    }
}

/// Releases the lease after an edit. The edit is already durable, so a history that cannot be
/// written is only worth a warning.
pub(super) fn finish(lease: Lease, summary: &str, ui: &Ui) {
    if let Err(error) = lease.finish(Outcome::Succeeded, summary) {
        ui.warn(format!(
            "the change is made, but is missing from the history: {error}"
        ));
    }
}

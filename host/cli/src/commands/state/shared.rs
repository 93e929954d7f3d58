//! What several `state` commands need.

use std::collections::BTreeMap;

use caisson_engine::surgery::Refusal;
use caisson_model::records::Snapshot;
use caisson_model::{Address, SyntaxError};
use caisson_runtime::{Hooks, LeaseGuard, Workspace};
use caisson_state::{Error as StateError, Lease, Outcome, Store};
use serde_json::json;

use crate::failure::Failure;
use crate::ui::Ui;

/// Shows the runtime's notices, such as that of a wait for a lease.
pub(super) struct Notices<'a>(pub(super) &'a Ui);

impl Hooks for Notices<'_> {
    fn notice(&mut self, message: &str) {
        self.0.warn(message);
    }
}

/// Calls `acquire` until it gets the lease, or the time of `--lease-wait` is over.
pub(super) fn take_lease<T>(
    workspace: &Workspace,
    ui: &Ui,
    acquire: impl FnMut() -> Result<T, StateError>,
) -> Result<(LeaseGuard, T), Failure> {
    let (runtime, store) = (workspace.runtime(), workspace.store()?);
    let (guard, acquired) = runtime.take_lease(store, &mut Notices(ui), acquire)?;
    stop_if_interrupted(workspace)?;
    Ok((guard, acquired))
}

/// An interrupt does not end the process while it may hold a lease that would outlive it. So a
/// command has to look for one before it starts its edit.
pub(super) fn stop_if_interrupted(workspace: &Workspace) -> Result<(), Failure> {
    if workspace.runtime().interrupt().is_raised() {
        return Err(caisson_engine::Error::Interrupted.into());
    }
    Ok(())
}

pub(super) fn parse_address(text: &str) -> Result<Address, String> {
    text.parse().map_err(|error: SyntaxError| {
        format!("{error}; quote an address that has a key, as in 'site[\"eu\"]'")
    })
}

/// Reads the state even during a move between stacks, and then says how to finish that.
pub(super) fn read_to_show(store: &Store, ui: &Ui) -> Result<Snapshot, Failure> {
    let (snapshot, transfer) = store.read_state_with_transfer()?;
    if let Some(transfer) = transfer {
        ui.warn(transfer.to_string());
    }
    Ok(snapshot)
}

/// Returns each old address with its new one, as JSON.
pub(super) fn moved_pairs(addresses: &BTreeMap<Address, Address>) -> Vec<serde_json::Value> {
    let pair = |(from, to)| json!({ "from": from, "to": to });
    addresses.iter().map(pair).collect()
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

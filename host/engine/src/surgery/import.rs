//! Puts an exported state in place of the current one.

use caisson_model::records::Snapshot;

use super::refusal::Refusal;
use crate::reports::error::Error;

#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Overwrite a state that holds records, intents or notes. A lock still refuses the import.
    pub force: bool,
}

/// Returns the state to write over `current`, or `None` if that already equals the exported one.
pub fn import_state(
    current: &Snapshot,
    mut exported: Snapshot,
    options: ImportOptions,
) -> Result<Option<Snapshot>, Refusal> {
    // These two belong to the store, and not to what it holds.
    exported.lineage.clone_from(&current.lineage);
    exported.serial = current.serial;
    if exported == *current {
        return Ok(None);
    }
    if let Some(lock) = &current.lock {
        return Err(Refusal::Guarded(Error::Locked(Box::new(lock.clone()))));
    }
    let is_empty =
        current.records.is_empty() && current.intents.is_empty() && current.notes.is_empty();
    if !is_empty && !options.force {
        return Err(Refusal::NotEmpty);
    }
    Ok(Some(exported))
}

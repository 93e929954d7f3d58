//! Brings the record of a chart's release into step with the redacted chart.

use std::sync::Arc;

use caisson_model::FieldPath;
use caisson_model::records::{Record, Snapshot};

use crate::survey::Findings;

const FINGERPRINT: &str = "fingerprint";
const DRAWN: &str = "drawn";

/// Takes the fingerprint out of each release that is up to date.
///
/// Stand-ins change what a chart renders, which the engine would take for an upgrade. With no
/// fingerprint it stays at the recorded revision, and settling then records the new fingerprint.
pub(crate) fn hold_revisions(
    state: &mut Snapshot,
    real_state: &Snapshot,
    real_findings: &Findings,
) {
    for (key, record) in &mut state.records {
        if is_release(record)
            && let Some(recorded) = real_state.records.get(key)
            && let Some(recorded) = recorded.config.field(FINGERPRINT)
            && let Some(wanted) = real_findings.configs.get(key)
            && wanted
                .field(FINGERPRINT)
                .is_some_and(|it| it.same_data(recorded))
        {
            Arc::make_mut(record)
                .config
                .remove(&FieldPath::key(FINGERPRINT).0);
        }
    }
}

/// Records what each redacted chart drew, in place of the stand-in for what the real one did.
///
/// A stand-in would not do for a key or a certificate, which templates go on to parse. These draws
/// have the right form, and come from the simulator's seed, which is no secret.
pub(crate) fn keep_fresh_draws(state: &mut Snapshot, findings: &Findings) {
    let path = FieldPath::key(DRAWN);
    for (key, record) in &mut state.records {
        if is_release(record)
            && record.config.field(DRAWN).is_some()
            && let Some(wanted) = findings.configs.get(key)
        {
            let config = &mut Arc::make_mut(record).config;
            if let Some(drawn) = wanted.field(DRAWN) {
                config.set(&path.0, drawn.clone());
            } else {
                // The chart now looks up all that it once drew.
                config.remove(&path.0);
            }
        }
    }
}

fn is_release(record: &Record) -> bool {
    record.type_name == "release" && record.address().as_str().ends_with("/release")
}

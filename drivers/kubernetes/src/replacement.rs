//! Decides whether the refusal of an update calls for a replacement.
//!
//! Each of the kind's own complaints must be about an immutable field that the config changes.
//! Whether the new object would be accepted is for [`Successor`] to say.
//!
//! The words of a message never suffice for a replacement. The refusal must be a 422 with a field
//! and a reason in each cause, and the new object must then pass a dry run. Words come in at these
//! points, through [`wording`](crate::wording):
//!
//! - They unmask a webhook that imitates validation. That can only withhold a replacement.
//! - They tell a full quota from other 403s. The dry run then counts as passed only if the quotas'
//!   own figures show that one is full, and that all have room without the old object.
//! - They tell a missing right from other 403s. That only chooses other evidence: a twin's dry run
//!   in place of the real name's, or for a login that can have no dry run, the table in
//!   [`immutable`], as when the cluster cannot be asked.

use caisson_sdk::{Change, Path, Result};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::definition::Definition;
use crate::failure::{Failure, RefusalSource};
use crate::fields::Field;
use crate::manifest::outgoing;
use crate::successor::Successor;
use crate::{immutable, merge, view};

/// Returns the paths of the changes that force a replacement, or `None` if one of the complaints
/// has another explanation.
pub(crate) fn forcing_changes(
    cluster: &mut Cluster,
    successor: &Successor,
    refusal: &Failure,
    changes: &[&Change],
) -> Result<Option<Vec<Path>>> {
    if refusal.source != RefusalSource::Validation {
        return Ok(None);
    }
    let Successor { place, live, .. } = successor;
    let definition = if place.name.is_built_in() {
        None
    } else {
        Some(Definition::fetch(cluster, place)?)
    };
    // A built-in kind has no schema to say so. Its field is immutable if the complaint is about the
    // change itself.
    let is_immutable = |path: &Path| match &definition {
        Some(definition) => definition.is_immutable(path),
        None => !immutable::never_forces_replacement(live, path),
    };
    let mut forcing = Vec::new();
    for cause in &refusal.causes {
        let (refused, found_before) = (cause.path_before_lists(), forcing.len());
        for change in changes {
            if immutable::is_about(&refused, &change.path) && is_immutable(&change.path) {
                forcing.push(change.path.clone());
            }
        }
        if forcing.len() == found_before {
            return Ok(None);
        }
    }
    let are_known_immutable = definition.is_some()
        || forcing
            .iter()
            .all(|path| immutable::is_known_immutable(live, path));
    if !are_known_immutable && !is_about_the_change(cluster, successor, refusal)? {
        return Ok(None);
    }
    Ok(Some(forcing))
}

/// Returns whether the refusal is about changing the field, and not about a clash with a field that
/// someone else has set. A new object would escape a clash too, by losing that field. So this tries
/// a new object that has the others' fields as well.
fn is_about_the_change(
    cluster: &mut Cluster,
    successor: &Successor,
    refusal: &Failure,
) -> Result<bool> {
    let mut merged = view::settings(
        &merge::overlay(successor.live, &outgoing(successor.config.clone())),
        &Value::Null,
    );
    Field::default()
        .key("metadata")
        .key("uid")
        .remove_from(&mut merged);
    match successor.rehearse_twin(cluster, &merged) {
        Ok(()) => Ok(true),
        Err(failure) => match failure.source {
            RefusalSource::Validation => Ok(!failure.shares_a_cause_with(refusal)),
            // These come only after validation.
            RefusalSource::MissingRight
            | RefusalSource::Admission
            | RefusalSource::Quota
            | RefusalSource::QuotaRule => Ok(true),
            // The proof of the new object will meet the same refusal, and give its advice.
            RefusalSource::NoRightToPatch => Ok(true),
            RefusalSource::Other => Err(failure.into()),
            RefusalSource::Decoding | RefusalSource::FieldConflict => Ok(false),
        },
    }
}

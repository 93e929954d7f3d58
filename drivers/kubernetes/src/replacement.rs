//! Decides whether the refusal of an update calls for a replacement.
//!
//! Each of the kind's own complaints must be about an immutable field that the config changes.
//! Whether the new object would be accepted is for [`Successor`] to say.

use caisson_sdk::{Change, Path, Result};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::definition::Definition;
use crate::failure::{Failure, Source};
use crate::fields::Field;
use crate::manifest::outgoing;
use crate::successor::Successor;
use crate::{immutable, merge, view};

/// The paths of the changes that force a replacement. Nothing if one of the complaints has another
/// explanation.
pub(crate) fn forcing_changes(
    cluster: &mut Cluster,
    successor: &Successor,
    refusal: &Failure,
    changes: &[&Change],
) -> Result<Option<Vec<Path>>> {
    if refusal.source != Source::Validation {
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

/// The other possibility is that the manifest clashes with a field that someone else has set. A new
/// object would escape that too, by losing the field. So this asks about a new object that has
/// those fields as well.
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
            Source::Validation => Ok(!failure.shares_a_cause_with(refusal)),
            // These come only after validation.
            Source::MissingRight | Source::Admission | Source::Quota | Source::QuotaRule => {
                Ok(true)
            }
            // The proof of the new object will meet the same refusal, and give its advice.
            Source::NoRightToPatch => Ok(true),
            Source::Other => Err(failure.into()),
            Source::Decoding | Source::FieldConflict => Ok(false),
        },
    }
}

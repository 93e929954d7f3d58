//! Decides what an update sends besides the changes themselves. The plan and the patch both come
//! from here, so that the one can tell of all that the other does.

use caisson_sdk::{Change, Path, Prior};
use serde_json::Value;

use super::compare::{self, Memory};
use super::patch::{Edits, path_to_patch, paths_to_resend};
use super::schema::TypeSchema;

pub(super) struct Contents {
    /// The patch takes its values from here.
    pub properties: Value,
    /// These paths hold write-only values, which are sent whether or not they have changed.
    resent: Vec<Path>,
    /// These paths hold write-only values too, but are ignored, and so are not sent.
    withheld: Vec<Path>,
    losses: Vec<Path>,
}

impl Contents {
    pub(super) fn new(
        schema: &TypeSchema,
        config: &Value,
        prior: &Prior<Value>,
        memory: &Memory,
        live: &Value,
    ) -> Self {
        let (config, withheld) =
            compare::without_ignored_write_only(schema, config, &prior.ignored);
        let mut resent = Vec::new();
        for marked in paths_to_resend(schema, &config) {
            let path = path_to_patch(marked);
            if !resent.contains(&path) {
                resent.push(path);
            }
        }
        let merged = compare::merge(schema, &config, &prior.applied, memory, live);
        Self {
            properties: merged.properties,
            resent,
            withheld,
            losses: merged.losses,
        }
    }

    pub(super) fn resend_write_only(&self, edits: &mut Edits<'_>) {
        for path in &self.resent {
            edits.take_from(&self.properties, path);
        }
    }

    /// Returns a change for each undeclared value that an update with these changes would drop.
    pub(super) fn losses(
        &self,
        schema: &TypeSchema,
        changes: &[Change],
        unknown: &[Path],
        live: &Value,
    ) -> Vec<Change> {
        let mut losses = self.losses.clone();
        losses.retain(|loss| {
            let mut sent = changes.iter().map(|it| &it.path).chain(&self.resent);
            // An unknown value is `null` for now, which must not pass for a removal.
            sent.any(|path| loss.starts_with(path))
                && !unknown.iter().any(|path| loss.starts_with(path))
        });
        compare::unseen_losses(schema, &losses, changes, live)
    }

    /// Says what an update with these changes does to the write-only values that they leave out.
    pub(super) fn notes(&self, object: &str, changes: &[Change]) -> Vec<String> {
        let mut resent = self.resent.clone();
        resent.retain(|path| !changes.iter().any(|change| path.starts_with(&change.path)));
        let mut notes = Vec::new();
        if !resent.is_empty() {
            notes.push(format!(
                "an update of {object} also sends what the config has for {}, which AWS does not \
                 show; that undoes any change made there since",
                listed(&resent)
            ));
        }
        if !self.withheld.is_empty() {
            notes.push(format!(
                "an update of {object} does not send {}, because of `ignoreChanges`; AWS does not \
                 show it, so the service may keep it, clear it or refuse the update",
                listed(&self.withheld)
            ));
        }
        notes
    }

    /// Returns advice for an update that AWS has found invalid.
    pub(super) fn advice_on_refusal(&self) -> Option<String> {
        if self.withheld.is_empty() {
            return None;
        }
        Some(format!(
            "the update left out {}, because of `ignoreChanges`. If AWS needs it, give the config \
             the value that the object has now, and stop ignoring it",
            listed(&self.withheld)
        ))
    }
}

fn listed(paths: &[Path]) -> String {
    let names: Vec<_> = paths.iter().map(|path| format!("`{path}`")).collect();
    names.join(", ")
}

//! The changes as far as they can be told without a dry run.

use caisson_sdk::{Change, Comparison, Draft, Path, Prior, Result};
use serde_json::Value;

use crate::manifest::{self, Manifest};
use crate::notes::Notes;
use crate::{immutable, order, view};

pub(crate) struct Estimate {
    /// These changes lead from the live object to the config. A change to a well-known immutable
    /// field forces a replacement.
    pub changes: Vec<Change>,
    /// The config differs at these paths from the one that was last applied.
    edits: Vec<Path>,
    unknown: Vec<Path>,
    is_remade: bool,
}

impl Estimate {
    pub(crate) fn new(draft: &Draft, prior: &Prior<Manifest>, live: &Value) -> Result<Self> {
        let (config, applied) = (draft.json(), serde_json::to_value(&prior.applied)?);
        let compare = Comparison::new(draft.unknown()).list_keys(&view::LIST_KEYS);
        let edits = compare.changes(Path::root(), &applied, config);
        let reorderings = order::changes(&Path::root(), &applied, config);
        let mut estimate = Self {
            changes: compare.changes(Path::root(), &view::as_config(live, config), config),
            edits: edits
                .iter()
                .chain(&reorderings)
                .map(|edit| edit.path.clone())
                .collect(),
            // Comparing the config with itself gives the unknown paths as changes spell them.
            unknown: compare
                .changes(Path::root(), config, config)
                .into_iter()
                .map(|change| change.path)
                .collect(),
            is_remade: Notes::of(prior).is_remade,
        };
        // What the config no longer speaks of is removed.
        for edit in edits {
            let is_setting = edit.path != manifest::FORCE_CONFLICTS.into()
                && edit.path != ["metadata", "namespace"].into()
                && !immutable::outlasts_removal(live, &edit.path);
            let is_listed = estimate
                .changes
                .iter()
                .any(|change| change.path.overlaps(&edit.path));
            if edit.new.is_none() && is_setting && !is_listed {
                estimate.changes.push(edit);
            }
        }
        estimate.changes.extend(reorderings);
        let mut changes = std::mem::take(&mut estimate.changes);
        for change in &mut changes {
            change.force_new =
                immutable::is_known_immutable(live, &change.path) && estimate.is_asked_for(change);
        }
        Ok(Self {
            changes,
            ..estimate
        })
    }

    /// Returns whether the change comes from the user. Otherwise the cluster gave the field its
    /// value, at the create or when it bound a claim, and would give a new object the same.
    pub(crate) fn is_asked_for(&self, change: &Change) -> bool {
        self.is_remade || self.edits.iter().any(|edit| edit.overlaps(&change.path))
    }

    pub(crate) fn is_unknown(&self, change: &Change) -> bool {
        self.unknown
            .iter()
            .any(|unknown| unknown.overlaps(&change.path))
    }

    pub(crate) fn unknown_changes(&self) -> Vec<Change> {
        self.changes
            .iter()
            .filter(|change| self.is_unknown(change))
            .cloned()
            .collect()
    }

    /// Returns the changes, of which only those at these paths force a replacement. An unknown
    /// value may still force one too, since the apply asks again once it has the value.
    pub(crate) fn forced_by(&self, paths: &[Path]) -> Vec<Change> {
        let mut changes = self.changes.clone();
        for change in &mut changes {
            change.force_new =
                paths.contains(&change.path) || (change.force_new && self.is_unknown(change));
        }
        changes
    }
}

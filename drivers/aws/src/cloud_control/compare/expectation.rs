//! Judges the read that follows a write, and makes the memory from it.
//!
//! A gap in that read has one of four causes: AWS has respelt the value, the read lags, AWS has
//! ignored the value, or somebody has changed it since. Only the first may be remembered. The next
//! two look just as the object did before the write, so the gaps that were there before are noted
//! when the write is sent. Only a prompt read rules out the last.

use std::collections::BTreeSet;

use caisson_sdk::{Path, Segment, log};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reading;
use super::difference::present;
use super::edits::edits;
use super::gap::{Digest, Gap, Likeness};
use super::memory::Memory;
use super::spot::Spot;
use super::values;
use super::view::View;
use crate::cloud_control::schema::TypeSchema;

/// All that is needed to judge the read. It is journalled, since a poll is given no config.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Expectation {
    /// The config that was sent, without its write-only values.
    config: Value,
    memory: Memory,
    /// The gaps that mean that the update has not taken effect.
    stale: BTreeSet<Digest>,
    /// The gaps that were there before too, but that pass for respellings if they stay.
    excusable: BTreeSet<Digest>,
    /// The keys that lead to each field that an update sets. A create sets them all.
    written: Option<Vec<Vec<String>>>,
    /// The keys that lead to each removed field, and the digest of the value that it had.
    removed: Vec<(Vec<String>, Digest)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Settled {
    pub(crate) reading: Reading,
    /// The read may be a late one. It should be believed only once reads have had time to catch up.
    pub(crate) may_lag: bool,
    /// AWS does not show what was sent for these fields, so the next plan has them again.
    pub(crate) unapplied: Vec<Path>,
    /// These fields were removed, but keep their values. Those may be AWS's defaults.
    pub(crate) still_set: Vec<Path>,
}

impl Settled {
    /// Tells the user of each field that may not be as the config says.
    pub(crate) fn warn(&self, schema: &TypeSchema) {
        let name = schema.name();
        for path in &self.unapplied {
            log::warn(format!(
                "AWS accepted `{path}` of a `{name}`, but does not show it as it was sent"
            ));
        }
        for path in &self.still_set {
            log::warn(format!(
                "`{path}` of a `{name}` was removed, but AWS still shows its old value; \
                 set the value that you want"
            ));
        }
        for path in &self.reading.on_trust {
            log::warn(format!(
                "AWS shows `{path}` of a `{name}` with more, less or another value than was sent. \
                 Plans will take that for the config's value, so check that it means the same"
            ));
        }
    }
}

impl Expectation {
    pub(crate) fn of_create(schema: &TypeSchema, config: &Value) -> Self {
        Self {
            config: values::without_write_only(&Spot::root(schema), config),
            memory: Memory::default(),
            stale: BTreeSet::new(),
            excusable: BTreeSet::new(),
            written: None,
            removed: Vec::new(),
        }
    }

    pub(crate) fn of_update(
        schema: &TypeSchema,
        config: &Value,
        applied: &Value,
        memory: &Memory,
        live_before: &Value,
    ) -> Self {
        let mut expectation = Self::of_create(schema, config);
        expectation.memory = memory.clone();

        let applied_view = View::of(schema, applied, memory, live_before);
        let drift: BTreeSet<_> = applied_view.open_gaps().map(|gap| &gap.digest).collect();
        let mut changed_paths = Vec::new();
        for gap in View::of(schema, config, memory, live_before).open_gaps() {
            if is_excusable(gap, drift.contains(&gap.digest), applied, memory) {
                expectation.excusable.insert(gap.digest.clone());
            } else {
                expectation.stale.insert(gap.digest.clone());
            }
            changed_paths.push(gap.path.clone());
        }
        // A late read may be older than a hand edit, and show the config that was applied before.
        for gap in View::of(schema, config, memory, applied).open_gaps() {
            if gap.likeness == Likeness::Unrelated {
                expectation.stale.insert(gap.digest.clone());
            }
        }

        for edit in edits(schema, config, applied, memory, live_before) {
            // A key that was removed from a map is a gap already, and it may be secret.
            if changed_paths.contains(&edit.path) {
                continue;
            }
            if present(&edit.path, config).is_none()
                && let Some(value) = present(&edit.path, live_before)
            {
                let digest = Digest::of(&value.to_string());
                expectation.removed.push((keys_of(&edit.path), digest));
            }
            changed_paths.push(edit.path);
        }
        changed_paths.dedup();
        changed_paths.retain(|path| present(path, config).is_some());
        expectation.written = Some(changed_paths.iter().map(keys_of).collect());
        expectation
    }

    /// `is_prompt` says that the read follows the end of the operation so closely that nobody can
    /// have edited the object in between.
    pub(crate) fn judge(&self, schema: &TypeSchema, live: &Value, is_prompt: bool) -> Settled {
        let gaps = View::of(schema, &self.config, &self.memory, live).gaps;
        let mut respellings = Vec::new();
        let mut undecided = Vec::new();
        let mut unapplied = Vec::new();
        let mut may_lag = false;
        for gap in &gaps {
            if gap.is_remembered {
                respellings.push(gap);
                continue;
            }
            if self.may_be_respelling(gap) {
                if is_prompt || gap.likeness.is_close() {
                    may_lag |= self.excusable.contains(&gap.digest) || !gap.likeness.is_close();
                    respellings.push(gap);
                    continue;
                }
                undecided.push(gap);
            }
            may_lag = true;
            if !unapplied.contains(&gap.path) {
                unapplied.push(gap.path.clone());
            }
        }
        // Where a part of a list was not applied, the rest of it proves nothing about AWS's habits.
        respellings.retain(|gap| gap.is_remembered || !unapplied.contains(&gap.path));

        let mut memory = self.memory.after_write(&respellings, &undecided);
        if self.written.is_none() {
            memory.note_left_to_aws(&Spot::root(schema), &self.config, live);
        }
        let view = View::of(schema, &self.config, &memory, live);
        let mut still_set = self.fields_still_set(live);
        still_set.retain(|path| !unapplied.contains(path));
        Settled {
            reading: Reading {
                on_trust: view.paths_on_trust(),
                config: view.config,
                memory,
            },
            may_lag,
            unapplied,
            still_set,
        }
    }

    fn may_be_respelling(&self, gap: &Gap) -> bool {
        if self.stale.contains(&gap.digest) || gap.likeness == Likeness::Contradicting {
            return false;
        }
        let Some(written) = &self.written else {
            return true;
        };
        // In a field that the update left alone, a new value is a hand edit or a side effect. But
        // a service that reorders a list may do so anew whenever it stores the object.
        (gap.likeness == Likeness::Reordered && self.memory.knows_spot_of(gap))
            || written.iter().any(|keys| path_of(keys).overlaps(&gap.path))
    }

    fn fields_still_set(&self, live: &Value) -> Vec<Path> {
        let mut paths = Vec::new();
        for (keys, digest) in &self.removed {
            let path = path_of(keys);
            if present(&path, live).is_some_and(|it| Digest::of(&it.to_string()) == *digest) {
                paths.push(path);
            }
        }
        paths
    }
}

/// Returns whether a gap that outlasts a successful update is more likely to be AWS's spelling than
/// an update that was ignored.
fn is_excusable(gap: &Gap, is_drift: bool, applied: &Value, memory: &Memory) -> bool {
    if memory.was_found_by_import(gap) {
        return gap.likeness.is_alike();
    }
    let is_known_habit = memory.knows_spot_of(gap);
    match gap.likeness {
        Likeness::Reordered if is_known_habit => true,
        _ if is_drift => false,
        Likeness::Absent | Likeness::AbsentList => is_known_habit,
        Likeness::Respelt if is_known_habit => true,
        // A field that is declared for the first time may have had that value all along.
        likeness => likeness.is_alike() && present(&gap.path, applied).is_none(),
    }
}

fn path_of(keys: &[String]) -> Path {
    Path(keys.iter().cloned().map(Segment::Key).collect())
}

fn keys_of(path: &Path) -> Vec<String> {
    let mut keys = Vec::new();
    for segment in &path.0 {
        if let Segment::Key(key) = segment {
            keys.push(key.clone());
        }
    }
    keys
}

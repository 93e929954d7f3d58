//! Checks that an update did what it was sent to do.

use caisson_sdk::{ErrorKind, Path, Result, Segment};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::collection::Collection;
use super::dialect::Fix;
use super::likeness::{Likeness, any_element, is_equivalent, likeness, narrowed};
use super::spelling::is_same;
use super::spot::Spot;
use super::values::{Settings, digest, is_blank, value_of};
use crate::recipe::OnChange;

/// One field that an update sets anew or removes. It may be journalled, so it has only digests.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Expectation {
    keys: Vec<String>,
    /// The server showed this before the update, if it showed anything.
    before: Option<String>,
    /// The update takes these elements out of a list.
    dropped: Vec<String>,
    /// What the server showed was the very value that had been applied.
    #[serde(default)]
    pub was_as_applied: bool,
}

impl Expectation {
    pub(super) fn path(&self) -> Path {
        Path(self.keys.iter().cloned().map(Segment::Key).collect())
    }

    pub(super) fn was_shown(&self) -> bool {
        self.before.is_some()
    }

    /// Returns whether the server showed this same value before the update.
    pub(super) fn was(&self, live: Option<&Value>) -> bool {
        self.before.is_some() && self.before == live.map(digest)
    }

    pub(super) fn note_applied(&mut self, applied: &Value) {
        self.was_as_applied = self.was(self.path().find(applied));
    }

    pub(super) fn drops(&self, element: &Value) -> bool {
        self.dropped.contains(&digest(element))
    }
}

fn collect(spot: &Spot, [old, wanted, before]: [&Value; 3], found: &mut Vec<Expectation>) {
    let is_unreadable = spot.rules.write_only || spot.rules.on_change == OnChange::Ignore;
    if is_unreadable || is_equivalent(spot, old, wanted) {
        return;
    }
    if wanted.is_object() || (wanted.is_null() && old.is_object()) {
        let maps = [wanted, old].into_iter().filter_map(Value::as_object);
        let mut names: Vec<_> = maps.flat_map(Settings::keys).collect();
        names.sort();
        names.dedup();
        for name in names {
            collect(
                &spot.key(name),
                [&old[name], &wanted[name], &before[name]],
                found,
            );
        }
        return;
    }
    let mut dropped = Vec::new();
    if let (Value::Array(old), Value::Array(wanted)) = (old, wanted) {
        let (element, like) = (spot.element(0), any_element(wanted));
        for old in old {
            if !wanted.iter().any(|it| is_equivalent(&element, old, it)) {
                dropped.push(digest(&narrowed(&element, old, &like)));
            }
        }
    }
    let keys = spot.path.0.iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(key.clone()),
        _ => None,
    });
    found.push(Expectation {
        keys: keys.collect(),
        before: (!before.is_null()).then(|| digest(before)),
        dropped,
        was_as_applied: false,
    });
}

impl Collection<'_> {
    /// `before` is what the server showed when the settings were `old`.
    pub(super) fn expectations(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        [old, wanted, before]: [&Settings; 3],
    ) -> Vec<Expectation> {
        let mut found = Vec::new();
        for name in names {
            let (name, spot) = (name.as_ref(), self.root().key(name.as_ref()));
            // The new config may hold no secret, and then the journal is not sealed.
            let is_removed_secret = spot.is_secret && !wanted.contains_key(name);
            if self.is_compared(name) && !is_removed_secret {
                let values = [old, wanted, before].map(|settings| value_of(settings, name));
                collect(&spot, values, &mut found);
            }
        }
        found
    }

    /// Fails if the server ignored or dropped a value. Returns the removed fields that it kept,
    /// where that is no failure. The read may only be lagging, so after the error the host looks
    /// again.
    pub(super) fn check_update_took(
        &self,
        expectations: &[Expectation],
        [wanted, reported, shown]: [&Settings; 3],
    ) -> Result<Vec<Path>> {
        let [wanted, reported, shown] = [wanted, reported, shown].map(|it| Value::from(it.clone()));
        let mut kept = Vec::new();
        for expected in expectations {
            let path = expected.path();
            let spot = self.root().at(&path);
            let after = path.find(&shown).filter(|it| !it.is_null());
            let Some(declared) = path.find(&wanted).filter(|it| !it.is_null()) else {
                let removed_as = spot.rules.removed_as.as_ref();
                let is_reset = |it| removed_as.is_some_and(|reset| is_same(spot.rules, it, reset));
                let is_removed =
                    after.is_none_or(|it| is_blank(it) || is_reset(it)) || !expected.was(after);
                // Only an exact map still reports a key that is not declared.
                if !is_removed && (self.is_strict() || path.find(&reported).is_some()) {
                    return Err(self.not_taken(
                        &spot,
                        "is as it was",
                        Fix::NotRemoved(&spot.shown),
                    ));
                } else if !is_removed {
                    kept.push(spot.shown);
                }
                continue;
            };
            if path.find(&reported) == Some(declared) {
                continue;
            }
            // A list that the server keeps in its own order proves nothing. It stays in the plan.
            if spot.is_strict && likeness(&spot, after, declared) == Likeness::Reordered {
                continue;
            }
            let state = match after {
                Some(_) if expected.was(after) => "is as it was",
                _ if self.is_strict() => continue,
                Some(_) => "has another value than it was given",
                None => "is not set",
            };
            return Err(self.not_taken(&spot, state, Fix::Unchanged(&spot.shown)));
        }
        Ok(kept)
    }

    pub(super) fn not_taken(&self, spot: &Spot, state: &str, fix: Fix<'_>) -> caisson_sdk::Error {
        let path = self.dialect.config_path(&spot.shown);
        let problem = format!("the server accepted the update, but `{path}` {state}");
        self.advise(ErrorKind::Transient, problem, fix).at(path)
    }
}

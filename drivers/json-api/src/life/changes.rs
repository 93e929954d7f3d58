//! Works out what a plan has to change, and how.

use std::collections::BTreeSet;

use caisson_sdk::{Change, Comparison, Path, Result, Segment};
use serde_json::Value;

use super::collection::{Collection, Record};
use super::dialect::Fix;
use super::likeness::{is_equivalent, likeness, narrowed, needs_no_write};
use super::memory::Memory;
use super::spot::{Spot, below};
use super::values::{Settings, value_of};
use crate::recipe::{OnChange, WriteStyle};
use crate::wire::field;

/// One comparison of a record with a config.
struct Planner<'a> {
    collection: Collection<'a>,
    record: &'a Record,
    memory: Memory,
    applied: Value,
    unknown: &'a [Path],
    /// The server's whole object is read only if a change needs it.
    shown: Option<Value>,
}

impl Collection<'_> {
    /// Returns the changes that bring the object to the settings. Each unknown value is a null
    /// there.
    pub fn changes(
        &self,
        record: &Record,
        wanted: &Settings,
        unknown: &[Path],
    ) -> Result<Vec<Change>> {
        let mut planner = Planner {
            collection: *self,
            record,
            memory: self.memory_of(record),
            applied: record.applied.clone().into(),
            unknown,
            shown: None,
        };
        let old = self.old_settings(record, &planner.memory);
        let mut changes = Vec::new();
        for name in self.changed_names(&old, wanted, unknown, &planner.memory) {
            let spot = self.root().key(&name);
            let new = value_of(wanted, &name);
            let old = aligned(&spot, value_of(&old, &name), new);
            for change in whole_changes(&spot, &old, new, unknown) {
                changes.extend(planner.judge(change)?);
            }
        }
        self.warn_of_kept_switches(&old, wanted, unknown, &planner.memory);
        if let Some(forcing) = changes.iter().find(|change| change.force_new) {
            let is_known =
                |name: &String| !unknown.iter().any(|it| it.overlaps(&name.as_str().into()));
            let keeps_identity = self.identity_names().iter().all(is_known)
                && self
                    .identity(wanted)
                    .is_some_and(|it| Some(it) == self.identity(&old));
            if planner.is_known(&forcing.path) {
                self.check_replaceable(&forcing.path, keeps_identity)?;
            }
        }
        Ok(changes)
    }

    /// Returns the settings as they are thought to be: as read, or else as applied.
    pub(super) fn old_settings(&self, record: &Record, memory: &Memory) -> Settings {
        let (mut old, applied) = (
            Value::from(record.live.clone()),
            record.applied.clone().into(),
        );
        for (pattern, rules) in &self.recipe.fields {
            if rules.write_only && !pattern.contains("[]") {
                match field::get(&applied, pattern) {
                    Some(value) => field::set(&mut old, pattern, value),
                    None => field::remove(&mut old, pattern),
                }
            }
        }
        let Value::Object(mut old) = old else {
            return Settings::new();
        };
        if !memory.is_being_recovered {
            old.retain(|name, _| !memory.unsent.contains(name));
        }
        old
    }

    /// Returns the top-level settings that differ, without the removals that call for nothing.
    pub(super) fn changed_names(
        &self,
        old: &Settings,
        wanted: &Settings,
        unknown: &[Path],
        memory: &Memory,
    ) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for path in unknown {
            if let Some(Segment::Key(name)) = path.0.first() {
                names.insert(name.clone());
            }
        }
        for name in old.keys().chain(wanted.keys()) {
            let (spot, old, new) = (
                self.root().key(name),
                value_of(old, name),
                value_of(wanted, name),
            );
            let is_let_go = new.is_null()
                && (memory.undeclared.contains(name) || self.is_left_when_removed(name, old));
            if !is_let_go
                && spot.rules.on_change != OnChange::Ignore
                && !is_equivalent(&spot, old, new)
            {
                names.insert(name.clone());
            }
        }
        names
    }

    fn is_left_when_removed(&self, name: &str, old: &Value) -> bool {
        if self.is_strict() || self.is_parameter(name) {
            return false;
        }
        let spot = self.root().key(name);
        match (&spot.rules.removed_as, self.on_change(name)) {
            (Some(_), OnChange::Refuse) => true,
            // Nothing says which way such a switch is by default, and servers take null for false.
            (None, OnChange::Update) if old.is_boolean() => !self.is_reset_when_left_out(name),
            (Some(default), _) => is_equivalent(&spot, old, default),
            (None, OnChange::Update) => spot.rules.write_only,
            // Nothing says that a new object would have another value.
            (None, _) => true,
        }
    }

    /// A user who takes such a line out may well expect that to turn it off.
    fn warn_of_kept_switches(
        &self,
        old: &Settings,
        wanted: &Settings,
        unknown: &[Path],
        memory: &Memory,
    ) {
        for (name, value) in old {
            let spot = self.root().key(name);
            let is_taken_out = !wanted.contains_key(name)
                && !memory.undeclared.contains(name)
                && !unknown.iter().any(|it| it.overlaps(&spot.path));
            if value.is_boolean()
                && is_taken_out
                && spot.rules.removed_as.is_none()
                && self.on_change(name) == OnChange::Update
                && self.is_left_when_removed(name, value)
            {
                caisson_sdk::log::warn(format!(
                    "`{name}` is no longer managed, and stays {value}; to change it, write `{name}: \
                     {}`",
                    value == false
                ));
            }
        }
    }

    fn is_reset_when_left_out(&self, name: &str) -> bool {
        let mut updates = self.recipe.updates.iter();
        updates.any(|call| call.style == WriteStyle::Declared && self.takes(call, name))
    }

    /// A replace must not find out after its delete that it cannot go on.
    fn check_replaceable(&self, path: &Path, keeps_identity: bool) -> Result<()> {
        let path = self.dialect.config_path(path);
        let (lack, fix) = if self.recipe.is_singleton {
            return Ok(());
        } else if self.recipe.create.is_none() {
            ("creates", Fix::NoCreate)
        } else if self.recipe.delete.is_none() && keeps_identity {
            ("deletes", Fix::NoDelete)
        } else {
            return Ok(());
        };
        let problem =
            format!("a change of `{path}` needs a replace, and no call {lack} these objects");
        Err(self.invalid(problem, fix).at(path))
    }

    pub(super) fn unchangeable(&self, path: &Path) -> caisson_sdk::Error {
        let in_config = self.dialect.config_path(path);
        let problem = format!("no call is known to change `{in_config}`");
        self.invalid(problem, Fix::Unchangeable(path)).at(in_config)
    }
}

impl Planner<'_> {
    fn is_known(&self, path: &Path) -> bool {
        !self.unknown.iter().any(|unknown| unknown.overlaps(path))
    }

    /// Says how a change is to be made. Returns `None` if it turns out to be none.
    fn judge(&mut self, mut change: Change) -> Result<Option<Change>> {
        let collection = self.collection;
        let spot = collection.root().at(&change.path);
        let on_change = self.on_change(&spot, &change);
        let applied = change.path.find(&self.applied).filter(|it| !it.is_null());
        let is_edited = applied != change.new.as_ref();
        let is_newly_declared = applied.is_none() && change.old.is_none();
        let is_fixed = on_change != OnChange::Update;
        // The object may well have been created with this value.
        let is_unknowable = is_fixed
            && is_newly_declared
            && self.memory.is_imported
            && !collection.is_strict()
            && !collection.is_identifying(&spot.pattern);
        if !self.is_known(&change.path) {
            change.force_new = on_change == OnChange::Replace && !is_unknowable;
            return Ok(Some(change));
        }
        if on_change == OnChange::Ignore || is_unknowable {
            return Ok(None);
        }
        // The record does not tell what the server has for a new field, or for a respelled one.
        let has_gap = self.memory.gaps.contains_key(&change.path.to_string());
        if let Some(new) = &change.new
            && (is_newly_declared || (is_fixed && is_edited && has_gap))
            && let Some(stored) = self.stored(&spot, is_fixed)?
        {
            if needs_no_write(&spot, likeness(&spot, Some(&stored), new), is_fixed) {
                return Ok(None);
            }
            change.old = Some(narrowed(&spot, &stored, new)).filter(|it| !it.is_null());
        }
        // A hand edit of such a field is still to be reported as drift.
        if on_change == OnChange::Refuse && is_edited {
            return Err(collection.unchangeable(&spot.shown));
        }
        change.force_new = on_change == OnChange::Replace;
        Ok(Some(change))
    }

    /// A map that appears, goes or changes as a whole may hold a field that cannot be updated.
    fn on_change(&self, spot: &Spot, change: &Change) -> OnChange {
        let own = self.collection.on_change_at(&change.path);
        if own != OnChange::Update {
            return own;
        }
        for (pattern, rules) in &self.collection.recipe.fields {
            if let Some(rest) = below(pattern, &spot.pattern)
                && matches!(rules.on_change, OnChange::Replace | OnChange::Refuse)
            {
                let part = |side: &Option<Value>| field::get(side.as_ref()?, rest);
                if part(&change.old) != part(&change.new) || !self.is_known(&change.path) {
                    return rules.on_change;
                }
            }
        }
        own
    }

    /// Returns what the server has at a spot, if that can be told.
    fn stored(&mut self, spot: &Spot, is_fixed: bool) -> Result<Option<Value>> {
        let collection = self.collection;
        // Only a strict recipe pairs the elements of a list with those of a read by position.
        let is_in_list = spot.pattern.contains("[]") && !spot.is_strict;
        let Some(Segment::Key(name)) = spot.path.0.first() else {
            return Ok(None);
        };
        if is_in_list || spot.rules.write_only || !collection.is_compared(name) {
            return Ok(None);
        }
        if self.shown.is_none() {
            let object = match &self.record.response {
                Some(response) => response.clone(),
                None => match collection.fetch(&collection.address_of(self.record)?) {
                    Ok(fetched) => fetched.unwrap_or_default().object,
                    Err(error) if error.is_denied() => Value::Null,
                    Err(error) => return Err(error),
                },
            };
            self.shown = Some(collection.readable(&object).into());
        }
        let stored = self.shown.as_ref().and_then(|shown| spot.path.find(shown));
        // A field that is left out may be empty, or may never be shown. An update settles that.
        let counts_as_empty = is_fixed || collection.is_strict();
        Ok(stored.cloned().or(counts_as_empty.then_some(Value::Null)))
    }
}

/// Returns the old value, with the new one's spelling wherever the two mean the same.
fn aligned(spot: &Spot, old: &Value, new: &Value) -> Value {
    match old {
        _ if is_equivalent(spot, old, new) => new.clone(),
        Value::Object(fields) => {
            let of_field = |(name, old): (&String, _)| {
                (name.clone(), aligned(&spot.key(name), old, &new[name]))
            };
            fields.iter().map(of_field).collect::<Settings>().into()
        }
        _ => old.clone(),
    }
}

/// Compares field by field, but no path leads into an unordered list, or into a secret whose keys
/// may be the server's.
fn whole_changes(spot: &Spot, old: &Value, new: &Value, unknown: &[Path]) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for change in Comparison::new(unknown).changes(spot.path.clone(), old, new) {
        let (mut outer, mut inner_path) = (spot.clone(), Path::root());
        for segment in &change.path.0[1..] {
            if outer.rules.unordered || (outer.is_secret && !outer.is_strict) {
                break;
            }
            outer = outer.step(segment);
            inner_path.0.push(segment.clone());
        }
        if outer.path == change.path {
            changes.push(change);
        } else if !changes.iter().any(|it| it.path == outer.path) {
            let part = |side| inner_path.find(side).unwrap_or(&Value::Null);
            changes.push(Change::new(outer.path, part(old), part(new)));
        }
    }
    changes
}

//! Turns what a server answers into the settings that a user would have written for it.
//!
//! Servers respell values: `#00AABB` comes back as `00aabb`. Just after a write, such a value is
//! reported in the declared spelling, and the gap is remembered. Later that holds only while the
//! server's value stays as it was, so that an edit of case or punctuation still counts as drift.

use std::collections::BTreeSet;

use caisson_sdk::Path;
use serde_json::Value;

use super::collection::{Collection, Record};
use super::dialect::Fix;
use super::expectation::Expectation;
use super::likeness::{
    Likeness, any_element, extra_keys, field_of, is_lost_entry, likeness, narrowed, needs_no_write,
};
use super::memory::{Gap, Memory};
use super::spot::Spot;
use super::values::{Settings, digest};
use crate::recipe::{OnChange, Read};
use crate::wire::field;

/// The writes that have just been sent.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    /// They carried these settings. `None` stands for all.
    pub names: Option<&'a BTreeSet<String>>,
    pub expectations: &'a [Expectation],
}

impl Written<'_> {
    pub(super) const ALL: Self = Self {
        names: None,
        expectations: &[],
    };
}

pub(super) struct View {
    pub settings: Settings,
    pub memory: Memory,
    /// These are reported as declared, though the read does not bear that out.
    on_trust: Vec<(Path, Likeness)>,
    /// These have just been written, and read as the server may show them, but also as they would
    /// if it had ignored the write.
    in_doubt: Vec<(Path, Likeness)>,
}

impl View {
    pub(super) fn has_unshown_fields(&self) -> bool {
        self.on_trust.iter().any(|(_, it)| *it == Likeness::Unshown)
    }
}

struct Viewer<'a> {
    collection: Collection<'a>,
    earlier: &'a Memory,
    /// This is set while the setting in hand is one that was just written.
    written: Option<Written<'a>>,
    view: View,
}

/// Returns the parts of `live` that `wanted` speaks of, in the spelling of `wanted`.
pub(super) fn spelled_like(spot: &Spot, live: &Value, wanted: &Value) -> Value {
    match (live, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            let mut parts = Settings::new();
            for (name, wanted) in fields {
                parts.insert(
                    name.clone(),
                    spelled_like(&spot.key(name), &live[name], wanted),
                );
            }
            parts.into()
        }
        _ if likeness(spot, Some(live), wanted) <= Likeness::Respelled => wanted.clone(),
        _ => narrowed(spot, live, wanted),
    }
}

impl<'a> Collection<'a> {
    pub(super) fn root(&self) -> Spot<'a> {
        Spot::root(&self.recipe.fields, self.is_strict())
    }

    /// Returns an object's fields, with each setting at the place where a config has it.
    pub(super) fn readable(&self, object: &Value) -> Settings {
        let mut shown = Value::from(object.as_object().cloned().unwrap_or_default());
        for (pattern, rules) in &self.recipe.fields {
            let Some(source) = &rules.read_from else {
                continue;
            };
            match field::get(object, source) {
                Some(value) => field::set(&mut shown, pattern, value),
                // Where the reference is null, so is its name.
                None if object.get(field::top(source)) == Some(&Value::Null) => {
                    field::set(&mut shown, pattern, Value::Null);
                }
                None => field::remove(&mut shown, pattern),
            }
        }
        match shown {
            Value::Object(shown) => shown,
            _ => Settings::new(),
        }
    }

    pub(super) fn is_parameter(&self, name: &str) -> bool {
        self.recipe.parameters.iter().any(|it| it == name)
    }

    /// Returns whether reads are meant to show this top-level setting.
    pub(super) fn is_compared(&self, name: &str) -> bool {
        let rules = self.root().key(name).rules;
        !self.is_parameter(name)
            && !rules.write_only
            && rules.on_change != OnChange::Ignore
            && self.recipe.read != Read::Never
    }

    /// `shown` comes from [`Collection::readable`].
    pub(super) fn view(
        &self,
        shown: &Settings,
        wanted: &Settings,
        earlier: &Memory,
        written: Option<Written<'_>>,
    ) -> View {
        let memory = Memory {
            is_imported: earlier.is_imported,
            ..Memory::default()
        };
        let mut viewer = Viewer {
            collection: *self,
            earlier,
            written: None,
            view: View {
                settings: Settings::new(),
                memory,
                on_trust: Vec::new(),
                in_doubt: Vec::new(),
            },
        };
        let id_names = self.id_names();
        for (name, value) in wanted {
            // That the read found the object vouches for the settings that its id is made of.
            let is_vouched_for = id_names.contains(name) && !shown.contains_key(name);
            let mut reported = value.clone();
            if self.is_compared(name) && !is_vouched_for {
                viewer.written = written.filter(|it| it.names.is_none_or(|all| all.contains(name)));
                reported = viewer.visit(&self.root().key(name), shown.get(name), value);
            }
            viewer.view.settings.insert(name.clone(), reported);
        }
        viewer.view
    }

    pub(super) fn memory_of(&self, record: &Record) -> Memory {
        match (Memory::parse(&record.data), &record.response) {
            (Some(memory), _) => memory,
            // What was reported for the last response tells which gaps were accepted.
            (None, Some(response)) => {
                let (shown, nothing) = (self.readable(response), Memory::default());
                self.view(&shown, &record.live, &nothing, Some(Written::ALL))
                    .memory
            }
            (None, None) => Memory::default(),
        }
    }

    /// Such a field shows in no plan and as no drift, so the user has to hear of it.
    pub(super) fn warn_of_fields_on_trust(&self, id: &str, view: &View) {
        let paths_with = |likeness: Likeness| -> Vec<Path> {
            let gaps = view.on_trust.iter().filter(|(_, it)| *it == likeness);
            gaps.map(|(path, _)| path.clone()).collect()
        };
        let unshown = paths_with(Likeness::Unshown);
        if let Some(first) = unshown.first() {
            let problem = format!(
                "the server does not show {} of the object {id:?}, so that is unchecked, and is \
                 compared only with what was applied",
                self.listed(&unshown)
            );
            self.warn(problem, Fix::Unshown(first));
        }
        let other = [Likeness::Extended, Likeness::Different]
            .map(paths_with)
            .concat();
        if let Some(first) = other.first() {
            let problem = format!(
                "the server has always shown {} of the object {id:?} otherwise than the config \
                 has it, so only a change from that is noticed",
                self.listed(&other)
            );
            self.warn(problem, Fix::Respelled(first));
        }
        for (path, likeness) in &view.in_doubt {
            let (how, fix) = match likeness {
                Likeness::Reordered => ("in another order than was sent", Fix::Reordered(path)),
                _ => ("as a mask, so its value is unchecked", Fix::Unshown(path)),
            };
            let name = self.dialect.config_path(path);
            self.warn(
                format!("the server shows `{name}` of the object {id:?} {how}"),
                fix,
            );
        }
    }
}

impl Viewer<'_> {
    fn visit(&mut self, spot: &Spot, live: Option<&Value>, wanted: &Value) -> Value {
        let shown = live.unwrap_or(&Value::Null);
        if spot.rules.write_only || spot.rules.on_change == OnChange::Ignore {
            return wanted.clone();
        }
        if is_lost_entry(spot, shown, wanted) {
            return self.visit_leaf(spot, live, wanted);
        }
        if let (Value::Array(elements), Value::Array(declared)) = (shown, wanted)
            && spot.is_strict
            && !spot.rules.unordered
        {
            return self.visit_by_position(spot, elements, declared);
        }
        let (Value::Object(_) | Value::Null, Value::Object(fields)) = (shown, wanted) else {
            return self.visit_leaf(spot, live, wanted);
        };
        let mut reported = Settings::new();
        for (name, wanted) in fields {
            let value = self.visit(&spot.key(name), field_of(live, name), wanted);
            reported.insert(name.clone(), value);
        }
        for name in extra_keys(spot, shown, fields) {
            reported.insert(name.clone(), shown[name].clone());
        }
        reported.into()
    }

    /// Each element has a gap of its own, so drift in one does not show in its neighbours.
    fn visit_by_position(&mut self, spot: &Spot, live: &[Value], wanted: &[Value]) -> Value {
        let mut reported = Vec::new();
        for (index, element) in live.iter().enumerate() {
            reported.push(match wanted.get(index) {
                Some(wanted) => self.visit(&spot.element(index), Some(element), wanted),
                None => element.clone(),
            });
        }
        reported.into()
    }

    /// A list counts as one value here, since its elements have no lasting names.
    fn visit_leaf(&mut self, spot: &Spot, live: Option<&Value>, wanted: &Value) -> Value {
        let name = spot.path.to_string();
        self.view.memory.seen.insert(name.clone());
        let likeness = likeness(spot, live, wanted);
        if likeness == Likeness::Same {
            return wanted.clone();
        }
        let stored = narrowed(spot, live.unwrap_or(&Value::Null), wanted);
        let gap = Gap {
            wanted: digest(wanted),
            stored: digest(&in_any_order(spot, &stored)),
        };
        if !self.accepts(spot, likeness, &gap, live, wanted) {
            // Somebody may yet put the value back as the server had it.
            if let Some(earlier) = self.earlier.gaps.get(&name) {
                self.view.memory.gaps.insert(name, earlier.clone());
            }
            return stored;
        }
        let is_just_made = self.written.is_some() && self.earlier.gaps.get(&name) != Some(&gap);
        self.view.memory.gaps.insert(name, gap);
        let noted = (spot.shown.clone(), likeness);
        match likeness {
            _ if spot.is_secret => {}
            Likeness::Masked | Likeness::Reordered if is_just_made => {
                self.view.in_doubt.push(noted)
            }
            Likeness::Unshown | Likeness::Extended | Likeness::Different => {
                self.view.on_trust.push(noted)
            }
            _ => {}
        }
        wanted.clone()
    }

    /// Returns whether a gap is the server's way to show what was declared.
    fn accepts(
        &self,
        spot: &Spot,
        likeness: Likeness,
        gap: &Gap,
        live: Option<&Value>,
        wanted: &Value,
    ) -> bool {
        if (spot.is_strict || spot.is_exact_entry) && likeness > Likeness::Masked {
            return false;
        }
        let name = spot.path.to_string();
        // No update could close the gap, and a replace would only bring it back.
        let is_fixed = self.collection.on_change_at(&spot.path) != OnChange::Update;
        if let Some(earlier) = self.earlier.gaps.get(&name)
            && earlier.stored == gap.stored
            && (earlier.wanted == gap.wanted || needs_no_write(spot, likeness, is_fixed))
        {
            return true;
        }
        let Some(written) = self.written else {
            let is_first_sight = !self.earlier.seen.contains(&name);
            let names_the_object = self.collection.is_identifying(&spot.pattern);
            return is_first_sight
                && (likeness == Likeness::Respelled || (is_fixed && !names_the_object));
        };
        let mut expectations = written.expectations.iter();
        let Some(expected) = expectations.find(|it| it.path() == spot.path) else {
            // A field that an update only repeated keeps the gap that it had.
            let is_new = written.names.is_none();
            let is_hashed = spot.is_secret && !wanted.is_array();
            return likeness <= Likeness::Unshown
                || (is_new && (likeness == Likeness::Extended || is_fixed || is_hashed));
        };
        match (likeness, live) {
            (Likeness::Unshown, None) => !expected.was_shown(),
            (Likeness::Extended, Some(Value::Array(elements))) => {
                let like = any_element(wanted.as_array().map_or(&[], Vec::as_slice));
                let is_dropped = |it| expected.drops(&narrowed(&spot.element(0), it, &like));
                !expected.was(live) && !elements.iter().any(is_dropped)
            }
            // What only looks like a mask may be the value that the update was to replace.
            (Likeness::Masked, _) => !(expected.was_as_applied && expected.was(live)),
            // The server may show a hash of a secret.
            (Likeness::Different, _) => spot.is_secret && !expected.was(live),
            _ => true,
        }
    }
}

fn in_any_order(spot: &Spot, value: &Value) -> Value {
    let mut value = value.clone();
    if let (true, Value::Array(elements)) = (spot.rules.unordered, &mut value) {
        elements.sort_by_cached_key(digest);
    }
    value
}

//! Finds the changes that only the config last applied can reveal: fields that the user has
//! removed, and values that a read does not show.

use caisson_sdk::Path;
use serde_json::{Map, Value};

use super::list_kind::ListKind;
use super::memory::Memory;
use super::pairing::pair_elements;
use super::spot::Spot;
use super::view::Viewer;
use super::{documents, spelling, values};
use crate::cloud_control::schema::TypeSchema;

pub(super) struct Edit {
    pub(super) path: Path,
    /// No update can make this change.
    pub(super) is_fixed: bool,
    pub(super) is_certain: bool,
}

pub(super) fn edits(
    schema: &TypeSchema,
    config: &Value,
    applied: &Value,
    memory: &Memory,
    live: &Value,
) -> Vec<Edit> {
    let mut finder = EditFinder {
        viewer: Viewer::new(schema, config, memory, live),
        memory,
        edits: Vec::new(),
    };
    finder.visit_fields(&Spot::root(schema), config, applied, live);
    finder.edits
}

struct EditFinder<'a> {
    viewer: Viewer<'a>,
    memory: &'a Memory,
    edits: Vec<Edit>,
}

impl EditFinder<'_> {
    fn note(&mut self, spot: &Spot, is_fixed: bool) {
        self.edits.push(Edit {
            path: spot.path.clone(),
            is_fixed,
            is_certain: true,
        });
    }

    fn visit(&mut self, spot: &Spot, config: &Value, applied: &Value, live: &Value) {
        if config == applied || spot.place.is_read_only() {
            return;
        }
        if spot.place.is_write_only() {
            self.visit_write_only(spot, config, applied);
            return;
        }
        match config {
            Value::Null => self.visit_removed(spot, applied, live),
            // A policy is compared as a whole, which shows what was removed from it.
            Value::Object(_) if documents::is_policy(config) => {}
            Value::Object(_) => self.visit_fields(spot, config, applied, live),
            Value::Array(elements) => self.visit_list(spot, elements, list(applied), list(live)),
            _ if live.is_null() => self.visit_unshown(spot, config, applied),
            _ => {}
        }
    }

    /// A read that lacks a field agrees with `false`, but only once that has been sent. Until then
    /// the field may be on by a default that the schema does not state.
    fn visit_unshown(&mut self, spot: &Spot, config: &Value, applied: &Value) {
        let is_implied = values::is_blank(spot, config) || values::is_default(spot, config);
        if (applied.is_null() && is_implied)
            || spelling::are_same_scalars(&spot.place, config, applied)
        {
            return;
        }
        if spelling::may_be_left_out(spot, config) {
            self.edits.push(Edit {
                path: spot.path.clone(),
                is_fixed: spot.is_fixed(),
                is_certain: !applied.is_null(),
            });
        }
    }

    fn visit_fields(&mut self, spot: &Spot, config: &Value, applied: &Value, live: &Value) {
        for key in keys(config) {
            self.visit(&spot.field(key), &config[key], &applied[key], &live[key]);
        }
        for key in keys(applied) {
            if config.get(key).is_none() {
                self.visit(&spot.field(key), &Value::Null, &applied[key], &live[key]);
            }
        }
    }

    fn visit_write_only(&mut self, spot: &Spot, config: &Value, applied: &Value) {
        let is_unset = |value| values::is_blank(spot, value);
        if (is_unset(config) && is_unset(applied))
            || values::are_identical(&spot.place, config, applied)
            || spelling::are_same_scalars(&spot.place, config, applied)
        {
            return;
        }
        // Only some of the fields may be create-only, and then it matters which have changed.
        if !spot.is_fixed() && spot.may_hold_fixed() && (config.is_object() || applied.is_object())
        {
            self.visit_fields(spot, config, applied, &Value::Null);
            return;
        }
        let is_fixed = spot.holds_fixed(config) || spot.holds_fixed(applied);
        // Nobody knows what an imported object was created with, so it may well have been this.
        if is_fixed && self.memory.is_imported() && (is_unset(config) || is_unset(applied)) {
            return;
        }
        self.note(spot, is_fixed);
    }

    fn visit_removed(&mut self, spot: &Spot, applied: &Value, live: &Value) {
        let is_gone = match live {
            Value::Null => true,
            _ if spot.is_entry() => false,
            _ => values::is_blank(spot, live) || values::is_default(spot, live),
        };
        if (is_gone && !spot.holds_write_only(applied)) || values::is_blank(spot, applied) {
            return;
        }
        if !spot.holds_fixed(applied) {
            self.note(spot, false);
            return;
        }
        if !spot.is_fixed() && applied.is_object() {
            self.visit_fields(spot, &Value::Null, applied, live);
            return;
        }
        // A new object would be no different if AWS chose the value itself, or if the value is a
        // flag that is off.
        let is_off = spelling::are_same_scalars(&spot.place, live, &Value::Bool(false))
            && spot.place.default().is_none();
        if !self.memory.may_be_choice_of_aws(spot) && !is_off {
            self.note(spot, true);
        }
    }

    fn visit_list(&mut self, spot: &Spot, config: &[Value], applied: &[Value], live: &[Value]) {
        let kind = ListKind::of(spot, config, applied);
        let applied_partners = pair_elements(&self.viewer, spot, kind, config, applied);
        let live_partners = pair_elements(&self.viewer, spot, kind, config, live);
        for (index, wanted) in config.iter().enumerate() {
            let element = spot.element(wanted);
            let found = live_partners[index].map_or(&Value::Null, |at| &live[at]);
            let earlier = applied_partners[index].map_or(&Value::Null, |at| &applied[at]);
            self.visit(&element, wanted, earlier, found);
        }

        // A read shows most elements that should be gone. These are the ones that it does not.
        for (index, earlier) in applied.iter().enumerate() {
            if applied_partners.contains(&Some(index)) {
                continue;
            }
            let is_attribute_still_set = kind == ListKind::Attributes
                && live.iter().any(|it| self.viewer.fits(spot, earlier, it));
            if is_attribute_still_set || self.viewer.is_unreadable(spot, earlier) {
                self.note(spot, spot.element(earlier).holds_fixed(earlier));
            }
        }
    }
}

fn keys(value: &Value) -> impl Iterator<Item = &String> {
    value.as_object().into_iter().flat_map(Map::keys)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

//! Works out what to send for a config, so that an update leaves alone what was never declared.
//!
//! A list is sent whole, and so is the rest of an object that the config no longer has. Whatever
//! the user has not declared in those has to be copied from the live object, or it is lost.

use caisson_sdk::Path;
use serde_json::{Map, Value};

use super::list_kind::ListKind;
use super::memory::Memory;
use super::pairing::pair_elements;
use super::spot::{Spot, element_name};
use super::view::{Viewer, is_other_choice};
use super::{documents, spelling, values};
use crate::cloud_control::schema::TypeSchema;

/// A shorter text may turn up in another field by chance.
const SHORTEST_TELLING_TEXT: usize = 8;

pub(crate) struct Merged {
    /// The config, with the live values that nobody has declared.
    pub(crate) properties: Value,
    /// These paths in the live object lead to undeclared values that could not be kept.
    pub(crate) losses: Vec<Path>,
}

pub(crate) fn merge(
    schema: &TypeSchema,
    config: &Value,
    applied: &Value,
    memory: &Memory,
    live: &Value,
) -> Merged {
    let mut merger = Merger {
        viewer: Viewer::new(schema, config, memory, live),
        losses: Vec::new(),
    };
    let sides = Sides {
        config,
        applied,
        live,
    };
    let properties = merger.merge_fields(&Spot::root(schema), &Path::root(), sides);
    Merged {
        properties: Value::Object(properties),
        losses: merger.losses,
    }
}

/// The three values of one spot. `null` stands for an absent one.
#[derive(Clone, Copy)]
struct Sides<'v> {
    config: &'v Value,
    applied: &'v Value,
    live: &'v Value,
}

impl Sides<'_> {
    fn field(self, key: &str) -> Self {
        Self {
            config: &self.config[key],
            applied: &self.applied[key],
            live: &self.live[key],
        }
    }
}

struct Merger<'a> {
    viewer: Viewer<'a>,
    losses: Vec<Path>,
}

impl Merger<'_> {
    /// Merges a value that is declared, or was. `at` is its path in the live object.
    fn merge(&mut self, spot: &Spot, at: &Path, sides: Sides) -> Value {
        let is_whole = spot.place.is_write_only()
            || spot.place.is_document()
            || !spot.place.is_declared()
            || documents::is_policy(sides.config);
        match (sides.config, sides.live) {
            _ if is_whole => sides.config.clone(),
            (Value::Object(wanted), Value::Object(found))
                if is_other_choice(spot, wanted, found) =>
            {
                sides.config.clone()
            }
            (Value::Object(_), Value::Object(_)) => self.merge_fields(spot, at, sides).into(),
            (Value::Null, Value::Object(_)) => self.merge_removed_object(spot, at, sides),
            (Value::Array(_), Value::Array(_)) => self.merge_list(spot, at, sides).into(),
            (Value::Null, Value::Array(_)) => match self.merge_list(spot, at, sides) {
                rest if rest.is_empty() => Value::Null,
                rest => rest.into(),
            },
            _ => sides.config.clone(),
        }
    }

    fn merge_fields(&mut self, spot: &Spot, at: &Path, sides: Sides) -> Map<String, Value> {
        let mut merged = sides.config.as_object().cloned().unwrap_or_default();
        for (key, found) in fields(sides.live) {
            let (field, inner, path) = (spot.field(key), sides.field(key), at.key(key));
            if inner.config.is_null() && inner.applied.is_null() {
                if !is_ours_to_keep(&field, found) {
                    continue;
                }
                if !spot.is_root() && repeats_an_old_value(sides, found) {
                    self.losses.push(path);
                } else {
                    merged.insert(key.clone(), found.clone());
                }
            } else if inner.config.is_null() && !spot.is_root() && has_a_new_object(sides) {
                // One kind gives way to another, and nothing of the old one may stay beside it.
                self.lose_undeclared(&field, &path, inner.applied, found);
            } else {
                let value = self.merge(&field, &path, inner);
                if !value.is_null() {
                    merged.insert(key.clone(), value);
                }
            }
        }
        merged
    }

    /// Returns the fields that stay, if they say anything and can stand without the removed ones.
    fn merge_removed_object(&mut self, spot: &Spot, at: &Path, sides: Sides) -> Value {
        let known_losses = self.losses.len();
        let rest = self.merge_fields(spot, at, sides);
        let says_something = rest
            .iter()
            .any(|(key, value)| !spelling::may_be_left_out(&spot.field(key), value));
        let mut required = spot.place.required().iter();
        // A map's entry that stayed in part would be drift.
        if says_something && !spot.is_entry() && required.all(|key| rest.contains_key(key)) {
            return rest.into();
        }
        self.losses.truncate(known_losses);
        self.lose_undeclared(spot, at, sides.applied, sides.live);
        Value::Null
    }

    fn merge_list(&mut self, spot: &Spot, at: &Path, sides: Sides) -> Vec<Value> {
        let (config, applied, live) = (list(sides.config), list(sides.applied), list(sides.live));
        let pair = |left, right| {
            let kind = ListKind::of(spot, left, right);
            pair_elements(&self.viewer, spot, kind, left, right)
        };
        let (live_of_config, live_of_applied) = (pair(config, live), pair(applied, live));
        let applied_of_config = pair(config, applied);
        let applied_of_live = |live_index: usize| {
            let index = live_of_applied
                .iter()
                .position(|it| *it == Some(live_index));
            index.map_or(&Value::Null, |index| &applied[index])
        };

        let mut merged = Vec::new();
        let mut is_kept = vec![false; live.len()];
        for (index, wanted) in config.iter().enumerate() {
            let Some(live_index) = live_of_config[index] else {
                merged.push(wanted.clone());
                continue;
            };
            let (found, mut earlier) = (&live[live_index], applied_of_live(live_index));
            if earlier.is_null() {
                earlier = applied_of_config[index].map_or(earlier, |at| &applied[at]);
            }
            let is_same = self.stands_for(spot, wanted, found)
                || (resembles(wanted, earlier) && self.stands_for(spot, earlier, found));
            if !is_same {
                merged.push(wanted.clone());
                continue;
            }
            is_kept[live_index] = true;
            let element = Sides {
                config: wanted,
                applied: earlier,
                live: found,
            };
            merged.push(self.merge(&spot.element(wanted), &at.index(live_index), element));
        }

        let has_attributes = ListKind::of(spot, config, live) == ListKind::Attributes;
        for (index, found) in live.iter().enumerate() {
            let earlier = applied_of_live(index);
            if is_kept[index] {
                continue;
            }
            if has_attributes && earlier.is_null() {
                merged.push(found.clone());
            } else {
                self.lose_undeclared(&spot.element(found), &at.index(index), earlier, found);
            }
        }
        merged
    }

    /// Returns whether a live element is surely the one that was declared. Pairing goes by the
    /// slightest likeness, which must not give a new element the settings of an old one.
    fn stands_for(&self, list: &Spot, declared: &Value, live: &Value) -> bool {
        if declared.is_null() {
            return false;
        }
        if self.viewer.fits(list, declared, live) {
            return true;
        }
        let element = list.element(declared);
        let shows_every_field = fields(declared).all(|(key, value)| {
            let field = element.field(key);
            !live[key].is_null()
                || field.place.is_write_only()
                || spelling::may_be_left_out(&field, value)
        });
        resembles(declared, live) && (shows_every_field || element_name(declared).is_some())
    }

    /// Notes the parts of a live value, which goes as a whole, that were never applied.
    fn lose_undeclared(&mut self, spot: &Spot, at: &Path, applied: &Value, live: &Value) {
        if spot.place.is_read_only() || spot.place.is_write_only() || spot.place.is_document() {
            return;
        }
        match (applied, live) {
            (Value::Null, _) => {
                let is_reserved =
                    spot.is_in_tags && element_name(live).is_some_and(values::is_reserved_tag);
                if !is_reserved && !spelling::may_be_left_out(spot, live) {
                    self.losses.push(at.clone());
                }
            }
            (Value::Object(_), Value::Object(found)) if !spot.has_users_keys() => {
                for (key, inner) in found {
                    self.lose_undeclared(&spot.field(key), &at.key(key), &applied[key], inner);
                }
            }
            (Value::Array(applied), Value::Array(live)) => {
                let kind = ListKind::of(spot, applied, live);
                let partners = pair_elements(&self.viewer, spot, kind, applied, live);
                for (index, found) in live.iter().enumerate() {
                    let partner = partners.iter().position(|it| *it == Some(index));
                    let earlier = partner.map_or(&Value::Null, |partner| &applied[partner]);
                    self.lose_undeclared(&spot.element(found), &at.index(index), earlier, found);
                }
            }
            _ => {}
        }
    }
}

/// An undeclared key of the user's own map is drift, and a read shows no true write-only value.
/// The patch sees to read-only fields, and to the create-only ones of elements, with a stricter
/// pairing.
fn is_ours_to_keep(field: &Spot, live: &Value) -> bool {
    let place = &field.place;
    !(live.is_null()
        || field.is_entry()
        || place.is_write_only()
        || place.is_read_only()
        || (place.is_create_only() && field.is_in_list))
}

/// AWS derives some fields from their siblings, as it does a listener's `ForwardConfig` from its
/// `TargetGroupArn`. Such a field would contradict the sibling's new value.
fn repeats_an_old_value(object: Sides, undeclared: &Value) -> bool {
    fields(object.live).any(|(key, old)| {
        let (wanted, earlier) = (&object.config[key], &object.applied[key]);
        let is_declared = !wanted.is_null() || !earlier.is_null();
        let is_telling = old
            .as_str()
            .is_some_and(|text| text.len() >= SHORTEST_TELLING_TEXT);
        is_declared && is_telling && wanted != old && values::contains(undeclared, old)
    })
}

fn has_a_new_object(object: Sides) -> bool {
    fields(object.config).any(|(key, wanted)| wanted.is_object() && object.live[key].is_null())
}

/// Returns whether two elements look like one that was edited. Their names decide, and else at
/// least half of the fields that both have must be equal.
fn resembles(left: &Value, right: &Value) -> bool {
    if let (Some(left_name), Some(right_name)) = (element_name(left), element_name(right)) {
        return left_name == right_name;
    }
    let (mut equal, mut different) = (0, 0);
    for (key, value) in fields(left) {
        let other = &right[key];
        if value.is_null() || other.is_null() {
            continue;
        }
        let is_equal = match (spelling::scalar_text(value), spelling::scalar_text(other)) {
            (Some(text), Some(other_text)) => text == other_text,
            _ => value == other || resembles(value, other),
        };
        if is_equal {
            equal += 1;
        } else if key.ends_with("Name") {
            return false;
        } else {
            different += 1;
        }
    }
    equal > 0 && equal >= different
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

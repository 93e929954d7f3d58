//! Finds what has to go because the config no longer has it.
//!
//! Server-side apply removes a field only if no other manager holds it. That is not enough for an
//! object that was taken over, or for a field that already had its value when the config gained it.

use serde_json::Value;

use crate::fields::{self, Field, Manager};
use crate::view;

#[derive(Default)]
pub(crate) struct Dropped {
    pub to_remove: Vec<Field>,
    /// These fields stay, because the manager named beside each has made it its own.
    pub left_to_others: Vec<(Field, String)>,
}

pub(crate) struct Search<'a> {
    pub live: &'a Value,
    pub our_name: &'a str,
    pub is_made_here: bool,
}

impl Search<'_> {
    /// Compares the manifest that was last applied with the new one.
    pub(crate) fn run(&self, applied: &Value, manifest: &Value) -> Dropped {
        let mut dropped = Dropped::default();
        self.compare(&Field::default(), applied, manifest, &mut dropped);
        dropped
    }

    fn compare(&self, field: &Field, applied: &Value, wanted: &Value, dropped: &mut Dropped) {
        if wanted.is_null() {
            self.drop_field(field, applied, dropped);
            return;
        }
        for (label, part) in self.parts(field, applied) {
            let twin = Field::default()
                .child(&label)
                .find(wanted)
                .unwrap_or(&Value::Null);
            self.compare(&field.child(&label), part, twin, dropped);
        }
    }

    /// Returns the labels and values of the parts that can be managed separately.
    fn parts<'v>(&self, field: &Field, value: &'v Value) -> Vec<(String, &'v Value)> {
        let mut parts = Vec::new();
        for (key, part) in value.as_object().into_iter().flatten() {
            if !part.is_null() && is_setting(field, key) {
                parts.push((format!("f:{key}"), part));
            }
        }
        for element in value.as_array().into_iter().flatten() {
            if let Some(label) = fields::element_label(self.live, field, element) {
                parts.push((label.to_owned(), element));
            }
        }
        parts
    }

    /// Returns whether nothing of the field will be left.
    fn drop_field(&self, field: &Field, applied: &Value, dropped: &mut Dropped) -> bool {
        let Some(live) = field.find(self.live) else {
            return true;
        };
        let is_element = field
            .labels
            .last()
            .is_some_and(|label| !label.starts_with("f:"));
        let is_divisible = live.is_object() || fields::is_merged_list(self.live, field);
        if is_element || !is_divisible || size(live) == 0 {
            return self.drop_whole(field, applied, live, dropped);
        }

        let parts = self.parts(field, applied);
        let first_part = dropped.to_remove.len();
        let mut is_all_gone = true;
        for (label, part) in &parts {
            is_all_gone &= self.drop_field(&field.child(label), part, dropped);
        }
        // What is left of a structure is the server's defaults, which go with it. What is left of a
        // collection is not.
        let has_other_entries =
            is_collection(field, live) && size(live) > dropped.to_remove.len() - first_part;
        let is_bystander = |manager: Manager| {
            let holds_a_part = parts
                .iter()
                .any(|(label, _)| manager.holds(&field.child(label)));
            manager.name() != self.our_name && manager.set_at(field).is_some() && !holds_a_part
        };
        if !is_all_gone || has_other_entries || fields::managers(self.live).any(is_bystander) {
            return false;
        }
        dropped.to_remove.truncate(first_part);
        dropped.to_remove.push(field.clone());
        true
    }

    fn drop_whole(
        &self,
        field: &Field,
        applied: &Value,
        live: &Value,
        dropped: &mut Dropped,
    ) -> bool {
        let we_hold_it =
            fields::managers(self.live).any(|it| it.is_applier(self.our_name) && it.holds(field));
        for other in fields::managers(self.live) {
            if other.name() == self.our_name || other.gives_way() || !other.holds(field) {
                continue;
            }
            // On an object that was taken over, a second applier is its earlier owner, and no
            // partner.
            let is_partner = self.is_made_here && we_hold_it && other.applies();
            if is_partner || other.uses_subresource() || !view::agrees(live, applied) {
                dropped
                    .left_to_others
                    .push((field.clone(), other.name().to_owned()));
                return false;
            }
        }
        dropped.to_remove.push(field.clone());
        true
    }
}

fn is_setting(parent: &Field, key: &str) -> bool {
    match &parent.labels[..] {
        [] => key != "status",
        [only] if only == "f:metadata" => matches!(
            key,
            "labels" | "annotations" | "finalizers" | "ownerReferences"
        ),
        _ => true,
    }
}

/// Returns whether the field's parts are independent of one another, as the entries of `data` or
/// `labels` are.
fn is_collection(field: &Field, live: &Value) -> bool {
    let last = field.labels.last().map(String::as_str);
    live.is_array()
        || field.labels.len() == 1
        || matches!(last, Some("f:metadata" | "f:labels" | "f:annotations"))
}

fn size(value: &Value) -> usize {
    match value {
        Value::Object(entries) => entries.len(),
        Value::Array(elements) => elements.len(),
        _ => 0,
    }
}

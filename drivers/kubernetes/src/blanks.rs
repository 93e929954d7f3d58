//! Fields that a manifest names without giving them a value, as templates often do.
//!
//! Nulls are not simply dropped, because some mean something: in a map of text they are `""`, and
//! in free-form fields, such as the values of a HelmRelease, they are kept.

use serde_json::{Map, Value};

use crate::failure::{Failure, RefusalSource};
use crate::fields::{self, Field};

/// Returns whether the field is a `caBundle` that a controller is expected to fill in.
pub(crate) fn is_empty_ca_bundle(parent: &Map<String, Value>, key: &str) -> bool {
    let is_client_config = parent.get("service").is_some_and(Value::is_object)
        || parent.get("url").is_some_and(Value::is_string);
    key == "caBundle" && is_client_config && (parent[key].is_null() || parent[key] == "")
}

/// Finds the blanks that another manager has filled in. An apply would clear them again.
pub(crate) struct Filled<'a> {
    pub live: &'a Value,
    pub our_name: &'a str,
    /// The manifest has `forceConflicts`, so its nulls do clear what others have set.
    pub is_forced: bool,
}

impl Filled<'_> {
    pub(crate) fn remove_from(&self, manifest: &mut Value) {
        self.visit(manifest, &Field::default());
    }

    fn visit(&self, value: &mut Value, field: &Field) {
        match value {
            Value::Object(entries) => {
                let is_filled = |key: &&String| self.is_filled(entries, key, field);
                let filled: Vec<_> = entries.keys().filter(is_filled).cloned().collect();
                entries.retain(|key, _| !filled.contains(key));
                for (key, inner) in entries {
                    if inner.is_object() || inner.is_array() {
                        self.visit(inner, &field.key(key));
                    }
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    if let Some(label) = fields::element_label(self.live, field, element) {
                        self.visit(element, &field.child(label));
                    }
                }
            }
            _ => {}
        }
    }

    fn is_filled(&self, entries: &Map<String, Value>, key: &str, parent: &Field) -> bool {
        let is_ca_bundle = is_empty_ca_bundle(entries, key);
        if !is_ca_bundle && (self.is_forced || !entries[key].is_null()) {
            return false;
        }
        let field = parent.key(key);
        // A hand edit is undone, unless it has put in the certificate that was missing.
        fields::managers(self.live).any(|manager| {
            manager.name() != self.our_name
                && manager.set_at(&field).is_some()
                && (is_ca_bundle || !manager.gives_way())
        })
    }
}

/// Sends a manifest, and sends it again without the nulls that the server refuses.
///
/// A plain create drops the nulls that a custom kind's schema does not allow. Server-side apply
/// refuses them instead, so manifests that work with kubectl would fail.
pub(crate) fn send_without_refused_nulls(
    manifest: &Value,
    send: impl Fn(&Value) -> Result<Value, Failure>,
) -> Result<Value, Failure> {
    let mut answer = send(manifest);
    let mut reduced = None;
    while let Err(refusal) = &answer
        && refusal.source == RefusalSource::Validation
    {
        let reduced = reduced.get_or_insert_with(|| manifest.clone());
        if !remove_refused_nulls(reduced, "", refusal) {
            break;
        }
        answer = send(reduced);
    }
    answer
}

/// Returns whether it removed any. `place` is spelt as in the server's complaints.
fn remove_refused_nulls(value: &mut Value, place: &str, refusal: &Failure) -> bool {
    let mut has_removed = false;
    match value {
        Value::Object(entries) => entries.retain(|key, inner| {
            let dot = if place.is_empty() { "" } else { "." };
            let place = format!("{place}{dot}{key}");
            let is_refused = inner.is_null() && refusal.is_about_the_type_of(&place);
            has_removed |= is_refused || remove_refused_nulls(inner, &place, refusal);
            !is_refused
        }),
        Value::Array(elements) => {
            for (index, element) in elements.iter_mut().enumerate() {
                has_removed |= remove_refused_nulls(element, &format!("{place}[{index}]"), refusal);
            }
        }
        _ => {}
    }
    has_removed
}

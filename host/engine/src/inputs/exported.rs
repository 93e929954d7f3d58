//! Reads a file that was decrypted for the simulator's export, and has stand-ins for its secrets.
//!
//! The page has no key and needs none. It only has to know which values to mark as secret.

use std::sync::Arc;

use caisson_model::values::Decryption;
use caisson_model::{SourceFile, Value};

/// Returns `None` for any other file.
pub(super) fn read(file: &Arc<SourceFile>) -> Option<Decryption> {
    if !file.text.contains(Decryption::EXPORT_KEY) {
        return None;
    }
    let mut decryption = Decryption::default();
    let mut is_exported = false;
    for root in caisson_syntax::parse_as_written(file).ok()? {
        let mut document = root.to_template().tree;
        let notes = match &mut document {
            Value::Null => continue,
            Value::Map(map) => map.remove(Decryption::EXPORT_KEY),
            _ => None,
        };
        let Some(notes) = notes else {
            decryption.documents.push(None);
            continue;
        };
        is_exported = true;
        if let Some(text) = notes.field("text") {
            decryption.text = Some(Value::Secret(Box::new(text.clone())));
        }
        // A file that was encrypted as one text has no document, and so no such key.
        if let Some(secrets) = notes.field("secrets") {
            mark_secrets(&mut document, secrets);
            decryption.documents.push(Some(document));
        }
    }
    is_exported.then_some(decryption)
}

/// `secrets` has the keys and positions of the value, as far as they lead to a secret.
fn mark_secrets(value: &mut Value, secrets: &Value) {
    let Some(steps) = secrets.as_map() else {
        return value.mark_secret();
    };
    match value {
        Value::Map(map) => {
            for (key, below) in steps.iter() {
                if let Some(child) = map.get_mut(key) {
                    mark_secrets(child, below);
                }
            }
        }
        Value::List(items) => {
            for (position, item) in items.iter_mut().enumerate() {
                if let Some(below) = steps.get(&format!("[{position}]")) {
                    mark_secrets(item, below);
                }
            }
        }
        _ => {}
    }
}

//! Recognises secrets by their text, where marks cannot follow them: in what drivers say.

use std::cell::RefCell;
use std::collections::BTreeSet;

use caisson_model::{FieldPath, SECRET_TEXT, Segment, Value};

/// Shorter text turns up by chance too often to tell anything.
const SHORTEST: usize = 4;

#[derive(Default)]
pub(crate) struct Secrets(RefCell<BTreeSet<String>>);

impl Secrets {
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let secrets = Self::default();
        values.into_iter().for_each(|value| secrets.learn(value));
        secrets
    }

    pub(crate) fn learn(&self, value: &Value) {
        let mut known = self.0.borrow_mut();
        for text in secret_leaves(value).into_iter().filter_map(Value::as_str).map(str::trim) {
            if text.len() >= SHORTEST && !known.contains(text) {
                known.insert(text.to_owned());
            }
        }
    }

    pub(crate) fn appear_in(&self, text: &str) -> bool {
        self.0.borrow().iter().any(|secret| text.contains(secret.as_str()))
    }

    /// Marks each string that holds a known secret.
    pub(crate) fn mark_in(&self, value: &mut Value) {
        if self.0.borrow().is_empty() {
            return;
        }
        let mut paths = Vec::new();
        value.for_each_leaf(&mut |path, leaf| {
            if matches!(leaf, Value::String(text) if self.appear_in(text)) {
                paths.push(FieldPath(path.to_vec()));
            }
        });
        paths.iter().for_each(|path| value.mark_secret_at(&path.0));
    }

    pub(crate) fn scrub(&self, message: &str) -> String {
        let known = self.0.borrow();
        let spellings = known.iter().flat_map(|secret| {
            let quoted = serde_json::Value::from(secret.as_str()).to_string();
            [secret.clone(), quoted[1..quoted.len() - 1].to_owned()]
        });
        let mut present: Vec<_> = spellings.filter(|spelling| message.contains(spelling.as_str())).collect();
        // Longest first, or a secret inside another would leave the rest of the other showing.
        present.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        present.iter().fold(message.to_owned(), |message, spelling| message.replace(spelling, SECRET_TEXT))
    }
}

/// The known values under secret marks.
pub(crate) fn secret_leaves(value: &Value) -> Vec<&Value> {
    let mut leaves = Vec::new();
    if value.has_secret() {
        value.for_each_leaf(&mut |_, leaf| {
            if matches!(leaf, Value::Secret(_)) && !leaf.has_unknown() {
                leaves.push(leaf.bare());
            }
        });
    }
    leaves
}

/// Whether the path leads to a secret, or into one.
pub(crate) fn is_secret_at(value: &Value, path: &[Segment]) -> bool {
    match path.split_first() {
        None => value.has_secret(),
        Some(_) if matches!(value, Value::Secret(_)) => true,
        Some((first, rest)) => value.child(first).is_some_and(|child| is_secret_at(child, rest)),
    }
}

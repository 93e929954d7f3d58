//! Recognises secrets by their text, where marks cannot follow them: in what drivers say.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use caisson_model::{FieldPath, SECRET_TEXT, Segment, Value};

/// Shorter text turns up by chance too often to tell anything.
const SHORTEST: usize = 4;

/// Up to here it is quicker to search a text for each secret than to look up each place in the text.
const FEW: usize = 256;

#[derive(Default)]
pub(crate) struct Secrets {
    known: RefCell<BTreeSet<String>>,
    /// As JSON spells them, where that differs.
    escaped: RefCell<BTreeSet<String>>,
}

impl Secrets {
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let secrets = Self::default();
        values.into_iter().for_each(|value| secrets.learn(value));
        secrets
    }

    pub(crate) fn learn(&self, value: &Value) {
        let mut known = self.known.borrow_mut();
        let spellings = secret_leaves(value).into_iter().filter_map(|leaf| match leaf {
            Value::Number(number) => Some(Cow::Owned(number.to_string())),
            other => Some(other.as_str()?.trim().into()),
        });
        for text in spellings {
            if text.len() >= SHORTEST && !known.contains(&*text) {
                known.insert(text.to_string());
                let quoted = serde_json::Value::from(&*text).to_string();
                if quoted.len() > text.len() + 2 {
                    self.escaped.borrow_mut().insert(quoted[1..quoted.len() - 1].to_owned());
                }
            }
        }
    }

    pub(crate) fn appear_in(&self, text: &str) -> bool {
        !found_in(text, &self.known.borrow()).is_empty()
    }

    /// Marks each string that holds a known secret.
    pub(crate) fn mark_in(&self, value: &mut Value) {
        self.mark_unexpected_in(value, &Value::Null);
    }

    /// The same, but for the strings that `expected` has in the same place: those only look like a secret.
    pub(crate) fn mark_unexpected_in(&self, value: &mut Value, expected: &Value) {
        if self.known.borrow().is_empty() {
            return;
        }
        let mut paths = Vec::new();
        value.for_each_leaf(&mut |path, leaf| {
            if let Value::String(text) = leaf
                && expected.get(path).and_then(Value::as_str) != Some(text)
                && self.appear_in(text)
            {
                paths.push(FieldPath(path.to_vec()));
            }
        });
        paths.iter().for_each(|path| value.mark_secret_at(&path.0));
    }

    pub(crate) fn scrub(&self, message: &str) -> String {
        let (known, escaped) = (self.known.borrow(), self.escaped.borrow());
        let mut present = Vec::from_iter(&found_in(message, &known) | &found_in(message, &escaped));
        // Longest first, or a secret inside another would leave the rest of the other showing.
        present.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        present.iter().fold(message.to_owned(), |message, spelling| message.replace(spelling, SECRET_TEXT))
    }
}

fn found_in<'s>(text: &str, secrets: &'s BTreeSet<String>) -> BTreeSet<&'s str> {
    if secrets.len() <= FEW {
        return secrets.iter().map(String::as_str).filter(|secret| text.contains(secret)).collect();
    }
    text.char_indices().flat_map(|(at, _)| beginning(&text[at..], secrets)).collect()
}

/// The secrets that the text begins with. Each is a prefix of the last secret that sorts before the text too.
fn beginning<'s>(mut text: &str, secrets: &'s BTreeSet<String>) -> Vec<&'s str> {
    let mut found = Vec::new();
    while let Some(nearest) = secrets.range::<str, _>((Unbounded, Included(text))).next_back() {
        let shared = nearest.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        found.extend((shared == nearest.len()).then_some(nearest.as_str()));
        text = &text[..text.floor_char_boundary(shared.min(nearest.len() - 1))];
    }
    found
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_up_among_many_secrets_agrees_with_searching_for_each() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word =
            |longest| (0..rng.usize(SHORTEST..longest)).filter_map(|_| rng.choice(['a', 'b', 'é', 'è'])).collect();
        let secrets: BTreeSet<String> = (0..3 * FEW).map(|_| word(9)).collect();
        assert!(secrets.len() > FEW);
        for text in (0..200).map(|_| word(30)) {
            let expected = secrets.iter().map(String::as_str).filter(|secret| text.contains(secret)).collect();
            assert_eq!(found_in(&text, &secrets), expected, "{text}");
        }
    }
}

//! The set of known secrets, and the ways to take them out of a text.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::index::Index;
use super::spellings::{common_spellings, json_escaped};
use super::text_set::TextSet;
use crate::value::{SECRET_TEXT, Value};

/// A set of secrets that can be taken out of texts.
///
/// The more a text matters to a program, the less may be masked in it by mistake:
///
/// | Text | Method | Masks |
/// |---|---|---|
/// | A name that is recorded | [`mask_exactly`](Self::mask_exactly) | Whole secrets |
/// | Data that is parsed | [`mask_bytes`](Self::mask_bytes) | Also their common encodings |
/// | A message for a person | [`mask`](Self::mask) | Also any escapes, and parts of them |
#[derive(Clone, Default)]
pub struct Masker {
    secrets: TextSet,
    /// The secrets as JSON spells them, where that differs.
    json_escaped: TextSet,
    /// The keys of maps that were decoded from a secret.
    secret_keys: BTreeSet<String>,
    /// This is built for the first message, so a run in which nothing goes wrong does not pay for
    /// it.
    index: OnceLock<Index>,
    /// This is built for the first bytes. Clones share it until they learn another secret.
    spellings: Arc<OnceLock<TextSet>>,
}

impl Masker {
    /// Takes note of the value's secret strings, numbers and keys.
    pub fn learn(&mut self, value: &Value) {
        match value {
            Value::Secret(leaf) => match leaf.bare() {
                Value::String(text) => self.learn_text(text.trim()),
                Value::Number(number) => self.learn_text(&number.to_string()),
                _ => {}
            },
            Value::List(items) => {
                for item in items {
                    self.learn(item);
                }
            }
            Value::Map(map) => {
                for (key, item) in map.iter() {
                    if map.is_secret_key(key) {
                        self.learn_key(key);
                    }
                    self.learn(item);
                }
            }
            _ => {}
        }
    }

    /// Takes note of one secret. One of fewer than four bytes is ignored.
    pub fn learn_text(&mut self, secret: &str) {
        if !self.secrets.insert(secret) {
            return;
        }
        let escaped = json_escaped(secret);
        if escaped != secret {
            self.json_escaped.insert(&escaped);
        }
        if let Some(index) = self.index.get_mut() {
            index.add_secret(secret);
        }
        self.spellings = Arc::default();
    }

    fn learn_key(&mut self, key: &str) {
        let is_new = self.secret_keys.insert(key.to_owned());
        if is_new && let Some(index) = self.index.get_mut() {
            index.add_key(key);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.secret_keys.is_empty()
    }

    /// Returns whether the text holds a whole secret, spelled exactly as it is.
    pub fn finds_secret_in(&self, text: &str) -> bool {
        self.secrets.find_in(text.as_bytes()).next().is_some()
    }

    /// Replaces only whole secrets, spelled as they are or as in JSON.
    ///
    /// Use this for a name that is recorded and compared, which must not change because it
    /// resembles a secret.
    pub fn mask_exactly(&self, text: &str) -> String {
        // The longest goes first, or a secret inside another would leave the rest of the other
        // showing.
        let mut longest_first = BTreeSet::new();
        for range in self.find_exactly(text) {
            longest_first.insert((Reverse(range.len()), &text[range]));
        }
        let mut masked = text.to_owned();
        for (_, secret) in longest_first {
            masked = masked.replace(secret, SECRET_TEXT);
        }
        masked
    }

    /// Replaces whole secrets with `stand_in`, also where they are encoded for JSON, HTML, a URL or
    /// in base64. The bytes need not be text.
    ///
    /// The first call after a new secret takes time for every secret, so this suits a small set,
    /// such as a driver's credentials.
    pub fn mask_bytes(&self, bytes: Vec<u8>, stand_in: &str) -> Vec<u8> {
        let spellings = self.spellings.get_or_init(|| self.build_spellings());
        let ranges: Vec<_> = spellings.find_in(&bytes).collect();
        if ranges.is_empty() {
            return bytes;
        }
        replace_ranges(&bytes, ranges, stand_in)
    }

    /// Replaces secrets in a message, also where they are escaped, encoded, in another case or cut
    /// short.
    pub fn mask(&self, message: &str) -> String {
        if self.is_empty() {
            return message.to_owned();
        }
        let mut ranges = self.index.get_or_init(|| self.build_index()).find(message);
        ranges.extend(self.find_exactly(message));
        // A message is masked in the sandbox and again in the engine.
        ranges.retain(|range| !is_inside_stand_in(message, range));
        let masked = replace_ranges(message.as_bytes(), ranges, SECRET_TEXT);
        String::from_utf8_lossy(&masked).into_owned()
    }

    fn find_exactly<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let plain = self.secrets.find_in(text.as_bytes());
        plain.chain(self.json_escaped.find_in(text.as_bytes()))
    }

    fn build_spellings(&self) -> TextSet {
        let mut spellings = TextSet::default();
        for secret in self.secrets.iter() {
            for spelling in common_spellings(secret) {
                spellings.insert(&spelling);
            }
        }
        spellings
    }

    fn build_index(&self) -> Index {
        let mut index = Index::default();
        for secret in self.secrets.iter() {
            index.add_secret(secret);
        }
        for key in &self.secret_keys {
            index.add_key(key);
        }
        index
    }
}

fn is_inside_stand_in(message: &str, range: &Range<usize>) -> bool {
    let mut starts = range.end.saturating_sub(SECRET_TEXT.len())..=range.start;
    starts.any(|start| message.as_bytes()[start..].starts_with(SECRET_TEXT.as_bytes()))
}

/// Ranges that touch or overlap get one stand-in between them.
fn replace_ranges(text: &[u8], mut ranges: Vec<Range<usize>>, stand_in: &str) -> Vec<u8> {
    ranges.sort_by_key(|range| range.start);
    let mut masked = Vec::new();
    let mut done = 0;
    for range in ranges {
        if masked.is_empty() || range.start > done {
            masked.extend_from_slice(&text[done..range.start]);
            masked.extend_from_slice(stand_in.as_bytes());
        }
        done = done.max(range.end);
    }
    masked.extend_from_slice(&text[done..]);
    masked
}

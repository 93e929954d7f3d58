//! Recognises secrets by their text, where marks cannot follow them: in what drivers and servers
//! say.

mod index;
mod reading;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;
use std::sync::OnceLock;

use self::index::Index;
use crate::{SECRET_TEXT, Value};

/// Shorter text turns up by chance too often to tell anything, and masking it would garble the
/// message.
const SHORTEST: usize = 4;

/// Up to this many secrets, it is quicker to search a text for each than to look up each place in
/// the text.
const FEW: usize = 256;

/// A set of secrets that can be taken out of messages.
#[derive(Clone, Default)]
pub struct Masker {
    secrets: BTreeSet<String>,
    /// The secrets as JSON spells them, where that differs.
    escaped: BTreeSet<String>,
    secret_keys: BTreeSet<String>,
    /// This is built for the first message, so a run in which nothing goes wrong does not pay for
    /// it.
    index: OnceLock<Index>,
}

impl Masker {
    /// Takes note of the value's secret strings, numbers and keys.
    pub fn learn(&mut self, value: &Value) {
        match value {
            Value::Secret(leaf) => match leaf.bare() {
                Value::String(text) => self.learn_secret(text.trim()),
                Value::Number(number) => self.learn_secret(&number.to_string()),
                _ => {}
            },
            Value::List(items) => items.iter().for_each(|item| self.learn(item)),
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

    fn learn_secret(&mut self, secret: &str) {
        if secret.len() < SHORTEST || self.secrets.contains(secret) {
            return;
        }
        self.secrets.insert(secret.to_owned());
        let quoted = serde_json::Value::from(secret).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        if escaped != secret {
            self.escaped.insert(escaped.to_owned());
        }
        if let Some(index) = self.index.get_mut() {
            index.add_secret(secret);
        }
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

    /// Whether the text holds a whole secret, spelled exactly as it is.
    pub fn finds_secret_in(&self, text: &str) -> bool {
        !found_in(text, &self.secrets).is_empty()
    }

    /// Replaces only whole secrets, spelled as they are or as in JSON.
    ///
    /// Use this for a name that is recorded and compared, which must not change because it
    /// resembles a secret.
    pub fn mask_exactly(&self, text: &str) -> String {
        let mut spellings = self.spellings_in(text);
        // The longest goes first, or a secret inside another would leave the rest of the other
        // showing.
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        let mut masked = text.to_owned();
        for spelling in spellings {
            masked = masked.replace(spelling, SECRET_TEXT);
        }
        masked
    }

    /// Replaces secrets in a message, also where they are escaped, encoded, in another case or cut
    /// short.
    pub fn mask(&self, message: &str) -> String {
        if self.is_empty() {
            return message.to_owned();
        }
        let mut ranges = self.index.get_or_init(|| self.build_index()).find(message);
        for spelling in self.spellings_in(message) {
            ranges.extend(
                message
                    .match_indices(spelling)
                    .map(|(start, found)| start..start + found.len()),
            );
        }
        // A message is masked in the sandbox and again in the engine.
        ranges.retain(|range| !is_inside_stand_in(message, range));
        replace_ranges(message, ranges)
    }

    fn spellings_in(&self, text: &str) -> Vec<&str> {
        Vec::from_iter(&found_in(text, &self.secrets) | &found_in(text, &self.escaped))
    }

    fn build_index(&self) -> Index {
        let mut index = Index::default();
        self.secrets
            .iter()
            .for_each(|secret| index.add_secret(secret));
        self.secret_keys.iter().for_each(|key| index.add_key(key));
        index
    }
}

fn is_inside_stand_in(message: &str, range: &Range<usize>) -> bool {
    let mut starts = range.end.saturating_sub(SECRET_TEXT.len())..=range.start;
    starts.any(|start| message.as_bytes()[start..].starts_with(SECRET_TEXT.as_bytes()))
}

/// Ranges that touch or overlap get one stand-in between them.
fn replace_ranges(message: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut masked = String::new();
    let mut masked_to = None;
    for range in ranges {
        let copied_to = masked_to.unwrap_or(0);
        if masked_to.is_none() || range.start > copied_to {
            masked.push_str(&message[copied_to..range.start]);
            masked.push_str(SECRET_TEXT);
        }
        masked_to = Some(copied_to.max(range.end));
    }
    masked + &message[masked_to.unwrap_or(0)..]
}

fn found_in<'s>(text: &str, secrets: &'s BTreeSet<String>) -> BTreeSet<&'s str> {
    if secrets.len() <= FEW {
        return secrets
            .iter()
            .map(String::as_str)
            .filter(|secret| text.contains(secret))
            .collect();
    }
    text.char_indices()
        .flat_map(|(at, _)| prefixes_of(&text[at..], secrets))
        .collect()
}

/// The members of the set that the text begins with, longest first.
fn prefixes_of<'s>(mut text: &str, set: &'s BTreeSet<String>) -> Vec<&'s str> {
    let mut found = Vec::new();
    // Each of them is also a prefix of the last member that sorts before the text.
    while let Some(nearest) = set.range::<str, _>((Unbounded, Included(text))).next_back() {
        let shared = nearest
            .bytes()
            .zip(text.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        if shared == nearest.len() {
            found.push(nearest.as_str());
        }
        text = &text[..text.floor_char_boundary(shared.min(nearest.len() - 1))];
    }
    found
}

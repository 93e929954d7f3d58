//! What takes a secret's place. Equal secrets get equal stand-ins, and nothing else about them
//! shows.

use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_model::{Map, Value};

/// Shorter text turns up by chance too often to be searched for.
pub(crate) const SHORTEST_SOUGHT: usize = 8;

#[derive(Default)]
pub(crate) struct StandIns {
    by_secret: HashMap<String, String>,
    /// The secrets that a sweep searches for, by their first bytes. A secret may be a whole file,
    /// which an automaton would need many times the memory for.
    sought: HashMap<[u8; SHORTEST_SOUGHT], Vec<String>>,
    /// Names that the export holds as they are, one on each line.
    public_text: String,
}

impl StandIns {
    /// Returns a secret's stand-in, and has later sweeps search for it, plain and in base64.
    pub(crate) fn withhold(&mut self, secret: &str) -> String {
        self.seek(secret.trim());
        self.seek(&to_base64(secret));
        if let Some(decoded) = from_base64(secret) {
            self.seek(decoded.trim());
        }
        self.stand_in_for(secret)
    }

    pub(crate) fn withhold_every_text(&mut self, value: &Value) {
        value.for_each_leaf(&mut |_, leaf| {
            if let Some(text) = leaf.as_str() {
                self.withhold(text);
            }
        });
    }

    pub(crate) fn withhold_marked_texts(&mut self, value: &Value) {
        value.for_each_leaf(&mut |_, leaf| {
            if leaf.has_secret()
                && let Some(text) = leaf.as_str()
            {
                self.withhold(text);
            }
        });
    }

    /// Has later sweeps pass over any secret that is part of this name. Replacing its other copies
    /// would hide nothing, and would break whatever refers to the name.
    pub(crate) fn publish(&mut self, name: &str) {
        self.public_text.extend([name, "\n"]);
    }

    pub(crate) fn is_public(&self, text: &str) -> bool {
        !text.contains('\n') && self.public_text.contains(text)
    }

    fn seek(&mut self, secret: &str) {
        let Some(first_bytes) = secret.as_bytes().first_chunk() else {
            return;
        };
        if self.is_public(secret) {
            return;
        }
        self.stand_in_for(secret);
        let alike = self.sought.entry(*first_bytes).or_default();
        if !alike.iter().any(|known| known == secret) {
            alike.push(secret.to_owned());
        }
    }

    /// Every stand-in is valid base64. That of an encoded text decodes to the text's own stand-in.
    pub(crate) fn stand_in_for(&mut self, secret: &str) -> String {
        if let Some(stand_in) = self.by_secret.get(secret) {
            return stand_in.clone();
        }
        let stand_in = match from_base64(secret) {
            Some(decoded) => to_base64(&self.stand_in_for(&decoded)),
            None if secret.is_empty() => String::new(),
            None => format!("withheld{:08}", self.by_secret.len() + 1),
        };
        self.by_secret.insert(secret.to_owned(), stand_in.clone());
        stand_in
    }

    /// Replaces every withheld secret that turns up in the text.
    pub(crate) fn sweep(&self, text: &str) -> String {
        self.sweep_except(text, &[])
    }

    /// Leaves alone a secret that lies wholly within one of the `spared` ranges, which are sorted.
    pub(crate) fn sweep_except(&self, text: &str, spared: &[Range<usize>]) -> String {
        let mut swept = String::new();
        let mut copied_up_to = 0;
        for start in 0..text.len() {
            if start < copied_up_to {
                continue;
            }
            let Some(secret) = self.longest_secret_starting(&text.as_bytes()[start..]) else {
                continue;
            };
            let end = start + secret.len();
            let nearest = spared.get(spared.partition_point(|range| range.end <= start));
            if !nearest.is_some_and(|range| range.start <= start && end <= range.end) {
                swept += &text[copied_up_to..start];
                swept += &self.by_secret[secret];
                copied_up_to = end;
            }
        }
        swept + &text[copied_up_to..]
    }

    fn longest_secret_starting(&self, bytes: &[u8]) -> Option<&String> {
        let alike = self.sought.get(bytes.first_chunk()?)?;
        let found = alike
            .iter()
            .filter(|secret| bytes.starts_with(secret.as_bytes()));
        found.max_by_key(|secret| secret.len())
    }

    /// Replaces the secret leaves and keys, which keep their marks, and sweeps the other texts.
    pub(crate) fn redact_value(&mut self, value: &mut Value) {
        match value {
            Value::Secret(leaf) => match &mut **leaf {
                Value::String(text) => *text = self.stand_in_for(text),
                Value::Number(number) => *number = 1.into(),
                Value::Bool(flag) => *flag = true,
                _ => {}
            },
            Value::String(text) => *text = self.sweep(text),
            Value::List(items) => {
                for item in items {
                    self.redact_value(item);
                }
            }
            Value::Map(map) if map.has_secret_keys() => *map = self.redact_keys_and_values(map),
            Value::Map(map) => {
                for item in map.values_mut() {
                    self.redact_value(item);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) | Value::Unknown => {}
        }
    }

    fn redact_keys_and_values(&mut self, map: &Map) -> Map {
        let mut redacted = Map::new();
        for (key, item) in map.iter() {
            let mut item = item.clone();
            self.redact_value(&mut item);
            if map.is_secret_key(key) {
                redacted.insert(self.stand_in_for(key), item);
            } else {
                redacted.insert(key, item);
            }
        }
        redacted.mark_keys_secret();
        redacted
    }
}

/// Decodes base64, if the result is readable text.
pub(crate) fn from_base64(encoded: &str) -> Option<String> {
    let without_spaces: String = encoded.split_whitespace().collect();
    let text = String::from_utf8(STANDARD.decode(without_spaces).ok()?).ok()?;
    let is_binary = text.contains(|c: char| c.is_control() && !c.is_whitespace());
    if text.is_empty() || is_binary {
        return None;
    }
    Some(text)
}

pub(crate) fn to_base64(text: &str) -> String {
    STANDARD.encode(text)
}

//! What takes a secret's place. Equal secrets get equal stand-ins, and nothing else about them
//! shows.

use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_model::{Map, Value};

/// Shorter text turns up by chance too often to be searched for.
const SHORTEST_SOUGHT: usize = 8;

#[derive(Default)]
pub(super) struct StandIns {
    given: HashMap<String, String>,
    /// The secrets to search for, by their first bytes.
    sought: HashMap<[u8; SHORTEST_SOUGHT], Vec<String>>,
}

pub(super) fn from_base64(text: &str) -> Option<String> {
    let text = String::from_utf8(
        STANDARD
            .decode(text.split_whitespace().collect::<String>())
            .ok()?,
    )
    .ok()?;
    (!text.is_empty() && !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
        .then_some(text)
}

pub(super) fn to_base64(text: &str) -> String {
    STANDARD.encode(text)
}

impl StandIns {
    /// Also searches for the secret wherever else it may have been written.
    pub(super) fn withhold(&mut self, secret: &str) -> String {
        let decoded = from_base64(secret);
        for spelling in [secret.trim(), &to_base64(secret)]
            .into_iter()
            .chain(decoded.as_deref().map(str::trim))
        {
            if let Some(start) = spelling.as_bytes().first_chunk() {
                self.of(spelling);
                let alike = self.sought.entry(*start).or_default();
                alike.extend(
                    (!alike.iter().any(|known| known == spelling)).then(|| spelling.to_owned()),
                );
            }
        }
        self.of(secret)
    }

    /// Each stand-in is valid base64, and that of encoded text decodes to the text's own.
    pub(super) fn of(&mut self, secret: &str) -> String {
        if let Some(given) = self.given.get(secret) {
            return given.clone();
        }
        let stand_in = match from_base64(secret) {
            Some(decoded) => to_base64(&self.of(&decoded)),
            None if secret.is_empty() => String::new(),
            None => format!("withheld{:08}", self.given.len() + 1),
        };
        self.given.insert(secret.to_owned(), stand_in.clone());
        stand_in
    }

    /// Replaces each secret that is searched for, but not within `spared`, which is sorted.
    pub(super) fn sweep(&self, text: &str, spared: &[Range<usize>]) -> String {
        let (mut swept, mut done) = (String::new(), 0);
        for (at, start) in text.as_bytes().array_windows().enumerate() {
            let alike = self
                .sought
                .get(start)
                .filter(|_| at >= done)
                .into_iter()
                .flatten();
            let found = alike.filter(|secret| text.as_bytes()[at..].starts_with(secret.as_bytes()));
            let Some(secret) = found.max_by_key(|secret| secret.len()) else {
                continue;
            };
            let around = spared.get(spared.partition_point(|range| range.end <= at));
            if !around.is_some_and(|range| range.start <= at && at + secret.len() <= range.end) {
                swept.extend([&text[done..at], &self.given[secret]]);
                done = at + secret.len();
            }
        }
        swept + &text[done..]
    }

    /// Replaces the secret leaves, which keep their marks, and sweeps the others.
    pub(super) fn clean(&mut self, value: &mut Value) {
        match value {
            Value::Secret(leaf) => match &mut **leaf {
                Value::String(text) => *text = self.of(text),
                Value::Number(number) => *number = 1.into(),
                Value::Bool(flag) => *flag = true,
                _ => {}
            },
            Value::String(text) => *text = self.sweep(text, &[]),
            Value::List(items) => items.iter_mut().for_each(|item| self.clean(item)),
            Value::Map(map) if map.has_secret_keys() => {
                let mut cleaned = Map::new();
                for (key, item) in map.iter() {
                    let mut item = item.clone();
                    self.clean(&mut item);
                    cleaned.insert(
                        if map.is_secret_key(key) {
                            self.of(key)
                        } else {
                            key.to_owned()
                        },
                        item,
                    );
                }
                cleaned.mark_keys_secret();
                *map = cleaned;
            }
            Value::Map(map) => map.values_mut().for_each(|item| self.clean(item)),
            Value::Null | Value::Bool(_) | Value::Number(_) | Value::Unknown => {}
        }
    }

    /// Searches for every text in the value, or only for those marked secret.
    pub(super) fn learn(&mut self, value: &Value, only_marked: bool) {
        value.for_each_leaf(&mut |_, leaf| {
            if let Some(text) = leaf.as_str().filter(|_| !only_marked || leaf.has_secret()) {
                self.withhold(text);
            }
        });
    }
}

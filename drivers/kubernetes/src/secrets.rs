//! Keeps secrets out of the driver's messages.
//!
//! The host masks the secrets that it knows. The cluster, though, also quotes a Secret's entries
//! decoded or as a list of bytes, and the values that were there before. Only this driver can know
//! those. The host's `Masker` does not serve here, because it lets through short excerpts that
//! look like ordinary words, and secrets of under four bytes.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caisson_sdk::{Draft, Error, Path, Prior};
use serde_json::Value;

use crate::manifest::{self, Manifest};

const STAND_IN: &str = "(secret)";

/// Shorter text turns up by chance too often, and is hidden only where it stands in quotes.
const SHORTEST_SECRET: usize = 4;
/// This many of a secret's first characters count as a quotation that was cut short.
const SHORTEST_BEGINNING: usize = 6;
/// This many characters count wherever they are in a secret. Fewer would match ordinary words.
const SHORTEST_EXCERPT: usize = 8;

#[derive(Default)]
pub(crate) struct Secrets {
    spellings: Vec<String>,
}

impl Secrets {
    pub(crate) fn of_draft(draft: &Draft) -> Self {
        let mut secrets = Self::default();
        secrets.learn(draft.json(), |path| draft.is_secret(path.clone()));
        secrets
    }

    /// A create or an update is not told which fields of its config are secret. The host hides
    /// those.
    pub(crate) fn of_unmarked(config: &Value) -> Self {
        Self::of_each_unmarked(std::slice::from_ref(config))
    }

    pub(crate) fn of_each_unmarked(manifests: &[Value]) -> Self {
        let mut secrets = Self::default();
        for manifest in manifests {
            secrets.learn(manifest, |_| false);
        }
        secrets
    }

    #[must_use]
    pub(crate) fn and_prior(mut self, prior: &Prior<Manifest>) -> Self {
        for config in [&prior.applied, &prior.live] {
            self.learn(&serde_json::to_value(config).unwrap_or_default(), |path| {
                prior.is_secret(path.clone())
            });
        }
        self.learn(&prior.outputs.object, |_| false);
        self
    }

    fn learn(&mut self, object: &Value, is_marked: impl Fn(&Path) -> bool) {
        let is_secret_kind = manifest::is_secret(object);
        for_each_leaf(&Path::root(), object, &mut |path, text| {
            let is_under = |key: &str| path.starts_with(&key.into());
            if !(is_marked(path)
                || (is_secret_kind && (is_under("data") || is_under("stringData"))))
            {
                return;
            }
            let is_encoded = is_under("binaryData") || (is_secret_kind && is_under("data"));
            let decoded = if is_encoded {
                BASE64_STANDARD.decode(&text).ok()
            } else {
                None
            };
            let bytes = decoded.unwrap_or_else(|| text.clone().into_bytes());
            // Go prints bytes in these two ways.
            let in_hex: Vec<_> = bytes.iter().map(|byte| format!("{byte:#x}")).collect();
            let in_decimal: Vec<_> = bytes.iter().map(u8::to_string).collect();
            self.spellings.extend([
                BASE64_STANDARD.encode(&bytes),
                String::from_utf8_lossy(&bytes).into_owned(),
                in_hex.join(", "),
                in_decimal.join(" "),
                text,
            ]);
        });
    }

    pub(crate) fn hide(&self, mut error: Error) -> Error {
        error.message = self.hide_in(&error.message);
        error
    }

    pub(crate) fn hide_in(&self, message: &str) -> String {
        if self.spellings.is_empty() {
            return message.to_owned();
        }
        let Some(quotations) = self.find_quotations(message) else {
            return STAND_IN.to_owned();
        };
        let mut is_secret_byte = vec![false; message.len()];
        for quotation in quotations {
            is_secret_byte[quotation].fill(true);
        }
        for secret in &self.spellings {
            if !(1..SHORTEST_SECRET).contains(&secret.chars().count()) {
                continue;
            }
            for (start, quoted) in message.match_indices(&Value::from(&**secret).to_string()) {
                is_secret_byte[start + 1..start + quoted.len() - 1].fill(true);
            }
        }

        let mut hidden = String::new();
        for (start, character) in message.char_indices() {
            if !is_secret_byte[start] {
                hidden.push(character);
            } else if start == 0 || !is_secret_byte[start - 1] {
                hidden += STAND_IN;
            }
        }
        hidden
    }

    /// Returns the parts of the message that quote a short secret, or the beginning or an excerpt
    /// of a longer one. Returns `None` if the message is too large to search.
    fn find_quotations(&self, message: &str) -> Option<Vec<Range<usize>>> {
        let message = Unescaped::new(message);
        let secrets: Vec<_> = self
            .spellings
            .iter()
            .map(|it| Unescaped::new(it).characters)
            .collect();
        let mut quotations = Vec::new();

        // A secret may be a whole file. So the excerpts of the message are sought in the secrets,
        // which takes far less memory than the other way round.
        let mut places_by_excerpt = BTreeMap::<String, Vec<_>>::new();
        for (start, excerpt) in message.characters.windows(SHORTEST_EXCERPT).enumerate() {
            let places = places_by_excerpt
                .entry(excerpt.iter().collect())
                .or_default();
            places.push(message.source_of(start..start + SHORTEST_EXCERPT));
        }
        let excerpts = searcher(places_by_excerpt.keys())?;
        let mut places: Vec<_> = places_by_excerpt.into_values().collect();
        for secret in &secrets {
            for found in excerpts.find_overlapping_iter(&String::from_iter(secret)) {
                quotations.append(&mut places[found.pattern().as_usize()]);
            }
        }

        let mut beginnings = Vec::new();
        for secret in &secrets {
            let shortest = secret.len().clamp(SHORTEST_SECRET, SHORTEST_BEGINNING);
            for length in shortest..SHORTEST_EXCERPT {
                beginnings.extend(secret.get(..length).map(String::from_iter));
            }
        }
        let text = String::from_iter(&message.characters);
        let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
        let index_at = |offset| offsets.partition_point(|&other| other < offset);
        for found in searcher(&beginnings)?.find_overlapping_iter(&text) {
            quotations.push(message.source_of(index_at(found.start())..index_at(found.end())));
        }
        Some(quotations)
    }
}

/// Each automaton is used once, so this asks for the kind that is quickest to build.
fn searcher<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Option<AhoCorasick> {
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    AhoCorasick::builder().kind(kind).build(patterns).ok()
}

fn for_each_leaf(path: &Path, value: &Value, visit: &mut dyn FnMut(&Path, String)) {
    match value {
        Value::Object(entries) => {
            for (key, inner) in entries {
                for_each_leaf(&path.key(key), inner, visit);
            }
        }
        Value::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                for_each_leaf(&path.index(index), element, visit);
            }
        }
        Value::String(text) => visit(path, text.clone()),
        Value::Number(number) => visit(path, number.to_string()),
        Value::Bool(_) | Value::Null => {}
    }
}

/// Text without Go's and JSON's escapes, however many times they were applied.
struct Unescaped {
    characters: Vec<char>,
    /// The bytes of the original that each character came from.
    sources: Vec<Range<usize>>,
}

impl Unescaped {
    fn new(text: &str) -> Self {
        let (mut characters, mut sources) = (Vec::new(), Vec::new());
        let mut start = 0;
        loop {
            let rest = text[start..].trim_start_matches('\\');
            let Some(first) = rest.chars().next() else {
                return Self {
                    characters,
                    sources,
                };
            };
            let is_escaped = text[start..].starts_with('\\');
            let escape = if is_escaped { read_escape(rest) } else { None };
            let (character, length) = escape.unwrap_or((first, first.len_utf8()));
            let end = text.len() - rest.len() + length;
            characters.push(character);
            sources.push(start..end);
            start = end;
        }
    }

    /// Returns the bytes of the original that these characters came from.
    fn source_of(&self, characters: Range<usize>) -> Range<usize> {
        self.sources[characters.start].start..self.sources[characters.end - 1].end
    }
}

/// Returns the character that the text after a backslash stands for, and how many bytes that takes.
fn read_escape(text: &str) -> Option<(char, usize)> {
    let digits = match text.chars().next()? {
        'a' => return Some(('\x07', 1)),
        'b' => return Some(('\x08', 1)),
        'f' => return Some(('\x0c', 1)),
        'n' => return Some(('\n', 1)),
        'r' => return Some(('\r', 1)),
        't' => return Some(('\t', 1)),
        'v' => return Some(('\x0b', 1)),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let code = u32::from_str_radix(text.get(1..=digits)?, 16).ok()?;
    Some((char::from_u32(code)?, 1 + digits))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_quotation_is_hidden() {
        let entries = json!({"a": "größe", "b": "correct-horse-battery"});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": entries});
        let secrets = Secrets::of_unmarked(&secret);
        assert_eq!(
            secrets.hide_in("é: größen, corre, correcx, horse-b, orse-batt, orse-batt"),
            "é: (secret)n, corre, (secret)x, horse-b, (secret), (secret)"
        );
        assert_eq!(secrets.hide_in(""), "");
    }

    #[test]
    fn a_secret_is_hidden_however_it_is_quoted() {
        let entries = json!({"a": "p<\"ß\\w\u{1}rd\n", "b": "correct-horse-battery", "c": "pin"});
        let secrets = Secrets::of_unmarked(
            &json!({"apiVersion": "v1", "kind": "Secret", "stringData": entries}),
        );
        for quotation in [
            r#"p<\"ß\\w\x01rd\n"#,
            r#"p\u003c\"\u00df\\w\u0001rd\n"#,
            r#"p\\u003c\\\"ß\\\\w\\u0001rd\\n"#,
            "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5",
            "Y29ycmVjdC",
            "correct",
            "horse-bat",
            "0x70, 0x69, 0x6e",
            "112 105 110",
            "pin",
            "cGlu",
        ] {
            assert_eq!(
                secrets.hide_in(&format!("spinning \"{quotation}\"")),
                "spinning \"(secret)\"",
                "{quotation}"
            );
        }
    }
}

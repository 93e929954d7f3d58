//! Finds secrets, and parts of them, in a folded reading of a message.
//!
//! A secret is often a whole file or URL, full of ordinary words, because one password went into
//! it. So the less a part looks like a password, the longer it must be before it counts.

use std::collections::HashSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::reading::{Reading, readings};
use super::spellings::{SHORTEST_ENCODED, base64_digits};
use super::text_set::{SHORTEST, TextSet};

/// A part of a secret that looks random is masked from this length on.
const RANDOM_RUN: usize = 8;
/// If the secret is one word, any part of it is masked from this length on.
const WORD_RUN: usize = 12;
/// Any part of any secret is masked from this length on.
const ANY_RUN: usize = 24;
/// A secret that is shorter than this counts only as a word of its own, unless it is spelled
/// exactly.
const SHORTEST_INSIDE_WORDS: usize = 8;
/// Only the start of a longer secret is indexed, which bounds the time and memory that one can
/// cost.
const MOST_INDEXED_BYTES: usize = 64 << 10;
const MOST_ENCODED_BYTES: usize = 4 << 10;
/// A message of this length may end in an excerpt that was cut without a sign.
const SHORTEST_CUT_MESSAGE: usize = 200;

/// What to look for in a message. All of it is folded, as a [`Reading`] of a message is.
#[derive(Clone, Default)]
pub(super) struct Index {
    /// Secrets, their encodings and the passwords in them, each of which counts only as a whole.
    wholes: TextSet,
    /// Folders and keys, which may be ordinary words. They count only inside a path or in quotes.
    names: TextSet,
    /// These three hold each run of so many bytes that counts wherever it is found.
    random_runs: HashSet<[u8; RANDOM_RUN]>,
    word_runs: HashSet<[u8; WORD_RUN]>,
    any_runs: HashSet<[u8; ANY_RUN]>,
}

impl Index {
    pub(super) fn add_secret(&mut self, secret: &str) {
        let secret = &secret[..secret.floor_char_boundary(MOST_INDEXED_BYTES)];
        insert_readings(&mut self.wholes, secret);
        self.add_encodings(secret);
        let is_one_word = !secret.contains(char::is_whitespace);
        if is_one_word && let Some((_, after_scheme)) = secret.split_once("://") {
            self.add_url(after_scheme);
            return;
        }
        let is_path = secret.contains('/') && !secret.contains(['\n', '{']);
        if is_path {
            for folder in secret.split('/') {
                insert_readings(&mut self.names, folder);
            }
        }
        self.add_runs(secret, is_one_word && !secret.contains(['/', '{']));
    }

    pub(super) fn add_key(&mut self, key: &str) {
        let may_be_ordinary = key.len() < ANY_RUN && key.chars().all(char::is_alphabetic);
        if may_be_ordinary {
            insert_readings(&mut self.names, key);
        } else {
            insert_readings(&mut self.wholes, key);
        }
        self.add_runs(key, false);
    }

    /// The scheme and the host are left out, since messages about other objects have them too.
    fn add_url(&mut self, after_scheme: &str) {
        let (login, location) = after_scheme.rsplit_once('@').unwrap_or(("", after_scheme));
        if let Some((_, password)) = login.split_once(':') {
            insert_readings(&mut self.wholes, password);
        }
        self.add_runs(login, true);
        if let Some((_, path)) = location.split_once(['/', '?']) {
            self.add_runs(path, false);
        }
    }

    fn add_runs(&mut self, secret: &str, is_one_word: bool) {
        let reading = readings(secret).swap_remove(0);
        let bytes = reading.text.as_bytes();
        for (at, run) in bytes.array_windows().enumerate() {
            if looks_random(&secret.as_bytes()[reading.origin_of(at..at + RANDOM_RUN)]) {
                self.random_runs.insert(*run);
            }
        }
        if is_one_word {
            self.word_runs.extend(bytes.array_windows());
        } else {
            self.any_runs.extend(bytes.array_windows());
        }
    }

    fn add_encodings(&mut self, secret: &str) {
        if secret.len() < SHORTEST_ENCODED {
            return;
        }
        let bytes = &secret.as_bytes()[..secret.len().min(MOST_ENCODED_BYTES)];
        insert_readings(&mut self.wholes, &hex::encode(bytes));
        for digits in base64_digits(bytes) {
            let folded = readings(&digits).swap_remove(0).text;
            self.word_runs.extend(folded.as_bytes().array_windows());
            self.wholes.insert(&folded);
        }
        // A server that was given base64 may speak of what it decoded.
        if let Ok(decoded) = BASE64_STANDARD.decode(secret)
            && let Ok(decoded) = str::from_utf8(&decoded)
            && decoded.trim().len() >= SHORTEST_ENCODED
        {
            insert_readings(&mut self.wholes, decoded.trim());
        }
    }

    /// Returns the parts of the message that must be masked, in no order.
    pub(super) fn find(&self, message: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for reading in readings(message) {
            let text = reading.text.as_str();
            let mut ranges = self.find_runs(text);
            ranges.extend(self.find_wholes(text));
            for cut in cuts(&reading, message) {
                ranges.extend(self.find_cut_short(text, cut));
            }
            found.extend(ranges.into_iter().map(|range| reading.origin_of(range)));
        }
        found
    }

    fn find_wholes(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for range in self.wholes.find_in(text.as_bytes()) {
            if range.len() >= SHORTEST_INSIDE_WORDS || !is_inside_word(text, &range) {
                ranges.push(range);
            }
        }
        for range in self.names.find_in(text.as_bytes()) {
            if is_used_as_name(text, &range) {
                ranges.push(range);
            }
        }
        ranges
    }

    fn find_runs(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for start in 0..text.len() {
            let rest = &text.as_bytes()[start..];
            let found = run_at(rest, &self.any_runs)
                .or_else(|| run_at(rest, &self.word_runs))
                .or_else(|| run_at(rest, &self.random_runs));
            let Some(length) = found else { continue };
            match ranges.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(start + length),
                _ => ranges.push(start..start + length),
            }
        }
        ranges
            .into_iter()
            .map(|range| widened_to_words(text, range))
            .collect()
    }

    /// Finds the start of a secret that ends where the text was cut, and is too short to be found
    /// as a run.
    fn find_cut_short(&self, text: &str, cut: usize) -> Option<Range<usize>> {
        for start in cut.saturating_sub(ANY_RUN)..=cut.checked_sub(SHORTEST)? {
            let Some(part) = text.get(start..cut) else {
                continue;
            };
            if text[..start].ends_with(char::is_alphanumeric) {
                continue;
            }
            let Some(rest) = self.wholes.first_completion(part) else {
                continue;
            };
            let is_ordinary_word =
                part.chars().all(char::is_alphabetic) && !rest.starts_with(char::is_alphanumeric);
            if !is_ordinary_word {
                return Some(start..cut);
            }
        }
        None
    }
}

fn insert_readings(set: &mut TextSet, text: &str) {
    for reading in readings(text) {
        set.insert(&reading.text);
    }
}

fn run_at<const LENGTH: usize>(text: &[u8], runs: &HashSet<[u8; LENGTH]>) -> Option<usize> {
    runs.contains(text.first_chunk::<LENGTH>()?)
        .then_some(LENGTH)
}

/// Words and names seldom switch between letters and digits, or to a capital, three times in so
/// short a run.
fn looks_random(run: &[u8]) -> bool {
    let is_switch = |[a, b]: &&[u8; 2]| {
        let is_in_word = a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric();
        is_in_word
            && (a.is_ascii_digit() != b.is_ascii_digit()
                || (a.is_ascii_lowercase() && b.is_ascii_uppercase()))
    };
    let is_one_word = !run
        .iter()
        .any(|byte| byte.is_ascii_whitespace() || *byte == b'/');
    is_one_word && run.array_windows().filter(is_switch).count() >= 3
}

/// Returns the places at which a quotation may have been cut: each ellipsis, and the end of a long
/// message.
fn cuts(reading: &Reading, message: &str) -> Vec<usize> {
    let text = &reading.text;
    let mut cuts: Vec<_> = text
        .match_indices('…')
        .chain(text.match_indices("..."))
        .map(|(at, _)| at)
        .collect();
    if message.len() >= SHORTEST_CUT_MESSAGE {
        cuts.push(text.len());
    }
    // A cut may fall inside an escape, of which the start is then left over.
    for cut in cuts.clone() {
        let nearby = text.ceil_char_boundary(cut.saturating_sub(r"\u000".len()));
        cuts.extend(
            text[nearby..cut]
                .rfind(['%', '\\', '&'])
                .map(|at| nearby + at),
        );
    }
    cuts
}

fn is_inside_word(text: &str, range: &Range<usize>) -> bool {
    let splits_word = |at: usize| {
        text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric)
    };
    splits_word(range.start) || splits_word(range.end)
}

/// Returns whether the range is one whole step of a file's or a field's path, or stands alone in
/// quotes.
fn is_used_as_name(text: &str, range: &Range<usize>) -> bool {
    const QUOTES: [char; 3] = ['`', '"', '\''];
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let is_in_path = before.ends_with(['/', '.']) || after.starts_with('/');
    let is_quoted = before.ends_with(QUOTES) && after.starts_with(QUOTES);
    !is_inside_word(text, range) && (is_in_path || is_quoted)
}

/// The rest of a word that holds part of a secret is most likely more of that secret.
fn widened_to_words(text: &str, range: Range<usize>) -> Range<usize> {
    let (mut start, mut end) = (
        text.floor_char_boundary(range.start),
        text.ceil_char_boundary(range.end),
    );
    if text[start..].starts_with(char::is_alphanumeric) {
        start = text[..start].trim_end_matches(char::is_alphanumeric).len();
    }
    if text[..end].ends_with(char::is_alphanumeric) {
        end = text.len() - text[end..].trim_start_matches(char::is_alphanumeric).len();
    }
    start..end
}

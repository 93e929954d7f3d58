//! The functions on regular expressions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_common::go_regex;
use regex_lite::{Captures, Regex, RegexBuilder};

use super::bytes::{size, spend_characters};
use super::unicode::{category, is_category_name};
use crate::budget;
use crate::failure::{Cause, Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{List, ListType, Value};

const MOST_CACHED: usize = 256;
/// The sizes in bytes that a compiled pattern is tried at, since the library does not tell its size.
const PROGRAM_SIZES: [usize; 6] = [1 << 9, 1 << 11, 1 << 13, 1 << 15, 1 << 17, 1 << 20];
/// A search is charged a step at each byte of the text for this many bytes of the program.
const PROGRAM_BYTES_PER_STEP: usize = 128;
const MOST_GROUPS: usize = 256;

thread_local! {
    static CACHE: RefCell<BTreeMap<String, Rc<Pattern>>> = RefCell::default();
}

pub(super) fn find(name: &str) -> Option<Function> {
    const TWO_TEXTS: &[P] = &[P::Text, P::Text];
    const THREE_TEXTS: &[P] = &[P::Text, P::Text, P::Text];
    const WITH_COUNT: &[P] = &[P::Text, P::Text, P::Int];
    Some(match name {
        "regexMatch" => Function::new(TWO_TEXTS, |given| match is_match(given) {
            Err(failure) if failure.0.cause == Cause::Mistake => Ok(false.into()),
            other => other,
        }),
        "mustRegexMatch" => Function::new(TWO_TEXTS, is_match),
        "regexFind" | "mustRegexFind" => Function::new(TWO_TEXTS, find_first),
        "regexFindAll" | "mustRegexFindAll" => Function::new(WITH_COUNT, find_all),
        "regexSplit" | "mustRegexSplit" => Function::new(WITH_COUNT, split),
        "regexReplaceAll" | "mustRegexReplaceAll" => {
            Function::new(THREE_TEXTS, |given| replace_all(given, true))
        }
        "regexReplaceAllLiteral" | "mustRegexReplaceAllLiteral" => {
            Function::new(THREE_TEXTS, |given| replace_all(given, false))
        }
        "regexQuoteMeta" => Function::new(&[P::Text], quote_meta),
        _ => return None,
    })
}

struct Pattern {
    regex: Regex,
    steps_per_byte: usize,
    /// Whether each search may read on to the end of the text before it settles for a short match,
    /// as that for `a.*b|a` does.
    may_read_ahead: bool,
    /// Whether it surely reads no further than the end of a line.
    stays_in_line: bool,
}

/// Compiles the first argument, and spends for one pass over the second.
fn pattern_for(given: &Arguments) -> Outcome<Rc<Pattern>> {
    let (source, text) = (given.str(0), given.str(1));
    let pattern = match CACHE.with_borrow(|cache| cache.get(source).cloned()) {
        Some(pattern) => pattern,
        None => compile(source, text)?,
    };
    budget::spend((text.len() + 8).saturating_mul(pattern.steps_per_byte))?;
    Ok(pattern)
}

fn compile(source: &str, text: &str) -> Outcome<Rc<Pattern>> {
    spend_characters(source.len().saturating_mul(source.len() / 64 + 20))?;
    let mut depends_on_text = false;
    let translated = go_regex::translate(source, |token| {
        depends_on_text = true;
        members_of_class(token, text)
    })?;
    if go_regex::has_refused_repeat(&translated) {
        return Err(Failure::new(
            "bad pattern: it repeats a repeat, or has a count above 1000",
        ));
    }
    let (regex, program_size) = build(&translated)?;
    if regex.captures_len() > MOST_GROUPS {
        let message = format!("the pattern has more than the limit of {MOST_GROUPS} groups");
        return Err(budget::limit(message));
    }
    let has_choice = ["|", ")?", ")*", ")+", "){"]
        .iter()
        .any(|sign| source.contains(sign));
    let has_long_run = ["*", "]+", ".+", "S+", "W+", "D+"]
        .iter()
        .any(|sign| source.contains(sign));
    let pattern = Rc::new(Pattern {
        steps_per_byte: program_size / PROGRAM_BYTES_PER_STEP * (1 + regex.captures_len() / 16),
        may_read_ahead: has_choice && has_long_run,
        stays_in_line: stays_in_line(source),
        regex,
    });
    if !depends_on_text {
        CACHE.with_borrow_mut(|cache| {
            if cache.len() >= MOST_CACHED {
                cache.clear();
            }
            cache.insert(source.to_owned(), pattern.clone());
        });
    }
    Ok(pattern)
}

/// Returns whether nothing in a pattern can match a line feed. In doubt, the answer is no.
fn stays_in_line(source: &str) -> bool {
    if source.contains(char::is_control) || source.contains("[^") || source.contains("[:") {
        return false;
    }
    for (position, _) in source.match_indices('\\') {
        let is_harmless = |next: char| next.is_ascii_punctuation() || "dwSbB".contains(next);
        if !source[position + 1..].starts_with(is_harmless) {
            return false;
        }
    }
    // The flag `s` lets a dot match a line feed.
    let mut groups = source.split("(?").skip(1);
    !groups.any(|group| group.trim_start_matches(['i', 'm', 'U']).starts_with('s'))
}

/// Returns the pattern with a bound on the size of its program.
fn build(translated: &str) -> Outcome<(Regex, usize)> {
    let mut problem = String::new();
    for limit in PROGRAM_SIZES {
        budget::spend(translated.len() * 4 + limit / 8)?;
        match RegexBuilder::new(translated).size_limit(limit).build() {
            Ok(regex) => return Ok((regex, limit)),
            Err(error) => problem = error.to_string(),
        }
    }
    Err(Failure::new(format!("bad pattern: {problem}")))
}

fn members_of_class(token: &str, text: &str) -> Outcome<String> {
    let (name, is_negated) = go_regex::unicode_class(token);
    if name != "Any" && !is_category_name(name) {
        let failure = Failure::safe("the pattern has a Unicode class that is not supported");
        return Err(failure.help("use a general category such as `\\pL`, or a range of characters"));
    }
    spend_characters(2000 + text.len() * 4)?;
    let is_member =
        |character| (name == "Any" || category(character).starts_with(name)) != is_negated;
    Ok(go_regex::spelt_out(is_member, text))
}

impl Pattern {
    /// Visits at most `most` matches, unless that is negative.
    fn each_match(
        &self,
        text: &str,
        most: i64,
        mut visit: impl FnMut(regex_lite::Match, &Captures) -> Outcome<()>,
    ) -> Outcome<()> {
        let most = if most < 0 { usize::MAX } else { size(most) };
        for captures in self.regex.captures_iter(text).take(most) {
            let whole = captures.get(0).expect("a match has a group 0");
            budget::spend(40 + self.steps_per_byte)?;
            if self.may_read_ahead {
                let rest = &text[whole.end()..];
                let line_end = self.stays_in_line.then(|| rest.find('\n')).flatten();
                let reach = line_end.unwrap_or(rest.len());
                budget::spend(reach.saturating_mul(self.steps_per_byte))?;
            }
            visit(whole, &captures)?;
        }
        Ok(())
    }
}

fn is_match(given: &Arguments) -> Outcome<Value> {
    Ok(pattern_for(given)?.regex.is_match(given.str(1)).into())
}

fn find_first(given: &Arguments) -> Outcome<Value> {
    let found = pattern_for(given)?.regex.find(given.str(1));
    Ok(found.map_or("", |found| found.as_str()).into())
}

fn find_all(given: &Arguments) -> Outcome<Value> {
    let mut found = Vec::new();
    pattern_for(given)?.each_match(given.str(1), given.int(2), |whole, _| {
        found.push(whole.as_str().to_owned());
        Ok(())
    })?;
    if found.is_empty() {
        return Ok(List::nil(ListType::Strings).into());
    }
    Ok(List::of_strings(found).into())
}

/// An empty match at either end of the text makes no part.
fn split(given: &Arguments) -> Outcome<Value> {
    let (pattern, text, most) = (pattern_for(given)?, given.str(1), given.int(2));
    if most == 0 {
        return Ok(List::nil(ListType::Strings).into());
    }
    if text.is_empty() && !given.text(0).is_empty() {
        return Ok(List::of_strings([""]).into());
    }
    let (mut parts, mut start, mut last_match) = (Vec::new(), 0, 0);
    pattern.each_match(text, most, |whole, _| {
        if most < 0 || parts.len() + 1 < size(most) {
            if whole.end() > 0 {
                parts.push(&text[start..whole.start()]);
            }
            (start, last_match) = (whole.end(), whole.start());
        }
        Ok(())
    })?;
    if last_match < text.len() {
        parts.push(&text[start..]);
    }
    Ok(List::of_strings(parts).into())
}

fn replace_all(given: &Arguments, expands: bool) -> Outcome<Value> {
    let (text, replacement) = (given.str(1), given.str(2));
    let (mut output, mut copied) = (String::new(), 0);
    pattern_for(given)?.each_match(text, -1, |whole, captures| {
        spend_characters(replacement.len())?;
        output += &text[copied..whole.start()];
        copied = whole.end();
        if expands {
            return expand(replacement, captures, &mut output);
        }
        output += replacement;
        Ok(())
    })?;
    Ok((output + &text[copied..]).into())
}

/// A name is as long as it can be, so `$1x` is the group named `1x`, which gives nothing.
fn expand(mut template: &str, captures: &Captures, output: &mut String) -> Outcome<()> {
    while let Some((before, after)) = template.split_once('$') {
        *output += before;
        let Some((name, rest)) = split_group_name(after) else {
            output.push('$');
            template = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let group = match name.parse() {
            Ok(index) if name == "0" || !name.starts_with('0') => captures.get(index),
            _ => captures.name(name),
        };
        let group = group.map_or("", |group| group.as_str());
        budget::spend_bytes(group.len())?;
        budget::check_text(output.len() + group.len())?;
        *output += group;
        template = rest;
    }
    *output += template;
    Ok(())
}

fn split_group_name(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{').unwrap_or(text);
    let mut rest = inner.trim_start_matches(|next: char| next.is_alphanumeric() || next == '_');
    let name = &inner[..inner.len() - rest.len()];
    if text.starts_with('{') {
        rest = rest.strip_prefix('}')?;
    }
    (!name.is_empty()).then_some((name, rest))
}

fn quote_meta(given: &Arguments) -> Outcome<Value> {
    spend_characters(given.text(0).len())?;
    let mut quoted = String::new();
    for character in given.str(0).chars() {
        if r"\.+*?()|[]{}^$".contains(character) {
            quoted.push('\\');
        }
        quoted.push(character);
    }
    Ok(quoted.into())
}

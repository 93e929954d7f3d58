//! The functions that cut, join and pad text. Each byte keeps its mark through them, so that one
//! password does not make a whole document secret.

use std::collections::BTreeSet;

use super::bytes::{occurrences, size, spend_characters, trimmed};
use super::conversions::{to_string, to_strings};
use super::quoting::quoted;
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{List, Map, MapType, Text, TextBuilder, Value};

pub(super) fn find(name: &str) -> Option<Function> {
    const TWO_TEXTS: &[P] = &[P::Text, P::Text];
    let function = match name {
        "hello" => Function::new(&[], |_| Ok("Hello!".into())),
        "contains" => return Some(Function::new(TWO_TEXTS, contains)),
        "hasPrefix" => return Some(Function::new(TWO_TEXTS, has_prefix)),
        "hasSuffix" => return Some(Function::new(TWO_TEXTS, has_suffix)),
        "plural" => return Some(Function::new(&[P::Text, P::Text, P::Int], plural)),
        "indent" => Function::new(&[P::Int, P::Text], |given| indent(given, "")),
        "nindent" => Function::new(&[P::Int, P::Text], |given| indent(given, "\n")),
        "quote" => Function::variadic(&[P::Any], quote),
        "squote" => Function::variadic(&[P::Any], squote),
        "cat" => Function::variadic(&[P::Any], |given| join_given(given, Value::to_text)),
        "join" => Function::new(&[P::Text, P::Any], join),
        "trim" => Function::new(&[P::Text], trim),
        "trimAll" | "trimall" => Function::new(TWO_TEXTS, trim_all),
        "trimPrefix" => Function::new(TWO_TEXTS, trim_prefix),
        "trimSuffix" => Function::new(TWO_TEXTS, trim_suffix),
        "trunc" => Function::new(&[P::Int, P::Text], trunc),
        "substr" => Function::new(&[P::Int, P::Int, P::Text], substr),
        "repeat" => Function::new(&[P::Int, P::Text], repeat),
        "replace" => Function::new(&[P::Text, P::Text, P::Text], replace),
        "splitList" => Function::new(TWO_TEXTS, split_list),
        "split" => Function::new(TWO_TEXTS, |given| split_to_map(given, -1)),
        "splitn" => Function::new(&[P::Text, P::Int, P::Text], |given| {
            split_to_map(given, given.int(1))
        }),
        _ => return None,
    };
    Some(function.carrying_marks())
}

/// A result shows something of the arguments that said where to cut, so it takes their secrecy.
fn steered_by(steering: &[Value], result: impl Into<Value>) -> Outcome<Value> {
    let secrecy = steering.iter().map(Value::own_secrecy).max();
    result.into().marked(secrecy.unwrap_or_default())
}

fn contains(given: &Arguments) -> Outcome<Value> {
    let found = memchr::memmem::find(given.text(1).as_bytes(), given.text(0).as_bytes());
    Ok(found.is_some().into())
}

fn has_prefix(given: &Arguments) -> Outcome<Value> {
    let (prefix, text) = (given.text(0).as_bytes(), given.text(1).as_bytes());
    Ok(text.starts_with(prefix).into())
}

fn has_suffix(given: &Arguments) -> Outcome<Value> {
    let (suffix, text) = (given.text(0).as_bytes(), given.text(1).as_bytes());
    Ok(text.ends_with(suffix).into())
}

fn plural(given: &Arguments) -> Outcome<Value> {
    Ok(given[usize::from(given.int(2) != 1)].clone())
}

fn count_of(count: i64) -> Outcome<usize> {
    if count < 0 {
        return Err(Failure::safe("the count must not be negative"));
    }
    Ok(size(count))
}

fn indent(given: &Arguments, start: &str) -> Outcome<Value> {
    let (width, text) = (count_of(given.int(0))?, given.text(1));
    let line_breaks = || memchr::memchr_iter(b'\n', text.as_bytes());
    let lines = line_breaks().count() + 1;
    budget::spend_items(lines)?;
    budget::spend_bytes(width.saturating_mul(lines))?;
    let padding = " ".repeat(width);
    let mut output = TextBuilder::new();
    output.push(start);
    output.push(&padding);
    let mut copied = 0;
    for line_break in line_breaks() {
        output.push_slice(text, copied..line_break + 1);
        output.push(&padding);
        copied = line_break + 1;
    }
    output.push_slice(text, copied..text.len());
    steered_by(&given[..1], output.finish())
}

fn joined(parts: &[Text], separator: &Text) -> Outcome<Value> {
    let mut output = TextBuilder::new();
    for (index, part) in parts.iter().enumerate() {
        budget::spend_items(1)?;
        budget::check_text(output.len() + separator.len() + part.len())?;
        if index > 0 {
            output.push_text(separator);
        }
        output.push_text(part);
    }
    Ok(output.finish().into())
}

/// Joins the arguments with spaces, and leaves out those that are nil.
fn join_given(given: &Arguments, write: fn(&Value) -> Outcome<Text>) -> Outcome<Value> {
    let mut parts = Vec::new();
    for value in given.iter().filter(|value| !value.is_nil()) {
        parts.push(write(value)?);
    }
    match &parts[..] {
        [only] => Ok(only.clone().into()),
        _ => joined(&parts, &" ".into()),
    }
}

fn quote(given: &Arguments) -> Outcome<Value> {
    join_given(given, |value| quoted(&to_string(value)?, '"', false))
}

fn squote(given: &Arguments) -> Outcome<Value> {
    join_given(given, |value| {
        let mut output = TextBuilder::new();
        output.push("'");
        value.write_to(&mut output)?;
        output.push("'");
        Ok(output.finish())
    })
}

fn join(given: &Arguments) -> Outcome<Value> {
    joined(&to_strings(&given[1])?, given.text(0))
}

fn trim(given: &Arguments) -> Outcome<Value> {
    Ok(trimmed(given.text(0), char::is_whitespace)?.into())
}

fn trim_all(given: &Arguments) -> Outcome<Value> {
    spend_characters(given.text(0).len().saturating_mul(4))?;
    let cut: BTreeSet<char> = given.str(0).chars().collect();
    let rest = trimmed(given.text(1), |character| cut.contains(&character))?;
    steered_by(&given[..1], rest)
}

fn trim_prefix(given: &Arguments) -> Outcome<Value> {
    let (bytes, text) = (given.text(1).as_bytes(), given.text(1));
    let rest = bytes.strip_prefix(given.text(0).as_bytes());
    let start = bytes.len() - rest.unwrap_or(bytes).len();
    steered_by(&given[..1], text.slice(start..text.len()))
}

fn trim_suffix(given: &Arguments) -> Outcome<Value> {
    let (bytes, text) = (given.text(1).as_bytes(), given.text(1));
    let rest = bytes.strip_suffix(given.text(0).as_bytes());
    steered_by(&given[..1], text.slice(0..rest.unwrap_or(bytes).len()))
}

/// A negative count keeps the end. It counts bytes, and so may cut a character in two.
fn trunc(given: &Arguments) -> Outcome<Value> {
    let (count, text) = (given.int(0), given.text(1));
    let length = size(count.saturating_abs()).min(text.len());
    let start = if count < 0 { text.len() - length } else { 0 };
    steered_by(&given[..1], text.slice(start..start + length))
}

fn substr(given: &Arguments) -> Outcome<Value> {
    let (start, mut end, text) = (given.int(0), given.int(1), given.text(2));
    let length = text.len() as i64;
    if start >= 0 && !(0..=length).contains(&end) {
        end = length;
    }
    if !(start.max(0)..=length).contains(&end) {
        return Err(Failure::new(format!(
            "the range from {start} to {end} does not fit a text of {length} bytes"
        )));
    }
    steered_by(&given[..2], text.slice(size(start)..size(end)))
}

fn repeat(given: &Arguments) -> Outcome<Value> {
    let (count, text) = (count_of(given.int(0))?, given.text(1));
    budget::spend_bytes(text.len().saturating_mul(count))?;
    let repeated = Text::from_bytes(text.as_bytes().repeat(count));
    steered_by(given, repeated)
}

fn replace(given: &Arguments) -> Outcome<Value> {
    let (old, new, text) = (given.text(0), given.text(1), given.text(2));
    let places = occurrences(text, old)?;
    budget::spend_bytes(places.len().saturating_mul(new.len()))?;
    budget::spend(places.len().saturating_mul(3 + new.marks().len()))?;
    let mut output = TextBuilder::new();
    let mut copied = 0;
    for place in places {
        output.push_slice(text, copied..place);
        copied = place + old.len();
        // What takes the place of a part of a secret shows what that part was.
        output.push_text(&new.marked(text.secrecy_of(place..copied)));
    }
    output.push_slice(text, copied..text.len());
    steered_by(&given[..1], output.finish())
}

/// Gives at most `most` parts, unless that is negative. An empty separator gives the characters.
fn split(text: &Text, separator: &Text, most: i64) -> Outcome<Vec<Text>> {
    if most == 0 || (text.is_empty() && separator.is_empty()) {
        return Ok(Vec::new());
    }
    let mut places = occurrences(text, separator)?;
    places.retain(|place| !separator.is_empty() || (1..text.len()).contains(place));
    if most > 0 {
        places.truncate(size(most - 1));
    }
    budget::spend_items(places.len() * 4)?;
    let (mut parts, mut start) = (Vec::new(), 0);
    for place in places {
        parts.push(text.slice(start..place));
        start = place + separator.len();
    }
    parts.push(text.slice(start..text.len()));
    Ok(parts)
}

fn split_list(given: &Arguments) -> Outcome<Value> {
    let parts = split(given.text(1), given.text(0), -1)?;
    steered_by(&given[..1], List::of_strings(parts))
}

fn split_to_map(given: &Arguments, most: i64) -> Outcome<Value> {
    let last = given.len() - 1;
    let parts = split(given.text(last), given.text(0), most)?;
    budget::spend_items(parts.len() * 16)?;
    let map = Map::new().with_type(MapType::Strings);
    for (index, part) in parts.into_iter().enumerate() {
        map.insert(format!("_{index}"), part);
    }
    steered_by(&given[..last], map)
}

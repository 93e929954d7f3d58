//! Functions on regular expressions.

use caisson_common::go_regex;
use regex_lite::{Captures, Regex};

use super::pattern_classes;
use crate::data::{Failure, Outcome, Value, budget, fail};

/// The result is good only for searching this text.
fn compile(pattern: &str, text: &str) -> Outcome<Regex> {
    let translated = go_regex::translate(pattern, |token| pattern_classes::members(token, text))?;
    Regex::new(&translated).map_err(|error| Failure::new(format!("bad pattern: {error}")))
}

/// Returns the whole match, or its groups as a list, or its named groups as a map.
fn extractor(regex: &Regex) -> Outcome<impl Fn(Captures<'_>) -> Value> {
    let names: Vec<_> = regex.capture_names().flatten().collect();
    let groups = regex.captures_len() - 1;
    if !names.is_empty() && names.len() != groups {
        return fail("the pattern mixes named and unnamed groups");
    }
    Ok(move |captures: Captures<'_>| {
        let found = captures
            .iter()
            .skip(1)
            .map(|group| group.map(|text| text.as_str().into()).unwrap_or_default());
        match groups {
            0 => captures[0].into(),
            _ if names.is_empty() => Value::list(found.collect()),
            _ => Value::map(names.iter().map(|name| (*name).into()).zip(found).collect()),
        }
    })
}

pub(super) fn regex(arguments: &[Value]) -> Outcome<Value> {
    let (pattern, text) = (arguments[0].to_text()?, arguments[1].to_text()?);
    let regex = compile(&pattern, &text)?;
    regex
        .captures(&text)
        .map(extractor(&regex)?)
        .ok_or_else(|| Failure::new("the pattern does not match"))
}

pub(super) fn regexall(arguments: &[Value]) -> Outcome<Value> {
    let (pattern, text) = (arguments[0].to_text()?, arguments[1].to_text()?);
    let regex = compile(&pattern, &text)?;
    let extract = extractor(&regex)?;
    let matches = regex
        .captures_iter(&text)
        .map(|captures| budget::spend(captures.len()).map(|()| extract(captures)));
    matches.collect::<Outcome<_>>().map(Value::list)
}

/// Text between slashes is a pattern.
pub(super) fn replace(arguments: &[Value]) -> Outcome<Value> {
    let (text, old, new) = (
        arguments[0].to_text()?,
        arguments[1].to_text()?,
        arguments[2].to_text()?,
    );
    let Some(pattern) = old
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'))
    else {
        budget::check_text(text.matches(&*old).count().saturating_mul(new.len()))?;
        return Ok(text.replace(&*old, &new).into());
    };
    let (mut replaced, mut copied) = (String::new(), 0);
    for captures in compile(pattern, &text)?.captures_iter(&text) {
        let whole = captures.get(0).expect("a match has a group 0");
        replaced.push_str(&text[copied..whole.start()]);
        captures.expand(&new, &mut replaced);
        copied = whole.end();
        budget::check_text(replaced.len())?;
    }
    Ok((replaced + &text[copied..]).into())
}

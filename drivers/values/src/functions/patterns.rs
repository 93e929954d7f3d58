//! Functions on regular expressions.

use regex_lite::{Captures, Regex};

use crate::data::{Failure, Outcome, Value, budget, fail};

fn compile(pattern: &str) -> Outcome<Regex> {
    Regex::new(&in_our_syntax(pattern)).map_err(|error| Failure::new(format!("bad pattern: {error}")))
}

/// Go takes a `{` that starts no count, and a `[` inside a class, as plain text, and quotes with `\Q...\E`.
fn in_our_syntax(mut pattern: &str) -> String {
    let (mut ours, mut in_class) = (String::new(), false);
    while let Some(c) = pattern.chars().next() {
        if let Some(quoted) = pattern.strip_prefix(r"\Q") {
            let text;
            (text, pattern) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            ours.push_str(&regex_lite::escape(text));
            continue;
        }
        let through = |end: &str| pattern.find(end).map(|at| at + end.len());
        let length = match c {
            '\\' if pattern.starts_with(r"\x{") => through("}"),
            '\\' => Some(1 + pattern[1..].chars().next().map_or(0, char::len_utf8)),
            '[' if in_class => through(":]").filter(|_| pattern.starts_with("[:")),
            '[' => ["[^]", "[]", "["].into_iter().find(|start| pattern.starts_with(start)).map(str::len),
            '{' => through("}").filter(|end| is_count(&pattern[1..end - 1])),
            '&' | '~' => None,
            _ => Some(c.len_utf8()),
        };
        in_class = c == '[' || (in_class && c != ']');
        if length.is_none() && c != '\\' {
            ours.push('\\');
        }
        let taken;
        (taken, pattern) = pattern.split_at(length.unwrap_or(1));
        ours.push_str(taken);
    }
    ours
}

fn is_count(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.replacen(',', "", 1).bytes().all(|byte| byte.is_ascii_digit())
}

/// The whole match, or its groups as a list, or its named groups as a map.
fn extractor(regex: &Regex) -> Outcome<impl Fn(Captures<'_>) -> Value> {
    let names: Vec<_> = regex.capture_names().flatten().collect();
    let groups = regex.captures_len() - 1;
    if !names.is_empty() && names.len() != groups {
        return fail("the pattern mixes named and unnamed groups");
    }
    Ok(move |captures: Captures<'_>| {
        let found = captures.iter().skip(1).map(|group| group.map(|text| text.as_str().into()).unwrap_or_default());
        match groups {
            0 => captures[0].into(),
            _ if names.is_empty() => Value::list(found.collect()),
            _ => Value::map(names.iter().map(|name| (*name).into()).zip(found).collect()),
        }
    })
}

pub(super) fn regex(arguments: &[Value]) -> Outcome<Value> {
    let regex = compile(&arguments[0].to_text()?)?;
    regex
        .captures(&arguments[1].to_text()?)
        .map(extractor(&regex)?)
        .ok_or_else(|| Failure::new("the pattern does not match"))
}

pub(super) fn regexall(arguments: &[Value]) -> Outcome<Value> {
    let (regex, text) = (compile(&arguments[0].to_text()?)?, arguments[1].to_text()?);
    let extract = extractor(&regex)?;
    let matches = regex.captures_iter(&text).map(|captures| budget::spend(captures.len()).map(|()| extract(captures)));
    matches.collect::<Outcome<_>>().map(Value::list)
}

/// Text between slashes is a pattern.
pub(super) fn replace(arguments: &[Value]) -> Outcome<Value> {
    let (text, old, new) = (arguments[0].to_text()?, arguments[1].to_text()?, arguments[2].to_text()?);
    let Some(pattern) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        budget::check_text(text.matches(&*old).count().saturating_mul(new.len()))?;
        return Ok(text.replace(&*old, &new).into());
    };
    let (mut replaced, mut copied) = (String::new(), 0);
    for captures in compile(pattern)?.captures_iter(&text) {
        let whole = captures.get(0).expect("a match has a group 0");
        replaced.push_str(&text[copied..whole.start()]);
        captures.expand(&new, &mut replaced);
        copied = whole.end();
        budget::check_text(replaced.len())?;
    }
    Ok((replaced + &text[copied..]).into())
}

//! Functions on regular expressions.

use regex_lite::{Captures, Regex};

use crate::data::{Failure, Outcome, Value, budget, fail};

fn compile(pattern: &str) -> Outcome<Regex> {
    Regex::new(&in_our_syntax(pattern))
        .map_err(|error| Failure::new(format!("bad pattern: {error}")))
}

/// Where a pattern stands, which decides what a `-` means.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Outside,
    /// The position is inside a class, at a place where no range can start.
    Open,
    AfterCharacter,
    AfterDash,
}

/// Go takes much as plain text that is syntax here: a `{` that starts no count, `\<` and `\>`, and
/// in a class a `[` and any `-` that makes no range. It also quotes with `\Q...\E`.
fn in_our_syntax(mut pattern: &str) -> String {
    let (mut ours, mut class) = (String::new(), Class::Outside);
    while !pattern.is_empty() {
        if let Some(quoted) = pattern.strip_prefix(r"\Q") {
            let text;
            (text, pattern) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            ours.push_str(&regex_lite::escape(text));
            continue;
        }
        let token;
        (token, pattern) = pattern.split_at(token_length(pattern, class));
        let makes_range =
            token == "-" && class == Class::AfterCharacter && !pattern.starts_with(']');
        ours.push_str(match token {
            "{" => r"\{",
            "&" => r"\&",
            "~" => r"\~",
            r"\<" | r"\>" => &token[1..],
            "[" if class != Class::Outside => r"\[",
            "-" if class != Class::Outside && !makes_range => r"\-",
            _ => token,
        });
        class = match (class, token) {
            (Class::Outside, "[" | "[^") => Class::Open,
            (Class::Outside, "[]" | "[^]") => Class::AfterCharacter,
            (Class::Outside, _) | (_, "]") => Class::Outside,
            _ if makes_range => Class::AfterDash,
            (Class::AfterDash, _) | (_, r"\d" | r"\D" | r"\s" | r"\S" | r"\w" | r"\W") => {
                Class::Open
            }
            _ if token.starts_with("[:") => Class::Open,
            _ => Class::AfterCharacter,
        };
    }
    ours
}

fn token_length(pattern: &str, class: Class) -> usize {
    let through = |end: &str| pattern.find(end).map(|at| at + end.len());
    let length = match pattern.as_bytes() {
        [b'\\', b'x', b'{', ..] => through("}"),
        [b'\\', b'x', ..] => Some(pattern.ceil_char_boundary(r"\x00".len())),
        [b'\\', ..] => Some(pattern.ceil_char_boundary(2)),
        [b'[', ..] if class == Class::Outside => ["[^]", "[^", "[]"]
            .into_iter()
            .find(|start| pattern.starts_with(start))
            .map(str::len),
        [b'[', b':', ..] => through(":]"),
        [b'{', ..] if class == Class::Outside => {
            through("}").filter(|end| is_count(&pattern[1..end - 1]))
        }
        _ => None,
    };
    length.unwrap_or_else(|| pattern.ceil_char_boundary(1))
}

fn is_count(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text
            .replacen(',', "", 1)
            .bytes()
            .all(|byte| byte.is_ascii_digit())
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
    let regex = compile(&arguments[0].to_text()?)?;
    regex
        .captures(&arguments[1].to_text()?)
        .map(extractor(&regex)?)
        .ok_or_else(|| Failure::new("the pattern does not match"))
}

pub(super) fn regexall(arguments: &[Value]) -> Outcome<Value> {
    let (regex, text) = (compile(&arguments[0].to_text()?)?, arguments[1].to_text()?);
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
    for captures in compile(pattern)?.captures_iter(&text) {
        let whole = captures.get(0).expect("a match has a group 0");
        replaced.push_str(&text[copied..whole.start()]);
        captures.expand(&new, &mut replaced);
        copied = whole.end();
        budget::check_text(replaced.len())?;
    }
    Ok((replaced + &text[copied..]).into())
}

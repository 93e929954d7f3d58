//! Functions on regular expressions.

use regex_lite::{Captures, Regex};

use super::pattern_classes;
use crate::data::{Failure, Outcome, Value, budget, case, fail};

/// The result is good only for searching this text.
fn compile(pattern: &str, text: &str) -> Outcome<Regex> {
    Regex::new(&in_our_syntax(pattern, text)?)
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
fn in_our_syntax(mut pattern: &str, searched: &str) -> Outcome<String> {
    let ignores_case = pattern.starts_with("(?i)") && !pattern.contains("(?-");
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
        let members = members_of(token, ignores_case && class == Class::Outside, searched)?;
        let spelt_out = match class {
            Class::Outside => members.map(|members| format!("[{members}]")),
            _ => members,
        };
        ours.push_str(match token {
            "{" => r"\{",
            "&" => r"\&",
            "~" => r"\~",
            r"\<" | r"\>" => &token[1..],
            "[" if class != Class::Outside => r"\[",
            "-" if class != Class::Outside && !makes_range => r"\-",
            _ => spelt_out.as_deref().unwrap_or(token),
        });
        class = match (class, token) {
            (Class::Outside, "[" | "[^") => Class::Open,
            (Class::Outside, "[]" | "[^]") => Class::AfterCharacter,
            (Class::Outside, _) | (_, "]") => Class::Outside,
            _ if makes_range => Class::AfterDash,
            (Class::AfterDash, _) | (_, r"\d" | r"\D" | r"\s" | r"\S" | r"\w" | r"\W") => {
                Class::Open
            }
            _ if token.starts_with("[:") || is_unicode_class(token) => Class::Open,
            _ => Class::AfterCharacter,
        };
    }
    Ok(ours)
}

fn is_unicode_class(token: &str) -> bool {
    token.starts_with(r"\p") || token.starts_with(r"\P")
}

/// Spells out the characters that a token matches, if the library would not know them.
fn members_of(token: &str, ignores_case: bool, searched: &str) -> Outcome<Option<String>> {
    if is_unicode_class(token) {
        return pattern_classes::members(token, searched).map(Some);
    }
    // A lone digit other than zero would refer back to a group, which Go refuses too.
    if let [b'\\', b'0', ..] | [b'\\', b'1'..=b'7', _, ..] = token.as_bytes()
        && let Ok(code) = u32::from_str_radix(&token[1..], 8)
    {
        return Ok(Some(format!(r"\x{{{code:x}}}")));
    }
    Ok(match token.chars().next() {
        Some(letter) if ignores_case && !letter.is_ascii() => Some(String::from_iter([
            letter,
            case::lower(letter),
            case::upper(letter),
        ])),
        _ => None,
    })
}

fn token_length(pattern: &str, class: Class) -> usize {
    let through = |end: &str| pattern.find(end).map(|at| at + end.len());
    let length = match pattern.as_bytes() {
        [b'\\', b'x' | b'p' | b'P', b'{', ..] => through("}"),
        [b'\\', b'p' | b'P', ..] => Some(pattern.ceil_char_boundary(r"\pL".len())),
        [b'\\', digits @ ..] if matches!(digits, [b'0'..=b'7', ..]) => {
            let is_octal = |digit: &&u8| matches!(digit, b'0'..=b'7');
            Some(1 + digits.iter().take(3).take_while(is_octal).count())
        }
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

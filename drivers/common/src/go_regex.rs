//! Turns Go's regular expressions into those of `regex-lite`.

use std::collections::BTreeSet;

use crate::data::case;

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
///
/// The library has no tables for a Unicode class such as `\pL`, so `unicode_members` must give each
/// one [spelt out](spelt_out).
pub fn translate<Error>(
    mut pattern: &str,
    mut unicode_members: impl FnMut(&str) -> Result<String, Error>,
) -> Result<String, Error> {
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
        let members = if is_unicode_class(token) {
            Some(unicode_members(token)?)
        } else {
            members_of(token, ignores_case && class == Class::Outside)
        };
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

/// Takes a token such as `\pL` or `\P{Lu}`, and returns the class's name and whether it is negated.
pub fn unicode_class(token: &str) -> (&str, bool) {
    let name = token[2..].trim_start_matches('{').trim_end_matches('}');
    let is_negated = token.starts_with(r"\P") != name.starts_with('^');
    (name.trim_start_matches('^'), is_negated)
}

/// Returns what stands for a class between brackets. It lists only the members that could matter,
/// which are the ones in ASCII and the ones in the text that is searched.
pub fn spelt_out(is_member: impl Fn(char) -> bool, searched: &str) -> String {
    let mut codes = BTreeSet::new();
    for character in ('\0'..='\x7f').chain(searched.chars().filter(|held| !held.is_ascii())) {
        if is_member(character) {
            codes.insert(u32::from(character));
        }
    }
    // Brackets cannot be empty. This is no character, so no text should hold it.
    if codes.is_empty() {
        codes.insert(0x10_ffff);
    }
    let mut members = String::new();
    for code in codes {
        // As a range, it cannot become the start of another one through a `-` after it.
        members += &format!(r"\x{{{code:x}}}-\x{{{code:x}}}");
    }
    members
}

/// Takes a translated pattern, and returns whether it has a count above 1,000 or a repeat of a
/// repeat. Go refuses both, but the library does not.
pub fn has_refused_repeat(mut pattern: &str) -> bool {
    let (mut class, mut repeats) = (Class::Outside, 0);
    while !pattern.is_empty() {
        let token;
        (token, pattern) = pattern.split_at(token_length(pattern, class));
        let is_repeat = class == Class::Outside && token.starts_with(['*', '+', '?', '{']);
        repeats = if is_repeat { repeats + 1 } else { 0 };
        let mut counts = token.split(['{', ',', '}']).map(str::parse::<u64>);
        let is_large = is_repeat && counts.any(|count| count.is_ok_and(|count| count > 1000));
        // One `?` after a repeat makes that lazy.
        if is_large || repeats > 2 || (repeats == 2 && token != "?") {
            return true;
        }
        class = match class {
            Class::Outside if token.starts_with('[') => Class::Open,
            _ if token == "]" => Class::Outside,
            _ => class,
        };
    }
    false
}

fn is_unicode_class(token: &str) -> bool {
    token.starts_with(r"\p") || token.starts_with(r"\P")
}

/// Spells out the characters that a token matches, if the library would not know them.
fn members_of(token: &str, ignores_case: bool) -> Option<String> {
    // A lone digit other than zero would refer back to a group, which Go refuses too.
    if let [b'\\', b'0', ..] | [b'\\', b'1'..=b'7', _, ..] = token.as_bytes()
        && let Ok(code) = u32::from_str_radix(&token[1..], 8)
    {
        return Some(format!(r"\x{{{code:x}}}"));
    }
    match token.chars().next() {
        Some(letter) if ignores_case && !letter.is_ascii() => Some(String::from_iter([
            letter,
            case::lower(letter),
            case::upper(letter),
        ])),
        _ => None,
    }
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

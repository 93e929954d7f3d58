//! Go takes some signs in a regular expression as plain characters where the validator's library
//! wants a backslash, as in `^{{.*}}$` and `[\w-.]`.

use serde_json::Value as Json;

/// Rewrites each pattern of a schema so that it means what it does in Helm.
pub(super) fn adapt(schema: &mut Json) {
    match schema {
        Json::Object(keywords) => {
            for (keyword, inner) in keywords {
                match (keyword.as_str(), inner) {
                    ("pattern", Json::String(pattern)) => *pattern = escaped(pattern),
                    ("patternProperties", Json::Object(schemas)) => {
                        for (pattern, mut inner) in std::mem::take(schemas) {
                            adapt(&mut inner);
                            schemas.insert(escaped(&pattern), inner);
                        }
                    }
                    ("const" | "enum", _) => {}
                    (_, inner) => adapt(inner),
                }
            }
        }
        Json::Array(items) => items.iter_mut().for_each(adapt),
        _ => {}
    }
}

fn escaped(pattern: &str) -> String {
    let mut output = String::new();
    let mut rest = pattern;
    let mut is_in_class = false;
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest, is_in_class));
        let is_plain = match token {
            "{" => !is_in_class && !starts_repetition(after),
            "[" | "&" | "~" => is_in_class,
            "-" => {
                is_in_class
                    && ["\\w", "\\d", "\\s"]
                        .iter()
                        .any(|set| output.ends_with(set))
            }
            _ => false,
        };
        if is_plain {
            output.push('\\');
        }
        // These two are edges of a word to the validator.
        output += if matches!(token, "\\<" | "\\>") {
            &token[1..]
        } else {
            token
        };
        is_in_class = if is_in_class {
            token != "]"
        } else {
            first == '['
        };
        rest = after;
    }
    output
}

/// Returns the length of what must be kept together at the start of the text.
fn token_length(text: &str, is_in_class: bool) -> usize {
    let up_to = |end: &str| text.find(end).map(|at| at + end.len());
    let length = match text.as_bytes() {
        [b'\\', b'p' | b'P' | b'x', b'{', ..] => up_to("}"),
        [b'\\', escaped, ..] if escaped.is_ascii() => Some(2),
        [b'[', b':', ..] if is_in_class => up_to(":]"),
        [b'[', b']', ..] | [b'[', b'^', b']', ..] if !is_in_class => up_to("]"),
        _ => None,
    };
    length.unwrap_or_else(|| text.ceil_char_boundary(1))
}

/// Returns whether the text after a `{` makes it a count, as in `{2}`, `{2,}` and `{2,5}`.
fn starts_repetition(text: &str) -> bool {
    let after_digits = |text| str::trim_start_matches(text, |c: char| c.is_ascii_digit());
    let rest = after_digits(text);
    rest.len() < text.len()
        && rest
            .strip_prefix(',')
            .map_or(rest, after_digits)
            .starts_with('}')
}

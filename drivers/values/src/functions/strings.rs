//! Functions on strings.

use unicode_segmentation::UnicodeSegmentation;

use super::sets::sorted_positions;
use crate::data::{Outcome, Value, budget, case, fail};

fn with_two<T: Into<Value>>(
    arguments: &[Value],
    apply: impl Fn(&str, &str) -> T,
) -> Outcome<Value> {
    Ok(apply(&arguments[0].to_text()?, &arguments[1].to_text()?).into())
}

pub(super) fn upper(arguments: &[Value]) -> Outcome<Value> {
    Ok(arguments[0]
        .to_text()?
        .chars()
        .map(case::upper)
        .collect::<String>()
        .into())
}

pub(super) fn lower(arguments: &[Value]) -> Outcome<Value> {
    Ok(arguments[0]
        .to_text()?
        .chars()
        .map(case::lower)
        .collect::<String>()
        .into())
}

pub(super) fn startswith(arguments: &[Value]) -> Outcome<Value> {
    with_two(arguments, |text, prefix| text.starts_with(prefix))
}

pub(super) fn endswith(arguments: &[Value]) -> Outcome<Value> {
    with_two(arguments, |text, suffix| text.ends_with(suffix))
}

pub(super) fn strcontains(arguments: &[Value]) -> Outcome<Value> {
    with_two(arguments, |text, part| text.contains(part))
}

pub(super) fn trim(arguments: &[Value]) -> Outcome<Value> {
    with_two(arguments, |text, cut| {
        Value::from(text.trim_matches(|c| cut.contains(c)))
    })
}

pub(super) fn trimprefix(arguments: &[Value]) -> Outcome<Value> {
    with_two(arguments, |text, prefix| {
        Value::from(text.strip_prefix(prefix).unwrap_or(text))
    })
}

pub(super) fn trimsuffix(arguments: &[Value]) -> Outcome<Value> {
    with_two(arguments, |text, suffix| {
        Value::from(text.strip_suffix(suffix).unwrap_or(text))
    })
}

pub(super) fn trimspace(arguments: &[Value]) -> Outcome<Value> {
    Ok(arguments[0].to_text()?.trim().into())
}

/// Counts grapheme clusters. A negative offset counts from the end, and a negative length takes the
/// rest.
pub(super) fn substr(arguments: &[Value]) -> Outcome<Value> {
    let (text, mut offset, length) = (
        arguments[0].to_text()?,
        arguments[1].to_integer()?,
        arguments[2].to_integer()?,
    );
    if offset < 0 {
        offset = (offset + text.graphemes(true).count() as i64).max(0);
    }
    let size = |count: i64| usize::try_from(count).unwrap_or(usize::MAX);
    Ok(text
        .graphemes(true)
        .skip(size(offset))
        .take(size(length))
        .collect::<String>()
        .into())
}

pub(super) fn split(arguments: &[Value]) -> Outcome<Value> {
    let (separator, text) = (arguments[0].to_text()?, arguments[1].to_text()?);
    let parts = || {
        text.split(&*separator)
            .filter(|part| !separator.is_empty() || !part.is_empty())
    };
    budget::spend(parts().count())?;
    Ok(Value::list(parts().map(Value::from).collect()))
}

pub(super) fn join(arguments: &[Value]) -> Outcome<Value> {
    let (separator, mut parts) = (arguments[0].to_text()?, Vec::new());
    let mut bytes = 0;
    for list in &arguments[1..] {
        for item in list.items()? {
            let part = item.to_text()?;
            bytes += part.len() + separator.len();
            budget::check_text(bytes)?;
            parts.push(part);
        }
    }
    Ok(parts.join(&*separator).into())
}

pub(super) fn sort(arguments: &[Value]) -> Outcome<Value> {
    let items = arguments[0]
        .items()?
        .map(|item| item.to_text().map(Value::from))
        .collect::<Outcome<Vec<_>>>()?;
    budget::spend(items.len())?;
    let sorted = sorted_positions(&items).into_iter();
    Ok(Value::list(sorted.map(|at| items[at].clone()).collect()))
}

pub(super) fn chomp(arguments: &[Value]) -> Outcome<Value> {
    Ok(arguments[0]
        .to_text()?
        .trim_end_matches(['\r', '\n'])
        .into())
}

/// Indents every line but the first.
pub(super) fn indent(arguments: &[Value]) -> Outcome<Value> {
    let (spaces, text) = (arguments[0].to_integer()?, arguments[1].to_text()?);
    if spaces < 0 {
        return fail("the number of spaces cannot be negative");
    }
    let spaces = usize::try_from(spaces).unwrap_or(usize::MAX);
    let breaks = text.matches('\n').count();
    if breaks == 0 {
        return Ok(text.into());
    }
    budget::check_text(breaks.saturating_mul(spaces))?;
    Ok(text
        .replace('\n', &format!("\n{}", " ".repeat(spaces)))
        .into())
}

pub(super) fn strrev(arguments: &[Value]) -> Outcome<Value> {
    let text = arguments[0].to_text()?;
    // Finding the clusters from the end would bring in a second copy of the rules for them.
    let mut clusters: Vec<_> = text.graphemes(true).collect();
    clusters.reverse();
    Ok(clusters.concat().into())
}

/// As in Go, a word may hold digits and `_`, and of the characters beyond ASCII only a space ends
/// it.
pub(super) fn title(arguments: &[Value]) -> Outcome<Value> {
    let mut titled = String::new();
    let mut starts_word = true;
    for character in arguments[0].to_text()?.chars() {
        titled.push(if starts_word {
            case::title(character)
        } else {
            character
        });
        starts_word = if character.is_ascii() {
            !character.is_ascii_alphanumeric() && character != '_'
        } else {
            character.is_whitespace()
        };
    }
    Ok(titled.into())
}

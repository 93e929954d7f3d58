//! Functions on strings.

use unicode_segmentation::UnicodeSegmentation;

use super::sets::compare;
use crate::data::{Outcome, Value, budget, case};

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
    let mut items = arguments[0]
        .items()?
        .map(|item| item.to_text().map(Value::from))
        .collect::<Outcome<Vec<_>>>()?;
    budget::spend(items.len())?;
    items.sort_by(compare);
    Ok(Value::list(items))
}

//! Changes one entry of a YAML file and leaves every other byte alone.

use std::ops::Range;

use caisson_engine::{Outline, Shape};

/// Sets `key` in the map that `path` leads to. Nothing if the file's layout defeats it: each
/// attempt is read back, and counts only if it means exactly what was asked.
pub(super) fn set(text: &str, path: &[&str], key: &str, value: &Outline) -> Option<String> {
    let root = Outline::parse("", text.to_owned()).ok()?;
    let mut wanted = root.clone();
    *path
        .iter()
        .fold(&mut wanted, |map, key| map.entry(key))
        .entry(key) = value.clone();

    let mut map = &root;
    let mut map_key = None;
    for (depth, step) in path.iter().enumerate() {
        let Some((found_key, found)) = map
            .entries()
            .iter()
            .find(|(other, _)| other.text() == Some(step))
        else {
            let whole = path[..=depth]
                .iter()
                .try_fold(&wanted, |map, key| map.get(key))?;
            return set(text, &path[..depth], step, whole);
        };
        (map_key, map) = (Some(found_key), found);
    }
    let splices = match map.get(key) {
        Some(old) => vec![(range(old)?, value.inline())],
        None => insertions(text, map_key, map, key, value)?,
    };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let splice = |(at, new): (Range<usize>, String)| {
        [
            &text[..at.start],
            &new.replace('\n', newline),
            &text[at.end..],
        ]
        .concat()
    };
    let is_right =
        |edited: &String| Outline::parse("", edited.clone()).is_ok_and(|now| same(&now, &wanted));
    splices.into_iter().map(splice).find(is_right)
}

type Splice = (Range<usize>, String);

/// The places where a new entry might go, the most natural first.
fn insertions(
    text: &str,
    map_key: Option<&Outline>,
    map: &Outline,
    key: &str,
    value: &Outline,
) -> Option<Vec<Splice>> {
    let mut entry = Outline::from(serde_json::Value::Null);
    *entry.entry(key) = value.clone();
    let line_end = |at: usize| {
        text[at..]
            .find(['\r', '\n'])
            .map_or(text.len(), |offset| at + offset)
    };
    let column = |at: usize| text[..at].chars().rev().take_while(|&c| c != '\n').count();
    let block = |indent: usize| {
        entry
            .to_string()
            .lines()
            .map(|line| format!("\n{:indent$}{line}", ""))
            .collect::<String>()
    };
    let after_line = |at: usize, indent: usize| (line_end(at)..line_end(at), block(indent));
    let whole = range(map)?;

    let flow = entry.inline();
    let flow = &flow[2..flow.len() - 2];
    Some(match map.entries() {
        [] => {
            let mut splices = Vec::new();
            if let Some(key) = map_key.and_then(range) {
                let (at, new) = after_line(whole.end, column(key.start) + 2);
                splices.push((at.clone(), new.clone()));
                let rest = text.get(whole.end..at.start).unwrap_or_default();
                splices.push((
                    text[..whole.start].trim_end().len()..at.end,
                    format!("{rest}{new}"),
                ));
            }
            splices.push((whole, entry.inline()));
            splices
        }
        [.., (_, last)] if text[whole.start..].starts_with('{') => {
            let (end, start) = (range(last)?.end, whole.start + 1);
            vec![
                (end..end, format!(", {flow}")),
                (start..start, format!(" {flow},")),
            ]
        }
        [(first, _), ..] => {
            let indent = column(range(first)?.start);
            let under_key = map_key
                .and_then(range)
                .map(|key| after_line(key.end, indent));
            let at_end = (text.len()..text.len(), format!("{}\n", &block(indent)[1..]));
            [after_line(whole.end, indent)]
                .into_iter()
                .chain(under_key)
                .chain([at_end])
                .collect()
        }
    })
}

fn range(node: &Outline) -> Option<Range<usize>> {
    node.span
        .as_ref()
        .map(|span| span.range.start as usize..span.range.end as usize)
}

/// Equality that ignores the order of keys.
fn same(one: &Outline, other: &Outline) -> bool {
    match (&one.shape, &other.shape) {
        (Shape::Map(ones), Shape::Map(others)) => {
            let is_in_other = |(key, value): &(Outline, Outline)| {
                key.text()
                    .and_then(|key| other.get(key))
                    .is_some_and(|twin| same(value, twin))
            };
            ones.len() == others.len() && ones.iter().all(is_in_other)
        }
        _ => one.inline() == other.inline(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    fn add(text: &str) -> Option<String> {
        super::set(
            text,
            &["drivers"],
            "x",
            &json!({ "source": "./x.wasm" }).into(),
        )
    }

    #[test]
    fn each_layout_gains_the_entry_and_keeps_its_comments() {
        for (before, after) in [
            (
                "name: é # n",
                "name: é # n\ndrivers:\n  x:\n    source: ./x.wasm",
            ),
            (
                "drivers: # d\nname: a\n",
                "drivers: # d\n  x:\n    source: ./x.wasm\nname: a\n",
            ),
            (
                "drivers: {} # d\n",
                "drivers: # d\n  x:\n    source: ./x.wasm\n",
            ),
            ("drivers: ~\n", "drivers:\n  x:\n    source: ./x.wasm\n"),
            (
                "drivers: { fs: {}, } # d\n",
                "drivers: { fs: {}, x: { source: ./x.wasm }, } # d\n",
            ),
            (
                "{\"name\": \"a\"}",
                "{\"name\": \"a\", drivers: { x: { source: ./x.wasm } }}",
            ),
            (
                "drivers:\r\n    # f\r\n    fs: {} # g\r\n\r\n# r\r\nname: a\r\n",
                "drivers:\r\n    # f\r\n    fs: {} # g\r\n    x:\r\n      source: ./x.wasm\r\n\r\n\
                 # r\r\nname: a\r\n",
            ),
            (
                "drivers:\n  a: |+\n    t\n\n",
                "drivers:\n  x:\n    source: ./x.wasm\n  a: |+\n    t\n\n",
            ),
        ] {
            assert_eq!(add(before).as_deref(), Some(after));
        }
    }

    #[test]
    fn a_map_that_is_shared_by_an_alias_is_left_alone() {
        assert_eq!(add("values: &all\n  fs: {}\ndrivers: *all\n"), None);
    }
}

//! Makes the entries of a map from its children, which are keys and values in turn.

use caisson_model::Diagnostic;

use crate::causes;
use crate::node::{Content, Entry, Node};

/// Returns every entry as it was written.
pub(crate) fn pair_up(children: Vec<Node>) -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut children = children.into_iter();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        if key.text().is_none() {
            return Err(causes::key_is_not_text().at(key.span()));
        }
        if is_missing(&value) {
            // The parser puts it at its colon, or else at whatever comes next.
            let has_colon = value.file.text[value.bytes().start..].starts_with(':');
            let offset = if has_colon {
                value.range.start + 1
            } else {
                key.range.end
            };
            value.range = offset..offset;
            value.content = Content::InPlace { is_quoted: false };
        }
        entries.push(Entry::new(key, value));
    }
    Ok(entries)
}

/// Returns whether nothing at all was written for the node, not even an anchor or a tag.
fn is_missing(node: &Node) -> bool {
    let has_properties = node.file.text[node.bytes()].starts_with(['&', '!']);
    node.bare_text() == Some("") && !node.is_alias() && !has_properties
}

/// Returns the map's own entries and then those that it merges, with the first of each key.
pub(crate) fn resolve(children: Vec<Node>, diagnostics: &mut Vec<Diagnostic>) -> Vec<Entry> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        if value.bare_text() == Some("") {
            // A mistake about a value that is not there should point at its key.
            let null = Content::Text {
                text: "".into(),
                is_bare: true,
            };
            value = key.with_content(null).with_raw(value.is_raw);
        }
        let entry = Entry::new(key, value);
        if entry.is_merge() {
            merge(&entry, &mut merged, diagnostics);
            continue;
        }
        diagnostics.extend(causes::check_key(&entry.key));
        if entry.key.text().is_some() {
            entries.push(entry);
        }
    }
    let own_count = entries.len();
    entries.append(&mut merged);
    drop_repeats(&mut entries, own_count, diagnostics);
    entries
}

fn merge(Entry { key, value }: &Entry, merged: &mut Vec<Entry>, diagnostics: &mut Vec<Diagnostic>) {
    for source in value.items().unwrap_or(std::slice::from_ref(value)) {
        let Some(entries) = source.entries() else {
            let error = Diagnostic::error("`<<` merges a map, or a list of maps")
                .at(key.span())
                .help("give it an alias of a map, such as `<<: *defaults`");
            diagnostics.push(error);
            continue;
        };
        for entry in entries {
            let mut entry = entry.clone();
            entry.value.is_raw |= source.is_raw;
            merged.push(entry);
        }
    }
}

/// Keeps the first of each key. A repeat is a mistake only among the map's own entries, which are
/// the first `own_count`.
fn drop_repeats(entries: &mut Vec<Entry>, own_count: usize, diagnostics: &mut Vec<Diagnostic>) {
    let mut sorted: Vec<(&str, usize)> = entries.iter().map(Entry::name).zip(0..).collect();
    sorted.sort_unstable();
    let mut repeats = Vec::new();
    for [(earlier_name, _), (name, position)] in sorted.array_windows() {
        if name == earlier_name {
            repeats.push(*position);
        }
    }
    repeats.sort_unstable();

    let mut position = 0;
    entries.retain(|entry| {
        let is_repeat = repeats.binary_search(&position).is_ok();
        if is_repeat && position < own_count {
            let error = Diagnostic::error(format!("duplicate key `{}`", entry.name()))
                .at(entry.key.span())
                .help("the same map already has this key; merge the two, or rename one");
            diagnostics.push(error);
        }
        position += 1;
        !is_repeat
    });
}

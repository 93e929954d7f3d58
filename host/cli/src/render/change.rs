//! One field's change: on one line where it fits, and otherwise line by line.

use std::borrow::Cow;
use std::time::Duration;

use anstyle::Style;
use caisson_engine::ShownChange;
use caisson_model::{SECRET_TEXT, UNKNOWN_TEXT, Value};
use similar::{ChangeTag, TextDiff};

use super::yaml;
use crate::ui::{Printer, count, style};

pub(super) const INDENT: &str = "      ";
const WIDEST_INLINE: usize = 80;
/// Past this, the old and the new value are easier to compare one above the other.
const WIDEST_PAIR: usize = 100;
const CONTEXT_LINES: usize = 3;
/// This bounds a value that is wholly new or wholly gone. A difference is never cut short.
pub(super) const MOST_LINES: usize = 200;
const MOST_CHARACTERS: usize = 2000;
/// After this the difference is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// How maps and lists are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    Json,
    Yaml,
}

pub(super) fn render(out: &mut Printer, change: &ShownChange, notation: Notation) {
    let (old, new) = (change.old.as_ref(), change.new.as_ref());
    let (sign, style) = match (old, new) {
        (None, _) => ("+", style::GOOD),
        (_, None) => ("-", style::BAD),
        _ => ("~", style::CAUTION),
    };
    out.plain(INDENT)
        .paint(style, sign)
        .plain(" ")
        .plain(&change.path)
        .plain(":");
    let is_opaque = |value: &Value| matches!(value, Value::Unknown | Value::Secret(_));
    let comparable = old
        .zip(new)
        .filter(|(old, new)| !is_opaque(old) && !is_opaque(new));
    let by_lines = old
        .into_iter()
        .chain(new)
        .any(|value| needs_lines(value, notation))
        || comparable.is_some_and(|(old, new)| inline(old).len() + inline(new).len() > WIDEST_PAIR);
    if !by_lines {
        render_inline(out.plain(" "), old, new);
    }
    if change.force_new {
        out.plain("  ").paint(style::BAD, "# forces replacement");
    }
    out.end();
    if !by_lines {
        return;
    }
    if let Some((old, new)) = comparable {
        return render_difference(out, &lines(old, notation), &lines(new, notation));
    }
    if let Some(old) = old {
        render_whole(out, "-", style::BAD, &lines(old, notation), MOST_LINES);
    }
    if let Some(new) = new {
        render_whole(out, "+", style::GOOD, &lines(new, notation), MOST_LINES);
    }
}

/// Words a value on one line. Stand-ins have no quotes, which tells them from text that looks like
/// one.
pub(crate) fn inline(value: &Value) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        Value::Secret(_) if !value.has_unknown() => SECRET_TEXT.to_owned(),
        Value::Unknown | Value::Secret(_) => UNKNOWN_TEXT.to_owned(),
        Value::List(items) => format!(
            "[{}]",
            items.iter().map(inline).collect::<Vec<_>>().join(", ")
        ),
        Value::Map(map) => {
            let entries = map
                .masked_entries()
                .map(|(key, item)| format!("{}: {}", quoted(&key), inline(item)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

fn needs_lines(value: &Value, notation: Notation) -> bool {
    match value {
        _ if notation == Notation::Yaml && yaml::is_block(value) => true,
        Value::String(text) => text.trim_end_matches('\n').contains('\n'),
        Value::List(_) | Value::Map(_) => inline(value).len() > WIDEST_INLINE,
        _ => false,
    }
}

fn lines(value: &Value, notation: Notation) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        _ if notation == Notation::Yaml => yaml::document(value).into(),
        Value::List(_) | Value::Map(_) => format!("{:#}\n", value.to_masked_json()).into(),
        other => format!("{}\n", inline(other)).into(),
    }
}

fn render_inline<'a>(
    out: &'a mut Printer,
    old: Option<&Value>,
    new: Option<&Value>,
) -> &'a mut Printer {
    match (old.map(inline), new.map(inline)) {
        (Some(old), Some(new)) => out
            .paint(style::BAD, old)
            .plain(" → ")
            .paint(style::GOOD, new),
        (Some(only), None) | (None, Some(only)) => render_cut(out, style::PLAIN, &only),
        (None, None) => out.paint(style::FAINT, "(not shown by the driver)"),
    }
}

fn render_cut<'a>(out: &'a mut Printer, style: Style, text: &str) -> &'a mut Printer {
    let (shown, rest) = text.split_at(text.floor_char_boundary(MOST_CHARACTERS));
    out.paint(style, shown);
    if !rest.is_empty() {
        out.paint(
            style::FAINT,
            format_args!("… {} more; see --json", count(rest.len(), "byte")),
        );
    }
    out
}

/// The bar keeps a value's own lines from passing for the plan's.
fn gutter<'a>(out: &'a mut Printer, sign: &str, style: Style) -> &'a mut Printer {
    out.plain(INDENT)
        .plain("  ")
        .paint(style, sign)
        .paint(style::FAINT, " │ ")
}

pub(super) fn render_whole(
    out: &mut Printer,
    sign: &str,
    style: Style,
    text: &str,
    most_lines: usize,
) {
    let mut lines = text.split_terminator('\n');
    for line in lines.by_ref().take(most_lines) {
        render_cut(gutter(out, sign, style), style, line).end();
    }
    let rest = lines.count();
    if rest > 0 {
        gutter(out, sign, style)
            .paint(
                style::FAINT,
                format_args!("… {} more; see --json", count(rest, "line")),
            )
            .end();
    }
}

fn render_difference(out: &mut Printer, old: &str, new: &str) {
    let difference = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(old, new);
    let groups = difference.grouped_ops(CONTEXT_LINES);
    if groups.is_empty() {
        gutter(out, " ", style::PLAIN)
            .paint(
                style::FAINT,
                "(differs only in secret parts, or in its type)",
            )
            .end();
    }
    let mut shown_to = 0;
    for group in groups {
        let skipped = group
            .first()
            .map_or(0, |first| first.new_range().start.saturating_sub(shown_to));
        if skipped > 0 {
            gutter(out, " ", style::PLAIN)
                .paint(
                    style::FAINT,
                    format_args!("… {} unchanged", count(skipped, "line")),
                )
                .end();
        }
        shown_to = group.last().map_or(shown_to, |last| last.new_range().end);
        for change in group
            .iter()
            .flat_map(|operation| difference.iter_changes(operation))
        {
            let (sign, style) = match change.tag() {
                ChangeTag::Equal => (" ", style::PLAIN),
                ChangeTag::Delete => ("-", style::BAD),
                ChangeTag::Insert => ("+", style::GOOD),
            };
            gutter(out, sign, style).paint(style, change.value().trim_end_matches('\n'));
            if change.missing_newline() && old.ends_with('\n') != new.ends_with('\n') {
                out.paint(style::FAINT, " (no final newline)");
            }
            out.end();
        }
    }
}

//! Proposes the changes to a file's text that carry out an edit.
//!
//! Each function gives its proposals with the most natural one first. There can be several because
//! a block scalar takes in the blank or deeper lines that come to follow it, so that the natural
//! change would alter its value. The editor reads each result back, and keeps the first right one.

use std::ops::Range;

use super::layout::{Layout, end_of, is_block_scalar};
use crate::node::{Entry, Node};
use crate::source::{BLANKS, LINE_BREAKS};
use crate::write::{INDENT_STEP, block_entries, inline_entries, is_written_as_block};

/// New text for a range of the file. Its line breaks are `\n`, whatever the file uses.
pub(super) struct Splice {
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

impl Splice {
    fn new(range: Range<usize>, text: String) -> Self {
        Self { range, text }
    }

    fn insert(offset: usize, text: String) -> Self {
        Self::new(offset..offset, text)
    }
}

/// Writes the document of a file that has only comments, or nothing.
pub(super) fn add_document(layout: &Layout, document: &Node) -> Vec<Splice> {
    let text = layout.text();
    let ends_with_whole_line = text.is_empty() || text.ends_with(LINE_BREAKS);
    let line_break = if ends_with_whole_line { "" } else { "\n" };
    vec![Splice::insert(
        text.len(),
        format!("{line_break}{document}"),
    )]
}

/// Gives one of the map's entries another value.
pub(super) fn replace_value(layout: &Layout, map: &Node, entry: &Entry, new: &Node) -> Vec<Splice> {
    let old = &entry.value;
    if map.is_flow {
        let separator = match layout.after_colon(&entry.key) {
            None => ": ",
            Some(_) if old.range.is_empty() => " ",
            Some(_) => "",
        };
        let text = format!("{separator}{}", new.inline());
        return vec![replace_in_flow(layout, old.bytes(), text)];
    }

    // What its author wrote between brackets stays between brackets.
    let was_filled_flow = old.is_flow && (is_written_as_block(old) || old.items().is_some());
    let is_block = is_written_as_block(new) && !was_filled_flow;
    let old_is_inline =
        old.is_flow || old.is_alias() || (old.text().is_some() && !is_block_scalar(old));
    let has_comments = !layout.comments_in(old.bytes()).is_empty();
    if !is_block && old_is_inline && !old.range.is_empty() && !has_comments {
        return vec![Splice::new(old.bytes(), new.inline())];
    }
    replace_lines_of_value(layout, entry, new, is_block)
        .into_iter()
        .collect()
}

/// Rewrites all from the entry's colon to the end of its last line, but keeps the comments there.
fn replace_lines_of_value(
    layout: &Layout,
    entry: &Entry,
    new: &Node,
    is_block: bool,
) -> Option<Splice> {
    let start = layout.after_colon(&entry.key)?;
    let end = layout.line_end(end_of(&entry.value));
    let indent = layout.indent_at(entry.key.bytes().start) + INDENT_STEP;
    let mut text = String::new();
    if !is_block {
        text += &format!(" {}", new.inline());
    } else if new.is_raw {
        text += " !raw";
    }
    for comment in layout.comments_in(start..end) {
        if comment.start < layout.line_end(start) {
            let before_blanks = layout.text()[..comment.start].trim_end_matches(BLANKS);
            text += &layout.text()[before_blanks.len()..comment.end];
        } else {
            text += &format!("\n{:indent$}{}", "", &layout.text()[comment.clone()]);
        }
    }
    if is_block {
        text += &after_line_break(&block_entries(new, indent));
    }
    Some(Splice::new(start..end, text))
}

/// Adds the entries of `additions` to a map.
pub(super) fn add_entries(layout: &Layout, map: &Node, additions: &Node) -> Vec<Splice> {
    let entries = map.entries().unwrap_or_default();
    let (Some(first), Some(last)) = (entries.first(), entries.last()) else {
        let after_brace = layout.next_content(map.bytes().start) + 1;
        let text = format!(" {} ", inline_entries(additions));
        return vec![Splice::insert(after_brace, text)];
    };
    if map.is_flow {
        let text = format!(", {}", inline_entries(additions));
        return vec![Splice::insert(end_of(&last.value), text)];
    }

    let indent = layout.indent_at(first.key.bytes().start);
    let lines = block_entries(additions, indent);
    let [below, below_blank_lines] = add_lines_below(layout, map, indent, &lines);
    let mut top = layout.line_start(first.key.bytes().start);
    if indent == 0 {
        // The top of the file is for its heading and its `name`.
        return vec![below, below_blank_lines];
    }
    // The comments right above the first entry are about that entry.
    while let Some(above) = line_above(layout, top)
        && layout.is_comment_line(above)
    {
        top = above;
    }
    vec![below, Splice::insert(top, lines), below_blank_lines]
}

/// Adds an item to the end of the list that is the entry's value.
pub(super) fn add_item(layout: &Layout, entry: &Entry, item: &Node) -> Vec<Splice> {
    let list = &entry.value;
    let Some(last) = list.items().unwrap_or_default().last() else {
        let after_bracket = layout.next_content(list.bytes().start) + 1;
        return vec![Splice::insert(after_bracket, item.inline())];
    };
    if list.is_flow {
        return vec![Splice::insert(end_of(last), format!(", {}", item.inline()))];
    }
    let Some(after_colon) = layout.after_colon(&entry.key) else {
        return Vec::new();
    };
    let first_dash = layout.next_content(after_colon);
    let indent = layout.indent_at(first_dash);
    let line = format!("{:indent$}- {}\n", "", item.inline());
    add_lines_below(layout, list, indent, &line).into()
}

/// Proposes the lines right below a block, and then below the blank lines that follow it.
fn add_lines_below(layout: &Layout, block: &Node, indent: usize, lines: &str) -> [Splice; 2] {
    // A comment that is indented deeper than the new lines is about what comes before them.
    let is_deeper_comment = |line| layout.is_comment_line(line) && layout.indent_at(line) > indent;
    let end = layout.end_of_lines(end_of(block), is_deeper_comment);
    let end_of_blank_lines = layout.end_of_lines(end_of(block), |line| layout.is_blank_line(line));
    [end, end_of_blank_lines].map(|offset| Splice::insert(offset, after_line_break(lines)))
}

/// Removes the entry at this position among those that are written in the map.
pub(super) fn remove_entry(layout: &Layout, map: &Node, position: usize) -> Vec<Splice> {
    let entries = map.entries().unwrap_or_default();
    let key_start = entries[position].key.bytes().start;
    let value_end = end_of(&entries[position].value);
    if map.is_flow {
        // One comma goes with the entry.
        let range = match entries.get(position + 1) {
            Some(next) => key_start..next.key.bytes().start,
            None if position > 0 => end_of(&entries[position - 1].value)..value_end,
            None => layout.next_content(map.bytes().start) + 1..map.bytes().end - 1,
        };
        return vec![replace_in_flow(layout, range, String::new())];
    }

    let indent = layout.indent_at(key_start);
    let is_filler = |line| layout.is_blank_line(line) || layout.is_comment_line(line);
    let mut splices = Vec::new();
    for end in [value_end, layout.end_of_lines(value_end, is_filler)] {
        let range = layout.line_start(key_start)..layout.next_line(end);
        let mut text = String::new();
        if entries.len() == 1 {
            // A block with no entries would read as null.
            text += &format!("{:indent$}{{}}\n", "");
        }
        for comment in layout.comments_in(range.clone()) {
            text += &format!("{:indent$}{}\n", "", &layout.text()[comment.clone()]);
        }
        splices.push(Splice::new(range, text));
    }
    splices
}

/// Replaces a range between brackets, and puts the comments in it after the new text.
fn replace_in_flow(layout: &Layout, range: Range<usize>, mut text: String) -> Splice {
    let indent = layout.indent_at(range.start) + INDENT_STEP;
    for comment in layout.comments_in(range.clone()) {
        text += &format!(" {}\n{:indent$}", &layout.text()[comment.clone()], "");
    }
    Splice::new(range, text)
}

/// Moves the last line break to the front, so that the lines can go at the end of another line.
fn after_line_break(lines: &str) -> String {
    format!("\n{}", lines.trim_end_matches('\n'))
}

fn line_above(layout: &Layout, line_start: usize) -> Option<usize> {
    let before = &layout.text()[..line_start];
    let before = match before.strip_suffix("\r\n") {
        Some(before) => before,
        None => before.strip_suffix(LINE_BREAKS)?,
    };
    Some(layout.line_start(before.len()))
}

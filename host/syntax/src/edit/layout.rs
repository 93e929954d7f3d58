//! Where the lines, the comments and the ends of nodes are in a file's text.

use std::ops::Range;
use std::sync::Arc;

use caisson_model::{Diagnostic, SourceFile};

use crate::node::Node;
use crate::parse::parse_as_written;
use crate::source::{BLANKS, length_of_properties, line_end, line_start};

pub(super) struct Layout {
    file: Arc<SourceFile>,
    /// The first document that is not null, as it was written.
    pub(super) root: Option<Node>,
    /// Each runs from its `#` to the end of its line. They are in the order of the file.
    comments: Vec<Range<usize>>,
}

impl Layout {
    pub(super) fn of(file: Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let documents = parse_as_written(&file)?;
        let mut scalars = Vec::new();
        for document in &documents {
            collect_scalar_texts(document, &mut scalars);
        }
        Ok(Self {
            comments: find_comments(&file.text, &scalars),
            root: documents.into_iter().find(|document| !document.is_null()),
            file,
        })
    }

    pub(super) fn text(&self) -> &str {
        &self.file.text
    }

    /// Returns the line break that the file's first line ends with.
    pub(super) fn line_break(&self) -> &'static str {
        match &self.text().as_bytes()[self.line_end(0)..] {
            [b'\r', b'\n', ..] => "\r\n",
            [b'\r', ..] => "\r",
            _ => "\n",
        }
    }

    /// Returns the comments that start within the range.
    pub(super) fn comments_in(&self, range: Range<usize>) -> &[Range<usize>] {
        let count_before = |offset| self.comments.partition_point(|each| each.start < offset);
        &self.comments[count_before(range.start)..count_before(range.end.max(range.start))]
    }

    pub(super) fn comment_texts(&self) -> impl Iterator<Item = &str> {
        let text = self.text();
        self.comments.iter().map(|range| &text[range.clone()])
    }

    pub(super) fn line_start(&self, offset: usize) -> usize {
        line_start(self.text(), offset)
    }

    pub(super) fn line_end(&self, offset: usize) -> usize {
        line_end(self.text(), offset)
    }

    /// Returns the start of the next line, or the end of the text.
    pub(super) fn next_line(&self, offset: usize) -> usize {
        let end = self.line_end(offset);
        let is_crlf = self.text()[end..].starts_with("\r\n");
        self.text().len().min(end + 1 + usize::from(is_crlf))
    }

    /// Returns the number of spaces before the line that holds `offset`.
    pub(super) fn indent_at(&self, offset: usize) -> usize {
        let line = &self.text()[self.line_start(offset)..];
        line.len() - line.trim_start_matches(' ').len()
    }

    /// Returns the end of the line at `offset`, or of the last of the lines right after it that
    /// pass the test. The test is given each line's start.
    pub(super) fn end_of_lines(&self, offset: usize, passes: impl Fn(usize) -> bool) -> usize {
        let mut end = self.line_end(offset);
        loop {
            let next = self.next_line(end);
            if next == self.text().len() || !passes(next) {
                return end;
            }
            end = self.line_end(next);
        }
    }

    pub(super) fn is_blank_line(&self, start: usize) -> bool {
        let line = &self.text()[start..self.line_end(start)];
        line.trim_matches(BLANKS).is_empty()
    }

    pub(super) fn is_comment_line(&self, start: usize) -> bool {
        match self.comments_in(start..self.line_end(start)).first() {
            Some(comment) => self.text()[start..comment.start]
                .trim_matches(BLANKS)
                .is_empty(),
            None => false,
        }
    }

    /// Returns the first offset from here on that is not in a blank, comment, anchor or tag.
    pub(super) fn next_content(&self, offset: usize) -> usize {
        offset + length_of_properties(&self.text()[offset..])
    }

    /// Returns the offset just after the colon that follows a key, if one does.
    pub(super) fn after_colon(&self, key: &Node) -> Option<usize> {
        let colon = self.next_content(key.bytes().end);
        self.text()[colon..].starts_with(':').then_some(colon + 1)
    }
}

/// Returns where the last thing in a node ends. The node's own range leaves out a last value that
/// is empty.
pub(super) fn end_of(node: &Node) -> usize {
    if node.is_flow || node.is_alias() {
        return node.bytes().end;
    }
    match (node.items(), node.entries()) {
        (Some([.., last]), _) => end_of(last),
        (_, Some([.., last])) => end_of(&last.value),
        _ => node.bytes().end,
    }
}

/// Returns whether the node is a scalar that starts with `|` or `>`.
pub(super) fn is_block_scalar(node: &Node) -> bool {
    let is_scalar = node.text().is_some() && !node.is_alias();
    is_scalar && node.file.text[node.scalar_range()].starts_with(['|', '>'])
}

/// Collects the ranges in which a `#` is text, in the order of the file.
fn collect_scalar_texts(node: &Node, found: &mut Vec<Range<usize>>) {
    // An empty scalar holds no `#`, and the parser is vague about its place.
    if node.is_alias() || node.text() == Some("") {
        return;
    }
    if node.text().is_some() {
        let mut range = node.scalar_range();
        if is_block_scalar(node) {
            // The line of the `|` may end with a comment.
            range.start = line_end(&node.file.text, range.start).min(range.end);
        }
        found.push(range);
    }
    for item in node.items().unwrap_or_default() {
        collect_scalar_texts(item, found);
    }
    for entry in node.entries().unwrap_or_default() {
        collect_scalar_texts(&entry.key, found);
        collect_scalar_texts(&entry.value, found);
    }
}

fn find_comments(text: &str, scalars: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut comments: Vec<Range<usize>> = Vec::new();
    for (offset, _) in text.match_indices('#') {
        let follows_blank = offset == 0 || text[..offset].ends_with(BLANKS);
        let is_in_comment = comments.last().is_some_and(|last| last.contains(&offset));
        let nearest_scalar = scalars.get(scalars.partition_point(|range| range.end <= offset));
        let is_in_scalar = nearest_scalar.is_some_and(|range| range.contains(&offset));
        if follows_blank && !is_in_comment && !is_in_scalar {
            comments.push(offset..line_end(text, offset));
        }
    }
    comments
}

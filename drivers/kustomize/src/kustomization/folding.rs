//! What becomes of a `>` block when kustomize writes it out and reads it back.
//!
//! Its YAML library chooses how to write every line break by how the whole text starts. The text
//! that reaches a cluster so gains an empty line before each indented one.

use caisson_common::data::Value;
use caisson_common::yaml::Spelling;

use crate::tree::Tree;

pub(super) fn refold(tree: &mut Tree) {
    match tree {
        Tree::List(items) => items.iter_mut().for_each(refold),
        Tree::Map(map) => map.entries.values_mut().for_each(refold),
        Tree::Scalar(scalar) if matches!(scalar.spelling, Spelling::Folded) => {
            let text = Value::from(refolded(&scalar.text()));
            scalar.value = text.marked(&scalar.value.marks);
            scalar.spelling = Spelling::Quoted;
        }
        Tree::Scalar(_) => {}
    }
}

fn refolded(text: &str) -> String {
    let is_unprintable = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || c > '\u{ffff}';
    // Such a text is written in quotes, which are safe.
    if text.ends_with(' ') || text.contains(" \n") || text.contains(is_unprintable) {
        return text.to_owned();
    }
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let adds_breaks = !is_indented(text.trim_start_matches('\n'));
    let (mut result, mut rest) = (String::new(), text);
    while let Some((line, _)) = rest.split_once('\n') {
        let next = rest[line.len()..].trim_start_matches('\n');
        let mut breaks = rest.len() - line.len() - next.len();
        if !line.is_empty() && !is_indented(line) {
            let is_folded = !next.is_empty() && !is_indented(next);
            let is_clipped = next.is_empty() && breaks == 1;
            breaks = breaks + usize::from(adds_breaks && !is_clipped) - usize::from(is_folded);
        }
        result.push_str(line);
        result.push_str(&if breaks == 0 {
            " ".to_owned()
        } else {
            "\n".repeat(breaks)
        });
        rest = next;
    }
    result + rest
}

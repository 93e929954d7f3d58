//! Replaces many scalars of one file in a single pass.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::layout::is_block_scalar;
use crate::node::Node;
use crate::source::line_end;
use crate::write::quoted;

/// New values for scalars that were all parsed from one text.
///
/// A scalar keeps its anchor, its tag and the comment after it. Values are spelt as JSON, which is
/// valid wherever a scalar can stand, and leaves a JSON file as JSON.
#[derive(Default)]
pub struct ScalarEdits {
    /// Each is filed under the offset at which its scalar starts.
    replacements: BTreeMap<usize, Replacement>,
}

struct Replacement {
    end: usize,
    text: String,
}

impl ScalarEdits {
    /// For an alias, this replaces the scalar at its anchor. If one scalar is given several values,
    /// the first holds. A value that was left empty stays so, as does a list or a map.
    pub fn replace(&mut self, scalar: &Node, value: &Json) {
        let scalar = scalar.behind_alias();
        if scalar.text().is_none() || scalar.bare_text() == Some("") {
            return;
        }
        let range = scalar.scalar_range();
        let mut text = match value {
            Json::String(text) => quoted(text),
            other => other.to_string(),
        };
        if is_block_scalar(scalar) {
            let source = &scalar.file.text[range.clone()];
            let header = &source[..line_end(source, 0)];
            if let Some(comment) = header.find('#') {
                text += &format!(" {}", &header[comment..]);
            }
        }
        let end = range.end;
        self.replacements
            .entry(range.start)
            .or_insert(Replacement { end, text });
    }

    /// Returns the edited text. `text` must be the one that the scalars were parsed from.
    pub fn apply(self, text: &str) -> String {
        let mut edited = String::new();
        let mut copied_up_to = 0;
        for (start, replacement) in self.replacements {
            edited += &text[copied_up_to.min(start)..start];
            edited += &replacement.text;
            copied_up_to = replacement.end;
        }
        edited + &text[copied_up_to..]
    }
}

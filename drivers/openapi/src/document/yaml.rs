//! Rewrites YAML 1.2 as JSON text, event by event, so that no tree of it is ever in memory.

use std::collections::HashMap;
use std::ops::Range;

use caisson_sdk::{Error, Result};
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use serde_json::Number;

use super::scan::Offset;
use super::tree::MERGE_KEY;

/// Quotes and brackets can make the JSON somewhat longer than the YAML.
const MAX_JSON_BYTES: usize = 80 << 20;
const MAX_ALIASED_BYTES: usize = 32 << 20;
const MAX_ANCHORS: usize = 250_000;
const SMALL_BUFFER_BYTES: usize = 8 << 20;

/// A longer scalar is cut, to save its copies. That changes nothing, as all that reads one from the
/// tree has a lower limit.
const MAX_SCALAR_BYTES: usize = 5 << 20;

/// Past this line, a message gives a JSON pointer alone.
const MAX_NOTED_LINES: usize = 1 << 20;

pub(super) struct Converted {
    pub json: String,
    /// This says where in the JSON each line of the YAML starts, and then where the last one ends.
    pub lines: Vec<Offset>,
}

/// Messages call the text by the name `subject`.
pub(super) fn to_json(yaml: &str, subject: &str) -> Result<Converted> {
    let error_at = |marker: &Marker, problem| {
        Error::invalid(format!(
            "{subject} cannot be read as YAML, at line {}, column {}: {problem}",
            marker.line(),
            marker.col() + 1
        ))
    };
    let mut writer = Writer {
        expected_bytes: yaml.len() + yaml.len() / 8,
        ..Writer::default()
    };
    for event in Parser::new_from_str(yaml) {
        let (event, span) =
            event.map_err(|error| error_at(error.marker(), explain(yaml, &error)))?;
        writer
            .write(event, span.start.line())
            .map_err(|problem| error_at(&span.start, problem))?;
    }
    if writer.json.is_empty() {
        return Err(Error::invalid(format!(
            "{subject} is empty, but for comments"
        )));
    }
    if writer.lines.len() < MAX_NOTED_LINES {
        writer.lines.push(Offset::MAX);
    }
    Ok(Converted {
        json: writer.json,
        lines: writer.lines,
    })
}

fn explain(yaml: &str, error: &ScanError) -> String {
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return "it nests too many levels deep".into();
    }
    // The parser often notices a mistake only on the next line.
    let number = error.marker().line();
    let nearby = || yaml.lines().take(number).skip(number.saturating_sub(2));
    let advice = if nearby().any(|line| line.trim_start_matches(' ').starts_with('\t')) {
        "; indent with spaces, and not with tabs"
    } else if nearby().any(|line| line.starts_with("```")) {
        "; remove the Markdown code fence"
    } else if nearby().any(|line| line.contains('\u{a0}')) {
        "; this line or the one above holds a no-break space (U+00A0), so make that a plain one"
    } else {
        ""
    };
    format!("{}{advice}", error.info())
}

#[derive(Default)]
struct Writer {
    json: String,
    expected_bytes: usize,
    lines: Vec<Offset>,
    open: Vec<Open>,
    /// This holds only the anchors whose values are complete.
    anchors: HashMap<usize, Range<usize>>,
    aliased_bytes: usize,
}

/// A map or a list whose end has not come yet.
struct Open {
    is_map: bool,
    start: usize,
    anchor: usize,
    /// Keys and values each count.
    children: usize,
}

type Written = std::result::Result<(), String>;

impl Writer {
    fn write(&mut self, event: Event, line: usize) -> Written {
        if event.is_node() {
            if self.open.is_empty() && !self.json.is_empty() {
                // A `---` at the very end starts a document with nothing in it.
                return match event.scalar() {
                    Some(("" | "~", ScalarStyle::Plain { .. })) => Ok(()),
                    _ => Err("a second document starts here; keep only one".into()),
                };
            }
            self.separate()?;
            while self.lines.len() < line.min(MAX_NOTED_LINES) {
                self.lines.push(self.json.len() as Offset);
            }
        }
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let start = self.json.len();
                self.scalar(&value, style, tag.as_deref())?;
                self.note_anchor(anchor_id, start)
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(true, anchor_id),
            Event::SequenceStart { anchor_id, .. } => self.start(false, anchor_id),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.end(),
            _ => Ok(()),
        }
    }

    fn separate(&mut self) -> Written {
        let Some(outer) = self.open.last_mut() else {
            return Ok(());
        };
        outer.children += 1;
        match outer.children {
            1 => Ok(()),
            count if outer.is_map && count % 2 == 0 => self.push(":"),
            _ => self.push(","),
        }
    }

    fn is_at_key(&self) -> bool {
        let outer = self.open.last();
        outer.is_some_and(|outer| outer.is_map && outer.children % 2 == 1)
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Written {
        let text = &text[..text.floor_char_boundary(MAX_SCALAR_BYTES)];
        let is_typed = match tag {
            Some(tag) => matches!(tag.suffix(), "int" | "float" | "bool" | "null" | "merge"),
            None => matches!(style, ScalarStyle::Plain { .. }),
        };
        if is_typed && self.is_at_key() && text == "<<" {
            return self.push(MERGE_KEY);
        }
        // A key is always text, as the status in `200:` has to be.
        if is_typed
            && !self.is_at_key()
            && let Some(literal) = literal(text)
        {
            return self.push(&literal);
        }
        if text
            .bytes()
            .any(|byte| matches!(byte, ..b' ' | b'"' | b'\\'))
        {
            return self.push(&serde_json::Value::from(text).to_string());
        }
        self.push("\"")?;
        self.push(text)?;
        self.push("\"")
    }

    fn alias(&mut self, anchor: usize) -> Written {
        let Some(range) = self.anchors.get(&anchor).cloned() else {
            let problem = "this alias is inside its own anchor, so it never ends; write a \
                           recursive schema with `$ref`";
            return Err(problem.into());
        };
        self.aliased_bytes += range.len();
        if self.aliased_bytes > MAX_ALIASED_BYTES {
            return Err(format!(
                "its aliases stand for more than {} MiB; use `$ref` in their place",
                MAX_ALIASED_BYTES >> 20
            ));
        }
        let target = &self.json[range.clone()];
        if self.is_at_key() && target.starts_with(['{', '[']) {
            return Err(KEY_IS_NO_SCALAR.into());
        }
        if self.is_at_key() && !target.starts_with('"') {
            return self.push(&format!("\"{target}\""));
        }
        self.make_room(range.len())?;
        self.json.extend_from_within(range);
        Ok(())
    }

    fn start(&mut self, is_map: bool, anchor: usize) -> Written {
        if self.is_at_key() {
            return Err(KEY_IS_NO_SCALAR.into());
        }
        self.open.push(Open {
            is_map,
            start: self.json.len(),
            anchor,
            children: 0,
        });
        self.push(if is_map { "{" } else { "[" })
    }

    fn end(&mut self) -> Written {
        let Some(closed) = self.open.pop() else {
            return Ok(());
        };
        self.push(if closed.is_map { "}" } else { "]" })?;
        self.note_anchor(closed.anchor, closed.start)
    }

    /// The parser gives 0 for a node with no anchor.
    fn note_anchor(&mut self, anchor: usize, start: usize) -> Written {
        if anchor > MAX_ANCHORS {
            return Err(format!("it has more than {MAX_ANCHORS} anchors"));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, start..self.json.len());
        }
        Ok(())
    }

    fn push(&mut self, json: &str) -> Written {
        self.make_room(json.len())?;
        self.json.push_str(json);
        Ok(())
    }

    /// To double a large buffer would use up the instance's memory. So it goes to its expected size
    /// in one step, and on from there in small ones.
    fn make_room(&mut self, bytes: usize) -> Written {
        let needed = self.json.len() + bytes;
        if needed > MAX_JSON_BYTES {
            return Err(format!(
                "as JSON it would be more than {} MiB",
                MAX_JSON_BYTES >> 20
            ));
        }
        if needed > self.json.capacity() && needed > SMALL_BUFFER_BYTES {
            let capacity = self.expected_bytes.max(needed + needed / 8);
            self.json.reserve_exact(capacity - self.json.len());
        }
        Ok(())
    }
}

const KEY_IS_NO_SCALAR: &str =
    "this key is a map or a list; if it is meant as text, as `{id}` may be, put it in quotes";

/// Returns the JSON for a plain scalar that is no string in YAML's core schema. Infinity and NaN
/// stay strings, since JSON has neither.
fn literal(text: &str) -> Option<String> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Some("null".into()),
        "true" | "True" | "TRUE" => return Some("true".into()),
        "false" | "False" | "FALSE" => return Some("false".into()),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            return None;
        }
        _ => {}
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return Some(u64::from_str_radix(digits, radix).ok()?.to_string());
        }
    }
    // A number keeps its spelling where it can, so that the version `1.10` is not `1.1`.
    if text.parse::<Number>().is_ok() {
        return Some(text.into());
    }
    if let Ok(integer) = text.parse::<i64>() {
        return Some(integer.to_string());
    }
    Some(Number::from_f64(text.parse().ok()?)?.to_string())
}

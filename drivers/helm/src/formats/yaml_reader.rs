//! YAML, read by the code that all components share, with the marks of its bytes on its leaves.

use std::ops::Range;
use std::rc::Rc;

use caisson_common::data as common;
use caisson_common::yaml::{Dialect, Node, Position, Reader};
use serde_json::Number;

use crate::budget;
use crate::failure::{Cause, Failure, Outcome};
use crate::value::{List, Map, Secrecy, Text, Value};

const STEPS_PER_TEXT: usize = 100;
const STEPS_PER_EVENT: usize = 30;
const BYTES_PER_STEP: usize = 3;

pub(crate) struct BadYaml {
    pub(crate) failure: Failure,
    /// These are bytes of the text.
    pub(crate) range: Range<usize>,
}

/// One document. The shared reader knows only one level of secrecy, so a text that has both is read
/// twice.
pub(crate) struct Document {
    /// Every secret is marked in this.
    pub(crate) node: Rc<Node>,
    /// Only those that were handed in are marked in this, if there are any.
    pub(crate) with_given_secrets: Option<common::Value>,
}

/// Reads up to this many documents.
pub(crate) fn read(text: &Text, dialect: Dialect, most: usize) -> Result<Vec<Document>, BadYaml> {
    if let Err(error) = str::from_utf8(text.as_bytes()) {
        return Err(BadYaml {
            failure: Failure::safe("bad YAML: the text is not UTF-8"),
            range: error.valid_up_to()..error.valid_up_to() + 1,
        });
    }
    let mut documents = Vec::new();
    let has = |secrecy| text.marks().iter().any(|mark| mark.secrecy == secrecy);
    let (has_drawn, has_given) = (has(Secrecy::Drawn), has(Secrecy::Given));
    for node in read_marked(text, dialect, most, Secrecy::Drawn)? {
        documents.push(Document {
            with_given_secrets: has_given.then(|| node.value.clone()),
            node,
        });
    }
    if has_drawn && has_given {
        let nodes = read_marked(text, dialect, most, Secrecy::Given)?;
        for (document, node) in documents.iter_mut().zip(nodes) {
            document.with_given_secrets = Some(node.value.clone());
        }
    }
    Ok(documents)
}

fn read_marked(
    text: &Text,
    dialect: Dialect,
    most: usize,
    least: Secrecy,
) -> Result<Vec<Rc<Node>>, BadYaml> {
    common::budget::refill();
    budget::spend(STEPS_PER_TEXT + text.len() / BYTES_PER_STEP).map_err(|failure| BadYaml {
        failure,
        range: 0..0,
    })?;
    let secrets = secret_spans(text, least);
    let reader = Reader::new(text.as_str(), dialect)
        .with_secrets(&secrets)
        .with_meter(spend_for_parsing);
    let nodes: Result<_, _> = reader.take(most).collect();
    nodes.map_err(|error| {
        let offset = |position: Position| position.offset(text.as_str());
        BadYaml {
            failure: from_common_failure(&error.failure(!secrets.is_empty())),
            range: offset(error.span.start)..offset(error.span.end),
        }
    })
}

fn spend_for_parsing(events: usize, bytes: usize) -> common::Outcome<()> {
    budget::spend(events * STEPS_PER_EVENT + bytes)
        .map_err(|failure| common::Failure::fatal(failure.0.message))
}

pub(crate) fn from_common_failure(failure: &common::Failure) -> Failure {
    let cause = if failure.is_catchable() {
        Cause::SafeMistake
    } else {
        Cause::Limit
    };
    let problem = failure.error();
    let mut converted = Failure::with_cause(cause, problem.message);
    converted.0.help = problem.help;
    converted
}

/// Returns the lines and columns of the bytes that are at least this secret, counted as the parser
/// counts them.
fn secret_spans(text: &Text, least: Secrecy) -> Vec<Range<Position>> {
    let string = text.as_str();
    let mut offset = string.len() - string.strip_prefix('\u{feff}').unwrap_or(string).len();
    let mut position = Position::default();
    let mut advance_to = |target: usize| {
        while offset < target {
            match string.as_bytes()[offset..] {
                [b'\r', b'\n', ..] | [0x80..0xc0, ..] => {}
                [b'\r' | b'\n', ..] => (position.line, position.column) = (position.line + 1, 0),
                _ => position.column += 1,
            }
            offset += 1;
        }
        position
    };
    let mut spans = Vec::new();
    for mark in text.marks().iter().filter(|mark| mark.secrecy >= least) {
        let start = advance_to(string.floor_char_boundary(mark.range.start));
        spans.push(start..advance_to(mark.range.end));
    }
    spans
}

impl Document {
    /// Returns the document as `fromYaml` gives it.
    pub(crate) fn to_value(&self) -> Outcome<Value> {
        let summary = self.node.value.summary();
        budget::spend(
            summary
                .nodes
                .saturating_mul(20)
                .saturating_add(summary.bytes / 8),
        )?;
        Ok(from_common(
            &self.node.value,
            self.with_given_secrets.as_ref(),
            as_float,
        ))
    }
}

pub(crate) fn as_float(number: &Number) -> Value {
    number.as_f64().unwrap_or_default().into()
}

/// Converts a value. What is secret in it counts as drawn, unless it is secret in `given` too,
/// which has the same shape.
pub(crate) fn from_common(
    value: &common::Value,
    given: Option<&common::Value>,
    number: fn(&Number) -> Value,
) -> Value {
    let secrecy = |marks_of: fn(&common::Value) -> common::Marks| match given {
        Some(given) if marks_of(given).is_secret() => Secrecy::Given,
        _ if marks_of(value).is_secret() => Secrecy::Drawn,
        _ => Secrecy::Public,
    };
    let converted = match &value.data {
        common::Data::Bool(truth) => Value::from(*truth),
        common::Data::Number(held) => number(held),
        common::Data::Text(text) => Value::from(&**text),
        common::Data::List(list) => {
            let items = list.items.iter().enumerate().map(|(position, item)| {
                let given = given.and_then(|given| given.as_list()?.items.get(position));
                from_common(item, given, number)
            });
            List::new(items.collect()).into()
        }
        common::Data::Map(map) => {
            let key_secrecy = secrecy(common::Value::shape);
            let entries = map.entries.iter().map(|(key, item)| {
                let given = given.and_then(|given| given.as_map()?.get(key));
                let is_public = map.shape.has_decoded_keys() && !item.all_marks().is_secret();
                let secrecy = if is_public {
                    Secrecy::Public
                } else {
                    key_secrecy
                };
                (
                    Text::from(&**key).marked(secrecy),
                    from_common(item, given, number),
                )
            });
            entries.collect::<Map>().into()
        }
        common::Data::Null | common::Data::Unknown | common::Data::Lazy(_) => Value::NIL,
    };
    converted.marked_leaf(secrecy(|value| value.marks.clone()))
}

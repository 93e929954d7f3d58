//! Those of Sprig's functions on JSON that Helm does not replace with its own.

use crate::formats::json_reader;
use crate::formats::json_writer::{self, Layout};
use crate::function::{Function, Parameter as P};
use crate::value::Value;

pub(super) fn find(name: &str) -> Option<Function> {
    let function = match name {
        "toPrettyJson" => Function::new(&[P::Any], |given| {
            match json_writer::write(&given[0], Layout::Pretty) {
                Err(failure) if !failure.is_limit() => Ok("".into()),
                written => written.map(Value::from),
            }
        }),
        "mustToPrettyJson" => Function::new(&[P::Any], |given| {
            json_writer::write(&given[0], Layout::Pretty).map(Value::from)
        }),
        "toRawJson" | "mustToRawJson" => Function::new(&[P::Any], |given| {
            json_writer::write(&given[0], Layout::Raw).map(Value::from)
        }),
        "mustFromJson" => Function::new(&[P::Text], |given| json_reader::read(given.text(0))),
        _ => return None,
    };
    Some(function.carrying_marks())
}

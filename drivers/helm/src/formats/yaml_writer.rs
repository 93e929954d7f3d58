//! `toYaml` and `toYamlPretty`.

use caisson_common::yaml::{Style, write_outline};

use super::outline::{Encoder, Outliner};
use crate::failure::Outcome;
use crate::value::{Text, TextBuilder, Value};

/// The text has no final line break. Each scalar that holds a secret is secret as a whole.
pub(crate) fn write(value: &Value) -> Outcome<Text> {
    write_as(value, Encoder::YamlByJson, Style::Helm)
}

pub(crate) fn write_pretty(value: &Value) -> Outcome<Text> {
    write_as(value, Encoder::Yaml, Style::HelmPretty)
}

fn write_as(value: &Value, encoder: Encoder, style: Style) -> Outcome<Text> {
    let mut written = write_outline(&Outliner::outline(value, encoder)?, style);
    written.text.pop();
    if written.labels.is_empty() {
        return Ok(written.text.into());
    }
    let mut output = TextBuilder::new();
    for (range, secrecy) in written.labels {
        output.push(&written.text[output.len()..range.start]);
        output.push_marked(&written.text[range], secrecy);
    }
    output.push(&written.text[output.len()..]);
    Ok(output.finish())
}

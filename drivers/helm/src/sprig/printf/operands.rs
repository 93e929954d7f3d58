//! Prints one operand. A verb applies to each leaf of a list, a map or a struct.

use super::{Style, floats, integers};
use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::sprig::bytes::{characters, spend_characters};
use crate::sprig::conversions::to_string;
use crate::sprig::quoting::{fits_in_backquotes, quoted};
use crate::sprig::time::NamedInteger;
use crate::value::{Data, IntType, List, ListType, Map, Object, Text, TextBuilder, Value};

pub(super) fn write(operand: &Value, style: Style, output: &mut TextBuilder) -> Outcome<()> {
    match (style.verb, &operand.data) {
        ('T', _) if !operand.is_nil() => write_padded(
            &truncated(&operand.type_name().into(), style)?,
            style,
            output,
        ),
        ('T' | 'v', Data::Nil | Data::NoValue) => write_padded(&"<nil>".into(), style, output),
        ('p', Data::List(_) | Data::Map(_)) => Err(Failure::safe(
            "`%p` would print an address in Helm's memory",
        )),
        ('p' | 'w', _) | (_, Data::Nil | Data::NoValue) => write_bad_verb(operand, style, output),
        _ => write_nested(operand, style, output),
    }
}

fn write_nested(value: &Value, style: Style, output: &mut TextBuilder) -> Outcome<()> {
    budget::spend(style.precision.unwrap_or(0) / 8)?;
    value.note_use();
    let printed = match &value.data {
        Data::Nil | Data::NoValue => {
            output.push(if style.is_go_syntax {
                "interface {}(nil)"
            } else {
                "<nil>"
            });
            return Ok(());
        }
        Data::List(list) if list.list_type() == ListType::Bytes && "sqxX".contains(style.verb) => {
            return write_nested(&to_string(value)?.into(), style, output);
        }
        Data::List(list) => return write_list(list, style, output),
        Data::Map(map) => return write_map(map, style, output),
        Data::Object(object) => return write_object(value, &**object, style, output),
        Data::Text(text) => match format_text(text, style)? {
            Some(text) => return write_padded(&text, style, output),
            None => None,
        },
        Data::Bool(truth) => matches!(style.verb, 't' | 'v').then(|| (truth.to_string(), true)),
        Data::Int(bits, int_type) => integers::format(*bits, int_type.is_unsigned(), style)?,
        Data::Float(number) => floats::format(*number, style).map(|text| (text, false)),
    };
    let Some((printed, may_take_zeros)) = printed else {
        return write_bad_verb(value, style, output);
    };
    budget::spend(30 + printed.len() * 6)?;
    let style = Style {
        pads_with_zeros: style.pads_with_zeros && may_take_zeros,
        ..style
    };
    let printed = Text::from(printed).marked(value.own_secrecy());
    write_padded(&printed, style, output)
}

fn write_bad_verb(value: &Value, style: Style, output: &mut TextBuilder) -> Outcome<()> {
    budget::spend(20)?;
    output.push(format!("%!{}({}", style.verb, value.type_name()));
    if !value.is_nil() {
        output.push("=");
        write_nested(value, Style { verb: 'v', ..style }, output)?;
    }
    output.push(")");
    Ok(())
}

/// The width counts characters.
fn write_padded(text: &Text, style: Style, output: &mut TextBuilder) -> Outcome<()> {
    let missing = match style.width {
        Some(width) => width.saturating_sub(text.as_str().chars().count()),
        None => 0,
    };
    budget::spend_bytes(text.len() + missing)?;
    budget::check_text(output.len() + text.len() + missing)?;
    let padding = if style.pads_with_zeros { "0" } else { " " }.repeat(missing);
    if style.pads_right {
        output.push_text(text);
    }
    // The amount of padding shows how long the text is.
    if missing > 0 {
        output.push_marked(padding, text.secrecy());
    }
    if !style.pads_right {
        output.push_text(text);
    }
    Ok(())
}

fn truncated(text: &Text, style: Style) -> Outcome<Text> {
    let Some(precision) = style.precision else {
        return Ok(text.clone());
    };
    spend_characters(precision.min(text.len()))?;
    Ok(match characters(text.as_bytes()).nth(precision) {
        Some((place, _)) => text.slice(0..place.start),
        None => text.clone(),
    })
}

/// Returns `None` if the verb is not one for text.
fn format_text(text: &Text, style: Style) -> Outcome<Option<Text>> {
    Ok(Some(match style.verb {
        'v' if !style.is_go_syntax => truncated(text, style)?,
        's' => truncated(text, style)?,
        'q' | 'v' => {
            let text = truncated(text, style)?;
            if style.is_alternate && fits_in_backquotes(&text) {
                Text::from(format!("`{}`", text.as_str())).marked(text.secrecy())
            } else {
                quoted(&text, '"', style.has_plus)?
            }
        }
        'x' | 'X' => Text::from(in_hexadecimal(text.as_bytes(), style)?).marked(text.secrecy()),
        _ => return Ok(None),
    }))
}

fn in_hexadecimal(bytes: &[u8], style: Style) -> Outcome<String> {
    spend_characters(bytes.len() * 4)?;
    let mut text = String::new();
    for byte in bytes.iter().take(style.precision.unwrap_or(usize::MAX)) {
        let is_first = text.is_empty();
        if style.has_space && !is_first {
            text.push(' ');
        }
        if style.is_alternate && (is_first || style.has_space) {
            text += "0x";
        }
        text += &hex::encode([*byte]);
    }
    if style.verb == 'X' {
        text.make_ascii_uppercase();
    }
    Ok(text)
}

/// Writes what opens a list or a map, and returns what stands between its items and what closes it.
fn open(
    type_name: &str,
    is_nil: bool,
    style: Style,
    output: &mut TextBuilder,
) -> (&'static str, &'static str) {
    if !style.is_go_syntax {
        output.push(if type_name.starts_with("[]") {
            "["
        } else {
            "map["
        });
        return (" ", "]");
    }
    output.push(type_name);
    output.push(if is_nil { "(nil" } else { "{" });
    (", ", if is_nil { ")" } else { "}" })
}

fn write_list(list: &List, style: Style, output: &mut TextBuilder) -> Outcome<()> {
    let _level = budget::descend(list.len())?;
    let type_name = match list.list_type() {
        ListType::Bytes => "[]byte",
        _ if !style.is_go_syntax => "[]",
        other => other.name(),
    };
    let (separator, end) = open(type_name, list.is_nil(), style, output);
    for (index, item) in list.iter().enumerate() {
        if index > 0 {
            output.push(separator);
        }
        write_nested(item, style, output)?;
    }
    output.push(end);
    Ok(())
}

fn write_map(map: &Map, style: Style, output: &mut TextBuilder) -> Outcome<()> {
    let _level = budget::descend(map.len())?;
    let (separator, end) = open(map.map_type().name(), map.is_nil(), style, output);
    for (index, (key, item)) in map.entries().iter().enumerate() {
        if index > 0 {
            output.push(separator);
        }
        write_nested(&key.clone().into(), style, output)?;
        output.push(":");
        write_nested(item, style, output)?;
    }
    output.push(end);
    Ok(())
}

fn write_object(
    value: &Value,
    object: &dyn Object,
    style: Style,
    output: &mut TextBuilder,
) -> Outcome<()> {
    let secrecy = value.own_secrecy();
    let (text, fields) = (object.to_text(), object.fields());
    let takes_text = "vsqxX".contains(style.verb) && !style.is_go_syntax;
    if let Some(named) = value.as_object::<NamedInteger>().filter(|_| !takes_text) {
        let number = Value::new(Data::Int(named.number(), IntType::Int));
        return write_nested(&number.marked_leaf(secrecy), style, output);
    }
    if let Some(text) = text.filter(|_| takes_text || fields.is_empty()) {
        return write_nested(&text.marked(secrecy).into(), style, output);
    }
    let _level = budget::descend(fields.len())?;
    if object.kind_name() == "ptr" {
        output.push("&");
    }
    if style.is_go_syntax {
        output.push(object.type_name().trim_start_matches('*'));
    }
    output.push("{");
    for (index, (name, field)) in fields.into_iter().enumerate() {
        if index > 0 {
            output.push(if style.is_go_syntax { ", " } else { " " });
        }
        if style.is_go_syntax || style.names_fields {
            output.push(format!("{name}:"));
        }
        write_nested(&field.marked(secrecy)?, style, output)?;
    }
    output.push("}");
    Ok(())
}

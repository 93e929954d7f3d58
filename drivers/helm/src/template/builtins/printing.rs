//! `print`, `println`, and the three functions that print and then escape.

use crate::budget;
use crate::failure::Outcome;
use crate::function::Arguments;
use crate::value::{Text, TextBuilder, Value};

/// Go puts a space between two operands when neither is a string.
fn joined(values: &[Value]) -> Outcome<Text> {
    let mut output = TextBuilder::new();
    for (position, value) in values.iter().enumerate() {
        if position > 0 && value.as_text().is_none() && values[position - 1].as_text().is_none() {
            output.push(" ");
        }
        value.write_to(&mut output)?;
    }
    Ok(output.finish())
}

pub(super) fn print(arguments: &Arguments) -> Outcome<Value> {
    Ok(joined(arguments)?.into())
}

pub(super) fn println(arguments: &Arguments) -> Outcome<Value> {
    let mut output = TextBuilder::new();
    for (position, value) in arguments.iter().enumerate() {
        if position > 0 {
            output.push(" ");
        }
        value.write_to(&mut output)?;
    }
    output.push("\n");
    Ok(output.finish().into())
}

fn text_to_escape(arguments: &Arguments) -> Outcome<Text> {
    let mut values = arguments.to_vec();
    for value in &mut values {
        if value.is_nil() {
            *value = "<no value>".into();
        }
    }
    let text = joined(&values)?;
    budget::spend(text.len())?;
    Ok(text)
}

pub(super) fn html(arguments: &Arguments) -> Outcome<Value> {
    let mut output = TextBuilder::new();
    for byte in text_to_escape(arguments)?.as_bytes() {
        match byte {
            0 => output.push("\u{fffd}"),
            b'"' => output.push("&#34;"),
            b'\'' => output.push("&#39;"),
            b'&' => output.push("&amp;"),
            b'<' => output.push("&lt;"),
            b'>' => output.push("&gt;"),
            _ => output.push([*byte]),
        }
    }
    Ok(output.finish().into())
}

pub(super) fn js(arguments: &Arguments) -> Outcome<Value> {
    let mut output = TextBuilder::new();
    for chunk in text_to_escape(arguments)?.as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            let is_kept = match character {
                '<' | '>' | '&' | '=' => false,
                '\u{7f}' => true,
                _ => crate::unicode::is_printable(character),
            };
            if matches!(character, '\\' | '\'' | '"') {
                output.push("\\");
            }
            if is_kept {
                output.push(character.encode_utf8(&mut [0; 4]));
            } else {
                budget::spend(4)?;
                output.push(format!("\\u{:04X}", u32::from(character)));
            }
        }
        output.push(chunk.invalid());
    }
    Ok(output.finish().into())
}

pub(super) fn urlquery(arguments: &Arguments) -> Outcome<Value> {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    let mut output = TextBuilder::new();
    for byte in text_to_escape(arguments)?.as_bytes().iter().copied() {
        match byte {
            b' ' => output.push("+"),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => output.push([byte]),
            _ => output.push([
                b'%',
                DIGITS[usize::from(byte >> 4)],
                DIGITS[usize::from(byte & 15)],
            ]),
        }
    }
    Ok(output.finish().into())
}

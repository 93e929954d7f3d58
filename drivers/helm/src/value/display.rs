//! How Go's `%v` prints a value.

use super::{Data, List, Map, Object, Secrecy, Text, TextBuilder, Value};
use crate::budget;
use crate::failure::Outcome;

impl Value {
    /// Returns what `%v` prints, with the marks of each leaf on its bytes.
    pub(crate) fn to_text(&self) -> Outcome<Text> {
        if let Data::Text(text) = &self.data {
            return Ok(text.clone());
        }
        let mut output = TextBuilder::new();
        self.write_to(&mut output)?;
        Ok(output.finish())
    }

    /// Adds what `%v` prints, and spends for it.
    pub(crate) fn write_to(&self, output: &mut TextBuilder) -> Outcome<()> {
        let leaf = match &self.data {
            Data::Text(text) => {
                budget::spend_bytes(text.len())?;
                budget::check_text(output.len() + text.len())?;
                output.push_text(text);
                return Ok(());
            }
            Data::List(list) if !list.is_empty() => return write_list(list, output),
            Data::Map(map) if !map.is_empty() => return write_map(map, output),
            Data::Object(object) => return write_object(&**object, self.mark, output),
            Data::List(_) => "[]".to_owned(),
            Data::Map(_) => "map[]".to_owned(),
            Data::Nil | Data::NoValue => "<nil>".to_owned(),
            Data::Bool(truth) => truth.to_string(),
            Data::Int(bits, int_type) if int_type.is_unsigned() => bits.cast_unsigned().to_string(),
            Data::Int(number, _) => number.to_string(),
            Data::Float(number) => {
                budget::spend(20)?;
                format_float(*number)
            }
        };
        budget::spend(6)?;
        self.note_use();
        output.push_marked(leaf, self.mark);
        Ok(())
    }
}

/// A chart that prints `$` by mistake prints every byte of its files, and Helm lets it.
fn write_bytes(bytes: &Text, output: &mut TextBuilder) -> Outcome<()> {
    budget::spend(bytes.len() / 2)?;
    let mut numbers = Vec::with_capacity(4 * bytes.len());
    for byte in bytes.as_bytes() {
        let digits = [
            b'0' + byte / 100,
            b'0' + byte / 10 % 10,
            b'0' + byte % 10,
            b' ',
        ];
        let zeros = usize::from(*byte < 100) + usize::from(*byte < 10);
        for digit in &digits[zeros..] {
            numbers.push(*digit);
        }
    }
    numbers.pop();
    budget::check_text(output.len() + numbers.len())?;
    output.push("[");
    output.push_marked(numbers, bytes.secrecy());
    output.push("]");
    Ok(())
}

fn write_list(list: &List, output: &mut TextBuilder) -> Outcome<()> {
    if let Some(bytes) = list.as_bytes() {
        return write_bytes(bytes, output);
    }
    let _level = budget::descend(list.len())?;
    output.push("[");
    for (index, item) in list.iter().enumerate() {
        if index > 0 {
            output.push(" ");
        }
        item.write_to(output)?;
    }
    output.push("]");
    Ok(())
}

fn write_map(map: &Map, output: &mut TextBuilder) -> Outcome<()> {
    let _level = budget::descend(map.len())?;
    output.push("map[");
    for (index, (key, item)) in map.entries().iter().enumerate() {
        if index > 0 {
            output.push(" ");
        }
        budget::spend_bytes(key.len())?;
        output.push_text(key);
        output.push(":");
        item.write_to(output)?;
    }
    output.push("]");
    Ok(())
}

fn write_object(object: &dyn Object, mark: Secrecy, output: &mut TextBuilder) -> Outcome<()> {
    if let Some(text) = object.to_text() {
        return Value::from(text.marked(mark)).write_to(output);
    }
    let fields = object.fields();
    let _level = budget::descend(fields.len())?;
    output.push(if object.kind_name() == "ptr" {
        "&{"
    } else {
        "{"
    });
    for (index, (_, field)) in fields.into_iter().enumerate() {
        if index > 0 {
            output.push(" ");
        }
        field.marked(mark)?.write_to(output)?;
    }
    output.push("}");
    Ok(())
}

/// Returns what `%v` prints for a float: its shortest digits, with an exponent from a million up.
pub(crate) fn format_float(number: f64) -> String {
    if number.is_nan() {
        return "NaN".to_owned();
    }
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    if number == 0.0 || (1e-4..1e6).contains(&number.abs()) {
        return number.to_string();
    }
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.strip_prefix('-') {
        Some(exponent) => format!("{digits}e-{exponent:0>2}"),
        None => format!("{digits}e+{exponent:0>2}"),
    }
}

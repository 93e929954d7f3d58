//! `toToml`, with the layout of the Go library that Helm uses.

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::value::{Data, List, Map, Serialized, Text, TextBuilder, Value, format_float};

/// The message of a failure is Go's, since `toToml` prints it.
pub(crate) fn write(value: &Value) -> Outcome<Text> {
    let mut writer = Writer {
        output: TextBuilder::new(),
        path: Vec::new(),
    };
    let value = plain(value)?;
    match &value.data {
        Data::Map(map) => writer.table_body(map)?,
        Data::List(list) if is_list_of_tables(list) => {
            return Err(Failure::safe(
                "toml: top-level values must be Go maps or structs",
            ));
        }
        _ => writer.inline(&value)?,
    }
    Ok(writer.output.finish())
}

/// Returns the data that an object stands for.
fn plain(value: &Value) -> Outcome<Value> {
    let Data::Object(object) = &value.data else {
        return Ok(value.clone());
    };
    let data = match object.serialized() {
        Serialized::As(data) => data,
        Serialized::Fields(fields) => {
            let entries = fields.into_iter().map(|(name, field)| (name.into(), field));
            entries.collect::<Map>().into()
        }
    };
    data.marked(value.own_secrecy())
}

fn is_list_of_tables(list: &List) -> bool {
    !list.is_empty() && list.iter().all(|item| item.as_map().is_some())
}

/// Returns the entries that are not null, with the tables after all others.
fn ordered_entries(map: &Map) -> Outcome<Vec<(Text, Value)>> {
    let (mut entries, mut tables) = (Vec::new(), Vec::new());
    for (key, item) in map.snapshot() {
        budget::spend(8)?;
        let item = plain(&item)?;
        match &item.data {
            Data::Nil | Data::NoValue => {}
            Data::Map(map) if map.is_nil() => {}
            Data::List(list) if list.is_nil() => {}
            Data::Map(_) => tables.push((key, item)),
            Data::List(list) if is_list_of_tables(list) => tables.push((key, item)),
            _ => entries.push((key, item)),
        }
    }
    entries.append(&mut tables);
    Ok(entries)
}

struct Writer {
    output: TextBuilder,
    /// These are the keys that lead to the current table.
    path: Vec<Text>,
}

impl Writer {
    fn table_body(&mut self, map: &Map) -> Outcome<()> {
        let _level = budget::descend(map.len())?;
        for (key, item) in ordered_entries(map)? {
            self.path.push(key.clone());
            match &item.data {
                Data::Map(table) => {
                    if self.path.len() == 1 {
                        self.blank_line();
                    }
                    self.header("[", "]\n")?;
                    self.table_body(table)?;
                }
                Data::List(list) if is_list_of_tables(list) => {
                    for table in list.iter().filter_map(Value::as_map) {
                        self.blank_line();
                        self.header("[[", "]]\n")?;
                        self.table_body(table)?;
                    }
                }
                _ => {
                    self.indent();
                    self.pair(&key, &item)?;
                    self.output.push("\n");
                }
            }
            self.path.pop();
        }
        Ok(())
    }

    fn blank_line(&mut self) {
        if self.output.len() > 0 {
            self.output.push("\n");
        }
    }

    fn indent(&mut self) {
        self.output.push("  ".repeat(self.path.len() - 1));
    }

    fn header(&mut self, opening: &str, closing: &str) -> Outcome<()> {
        self.indent();
        for (position, key) in self.path.clone().iter().enumerate() {
            self.output.push(if position == 0 { opening } else { "." });
            self.key(key)?;
        }
        self.output.push(closing);
        Ok(())
    }

    fn pair(&mut self, key: &Text, item: &Value) -> Outcome<()> {
        self.key(key)?;
        self.output.push(" = ");
        self.inline(item)
    }

    fn key(&mut self, key: &Text) -> Outcome<()> {
        let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        if key.is_empty() || !key.as_bytes().iter().all(is_bare) {
            return self.quoted(key);
        }
        budget::spend(8 + key.len() / 2)?;
        Value::from(key.clone()).write_to(&mut self.output)
    }

    fn quoted(&mut self, text: &Text) -> Outcome<()> {
        budget::spend(8 + text.len())?;
        let mut quoted = vec![b'"'];
        for byte in text.as_bytes() {
            match b"\"\\\x08\t\n\x0c\r"
                .iter()
                .position(|special| special == byte)
            {
                Some(at) => quoted.extend([b'\\', b"\"\\btnfr"[at]]),
                None if byte.is_ascii_control() => {
                    budget::spend(8)?;
                    quoted.extend(format!("\\u{byte:04x}").bytes());
                }
                None => quoted.push(*byte),
            }
        }
        quoted.push(b'"');
        self.output.push_marked(quoted, text.secrecy());
        budget::check_text(self.output.len())
    }

    fn inline(&mut self, value: &Value) -> Outcome<()> {
        let value = plain(value)?;
        match &value.data {
            Data::Nil | Data::NoValue => {
                return Err(Failure::safe("toml: cannot encode array with nil element"));
            }
            Data::Text(text) => self.quoted(text)?,
            Data::Float(number) => {
                budget::spend(24)?;
                let mut text = format_float(*number).to_lowercase().replace("+inf", "inf");
                if number.is_finite() && !text.contains(['.', 'e']) {
                    text += ".0";
                }
                self.output.push_marked(text, value.own_secrecy());
            }
            Data::List(list) => {
                let _level = budget::descend(list.len())?;
                self.output.push("[");
                for (position, item) in list.iter().enumerate() {
                    self.output.push(if position == 0 { "" } else { ", " });
                    self.inline(item)?;
                }
                self.output.push("]");
            }
            Data::Map(map) => {
                let _level = budget::descend(map.len())?;
                self.output.push("{");
                for (position, (key, item)) in ordered_entries(map)?.iter().enumerate() {
                    self.output.push(if position == 0 { "" } else { ", " });
                    self.pair(key, item)?;
                }
                self.output.push("}");
            }
            Data::Bool(_) | Data::Int(..) | Data::Object(_) => value.write_to(&mut self.output)?,
        }
        Ok(())
    }
}

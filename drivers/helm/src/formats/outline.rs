//! A value as Go's encoders see it, ready for the JSON or the YAML writer.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::value::{Data, List, ListType, Map, Secrecy, Serialized, Text, Value, format_float};

pub(super) type Outline = caisson_common::yaml::Outline<'static, Secrecy>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoder {
    Json,
    /// `toYaml` writes JSON, reads that as YAML, and writes the result.
    YamlByJson,
    /// `toYamlPretty` writes the value itself.
    Yaml,
}

/// Makes the outline of one value.
pub(super) struct Outliner {
    encoder: Encoder,
    depth: usize,
    /// This is a low estimate of what the writer will write. A value can share one long string a
    /// million times.
    bytes: usize,
}

impl Outliner {
    pub(super) fn outline(value: &Value, encoder: Encoder) -> Outcome<Outline> {
        let mut outliner = Self {
            encoder,
            depth: 0,
            bytes: 0,
        };
        outliner.value(value)
    }

    fn value(&mut self, value: &Value) -> Outcome<Outline> {
        value.note_use();
        self.count(2 * self.depth)?;
        let is_by_json = self.encoder != Encoder::Yaml;
        let leaf = match &value.data {
            Data::Nil | Data::NoValue => Outline::Word("null".into()),
            Data::Bool(truth) => Outline::Word(if *truth { "true" } else { "false" }.into()),
            Data::Int(bits, int_type) if int_type.is_unsigned() => {
                Outline::Word(bits.cast_unsigned().to_string().into())
            }
            Data::Int(number, _) => Outline::Word(number.to_string().into()),
            Data::Float(number) => Outline::Word(self.float(*number)?.into()),
            Data::Text(text) => return self.text(text),
            Data::List(list) if is_by_json && list.is_nil() => Outline::Word("null".into()),
            Data::Map(map) if is_by_json && map.is_nil() => Outline::Word("null".into()),
            Data::List(list) if is_by_json && list.list_type() == ListType::Bytes => {
                return self.bytes_in_base64(list);
            }
            Data::List(list) if list.is_empty() => Outline::List(Vec::new()),
            Data::Map(map) if map.is_empty() => Outline::Map(Vec::new()),
            Data::List(list) => return self.list(list),
            Data::Map(map) => return self.map(map),
            Data::Object(object) => return self.object(object.serialized(), value.own_secrecy()),
        };
        Ok(labelled(leaf, value.own_secrecy()))
    }

    fn count(&mut self, bytes: usize) -> Outcome<()> {
        self.bytes += bytes;
        budget::check_text(self.bytes)?;
        budget::spend(12 + bytes / 2)
    }

    fn text(&mut self, text: &Text) -> Outcome<Outline> {
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        self.count(
            text.len()
                .saturating_add(lines.saturating_mul(2 * self.depth)),
        )?;
        let outline = match self.encoder {
            Encoder::Json if !text.is_utf8() => Outline::Word(quote_invalid_json(text).into()),
            Encoder::Yaml if !text.is_utf8() => {
                Outline::Word(format!("!!binary {}", BASE64_STANDARD.encode(text)).into())
            }
            Encoder::YamlByJson => Outline::Text(as_read_from_json(text.as_str())?.into()),
            _ => Outline::Text(text.as_str().to_owned().into()),
        };
        Ok(labelled(outline, text.secrecy()))
    }

    fn bytes_in_base64(&mut self, list: &List) -> Outcome<Outline> {
        let bytes = list.as_bytes().cloned().unwrap_or_default();
        self.text(&Text::from(BASE64_STANDARD.encode(&bytes)).marked(bytes.secrecy()))
    }

    fn list(&mut self, list: &List) -> Outcome<Outline> {
        let _level = budget::descend(list.len())?;
        self.depth += 1;
        let mut items = Vec::with_capacity(list.len());
        for item in list.iter() {
            items.push(self.value(item)?);
        }
        self.depth -= 1;
        Ok(Outline::List(items))
    }

    fn map(&mut self, map: &Map) -> Outcome<Outline> {
        let _level = budget::descend(map.len())?;
        self.depth += 1;
        let mut entries = Vec::with_capacity(map.len());
        for (key, item) in map.entries().iter() {
            entries.push((self.text(key)?, self.value(item)?));
        }
        self.depth -= 1;
        if self.encoder != Encoder::Json {
            super::key_order::sort(&mut entries, self.encoder)?;
        }
        Ok(Outline::Map(entries))
    }

    fn object(&mut self, serialized: Serialized, secrecy: Secrecy) -> Outcome<Outline> {
        let fields = match serialized {
            Serialized::As(value) => return self.value(&value.marked(secrecy)?),
            Serialized::Fields(fields) => fields,
        };
        let _level = budget::descend(fields.len())?;
        let mut entries = Vec::new();
        for (name, field) in fields {
            let key = match self.encoder {
                Encoder::Yaml => name.replace('_', "").to_lowercase(),
                _ => name.to_owned(),
            };
            entries.push((
                Outline::Text(key.into()),
                self.value(&field.marked(secrecy)?)?,
            ));
        }
        if self.encoder == Encoder::YamlByJson {
            super::key_order::sort(&mut entries, self.encoder)?;
        }
        Ok(Outline::Map(entries))
    }

    fn float(&self, number: f64) -> Outcome<String> {
        if self.encoder == Encoder::Yaml {
            let text = format_float(number);
            return Ok(text
                .replace("+Inf", ".inf")
                .replace("Inf", ".inf")
                .replace("NaN", ".nan"));
        }
        if !number.is_finite() {
            return Err(Failure::safe("JSON has no infinity and no NaN"));
        }
        let json = if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
            number.to_string()
        } else {
            format_float(number).replace("e-0", "e-")
        };
        if self.encoder == Encoder::Json {
            return Ok(json);
        }
        // What JSON writes without a point is read back as an integer, if 64 bits can hold it.
        let integers = i128::from(i64::MIN)..=i128::from(u64::MAX);
        Ok(match json.parse::<i128>() {
            Ok(integer) if integers.contains(&integer) => integer.to_string(),
            _ => format_float(number),
        })
    }
}

fn labelled(leaf: Outline, secrecy: Secrecy) -> Outline {
    match secrecy {
        Secrecy::Public => leaf,
        _ => Outline::Labelled(secrecy, Box::new(leaf)),
    }
}

/// JSON writes an escape for each byte that is not UTF-8, but not for a true U+FFFD.
fn quote_invalid_json(text: &Text) -> String {
    let mut quoted = String::from('"');
    for chunk in text.as_bytes().utf8_chunks() {
        super::json_writer::escape_into(&mut quoted, chunk.valid());
        quoted += &"\\ufffd".repeat(chunk.invalid().len());
    }
    quoted + "\""
}

/// JSON leaves a few characters unescaped that YAML refuses, and one that it takes as a line break.
fn as_read_from_json(text: &str) -> Outcome<String> {
    const NEXT_LINE: char = '\u{85}';
    if text.bytes().all(|byte| byte < 0x7f) {
        return Ok(text.to_owned());
    }
    if text
        .contains(|c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}') && c != NEXT_LINE)
    {
        return Err(Failure::safe("YAML does not allow control characters"));
    }
    let mut folded = String::new();
    let mut rest = text;
    while let Some((line, after)) = rest.split_once(NEXT_LINE) {
        rest = after.trim_start_matches([' ', NEXT_LINE]);
        folded += line.trim_end_matches(' ');
        match after[..after.len() - rest.len()].matches(NEXT_LINE).count() {
            0 => folded.push(' '),
            breaks => folded += &"\n".repeat(breaks),
        }
    }
    Ok(folded + rest)
}

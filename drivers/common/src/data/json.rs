//! Values to and from JSON text.

use std::fmt::Write;

use caisson_model::long_texts::Appendix;
use caisson_model::{Value as Model, stored};

use super::{Data, Failure, Marks, Outcome, Value, number};

pub fn read_plain(json: &str) -> serde_json::Result<Value> {
    Model::from_json(json).map(from_model)
}

pub fn read_marked(json: &str) -> Outcome<Value> {
    let read = stored::from_slice(json.as_bytes());
    read.map(from_model)
        .map_err(|error| Failure::fatal(format!("cannot read a value from the engine: {error}")))
}

fn from_model(model: Model) -> Value {
    match model {
        Model::Null => Value::default(),
        Model::Bool(flag) => flag.into(),
        Model::Number(held) if held.is_f64() => number::from_float(number::to_float(&held))
            .unwrap_or(held)
            .into(),
        Model::Number(held) => held.into(),
        Model::String(text) => text.into(),
        Model::List(items) => Value::list(items.into_iter().map(from_model).collect()),
        Model::Map(map) => {
            let shape = if map.has_secret_keys() {
                Marks::DECODED_KEYS
            } else {
                Marks::default()
            };
            Value::shaped_map(
                map.into_iter()
                    .map(|(key, item)| (key.into(), from_model(item)))
                    .collect(),
                shape,
            )
        }
        Model::Unknown => Data::Unknown.into(),
        Model::Secret(inner) => from_model(*inner).marked(&Marks::SECRET),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The JSON has `$secret` and `$unknown`, for the engine.
    Marked,
    Plain,
    /// The JSON is as `jsonencode` writes it, with `<`, `>` and `&` escaped.
    Terraform,
}

/// The value must have no lazy part.
pub fn write(value: &Value, form: Form) -> String {
    let mut writer = Writer {
        out: String::new(),
        form,
        appendix: None,
    };
    writer.value(value, false);
    writer.out
}

/// Writes [`Form::Marked`], but puts long strings after the JSON, where they need no escapes.
pub fn write_with_appendix(value: &Value) -> String {
    let mut writer = Writer {
        out: String::new(),
        form: Form::Marked,
        appendix: Some(Appendix::default()),
    };
    writer.value(value, false);
    if let Some(appendix) = writer.appendix {
        appendix.append_to(&mut writer.out);
    }
    writer.out
}

/// Returns whether `$secret` goes around the value: it is a secret leaf, or a map with secret keys.
fn is_marked_secret(value: &Value, under_secret: bool) -> bool {
    if value.summary().nodes == 1 {
        return under_secret || value.shape().is_secret();
    }
    // A map that has lost all its decoded entries, as through `merge`, is an ordinary one again.
    let Some(map) = value.as_map().filter(|map| map.shape.has_decoded_keys()) else {
        return false;
    };
    under_secret
        || map
            .entries
            .iter()
            .any(|(_, item)| item.all_marks().is_secret())
}

struct Writer<'v> {
    out: String,
    form: Form,
    appendix: Option<Appendix<'v>>,
}

impl<'v> Writer<'v> {
    fn value(&mut self, value: &'v Value, under_secret: bool) {
        let secret = under_secret || value.marks.is_secret();
        let wrap = self.form == Form::Marked && is_marked_secret(value, secret);
        if wrap {
            self.out.push_str(r#"{"$secret":"#);
        }
        match &value.data {
            Data::Unknown if self.form == Form::Marked => self.out.push_str(r#"{"$unknown":true}"#),
            Data::Null | Data::Unknown | Data::Lazy(_) => self.out.push_str("null"),
            Data::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Data::Number(held) => self.out.push_str(&number::to_text(held)),
            Data::Text(text) => {
                let stand_in = self.appendix.as_mut().and_then(|it| it.take(text));
                self.string("", stand_in.as_deref().unwrap_or(text));
            }
            Data::List(list) => self.each(['[', ']'], &list.items, |writer, item| {
                writer.value(item, secret)
            }),
            Data::Map(map) => self.each(['{', '}'], &map.entries, |writer, (key, item)| {
                writer.string(
                    if writer.form == Form::Marked && key.starts_with('$') {
                        "$"
                    } else {
                        ""
                    },
                    key,
                );
                writer.out.push(':');
                writer.value(item, secret);
            }),
        }
        if wrap {
            self.out.push('}');
        }
    }

    fn each<T>(
        &mut self,
        [open, close]: [char; 2],
        items: &'v [T],
        write: impl Fn(&mut Self, &'v T),
    ) {
        self.out.push(open);
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                self.out.push(',');
            }
            write(self, item);
        }
        self.out.push(close);
    }

    fn string(&mut self, prefix: &str, mut text: &str) {
        let terraform = self.form == Form::Terraform;
        let needs_escape = |c: char| {
            c < ' '
                || c == '"'
                || c == '\\'
                || (terraform && matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}'))
        };
        self.out.push('"');
        self.out.push_str(prefix);
        while let Some((at, c)) = text.char_indices().find(|(_, c)| needs_escape(*c)) {
            self.out.push_str(&text[..at]);
            match "\"\\\n\r\t\u{8}\u{c}".find(c) {
                Some(which) => self.out.extend(['\\', b"\"\\nrtbf"[which].into()]),
                None => write!(self.out, "\\u{:04x}", u32::from(c)).expect("a string can grow"),
            }
            text = &text[at + c.len_utf8()..];
        }
        self.out.push_str(text);
        self.out.push('"');
    }
}

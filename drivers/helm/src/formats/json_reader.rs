//! JSON as Go reads it.
//!
//! No library is used, since each scalar must keep the marks of its own bytes, and since a chart
//! can print the words of Go's errors.

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::value::{List, Map, Text, Value};

/// Every number is a float. The message of a failure is Go's, and may quote the text.
pub(crate) fn read(text: &Text) -> Outcome<Value> {
    budget::spend(text.len() / 2)?;
    let mut reader = Reader { text, position: 0 };
    let value = reader.value()?;
    match reader.peek_past_space() {
        None => Ok(value),
        Some(_) => Err(reader.unexpected("after top-level value")),
    }
}

struct Reader<'a> {
    text: &'a Text,
    position: usize,
}

impl Reader<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.position).copied()
    }

    fn skip(&mut self, choices: &[u8]) -> bool {
        let is_next = self.peek().is_some_and(|byte| choices.contains(&byte));
        self.position += usize::from(is_next);
        is_next
    }

    fn peek_past_space(&mut self) -> Option<u8> {
        while self.skip(b" \t\r\n") {}
        self.peek()
    }

    fn skip_past_space(&mut self, sign: u8) -> bool {
        self.peek_past_space();
        self.skip(&[sign])
    }

    fn unexpected(&self, context: &str) -> Failure {
        // Go feeds its scanner a space at the end, which only a number or a word refuses.
        let byte = match self.peek() {
            Some(byte) => byte,
            None if context.contains("literal") && !context.contains("string") => b' ',
            None => return Failure::new("unexpected end of JSON input"),
        };
        let character = match byte {
            b'"' => "\"".to_owned(),
            0xa1.. => char::from(byte).to_string(),
            _ => byte.escape_ascii().to_string(),
        };
        Failure::new(format!("invalid character '{character}' {context}"))
    }

    fn value(&mut self) -> Outcome<Value> {
        budget::spend(16)?;
        let first = self.peek_past_space();
        let start = self.position;
        let leaf = match first {
            Some(b'{') => return self.map(),
            Some(b'[') => return self.list(),
            Some(b'"') => return Ok(self.string()?.into()),
            Some(b'-' | b'0'..=b'9') => self.number()?,
            Some(b't') => self.word("true", true.into())?,
            Some(b'f') => self.word("false", false.into())?,
            Some(b'n') => self.word("null", Value::NIL)?,
            _ => return Err(self.unexpected("looking for beginning of value")),
        };
        Ok(leaf.marked_leaf(self.text.secrecy_of(start..self.position)))
    }

    fn word(&mut self, word: &str, value: Value) -> Outcome<Value> {
        for letter in word.chars() {
            if !self.skip(&[letter as u8]) {
                return Err(self.unexpected(&format!("in literal {word} (expecting '{letter}')")));
            }
        }
        Ok(value)
    }

    fn digits(&mut self, context: &str) -> Outcome<()> {
        let start = self.position;
        while self.skip(b"0123456789") {}
        if self.position == start {
            return Err(self.unexpected(context));
        }
        Ok(())
    }

    fn number(&mut self) -> Outcome<Value> {
        let start = self.position;
        self.skip(b"-");
        if !self.skip(b"0") {
            self.digits("in numeric literal")?;
        }
        if self.skip(b".") {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.skip(b"eE") {
            self.skip(b"+-");
            self.digits("in exponent of numeric literal")?;
        }
        let written = String::from_utf8_lossy(&self.text.as_bytes()[start..self.position]);
        match written.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number.into()),
            _ => Err(Failure::new(format!(
                "json: cannot unmarshal number {written} into Go value of type float64"
            ))),
        }
    }

    fn string(&mut self) -> Outcome<Text> {
        let start = self.position;
        self.position += 1;
        let mut bytes = Vec::new();
        while !self.skip(b"\"") {
            match self.peek() {
                None | Some(..b' ') => return Err(self.unexpected("in string literal")),
                Some(b'\\') => {
                    self.position += 1;
                    bytes.extend(self.escape()?.encode_utf8(&mut [0; 4]).bytes());
                }
                Some(byte) => {
                    self.position += 1;
                    bytes.push(byte);
                }
            }
        }
        let mut text = Text::from_bytes(bytes);
        if !text.is_utf8() {
            text = text.as_str().into();
        }
        Ok(text.marked(self.text.secrecy_of(start..self.position)))
    }

    fn escape(&mut self) -> Outcome<char> {
        for (letter, meaning) in b"\"\\/bfnrt".iter().zip("\"\\/\u{8}\u{c}\n\r\t".chars()) {
            if self.skip(&[*letter]) {
                return Ok(meaning);
            }
        }
        if !self.skip(b"u") {
            return Err(self.unexpected("in string escape code"));
        }
        let first = self.code_unit()?;
        let after_first = self.position;
        if (0xd800..0xdc00).contains(&first) && self.skip(b"\\") && self.skip(b"u") {
            let pair = [first, self.code_unit()?];
            if let Some(Ok(character)) = char::decode_utf16(pair).next() {
                return Ok(character);
            }
        }
        self.position = after_first;
        Ok(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&mut self) -> Outcome<u16> {
        let mut unit = 0;
        for _ in 0..4 {
            let Some(digit) = self.peek().and_then(|byte| char::from(byte).to_digit(16)) else {
                return Err(self.unexpected("in \\u hexadecimal character escape"));
            };
            unit = unit * 16 + digit as u16;
            self.position += 1;
        }
        Ok(unit)
    }

    fn list(&mut self) -> Outcome<Value> {
        let _level = budget::descend(0)?;
        self.position += 1;
        let mut items = Vec::new();
        while !self.skip_past_space(b']') {
            if !items.is_empty() && !self.skip(b",") {
                return Err(self.unexpected("after array element"));
            }
            items.push(self.value()?);
        }
        Ok(List::new(items).into())
    }

    fn map(&mut self) -> Outcome<Value> {
        let _level = budget::descend(0)?;
        self.position += 1;
        let map = Map::new();
        while !self.skip_past_space(b'}') {
            if !map.is_empty() && !self.skip(b",") {
                return Err(self.unexpected("after object key:value pair"));
            }
            if self.peek_past_space() != Some(b'"') {
                return Err(self.unexpected("looking for beginning of object key string"));
            }
            let key = self.string()?;
            if !self.skip_past_space(b':') {
                return Err(self.unexpected("after object key"));
            }
            budget::spend(12)?;
            map.insert(key, self.value()?);
        }
        Ok(map.into())
    }
}

//! How long strings leave the values component. To escape megabytes as JSON there, and to read them
//! back here, would take longer than all the rest of a small plan.
//!
//! The marked JSON is followed by NUL and then by those strings as they are. In the JSON, each is
//! NUL and its range of bytes in that appendix, as in `"\u00000-70000"`. A short string that starts
//! with NUL goes the same way, so nothing can be taken for a range that is not one.
//!
//! The released contract promises plain JSON, so only a caller that asks gets an appendix.

use serde::de::Error;

use crate::stored;
use crate::value::Value;

/// A caller asks for appendixes by defining a credential variable of this name, which no real one
/// can have. A component that does not know of them takes it for a variable that nothing reads.
pub const REQUEST: &str = "\0appendix";

const MARK: char = '\0';
const LONGEST_INLINE: usize = 16 << 10;

/// The strings that a writer of JSON has left out so far.
#[derive(Default)]
pub struct Appendix<'t> {
    texts: Vec<&'t str>,
    length: usize,
}

impl<'t> Appendix<'t> {
    /// Returns the string to write in the place of this one, if this one belongs in the appendix.
    pub fn take(&mut self, text: &'t str) -> Option<String> {
        if text.len() <= LONGEST_INLINE && !text.starts_with(MARK) {
            return None;
        }
        let start = self.length;
        self.length += text.len();
        self.texts.push(text);
        Some(format!("{MARK}{start}-{}", self.length))
    }

    pub fn append_to(self, json: &mut String) {
        if self.texts.is_empty() {
            return;
        }
        json.reserve_exact(MARK.len_utf8() + self.length);
        json.push(MARK);
        json.extend(self.texts);
    }
}

/// Reads marked JSON, which may have an appendix.
pub fn read(mut encoded: String) -> serde_json::Result<Value> {
    let Some(json_end) = encoded.find(MARK) else {
        return stored::from_slice(encoded.as_bytes());
    };
    let mut value = stored::from_slice(&encoded.as_bytes()[..json_end])?;
    encoded.drain(..=json_end);
    fill_in(&mut value, &mut encoded)?;
    Ok(value)
}

fn fill_in(value: &mut Value, appendix: &mut String) -> serde_json::Result<()> {
    match value {
        Value::String(text) => {
            if let Some(range) = text.strip_prefix(MARK) {
                *text = take(appendix, range)
                    .ok_or_else(|| Error::custom("a string is not in the appendix"))?;
            }
        }
        Value::Secret(inner) => fill_in(inner, appendix)?,
        Value::List(items) => {
            for item in items {
                fill_in(item, appendix)?;
            }
        }
        Value::Map(map) => {
            for item in map.values_mut() {
                fill_in(item, appendix)?;
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::Unknown => {}
    }
    Ok(())
}

/// A string that is the whole appendix is not copied.
fn take(appendix: &mut String, range: &str) -> Option<String> {
    let (start, end) = range.split_once('-')?;
    let range = start.parse().ok()?..end.parse().ok()?;
    if range == (0..appendix.len()) {
        return Some(std::mem::take(appendix));
    }
    appendix.get(range).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn strings_come_back_whole_and_with_their_marks() {
        let long = "\"é\n\0".repeat(LONGEST_INLINE);
        let texts = [long.as_str(), "short", "\u{0}0-1"];
        let mut appendix = Appendix::default();
        let [first, second, third] = texts.map(|text| appendix.take(text));
        assert_eq!(second, None);
        let mut encoded = json!({ "a": { "$secret": first }, "b": ["short", third] }).to_string();
        appendix.append_to(&mut encoded);

        let mut expected = Value::from(json!({ "a": long, "b": texts[1..] }));
        expected.mark_secret_at(&crate::FieldPath::key("a").0);
        assert_eq!(read(encoded).unwrap(), expected);
    }

    #[test]
    fn a_range_outside_the_appendix_is_an_error() {
        assert!(read("\"\\u00000-9\"\0abc".to_owned()).is_err());
    }
}

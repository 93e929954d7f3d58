//! Names and zone ids. Each is brought to one spelling as it is read, so that two compare equal
//! exactly if Route 53 takes them for the same.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::escapes;

const LONGEST_LABEL_BYTES: usize = 63;
const LONGEST_NAME_BYTES: usize = 255;

// A full domain name in lower case, with no final dot. Every character but letters, digits, `-`,
// `_` and `*` is an octal escape.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct Name(String);

// A hosted zone's id, without the `/hostedzone/` that Route 53's replies put in front.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct ZoneId(String);

impl Name {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() || text == "@" {
            return Err("give the full name, such as `example.com` for the zone's apex".into());
        }
        let labels = split_into_labels(text)?;
        let mut length = 0;
        let mut spelled = Vec::new();
        for label in &labels {
            if label.is_empty() || label.len() > LONGEST_LABEL_BYTES {
                return Err(format!(
                    "each part between the dots must have 1 to {LONGEST_LABEL_BYTES} characters"
                ));
            }
            length += label.len() + 1;
            spelled.push(spell_label(label));
        }
        if length > LONGEST_NAME_BYTES {
            return Err(format!(
                "a name has at most {LONGEST_NAME_BYTES} characters, its final dot included"
            ));
        }
        Ok(Self(spelled.join(".")))
    }

    /// Returns the name with its final dot, as requests give it.
    pub(super) fn absolute(&self) -> String {
        format!("{}.", self.0)
    }
}

fn split_into_labels(text: &str) -> Result<Vec<Vec<u8>>, String> {
    let (mut labels, mut label) = (Vec::new(), Vec::new());
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'.' => labels.push(std::mem::take(&mut label)),
            b'\\' => label.push(escapes::read(&mut bytes)?),
            _ if byte.is_ascii_graphic() => label.push(byte),
            _ if byte.is_ascii() => {
                return Err("a name cannot hold a space or a line break; remove it".into());
            }
            _ => {
                return Err("write a name that is not ASCII in Punycode, as in `xn--…`".into());
            }
        }
    }
    if !label.is_empty() {
        labels.push(label);
    }
    Ok(labels)
}

fn spell_label(label: &[u8]) -> String {
    let mut spelled = String::new();
    for &byte in label {
        if byte.is_ascii_alphanumeric() || b"-_*".contains(&byte) {
            spelled.push(char::from(byte.to_ascii_lowercase()));
        } else {
            spelled += &escapes::write(byte);
        }
    }
    spelled
}

impl ZoneId {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let id = without_zone_prefix(text);
        // The id goes into a URL's path. Only one that the simulator invents has a `-`.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        if !id.is_empty() && id.bytes().all(is_plain) {
            Ok(Self(id.to_owned()))
        } else {
            Err("give the hosted zone's id, such as `Z0123456789ABC`, and not its name".into())
        }
    }
}

pub(super) fn without_zone_prefix(text: &str) -> &str {
    text.strip_prefix("/hostedzone/")
        .or_else(|| text.strip_prefix("hostedzone/"))
        .unwrap_or(text)
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl TryFrom<String> for ZoneId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for ZoneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_one_spelling() {
        for (written, spelled) in [
            ("WWW.Example.com.", "www.example.com"),
            (r"\052.example.com.", "*.example.com"),
            (r"\101b.example.com", "ab.example.com"),
            ("0/26.2.0.192.in-addr.arpa", r"0\05726.2.0.192.in-addr.arpa"),
            (r"a\.b.example.com", r"a\056b.example.com"),
            (r"ex\344mple.com", r"ex\344mple.com"),
            ("_dmarc.example.com", "_dmarc.example.com"),
        ] {
            assert_eq!(Name::parse(written).unwrap().to_string(), spelled);
            assert_eq!(Name::parse(spelled), Name::parse(written));
        }
    }

    #[test]
    fn a_bad_name_gets_a_fix() {
        for (written, advice) in [
            ("", "full name"),
            ("@", "full name"),
            (".", "1 to 63"),
            ("a..example.com", "1 to 63"),
            (&format!("{}.com", "a".repeat(64)), "1 to 63"),
            (&"abc.".repeat(64), "255"),
            ("example.com\n", "line break"),
            ("bücher.example", "Punycode"),
            (r"a\400.com", "octal"),
            (r"a\09", "octal"),
            ("a\\", "octal"),
        ] {
            let error = Name::parse(written).unwrap_err();
            assert!(error.contains(advice), "{written}: {error}");
        }
    }

    #[test]
    fn a_zone_id_is_one_segment_of_a_path() {
        assert_eq!(ZoneId::parse("/hostedzone/Z1"), ZoneId::parse("Z1"));
        for written in ["", "example.com", "Z1/../Z2", "Z1?x", "/hostedzone/"] {
            assert!(ZoneId::parse(written).is_err(), "{written}");
        }
    }
}

//! What a scalar means, which differs by tool.

use caisson_model::text::octal_and_decimal;
use granit_parser::Tag;
use serde_json::Number;

use super::timestamp::Timestamp;
use crate::data::{Data, Failure, Marks, Note, Outcome, Text, Value, fail, number};
use crate::go_base64::decode_base64;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// A values file has YAML 1.1 booleans, and every number in it is a 64-bit float.
    Helm,
    /// A key of a ConfigMap or Secret is read as by Helm, but no final line break is supplied.
    Flux,
    /// An object that is read back after substitution is read as by Helm, but its integers stay
    /// exact.
    Kubernetes,
    /// In a manifest, only `true` and `false` are booleans, and a bare date or time is rewritten as
    /// RFC 3339.
    Kustomize,
    /// This is how `yamldecode` reads.
    Terraform,
}

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// `yq` writes this tag before each `<<`.
pub(super) fn is_merge_tag(tag: &Tag) -> bool {
    tag.suffix_in_namespace(STANDARD_TAGS).as_deref() == Some("merge")
}

pub(super) fn unknown_tag() -> Failure {
    Failure::new("bad YAML: only the standard tags are allowed")
}

impl Dialect {
    /// Dropping a tag such as CloudFormation's `!Join` would change what the data means.
    pub(super) fn refuses_on_container(self, tag: &Tag) -> bool {
        self == Self::Terraform && tag.suffix_in_namespace(STANDARD_TAGS).is_none()
    }

    pub(super) fn tagged(self, text: &str, tag: &Tag) -> Outcome<Value> {
        let fits: fn(&Data) -> bool = match tag.suffix_in_namespace(STANDARD_TAGS).as_deref() {
            Some("binary") => {
                let bytes = decode_base64(text)?;
                return Ok(if self == Self::Terraform {
                    text.into()
                } else {
                    String::from_utf8_lossy(&bytes).as_ref().into()
                });
            }
            Some("timestamp") if Timestamp::parse(text).is_some() => return self.plain(text),
            Some("timestamp") => |_| false,
            Some("null") => |data| matches!(data, Data::Null),
            Some("bool") => |data| matches!(data, Data::Bool(_)),
            Some("int") => |data| matches!(data, Data::Number(held) if !held.is_f64()),
            Some("float") => |data| matches!(data, Data::Number(_)),
            Some("str") => return Ok(text.into()),
            _ if self == Self::Terraform => return Err(unknown_tag()),
            _ => return Ok(text.into()),
        };
        let value = self.plain(text)?;
        if fits(&value.data) {
            Ok(value)
        } else {
            fail(format!("bad YAML: this is no `!!{}`", tag.suffix()))
        }
    }

    pub(super) fn plain(self, text: &str) -> Outcome<Value> {
        let wordy = self != Self::Kustomize;
        Ok(match text {
            "" | "~" | "null" | "Null" | "NULL" => Value::default(),
            "true" | "True" | "TRUE" => true.into(),
            "false" | "False" | "FALSE" => false.into(),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if wordy => true.into(),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if wordy => false.into(),
            _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
                text.into()
            }
            _ if matches!(text, ".nan" | ".NaN" | ".NAN")
                || matches!(
                    text.strip_prefix(['+', '-']).unwrap_or(text),
                    ".inf" | ".Inf" | ".INF"
                ) =>
            {
                return Err(Failure::new("JSON has no infinity and no NaN")
                    .help("put it in quotes to keep it as text"));
            }
            _ => match (self, Timestamp::parse(text)) {
                (Self::Kustomize, Some(time)) => time.in_full().into(),
                (Self::Terraform, Some(time)) => time.to_the_second().into(),
                _ => match self.number(text) {
                    Some(number) => Value::from(number).marked(&self.leading_zero(text)),
                    None => text.into(),
                },
            },
        })
    }

    /// Manifests get no note, since they are only printed, and as Kubernetes would read them.
    fn leading_zero(self, text: &str) -> Marks {
        match (self, octal_and_decimal(text)) {
            (Self::Helm | Self::Flux, Some(_)) => Marks::note(Note::ReadAsOctal(text.into())),
            (Self::Terraform, Some(_)) => Marks::note(Note::ReadAsDecimal(text.into())),
            _ => Marks::default(),
        }
    }

    fn number(self, text: &str) -> Option<Number> {
        let keeps_underscores = self == Self::Terraform || text.starts_with('.');
        let text = if keeps_underscores {
            text.to_owned()
        } else {
            text.replace('_', "")
        };
        let float = || {
            // Rust reads `inf` and `nan` as numbers, which YAML spells otherwise.
            if text.contains(['n', 'N']) {
                return None;
            }
            number::from_float(text.parse().ok()?)
        };
        // Terraform follows YAML 1.2 here, where a leading zero means nothing.
        let is_decimal =
            self == Self::Terraform && !text.starts_with("0x") && !text.starts_with("0o");
        if is_decimal {
            number::parse(&text)
        } else {
            integer(&text).or_else(float)
        }
    }

    /// Returns what a list or map holds for a value. Helm rounds numbers there to 64-bit floats,
    /// but not in keys.
    pub(super) fn element(self, value: &Value) -> Value {
        match &value.data {
            Data::Number(exact) if matches!(self, Self::Helm | Self::Flux) => {
                let rounded =
                    number::from_float(number::to_float(exact)).unwrap_or_else(|| exact.clone());
                Value::from(rounded).marked(&value.marks)
            }
            _ => value.clone(),
        }
    }

    pub(super) fn key(self, key: &Value) -> Outcome<Text> {
        match &key.data {
            Data::Number(held) if held.is_f64() && self != Self::Terraform => {
                Ok((number::to_float(held) as f32).to_string().into())
            }
            _ => key
                .to_text()
                .map_err(|_| Failure::new(format!("bad YAML: {} cannot be a key", key.kind()))),
        }
    }
}

/// Reads an integer as Go does: `0x`, `0o`, `0b` and a leading zero give the base.
fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, base) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => (&unsigned[2..], 2),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    // `from_str_radix` would take a second sign.
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, base).ok()?);
    Number::from_i128(if text.starts_with('-') { -size } else { size })
}

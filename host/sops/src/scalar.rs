//! The types that SOPS gives to values, and the bytes by which each goes into the MAC.

use caisson_model::Value;
use caisson_syntax::Node;
use serde_json::Number;

use crate::cipher::Plaintext;

pub(crate) enum Scalar {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// A string or a time. SOPS lets a string hold any bytes.
    Text(Vec<u8>),
}

impl Scalar {
    /// Returns `None` if the bytes do not spell a value of their type.
    pub(crate) fn decrypted(Plaintext { bytes, type_name }: Plaintext) -> Option<Self> {
        if matches!(type_name, "str" | "bytes" | "time") {
            return Some(Self::Text(bytes));
        }
        match (type_name, str::from_utf8(&bytes).ok()?) {
            // Up to 3.13.1, SOPS takes every number in a JSON file to be a float.
            ("int" | "float", digits) => {
                number(digits).or_else(|| digits.parse().ok().map(Self::Float))
            }
            ("bool", "True" | "true") => Some(Self::Bool(true)),
            ("bool", "False" | "false") => Some(Self::Bool(false)),
            _ => None,
        }
    }

    /// Reads a value that was left unencrypted, as the YAML library of SOPS reads it.
    pub(crate) fn written(node: &Node) -> Self {
        let Some(spelling) = node.bare_text() else {
            return Self::Text(node.text().unwrap_or_default().into());
        };
        match spelling {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            ".inf" => Self::Float(f64::INFINITY),
            "-.inf" => Self::Float(f64::NEG_INFINITY),
            ".nan" => Self::Float(f64::NAN),
            _ => number(spelling).unwrap_or_else(|| Self::Text(spelling.into())),
        }
    }

    pub(crate) fn bytes_for_mac(&self) -> Vec<u8> {
        match self {
            Self::Null => Vec::new(),
            Self::Bool(true) => "True".into(),
            Self::Bool(false) => "False".into(),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Float(f64::INFINITY) => "+Inf".into(),
            Self::Float(f64::NEG_INFINITY) => "-Inf".into(),
            // Like SOPS, Rust writes the fewest digits that will do, and never an exponent.
            Self::Float(float) => float.to_string().into(),
            Self::Text(bytes) => bytes.clone(),
        }
    }

    /// Returns `None` for what a value cannot hold: infinity, NaN, and bytes that are not UTF-8.
    pub(crate) fn into_value(self) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(flag),
            Self::Integer(integer) => Value::Number(integer.into()),
            Self::Float(float) => Value::Number(Number::from_f64(float)?),
            Self::Text(bytes) => Value::String(String::from_utf8(bytes).ok()?),
        })
    }
}

/// SOPS writes every number in decimal, and puts quotes around a string that would read as one.
fn number(spelling: &str) -> Option<Scalar> {
    // A zero with a sign can only be a float.
    if spelling != "-0"
        && let Ok(integer) = spelling.parse()
    {
        return Some(Scalar::Integer(integer));
    }
    // Rust also reads words such as `inf`, and a checksum such as `12e45678` as infinity.
    let float: f64 = spelling.parse().ok()?;
    float.is_finite().then_some(Scalar::Float(float))
}

//! Writes a JSON value as a query, a form or a multipart body.

use caisson_sdk::{Error, Result, http};
use serde_json::{Map, Value};

use super::field;
use crate::recipe::Encoding;

pub(super) struct Encoded {
    pub content_type: String,
    pub bytes: Vec<u8>,
}

/// Encodes a body. `content_type` replaces the encoding's usual one.
pub(super) fn encode(
    body: &Value,
    encoding: Encoding,
    content_type: Option<&str>,
) -> Result<Option<Encoded>> {
    let fields = || {
        let not_a_map = || Error::invalid("a form is made of named fields, but this body has none");
        body.as_object().ok_or_else(not_a_map)
    };
    let (content_type, text) = match encoding {
        Encoding::None => return Ok(None),
        Encoding::Json => {
            let content_type = content_type.unwrap_or("application/json");
            (content_type.into(), body.to_string())
        }
        Encoding::Form => {
            let content_type = content_type.unwrap_or("application/x-www-form-urlencoded");
            (content_type.into(), form(fields()?))
        }
        Encoding::Multipart => {
            let content_type = content_type.unwrap_or("multipart/form-data");
            let (boundary, text) = multipart(fields()?);
            (format!("{content_type}; boundary={boundary}"), text)
        }
    };
    Ok(Some(Encoded {
        content_type,
        bytes: text.into_bytes(),
    }))
}

/// Returns the names and values that stand for one field of a query or a form.
///
/// A list of scalars repeats its name, which is OpenAPI's default. Anything deeper is written with
/// brackets, as in `rules[0][port]`. Null is an empty value.
pub(super) fn pairs(name: &str, value: &Value) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for value in repeated(value) {
        add_with_brackets(name.into(), value, &mut pairs);
    }
    pairs
}

/// Returns the elements of a list of scalars, or else the value itself.
fn repeated(value: &Value) -> &[Value] {
    match value {
        Value::Array(elements) if elements.iter().all(|it| field::text(it).is_some()) => elements,
        _ => std::slice::from_ref(value),
    }
}

fn add_with_brackets(name: String, value: &Value, pairs: &mut Vec<(String, String)>) {
    match value {
        Value::Object(fields) => {
            for (key, inner) in fields {
                add_with_brackets(format!("{name}[{key}]"), inner, pairs);
            }
        }
        Value::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                add_with_brackets(format!("{name}[{index}]"), element, pairs);
            }
        }
        _ => pairs.push((name, field::text(value).unwrap_or_default())),
    }
}

fn form(fields: &Map<String, Value>) -> String {
    let mut written = Vec::new();
    for (name, value) in fields {
        for (name, value) in pairs(name, value) {
            written.push(format!("{}={}", http::encode(&name), http::encode(&value)));
        }
    }
    written.join("&")
}

/// Returns the boundary and the body. A map, or a list of more than scalars, is a part of JSON.
fn multipart(fields: &Map<String, Value>) -> (String, String) {
    let mut parts = Vec::new();
    for (name, value) in fields {
        // Browsers escape a name so, and servers expect it (RFC 7578).
        let name = name
            .replace('"', "%22")
            .replace('\r', "%0D")
            .replace('\n', "%0A");
        let disposition = format!("Content-Disposition: form-data; name=\"{name}\"");
        for value in repeated(value) {
            parts.push(if value.is_object() || value.is_array() {
                format!("{disposition}\r\nContent-Type: application/json\r\n\r\n{value}")
            } else {
                let text = field::text(value).unwrap_or_default();
                format!("{disposition}\r\n\r\n{text}")
            });
        }
    }
    let mut number = 0_u64;
    let boundary = loop {
        let boundary = format!("caisson-boundary-{number}");
        if !parts.iter().any(|part| part.contains(&boundary)) {
            break boundary;
        }
        number += 1;
    };
    let mut body = String::new();
    for part in parts {
        body += &format!("--{boundary}\r\n{part}\r\n");
    }
    body += &format!("--{boundary}--\r\n");
    (boundary, body)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn encoded(body: &Value, encoding: Encoding) -> (String, String) {
        let encoded = encode(body, encoding, None).unwrap().unwrap();
        let text = String::from_utf8(encoded.bytes).unwrap();
        (encoded.content_type, text)
    }

    #[test]
    fn a_form_repeats_lists_and_nests_with_brackets() {
        let body = json!({
            "a": "x&y=z +é",
            "b": [1, true],
            "c": {"d": ["e"], "f": null},
            "g": [{"h": 1}],
        });
        let (_, text) = encoded(&body, Encoding::Form);
        assert_eq!(
            text.replace("%5B", "[").replace("%5D", "]"),
            "a=x%26y%3Dz%20%2B%C3%A9&b=1&b=true&c[d][0]=e&c[f]=&g[0][h]=1"
        );
        assert!(encode(&json!([1]), Encoding::Form, None).is_err());
    }

    #[test]
    fn no_name_or_value_can_start_another_part() {
        let body = json!({"a\"\r\n": "\r\n--caisson-boundary-0", "b": {"c": 1}});
        let (content_type, text) = encoded(&body, Encoding::Multipart);
        assert_eq!(
            content_type,
            "multipart/form-data; boundary=caisson-boundary-1"
        );
        assert_eq!(
            text,
            "--caisson-boundary-1\r\nContent-Disposition: form-data; name=\"a%22%0D%0A\"\r\n\r\n\
             \r\n--caisson-boundary-0\r\n\
             --caisson-boundary-1\r\nContent-Disposition: form-data; name=\"b\"\r\n\
             Content-Type: application/json\r\n\r\n{\"c\":1}\r\n\
             --caisson-boundary-1--\r\n"
        );
    }
}

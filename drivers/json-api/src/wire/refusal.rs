//! Quotes what a server says when it refuses, without the secrets that it may echo.

use caisson_sdk::Error;
use caisson_sdk::http::{self, Response};
use serde_json::{Map, Value};

use super::field;
use super::reply::without_byte_order_mark;
use crate::recipe::Recipe;

const HIDDEN: &str = "(secret)";
/// A secret that is shorter than this is hidden only as a whole word. Otherwise a PIN of `1` would
/// garble every message.
const SHORT_SECRET: usize = 6;
/// These fields hold the message itself, so their names add nothing.
const MESSAGE_FIELDS: [&str; 6] = ["message", "error", "errors", "detail", "msg", "title"];

/// The texts of an object's secret settings.
pub(super) struct Secrets {
    /// The longest come first, since one may hold another.
    spellings: Vec<String>,
}

impl Secrets {
    pub(super) fn of(recipe: &Recipe, settings: &Map<String, Value>) -> Self {
        let settings = Value::from(settings.clone());
        let mut spellings = Vec::new();
        for (path, _) in recipe.fields.iter().filter(|(_, field)| field.secret) {
            let value = settings.get(path).cloned();
            if let Some(value) = value.or_else(|| field::get(&settings, path)) {
                add_spellings(&value, &mut spellings);
            }
        }
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        Self { spellings }
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let mut hidden = String::new();
        let mut rest = text;
        while let Some(character) = rest.chars().next() {
            let follows_a_word = hidden.ends_with(char::is_alphanumeric);
            let after_secret = self.spellings.iter().find_map(|secret| {
                let after = rest.strip_prefix(secret)?;
                let is_whole_word = !follows_a_word && !after.starts_with(char::is_alphanumeric);
                (secret.len() >= SHORT_SECRET || is_whole_word).then_some(after)
            });
            match after_secret {
                Some(_) => hidden += HIDDEN,
                None => hidden.push(character),
            }
            rest = after_secret.unwrap_or(&rest[character.len_utf8()..]);
        }
        hidden
    }
}

fn add_spellings(value: &Value, spellings: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.values().for_each(|it| add_spellings(it, spellings)),
        Value::Array(elements) => elements.iter().for_each(|it| add_spellings(it, spellings)),
        Value::Number(number) => spellings.push(number.to_string()),
        Value::String(text) => {
            let (quoted, encoded) = (value.to_string(), http::encode(text));
            spellings.extend([
                text.trim().to_owned(),
                quoted[1..quoted.len() - 1].to_owned(),
                encoded.replace("%20", "+"),
                encoded,
            ]);
        }
        Value::Null | Value::Bool(_) => {}
    }
}

/// Returns the error for a reply that is no success.
pub(super) fn error(response: &Response, secrets: &Secrets) -> Error {
    // The secrets go first, since the SDK shortens the text and could cut one in two.
    let quoted = Response {
        status: response.status,
        headers: response.headers.clone(),
        body: secrets.hide(&words_of(response)).into_bytes(),
    };
    match quoted.success() {
        Err(error) => error,
        Ok(response) => response.error(format!("the server answered {}", response.status)),
    }
}

/// Returns what a body says, be it JSON, a proxy's page or plain text.
pub(super) fn words_of(response: &Response) -> String {
    let body = without_byte_order_mark(&response.body);
    if let Ok(json) = serde_json::from_slice(body) {
        return words(&json);
    }
    let text = String::from_utf8_lossy(body);
    page_title(&text).unwrap_or(&text).to_owned()
}

fn page_title(text: &str) -> Option<&str> {
    let (_, rest) = text.trim_start().strip_prefix('<')?.split_once("<title>")?;
    Some(rest.split_once("</title>")?.0)
}

/// Writes JSON as plain words, with the message first. Text loses its escapes, so the host can
/// recognise the secrets that only it knows of.
pub(super) fn words(value: &Value) -> String {
    let mut parts = Vec::new();
    match value {
        Value::Object(fields) => {
            let mut details = Vec::new();
            for (name, inner) in fields {
                let text = words(inner);
                if MESSAGE_FIELDS.contains(&name.as_str()) && !inner.is_boolean() {
                    parts.push(text);
                } else if inner.is_object() && !text.is_empty() {
                    details.push(format!("{name}: ({text})"));
                } else if !text.is_empty() {
                    details.push(format!("{name}: {text}"));
                }
            }
            parts.extend(details);
        }
        Value::Array(elements) => parts.extend(elements.iter().map(words)),
        _ => parts.extend(field::text(value)),
    }
    parts.retain(|part| !part.is_empty());
    let is_plain_list = value.is_array() && !value[0].is_object();
    parts.join(if is_plain_list { ", " } else { "; " })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::recipe::Field;
    use crate::wire::test_server::map;

    fn message(body: &str, password: &str) -> String {
        let mut recipe = Recipe::default();
        let secret = Field {
            secret: true,
            ..Field::default()
        };
        recipe.fields.insert("users[].password".into(), secret);
        let settings = map(json!({"users": [{"password": password}]}));
        let error = error(&Response::new(422, body), &Secrets::of(&recipe, &settings));
        error.message.replace("the server answered 422: ", "")
    }

    #[test]
    fn the_words_of_any_body_are_quoted() {
        for (body, words) in [
            (
                r#"{"code": 7, "message": "no \u003cb\u003e"}"#,
                "no <b>; code: 7",
            ),
            (r#"{"errors": ["a", "b"], "warnings": null}"#, "a, b"),
            (r#"{"name": ["is taken"]}"#, "name: is taken"),
            (
                r#"{"detail": [{"loc": ["body", "size"], "msg": "too big"}]}"#,
                "too big; loc: body, size",
            ),
            ("\u{feff}Conflict\r\n", "Conflict"),
            ("<html><title>Bad Gateway</title><body>...", "Bad Gateway"),
        ] {
            assert_eq!(message(body, ""), words);
        }
    }

    #[test]
    fn an_echoed_secret_is_hidden_however_it_is_spelled() {
        for body in [
            r#"{"message": "bad p\u0026ss \"w\""}"#,
            r#"bad p&ss \"w\""#,
            "bad p%26ss+%22w%22",
            "bad p%26ss%20%22w%22",
        ] {
            assert_eq!(message(body, "p&ss \"w\""), "bad (secret)");
        }
        assert_eq!(message("a bad pin: a", "a"), "(secret) bad pin: (secret)");
        let long = "word ".repeat(200);
        assert_eq!(message(&format!("bad {long}"), &long), "bad (secret)");
    }
}

//! The `json` conditions of a grant or a rule, and the request body that they are held against.

use std::collections::BTreeMap;
use std::fmt;

use caisson_model::text::fits;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap};
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

/// Maps the name of a top-level field to a pattern for its text.
pub(crate) type JsonConditions = BTreeMap<String, String>;

/// The top-level fields of a JSON object, in order and with their repeats.
pub(super) struct JsonBody<'a>(Vec<(String, &'a RawValue)>);

impl<'a> JsonBody<'a> {
    /// Returns nothing unless the body is one JSON object, and the headers tell the server to read
    /// it as that. The same bytes could say something else as a form, or in another encoding.
    pub(super) fn parse(headers: &HeaderMap, body: &'a [u8]) -> Option<Self> {
        if !is_declared_json(headers) {
            return None;
        }
        let mut input = serde_json::Deserializer::from_slice(body);
        let fields = input.deserialize_map(FieldsVisitor).ok()?;
        input.end().ok()?;
        Some(Self(fields))
    }

    /// Counts the fields that some server might take for this one.
    pub(super) fn count(&self, name: &str) -> usize {
        let name = loosely(name);
        self.0
            .iter()
            .filter(|(key, _)| loosely(key) == name)
            .count()
    }

    /// Returns the text of the field that has exactly this name, if it holds a string.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        serde_json::from_str(value.get()).ok()
    }

    /// Returns whether each named field fits its pattern. The caller must also rule out repeats.
    pub(super) fn meets(&self, conditions: &JsonConditions) -> bool {
        conditions
            .iter()
            .all(|(name, pattern)| self.text(name).is_some_and(|text| fits(pattern, &text)))
    }

    /// Returns conditions on the same fields that this body meets, to be suggested to the user.
    pub(super) fn exact_conditions(&self, like: &JsonConditions) -> Option<JsonConditions> {
        const LONGEST_SUGGESTION: usize = 200;
        let mut conditions = JsonConditions::new();
        for (name, pattern) in like {
            let text = self.text(name)?;
            if fits(pattern, &text) {
                conditions.insert(name.clone(), pattern.clone());
            } else if text.len() <= LONGEST_SUGGESTION {
                conditions.insert(name.clone(), text);
            } else {
                return None;
            }
        }
        Some(conditions)
    }

    /// Returns the name of the first field that holds a string.
    pub(super) fn first_text_field(&self) -> Option<&str> {
        let (name, _) = self
            .0
            .iter()
            .find(|(_, value)| value.get().starts_with('"'))?;
        Some(name)
    }
}

/// Returns whether every body that meets `narrower` also meets `wider`.
pub(crate) fn conditions_include(wider: &JsonConditions, narrower: &JsonConditions) -> bool {
    // A `*` in the narrower pattern can be matched only by a `*` in the wider one.
    wider
        .iter()
        .all(|(name, pattern)| narrower.get(name).is_some_and(|other| fits(pattern, other)))
}

fn is_declared_json(headers: &HeaderMap) -> bool {
    let mut content_types = headers.get_all(CONTENT_TYPE).iter();
    let (Some(content_type), None) = (content_types.next(), content_types.next()) else {
        return false;
    };
    let content_type = content_type
        .to_str()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let mut parts = content_type.split(';').map(str::trim);
    let subtype = parts.next().and_then(|it| it.strip_prefix("application/"));
    let subtype = subtype.unwrap_or_default();
    let is_one_word = subtype
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    let is_json =
        subtype == "json" || subtype.ends_with("+json") || subtype.starts_with("x-amz-json-");
    is_one_word
        && is_json
        && parts.all(|parameter| matches!(parameter, "" | "charset=utf-8" | "charset=\"utf-8\""))
        && !headers.contains_key(CONTENT_ENCODING)
}

/// Spells a name so that it equals every name that a lenient server takes for the same. Some ignore
/// letter case, by Unicode's rules, and some ignore the marks between words.
fn loosely(name: &str) -> String {
    let folded = name.to_uppercase().to_lowercase();
    folded.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Keeps repeated keys, which a map would merge.
struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(field) = map.next_entry()? {
            fields.push(field);
        }
        Ok(fields)
    }
}

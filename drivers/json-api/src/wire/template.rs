//! Fills a [`Template`](crate::recipe::Template), and reads the values back out of the result.

use caisson_sdk::{Error, Result, http};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::api::RecipeSource;
use super::field;

enum Piece<'a> {
    Text(String),
    Placeholder { name: &'a str, keeps_slashes: bool },
}

/// Splits a template. A brace that opens or closes nothing is plain text.
fn pieces(template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some(character) = rest.chars().next() {
        let inside = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
        if let Some((name, after)) = inside
            && !name.is_empty()
            && !name.contains('{')
        {
            pieces.push(Piece::Placeholder {
                name: name.strip_prefix('+').unwrap_or(name),
                keeps_slashes: name.starts_with('+'),
            });
            rest = after;
            continue;
        }
        match pieces.last_mut() {
            Some(Piece::Text(text)) => text.push(character),
            _ => pieces.push(Piece::Text(character.into())),
        }
        let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
        rest = &rest[character.len_utf8() + usize::from(is_doubled)..];
    }
    pieces
}

/// Returns the names of the placeholders, in order.
pub fn placeholders(template: &str) -> Vec<String> {
    let mut names = Vec::new();
    for piece in pieces(template) {
        if let Piece::Placeholder { name, .. } = piece {
            names.push(name.to_owned());
        }
    }
    names
}

/// Returns the template that stands for just this text.
pub fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// Fills a template with the values as they are.
pub(super) fn fill_text(
    template: &str,
    settings: &Map<String, Value>,
    id: Option<&str>,
) -> Result<String> {
    let mut filled = String::new();
    for piece in pieces(template) {
        filled += &match piece {
            Piece::Text(text) => text,
            Piece::Placeholder { name, .. } => value_of(name, settings, id)?,
        };
    }
    Ok(filled)
}

/// Fills a template for an id. In every value but the last, `%` and the separator that follows are
/// percent-encoded, so that no two sets of values give the same text.
pub fn fill(template: &str, settings: &Map<String, Value>, id: Option<&str>) -> Result<String> {
    let pieces = pieces(template);
    let mut filled = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        match (piece, &pieces[index + 1..]) {
            (Piece::Text(text), _) => filled += text,
            (Piece::Placeholder { name, .. }, [Piece::Text(separator), _, ..]) => {
                for character in value_of(name, settings, id)?.chars() {
                    if character == '%' || separator.starts_with(character) {
                        for byte in character.to_string().bytes() {
                            filled += &format!("%{byte:02X}");
                        }
                    } else {
                        filled.push(character);
                    }
                }
            }
            (Piece::Placeholder { name, .. }, _) => filled += &value_of(name, settings, id)?,
        }
    }
    Ok(filled)
}

/// Returns the values, as text, with which [`fill`] gives this text.
pub fn parse(template: &str, text: &str) -> Option<Map<String, Value>> {
    let pieces = pieces(template);
    let mut values = Map::new();
    let mut rest = text;
    for (index, piece) in pieces.iter().enumerate() {
        let name = match piece {
            Piece::Text(text) => {
                rest = rest.strip_prefix(text)?;
                continue;
            }
            Piece::Placeholder { name, .. } => *name,
        };
        let (length, is_encoded) = match &pieces[index + 1..] {
            [] => (rest.len(), false),
            [Piece::Text(ending)] => (rest.strip_suffix(ending)?.len(), false),
            [Piece::Text(separator), ..] => (rest.find(separator)?, true),
            [Piece::Placeholder { .. }, ..] => return None,
        };
        let (value, after) = rest.split_at(length);
        let value = if is_encoded {
            percent_decode_str(value).decode_utf8().ok()?
        } else {
            value.into()
        };
        values.insert(name.into(), value.into());
        rest = after;
    }
    rest.is_empty().then_some(values)
}

/// Fills a template for the path and query of a URL. No value can change which route is reached.
pub fn fill_path(
    template: &str,
    settings: &Map<String, Value>,
    id: Option<&str>,
    source: RecipeSource,
) -> Result<String> {
    let mut filled = String::new();
    for piece in pieces(template) {
        match piece {
            Piece::Text(text) => filled += &text,
            Piece::Placeholder {
                name,
                keeps_slashes,
            } => {
                let value = value_of(name, settings, id)?;
                let is_in_query = filled.contains('?');
                let is_safe = match source {
                    RecipeSource::Document => {
                        is_in_query || is_safe_in_a_path(&value, keeps_slashes)
                    }
                    // The stack's author knows whether their server takes an id such as `./data`.
                    RecipeSource::Stack => {
                        let climbs = !is_in_query && value.split(['/', '\\']).any(|it| it == "..");
                        !climbs && !matches!(value.as_str(), "" | "." | "..")
                    }
                };
                if !is_safe {
                    return Err(unsafe_value(name, &value, id));
                }
                let encoded = http::encode(&value);
                if keeps_slashes && !is_in_query {
                    filled += &encoded.replace("%2F", "/");
                } else {
                    filled += &encoded;
                }
            }
        }
    }
    Ok(filled)
}

/// A URL drops an empty or dot segment, and the request would go to the collection or beyond it.
/// Encoded slashes count too, since some servers decode a path before they tidy it.
fn is_safe_in_a_path(value: &str, keeps_slashes: bool) -> bool {
    let has_dot_segment = value
        .split(['/', '\\'])
        .any(|segment| matches!(segment, "." | ".."));
    let has_empty_segment = keeps_slashes && value.split('/').any(str::is_empty);
    !value.is_empty() && !has_dot_segment && !has_empty_segment
}

fn unsafe_value(name: &str, value: &str, id: Option<&str>) -> Error {
    if name == "id" && id.is_some() {
        return Error::invalid(format!("`{value}` cannot be an object's id"));
    }
    Error::invalid(format!(
        "`{name}` goes into a URL, so neither it nor a part between its slashes can be empty, `.` \
         or `..`"
    ))
    .at(name)
}

fn value_of(name: &str, settings: &Map<String, Value>, id: Option<&str>) -> Result<String> {
    if let ("id", Some(id)) = (name, id) {
        return Ok(id.into());
    }
    let nested = || {
        let (top, rest) = name.split_once('.')?;
        field::find(settings.get(top)?, rest)
    };
    let value = settings.get(name).or_else(nested);
    value.and_then(field::text).ok_or_else(|| {
        let message = format!("`{name}` says where the object is, so set it to text or a number");
        Error::invalid(message).at(name)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::wire::test_server::map;

    fn path(template: &str, name: &str) -> Result<String> {
        fill_path(
            template,
            &map(json!({"name": name})),
            Some("7"),
            RecipeSource::Document,
        )
    }

    #[test]
    fn a_value_stays_inside_its_segment() {
        assert_eq!(
            path("/x/{name}/{id}", "a/b?c#d %2F").unwrap(),
            "/x/a%2Fb%3Fc%23d%20%252F/7"
        );
        assert_eq!(path("/x/{+name}", "a/b?%2F").unwrap(), "/x/a/b%3F%252F");
        assert_eq!(path("/x?q={+name}", "../&").unwrap(), "/x?q=..%2F%26");
        assert_eq!(path("/x/{name}", "{id}").unwrap(), "/x/%7Bid%7D");
    }

    #[test]
    fn a_value_that_a_url_would_drop_is_refused() {
        for name in ["", ".", "..", "../a", "a/./b", "a\\.."] {
            let error = path("/x/{name}", name).unwrap_err();
            assert_eq!(error.path, Some("name".into()), "{name}");
        }
        for name in ["", "/a", "a/", "a//b", "a/../b"] {
            assert!(path("/x/{+name}", name).is_err(), "{name}");
        }
        assert!(path("/x/{other}", "a").is_err());
        assert!(fill_path("/x/{id}", &Map::new(), Some(".."), RecipeSource::Stack).is_err());
    }

    #[test]
    fn braces_can_be_plain() {
        let template = format!("{}{{id}}{}", literal("/{a}/{"), literal("}é"));
        assert_eq!(placeholders(&template), ["id"]);
        assert_eq!(path(&template, "").unwrap(), "/{a}/{7}é");
        assert_eq!(path("/a{/{}", "").unwrap(), "/a{/{}");
    }

    #[test]
    fn an_id_gives_back_the_values_that_made_it() {
        for (name, kind, id) in [
            ("www.", "A", "www./A"),
            ("0/25", "a/b", "0%2F25/a/b"),
            ("0%2F25", "%41", "0%252F25/%41"),
        ] {
            let values = map(json!({"name": name, "type": kind}));
            assert_eq!(fill("{name}/{type}", &values, None).unwrap(), id);
            assert_eq!(parse("{name}/{type}", id), Some(values));
        }
        assert_eq!(parse("{+n}/", "a/%2F/"), Some(map(json!({"n": "a/%2F"}))));
        assert_eq!(parse("{name}/{type}", "www."), None);
        assert_eq!(parse("settings", "settings2"), None);
    }
}

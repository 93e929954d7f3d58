//! Picks one of the media types that a body may have.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BodyFormat {
    Json,
    Form,
    Multipart,
    Other,
}

pub(super) const JSON: &str = "application/json";
pub(super) const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const MULTIPART: &str = "multipart/form-data";

/// Returns the format and a rank, of which the lowest is the best.
fn classify(media_type: &str) -> (BodyFormat, u8) {
    let essence = media_type.split(';').next().unwrap_or_default();
    match essence.trim().to_ascii_lowercase().as_str() {
        JSON => (BodyFormat::Json, 0),
        "application/merge-patch+json" => (BodyFormat::Json, 1),
        // This is a list of edits, and not the object's fields.
        "application/json-patch+json" => (BodyFormat::Other, 6),
        other if other.ends_with("+json") || other.ends_with("/json") => (BodyFormat::Json, 2),
        // Spring writes this wherever the code names no media type.
        "*/*" | "application/*" => (BodyFormat::Json, 3),
        FORM => (BodyFormat::Form, 4),
        MULTIPART => (BodyFormat::Multipart, 5),
        _ => (BodyFormat::Other, 6),
    }
}

pub(super) fn format(media_type: &str) -> BodyFormat {
    classify(media_type).0
}

/// Returns the media type to use, and what came with it.
pub(super) fn best<T>(
    offered: impl IntoIterator<Item = (impl AsRef<str>, T)>,
) -> Option<(String, T)> {
    let (name, content) = offered
        .into_iter()
        .min_by_key(|(name, _)| classify(name.as_ref()).1)?;
    let name = name.as_ref();
    let is_range = name.contains('*') && format(name) == BodyFormat::Json;
    Some((if is_range { JSON } else { name }.to_owned(), content))
}

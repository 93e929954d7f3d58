//! From what the user gave to a tree, or to the reason why it is no OpenAPI document.

use caisson_sdk::{Error, Result};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::tree::{MAX_VALUE_DEPTH, Node, Tree, line_and_column, quoted};
use super::{references, yaml};

pub(super) const MAX_BYTES: usize = 64 << 20;

const MAX_VALUE_BYTES: usize = 4 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub(super) fn decode(bytes: Vec<u8>) -> Result<String> {
    check_size(bytes.len())?;
    String::from_utf8(bytes).map_err(|error| {
        let (line, column) = line_and_column(error.as_bytes(), error.utf8_error().valid_up_to());
        Error::invalid(format!(
            "the document is not UTF-8 text, at line {line}, column {column}; if it is \
             compressed or in another encoding, save it as UTF-8"
        ))
    })
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::invalid(format!(
            "the document has {bytes} bytes, and the limit is {} MiB; take out the paths that you \
             do not need",
            MAX_BYTES >> 20
        )));
    }
    Ok(())
}

pub(super) fn read(mut text: String) -> Result<Tree> {
    check_size(text.len())?;
    let marks = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
    text.drain(..marks);

    let content = text.trim_start();
    if content.is_empty() {
        return Err(Error::invalid("the document is empty"));
    }
    if content.starts_with('<') {
        return Err(Error::invalid(format!(
            "the document is HTML or XML, and starts with {}; a login page or a page that shows \
             the API will not do, so give the JSON or YAML that such a page loads",
            quoted(content.lines().next().unwrap_or_default())
        )));
    }

    let tree = if is_meant_as_json(content) {
        check_json(&text)?;
        Tree::from_json(text)?
    } else {
        let converted = yaml::to_json(&text, "the document")?;
        drop(text);
        Tree::from_yaml(converted.json, converted.lines)?
    };
    if let Some(reference) = tree.first_outside_reference() {
        return Err(references::refuse_outside(reference));
    }
    Ok(tree)
}

/// Reads a small YAML or JSON text that a person wrote, such as an overlay.
pub(crate) fn read_yaml(text: &str) -> Result<Value> {
    let converted = yaml::to_json(text.trim_start_matches(BYTE_ORDER_MARK), "the text")?;
    let tree = Tree::from_yaml(converted.json, converted.lines)?;
    let Some(value) = tree.root().to_value(MAX_VALUE_BYTES) else {
        return Err(Error::invalid(format!(
            "the text is over {} MiB, or nests over {MAX_VALUE_DEPTH} levels deep",
            MAX_VALUE_BYTES >> 20
        )));
    };
    if let Some(key) = tree.root().first_repeated_key() {
        return Err(Error::invalid(format!(
            "the key {} is there twice, at {}; join the two",
            quoted(&key.text()),
            tree.line(key.offset).unwrap_or_default()
        )));
    }
    Ok(value)
}

/// Broken JSON is often valid YAML that means something else, so it is never tried as that.
fn is_meant_as_json(content: &str) -> bool {
    let Some(inside) = content.strip_prefix('{') else {
        return content.starts_with("//") || content.starts_with("/*");
    };
    let is_only_yaml = |first: char| first.is_ascii_alphabetic() || "'#".contains(first);
    !inside.trim_start().starts_with(is_only_yaml)
}

fn check_json(text: &str) -> Result<()> {
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else {
        return Ok(());
    };
    let (line, column) = (error.line(), error.column());
    let message = error.to_string();
    let reason = message.trim_end_matches(&format!(" at line {line} column {column}"));
    let line_start: usize = text
        .split_inclusive('\n')
        .take(line.saturating_sub(1))
        .map(str::len)
        .sum();
    let (before, rest) =
        text.split_at(text.floor_char_boundary(line_start + column.saturating_sub(1)));
    let advice = if error.is_eof() {
        "; it seems to be cut short, so get it again"
    } else if rest.starts_with('/') {
        "; JSON has no comments"
    } else if rest.starts_with(['}', ']']) && before.trim_end().ends_with(',') {
        "; take out the comma before the bracket"
    } else {
        ""
    };
    Err(Error::invalid(format!(
        "the document is not valid JSON, at line {line}, column {column}: {reason}{advice}"
    )))
}

pub(super) fn check_version(root: Node) -> Result<()> {
    let keys = ["openapi", "swagger", "swaggerVersion"];
    let Some(node) = keys.iter().find_map(|key| root.get(key)) else {
        return Err(not_a_document(root));
    };
    let version = node.text();
    let mut numbers = version.split('.');
    let (major, minor) = (numbers.next(), numbers.next().unwrap_or("0"));
    if !matches!(
        (major, minor),
        (Some("2"), "0") | (Some("3"), "0" | "1" | "2")
    ) {
        return Err(node.error(format!(
            "the version {} is not supported; convert the document to Swagger 2.0, or to OpenAPI \
             3.0 or 3.1",
            quoted(&version)
        )));
    }
    // Since 3.1, a document may do without paths.
    if minor == "0" && root.get("paths").is_none() {
        return Err(Error::invalid(
            "the document has no `paths` at its top level; check that it is whole",
        ));
    }
    Ok(())
}

/// Names only keys, since what was given by mistake may hold secrets.
fn not_a_document(root: Node) -> Error {
    let members = root.members();
    let found = if members.is_empty() {
        "give the document's text, as `${file(\"openapi.json\")}` does, or its URL".to_owned()
    } else {
        let keys: Vec<_> = members.iter().take(5).map(|(key, _)| quoted(key)).collect();
        format!("its first keys are {}", keys.join(", "))
    };
    Error::invalid(format!(
        "this is no OpenAPI document, since it has no `openapi` or `swagger` at its top level; \
         {found}"
    ))
}

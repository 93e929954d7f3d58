//! Reads PEM text as people really pass it around.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caisson_sdk::{Diff, Draft, Result};
use serde::de::DeserializeOwned;

use crate::errors::{invalid, path_of};

const DASHES: &str = "-----";
const BEGIN: &str = "-----BEGIN ";
/// Every PEM text starts like this once it has been encoded in base64 as a whole.
const BEGIN_IN_BASE64: &str = "LS0tLS1CRUdJTi";
const FILE_ENDINGS: [&str; 6] = [".pem", ".key", ".crt", ".cer", ".csr", ".der"];
const LONGEST_PLACEHOLDER: usize = 40;

#[derive(PartialEq)]
pub(crate) struct Block {
    pub(crate) label: String,
    pub(crate) der: Vec<u8>,
}

/// Returns the blocks of a text, of which there is at least one. Text around them is skipped, and
/// so is white space inside them.
pub(crate) fn read(field: &str, text: &str) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    let mut rest = text;
    while let Some((_, after_begin)) = rest.split_once(BEGIN) {
        let cut_short = || invalid(field, "has a PEM block with no end, so it was cut short");
        let (label, after_label) = after_begin.split_once(DASHES).ok_or_else(cut_short)?;
        let end = format!("{DASHES}END {label}{DASHES}");
        let (body, after_end) = after_label.split_once(&end).ok_or_else(cut_short)?;
        if label.starts_with("ENCRYPTED") || body.contains(",ENCRYPTED") {
            let problem = "is encrypted with a passphrase; decrypt it with `openssl pkey`, and \
                           pass it as a secret";
            return Err(invalid(field, problem));
        }
        let Some(der) = decode_body(body) else {
            return Err(invalid(
                field,
                "has a damaged PEM block, which is not base64",
            ));
        };
        let label = label.to_owned();
        blocks.push(Block { label, der });
        rest = after_end;
    }
    if blocks.is_empty() {
        return Err(invalid(field, why_not_pem(text.trim())));
    }
    Ok(blocks)
}

fn decode_body(body: &str) -> Option<Vec<u8>> {
    // A variable often holds its line breaks as escapes. Base64 has no backslash of its own.
    let mut digits = body.replace("\\n", "").replace("\\r", "");
    digits.retain(|character| !character.is_whitespace());
    BASE64_STANDARD.decode(digits).ok()
}

fn why_not_pem(text: &str) -> &'static str {
    if text.is_empty() {
        "is empty, but must be PEM text"
    } else if text.starts_with(BEGIN_IN_BASE64) {
        "is PEM text that was encoded in base64; pass it through `base64decode`"
    } else if is_file_name(text) {
        "must be the PEM text itself, and not a file's name; read the file with `file`"
    } else {
        "is not PEM text; `openssl` can convert DER and PKCS#12 files to PEM"
    }
}

fn is_file_name(text: &str) -> bool {
    FILE_ENDINGS.iter().any(|ending| text.ends_with(ending))
}

/// Returns whether the text is a short word that stands in for PEM.
///
/// The simulator and `caisson test` invent such words for outputs and secrets, and call only
/// `diff`. So `diff` must let them pass. A real create or update refuses them.
pub(crate) fn is_placeholder(text: &str) -> bool {
    (1..=LONGEST_PLACEHOLDER).contains(&text.trim().len())
        && !text.contains(DASHES)
        && !is_file_name(text.trim())
}

/// Reads a config with a placeholder in each of these fields that is unknown, so that a first plan
/// can check the rest before any key exists. Returns `None` if something else is unknown.
pub(crate) fn config_with_placeholders<T: DeserializeOwned>(
    fields: &[&str],
    config: &Draft,
) -> Result<Option<T>> {
    if config.unknown().is_empty() {
        return config.complete();
    }
    let mut json = config.json().clone();
    for path in config.unknown() {
        let is_pem = fields.iter().any(|field| path_of(field) == *path);
        match path.find_mut(&mut json) {
            Some(value) if is_pem => *value = "unknown".into(),
            _ => return Ok(None),
        }
    }
    Ok(serde_json::from_value(json).ok())
}

/// Returns whether two texts hold the same blocks, however they are laid out.
pub(crate) fn is_same(one: &str, other: &str) -> bool {
    if one == other {
        return true;
    }
    match (read("", one), read("", other)) {
        (Ok(one), Ok(other)) => one == other,
        _ => false,
    }
}

/// One file often holds both a certificate and its key, and a plan would show it whole.
pub(crate) fn hide_fields_with_keys(fields: &[&str], config: &Draft, diff: &mut Diff) {
    for field in fields {
        let path = path_of(field);
        let text = path.find(config.json()).and_then(|value| value.as_str());
        if text.is_some_and(|text| text.contains("PRIVATE KEY")) {
            diff.secret_config.push(path);
        }
    }
}

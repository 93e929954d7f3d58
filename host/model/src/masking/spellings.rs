//! The ways in which a whole secret is commonly written.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The encodings of anything shorter turn up by chance.
pub(super) const SHORTEST_ENCODED: usize = 6;

/// The characters that an HTML form escapes.
const FORM_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'*')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_');
/// The characters that RFC 3986 does not leave unreserved.
const URL_ESCAPED: &AsciiSet = &FORM_ESCAPED.add(b'*').remove(b'~');
/// The characters that JavaScript's `encodeURIComponent` escapes.
const COMPONENT_ESCAPED: &AsciiSet = &FORM_ESCAPED
    .remove(b'~')
    .remove(b'!')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// Returns the spellings in which servers commonly repeat a secret. Several may be the same.
pub(super) fn common_spellings(secret: &str) -> Vec<String> {
    let json = json_escaped(secret);
    let php_json = json.replace('/', "\\/");
    let go_json = json
        .replace('&', "\\u0026")
        .replace('<', "\\u003c")
        .replace('>', "\\u003e");
    let html = secret
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;");

    let mut spellings = vec![secret.to_owned(), json, php_json, go_json, html];
    for escaped in [FORM_ESCAPED, URL_ESCAPED, COMPONENT_ESCAPED] {
        let url = utf8_percent_encode(secret, escaped).to_string();
        spellings.push(url.replace("%20", "+"));
        spellings.push(url);
    }
    if secret.len() >= SHORTEST_ENCODED {
        spellings.extend(base64_digits(secret.as_bytes()));
    }
    spellings
}

/// Returns the text as it stands between the quotes of a JSON string.
pub(super) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Returns the digits by which a secret shows in a longer base64 text.
///
/// Base64 works on groups of three bytes, so the secret starts at one of three offsets in a group.
/// The digits at either end also depend on its neighbours, and are left out.
pub(super) fn base64_digits(secret: &[u8]) -> Vec<String> {
    let mut spellings = Vec::new();
    for offset in 0..3 {
        let shifted = [&[0; 2][..offset], secret].concat();
        let own_digits = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            spellings.push(alphabet.encode(&shifted)[own_digits.clone()].to_owned());
        }
    }
    spellings
}

//! Recognises by their content the files that must not be published, whatever they are called.

use caisson_model::text::decode;
use caisson_state::ExportedState;

/// This much of a file's start tells whether it is state.
pub(super) const OPENING_BYTES: usize = 64;
const STATE_SIGNATURES: [&[u8]; 2] = [b"SQLite format 3\0", b"caisson plan\n"];

/// Returns whether a file that starts like this is a state, an export of one, or a saved plan.
pub(super) fn is_state(opening: &[u8]) -> bool {
    let mut signatures = STATE_SIGNATURES.iter();
    signatures.any(|signature| opening.starts_with(signature)) || ExportedState::starts(opening)
}

/// Returns whether the file holds a PEM or age private key. A mere mention of one, as in a
/// template or a manual, has no long run of base64 after it.
pub(super) fn holds_private_key(bytes: &[u8]) -> bool {
    const SHORTEST_KEY: usize = 40;
    const MOST_BYTES_BEFORE_KEY: usize = 200;
    let text = decode(bytes.to_vec()).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
    for marker in [
        "PRIVATE KEY-----",
        "PRIVATE KEY BLOCK-----",
        "AGE-SECRET-KEY-",
    ] {
        for after in text.split(marker).skip(1) {
            let near = &after[..after.floor_char_boundary(MOST_BYTES_BEFORE_KEY)];
            let body = near.split("-----").next().unwrap_or_default();
            let mut runs = body.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
            if runs.any(|run| run.len() >= SHORTEST_KEY) {
                return true;
            }
        }
    }
    false
}

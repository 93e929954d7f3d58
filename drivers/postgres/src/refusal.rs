//! Turns the server's error messages into the driver's.
//!
//! The host masks each secret that it knows, also where the server has doubled its quotes. So the
//! server's words are passed on as they are, unless they hold a secret that only this driver knows.

use caisson_sdk::{Error, ErrorKind};
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{ErrorFields, ErrorResponseBody, NoticeResponseBody};

pub(crate) const NO_SUCH_DATABASE: &str = "3D000";
pub(crate) const OBJECT_IN_USE: &str = "55006";
/// PgBouncer gives this code to every error of its own.
pub(crate) const PROTOCOL_VIOLATION: &str = "08P01";

const SCRAM_VERIFIER_START: &str = "SCRAM-SHA-256$";

pub(crate) struct Refusal {
    /// This is the SQLSTATE.
    pub(crate) code: String,
    /// The error ends the session. Any other fails only the statement and its transaction.
    pub(crate) is_fatal: bool,
    pub(crate) error: Error,
}

impl Refusal {
    /// Takes the message, the detail and the hint. The other fields may quote the statement.
    pub(crate) fn read(body: &ErrorResponseBody) -> Self {
        let field = |tag| find_field(body.fields(), tag);
        let (code, message) = (field(b'C'), field(b'M'));
        let kind = kind_of(&code, &message);
        let mut parts = Vec::new();
        for text in [message, field(b'D'), field(b'H')] {
            if holds_password_verifier(&text) {
                parts.push(format!(
                    "(a part of error {code} is left out, as it may hold a secret; see the \
                     server's log)"
                ));
            } else if !text.is_empty() {
                parts.push(text);
            }
        }
        parts.dedup();
        Self {
            code,
            is_fatal: field(b'V') != "ERROR",
            error: Error::new(kind, parts.join("; ")),
        }
    }
}

/// Adds what the user can do about an error.
pub(crate) fn advise(mut error: Error, advice: &str) -> Error {
    let separator = if error.message.ends_with('.') {
        " "
    } else {
        ". "
    };
    error.message = format!("{}{separator}{advice}", error.message);
    error
}

/// Adds advice to the error of a statement that names an object's new owner.
pub(crate) fn advise_on_owner(error: Error) -> Error {
    if error.kind != ErrorKind::Forbidden {
        return error;
    }
    advise(
        error,
        "To give an object to a role, the login must belong to that role: GRANT the_role TO \
         CURRENT_USER",
    )
}

/// This driver makes the verifier from the password, so the host cannot know it.
fn holds_password_verifier(text: &str) -> bool {
    text.contains(SCRAM_VERIFIER_START)
}

/// Two changes to one catalog row at once get the code of an internal error, and have none of their
/// own. So only the words can tell that another try may succeed.
fn is_worded_as_concurrent_change(message: &str) -> bool {
    message.contains("tuple concurrently")
}

fn kind_of(code: &str, message: &str) -> ErrorKind {
    let class = code.get(..2).unwrap_or_default();
    match (class, code) {
        ("28", _) => ErrorKind::Unauthorized,
        (_, "42501") => ErrorKind::Forbidden,
        (_, "42710" | "42P04" | "42P06" | "23505") => ErrorKind::AlreadyExists,
        ("08" | "40" | "57", _) | (_, "53300" | "55P03") => ErrorKind::Transient,
        (_, "XX000") if is_worded_as_concurrent_change(message) => ErrorKind::Transient,
        ("22" | "3D" | "3F" | "42", _) => ErrorKind::Invalid,
        _ => ErrorKind::Other,
    }
}

/// Returns the function of the server's code that sent a notice. Unlike the notice's words, that
/// does not depend on the server's language.
pub(crate) fn notice_source(body: &NoticeResponseBody) -> String {
    find_field(body.fields(), b'R')
}

fn find_field(mut fields: ErrorFields<'_>, tag: u8) -> String {
    let found = fields.find(|field| Ok(field.type_() == tag)).ok().flatten();
    found
        .map(|field| String::from_utf8_lossy(field.value_bytes()).into_owned())
        .unwrap_or_default()
}

//! What Cloud Control's errors mean. They come as replies to requests, and as the ends of
//! operations, with nearly the same codes.

use std::time::Duration;

use caisson_sdk::http::Response;
use caisson_sdk::{Error, ErrorKind, Path};

use super::schema::TypeSchema;
use crate::failure::{Failure, json_complaint, kind_of_code};

/// How long to leave an object alone while another operation is working on it. An error that names
/// a delay is tried again for as long as a throttled one, where others get only a few tries.
const BUSY_DELAY: Duration = Duration::from_secs(2);

/// A role, or a change to its policies, takes some seconds to reach the other services. Each of
/// them has its own words for that, and no code. These are in lower case.
const WORDS_OF_A_NEW_ROLE: [&str; 12] = [
    "cannot be assumed",
    "could not assume",
    "unable to assume",
    "not authorized to assume",
    "not authorized to perform: sts:assumerole",
    "execution role does not have permissions",
    "execution role you provide must allow",
    "invalid iam instance profile",
    "invalid principal",
    "invalidarnexception",
    "role arn value is invalid",
    "give the required permissions to the role",
];

/// Reads a reply whose status is not 2xx.
pub(super) fn refusal(schema: &TypeSchema, action: &str, response: &Response) -> Failure {
    let status = response.status;
    let Some((code, words)) = json_complaint(response) else {
        // The page of a proxy says nothing of any object, and may repeat the request.
        let mut error = response.error(format!(
            "{action}: the server answered {status}, and not with an error in AWS's form"
        ));
        if matches!(
            error.kind,
            ErrorKind::NotFound | ErrorKind::AlreadyExists | ErrorKind::Invalid
        ) {
            error.kind = ErrorKind::Other;
        }
        return Failure {
            status,
            ..error.into()
        };
    };

    let mut error = explain(schema, &code, &words).context(action);
    if error.kind == ErrorKind::Other && (status >= 500 || status == 429) {
        error.kind = response.error("").kind;
    }
    // Only a delete has a use for this kind. From any other call the host would take it to say that
    // the object is gone, and the caller decides that from the code.
    if error.kind == ErrorKind::NotFound && action != "DeleteResource" {
        error.kind = ErrorKind::Other;
    }
    error.retry_after = response.retry_after();
    if matches!(
        short_code(&code),
        "ConcurrentOperation" | "ResourceConflict"
    ) {
        error.retry_after.get_or_insert(BUSY_DELAY);
    }
    if short_code(&code) == "ClientTokenConflict" {
        // An earlier request with this token did arrive, and nothing tells what it made.
        error = error.after_a_change();
    } else if (400..500).contains(&status) && status != 408 {
        error = error.changed_nothing();
    }
    Failure {
        error,
        status,
        code: code.into(),
        words: words.into(),
    }
}

/// Makes an error with AWS's code and words, the kind that they mean, the field that they blame,
/// and any advice. It says nothing of the effect.
pub(super) fn explain(schema: &TypeSchema, code: &str, words: &str) -> Error {
    let kind = kind_of(code, words);
    let mut message = format!("{code}: {}", words.trim_end_matches(['.', ' ', '\n']));
    if let Some(advice) = advice(schema, short_code(code), kind) {
        message = format!("{message}; {advice}");
    }
    let mut error = Error::new(kind, message);
    if kind == ErrorKind::Invalid {
        error.path = blamed_field(schema, words);
    }
    error
}

/// Returns whether a handler with this code turned the request down, as opposed to breaking off.
pub(super) fn is_plain_refusal(code: &str) -> bool {
    matches!(
        short_code(code),
        "AccessDenied"
            | "AlreadyExists"
            | "InvalidCredentials"
            | "InvalidRequest"
            | "NotFound"
            | "NotUpdatable"
            | "ResourceConflict"
            | "ServiceLimitExceeded"
            | "Throttling"
            | "UnauthorizedTaggingOperation"
    )
}

/// What a handler's words add to its code. Handlers pass on the errors of their services under
/// whichever code their authors chose. So these say whether another try may help, and never prove
/// what the handler did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Hint {
    NameIsTaken,
    RoleIsNew,
    Throttled,
}

pub(super) fn hint_in(words: &str) -> Option<Hint> {
    let words = words.to_lowercase();
    if words.contains("already exist") {
        Some(Hint::NameIsTaken)
    } else if words.contains("rate exceeded") || words.contains("request limit exceeded") {
        Some(Hint::Throttled)
    } else if WORDS_OF_A_NEW_ROLE.iter().any(|it| words.contains(it)) {
        Some(Hint::RoleIsNew)
    } else {
        None
    }
}

/// A reply says `ThrottlingException` where an event says `Throttling`.
fn short_code(code: &str) -> &str {
    code.strip_suffix("Exception").unwrap_or(code)
}

fn kind_of(code: &str, words: &str) -> ErrorKind {
    // These two say whether an object exists, and the words may quote any name.
    let is_about_existence = matches!(short_code(code), "AlreadyExists" | "ResourceNotFound");
    if hint_in(words) == Some(Hint::Throttled) && !is_about_existence {
        return ErrorKind::RateLimited;
    }
    match short_code(code) {
        "NotFound" | "ResourceNotFound" => ErrorKind::NotFound,
        "AlreadyExists" => ErrorKind::AlreadyExists,
        "AccessDenied" | "UnauthorizedTaggingOperation" => ErrorKind::Forbidden,
        "InvalidCredentials" => ErrorKind::Unauthorized,
        "InvalidRequest" | "NotUpdatable" | "Validation" => ErrorKind::Invalid,
        "ConcurrentOperation" | "NetworkFailure" | "ResourceConflict" | "ServiceInternalError" => {
            ErrorKind::Transient
        }
        _ => kind_of_code(code).unwrap_or(ErrorKind::Other),
    }
}

fn advice(schema: &TypeSchema, short_code: &str, kind: ErrorKind) -> Option<String> {
    let name = schema.name();
    Some(match short_code {
        _ if kind == ErrorKind::Forbidden => {
            format!("`caisson types aws.{name}` lists the IAM actions that the type needs")
        }
        "NotUpdatable" => "AWS cannot make this change in place, and the object was not replaced; \
             undo the change, or apply with `--replace` and this resource's address"
            .to_owned(),
        "ClientTokenConflict" => "an earlier try reached AWS with other properties, perhaps from \
             another version of the driver, so its object may exist; look for it, and import it"
            .to_owned(),
        "TypeNotFound" => format!("this region or account does not offer `{name}`"),
        "AlreadyExists" | "ResourceConflict" if schema.deletes_before_create => {
            "an object of this type cannot exist beside the one that it replaces, so \
             `createBeforeDestroy` does not work for it"
                .to_owned()
        }
        _ => return None,
    })
}

/// Finds the first property that the words point to, as in `#/Tags/0/Key: expected …` or
/// `[/properties/QueueName]`.
fn blamed_field(schema: &TypeSchema, words: &str) -> Option<Path> {
    let (_, rest) = words
        .split_once("#/")
        .or_else(|| words.split_once("/properties/"))?;
    let is_in_pointer = |character: char| character.is_ascii_alphanumeric() || character == '/';
    let pointer = rest.split(|character| !is_in_pointer(character)).next()?;
    let (mut path, mut place) = (Path::root(), schema.root());
    for segment in pointer.split('/') {
        if let Ok(index) = segment.parse() {
            (path, place) = (path.index(index), place.items());
        } else if place.field_names().any(|name| name == segment) {
            (path, place) = (path.key(segment), place.field(segment));
        } else {
            break;
        }
    }
    (path != Path::root()).then_some(path)
}

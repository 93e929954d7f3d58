//! All that the driver reads from the words of the API server's messages.
//!
//! Each function here answers a question for which a `Status` has no code, reason or field. None of
//! the answers can bring about a replacement by itself: `replacement` lists what else it takes.

/// The server opens its answer with one of these if it cannot decode a manifest.
const DECODING_OPENINGS: [&str; 2] = [
    "failed to create typed patch object",
    "failed to convert new object",
];

/// The reasons for a 403 that its message can show.
pub(crate) enum Forbidden {
    NoRightToPatch,
    MissingRight,
    QuotaExceeded,
    QuotaRuleBroken,
    Unrecognised,
}

/// A webhook can send any `Status` at all. Only this opening, which the server adds, gives it away.
pub(crate) fn is_from_webhook(message: &str) -> bool {
    message.starts_with("admission webhook \"")
}

/// Authorization, quotas and admission plugins all answer 403 with the same reason and no causes.
pub(crate) fn why_forbidden(message: &str) -> Forbidden {
    let detail = message.split_once(" is forbidden: ").unwrap_or_default().1;
    if detail.starts_with("User \"") && detail.contains("\" cannot patch resource ") {
        Forbidden::NoRightToPatch
    } else if detail.starts_with("User \"") || detail.starts_with("user \"") {
        Forbidden::MissingRight
    } else if detail.starts_with("exceeded quota: ")
        || detail.starts_with("status unknown for quota: ")
    {
        Forbidden::QuotaExceeded
    } else if detail.starts_with("failed quota: ") {
        Forbidden::QuotaRuleBroken
    } else {
        Forbidden::Unrecognised
    }
}

/// Returns why a manifest could not be decoded, if that is what the message says. The status is a
/// bare 500, as for an outage.
///
/// The values that the server quotes are left out, because one may be a Secret's.
pub(crate) fn decoding_problem(message: &str) -> Option<String> {
    let (_, rest) = DECODING_OPENINGS
        .iter()
        .find_map(|opening| message.split_once(opening))?;
    let (_, details) = rest.split_once(": ")?;
    let mut problems = Vec::new();
    for line in details.trim_start_matches("errors:").trim().lines() {
        let mut problem = line
            .split(", got ")
            .next()
            .unwrap_or_default()
            .trim()
            .to_owned();
        if problem.ends_with("expected string") {
            problem += " (put it in quotes)";
        }
        problems.push(problem);
    }
    Some(problems.join("; "))
}

/// An address or a port that is taken has the same field and reason as one that is out of range.
pub(crate) fn is_already_allocated(cause_message: &str) -> bool {
    cause_message.ends_with("already allocated")
}

/// The cause of a conflict has the field in its structure, but the manager only in its message.
pub(crate) fn conflicting_manager(cause_message: &str) -> &str {
    cause_message.split('"').nth(1).unwrap_or_default()
}

/// Only the message of a conflict says that the manager wrote through a subresource like `scale`.
pub(crate) fn is_held_through_subresource(cause_message: &str) -> bool {
    cause_message.contains("subresource")
}

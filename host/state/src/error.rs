//! Why state could not be read or written. No message holds a key, a password or a stored value.

use crate::constants::{FORMAT, STATE_PLACE_START};
use crate::history::Holder;
use crate::transfer::Transfer;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("invalid state location: {0}")]
    Location(String),
    /// The store cannot be used just now, as when the disk is full, a permission is missing or the
    /// server is down.
    #[error("cannot {action} {place}: {reason}")]
    Unavailable {
        action: &'static str,
        place: String,
        reason: String,
    },
    #[error(
        "{place} is truncated or damaged: {reason}. It was left as it is; restore it from a \
         backup{}",
        advice_before_import(place)
    )]
    Damaged { place: String, reason: String },
    #[error(
        "{place} has format {found}, which is newer than this release reads ({FORMAT}); upgrade \
         Caisson"
    )]
    NewerFormat { place: String, found: u64 },
    #[error(
        "{place} holds `{field}`, which this release does not know and would lose; upgrade Caisson"
    )]
    UnknownField { place: String, field: String },
    #[error(
        "the lease on stack {stack} is held by {}",
        holder_and_advice(holder.as_deref())
    )]
    Held {
        stack: String,
        holder: Option<Box<Holder>>,
    },
    #[error("the lease on the state was lost ({0}), so this run may write no more")]
    LeaseLost(String),
    #[error(
        "the stack's name changed from `{old}` to `{new}`, but its resources are recorded under \
         `{old}`. Change `name` back, or carry the state over with: caisson state move \
         --from-name {old}{}",
        environment.as_ref().map_or(String::new(), |name| format!(" --env {name}"))
    )]
    Renamed {
        old: String,
        new: String,
        environment: Option<String>,
    },
    #[error(
        "{place} is sealed with key {id}, but there is no key: set CAISSON_KEY, or restore \
         .caisson/key"
    )]
    MissingKey { place: String, id: String },
    #[error(
        "wrong key: {place} is sealed with key {id}, but {origin} holds key {held}. Put the right \
         key there"
    )]
    WrongKey {
        place: String,
        id: String,
        origin: String,
        held: String,
    },
    #[error(
        "{origin} is not a valid key: it must be 32 bytes in base64, as made by `openssl rand \
         -base64 32`"
    )]
    InvalidKey { origin: String },
    #[error(
        "state in PostgreSQL or S3 needs a key that the whole team shares: \
         set CAISSON_KEY to 32 bytes in base64, as made by `openssl rand -base64 32`"
    )]
    KeyNeeded,
    /// Records are moving to or from another stack, which may have them too.
    #[error("{0}")]
    UnfinishedTransfer(Box<Transfer>),
    /// The request makes no sense for this state. The text says why, and what to do.
    #[error("{0}")]
    Refused(String),
}

/// An import reads the state that it is to replace, and so meets the same damage.
fn advice_before_import(place: &str) -> &'static str {
    // Any other place is a file, such as an export.
    let Some(store) = place.strip_prefix(STATE_PLACE_START) else {
        return "";
    };
    if store.starts_with("s3://") {
        ". Before you import an export, delete all of this stack's folder in the bucket"
    } else if store.starts_with("postgres") && store.contains("://") {
        ""
    } else {
        ". Before you import an export, move the file aside"
    }
}

fn holder_and_advice(holder: Option<&Holder>) -> String {
    const ADVICE: &str = "Try again when that run has ended";
    let Some(holder) = holder else {
        return format!("another run. {ADVICE}");
    };
    match holder.expires_in {
        Some(time) => format!(
            "{holder}. {ADVICE}; if it was killed, its lease can be taken over in {} s. \
             `--lease-wait 5m` waits for either",
            time.as_secs()
        ),
        None => format!("{holder}. {ADVICE}; a lease dies with its process"),
    }
}

impl Error {
    pub(crate) fn damaged(place: &str, reason: impl ToString) -> Self {
        Self::Damaged {
            place: place.to_owned(),
            reason: reason.to_string(),
        }
    }

    pub(crate) fn unavailable(
        action: &'static str,
        place: impl ToString,
        reason: impl ToString,
    ) -> Self {
        Self::Unavailable {
            action,
            place: place.to_string(),
            reason: reason.to_string(),
        }
    }
}

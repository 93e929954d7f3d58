//! Works out what a failed mutation may have done, from what it sent and what the driver says.

use caisson_model::contract::{ErrorKind, Outcome};
use reqwest::StatusCode;

/// What the running call has sent that could change something.
#[derive(Default)]
pub(crate) struct Writes {
    /// This is the most that the call's HTTP requests may have done.
    pub(super) http: Outcome,
    /// The call sent something that the host cannot judge: TCP traffic, or a request under an
    /// `httpRead` rule.
    pub(super) has_unjudged: bool,
}

/// What a driver's error says about the object, if it says anything.
#[derive(Clone, Copy)]
pub(crate) enum DeclaredEffect {
    Unchanged,
    Changed,
}

impl Writes {
    /// Returns what a create, update, replace or delete that failed may have done.
    pub(super) fn outcome_of_failure(
        &self,
        kind: ErrorKind,
        declared: Option<DeclaredEffect>,
        can_write_files: bool,
    ) -> Outcome {
        let http = self.http;
        let has_unjudged = self.has_unjudged || can_write_files;
        match (declared, kind) {
            // A driver that crashed or ignored a denial is not taken at its word.
            (Some(DeclaredEffect::Unchanged), kind) if kind != ErrorKind::Crashed => {
                Outcome::Unchanged
            }
            // The connection may have been cut while the server was working.
            (_, ErrorKind::Transient | ErrorKind::Crashed) if has_unjudged => {
                Outcome::PossiblyUnderWay
            }
            (Some(DeclaredEffect::Changed), _) => http.max(Outcome::PossiblyChanged),
            // A crash can come after something that the host did not see as a write.
            (_, ErrorKind::Crashed) => http.max(Outcome::PossiblyChanged),
            // `Other` is what `?` makes of any error, so unlike a kind that was chosen it vouches
            // for nothing.
            (_, ErrorKind::Other) if has_unjudged => http.max(Outcome::PossiblyChanged),
            _ => http,
        }
    }
}

/// Returns what a request that could write may have done, given the status of its reply.
pub(super) fn outcome_of(status: StatusCode) -> Outcome {
    match status.as_u16() {
        // A proxy gives these two when it has stopped waiting, which the server behind it may not
        // have.
        408 | 499 => Outcome::PossiblyUnderWay,
        301 | 307 | 308 | 400..=499 | 501 => Outcome::Unchanged,
        202 | 500.. => Outcome::PossiblyUnderWay,
        _ => Outcome::PossiblyChanged,
    }
}

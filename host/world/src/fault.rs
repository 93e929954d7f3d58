//! The ways in which the user can make a call go wrong.

use caisson_model::Address;
use caisson_model::records::Mutation;
use serde::Deserialize;

/// A fault strikes once, at the first call that it matches.
#[derive(Debug, Clone, Deserialize)]
pub struct Fault {
    resource: Address,
    /// This picks one half of a replace. Without it, any call for the resource matches.
    call: Option<Mutation>,
    /// Release 0.1 knew this field by the other name.
    #[serde(alias = "mishap")]
    kind: FaultKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FaultKind {
    /// The call is refused, and changes nothing.
    Fail,
    /// Someone else has just made the object, or is changing it.
    Conflict,
    /// The call takes effect, but its reply is lost.
    LostReply,
    /// The user presses Ctrl-C during the call.
    Cancel,
    /// The process dies once the call has taken effect, before anything is recorded.
    Crash,
}

/// Removes the first fault that matches a call, and returns its kind.
pub(crate) fn take_matching_fault(
    faults: &mut Vec<Fault>,
    resource: &Address,
    mutation: Mutation,
) -> Option<FaultKind> {
    let position = faults.iter().position(|fault| {
        fault.resource == *resource && fault.call.is_none_or(|call| call == mutation)
    })?;
    Some(faults.remove(position).kind)
}

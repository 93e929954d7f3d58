//! Starts an operation on a stack at most once, by its request token.

use caisson_sdk::ErrorKind;

use super::events::ProgressInEvents;
use super::requests::{describe_stack, try_call};
use crate::account::{Account, Form};
use crate::failure::Failure;

pub(super) const TOKEN_EXISTS: &str = "TokenAlreadyExistsException";

/// How an update or a delete came to be under way.
pub(super) enum Started {
    Now,
    /// An earlier request with the same token started it.
    Earlier,
}

/// Starts an operation on a stack that exists, unless a request with this token already has.
pub(super) fn start(
    account: &Account,
    form: Form,
    id: &str,
    token: &str,
) -> Result<Started, Failure> {
    match try_call(
        account,
        form.with("StackName", id).with("ClientRequestToken", token),
    ) {
        Ok(_) => Ok(Started::Now),
        Err(failure) if failure.has_code(TOKEN_EXISTS) => Ok(Started::Earlier),
        // A busy stack cannot be read, so the host could not tell by itself what a request whose
        // reply was lost did.
        Err(failure)
            if failure.error.kind == ErrorKind::Transient
                && find_by_token(account, id, token).is_some() =>
        {
            Ok(Started::Earlier)
        }
        Err(failure) => Err(failure),
    }
}

/// Returns the stack's id, if it can be seen to have had an operation with this token.
pub(super) fn find_by_token(account: &Account, name_or_id: &str, token: &str) -> Option<String> {
    let stack = describe_stack(account, name_or_id).ok()??;
    if ProgressInEvents::of(account, &stack, token)
        .ok()?
        .is_found()
    {
        stack.optional("StackId")
    } else {
        None
    }
}

/// CloudFormation refuses an update that changes nothing with the same code as a wrong one, so
/// only its words can tell the two apart.
pub(super) fn is_worded_as_nothing_to_update(failure: &Failure) -> bool {
    failure.has_code("ValidationError")
        && failure.words.starts_with("No updates are to be performed")
}

/// Reduces a token to the letters that CloudFormation allows in tokens and names.
pub(super) fn request_token(token: &str) -> String {
    format!(
        "caisson-{}",
        token
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(64)
            .collect::<String>()
    )
}

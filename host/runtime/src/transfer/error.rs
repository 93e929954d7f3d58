//! Why records were not moved to another stack.

use caisson_engine::surgery::Refusal;

use crate::error::Error;

/// After any of these but [`MoveError::CutShort`], every record is where it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MoveError {
    #[error(transparent)]
    Source(Error),
    #[error("cannot use the destination: {0}")]
    Destination(Error),
    #[error(transparent)]
    Refused(Refusal),
    #[error("the destination cannot take the records: {0}")]
    RefusedThere(Refusal),
    #[error(
        "the move was cut short at {stack}: {error}. It has lost nothing; run the command again to \
         finish it"
    )]
    CutShort {
        stack: String,
        error: caisson_state::Error,
    },
    #[error(
        "the destination has the same name, environment and store as this stack, and so the same \
         state. To move within a stack, leave `--into` out"
    )]
    SameState,
    #[error(
        "this move was begun into {0}, and the destination's state is now another one. Name the \
         same folder, environment and store as before. If that state is lost for good, run \
         `caisson state move --unblock`"
    )]
    OtherDestination(String),
    #[error(
        "the destination is in the middle of this move, but this stack was restored or unblocked \
         since. Run `caisson state move --unblock` there, and then `caisson state forget` in one \
         of the two for whatever both have"
    )]
    SourceLostTrack,
    #[error("the last run was cut off, and its calls may still be under way; try again in {0} s")]
    Unsettled(u64),
    #[error(
        "this stack has given the records up already. Finish the move without `--undo`, and then \
         move them back from the other stack"
    )]
    TooLateToUndo,
    #[error("no move is unfinished. To reverse a finished one, move back from the other stack")]
    NothingToUndo,
}

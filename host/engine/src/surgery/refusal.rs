//! Why an edit of the state is not made.

use caisson_model::Address;

use crate::reports::error::Error;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error("nothing is recorded at `{address}`")]
    NothingRecorded {
        address: Address,
        /// A recorded address of which this one may be a misspelling.
        nearest: Option<String>,
    },
    #[error("`{0}` is already there")]
    SameAddress(Address),
    /// An instance's key would follow the key that the destination ends in.
    #[error("`{address}` cannot move to `{to}`: it would have two keys")]
    TwoKeys { address: Address, to: Address },
    #[error("`{0}` is already recorded")]
    Occupied(Address),
    #[error("no action is unfinished there")]
    NothingUnfinished,
    /// An import would overwrite records, intents or notes.
    #[error("the store already holds state for this stack")]
    NotEmpty,
    /// A guard that stops a plan stops the edit too: [`Error::Protected`] or [`Error::Locked`].
    #[error(transparent)]
    Guarded(Error),
}

impl Refusal {
    /// Returns what the user can do about it, unless the message says that already.
    pub fn help(&self) -> Option<String> {
        let help = match self {
            Self::NothingRecorded { nearest, .. } => match nearest {
                Some(nearest) => return Some(format!("did you mean `{nearest}`?")),
                None => "`caisson state list` shows what is",
            },
            Self::TwoKeys { .. } => {
                "move one instance at a time, or leave the key off the new address"
            }
            Self::Occupied(_) => {
                "move that away first, or let go of it with `caisson state forget`"
            }
            Self::NotEmpty => {
                "keep a copy with `caisson state export FILE`, then replace it with `--force`"
            }
            Self::SameAddress(_) | Self::NothingUnfinished | Self::Guarded(_) => return None,
        };
        Some(help.to_owned())
    }
}

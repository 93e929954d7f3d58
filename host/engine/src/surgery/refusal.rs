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
    /// Only what is inside one nested stack can go to the root of another.
    #[error("`{0}` is not one nested stack, so it cannot become the root")]
    NotOneStack(Address),
    #[error("`{0}` is already recorded there")]
    OccupiedThere(Address),
    #[error("`{address}` would be the same object as `{holder}`, which is recorded there")]
    ManagedThere { address: Address, holder: Address },
    #[error("`{address}` is a `{recorded}`, but is declared there as a `{declared}`")]
    OtherType {
        address: Address,
        recorded: String,
        declared: String,
    },
    #[error(
        "`{address}` holds a secret, and the policy refuses to hand it to driver `{driver}`, which \
         has other code, config or grants there"
    )]
    SecretConfined { address: Address, driver: Address },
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
            Self::NotOneStack(_) => "give it an address of its own in place of `.`",
            Self::OccupiedThere(_) => {
                "choose another address, or first move or forget that record in the destination"
            }
            Self::ManagedThere { .. } => {
                "two stacks manage that object already; run `caisson state forget` in one of them"
            }
            Self::OtherType { .. } => {
                "its next apply would replace the object; correct the address or the block"
            }
            Self::SecretConfined { .. } => "someone who may run without the policy has to move it",
            Self::NotEmpty => {
                "keep a copy with `caisson state export FILE`, then replace it with `--force`"
            }
            Self::SameAddress(_) | Self::NothingUnfinished | Self::Guarded(_) => return None,
        };
        Some(help.to_owned())
    }
}

//! The mark that a state carries while records are moving between it and another.
//!
//! For part of a move, both states hold the same records. So a marked state is refused to all but
//! the methods that hand the mark to their caller. The runtime's `transfer` module has the order of
//! the commits.

use std::collections::BTreeMap;
use std::fmt;

use caisson_formats::v1::transfer as stored;
use caisson_model::Address;

use crate::entry;
use crate::error::{Error, Result};

/// One side's view of an unfinished move. It is stored in the clear.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    pub stage: TransferStage,
    pub from: Address,
    pub to: Address,
    /// The new address of each resource that moves, by its old one.
    pub addresses: BTreeMap<Address, Address>,
    /// The drivers whose records came to the destination with the move.
    pub added_drivers: Vec<Address>,
    /// Names the other stack and its store, for messages.
    pub other_stack: String,
    /// This is what tells the other state from any with the same name.
    pub other_lineage: String,
    /// The command that finishes the move, for messages.
    pub command: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransferStage {
    /// This is the source, and it still has the records.
    #[default]
    Leaving,
    /// This is the source, and it has given the records up. The move can no longer be undone.
    Left,
    /// This is the destination, and it has the records.
    Arrived,
}

impl Transfer {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let stage = match self.stage {
            TransferStage::Leaving => stored::Stage::Leaving,
            TransferStage::Left => stored::Stage::Left,
            TransferStage::Arrived => stored::Stage::Arrived,
        };
        let stored = stored::Transfer {
            stage,
            from: self.from.clone(),
            to: self.to.clone(),
            addresses: self.addresses.clone(),
            added_drivers: self.added_drivers.clone(),
            other_stack: self.other_stack.clone(),
            other_lineage: self.other_lineage.clone(),
            command: self.command.clone(),
        };
        serde_json::to_vec(&stored).expect("an address is written as a string")
    }

    /// Errors call the store `place`.
    pub(crate) fn decode(json: &[u8], place: &str) -> Result<Self> {
        let stored: stored::Transfer = entry::parse(stored::ENTRY, json, place)?;
        let stage = match stored.stage {
            stored::Stage::Leaving => TransferStage::Leaving,
            stored::Stage::Left => TransferStage::Left,
            stored::Stage::Arrived => TransferStage::Arrived,
        };
        Ok(Self {
            stage,
            from: stored.from,
            to: stored.to,
            addresses: stored.addresses,
            added_drivers: stored.added_drivers,
            other_stack: stored.other_stack,
            other_lineage: stored.other_lineage,
            command: stored.command,
        })
    }
}

/// Says what is unfinished, and how to finish it.
impl fmt::Display for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, to, other) = (&self.from, &self.to, &self.other_stack);
        match self.stage {
            TransferStage::Arrived => write!(f, "a move of `{to}` here from {other}")?,
            _ => write!(f, "a move of `{from}` from here to {other}")?,
        }
        f.write_str(" is under way or was cut short. To finish it, ")?;
        if self.stage != TransferStage::Left {
            f.write_str("or with `--undo` to back out, ")?;
        }
        write!(
            f,
            "run this with the same stores and keys as before: {}",
            self.command
        )
    }
}

pub(crate) fn refuse_during(transfer: Option<Transfer>) -> Result<()> {
    match transfer {
        Some(transfer) => Err(Error::UnfinishedTransfer(Box::new(transfer))),
        None => Ok(()),
    }
}

//! Files a state under another name, so that it has exactly one of the two at any moment.
//!
//! Two heads cannot be written together. So, with both leases held:
//!
//! 1. The destination's head gets a copy of the state, as *incoming*.
//! 2. The source's head is emptied, and notes that the state was *given up*. This is the moment of
//!    the rename.
//! 3. The destination's head makes the copy its contents.
//!
//! Whoever finds an incoming state looks in the source's head to learn whether it counts. A writer
//! first makes sure that the answer cannot change.

use std::sync::Arc;

use bytes::Bytes;
use caisson_formats::v1::head as stored;

use super::bucket::Condition;
use super::head::{HeadVersion, Remote, Replacement};
use super::log::Log;
use super::objects::damaged_object;
use super::writer::Writer;
use crate::backend::StackKey;
use crate::error::Result;

/// Moves the state, and releases the source's lease.
pub(super) fn hand_over(source: &mut Writer, destination: &mut Writer) -> Result<()> {
    let entries = source.log.compact_fully().merged;
    let mut contents = source.held.head().contents;
    contents.segments = vec![destination.upload(&entries)?];
    destination.held.update(|version| {
        version.head.incoming = Some(stored::Incoming {
            name: source.stack.name.clone(),
            environment: source.stack.environment.clone(),
            lease_id: source.lease_id.clone(),
            contents: contents.clone(),
        });
    })?;

    let lease_id = source.lease_id.clone();
    source.needs_sweep = true;
    source.release(|version| {
        version.head.contents = stored::Contents::default();
        version.head.given_up.push(lease_id);
        version.tail = Bytes::new();
    })?;

    destination.held.update(|version| {
        version.head.incoming = None;
        version.head.contents = contents;
        version.tail = Bytes::new();
    })?;
    destination.log = Log {
        segments: vec![Arc::new(entries)],
        ..Log::default()
    };
    Ok(())
}

impl Remote {
    pub(super) fn read_source_of(&self, incoming: &stored::Incoming) -> Result<HeadVersion> {
        let stack = StackKey::new(&incoming.name, Some(&incoming.environment));
        let source = self.read_head(&stack)?;
        if source.condition == Condition::Absent {
            let problem = "is missing, and an unfinished rename depends on it";
            let key = self.folder(&stack).head();
            return Err(damaged_object(&self.place, &key, problem));
        }
        Ok(source)
    }

    /// Ends the lease under which the source would give its state up. Call this only once the same
    /// run's lease on the destination is over.
    pub(super) fn stop_rename(&self, incoming: &stored::Incoming) -> Result<()> {
        loop {
            let mut source = self.read_source_of(incoming)?;
            let lease = source.head.lease.take();
            if lease.is_none_or(|lease| lease.id != incoming.lease_id) {
                return Ok(());
            }
            match self.replace_head(source, None) {
                Replacement::Done(_) => return Ok(()),
                Replacement::Superseded => {}
                Replacement::Refused(fault) | Replacement::InDoubt(fault) => {
                    return Err(self.failure("write", fault));
                }
            }
        }
    }
}

//! The operations of a backend, in terms of heads and logs.
//!
//! A lease is not taken until the run is claimed. `try_lock` only finds it free and reads the
//! state, and the claim lands only if the head is still the same. So a run that is refused in
//! between, as for a wrong key, leaves nothing to release.

use std::time::Duration;

use bytes::Bytes;
use caisson_formats::v1::head as stored;

use super::head::{HeadVersion, Remote};
use super::log::Log;
use super::objects::encode_edits;
use super::reading::View;
use super::renaming;
use super::writer::{LeaseTerms, Writer};
use crate::backend::{Backend, Fence, Head, LockAttempt, RUNS_KEPT, StackKey, Visit};
use crate::entry::Edits;
use crate::error::{Error, Result};
use crate::history::host_name;
use crate::stored_history::decode_holder;

/// The history is in the log too, under names that start with this. No entry of a state does.
const RUN_START: &str = "run:";
/// The server gives both of its times in whole seconds, so an age may be this much too high.
const AGE_ERROR: Duration = Duration::from_secs(1);

pub(super) struct S3 {
    remote: Remote,
    terms: LeaseTerms,
    /// The stack whose lease was last found free, until it is claimed.
    unclaimed: Option<Unclaimed>,
    writer: Option<Writer>,
}

struct Unclaimed {
    stack: StackKey,
    view: View,
    holder: Vec<u8>,
}

impl S3 {
    /// This sends no request.
    pub(super) fn new(remote: Remote, terms: LeaseTerms) -> Self {
        Self {
            remote,
            terms,
            unclaimed: None,
            writer: None,
        }
    }

    /// A writer reads the state as it found it or made it. Others ask the server each time.
    fn read(&self, stack: &StackKey) -> Result<(Head, Log)> {
        if let Some(writer) = &self.writer
            && writer.stack == *stack
        {
            return Ok((head_of(&writer.held.head()), writer.log.clone()));
        }
        if let Some(Unclaimed {
            stack: found, view, ..
        }) = &self.unclaimed
            && found == stack
        {
            return Ok((head_of(&view.version.head), view.log.clone()));
        }
        let view = self.remote.read_view(stack)?;
        Ok((head_of(&view.version.head), view.log))
    }

    fn writer(&mut self) -> &mut Writer {
        self.writer.as_mut().expect("only a claim gives a fence")
    }

    fn take_unclaimed(&mut self) -> Unclaimed {
        self.unclaimed.take().expect("the lock is tried first")
    }

    /// Returns who holds the lease, unless it is free or may be taken over.
    fn live_lease(&self, version: &HeadVersion) -> Result<Option<LockAttempt>> {
        let Some(lease) = &version.head.lease else {
            return Ok(None);
        };
        // Machines that were started from one snapshot can look alike in all but their names.
        if let Some(holder) = decode_holder(lease.holder.as_bytes())
            && holder.host == host_name()
            && holder.is_known_dead()
        {
            return Ok(None);
        }
        let Some(age) = version.age else {
            let reason = "the server's reply lacks `Date` or `Last-Modified`, so there is no \
                          telling whether the lease has expired";
            return Err(Error::unavailable("write", &self.remote.place, reason));
        };
        let lasts = Duration::from_secs(lease.seconds).saturating_add(AGE_ERROR);
        if age >= lasts {
            return Ok(None);
        }
        Ok(Some(LockAttempt::HeldFor {
            holder: lease.holder.clone().into_bytes(),
            time_left: lasts - age,
        }))
    }
}

impl Backend for S3 {
    fn head(&mut self, stack: &StackKey) -> Result<Head> {
        Ok(head_of(&self.remote.read_settled_head(stack)?.head))
    }

    fn load(&mut self, stack: &StackKey, visit: Visit<'_>) -> Result<Head> {
        let (head, log) = self.read(stack)?;
        for (name, body) in log.entries() {
            if !name.starts_with(RUN_START) {
                visit(name, body)?;
            }
        }
        Ok(head)
    }

    fn other_name(&mut self, stack: &StackKey, origin: Option<&str>) -> Result<Option<String>> {
        for head in self.remote.read_neighbours(stack)? {
            let contents = &head.contents;
            if contents.resources > 0 && origin.is_none_or(|origin| origin == contents.origin) {
                return Ok(Some(head.name));
            }
        }
        Ok(None)
    }

    fn runs(&mut self, stack: &StackKey, limit: i64) -> Result<Vec<Vec<u8>>> {
        let (_, log) = self.read(stack)?;
        let mut runs = Vec::new();
        for (name, body) in log.entries().into_iter().rev() {
            if name.starts_with(RUN_START) && (runs.len() as i64) < limit {
                runs.push(body.to_vec());
            }
        }
        Ok(runs)
    }

    fn try_lock(&mut self, stack: &StackKey, holder: &[u8]) -> Result<LockAttempt> {
        loop {
            let version = self.remote.read_head(stack)?;
            if let Some(held) = self.live_lease(&version)? {
                return Ok(held);
            }
            self.remote.require_conditional_writes(stack)?;
            if let Some(incoming) = &version.head.incoming {
                self.remote.stop_rename(incoming)?;
            }
            let condition = version.condition.clone();
            let view = self.remote.view_from(stack, self.remote.settle(version)?)?;
            // Otherwise the view is of a later head, whose lease has not been looked at.
            if view.version.condition == condition {
                self.unclaimed = Some(Unclaimed {
                    stack: stack.clone(),
                    view,
                    holder: holder.to_vec(),
                });
                return Ok(LockAttempt::Locked);
            }
        }
    }

    fn claim(
        &mut self,
        stack: &StackKey,
        _serial: i64,
        origin: &str,
        run: &[u8],
    ) -> Result<Option<Fence>> {
        // The write's condition covers the serial, and all else that was read.
        let Unclaimed {
            mut view, holder, ..
        } = self.take_unclaimed();
        let contents = &mut view.version.head.contents;
        contents.origin = origin.to_owned();
        contents.last_run += 1;
        let number = contents.last_run;
        view.log
            .set(run_name(number), Some(Bytes::copy_from_slice(run)));
        view.log.set(run_name(number - RUNS_KEPT), None);

        self.writer = Writer::claim(&self.remote, stack, view, &holder, &self.terms)?;
        // The head's entity tag does the fencing, so the token only says which run this is.
        Ok(self.writer.as_ref().map(|_| Fence {
            stack: 0,
            token: number,
        }))
    }

    fn write(&mut self, _: Fence, head: &Head, edits: &Edits) -> Result<bool> {
        let writer = self.writer();
        let mut next = writer.log.clone();
        let (mut added, mut removed) = (0, 0);
        for (name, body) in edits {
            if name.starts_with("record:") || name.starts_with("intent:") {
                removed += u64::from(next.get(name).is_some());
                added += u64::from(body.is_some());
            }
            next.set(name.clone(), body.as_deref().map(Bytes::copy_from_slice));
        }
        writer.commit(next, |contents| {
            contents.lineage.clone_from(&head.lineage);
            contents.serial = head.serial;
            contents.key_id.clone_from(&head.key_id);
            contents.resources = (contents.resources + added).saturating_sub(removed);
        })?;
        Ok(true)
    }

    fn end_run(&mut self, fence: Fence, run: &[u8]) -> Result<()> {
        let (name, run) = (run_name(fence.token), Bytes::copy_from_slice(run));
        let writer = self.writer();
        let mut log = writer.log.clone();
        log.set(name.clone(), Some(run.clone()));
        let Err(error) = writer.release(|version| version.tail = encode_edits(&log.tail)) else {
            return Ok(());
        };
        // If the reply was lost, the next run may have taken the free lease before we could look.
        let stack = writer.stack.clone();
        match self.remote.read_view(&stack) {
            Ok(view) if view.log.get(&name) == Some(&run) => Ok(()),
            _ => Err(error),
        }
    }

    fn rename(&mut self, _: Fence, to: &StackKey) -> Result<bool> {
        let Unclaimed { view, holder, .. } = self.take_unclaimed();
        let Some(mut destination) = Writer::claim(&self.remote, to, view, &holder, &self.terms)?
        else {
            return Err(Error::Refused(format!(
                "another run has just started on stack {to}. Try again when it has ended"
            )));
        };
        renaming::hand_over(self.writer(), &mut destination)?;
        self.writer = Some(destination);
        Ok(true)
    }

    fn scrub(&mut self) -> Result<()> {
        self.writer().scrub()
    }

    fn is_remote(&self) -> bool {
        true
    }
}

fn head_of(head: &stored::Head) -> Head {
    Head {
        lineage: head.contents.lineage.clone(),
        serial: head.contents.serial,
        key_id: head.contents.key_id.clone(),
    }
}

fn run_name(number: i64) -> String {
    format!("{RUN_START}{number:019}")
}

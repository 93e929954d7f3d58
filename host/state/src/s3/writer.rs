//! Appends to one stack's log under its lease, compacts the log, and deletes what that leaves over.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use caisson_formats::v1::head as stored;

use super::bucket::{Condition, Fault, Listing};
use super::head::{HeadVersion, Remote};
use super::held_head::HeldHead;
use super::layout::{StackFolder, epoch_of_segment, new_segment_name};
use super::log::{self, Compaction, Layer, Log};
use super::objects::{checksum, encode_edits, encode_segment};
use super::reading::View;
use super::retry::{Patience, retry};
use crate::backend::{LeaseLoss, StackKey};
use crate::error::Result;
use crate::seal;

/// Each commit sends the whole tail again. Once that would add up to this many bytes, which take
/// about as long as one more request, the tail goes into a segment.
const TAIL_BUDGET_BYTES: usize = if cfg!(test) { 2 << 10 } else { 256 << 10 };
/// This many segments stay for a while after they were merged, so that a slow reader can finish.
const MERGED_SEGMENTS_KEPT: usize = if cfg!(test) { 1 } else { 16 };

/// What a process needs in order to take a lease.
#[derive(Clone)]
pub(super) struct LeaseTerms {
    pub(super) time: Duration,
    pub(super) loss: LeaseLoss,
}

/// Dropping it releases the lease, if that can be done.
pub(super) struct Writer {
    remote: Remote,
    pub(super) stack: StackKey,
    folder: StackFolder,
    terms: LeaseTerms,
    pub(super) lease_id: String,
    pub(super) held: HeldHead,
    epoch: u64,
    pub(super) log: Log,
    /// How many bytes of tails have been sent since the last segment was written.
    tail_bytes_sent: usize,
    /// The segments that this run has merged and not deleted yet, oldest first.
    merged: VecDeque<String>,
    /// Whether the folder may hold segments that the head does not name.
    pub(super) needs_sweep: bool,
    has_tried_release: bool,
}

impl Writer {
    /// Takes the lease by writing `view`, which the caller may have changed. Returns `None` if
    /// another process has written the head since it was read.
    pub(super) fn claim(
        remote: &Remote,
        stack: &StackKey,
        view: View,
        holder: &[u8],
        terms: &LeaseTerms,
    ) -> Result<Option<Self>> {
        let View { mut version, log } = view;
        let lease_id = hex::encode(seal::random::<16>());
        let earlier_lease = version.head.lease.replace(stored::Lease {
            id: lease_id.clone(),
            holder: String::from_utf8_lossy(holder).into_owned(),
            seconds: terms.time.as_secs(),
        });
        version.head.epoch += 1;
        version.tail = encode_edits(&log.tail);
        let epoch = version.head.epoch;
        let Some(held) = HeldHead::take(remote, version, terms.time, &terms.loss)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            remote: remote.clone(),
            stack: stack.clone(),
            folder: remote.folder(stack),
            terms: terms.clone(),
            lease_id,
            held,
            epoch,
            log,
            tail_bytes_sent: 0,
            merged: VecDeque::new(),
            // A run that did not release its lease did not sweep either.
            needs_sweep: earlier_lease.is_some(),
            has_tried_release: false,
        }))
    }

    /// Makes `next` the log, in one step. `describe` brings the head's other fields into line.
    pub(super) fn commit(
        &mut self,
        next: Log,
        describe: impl FnOnce(&mut stored::Contents),
    ) -> Result<()> {
        let tail_bytes = log::size_of(&next.tail);
        // The first commit leaves a segment, by which a lost head is told from a new stack.
        if next.segments.is_empty() || self.tail_bytes_sent + tail_bytes > TAIL_BUDGET_BYTES {
            return self.commit_compaction(next.compact(), describe);
        }
        self.held.update(|version| {
            describe(&mut version.head.contents);
            version.tail = encode_edits(&next.tail);
        })?;
        self.log = next;
        self.tail_bytes_sent += tail_bytes;
        Ok(())
    }

    /// Deletes every object that holds an entry which was overwritten or removed.
    pub(super) fn scrub(&mut self) -> Result<()> {
        self.commit_compaction(self.log.compact_fully(), |_| {})?;
        self.sweep()
            .map_err(|fault| self.remote.failure("clear old data from", fault))
    }

    /// Makes a last change to the head, and gives the lease up in the same write.
    pub(super) fn release(&mut self, change: impl FnOnce(&mut HeadVersion)) -> Result<()> {
        self.has_tried_release = true;
        self.held.update(|version| {
            change(version);
            version.head.lease = None;
        })?;
        if self.needs_sweep {
            // What is left over costs only room, and a later run tries again.
            let _ = self.sweep();
        }
        Ok(())
    }

    /// Stores a segment, which counts for nothing until a head names it.
    pub(super) fn upload(&mut self, layer: &Layer) -> Result<stored::Segment> {
        self.terms.loss.check()?;
        self.needs_sweep = true;
        let (name, body) = (new_segment_name(self.epoch), encode_segment(layer));
        let (bucket, key) = (&*self.remote.bucket, self.folder.segment(&name));
        let patience = Patience::Until(Instant::now() + self.terms.time);
        // The name is new, so the condition fails only if an earlier try has landed.
        retry(bucket, patience, || {
            bucket.put(&key, &body, &Condition::Absent, None)
        })
        .map_err(|fault| self.remote.failure("write", fault))?;
        let sha256 = checksum(&body);
        Ok(stored::Segment { name, sha256 })
    }

    fn commit_compaction(
        &mut self,
        compaction: Compaction,
        describe: impl FnOnce(&mut stored::Contents),
    ) -> Result<()> {
        let Compaction { kept, merged } = compaction;
        let segment = self.upload(&merged)?;
        let mut replaced = Vec::new();
        self.held.update(|version| {
            let contents = &mut version.head.contents;
            describe(contents);
            replaced = contents.segments.split_off(kept);
            contents.segments.push(segment);
            version.tail = Bytes::new();
        })?;
        self.log.segments.truncate(kept);
        self.log.segments.push(Arc::new(merged));
        self.log.tail.clear();
        self.tail_bytes_sent = 0;

        self.merged.extend(replaced.into_iter().map(|old| old.name));
        while self.merged.len() > MERGED_SEGMENTS_KEPT
            && let Some(name) = self.merged.pop_front()
        {
            // The sweep at the end of the run makes up for a failure.
            let _ = self.remote.bucket.delete(&self.folder.segment(&name));
        }
        Ok(())
    }

    /// Deletes the segments that no head can name again. No write may be in doubt.
    ///
    /// A later head names only what ours does, and what writers of later epochs upload. So this is
    /// safe even if the lease has since gone to another process.
    fn sweep(&mut self) -> Result<(), Fault> {
        let head = self.held.head();
        let mut named = head.contents.segments;
        if let Some(incoming) = head.incoming {
            named.extend(incoming.contents.segments);
        }
        let (bucket, log_folder) = (&*self.remote.bucket, self.folder.log());
        for key in self.remote.list(&log_folder, Listing::Objects)? {
            let name = key.strip_prefix(&log_folder).unwrap_or_default();
            let is_old = epoch_of_segment(name).is_some_and(|epoch| epoch <= self.epoch);
            if is_old && !named.iter().any(|segment| segment.name == name) {
                retry(bucket, Patience::Brief, || bucket.delete(&key))?;
            }
        }
        self.merged.clear();
        self.needs_sweep = false;
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.has_tried_release {
            // If this fails, the lease expires.
            let _ = self.release(|_| {});
        }
    }
}

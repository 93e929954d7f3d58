//! The right to write one stack's state, and the writes themselves.

use std::fmt;
use std::time::{Duration, Instant};

use caisson_formats::v1::transfer::ENTRY as TRANSFER_ENTRY;
use caisson_model::records::{Change, Snapshot};
use jiff::Timestamp;

use crate::backend::{Backend, Fence, Head, LeaseLoss, LockAttempt, SUPERSEDED, StackKey};
use crate::entry::{self, Edits};
use crate::error::{Error, Result};
use crate::history::{Ending, Holder, Outcome, Run};
use crate::keys::Keyring;
use crate::seal::{self, Key};
use crate::store::Store;
use crate::stored_history::{decode_holder, encode_holder, encode_run};
use crate::transfer::{Transfer, refuse_during};

/// A server takes a moment to see that a killed holder's connection has closed.
const DEATH_NOTICED_WITHIN: Duration = Duration::from_secs(5);
const MOST_CLAIMS: usize = 10;

/// The right to write the state of one stack and environment. One process holds it at a time, and
/// it ends when dropped or with that process. In S3 it outlives a process that is killed, until it
/// expires.
pub struct Lease {
    store: Store,
    backend: Box<dyn Backend>,
    fence: Fence,
    head: Head,
    key: Key,
    run: Run,
    lease_loss: LeaseLoss,
}

/// What [`Lease::rekey`] did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rekeyed {
    pub old_key_id: String,
    pub new_key_id: String,
    /// The new key is in `.caisson/key` and the old one in `.caisson/key.old`.
    pub generated: bool,
}

impl Store {
    /// Becomes the only writer, or fails at once with [`Error::Held`]. Makes the store and the key
    /// if need be.
    ///
    /// `command` is shown to others and kept in the history, so leave out arguments that may be
    /// secret.
    ///
    /// It fails with [`Error::UnfinishedTransfer`] while records are moving to or from this stack.
    pub fn acquire(&self, command: &str) -> Result<(Lease, Snapshot)> {
        let (lease, snapshot, _) = self.acquire_unless(command, refuse_during)?;
        Ok((lease, snapshot))
    }

    /// Takes the lease even during a move between stacks, in order to go on with that move.
    pub fn acquire_for_transfer(
        &self,
        command: &str,
    ) -> Result<(Lease, Snapshot, Option<Transfer>)> {
        self.acquire_unless(command, |_| Ok(()))
    }

    /// `refuse` may object to the state's transfer, before the run enters the history.
    fn acquire_unless(
        &self,
        command: &str,
        refuse: fn(Option<Transfer>) -> Result<()>,
    ) -> Result<(Lease, Snapshot, Option<Transfer>)> {
        // In S3 the claim is what takes the lease. If it fails, the next try says who won.
        let tries = if self.lease_expires() { MOST_CLAIMS } else { 1 };
        for _ in 0..tries {
            if let Some(acquired) = self.try_acquire(command, refuse)? {
                return Ok(acquired);
            }
        }
        Err(Error::Held {
            stack: self.stack.to_string(),
            holder: None,
        })
    }

    /// Returns `None` if another run got in between the lock and the claim.
    fn try_acquire(
        &self,
        command: &str,
        refuse: fn(Option<Transfer>) -> Result<()>,
    ) -> Result<Option<(Lease, Snapshot, Option<Transfer>)>> {
        let lease_loss = LeaseLoss::default();
        let holder = Holder::this_process(command);
        let mut backend = self.writer(&lease_loss)?;
        lock(backend.as_mut(), self, &holder)?;
        let (head, snapshot, transfer) = self.load(backend.as_mut())?;
        refuse(transfer.clone())?;
        self.refuse_if_renamed(backend.as_mut(), &snapshot)?;
        let key = self.key_for(&head)?;
        let mut run = Run {
            holder,
            serial: snapshot.serial,
            ending: None,
            unsettled_until_ms: 0,
        };
        if backend.is_remote()
            && let Some(previous) = self.runs(backend.as_mut(), 1)?.pop()
        {
            run.unsettled_until_ms = unsettled_until_ms(&previous, &snapshot);
        }
        // The claim comes last, so that a damaged state or a wrong key leaves the store as it was.
        let run_json = encode_run(&run);
        let Some(fence) = backend.claim(&self.stack, head.serial, &self.origin(), &run_json)?
        else {
            return Ok(None);
        };
        let lease = Lease {
            store: self.clone(),
            backend,
            fence,
            head,
            key,
            run,
            lease_loss,
        };
        Ok(Some((lease, snapshot, transfer)))
    }

    /// Files the state of another name or environment of this store under this one, in one step.
    pub fn take_over(&self, name: &str, environment: Option<&str>, command: &str) -> Result<()> {
        let source = self.for_stack(StackKey::new(name, environment));
        if source.stack == self.stack {
            return Err(Error::Refused(format!(
                "the state is already that of stack {}",
                self.stack
            )));
        }
        if source.head()?.serial == 0 {
            return Err(source.holds_no_state());
        }
        let (lease, _) = source.acquire(command)?;
        lease.hand_to(self)
    }
}

impl Lease {
    /// Returns how long to wait before calling any driver. It is zero unless the previous holder
    /// lost its connection and may still have calls under way.
    pub fn unsettled_for(&self) -> Duration {
        let now_ms = Timestamp::now().as_millisecond().unsigned_abs();
        Duration::from_millis(self.run.unsettled_until_ms.saturating_sub(now_ms))
    }

    /// Resolves once the lease is lost; cancel running calls then. It does not borrow the lease.
    pub fn lost(&self) -> impl Future<Output = Error> + Send + use<> {
        self.lease_loss.wait()
    }

    /// Returns a function that fails once the lease is lost, and sends no request. After a pause
    /// of this process, it knows sooner than [`Lease::lost`] does. So call it just before a change.
    pub fn checker(&self) -> impl Fn() -> Result<()> + Send + Sync + use<> {
        let lease_loss = self.lease_loss.clone();
        move || lease_loss.check()
    }

    /// Returns the state's lineage, which is empty until the first commit.
    pub fn lineage(&self) -> &str {
        &self.head.lineage
    }

    pub fn serial(&self) -> u64 {
        self.head.serial.unsigned_abs()
    }

    /// Applies all the changes or none, and returns once they are durable. No changes leave the
    /// serial alone.
    ///
    /// After [`Error::LeaseLost`] this commit may or may not have landed, and no later one will.
    /// After any other error the lease still holds.
    pub fn write(&mut self, changes: &[Change]) -> Result<()> {
        if changes.is_empty() {
            return self.lease_loss.check();
        }
        self.write_edits(&entry::encode(changes, &self.key), self.key.id())
    }

    /// Applies the changes, and sets or clears the mark of a move between stacks, all in one
    /// commit. Unlike [`Lease::write`], it commits even if nothing changes.
    pub fn write_transfer(
        &mut self,
        changes: &[Change],
        transfer: Option<&Transfer>,
    ) -> Result<()> {
        let mut edits = entry::encode(changes, &self.key);
        edits.insert(TRANSFER_ENTRY.to_owned(), transfer.map(Transfer::encode));
        self.write_edits(&edits, self.key.id())
    }

    /// Makes the state, which is now `current`, hold exactly what `wanted` holds. It keeps its own
    /// lineage.
    pub fn overwrite(&mut self, current: &Snapshot, wanted: &Snapshot) -> Result<()> {
        let mut edits = entry::remove_all(current);
        edits.extend(entry::encode_all(wanted, &self.key));
        self.write_edits(&edits, self.key.id())
    }

    /// Seals the state anew in one commit, then clears the old ciphertext from the disk.
    ///
    /// The new key is the current one. If the state has that already, and keys are generated, it is
    /// a fresh one.
    pub fn rekey(&mut self) -> Result<Rekeyed> {
        let (old_key_id, generated) = (self.key.id(), self.store.generates_keys());
        let mut keys = self.store.keys()?;
        if keys.current().is_some_and(|key| key.id() == old_key_id) {
            if generated {
                keys = Keyring::rotate(&self.store.folder())?;
            } else if !keys.has_retired() {
                return Err(Error::Refused(
                    "there is no new key: make one with `openssl rand -base64 32`, \
                     and run this again with CAISSON_KEY set to NEW,OLD"
                        .into(),
                ));
            }
        }
        let key = keys.current().ok_or(Error::KeyNeeded)?;
        let (_, snapshot, _) = self.store.load(self.backend.as_mut())?;
        self.write_edits(&entry::encode_all(&snapshot, key), key.id())?;
        self.key = key.clone();
        self.backend.scrub()?;
        Ok(Rekeyed {
            old_key_id,
            new_key_id: key.id(),
            generated,
        })
    }

    /// Notes in the history how the run went, and releases the lease. The summary is not sealed.
    pub fn finish(mut self, outcome: Outcome, summary: &str) -> Result<()> {
        self.end_run(outcome, summary)
    }

    /// Files this state under the name and environment of `destination`, and releases the lease.
    fn hand_to(mut self, destination: &Store) -> Result<()> {
        lock(self.backend.as_mut(), destination, &self.run.holder)?;
        let (_, held, transfer) = destination.load(self.backend.as_mut())?;
        refuse_during(transfer)?;
        if !held.records.is_empty() || !held.intents.is_empty() || !held.notes.is_empty() {
            return Err(Error::Refused(format!(
                "stack {} already has resources of its own in {destination}",
                destination.stack
            )));
        }
        if !self.backend.rename(self.fence, &destination.stack)? {
            return Err(self.lease_loss.report(SUPERSEDED));
        }
        let summary = format!("carried over from stack {}", self.store.stack);
        self.finish(Outcome::Succeeded, &summary)
    }

    fn write_edits(&mut self, edits: &Edits, key_id: String) -> Result<()> {
        self.lease_loss.check()?;
        let lineage = match self.head.lineage.as_str() {
            "" => hex::encode(seal::random::<16>()),
            fixed => fixed.to_owned(),
        };
        let head = Head {
            lineage,
            serial: self.head.serial + 1,
            key_id,
        };
        if !self.backend.write(self.fence, &head, edits)? {
            return Err(self.lease_loss.report(SUPERSEDED));
        }
        self.head = head;
        Ok(())
    }

    fn end_run(&mut self, outcome: Outcome, summary: &str) -> Result<()> {
        self.run.ending = Some(Ending {
            at: Timestamp::now(),
            serial: self.serial(),
            outcome,
            summary: summary.into(),
        });
        self.lease_loss.check()?;
        self.backend.end_run(self.fence, &encode_run(&self.run))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.run.ending.is_none() && !std::thread::panicking() {
            // Without this note the run merely looks killed.
            let _ = self.end_run(Outcome::Abandoned, "");
        }
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lease on {:?}", self.store)
    }
}

fn lock(backend: &mut dyn Backend, store: &Store, holder: &Holder) -> Result<()> {
    let started = Instant::now();
    loop {
        let (by, expires_in) = match backend.try_lock(&store.stack, &encode_holder(holder))? {
            LockAttempt::Locked => return Ok(()),
            LockAttempt::Held(holder) => (holder, None),
            LockAttempt::HeldFor { holder, time_left } => (holder, Some(time_left)),
        };
        let holder = decode_holder(&by).map(|holder| {
            Box::new(Holder {
                expires_in,
                ..holder
            })
        });
        let is_dead = holder.as_ref().is_some_and(|holder| holder.is_known_dead());
        if !is_dead || expires_in.is_some() || started.elapsed() > DEATH_NOTICED_WITHIN {
            return Err(Error::Held {
                stack: store.stack.to_string(),
                holder,
            });
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Returns the time until which calls of earlier runs may be under way.
fn unsettled_until_ms(previous: &Run, snapshot: &Snapshot) -> u64 {
    let mut until_ms = previous.unsettled_until_ms;
    let may_still_call = previous.ending.is_none() && !previous.holder.is_known_dead();
    if may_still_call {
        for intent in snapshot.intents.values() {
            until_ms = until_ms.max(intent.deadline_ms);
        }
    }
    until_ms
}

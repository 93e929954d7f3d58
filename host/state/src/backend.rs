//! What SQLite, PostgreSQL and S3 each provide. They see names and bytes, never a secret or a key.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;

use crate::entry::Edits;
use crate::error::{Error, Result};

/// The history keeps this many runs of each stack.
pub(crate) const RUNS_KEPT: i64 = 1000;
/// These say why a lease was lost.
pub(crate) const SUPERSEDED: &str = "another run has taken it";
const EXPIRED: &str = "it expired while this process was paused or could not reach the store";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StackKey {
    pub(crate) name: String,
    /// This is empty for a stack with no environments.
    pub(crate) environment: String,
}

/// Says which version of a stack's state a store holds. It is all empty until the first commit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Head {
    pub(crate) lineage: String,
    pub(crate) serial: i64,
    pub(crate) key_id: String,
}

/// The right to write one stack, which ends when anyone claims it anew.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fence {
    pub(crate) stack: i64,
    pub(crate) token: i64,
}

/// The outcome of one try to take a stack's lock.
pub(crate) enum LockAttempt {
    Locked,
    /// Another process has the lock, and wrote this about itself.
    Held(Vec<u8>),
    /// The same, for a lock that expires after this time unless its holder renews it.
    HeldFor {
        holder: Vec<u8>,
        time_left: Duration,
    },
}

/// Takes the name and the body of one entry.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&str, &[u8]) -> Result<()>;

/// One connection. Dropping it releases its locks.
pub(crate) trait Backend: Send {
    fn head(&mut self, stack: &StackKey) -> Result<Head>;

    /// Visits every entry, all as of the head that it returns.
    fn load(&mut self, stack: &StackKey, visit: Visit<'_>) -> Result<Head>;

    /// Finds another name that has records or intents in this environment. If `origin` is given,
    /// that state must last have been written from there.
    fn other_name(&mut self, stack: &StackKey, origin: Option<&str>) -> Result<Option<String>>;

    /// Returns the latest runs, newest first.
    fn runs(&mut self, stack: &StackKey, limit: i64) -> Result<Vec<Vec<u8>>>;

    fn try_lock(&mut self, stack: &StackKey, holder: &[u8]) -> Result<LockAttempt>;

    /// Fences off every earlier writer and starts a run, unless the serial has moved on.
    fn claim(
        &mut self,
        stack: &StackKey,
        serial: i64,
        origin: &str,
        run: &[u8],
    ) -> Result<Option<Fence>>;

    /// Writes all the edits or none, durably. Returns false, having written nothing, if the fence
    /// is stale.
    fn write(&mut self, fence: Fence, head: &Head, edits: &Edits) -> Result<bool>;

    fn end_run(&mut self, fence: Fence, run: &[u8]) -> Result<()>;

    /// Files the stack under another key, dropping what was there. Returns false if the fence is
    /// stale.
    fn rename(&mut self, fence: Fence, to: &StackKey) -> Result<bool>;

    /// Removes the remains of overwritten entries from the disk.
    fn scrub(&mut self) -> Result<()>;

    /// Returns whether the lock can be lost while its process lives and still has calls under way.
    fn is_remote(&self) -> bool;
}

/// Tells the holder of a lease that it was lost, and why. Only the first reason is kept.
#[derive(Clone, Default)]
pub(crate) struct LeaseLoss {
    reason: watch::Sender<Option<String>>,
    /// Only a lease that has to be renewed has one.
    expiry: Arc<Mutex<Option<Expiry>>>,
}

/// The time at which a lease ends, on both of this machine's clocks. The steady one stands still
/// while the machine sleeps, and the other can be set back.
#[derive(Clone, Copy)]
pub(crate) struct Expiry {
    steady: Instant,
    calendar: SystemTime,
}

impl LeaseLoss {
    pub(crate) fn report(&self, reason: impl ToString) -> Error {
        self.reason.send_modify(|held| {
            if held.is_none() {
                *held = Some(reason.to_string());
            }
        });
        Error::LeaseLost(self.reason.borrow().clone().unwrap_or_default())
    }

    pub(crate) fn expire_at(&self, expiry: Expiry) {
        *self.expiry.lock().unwrap_or_else(PoisonError::into_inner) = Some(expiry);
    }

    /// A process that wakes from a pause learns of the expiry here, with no need to ask the store.
    pub(crate) fn check(&self) -> Result<()> {
        let expiry = *self.expiry.lock().unwrap_or_else(PoisonError::into_inner);
        if expiry.is_some_and(|expiry| expiry.time_left().is_zero()) {
            return Err(self.report(EXPIRED));
        }
        match &*self.reason.borrow() {
            Some(reason) => Err(Error::LeaseLost(reason.clone())),
            None => Ok(()),
        }
    }

    pub(crate) fn wait(&self) -> impl Future<Output = Error> + Send + use<> {
        let sender = self.reason.clone();
        async move {
            let mut receiver = sender.subscribe();
            let reason = receiver
                .wait_for(Option::is_some)
                .await
                .expect("a sender is held above");
            Error::LeaseLost(reason.clone().unwrap_or_default())
        }
    }
}

impl Expiry {
    pub(crate) fn after(time: Duration) -> Self {
        Self {
            steady: Instant::now() + time,
            calendar: SystemTime::now() + time,
        }
    }

    pub(crate) fn time_left(&self) -> Duration {
        let steady = self.steady.saturating_duration_since(Instant::now());
        let calendar = self.calendar.duration_since(SystemTime::now());
        steady.min(calendar.unwrap_or_default())
    }
}

impl StackKey {
    pub(crate) fn new(name: &str, environment: Option<&str>) -> Self {
        Self {
            name: name.to_owned(),
            environment: environment.unwrap_or_default().to_owned(),
        }
    }

    pub(crate) fn environment(&self) -> Option<String> {
        if self.environment.is_empty() {
            None
        } else {
            Some(self.environment.clone())
        }
    }
}

impl fmt::Display for StackKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name)?;
        if !self.environment.is_empty() {
            write!(f, " (environment `{}`)", self.environment)?;
        }
        Ok(())
    }
}

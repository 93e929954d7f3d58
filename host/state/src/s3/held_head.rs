//! A head whose lease this process holds, and the thread that renews that lease.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use caisson_formats::v1::head as stored;

use super::head::{HeadVersion, Remote, Replacement};
use crate::backend::{Expiry, LeaseLoss, SUPERSEDED};
use crate::error::{Error, Result};

/// A lease that has not been written for this part of its time is renewed. That leaves the rest of
/// the time for getting over an outage.
const RENEWALS_PER_LEASE: u32 = 4;

/// Dropping it stops the renewals, and writes nothing.
pub(super) struct HeldHead {
    shared: Arc<Shared>,
    /// Dropping the sender ends the thread.
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    remote: Remote,
    lease_time: Duration,
    lease_loss: LeaseLoss,
    /// It is locked for the whole of a write, so that a renewal never races with a commit.
    latest: Mutex<Latest>,
}

struct Latest {
    version: HeadVersion,
    /// This counts from before the write was sent, so it comes before the expiry that others see.
    expiry: Expiry,
}

impl HeldHead {
    /// Writes `next`, which has a new lease. Returns `None` if another process wrote first.
    pub(super) fn take(
        remote: &Remote,
        next: HeadVersion,
        lease_time: Duration,
        lease_loss: &LeaseLoss,
    ) -> Result<Option<Self>> {
        let expiry = Expiry::after(lease_time);
        let version = match remote.replace_head(next, None) {
            Replacement::Done(version) => *version,
            Replacement::Superseded => return Ok(None),
            Replacement::Refused(fault) | Replacement::InDoubt(fault) => {
                return Err(remote.failure("write", fault));
            }
        };
        lease_loss.expire_at(expiry);
        let shared = Arc::new(Shared {
            remote: remote.clone(),
            lease_time,
            lease_loss: lease_loss.clone(),
            latest: Mutex::new(Latest { version, expiry }),
        });

        let (stop, stopped) = mpsc::channel();
        let for_thread = shared.clone();
        let thread = thread::Builder::new()
            .name("lease".into())
            .spawn(move || for_thread.keep_renewing(&stopped))
            .map_err(|error| Error::unavailable("write", &remote.place, error))?;
        Ok(Some(Self {
            shared,
            renewer: Some((stop, thread)),
        }))
    }

    pub(super) fn head(&self) -> stored::Head {
        self.shared.latest().version.head.clone()
    }

    /// Writes the head as `change` leaves it, which also renews the lease.
    ///
    /// After [`Error::LeaseLost`] the change may have landed. After any other error it has not.
    pub(super) fn update(&self, change: impl FnOnce(&mut HeadVersion)) -> Result<()> {
        self.shared.update(change)
    }
}

impl Drop for HeldHead {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.renewer.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn latest(&self) -> MutexGuard<'_, Latest> {
        // The value is only ever replaced whole, so a panic cannot leave it half changed.
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut HeadVersion)) -> Result<()> {
        let mut latest = self.latest();
        self.lease_loss.check()?;
        if latest.version.head.lease.is_none() {
            return Err(Error::LeaseLost("this run has released it".into()));
        }
        let mut next = latest.version.clone();
        change(&mut next);

        let expiry = Expiry::after(self.lease_time);
        let deadline = Instant::now() + latest.expiry.time_left();
        match self.remote.replace_head(next, Some(deadline)) {
            Replacement::Done(version) => {
                let version = *version;
                *latest = Latest { version, expiry };
                self.lease_loss.expire_at(expiry);
                Ok(())
            }
            Replacement::Superseded => Err(self.lease_loss.report(SUPERSEDED)),
            Replacement::Refused(fault) => Err(self.remote.failure("write", fault)),
            // A later write could be overtaken by this one, so there must be none.
            Replacement::InDoubt(fault) if latest.expiry.time_left().is_zero() => {
                // From here, a pause of this process looks the same as a server that is silent.
                Err(self.lease_loss.report(format!(
                    "it expired during a write, because this process was paused or because {}",
                    fault.reason
                )))
            }
            Replacement::InDoubt(fault) => Err(self.lease_loss.report(fault.reason)),
        }
    }

    fn keep_renewing(&self, stopped: &mpsc::Receiver<()>) {
        let interval = self.lease_time / RENEWALS_PER_LEASE;
        let time_left_when_due = self.lease_time - interval;
        let mut wait = interval;
        while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            let time_left = self.latest().expiry.time_left();
            // Commits renew the lease too, so a busy run sends no renewals.
            if time_left > time_left_when_due {
                wait = time_left - time_left_when_due;
                continue;
            }
            wait = match self.update(|_| {}) {
                Ok(()) => Duration::ZERO,
                Err(Error::LeaseLost(_)) => return,
                // A refusal may pass, as when a login is being renewed, but not after the expiry.
                Err(error) if time_left <= interval / 2 => {
                    self.lease_loss.report(error);
                    return;
                }
                Err(_) => interval / 4,
            };
        }
    }
}

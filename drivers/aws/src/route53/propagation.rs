//! Waits until a change that Route 53 has accepted is on all its name servers.

use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Progress, Result, log};
use serde::{Deserialize, Serialize};

use super::key::Key;
use super::record::Record;
use super::{live, requests};
use crate::account::Account;

/// A change takes up to a minute, and an account may send only five requests a second.
const LONGEST_DELAY_SECONDS: u64 = 8;

/// A change under way. This is a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Propagation {
    /// There is none if Route 53 said at once that the change had spread.
    change_id: Option<String>,
    /// The record to report at the end. A delete has none.
    record_id: Option<String>,
    /// This doubles with each poll.
    delay_seconds: u64,
}

impl Propagation {
    /// The record is read in a poll even if there is nothing to wait for, so that a read which
    /// fails cannot be taken for a change that did.
    pub(super) fn start(change_id: Option<String>, key: Option<&Key>) -> Result<Progress<Record>> {
        let record_id = key.map(Key::to_string);
        if change_id.is_none() && record_id.is_none() {
            return Ok(Progress::done());
        }
        Self {
            change_id,
            record_id,
            delay_seconds: 0,
        }
        .pending()
    }

    pub(super) fn poll(mut self, account: &Account) -> Result<Progress<Record>> {
        if !self.has_ended(account)? {
            self.delay_seconds = (self.delay_seconds * 2).clamp(1, LONGEST_DELAY_SECONDS);
            return self.pending();
        }
        let Some(id) = &self.record_id else {
            return Ok(Progress::done());
        };
        match live::look(account, &Key::parse(id)?)? {
            Some(object) => Ok(object.into()),
            None => Err(Error::other(
                "Route 53 accepted the record, but something has deleted it since",
            )
            .ending_the_operation()),
        }
    }

    fn has_ended(&self, account: &Account) -> Result<bool> {
        let Some(change_id) = &self.change_id else {
            return Ok(true);
        };
        match requests::is_in_sync(account, change_id) {
            // A login for one zone often lacks this action. The change is made all the same.
            Err(failure) if failure.status != 0 && failure.error.kind == ErrorKind::Forbidden => {
                log::warn(
                    "the login lacks `route53:GetChange`, so the change may not have reached every \
                     name server yet",
                );
                Ok(true)
            }
            result => Ok(result?),
        }
    }

    fn pending(&self) -> Result<Progress<Record>> {
        let delay = Duration::from_secs(self.delay_seconds);
        Ok(Progress::pending(serde_json::to_string(self)?, delay))
    }
}

//! Makes a bucket and gives it its settings, and then waits until reads show them.
//!
//! For some seconds after a create, S3 may still answer that there is no such bucket, and a changed
//! setting may still read as it was.

use std::collections::BTreeMap;
use std::time::Duration;

use caisson_sdk::{Error, ErrorKind, Progress, Result};
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, look};
use super::{TOKEN, requests};
use crate::account::Account;
use crate::failure::is_worth_retrying;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const MOST_RETRIES: u32 = 30;

/// A create or an update under way. This is a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    bucket: Bucket,
    stage: Stage,
    retries: u32,
}

#[derive(Clone, Serialize, Deserialize)]
enum Stage {
    /// The bucket was absent, and a request to make it got no clear answer.
    PerhapsMade {
        token: String,
    },
    /// `is_certainly_new` says that the server itself answered that it made the bucket.
    Made {
        token: String,
        is_certainly_new: bool,
    },
    Written,
}

impl Setup {
    pub(super) fn create(
        account: &Account,
        bucket: Bucket,
        token: &str,
    ) -> Result<Progress<Bucket>> {
        let token = token.to_owned();
        // In us-east-1, creating a bucket that one already owns succeeds.
        let stage = match look(account, &bucket.name, false, Some(&token))? {
            Some(existing) if existing.has_token => Stage::Made {
                token,
                is_certainly_new: false,
            },
            Some(_) => {
                return Err(Error::already_exists(format!(
                    "the bucket {} already exists",
                    bucket.name
                )));
            }
            None => match requests::make(account, &bucket.name, &marked(&bucket.tags, &token)) {
                Ok(()) => Stage::Made {
                    token,
                    is_certainly_new: true,
                },
                // The host could not settle this by itself, since not every server takes the token
                // in the create.
                Err(failure) if failure.error.kind == ErrorKind::Transient => {
                    return Self {
                        bucket,
                        stage: Stage::PerhapsMade { token },
                        retries: 0,
                    }
                    .retry(failure.error);
                }
                Err(failure) => return Err(failure.error),
            },
        };
        Self {
            bucket,
            stage,
            retries: 0,
        }
        .advance(account)
    }

    /// Makes the setup that waits for reads to show an update whose requests have all been
    /// accepted.
    pub(super) fn confirm(account: &Account, bucket: Bucket) -> Result<Progress<Bucket>> {
        Self {
            bucket,
            stage: Stage::Written,
            retries: 0,
        }
        .advance(account)
    }

    pub(super) fn advance(self, account: &Account) -> Result<Progress<Bucket>> {
        match self.stage.clone() {
            Stage::PerhapsMade { token } => self.make_again(account, token),
            Stage::Made {
                token,
                is_certainly_new,
            } => self.write_settings(account, &token, is_certainly_new),
            Stage::Written => self.read_back(account),
        }
    }

    fn make_again(self, account: &Account, token: String) -> Result<Progress<Bucket>> {
        let name = &self.bucket.name;
        if !matches!(look(account, name, false, None), Ok(Some(_)))
            && let Err(failure) = requests::make(account, name, &marked(&self.bucket.tags, &token))
            && !failure.has_code("BucketAlreadyOwnedByYou")
        {
            return self.retry_or_fail(failure.error);
        }
        Self {
            stage: Stage::Made {
                token,
                is_certainly_new: false,
            },
            ..self
        }
        .advance(account)
    }

    fn write_settings(
        self,
        account: &Account,
        token: &str,
        is_certainly_new: bool,
    ) -> Result<Progress<Bucket>> {
        let Bucket {
            name,
            tags,
            versioning,
            ..
        } = &self.bucket;
        if let Err(error) = requests::put_tags(account, name, &marked(tags, token)) {
            if may_pass(&error) {
                return self.retry(error);
            }
            // A bucket can do without its token, and the create may already have given it its tags.
            if !tags.is_empty() && requests::tags(account, name) != Ok(marked(tags, token)) {
                return Err(abandon(account, name, token, is_certainly_new, error));
            }
        }
        if *versioning && let Err(error) = requests::put_versioning(account, name, true) {
            return self.retry_or_fail(error);
        }
        Self {
            stage: Stage::Written,
            ..self
        }
        .advance(account)
    }

    fn read_back(self, account: &Account) -> Result<Progress<Bucket>> {
        let Bucket {
            name,
            tags,
            versioning,
            force_destroy,
        } = &self.bucket;
        let untaken = |field: &str| {
            Error::other(format!(
                "the server accepted the bucket's `{field}`, but reads still show another value"
            ))
            .at(field)
        };
        let problem = match look(account, name, *force_destroy, None) {
            Ok(Some(live)) if live.config.tags != *tags => untaken("tags"),
            Ok(Some(live)) if live.config.versioning != *versioning => untaken("versioning"),
            Ok(Some(live)) => return Ok(live.into()),
            Ok(None) => Error::other(format!(
                "the server accepted the bucket {name}, but reads do not find it"
            )),
            // The login for writing need not be one that can read.
            Err(error) if error.kind == ErrorKind::Forbidden => {
                return Ok(self.bucket.into_object(account)?.into());
            }
            Err(error) => return self.retry_or_fail(error),
        };
        self.retry(problem)
    }

    fn retry_or_fail(self, error: Error) -> Result<Progress<Bucket>> {
        if may_pass(&error) {
            self.retry(error)
        } else {
            Err(error.after_a_change())
        }
    }

    /// Comes back to the same stage, or fails with this error once that has been done often enough.
    fn retry(mut self, error: Error) -> Result<Progress<Bucket>> {
        self.retries += 1;
        if self.retries > MOST_RETRIES {
            return Err(error.after_a_change());
        }
        let delay = error.retry_after.unwrap_or(if self.retries == 1 {
            RETRY_INTERVAL / 10
        } else {
            RETRY_INTERVAL
        });
        Ok(Progress::pending(serde_json::to_string(&self)?, delay))
    }
}

fn may_pass(error: &Error) -> bool {
    is_worth_retrying(error) || error.kind == ErrorKind::NotFound
}

fn marked(tags: &BTreeMap<String, String>, token: &str) -> BTreeMap<String, String> {
    let mut tags = tags.clone();
    tags.insert(TOKEN.into(), token.into());
    tags
}

/// Gives up on a new bucket whose tags were refused, without leaving one that nothing shows to be
/// ours.
fn abandon(
    account: &Account,
    name: &str,
    token: &str,
    is_certainly_new: bool,
    error: Error,
) -> Error {
    let error = error.at("tags");
    let is_marked = requests::put_tags(account, name, &marked(&BTreeMap::new(), token)).is_ok();
    // S3 refuses this if anything has been put in the bucket meanwhile.
    if !is_marked && is_certainly_new && requests::remove(account, name).is_ok() {
        return error.changed_nothing();
    }
    error.after_a_change()
}

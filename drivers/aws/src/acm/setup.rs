//! Waits until a certificate that has been asked for shows its validation records.
//!
//! For some seconds, ACM first knows nothing of the new ARN, and then lists the names without their
//! records. The wait must end before the certificate is issued, since that needs those records.

use std::collections::BTreeMap;
use std::time::Duration;

use caisson_sdk::{Error, Object, Progress, Result};
use serde::{Deserialize, Serialize};

use super::certificate::{Certificate, Outputs, with_defaults};
use super::live::{self, PENDING, is_dead};
use super::requests;
use crate::account::Account;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// These take five minutes.
const MOST_POLLS: u32 = 150;

/// A create under way. This is a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    arn: String,
    certificate: Certificate,
    polls: u32,
}

impl Setup {
    pub(super) fn start(arn: String, certificate: Certificate) -> Result<Progress<Certificate>> {
        let setup = Self {
            arn,
            certificate,
            polls: 0,
        };
        setup.pending(Duration::ZERO)
    }

    pub(super) fn poll(mut self, account: &Account) -> Result<Progress<Certificate>> {
        if let Some(detail) = requests::describe(account, &self.arn)? {
            if is_dead(&detail.status) {
                let object = self.as_requested(account, &detail.status)?;
                return Err(Error::other(detail.describe_end()).leaving_behind(object));
            }
            let records = detail.validation_records();
            let domains = self.certificate.validation_domains();
            if !detail.domain_validation_options.is_empty()
                && domains.iter().all(|domain| records.contains_key(domain))
            {
                // ACM accepted the tags with the request, though a read might not show them yet.
                let own_tags = &self.certificate.tags;
                let all_tags = with_defaults(&account.settings.default_tags, own_tags);
                return Ok(detail.to_object(account, all_tags, own_tags)?.into());
            }
        }
        self.polls += 1;
        if self.polls >= MOST_POLLS {
            let error = Error::other(format!(
                "ACM accepted the certificate {}, but after five minutes still does not say how \
                 to validate it",
                self.arn
            ));
            return Err(error.leaving_behind(self.as_requested(account, PENDING)?));
        }
        self.pending(POLL_INTERVAL)
    }

    /// Returns the object for a create that failed, of which ACM may have told little but its ARN.
    fn as_requested(&self, account: &Account, status: &str) -> Result<Object<Certificate>> {
        let outputs = Outputs {
            arn: self.arn.clone(),
            status: status.into(),
            validation_domains: self.certificate.validation_domains(),
            validation_records: BTreeMap::new(),
            all_tags: self.certificate.tags.clone(),
        };
        live::object_of(account, self.certificate.clone(), outputs)
    }

    fn pending(&self, delay: Duration) -> Result<Progress<Certificate>> {
        Ok(Progress::pending(serde_json::to_string(self)?, delay))
    }
}

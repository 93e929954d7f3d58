//! The place that an `s3://` URL leads to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fmt};

use caisson_aws_login::Variables;

use super::client::Client;
use super::head::Remote;
use super::settings::Settings;
use super::store::S3;
use super::writer::LeaseTerms;
use crate::backend::{Backend, LeaseLoss};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct S3Location {
    settings: Settings,
    /// These stand in for the process's own.
    variables: Option<BTreeMap<String, String>>,
    /// This is made when it is first needed and then shared, so that a command logs in only once.
    client: Arc<Mutex<Option<Arc<Client>>>>,
}

impl S3Location {
    /// `text` is what follows `s3://`.
    pub(crate) fn parse(text: &str, variables: Option<BTreeMap<String, String>>) -> Result<Self> {
        Ok(Self {
            settings: Settings::parse(text)?,
            variables,
            client: Arc::default(),
        })
    }

    /// Finds the login, but sends no request.
    pub(crate) fn open(&self, place: &str, lease_loss: &LeaseLoss) -> Result<Box<dyn Backend>> {
        let remote = Remote {
            bucket: self.client(place)?,
            prefix: self.settings.prefix.clone(),
            place: place.to_owned(),
        };
        let terms = LeaseTerms {
            time: self.settings.lease,
            loss: lease_loss.clone(),
        };
        Ok(Box::new(S3::new(remote, terms)))
    }

    fn client(&self, place: &str) -> Result<Arc<Client>> {
        let mut shared = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = &*shared {
            return Ok(client.clone());
        }
        let variables: Variables = match self.variables.clone() {
            Some(given) => Arc::new(move |name| given.get(name).cloned()),
            None => Arc::new(|name| env::var(name).ok()),
        };
        let client = Client::new(&self.settings, &variables)
            .map_err(|reason| Error::unavailable("connect to", place, reason))?;
        Ok(shared.insert(Arc::new(client)).clone())
    }
}

impl fmt::Display for S3Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { bucket, prefix, .. } = &self.settings;
        match prefix.strip_suffix('/') {
            Some(prefix) => write!(f, "s3://{bucket}/{prefix}"),
            None => write!(f, "s3://{bucket}"),
        }
    }
}

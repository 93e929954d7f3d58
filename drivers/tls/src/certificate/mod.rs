//! `tls.certificate`.
//!
//! A new certificate takes the old one's place through an update. So a failure leaves the old one
//! in the record, and `protected` does not stand in the way of a renewal.

mod authority;
pub(crate) mod config;
mod order;
mod renewal;

use caisson_sdk::{Diff, Draft, Object, Prior, Progress, Resource, Result, log};
use serde_json::json;

use self::authority::Authority;
use self::config::{Certificate, Outputs};
use self::order::{Issued, Order, read_holder};
use self::renewal::Renewal;
use crate::in_state::{self, lives_in_state};
use crate::x509::certificate::SignedCertificate;
use crate::{Tls, pem};

const PUBLIC_PEM_FIELDS: [&str; 3] = ["requestPem", "ca.certificatePem", "existing"];
const SECRET_PEM_FIELDS: [&str; 2] = ["privateKeyPem", "ca.privateKeyPem"];

impl Resource for Certificate {
    type Driver = Tls;
    type Outputs = Outputs;

    const NAME: &str = "certificate";
    const REHEARSES_REPLACE: bool = true;

    fn diff(
        _: &mut Tls,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        pem::hide_fields_with_keys(&PUBLIC_PEM_FIELDS, config, diff);
        let pem_fields = [&PUBLIC_PEM_FIELDS[..], &SECRET_PEM_FIELDS].concat();
        let Some(wanted) = pem::config_with_placeholders::<Self>(&pem_fields, config)? else {
            return Ok(());
        };
        wanted.check()?;

        let Some(prior) = prior else {
            return wanted.preview(wanted.existing.as_deref(), diff);
        };
        let existing = wanted.new_existing(prior);
        if diff.is_last_check && wanted.existing.is_some() && existing.is_none() {
            return Err(in_state::futile_replace());
        }
        if config.unknown().is_empty() && existing.is_none() && wanted.asks_for_same_as(&prior.live)
        {
            let renewal = Renewal::of(&wanted, prior)?;
            diff.changes = Vec::from_iter(renewal.as_change(prior));
            if renewal == Renewal::WaitsForCa {
                diff.outputs = serde_json::from_value(json!(prior.outputs))?;
            }
            return Ok(());
        }
        wanted.preview(existing, diff)
    }

    fn create(self, _: &mut Tls, _: &str) -> Result<Progress<Self>> {
        let order = Order::read(&self)?;
        let issued = match &self.existing {
            Some(existing) => order.take_existing(existing)?,
            None => order.issue(None)?,
        };
        Ok(self.into_object(in_state::new_id()?, issued).into())
    }

    fn update(self, _: &mut Tls, mut prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let order = Order::read(&self)?;
        if let Some(existing) = self.new_existing(&prior) {
            let issued = order.take_existing(existing)?;
            return Ok(self.into_object(prior.id, issued).into());
        }
        if self.asks_for_same_as(&prior.live) && Renewal::of(&self, &prior)? == Renewal::WaitsForCa
        {
            log::warn(format!(
                "a certificate was not renewed, as its CA expires at {}; renew the CA first",
                prior.data
            ));
            prior.live = self;
            return Ok(prior.into_object().into());
        }
        let previous = SignedCertificate::read_all("", &prior.outputs.certificate_pem);
        let previous = previous.unwrap_or_default().pop();
        let issued = order.issue(previous.map(|certificate| certificate.claims))?;
        Ok(self.into_object(prior.id, issued).into())
    }

    fn import(_: &mut Tls, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let config: Self = in_state::config_to_import(id, config)?;
        let Some(existing) = &config.existing else {
            return Err(in_state::nothing_to_import());
        };
        let issued = Order::read(&config)?.take_existing(existing)?;
        Ok(Some(config.into_object(id.to_owned(), issued)))
    }

    lives_in_state!();
}

impl Certificate {
    /// Returns `existing`, unless it was taken before or is the recorded certificate anyway. One
    /// that is left in the config must not come back after a renewal.
    fn new_existing(&self, prior: &Prior<Self>) -> Option<&str> {
        let existing = self.existing.as_deref()?;
        let was_taken = prior.live.existing.as_deref();
        let is_known = was_taken.is_some_and(|taken| pem::is_same(existing, taken))
            || pem::is_same(existing, &prior.outputs.certificate_pem);
        if is_known { None } else { Some(existing) }
    }

    /// Finds the mistakes that getting a certificate would meet, as far as the PEM texts are known.
    /// `existing` is the certificate that would be taken, if none is to be issued.
    fn preview(&self, existing: Option<&str>, diff: &mut Diff) -> Result<()> {
        let holder_text = self.private_key_pem.as_ref().or(self.request_pem.as_ref());
        let knows_holder = holder_text.is_some_and(|text| !pem::is_placeholder(text));
        let knows_ca = self.ca.as_ref().is_none_or(|ca| {
            !pem::is_placeholder(&ca.certificate_pem) && !pem::is_placeholder(&ca.private_key_pem)
        });
        if let Some(existing) = existing {
            if knows_holder && knows_ca && !pem::is_placeholder(existing) {
                let issued = Order::read(self)?.take_existing(existing)?;
                diff.outputs = serde_json::from_value(json!(issued.outputs))?;
            }
            return Ok(());
        }
        if knows_holder {
            read_holder(self)?;
        }
        if knows_ca && let Some(ca) = &self.ca {
            Authority::read(ca)?.check_can_sign_for(self)?;
        }
        Ok(())
    }

    fn into_object(self, id: String, issued: Issued) -> Object<Self> {
        Object::new(id, self, issued.outputs).with_data(issued.ca_not_after)
    }
}

//! `tls.certificate_request`.

use caisson_sdk::marks::{derived_from, secret};
use caisson_sdk::{Diff, Draft, Error, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::errors::bug;
use crate::in_state::{self, lives_in_state};
use crate::keys::read_key;
use crate::x509::alt_names::AltNames;
use crate::x509::request::Holder;
use crate::x509::subject::Subject;
use crate::{Tls, pem};

const NAMING_FIELDS: &[&str] = &[
    "subject",
    "dnsNames",
    "ipAddresses",
    "uris",
    "emailAddresses",
];

/// A PKCS#10 request, with which a CA can certify a key that it never sees.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CertificateRequest {
    /// The key to be certified.
    #[schemars(transform = secret)]
    private_key_pem: String,
    /// Who the certificate is to be for.
    #[serde(default)]
    subject: Subject,
    #[serde(flatten)]
    alt_names: AltNames,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outputs {
    /// The request.
    #[schemars(transform = derived_from(NAMING_FIELDS))]
    request_pem: String,
}

impl Resource for CertificateRequest {
    type Driver = Tls;
    type Outputs = Outputs;

    const NAME: &str = "certificate_request";

    fn diff(
        _: &mut Tls,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        let Some(wanted) = pem::config_with_placeholders::<Self>(&["privateKeyPem"], config)?
        else {
            return Ok(());
        };
        wanted.check_names()?;
        let stays = prior.is_some() && diff.changes.is_empty();
        if !stays && !pem::is_placeholder(&wanted.private_key_pem) {
            // Signing involves no chance, so the plan can show the very request.
            diff.output("requestPem", wanted.sign()?.request_pem);
        }
        Ok(())
    }

    fn create(self, _: &mut Tls, _: &str) -> Result<Progress<Self>> {
        Ok(self.into_object(in_state::new_id()?)?.into())
    }

    fn update(self, _: &mut Tls, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        Ok(self.into_object(prior.id)?.into())
    }

    fn import(_: &mut Tls, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let config: Self = in_state::config_to_import(id, config)?;
        config.into_object(id.to_owned()).map(Some)
    }

    lives_in_state!();
}

impl CertificateRequest {
    fn check_names(&self) -> Result<()> {
        let (subject, alt_names) = (self.subject.to_name()?, self.alt_names.to_general_names()?);
        if subject.is_empty() && alt_names.is_empty() {
            return Err(Error::invalid(
                "the request names nobody; give it a `subject` or `dnsNames`",
            ));
        }
        Ok(())
    }

    fn sign(&self) -> Result<Outputs> {
        self.check_names()?;
        let key = read_key("privateKeyPem", &self.private_key_pem)?;
        let holder = Holder {
            public_key: key.public_key().map_err(bug)?,
            subject: self.subject.to_name()?,
            alt_names: self.alt_names.to_general_names()?,
        };
        let request_pem = holder.to_request(&key)?;
        Ok(Outputs { request_pem })
    }

    fn into_object(self, id: String) -> Result<Object<Self>> {
        let outputs = self.sign()?;
        Ok(Object::new(id, self, outputs))
    }
}

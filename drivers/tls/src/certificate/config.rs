//! The fields of `tls.certificate`, and the rules that need no key to be checked.

use caisson_sdk::marks::{derived_from, secret, unordered};
use caisson_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::errors::invalid;
use crate::keys::is_same_key;
use crate::pem;
use crate::time::read_duration;
use crate::x509::alt_names::{self, AltNames};
use crate::x509::subject::Subject;
use crate::x509::usages::{Usage, Usages};

const NAMING_FIELDS: &[&str] = &[
    "subject",
    "dnsNames",
    "ipAddresses",
    "uris",
    "emailAddresses",
    "requestPem",
];

/// A certificate that is signed by a CA, or else by its own key.
///
/// It is issued anew, as an update, when its config changes and when it is about to expire. The
/// `id` is unrelated to it, and stays the same.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Certificate {
    /// The key to be certified. Give this or `requestPem`.
    #[schemars(transform = secret)]
    pub(super) private_key_pem: Option<String>,
    /// A request for `ca` to sign. It gives the public key. It also gives the subject and the
    /// names, unless you give those here.
    pub(super) request_pem: Option<String>,
    /// The CA that signs. Without one, the certificate is self-signed.
    pub(super) ca: Option<Ca>,
    /// Who the certificate is for.
    #[serde(default)]
    pub(super) subject: Subject,
    #[serde(flatten)]
    pub(super) alt_names: AltNames,
    /// What the key may be used for. The default suits a CA, or else a TLS server and client.
    #[schemars(transform = unordered)]
    pub(super) usages: Option<Vec<Usage>>,
    /// Whether the key may sign other certificates.
    #[serde(default)]
    pub(super) is_ca: bool,
    /// How many further CAs may stand below this one. The default is no limit.
    pub(super) max_path_length: Option<u8>,
    /// How long each certificate lasts, such as `12h`, `90d` or `10y`.
    valid_for: String,
    /// How long before its end it is renewed. The default is a third of its lifetime.
    renew_before: Option<String>,
    /// A certificate in PEM form, to keep until the first renewal. Removing this later keeps the
    /// certificate.
    pub(super) existing: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ca {
    /// The CA's certificate. For an intermediate CA, give its `chainPem`.
    pub(super) certificate_pem: String,
    /// The CA's key.
    #[schemars(transform = secret)]
    pub(super) private_key_pem: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outputs {
    /// The certificate.
    #[schemars(transform = derived_from(NAMING_FIELDS))]
    pub(super) certificate_pem: String,
    /// The certificate and then its intermediate CAs, which is what a server sends. The root CA is
    /// left out.
    #[schemars(transform = derived_from(NAMING_FIELDS))]
    pub(super) chain_pem: String,
    /// The serial number, in lower-case hexadecimal.
    pub(super) serial_number: String,
    /// The certificate's fingerprint, in lower-case hexadecimal.
    pub(super) sha256: String,
    /// When it starts to be valid, such as `2030-01-31T12:00:00Z`.
    pub(super) not_before: String,
    /// When it expires, in the same form.
    pub(super) not_after: String,
}

impl Certificate {
    pub(super) fn valid_for(&self) -> Result<u64> {
        read_duration("validFor", &self.valid_for)
    }

    pub(super) fn renew_before(&self) -> Result<Option<u64>> {
        let text = self.renew_before.as_deref();
        text.map(|text| read_duration("renewBefore", text))
            .transpose()
    }

    pub(super) fn check(&self) -> Result<()> {
        self.check_holder()?;
        let valid_for = self.valid_for()?;
        if valid_for == 0 {
            return Err(invalid("validFor", "must be longer than nothing"));
        }
        if self
            .renew_before()?
            .is_some_and(|window| window >= valid_for)
        {
            let problem = "must be shorter than `validFor`, or every apply would renew";
            return Err(invalid("renewBefore", problem));
        }
        if self.max_path_length.is_some() && !self.is_ca {
            return Err(invalid(
                "maxPathLength",
                "is only for a CA; set `isCa: true`",
            ));
        }
        if let Some(usages) = &self.usages
            && self.is_ca
            && !Usages::new(usages).allows_signing_certificates()
        {
            return Err(invalid(
                "usages",
                "must have `certSigning`, since this is a CA",
            ));
        }
        Ok(())
    }

    fn check_holder(&self) -> Result<()> {
        let (subject, alt_names) = (self.subject.to_name()?, self.alt_names.to_general_names()?);
        match (&self.private_key_pem, &self.request_pem) {
            (None, None) => Err(Error::invalid(
                "give either `privateKeyPem` or `requestPem`",
            )),
            (Some(_), Some(_)) => Err(invalid(
                "requestPem",
                "cannot stand beside `privateKeyPem`; give the CA's key under `ca`",
            )),
            (None, Some(_)) if self.ca.is_none() => {
                Err(invalid("requestPem", "needs a `ca` to sign it"))
            }
            (None, Some(_)) => Ok(()),
            (Some(_), None) => self.check_is_named(!subject.is_empty(), !alt_names.is_empty()),
        }
    }

    pub(super) fn check_is_named(&self, has_subject: bool, has_alt_names: bool) -> Result<()> {
        if self.is_ca && !has_subject {
            return Err(Error::invalid(
                "a CA needs a `subject`, such as `{ commonName: Shop CA }`",
            ));
        }
        if !has_subject && !has_alt_names {
            return Err(Error::invalid(
                "the certificate names nobody; give it a `subject` or `dnsNames`",
            ));
        }
        Ok(())
    }

    /// Returns whether a certificate that was issued for the other config also suits this one. The
    /// spelling of a value, `renewBefore` and `existing` make no difference.
    pub(super) fn asks_for_same_as(&self, other: &Self) -> bool {
        let names = |config: &Self| {
            let names = config.alt_names.to_general_names();
            names.map(|names| alt_names::as_set(&names))
        };
        let usages = |config: &Self| config.usages.as_deref().map(Usages::new);
        let is_same_ca = |one: &Ca, other: &Ca| {
            pem::is_same(&one.certificate_pem, &other.certificate_pem)
                && is_same_key(&one.private_key_pem, &other.private_key_pem)
        };
        self.subject == other.subject
            && names(self) == names(other)
            && usages(self) == usages(other)
            && (self.is_ca, self.max_path_length) == (other.is_ca, other.max_path_length)
            && self.valid_for() == other.valid_for()
            && agree(
                self.request_pem.as_deref(),
                other.request_pem.as_deref(),
                pem::is_same,
            )
            && agree(
                self.private_key_pem.as_deref(),
                other.private_key_pem.as_deref(),
                is_same_key,
            )
            && agree(self.ca.as_ref(), other.ca.as_ref(), is_same_ca)
    }
}

/// Returns whether two optional fields are both unset, or have the same meaning.
fn agree<T>(one: Option<T>, other: Option<T>, is_same: impl Fn(T, T) -> bool) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => is_same(one, other),
        (one, other) => one.is_none() && other.is_none(),
    }
}

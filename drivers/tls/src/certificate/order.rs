//! A config whose keys have been read, and the two ways to get its certificate.

use caisson_pki::key::Key;
use caisson_sdk::Result;
use der::oid::db::rfc5912;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::authority::Authority;
use super::config::{Certificate, Outputs};
use crate::errors::{bug, invalid};
use crate::keys::read_key;
use crate::time::{now, write_moment};
use crate::x509::alt_names;
use crate::x509::certificate::{Claims, SignedCertificate};
use crate::x509::request::Holder;
use crate::x509::subject::{Subject, is_same_subject};
use crate::x509::usages::{Usage, Usages};

/// A certificate starts this many seconds early, for clients whose clocks are behind.
const BACKDATING: u64 = 5 * 60;
/// RFC 7093 cuts a SHA-256 to the length that identifiers have always had.
const KEY_ID_BYTES: usize = 20;
const LONGEST_COMMON_NAME: usize = 64;

pub(super) struct Order<'c> {
    config: &'c Certificate,
    holder: Holder,
    signer: Signer,
}

enum Signer {
    Own(Key),
    Authority(Authority),
}

/// A certificate, as it goes into the record.
pub(super) struct Issued {
    pub(super) outputs: Outputs,
    /// When the CA expires, in the form of `notAfter`. It is empty if there is no CA.
    pub(super) ca_not_after: String,
}

impl<'c> Order<'c> {
    pub(super) fn read(config: &'c Certificate) -> Result<Self> {
        config.check()?;
        let (holder, own_key) = read_holder(config)?;
        let signer = match (&config.ca, own_key) {
            (Some(ca), _) => Signer::Authority(Authority::read(ca)?),
            (None, Some(key)) => Signer::Own(key),
            (None, None) => return Err(bug("a request with no CA passed the checks")),
        };
        Ok(Self {
            config,
            holder,
            signer,
        })
    }

    /// Signs a new certificate. `previous` is the one that it succeeds, if any.
    pub(super) fn issue(mut self, previous: Option<Claims>) -> Result<Issued> {
        if let Signer::Authority(authority) = &self.signer {
            authority.check_can_sign_for(self.config)?;
        } else if self.holder.subject.is_empty() {
            // The subject is also the issuer here, and some clients refuse an empty one.
            self.holder.subject = subject_from_first_name(&self.holder).to_name()?;
        }
        let public_key = self.holder.public_key.subject_public_key.raw_bytes();
        let mut key_id = Sha256::digest(public_key)[..KEY_ID_BYTES].to_vec();
        // What a CA has signed names it by these very bytes. So they must outlast a renewal, also
        // where another tool wrote them in its own way.
        if let Some(previous) = previous
            && previous.holder.public_key == self.holder.public_key
            && is_same_subject(&previous.holder.subject, &self.holder.subject)
            && self.config.is_ca
        {
            self.holder.subject = previous.holder.subject;
            key_id = previous.key_id.unwrap_or(key_id);
        }

        let now = now();
        let mut claims = Claims {
            usages: self.usages(),
            issuer: self.holder.subject.clone(),
            holder: self.holder,
            key_id: Some(key_id),
            not_before: now.saturating_sub(BACKDATING),
            not_after: now + self.config.valid_for()?,
            is_ca: self.config.is_ca,
            max_path_length: self.config.max_path_length,
        };
        let certificate = match &self.signer {
            Signer::Own(key) => claims.sign(key, claims.key_id.as_deref())?,
            Signer::Authority(authority) => authority.sign(&mut claims)?,
        };
        self.signer.describe(&certificate)
    }

    /// Takes a certificate that was made elsewhere. It must be one that this order could have
    /// given, or the plan would be empty although the config says something else.
    pub(super) fn take_existing(&self, text: &str) -> Result<Issued> {
        let certificates = SignedCertificate::read_all("existing", text)?;
        let has_key =
            |it: &&SignedCertificate| it.claims.holder.public_key == self.holder.public_key;
        let Some(certificate) = certificates.iter().find(has_key) else {
            return Err(invalid("existing", "is the certificate of another key"));
        };
        self.check_signature(certificate)?;
        if let Some(difference) = self.first_difference(&certificate.claims) {
            let problem =
                format!("{difference}; make the config match it, and change that in a later apply");
            return Err(invalid("existing", problem));
        }
        self.signer.describe(certificate)
    }

    fn check_signature(&self, certificate: &SignedCertificate) -> Result<()> {
        let (issuer, problem) = match &self.signer {
            Signer::Own(_) => (
                &certificate.claims,
                "is not self-signed; give its CA as `ca`",
            ),
            Signer::Authority(authority) => (authority.claims(), "was not signed by `ca`"),
        };
        // A signature of an old or rare kind is taken on trust, as nothing is signed with it here.
        let has_wrong_signature =
            certificate.is_signed_by(&issuer.holder.public_key) == Some(false);
        if has_wrong_signature
            || !is_same_subject(&certificate.claims.issuer, &issuer.holder.subject)
        {
            return Err(invalid("existing", problem));
        }
        Ok(())
    }

    fn first_difference(&self, found: &Claims) -> Option<String> {
        let subject = &found.holder.subject;
        let is_stand_in = self.holder.subject.is_empty()
            && subject_from_first_name(&found.holder).to_name().as_ref() == Ok(subject);
        if !is_stand_in && !is_same_subject(subject, &self.holder.subject) {
            return Some(format!("has the subject `{subject}`"));
        }
        let found_names = alt_names::as_set(&found.holder.alt_names);
        let wanted_names = alt_names::as_set(&self.holder.alt_names);
        if let Some((field, name)) = found_names.difference(&wanted_names).next() {
            return Some(format!("also has `{name}` among its `{field}`"));
        }
        if let Some((field, name)) = wanted_names.difference(&found_names).next() {
            return Some(format!("lacks `{name}` among its `{field}`"));
        }
        if found.is_ca != self.config.is_ca {
            return Some(format!("has `isCa: {}`", found.is_ca));
        }
        if found.max_path_length != self.config.max_path_length {
            return Some(format!(
                "has `maxPathLength: {}`",
                json!(found.max_path_length)
            ));
        }
        if found.usages != self.usages() {
            return Some(format!("has `usages: {}`", json!(found.usages)));
        }
        None
    }

    fn usages(&self) -> Usages {
        if let Some(usages) = &self.config.usages {
            return Usages::new(usages);
        }
        if self.config.is_ca {
            return Usages::of_a_ca();
        }
        let mut usages = Usages::of_a_server_or_client();
        if self.holder.public_key.algorithm.oid == rfc5912::RSA_ENCRYPTION {
            usages.add(Usage::KeyEncipherment);
        }
        usages
    }
}

impl Signer {
    fn describe(&self, certificate: &SignedCertificate) -> Result<Issued> {
        let mut chain_pem = certificate.to_pem();
        let mut ca_not_after = String::new();
        if let Self::Authority(authority) = self {
            chain_pem += &authority.intermediates_pem();
            ca_not_after = write_moment(authority.claims().not_after)?;
        }
        let outputs = Outputs {
            certificate_pem: certificate.to_pem(),
            chain_pem,
            serial_number: hex::encode(&certificate.serial_number),
            sha256: hex::encode(Sha256::digest(&certificate.der)),
            not_before: write_moment(certificate.claims.not_before)?,
            not_after: write_moment(certificate.claims.not_after)?,
        };
        Ok(Issued {
            outputs,
            ca_not_after,
        })
    }
}

/// Also returns the holder's private key, if the config has it.
pub(super) fn read_holder(config: &Certificate) -> Result<(Holder, Option<Key>)> {
    let (subject, alt_names) = (
        config.subject.to_name()?,
        config.alt_names.to_general_names()?,
    );
    if let Some(text) = &config.private_key_pem {
        let key = read_key("privateKeyPem", text)?;
        let holder = Holder {
            public_key: key.public_key().map_err(bug)?,
            subject,
            alt_names,
        };
        return Ok((holder, Some(key)));
    }

    let request = config.request_pem.as_deref().unwrap_or_default();
    let mut holder = Holder::from_request("requestPem", request)?;
    if !subject.is_empty() {
        holder.subject = subject;
    }
    if !alt_names.is_empty() {
        holder.alt_names = alt_names;
    }
    if holder
        .alt_names
        .iter()
        .any(|name| alt_names::as_written(name).is_none())
    {
        let problem = "asks for a kind of name that is not supported; list the names to be \
                       certified in the config, such as under `dnsNames`";
        return Err(invalid("requestPem", problem));
    }
    config.check_is_named(!holder.subject.is_empty(), !holder.alt_names.is_empty())?;
    Ok((holder, None))
}

fn subject_from_first_name(holder: &Holder) -> Subject {
    let mut subject = Subject::default();
    if let Some((_, name)) = holder.alt_names.first().and_then(alt_names::as_written) {
        subject.common_name = Some(name.chars().take(LONGEST_COMMON_NAME).collect());
    }
    subject
}

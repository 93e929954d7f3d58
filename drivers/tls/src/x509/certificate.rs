//! Reads and writes certificates.

use caisson_pki::key::Key;
use caisson_pki::signed::{ToBeSigned, serial_number};
use caisson_sdk::Result;
use der::Decode;
use der::asn1::OctetString;
use der::oid::AssociatedOid;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, SubjectAltName, SubjectKeyIdentifier,
};
use x509_cert::name::Name;
use x509_cert::time::Validity;
use x509_cert::{SubjectPublicKeyInfo, TbsCertificate, Version};

use super::request::Holder;
use super::signed::{extension, is_signed_by, sign};
use super::usages::Usages;
use crate::errors::{bug, invalid};
use crate::keys::random_bytes;
use crate::pem;
use crate::time::date_time;

const LABEL: &str = "CERTIFICATE";

/// What a certificate says, apart from its serial number.
pub(crate) struct Claims {
    pub(crate) holder: Holder,
    pub(crate) key_id: Option<Vec<u8>>,
    pub(crate) issuer: Name,
    pub(crate) not_before: u64,
    pub(crate) not_after: u64,
    pub(crate) is_ca: bool,
    pub(crate) max_path_length: Option<u8>,
    pub(crate) usages: Usages,
}

pub(crate) struct SignedCertificate {
    pub(crate) claims: Claims,
    pub(crate) serial_number: Vec<u8>,
    pub(crate) der: Vec<u8>,
}

impl Claims {
    pub(crate) fn sign(
        &self,
        key: &Key,
        issuer_key_id: Option<&[u8]>,
    ) -> Result<SignedCertificate> {
        let (not_before, not_after) = (date_time(self.not_before)?, date_time(self.not_after)?);
        let content = ToBeSigned {
            version: Version::V3,
            serial_number: serial_number(random_bytes()?).map_err(bug)?,
            signature: key.signature_algorithm(),
            issuer: self.issuer.clone(),
            validity: Validity::new(not_before.into(), not_after.into()),
            subject: self.holder.subject.clone(),
            public_key: self.holder.public_key.clone(),
            extensions: self.extensions(issuer_key_id)?,
        };
        SignedCertificate::from_der(sign(&content, key)?).map_err(bug)
    }

    fn extensions(&self, issuer_key_id: Option<&[u8]>) -> Result<Vec<Extension>> {
        let constraints = BasicConstraints {
            ca: self.is_ca,
            path_len_constraint: self.max_path_length,
        };
        let mut extensions = vec![extension(&constraints, true)?];
        if let Some(key_usage) = self.usages.key_usage() {
            extensions.push(extension(&key_usage, true)?);
        }
        if let Some(extended) = self.usages.extended_key_usage() {
            extensions.push(extension(
                &extended,
                self.usages.is_for_timestamping_alone(),
            )?);
        }
        extensions.extend(self.holder.alt_names_extension()?);
        if let Some(key_id) = self.key_id.as_deref() {
            let identifier = SubjectKeyIdentifier(OctetString::new(key_id).map_err(bug)?);
            extensions.push(extension(&identifier, false)?);
        }
        if let Some(key_id) = issuer_key_id {
            let identifier = AuthorityKeyIdentifier {
                key_identifier: Some(OctetString::new(key_id).map_err(bug)?),
                ..AuthorityKeyIdentifier::default()
            };
            extensions.push(extension(&identifier, false)?);
        }
        Ok(extensions)
    }

    fn from_content(content: &TbsCertificate) -> der::Result<Self> {
        let constraints: Option<BasicConstraints> = find_extension(content)?;
        let alt_names: Option<SubjectAltName> = find_extension(content)?;
        let key_id: Option<SubjectKeyIdentifier> = find_extension(content)?;
        // Version 1 has no extensions, so clients let such a root sign without the flag.
        let is_old_root = content.version() == Version::V1 && content.issuer() == content.subject();
        Ok(Self {
            holder: Holder {
                public_key: content.subject_public_key_info().clone(),
                subject: content.subject().clone(),
                alt_names: alt_names.map(|names| names.0).unwrap_or_default(),
            },
            key_id: key_id.map(|id| id.0.as_bytes().to_vec()),
            issuer: content.issuer().clone(),
            not_before: content.validity().not_before.to_unix_duration().as_secs(),
            not_after: content.validity().not_after.to_unix_duration().as_secs(),
            is_ca: is_old_root || constraints.as_ref().is_some_and(|found| found.ca),
            max_path_length: constraints.and_then(|found| found.path_len_constraint),
            usages: Usages::from_extensions(find_extension(content)?, find_extension(content)?),
        })
    }
}

fn find_extension<'a, T>(content: &'a TbsCertificate) -> der::Result<Option<T>>
where
    T: Decode<'a, Error = der::Error> + AssociatedOid,
{
    Ok(content.get_extension()?.map(|(_, value)| value))
}

impl SignedCertificate {
    /// Reads the certificates of a PEM text, of which there must be at least one.
    pub(crate) fn read_all(field: &str, text: &str) -> Result<Vec<Self>> {
        let mut certificates = Vec::new();
        for block in pem::read(field, text)? {
            if block.label == LABEL {
                let damaged = |_| invalid(field, "holds a damaged certificate");
                certificates.push(Self::from_der(block.der).map_err(damaged)?);
            }
        }
        if certificates.is_empty() {
            return Err(invalid(field, "is PEM text, but holds no certificate"));
        }
        Ok(certificates)
    }

    fn from_der(der: Vec<u8>) -> der::Result<Self> {
        let certificate = x509_cert::Certificate::from_der(&der)?;
        let content = certificate.tbs_certificate();
        let serial_number = match content.serial_number().as_bytes() {
            // A leading zero is only the sign.
            [0, digits @ ..] if !digits.is_empty() => digits.to_vec(),
            digits => digits.to_vec(),
        };
        Ok(Self {
            claims: Claims::from_content(content)?,
            serial_number,
            der,
        })
    }

    /// Returns `None` if the driver cannot check a signature of this kind.
    pub(crate) fn is_signed_by(&self, public_key: &SubjectPublicKeyInfo) -> Option<bool> {
        is_signed_by(&self.der, public_key)
    }

    pub(crate) fn is_root(&self) -> bool {
        self.claims.issuer == self.claims.holder.subject
    }

    pub(crate) fn to_pem(&self) -> String {
        caisson_pki::pem::write(LABEL, &self.der)
    }
}

//! Reads and writes certificate requests.

use caisson_pki::key::Key;
use caisson_sdk::Result;
use der::Decode;
use der::oid::AssociatedOid;
use x509_cert::SubjectPublicKeyInfo;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::Name;
use x509_cert::request::{CertReq, CertReqInfo, ExtensionReq, Version};

use super::signed::{extension, is_signed_by, sign};
use crate::errors::{bug, invalid};
use crate::pem;

const LABEL: &str = "CERTIFICATE REQUEST";

/// The one whom a certificate is for. This is all that is taken from a request.
pub(crate) struct Holder {
    pub(crate) public_key: SubjectPublicKeyInfo,
    pub(crate) subject: Name,
    pub(crate) alt_names: Vec<GeneralName>,
}

impl Holder {
    /// Reads a request, and checks that its sender has the private key.
    pub(crate) fn from_request(field: &str, text: &str) -> Result<Self> {
        let mut blocks = pem::read(field, text)?;
        blocks.retain(|block| block.label.ends_with(LABEL));
        let [block] = &blocks[..] else {
            return Err(invalid(field, "must hold exactly one certificate request"));
        };
        let Ok(holder) = Self::from_der(&block.der) else {
            return Err(invalid(field, "holds a damaged certificate request"));
        };
        match is_signed_by(&block.der, &holder.public_key) {
            Some(true) => Ok(holder),
            Some(false) => Err(invalid(field, "has a wrong signature, so it was altered")),
            None => Err(invalid(
                field,
                "has a signature that cannot be checked; make the request with SHA-256 and a key \
                 of ECDSA P-256 or P-384, Ed25519, or RSA of 2048 bits or more",
            )),
        }
    }

    fn from_der(der: &[u8]) -> der::Result<Self> {
        let info = CertReq::from_der(der)?.info;
        let mut extensions = Vec::new();
        for attribute in info.attributes.iter() {
            if attribute.oid == ExtensionReq::OID {
                for value in attribute.values.iter() {
                    extensions.extend(value.decode_as::<Vec<Extension>>()?);
                }
            }
        }
        let mut alt_names = Vec::new();
        for extension in extensions {
            if extension.extn_id == SubjectAltName::OID {
                alt_names.extend(SubjectAltName::from_der(extension.extn_value.as_bytes())?.0);
            }
        }
        Ok(Self {
            public_key: info.public_key,
            subject: info.subject,
            alt_names,
        })
    }

    pub(crate) fn to_request(&self, key: &Key) -> Result<String> {
        let mut attributes = Vec::new();
        if let Some(extension) = self.alt_names_extension()? {
            attributes.push(ExtensionReq(vec![extension]).try_into().map_err(bug)?);
        }
        let info = CertReqInfo {
            version: Version::V1,
            subject: self.subject.clone(),
            public_key: self.public_key.clone(),
            attributes: attributes.try_into().map_err(bug)?,
        };
        Ok(caisson_pki::pem::write(LABEL, &sign(&info, key)?))
    }

    pub(super) fn alt_names_extension(&self) -> Result<Option<Extension>> {
        if self.alt_names.is_empty() {
            return Ok(None);
        }
        // RFC 5280 has the names be critical when nothing else says who the holder is.
        let names = SubjectAltName(self.alt_names.clone());
        extension(&names, self.subject.is_empty()).map(Some)
    }
}

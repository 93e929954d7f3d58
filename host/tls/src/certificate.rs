//! The parts of a certificate that rustls does not show.

use std::net::IpAddr;

use rustls::CertificateError;
use rustls::pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{ExtendedKeyUsage, NameConstraints, SubjectAltName};
use x509_cert::{TbsCertificate, Version};

type Algorithms<'a> = &'a [&'a dyn SignatureVerificationAlgorithm];

pub(crate) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub(crate) fn parse(der: &CertificateDer<'_>) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(Self)
    }

    pub(crate) fn is_version_1(&self) -> bool {
        self.contents().version == Version::V1
    }

    pub(crate) fn is_self_issued(&self) -> bool {
        self.contents().issuer == self.contents().subject
    }

    /// Checks the dates, and that the certificate is not reserved for some other purpose than a
    /// server's.
    pub(crate) fn check_usable(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = self.contents().validity;
        let not_before = UnixTime::since_unix_epoch(validity.not_before.to_unix_duration());
        let not_after = UnixTime::since_unix_epoch(validity.not_after.to_unix_duration());
        if now < not_before {
            return Err(CertificateError::NotValidYetContext {
                time: now,
                not_before,
            });
        }
        if now > not_after {
            return Err(CertificateError::ExpiredContext {
                time: now,
                not_after,
            });
        }
        match self.contents().get::<ExtendedKeyUsage>() {
            Ok(None) => Ok(()),
            Ok(Some((_, purposes))) if purposes.0.contains(&rfc5280::ID_KP_SERVER_AUTH) => Ok(()),
            Ok(Some(_)) => Err(CertificateError::InvalidPurpose),
            Err(_) => Err(CertificateError::BadEncoding),
        }
    }

    /// A root that limits the names it may certify is passed over, since those limits are not
    /// checked here.
    pub(crate) fn is_issued_by(&self, root: &Self, algorithms: Algorithms<'_>) -> bool {
        let is_unconstrained = matches!(root.contents().get::<NameConstraints>(), Ok(None));
        if self.contents().issuer != root.contents().subject || !is_unconstrained {
            return false;
        }
        match (self.contents().to_der(), self.0.signature.as_bytes()) {
            (Ok(signed), Some(signature)) => root.has_signed(&signed, signature, algorithms),
            _ => false,
        }
    }

    /// Returns whether this certificate's key made the signature, with any of the algorithms.
    pub(crate) fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithms: Algorithms<'_>,
    ) -> bool {
        let Ok(encoded_key) = self.public_key() else {
            return false;
        };
        let Ok(key) = RawPublicKeyEntity::try_from(&encoded_key) else {
            return false;
        };
        algorithms
            .iter()
            .any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    }

    pub(crate) fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
        let encoded = self.contents().subject_public_key_info.to_der();
        encoded
            .map(SubjectPublicKeyInfoDer::from)
            .map_err(|_| CertificateError::BadEncoding)
    }

    /// Returns the host names and addresses among its alternative names or, if it has none, its
    /// common names.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names = match self.contents().get::<SubjectAltName>() {
            Ok(Some((_, alternatives))) => alternatives.0.iter().filter_map(host_text).collect(),
            Ok(None) => Vec::new(),
            Err(_) => return Vec::new(),
        };
        if names.is_empty() {
            for attribute in self
                .contents()
                .subject
                .0
                .iter()
                .flat_map(|part| part.0.iter())
            {
                if attribute.oid == rfc4519::COMMON_NAME {
                    names.push(String::from_utf8_lossy(attribute.value.value()).into_owned());
                }
            }
        }
        names
    }

    fn contents(&self) -> &TbsCertificate {
        &self.0.tbs_certificate
    }
}

fn host_text(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(host) => Some(host.to_string()),
        GeneralName::IpAddress(octets) => {
            let version_4 = <[u8; 4]>::try_from(octets.as_bytes()).map(IpAddr::from);
            let version_6 = <[u8; 16]>::try_from(octets.as_bytes()).map(IpAddr::from);
            Some(version_4.or(version_6).ok()?.to_string())
        }
        _ => None,
    }
}

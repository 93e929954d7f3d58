//! What a certificate's key may be used for.

use std::collections::BTreeSet;

use der::asn1::ObjectIdentifier;
use der::oid::db::rfc5280;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use x509_cert::ext::pkix::{ExtendedKeyUsage, KeyUsage, KeyUsages};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Usage {
    DigitalSignature,
    ContentCommitment,
    KeyEncipherment,
    DataEncipherment,
    KeyAgreement,
    CertSigning,
    CrlSigning,
    EncipherOnly,
    DecipherOnly,
    ServerAuth,
    ClientAuth,
    CodeSigning,
    EmailProtection,
    Timestamping,
    OcspSigning,
    AnyExtended,
}

const BITS: [(Usage, KeyUsages); 9] = [
    (Usage::DigitalSignature, KeyUsages::DigitalSignature),
    (Usage::ContentCommitment, KeyUsages::NonRepudiation),
    (Usage::KeyEncipherment, KeyUsages::KeyEncipherment),
    (Usage::DataEncipherment, KeyUsages::DataEncipherment),
    (Usage::KeyAgreement, KeyUsages::KeyAgreement),
    (Usage::CertSigning, KeyUsages::KeyCertSign),
    (Usage::CrlSigning, KeyUsages::CRLSign),
    (Usage::EncipherOnly, KeyUsages::EncipherOnly),
    (Usage::DecipherOnly, KeyUsages::DecipherOnly),
];

const PURPOSES: [(Usage, ObjectIdentifier); 7] = [
    (Usage::ServerAuth, rfc5280::ID_KP_SERVER_AUTH),
    (Usage::ClientAuth, rfc5280::ID_KP_CLIENT_AUTH),
    (Usage::CodeSigning, rfc5280::ID_KP_CODE_SIGNING),
    (Usage::EmailProtection, rfc5280::ID_KP_EMAIL_PROTECTION),
    (Usage::Timestamping, rfc5280::ID_KP_TIME_STAMPING),
    (Usage::OcspSigning, rfc5280::ID_KP_OCSP_SIGNING),
    (Usage::AnyExtended, rfc5280::ANY_EXTENDED_KEY_USAGE),
];

/// One list stands for both extensions, the key usage and the extended key usage.
#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Usages(BTreeSet<Usage>);

impl Usages {
    pub(crate) fn new(usages: &[Usage]) -> Self {
        Self(usages.iter().copied().collect())
    }

    pub(crate) fn of_a_ca() -> Self {
        Self::new(&[
            Usage::DigitalSignature,
            Usage::CertSigning,
            Usage::CrlSigning,
        ])
    }

    pub(crate) fn of_a_server_or_client() -> Self {
        Self::new(&[
            Usage::DigitalSignature,
            Usage::ServerAuth,
            Usage::ClientAuth,
        ])
    }

    pub(crate) fn add(&mut self, usage: Usage) {
        self.0.insert(usage);
    }

    /// A purpose that no config can give is left out.
    pub(super) fn from_extensions(
        key_usage: Option<KeyUsage>,
        extended: Option<ExtendedKeyUsage>,
    ) -> Self {
        let mut usages = Self::new(&[]);
        for (usage, bit) in BITS {
            if key_usage.is_some_and(|found| found.0.contains(bit)) {
                usages.add(usage);
            }
        }
        for (usage, oid) in PURPOSES {
            if extended
                .as_ref()
                .is_some_and(|found| found.0.contains(&oid))
            {
                usages.add(usage);
            }
        }
        usages
    }

    pub(super) fn key_usage(&self) -> Option<KeyUsage> {
        let mut key_usage = KeyUsage(Default::default());
        for (usage, bit) in BITS {
            if self.0.contains(&usage) {
                key_usage.0 |= bit;
            }
        }
        (!key_usage.0.is_empty()).then_some(key_usage)
    }

    pub(super) fn extended_key_usage(&self) -> Option<ExtendedKeyUsage> {
        let mut oids = Vec::new();
        for (usage, oid) in PURPOSES {
            if self.0.contains(&usage) {
                oids.push(oid);
            }
        }
        (!oids.is_empty()).then_some(ExtendedKeyUsage(oids))
    }

    /// RFC 3161 has the extension be critical in a time stamping authority's certificate.
    pub(super) fn is_for_timestamping_alone(&self) -> bool {
        self.extended_key_usage()
            .is_some_and(|extended| extended.0 == [rfc5280::ID_KP_TIME_STAMPING])
    }

    /// A certificate with no key usage at all is not limited.
    pub(crate) fn allows_signing_certificates(&self) -> bool {
        self.key_usage().is_none_or(|usage| usage.key_cert_sign())
    }
}

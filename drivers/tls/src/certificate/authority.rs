//! The CA that signs a certificate.

use caisson_pki::key::Key;
use caisson_sdk::{Result, log};

use super::config::{Ca, Certificate};
use crate::errors::{bug, invalid};
use crate::keys::read_key;
use crate::time::{now, write_moment};
use crate::x509::certificate::{Claims, SignedCertificate};

const CERTIFICATE_FIELD: &str = "ca.certificatePem";
const KEY_FIELD: &str = "ca.privateKeyPem";

pub(super) struct Authority {
    key: Key,
    /// The CA's own certificate comes first, and then those above it, as far as they were given.
    chain: Vec<SignedCertificate>,
}

impl Authority {
    pub(super) fn read(ca: &Ca) -> Result<Self> {
        let mut given = SignedCertificate::read_all(CERTIFICATE_FIELD, &ca.certificate_pem)?;
        let key = read_key(KEY_FIELD, &ca.private_key_pem)?;
        let public_key = key.public_key().map_err(bug)?;

        // A bundle may hold a CA both before and after its renewal, and in any order.
        given.sort_by_key(|certificate| certificate.claims.not_after);
        let has_key = |it: &SignedCertificate| it.claims.holder.public_key == public_key;
        let Some(position) = given.iter().rposition(has_key) else {
            return Err(invalid(KEY_FIELD, "is not the key of `ca.certificatePem`"));
        };
        let mut chain = vec![given.remove(position)];
        while let Some(last) = chain.last()
            && !last.is_root()
            && let Some(position) = given
                .iter()
                .rposition(|it| it.claims.holder.subject == last.claims.issuer)
        {
            chain.push(given.remove(position));
        }

        let authority = Self { key, chain };
        if !authority.claims().is_ca {
            let problem = "is not the certificate of a CA; a CA is made with `isCa: true`";
            return Err(invalid(CERTIFICATE_FIELD, problem));
        }
        if !authority.claims().usages.allows_signing_certificates() {
            let problem = "may not sign certificates, since its usages lack `certSigning`";
            return Err(invalid(CERTIFICATE_FIELD, problem));
        }
        Ok(authority)
    }

    pub(super) fn claims(&self) -> &Claims {
        &self.chain[0].claims
    }

    /// Makes the CA the issuer of the claims, which then end no later than it does, and signs them.
    pub(super) fn sign(&self, claims: &mut Claims) -> Result<SignedCertificate> {
        let own = self.claims();
        claims.issuer = own.holder.subject.clone();
        if own.not_after < claims.not_after {
            claims.not_after = own.not_after;
            log::warn(format!(
                "a certificate ends with its CA at {}, sooner than its `validFor` says",
                write_moment(own.not_after)?
            ));
        }
        claims.sign(&self.key, own.key_id.as_deref())
    }

    /// Fails if no client would accept the certificate that the CA would sign now.
    pub(super) fn check_can_sign_for(&self, config: &Certificate) -> Result<()> {
        self.check_is_current()?;
        if config.is_ca {
            self.check_allows_another_ca()?;
        }
        Ok(())
    }

    fn check_is_current(&self) -> Result<()> {
        let Claims {
            not_before,
            not_after,
            ..
        } = *self.claims();
        let problem = if not_after <= now() {
            format!(
                "expired at {}; renew the CA first",
                write_moment(not_after)?
            )
        } else if not_before > now() {
            format!("is not valid before {}", write_moment(not_before)?)
        } else {
            return Ok(());
        };
        Err(invalid(CERTIFICATE_FIELD, problem))
    }

    fn check_allows_another_ca(&self) -> Result<()> {
        for (cas_below, certificate) in self.chain.iter().enumerate() {
            let limit = certificate.claims.max_path_length;
            if limit.is_some_and(|limit| usize::from(limit) <= cas_below) {
                let problem = format!(
                    "cannot be set, since the path length of `{}` allows no further CA",
                    certificate.claims.holder.subject
                );
                return Err(invalid("isCa", problem));
            }
        }
        Ok(())
    }

    /// Returns the certificates that a client needs besides the root, which it has already.
    pub(super) fn intermediates_pem(&self) -> String {
        let intermediates = self.chain.iter().filter(|it| !it.is_root());
        intermediates.map(SignedCertificate::to_pem).collect()
    }
}

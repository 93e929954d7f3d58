//! Whom a TLS client trusts, and who it says it is.

use std::sync::Arc;

use caisson_tls::{Verifier, certificates};
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};

use super::server_alias::ServerAlias;

/// The roots that a client trusts, and its certificate. The default trusts the system's roots, and
/// has no certificate.
#[derive(Clone, Default)]
pub(crate) struct Trust {
    roots: Option<Vec<CertificateDer<'static>>>,
    identity: Option<Arc<CertifiedKey>>,
}

impl Trust {
    pub(super) fn nobody() -> Self {
        Self {
            roots: Some(Vec::new()),
            identity: None,
        }
    }

    /// Trusts these PEM roots alone, or else the system's.
    pub(crate) fn new(roots: Option<&[u8]>) -> Result<Self, String> {
        let Some(pem) = roots else {
            return Ok(Self::default());
        };
        let roots = certificates(pem);
        let (usable, _) = RootCertStore::empty().add_parsable_certificates(roots.iter().cloned());
        if usable == 0 {
            return Err("the certificate authority holds no PEM certificate".into());
        }
        Ok(Self {
            roots: Some(roots),
            identity: None,
        })
    }

    pub(crate) fn with_identity(
        self,
        certificate: Option<&[u8]>,
        key: Option<&[u8]>,
    ) -> Result<Self, String> {
        let (certificate, key) = match (certificate, key) {
            (None, None) => return Ok(self),
            (Some(certificate), Some(key)) => (certificate, key),
            _ => return Err("a client certificate and its key must be given together".into()),
        };
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| "the client key is not an unencrypted PEM key")?;
        let key = cryptography()
            .key_provider
            .load_private_key(key)
            .map_err(|_| {
                "the client key cannot be used; give an RSA key of 2048 to 4096 bits, or a P-256, \
                 P-384 or Ed25519 key"
            })?;
        let chain = certificates(certificate);
        check_pair(
            chain
                .first()
                .ok_or("the client certificate holds no PEM certificate")?,
            &*key,
        )?;
        Ok(Self {
            identity: Some(Arc::new(CertifiedKey::new(chain, key))),
            ..self
        })
    }

    pub(super) fn config(&self, alias: Option<&ServerAlias>) -> Result<ClientConfig, String> {
        let verifier = match &self.roots {
            Some(roots) => Verifier::with_roots(roots.clone()),
            None => Verifier::with_system_roots(),
        };
        let verifier: Arc<dyn ServerCertVerifier> = match alias {
            Some(alias) => Arc::new(alias.verifier(verifier)),
            None => Arc::new(verifier),
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(cryptography()))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        Ok(match self.identity.clone() {
            Some(identity) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            None => builder.with_no_client_auth(),
        })
    }
}

/// Checks that the certificate was issued for this key.
///
/// The library's own check refuses X.509 version 1, which MicroK8s and a plain `openssl x509 -req`
/// issue, although it is for the server to judge a client's certificate. Its parser for roots takes
/// every version.
fn check_pair(certificate: &CertificateDer<'static>, key: &dyn SigningKey) -> Result<(), String> {
    let mut parsed = RootCertStore::empty();
    parsed
        .add(certificate.clone())
        .map_err(|_| "the client certificate is not a valid X.509 certificate")?;
    // That parser gives the public key without the header that wraps it.
    let certified_key = &parsed.roots[0].subject_public_key_info;
    match key.public_key() {
        Some(public_key) if !public_key.ends_with(certified_key) => {
            Err("the client certificate does not go with its key".into())
        }
        _ => Ok(()),
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone"
)]
fn cryptography() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

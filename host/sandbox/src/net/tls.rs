//! Whom a TLS client trusts, and who it says it is.

use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// By default, the system's roots and no client certificate.
#[derive(Clone, Default)]
pub(crate) struct Trust {
    roots: Option<Arc<RootCertStore>>,
    identity: Option<Arc<CertifiedKey>>,
}

impl Trust {
    pub(super) fn nobody() -> Self {
        Self { roots: Some(Arc::new(RootCertStore::empty())), identity: None }
    }

    /// Trusts these PEM roots alone, or else the system's.
    pub(crate) fn new(roots: Option<&[u8]>) -> Result<Self, String> {
        let Some(pem) = roots else { return Ok(Self::default()) };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(pem));
        if roots.is_empty() {
            return Err("the certificate authority holds no PEM certificate".into());
        }
        Ok(Self { roots: Some(Arc::new(roots)), identity: None })
    }

    pub(crate) fn with_identity(self, certificate: Option<&[u8]>, key: Option<&[u8]>) -> Result<Self, String> {
        let (certificate, key) = match (certificate, key) {
            (None, None) => return Ok(self),
            (Some(certificate), Some(key)) => (certificate, key),
            _ => return Err("a client certificate and its key must be given together".into()),
        };
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "the client key is not an unencrypted PEM key")?;
        let identity = CertifiedKey::from_der(certificates(certificate), key, &cryptography());
        let identity = identity.map_err(|error| format!("the client certificate does not go with its key: {error}"))?;
        Ok(Self { identity: Some(Arc::new(identity)), ..self })
    }

    pub(crate) fn config(&self) -> Result<ClientConfig, String> {
        let builder = ClientConfig::builder_with_provider(Arc::new(cryptography()))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(self.roots.clone().unwrap_or_else(|| SYSTEM_ROOTS.clone()));
        Ok(match self.identity.clone() {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        })
    }
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect()
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
fn cryptography() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

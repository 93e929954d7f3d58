//! The checks of a handshake.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme, SupportedProtocolVersion,
};

use crate::certificate::Certificate;
use crate::rejection::Rejection;

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// Decides whether a server is the one that the user meant. The crate's documentation has the
/// rules.
#[derive(Debug)]
pub struct Verifier {
    roots: Arc<RootCertStore>,
    /// The roots as the user gave them. It is empty where they are the system's.
    given_roots: Vec<CertificateDer<'static>>,
    expected_name: Option<String>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn with_system_roots() -> Self {
        Self::new(SYSTEM_ROOTS.clone(), Vec::new())
    }

    /// Trusts these roots and no others.
    pub fn with_roots(given_roots: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(given_roots.iter().cloned());
        Self::new(Arc::new(roots), given_roots)
    }

    /// If a name is given, the certificate must hold that name in place of the host's.
    #[must_use]
    pub fn expecting_name(self, expected_name: Option<String>) -> Self {
        Self {
            expected_name,
            ..self
        }
    }

    /// Begins a client's configuration. It fails only if `versions` is empty.
    pub fn configure(
        self,
        versions: &[&'static SupportedProtocolVersion],
    ) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, Error> {
        let builder = ClientConfig::builder_with_provider(Arc::new(cryptography()))
            .with_protocol_versions(versions)?;
        Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self)))
    }

    fn new(roots: Arc<RootCertStore>, given_roots: Vec<CertificateDer<'static>>) -> Self {
        Self {
            roots,
            given_roots,
            expected_name: None,
            algorithms: cryptography().signature_verification_algorithms,
        }
    }

    /// The handshake goes on to prove that the server holds this certificate's key, so no signature
    /// on it is needed.
    fn is_given_as_its_own_root(
        &self,
        der: &CertificateDer<'_>,
        certificate: &Certificate,
    ) -> bool {
        certificate.is_self_issued() && self.given_roots.iter().any(|root| root == der)
    }

    fn check_issuer(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        let certificate = Certificate::parse(der);
        if let Some(certificate) = &certificate {
            if self.is_given_as_its_own_root(der, certificate) {
                return Ok(certificate.check_usable(now)?);
            }
            if certificate.is_version_1() {
                let mut roots = self.given_roots.iter().filter_map(Certificate::parse);
                if !roots.any(|root| certificate.is_issued_by(&root, self.algorithms.all)) {
                    return Err(Rejection::Untrusted.into());
                }
                return Ok(certificate.check_usable(now)?);
            }
        }
        let parsed = ParsedCertificate::try_from(der)?;
        let verdict = verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        if verdict.is_err() && certificate.is_some_and(|certificate| certificate.is_self_issued()) {
            // The library's complaint would be that it is an authority's certificate, which is not
            // what the user can mend.
            return Err(Rejection::Untrusted.into());
        }
        verdict
    }

    fn check_name(&self, der: &CertificateDer<'_>, host: &ServerName<'_>) -> Result<(), Rejection> {
        let expected = self
            .expected_name
            .clone()
            .unwrap_or_else(|| host.to_str().into_owned());
        if let (Ok(parsed), Ok(name)) = (
            ParsedCertificate::try_from(der),
            ServerName::try_from(expected.as_str()),
        ) && verify_server_name(&parsed, &name).is_ok()
        {
            return Ok(());
        }
        let Some(certificate) = Certificate::parse(der) else {
            return Err(Rejection::WrongName {
                expected,
                held: Vec::new(),
            });
        };
        let held = certificate.names();
        let may_match_as_text =
            self.expected_name.is_some() || self.is_given_as_its_own_root(der, &certificate);
        if may_match_as_text && held.iter().any(|name| name.eq_ignore_ascii_case(&expected)) {
            return Ok(());
        }
        Err(Rejection::WrongName { expected, held })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check_issuer(end_entity, intermediates, now)?;
        self.check_name(end_entity, host)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(certificate) = Certificate::parse(der).filter(Certificate::is_version_1) else {
            return crypto::verify_tls12_signature(message, der, signed, &self.algorithms);
        };
        for (scheme, algorithms) in self.algorithms.mapping {
            if *scheme == signed.scheme
                && certificate.has_signed(message, signed.signature(), algorithms)
            {
                return Ok(HandshakeSignatureValid::assertion());
            }
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(certificate) = Certificate::parse(der).filter(Certificate::is_version_1) else {
            return crypto::verify_tls13_signature(message, der, signed, &self.algorithms);
        };
        crypto::verify_tls13_signature_with_raw_key(
            message,
            &certificate.public_key()?,
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone"
)]
fn cryptography() -> CryptoProvider {
    crypto::ring::default_provider()
}

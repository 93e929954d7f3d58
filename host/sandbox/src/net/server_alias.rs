//! A server that goes by another name in TLS than in its URL, as with a kubeconfig's
//! `tls-server-name`.

use caisson_system::address::ip_address;
use caisson_system::metadata::MetadataGuard;
use caisson_tls::Verifier;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, Error, SignatureScheme};
use url::{Host, Url};

#[derive(Debug, Clone)]
pub(crate) struct ServerAlias {
    /// Connections go to this host.
    host: Host,
    /// The certificate must hold this name, in place of the host's.
    name: ServerName<'static>,
}

impl ServerAlias {
    /// Returns `None` if the name is neither a host name nor an IP address.
    pub(crate) fn new(server: &Url, name: &str) -> Option<Self> {
        Some(Self {
            host: server.host()?.to_owned(),
            name: ServerName::try_from(name.to_owned()).ok()?,
        })
    }

    /// Returns the URL that makes the HTTP client announce the name in its handshake, by which some
    /// servers route. It leads to the server only through [`ServerAlias::resolver`]. An IP address
    /// is never announced.
    pub(super) fn announcing(&self, url: &Url) -> Option<Url> {
        let mut renamed = url.clone();
        renamed.set_host(Some(&self.name.to_str())).ok()?;
        // An address in a URL would bypass the resolver, and lead somewhere else.
        match renamed.host() {
            Some(Host::Domain(_)) => Some(renamed),
            _ => None,
        }
    }

    pub(super) fn resolver(&self, metadata: MetadataGuard) -> impl Resolve + use<> {
        AliasResolver {
            host: self.host.clone(),
            metadata,
        }
    }

    pub(super) fn verifier(&self, inner: Verifier) -> impl ServerCertVerifier + use<> {
        AliasVerifier {
            alias: self.clone(),
            inner,
        }
    }

    fn is_host(&self, name: &ServerName<'_>) -> bool {
        match name {
            ServerName::IpAddress(address) => ip_address(&self.host) == Some((*address).into()),
            _ => name.to_str() == self.host.to_string(),
        }
    }
}

/// Gives the real host's addresses, whatever name is asked for.
struct AliasResolver {
    host: Host,
    metadata: MetadataGuard,
}

impl Resolve for AliasResolver {
    fn resolve(&self, _name: Name) -> Resolving {
        let (metadata, host) = (self.metadata, self.host.clone());
        Box::pin(
            async move { Ok(Box::new(metadata.resolve(&host, 0).await?.into_iter()) as Addrs) },
        )
    }
}

/// Makes all the usual checks, with the alias in place of the host.
#[derive(Debug)]
struct AliasVerifier {
    alias: ServerAlias,
    inner: Verifier,
}

impl ServerCertVerifier for AliasVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        reached: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        // An HTTPS proxy is verified here too, and keeps its own name.
        let expected = if self.alias.is_host(reached) {
            &self.alias.name
        } else {
            reached
        };
        self.inner
            .verify_server_cert(end_entity, intermediates, expected, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.inner
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.inner
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.inner.supported_verify_schemes()
    }
}

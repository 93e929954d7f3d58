//! The TLS settings of a `postgres://` URL. TLS is either verified or off.

use std::path::{Path, PathBuf};

use caisson_tls::Verifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::Config;
use tokio_postgres::config::{SslMode, SslNegotiation};

use super::parameters::Parameters;
use crate::error::{Error, Result};

/// Each version of TLS as libpq spells it, with its minor number.
const VERSIONS: &[(&str, u8)] = &[("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];

#[derive(Clone)]
pub(super) struct TlsSettings {
    root_certificate: Option<PathBuf>,
    /// The certificate's file and the key's.
    client_certificate: Option<(PathBuf, PathBuf)>,
    server_name: Option<String>,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_host_name: bool,
}

impl TlsSettings {
    /// Relative paths start at `root`. The files are not read until a connection is made.
    pub(super) fn parse(parameters: &Parameters, root: &Path) -> Result<Self> {
        let client_certificate = match (parameters.get("sslcert"), parameters.get("sslkey")) {
            _ if parameters.get("sslcertmode") == Some("disable") => None,
            (Some(certificate), Some(key)) => Some((root.join(certificate), root.join(key))),
            (None, None) => None,
            _ => return Err(Error::Location("sslcert and sslkey go together".into())),
        };
        let root_certificate = match parameters.get("sslrootcert") {
            None | Some("system") => None,
            Some(path) => Some(root.join(path)),
        };
        Ok(Self {
            root_certificate,
            client_certificate,
            server_name: parameters.get("sslservername").map(str::to_owned),
            versions: allowed_versions(parameters)?,
            sends_host_name: parameters
                .choice("sslsni", &[("0", false), ("1", true)])?
                .unwrap_or(true),
        })
    }

    pub(super) fn client_config(&self, connection: &Config) -> Result<ClientConfig> {
        let verifier = match &self.root_certificate {
            _ if connection.get_ssl_mode() == SslMode::Disable => Verifier::with_roots(Vec::new()),
            Some(path) => Verifier::with_roots(read_certificates(path)?),
            None => Verifier::with_system_roots(),
        };
        let builder = verifier
            .expecting_name(self.server_name.clone())
            .configure(&self.versions);
        let builder = builder.expect("parsing leaves at least one version");
        let mut config = match &self.client_certificate {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let unusable = |reason: String| {
                    Error::unavailable("use the client key", key.display(), reason)
                };
                let secret = PrivateKeyDer::from_pem_file(key)
                    .map_err(|error| unusable(error.to_string()))?;
                let config = builder.with_client_auth_cert(read_certificates(certificate)?, secret);
                config.map_err(|error| unusable(error.to_string()))?
            }
        };
        config.enable_sni = self.sends_host_name;
        if connection.get_ssl_negotiation() == SslNegotiation::Direct {
            // The server refuses a direct handshake that does not name its protocol.
            config.alpn_protocols = vec![b"postgresql".to_vec()];
        }
        Ok(config)
    }
}

fn allowed_versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let oldest = parameters
        .choice("ssl_min_protocol_version", VERSIONS)?
        .unwrap_or(0);
    let newest = parameters
        .choice("ssl_max_protocol_version", VERSIONS)?
        .unwrap_or(u8::MAX);
    let mut versions = Vec::new();
    for (minor, version) in [(3, &TLS13), (2, &TLS12)] {
        if (oldest..=newest).contains(&minor) {
            versions.push(version);
        }
    }
    if versions.is_empty() {
        let expected = "TLSv1.2 or later, and no earlier than ssl_min_protocol_version";
        return Err(parameters.invalid("ssl_max_protocol_version", expected));
    }
    Ok(versions)
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unreadable =
        |reason: String| Error::unavailable("read certificates from", path.display(), reason);
    let found =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let certificates = found.map_err(|error| unreadable(error.to_string()))?;
    if certificates.is_empty() {
        return Err(unreadable("it holds none in PEM form".into()));
    }
    Ok(certificates)
}

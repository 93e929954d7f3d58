//! A driver's TCP connection, which it can upgrade to TLS.

use std::io;
use std::sync::Arc;

use caisson_tls::Verifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, DEFAULT_VERSIONS};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

const LARGEST_READ: usize = 1 << 20;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[expect(unreachable_pub, reason = "the generated bindings export it again")]
pub struct Connection {
    host: url::Host,
    address: String,
    /// A failed handshake leaves no stream, so that nothing is then sent in the clear.
    stream: Option<Box<dyn Stream>>,
}

pub(crate) enum TlsError {
    /// An earlier handshake failed, and took the stream with it.
    Closed(io::Error),
    /// The roots or the host's name cannot be used.
    Settings(String),
    Handshake(io::Error),
}

impl Connection {
    pub(crate) fn new(host: url::Host, address: String, stream: TcpStream) -> Self {
        Self {
            host,
            address,
            stream: Some(Box::new(stream)),
        }
    }

    /// Returns `HOST:PORT` as the driver spelt it. Messages must use this, because a host that is a
    /// secret is masked only in that spelling.
    pub(crate) fn address(&self) -> &str {
        &self.address
    }

    pub(crate) async fn start_tls(
        &mut self,
        roots: Option<String>,
        server_name: Option<String>,
    ) -> Result<(), TlsError> {
        let Some(plain) = self.stream.take() else {
            return Err(TlsError::Closed(io::ErrorKind::NotConnected.into()));
        };
        let config = tls_config(roots.as_deref(), server_name).map_err(TlsError::Settings)?;
        let host = self.host.to_string().trim_matches(['[', ']']).to_owned();
        let host =
            ServerName::try_from(host).map_err(|error| TlsError::Settings(error.to_string()))?;
        let connector = TlsConnector::from(Arc::new(config));
        let secured = connector.connect(host, plain).await;
        self.stream = Some(Box::new(secured.map_err(TlsError::Handshake)?));
        Ok(())
    }

    pub(crate) async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream()?.write_all(bytes).await?;
        self.stream()?.flush().await
    }

    pub(crate) async fn receive(&mut self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(most.clamp(1, LARGEST_READ));
        self.stream()?
            .take(bytes.capacity() as u64)
            .read_buf(&mut bytes)
            .await?;
        Ok(bytes)
    }

    fn stream(&mut self) -> io::Result<&mut Box<dyn Stream>> {
        self.stream
            .as_mut()
            .ok_or_else(|| io::ErrorKind::NotConnected.into())
    }
}

fn tls_config(roots: Option<&str>, server_name: Option<String>) -> Result<ClientConfig, String> {
    let verifier = match roots {
        None => Verifier::with_system_roots(),
        Some(pem) => {
            let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
                .map_while(Result::ok)
                .collect();
            if certificates.is_empty() {
                return Err("the certificate authority holds no PEM certificate".into());
            }
            Verifier::with_roots(certificates)
        }
    };
    let builder = verifier
        .expecting_name(server_name)
        .configure(DEFAULT_VERSIONS);
    Ok(builder
        .map_err(|error| error.to_string())?
        .with_no_client_auth())
}

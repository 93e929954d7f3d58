//! The `tcp` import: connections to granted hosts, with TLS done here.

use std::io;
use std::sync::Arc;

use caisson_tls::{Rejection, Verifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, DEFAULT_VERSIONS};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use wasmtime::component::Resource;

use super::Host;
use crate::bindings::caisson::driver::faults::Fault;
use crate::bindings::caisson::driver::tcp::{self, TlsFault};
use crate::grants::Denial;
use crate::net;

const LARGEST_READ: usize = 1 << 20;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[expect(unreachable_pub, reason = "the generated bindings export it again")]
pub struct Connection {
    host: url::Host,
    /// `HOST:PORT` as the driver spelt it. A host that is a secret is masked in messages only in
    /// that spelling.
    address: String,
    /// Gone after a failed handshake, so that nothing is then sent in the clear.
    stream: Option<Box<dyn Stream>>,
}

impl Connection {
    fn stream(&mut self) -> io::Result<&mut Box<dyn Stream>> {
        self.stream
            .as_mut()
            .ok_or_else(|| io::ErrorKind::NotConnected.into())
    }

    fn cut(&self, error: &io::Error) -> Fault {
        Fault::Interrupted(format!(
            "the connection to {} was cut: {error}",
            self.address
        ))
    }

    async fn start_tls(
        &mut self,
        roots: Option<String>,
        server_name: Option<String>,
    ) -> Result<(), TlsFault> {
        let Some(plain) = self.stream.take() else {
            return Err(TlsFault::Other(
                self.cut(&io::ErrorKind::NotConnected.into()),
            ));
        };
        let unusable = |reason: String| TlsFault::Other(Fault::Other(reason));
        let config = tls_config(roots.as_deref(), server_name).map_err(unusable)?;
        let host = ServerName::try_from(self.host.to_string().trim_matches(['[', ']']).to_owned());
        let host = host.map_err(|error| unusable(error.to_string()))?;
        let secured = TlsConnector::from(Arc::new(config))
            .connect(host, plain)
            .await;
        self.stream = Some(Box::new(
            secured.map_err(|error| self.handshake_failed(&error))?,
        ));
        Ok(())
    }

    fn handshake_failed(&self, error: &io::Error) -> TlsFault {
        let Some(rejection) = Rejection::find_in(error) else {
            return TlsFault::Other(Fault::Unreachable(format!(
                "TLS with {} failed: {error}",
                self.address
            )));
        };
        let message = format!("TLS with {} failed: {rejection}", self.address);
        match rejection {
            Rejection::Untrusted => TlsFault::Untrusted(message),
            Rejection::WrongName { .. } => TlsFault::WrongName(message),
            Rejection::Unusable(_) => TlsFault::Other(Fault::Other(message)),
        }
    }

    async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream()?.write_all(bytes).await?;
        self.stream()?.flush().await
    }

    async fn receive(&mut self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(most.clamp(1, LARGEST_READ));
        self.stream()?
            .take(bytes.capacity() as u64)
            .read_buf(&mut bytes)
            .await?;
        Ok(bytes)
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

impl Host {
    async fn connect(&mut self, host: &str, port: u16) -> Result<Connection, Fault> {
        let address = format!("{host}:{port}");
        let host = self
            .access
            .tcp
            .check(host, port)
            .map_err(|denial| self.deny(denial))?;
        let metadata = self.access.metadata;
        let connect = async {
            let stream = TcpStream::connect(&*metadata.resolve(&host, port).await?).await?;
            stream.set_nodelay(true).map(|()| stream)
        };
        match tokio::time::timeout(net::CONNECT_TIME, connect)
            .await
            .unwrap_or_else(|late| Err(late.into()))
        {
            Ok(stream) => Ok(Connection {
                host,
                address,
                stream: Some(Box::new(stream)),
            }),
            Err(error) if net::is_metadata_refusal(&error) => {
                Err(self.deny(Denial::of(format!("connect to `{address}`")).because(error)))
            }
            Err(error) => Err(Fault::Unreachable(format!(
                "cannot reach {address}: {error}"
            ))),
        }
    }
}

impl tcp::Host for Host {}

impl tcp::HostConnection for Host {
    async fn open(
        &mut self,
        host: String,
        port: u16,
    ) -> wasmtime::Result<Result<Resource<Connection>, Fault>> {
        Ok(match self.connect(&host, port).await {
            Ok(connection) => Ok(self.table.push(connection)?),
            Err(fault) => Err(fault),
        })
    }

    async fn start_tls(
        &mut self,
        handle: Resource<Connection>,
        roots: Option<String>,
        server_name: Option<String>,
    ) -> wasmtime::Result<Result<(), TlsFault>> {
        Ok(self
            .table
            .get_mut(&handle)?
            .start_tls(roots, server_name)
            .await)
    }

    async fn send(
        &mut self,
        handle: Resource<Connection>,
        bytes: Vec<u8>,
    ) -> wasmtime::Result<Result<(), Fault>> {
        self.writes.has_unjudged = true;
        let connection = self.table.get_mut(&handle)?;
        Ok(connection
            .send(&bytes)
            .await
            .map_err(|error| connection.cut(&error)))
    }

    async fn receive(
        &mut self,
        handle: Resource<Connection>,
        most: u32,
    ) -> wasmtime::Result<Result<Vec<u8>, Fault>> {
        let connection = self.table.get_mut(&handle)?;
        Ok(connection
            .receive(most as usize)
            .await
            .map_err(|error| connection.cut(&error)))
    }

    async fn drop(&mut self, handle: Resource<Connection>) -> wasmtime::Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}

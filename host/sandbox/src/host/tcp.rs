//! The `tcp` import: connections to granted hosts, with TLS done here.

use std::io;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use wasmtime::component::Resource;

use super::Host;
use crate::driver::bindings::caisson::driver::faults::Fault;
use crate::driver::bindings::caisson::driver::tcp;
use crate::grants::Denial;
use crate::net::{self, Trust};

const LARGEST_READ: usize = 1 << 20;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[expect(unreachable_pub, reason = "the generated bindings export it again")]
pub struct Connection {
    host: url::Host,
    port: u16,
    /// Gone after a failed handshake, so that nothing is then sent in the clear.
    stream: Option<Box<dyn Stream>>,
}

impl Connection {
    fn stream(&mut self) -> io::Result<&mut Box<dyn Stream>> {
        self.stream.as_mut().ok_or_else(|| io::ErrorKind::NotConnected.into())
    }

    fn cut(&self, error: &io::Error) -> Fault {
        Fault::Interrupted(format!("the connection to {}:{} was cut: {error}", self.host, self.port))
    }

    async fn start_tls(&mut self, roots: Option<String>) -> Result<(), Fault> {
        let plain = self.stream.take().ok_or_else(|| self.cut(&io::ErrorKind::NotConnected.into()))?;
        let config = Trust::new(roots.as_ref().map(String::as_bytes)).and_then(|trust| trust.config());
        let name = ServerName::try_from(self.host.to_string().trim_matches(['[', ']']).to_owned());
        let name = name.map_err(|error| Fault::Other(error.to_string()))?;
        let secured = TlsConnector::from(Arc::new(config.map_err(Fault::Other)?)).connect(name, plain).await;
        let failed = |error| Fault::Unreachable(format!("TLS with {}:{} failed: {error}", self.host, self.port));
        self.stream = Some(Box::new(secured.map_err(failed)?));
        Ok(())
    }

    async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream()?.write_all(bytes).await?;
        self.stream()?.flush().await
    }

    async fn receive(&mut self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(most.clamp(1, LARGEST_READ));
        self.stream()?.take(bytes.capacity() as u64).read_buf(&mut bytes).await?;
        Ok(bytes)
    }
}

impl Host {
    async fn connect(&mut self, host: &str, port: u16) -> Result<Connection, Fault> {
        let host = self.access.tcp.check(host, port).map_err(|denial| self.deny(denial))?;
        let metadata = self.access.metadata;
        let connect = async {
            let stream = TcpStream::connect(&*metadata.resolve(&host, port).await?).await?;
            stream.set_nodelay(true).map(|()| stream)
        };
        match tokio::time::timeout(net::CONNECT_TIME, connect).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(stream) => Ok(Connection { host, port, stream: Some(Box::new(stream)) }),
            Err(error) if net::is_metadata_refusal(&error) => {
                Err(self.deny(Denial::of(format!("connect to `{host}:{port}`")).because(error)))
            }
            Err(error) => Err(Fault::Unreachable(format!("cannot reach {host}:{port}: {error}"))),
        }
    }
}

impl tcp::Host for Host {}

impl tcp::HostConnection for Host {
    async fn open(&mut self, host: String, port: u16) -> wasmtime::Result<Result<Resource<Connection>, Fault>> {
        Ok(match self.connect(&host, port).await {
            Ok(connection) => Ok(self.table.push(connection)?),
            Err(fault) => Err(fault),
        })
    }

    async fn start_tls(
        &mut self,
        handle: Resource<Connection>,
        roots: Option<String>,
    ) -> wasmtime::Result<Result<(), Fault>> {
        Ok(self.table.get_mut(&handle)?.start_tls(roots).await)
    }

    async fn send(&mut self, handle: Resource<Connection>, bytes: Vec<u8>) -> wasmtime::Result<Result<(), Fault>> {
        let connection = self.table.get_mut(&handle)?;
        Ok(connection.send(&bytes).await.map_err(|error| connection.cut(&error)))
    }

    async fn receive(&mut self, handle: Resource<Connection>, most: u32) -> wasmtime::Result<Result<Vec<u8>, Fault>> {
        let connection = self.table.get_mut(&handle)?;
        Ok(connection.receive(most as usize).await.map_err(|error| connection.cut(&error)))
    }

    async fn drop(&mut self, handle: Resource<Connection>) -> wasmtime::Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}

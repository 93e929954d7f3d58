//! The `tcp` import: connections to granted hosts, with TLS done here.

use std::io;

use caisson_system::metadata::is_metadata_refusal;
use caisson_tls::Rejection;
use tokio::net::TcpStream;
use wasmtime::component::Resource;

use super::data::Host;
use crate::bindings::caisson::driver::faults::Fault;
use crate::bindings::caisson::driver::tcp::{self, TlsFault};
use crate::grants::Denial;
use crate::net;
use crate::net::connection::{Connection, TlsError};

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
            Ok(stream) => Ok(Connection::new(host, address, stream)),
            Err(error) if is_metadata_refusal(&error) => {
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
        let connection = self.table.get_mut(&handle)?;
        let result = connection.start_tls(roots, server_name).await;
        Ok(result.map_err(|error| tls_fault(connection, error)))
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
            .map_err(|error| interrupted(connection, &error)))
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
            .map_err(|error| interrupted(connection, &error)))
    }

    async fn drop(&mut self, handle: Resource<Connection>) -> wasmtime::Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}

fn interrupted(connection: &Connection, error: &io::Error) -> Fault {
    Fault::Interrupted(format!(
        "the connection to {} was cut: {error}",
        connection.address()
    ))
}

fn tls_fault(connection: &Connection, error: TlsError) -> TlsFault {
    let error = match error {
        TlsError::Closed(error) => return TlsFault::Other(interrupted(connection, &error)),
        TlsError::Settings(reason) => return TlsFault::Other(Fault::Other(reason)),
        TlsError::Handshake(error) => error,
    };
    let address = connection.address();
    let Some(rejection) = Rejection::find_in(&error) else {
        return TlsFault::Other(Fault::Unreachable(format!(
            "TLS with {address} failed: {error}"
        )));
    };
    let message = format!("TLS with {address} failed: {rejection}");
    match rejection {
        Rejection::Untrusted => TlsFault::Untrusted(message),
        Rejection::WrongName { .. } => TlsFault::WrongName(message),
        Rejection::Unusable(_) => TlsFault::Other(Fault::Other(message)),
    }
}

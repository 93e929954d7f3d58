//! Connections under `allow.tcp`.

use std::io;

use super::backend;
use crate::bindings::imports::tcp::TlsFault;
use crate::error::{Error, Result};

/// How a TLS handshake failed, in enough detail for a driver to say which of its settings would
/// help.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum TlsError {
    /// No trusted authority issued the server's certificate.
    Untrusted(Error),
    /// The certificate is trusted but holds other names, which the message lists.
    WrongName(Error),
    Other(Error),
}

impl From<TlsError> for Error {
    fn from(error: TlsError) -> Self {
        match error {
            TlsError::Untrusted(error) | TlsError::WrongName(error) | TlsError::Other(error) => {
                error
            }
        }
    }
}

/// A TCP connection, which is also a [`Read`](io::Read) and a [`Write`](io::Write). Each call
/// crosses to the host, so send whole messages.
pub struct Connection(backend::tcp::Connection);

impl Connection {
    pub fn open(host: &str, port: u16) -> Result<Self> {
        Ok(Self(backend::tcp::Connection::open(host, port)?))
    }

    /// Verifies the server's name against `ca_pem`, or else the system's roots.
    /// `ca_pem` may hold the server's own certificate, if that is self-signed.
    pub fn start_tls(&mut self, ca_pem: Option<&str>) -> Result<()> {
        match self.0.start_tls(ca_pem, None) {
            Ok(()) => Ok(()),
            Err(TlsFault::Untrusted(message) | TlsFault::WrongName(message)) => {
                Err(Error::transient(message))
            }
            Err(TlsFault::Other(fault)) => Err(fault.into()),
        }
    }

    /// Does what [`start_tls`](Self::start_tls) does. If `server_name` is given, the certificate
    /// must hold that name in place of the host's.
    pub fn start_tls_expecting(
        &mut self,
        ca_pem: Option<&str>,
        server_name: Option<&str>,
    ) -> Result<(), TlsError> {
        self.0
            .start_tls(ca_pem, server_name)
            .map_err(|fault| match fault {
                TlsFault::Untrusted(message) => TlsError::Untrusted(Error::other(message)),
                TlsFault::WrongName(message) => TlsError::WrongName(Error::other(message)),
                TlsFault::Other(fault) => TlsError::Other(fault.into()),
            })
    }

    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.send(bytes)?)
    }

    /// Waits for at least one byte. An empty result means that the peer has closed the connection.
    pub fn receive(&mut self, most: usize) -> Result<Vec<u8>> {
        Ok(self.0.receive(u32::try_from(most).unwrap_or(u32::MAX))?)
    }
}

impl io::Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        self.receive(buffer.len())
            .map_err(io::Error::other)?
            .as_slice()
            .read(buffer)
    }
}

impl io::Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes)
            .map(|()| bytes.len())
            .map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Connections under `allow.tcp`.

use std::io;

use super::backend;
use crate::Result;

/// Also a [`Read`](io::Read) and a [`Write`](io::Write). Each call crosses to the host, so send whole messages.
pub struct Connection(backend::tcp::Connection);

impl Connection {
    pub fn open(host: &str, port: u16) -> Result<Self> {
        Ok(Self(backend::tcp::Connection::open(host, port)?))
    }

    /// Verifies the server's name against `ca_pem`, or else the system's roots.
    pub fn start_tls(&mut self, ca_pem: Option<&str>) -> Result<()> {
        Ok(self.0.start_tls(ca_pem)?)
    }

    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.send(bytes)?)
    }

    /// Waits for at least one byte. Empty means that the peer closed.
    pub fn receive(&mut self, most: usize) -> Result<Vec<u8>> {
        Ok(self.0.receive(u32::try_from(most).unwrap_or(u32::MAX))?)
    }
}

impl io::Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        self.receive(buffer.len()).map_err(io::Error::other)?.as_slice().read(buffer)
    }
}

impl io::Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

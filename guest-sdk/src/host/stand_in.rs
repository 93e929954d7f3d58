//! The host of a native test. Its inner modules have the shape of the generated imports.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::bindings::imports::faults::Fault;
use crate::bindings::imports::http::{Endpoint, Request, Response};

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

type Server = Box<dyn FnMut(&Request) -> io::Result<Response>>;
type Listener = Box<dyn FnMut(&str, u16) -> io::Result<Box<dyn Stream>>>;

thread_local! {
    static SERVER: RefCell<Option<Server>> = const { RefCell::new(None) };
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
    static ENDPOINTS: RefCell<Vec<Endpoint>> = const { RefCell::new(Vec::new()) };
    static FOLDER: RefCell<Option<PathBuf>> = const { RefCell::new(None) };
    static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Answers the driver's HTTP requests. An error is a cut connection.
pub fn mock_http(server: impl FnMut(&Request) -> io::Result<Response> + 'static) {
    SERVER.set(Some(Box::new(server)));
}

/// Sets what [`http::endpoints`](crate::http::endpoints) gives.
pub fn mock_endpoints(endpoints: Vec<Endpoint>) {
    ENDPOINTS.set(endpoints);
}

/// Opens the driver's TCP connections. Starting TLS on one does nothing.
pub fn mock_tcp<S: Read + Write + 'static>(
    mut open: impl FnMut(&str, u16) -> io::Result<S> + 'static,
) {
    LISTENER.set(Some(Box::new(move |host, port| {
        Ok(Box::new(open(host, port)?))
    })));
}

/// Grants a real folder. Relative paths start there, and resolve to absolute ones.
pub fn allow_folder(folder: &Path) {
    FOLDER.set(Some(folder.to_owned()));
}

/// Takes the lines that the driver has logged.
pub fn logged() -> Vec<String> {
    LOG.take()
}

fn denied(attempt: &str) -> Fault {
    Fault::Denied(format!("the test has not granted {attempt}"))
}

fn interrupted(error: io::Error) -> Fault {
    Fault::Interrupted(error.to_string())
}

pub(crate) mod log {
    pub(crate) fn write(_: crate::bindings::imports::log::Level, message: &str) {
        super::LOG.with_borrow_mut(|lines| lines.push(message.into()));
    }
}

pub(crate) mod http {
    use super::{ENDPOINTS, Endpoint, Fault, Request, Response, SERVER, denied, interrupted};

    pub(crate) fn send(request: &Request) -> Result<Response, Fault> {
        SERVER.with_borrow_mut(|server| {
            server.as_mut().ok_or_else(|| denied(&request.url))?(request).map_err(interrupted)
        })
    }

    pub(crate) fn endpoints() -> Vec<Endpoint> {
        ENDPOINTS.with_borrow(Vec::clone)
    }
}

pub(crate) mod tcp {
    use super::{Fault, LISTENER, Stream, denied, interrupted};
    use crate::bindings::imports::tcp::TlsFault;

    pub(crate) struct Connection(Box<dyn Stream>);

    impl Connection {
        pub(crate) fn open(host: &str, port: u16) -> Result<Self, Fault> {
            LISTENER.with_borrow_mut(|open| {
                let open = open
                    .as_mut()
                    .ok_or_else(|| denied(&format!("{host}:{port}")))?;
                open(host, port)
                    .map(Self)
                    .map_err(|error| Fault::Unreachable(error.to_string()))
            })
        }

        pub(crate) fn start_tls(
            &mut self,
            _: Option<&str>,
            _: Option<&str>,
        ) -> Result<(), TlsFault> {
            Ok(())
        }

        pub(crate) fn send(&mut self, bytes: &[u8]) -> Result<(), Fault> {
            self.0.write_all(bytes).map_err(interrupted)
        }

        pub(crate) fn receive(&mut self, most: u32) -> Result<Vec<u8>, Fault> {
            let mut bytes = vec![0; most.min(1 << 16) as usize];
            let count = self.0.read(&mut bytes).map_err(interrupted)?;
            bytes.truncate(count);
            Ok(bytes)
        }
    }
}

pub(crate) mod files {
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Component, PathBuf};
    use std::{fs, io};

    use super::{FOLDER, Fault, denied};
    use crate::bindings::imports::files::Access;

    pub(crate) fn resolve(path: &str, _: Access) -> Result<String, Fault> {
        let folder = FOLDER
            .with_borrow(Option::clone)
            .ok_or_else(|| denied(path))?;
        let mut resolved = PathBuf::new();
        for component in folder.join(path).components() {
            match component {
                Component::ParentDir => drop(resolved.pop()),
                other => resolved.push(other),
            }
        }
        if resolved.starts_with(folder) {
            Ok(resolved.display().to_string())
        } else {
            Err(denied(path))
        }
    }

    pub(crate) fn mode(path: &str) -> Result<u32, Fault> {
        Ok(fs::metadata(path).map_err(fault)?.permissions().mode() & 0o7777)
    }

    pub(crate) fn set_mode(path: &str, mode: u32) -> Result<(), Fault> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).map_err(fault)
    }

    fn fault(error: io::Error) -> Fault {
        match error.kind() {
            io::ErrorKind::NotFound => Fault::NotFound(error.to_string()),
            _ => Fault::Other(error.to_string()),
        }
    }
}

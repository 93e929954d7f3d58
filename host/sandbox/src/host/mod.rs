//! Everything that a driver can import, and the state behind it.

mod data;
mod files;
mod http;
mod limits;
mod log;
mod mounts;
mod outcome;
mod output;
mod tcp;
mod wasi;

use caisson_model::setup::Rights;
use wasmtime::component::{HasSelf, Linker};

pub(crate) use self::data::{Access, DenialSeverity, Host};
pub(crate) use self::limits::LimitExceeded;
pub(crate) use self::outcome::DeclaredEffect;
pub use self::output::{LogLevel, LogLine, LogSink};
pub(crate) use self::wasi::with_stubs;
use crate::bindings::Everything;
use crate::bindings::caisson::driver::{faults, rights, types};

impl rights::Host for Host {
    fn current(&mut self) -> wasmtime::Result<rights::Level> {
        Ok(match self.access.rights {
            Rights::Read => rights::Level::Read,
            Rights::Probe => rights::Level::Probe,
            Rights::Write => rights::Level::Write,
        })
    }
}

impl faults::Host for Host {}
impl types::Host for Host {}

/// Offers WASI and the imports of the current contract.
pub(crate) fn link(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    wasi::link(linker)?;
    Everything::add_to_linker::<_, HasSelf<_>>(linker, |host| host)
}

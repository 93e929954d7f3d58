//! Everything that a driver can import, and the state behind it.

mod files;
mod http;
mod limits;
mod log;
mod outcome;
mod tcp;
mod wasi;

use std::sync::Arc;

use caisson_model::setup::{DriverLimits, Rights};
use files::Mounts;
pub(crate) use limits::Overrun;
pub use log::{LogLevel, LogLine, LogSink};
pub(crate) use outcome::DeclaredEffect;
#[expect(unreachable_pub, reason = "the generated bindings export it again")]
pub use tcp::Connection;
pub(crate) use wasi::with_stubs;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::bindings::Everything;
use crate::bindings::caisson::driver::faults::{self, Fault};
use crate::bindings::caisson::driver::{rights, types};
use crate::credentials::Credentials;
use crate::grants::{Denial, Folders, HttpGrants, TcpGrants};
use crate::net::MetadataGuard;
use crate::text::Secrets;

/// What all instances of one opened driver may do.
pub(crate) struct Access {
    pub(crate) name: String,
    pub(crate) rights: Rights,
    pub(crate) limits: DriverLimits,
    pub(crate) folders: Folders,
    pub(crate) http: HttpGrants,
    pub(crate) tcp: TcpGrants,
    pub(crate) credentials: Credentials,
    pub(crate) metadata: MetadataGuard,
    /// Those in the driver's own config.
    pub(crate) secrets: Secrets,
    pub(crate) log: LogSink,
}

impl Access {
    pub(crate) fn none(name: &str, log: LogSink) -> Self {
        Self {
            name: name.to_owned(),
            rights: Rights::Read,
            limits: DriverLimits::default(),
            folders: Folders::default(),
            http: HttpGrants::default(),
            tcp: TcpGrants::default(),
            credentials: Credentials::none(MetadataGuard::default()),
            metadata: MetadataGuard::default(),
            secrets: Secrets::default(),
            log,
        }
    }
}

/// What a denial means for a call that the driver finishes all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    /// Nothing: language runtimes try this on their own. It may explain a failure.
    Hint,
    Warning,
    Failure,
}

/// The data of one instance's store.
pub(crate) struct Host {
    pub(crate) access: Arc<Access>,
    wasi: WasiCtx,
    table: ResourceTable,
    mounts: Mounts,
    pub(crate) allowance: limits::Allowance,
    pub(crate) output: log::Output,
    /// The secrets of the running call, and of the driver's config.
    pub(crate) secrets: Secrets,
    /// The first of the running call's weightiest denials.
    pub(crate) denial: Option<(Weight, Denial)>,
    pub(crate) writes: outcome::Writes,
}

impl Host {
    pub(crate) fn new(access: Arc<Access>) -> Result<Self, String> {
        let output = log::Output::default();
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits::OPEN_HANDLES);
        Ok(Self {
            wasi: wasi::context(&output),
            table,
            mounts: Mounts::new(&access.folders)?,
            allowance: limits::Allowance::new(access.limits.memory_bytes),
            output,
            secrets: access.secrets.clone(),
            denial: None,
            writes: outcome::Writes::default(),
            access,
        })
    }

    /// A granted folder that was missing has been made since this instance started.
    pub(crate) fn is_stale(&self) -> bool {
        self.mounts.is_stale(&self.access.folders)
    }

    fn note(&mut self, weight: Weight, denial: Denial) {
        if self.denial.as_ref().is_none_or(|(held, _)| *held < weight) {
            self.denial = Some((weight, denial));
        }
    }

    fn deny(&mut self, denial: Denial) -> Fault {
        let fault = Fault::Denied(denial.message_for(&self.access.name));
        self.note(Weight::Failure, denial);
        fault
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi,
            table: &mut self.table,
        }
    }
}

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

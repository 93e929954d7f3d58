//! What the host keeps for one opened driver, and for each of its instances.

use std::sync::{Arc, Once};

use caisson_model::contract::DriverError;
use caisson_model::setup::{DriverLimits, Rights};
use caisson_system::metadata::MetadataGuard;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::limits::{MemoryBudget, OPEN_HANDLES};
use super::mounts::Mounts;
use super::outcome::{DeclaredEffect, Writes};
use super::output::{LogLevel, LogLine, LogSink, Output};
use crate::bindings::caisson::driver::faults::Fault;
use crate::credentials::Credentials;
use crate::grants::{Denial, Folders, HttpGrants, TcpGrants};
use crate::text::Secrets;

/// What all instances of one opened driver may do.
pub(crate) struct Access {
    pub(crate) name: String,
    pub(crate) rights: Rights,
    /// The driver gets none of its grants, as in `validate`.
    pub(crate) is_offline: bool,
    pub(crate) limits: DriverLimits,
    pub(crate) folders: Folders,
    pub(crate) http: HttpGrants,
    pub(crate) tcp: TcpGrants,
    pub(crate) credentials: Credentials,
    pub(crate) metadata: MetadataGuard,
    /// These are the secrets in the driver's own config.
    pub(crate) secrets: Secrets,
    pub(crate) log: LogSink,
    pub(crate) warning_of_keys: Once,
}

impl Access {
    pub(crate) fn none(name: &str, log: LogSink) -> Self {
        Self {
            name: name.to_owned(),
            rights: Rights::Read,
            is_offline: false,
            limits: DriverLimits::default(),
            folders: Folders::default(),
            http: HttpGrants::default(),
            tcp: TcpGrants::default(),
            credentials: Credentials::none(MetadataGuard::default()),
            metadata: MetadataGuard::default(),
            secrets: Secrets::default(),
            log,
            warning_of_keys: Once::new(),
        }
    }

    /// Tells the user, once, that the driver was let through to an STS action that gives keys.
    pub(super) fn warn_of_keys(&self) {
        const WARNING: &str = "it asks STS for what may give it AWS keys, which only a driver of \
            contract 0.1 may do; to keep the keys from it, put `assumeRole` in its `aws` entry and \
            rebuild it for contract 0.2";
        self.warning_of_keys.call_once(|| {
            (self.log)(LogLine {
                driver: self.name.clone(),
                level: LogLevel::Warn,
                message: WARNING.into(),
            });
        });
    }
}

/// What a denial means for a call that the driver finishes all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DenialSeverity {
    /// The call succeeds, since language runtimes try such things on their own. If it fails for
    /// another reason, the denial is added as a possible explanation.
    Hint,
    /// The call succeeds, and the user is warned.
    Warning,
    /// The call fails, unless it is a diff.
    Failure,
}

/// The data of one instance's store.
pub(crate) struct Host {
    pub(crate) access: Arc<Access>,
    wasi: WasiCtx,
    pub(super) table: ResourceTable,
    pub(super) mounts: Mounts,
    pub(crate) memory_budget: MemoryBudget,
    pub(crate) output: Output,
    /// These are masked in messages. They come from the running call and from the driver's config.
    pub(crate) secrets: Secrets,
    /// The running call's most severe denial is kept until the call ends.
    pub(crate) denial: Option<(DenialSeverity, Denial)>,
    pub(crate) writes: Writes,
    /// A driver of contract 0.1 may get keys from STS, because the release of that contract let it.
    pub(crate) may_get_keys: bool,
}

impl Host {
    pub(crate) fn new(access: Arc<Access>) -> Result<Self, String> {
        let output = Output::default();
        let mut table = ResourceTable::new();
        table.set_max_capacity(OPEN_HANDLES);
        Ok(Self {
            wasi: wasi_context(&output),
            table,
            mounts: Mounts::new(&access.folders)?,
            memory_budget: MemoryBudget::new(access.limits.memory_bytes),
            output,
            secrets: access.secrets.clone(),
            denial: None,
            writes: Writes::default(),
            may_get_keys: false,
            access,
        })
    }

    /// Returns whether a granted folder that was missing has been made since this instance started.
    /// The instance would never see that folder, so it must not be used again.
    pub(crate) fn is_stale(&self) -> bool {
        self.mounts.is_stale(&self.access.folders)
    }

    pub(crate) fn log(&self, level: LogLevel, message: &str) {
        (self.access.log)(LogLine {
            driver: self.access.name.clone(),
            level,
            message: self.secrets.clean(message),
        });
    }

    /// Gives the error of a create, update, replace or delete its outcome.
    pub(crate) fn with_outcome(
        &self,
        error: DriverError,
        declared: Option<DeclaredEffect>,
    ) -> DriverError {
        let can_write_files = self.access.folders.has_writable();
        let outcome = self
            .writes
            .outcome_of_failure(error.kind, declared, can_write_files);
        error.with_outcome(outcome)
    }

    /// Remembers a denial for the end of the call, unless one that is as severe came before it.
    pub(super) fn note(&mut self, severity: DenialSeverity, mut denial: Denial) {
        if self.access.is_offline {
            denial = denial.while_offline();
        }
        if self
            .denial
            .as_ref()
            .is_none_or(|(held, _)| *held < severity)
        {
            self.denial = Some((severity, denial));
        }
    }

    pub(super) fn deny(&mut self, denial: Denial) -> Fault {
        let fault = Fault::Denied(denial.message_for(&self.access.name));
        self.note(DenialSeverity::Failure, denial);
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

fn wasi_context(output: &Output) -> WasiCtx {
    let mut builder = WasiCtx::builder();
    builder
        .stdout(output.clone())
        .stderr(output.clone())
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false);
    // Handing each file call to another thread would cost more than the call.
    builder.allow_blocking_current_thread(true).build()
}

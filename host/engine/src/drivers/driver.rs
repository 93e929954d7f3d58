//! One configured driver. It is opened on demand, and its calls are bounded and retried.

use std::rc::Rc;

use async_lock::{OnceCell, Semaphore, SemaphoreGuard};
use caisson_model::contract::{
    Call, CatalogEntry, Comparison, Difference, DriverError, ErrorKind, Found, Outcome, Selector,
    TypeSummary,
};
use caisson_model::ids::Target;
use caisson_model::records::DriverRecord;
use caisson_model::setup::{DriverLimits, DriverSetup, Grants, Rights};
use caisson_model::{Address, Diagnostic, FieldPath, Span, Value};

use super::batcher::Batcher;
use super::code::DriverCode;
use super::compiled_type::CompiledType;
use super::replies::FromReply;
use super::retries::Retries;
use crate::confinement::Recipient;
use crate::once_per_name::OncePerName;
use crate::protocol::request::{DriverId, Request};
use crate::session::Session;

/// How long after its intent was written a call may still start. The intent's deadline allows for
/// it.
pub(crate) const START_GRACE_MS: u64 = 2000;

/// The evaluated keys of a driver's block.
#[derive(Clone)]
pub(crate) struct DriverSettings {
    /// A config may hold a document of many megabytes, so the two share it if they can.
    pub config: Rc<Value>,
    pub read_config: Rc<Value>,
    pub grants: Grants,
    pub limits: DriverLimits,
    /// `limits.readLag`, which overrides what the driver's types say.
    pub read_lag_ms: Option<u64>,
    /// A failure matters only once they are needed, so that a plan runs without the write login.
    pub credentials: Result<Vec<Value>, String>,
    pub read_credentials: Result<Vec<Value>, String>,
}

/// Each round evaluates its drivers anew, so nothing that is remembered here outlives a round. Only
/// a copy may be used after the walk that made it has been followed by another.
pub(crate) struct Driver {
    pub name: Address,
    pub code: Rc<DriverCode>,
    pub settings: DriverSettings,
    pub session: Rc<Session>,
    /// The host keeps it open beside the driver of the same name that a round evaluates.
    is_copy: bool,
    /// There is one connection for each of the [`Rights`].
    connections: [OnceCell<Result<Connection, DriverError>>; 3],
    offline_connection: OnceCell<Result<DriverId, DriverError>>,
    call_slots: Semaphore,
    recorded_config: std::cell::OnceCell<Value>,
    pub(super) catalog_types: OncePerName<Result<Rc<CompiledType>, TypeError>>,
    pub(super) catalog_list: OnceCell<Result<Vec<TypeSummary>, DriverError>>,
    pub(super) read_batcher: Batcher<Selector, Result<Option<Found>, DriverError>>,
    pub(super) diff_batcher: Batcher<Comparison, Result<Difference, DriverError>>,
}

/// The driver as the host has opened it, with one set of rights.
struct Connection {
    id: DriverId,
    target: Target,
    /// The types from the catalog that the host has been told of for this connection.
    restored_types: OncePerName<Result<(), DriverError>>,
}

/// Why a type cannot be used.
#[derive(Clone)]
pub(crate) enum TypeError {
    /// The catalog has no such type now.
    Missing(Diagnostic),
    /// The catalog could not be asked.
    Unavailable(Diagnostic),
    /// The catalog could not answer because of this field of the driver's own config.
    Misconfigured(Diagnostic, FieldPath),
    /// The driver says that under this config there can be no such type, and why.
    Impossible(Diagnostic),
    /// Waiting would not help, as when the type's schema is bad.
    Unusable(Diagnostic),
}

impl TypeError {
    pub(crate) fn at(mut self, span: &Span) -> Self {
        let (Self::Missing(error)
        | Self::Unavailable(error)
        | Self::Misconfigured(error, _)
        | Self::Impossible(error)
        | Self::Unusable(error)) = &mut self;
        error.span = Some(span.clone());
        self
    }

    pub(crate) fn into_diagnostic(self) -> Diagnostic {
        let (Self::Missing(error)
        | Self::Unavailable(error)
        | Self::Misconfigured(error, _)
        | Self::Impossible(error)
        | Self::Unusable(error)) = self;
        error
    }
}

impl Driver {
    pub(crate) fn new(
        session: Rc<Session>,
        name: Address,
        code: Rc<DriverCode>,
        settings: DriverSettings,
    ) -> Self {
        Self {
            call_slots: Semaphore::new(settings.limits.parallelism as usize),
            name,
            code,
            settings,
            session,
            is_copy: false,
            connections: Default::default(),
            offline_connection: OnceCell::new(),
            recorded_config: std::cell::OnceCell::new(),
            catalog_types: OncePerName::default(),
            catalog_list: OnceCell::new(),
            read_batcher: Batcher::default(),
            diff_batcher: Batcher::default(),
        }
    }

    /// Makes a driver that writes with this config, and that no round's driver takes the place of.
    pub(crate) fn copy_with_config(&self, config: Value) -> Self {
        let settings = DriverSettings {
            config: Rc::new(config),
            ..self.settings.clone()
        };
        Self {
            is_copy: true,
            ..Self::new(
                self.session.clone(),
                self.name.clone(),
                self.code.clone(),
                settings,
            )
        }
    }

    /// Returns what an apply records of the driver.
    pub(crate) fn record(&self) -> DriverRecord {
        DriverRecord::new(
            self.code.source.clone(),
            self.code.loaded.digest.clone(),
            self.recorded_config().clone(),
            self.settings.grants.clone(),
        )
    }

    /// Returns the config as far as it can go into a mutation, which the catalog-only fields cannot.
    pub(crate) fn config_for_mutations(&self) -> Value {
        self.code.catalog_fields.omit_from(&self.settings.config)
    }

    fn recorded_config(&self) -> &Value {
        self.recorded_config
            .get_or_init(|| self.code.catalog_fields.abridge(&self.settings.config))
    }

    /// Returns whether the driver can reach a server. The work of a local driver ends with its
    /// call, and its reads never lag.
    pub(crate) fn is_remote(&self) -> bool {
        !(self.settings.grants.http.is_empty() && self.settings.grants.tcp.is_empty())
    }

    /// Returns the longest that a mutation can take, from the writing of its intent.
    pub(crate) fn longest_mutation_ms(&self) -> u64 {
        START_GRACE_MS + self.settings.limits.call_ms
    }

    /// Bounds the deadline of an earlier run's mutation, so that a clock which was ahead then
    /// cannot make this run wait longer.
    pub(crate) fn believable_deadline_ms(&self, stored_ms: u64) -> u64 {
        stored_ms.min(self.session.started_ms + self.longest_mutation_ms())
    }

    /// Opens the driver with these rights if it is not open yet, and returns what it reaches.
    pub(crate) async fn target(&self, rights: Rights) -> Result<&Target, DriverError> {
        Ok(&self.connection(rights).await?.target)
    }

    /// Has the host judge the grants. The driver does not run, and no credential is needed.
    pub(crate) async fn check_grants(&self) -> Result<(), DriverError> {
        let config = self
            .code
            .catalog_fields
            .omit_from(&self.settings.read_config);
        let setup = self.setup(Rights::Read, config);
        self.open(self.session.unused_driver_id(), setup).await
    }

    /// Makes a call that is safe to repeat, and tries it again after a transient error.
    pub(crate) async fn call<T: FromReply>(
        &self,
        rights: Rights,
        call: impl Fn() -> Call,
    ) -> Result<T, DriverError> {
        let connection = self.connection(rights).await?;
        self.call_with_retries(connection.id, Some(&connection.target), &call)
            .await
    }

    /// Waits for room under both the driver's limit on calls and the overall one.
    pub(crate) async fn call_slot(&self) -> [SemaphoreGuard<'_>; 2] {
        [
            self.call_slots.acquire().await,
            self.session.call_slots.acquire().await,
        ]
    }

    /// Makes one try of a call, for a caller that holds a [`Self::call_slot`].
    pub(super) async fn call_once<T: FromReply>(
        &self,
        rights: Rights,
        call: Call,
    ) -> Result<T, DriverError> {
        let connection = self.connection(rights).await?;
        self.send(connection.id, Some(&connection.target), call)
            .await
    }

    /// Makes a call with no grants and no credentials.
    pub(super) async fn call_offline<T: FromReply>(&self, call: Call) -> Result<T, DriverError> {
        let open = async || {
            let mut setup = self.setup(Rights::Read, Value::clone(&self.settings.read_config));
            setup.grants = Grants::default();
            setup.is_offline = true;
            let id = self.session.unused_driver_id();
            self.open(id, setup).await?;
            Ok(id)
        };
        let id = self.offline_connection.get_or_init(open).await.clone()?;
        self.send(id, None, call).await
    }

    /// Tells the host, once for these rights, which catalog entry the driver's instances must use.
    pub(super) async fn restore_type(
        &self,
        rights: Rights,
        entry: &CatalogEntry,
    ) -> Result<(), DriverError> {
        let connection = self.connection(rights).await?;
        let restore = async {
            self.send(
                connection.id,
                None,
                Call::RestoreType {
                    entry: entry.clone(),
                },
            )
            .await
        };
        let restored = connection
            .restored_types
            .get_or_init(&entry.resource_type.name, restore)
            .await;
        // The call that had to wait for this was never sent.
        restored.map_err(|error| error.with_outcome(Outcome::Unchanged))
    }

    /// Makes the error for a reply that breaks the contract.
    pub(crate) fn bad_reply(&self, problem: &str) -> DriverError {
        self.scrubbed(DriverError::new(
            ErrorKind::Crashed,
            format!("driver `{}` gave a bad reply: {problem}", self.name),
        ))
    }

    /// Masks every known secret in an error's message.
    pub(super) fn scrubbed(&self, mut error: DriverError) -> DriverError {
        error.message = self.session.secrets.scrub(&error.message);
        error
    }

    async fn connection(&self, rights: Rights) -> Result<&Connection, DriverError> {
        let cell = &self.connections[rights as usize];
        let connection = match cell.get() {
            Some(connection) => connection,
            // Boxing the rare case keeps the future of every call small.
            None => Box::pin(cell.get_or_init(|| self.connect(rights))).await,
        };
        connection.as_ref().map_err(Clone::clone)
    }

    async fn connect(&self, rights: Rights) -> Result<Connection, DriverError> {
        let settings = &self.settings;
        let (config, credentials) = match rights {
            Rights::Write => (&settings.config, &settings.credentials),
            Rights::Read | Rights::Probe => (&settings.read_config, &settings.read_credentials),
        };
        // The catalog is only ever asked with read rights.
        let needed_config = match rights {
            Rights::Read => Value::clone(config),
            Rights::Probe | Rights::Write => self.code.catalog_fields.omit_from(config),
        };
        let mut setup = self.setup(rights, needed_config);
        setup.credentials = credentials
            .clone()
            .map_err(|error| self.refusal_to_open(error))?;
        self.check_confinement(None, || vec![config])?;

        let id = if self.is_copy {
            self.session.unused_driver_id()
        } else {
            self.session.driver_id(&self.name, rights)
        };
        self.open(id, setup).await?;
        let target: Target = self.call_with_retries(id, None, &|| Call::Target).await?;
        Ok(Connection {
            id,
            target: self.session.secrets.scrub_name(target.as_str()).into(),
            restored_types: OncePerName::default(),
        })
    }

    fn setup(&self, rights: Rights, config: Value) -> DriverSetup {
        let mut setup =
            DriverSetup::new(self.name.clone(), self.code.source.clone(), rights, config);
        setup.grants = self.settings.grants.clone();
        setup.limits = self.settings.limits;
        setup
    }

    async fn open(&self, driver: DriverId, setup: DriverSetup) -> Result<(), DriverError> {
        let setup = Box::new(setup);
        let opened = self.session.io.request(|responder| Request::OpenDriver {
            driver,
            setup,
            responder,
        });
        opened.await.map_err(|error| self.refusal_to_open(error))
    }

    fn refusal_to_open(&self, reason: String) -> DriverError {
        self.scrubbed(DriverError::new(ErrorKind::Invalid, reason))
    }

    async fn call_with_retries<T: FromReply>(
        &self,
        id: DriverId,
        target: Option<&Target>,
        call: &dyn Fn() -> Call,
    ) -> Result<T, DriverError> {
        let io = &self.session.io;
        let mut retries = Retries::new(self.is_remote());
        loop {
            let slot = self.call_slot().await;
            let result = self.send(id, target, call()).await;
            drop(slot);
            let Err(error) = &result else { return result };
            // Another poll would only tell of the same failure.
            if error.ends_operation {
                return result;
            }
            match retries.next_delay_ms(&self.session, error) {
                Some(delay_ms) if !io.is_interrupted() => io.pause(delay_ms).await,
                _ => return result,
            }
        }
    }

    /// Every call to the driver passes through here.
    async fn send<T: FromReply>(
        &self,
        driver: DriverId,
        target: Option<&Target>,
        call: Call,
    ) -> Result<T, DriverError> {
        self.check_confinement(target, || call.values())?;
        let call = Box::new(call);
        match self
            .session
            .io
            .request(|responder| Request::CallDriver {
                driver,
                call,
                responder,
            })
            .await
        {
            Ok(reply) => T::from_reply(reply),
            Err(error) => Err(self.scrubbed(error)),
        }
    }

    /// Fails if a policy would keep one of these values' secrets from the driver.
    pub(crate) async fn require_entrusted(&self, values: &[&Value]) -> Result<(), DriverError> {
        let target = self.target(Rights::Read).await?;
        self.check_confinement(Some(target), || values.to_vec())
    }

    fn check_confinement<'v>(
        &self,
        target: Option<&Target>,
        values: impl FnOnce() -> Vec<&'v Value>,
    ) -> Result<(), DriverError> {
        let Some(confinement) = &self.session.confinement else {
            return Ok(());
        };
        let recipient = Recipient {
            name: &self.name,
            source: &self.code.source,
            code: &self.code.loaded,
            config: self.recorded_config(),
            grants: &self.settings.grants,
            target,
        };
        confinement
            .check(&recipient, &values())
            .map_err(|refusal| DriverError::new(ErrorKind::Forbidden, refusal))
    }
}

//! One configured driver: opens it on demand, bounds and retries its calls, and checks its replies.

mod behaviour;
mod code;
mod marks;
mod patience;
mod refresh;

use std::rc::Rc;

use async_lock::{OnceCell, Semaphore, SemaphoreGuard};
use caisson_model::driver::{
    Call, Difference, DriverError, ErrorKind, Found, Object, Prior, Reply, Selector,
};
use caisson_model::grants::{DriverLimits, DriverSetup, Grants, Rights};
use caisson_model::state::{DriverRecord, Record};
use caisson_model::{Address, Value};
pub(crate) use code::{Code, Kind};
pub(crate) use marks::mark_present;
use patience::LONGEST_RETRY_AFTER_MS;
pub(crate) use patience::{Looks, Retries};
pub(crate) use refresh::with_blamed_field;

use crate::compare::keeping_live;
use crate::confinement::values_in;
use crate::machine::MISMATCH;
use crate::session::Session;
use crate::{DriverId, Request, Response};

/// Objects being read at once where there is a list of them; each driver's own limit still applies.
pub(crate) const CONCURRENT_READS: usize = 512;
/// How far reads are taken to lag behind writes, where neither the type nor the stack file says.
const DEFAULT_READ_LAG_MS: u64 = 10_000;
/// How long after its intent a call may still start. The intent's deadline allows for it.
pub(crate) const START_GRACE_MS: u64 = 2000;

/// A driver block's values, evaluated.
pub(crate) struct DriverValues {
    pub config: Value,
    pub read_config: Value,
    pub grants: Grants,
    pub limits: DriverLimits,
    /// `limits.readLag`, which overrides what the driver's types say.
    pub read_lag_ms: Option<u64>,
    /// A failure matters only once these are needed, so that a plan runs without the write login.
    pub credentials: Result<Vec<Value>, String>,
    pub read_credentials: Result<Vec<Value>, String>,
}

pub(crate) struct Driver {
    pub name: Address,
    pub code: Rc<Code>,
    pub values: DriverValues,
    session: Rc<Session>,
    opened: [OnceCell<Result<Opened, DriverError>>; 3],
    calls: Semaphore,
}

struct Opened {
    id: DriverId,
    target: String,
}

impl Driver {
    pub(crate) fn new(
        session: Rc<Session>,
        name: Address,
        code: Rc<Code>,
        values: DriverValues,
    ) -> Self {
        let calls = Semaphore::new(values.limits.parallelism as usize);
        Self {
            name,
            code,
            values,
            session,
            opened: Default::default(),
            calls,
        }
    }

    pub(crate) fn record(&self) -> DriverRecord {
        DriverRecord {
            source: self.code.source.clone(),
            digest: self.code.loaded.digest.clone(),
            config: self.values.config.clone(),
            grants: self.values.grants.clone(),
        }
    }

    /// Whether it can reach a server. A local driver's work ends with its call, and its reads never
    /// lag.
    pub(crate) fn is_remote(&self) -> bool {
        !(self.values.grants.http.is_empty() && self.values.grants.tcp.is_empty())
    }

    pub(crate) fn read_lag_ms(&self, kind: &Kind) -> u64 {
        if !self.is_remote() {
            return 0;
        }
        self.values
            .read_lag_ms
            .or(kind.behaviour.read_lag_ms)
            .unwrap_or(DEFAULT_READ_LAG_MS)
    }

    /// The longest that a mutation can take from the writing of its intent.
    pub(crate) fn longest_mutation_ms(&self) -> u64 {
        START_GRACE_MS + self.values.limits.call_ms
    }

    /// The deadline of an earlier run's mutation. A clock that was ahead then cannot make this run
    /// wait longer.
    pub(crate) fn believable_deadline_ms(&self, stored_ms: u64) -> u64 {
        stored_ms.min(self.session.started_ms + self.longest_mutation_ms())
    }

    /// Opens the driver with these rights if it is not open yet.
    pub(crate) async fn target(&self, rights: Rights) -> Result<&str, DriverError> {
        Ok(&self.open(rights).await?.target)
    }

    async fn open(&self, rights: Rights) -> Result<&Opened, DriverError> {
        let cell = &self.opened[rights as usize];
        let opened = match cell.get() {
            Some(opened) => opened,
            None => Box::pin(cell.get_or_init(|| self.connect(rights))).await,
        };
        opened.as_ref().map_err(Clone::clone)
    }

    /// Has the host judge the grants. The driver does not run, and no credential is needed.
    pub(crate) async fn check_grants(&self) -> Result<(), String> {
        let setup = self.setup(Rights::Read, &self.values.read_config, Vec::new());
        let opened = self.session.io.perform(Request::Open(
            DriverId(self.session.next_number()),
            Box::new(setup),
        ));
        opened
            .await
            .map_err(|error| self.session.secrets.scrub(&error))
    }

    fn setup(&self, rights: Rights, config: &Value, credentials: Vec<Value>) -> DriverSetup {
        DriverSetup {
            name: self.name.clone(),
            source: self.code.source.clone(),
            rights,
            config: config.clone(),
            grants: self.values.grants.clone(),
            credentials,
            limits: self.values.limits,
        }
    }

    async fn connect(&self, rights: Rights) -> Result<Opened, DriverError> {
        let values = &self.values;
        let (config, credentials) = match rights {
            Rights::Write => (&values.config, &values.credentials),
            Rights::Read | Rights::Probe => (&values.read_config, &values.read_credentials),
        };
        let refused = |error: String| {
            DriverError::new(ErrorKind::Invalid, self.session.secrets.scrub(&error))
        };
        let setup = self.setup(rights, config, credentials.clone().map_err(refused)?);
        self.check_confinement(None, &[config])?;
        let id = self.session.driver_id(&self.name, rights);
        self.session
            .io
            .perform(Request::Open(id, Box::new(setup)))
            .await
            .map_err(refused)?;
        match self
            .retry(
                &Opened {
                    id,
                    target: String::new(),
                },
                || Call::Target,
            )
            .await?
        {
            Reply::Target(target) => Ok(Opened {
                id,
                target: self.session.secrets.scrub_name(&target),
            }),
            _ => Err(mismatch()),
        }
    }

    /// Waits for room under both the driver's limit and the overall one.
    pub(crate) async fn slot(&self) -> [SemaphoreGuard<'_>; 2] {
        [
            self.calls.acquire().await,
            self.session.calls.acquire().await,
        ]
    }

    /// One try, for a caller that holds a [`Driver::slot`] and has opened the driver.
    pub(crate) async fn send(&self, rights: Rights, call: Call) -> Result<Reply, DriverError> {
        self.send_to(self.open(rights).await?, call).await
    }

    fn check_confinement(
        &self,
        target: Option<&str>,
        values: &[&Value],
    ) -> Result<(), DriverError> {
        let checked = self
            .session
            .confinement
            .as_ref()
            .map_or(Ok(()), |it| it.check(self, target, values));
        checked.map_err(|refusal| DriverError::new(ErrorKind::Forbidden, refusal))
    }

    async fn send_to(&self, opened: &Opened, call: Call) -> Result<Reply, DriverError> {
        self.check_confinement(Some(&opened.target), &values_in(&call))?;
        match self
            .session
            .io
            .request(Request::Call(opened.id, Box::new(call)))
            .await
        {
            Response::Called(reply) => reply.map_err(|error| DriverError {
                message: self.session.secrets.scrub(&error.message),
                ..error
            }),
            _ => Err(mismatch()),
        }
    }

    /// A call that is safe to repeat, retried on transient and rate-limited errors.
    pub(crate) async fn call(
        &self,
        rights: Rights,
        call: impl Fn() -> Call,
    ) -> Result<Reply, DriverError> {
        self.retry(self.open(rights).await?, call).await
    }

    async fn retry(&self, opened: &Opened, call: impl Fn() -> Call) -> Result<Reply, DriverError> {
        let mut retries = Retries::default();
        loop {
            let slot = self.slot().await;
            let reply = self.send_to(opened, call()).await;
            drop(slot);
            match reply
                .as_ref()
                .err()
                .and_then(|error| retries.next_delay_ms(self, error))
            {
                Some(ms) if !self.session.io.is_interrupted() => self.session.io.pause(ms).await,
                _ => return reply,
            }
        }
    }

    pub(crate) async fn read(
        &self,
        kind: &Kind,
        selector: Selector,
    ) -> Result<Option<Found>, DriverError> {
        let call = || Call::Read {
            type_name: kind.name(),
            selector: selector.clone(),
        };
        let mut found = match self.call(Rights::Read, call).await {
            Ok(Reply::Read(Some(found))) => found,
            Ok(Reply::Read(None))
            | Err(DriverError {
                kind: ErrorKind::NotFound,
                ..
            }) => return Ok(None),
            Ok(_) => return Err(mismatch()),
            Err(error) => return Err(error),
        };
        let object = &mut found.object;
        // So far it has only the marks that the driver gave it, each of which is on a real secret.
        self.session.secrets.learn(&object.outputs);
        let config = match &selector {
            Selector::Recorded(prior) => {
                // What cannot be read back is taken to be as applied.
                if !kind.described.write_only.is_empty() {
                    object.config =
                        keeping_live(&object.config, &prior.applied, &kind.described.write_only);
                }
                crate::compare::copy_secret_marks(&prior.object.outputs, &mut object.outputs);
                if object.id != prior.object.id {
                    return Err(
                        self.bad_reply("it read an object with another `id` than it was asked for")
                    );
                }
                &prior.applied
            }
            Selector::ByConfig { config, .. } | Selector::ById { config, .. } => config,
        };
        // Another resource's secret may have been copied into this object.
        self.session
            .secrets
            .mark_unexpected_in(&mut object.config, config);
        kind.mark_object(object, config);
        self.check_object(kind, object)?;
        Ok(Some(found))
    }

    /// Looks for the object that a create with this config and token would make, or has made.
    pub(crate) async fn find(
        &self,
        kind: &Kind,
        config: &Value,
        token: &str,
    ) -> Result<Option<Found>, DriverError> {
        match self
            .read(
                kind,
                Selector::ByConfig {
                    config: config.clone(),
                    token: Some(token.to_owned()),
                },
            )
            .await
        {
            Err(error) if is_obstacle(&error) => Ok(None),
            result => result,
        }
    }

    /// The live object of a record, if it still exists. One that is too new for reads to show is
    /// waited for.
    pub(crate) async fn refresh(
        &self,
        kind: &Kind,
        record: &Record,
    ) -> Result<Option<Object>, DriverError> {
        let io = &self.session.io;
        let unseen_until_ms = record.doubts().unseen_until_ms.unwrap_or(0);
        let mut looks = Looks::new(
            io.now_ms(),
            unseen_until_ms.min(io.now_ms() + self.read_lag_ms(kind)),
        );
        loop {
            let result = self.read(kind, Selector::Recorded(record.prior())).await;
            if let Ok(Some(found)) = result {
                return Ok(Some(found.object));
            }
            match looks.next_delay_ms(io.now_ms()) {
                None => return result.map(|_| None),
                Some(_) if io.is_interrupted() => {
                    return Err(DriverError::new(
                        ErrorKind::Other,
                        "the run was stopped before it could be read",
                    ));
                }
                Some(ms) => io.pause(ms).await,
            }
        }
    }

    /// What makes a live object unique, as its config stands now.
    pub(crate) async fn identity_of(
        &self,
        kind: &Kind,
        live: &Object,
    ) -> Result<Option<String>, DriverError> {
        Ok(self.diff(kind, None, &live.config).await?.identity)
    }

    /// Changes to the prior's ignored fields are left out.
    pub(crate) async fn diff(
        &self,
        kind: &Kind,
        prior: Option<&Prior>,
        config: &Value,
    ) -> Result<Difference, DriverError> {
        let call = || Call::Diff {
            type_name: kind.name(),
            prior: prior.cloned(),
            config: config.clone(),
        };
        let Reply::Diff(mut difference) = self.call(Rights::Read, call).await? else {
            return Err(mismatch());
        };
        match prior {
            Some(prior) => {
                difference.changes.retain(|change| {
                    !prior
                        .ignored
                        .iter()
                        .any(|path| change.path.starts_with(path))
                });
                kind.mark_difference(
                    &mut difference,
                    &[config, &prior.object.config, &prior.applied],
                );
            }
            None => {
                difference.changes.clear();
                kind.mark_difference(&mut difference, &[config]);
            }
        }
        self.check_outputs(kind, &difference.outputs)?;
        Ok(difference)
    }

    /// Has the driver try out the object that is to replace the prior one.
    pub(crate) async fn rehearse(
        &self,
        kind: &Kind,
        prior: &Prior,
        config: &Value,
    ) -> Result<(), DriverError> {
        let call = || Call::Diff {
            type_name: kind.name(),
            prior: Some(prior.clone()),
            config: config.clone(),
        };
        self.call(Rights::Probe, call).await.map(drop)
    }

    /// A [`Driver::diff`] that also marks what the driver says is secret in this config.
    pub(crate) async fn diff_marking(
        &self,
        kind: &Kind,
        prior: Option<&Prior>,
        config: &mut Value,
    ) -> Result<Difference, DriverError> {
        let difference = self.diff(kind, prior, config).await?;
        if !difference.secret_config.is_empty() {
            mark_present(config, &difference.secret_config);
            self.session.secrets.learn(config);
        }
        Ok(difference)
    }

    /// Also learns the object's secrets.
    pub(crate) fn check_object(&self, kind: &Kind, object: &Object) -> Result<(), DriverError> {
        self.session
            .secrets
            .learn(&kind.described.telling(&object.outputs));
        self.session.secrets.learn(&object.config);
        if let Some(path) = object
            .outputs
            .unknown_paths()
            .iter()
            .chain(&object.config.unknown_paths())
            .next()
        {
            return Err(self.bad_reply(&format!("`{path}` of an existing object is unknown")));
        }
        self.check_outputs(kind, &object.outputs)
    }

    fn check_outputs(&self, kind: &Kind, outputs: &Value) -> Result<(), DriverError> {
        if *outputs == Value::Null || outputs.as_map().is_some_and(|map| map.is_empty()) {
            return Ok(());
        }
        match kind.outputs.check_partial(outputs).first() {
            Some(fault) => {
                Err(self.bad_reply(&format!("output `{}`: {}", fault.path, fault.message)))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn bad_reply(&self, fault: &str) -> DriverError {
        let message = format!("driver `{}` gave a bad reply: {fault}", self.name);
        DriverError::new(ErrorKind::Crashed, self.session.secrets.scrub(&message))
    }

    /// The record's type, if this driver may be trusted with the record.
    pub(crate) fn kind_of(&self, record: &Record) -> Result<Rc<Kind>, caisson_model::Diagnostic> {
        let kind = self.code.kind(&record.type_name)?;
        let (recorded, offered) = (record.schema_version, kind.described.schema_version);
        if recorded > offered {
            let message = format!(
                "`{}` was recorded with schema version {recorded} of `{}`, but driver `{}` has \
                 only version {offered}",
                record.key.address, record.type_name, self.name
            );
            return Err(
                caisson_model::Diagnostic::error(message).help("use the newer driver again")
            );
        }
        Ok(kind)
    }
}

/// Whether a search failed because something of another kind is where the object would be, as a
/// folder may be where a file is to go. The object itself is then certainly absent.
pub(crate) fn is_obstacle(error: &DriverError) -> bool {
    error.kind == ErrorKind::AlreadyExists && error.path.is_some()
}

/// Keeps a driver's wish within what neither spins nor stalls.
pub(crate) fn poll_delay_ms(asked_ms: u32) -> u64 {
    u64::from(asked_ms).clamp(10, LONGEST_RETRY_AFTER_MS)
}

/// Why a driver could not be opened, naming it once.
pub(crate) fn unusable(name: &Address, error: impl std::fmt::Display) -> caisson_model::Diagnostic {
    let (named, error) = (format!("driver `{name}`: "), error.to_string());
    caisson_model::Diagnostic::error(format!(
        "cannot use {named}{}",
        error.strip_prefix(&named).unwrap_or(&error)
    ))
}

pub(crate) fn mismatch() -> DriverError {
    DriverError::new(ErrorKind::Crashed, MISMATCH)
}

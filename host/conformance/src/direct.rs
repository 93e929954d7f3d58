//! Calls a driver without the engine, to make on purpose the calls that the engine would make only
//! after a fault.

use std::time::{Duration, Instant};

use caisson_model::Value;
use caisson_model::contract::{
    Call, CatalogEntry, Comparison, Difference, DriverError, ErrorKind, Found, Object, ObjectPage,
    Outcome, Prior, Progress, Reply, ResourceType, Selector, TypePage,
};
use caisson_model::ids::Token;
use caisson_model::records::Record;
use caisson_model::setup::{DriverSetup, Grants};
use caisson_runtime::Runtime;
use caisson_sandbox::{Driver, DriverCode};

use crate::check::{Check, ensure, fail};

const RETRIES: u32 = 4;
const FIRST_RETRY_PAUSE_MS: u32 = 200;
const PAUSE_BETWEEN_LOOKS_MS: u32 = 500;
const SHORTEST_PAUSE_MS: u32 = 10;
const LONGEST_PAUSE_MS: u32 = 30_000;
const LONGEST_OPERATION: Duration = Duration::from_secs(30 * 60);

type CallResult<T> = Result<T, DriverError>;
type BatchResult<T> = CallResult<Vec<CallResult<T>>>;

/// Two instances of a driver, with read and with write rights, for calls about one of its types.
pub(crate) struct DirectDriver {
    pub resource_type: ResourceType,
    /// A driver with no grant at all can keep its objects nowhere but in the state.
    pub has_grants: bool,
    /// This is set if the type comes from the driver's catalog.
    catalog_entry: Option<CatalogEntry>,
    runtime: Runtime,
    code: DriverCode,
    read_setup: DriverSetup,
    reader: Driver,
    writer: Driver,
}

impl DirectDriver {
    pub(crate) fn open(
        runtime: &Runtime,
        read_setup: DriverSetup,
        write_setup: DriverSetup,
        type_name: &str,
    ) -> Check<Self> {
        let sandbox = runtime.sandbox();
        let loading = sandbox.load_driver(&write_setup.source);
        let code = runtime.handle().block_on(loading)?;
        let mut driver = Self {
            resource_type: ResourceType::default(),
            has_grants: write_setup.grants != Grants::default(),
            catalog_entry: None,
            runtime: runtime.clone(),
            reader: sandbox.open_driver(&code, read_setup.clone())?,
            writer: sandbox.open_driver(&code, write_setup)?,
            read_setup,
            code,
        };
        driver.find_type(type_name)?;
        Ok(driver)
    }

    fn find_type(&mut self, name: &str) -> Check {
        let loaded = self.code.described();
        if let Some(resource_type) = loaded.description.type_named(name) {
            self.resource_type = resource_type.clone();
            return Ok(());
        }
        if loaded.abilities.catalog
            && let Some(entry) = self.describe_type(name)?
        {
            self.resource_type = entry.resource_type.clone();
            self.catalog_entry = Some(entry);
            self.restore_type(&self.reader)?;
            return self.restore_type(&self.writer);
        }
        fail(format!("the driver no longer describes the type `{name}`"))
    }

    fn restore_type(&self, instance: &Driver) -> Check {
        if let Some(entry) = self.catalog_entry.clone() {
            self.call(instance, Call::RestoreType { entry })?;
        }
        Ok(())
    }

    /// Returns the driver with a reading instance that has served no call yet.
    pub(crate) fn with_fresh_reader(mut self) -> Check<Self> {
        let setup = self.read_setup.clone();
        self.reader = self.runtime.sandbox().open_driver(&self.code, setup)?;
        self.restore_type(&self.reader)?;
        Ok(self)
    }

    /// Returns the driver as the simulator runs it: with its folders, but with no network and no
    /// credentials.
    pub(crate) fn without_network(mut self) -> Check<Self> {
        let granted = std::mem::take(&mut self.read_setup.grants);
        self.read_setup.grants.read = granted.read;
        self.read_setup.grants.write = granted.write;
        self.read_setup.credentials.clear();
        self.with_fresh_reader()
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.runtime.interrupt().is_raised()
    }

    pub(crate) fn describes_without_catalog(&self, type_name: &str) -> bool {
        let description = &self.code.described().description;
        description.type_named(type_name).is_some()
    }
}

/// The calls of the `resources` interface.
impl DirectDriver {
    pub(crate) fn read(&self, selector: Selector) -> CallResult<Option<Found>> {
        let call = Call::Read {
            type_name: self.type_name(),
            selector,
        };
        match self.call(&self.reader, call)? {
            Reply::Read(found) => Ok(found),
            _ => Err(wrong_reply()),
        }
    }

    /// Returns the record with its object read afresh.
    pub(crate) fn refresh(&self, record: &Record) -> Check<Prior> {
        match self.read(Selector::Recorded(record.prior()))? {
            Some(found) => Ok(record.prior_of(found.object)),
            None => fail("`read` does not find the recorded object"),
        }
    }

    pub(crate) fn expect_gone(&self, record: &Record) -> Check {
        // An object that exists only in the state is found for as long as its record is passed in.
        if !self.has_grants {
            return Ok(());
        }
        let found = self.read(Selector::Recorded(record.prior()))?;
        ensure(
            found.is_none(),
            "`read` still finds the object after it was deleted",
        )
    }

    pub(crate) fn diff(&self, prior: Option<&Prior>, config: &Value) -> CallResult<Difference> {
        let call = Call::Diff {
            type_name: self.type_name(),
            prior: prior.cloned(),
            config: config.clone(),
        };
        match self.call(&self.reader, call)? {
            Reply::Diff(difference) => Ok(difference),
            _ => Err(wrong_reply()),
        }
    }

    pub(crate) fn create(&self, config: &Value, token: &Token) -> CallResult<Object> {
        let object = self.mutate(self.create_call(config, token))?;
        object.ok_or_else(|| no_object("create"))
    }

    /// Creates an object for a caller that judges the outcome of a failure. As in the engine, a
    /// create that got as far as a poll may have had an effect, whatever the poll's error says.
    pub(crate) fn create_with_outcome(&self, config: &Value, token: &Token) -> CallResult<Object> {
        let reply = self.call(&self.writer, self.create_call(config, token))?;
        let result = self
            .finish(reply)
            .and_then(|object| object.ok_or_else(|| no_object("create")));
        result.map_err(|error| error.with_outcome(Outcome::PossiblyChanged))
    }

    fn create_call(&self, config: &Value, token: &Token) -> Call {
        Call::Create {
            type_name: self.type_name(),
            config: config.clone(),
            token: token.clone(),
        }
    }

    /// Returns what a record would hold of an object that was made from this config.
    pub(crate) fn prior_of(&self, object: Object, applied: &Value) -> Prior {
        let mut prior = Prior::new(object, applied.clone());
        prior.schema_version = self.resource_type.schema_version;
        prior
    }

    /// Looks until the answer is the awaited one, or until the type's read lag has passed. Returns
    /// the last answer.
    pub(crate) fn look_until<T>(
        &self,
        is_awaited: fn(&T) -> bool,
        look: impl Fn() -> Check<T>,
    ) -> Check<T> {
        let read_lag = Duration::from_millis(self.resource_type.read_lag_ms.unwrap_or(0));
        let start = Instant::now();
        loop {
            let is_last_try = start.elapsed() >= read_lag || self.is_interrupted();
            let answer = look()?;
            if is_awaited(&answer) || is_last_try {
                return Ok(answer);
            }
            pause(PAUSE_BETWEEN_LOOKS_MS);
        }
    }

    pub(crate) fn update(&self, prior: Prior, config: &Value) -> CallResult<Object> {
        let call = Call::Update {
            type_name: self.type_name(),
            prior,
            config: config.clone(),
            token: new_token()?,
        };
        self.mutate(call)?.ok_or_else(|| no_object("update"))
    }

    pub(crate) fn delete(&self, prior: Prior) -> CallResult<()> {
        let call = Call::Delete {
            type_name: self.type_name(),
            prior: prior.clone(),
            token: new_token()?,
        };
        let Err(error) = self.mutate(call) else {
            return Ok(());
        };
        // The engine, too, believes this answer if a read agrees.
        if error.is_refusal(ErrorKind::NotFound) && self.read(Selector::Recorded(prior))?.is_none()
        {
            return Ok(());
        }
        Err(error)
    }

    /// Deletes a second object that was made from the record's config, and fails the scenario.
    pub(crate) fn reject_twin(&self, record: &Record, twin: Object) -> Check {
        self.delete(record.prior_of(twin))?;
        fail("one config made two objects")
    }

    pub(crate) fn discard(&self, config: &Value, token: &Token) -> CallResult<()> {
        let call = Call::Discard {
            type_name: self.type_name(),
            config: config.clone(),
            token: token.clone(),
        };
        self.call(&self.writer, call)?;
        Ok(())
    }
}

/// The calls of the optional interfaces.
impl DirectDriver {
    pub(crate) fn list_types(&self, page: Option<String>) -> CallResult<TypePage> {
        match self.call(&self.reader, Call::ListTypes { page })? {
            Reply::TypePage(page) => Ok(page),
            _ => Err(wrong_reply()),
        }
    }

    pub(crate) fn describe_type(&self, name: &str) -> CallResult<Option<CatalogEntry>> {
        let type_name = name.to_owned();
        match self.call(&self.reader, Call::DescribeType { type_name })? {
            Reply::CatalogEntry(entry) => Ok(entry.map(|entry| *entry)),
            _ => Err(wrong_reply()),
        }
    }

    pub(crate) fn list_objects(
        &self,
        filter: &Value,
        page: Option<String>,
    ) -> CallResult<ObjectPage> {
        let call = Call::ListObjects {
            type_name: self.type_name(),
            filter: filter.clone(),
            page,
        };
        match self.call(&self.reader, call)? {
            Reply::ObjectPage(page) => Ok(page),
            _ => Err(wrong_reply()),
        }
    }

    pub(crate) fn read_many(&self, selectors: Vec<Selector>) -> BatchResult<Option<Found>> {
        let call = Call::ReadMany {
            type_name: self.type_name(),
            selectors,
        };
        match self.call(&self.reader, call)? {
            Reply::ReadMany(results) => Ok(results),
            _ => Err(wrong_reply()),
        }
    }

    pub(crate) fn diff_many(&self, comparisons: Vec<Comparison>) -> BatchResult<Difference> {
        let call = Call::DiffMany {
            type_name: self.type_name(),
            comparisons,
        };
        match self.call(&self.reader, call)? {
            Reply::DiffMany(results) => Ok(results),
            _ => Err(wrong_reply()),
        }
    }
}

/// What all calls share.
impl DirectDriver {
    fn type_name(&self) -> String {
        self.resource_type.name.clone()
    }

    fn mutate(&self, call: Call) -> CallResult<Option<Object>> {
        self.finish(self.call(&self.writer, call)?)
    }

    /// Polls a mutation from its first reply to its end, and flushes any notes that it leaves.
    fn finish(&self, mut reply: Reply) -> CallResult<Option<Object>> {
        let start = Instant::now();
        loop {
            match reply {
                Reply::Progress(Progress::Finished { object, notes, .. }) => {
                    if !notes.is_empty() {
                        self.call(&self.writer, Call::Finalize { notes })?;
                    }
                    return Ok(object);
                }
                Reply::Progress(Progress::Pending {
                    operation,
                    retry_after_ms,
                }) => {
                    pause(retry_after_ms);
                    if start.elapsed() >= LONGEST_OPERATION || self.is_interrupted() {
                        let message = "the operation is still pending";
                        return Err(DriverError::new(ErrorKind::Other, message));
                    }
                    let poll = Call::Poll {
                        type_name: self.type_name(),
                        operation,
                    };
                    reply = self.call(&self.writer, poll)?;
                }
                _ => return Err(wrong_reply()),
            }
        }
    }

    /// Makes a call, and repeats it after an error that may pass.
    fn call(&self, instance: &Driver, call: Call) -> CallResult<Reply> {
        // If a create may have happened, only a read could tell whether to repeat it.
        let is_create = matches!(call, Call::Create { .. });
        let may_repeat = |error: &DriverError| {
            error.is_retryable() && (error.outcome == Outcome::Unchanged || !is_create)
        };
        for attempt in 0..RETRIES {
            match self.call_once(instance, call.clone()) {
                Err(error) if may_repeat(&error) => {
                    let asked_for = error.retry_after_ms.unwrap_or(0);
                    pause(asked_for.max(FIRST_RETRY_PAUSE_MS << attempt));
                }
                result => return result,
            }
        }
        self.call_once(instance, call)
    }

    fn call_once(&self, instance: &Driver, call: Call) -> CallResult<Reply> {
        self.runtime.handle().block_on(instance.send(call))
    }
}

pub(crate) fn new_token() -> CallResult<Token> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        DriverError::new(ErrorKind::Other, format!("cannot get randomness: {error}"))
    })?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)).into())
}

fn pause(ms: u32) {
    let ms = ms.clamp(SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
    std::thread::sleep(Duration::from_millis(ms.into()));
}

fn no_object(call: &str) -> DriverError {
    DriverError::new(
        ErrorKind::Other,
        format!("`{call}` finished without an object"),
    )
}

fn wrong_reply() -> DriverError {
    DriverError::internal("the sandbox answered a call with the wrong kind of reply")
}

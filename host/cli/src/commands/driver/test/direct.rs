//! Calls that the engine would make only after a fault, made on purpose.

use std::time::{Duration, Instant};

use caisson_model::Value;
use caisson_model::driver::{
    Call, Difference, DriverError, ErrorKind, Found, Object, Prior, Progress, Reply, ResourceType,
    Selector,
};
use caisson_model::grants::{DriverSetup, Grants};
use caisson_model::state::Record;
use caisson_runtime::Runtime;
use caisson_sandbox::{Driver, DriverCode};

use super::bench::{Check, fail};

const RETRIES: u32 = 4;
const LONGEST_OPERATION: Duration = Duration::from_secs(30 * 60);
const LONGEST_PAUSE_MS: u32 = 30_000;

type Answer<T> = Result<T, DriverError>;

/// One type of one driver.
pub(super) struct Direct {
    pub resource_type: ResourceType,
    /// With no grant at all, it can keep its objects nowhere but in state.
    pub has_grants: bool,
    runtime: Runtime,
    code: DriverCode,
    read_setup: DriverSetup,
    reader: Driver,
    writer: Driver,
}

impl Direct {
    pub(super) fn new(
        runtime: &Runtime,
        read: DriverSetup,
        write: DriverSetup,
        type_name: &str,
    ) -> Check<Self> {
        let code = runtime
            .handle()
            .block_on(runtime.sandbox().load(&write.source))?;
        let Some(resource_type) = code
            .loaded()
            .description
            .types
            .iter()
            .find(|each| each.name == type_name)
        else {
            return fail(format!(
                "the driver no longer describes the type `{type_name}`"
            ));
        };
        Ok(Self {
            resource_type: resource_type.clone(),
            has_grants: write.grants != Grants::default(),
            runtime: runtime.clone(),
            reader: runtime.sandbox().open(&code, read.clone())?,
            writer: runtime.sandbox().open(&code, write)?,
            read_setup: read,
            code,
        })
    }

    /// The same driver as the simulator runs it: with its folders, but no network and no
    /// credentials.
    pub(super) fn offline(self) -> Check<Self> {
        let Grants { read, write, .. } = self.read_setup.grants.clone();
        let grants = Grants {
            read,
            write,
            ..Grants::default()
        };
        let setup = DriverSetup {
            grants,
            credentials: Vec::new(),
            ..self.read_setup.clone()
        };
        Ok(Self {
            reader: self.runtime.sandbox().open(&self.code, setup)?,
            ..self
        })
    }

    pub(super) fn read(&self, selector: Selector) -> Answer<Option<Found>> {
        match self.call(
            &self.reader,
            Call::Read {
                type_name: self.type_name(),
                selector,
            },
        )? {
            Reply::Read(found) => Ok(found),
            _ => Err(mismatch()),
        }
    }

    /// The record with its object read afresh.
    pub(super) fn refresh(&self, record: &Record) -> Check<Prior> {
        match self.read(Selector::Recorded(record.prior()))? {
            Some(found) => Ok(Prior {
                object: found.object,
                ..record.prior()
            }),
            None => fail("`read` does not find the recorded object"),
        }
    }

    pub(super) fn diff(&self, prior: Option<&Prior>, config: &Value) -> Answer<Difference> {
        let call = Call::Diff {
            type_name: self.type_name(),
            prior: prior.cloned(),
            config: config.clone(),
        };
        match self.call(&self.reader, call)? {
            Reply::Diff(difference) => Ok(difference),
            _ => Err(mismatch()),
        }
    }

    pub(super) fn create(&self, config: &Value, token: &str) -> Answer<Object> {
        let call = Call::Create {
            type_name: self.type_name(),
            config: config.clone(),
            token: token.into(),
        };
        self.mutate(call)?.ok_or_else(|| {
            DriverError::new(ErrorKind::Other, "`create` finished without an object")
        })
    }

    pub(super) fn update(&self, prior: Prior, config: &Value) -> Answer<Object> {
        let call = Call::Update {
            type_name: self.type_name(),
            prior,
            config: config.clone(),
            token: token(),
        };
        self.mutate(call)?.ok_or_else(|| {
            DriverError::new(ErrorKind::Other, "`update` finished without an object")
        })
    }

    pub(super) fn delete(&self, prior: Prior) -> Answer<()> {
        match self.mutate(Call::Delete {
            type_name: self.type_name(),
            prior: prior.clone(),
            token: token(),
        }) {
            // The engine, too, believes this answer if a read agrees.
            Err(error)
                if error.kind == ErrorKind::NotFound
                    && self.read(Selector::Recorded(prior))?.is_none() =>
            {
                Ok(())
            }
            answer => answer.map(drop),
        }
    }

    pub(super) fn discard(&self, config: &Value, token: &str) -> Answer<()> {
        let call = Call::Discard {
            type_name: self.type_name(),
            config: config.clone(),
            token: token.into(),
        };
        self.call(&self.writer, call).map(drop)
    }

    fn type_name(&self) -> String {
        self.resource_type.name.clone()
    }

    /// Polls to the end, and flushes any notes.
    fn mutate(&self, mut call: Call) -> Answer<Option<Object>> {
        let start = Instant::now();
        while start.elapsed() < LONGEST_OPERATION && !self.runtime.interrupt().is_raised() {
            match self.call(&self.writer, call)? {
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
                    call = Call::Poll {
                        type_name: self.type_name(),
                        operation,
                    };
                }
                _ => return Err(mismatch()),
            }
        }
        Err(DriverError::new(
            ErrorKind::Other,
            "the operation is still pending",
        ))
    }

    fn call(&self, driver: &Driver, call: Call) -> Answer<Reply> {
        // After a transient error a create may have happened, so only a read could tell whether to
        // repeat it.
        let may_repeat = |kind| {
            kind == ErrorKind::RateLimited
                || kind == ErrorKind::Transient && !matches!(call, Call::Create { .. })
        };
        for attempt in 0..RETRIES {
            match self.runtime.handle().block_on(driver.call(call.clone())) {
                Err(error) if may_repeat(error.kind) => {
                    pause(error.retry_after_ms.unwrap_or(0).max(200 << attempt))
                }
                answer => return answer,
            }
        }
        self.runtime.handle().block_on(driver.call(call))
    }
}

/// A fresh idempotency token.
pub(super) fn token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the engine has already drawn randomness");
    format!("{:032x}", u128::from_le_bytes(bytes))
}

fn pause(ms: u32) {
    std::thread::sleep(Duration::from_millis(ms.clamp(10, LONGEST_PAUSE_MS).into()));
}

fn mismatch() -> DriverError {
    DriverError::new(ErrorKind::Crashed, "the reply is of the wrong kind")
}

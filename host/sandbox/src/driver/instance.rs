//! One instance of a driver, and the limits around each entry into it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use caisson_model::driver::{Call, Description, DriverError, ErrorKind, Reply};
use caisson_model::limits::REPLY_BYTES;
use wasmtime::{Store, UpdateDeadline};

use super::bindings::types::Document;
use super::calls::{self, Exports};
use super::code::Linked;
use super::lift::{self, Rejection};
use super::verdict::{self, Stakes, Warnings};
use crate::host::{Access, Host, Overrun};

pub(super) struct Instance {
    store: Store<Host>,
    exports: Exports,
    sound: bool,
}

impl Instance {
    pub(super) async fn start(linked: &Linked, access: Arc<Access>) -> Result<Self, DriverError> {
        let failed =
            |why| DriverError::new(ErrorKind::Other, format!("driver `{}` {why}", access.name));
        let mut store = Store::new(
            linked.pre.engine(),
            Host::new(access.clone()).map_err(failed)?,
        );
        store.limiter(|host| &mut host.allowance);
        // The margin leaves room for a request's URL and headers around the largest body.
        store.set_hostcall_fuel(REPLY_BYTES + (64 << 10));
        let deadline = Deadline::arm(&mut store);
        let instance = deadline
            .bound(linked.pre.instantiate_async(&mut store))
            .await;
        match instance.and_then(|instance| Exports::load(linked, &mut store, &instance)) {
            Ok(exports) => Ok(Self {
                store,
                exports,
                sound: true,
            }),
            Err(trap) => Err(verdict::crashed(store.data_mut(), &trap)),
        }
    }

    /// False after a trap, when the instance cannot be entered again.
    pub(super) fn is_sound(&self) -> bool {
        self.sound
    }

    pub(super) fn is_stale(&self) -> bool {
        self.store.data().is_stale()
    }

    pub(super) async fn describe(&mut self) -> Result<Description, DriverError> {
        let deadline = Deadline::arm(&mut self.store);
        let outcome = deadline
            .bound(self.exports.resources.call_describe(&mut self.store))
            .await;
        self.judge(
            outcome.map(lift::description),
            Stakes::Read,
            &Warnings::default(),
        )
    }

    pub(super) async fn configure(
        &mut self,
        config: &Document,
        warnings: &Warnings,
    ) -> Result<(), DriverError> {
        let deadline = Deadline::arm(&mut self.store);
        let outcome = deadline
            .bound(
                self.exports
                    .resources
                    .call_configure(&mut self.store, config),
            )
            .await;
        self.judge(
            outcome.map(|answer| answer.map_err(Rejection::from)),
            Stakes::Read,
            warnings,
        )
    }

    pub(super) async fn call(
        &mut self,
        call: &Call,
        description: &Description,
        warnings: &Warnings,
    ) -> Result<Reply, DriverError> {
        let host = self.store.data_mut();
        host.secrets = host.access.secrets.clone();
        host.writes = Default::default();
        calls::note_secrets(call, description, &mut host.secrets);
        let deadline = Deadline::arm(&mut self.store);
        let mut outcome = deadline
            .bound(self.exports.call(&mut self.store, call))
            .await;
        if let Ok(Ok(Reply::Progress(progress))) = &mut outcome {
            verdict::keep_progress(self.store.data_mut(), progress);
        }
        let result = self.judge(outcome, Stakes::of(call), warnings);
        match call {
            Call::Create { .. }
            | Call::Update { .. }
            | Call::Replace { .. }
            | Call::Delete { .. } => result.map_err(|error| self.store.data().with_outcome(error)),
            _ => result,
        }
    }

    fn judge<T>(
        &mut self,
        outcome: wasmtime::Result<Result<T, Rejection>>,
        stakes: Stakes,
        warnings: &Warnings,
    ) -> Result<T, DriverError> {
        self.sound = outcome.is_ok();
        match outcome {
            Ok(answer) => verdict::answered(self.store.data_mut(), answer, stakes, warnings),
            Err(trap) => Err(verdict::crashed(self.store.data_mut(), &trap)),
        }
    }
}

/// The epoch stops a guest that computes, and the timer one that waits in the host.
struct Deadline(Duration);

impl Deadline {
    fn arm(store: &mut Store<Host>) -> Self {
        let (limit, started) = (
            Duration::from_millis(store.data().access.limits.call_ms),
            Instant::now(),
        );
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            if started.elapsed() > limit {
                return Err(Overrun::Time(limit).into());
            }
            // Tokio's own yield lets timers and sockets be served before the guest goes on.
            Ok(UpdateDeadline::YieldCustom(
                1,
                Box::pin(tokio::task::yield_now()),
            ))
        });
        Self(limit)
    }

    async fn bound<T>(
        self,
        work: impl Future<Output = wasmtime::Result<T>>,
    ) -> wasmtime::Result<T> {
        tokio::time::timeout(self.0, work)
            .await
            .unwrap_or_else(|_| Err(Overrun::Time(self.0).into()))
    }
}

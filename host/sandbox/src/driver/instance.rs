//! One instance of a driver, and the limits around each entry into it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use caisson_model::contract::{
    Call, CatalogEntry, Description, DriverError, ErrorKind, Outcome, Reply, ResourceType,
};
use caisson_model::limits::REPLY_BYTES;
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Store, UpdateDeadline};

use super::call_result::{self, CallKind, Warnings};
use super::exports::Exports;
use super::interfaces::{ContractVersion, Interfaces};
use super::lift::{self, Rejection};
use super::{calls, secrets};
use crate::bindings::catalog::TextField;
use crate::bindings::types::Document;
use crate::host::{self, Access, DeclaredEffect, Host, LimitExceeded};
use crate::text::printable;

/// A component whose imports have been resolved, ready to be instantiated.
pub(crate) struct Linked {
    pub(super) pre: InstancePre<Host>,
    pub(super) interfaces: Interfaces,
}

pub(super) struct Instance {
    store: Store<Host>,
    exports: Exports,
    is_usable: bool,
    /// The catalog entries that this instance has been given, by their type's name.
    restored: HashMap<String, Arc<CatalogEntry>>,
}

impl Linked {
    pub(crate) fn new(linker: &Linker<Host>, component: &Component) -> Result<Self, String> {
        let interfaces = Interfaces::of(component)?;
        let pre = host::with_stubs(linker, component)
            .and_then(|stubbed| {
                stubbed
                    .as_ref()
                    .unwrap_or(linker)
                    .instantiate_pre(component)
            })
            .map_err(|error| format!("it {}", contract_mismatch(&interfaces, &error)))?;
        Ok(Self { pre, interfaces })
    }
}

fn contract_mismatch(interfaces: &Interfaces, error: &wasmtime::Error) -> String {
    let version = interfaces.version.as_str();
    printable(
        &format!("does not fit the driver contract {version}: {error:#}"),
        2000,
    )
}

impl Instance {
    pub(super) async fn start(linked: &Linked, access: Arc<Access>) -> Result<Self, DriverError> {
        let failed = |kind, why| DriverError::new(kind, format!("driver `{}` {why}", access.name));
        let mut host = Host::new(access.clone()).map_err(|why| failed(ErrorKind::Other, why))?;
        host.may_get_keys = linked.interfaces.version == ContractVersion::V0_1;
        let mut store = Store::new(linked.pre.engine(), host);
        store.limiter(|host| &mut host.memory_budget);
        // The margin leaves room for a request's URL and headers around the largest body.
        store.set_hostcall_fuel(REPLY_BYTES + (64 << 10));
        let deadline = Deadline::arm(&mut store);
        let instance = match deadline
            .bound(linked.pre.instantiate_async(&mut store))
            .await
        {
            Ok(instance) => instance,
            Err(trap) => {
                let (host, warnings) = (store.data_mut(), Warnings::default());
                return call_result::conclude(host, Err(trap.into()), CallKind::Read, &warnings);
            }
        };
        let exports = Exports::load(&linked.interfaces, &mut store, instance).map_err(|error| {
            failed(
                ErrorKind::Invalid,
                contract_mismatch(&linked.interfaces, &error),
            )
        })?;
        Ok(Self {
            store,
            exports,
            is_usable: true,
            restored: HashMap::new(),
        })
    }

    /// Returns false after a trap, when the instance cannot be entered again.
    pub(super) fn is_usable(&self) -> bool {
        self.is_usable
    }

    pub(super) fn is_stale(&self) -> bool {
        self.store.data().is_stale()
    }

    pub(super) async fn describe(&mut self) -> Result<Description, DriverError> {
        let deadline = Deadline::arm(&mut self.store);
        let answer = match deadline.bound(self.exports.describe(&mut self.store)).await {
            Ok(description) => lift::description(description).map_err(Rejection::Unreadable),
            Err(trap) => Err(Rejection::Trapped(trap)),
        };
        self.conclude(answer, CallKind::Read, &Warnings::default())
    }

    pub(super) async fn configure(
        &mut self,
        config: Document,
        warnings: &Warnings,
    ) -> Result<(), DriverError> {
        let deadline = Deadline::arm(&mut self.store);
        let answer = deadline
            .bound(self.exports.configure.call(&mut self.store, (config,)))
            .await;
        self.conclude(answer, CallKind::Read, warnings)
            .map_err(without_object)
    }

    pub(super) async fn configure_catalog(
        &mut self,
        config: Document,
        texts: Vec<TextField>,
        warnings: &Warnings,
    ) -> Result<(), DriverError> {
        let deadline = Deadline::arm(&mut self.store);
        let function = &self.exports.configure_catalog;
        let answer = deadline
            .bound(function.call(&mut self.store, (config, texts)))
            .await;
        self.conclude(answer, CallKind::Read, warnings)
            .map_err(without_object)
    }

    /// Asks for a type of which the cache has the definition `earlier`.
    pub(super) async fn refresh_type(
        &mut self,
        type_name: &str,
        earlier: String,
        warnings: &Warnings,
    ) -> Result<Reply, DriverError> {
        self.forget_last_call();
        let deadline = Deadline::arm(&mut self.store);
        let sending = calls::refresh_type(&self.exports, &mut self.store, type_name, earlier);
        let answer = deadline.bound(sending).await;
        let answer = self.review(answer, warnings);
        self.conclude(answer, CallKind::Read, warnings)
            .map_err(without_object)
    }

    /// Hands the entry to the driver, unless this instance has it already.
    pub(super) async fn restore(
        &mut self,
        entry: &Arc<CatalogEntry>,
        warnings: &Warnings,
    ) -> Result<(), DriverError> {
        let type_name = &entry.resource_type.name;
        if self
            .restored
            .get(type_name)
            .is_some_and(|held| Arc::ptr_eq(held, entry))
        {
            return Ok(());
        }
        let call = Call::RestoreType {
            entry: CatalogEntry::clone(entry),
        };
        self.call(call, None, warnings).await?;
        self.restored.insert(type_name.clone(), entry.clone());
        Ok(())
    }

    /// `resource_type` is the type that the call is about, if that is known.
    pub(super) async fn call(
        &mut self,
        call: Call,
        resource_type: Option<&ResourceType>,
        warnings: &Warnings,
    ) -> Result<Reply, DriverError> {
        self.forget_last_call();
        secrets::note(&call, resource_type, &mut self.store.data_mut().secrets);
        let call_kind = CallKind::of(&call);
        let can_leave_object = matches!(
            call,
            Call::Create { .. } | Call::Replace { .. } | Call::Poll { .. }
        );
        let is_poll = matches!(call, Call::Poll { .. });
        let is_mutation = matches!(
            call,
            Call::Create { .. } | Call::Update { .. } | Call::Replace { .. } | Call::Delete { .. }
        );

        let deadline = Deadline::arm(&mut self.store);
        let answer = deadline
            .bound(calls::send(&self.exports, &mut self.store, call))
            .await;
        let answer = self.review(answer, warnings);
        let host = self.store.data_mut();
        let mut declared = None;
        if let Err(Rejection::Refused(error, effect)) = &answer {
            declared = *effect;
            if let Some(object) = &error.left_behind {
                secrets::note_left_behind(object, resource_type, &mut host.secrets);
            }
        }
        self.conclude(answer, call_kind, warnings)
            .map_err(|mut error| {
                error.ends_operation = is_poll && declared.is_some();
                if can_leave_object && error.left_behind.is_some() {
                    error.with_outcome(Outcome::PossiblyChanged)
                } else if error.ends_operation {
                    // The requests that the poll sent say nothing of what the operation did.
                    error.with_outcome(match declared {
                        Some(DeclaredEffect::Unchanged) => Outcome::Unchanged,
                        _ => Outcome::PossiblyChanged,
                    })
                } else if is_mutation {
                    self.store
                        .data()
                        .with_outcome(without_object(error), declared)
                } else {
                    without_object(error)
                }
            })
    }

    fn forget_last_call(&mut self) {
        let host = self.store.data_mut();
        host.secrets = host.access.secrets.clone();
        host.writes = Default::default();
    }

    fn review(
        &mut self,
        answer: Result<Reply, Rejection>,
        warnings: &Warnings,
    ) -> Result<Reply, Rejection> {
        let mut reply = answer?;
        call_result::review(self.store.data_mut(), &mut reply, warnings)?;
        Ok(reply)
    }

    fn conclude<T>(
        &mut self,
        answer: Result<T, Rejection>,
        call_kind: CallKind,
        warnings: &Warnings,
    ) -> Result<T, DriverError> {
        self.is_usable = !matches!(answer, Err(Rejection::Trapped(_)));
        call_result::conclude(self.store.data_mut(), answer, call_kind, warnings)
    }
}

/// Only a call that makes an object can leave one behind.
fn without_object(mut error: DriverError) -> DriverError {
    error.left_behind = None;
    error
}

/// The time limit of one entry into the guest. Wasmtime's epoch stops a guest that is computing,
/// and a timer stops one that is waiting in the host.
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
                return Err(LimitExceeded::Time(limit).into());
            }
            // Tokio's own yield lets timers and sockets be served before the guest goes on.
            Ok(UpdateDeadline::YieldCustom(
                1,
                Box::pin(tokio::task::yield_now()),
            ))
        });
        Self(limit)
    }

    async fn bound<T, E: From<wasmtime::Error>>(
        self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        match tokio::time::timeout(self.0, work).await {
            Ok(result) => result,
            Err(_) => Err(wasmtime::Error::from(LimitExceeded::Time(self.0)).into()),
        }
    }
}

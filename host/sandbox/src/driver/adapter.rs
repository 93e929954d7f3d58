//! Runs a driver of contract 0.1, which `wit/driver` defines, as if it were one of 0.2.
//!
//! The component model matches types by their shape, so the types of 0.2 serve wherever the two
//! versions agree. They differ only in an error, a type's description and `start-tls`.

use wasmtime::component::{ComponentType, HasSelf, Lift, Linker, Resource};
use wasmtime::{Result, StoreContextMut};

use crate::bindings::caisson::driver::faults::Fault;
use crate::bindings::caisson::driver::tcp::{HostConnection, TlsFault};
use crate::bindings::caisson::driver::{files, http, log, tcp};
use crate::bindings::types::{self, Derivation, Path, WantedGrant};
use crate::host::Host;
use crate::net::connection::Connection;

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[expect(dead_code, reason = "only a guest makes these")]
pub(super) enum ErrorKind {
    #[component(name = "not-found")]
    NotFound,
    #[component(name = "already-exists")]
    AlreadyExists,
    #[component(name = "rate-limited")]
    RateLimited,
    #[component(name = "transient")]
    Transient,
    #[component(name = "unauthorized")]
    Unauthorized,
    #[component(name = "forbidden")]
    Forbidden,
    #[component(name = "invalid")]
    Invalid,
    #[component(name = "other")]
    Other,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct Error {
    kind: ErrorKind,
    message: String,
    path: Option<Path>,
    #[component(name = "retry-after-ms")]
    retry_after_ms: Option<u32>,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct ResourceType {
    name: String,
    summary: String,
    #[component(name = "config-schema")]
    config_schema: String,
    #[component(name = "outputs-schema")]
    outputs_schema: String,
    #[component(name = "schema-version")]
    schema_version: u32,
    #[component(name = "secret-config")]
    secret_config: Vec<Path>,
    #[component(name = "secret-outputs")]
    secret_outputs: Vec<Path>,
    #[component(name = "write-only")]
    write_only: Vec<Path>,
    derived: Vec<Derivation>,
    stateful: bool,
    upsert: bool,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct Description {
    name: String,
    version: String,
    summary: String,
    #[component(name = "config-schema")]
    config_schema: String,
    #[component(name = "secret-config")]
    secret_config: Vec<Path>,
    types: Vec<ResourceType>,
    grants: Vec<WantedGrant>,
}

impl From<Error> for types::Error {
    fn from(error: Error) -> Self {
        let kind = match error.kind {
            ErrorKind::NotFound => types::ErrorKind::NotFound,
            ErrorKind::AlreadyExists => types::ErrorKind::AlreadyExists,
            ErrorKind::RateLimited => types::ErrorKind::RateLimited,
            ErrorKind::Transient => types::ErrorKind::Transient,
            ErrorKind::Unauthorized => types::ErrorKind::Unauthorized,
            ErrorKind::Forbidden => types::ErrorKind::Forbidden,
            ErrorKind::Invalid => types::ErrorKind::Invalid,
            ErrorKind::Other => types::ErrorKind::Other,
        };
        Self {
            kind,
            message: error.message,
            path: error.path,
            retry_after_ms: error.retry_after_ms,
            effect: types::Effect::Unknown,
        }
    }
}

impl From<ResourceType> for types::ResourceType {
    /// What 0.1 cannot say gets the value that assumes the least of a server.
    fn from(old: ResourceType) -> Self {
        Self {
            name: old.name,
            summary: old.summary,
            config_schema: old.config_schema,
            outputs_schema: old.outputs_schema,
            schema_version: old.schema_version,
            secret_config: old.secret_config,
            secret_outputs: old.secret_outputs,
            write_only: old.write_only,
            derived: old.derived,
            stateful: old.stateful,
            upsert: old.upsert,
            details: String::new(),
            listable: false,
            repeatable_create: false,
            token_lifetime_ms: None,
            read_lag_ms: None,
            id_scope: types::IdScope::Unstated,
            rehearses_replace: false,
            data_lists_parents: false,
            unchecked: String::new(),
        }
    }
}

impl From<Description> for types::Description {
    fn from(old: Description) -> Self {
        Self {
            name: old.name,
            version: old.version,
            summary: old.summary,
            config_schema: old.config_schema,
            secret_config: old.secret_config,
            types: old.types.into_iter().map(Into::into).collect(),
            grants: old.grants,
        }
    }
}

/// Offers the host's imports under their names of 0.1 too.
pub(crate) fn link_imports(linker: &mut Linker<Host>) -> Result<()> {
    type Data = HasSelf<Host>;
    let name = |interface: &str| format!("caisson:driver/{interface}@0.1.0");
    log::add_to_linker_instance::<_, Data>(&mut linker.instance(&name("log"))?, |host| host)?;
    files::add_to_linker_instance::<_, Data>(&mut linker.instance(&name("files"))?, |host| host)?;
    http::add_to_linker_instance::<_, Data>(&mut linker.instance(&name("http"))?, |host| host)?;

    linker.allow_shadowing(true);
    let mut connections = linker.instance(&name("tcp"))?;
    tcp::add_to_linker_instance::<_, Data>(&mut connections, |host| host)?;
    connections.func_wrap_async("[method]connection.start-tls", |store, arguments| {
        Box::new(start_tls(store, arguments))
    })?;
    linker.allow_shadowing(false);
    Ok(())
}

async fn start_tls(
    mut store: StoreContextMut<'_, Host>,
    (connection, roots): (Resource<Connection>, Option<String>),
) -> Result<(Result<(), Fault>,)> {
    let result = store.data_mut().start_tls(connection, roots, None).await?;
    Ok((result.map_err(|fault| match fault {
        TlsFault::Untrusted(message) | TlsFault::WrongName(message) => Fault::Unreachable(message),
        TlsFault::Other(fault) => fault,
    }),))
}

//! An instance of a component that has no rights at all. It only computes, and is called
//! synchronously.

use std::time::Duration;

use wasmtime::component::{Component, Linker};
use wasmtime::{ResourceLimiter, Store, Trap};

use crate::compiler::Compiler;

const MEMORY_BYTES: usize = 2 << 30;
const CALL_TIME: Duration = Duration::from_secs(60);

pub(crate) struct PureInstance<Exports> {
    store: Store<Memory>,
    exports: Exports,
    /// Messages call the component by this name.
    name: &'static str,
    /// This says what it does, such as "evaluating values".
    activity: &'static str,
}

type Instantiate<Exports> =
    fn(&mut Store<Memory>, &Component, &Linker<Memory>) -> wasmtime::Result<Exports>;

impl<Exports> PureInstance<Exports> {
    /// Blocks for up to seconds when the component is not in the compile cache yet.
    pub(crate) fn start(
        compiler: &Compiler,
        code: Code<'_>,
        instantiate: Instantiate<Exports>,
    ) -> Result<Self, String> {
        let Code {
            name,
            activity,
            sha256,
            bytes,
        } = code;
        let cannot_start =
            |error: &dyn std::fmt::Display| format!("cannot start the {name} component: {error:#}");
        let component = compiler
            .component(sha256, bytes)
            .map_err(|error| cannot_start(&error))?;
        let linker = linker_for(&component).map_err(|error| cannot_start(&error))?;
        let mut store = Store::new(component.engine(), Memory);
        store.limiter(|memory| memory);
        store.set_epoch_deadline(Compiler::ticks(CALL_TIME));
        store.set_hostcall_fuel(usize::MAX);
        let exports =
            instantiate(&mut store, &component, &linker).map_err(|error| cannot_start(&error))?;
        Ok(Self {
            store,
            exports,
            name,
            activity,
        })
    }

    /// After an error the instance is of no more use.
    pub(crate) fn call<T>(
        &mut self,
        call: impl FnOnce(&Exports, &mut Store<Memory>) -> wasmtime::Result<T>,
    ) -> Result<T, String> {
        self.store.set_epoch_deadline(Compiler::ticks(CALL_TIME));
        let (name, activity) = (self.name, self.activity);
        call(&self.exports, &mut self.store).map_err(|error| {
            if error.downcast_ref::<OutOfMemory>().is_some() {
                let limit = MEMORY_BYTES >> 30;
                format!("{activity} took more memory than the limit of {limit} GiB")
            } else if let Some(Trap::Interrupt) = error.downcast_ref() {
                let limit = CALL_TIME.as_secs();
                format!("{activity} took longer than the limit of {limit} s")
            } else {
                format!("the {name} component failed: {error:#}")
            }
        })
    }
}

/// A component, and the words for it in messages.
pub(crate) struct Code<'a> {
    pub name: &'static str,
    pub activity: &'static str,
    pub sha256: &'a str,
    pub bytes: &'a [u8],
}

/// Rust's standard library imports WASI, but all that is ever called is the seed of a hash map. One
/// library asks for its seed as a secure random number, so that has to be one.
fn linker_for(component: &Component) -> wasmtime::Result<Linker<Memory>> {
    let engine = component.engine();
    let mut linker = Linker::new(engine);
    linker
        .allow_shadowing(true)
        .define_unknown_imports_as_traps(component)?;
    for (name, _) in component.component_type().imports(engine) {
        if name.starts_with("wasi:random/insecure-seed@") {
            linker
                .instance(name)?
                .func_wrap("insecure-seed", |_, ()| Ok(((0u64, 0u64),)))?;
        } else if name.starts_with("wasi:random/random@") {
            linker
                .instance(name)?
                .func_wrap("get-random-u64", |_, ()| {
                    Ok((getrandom::u64().map_err(wasmtime::Error::msg)?,))
                })?;
        }
    }
    Ok(linker)
}

pub(crate) struct Memory;

#[derive(Debug, thiserror::Error)]
#[error("out of memory")]
struct OutOfMemory;

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        _current: usize,
        desired: usize,
        _most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if desired > MEMORY_BYTES {
            Err(OutOfMemory.into())
        } else {
            Ok(true)
        }
    }

    fn table_growing(
        &mut self,
        _current: usize,
        _desired: usize,
        _most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(true)
    }
}

//! The `values` component: one long-lived instance with no rights, called synchronously.

mod convert;
mod flux;

use std::time::Duration;

use caisson_model::values::{Answer, Definition, Evaluator, EvaluatorError, Query};
use wasmtime::component::{Component, Linker};
use wasmtime::{ResourceLimiter, Store, Trap};

use self::bindings::caisson::values::types;
use self::bindings::exports::caisson::values::evaluator;
pub use self::flux::{
    Format, ManifestFile, NoObjects, ObjectKey, ObjectProvider, RenderRequest, Rendering,
};
use crate::compiler::Compiler;

mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit/values", world: "values" });
}

const MEMORY_BYTES: usize = 2 << 30;
const CALL_TIME: Duration = Duration::from_secs(60);

/// Merges, substitutes and evaluates. After an [`EvaluatorError`] the instance is of no more use.
pub struct Values {
    store: Store<Memory>,
    exports: bindings::Values,
}

impl Values {
    /// Blocks for up to seconds when the component is not in the compile cache yet.
    pub fn new(compiler: &Compiler, sha256: &str, bytes: &[u8]) -> Result<Self, EvaluatorError> {
        let cannot_start = |error: &dyn std::fmt::Display| {
            EvaluatorError(format!("cannot start the values component: {error:#}"))
        };
        let component = compiler
            .component(sha256, bytes)
            .map_err(|error| cannot_start(&error))?;
        Self::instantiate(&component).map_err(|error| cannot_start(&error))
    }

    fn instantiate(component: &Component) -> wasmtime::Result<Self> {
        let engine = component.engine();
        let mut linker = Linker::new(engine);
        // Rust's standard library imports WASI, but all that is ever called is the seed of a hash
        // map.
        linker
            .allow_shadowing(true)
            .define_unknown_imports_as_traps(component)?;
        for (name, _) in component.component_type().imports(engine) {
            if name.starts_with("wasi:random/insecure-seed@") {
                linker
                    .instance(name)?
                    .func_wrap("insecure-seed", |_, ()| Ok(((0u64, 0u64),)))?;
            }
        }
        let mut store = Store::new(engine, Memory);
        store.limiter(|memory| memory);
        store.set_epoch_deadline(Compiler::ticks(CALL_TIME));
        store.set_hostcall_fuel(usize::MAX);
        let exports = bindings::Values::instantiate(&mut store, component, &linker)?;
        Ok(Self { store, exports })
    }

    fn call<T>(
        &mut self,
        call: impl FnOnce(&bindings::Values, &mut Store<Memory>) -> wasmtime::Result<T>,
    ) -> Result<T, EvaluatorError> {
        self.store.set_epoch_deadline(Compiler::ticks(CALL_TIME));
        call(&self.exports, &mut self.store).map_err(|error| {
            EvaluatorError(
                match (error.downcast_ref::<OutOfMemory>(), error.downcast_ref()) {
                    (Some(out_of_memory), _) => out_of_memory.to_string(),
                    (_, Some(Trap::Interrupt)) => {
                        format!(
                            "evaluating values took longer than the limit of {} s",
                            CALL_TIME.as_secs()
                        )
                    }
                    _ => format!("the values component failed: {error:#}"),
                },
            )
        })
    }
}

impl Evaluator for Values {
    fn evaluate(
        &mut self,
        definitions: Vec<Definition>,
        queries: Vec<Query>,
    ) -> Result<Vec<Answer>, EvaluatorError> {
        let definitions: Vec<_> = definitions.into_iter().map(convert::definition).collect();
        let queries: Vec<_> = queries.into_iter().map(convert::query).collect();
        let answers = self.call(|exports, store| {
            exports
                .caisson_values_evaluator()
                .call_evaluate(store, &definitions, &queries)
        })?;
        answers.into_iter().map(convert::answer).collect()
    }

    fn reset(&mut self) -> Result<(), EvaluatorError> {
        self.call(|exports, store| exports.caisson_values_evaluator().call_reset(store))
    }
}

struct Memory;

#[derive(Debug, thiserror::Error)]
#[error("evaluating values took more memory than the limit of {} GiB", MEMORY_BYTES >> 30)]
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

//! The `values` component: one long-lived instance with no rights, called synchronously.

mod convert;
mod flux;

use caisson_model::values::{Answer, Definition, Evaluator, EvaluatorError, Query};
use wasmtime::Store;

use self::bindings::caisson::values::types;
use self::bindings::exports::caisson::values::evaluator;
pub use self::flux::{
    Format, ManifestFile, NoObjects, ObjectKey, ObjectProvider, RenderRequest, Rendering,
};
use crate::compiler::Compiler;
use crate::pure_instance::{Code, Memory, PureInstance};

mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit/values", world: "values" });
}

/// Merges, substitutes and evaluates. After an [`EvaluatorError`] the instance is of no more use.
pub struct Values(PureInstance<bindings::Values>);

impl Values {
    /// Blocks for up to seconds when the component is not in the compile cache yet.
    pub fn new(compiler: &Compiler, sha256: &str, bytes: &[u8]) -> Result<Self, EvaluatorError> {
        let code = Code {
            name: "values",
            activity: "evaluating values",
            sha256,
            bytes,
        };
        let instance = PureInstance::start(compiler, code, |store, component, linker| {
            bindings::Values::instantiate(store, component, linker)
        });
        instance.map(Self).map_err(EvaluatorError)
    }

    fn call<T>(
        &mut self,
        call: impl FnOnce(&bindings::Values, &mut Store<Memory>) -> wasmtime::Result<T>,
    ) -> Result<T, EvaluatorError> {
        self.0.call(call).map_err(EvaluatorError)
    }
}

impl Evaluator for Values {
    fn evaluate(
        &mut self,
        definitions: Vec<Definition>,
        queries: Vec<Query>,
    ) -> Result<Vec<Answer>, EvaluatorError> {
        let has_file = definitions
            .iter()
            .any(|definition| matches!(definition, Definition::File { .. }));
        let mut definitions = convert::definitions(definitions);
        // A file may be large, and may come back in an answer. If it is sent ahead, the answer can
        // use its memory, which is much quicker than to get more from the system.
        if has_file {
            self.call(|exports, store| {
                exports
                    .caisson_values_evaluator()
                    .call_evaluate(store, &definitions, &[])
            })?;
            definitions.clear();
        }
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

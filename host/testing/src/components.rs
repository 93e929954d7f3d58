//! The real components, each loaded once for all steps, files and stacks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use caisson_model::contract::DriverError;
use caisson_model::setup::DriverSource;
use caisson_model::values::{Answer, Definition, Evaluator, EvaluatorError, Query};
use caisson_runtime::Runtime;
use caisson_sandbox::DriverCode;
use caisson_sandbox::values::Values;
use futures_util::future::join_all;

#[derive(Default)]
pub(crate) struct DriverCodes {
    /// A built-in driver, or one with a digest, is the same code for every stack.
    shared: BTreeMap<DriverSource, DriverCode>,
    /// Any other source is a path from a stack's folder. A failure is not tried again either.
    by_folder: BTreeMap<(PathBuf, DriverSource), Result<DriverCode, DriverError>>,
}

impl DriverCodes {
    /// Loads those that are new side by side, since compiling one takes seconds with a cold cache.
    pub(crate) fn load(&mut self, runtime: &Runtime, mut sources: Vec<&DriverSource>) {
        sources.sort();
        sources.dedup();
        sources.retain(|source| self.find(runtime, source).is_none());
        let sandbox = runtime.sandbox();
        let loads = sources.iter().map(|source| sandbox.load_driver(source));
        let results = runtime.handle().block_on(join_all(loads));
        for (source, result) in sources.into_iter().zip(results) {
            let is_pinned_url = source.sha256.is_some() && source.location.contains("://");
            match result {
                Ok(code) if code.described().built_in || is_pinned_url => {
                    self.shared.insert(source.clone(), code);
                }
                result => {
                    let key = (runtime.root().to_owned(), source.clone());
                    self.by_folder.insert(key, result);
                }
            }
        }
    }

    pub(crate) fn get(
        &self,
        runtime: &Runtime,
        source: &DriverSource,
    ) -> Result<DriverCode, DriverError> {
        self.find(runtime, source)
            .unwrap_or_else(|| Err(DriverError::internal("a driver was used unloaded")))
    }

    fn find(
        &self,
        runtime: &Runtime,
        source: &DriverSource,
    ) -> Option<Result<DriverCode, DriverError>> {
        if let Some(code) = self.shared.get(source) {
            return Some(Ok(code.clone()));
        }
        let key = (runtime.root().to_owned(), source.clone());
        self.by_folder.get(&key).cloned()
    }
}

/// One instance of the values component. Clones share it, which is safe because commands run one at
/// a time, and each starts by resetting it.
#[derive(Clone)]
pub(crate) struct SharedValues {
    runtime: Runtime,
    instance: Rc<RefCell<Option<Values>>>,
}

impl SharedValues {
    pub(crate) fn new(runtime: Runtime) -> Self {
        Self {
            runtime,
            instance: Rc::default(),
        }
    }

    fn call<T>(
        &self,
        call: impl FnOnce(&mut Values) -> Result<T, EvaluatorError>,
    ) -> Result<T, EvaluatorError> {
        let mut instance = match self.instance.take() {
            Some(instance) => instance,
            None => self.runtime.values()?,
        };
        // An instance that has failed is of no more use, so the next step gets a new one.
        let result = call(&mut instance)?;
        self.instance.replace(Some(instance));
        Ok(result)
    }
}

impl Evaluator for SharedValues {
    fn evaluate(
        &mut self,
        definitions: Vec<Definition>,
        queries: Vec<Query>,
    ) -> Result<Vec<Answer>, EvaluatorError> {
        // A new instance would know none of this command's definitions.
        if self.instance.borrow().is_none() {
            return Err(EvaluatorError("the values component has failed".to_owned()));
        }
        self.call(|values| values.evaluate(definitions, queries))
    }

    fn reset(&mut self) -> Result<(), EvaluatorError> {
        self.call(Values::reset)
    }
}

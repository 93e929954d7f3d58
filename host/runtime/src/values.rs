//! The values component, which starts on another thread while state and drivers load.

use caisson_model::values::{Answer, Definition, Evaluator, EvaluatorError, Query};
use caisson_sandbox::Compiler;
use caisson_sandbox::values::Values;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

pub(crate) const NAME: &str = "values";

type Started = Result<Values, EvaluatorError>;

/// Waits for the component at its first use.
pub(crate) struct BackgroundValues {
    starting: Option<oneshot::Receiver<Started>>,
    started: Started,
}

impl BackgroundValues {
    pub(crate) fn start(handle: &Handle, compiler: Compiler) -> Self {
        let (sender, starting) = oneshot::channel();
        handle.spawn_blocking(move || drop(sender.send(start(&compiler))));
        Self {
            starting: Some(starting),
            started: Err(EvaluatorError("the values component did not start".into())),
        }
    }

    fn ready(&mut self) -> Result<&mut Values, EvaluatorError> {
        if let Some(Ok(started)) = self.starting.take().map(oneshot::Receiver::blocking_recv) {
            self.started = started;
        }
        self.started.as_mut().map_err(|error| error.clone())
    }
}

impl Evaluator for BackgroundValues {
    fn evaluate(
        &mut self,
        definitions: Vec<Definition>,
        queries: Vec<Query>,
    ) -> Result<Vec<Answer>, EvaluatorError> {
        self.ready()?.evaluate(definitions, queries)
    }

    fn reset(&mut self) -> Result<(), EvaluatorError> {
        // Nothing was defined yet, so there is no need to wait.
        if self.starting.is_some() {
            Ok(())
        } else {
            self.ready()?.reset()
        }
    }
}

pub(crate) fn start(compiler: &Compiler) -> Result<Values, EvaluatorError> {
    let builtin = caisson_builtins::get(NAME).expect("the values component is built in");
    Values::new(compiler, builtin.sha256, builtin.bytes)
}

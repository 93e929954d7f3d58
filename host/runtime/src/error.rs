//! Why the runtime could not run a command.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] caisson_engine::Error),
    #[error(transparent)]
    State(#[from] caisson_state::Error),
    #[error(transparent)]
    Policy(#[from] caisson_sandbox::PolicyError),
    #[error(transparent)]
    Compile(#[from] caisson_sandbox::CompileError),
    #[error("cannot {action}: {source}")]
    Io {
        action: String,
        source: std::io::Error,
    },
    #[error("{path} {problem}")]
    PlanFile { path: String, problem: String },
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        |source| Self::Io {
            action: action.into(),
            source,
        }
    }
}

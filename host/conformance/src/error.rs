//! Why the suite could not start.

use caisson_model::Diagnostic;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Each mistake points into the file of samples, where it has a place.
    #[error("the samples have mistakes")]
    Invalid(Vec<Diagnostic>),
    #[error(transparent)]
    Runtime(#[from] caisson_runtime::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

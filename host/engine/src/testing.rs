//! What `caisson test` needs of the engine, beyond the usual [`commands`](crate::commands).

pub use crate::mocks::{Mock, Mocks, SeenInstance, is_named_by};
pub use crate::query::examine::{Examined, examine};
pub use crate::query::test_project::Surroundings;

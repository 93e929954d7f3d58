//! The commands. Each takes a [`Context`] and gives a [`Machine`](crate::protocol::Machine).

pub use crate::apply::command::apply;
pub use crate::context::Context;
pub use crate::drift::command::drift;
pub use crate::lock::command::{lock, rollback};
pub use crate::query::editor_schema::editor_schema;
pub use crate::query::graph::graph;
#[doc(hidden)]
pub use crate::query::other_stacks::{OutputsByStack, read_other_stacks};
pub use crate::query::types::{describe_type, list_types};
pub use crate::query::validate::{validate, validate_module};
pub use crate::query::values::{eval, explain};
pub use crate::round::command::plan;

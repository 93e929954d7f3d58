//! The first phase: evaluates a tree of stacks into a [`graph::Graph`] of instances.
//!
//! [`run::resolve`] starts one task for each block and instance. A task evaluates its block, and
//! waits whenever an expression needs a node that has no value yet. So the order comes out of
//! evaluation itself, dependencies are exact to the leaf, and a stall is a cycle.
//!
//! What a reference to an instance sees is left to a [`run::Visitor`]. A plan reads and diffs the
//! object, while `validate` and `eval` take what the state has.

mod affected_instances;
pub(crate) mod assertion;
mod block;
mod catalog_type;
mod cycles;
mod definitions;
mod dependencies;
pub(crate) mod directives;
mod driver_block;
mod driver_choice;
mod encrypted_files;
pub(crate) mod evaluator;
pub(crate) mod generated;
pub(crate) mod graph;
pub(crate) mod guards;
mod input_mistakes;
pub(crate) mod instance;
mod mocking;
mod once;
pub(crate) mod recorded;
pub(crate) mod removed;
mod requirements;
mod resource_block;
pub(crate) mod run;
pub(crate) mod scope;
mod stack_block;
mod stack_lookup;
mod task;
mod task_board;
pub(crate) mod test_assertions;
pub(crate) mod unresolved;
pub(crate) mod visitor;
pub(crate) mod wait;
pub(crate) mod walk;
mod written_config;

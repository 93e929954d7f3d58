//! The second phase: decides what is to happen to each instance and each record.
//!
//! [`decide::decide`] gives the [`decisions::Decisions`]. It reads and diffs each instance while
//! the stack is being resolved, because an instance's dependents need to know what its fields will
//! be. Afterwards it judges the records that no instance has kept. Nothing here says what comes
//! first: that is left to [`crate::schedule`].

pub(crate) mod advice;
mod clashes;
mod containers;
pub(crate) mod decide;
pub(crate) mod decision;
pub(crate) mod decisions;
mod kept_objects;
mod leftovers;
mod lookup;
pub(crate) mod messages;
mod narrowed_grants;
pub(crate) mod new_object;
pub(crate) mod obstacles;
mod planner;
mod recorded;
mod renames;
mod replace;
mod unrecorded;
mod visitor;

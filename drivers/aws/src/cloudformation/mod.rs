//! CloudFormation: a stack's life, its drift checks, and what a lock does inside it.

mod drift;
mod events;
mod live;
mod locking;
mod requests;
mod retention;
mod stack;
mod stack_policy;
mod stack_resource;
mod start;
pub(crate) mod stateful;
mod template;
#[cfg(test)]
mod tests;
mod wait;
mod watch;

pub(crate) use stack::Stack;

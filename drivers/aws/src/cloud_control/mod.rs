//! Every type that AWS provisions through its Cloud Control API.
//!
//! [`schema`] knows the types and [`compare`] what differs, and neither does any I/O. The other
//! modules make the calls. Start with [`resource`], which is what the host sees of a type.

mod api;
mod catalog;
mod compare;
mod default_tags;
mod failed_operation;
mod identifier;
mod object;
mod operation;
mod patch;
mod promises;
mod refusal;
mod resource;
mod schema;
mod search;
#[cfg(test)]
mod tests;
mod update;

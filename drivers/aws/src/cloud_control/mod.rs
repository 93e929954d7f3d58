//! Every type that AWS provisions through its Cloud Control API.
//!
//! [`schema`] knows the types and [`compare`] what differs, and neither does any I/O. The other
//! modules make the calls. Start with [`resource`], which is what the host sees of a type.

mod api;
mod catalog;
mod compare;
mod default_tags;
mod failed_operation;
mod id_advice;
mod identifier;
mod object;
mod operation;
mod ownership;
mod patch;
mod promises;
mod refusal;
mod request;
mod resource;
mod schema;
mod search;
mod template_syntax;
#[cfg(test)]
mod tests;
mod update;
mod update_contents;

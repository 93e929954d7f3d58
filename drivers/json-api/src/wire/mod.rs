//! Turns the calls of a recipe into requests, and their replies into values.

mod api;
mod body;
mod client;
mod elements;
mod encoding;
pub mod field;
mod link;
mod location;
mod more;
mod paging;
mod polling;
mod refusal;
mod reply;
pub mod template;
#[cfg(test)]
mod test_server;
mod unique;

pub use api::{Api, RecipeSource};
pub use client::Client;
pub use elements::Element;
pub use paging::Page;
pub use polling::{Operation, OperationStatus};
pub use reply::Reply;

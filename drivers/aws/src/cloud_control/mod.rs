//! Every type that AWS provisions through its Cloud Control API.

mod compare;
mod schema;

//! State in the `caisson` schema of a PostgreSQL database, which many stacks and machines share.
//!
//! The lease is a session's advisory lock. Each write is one statement that also checks the fence,
//! so a writer that stalls holds no row lock, and one that was replaced changes nothing.
//!
//! A reader may share its server session with a pooler's other clients. So every read is one
//! transaction, which sets nothing for longer than itself and names no prepared statement.

mod database;
mod default_place;
mod location;
mod parameters;
mod pooler;
mod server;
mod session;
mod tls;

pub(crate) use self::database::Postgres;
pub(crate) use self::default_place::DefaultPlace;
pub(crate) use self::location::PostgresLocation;

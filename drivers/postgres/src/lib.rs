//! The `postgres` driver: roles, databases, schemas, grants and extensions.

mod config;
mod database;
mod extension;
mod grant;
mod name;
mod refusal;
mod removed;
mod rename;
mod role;
mod schema;
mod server;
#[cfg(test)]
mod tests;
mod wire;

use caisson_sdk::{Driver, Grant, Result, Type};

use crate::config::Config;
use crate::server::Server;

caisson_sdk::export_driver!(Server);

impl Driver for Server {
    type Config = Config;

    const NAME: &str = "postgres";
    const SUMMARY: &str =
        "Roles, databases, schemas, grants and extensions in PostgreSQL 14 or later.";

    fn types() -> Vec<Type<Self>> {
        vec![
            Type::of::<role::Role>(),
            Type::of::<database::Database>(),
            Type::of::<schema::Schema>(),
            Type::of::<grant::Grant>(),
            Type::of::<extension::Extension>(),
        ]
    }

    fn grants() -> Vec<Grant> {
        vec![Grant::new("tcp", "the server, as HOST:PORT")]
    }

    fn configure(config: Config) -> Result<Self> {
        Ok(Self::new(config))
    }

    fn target(&mut self) -> Result<String> {
        self.identifier()
    }
}

//! The `postgres` driver: roles, databases, schemas, grants and extensions.

mod database;
mod extension;
mod grant;
mod name;
mod refusal;
mod removed;
mod role;
mod schema;
mod server;
#[cfg(test)]
mod tests;
mod wire;

use caisson_sdk::marks::secret;
use caisson_sdk::{Driver, Grant, Result, Type};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::name::Name;
use crate::server::Server;

caisson_sdk::export_driver!(Server);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// The server's name or address. `allow.tcp` must list it, with the port.
    host: String,
    /// The server's port.
    #[serde(default = "default_port")]
    port: u16,
    /// The role to log in as. Under `readConfig`, any role that may connect will do.
    user: Name,
    /// That role's password.
    #[schemars(transform = secret)]
    password: Option<String>,
    /// The database to connect to for roles and databases.
    #[serde(default = "default_database")]
    database: Name,
    /// `verify-full` needs TLS and checks the server's certificate and name. `disable` uses no TLS.
    #[serde(default)]
    ssl_mode: SslMode,
    /// The certificate authority, or the server's self-signed certificate, as PEM text. By default,
    /// the system's authorities.
    ca: Option<String>,
    /// The name that the server's certificate must hold, where that is not `host`.
    ssl_server_name: Option<String>,
    /// Stands in for the server's system identifier, which ties each resource to this server.
    /// After `pg_upgrade` or a restore from a dump, set it to the old identifier.
    server_id: Option<String>,
}

#[derive(Default, PartialEq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum SslMode {
    #[default]
    VerifyFull,
    Disable,
}

fn default_port() -> u16 {
    5432
}

fn default_database() -> Name {
    Name::try_from("postgres".to_owned()).expect("it is a valid name")
}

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

//! The driver's config: which server to reach, and how to log in.

use caisson_sdk::marks::secret;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::name::Name;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Config {
    /// The server's name or address. `allow.tcp` must list it, with the port.
    pub(crate) host: String,
    /// The server's port.
    #[serde(default = "default_port")]
    pub(crate) port: u16,
    /// The role to log in as. Under `readConfig`, any role that may connect will do.
    pub(crate) user: Name,
    /// That role's password.
    #[schemars(transform = secret)]
    pub(crate) password: Option<String>,
    /// The database to connect to for roles and databases.
    #[serde(default = "default_database")]
    pub(crate) database: Name,
    /// `verify-full` needs TLS and checks the server's certificate and name. `disable` uses no TLS.
    #[serde(default)]
    pub(crate) ssl_mode: SslMode,
    /// The certificate authority, or the server's self-signed certificate, as PEM text. By default,
    /// the system's authorities.
    pub(crate) ca: Option<String>,
    /// The name that the server's certificate must hold, where that is not `host`.
    pub(crate) ssl_server_name: Option<String>,
    /// Stands in for the server's system identifier, which ties each resource to this server.
    /// After `pg_upgrade` or a restore from a dump, set it to the old identifier.
    pub(crate) server_id: Option<String>,
}

#[derive(Default, PartialEq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SslMode {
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

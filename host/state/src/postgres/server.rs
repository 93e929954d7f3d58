//! Which server holds the state, and how to log in to it.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use super::tls::TlsSettings;
use crate::error::{Error, Result};

pub(super) const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);

const CHANNEL_BINDINGS: &[(&str, ChannelBinding)] = &[
    ("disable", ChannelBinding::Disable),
    ("prefer", ChannelBinding::Prefer),
    ("require", ChannelBinding::Require),
];

const NEGOTIATIONS: &[(&str, SslNegotiation)] = &[
    ("postgres", SslNegotiation::Postgres),
    ("direct", SslNegotiation::Direct),
];

/// The client library tells a primary from a standby by whether it takes writes.
const SESSION_KINDS: &[(&str, TargetSessionAttrs)] = &[
    ("any", TargetSessionAttrs::Any),
    ("read-write", TargetSessionAttrs::ReadWrite),
    ("read-only", TargetSessionAttrs::ReadOnly),
    ("primary", TargetSessionAttrs::ReadWrite),
    ("standby", TargetSessionAttrs::ReadOnly),
    ("prefer-standby", TargetSessionAttrs::Any),
];

#[derive(Clone)]
pub(crate) struct Server {
    pub(super) config: Config,
    pub(super) request_timeout: Duration,
    /// The variable that gave the `options`, if the URL did not.
    pub(super) options_variable: Option<&'static str>,
    /// If variables chose the database, port or address, this says so. A failure to connect repeats
    /// it, since the user may not expect them to.
    pub(super) note_on_variables: Option<String>,
    tls: TlsSettings,
}

impl Server {
    pub(super) fn with_parameters(parameters: &Parameters, root: &Path) -> Result<Self> {
        let mut config = Config::new();
        set_addresses(&mut config, parameters)?;
        set_login(&mut config, parameters)?;
        set_transport(&mut config, parameters)?;
        Ok(Self {
            config,
            request_timeout: REQUEST_TIMEOUT,
            options_variable: parameters.variable_behind("options"),
            note_on_variables: None,
            tls: TlsSettings::parse(parameters, root)?,
        })
    }

    pub(super) fn tls_connector(&self) -> Result<MakeRustlsConnect> {
        self.tls
            .client_config(&self.config)
            .map(MakeRustlsConnect::new)
    }

    /// Returns how long it may take to try every host.
    pub(super) fn time_to_connect(&self) -> Duration {
        let for_one_host = self
            .config
            .get_connect_timeout()
            .unwrap_or(&CONNECT_TIMEOUT);
        for_one_host.saturating_mul(self.config.get_hosts().len() as u32)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports = self.config.get_ports();
        let mut addresses = Vec::new();
        for (index, host) in self.config.get_hosts().iter().enumerate() {
            let port = ports.get(index).or(ports.first()).unwrap_or(&DEFAULT_PORT);
            addresses.push(match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(folder) => format!("{}:{port}", folder.display()),
            });
        }
        let user = self
            .config
            .get_user()
            .map_or(String::new(), |user| format!("{user}@"));
        let database = self.config.get_dbname().unwrap_or_default();
        write!(f, "postgres://{user}{}/{database}", addresses.join(","))
    }
}

fn set_addresses(config: &mut Config, parameters: &Parameters) -> Result<()> {
    let Some(hosts) = parameters.get("host").or(parameters.get("hostaddr")) else {
        return Err(Error::Location(
            "the URL names no host; write postgres://USER@HOST/DATABASE, or set PGHOST".into(),
        ));
    };
    for host in hosts.split(',') {
        config.host(host);
    }
    for address in parameters.list::<IpAddr>("hostaddr", "", "an IP address")? {
        config.hostaddr(address);
    }
    for port in parameters.list("port", &DEFAULT_PORT.to_string(), "a number up to 65535")? {
        config.port(port);
    }
    if let Some(kind) = parameters.choice("target_session_attrs", SESSION_KINDS)? {
        config.target_session_attrs(kind);
    }
    Ok(())
}

fn set_login(config: &mut Config, parameters: &Parameters) -> Result<()> {
    if let Some(user) = parameters.get("user") {
        config.user(user);
    }
    if let Some(password) = &parameters.password {
        config.password(password);
    }
    if let Some(database) = parameters.get("dbname") {
        config.dbname(database);
    }
    if let Some(options) = parameters.get("options") {
        config.options(options);
    }
    if let Some(binding) = parameters.choice("channel_binding", CHANNEL_BINDINGS)? {
        config.channel_binding(binding);
    }
    let application = parameters
        .get("application_name")
        .or(parameters.get("fallback_application_name"));
    config.application_name(application.unwrap_or("caisson"));
    Ok(())
}

fn set_transport(config: &mut Config, parameters: &Parameters) -> Result<()> {
    let is_local = config
        .get_hosts()
        .iter()
        .all(|host| matches!(host, Host::Unix(_)));
    config.ssl_mode(match parameters.get("sslmode") {
        None if is_local => SslMode::Disable,
        None | Some("verify-full" | "verify-ca" | "require") => SslMode::Require,
        Some("disable") => SslMode::Disable,
        Some(_) => {
            return Err(parameters.invalid(
                "sslmode",
                "verify-full (the default), or disable for no TLS",
            ));
        }
    });
    if let Some(negotiation) = parameters.choice("sslnegotiation", NEGOTIATIONS)? {
        config.ssl_negotiation(negotiation);
    }
    let seconds = parameters
        .get("connect_timeout")
        .unwrap_or("0")
        .parse::<i32>();
    config.connect_timeout(
        match seconds.map_err(|_| parameters.invalid("connect_timeout", "a number of seconds"))? {
            ..=0 => CONNECT_TIMEOUT,
            seconds => Duration::from_secs(seconds.unsigned_abs().into()),
        },
    );
    // These are shorter than what the session asks of the server, so a writer that is cut off
    // learns it first.
    config
        .keepalives(true)
        .keepalives_idle(Duration::from_secs(5))
        .keepalives_interval(Duration::from_secs(5));
    config
        .keepalives_retries(3)
        .tcp_user_timeout(Duration::from_secs(20));
    Ok(())
}

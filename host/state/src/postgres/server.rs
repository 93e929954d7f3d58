//! A `postgres://` URL, with libpq's variables as defaults. TLS is either verified or off.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::session::describe;
use crate::{Error, Result};

const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Server {
    pub(super) config: Config,
    root_certificate: Option<PathBuf>,
    client_certificate: Option<(PathBuf, PathBuf)>,
}

impl Server {
    /// No error repeats the URL.
    pub(crate) fn parse(url: &str, root: &Path) -> Result<Self> {
        check_login(url)?;
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let mut parameters: Vec<_> = query.split('&').filter(|pair| !pair.is_empty()).collect();
        let [mode, authority, certificate, key] =
            ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(|name| take(&mut parameters, name));
        let mut config: Config =
            format!("{base}?{}", parameters.join("&")).parse().map_err(|error| Error::Location(describe(&error)))?;
        if config.get_hosts().is_empty() {
            return Err(Error::Location("the URL names no host; write postgres://USER@HOST/DATABASE".into()));
        }
        config.ssl_mode(ssl_mode(mode.as_deref(), &config)?);
        set_defaults(&mut config);
        let client_certificate = match (certificate, key) {
            (Some(certificate), Some(key)) => Some((root.join(certificate), root.join(key))),
            (None, None) => None,
            _ => return Err(Error::Location("sslcert and sslkey go together".into())),
        };
        let root_certificate = authority.filter(|path| path != "system").map(|path| root.join(path));
        Ok(Self { config, root_certificate, client_certificate })
    }

    pub(super) fn tls(&self) -> Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        match &self.root_certificate {
            _ if self.config.get_ssl_mode() == SslMode::Disable => (0, 0),
            Some(path) => roots.add_parsable_certificates(certificates(path)?),
            None => roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
        };
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far quicker to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_root_certificates(roots);
        let Some((certificate, key)) = &self.client_certificate else { return Ok(builder.with_no_client_auth()) };
        let unusable = |reason: String| Error::unavailable("use the client key", key.display(), reason);
        let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(error.to_string()))?;
        builder.with_client_auth_cert(certificates(certificate)?, secret).map_err(|error| unusable(error.to_string()))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports = self.config.get_ports();
        let hosts = self.config.get_hosts().iter().enumerate().map(|(index, host)| {
            let port = ports.get(index).or(ports.first()).unwrap_or(&DEFAULT_PORT);
            match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(folder) => format!("{}:{port}", folder.display()),
            }
        });
        let user = self.config.get_user().map_or(String::new(), |user| format!("{user}@"));
        let database = self.config.get_dbname().unwrap_or_default();
        write!(f, "postgres://{user}{}/{database}", hosts.collect::<Vec<_>>().join(","))
    }
}

/// Part of a password with a bare `@`, `/` or `?` would be read as the host, and then be printed.
fn check_login(url: &str) -> Result<()> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
        return Err(Error::Location(
            "write `@`, `/` and `?` inside a part of the URL as %40, %2F and %3F, or put the password in PGPASSWORD"
                .into(),
        ));
    }
    Ok(())
}

/// Removes a parameter and returns its last value, or else that of its variable.
fn take(parameters: &mut Vec<&str>, name: &str) -> Option<String> {
    let prefix = format!("{name}=");
    let last = parameters.extract_if(.., |pair| pair.starts_with(&prefix)).last();
    let given = last.map(|pair| percent_decode_str(&pair[prefix.len()..]).decode_utf8_lossy().into_owned());
    given.or_else(|| variable(&format!("PG{}", name.to_uppercase())))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn ssl_mode(mode: Option<&str>, config: &Config) -> Result<SslMode> {
    match mode {
        None if config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_))) => Ok(SslMode::Disable),
        None | Some("verify-full" | "verify-ca" | "require") => Ok(SslMode::Require),
        Some("disable") => Ok(SslMode::Disable),
        Some(_) => Err(Error::Location("sslmode must be verify-full (the default), or disable for no TLS".into())),
    }
}

fn set_defaults(config: &mut Config) {
    if let (None, Some(user)) = (config.get_user(), variable("PGUSER")) {
        config.user(user);
    }
    if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("caisson");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    // Shorter than what the session asks of the server, so a writer that is cut off learns it first.
    config.keepalives(true).keepalives_idle(Duration::from_secs(5)).keepalives_interval(Duration::from_secs(5));
    config.keepalives_retries(3).tcp_user_timeout(Duration::from_secs(20));
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unreadable = |reason: String| Error::unavailable("read certificates from", path.display(), reason);
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match found.map_err(|error| unreadable(error.to_string()))? {
        none if none.is_empty() => Err(unreadable("it holds none in PEM form".into())),
        some => Ok(some),
    }
}

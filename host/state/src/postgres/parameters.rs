//! Reads a `postgres://` URL into libpq's named parameters, with libpq's variables as defaults.
//!
//! No error repeats the URL or a value from it, since a misplaced password could be anywhere in it.

use std::collections::BTreeMap;
use std::env;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};

/// The parameters that are looked at, each with the variable that gives its default.
const READ: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("options", Some("PGOPTIONS")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("service", None),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    // This one is Caisson's own, and libpq does not know it.
    ("sslservername", None),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("user", Some("PGUSER")),
];

/// Without these, a connection is as safe as with them. The store has its own keepalives, which the
/// lease relies on.
const IGNORED: &[&str] = &[
    "client_encoding",
    "gssdelegation",
    "gsslib",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "krbsrvname",
    "load_balance_hosts",
    "max_protocol_version",
    "min_protocol_version",
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "passfile",
    "scram_client_key",
    "scram_server_key",
    "sslcompression",
    "sslkeylogfile",
    "sslpassword",
    "tcp_user_timeout",
];

/// The store cannot honour these, and must not ignore them. Each row has the parameter, those of
/// its values that ask for nothing, and the reason.
const UNSUPPORTED: &[(&str, &[&str], &str)] = &[
    (
        "gssencmode",
        &["disable", "prefer"],
        "Caisson encrypts with TLS only",
    ),
    (
        "replication",
        &["0", "false", "no", "off"],
        "the state needs an ordinary session",
    ),
    (
        "require_auth",
        &[],
        "Caisson can insist only on SCRAM, which channel_binding=require does",
    ),
    (
        "requirepeer",
        &[],
        "Caisson does not check which user runs the server",
    ),
    (
        "service",
        &[],
        "Caisson reads no service file, so the settings in it would be lost",
    ),
    (
        "sslcertmode",
        &["allow", "disable"],
        "Caisson does not check that the server asked for a certificate",
    ),
    ("sslcrl", &[], "Caisson does not check revocation lists"),
    ("sslcrldir", &[], "Caisson does not check revocation lists"),
];

#[derive(Clone, Default)]
pub(super) struct Parameters {
    values: BTreeMap<&'static str, String>,
    /// The variable that gave each value which the URL left out.
    variables: BTreeMap<&'static str, &'static str>,
    /// Unlike the other values, it need not be UTF-8.
    pub(super) password: Option<Vec<u8>>,
}

impl Parameters {
    pub(super) fn read(url: &str) -> Result<Self> {
        Self::read_with(url, |name| env::var(name).ok())
    }

    /// Takes the variables from `environment`.
    pub(super) fn read_with(
        url: &str,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        // Part of a password with a bare `@`, `/` or `?` would be read as the host, and then be
        // printed.
        if login.contains(['@', '/', '?']) {
            return Err(Error::Location(
                "write `@`, `/` and `?` inside a part of the URL as %40, %2F and %3F, or put the \
                 password in PGPASSWORD"
                    .into(),
            ));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));

        let mut parameters = Self::default();
        parameters.set("user", user)?;
        parameters.set_password(password);
        parameters.set("dbname", database)?;
        parameters.read_hosts(hosts)?;
        parameters.read_query(query)?;
        parameters.read_variables(|name| environment(name).filter(|value| !value.is_empty()));
        parameters.refuse_unsupported()?;
        Ok(parameters)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// Returns the variable that gave this parameter, or `None` if the URL gave it or it has no
    /// value.
    pub(super) fn variable_behind(&self, name: &str) -> Option<&'static str> {
        self.variables.get(name).copied()
    }

    /// Drops the parameter's value if a variable gave it.
    pub(super) fn ignore_variable(&mut self, name: &str) {
        if self.variables.remove(name).is_some() {
            self.values.remove(name);
        }
    }

    /// Reads a value that has commas between its items. An empty item stands for `blank`.
    pub(super) fn list<T: FromStr>(
        &self,
        name: &str,
        blank: &str,
        expected: &str,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for item in self
            .get(name)
            .into_iter()
            .flat_map(|value| value.split(','))
        {
            let item = if item.is_empty() { blank } else { item };
            items.push(item.parse().map_err(|_| self.invalid(name, expected))?);
        }
        Ok(items)
    }

    /// Reads a value that must be one of some words.
    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(name) else {
            return Ok(None);
        };
        if let Some((_, meaning)) = choices
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(value))
        {
            return Ok(Some(*meaning));
        }
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        Err(self.invalid(name, &format!("one of {}", words.join(", "))))
    }

    pub(super) fn invalid(&self, name: &str, expected: &str) -> Error {
        Error::Location(format!(
            "{} must be {expected}",
            self.variables.get(name).unwrap_or(&name)
        ))
    }

    fn set(&mut self, name: &'static str, encoded: &str) -> Result<()> {
        let value = percent_decode_str(encoded)
            .decode_utf8()
            .map_err(|_| self.invalid(name, "UTF-8 text"))?;
        if !value.is_empty() {
            self.values.insert(name, value.into_owned());
        }
        Ok(())
    }

    fn set_password(&mut self, encoded: &str) {
        if !encoded.is_empty() {
            self.password = Some(percent_decode_str(encoded).collect());
        }
    }

    fn read_hosts(&mut self, addresses: &str) -> Result<()> {
        let (mut hosts, mut ports) = (Vec::new(), Vec::new());
        for address in addresses.split(',') {
            let (host, port) = split_address(address)
                .ok_or_else(|| self.invalid("host", "HOST:PORT or [IPV6]:PORT"))?;
            hosts.push(host);
            ports.push(port);
        }
        self.set("host", &hosts.join(","))?;
        if ports.iter().any(|port| !port.is_empty()) {
            self.set("port", &ports.join(","))?;
        }
        Ok(())
    }

    /// A parameter overrides the same part of the URL before the `?`.
    fn read_query(&mut self, query: &str) -> Result<()> {
        let mut lists: BTreeMap<&'static str, Vec<&str>> = BTreeMap::new();
        let mut follows_password = false;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let Some((name, value)) = pair.split_once('=') else {
                return Err(Error::Location(
                    "write each parameter as NAME=VALUE, and `&` inside a value as %26".into(),
                ));
            };
            let name = percent_decode_str(name).decode_utf8_lossy();
            let known_name = READ
                .iter()
                .map(|(known, _)| *known)
                .find(|known| *known == name);
            match (known_name, name.as_ref(), value) {
                (Some(name @ ("host" | "hostaddr" | "port")), ..) => {
                    lists.entry(name).or_default().push(value)
                }
                (Some(name), ..) => self.set(name, value)?,
                (_, "password", _) => self.set_password(value),
                // These are older ways to ask for TLS, or not to insist on it.
                (_, "ssl", "true") | (_, "requiressl", "1") => self.set("sslmode", "require")?,
                (_, "requiressl", "0") => {}
                (_, name, _) if IGNORED.contains(&name) => {}
                (_, name, _) => return Err(unknown_parameter(name, follows_password)),
            }
            follows_password = name.ends_with("password");
        }
        for (name, items) in lists {
            self.set(name, &items.join(","))?;
        }
        Ok(())
    }

    fn read_variables(&mut self, read_variable: impl Fn(&str) -> Option<String>) {
        for (name, variable) in READ {
            if let Some(variable) = variable
                && !self.values.contains_key(name)
                && let Some(value) = read_variable(variable)
            {
                self.values.insert(name, value);
                self.variables.insert(name, variable);
            }
        }
        if self.password.is_none() {
            self.password = read_variable("PGPASSWORD").map(String::into_bytes);
        }
    }

    fn refuse_unsupported(&self) -> Result<()> {
        for (name, harmless_values, reason) in UNSUPPORTED {
            if self
                .get(name)
                .is_none_or(|value| harmless_values.contains(&value))
            {
                continue;
            }
            return Err(Error::Location(match self.variables.get(name) {
                Some(variable) => format!(
                    "{variable} is not supported: {reason}. To connect without it, unset it"
                ),
                None => format!(
                    "{name} is not supported: {reason}. To connect without it, remove it from the \
                     URL"
                ),
            }));
        }
        Ok(())
    }
}

/// Splits `HOST:PORT` or `[IPV6]:PORT`. The port is empty if it is left out.
fn split_address(address: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = address.strip_prefix('[') else {
        return Some(address.split_once(':').unwrap_or((address, "")));
    };
    match bracketed.split_once(']')? {
        (host, "") => Some((host, "")),
        (host, rest) => Some((host, rest.strip_prefix(':')?)),
    }
}

fn unknown_parameter(name: &str, follows_password: bool) -> Error {
    // After a password, it may be the rest of that password.
    if follows_password {
        return Error::Location(
            "the parameter after the password is unknown; write `&` in a password as %26".into(),
        );
    }
    Error::Location(format!(
        "PostgreSQL has no connection parameter {name:?}; correct it, or remove it from the URL"
    ))
}

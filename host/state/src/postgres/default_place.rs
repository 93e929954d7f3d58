//! The place that a URL names when no variable fills in its database, port or address.
//!
//! A stack's state may have been written there: on a machine without the variable, or by a release
//! that did not read it. The variable would then lead to an empty state, and to a plan that creates
//! everything again.

use std::path::Path;
use std::time::Duration;

use super::database::Postgres;
use super::parameters::Parameters;
use super::server::{DEFAULT_PORT, Server};
use crate::backend::{Backend, StackKey};
use crate::error::{Error, Result};

/// This is short, because there may well be no server at the default place, and no answer.
const STEP_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct DefaultPlace {
    /// This has the host, the login and the TLS settings of the chosen place.
    server: Server,
    /// The variables that led elsewhere, as in "PGDATABASE and PGPORT".
    variables: String,
    /// These are what the variables chose, as in "database and port".
    parts: String,
}

impl DefaultPlace {
    /// Returns `None` if no variable led elsewhere, or if the URL has no host and so names no place
    /// by itself.
    pub(super) fn of(chosen: &Parameters, root: &Path) -> Result<Option<Self>> {
        if chosen.get("host").is_none() || chosen.variable_behind("host").is_some() {
            return Ok(None);
        }
        let default_port = DEFAULT_PORT.to_string();
        let defaults = [
            ("dbname", "database", chosen.get("user")),
            ("port", "port", Some(default_port.as_str())),
            ("hostaddr", "`hostaddr`", chosen.get("host")),
        ];
        let mut parameters = chosen.clone();
        let (mut variables, mut parts) = (Vec::new(), Vec::new());
        for (name, part, default) in defaults {
            if let Some(variable) = chosen.variable_behind(name)
                && chosen.get(name) != default
            {
                parameters.ignore_variable(name);
                variables.push(variable);
                parts.push(part);
            }
        }
        if variables.is_empty() {
            return Ok(None);
        }
        // A pooler at the default place would refuse them, and so hide the state.
        parameters.ignore_variable("options");

        let mut server = Server::with_parameters(&parameters, root)?;
        server.config.connect_timeout(STEP_TIMEOUT);
        server.request_timeout = STEP_TIMEOUT;
        // The server would assume this name anyway, but a message has to show it.
        if let (None, Some(user)) = (parameters.get("dbname"), parameters.get("user")) {
            server.config.dbname(user);
        }
        Ok(Some(Self {
            server,
            variables: variables.join(" and "),
            parts: parts.join(" and "),
        }))
    }

    /// Returns whether the stack has state here, and writes nothing. Any failure counts as no
    /// state, since a first use must work where this place does not exist.
    pub(crate) fn holds(&self, stack: &StackKey) -> bool {
        let Ok(Some(mut reader)) = Postgres::reader(&self.server, &self.server.to_string()) else {
            return false;
        };
        reader.head(stack).is_ok_and(|head| head.serial > 0)
    }

    /// Words the error for a stack whose state is here, and not in the chosen place.
    pub(crate) fn refusal(&self, stack: &StackKey, chosen_place: &str) -> Error {
        let Self { server, parts, .. } = self;
        Error::Refused(format!(
            "stack {stack} has its state in {server}, but {}, and {chosen_place} holds none for \
             it. Write the {parts} in the state's URL: as in the first to go on with that state, \
             or as in the second to start an empty one",
            self.cause()
        ))
    }

    /// Says why the chosen place is another than this one.
    pub(super) fn cause(&self) -> String {
        format!(
            "{} chose the {} that the URL leaves out",
            self.variables, self.parts
        )
    }
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    /// It connects to nothing.
    fn default_place(url: &str, variables: &[(&str, &str)]) -> Option<DefaultPlace> {
        let environment = |name: &str| {
            variables
                .iter()
                .find(|pair| pair.0 == name)
                .map(|pair| pair.1.to_owned())
        };
        DefaultPlace::of(
            &Parameters::read_with(url, environment).unwrap(),
            Path::new(""),
        )
        .unwrap()
    }

    #[test]
    fn it_is_on_the_host_of_the_url_with_the_same_login_and_tls() {
        let variables = [
            ("PGHOST", "other.test"),
            ("PGPORT", "6432"),
            ("PGDATABASE", "app"),
            ("PGUSER", "ci"),
            ("PGPASSWORD", "hidden"),
            ("PGOPTIONS", "-c jit=off"),
        ];
        let place = default_place("postgres://db.test", &variables).unwrap();
        assert_eq!(place.server.to_string(), "postgres://ci@db.test:5432/ci");
        assert_eq!(
            place.cause(),
            "PGDATABASE and PGPORT chose the database and port that the URL leaves out"
        );
        let config = &place.server.config;
        assert_eq!(config.get_ssl_mode(), SslMode::Require);
        assert_eq!(config.get_password(), Some(&b"hidden"[..]));
        assert_eq!(config.get_options(), None);

        let place = default_place("postgres://db.test/state", &variables).unwrap();
        assert_eq!(place.server.to_string(), "postgres://ci@db.test:5432/state");
        assert_eq!(
            place.cause(),
            "PGPORT chose the port that the URL leaves out"
        );

        let place =
            default_place("postgres://db.test:1/state", &[("PGHOSTADDR", "127.0.0.2")]).unwrap();
        assert!(place.server.config.get_hostaddrs().is_empty());
    }

    #[test]
    fn there_is_none_unless_a_variable_leads_away_from_a_place_that_the_url_names() {
        let elsewhere = [
            ("PGHOST", "other.test"),
            ("PGPORT", "6432"),
            ("PGDATABASE", "app"),
        ];
        assert!(default_place("postgres://ci@db.test:1/state", &elsewhere).is_none());
        assert!(default_place("postgres://ci@", &elsewhere).is_none());
        assert!(
            default_place(
                "postgres://ci@db.test",
                &[("PGPORT", "5432"), ("PGDATABASE", "ci")]
            )
            .is_none()
        );
    }
}

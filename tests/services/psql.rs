//! PostgreSQL's own client, to set things up and to check them, and the ways in which the tests
//! reach the server.

use std::process::{Command, Output};

use crate::servers::variable;

/// Who logs in, and through what.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    Superuser,
    /// A login with `CREATEROLE` and `CREATEDB` only, as hosted services give.
    Hosted,
    /// The same login, through the PgBouncer of this name in `servers.py`.
    Pooler(&'static str),
}

impl Route {
    pub(crate) fn port(self) -> String {
        match self {
            Self::Superuser | Self::Hosted => variable("TEST_POSTGRES_PORT"),
            Self::Pooler(name) => variable(&format!("TEST_PGBOUNCER_{}_PORT", name.to_uppercase())),
        }
    }

    pub(crate) fn user(self) -> String {
        self.login("USER")
    }

    pub(crate) fn password(self) -> String {
        self.login("PASSWORD")
    }

    /// As this login, but past any pooler, which would keep the connection.
    #[track_caller]
    pub(crate) fn query(self, database: &str, sql: &str) -> String {
        printed(sql, run_as(&self.user(), &self.password(), database, sql))
    }

    /// What another client of the same pool would find in its session: settings, prepared
    /// statements and locks.
    #[track_caller]
    pub(crate) fn session_leftovers(self, database: &str) -> String {
        // PgBouncer itself sets these two for each client.
        let sql = "SELECT name FROM pg_settings
                   WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
                   UNION ALL SELECT statement FROM pg_prepared_statements
                   UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
        printed(
            sql,
            run(&self.port(), &self.user(), &self.password(), database, sql),
        )
    }

    /// Runs a command in the pooler's own console.
    #[track_caller]
    pub(crate) fn tell_pooler(self, command: &str) {
        printed(
            command,
            run(
                &self.port(),
                &self.user(),
                &self.password(),
                "pgbouncer",
                command,
            ),
        );
    }

    /// Makes a database that this login owns, and returns its name.
    pub(crate) fn new_database(self) -> String {
        let database = unique("state");
        self.query("postgres", &format!("CREATE DATABASE {database}"));
        database
    }

    pub(crate) fn url(self, database: &str) -> String {
        url_at(&self.port(), &self.user(), &self.password(), database)
    }

    fn login(self, part: &str) -> String {
        match self {
            Self::Superuser => variable(&format!("TEST_POSTGRES_{part}")),
            Self::Hosted | Self::Pooler(_) => variable(&format!("TEST_POSTGRES_HOSTED_{part}")),
        }
    }
}

pub(crate) fn run_as(user: &str, password: &str, database: &str, sql: &str) -> Output {
    run(&Route::Superuser.port(), user, password, database, sql)
}

/// As the superuser.
#[track_caller]
pub(crate) fn query(database: &str, sql: &str) -> String {
    Route::Superuser.query(database, sql)
}

/// A name that no other test uses.
pub(crate) fn unique(prefix: &str) -> String {
    format!("{prefix}_{:08x}", fastrand::u32(..))
}

/// Makes a database, and returns its URL.
pub(crate) fn new_database() -> String {
    Route::Superuser.url(&Route::Superuser.new_database())
}

pub(crate) fn url(user: &str, password: &str, database: &str) -> String {
    url_at(&Route::Superuser.port(), user, password, database)
}

fn url_at(port: &str, user: &str, password: &str, database: &str) -> String {
    format!(
        "postgres://{user}:{password}@127.0.0.1:{port}/{database}?sslrootcert={}",
        variable("TEST_POSTGRES_CA")
    )
}

fn run(port: &str, user: &str, password: &str, database: &str, sql: &str) -> Output {
    let mut command = Command::new("psql");
    command.args([
        "-XqAt",
        "-v",
        "ON_ERROR_STOP=1",
        "-h",
        "127.0.0.1",
        "-c",
        sql,
    ]);
    command
        .env("PGPORT", port)
        .env("PGSSLROOTCERT", variable("TEST_POSTGRES_CA"));
    command
        .env("PGUSER", user)
        .env("PGPASSWORD", password)
        .env("PGDATABASE", database);
    command
        .env("PGCLIENTENCODING", "UTF8")
        .env("PGSSLMODE", "verify-full")
        .output()
        .unwrap()
}

#[track_caller]
fn printed(sql: &str, output: Output) -> String {
    assert!(
        output.status.success(),
        "{sql}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout)
        .unwrap()
        .trim_end()
        .to_owned()
}

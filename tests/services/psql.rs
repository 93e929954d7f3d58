//! PostgreSQL's own client, to set things up and to check them.

use std::process::{Command, Output};

use crate::servers::variable;

pub(crate) fn run_as(user: &str, password: &str, database: &str, sql: &str) -> Output {
    let mut command = Command::new("psql");
    command.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-c", sql]);
    command.env("PGPORT", variable("TEST_POSTGRES_PORT")).env("PGSSLROOTCERT", variable("TEST_POSTGRES_CA"));
    command.env("PGUSER", user).env("PGPASSWORD", password).env("PGDATABASE", database);
    command.env("PGCLIENTENCODING", "UTF8").env("PGSSLMODE", "verify-full").output().unwrap()
}

/// As the superuser.
#[track_caller]
pub(crate) fn query(database: &str, sql: &str) -> String {
    let output = run_as(&variable("TEST_POSTGRES_USER"), &variable("TEST_POSTGRES_PASSWORD"), database, sql);
    assert!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// A name that no other test uses.
pub(crate) fn unique(prefix: &str) -> String {
    format!("{prefix}_{:08x}", fastrand::u32(..))
}

/// Makes a database, and returns its URL.
pub(crate) fn new_database() -> String {
    let database = unique("state");
    query("postgres", &format!("CREATE DATABASE {database}"));
    url(&variable("TEST_POSTGRES_USER"), &variable("TEST_POSTGRES_PASSWORD"), &database)
}

pub(crate) fn url(user: &str, password: &str, database: &str) -> String {
    let (port, authority) = (variable("TEST_POSTGRES_PORT"), variable("TEST_POSTGRES_CA"));
    format!("postgres://{user}:{password}@127.0.0.1:{port}/{database}?sslrootcert={authority}")
}

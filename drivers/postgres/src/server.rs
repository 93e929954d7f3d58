//! Connections to the server's databases, and transactions on them.

use caisson_sdk::{Error, Result};

use crate::Config;
use crate::name::{Name, literal};
use crate::wire::{APPLICATION_NAME, Connection};

/// A catalog function cannot be shadowed, and a wait for a lock ends before the host's deadline.
const SETTINGS: &str = "SET search_path = pg_catalog; SET lock_timeout = '20s'";
/// `DROP DATABASE` waits five seconds for others to leave, and the driver's other instances must have by then.
const LEAVE_WHEN_IDLE: &str = "SET idle_session_timeout = '2s'";

pub(crate) struct Server {
    config: Config,
    /// To the database of the config.
    home: Option<Connection>,
    /// To the last other database that was used.
    away: Option<(Name, Connection)>,
}

impl Server {
    pub(crate) fn new(config: Config) -> Self {
        Self { config, home: None, away: None }
    }

    /// Where to work on roles and databases.
    pub(crate) fn home(&self) -> Name {
        self.config.database.clone()
    }

    pub(crate) fn identifier(&mut self) -> Result<String> {
        if let Some(given) = &self.config.server_id {
            return Ok(given.clone());
        }
        let found = self.read(&self.home(), |db| db.value("(pg_control_system()).system_identifier::text"))?;
        found.ok_or_else(|| missing(&self.home()))
    }

    /// Runs `work` in a read-only transaction. A database that is gone holds nothing.
    pub(crate) fn read<T>(
        &mut self,
        database: &Name,
        work: impl FnOnce(&mut Connection) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        Ok(self.transaction(database, "BEGIN READ ONLY", work)?.flatten())
    }

    pub(crate) fn write<T>(&mut self, database: &Name, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.write_if_present(database, work)?.ok_or_else(|| missing(database))
    }

    pub(crate) fn write_if_present<T>(
        &mut self,
        database: &Name,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        self.transaction(database, "BEGIN ISOLATION LEVEL READ COMMITTED", work)
    }

    /// For making and dropping databases, which no transaction may hold. The driver's idle sessions
    /// in `database` are ended first, where the login is allowed to, to spare the wait for them.
    pub(crate) fn execute_alone(&mut self, database: &Name, sql: &str) -> Result<()> {
        self.away = None;
        let (home, application, database) = (self.home(), literal(APPLICATION_NAME), database.literal());
        let end_idle = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {database}
             AND application_name = {application} AND usename = current_user AND state = 'idle'"
        );
        let connection = self.begin(&home, "")?.ok_or_else(|| missing(&home))?;
        let _ = connection.execute(&end_idle);
        connection.execute(sql)
    }

    fn transaction<T>(
        &mut self,
        database: &Name,
        begin: &str,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(connection) = self.begin(database, begin)? else { return Ok(None) };
        match work(connection) {
            Ok(value) => connection.execute("COMMIT").map(|()| Some(value)),
            Err(error) => {
                if connection.is_ready() {
                    let _ = connection.execute("ROLLBACK");
                }
                Err(error)
            }
        }
    }

    /// Runs a harmless first statement, which also shows whether a kept connection still lives.
    fn begin(&mut self, database: &Name, first: &str) -> Result<Option<&mut Connection>> {
        let is_home = *database == self.config.database;
        let kept = match is_home {
            true => self.home.take(),
            false => self.away.take().filter(|(name, _)| name == database).map(|(_, connection)| connection),
        };
        let alive = kept.filter(Connection::is_ready).and_then(|mut kept| kept.execute(first).ok().map(|()| kept));
        let connection = match alive {
            Some(connection) => connection,
            None => {
                let Some(mut connection) = self.connect(database)? else {
                    return if is_home { Err(missing(database)) } else { Ok(None) };
                };
                connection.execute(&format!("{SETTINGS}; {}", if is_home { "" } else { LEAVE_WHEN_IDLE }))?;
                connection.execute(first)?;
                connection
            }
        };
        Ok(Some(match is_home {
            true => self.home.insert(connection),
            false => &mut self.away.insert((database.clone(), connection)).1,
        }))
    }

    fn connect(&self, database: &Name) -> Result<Option<Connection>> {
        let Config { host, port, .. } = &self.config;
        Connection::open(&self.config, database)
            .map_err(|error| error.context(format!("cannot log in to {host}:{port}")))
    }
}

fn missing(database: &Name) -> Error {
    Error::invalid(format!("database {database} does not exist"))
}

/// For an object that the same transaction has just written.
pub(crate) fn written<T>(found: Option<T>) -> Result<T> {
    found.ok_or_else(|| Error::not_found("the object no longer exists"))
}

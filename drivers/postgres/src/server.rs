//! Connections to the server's databases, and transactions on them.
//!
//! Behind a pooler, the server's session may serve other clients between two transactions. So
//! whatever the driver sets or locks there ends with the transaction.

use caisson_sdk::{Error, ErrorKind, Result};

use crate::config::Config;
use crate::name::{Name, literal};
use crate::refusal::{OBJECT_IN_USE, PROTOCOL_VIOLATION, advise};
use crate::wire::{APPLICATION_NAME, Connection};

const BEGIN_READ: &str = "BEGIN READ ONLY";
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
/// With this setting, nothing can shadow a catalog table or function, not even another client's
/// temporary table.
pub(crate) const CATALOG_ONLY: &str = "search_path = pg_catalog, pg_temp";
/// A wait for a lock must end before the host's deadline.
const LOCK_TIMEOUT: &str = "lock_timeout = '20s'";
/// `DROP DATABASE` waits five seconds for other sessions to end. The driver's idle sessions must
/// end sooner.
const LEAVE_WHEN_IDLE: &str = "idle_session_timeout = '2s'";

pub(crate) struct Server {
    config: Config,
    /// A connection to the database of the config.
    home: Option<Connection>,
    /// A connection to the last other database that was used.
    away: Option<Connection>,
    /// A connection has shown that there is no pooler.
    is_direct: bool,
}

/// Where a transaction runs.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// This is the database of the driver's config. It serves for what all databases share.
    Home,
    Database(&'a Name),
}

impl Server {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            config,
            home: None,
            away: None,
            is_direct: false,
        }
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn identifier(&mut self) -> Result<String> {
        if let Some(given) = &self.config.server_id {
            return Ok(given.clone());
        }
        let found = self.read(Place::Home, |db| {
            match db.value("(pg_control_system()).system_identifier::text") {
                Err(error) if error.kind == ErrorKind::Forbidden => Err(advise(
                    error,
                    "Set `serverId` to any text that tells this server from your others",
                )),
                result => result,
            }
        })?;
        found.ok_or_else(|| missing(&self.config.database))
    }

    /// Runs `work` in a read-only transaction. A database that is gone holds nothing.
    pub(crate) fn read<T>(
        &mut self,
        place: Place,
        work: impl FnOnce(&mut Connection) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let found = self
            .transaction(place, BEGIN_READ, work)
            .map_err(Error::changed_nothing)?;
        Ok(found.flatten())
    }

    pub(crate) fn write<T>(
        &mut self,
        place: Place,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        self.write_if_present(place, work)?
            .ok_or_else(|| missing(self.name_of(place)).changed_nothing())
    }

    pub(crate) fn write_if_present<T>(
        &mut self,
        place: Place,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        self.transaction(place, BEGIN_WRITE, work)
    }

    /// Makes or drops a database, which no transaction may do. Nobody may be connected to `vacated`
    /// meanwhile.
    pub(crate) fn execute_alone(&mut self, vacated: &Name, sql: &str) -> Result<()> {
        self.away = None;
        let mut connection = self.vacate(vacated).map_err(Error::changed_nothing)?;
        let result = connection.execute(sql).map_err(|error| match connection.refusal_code() {
            Some(OBJECT_IN_USE) if connection.is_pooled() => {
                let advice = "They may be idle connections of the pooler, which RECONNECT closes \
                    in PgBouncer";
                advise(error, advice).changed_nothing()
            }
            // A drop that is cancelled halfway leaves the database unusable.
            Some(_) if error.kind != ErrorKind::Transient => error.changed_nothing(),
            _ => error,
        });
        self.keep(connection);
        result
    }

    /// Ends the driver's idle sessions in a database, which would keep it from being renamed.
    pub(crate) fn leave(&mut self, database: &Name) -> Result<()> {
        self.away = None;
        let connection = self.vacate(database).map_err(Error::changed_nothing)?;
        self.keep(connection);
        Ok(())
    }

    /// Ends the idle sessions that the driver has left in a database, and gives a connection in no
    /// transaction.
    fn vacate(&mut self, database: &Name) -> Result<Connection> {
        let mut connection = self
            .begin(Place::Home, BEGIN_READ)?
            .ok_or_else(|| missing(&self.config.database))?;
        let mut is_unused = format!(
            "application_name = {} AND state = 'idle'",
            literal(APPLICATION_NAME)
        );
        if connection.is_pooled() {
            // A pooler keeps sessions that serve no client: those that it has reset, and spares
            // that it never used.
            is_unused += " OR query = 'DISCARD ALL' OR query = '' AND application_name = ''
              AND state = 'idle'
                          AND client_addr IS NOT DISTINCT FROM inet_client_addr()";
        }
        // If the login may not end them, the statement that follows waits for them, and says so if
        // they stay.
        let _ = connection.execute(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
             WHERE datname = {} AND pid <> pg_backend_pid() AND pg_has_role(usesysid, 'USAGE')
               AND ({is_unused})",
            database.literal()
        ));
        connection.execute("ROLLBACK")?;
        if !connection.is_pooled() {
            connection.execute(&format!("SET {LOCK_TIMEOUT}"))?;
        }
        Ok(connection)
    }

    /// Until `COMMIT` is sent, no failure can have changed anything, not even a cut connection.
    fn transaction<T>(
        &mut self,
        place: Place,
        begin: &str,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(mut connection) = self.begin(place, begin).map_err(Error::changed_nothing)? else {
            return Ok(None);
        };
        let result = match check_place(&connection, place).and_then(|()| work(&mut connection)) {
            Ok(value) => match connection.execute("COMMIT") {
                Ok(()) => Ok(Some(value)),
                Err(error) if connection.is_ready() => Err(error.changed_nothing()),
                Err(error) => Err(error),
            },
            Err(error) => {
                if connection.is_ready() {
                    // If this fails too, the connection is closed, which also rolls back.
                    let _ = connection.execute("ROLLBACK");
                }
                Err(error.changed_nothing())
            }
        };
        self.keep(connection);
        result
    }

    /// Gives a connection that is in a new transaction, or nothing if the database does not exist.
    fn begin(&mut self, place: Place, begin: &str) -> Result<Option<Connection>> {
        let begin = format!("{begin}; SET LOCAL {CATALOG_ONLY}; SET LOCAL {LOCK_TIMEOUT}");
        let database = self.name_of(place).clone();
        let kept = if database == self.config.database {
            self.home.take()
        } else {
            self.away.take()
        };
        // The first statement also shows whether a kept connection still lives.
        if let Some(mut connection) = kept
            && *connection.database() == database
            && connection.execute(&begin).is_ok()
        {
            return Ok(Some(connection));
        }
        let Some(mut connection) = self.connect(&database)? else {
            return Ok(None);
        };
        match connection.execute(&begin) {
            Ok(()) => Ok(Some(connection)),
            Err(error)
                if connection.is_pooled()
                    && connection.refusal_code() == Some(PROTOCOL_VIOLATION) =>
            {
                let advice = "The driver needs transactions: use a pooler in session or \
                    transaction mode, or none";
                Err(advise(Error::other(error.message), advice))
            }
            Err(error) => Err(error),
        }
    }

    fn connect(&mut self, database: &Name) -> Result<Option<Connection>> {
        let is_home = *database == self.config.database;
        // A pooler reports a missing database with no code to tell it by, and then stalls further
        // attempts.
        if !is_home && !self.is_direct && self.has_database(database) == Ok(false) {
            return Ok(None);
        }
        let Config { host, port, .. } = &self.config;
        let opened = Connection::open(&self.config, database);
        let Some(mut connection) =
            opened.map_err(|error| error.context(format!("cannot log in to {host}:{port}")))?
        else {
            return if is_home {
                Err(missing(database))
            } else {
                Ok(None)
            };
        };
        self.is_direct = !connection.is_pooled();
        if self.is_direct && !is_home {
            connection.execute(&format!("SET {LEAVE_WHEN_IDLE}"))?;
        }
        Ok(Some(connection))
    }

    fn has_database(&mut self, database: &Name) -> Result<bool> {
        let query = format!(
            "EXISTS (SELECT FROM pg_database WHERE datname = {})",
            database.literal()
        );
        Ok(self.read(Place::Home, |db| db.value(&query))? == Some(true))
    }

    /// A connection to a pooler is not kept, since in session mode it would take a place that
    /// another call waits for.
    fn keep(&mut self, connection: Connection) {
        if !connection.is_ready() || connection.is_pooled() {
            return;
        }
        if *connection.database() == self.config.database {
            self.home = Some(connection);
        } else {
            self.away = Some(connection);
        }
    }

    fn name_of<'a>(&'a self, place: Place<'a>) -> &'a Name {
        match place {
            Place::Home => &self.config.database,
            Place::Database(name) => name,
        }
    }
}

/// A pooler can offer a database under another name, and the driver would then change the wrong
/// one.
fn check_place(connection: &Connection, place: Place) -> Result<()> {
    match place {
        Place::Database(name) if name != connection.reached_database() => {
            Err(Error::invalid(format!(
                "asked for database {}, the pooler connected to {}; it must offer each database \
                 under its own name",
                name.shown(),
                connection.reached_database().shown()
            )))
        }
        _ => Ok(()),
    }
}

fn missing(database: &Name) -> Error {
    Error::invalid(format!("database {} does not exist", database.shown()))
}

/// Unwraps an object that the same transaction has just written, and that must therefore exist.
pub(crate) fn written<T>(found: Option<T>) -> Result<T> {
    found.ok_or_else(|| Error::not_found("the object no longer exists"))
}

/// Compares a field as it reads back with what was asked for, if anything was.
pub(crate) fn confirm<T: PartialEq>(
    field: &str,
    wanted: Option<&T>,
    found: Option<&T>,
) -> Result<()> {
    if wanted.is_none() || wanted == found {
        return Ok(());
    }
    Err(Error::other(format!(
        "the server accepted the change to `{field}` but did not make it"
    ))
    .at(field))
}

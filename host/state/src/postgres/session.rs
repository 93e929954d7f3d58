//! One connection with a blocking face. It is never reopened, since the lease is its advisory lock.

use std::error::Error as _;
use std::time::Duration;

use caisson_tls::Rejection;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::Type;

use super::pooler::{self, SessionSharing};
use super::server::Server;
use crate::backend::LeaseLoss;
use crate::error::{Error, Result};
use crate::seal;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) const POOLER_ADVICE: &str = "point the state's URL at PostgreSQL itself, or at a \
    pooler in session mode (for PgBouncer, pool_mode = session)";

/// The server must notice a vanished holder, never drop an idle one, and make commits durable.
/// A plan cached while the tables were empty must not scan them once they are large.
const WRITER_SETTINGS: &str = "
    SELECT pg_catalog.set_config(name, wanted, false) FROM pg_catalog.pg_settings JOIN (VALUES
        ('tcp_keepalives_idle', '15'), ('tcp_keepalives_interval', '5'),
        ('tcp_keepalives_count', '3'),
        ('tcp_user_timeout', '30000'), ('idle_session_timeout', '0'), ('synchronous_commit', 'on'),
        ('default_transaction_isolation', 'read committed'), ('search_path', 'pg_catalog'),
        ('enable_seqscan', 'off'), ('jit', 'off'), ('application_name', $1)
    ) AS settings (name, wanted) USING (name)
    WHERE name <> 'synchronous_commit' OR setting = 'off'";

pub(super) struct Session {
    /// Both are present until the session is dropped.
    client: Option<Client>,
    runtime: Option<Runtime>,
    /// Its sender is dropped when the connection has ended.
    ended: oneshot::Receiver<()>,
    /// A clean close drops this first, which tells the connection's task that the lease was not
    /// lost.
    wanted: Option<oneshot::Receiver<()>>,
    /// Only a writer has one, and only once the server's session is known to be its own.
    lease_loss: Option<LeaseLoss>,
    request_timeout: Duration,
    pub(super) place: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Postgres(#[from] tokio_postgres::Error),
    #[error(transparent)]
    State(#[from] Error),
}

impl Session {
    /// The server's session may be shared with other clients, so nothing run on this may outlast
    /// its transaction.
    pub(super) fn for_reading(server: &Server, place: &str) -> Result<Self> {
        Self::connect(server, place, None)
    }

    /// Fails, having changed nothing, unless the server's session is this connection's alone.
    pub(super) fn for_writing(
        server: &Server,
        place: &str,
        lease_loss: &LeaseLoss,
    ) -> Result<Self> {
        let mut marked = server.clone();
        marked
            .config
            .application_name(format!("caisson {}", hex::encode(seal::random::<8>())));
        let mut session = Self::connect(&marked, place, Some(lease_loss.clone()))?;
        session.refuse_if_shared(&marked)?;
        let application = server.config.get_application_name();
        session.run("connect to", async |client| {
            Ok(client
                .execute_typed(WRITER_SETTINGS, &[(&application, Type::TEXT)])
                .await?)
        })?;
        session.lease_loss = Some(lease_loss.clone());
        Ok(session)
    }

    /// Anything but a plain refusal by the server leaves the outcome unknown, and so ends a lease.
    pub(super) fn run<T>(
        &self,
        action: &'static str,
        work: impl AsyncFnOnce(&Client) -> Result<T, Failure>,
    ) -> Result<T> {
        let client = self.client.as_ref().expect("the session is connected");
        let reason = match self.wait(self.request_timeout, work(client)) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(Failure::State(error))) => return Err(error),
            Some(Err(Failure::Postgres(error))) if is_refusal(&error) => {
                return Err(Error::unavailable(action, &self.place, describe(&error)));
            }
            Some(Err(Failure::Postgres(error))) => describe(&error),
            None => "the server did not answer".into(),
        };
        Err(match &self.lease_loss {
            Some(lease_loss) => lease_loss.report(reason),
            None => Error::unavailable(action, &self.place, reason),
        })
    }

    pub(super) fn is_writer(&self) -> bool {
        self.lease_loss.is_some()
    }

    /// If the connection ends before the session is dropped, that is reported to `on_loss`.
    fn connect(server: &Server, place: &str, on_loss: Option<LeaseLoss>) -> Result<Self> {
        let tls = server.tls_connector()?;
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("state")
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| Error::unavailable("connect to", place, error))?;
        let (on_end, ended) = oneshot::channel();
        let (is_wanted, wanted) = oneshot::channel();
        let mut session = Self {
            client: None,
            runtime: Some(runtime),
            ended,
            wanted: Some(wanted),
            lease_loss: None,
            request_timeout: server.request_timeout,
            place: place.into(),
        };
        let failed = |reason: String| Error::unavailable("connect to", place, reason);
        let (client, connection) = session
            .wait(server.time_to_connect(), server.config.connect(tls))
            .ok_or_else(|| failed("the server did not answer".into()))?
            .map_err(|error| failed(explain(&error, server)))?;
        session.runtime().spawn(async move {
            let reason = connection
                .await
                .err()
                .map_or("the connection closed".into(), |error| describe(&error));
            if let Some(lease_loss) = on_loss
                && !is_wanted.is_closed()
            {
                lease_loss.report(reason);
            }
            drop::<oneshot::Sender<()>>(on_end);
        });
        session.client = Some(client);
        Ok(session)
    }

    fn refuse_if_shared(&self, server: &Server) -> Result<()> {
        let tls = server.tls_connector()?;
        let sharing = self.run("connect to", async |client| {
            Ok(pooler::examine(client, &server.config, &tls, server.time_to_connect()).await?)
        })?;
        let reason = match sharing {
            SessionSharing::Exclusive => return Ok(()),
            SessionSharing::Shared => format!(
                "it is reached through a pooler in transaction or statement mode, where two runs \
                 could hold the lease at once. To write it, {POOLER_ADVICE}"
            ),
            SessionSharing::Unknown(refusal) => format!(
                "it is reached through a pooler, and the second connection that tells the \
                 pooler's mode failed: {}",
                refusal
                    .as_ref()
                    .map_or("the pooler did not answer".into(), describe)
            ),
        };
        Err(Error::unavailable("take the lease on", &self.place, reason))
    }

    /// Unlike the runtime's own `block_on`, this may be called from a thread of another runtime.
    fn wait<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let _context = self.runtime().enter();
        pollster::block_on(tokio::task::unconstrained(timeout(limit, work))).ok()
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("the session is not dropped")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.wanted = None;
        if let Some(client) = self.client.take() {
            // This releases the locks and undoes the settings. Closing would too, but the next run
            // might ask before the server has seen the close, and a pooler may hand the session on
            // as it is.
            if self.is_writer() {
                self.wait(CLOSE_TIMEOUT, client.batch_execute("DISCARD ALL"));
            }
            drop(client);
            let ended = std::mem::replace(&mut self.ended, oneshot::channel().1);
            self.wait(CLOSE_TIMEOUT, ended);
        }
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn is_refusal(error: &tokio_postgres::Error) -> bool {
    error
        .as_db_error()
        .is_some_and(|error| error.parsed_severity() == Some(Severity::Error))
}

/// Leaves out a server error's detail, which may quote a row.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Describes a failure to connect, with what to do about it.
fn explain(error: &tokio_postgres::Error, server: &Server) -> String {
    if let Some(rejection) = Rejection::find_in(error) {
        return match rejection {
            Rejection::Untrusted => format!(
                "{rejection}; put sslrootcert=FILE in the URL, to name the server's certificate \
                 authority or its self-signed certificate"
            ),
            Rejection::WrongName { .. } => {
                format!(
                    "{rejection}. If this is the right server, put sslservername=NAME in the URL \
                     with such a name"
                )
            }
            Rejection::Unusable(_) => rejection.to_string(),
        };
    }
    let reason = describe(error);
    match (likely_cause(error, server), &server.note_on_variables) {
        (Some(Cause::Options), _) => match server.options_variable {
            Some(variable) => {
                format!("{reason}; the options come from {variable}, so unset it for this command")
            }
            None => format!("{reason}; remove `options` from the URL"),
        },
        (Some(Cause::Password), _) => {
            format!("{reason}; give the password in PGPASSWORD or in the URL")
        }
        (Some(Cause::NoTls), _) => {
            format!("{reason}; to do without TLS, put sslmode=disable in the URL")
        }
        (None, Some(note)) => format!("{reason}; {note}"),
        (None, None) => reason,
    }
}

/// A cause of a failure to connect for which there is advice.
enum Cause {
    /// The `options` parameter, or a setting in it, was refused.
    Options,
    Password,
    NoTls,
}

fn likely_cause(error: &tokio_postgres::Error, server: &Server) -> Option<Cause> {
    const BAD_SETTING: [SqlState; 4] = [
        SqlState::UNDEFINED_OBJECT,
        SqlState::INVALID_PARAMETER_VALUE,
        SqlState::SYNTAX_ERROR,
        SqlState::CANT_CHANGE_RUNTIME_PARAM,
    ];
    match error.code() {
        Some(code) if BAD_SETTING.contains(code) && server.config.get_options().is_some() => {
            Some(Cause::Options)
        }
        Some(&SqlState::INVALID_PASSWORD) => Some(Cause::Password),
        _ => guess_cause_from_words(error, server),
    }
}

/// The client library gives its own errors no code, and PgBouncer gives one code to all of its
/// errors, so only their words tell them apart. The guess chooses nothing but the advice.
fn guess_cause_from_words(error: &tokio_postgres::Error, server: &Server) -> Option<Cause> {
    let (words, config) = (describe(error), &server.config);
    let may_be_from_pooler = error.code() == Some(&SqlState::PROTOCOL_VIOLATION);
    if may_be_from_pooler && config.get_options().is_some() && words.contains("startup parameter") {
        Some(Cause::Options)
    } else if config.get_password().is_none() && words.contains("password") {
        Some(Cause::Password)
    } else if words.contains("does not support TLS") {
        Some(Cause::NoTls)
    } else {
        None
    }
}

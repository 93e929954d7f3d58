//! One connection with a blocking face. It is never reopened, since the lease is its advisory lock.

use std::error::Error as _;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::error::Severity;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Server;
use crate::backend::Alarm;
use crate::{Error, Result};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
const PARTING_TIMEOUT: Duration = Duration::from_secs(2);

/// The server must notice a vanished holder, never drop an idle one, and make commits durable.
/// A plan cached while the tables were empty must not scan them once they are large.
const SETTINGS: &str = "
    SELECT pg_catalog.set_config(name, wanted, false) FROM pg_catalog.pg_settings JOIN (VALUES
        ('tcp_keepalives_idle', '15'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
        ('tcp_user_timeout', '30000'), ('idle_session_timeout', '0'), ('synchronous_commit', 'on'),
        ('default_transaction_isolation', 'read committed'), ('search_path', 'pg_catalog'),
        ('enable_seqscan', 'off'), ('jit', 'off')
    ) AS settings (name, wanted) USING (name)
    WHERE name <> 'synchronous_commit' OR setting = 'off'";

pub(super) struct Session {
    /// Both are present until the session is dropped.
    client: Option<Client>,
    runtime: Option<Runtime>,
    /// Its sender is dropped when the connection has ended.
    ended: oneshot::Receiver<()>,
    /// Dropped first on a clean close, which raises no alarm.
    wanted: Option<oneshot::Receiver<()>>,
    alarm: Option<Alarm>,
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
    pub(super) fn connect(server: &Server, place: &str, alarm: Option<Alarm>) -> Result<Self> {
        let tls = MakeRustlsConnect::new(server.tls()?);
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("state").enable_all().build();
        let runtime = runtime.map_err(|error| Error::unavailable("connect to", place, error))?;
        let ((on_end, ended), (is_wanted, wanted)) = (oneshot::channel(), oneshot::channel());
        let mut session =
            Self { client: None, runtime: Some(runtime), ended, wanted: Some(wanted), alarm, place: place.into() };
        let patience = server.config.get_connect_timeout().copied().unwrap_or(REQUEST_TIMEOUT);
        let patience = patience.saturating_mul(server.config.get_hosts().len() as u32);
        let (client, connection) = match session.wait(patience, server.config.connect(tls)) {
            Some(Ok(connected)) => connected,
            Some(Err(error)) => return Err(Error::unavailable("connect to", place, with_advice(describe(&error)))),
            None => return Err(Error::unavailable("connect to", place, "the server did not answer")),
        };
        let alarm = session.alarm.clone();
        session.runtime().spawn(async move {
            let reason = connection.await.err().map_or("the connection closed".into(), |error| describe(&error));
            if let Some(alarm) = alarm.filter(|_| !is_wanted.is_closed()) {
                alarm.raise(reason);
            }
            drop::<oneshot::Sender<()>>(on_end);
        });
        session.client = Some(client);
        session.run("connect to", async |client| Ok(client.batch_execute(SETTINGS).await?))?;
        Ok(session)
    }

    /// Anything but a plain refusal by the server leaves the outcome unknown, and so ends a lease.
    pub(super) fn run<T>(
        &self,
        action: &'static str,
        work: impl AsyncFnOnce(&Client) -> Result<T, Failure>,
    ) -> Result<T> {
        let client = self.client.as_ref().expect("the session is connected");
        let reason = match self.wait(REQUEST_TIMEOUT, work(client)) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(Failure::State(error))) => return Err(error),
            Some(Err(Failure::Postgres(error))) if is_refusal(&error) => {
                return Err(Error::unavailable(action, &self.place, describe(&error)));
            }
            Some(Err(Failure::Postgres(error))) => describe(&error),
            None => "the server did not answer".into(),
        };
        Err(match &self.alarm {
            Some(alarm) => alarm.raise(reason),
            None => Error::unavailable(action, &self.place, reason),
        })
    }

    /// Unlike the runtime's own `block_on`, this may be called from a thread of another runtime.
    fn wait<T>(&self, patience: Duration, work: impl Future<Output = T>) -> Option<T> {
        let _context = self.runtime().enter();
        pollster::block_on(tokio::task::unconstrained(timeout(patience, work))).ok()
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("the session is not dropped")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.wanted = None;
        if let Some(client) = self.client.take() {
            // Closing unlocks too, but the next run might ask before the server has seen the close.
            if self.alarm.as_ref().is_some_and(|alarm| alarm.check().is_ok()) {
                self.wait(PARTING_TIMEOUT, client.batch_execute("SELECT pg_advisory_unlock_all()"));
            }
            drop(client);
            let ended = std::mem::replace(&mut self.ended, oneshot::channel().1);
            self.wait(PARTING_TIMEOUT, ended);
        }
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn is_refusal(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().is_some_and(|error| error.parsed_severity() == Some(Severity::Error))
}

/// Leaves out a server error's detail, which may quote a row.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

fn with_advice(reason: String) -> String {
    let advice = [
        ("UnknownIssuer", "name the server's certificate authority with sslrootcert=FILE in the URL"),
        ("does not support TLS", "to do without TLS, put sslmode=disable in the URL"),
        ("password", "give the password in PGPASSWORD or in the URL"),
    ];
    match advice.iter().find(|(sign, _)| reason.contains(sign)) {
        Some((_, advice)) => format!("{reason}; {advice}"),
        None => reason,
    }
}

//! Finds out whether a connection has a server session to itself, without changing anything in that
//! session.
//!
//! A pooler in transaction or statement mode lends a session for one transaction at a time. A
//! setting would then reach other clients, and a second run could be lent the very session that
//! holds the lease. No pooler tells its clients its mode, so several connections ask which server
//! process answers them. In session mode each has its own, and keeps it. Otherwise two of them meet
//! in one process, or one of them moves to another.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

/// One would do for one pooler. Behind a load balancer, two connections must also reach the same
/// pooler.
const EXTRA_CONNECTIONS: usize = 5;
/// A busy pool may by chance give a connection the same process twice, but hardly every time.
const ROUNDS: usize = 2;
/// If an extra connection waits for longer than this, the pool is taken to be full.
const QUEUE_TIME: Duration = Duration::from_secs(1);
/// An answer may arrive this long after one that the pooler gave later.
const OVERTAKING_TIME: Duration = Duration::from_millis(250);

pub(super) enum SessionSharing {
    Exclusive,
    Shared,
    /// No second connection could be opened, for this reason if the server gave one.
    Unknown(Option<Error>),
}

/// `client` must have been opened with `config`, whose application name must be one that nobody
/// else uses.
pub(super) async fn examine(
    client: &Client,
    config: &Config,
    tls: &MakeRustlsConnect,
    time_to_connect: Duration,
) -> Result<SessionSharing, Error> {
    if was_started_for(client, config).await? {
        return Ok(SessionSharing::Exclusive);
    }
    let attempts = (0..EXTRA_CONNECTIONS)
        .map(|_| timeout(time_to_connect, ExtraConnection::connect(config, tls)));
    let (mut extras, mut refusal) = (Vec::new(), None);
    for attempt in join_all(attempts).await.into_iter().flatten() {
        match attempt {
            Ok(extra) => extras.push(extra),
            Err(error) => refusal = Some(error),
        }
    }
    if extras.is_empty() {
        return Ok(SessionSharing::Unknown(refusal));
    }
    compare_processes(client, &mut extras).await
}

/// A pooler starts its sessions by itself, and sets each client's application name afterwards.
async fn was_started_for(client: &Client, config: &Config) -> Result<bool, Error> {
    let sql = "SELECT reset_val FROM pg_catalog.pg_settings WHERE name = 'application_name'";
    let first_name: Option<String> = client.query_typed_one(sql, &[]).await?.try_get(0)?;
    Ok(first_name.as_deref() == config.get_application_name())
}

async fn compare_processes(
    client: &Client,
    extras: &mut Vec<ExtraConnection>,
) -> Result<SessionSharing, Error> {
    let own_process = process_of(client).await?;
    if process_of(client).await? != own_process {
        return Ok(SessionSharing::Shared);
    }
    let mut extra_processes = Vec::new();
    for _ in 0..ROUNDS {
        for index in 0..extras.len() {
            let (extra_process, process) = ask_in_turn(&extras[index].client, client).await?;
            if process != own_process || extra_process == Some(own_process) {
                return Ok(SessionSharing::Shared);
            }
            let Some(extra_process) = extra_process else {
                // The pool is full, so the later connections would only wait as well.
                for extra in extras.drain(index..) {
                    extra.hang_up();
                }
                break;
            };
            let first_seen_at = extra_processes
                .iter()
                .position(|seen| *seen == extra_process);
            match first_seen_at {
                None if index == extra_processes.len() => extra_processes.push(extra_process),
                Some(position) if position == index => {}
                _ => return Ok(SessionSharing::Shared),
            }
        }
    }
    Ok(SessionSharing::Exclusive)
}

/// Gives the extra connection's process, if it got one, and then the client's.
///
/// A full pool serves its queue in order. So if the client is answered while the extra connection
/// still waits, the client did not have to queue, and its session is its own.
async fn ask_in_turn(extra: &Client, client: &Client) -> Result<(Option<i32>, i32), Error> {
    let mut question = pin!(process_of(extra));
    let mut answer = timeout(QUEUE_TIME, &mut question).await;
    let own_process = process_of(client).await?;
    if answer.is_err() {
        answer = timeout(OVERTAKING_TIME, &mut question).await;
    }
    Ok((answer.ok().and_then(Result::ok), own_process))
}

async fn process_of(client: &Client) -> Result<i32, Error> {
    client
        .query_typed_one("SELECT pg_catalog.pg_backend_pid()", &[])
        .await?
        .try_get(0)
}

/// Another connection to the same place. Dropping it closes it, once it has had its answers.
struct ExtraConnection {
    client: Client,
    connection: JoinHandle<Result<(), Error>>,
}

impl ExtraConnection {
    async fn connect(config: &Config, tls: &MakeRustlsConnect) -> Result<Self, Error> {
        let (client, connection) = config.connect(tls.clone()).await?;
        Ok(Self {
            client,
            connection: tokio::spawn(connection),
        })
    }

    /// Closes it without waiting for an answer.
    fn hang_up(self) {
        self.connection.abort();
    }
}

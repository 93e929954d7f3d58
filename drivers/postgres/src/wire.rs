//! One connection, speaking PostgreSQL's simple query protocol.

use std::io;

use bytes::BytesMut;
use caisson_sdk::tcp::{self, TlsError};
use caisson_sdk::{Error, ErrorKind, Object, Resource, Result};
use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use serde::de::DeserializeOwned;

use crate::config::{Config, SslMode};
use crate::name::{Name, stamp};
use crate::refusal::{NO_SUCH_DATABASE, PROTOCOL_VIOLATION, Refusal, advise, notice_source};

pub(crate) const APPLICATION_NAME: &str = "caisson postgres driver";
const RECEIVE_BYTES: usize = 16 * 1024;

pub(crate) struct Connection {
    stream: tcp::Connection,
    received: BytesMut,
    /// Every answer so far has been read to its end.
    is_ready: bool,
    /// The SQLSTATE with which the last statement failed.
    refusal_code: Option<String>,
    /// The functions of the server's own code that sent a notice during the last statement.
    notice_sources: Vec<String>,
    /// The database that was asked for.
    database: Name,
    /// The database that the server's session is in.
    reached_database: Name,
    is_pooled: bool,
}

impl Connection {
    /// Returns `None` if there is no such database.
    pub(crate) fn open(config: &Config, database: &Name) -> Result<Option<Self>> {
        let stream = tcp::Connection::open(&config.host, config.port)?;
        let mut connection = Self {
            stream,
            received: BytesMut::new(),
            is_ready: false,
            refusal_code: None,
            notice_sources: Vec::new(),
            database: database.clone(),
            reached_database: database.clone(),
            is_pooled: false,
        };
        if config.ssl_mode == SslMode::VerifyFull {
            connection.start_tls(config)?;
        }
        let parameters = [
            ("user", config.user.as_str()),
            ("database", database.as_str()),
            ("client_encoding", "UTF8"),
            ("application_name", APPLICATION_NAME),
        ];
        connection.send(|out| frontend::startup_message(parameters, out))?;
        connection.authenticate(config)?;
        let mut announced_process = None;
        loop {
            match connection.receive()? {
                Message::BackendKeyData(key) => announced_process = Some(key.process_id()),
                Message::ReadyForQuery(_) => break,
                Message::ErrorResponse(body) => {
                    let Refusal { code, error, .. } = Refusal::read(&body);
                    return if code == NO_SUCH_DATABASE {
                        Ok(None)
                    } else {
                        Err(error)
                    };
                }
                _ => {}
            }
        }
        connection.inspect_session(announced_process)?;
        Ok(Some(connection))
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.is_ready
    }

    pub(crate) fn refusal_code(&self) -> Option<&str> {
        self.refusal_code.as_deref()
    }

    pub(crate) fn database(&self) -> &Name {
        &self.database
    }

    pub(crate) fn reached_database(&self) -> &Name {
        &self.reached_database
    }

    pub(crate) fn is_pooled(&self) -> bool {
        self.is_pooled
    }

    pub(crate) fn execute(&mut self, sql: &str) -> Result<()> {
        self.first_cell(sql).map(drop)
    }

    /// Returns the query's only row, by column name.
    pub(crate) fn row<T: DeserializeOwned>(&mut self, query: &str) -> Result<Option<T>> {
        let json = self.first_cell(&format!("SELECT to_json(found) FROM ({query}) AS found"))?;
        Ok(json.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    /// Returns whether this function of the server's code sent a notice during the last statement.
    pub(crate) fn had_notice_from(&self, function: &str) -> bool {
        self.notice_sources.iter().any(|source| source == function)
    }

    /// Returns all the query's rows, by column name.
    pub(crate) fn rows<T: DeserializeOwned>(&mut self, query: &str) -> Result<Vec<T>> {
        self.value(&format!(
            "ARRAY(SELECT to_json(found) FROM ({query}) AS found)"
        ))
    }

    /// Returns the value of an expression that is never null.
    pub(crate) fn value<T: DeserializeOwned>(&mut self, expression: &str) -> Result<T> {
        Ok(serde_json::from_slice(
            &self
                .first_cell(&format!("SELECT to_json({expression})"))?
                .unwrap_or_default(),
        )?)
    }

    /// Notes whether the comment that `query` finds is the stamp of the create with this token.
    pub(crate) fn check_stamp<R: Resource>(
        &mut self,
        mut object: Object<R>,
        query: &str,
        token: Option<&str>,
    ) -> Result<Object<R>> {
        if let Some(token) = token {
            object.has_token = self.first_cell(query)? == Some(stamp(token).into_bytes());
        }
        Ok(object)
    }

    /// A pooler makes up the process number that it announces, since it has none to give at login.
    fn inspect_session(&mut self, announced_process: Option<i32>) -> Result<()> {
        let sql = "SELECT pg_catalog.json_build_array(pg_catalog.pg_backend_pid(), \
             pg_catalog.current_database())";
        let (process, database): (i32, Name) =
            serde_json::from_slice(&self.first_cell(sql)?.unwrap_or_default())?;
        self.is_pooled = announced_process != Some(process);
        self.reached_database = database;
        Ok(())
    }

    fn first_cell(&mut self, sql: &str) -> Result<Option<Vec<u8>>> {
        self.refusal_code = None;
        self.notice_sources.clear();
        self.send(|out| frontend::query(sql, out))?;
        self.is_ready = false;
        let mut answer = Ok(None);
        loop {
            match self.receive()? {
                Message::DataRow(row) if answer == Ok(None) => {
                    answer = Ok(row
                        .ranges()
                        .next()?
                        .flatten()
                        .map(|range| row.buffer()[range].to_vec()));
                }
                Message::ErrorResponse(body) => {
                    let Refusal {
                        code,
                        is_fatal,
                        error,
                    } = Refusal::read(&body);
                    self.refusal_code = Some(code);
                    if is_fatal {
                        // The session is over, and the statement may have had its effect.
                        return Err(Error::transient(error.message));
                    }
                    answer = Err(error);
                }
                Message::NoticeResponse(body) => self.notice_sources.push(notice_source(&body)),
                Message::ReadyForQuery(_) => break,
                _ => {}
            }
        }
        self.is_ready = true;
        answer
    }

    fn start_tls(&mut self, config: &Config) -> Result<()> {
        self.send(|out| {
            frontend::ssl_request(out);
            Ok(())
        })?;
        // One byte only: whatever else came before the handshake must not pass for the server's
        // words.
        match self.stream.receive(1)?[..] {
            [b'S'] => {
                let (ca, server_name) = (config.ca.as_deref(), config.ssl_server_name.as_deref());
                self.stream
                    .start_tls_expecting(ca, server_name)
                    .map_err(advise_on_certificate)
            }
            [] => Err(closed()),
            _ => Err(Error::other(
                "the server does not offer TLS; to do without it, set `sslMode: disable`",
            )),
        }
    }

    fn authenticate(&mut self, config: &Config) -> Result<()> {
        let unauthorized = |message| Error::new(ErrorKind::Unauthorized, message);
        let password = config.password.as_deref().map(str::as_bytes);
        let password =
            || password.ok_or_else(|| unauthorized("the server wants a password: set `password`"));
        loop {
            match self.receive()? {
                Message::AuthenticationOk => return Ok(()),
                Message::AuthenticationSasl(offer)
                    if offer.mechanisms().any(|name| Ok(name == SCRAM_SHA_256))? =>
                {
                    self.scram(password()?)?;
                }
                Message::AuthenticationMd5Password(challenge) => {
                    let hash = md5_hash(
                        config.user.as_str().as_bytes(),
                        password()?,
                        challenge.salt(),
                    );
                    self.send(|out| frontend::password_message(hash.as_bytes(), out))?;
                }
                Message::AuthenticationCleartextPassword if config.ssl_mode == SslMode::Disable => {
                    return Err(unauthorized(
                        "the server wants the password in the clear, which needs TLS",
                    ));
                }
                Message::AuthenticationCleartextPassword => {
                    let password = password()?;
                    self.send(|out| frontend::password_message(password, out))?;
                }
                Message::ErrorResponse(body) => return Err(Refusal::read(&body).error),
                _ => {
                    return Err(unauthorized(
                        "the server wants a kind of login other than a password",
                    ));
                }
            }
        }
    }

    fn scram(&mut self, password: &[u8]) -> Result<()> {
        let mut exchange = ScramSha256::new(password, ChannelBinding::unsupported());
        self.send(|out| frontend::sasl_initial_response(SCRAM_SHA_256, exchange.message(), out))?;
        loop {
            match self.receive()? {
                Message::AuthenticationSaslContinue(body) => exchange.update(body.data())?,
                Message::AuthenticationSaslFinal(body) => return Ok(exchange.finish(body.data())?),
                Message::ErrorResponse(body) => {
                    let Refusal {
                        code, mut error, ..
                    } = Refusal::read(&body);
                    // This is how a pooler refuses a password, and trying again would not help.
                    if code == PROTOCOL_VIOLATION {
                        error.kind = ErrorKind::Unauthorized;
                    }
                    return Err(error);
                }
                _ => {
                    return Err(Error::other(
                        "the server did not prove that it knows the password",
                    ));
                }
            }
            self.send(|out| frontend::sasl_response(exchange.message(), out))?;
        }
    }

    fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> Result<()> {
        let mut message = BytesMut::new();
        write(&mut message)
            .map_err(|_| Error::invalid("PostgreSQL takes no text with a NUL character in it"))?;
        self.stream
            .send(&message)
            .inspect_err(|_| self.is_ready = false)
    }

    fn receive(&mut self) -> Result<Message> {
        // Other protocols' greetings would read as a message of hundreds of megabytes.
        let is_foreign = |received: &[u8]| received.get(1).is_some_and(|high_byte| *high_byte > 0);
        loop {
            if is_foreign(&self.received) {
                return Err(Error::other(
                    "what answers there is not a PostgreSQL server",
                ));
            }
            if let Some(message) = Message::parse(&mut self.received)? {
                return Ok(message);
            }
            match self.stream.receive(RECEIVE_BYTES)? {
                nothing if nothing.is_empty() => return Err(closed()),
                bytes => self.received.extend_from_slice(&bytes),
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_ready {
            let _ = self.send(|out| {
                frontend::terminate(out);
                Ok(())
            });
        }
    }
}

fn closed() -> Error {
    Error::transient("the server closed the connection")
}

fn advise_on_certificate(error: TlsError) -> Error {
    match error {
        TlsError::Untrusted(error) => advise(
            error,
            "`ca` names the certificate authority to trust, or the server's self-signed \
             certificate",
        ),
        TlsError::WrongName(error) => advise(
            error,
            "If this is the right server, set `sslServerName` to such a name",
        ),
        other => other.into(),
    }
}

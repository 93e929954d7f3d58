//! What needs no server. The service tests cover the rest.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use caisson_sdk::ErrorKind;
use caisson_sdk::testing::{Harness, UNKNOWN, mock_tcp};
use serde_json::{Value, json};

use crate::name::{join_id, split_id};
use crate::server::{Place, Server};

fn harness(ssl_mode: &str) -> Harness<Server> {
    Harness::new(
        json!({"host": "db.test", "user": "admin", "password": "hunter2", "sslMode": ssl_mode}),
    )
    .unwrap()
}

#[test]
fn a_diff_knows_each_identity_without_the_server() {
    let identity = |type_name, config: Value| {
        harness("verify-full")
            .diff(type_name, None, config)
            .unwrap()
            .identity
    };
    assert_eq!(
        identity("role", json!({"name": "a/b", "password": UNKNOWN})).unwrap(),
        "a/b"
    );
    assert_eq!(identity("database", json!({"name": UNKNOWN})), None);
    assert_eq!(
        identity("schema", json!({"database": "a/b", "name": "50%"})).unwrap(),
        "a%2Fb/50%25"
    );
    let grant = json!({
        "role": "r",
        "database": "d",
        "on": "table",
        "schema": "s",
        "name": "t",
        "privileges": UNKNOWN,
    });
    assert_eq!(identity("grant", grant).unwrap(), "r/d/table/s/t");
}

#[test]
fn different_names_never_join_to_one_id() {
    let names = ["a", "a/b", "b", "b/a", "a%2Fb", "a%252Fb", "%", "/", "%25"];
    let mut ids = BTreeSet::new();
    for database in names {
        for name in names {
            let id = join_id([database, name]);
            assert_eq!(split_id(&id), [database, name]);
            ids.insert(id);
        }
    }
    assert_eq!(ids.len(), names.len() * names.len());
}

#[test]
fn a_bad_config_is_refused_at_plan_time() {
    let grant = |on: &str, privileges: Value| {
        json!({
            "role": "r",
            "database": "d",
            "on": on,
            "privileges": privileges,
        })
    };
    let lenient = |mut grant: Value| {
        grant["exclusive"] = false.into();
        grant
    };
    for (type_name, config, complaint) in [
        ("role", json!({"name": "é".repeat(32)}), "1 to 63 bytes"),
        ("role", json!({"name": "a\0b"}), "NUL"),
        ("grant", grant("schema", json!(["USAGE"])), "needs `schema`"),
        (
            "grant",
            json!({"role": "r", "database": "d", "on": "function", "schema": "s", "name": "f",
                "privileges": ["EXECUTE"]}),
            "needs `arguments`",
        ),
        (
            "grant",
            json!({"role": "r", "database": "d", "on": "allFunctions", "schema": "s",
                "privileges": ["SELECT"]}),
            "takes EXECUTE",
        ),
        (
            "grant",
            json!({"role": "public", "database": "d", "on": "futureFunctions", "schema": "s",
                "creator": "c", "privileges": []}),
            "leave `schema` out",
        ),
        (
            "grant",
            lenient(grant("database", json!(["CONNECT"]))),
            "needs `on: allTables`",
        ),
        (
            "grant",
            grant("database", json!(["ALL", "CONNECT"])),
            "or ALL alone",
        ),
        (
            "grant",
            grant("database", json!(["CONNECT ON DATABASE x TO y; --"])),
            "takes CONNECT, CREATE, TEMPORARY",
        ),
    ] {
        let error = harness("verify-full")
            .diff(type_name, None, config)
            .unwrap_err();
        assert!(
            error.kind == ErrorKind::Invalid && error.message.contains(complaint),
            "{error}"
        );
    }
}

/// A server that sends the same bytes whatever it is asked. It must never be told the password.
struct FakeServer(&'static [u8]);

impl Read for FakeServer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for FakeServer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        assert!(!String::from_utf8_lossy(bytes).contains("hunter2"));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_server_that_cannot_be_trusted_gets_no_password() {
    let cases: [(_, &[u8], _); 5] = [
        ("verify-full", b"N", "does not offer TLS"),
        ("verify-full", b"", "closed the connection"),
        ("disable", b"R\0\0\0\x08\0\0\0\x03", "in the clear"),
        (
            "disable",
            b"R\0\0\0\x17\0\0\0\x0aSCRAM-SHA-256\0\0R\0\0\0\x08\0\0\0\0",
            "did not prove",
        ),
        (
            "disable",
            b"HTTP/1.1 400 Bad Request\r\n",
            "not a PostgreSQL server",
        ),
    ];
    for (ssl_mode, answer, complaint) in cases {
        mock_tcp(move |_, _| Ok(FakeServer(answer)));
        let error = harness(ssl_mode)
            .find("role", json!({"name": "app"}), None)
            .unwrap_err();
        assert!(error.message.contains(complaint), "{error}");
    }
}

fn message(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag], &(body.len() as u32 + 4).to_be_bytes()[..], body].concat()
}

/// Returns the replies of a server that needs no password, starts a transaction, and then says
/// `rest`.
fn script(rest: &[Vec<u8>]) -> &'static [u8] {
    let session = br#"[7, "postgres"]"#;
    let row = [&[0, 1], &(session.len() as u32).to_be_bytes()[..], session].concat();
    let login = [
        message(b'R', &[0; 4]),
        message(b'K', &[0, 0, 0, 7, 0, 0, 0, 0]),
        message(b'Z', b"I"),
    ];
    let start = [
        message(b'D', &row),
        message(b'Z', b"I"),
        message(b'Z', b"T"),
    ];
    [login.concat(), start.concat(), rest.concat()]
        .concat()
        .leak()
}

#[test]
fn a_refusal_that_quotes_a_password_s_verifier_is_withheld() {
    let refusal = message(
        b'E',
        b"VERROR\0C42601\0Mnot allowed: PASSWORD 'SCRAM-SHA-256$4096:c2FsdA\0HAsk first\0\0",
    );
    let answers = script(&[refusal, message(b'Z', b"E"), message(b'Z', b"I")]);
    mock_tcp(move |_, _| Ok(FakeServer(answers)));
    let error = harness("disable")
        .create("role", json!({"name": "app", "password": "hunter2"}))
        .unwrap_err();
    assert!(
        error.message.contains("42601") && error.message.contains("Ask first"),
        "{error}"
    );
    assert!(!error.message.contains("c2FsdA"), "{error}");
}

#[test]
fn only_a_cut_after_commit_may_have_had_an_effect() {
    let config = json!({"host": "db.test", "user": "admin", "sslMode": "disable"});
    for (answers, is_vouched_for) in [(script(&[]), true), (script(&[message(b'Z', b"T")]), false)]
    {
        mock_tcp(move |_, _| Ok(FakeServer(answers)));
        let mut server = Server::new(serde_json::from_value(config.clone()).unwrap());
        let error = server
            .write(Place::Home, |db| db.execute("DROP ROLE app"))
            .unwrap_err();
        assert_eq!(error.kind, ErrorKind::Transient);
        assert_eq!(error == error.clone().changed_nothing(), is_vouched_for);
    }
}

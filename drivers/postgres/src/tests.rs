//! What needs no server. The service tests cover the rest.

use std::io::{self, Read, Write};

use caisson_sdk::ErrorKind;
use caisson_sdk::testing::{Harness, UNKNOWN, mock_tcp};
use serde_json::{Value, json};

use crate::server::Server;

fn harness(ssl_mode: &str) -> Harness<Server> {
    Harness::new(json!({"host": "db.test", "user": "admin", "password": "hunter2", "sslMode": ssl_mode})).unwrap()
}

#[test]
fn a_diff_knows_each_identity_without_the_server() {
    let identity = |type_name, config: Value| harness("verify-full").diff(type_name, None, config).unwrap().identity;
    assert_eq!(identity("role", json!({"name": "a/b", "password": UNKNOWN})).unwrap(), "a/b");
    assert_eq!(identity("database", json!({"name": UNKNOWN})), None);
    assert_eq!(identity("schema", json!({"database": "a/b", "name": "50%"})).unwrap(), "a%2Fb/50%25");
    let grant = json!({"role": "r", "database": "d", "on": "table", "schema": "s", "name": "t", "privileges": UNKNOWN});
    assert_eq!(identity("grant", grant).unwrap(), "r/d/table/s/t");
}

#[test]
fn a_bad_config_is_refused_at_plan_time() {
    let grant = |on: &str, privileges: Value| json!({"role": "r", "database": "d", "on": on, "privileges": privileges});
    for (type_name, config, complaint) in [
        ("role", json!({"name": "é".repeat(32)}), "1 to 63 bytes"),
        ("role", json!({"name": "a\0b"}), "NUL"),
        ("grant", grant("schema", json!(["USAGE"])), "needs `schema`"),
        ("grant", grant("database", json!([])), "at least one"),
        ("grant", grant("database", json!(["ALL", "CONNECT"])), "or ALL alone"),
        ("grant", grant("database", json!(["CONNECT ON DATABASE x TO y; --"])), "takes CONNECT, CREATE, TEMPORARY"),
    ] {
        let error = harness("verify-full").diff(type_name, None, config).unwrap_err();
        assert!(error.kind == ErrorKind::Invalid && error.message.contains(complaint), "{error}");
    }
}

/// Says its piece whatever it is asked, and must never be told the password.
struct Impostor(&'static [u8]);

impl Read for Impostor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Impostor {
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
        ("disable", b"R\0\0\0\x17\0\0\0\x0aSCRAM-SHA-256\0\0R\0\0\0\x08\0\0\0\0", "did not prove"),
        ("disable", b"HTTP/1.1 400 Bad Request\r\n", "not a PostgreSQL server"),
    ];
    for (ssl_mode, answer, complaint) in cases {
        mock_tcp(move |_, _| Ok(Impostor(answer)));
        let error = harness(ssl_mode).find("role", json!({"name": "app"}), None).unwrap_err();
        assert!(error.message.contains(complaint), "{error}");
    }
}

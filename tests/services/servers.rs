//! Where the servers that `servers.py` started are.

/// One of the script's `TEST_*` variables. A server that is missing fails the test.
pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run these tests with `make test-services`"))
}

#[test]
fn postgres_refuses_plain_text() {
    let output = std::process::Command::new("psql")
        .arg(format!("host=127.0.0.1 port={} sslmode=disable", variable("TEST_POSTGRES_PORT")))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("no encryption"), "{output:?}");
}

//! Where the servers that `servers.py` started are.

/// One of the script's `TEST_*` variables. A server that is missing fails the test.
pub(crate) fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: run these tests with `make test-services`"))
}

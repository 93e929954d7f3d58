//! The identity that signs, for each way to log in to AWS.
//!
//! The cases are in `tests/aws/logins.py`, because botocore is their oracle.

use crate::project::{BINARY, Project, repository};
use crate::servers::variable;

fn check(class: &str) {
    let project = Project::empty();
    let mut python = project.program(&variable("TEST_AWS_PYTHON"));
    let script = repository().join("tests/aws/logins.py");
    python.arg("-B").arg(script).arg(class);
    let output = python.env("CAISSON_BINARY", BINARY).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn caisson_signs_as_the_identity_that_botocore_picks() {
    check("Table");
}

#[test]
fn keys_are_renewed_during_an_apply() {
    check("Renewal");
}

#[test]
fn a_login_copes_with_slow_refusing_and_private_servers() {
    check("BadDays");
}

#[test]
fn a_stack_has_only_its_own_say_in_a_login() {
    check("Stacks");
}

//! One stack across PostgreSQL, MinIO and Kubernetes.

use std::process::Command;

use crate::clients::{kubectl, kubernetes_object, minio};
use crate::project::{Project, Run};
use crate::psql::query;
use crate::servers::variable;

/// What a pod would get from the Secret.
fn database_url() -> String {
    kubectl("get secret checkout -o 'go-template={{.data.DATABASE_URL | base64decode}}'")
        .ok()
        .stdout
}

pub(crate) fn log_in(url: &str) -> Run {
    Command::new("psql")
        .args([
            "-XAtw",
            url,
            "-c",
            "SELECT current_user, current_database()",
        ])
        .output()
        .unwrap()
        .into()
}

/// Sets the variables that the examples read.
pub(crate) fn set_server_variables(project: &mut Project) {
    project.set("PGHOST", "127.0.0.1").set(
        "PG_CA",
        std::fs::read_to_string(variable("TEST_POSTGRES_CA")).unwrap(),
    );
    for (name, source) in [
        ("PGPORT", "TEST_POSTGRES_PORT"),
        ("PGUSER", "TEST_POSTGRES_USER"),
        ("PGPASSWORD", "TEST_POSTGRES_PASSWORD"),
        ("S3_URL", "TEST_MINIO_URL"),
        ("AWS_ACCESS_KEY_ID", "TEST_MINIO_KEY"),
        ("AWS_SECRET_ACCESS_KEY", "TEST_MINIO_SECRET"),
        ("KUBE_SERVER", "TEST_KUBERNETES_URL"),
        ("KUBECONFIG", "TEST_KUBECONFIG"),
    ] {
        project.set(name, variable(source));
    }
}

#[test]
fn a_generated_password_logs_in_and_is_rotated_everywhere() {
    let mut project = Project::copy_of("examples/application");
    set_server_variables(&mut project);
    project.converge(&[
        "create connection",
        "create database",
        "create password",
        "create role",
        "create uploads",
    ]);
    let first = database_url();
    log_in(&first).ok().prints("checkout|checkout");
    assert!(minio("GET", "/checkout-uploads", "").is_some());
    query("checkout", "CREATE TABLE kept ()");

    let rotation = project.run("apply --yes --replace password").ok();
    let second = database_url();
    let password = |url: &str| url.split([':', '@']).nth(2).unwrap().to_owned();
    rotation.lacks(&password(&first)).lacks(&password(&second));
    log_in(&second).ok();
    log_in(&first)
        .exits(2)
        .says("password authentication failed");
    assert_eq!(query("checkout", "SELECT count(*) FROM kept"), "0");
    project.run("plan --detailed-exitcode").ok();

    project.run("destroy --yes").ok();
    assert_eq!(
        query(
            "postgres",
            "SELECT count(*) FROM pg_roles WHERE rolname = 'checkout'"
        ),
        "0"
    );
    assert!(
        minio("GET", "/checkout-uploads", "").is_none()
            && kubernetes_object("secret checkout").is_null()
    );
}

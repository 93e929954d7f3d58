//! The `postgres` driver on a real server, checked with psql.

mod connections;
mod defaults;
mod functions;
mod grants;
mod lives;
mod memberships;
mod recovery;
mod renames;
mod secrets;

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, repository};
use crate::psql::{self, Route, query, unique};
use crate::servers::variable;

const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

fn with_login(route: Route, mut project: Project) -> Project {
    let authority = fs::read_to_string(variable("TEST_POSTGRES_CA")).unwrap();
    project.write("ca.crt", &authority);
    project
        .set("PGHOST", "127.0.0.1")
        .set("PGPORT", route.port())
        .set("PGCA", authority);
    project
        .set("PGUSER", route.user())
        .set("PGPASSWORD", route.password());
    project
}

/// `${N}` in the resources is a name that no other test uses, which is returned too.
fn stack(route: Route, resources: &str) -> (Project, String) {
    let name = unique("t");
    let text = format!(
        r#"name: test
variables: [PGHOST, PGPORT, PGUSER, {{ name: PGPASSWORD, secret: true }}, PGCA]
substitute: {{ N: {name} }}
drivers:
  postgres:
    config: {{ host: "${{PGHOST}}", port: "${{PGPORT}}", user: "${{PGUSER}}", password: "${{PGPASSWORD}}", ca: "${{PGCA}}" }}
    allow: {{ tcp: ["${{PGHOST}}:${{PGPORT}}"] }}
resources:{resources}
"#
    );
    (with_login(route, Project::new(&text)), name)
}

/// Applies, checks that nothing is left to do, and returns what was done as sorted
/// `action resource` words.
#[track_caller]
fn apply(project: &Project, flags: &str) -> String {
    let report = project
        .run(&format!("apply --yes --json {flags}"))
        .ok()
        .json();
    assert_eq!(report["not_converged"], json!([]));
    project.run("plan --detailed-exitcode").ok();
    let word = |action: &Value| {
        format!(
            "{} {}",
            action["action"].as_str().unwrap(),
            action["resource"].as_str().unwrap()
        )
    };
    let mut done: Vec<_> = report["actions"]
        .as_array()
        .unwrap()
        .iter()
        .map(word)
        .collect();
    done.sort();
    done.join(", ")
}

#[track_caller]
fn drifted(project: &Project) -> String {
    let report = project.run("drift --json").exits(2).json();
    let changes = report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|change| change["kind"] == "live");
    let mut resources: Vec<_> = changes
        .map(|change| change["resource"].as_str().unwrap())
        .collect();
    resources.sort();
    resources.dedup();
    resources.join(", ")
}

#[track_caller]
fn destroy(project: &Project, name: &str) {
    project.run("destroy --yes").ok();
    let names = "SELECT rolname FROM pg_roles UNION SELECT datname FROM pg_database";
    assert_eq!(
        query(
            "postgres",
            &format!("SELECT * FROM ({names}) AS _ WHERE starts_with(rolname, '{name}')")
        ),
        ""
    );
}

fn logs_in(user: &str, password: &str) -> bool {
    psql::run_as(user, password, "postgres", "SELECT")
        .status
        .success()
}

#[test]
fn passes_the_conformance_suite() {
    let project = with_login(Route::Superuser, Project::empty());
    project.write(
        "driver-test.yaml",
        fs::read(repository().join("drivers/postgres/driver-test.yaml")).unwrap(),
    );
    project.run("driver test").ok();
}

//! Secret names, in every spelling that the driver or the server gives them.

use super::{apply, stack};
use crate::project::{Project, Run};
use crate::psql::{Route, query};

/// `${HIDDEN}` in the resources is this secret.
fn stack_with_secret(secret: &str, resources: &str) -> (Project, String) {
    let (mut project, name) = stack(Route::Superuser, resources);
    project.edit(
        "caisson.yaml",
        "variables: [",
        "variables: [{ name: HIDDEN, secret: true }, ",
    );
    project.set("HIDDEN", secret);
    (project, name)
}

#[track_caller]
fn shows_no_part(run: Run) -> Run {
    run.lacks("hush").lacks("quiet")
}

#[test]
fn no_refusal_shows_a_secret_name() {
    let long = format!("hush{}quiet", "x".repeat(70));
    for secret in [
        "hush\"quiet",
        "hush'quiet",
        "hush\nquiet",
        "hush\\quiet.",
        &long,
    ] {
        for resource in [
            r#"postgres.role, config: { name: "${N}", memberOf: ["${HIDDEN}"] }"#,
            r#"postgres.schema, config: { database: "${HIDDEN}", name: app }"#,
            r#"postgres.extension, config: { database: postgres, name: citext, version: "${HIDDEN}" }"#,
            r#"postgres.grant, config: { role: "${HIDDEN}", database: postgres, on: database, privileges: [CONNECT] }"#,
            r#"postgres.grant, config: { role: public, database: postgres, on: table, schema: public, name: "${HIDDEN}", privileges: [] }"#,
        ] {
            let (project, _) =
                stack_with_secret(secret, &format!("\n  it: {{ type: {resource} }}"));
            shows_no_part(project.run("apply --yes --verbose").exits(1));
        }
    }
}

#[test]
fn neither_an_id_nor_the_server_s_own_quoting_shows_a_secret_name() {
    let (project, n) = stack_with_secret(
        "hush\"/%quiet",
        r#"
  db: { type: postgres.database, config: { name: "${N}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: "${HIDDEN}" } }
  citext: { type: postgres.extension, config: { database: "${db.name}", name: citext } }
  grant: { type: postgres.grant, config: { role: public, database: "${db.name}", on: schema, schema: "${schema.name}", privileges: [USAGE] } }"#,
    );
    apply(&project, "");
    for command in [
        "state list",
        "state list --json",
        "state show schema",
        "state show grant --json",
    ] {
        shows_no_part(project.run(command).ok());
    }
    query(&n, r#"CREATE TABLE "hush""/%quiet".t ()"#);
    shows_no_part(project.run("destroy --yes --verbose").exits(1)).says("cannot drop schema");
}

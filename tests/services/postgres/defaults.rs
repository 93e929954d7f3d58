//! Fields that are removed from a config, and fields that were never in it.

use super::{apply, destroy, stack};
use crate::psql::{Route, query};

const FACTS: &str =
    "SELECT datdba::regrole, nspowner::regrole, extnamespace::regnamespace, extversion = default_version
                     FROM pg_database, pg_namespace, pg_extension, pg_available_extensions
                     WHERE datname = current_database() AND nspname = 'app' AND extname = 'citext' AND name = extname";

#[test]
fn a_removed_field_returns_to_its_default() {
    let (project, n) = stack(
        Route::Superuser,
        r#"
  owner: { type: postgres.role, config: { name: "${N}" } }
  db: { type: postgres.database, config: { name: "${N}", owner: "${owner.name}", connectionLimit: 90, encoding: LATIN1 } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app, owner: "${owner.name}" } }
  citext: { type: postgres.extension, config: { database: "${db.name}", name: citext, schema: "${schema.name}", version: "1.4" } }"#,
    );
    // The default is the login of the apply, and not that of the plan.
    query("postgres", &format!("CREATE USER r{n} PASSWORD 'weak'"));
    project.edit(
        "caisson.yaml",
        "    allow:",
        &format!("    readConfig: {{ user: r{n}, password: weak }}\n    allow:"),
    );
    apply(&project, "");
    assert_eq!(query(&n, FACTS), format!("{n}|{n}|app|f"));

    project.edit("caisson.yaml", r#", owner: "${owner.name}""#, "");
    project.edit("caisson.yaml", ", connectionLimit: 90, encoding: LATIN1", "");
    project.edit("caisson.yaml", r#", schema: "${schema.name}", version: "1.4""#, "");
    project.edit("caisson.yaml", r#"  owner: { type: postgres.role, config: { name: "${N}" } }"#, "");
    assert_eq!(apply(&project, ""), "delete owner, update citext, update db, update schema");
    assert_eq!(query(&n, FACTS), format!("{0}|{0}|public|t", Route::Superuser.user()));
    let settings =
        "SELECT datconnlimit, pg_encoding_to_char(encoding) FROM pg_database WHERE datname = current_database()";
    assert_eq!(query(&n, settings), "-1|LATIN1");
    destroy(&project, &n);
}

#[test]
fn taking_an_object_over_leaves_alone_what_the_config_never_set() {
    let (project, n) = stack(
        Route::Superuser,
        r#"
  db: { type: postgres.database, adopt: true, config: { name: "${N}", connectionLimit: 90 } }
  schema: { type: postgres.schema, import: "${N}/app", config: { database: "${db.name}", name: app } }
  citext: { type: postgres.extension, adopt: true, config: { database: "${db.name}", name: citext } }"#,
    );
    query("postgres", &format!("CREATE ROLE x{n}"));
    query("postgres", &format!("CREATE DATABASE {n} OWNER x{n}"));
    query(&n, &format!("CREATE SCHEMA app AUTHORIZATION x{n}; CREATE EXTENSION citext SCHEMA app VERSION '1.4'"));
    assert_eq!(apply(&project, ""), "import citext, import db, import schema");
    assert_eq!(query(&n, FACTS), format!("x{n}|x{n}|app|f"));

    // Once the config has named the owner, removing it counts.
    project.edit("caisson.yaml", "name: app", r#"name: app, owner: "x${N}""#);
    assert_eq!(apply(&project, ""), "record schema");
    project.edit("caisson.yaml", r#", owner: "x${N}""#, "");
    assert_eq!(apply(&project, ""), "update schema");
    assert_eq!(query(&n, FACTS), format!("x{n}|{}|app|f", Route::Superuser.user()));
    query(&n, "DROP EXTENSION citext");
    destroy(&project, &n);
}

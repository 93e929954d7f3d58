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
    project.edit(
        "caisson.yaml",
        ", connectionLimit: 90, encoding: LATIN1",
        "",
    );
    project.edit(
        "caisson.yaml",
        r#", schema: "${schema.name}", version: "1.4""#,
        "",
    );
    project.edit(
        "caisson.yaml",
        r#"  owner: { type: postgres.role, config: { name: "${N}" } }"#,
        "",
    );
    assert_eq!(
        apply(&project, ""),
        "delete owner, update citext, update db, update schema"
    );
    assert_eq!(
        query(&n, FACTS),
        format!("{0}|{0}|public|t", Route::Superuser.user())
    );
    let settings = "SELECT datconnlimit, pg_encoding_to_char(encoding) FROM pg_database WHERE datname = \
         current_database()";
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
    query(
        &n,
        &format!(
            "CREATE SCHEMA app AUTHORIZATION x{n}; CREATE EXTENSION citext SCHEMA app VERSION '1.4'"
        ),
    );
    assert_eq!(
        apply(&project, ""),
        "import citext, import db, import schema"
    );
    assert_eq!(query(&n, FACTS), format!("x{n}|x{n}|app|f"));

    // Once the config has named the owner, removing it counts.
    project.edit("caisson.yaml", "name: app", r#"name: app, owner: "x${N}""#);
    assert_eq!(apply(&project, ""), "record schema");
    project.edit("caisson.yaml", r#", owner: "x${N}""#, "");
    assert_eq!(apply(&project, ""), "update schema");
    assert_eq!(
        query(&n, FACTS),
        format!("x{n}|{}|app|f", Route::Superuser.user())
    );
    query(&n, "DROP EXTENSION citext");
    destroy(&project, &n);
}

#[test]
fn a_field_that_was_only_ignored_is_left_alone_once_it_is_not() {
    let (project, n) = stack(
        Route::Superuser,
        r#"
  db: { type: postgres.database, ignoreChanges: [owner], config: { name: "${N}", connectionLimit: 80 } }
  schema: { type: postgres.schema, ignoreChanges: [owner], config: { database: "${db.name}", name: app } }
  citext:
    { type: postgres.extension, ignoreChanges: [schema, version], config: { database: "${db.name}", name: citext } }"#,
    );
    apply(&project, "");
    query(
        &n,
        &format!(
            "CREATE ROLE x{n}; ALTER DATABASE {n} OWNER TO x{n}; ALTER SCHEMA app OWNER TO x{n}"
        ),
    );
    query(
        &n,
        "DROP EXTENSION citext; CREATE EXTENSION citext SCHEMA app VERSION '1.4'",
    );
    // The live values get into the database's record by an update, and into the others with no call
    // to the driver.
    project.edit("caisson.yaml", "Limit: 80", "Limit: 90");
    assert_eq!(apply(&project, ""), "update db");

    project.edit("caisson.yaml", " ignoreChanges: [owner],", "");
    project.edit("caisson.yaml", " ignoreChanges: [schema, version],", "");
    project.edit("caisson.yaml", "Limit: 90", "Limit: 95");
    assert_eq!(
        apply(&project, ""),
        "record citext, record schema, update db"
    );
    assert_eq!(query(&n, FACTS), format!("x{n}|x{n}|app|f"));

    // An owner that the config names as it stops being ignored does count as set.
    project.edit(
        "caisson.yaml",
        "postgres.schema,",
        "postgres.schema, ignoreChanges: [owner],",
    );
    assert_eq!(apply(&project, ""), "record schema");
    project.edit("caisson.yaml", " ignoreChanges: [owner],", "");
    project.edit("caisson.yaml", "name: app", r#"name: app, owner: "x${N}""#);
    assert_eq!(apply(&project, ""), "record schema");
    project.edit("caisson.yaml", r#", owner: "x${N}""#, "");
    assert_eq!(apply(&project, ""), "update schema");
    assert_eq!(
        query(&n, FACTS),
        format!("x{n}|{}|app|f", Route::Superuser.user())
    );
    query(&n, "DROP EXTENSION citext");
    destroy(&project, &n);
}

#[test]
fn a_login_that_may_not_move_an_extension_is_told_two_ways_out() {
    let (project, n) = stack(
        Route::Hosted,
        r#"
  db: { type: postgres.database, config: { name: "${N}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app } }
  kept: { type: postgres.extension, config: { database: "${db.name}", name: pgcrypto, schema: "${schema.name}" } }
  anew: { type: postgres.extension, config: { database: "${db.name}", name: citext, schema: "${schema.name}" } }"#,
    );
    apply(&project, "");
    project.edit("caisson.yaml", r#", schema: "${schema.name}""#, "");
    let refusal = project
        .run("apply --yes")
        .exits(1)
        .says("must be owner of")
        .says("only a superuser");
    refusal
        .says("add `ignoreChanges: [schema]`")
        .says("apply with `--replace`");

    project.edit(
        "caisson.yaml",
        "kept: {",
        "kept: { ignoreChanges: [schema],",
    );
    assert_eq!(
        apply(&project, "--replace anew"),
        "record kept, replace anew"
    );
    let homes = "SELECT extname, extnamespace::regnamespace FROM pg_extension WHERE extname <> 'plpgsql' \
         ORDER BY 1";
    assert_eq!(query(&n, homes), "citext|public\npgcrypto|app");
    query(&n, "DROP EXTENSION pgcrypto");
    destroy(&project, &n);
}

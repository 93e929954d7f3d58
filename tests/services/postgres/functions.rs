//! Grants on functions and procedures.

use super::{apply, destroy, drifted, stack};
use crate::project::Project;
use crate::psql::{Route, query};

const ROUTINES: &str = r#"CREATE SCHEMA s; CREATE TYPE s."Mood" AS ENUM ('fine');
    CREATE FUNCTION s.f() RETURNS int RETURN 1;
    CREATE FUNCTION s.f(a int, b text[]) RETURNS int RETURN 2;
    CREATE FUNCTION s."it's ""odd"(s."Mood") RETURNS int RETURN 3;
    CREATE PROCEDURE s.p(a varchar, OUT b int) LANGUAGE sql AS 'SELECT 1';
    CREATE AGGREGATE s.total(int) (sfunc = int4pl, stype = int)"#;

/// Returns a stack with a role and these grants, the role's name, and that of the database.
fn routines(route: Route, grants: &[(&str, &str)]) -> (Project, String, String) {
    let mut resources = "\n  role: { type: postgres.role, config: { name: '${N}' } }".to_owned();
    for (name, config) in grants {
        let config = config.replace("WHO", "'${role.name}'");
        resources += &format!(
            "\n  {name}: {{ type: postgres.grant, config: {{ database: 'x${{N}}', {config} }} }}"
        );
    }
    let (project, role) = stack(route, &resources);
    let database = format!("x{role}");
    route.query("postgres", &format!("CREATE DATABASE {database}"));
    route.query(&database, ROUTINES);
    (project, role, database)
}

/// Lists the routines that the role may run, each with the number of its arguments.
fn runnable(database: &str, role: &str) -> String {
    let sql = format!(
        "SELECT string_agg(proname || pronargs, ' ' ORDER BY proname, pronargs) FROM pg_proc
         WHERE pronamespace = 's'::regnamespace AND has_function_privilege('{role}', oid, 'EXECUTE')"
    );
    query(database, &sql)
}

const CLOSED: (&str, &str) = (
    "closed",
    "role: public, on: allFunctions, schema: s, privileges: []",
);

#[test]
fn a_single_routine_is_granted_by_its_signature() {
    let single = |signature| {
        format!("role: WHO, on: function, schema: s, privileges: [EXECUTE], {signature}")
    };
    let overloaded = single("name: f, arguments: 'integer, text[]'");
    let odd = single(r#"name: "it's \"odd", arguments: 's."Mood"'"#);
    let procedure = single("name: p, arguments: character varying");
    let grants = [CLOSED, ("f", &overloaded), ("odd", &odd), ("p", &procedure)];
    let (project, role, database) = routines(Route::Hosted, &grants);
    apply(&project, "");
    assert_eq!(runnable(&database, "public"), "");
    assert_eq!(runnable(&database, &role), "f2 it's \"odd1 p1");

    query(
        &database,
        &format!("REVOKE ALL ON PROCEDURE s.p FROM {role}; GRANT ALL ON ROUTINE s.f() TO public"),
    );
    assert_eq!(drifted(&project), "closed, p");
    project.edit("caisson.yaml", "'integer, text[]'", "''");
    assert_eq!(apply(&project, ""), "create p, replace f, update closed");
    assert_eq!(runnable(&database, &role), "f0 it's \"odd1 p1");

    project.run("state forget f").ok();
    let import = format!("f: {{ import: '{role}/{database}/function/s/f/()', type:");
    project.edit("caisson.yaml", "f: { type:", &import);
    assert_eq!(apply(&project, ""), "import f");
    // The role can be dropped only if every grant was revoked.
    destroy(&project, &role);
}

#[test]
fn arguments_that_the_server_spells_otherwise_are_never_run() {
    for arguments in ["int, text[]", ") TO public; DROP SCHEMA s CASCADE; --"] {
        let grant = format!(
            "role: WHO, on: function, schema: s, name: f, arguments: '{arguments}', \
             privileges: [EXECUTE]"
        );
        let (project, _, database) = routines(Route::Hosted, &[("f", &grant)]);
        project
            .run("apply --yes")
            .exits(1)
            .says(r#"Write `arguments` as one of: "", "integer, text[]""#);
        assert!(runnable(&database, "public").starts_with("f0 f2"));
    }
}

#[test]
fn all_routines_of_a_schema_are_granted_and_a_new_one_is_drift() {
    let all = "role: WHO, on: allFunctions, schema: s, privileges: [ALL]";
    let route = Route::Pooler("transaction");
    let (project, role, database) = routines(route, &[CLOSED, ("all", all)]);
    apply(&project, "");
    route.query(&database, "CREATE FUNCTION s.z() RETURNS int RETURN 1");
    assert_eq!(drifted(&project), "all, closed");
    assert_eq!(apply(&project, ""), "update all, update closed");
    assert_eq!(runnable(&database, "public"), "");
    assert_eq!(runnable(&database, &role), "f0 f2 it's \"odd1 p1 total1 z0");
    destroy(&project, &role);
}

#[test]
fn future_routines_are_closed_to_public_and_opened_to_a_role() {
    let future = "on: futureFunctions, creator: '${PGUSER}'";
    let shut = format!("role: public, {future}, privileges: []");
    let open = format!("role: WHO, {future}, schema: s, privileges: [EXECUTE]");
    let grants = [CLOSED, ("shut", &shut), ("open", &open)];
    let (project, role, database) = routines(Route::Hosted, &grants);
    apply(&project, "");
    Route::Hosted.query(&database, "CREATE PROCEDURE s.later() BEGIN ATOMIC END");
    assert_eq!(runnable(&database, "public"), "");
    assert_eq!(runnable(&database, &role), "later0");

    Route::Hosted.query(
        &database,
        "DROP PROCEDURE s.later; ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO public",
    );
    assert_eq!(drifted(&project), "shut");
    assert_eq!(apply(&project, ""), "update shut");
    destroy(&project, &role);
}

#[test]
fn what_public_may_run_by_default_needs_no_adopt() {
    let grant = "role: public, on: function, schema: s, name: f, arguments: '', privileges: [ALL]";
    let (project, _, database) = routines(Route::Hosted, &[("f", grant)]);
    assert_eq!(apply(&project, ""), "create f, create role");
    project.edit("caisson.yaml", "[ALL]", "[]");
    assert_eq!(apply(&project, ""), "update f");
    assert_eq!(runnable(&database, "public"), "f2 it's \"odd1 p1 total1");
}

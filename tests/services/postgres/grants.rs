//! Empty and exclusive lists of privileges, other grantors, and changes that the server skips.

use super::{apply, destroy, drifted, stack};
use crate::project::Project;
use crate::psql::{Route, query};

/// A stack with a role and a grant to it in schema `s`, which has the tables `one` and `two`.
struct Tables {
    project: Project,
    role: String,
    database: String,
    route: Route,
}

impl Tables {
    fn new(route: Route, grant: &str) -> Self {
        let resources = r#"
  role: { type: postgres.role, config: { name: "${N}" } }
  grant: { type: postgres.grant, config: { role: "${role.name}", database: "x${N}", schema: s, GRANT } }"#;
        let (project, role) = stack(route, &resources.replace("GRANT", grant));
        let database = format!("x{role}");
        route.query("postgres", &format!("CREATE DATABASE {database}"));
        route.query(
            &database,
            "CREATE SCHEMA s CREATE TABLE one () CREATE TABLE two (); GRANT USAGE ON SCHEMA s TO \
             public",
        );
        Self {
            project,
            role,
            database,
            route,
        }
    }

    /// `WHO` stands for the stack's role, and `LEAD` for another.
    fn execute_as(&self, route: Route, sql: &str) {
        route.query(
            &self.database,
            &sql.replace("WHO", &self.role)
                .replace("LEAD", &format!("x{}", self.role)),
        );
    }

    fn execute(&self, sql: &str) {
        self.execute_as(self.route, sql);
    }

    /// Which of `SELECT`, `INSERT` and `DELETE` the role has on a table.
    fn held_on(&self, table: &str) -> String {
        let sql = format!(
            "SELECT string_agg(it, ' ') FROM unnest('{{SELECT,INSERT,DELETE}}'::text[]) AS it
             WHERE has_table_privilege('{}', 's.{table}', it)",
            self.role
        );
        query(&self.database, &sql)
    }

    #[track_caller]
    fn change(&self, old: &str, new: &str) -> String {
        apply(self.project.edit("caisson.yaml", old, new), "")
    }
}

const GRANT_AS_LEAD: &str = "CREATE ROLE LEAD; GRANT ALL ON s.one TO LEAD WITH GRANT OPTION;
                             SET ROLE LEAD; GRANT SELECT, DELETE ON s.one TO WHO";

#[test]
fn a_privilege_is_revoked_whoever_granted_it() {
    for (route, grant) in [
        (
            Route::Superuser,
            "on: table, name: one, privileges: [SELECT]",
        ),
        (
            Route::Pooler("transaction"),
            "on: allTables, exclusive: true, privileges: [SELECT]",
        ),
    ] {
        let tables = Tables::new(route, grant);
        apply(&tables.project, "");
        tables.execute(GRANT_AS_LEAD);
        assert_eq!(drifted(&tables.project), "grant");
        assert_eq!(apply(&tables.project, ""), "update grant");
        assert_eq!(tables.held_on("one"), "SELECT");
        // The role can be dropped only if both grantors' grants were revoked.
        destroy(&tables.project, &tables.role);
    }
}

#[test]
fn a_privilege_that_the_login_cannot_revoke_fails_the_apply() {
    let tables = Tables::new(Route::Hosted, "on: table, name: one, privileges: [SELECT]");
    apply(&tables.project, "");
    tables.execute_as(Route::Superuser, GRANT_AS_LEAD);
    tables
        .project
        .run("apply --yes")
        .exits(1)
        .says("Make the login a member of the grantor");
    tables.execute_as(
        Route::Superuser,
        &format!("GRANT LEAD TO {}", Route::Hosted.user()),
    );
    assert_eq!(apply(&tables.project, ""), "update grant");
    assert_eq!(tables.held_on("one"), "SELECT");
}

#[test]
fn a_grant_or_revoke_that_the_server_skips_for_one_table_fails_the_apply() {
    let tables = Tables::new(Route::Hosted, "on: allTables, privileges: [SELECT]");
    // A login that has some privilege on a stranger's table gets a warning, and no error.
    let login = Route::Hosted.user();
    tables.execute_as(
        Route::Superuser,
        &format!("CREATE TABLE s.theirs (); GRANT INSERT ON s.theirs TO {login}"),
    );
    tables
        .project
        .run("apply --yes")
        .exits(1)
        .says("the server did not grant SELECT");
    assert_eq!(tables.held_on("one"), "");

    tables.execute_as(Route::Superuser, "GRANT SELECT ON s.theirs TO WHO");
    assert_eq!(apply(&tables.project, ""), "create grant");
    tables
        .project
        .run("destroy --yes")
        .exits(1)
        .says("cannot revoke what");
    assert_eq!(tables.held_on("one"), "SELECT");
}

#[test]
fn only_an_exclusive_bulk_grant_revokes_what_was_added_by_hand() {
    let tables = Tables::new(Route::Hosted, "on: allTables, privileges: [SELECT]");
    apply(&tables.project, "");
    tables.execute("GRANT DELETE ON s.two TO WHO; GRANT CREATE ON SCHEMA s TO WHO");
    tables.execute("CREATE TABLE s.own (); ALTER TABLE s.own OWNER TO WHO");
    assert_eq!(apply(&tables.project, ""), "");

    tables.project.edit(
        "caisson.yaml",
        "on: allTables",
        "on: allTables, exclusive: true",
    );
    tables.project.run("plan").ok().prints("DELETE");
    assert_eq!(apply(&tables.project, ""), "update grant");
    assert_eq!(
        [tables.held_on("two"), tables.held_on("own")],
        ["SELECT", "SELECT INSERT DELETE"]
    );

    tables.execute("GRANT INSERT ON s.one TO WHO");
    assert_eq!(drifted(&tables.project), "grant");
    assert_eq!(tables.change(", exclusive: true", ""), "update grant");
    assert_eq!(tables.held_on("one"), "SELECT INSERT");
}

#[test]
fn a_privilege_that_leaves_a_bulk_grant_is_revoked_even_if_a_new_table_lacks_it() {
    let tables = Tables::new(Route::Hosted, "on: allTables, privileges: [SELECT, INSERT]");
    apply(&tables.project, "");
    tables.execute("CREATE TABLE s.three (); GRANT SELECT ON s.three TO WHO");
    assert_eq!(
        tables.change("[SELECT, INSERT]", "[SELECT]"),
        "update grant"
    );
    assert_eq!(tables.held_on("one"), "SELECT");
}

#[test]
fn an_empty_list_keeps_a_role_without_privileges() {
    for (grant, by_hand) in [
        ("on: table, name: one", "GRANT DELETE ON s.one TO WHO"),
        ("on: allTables", "GRANT DELETE ON s.one TO WHO"),
        (
            r#"on: futureTables, creator: "${PGUSER}""#,
            "ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT DELETE ON TABLES TO WHO",
        ),
    ] {
        let tables = Tables::new(Route::Hosted, &format!("{grant}, privileges: []"));
        assert_eq!(apply(&tables.project, ""), "create grant, create role");
        tables.execute(by_hand);
        assert_eq!(drifted(&tables.project), "grant");
        assert_eq!(tables.change("[]", "[SELECT]"), "update grant");
        assert_eq!(tables.change("[SELECT]", "[]"), "update grant");
        tables.execute("CREATE TABLE s.later ()");
        assert_eq!([tables.held_on("one"), tables.held_on("later")], ["", ""]);
        destroy(&tables.project, &tables.role);
    }
}

#[test]
fn a_grant_on_what_does_not_exist_fails() {
    for grant in [
        "on: table, name: q, privileges: []",
        "on: table, name: q, privileges: [SELECT]",
    ] {
        let tables = Tables::new(Route::Hosted, grant);
        // The server takes a sequence for a table in a grant, which would then never read back.
        tables.execute("CREATE SEQUENCE s.q");
        tables
            .project
            .run("apply --yes")
            .exits(1)
            .says(r#"table "s"."q" does not exist"#);
    }
}

#[test]
fn what_public_has_on_a_new_database_can_be_cut_down_in_the_same_apply() {
    for (privileges, expected) in [("[]", "f|f|f"), ("[CONNECT]", "t|f|f")] {
        let resources = r#"
  db: { type: postgres.database, config: { name: "${N}" } }
  role: { type: postgres.role, config: { name: "${N}" } }
  first: { type: postgres.grant, config: { role: "${role.name}", database: "${db.name}", on: database, privileges: [CONNECT] } }
  entry: { type: postgres.grant, config: { role: public, database: "${first.database}", on: database, privileges: LIST } }
  usage: { type: postgres.grant, config: { role: public, database: "${db.name}", on: schema, schema: public, privileges: [] } }"#;
        let (project, n) = stack(Route::Hosted, &resources.replace("LIST", privileges));
        apply(&project, "");
        let held = format!(
            "SELECT has_database_privilege('public', '{n}', 'CONNECT'), has_database_privilege('public', '{n}', 'TEMP'),
                    has_schema_privilege('public', 'public', 'USAGE')"
        );
        assert_eq!(query(&n, &held), expected);
        destroy(&project, &n);
    }
}

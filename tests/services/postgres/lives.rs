//! Each type from its create to its delete, with and without a superuser and a pooler.

use std::fs;

use super::{KEY, apply, destroy, drifted, logs_in, stack, with_login};
use crate::project::Project;
use crate::psql::{self, Route, unique};

/// Makes a module for each function, with a test for each route.
macro_rules! test_on_every_route {
    ($($function:ident),+ $(,)?) => {$(
        mod $function {
            use crate::psql::Route;

            #[test]
            fn as_superuser() {
                super::$function(Route::Superuser);
            }

            #[test]
            fn as_hosted_login() {
                super::$function(Route::Hosted);
            }

            #[test]
            fn through_session_pooler() {
                super::$function(Route::Pooler("session"));
            }

            #[test]
            fn through_transaction_pooler() {
                super::$function(Route::Pooler("transaction"));
            }
        }
    )+};
}

test_on_every_route!(
    the_example_works_with_its_state_in_postgres_too,
    a_role_through_its_life,
    a_database_and_what_it_holds_through_their_lives,
    every_kind_of_grant_through_its_life,
    existing_objects_are_taken_over_only_when_asked,
    an_owner_is_replaced_by_creating_before_destroying,
    many_grants_on_one_object_apply_at_once,
    names_stay_names,
);

fn the_example_works_with_its_state_in_postgres_too(route: Route) {
    let (mut project, app) = (
        with_login(route, Project::copy_of("examples/postgres")),
        unique("shop"),
    );
    project.edit("caisson.yaml", "app: shop", &format!("app: {app}"));
    apply(&project, "");
    let password = |project: &Project| {
        project
            .run("output password --show-secrets")
            .ok()
            .stdout
            .trim_end()
            .to_owned()
    };
    let first = password(&project);
    assert!(
        psql::run_as(
            &app,
            &first,
            &app,
            "CREATE TABLE sales.orders (email citext)"
        )
        .status
        .success()
    );
    assert_eq!(
        route.query(
            &app,
            &format!("SET ROLE {app}_readers; SELECT count(*) FROM sales.orders")
        ),
        "0"
    );

    project.run("state export state.json").ok();
    // The state cannot be written through a pooler in transaction mode.
    let state_route = if matches!(route, Route::Pooler(_)) {
        Route::Pooler("session")
    } else {
        route
    };
    project.set("CAISSON_STATE", state_route.url(&route.new_database()));
    project
        .run("state import state.json")
        .exits(1)
        .says("set CAISSON_KEY");
    project.set("CAISSON_KEY", KEY);
    project
        .run("state import state.json")
        .ok()
        .lacks(&route.password());
    fs::remove_dir_all(project.path(".caisson")).unwrap();

    assert_eq!(
        apply(&project, "--replace password"),
        "replace password, update owner"
    );
    assert!(logs_in(&app, &password(&project)) && !logs_in(&app, &first));
    project
        .run("destroy --yes")
        .exits(1)
        .says("table sales.orders depends on schema sales");
    route.query(&app, "DROP TABLE sales.orders");
    destroy(&project, &app);
    assert!(!project.exists(".caisson"));
}

fn a_role_through_its_life(route: Route) {
    let (project, n) = stack(
        route,
        r#"
  group: { type: postgres.role, config: { name: "${N}_group" } }
  extra: { type: postgres.role, config: { name: "${N}_extra" } }
  user:
    type: postgres.role
    config: { name: "${N}", login: true, password: "it's \\ ünusual", memberOf: ["${group.name}", "${extra.name}"] }"#,
    );
    let facts = format!(
        "SELECT rolcreatedb, pg_has_role(oid, '{n}_extra', 'member') FROM pg_roles WHERE rolname \
         = '{n}'"
    );
    project.run("plan").ok().lacks("ünusual");
    assert_eq!(
        apply(&project, ""),
        "create extra, create group, create user"
    );
    assert!(logs_in(&n, r"it's \ ünusual"));
    assert_eq!(route.query("postgres", &facts), "f|t");

    project
        .edit(
            "caisson.yaml",
            r#", "${extra.name}"]"#,
            "], createDatabase: true",
        )
        .edit("caisson.yaml", "ünusual", "new");
    assert_eq!(apply(&project, ""), "update user");
    assert!(logs_in(&n, r"it's \ new"));
    assert_eq!(route.query("postgres", &facts), "t|f");

    route.query(
        "postgres",
        &format!("ALTER ROLE {n} NOCREATEDB; GRANT {n}_extra TO {n}"),
    );
    assert_eq!(drifted(&project), "user");
    assert_eq!(apply(&project, ""), "update user");
    assert_eq!(route.query("postgres", &facts), "t|f");

    project.edit("caisson.yaml", "_group", "_team").edit(
        "caisson.yaml",
        r#"password: "it's \\ new", "#,
        "",
    );
    assert_eq!(apply(&project, ""), "update group, update user");
    assert_eq!(
        route.query(
            "postgres",
            &format!("SELECT pg_has_role('{n}', '{n}_team', 'member')")
        ),
        "t"
    );
    assert!(!logs_in(&n, r"it's \ new"));
    destroy(&project, &n);
}

fn a_database_and_what_it_holds_through_their_lives(route: Route) {
    let (project, n) = stack(
        route,
        r#"
  owner: { type: postgres.role, config: { name: "${N}" } }
  db: { type: postgres.database, config: { name: "${N}", encoding: utf-8, lcCollate: POSIX } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app, cascade: true } }
  citext: { type: postgres.extension, config: { database: "${db.name}", name: citext, version: "1.4" } }"#,
    );
    let facts = "SELECT pg_encoding_to_char(encoding), datconnlimit, nspowner = datdba, extversion
                 FROM pg_database, pg_namespace, pg_extension
                 WHERE datname = current_database() AND nspname = 'app' AND extname = 'citext'";
    apply(&project, "");
    assert_eq!(route.query(&n, facts), "UTF8|-1|t|1.4");

    project
        .edit("caisson.yaml", "POSIX", "POSIX, connectionLimit: 90")
        .edit("caisson.yaml", "1.4", "1.6");
    project.edit(
        "caisson.yaml",
        "cascade: true",
        r#"cascade: true, owner: "${owner.name}""#,
    );
    assert_eq!(
        apply(&project, ""),
        "update citext, update db, update schema"
    );
    assert_eq!(route.query(&n, facts), "UTF8|90|f|1.6");

    route.query(
        &n,
        &format!(
            "DROP EXTENSION citext; ALTER SCHEMA app OWNER TO current_user; ALTER DATABASE {n} \
             CONNECTION LIMIT 50"
        ),
    );
    assert_eq!(drifted(&project), "citext, db, schema");
    apply(&project, "");
    assert_eq!(route.query(&n, facts), "UTF8|90|f|1.6");

    // What went with the old database comes back in the new one.
    project.edit("caisson.yaml", "utf-8", "LATIN1");
    assert!(apply(&project, "").contains("replace db"));
    assert_eq!(route.query(&n, facts), "LATIN1|90|f|1.6");

    project
        .edit("caisson.yaml", "name: app", "name: other")
        .edit("caisson.yaml", r#"citext, version: "1.6""#, "hstore");
    route.query(&n, "CREATE TABLE app.t ()");
    assert_eq!(
        apply(&project, "--replace schema"),
        "replace citext, replace schema"
    );
    assert_eq!(
        route.query(
            &n,
            "SELECT to_regnamespace('app'), to_regnamespace('other'), to_regtype('hstore')"
        ),
        "|other|hstore"
    );
    destroy(&project, &n);
}

fn every_kind_of_grant_through_its_life(route: Route) {
    let (project, n) = stack(
        route,
        r#"
  role: { type: postgres.role, config: { name: "${N}" } }
  db: { type: postgres.grant, config: { role: "${role.name}", database: "x${N}", on: database, privileges: [ALL] } }
  schema: { type: postgres.grant, config: { <<: &in { role: "${role.name}", database: "x${N}", schema: s }, on: schema, privileges: [USAGE] } }
  table: { type: postgres.grant, config: { <<: *in, on: table, name: t, privileges: [UPDATE, INSERT] } }
  sequence: { type: postgres.grant, config: { <<: *in, on: sequence, name: q, privileges: [USAGE] } }
  tables: { type: postgres.grant, config: { <<: *in, schema: b, on: allTables, privileges: [SELECT] } }
  sequences: { type: postgres.grant, config: { <<: *in, schema: b, on: allSequences, privileges: [ALL] } }
  future: { type: postgres.grant, config: { <<: *in, on: futureSequences, creator: "${PGUSER}", privileges: [SELECT] } }
  everyone: { type: postgres.grant, config: { <<: *in, role: public, on: table, name: u, privileges: [TRIGGER] } }"#,
    );
    let db = format!("x{n}");
    route.query("postgres", &format!("CREATE DATABASE {db}"));
    route.query(
        &db,
        "CREATE SCHEMA s CREATE TABLE t () CREATE TABLE u () CREATE SEQUENCE q; CREATE SCHEMA b \
         CREATE TABLE one ()",
    );
    let may = |kind: &str, object: &str, privilege: &str| {
        route.query(
            &db,
            &format!("SELECT has_{kind}_privilege('{n}', '{object}', '{privilege}')"),
        ) == "t"
    };
    apply(&project, "");
    route.query(&db, "CREATE SEQUENCE s.later");
    assert!(
        may("database", &db, "CREATE")
            && may("schema", "s", "USAGE")
            && may("table", "s.t", "UPDATE")
    );
    assert!(
        may("sequence", "s.q", "USAGE")
            && may("table", "b.one", "SELECT")
            && may("table", "s.u", "TRIGGER")
    );
    assert!(may("sequence", "s.later", "SELECT") && !may("table", "s.t", "SELECT"));

    route.query(
        &db,
        &format!("CREATE TABLE b.two (); CREATE SEQUENCE b.q; GRANT DELETE ON s.t, b.one TO {n}"),
    );
    assert_eq!(drifted(&project), "sequences, table, tables");
    project.edit("caisson.yaml", "[UPDATE, INSERT]", "[INSERT]");
    assert_eq!(
        apply(&project, ""),
        "update sequences, update table, update tables"
    );
    assert!(
        may("table", "b.two", "SELECT")
            && may("sequence", "b.q", "UPDATE")
            && may("table", "b.one", "DELETE")
    );
    assert!(!may("table", "s.t", "UPDATE, DELETE"));

    project.edit("caisson.yaml", "name: t,", "name: u,");
    assert_eq!(apply(&project, ""), "replace table");
    assert!(may("table", "s.u", "INSERT") && !may("table", "s.t", "INSERT"));
    route.query(&db, "DROP TABLE b.one; DROP SEQUENCE s.later");
    // The role can be dropped only if every grant was revoked.
    destroy(&project, &n);
}

fn existing_objects_are_taken_over_only_when_asked(route: Route) {
    let (project, n) = stack(
        route,
        r#"
  role: { type: postgres.role, config: { name: "${N}", login: true, password: adopted } }
  db: { type: postgres.database, import: "${N}", config: { name: "${N}" } }
  schema: { type: postgres.schema, import: "${N}/a%2Fb", config: { database: "${db.name}", name: a/b } }
  citext: { type: postgres.extension, import: "${N}/citext", config: { database: "${db.name}", name: citext } }
  grant:
    type: postgres.grant
    import: ${N}/${N}/schema/a%2Fb
    config: { role: "${role.name}", database: "${db.name}", on: schema, schema: "${schema.name}", privileges: [USAGE] }"#,
    );
    route.query("postgres", &format!("CREATE DATABASE {n}"));
    route.query(
        &n,
        &format!(
            r#"CREATE ROLE {n}; CREATE SCHEMA "a/b"; GRANT USAGE ON SCHEMA "a/b" TO {n}; CREATE EXTENSION citext"#
        ),
    );
    let oids = format!(
        r#"SELECT '{n}'::regrole::oid, '"a/b"'::regnamespace::oid, 'citext'::regtype::oid"#
    );
    let before = route.query(&n, &oids);
    project.run("apply --yes").exits(1).says("adopt");
    assert!(!logs_in(&n, "adopted"));

    project.edit(
        "caisson.yaml",
        "type: postgres.role,",
        "type: postgres.role, adopt: true,",
    );
    apply(&project, "");
    assert!(logs_in(&n, "adopted"));
    assert_eq!(route.query(&n, &oids), before);
    destroy(&project, &n);
}

fn an_owner_is_replaced_by_creating_before_destroying(route: Route) {
    let (project, n) = stack(
        route,
        r#"
  owner: { type: postgres.role, createBeforeDestroy: true, config: { name: "${N}_old" } }
  db: { type: postgres.database, config: { name: "${N}", owner: "${owner.name}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app, owner: "${owner.name}" } }"#,
    );
    apply(&project, "");
    project.edit("caisson.yaml", "_old", "_new");
    assert_eq!(
        apply(&project, "--replace owner"),
        "replace owner, update db, update schema"
    );
    let owners = format!(
        "SELECT nspowner::regrole, to_regrole('{n}_old') FROM pg_namespace WHERE nspname = 'app'"
    );
    assert_eq!(route.query(&n, &owners), format!("{n}_new|"));
    destroy(&project, &n);
}

fn many_grants_on_one_object_apply_at_once(route: Route) {
    let (project, n) = stack(
        route,
        r#"
  db: { type: postgres.database, config: { name: "${N}" } }
  role: { type: postgres.role, forEach: &keys [a, b, c, d, e, f, g, h], config: { name: "${N}_${each.key}" } }
  connect:
    type: postgres.grant
    forEach: *keys
    config: { role: "${role[each.key].name}", database: "${db.name}", on: database, privileges: [CONNECT] }
  create:
    type: postgres.grant
    forEach: *keys
    config: { role: "${role[each.key].name}", database: "${db.name}", on: schema, schema: public, privileges: [CREATE] }"#,
    );
    apply(&project, "");
    let granted = format!(
        "SELECT count(*) FROM pg_roles WHERE rolname ~ '^{n}' AND has_schema_privilege(oid, \
         'public', 'CREATE')"
    );
    assert_eq!(route.query(&n, &granted), "8");
    destroy(&project, &n);
}

fn names_stay_names(route: Route) {
    let (project, n) = stack(
        route,
        r#"
  role: { type: postgres.role, config: { name: '${N}"; DROP ROLE x; --'' \É' } }
  db: { type: postgres.database, config: { name: "${role.name}", owner: "${role.name}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: "${role.name}" } }
  grant:
    type: postgres.grant
    config: { role: "${role.name}", database: "${db.name}", on: schema, schema: "${schema.name}", privileges: [ALL] }"#,
    );
    apply(&project, "");
    let name = format!(r#"{n}"; DROP ROLE x; --' \É"#);
    assert_eq!(
        route.query(
            &name,
            &format!("SELECT has_schema_privilege($${name}$$, $${name}$$, 'CREATE')")
        ),
        "t"
    );
    destroy(&project, &n);
}

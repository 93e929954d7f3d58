//! The `postgres` driver on a real server, checked with psql.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::project::{Project, Run, repository};
use crate::psql::{self, query, unique};
use crate::servers::variable;

const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

fn with_login(mut project: Project) -> Project {
    let authority = fs::read_to_string(variable("TEST_POSTGRES_CA")).unwrap();
    project.write("ca.crt", &authority);
    project.set("PGHOST", "127.0.0.1").set("PGPORT", variable("TEST_POSTGRES_PORT")).set("PGCA", authority);
    project.set("PGUSER", variable("TEST_POSTGRES_USER")).set("PGPASSWORD", variable("TEST_POSTGRES_PASSWORD"));
    project
}

/// `${N}` in the resources is a name that no other test uses, which is returned too.
fn stack(resources: &str) -> (Project, String) {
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
    (with_login(Project::new(&text)), name)
}

/// Applies, checks that nothing is left to do, and returns what was done as sorted `action resource` words.
#[track_caller]
fn apply(project: &Project, flags: &str) -> String {
    let report = project.run(&format!("apply --yes --json {flags}")).ok().json();
    assert_eq!(report["not_converged"], json!([]));
    project.run("plan --detailed-exitcode").ok();
    let word =
        |action: &Value| format!("{} {}", action["action"].as_str().unwrap(), action["resource"].as_str().unwrap());
    let mut done: Vec<_> = report["actions"].as_array().unwrap().iter().map(word).collect();
    done.sort();
    done.join(", ")
}

#[track_caller]
fn drifted(project: &Project) -> String {
    let report = project.run("drift --json").exits(2).json();
    let changes = report["changes"].as_array().unwrap().iter().filter(|change| change["kind"] == "live");
    let mut resources: Vec<_> = changes.map(|change| change["resource"].as_str().unwrap()).collect();
    resources.sort();
    resources.dedup();
    resources.join(", ")
}

#[track_caller]
fn destroy(project: &Project, name: &str) {
    project.run("destroy --yes").ok();
    let names = "SELECT rolname FROM pg_roles UNION SELECT datname FROM pg_database";
    assert_eq!(query("postgres", &format!("SELECT * FROM ({names}) AS _ WHERE starts_with(rolname, '{name}')")), "");
}

fn logs_in(user: &str, password: &str) -> bool {
    psql::run_as(user, password, "postgres", "SELECT").status.success()
}

#[test]
fn passes_the_conformance_suite() {
    let project = with_login(Project::empty());
    project.write("driver-test.yaml", fs::read(repository().join("drivers/postgres/driver-test.yaml")).unwrap());
    project.run("driver test").ok();
}

#[test]
fn the_example_works_with_its_state_in_postgres_too() {
    let (mut project, app) = (with_login(Project::copy_of("examples/postgres")), unique("shop"));
    project.edit("caisson.yaml", "app: shop", &format!("app: {app}"));
    apply(&project, "");
    let password = |project: &Project| project.run("output password --show-secrets").ok().stdout.trim_end().to_owned();
    let first = password(&project);
    assert!(psql::run_as(&app, &first, &app, "CREATE TABLE sales.orders (email citext)").status.success());
    assert_eq!(query(&app, &format!("SET ROLE {app}_readers; SELECT count(*) FROM sales.orders")), "0");

    project.run("state export state.json").ok();
    project.set("CAISSON_STATE", psql::new_database());
    project.run("state import state.json").exits(1).says("set CAISSON_KEY");
    project.set("CAISSON_KEY", KEY);
    project.run("state import state.json").ok().lacks(&variable("TEST_POSTGRES_PASSWORD"));
    fs::remove_dir_all(project.path(".caisson")).unwrap();

    assert_eq!(apply(&project, "--replace password"), "replace password, update owner");
    assert!(logs_in(&app, &password(&project)) && !logs_in(&app, &first));
    project.run("destroy --yes").exits(1).says("table sales.orders depends on schema sales");
    query(&app, "DROP TABLE sales.orders");
    destroy(&project, &app);
    assert!(!project.exists(".caisson"));
}

#[test]
fn a_role_through_its_life() {
    let (project, n) = stack(
        r#"
  group: { type: postgres.role, config: { name: "${N}_group" } }
  user:
    type: postgres.role
    config: { name: "${N}", login: true, password: "it's \\ ünusual", memberOf: ["${group.name}", pg_monitor] }"#,
    );
    let facts =
        format!("SELECT rolcreatedb, pg_has_role(oid, 'pg_monitor', 'member') FROM pg_roles WHERE rolname = '{n}'");
    project.run("plan").ok().lacks("ünusual");
    assert_eq!(apply(&project, ""), "create group, create user");
    assert!(logs_in(&n, r"it's \ ünusual"));
    assert_eq!(query("postgres", &facts), "f|t");

    project.edit("caisson.yaml", ", pg_monitor]", "], createDatabase: true").edit("caisson.yaml", "ünusual", "new");
    assert_eq!(apply(&project, ""), "update user");
    assert!(logs_in(&n, r"it's \ new"));
    assert_eq!(query("postgres", &facts), "t|f");

    query("postgres", &format!("ALTER ROLE {n} NOCREATEDB; GRANT pg_monitor TO {n}"));
    assert_eq!(drifted(&project), "user");
    assert_eq!(apply(&project, ""), "update user");
    assert_eq!(query("postgres", &facts), "t|f");

    project.edit("caisson.yaml", "_group", "_team").edit("caisson.yaml", r#"password: "it's \\ new", "#, "");
    assert_eq!(apply(&project, ""), "replace group, update user");
    assert_eq!(query("postgres", &format!("SELECT pg_has_role('{n}', '{n}_team', 'member')")), "t");
    assert!(!logs_in(&n, r"it's \ new"));
    destroy(&project, &n);
}

#[test]
fn a_database_and_what_it_holds_through_their_lives() {
    let (project, n) = stack(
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
    assert_eq!(query(&n, facts), "UTF8|-1|t|1.4");

    project.edit("caisson.yaml", "POSIX", "POSIX, connectionLimit: 9").edit("caisson.yaml", "1.4", "1.6");
    project.edit("caisson.yaml", "cascade: true", r#"cascade: true, owner: "${owner.name}""#);
    assert_eq!(apply(&project, ""), "update citext, update db, update schema");
    assert_eq!(query(&n, facts), "UTF8|9|f|1.6");

    query(
        &n,
        &format!(
            "DROP EXTENSION citext; ALTER SCHEMA app OWNER TO current_user; ALTER DATABASE {n} CONNECTION LIMIT 1"
        ),
    );
    assert_eq!(drifted(&project), "citext, db, schema");
    apply(&project, "");
    assert_eq!(query(&n, facts), "UTF8|9|f|1.6");

    // What went with the old database comes back in the new one.
    project.edit("caisson.yaml", "utf-8", "LATIN1");
    assert!(apply(&project, "").contains("replace db"));
    assert_eq!(query(&n, facts), "LATIN1|9|f|1.6");

    project.edit("caisson.yaml", "name: app", "name: other").edit(
        "caisson.yaml",
        r#"citext, version: "1.6""#,
        "hstore",
    );
    query(&n, "CREATE TABLE app.t ()");
    assert_eq!(apply(&project, ""), "replace citext, replace schema");
    assert_eq!(
        query(&n, "SELECT to_regnamespace('app'), to_regnamespace('other'), to_regtype('hstore')"),
        "|other|hstore"
    );
    destroy(&project, &n);
}

#[test]
fn every_kind_of_grant_through_its_life() {
    let (project, n) = stack(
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
    query("postgres", &format!("CREATE DATABASE {db}"));
    query(
        &db,
        "CREATE SCHEMA s CREATE TABLE t () CREATE TABLE u () CREATE SEQUENCE q; CREATE SCHEMA b CREATE TABLE one ()",
    );
    let may = |kind: &str, object: &str, privilege: &str| {
        query(&db, &format!("SELECT has_{kind}_privilege('{n}', '{object}', '{privilege}')")) == "t"
    };
    apply(&project, "");
    query(&db, "CREATE SEQUENCE s.later");
    assert!(may("database", &db, "CREATE") && may("schema", "s", "USAGE") && may("table", "s.t", "UPDATE"));
    assert!(may("sequence", "s.q", "USAGE") && may("table", "b.one", "SELECT") && may("table", "s.u", "TRIGGER"));
    assert!(may("sequence", "s.later", "SELECT") && !may("table", "s.t", "SELECT"));

    query(&db, &format!("CREATE TABLE b.two (); CREATE SEQUENCE b.q; GRANT DELETE ON s.t, b.one TO {n}"));
    assert_eq!(drifted(&project), "sequences, table, tables");
    project.edit("caisson.yaml", "[UPDATE, INSERT]", "[INSERT]");
    assert_eq!(apply(&project, ""), "update sequences, update table, update tables");
    assert!(may("table", "b.two", "SELECT") && may("sequence", "b.q", "UPDATE") && may("table", "b.one", "DELETE"));
    assert!(!may("table", "s.t", "UPDATE, DELETE"));

    project.edit("caisson.yaml", "name: t,", "name: u,");
    assert_eq!(apply(&project, ""), "replace table");
    assert!(may("table", "s.u", "INSERT") && !may("table", "s.t", "INSERT"));
    query(&db, "DROP TABLE b.one; DROP SEQUENCE s.later");
    // The role can be dropped only if every grant was revoked.
    destroy(&project, &n);
}

#[test]
fn existing_objects_are_taken_over_only_when_asked() {
    let (project, n) = stack(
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
    query("postgres", &format!("CREATE DATABASE {n}"));
    query(
        &n,
        &format!(
            r#"CREATE ROLE {n}; CREATE SCHEMA "a/b"; GRANT USAGE ON SCHEMA "a/b" TO {n}; CREATE EXTENSION citext"#
        ),
    );
    let oids = format!(r#"SELECT '{n}'::regrole::oid, '"a/b"'::regnamespace::oid, 'citext'::regtype::oid"#);
    let before = query(&n, &oids);
    project.run("apply --yes").exits(1).says("adopt");
    assert!(!logs_in(&n, "adopted"));

    project.edit("caisson.yaml", "type: postgres.role,", "type: postgres.role, adopt: true,");
    apply(&project, "");
    assert!(logs_in(&n, "adopted"));
    assert_eq!(query(&n, &oids), before);
    destroy(&project, &n);
}

#[test]
fn an_owner_is_renamed_by_creating_before_destroying() {
    let (project, n) = stack(
        r#"
  owner: { type: postgres.role, createBeforeDestroy: true, config: { name: "${N}_old" } }
  db: { type: postgres.database, config: { name: "${N}", owner: "${owner.name}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app, owner: "${owner.name}" } }"#,
    );
    apply(&project, "");
    project.edit("caisson.yaml", "_old", "_new");
    assert_eq!(apply(&project, ""), "replace owner, update db, update schema");
    let owners = format!("SELECT nspowner::regrole, to_regrole('{n}_old') FROM pg_namespace WHERE nspname = 'app'");
    assert_eq!(query(&n, &owners), format!("{n}_new|"));
    destroy(&project, &n);
}

#[test]
fn many_grants_on_one_object_apply_at_once() {
    let (project, n) = stack(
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
        "SELECT count(*) FROM pg_roles WHERE rolname ~ '^{n}' AND has_schema_privilege(oid, 'public', 'CREATE')"
    );
    assert_eq!(query(&n, &granted), "8");
    destroy(&project, &n);
}

#[test]
fn names_stay_names() {
    let (project, n) = stack(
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
    assert_eq!(query(&name, &format!("SELECT has_schema_privilege($${name}$$, $${name}$$, 'CREATE')")), "t");
    destroy(&project, &n);
}

#[test]
fn a_plan_needs_only_a_weak_login_and_an_apply_no_superuser() {
    let (mut project, n) = stack(
        r#"
  role: { type: postgres.role, config: { name: "${N}", connectionLimit: 1 } }
  owner: { type: postgres.role, config: { name: "${N}_owner" } }
  db: { type: postgres.database, config: { name: "${N}", owner: "${owner.name}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app, owner: "${owner.name}" } }
  grant: { type: postgres.grant, config: { role: "${role.name}", database: "${db.name}", on: schema, schema: "${schema.name}", privileges: [USAGE] } }"#,
    );
    query(
        "postgres",
        &format!("CREATE USER r{n} PASSWORD 'weak'; CREATE USER w{n} PASSWORD 'strong' CREATEROLE CREATEDB"),
    );
    query("postgres", &format!("ALTER ROLE w{n} SET createrole_self_grant = 'set, inherit'"));
    project.edit(
        "caisson.yaml",
        "    allow:",
        &format!("    readConfig: {{ user: r{n}, password: weak }}\n    allow:"),
    );
    project.set("PGUSER", format!("w{n}")).set("PGPASSWORD", "strong");
    apply(&project, "");
    project.edit("caisson.yaml", "connectionLimit: 1", "connectionLimit: 2");
    project.set("PGPASSWORD", "unusable").run("plan --detailed-exitcode").exits(2);
    project.set("PGPASSWORD", "strong");
    assert_eq!(apply(&project, ""), "update role");
    destroy(&project, &n);
}

#[test]
fn a_failure_to_reach_the_server_is_explained_and_loses_nothing() {
    let (mut project, n) = stack("\n  role: { type: postgres.role, config: { name: \"${N}\" } }");
    apply(&project, "");
    project
        .set("PGPASSWORD", "hunter2")
        .run("destroy --yes")
        .exits(1)
        .says("password authentication failed")
        .lacks("hunter2");
    project.run("drift").exits(3);

    let closed_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    project.set("PGPORT", &closed_port).run("plan").exits(1).says(&format!("cannot log in to 127.0.0.1:{closed_port}"));

    let project = with_login(project);
    project.edit("caisson.yaml", r#"ca: "${PGCA}""#, "sslMode: verify-full").run("plan").exits(1).says("`ca` names");
    project.edit("caisson.yaml", "sslMode: verify-full", r#"ca: "${PGCA}", serverId: other"#);
    project.run("plan").exits(1).says("other");
    let identifier = query("postgres", "SELECT system_identifier FROM pg_control_system()");
    project.edit("caisson.yaml", "serverId: other", &format!("serverId: '{identifier}'"));
    project.run("plan --detailed-exitcode").ok();
    destroy(&project, &n);
}

/// Relays to the server, but drops the first reply that comes once `condition` holds, with its connection.
fn lossy_relay(condition: String) -> (u16, Arc<AtomicBool>) {
    let (listener, has_cut) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let result = (listener.local_addr().unwrap().port(), has_cut.clone());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(format!("127.0.0.1:{}", variable("TEST_POSTGRES_PORT"))).unwrap();
            let (mut requests, mut upstream) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut requests, &mut upstream), upstream.shutdown(Shutdown::Both)));
            let (condition, has_cut, mut reply) = (condition.clone(), has_cut.clone(), [0; 65536]);
            thread::spawn(move || {
                while let Ok(length @ 1..) = server.read(&mut reply) {
                    let is_due = !has_cut.load(Ordering::SeqCst) && holds(&condition);
                    if (is_due && !has_cut.swap(true, Ordering::SeqCst)) || client.write_all(&reply[..length]).is_err()
                    {
                        break;
                    }
                }
                client.shutdown(Shutdown::Both)
            });
        }
    });
    result
}

fn holds(condition: &str) -> bool {
    query("postgres", &format!("SELECT EXISTS (SELECT FROM {condition})")) == "t"
}

#[test]
fn a_connection_cut_after_a_create_loses_nothing() {
    for (resource, table) in [
        (r#"{ type: postgres.role, config: { name: "${N}", password: unreadable } }"#, "pg_roles WHERE rolname"),
        (r#"{ type: postgres.database, config: { name: "${N}" } }"#, "pg_database WHERE datname"),
    ] {
        let (mut project, n) = stack(&format!("\n  it: {resource}"));
        let (port, has_cut) = lossy_relay(format!("{table} = '{n}'"));
        project.set("PGPORT", port.to_string());
        assert_eq!(apply(&project, ""), "create it");
        assert!(has_cut.load(Ordering::SeqCst));
        destroy(&project, &n);
    }
}

#[test]
fn an_apply_that_loses_its_state_connection_stops_and_the_next_finishes() {
    let (mut project, n) = stack(
        r#"
  first: { type: postgres.role, config: { name: "${N}" } }
  second: { type: postgres.role, config: { name: "${first.name}_next" } }"#,
    );
    project.set("CAISSON_STATE", psql::new_database() + "&application_name=state_" + &n).set("CAISSON_KEY", KEY);
    let wait_for = |session: &str| {
        let started = Instant::now();
        while !holds(&format!("pg_stat_activity WHERE {session} AND pid <> pg_backend_pid()")) {
            assert!(started.elapsed() < Duration::from_secs(120), "no session has {session}");
            thread::sleep(Duration::from_millis(50));
        }
    };
    let end = |session: &str| {
        query("postgres", &format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {session}"))
    };

    // An uncommitted role of the same name holds the driver's create up.
    let (blocker, sql) =
        (format!("wait_event = 'PgSleep' AND query LIKE '%{n}%'"), format!("CREATE ROLE {n}; SELECT pg_sleep(300)"));
    let blocking = thread::spawn(move || {
        psql::run_as(&variable("TEST_POSTGRES_USER"), &variable("TEST_POSTGRES_PASSWORD"), "postgres", &sql)
    });
    wait_for(&blocker);
    let running = project.command("apply --yes").spawn().unwrap();
    wait_for(&format!("wait_event_type = 'Lock' AND query LIKE '%{n}%'"));
    project.run("apply --yes").exits(1).says(&format!("(pid {}, running `apply`", running.id()));
    end(&format!("application_name = 'state_{n}'"));
    Run::from(running.wait_with_output().unwrap()).exits(1).says("the lease on the state was lost");
    end(&blocker);
    blocking.join().unwrap();

    assert!(!holds(&format!("pg_roles WHERE rolname = '{n}_next'")));
    assert_eq!(apply(&project, ""), "create first, create second");
    destroy(&project, &n);
}

//! Roles, databases and schemas that are renamed in place, and what is inside them.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::recovery::{holds, lossy_relay};
use super::{apply, destroy, logs_in, stack};
use crate::project::Project;
use crate::psql::{self, Route, query};

const MODULE: &str = r#"
resources:
  password: { type: random.password, config: { length: 24 } }
  role:
    type: postgres.role
    config: { name: "${values.name}", login: true, password: "${password.result}" }
  reader: { type: postgres.role, config: { name: "${values.name}_reader" } }
  db:
    type: postgres.database
    protected: true
    config: { name: "${values.name}", owner: "${role.name}" }
  closed:
    type: postgres.grant
    config: { role: public, database: "${db.id}", on: database, privileges: [] }
  schema:
    type: postgres.schema
    config: { database: "${db.name}", name: app, owner: "${role.name}", cascade: true }
  own:
    type: postgres.schema
    config: { database: "${db.name}", name: "${values.name}", owner: "${role.name}", cascade: true }
  citext: { type: postgres.extension, config: { database: "${db.name}", name: citext } }
  reads:
    type: postgres.grant
    config:
      role: "${reader.name}"
      database: "${own.database}"
      on: futureTables
      schema: "${own.name}"
      creator: "${role.name}"
      privileges: [SELECT]
outputs: { password: "${password.result}", schema: "${own.id}" }
"#;

/// A nested stack that is applied under the name `{n}_a`, and has a row of data in each schema.
struct Tenant {
    project: Project,
    n: String,
    password: String,
}

impl Tenant {
    fn new(route: Route) -> Self {
        let (project, n) = stack(
            route,
            r#" {}
stacks:
  a: { source: ./tenant, values: { name: "${N}_a" } }
outputs: { password: "${a.password}", schema: "${a.schema}" }"#,
        );
        project.edit("caisson.yaml", "drivers:\n", "drivers:\n  random: {}\n");
        project.write("tenant/caisson.yaml", MODULE);
        apply(&project, "");
        let password = project.run("output password --show-secrets").ok().stdout;
        let password = password.trim_end().to_owned();
        let tenant = Self {
            project,
            n,
            password,
        };
        let sql =
            "CREATE TABLE app.t AS SELECT 'kept'::citext AS it; CREATE TABLE t AS TABLE app.t";
        tenant.query("a", sql);
        tenant
    }

    fn name(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.n)
    }

    /// Runs SQL as the tenant of that name, with the first password.
    #[track_caller]
    fn query(&self, suffix: &str, sql: &str) -> String {
        let name = self.name(suffix);
        let output = psql::run_as(&name, &self.password, &name, sql);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn ask_for_new_name(&self) {
        self.project.edit("caisson.yaml", "${N}_a", "${N}_b");
    }

    #[track_caller]
    fn assert_is_renamed(&self) {
        let (old, new) = (self.name("a"), self.name("b"));
        let sql = format!("TABLE app.t UNION ALL TABLE {new}.t");
        assert_eq!(self.query("b", &sql), "kept\nkept\n");
        assert!(!holds(&format!("pg_database WHERE datname = '{old}'")));
        assert!(!holds(&format!("pg_roles WHERE rolname ^@ '{old}'")));
        let facts = format!(
            "SELECT has_database_privilege('public', '{new}', 'CONNECT'),
                    has_table_privilege('{new}_reader', '{new}.t', 'SELECT')"
        );
        assert_eq!(query(&new, &facts), "f|t");
        self.project.run("drift").ok();
        self.project.run("state list").ok().lacks(&old);
        let schema = self.project.run("output schema").ok().stdout;
        assert_eq!(schema, format!("{new}/{new}\n"));
    }
}

const ALL_UPDATED: &str = "update a/citext, update a/closed, update a/db, update a/own, \
    update a/reader, update a/reads, update a/role, update a/schema";

#[test]
fn a_tenant_is_renamed_with_its_data_and_its_password() {
    for route in [Route::Superuser, Route::Hosted, Route::Pooler("session")] {
        let tenant = Tenant::new(route);
        tenant.ask_for_new_name();
        let plan = tenant.project.run("plan").ok().prints("renamed in place");
        plan.prints("`database` follows the rename of `a/db`");
        assert_eq!(apply(&tenant.project, ""), ALL_UPDATED);
        tenant.assert_is_renamed();
    }
}

#[test]
fn a_saved_plan_renames_a_tenant_together_with_its_key() {
    let tenant = Tenant::new(Route::Hosted);
    let project = &tenant.project;
    tenant.ask_for_new_name();
    project.edit("caisson.yaml", "  a: {", "  b: { movedFrom: a,");
    project.edit("caisson.yaml", "${a.", "${b.");
    project.run("plan --out rename.plan").ok();
    let report = project.run("apply rename.plan").ok();
    report.lacks("replaced").lacks("deleted");
    assert_eq!(apply(project, ""), "");
    tenant.assert_is_renamed();
}

#[test]
fn a_new_tenant_may_take_the_old_name_in_the_same_apply() {
    let tenant = Tenant::new(Route::Hosted);
    tenant.ask_for_new_name();
    let other = "stacks:\n  other: { source: ./tenant, values: { name: '${N}_a' } }\n";
    tenant.project.edit("caisson.yaml", "stacks:\n", other);
    let done = apply(&tenant.project, "");
    assert!(done.ends_with(ALL_UPDATED), "{done}");
    assert_eq!(tenant.query("b", "TABLE app.t"), "kept\n");
    assert_eq!(query(&tenant.name("a"), "SELECT to_regclass('app.t')"), "");
}

/// Relays to the server. Once `condition` holds, it says so, and passes on no more replies.
fn stalling_relay(condition: String) -> (u16, Receiver<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (stalled, receiver) = mpsc::channel();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let address = format!("127.0.0.1:{}", Route::Superuser.port());
            let mut server = TcpStream::connect(address).unwrap();
            let mut requests = client.try_clone().unwrap();
            let mut upstream = server.try_clone().unwrap();
            thread::spawn(move || {
                io::copy(&mut requests, &mut upstream).ok();
                upstream.shutdown(Shutdown::Both)
            });
            let (condition, stalled, mut reply) = (condition.clone(), stalled.clone(), [0; 65536]);
            thread::spawn(move || {
                while let Ok(length @ 1..) = server.read(&mut reply) {
                    if holds(&condition) {
                        stalled.send(()).ok();
                    } else if client.write_all(&reply[..length]).is_err() {
                        break;
                    }
                }
            });
        }
    });
    (port, receiver)
}

#[test]
fn a_kill_after_the_server_has_renamed_loses_nothing() {
    let mut tenant = Tenant::new(Route::Hosted);
    let new = tenant.name("b");
    tenant.ask_for_new_name();
    for (target, renamed) in [
        ("a/role", "pg_roles WHERE rolname"),
        ("a/db", "pg_database WHERE datname"),
    ] {
        let (port, stalled) = stalling_relay(format!("{renamed} = '{new}'"));
        let project = tenant.project.set("PGPORT", port.to_string());
        let arguments = format!("apply --yes --target {target}");
        let mut running = project.command(&arguments).spawn().unwrap();
        stalled.recv().unwrap();
        running.kill().unwrap();
        running.wait().unwrap();

        let project = tenant.project.set("PGPORT", Route::Hosted.port());
        let plan = project.run("plan").ok();
        plan.prints("an interrupted update renamed the object");
        let plan = project.run("plan --json").ok().json();
        for action in plan["actions"].as_array().unwrap() {
            let kind = action["action"].as_str().unwrap();
            assert!(["update", "record"].contains(&kind), "{plan}");
        }
    }
    apply(&tenant.project, "");
    tenant.assert_is_renamed();
}

#[test]
fn a_reply_that_is_lost_after_a_rename_loses_nothing() {
    let (mut project, n) = stack(
        Route::Hosted,
        r#"
  role: { type: postgres.role, config: { name: "${N}_a", login: true, password: first } }"#,
    );
    apply(&project, "");
    let (port, has_cut) = lossy_relay(format!("pg_roles WHERE rolname = '{n}_b'"));
    project.set("PGPORT", port.to_string());
    project.edit("caisson.yaml", "${N}_a", "${N}_b");
    project.edit("caisson.yaml", "first", "second");
    assert_eq!(apply(&project, ""), "update role");
    assert!(has_cut.load(Ordering::SeqCst) && logs_in(&format!("{n}_b"), "second"));
    destroy(&project, &n);
}

#[test]
fn a_rename_that_is_refused_can_be_finished_later() {
    let tenant = Tenant::new(Route::Hosted);
    let (project, old, new) = (&tenant.project, tenant.name("a"), tenant.name("b"));
    tenant.ask_for_new_name();

    query("postgres", &format!("CREATE DATABASE {new}"));
    let plan = project.run("plan").ok();
    plan.says("the new name of `a/db` is taken");
    let refused = project.run("apply --yes").exits(1);
    refused.says("another object has the new name");
    query("postgres", &format!("DROP DATABASE {new}"));

    let database = old.clone();
    let client = thread::spawn(move || {
        let (user, password) = (Route::Superuser.user(), Route::Superuser.password());
        psql::run_as(&user, &password, &database, "SELECT pg_sleep(300)")
    });
    let session = format!("pg_stat_activity WHERE datname = '{old}' AND wait_event = 'PgSleep'");
    while !holds(&session) {
        assert!(!client.is_finished());
    }
    let refused = project.run("apply --yes").exits(1);
    refused.says("Stop its clients, and apply again");
    query(
        "postgres",
        &format!("SELECT pg_terminate_backend(pid) FROM {session}"),
    );
    client.join().unwrap();

    apply(project, "");
    tenant.assert_is_renamed();
}

#[test]
fn what_a_rename_would_leave_behind_stops_the_plan() {
    let (project, n) = stack(
        Route::Hosted,
        r#"
  db: { type: postgres.database, config: { name: "${N}_a" } }
  schema: { type: postgres.schema, dependsOn: [db], config: { database: "${N}_a", name: app } }
  other: { type: postgres.schema, config: { database: "${db.name}", name: other } }"#,
    );
    apply(&project, "");
    let complaint = "`db` is renamed, and `schema` goes with it";
    project.edit("caisson.yaml", r#"name: "${N}_a""#, r#"name: "${N}_b""#);
    project.run("plan").exits(1).says(complaint);
    project.edit("caisson.yaml", "${N}_a", "${N}_b");
    project.edit("caisson.yaml", "dependsOn: [db],", "dependsOn: [],");
    project.run("plan").exits(1).says(complaint);

    // A schema that goes in the same apply is really dropped.
    project.edit("caisson.yaml", "dependsOn: [],", "dependsOn: [db],");
    project.edit("caisson.yaml", "  other:", "  #");
    let done = apply(&project, "");
    assert_eq!(done, "delete other, update db, update schema");
    let schemas = "SELECT to_regnamespace('app'), to_regnamespace('other')";
    assert_eq!(query(&format!("{n}_b"), schemas), "app|");

    // Neither another database nor `--replace` is a rename.
    project.edit("caisson.yaml", "${N}_b", "${N}_c");
    assert_eq!(
        apply(&project, "--replace db"),
        "replace db, replace schema"
    );
    destroy(&project, &n);
}

#[test]
fn an_md5_password_is_never_cleared_silently() {
    let (project, n) = stack(
        Route::Hosted,
        r#"
  role: { type: postgres.role, config: { name: "${N}_a", login: true } }"#,
    );
    apply(&project, "");
    let sql = format!("SET password_encryption = md5; ALTER ROLE {n}_a PASSWORD 'by-hand'");
    query("postgres", &sql);
    project.edit("caisson.yaml", "${N}_a", "${N}_b");
    project.run("apply --yes").exits(1).says("MD5 password");
    assert!(holds(&format!(
        "pg_authid WHERE rolname = '{n}_a' AND rolpassword ^@ 'md5'"
    )));
    project.edit("caisson.yaml", "login: true", "login: true, password: set");
    assert_eq!(apply(&project, ""), "update role");
    assert!(logs_in(&format!("{n}_b"), "set"));
}

#[test]
fn a_login_renames_neither_itself_nor_what_is_not_its_own() {
    let (mut project, n) = stack(
        Route::Superuser,
        r#"
  me: { type: postgres.role, config: { name: "${N}_me", login: true, password: mine } }
  role: { type: postgres.role, config: { name: "${N}_a" } }
  db: { type: postgres.database, config: { name: "${N}_a" } }"#,
    );
    apply(&project, "");
    project.set("PGUSER", format!("{n}_me"));
    project.set("PGPASSWORD", "mine");
    project.edit("caisson.yaml", "${N}_a", "${N}_b");
    let refused = project.run("apply --yes").exits(1).says("CREATEROLE");
    refused.says("the login must have CREATEDB");
    project.edit("caisson.yaml", "${N}_me", "${N}_myself");
    let refused = project.run("plan").exits(1);
    refused.says("the driver logs in as this role");
}

#[test]
fn an_import_renames_nothing() {
    let (project, n) = stack(
        Route::Hosted,
        r#"
  role: { type: postgres.role, import: "${N}_theirs", config: { name: "${N}" } }"#,
    );
    Route::Hosted.query("postgres", &format!("CREATE ROLE {n}_theirs"));
    project.run("plan").exits(1).says("would rename it");
}

#[test]
fn a_new_name_that_only_the_apply_knows_drops_nothing() {
    let (project, n) = stack(
        Route::Hosted,
        r#"
  suffix: { type: random.uuid }
  db: { type: postgres.database, config: { name: "${N}_${suffix.result}" } }
  schema: { type: postgres.schema, config: { database: "${db.id}", name: app, cascade: true } }
outputs: { db: "${db.id}" }"#,
    );
    project.edit("caisson.yaml", "drivers:\n", "drivers:\n  random: {}\n");
    apply(&project, "");
    let database = || project.run("output db").ok().stdout.trim_end().to_owned();
    query(&database(), "CREATE TABLE app.t AS SELECT 'kept'");
    let done = apply(&project, "--replace suffix");
    assert_eq!(done, "replace suffix, update db, update schema");
    assert_eq!(query(&database(), "TABLE app.t"), "kept");
    destroy(&project, &n);
}

#[test]
fn an_unknown_new_name_needs_its_followers_to_wait() {
    let (project, _) = stack(
        Route::Hosted,
        r#"
  suffix: { type: random.uuid }
  db: { type: postgres.database, config: { name: "${N}_${suffix.result}" } }
  schema:
    type: postgres.schema
    dependsOn: [db]
    config: { database: "${N}_${suffix.result}", name: app, cascade: true }"#,
    );
    project.edit("caisson.yaml", "drivers:\n", "drivers:\n  random: {}\n");
    apply(&project, "");
    project.edit("caisson.yaml", "dependsOn: [db]", "dependsOn: []");
    let refusal = project.run("plan --replace suffix").exits(1);
    refusal.says("`db` is renamed, and `schema` goes with it");
}

#[test]
fn a_follower_whose_address_changes_too_is_not_dropped() {
    let tenant = Tenant::new(Route::Hosted);
    let project = &tenant.project;
    tenant.ask_for_new_name();
    project.edit("tenant/caisson.yaml", "  schema:\n", "  app:\n");
    let refusal = project.run("apply --yes").exits(1);
    refusal.says("`a/app` may be that same object");
    let moved = "  app:\n    movedFrom: schema\n";
    project.edit("tenant/caisson.yaml", "  app:\n", moved);
    apply(project, "");
    tenant.assert_is_renamed();
}

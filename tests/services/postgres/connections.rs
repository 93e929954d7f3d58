//! Logins, certificates and poolers.

use std::fs;

use tokio::net::TcpSocket;

use super::{apply, destroy, stack, with_login};
use crate::psql::{self, Route, query};
use crate::servers::variable;

const ONE_ROLE: &str = r#"
  role: { type: postgres.role, config: { name: "${N}" } }"#;

#[test]
fn a_plan_needs_only_a_weak_login_and_an_apply_no_superuser() {
    let (mut project, n) = stack(
        Route::Superuser,
        r#"
  role: { type: postgres.role, config: { name: "${N}", connectionLimit: 1 } }
  owner: { type: postgres.role, config: { name: "${N}_owner" } }
  db: { type: postgres.database, config: { name: "${N}", owner: "${owner.name}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app, owner: "${owner.name}" } }
  grant: { type: postgres.grant, config: { role: "${role.name}", database: "${db.name}", on: schema, schema: "${schema.name}", privileges: [USAGE] } }"#,
    );
    query(
        "postgres",
        &format!(
            "CREATE USER r{n} PASSWORD 'weak'; CREATE USER w{n} PASSWORD 'strong' CREATEROLE \
             CREATEDB"
        ),
    );
    query(
        "postgres",
        &format!("ALTER ROLE w{n} SET createrole_self_grant = 'set, inherit'"),
    );
    project.edit(
        "caisson.yaml",
        "    allow:",
        &format!("    readConfig: {{ user: r{n}, password: weak }}\n    allow:"),
    );
    project
        .set("PGUSER", format!("w{n}"))
        .set("PGPASSWORD", "strong");
    apply(&project, "");
    project.edit("caisson.yaml", "connectionLimit: 1", "connectionLimit: 2");
    project
        .set("PGPASSWORD", "unusable")
        .run("plan --detailed-exitcode")
        .exits(2);
    project.set("PGPASSWORD", "strong");
    assert_eq!(apply(&project, ""), "update role");
    destroy(&project, &n);
}

#[test]
fn a_failure_to_reach_the_server_is_explained_and_loses_nothing() {
    let (mut project, n) = stack(
        Route::Superuser,
        "\n  role: { type: postgres.role, config: { name: \"${N}\" } }",
    );
    apply(&project, "");
    project
        .set("PGPASSWORD", "hunter2")
        .run("destroy --yes")
        .exits(1)
        .says("password authentication failed")
        .lacks("hunter2");
    project.run("drift").exits(3);

    // A socket that is bound and does not listen refuses connections, and keeps its port from other
    // tests.
    let reservation = TcpSocket::new_v4().unwrap();
    reservation.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed_port = reservation.local_addr().unwrap().port().to_string();
    project
        .set("PGPORT", &closed_port)
        .run("plan")
        .exits(1)
        .says(&format!("cannot log in to 127.0.0.1:{closed_port}"));

    let project = with_login(Route::Superuser, project);
    project
        .edit("caisson.yaml", r#"ca: "${PGCA}""#, "sslMode: verify-full")
        .run("plan")
        .exits(1)
        .says("`ca` names");
    project.edit(
        "caisson.yaml",
        "sslMode: verify-full",
        r#"ca: "${PGCA}", serverId: other"#,
    );
    project.run("plan").exits(1).says("other");
    let identifier = query(
        "postgres",
        "SELECT system_identifier FROM pg_control_system()",
    );
    project.edit(
        "caisson.yaml",
        "serverId: other",
        &format!("serverId: '{identifier}'"),
    );
    project.run("plan --detailed-exitcode").ok();
    destroy(&project, &n);
}

#[test]
fn a_login_that_does_not_belong_to_an_owner_is_told_to_join_it() {
    let (mut project, n) = stack(
        Route::Superuser,
        r#"
  owner: { type: postgres.role, config: { name: "${N}" } }
  db: { type: postgres.database, config: { name: "${N}", owner: "${owner.name}" } }"#,
    );
    let login = format!("w{n}");
    query(
        "postgres",
        &format!("CREATE USER {login} PASSWORD 'strong' CREATEROLE CREATEDB"),
    );
    project.set("PGUSER", &login).set("PGPASSWORD", "strong");
    project
        .run("apply --yes")
        .exits(1)
        .says("GRANT the_role TO CURRENT_USER");
    assert!(
        psql::run_as(
            &login,
            "strong",
            "postgres",
            &format!("GRANT {n} TO CURRENT_USER")
        )
        .status
        .success()
    );
    assert_eq!(apply(&project, ""), "create db");
    destroy(&project, &n);
}

#[test]
fn a_self_signed_certificate_is_trusted_when_given_as_its_own_root() {
    let (mut project, n) = stack(Route::Pooler("self_signed"), ONE_ROLE);
    project
        .set("PGHOST", "localhost")
        .run("plan")
        .exits(1)
        .says("the server's self-signed certificate");
    project.set(
        "PGCA",
        fs::read_to_string(variable("TEST_PGBOUNCER_SELF_SIGNED_CERTIFICATE")).unwrap(),
    );
    assert_eq!(apply(&project, ""), "create role");
    project
        .set("PGHOST", "127.0.0.1")
        .run("plan")
        .exits(1)
        .says("set `sslServerName`");
    destroy(project.set("PGHOST", "localhost"), &n);
}

#[test]
fn a_certificate_for_another_name_needs_that_name() {
    for (pooler, name) in [
        ("misnamed", "db.internal.test"),
        ("plain", "localhost"),
        ("plain_tls12", "localhost"),
    ] {
        let (mut project, n) = stack(Route::Pooler(pooler), ONE_ROLE);
        project.set("PGHOST", "localhost");
        project
            .run("plan")
            .exits(1)
            .says(&format!("it holds [\"{name}\"]"))
            .says("set `sslServerName`");
        project
            .edit("caisson.yaml", " ca:", " sslServerName: other, ca:")
            .run("plan")
            .exits(1)
            .says("not valid for name");
        project.edit(
            "caisson.yaml",
            "sslServerName: other",
            &format!("sslServerName: {name}"),
        );
        assert_eq!(apply(&project, ""), "create role");
        destroy(&project, &n);

        project.set(
            "PGCA",
            fs::read_to_string(variable("TEST_PGBOUNCER_SELF_SIGNED_CERTIFICATE")).unwrap(),
        );
        project
            .run("plan")
            .exits(1)
            .says("no trusted authority issued it");
    }
}

#[test]
fn a_pool_of_one_session_serves_many_calls_and_is_left_as_it_was() {
    for route in [
        Route::Pooler("single_transaction"),
        Route::Pooler("single_session"),
    ] {
        let (project, n) = stack(
            route,
            r#"
  role: { type: postgres.role, forEach: [a, b, c], config: { name: "${N}_${each.key}" } }
  db: { type: postgres.database, config: { name: "${N}" } }
  citext: { type: postgres.extension, config: { database: "${db.name}", name: citext } }
  grant: { type: postgres.grant, config: { role: "${role.a.name}", database: "${db.name}", on: schema, schema: public, privileges: [CREATE] } }"#,
        );
        apply(&project, "");
        assert_eq!(
            [
                route.session_leftovers("postgres"),
                route.session_leftovers(&n)
            ],
            ["", ""]
        );
        // The pooler's session now looks like psql's, and the driver ends only its own.
        project.run("plan").ok();
        destroy(&project, &n);
    }
}

#[test]
fn a_database_that_is_gone_reads_as_gone_through_a_pooler() {
    let (project, n) = stack(
        Route::Pooler("transaction"),
        r#"
  db: { type: postgres.database, config: { name: "${N}" } }
  schema: { type: postgres.schema, config: { database: "${db.name}", name: app } }"#,
    );
    apply(&project, "");
    query("postgres", &format!("DROP DATABASE {n} WITH (FORCE)"));
    assert_eq!(apply(&project, ""), "create db, create schema");
    destroy(&project, &n);
}

#[test]
fn another_client_s_pooled_session_holds_a_drop_up_until_the_pooler_closes_it() {
    let route = Route::Pooler("single_transaction");
    let (project, n) = stack(
        route,
        "\n  db: { type: postgres.database, config: { name: \"${N}\" } }",
    );
    apply(&project, "");
    assert_eq!(route.session_leftovers(&n), "");
    project
        .run("destroy --yes")
        .exits(1)
        .says("being accessed by other users")
        .says("RECONNECT");
    route.tell_pooler(&format!("RECONNECT {n}"));
    destroy(&project, &n);
}

#[test]
fn a_server_that_hides_its_identifier_needs_one_in_the_config() {
    let (project, n) = stack(Route::Hosted, ONE_ROLE);
    let database = Route::Hosted.new_database();
    query(
        &database,
        "REVOKE EXECUTE ON FUNCTION pg_control_system() FROM public",
    );
    project.edit(
        "caisson.yaml",
        " ca:",
        &format!(" database: {database}, ca:"),
    );
    project.run("plan").exits(1).says("Set `serverId`");
    assert_eq!(
        apply(
            project.edit("caisson.yaml", " ca:", " serverId: hosted, ca:"),
            ""
        ),
        "create role"
    );
    destroy(&project, &n);
}

#[test]
fn a_pooler_that_refuses_is_explained() {
    let (mut project, n) = stack(Route::Pooler("statement"), ONE_ROLE);
    project
        .run("plan")
        .exits(1)
        .says("use a pooler in session or transaction mode");
    project.set("PGPORT", Route::Pooler("transaction").port());
    assert_eq!(apply(&project, ""), "create role");
    destroy(&project, &n);
    project
        .set("PGPASSWORD", "hunter2")
        .run("plan")
        .exits(1)
        .says("authentication failed")
        .lacks("hunter2");
}

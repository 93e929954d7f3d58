//! Connections that are cut while an apply runs.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::{KEY, apply, destroy, stack};
use crate::project::Run;
use crate::psql::{self, Route, query};
use crate::servers::variable;

/// Relays to the server, but drops the first reply that comes once `condition` holds, with its
/// connection.
pub(super) fn lossy_relay(condition: String) -> (u16, Arc<AtomicBool>) {
    let (listener, has_cut) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        Arc::new(AtomicBool::new(false)),
    );
    let result = (listener.local_addr().unwrap().port(), has_cut.clone());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server =
                TcpStream::connect(format!("127.0.0.1:{}", variable("TEST_POSTGRES_PORT")))
                    .unwrap();
            let (mut requests, mut upstream) =
                (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || {
                (
                    io::copy(&mut requests, &mut upstream),
                    upstream.shutdown(Shutdown::Both),
                )
            });
            let (condition, has_cut, mut reply) = (condition.clone(), has_cut.clone(), [0; 65536]);
            thread::spawn(move || {
                while let Ok(length @ 1..) = server.read(&mut reply) {
                    let is_due = !has_cut.load(Ordering::SeqCst) && holds(&condition);
                    if (is_due && !has_cut.swap(true, Ordering::SeqCst))
                        || client.write_all(&reply[..length]).is_err()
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

pub(super) fn holds(condition: &str) -> bool {
    query(
        "postgres",
        &format!("SELECT EXISTS (SELECT FROM {condition})"),
    ) == "t"
}

#[test]
fn a_connection_cut_after_a_create_loses_nothing() {
    for (resource, table) in [
        (
            r#"{ type: postgres.role, config: { name: "${N}", password: unreadable } }"#,
            "pg_roles WHERE rolname",
        ),
        (
            r#"{ type: postgres.database, config: { name: "${N}" } }"#,
            "pg_database WHERE datname",
        ),
    ] {
        let (mut project, n) = stack(Route::Superuser, &format!("\n  it: {resource}"));
        let (port, has_cut) = lossy_relay(format!("{table} = '{n}'"));
        project.set("PGPORT", port.to_string());
        assert_eq!(apply(&project, ""), "create it");
        assert!(has_cut.load(Ordering::SeqCst));
        destroy(&project, &n);
    }
}

#[test]
fn a_refused_statement_leaves_no_action_in_doubt() {
    let (project, n) = stack(
        Route::Superuser,
        r#"
  role: { type: postgres.role, config: { name: "${N}", memberOf: ["${N}_missing"] } }
  db: { type: postgres.database, config: { name: "${N}", template: template0, lcCollate: C, encoding: UTF8, owner: "${N}_missing" } }
  ext: { type: postgres.extension, config: { database: postgres, name: "${N}" } }"#,
    );
    project.run("apply --yes").exits(1).lacks("in doubt");
    assert!(!holds(&format!("pg_roles WHERE rolname = '{n}'")));
    project.run("plan").ok().lacks("interrupted");
    assert_eq!(
        project.run("state list --json").ok().json(),
        serde_json::json!([])
    );
}

#[test]
fn an_apply_that_loses_its_state_connection_stops_and_the_next_finishes() {
    let (mut project, n) = stack(
        Route::Superuser,
        r#"
  first: { type: postgres.role, config: { name: "${N}" } }
  second: { type: postgres.role, config: { name: "${first.name}_next" } }"#,
    );
    project
        .set(
            "CAISSON_STATE",
            psql::new_database() + "&application_name=state_" + &n,
        )
        .set("CAISSON_KEY", KEY);
    let wait_for = |session: &str| {
        let started = Instant::now();
        while !holds(&format!(
            "pg_stat_activity WHERE {session} AND pid <> pg_backend_pid()"
        )) {
            assert!(
                started.elapsed() < Duration::from_secs(120),
                "no session has {session}"
            );
            thread::sleep(Duration::from_millis(50));
        }
    };
    let end = |session: &str| {
        query(
            "postgres",
            &format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {session}"),
        )
    };

    // An uncommitted role of the same name holds the driver's create up.
    let (blocker, sql) = (
        format!("wait_event = 'PgSleep' AND query LIKE '%{n}%'"),
        format!("CREATE ROLE {n}; SELECT pg_sleep(300)"),
    );
    let blocking = thread::spawn(move || {
        psql::run_as(
            &variable("TEST_POSTGRES_USER"),
            &variable("TEST_POSTGRES_PASSWORD"),
            "postgres",
            &sql,
        )
    });
    wait_for(&blocker);
    let running = project.command("apply --yes").spawn().unwrap();
    wait_for(&format!("wait_event_type = 'Lock' AND query LIKE '%{n}%'"));
    project
        .run("apply --yes")
        .exits(1)
        .says(&format!("(pid {}, running `apply`", running.id()));
    end(&format!("application_name = 'state_{n}'"));
    Run::from(running.wait_with_output().unwrap())
        .exits(1)
        .says("the lease on the state was lost");
    end(&blocker);
    blocking.join().unwrap();

    assert!(!holds(&format!("pg_roles WHERE rolname = '{n}_next'")));
    assert_eq!(apply(&project, ""), "create first, create second");
    // There is no destroy, which would wait until the create that was cut off can no longer land.
    assert!(holds(&format!("pg_roles WHERE rolname = '{n}_next'")));
}

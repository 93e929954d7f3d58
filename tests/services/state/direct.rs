//! With no pooler: the suite that SQLite passes, and what only a server can do to a writer.

#[path = "../../state/site.rs"]
mod site;
#[path = "../../state/suite.rs"]
mod suite;

use std::path::Path;
use std::time::{Duration, SystemTime};

use caisson_model::Value;
use caisson_state::Error;

use self::site::{Site, commit, intent, put, record};
use crate::psql;
use crate::servers::variable;

fn new_location(_: &Path) -> String {
    psql::new_database()
}

fn query(site: &Site, sql: &str) -> String {
    super::query(&site.store(), sql)
}

fn stored_bytes(site: &Site) -> Vec<u8> {
    super::table_bytes(&site.store())
}

fn set_format(site: &Site, format: u32) {
    super::write_format(&site.store(), format);
}

fn cut_connections(site: &Site) {
    let others =
        "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'caisson'";
    assert_eq!(
        query(
            site,
            &format!("SELECT pg_terminate_backend(pid, 10000) {others}")
        ),
        "t"
    );
}

fn in_an_hour() -> u64 {
    (SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(3600)).as_millis() as u64
}

#[tokio::test]
async fn a_writer_that_lost_its_connection_cannot_write_again_and_is_waited_out() {
    let site = Site::new();
    let (mut first, _) = site.store().acquire("apply").unwrap();
    first
        .write(&[intent("t", record("a", Value::Null), in_an_hour())])
        .unwrap();
    cut_connections(&site);
    assert!(matches!(
        tokio::time::timeout(Duration::from_secs(60), first.lost()).await,
        Ok(Error::LeaseLost(_))
    ));
    assert!(matches!(
        first.write(&[put("a", "late")]),
        Err(Error::LeaseLost(_))
    ));

    // A successor that gives up waiting hands the wait on.
    for _ in 0..2 {
        let (successor, snapshot) = site.store().acquire("apply").unwrap();
        assert!(successor.unsettled_for() > Duration::from_secs(3000));
        assert!(matches!(
            first.write(&[put("a", "later")]),
            Err(Error::LeaseLost(_))
        ));
        assert_eq!((snapshot.serial, snapshot.records.len()), (1, 0));
    }
}

#[test]
fn a_clean_release_is_not_waited_out() {
    let site = Site::new();
    commit(
        &site.store(),
        &[intent("t", record("a", Value::Null), in_an_hour())],
    );
    assert_eq!(
        site.store().acquire("apply").unwrap().0.unsettled_for(),
        Duration::ZERO
    );
}

#[test]
fn the_fence_stops_a_writer_whose_connection_lives_on() {
    let site = Site::new();
    let (mut lease, _) = site.store().acquire("apply").unwrap();
    lease.write(&[put("a", "1")]).unwrap();
    query(&site, "UPDATE caisson.stacks SET fence = fence + 1");
    let before = site.store().read_state().unwrap();
    let removal = caisson_model::records::Change::RemoveRecord(record("a", Value::Null).key);
    assert!(matches!(
        lease.write(&[removal, put("b", "2")]),
        Err(Error::LeaseLost(_))
    ));
    assert_eq!(site.store().read_state().unwrap(), before);
}

#[test]
fn a_refused_commit_keeps_the_lease() {
    let site = Site::new();
    let (mut lease, _) = site.store().acquire("apply").unwrap();
    query(
        &site,
        "ALTER TABLE caisson.entries ADD CHECK (key <> 'record:b')",
    );
    assert!(matches!(
        lease.write(&[put("a", "1"), put("b", "2")]),
        Err(Error::Unavailable { .. })
    ));
    lease.write(&[put("c", "3")]).unwrap();
    assert_eq!(site.store().read_state().unwrap().records.len(), 1);
}

#[test]
fn reading_creates_nothing_and_a_schema_is_all_that_a_writer_needs() {
    let site = Site::new();
    assert_eq!(site.store().read_state().unwrap().serial, 0);
    assert_eq!(
        query(&site, "SELECT to_regnamespace('caisson') IS NULL"),
        "t"
    );

    let (database, writer, reader) = (
        query(&site, "SELECT current_database()"),
        psql::unique("w"),
        psql::unique("r"),
    );
    query(
        &site,
        &format!(
            "CREATE USER {writer} PASSWORD 'pw'; CREATE SCHEMA caisson AUTHORIZATION {writer}"
        ),
    );
    query(
        &site,
        &format!("CREATE USER {reader} PASSWORD 'pw' IN ROLE pg_read_all_data"),
    );
    let login =
        |user| site.store_with(|options| options.location = Some(psql::url(user, "pw", &database)));
    commit(&login(&writer), &[put("a", "1")]);
    assert_eq!(login(&reader).read_state().unwrap().serial, 1);
    assert!(
        login(&reader)
            .acquire("apply")
            .unwrap_err()
            .to_string()
            .contains("permission denied")
    );
}

#[test]
fn a_connection_that_fails_says_why_without_the_password() {
    let site = Site::new();
    let (url, password) = (
        site.location.clone().unwrap(),
        variable("TEST_POSTGRES_PASSWORD"),
    );
    let bare = url.split_once('?').unwrap().0;
    for (location, complaint) in [
        (
            url.replace(&format!(":{password}@"), ":hunter2@"),
            "password authentication failed",
        ),
        (bare.to_owned(), "sslrootcert=FILE"),
        (format!("{bare}?sslmode=require"), "sslrootcert=FILE"),
        (format!("{bare}?sslmode=disable"), "no encryption"),
        (
            format!("{bare}?sslrootcert=missing.crt"),
            "cannot read certificates from",
        ),
        (
            url.replace("@127.0.0.1:", "@other.test:") + "&hostaddr=127.0.0.1",
            "not valid for name",
        ),
    ] {
        let error = site
            .store_with(|options| options.location = Some(location))
            .read_state()
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(complaint) && !error.contains(&password) && !error.contains("hunter2"),
            "{error}"
        );
    }
    assert!(matches!(
        site.store_with(|options| options.key = None)
            .acquire("apply"),
        Err(Error::KeyNeeded)
    ));
}

#[test]
fn a_login_that_may_have_one_connection_can_write() {
    let (site, login) = (Site::new(), psql::unique("w"));
    let database = query(&site, "SELECT current_database()");
    query(
        &site,
        &format!("CREATE USER {login} PASSWORD 'pw' CONNECTION LIMIT 1"),
    );
    query(
        &site,
        &format!("CREATE SCHEMA caisson AUTHORIZATION {login}"),
    );
    commit(
        &site.store_with(|options| options.location = Some(psql::url(&login, "pw", &database))),
        &[put("a", "1")],
    );
    assert_eq!(site.store().read_state().unwrap().serial, 1);
}

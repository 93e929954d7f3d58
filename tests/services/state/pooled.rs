//! Through PgBouncer, and as no superuser: the whole suite in session mode, and the refusal of the
//! other modes.

#![expect(
    clippy::duplicate_mod,
    reason = "the suite runs a second time, with this module's `new_location`"
)]

#[path = "../../state/site.rs"]
mod site;
#[path = "../../state/suite.rs"]
mod suite;

use std::path::Path;

use caisson_state::{Error, Store};

use self::site::{Site, commit, put};
use crate::psql::{self, Route};
use crate::relay;

const SESSION_MODE: Route = Route::Pooler("session");

fn new_location(_: &Path) -> String {
    SESSION_MODE.url(&SESSION_MODE.new_database())
}

fn stored_bytes(site: &Site) -> Vec<u8> {
    super::table_bytes(&site.store())
}

fn set_format(site: &Site, format: u32) {
    super::write_format(&site.store(), format);
}

fn database_of(site: &Site) -> String {
    super::query(&site.store(), "SELECT current_database()")
}

/// The site's state, reached through another pooler.
fn store_through(site: &Site, pooler: &'static str) -> Store {
    site.store_with(|options| {
        options.location = Some(Route::Pooler(pooler).url(&database_of(site)))
    })
}

#[track_caller]
fn assert_refuses_to_write(store: &Store) {
    let refusal = store.acquire("apply").unwrap_err().to_string();
    assert!(
        refusal.contains("transaction or statement mode")
            && refusal.contains("pool_mode = session"),
        "{refusal}"
    );
}

#[test]
fn a_pooler_that_shares_sessions_is_refused_before_anything_is_set_or_made() {
    let site = Site::new();
    let database = database_of(&site);
    for pooler in ["transaction", "single_transaction", "rotating", "statement"] {
        // The first try meets an empty pool, and the second one with an idle session.
        for _ in 0..2 {
            assert_refuses_to_write(&store_through(&site, pooler));
        }
        assert_eq!(Route::Pooler(pooler).session_leftovers(&database), "");
    }
    assert_eq!(
        psql::query(&database, "SELECT to_regnamespace('caisson') IS NULL"),
        "t"
    );
    commit(&store_through(&site, "session"), &[put("a", "1")]);
    assert_eq!(site.store().read_state().unwrap().serial, 1);
}

#[test]
fn several_poolers_behind_one_address_are_refused_too() {
    let site = Site::new();
    let ports = ["transaction", "single_transaction", "statement"]
        .map(|pooler| Route::Pooler(pooler).port());
    let (balanced, session) = (
        format!(":{}/", relay::balance(ports.to_vec())),
        format!(":{}/", SESSION_MODE.port()),
    );
    let location = site.location.as_ref().unwrap().replace(&session, &balanced);
    assert_refuses_to_write(&site.store_with(|options| options.location = Some(location)));
}

#[test]
fn reading_through_a_shared_session_works_and_leaves_nothing_in_it() {
    let site = Site::new();
    let shared = store_through(&site, "single_transaction");
    assert_eq!(shared.read_state().unwrap().serial, 0);
    commit(&site.store(), &[put("a", "1")]);
    assert_eq!(
        shared.read_state().unwrap(),
        site.store().read_state().unwrap()
    );
    assert_eq!(shared.history(10).unwrap().len(), 1);
    assert_eq!(
        Route::Pooler("single_transaction").session_leftovers(&database_of(&site)),
        ""
    );

    let refusal = store_through(&site, "statement")
        .read_state()
        .unwrap_err()
        .to_string();
    assert!(refusal.contains("pool_mode = session"), "{refusal}");
}

#[test]
fn a_session_pool_of_one_takes_the_lease_and_gets_its_session_back_clean() {
    let site = Site::new();
    let (mut lease, _) = store_through(&site, "single_session")
        .acquire("apply")
        .unwrap();
    lease.write(&[put("a", "1")]).unwrap();
    assert!(matches!(
        site.store().acquire("apply"),
        Err(Error::Held { .. })
    ));
    drop(lease);
    assert_eq!(
        Route::Pooler("single_session").session_leftovers(&database_of(&site)),
        ""
    );
    assert_eq!(site.store().acquire("apply").unwrap().1.serial, 1);
}

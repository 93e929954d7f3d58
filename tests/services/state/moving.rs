//! Moves between root stacks whose state is in PostgreSQL or S3.

#[path = "../../e2e/moving_between_stacks/pair.rs"]
mod pair;

use std::path::Path;

use self::pair::{KEY, OTHER_KEY, Pair, Place, serve_as_worker};
use super::s3;
use crate::psql;

fn place(state: &str, key: &str) -> Place {
    Place {
        state: state.to_owned(),
        key: key.to_owned(),
    }
}

#[test]
fn a_kill_after_any_commit_of_a_move_within_one_database_loses_nothing() {
    serve_as_worker();
    let url = psql::new_database();
    Pair::new([place(&url, KEY), place(&url, OTHER_KEY)]).check_every_commit();
}

#[test]
fn a_kill_after_any_commit_of_a_move_from_sqlite_loses_nothing() {
    serve_as_worker();
    Pair::new([Place::default(), place(&psql::new_database(), KEY)]).check_every_commit();
}

#[test]
fn a_move_between_databases_is_killed_until_it_is_done() {
    let places = [KEY, OTHER_KEY].map(|key| place(&psql::new_database(), key));
    Pair::new(places).check_kills_of_the_binary();
}

#[test]
fn a_move_names_the_other_store_without_its_password() {
    let url = psql::new_database();
    let pair = Pair::new([Place::default(), place(&url, KEY)]);
    let password = psql::Route::Superuser.password();
    pair.here(pair::MOVE).ok().lacks(&password);
    pair.here("state history").ok().lacks(&password);
}

#[test]
fn a_kill_after_any_commit_of_a_move_into_s3_loses_nothing() {
    serve_as_worker();
    let url = s3::new_location(Path::new(""));
    let mut pair = Pair::new([Place::default(), place(&url, KEY)]);
    s3::log_in(&mut pair.project);
    pair.check_every_commit();
}

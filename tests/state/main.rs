//! The state store on SQLite. `suite` also runs on PostgreSQL and S3, from the service tests.

mod certificates;
mod export;
mod keys;
mod s3_urls;
mod site;
mod sqlite;
mod suite;
mod urls;

use std::fs;
use std::path::Path;

use site::Site;

fn new_location(folder: &Path) -> String {
    folder.join("shared/state.db").display().to_string()
}

/// Every byte that the store keeps.
fn stored_bytes(site: &Site) -> Vec<u8> {
    let store = site.store();
    let files = fs::read_dir(store.file().unwrap().parent().unwrap()).unwrap();
    files
        .flat_map(|file| fs::read(file.unwrap().path()).unwrap())
        .collect()
}

fn set_format(site: &Site, format: u32) {
    let connection = rusqlite::Connection::open(site.store().file().unwrap()).unwrap();
    connection
        .pragma_update(None, "user_version", format)
        .unwrap();
}

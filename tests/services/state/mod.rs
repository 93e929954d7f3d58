//! State in PostgreSQL, and in S3.

mod connections;
mod direct;
mod moving;
mod pooled;
mod s3;

use caisson_state::Store;

use crate::psql;

/// As the superuser, in the store's database.
fn query(store: &Store, sql: &str) -> String {
    psql::query(store.to_string().rsplit('/').next().unwrap(), sql)
}

/// The files of the entries' table, dead rows included.
fn table_bytes(store: &Store) -> Vec<u8> {
    query(store, "CHECKPOINT");
    let hex = query(
        store,
        "SELECT encode(pg_read_binary_file(pg_relation_filepath('caisson.entries')), 'hex')",
    );
    (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
        .collect()
}

fn write_format(store: &Store, format: u32) {
    query(
        store,
        &format!("UPDATE caisson.format SET number = {format}"),
    );
}

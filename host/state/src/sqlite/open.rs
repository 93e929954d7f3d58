//! Making, checking and migrating the SQLite file.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::failure::Failure;
use crate::constants::FORMAT;
use crate::error::Error;
use crate::files::{self, FolderLock};

/// Entry N takes a file from format N to N + 1. A released entry never changes.
const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("format-1.sql")];
/// This is "Cais" in ASCII.
const APPLICATION_ID: i64 = 0x4361_6973;
const PAGE_BYTES: u64 = 4096;
/// Stacks that share a file take turns to commit.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) fn for_reading(path: &Path, place: &str) -> Result<Option<Connection>, Failure> {
    if inspect(path, place)?.is_none() {
        return Ok(None);
    }
    let has_log = has_log(path);
    let attempt = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(|connection| {
        // The last connection tidies the log away, but a reader leaves what it found.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
        connection.execute_batch("PRAGMA query_only = ON")?;
        format_of(&connection, place).map(|_| connection)
    });
    match attempt {
        Err(Failure::Sqlite(error)) if !has_log && lacks_room_for_log(&error) => {
            let mut uri =
                url::Url::from_file_path(fs::canonicalize(path)?).expect("the path is absolute");
            uri.set_query(Some("immutable=1"));
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            let connection = connect(uri.as_str().as_ref(), flags)?;
            format_of(&connection, place).map(|_| Some(connection))
        }
        other => other.map(Some),
    }
}

pub(super) fn for_writing(path: &Path, place: &str) -> Result<Connection, Failure> {
    if inspect(path, place)?.is_none() {
        create(path)?;
    }
    let mut connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // Until the state has been read whole, closing must not fold the log into a file that may be
    // damaged.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log(path))?;
    let format = format_of(&connection, place)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
    )?;
    if format < MIGRATIONS.len() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        migrate(&transaction, format_of(&transaction, place)?)?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// SQLite takes an empty file for a new database, and reads the missing end of a page as zeros.
fn inspect(path: &Path, place: &str) -> Result<Option<Metadata>, Failure> {
    let file = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(None);
        }
        other => other?,
    };
    if !file.is_file() {
        return Err(io::Error::other("it is not a file; name one, such as state.db").into());
    }
    // A checkpoint that was cut short may leave part of a page, which the log still holds.
    if file.len() < PAGE_BYTES || (file.len() % PAGE_BYTES != 0 && !has_log(path)) {
        return Err(
            Error::damaged(place, format!("no state file is {} bytes long", file.len())).into(),
        );
    }
    Ok(Some(file))
}

fn has_log(path: &Path) -> bool {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    fs::metadata(files::with_suffix(&path, "-wal")).is_ok_and(|log| log.len() > 0)
}

/// Even a reader makes the log's index, which a full or read-only disk does not allow.
fn lacks_room_for_log(error: &rusqlite::Error) -> bool {
    use ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
    matches!(
        error.sqlite_error_code(),
        Some(CannotOpen | ReadOnly | DiskFull | SystemIoFailure)
    )
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, Failure> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

fn format_of(connection: &Connection, place: &str) -> Result<usize, Failure> {
    let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let is_ours = number("application_id")? == APPLICATION_ID;
    let found = number("user_version")?.unsigned_abs();
    if !is_ours || found == 0 {
        return Err(Error::damaged(place, "it is a database, but not Caisson's").into());
    }
    if found > FORMAT.into() {
        let place = place.into();
        return Err(Error::NewerFormat { place, found }.into());
    }
    Ok(found as usize)
}

/// The file appears complete, so an incomplete one is always damage.
fn create(path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let lock = FolderLock::wait_for(folder)?;
    if path.exists() {
        return Ok(());
    }
    // SQLite would replay the log of a deleted file into the new one.
    for leftover in ["-wal", "-shm", ".new-wal", ".new-shm"] {
        files::remove_if_present(&files::with_suffix(path, leftover))?;
    }
    lock.publish(path, |_, draft| fill(draft).map_err(io::Error::other))
}

fn fill(draft: &Path) -> rusqlite::Result<()> {
    let connection = Connection::open_with_flags(draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
         PRAGMA application_id = {APPLICATION_ID}"
    ))?;
    migrate(&connection, 0)?;
    connection.execute_batch("PRAGMA journal_mode = WAL")?;
    connection.close().map_err(|(_, error)| error)
}

fn migrate(connection: &Connection, from: usize) -> rusqlite::Result<()> {
    for step in &MIGRATIONS[from..] {
        connection.execute_batch(step)?;
    }
    connection.pragma_update(None, "user_version", FORMAT)
}

//! State in a local file, with one sync for each commit.

mod lock;
mod open;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};

use self::lock::LockFile;
use crate::backend::{Alarm, Attempt, Backend, Fence, Head, RUNS_KEPT, StackKey, Visit};
use crate::entry::Edits;
use crate::{Error, Result};

pub(crate) struct Sqlite {
    /// Declared before the locks, so that it closes before they are released.
    connection: Connection,
    locks: Vec<LockFile>,
    path: PathBuf,
    inode: Option<u64>,
    place: String,
    alarm: Alarm,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    State(#[from] Error),
}

impl Failure {
    fn explain(self, action: &'static str, place: &str) -> Error {
        match self {
            Self::State(error) => error,
            Self::Io(error) => Error::unavailable(action, place, error),
            Self::Sqlite(error) => match error.sqlite_error_code() {
                // With no code, a column had the wrong type; with the generic one, a table or column is missing.
                None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
                    Error::damaged(place, error)
                }
                Some(ErrorCode::SystemIoFailure) => {
                    Error::unavailable(action, place, format!("{error}; is the disk full?"))
                }
                Some(_) => Error::unavailable(action, place, error),
            },
        }
    }
}

impl Sqlite {
    pub(crate) fn reader(path: &Path, place: &str) -> Result<Option<Self>> {
        let connection = open::for_reading(path, place).map_err(|failure| failure.explain("read", place))?;
        Ok(connection.map(|connection| Self::new(connection, path, place, Alarm::default())))
    }

    pub(crate) fn writer(path: &Path, place: &str, alarm: &Alarm) -> Result<Self> {
        let connection = open::for_writing(path, place).map_err(|failure| failure.explain("write", place))?;
        Ok(Self::new(connection, path, place, alarm.clone()))
    }

    fn new(connection: Connection, path: &Path, place: &str, alarm: Alarm) -> Self {
        Self { connection, locks: Vec::new(), path: path.into(), inode: inode(path), place: place.into(), alarm }
    }

    fn reading<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T> {
        self.transaction("BEGIN", work).map_err(|failure| failure.explain("read", &self.place))
    }

    fn writing<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T> {
        // SQLite would go on writing to a file that nobody can open again.
        if inode(&self.path) != self.inode {
            return Err(self.alarm.raise("the state file was removed or replaced"));
        }
        self.transaction("BEGIN IMMEDIATE", work).map_err(|failure| failure.explain("write", &self.place))
    }

    /// Unlike rusqlite's own transactions, this does not parse `BEGIN` and `COMMIT` each time.
    fn transaction<T>(&self, begin: &str, work: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T, Failure> {
        let run = |sql| self.connection.prepare_cached(sql)?.execute([]);
        run(begin)?;
        let result = work(&self.connection).and_then(|value| Ok(run("COMMIT").map(|_| value)?));
        if !self.connection.is_autocommit() {
            let _ = run("ROLLBACK");
        }
        result
    }
}

impl Backend for Sqlite {
    fn head(&mut self, stack: &StackKey) -> Result<Head> {
        self.reading(|db| Ok(find(db, stack)?.map(|found| found.head).unwrap_or_default()))
    }

    fn load(&mut self, stack: &StackKey, visit: Visit<'_>) -> Result<Head> {
        self.reading(|db| {
            let Some(found) = find(db, stack)? else { return Ok(Head::default()) };
            let mut statement = db.prepare("SELECT key, checksum, body FROM entries WHERE stack = ?")?;
            let mut rows = statement.query([found.id])?;
            let mut count = 0;
            while let Some(row) = rows.next()? {
                let columns = (row.get_ref(0)?.as_str(), row.get_ref(1)?.as_i64(), row.get_ref(2)?.as_blob());
                match columns {
                    (Ok(key), Ok(sum), Ok(body)) if sum == checksum(key, body) => visit(key, body)?,
                    _ => return Err(Error::damaged(&self.place, "an entry fails its checksum").into()),
                }
                count += 1;
            }
            if count != found.entries {
                return Err(Error::damaged(&self.place, format!("it has {count} of {} entries", found.entries)).into());
            }
            Ok(found.head)
        })
    }

    fn other_name(&mut self, stack: &StackKey, origin: Option<&str>) -> Result<Option<String>> {
        let sql = "SELECT name FROM stacks WHERE name <> ?1 AND environment = ?2 AND (?3 IS NULL OR origin = ?3)
                   AND EXISTS (SELECT 1 FROM entries WHERE stack = id AND (key GLOB 'record:*' OR key GLOB 'intent:*'))";
        self.reading(|db| {
            Ok(db.query_row(sql, (&stack.name, &stack.environment, origin), |row| row.get(0)).optional()?)
        })
    }

    fn runs(&mut self, stack: &StackKey, limit: i64) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT body FROM runs JOIN stacks ON stack = id WHERE name = ? AND environment = ?
                   ORDER BY runs.fence DESC LIMIT ?";
        self.reading(|db| {
            let mut statement = db.prepare(sql)?;
            let runs = statement.query_map((&stack.name, &stack.environment, limit), |row| row.get(0))?;
            Ok(runs.collect::<Result<_, _>>()?)
        })
    }

    fn try_lock(&mut self, stack: &StackKey, holder: &[u8]) -> Result<Attempt> {
        match LockFile::try_take(&self.path, stack, holder) {
            Ok(Ok(lock)) => self.locks.push(lock),
            Ok(Err(holder)) => return Ok(Attempt::Held(holder)),
            Err(error) => return Err(Error::unavailable("write", &self.place, error)),
        }
        Ok(Attempt::Locked)
    }

    fn claim(&mut self, stack: &StackKey, serial: i64, origin: &str, run: &[u8]) -> Result<Option<Fence>> {
        let sql = "INSERT INTO stacks (name, environment, origin, fence) VALUES (?1, ?2, ?3, 1)
                   ON CONFLICT DO UPDATE SET fence = fence + 1, origin = ?3 WHERE serial = ?4 RETURNING id, fence";
        self.writing(|db| {
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            let claim = (&stack.name, &stack.environment, origin, serial);
            let fence =
                db.query_row(sql, claim, |row| Ok(Fence { stack: row.get(0)?, token: row.get(1)? })).optional()?;
            if let Some(Fence { stack, token }) = fence {
                db.execute("INSERT INTO runs VALUES (?, ?, ?)", (stack, token, run))?;
                db.execute("DELETE FROM runs WHERE stack = ? AND fence <= ?", (stack, token - RUNS_KEPT))?;
            }
            Ok(fence)
        })
    }

    fn write(&mut self, fence: Fence, head: &Head, edits: &Edits) -> Result<bool> {
        self.writing(|db| {
            if !is_current(db, fence)? {
                return Ok(false);
            }
            let added = edit(db, fence.stack, edits)?;
            db.prepare_cached(
                "UPDATE stacks SET lineage = ?, serial = ?, key_id = ?, entries = entries + ? WHERE id = ?",
            )?
            .execute((&head.lineage, head.serial, &head.key_id, added, fence.stack))?;
            Ok(true)
        })
    }

    fn end_run(&mut self, fence: Fence, run: &[u8]) -> Result<()> {
        let sql = "UPDATE runs SET body = ? WHERE stack = ? AND fence = ?";
        self.writing(|db| Ok(db.execute(sql, (run, fence.stack, fence.token)).map(drop)?))
    }

    fn rename(&mut self, fence: Fence, to: &StackKey) -> Result<bool> {
        self.writing(|db| {
            if !is_current(db, fence)? {
                return Ok(false);
            }
            if let Some(vacant) = find(db, to)? {
                db.execute("DELETE FROM entries WHERE stack = ?", [vacant.id])?;
                db.execute("DELETE FROM runs WHERE stack = ?", [vacant.id])?;
                db.execute("DELETE FROM stacks WHERE id = ?", [vacant.id])?;
            }
            db.execute(
                "UPDATE stacks SET name = ?, environment = ? WHERE id = ?",
                (&to.name, &to.environment, fence.stack),
            )?;
            Ok(true)
        })
    }

    fn scrub(&mut self) -> Result<()> {
        let blocked = self.connection.execute_batch("PRAGMA temp_store = MEMORY; VACUUM").and_then(|()| {
            self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))
        });
        match blocked {
            Ok(false) => Ok(()),
            Ok(true) => Err(Error::unavailable("clear old data from", &self.place, "another process is reading it")),
            Err(error) => Err(Failure::from(error).explain("clear old data from", &self.place)),
        }
    }

    fn is_remote(&self) -> bool {
        false
    }
}

struct Found {
    id: i64,
    entries: i64,
    head: Head,
}

/// Scans the table, so that damage to its index cannot make a state look absent.
fn find(db: &Connection, stack: &StackKey) -> rusqlite::Result<Option<Found>> {
    let sql = "SELECT id, entries, lineage, serial, key_id FROM stacks NOT INDEXED WHERE name = ? AND environment = ?";
    db.query_row(sql, (&stack.name, &stack.environment), |row| {
        let head = Head { lineage: row.get(2)?, serial: row.get(3)?, key_id: row.get(4)? };
        Ok(Found { id: row.get(0)?, entries: row.get(1)?, head })
    })
    .optional()
}

fn is_current(db: &Connection, fence: Fence) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM stacks WHERE id = ? AND fence = ?")?.exists((fence.stack, fence.token))
}

/// Returns by how many entries the stack grew.
fn edit(db: &Connection, stack: i64, edits: &Edits) -> rusqlite::Result<i64> {
    let mut insert = db.prepare_cached("INSERT INTO entries VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING")?;
    let mut update = db.prepare_cached("UPDATE entries SET checksum = ?3, body = ?4 WHERE stack = ?1 AND key = ?2")?;
    let mut delete = db.prepare_cached("DELETE FROM entries WHERE stack = ? AND key = ?")?;
    let mut added = 0;
    for (key, body) in edits {
        let Some(body) = body else {
            added -= delete.execute((stack, key))? as i64;
            continue;
        };
        let row = params![stack, key, checksum(key, body), body];
        match insert.execute(row)? {
            0 => drop(update.execute(row)?),
            _ => added += 1,
        }
    }
    Ok(added)
}

fn checksum(key: &str, body: &[u8]) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(body);
    hasher.finalize().into()
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.ino())
}

//! State in a local file, with one sync for each commit.

mod failure;
mod lock;
mod open;
mod rows;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension};

use self::failure::Failure;
use self::lock::LockFile;
use self::rows::StackRow;
use crate::backend::{Backend, Fence, Head, LeaseLoss, LockAttempt, RUNS_KEPT, StackKey, Visit};
use crate::entry::Edits;
use crate::error::{Error, Result};

pub(crate) struct Sqlite {
    /// This is declared before the locks, so that it closes before they are released.
    connection: Connection,
    locks: Vec<LockFile>,
    path: PathBuf,
    inode: Option<u64>,
    place: String,
    lease_loss: LeaseLoss,
}

impl Sqlite {
    pub(crate) fn reader(path: &Path, place: &str) -> Result<Option<Self>> {
        let connection =
            open::for_reading(path, place).map_err(|failure| failure.explain("read", place))?;
        Ok(connection.map(|connection| Self::new(connection, path, place, LeaseLoss::default())))
    }

    pub(crate) fn writer(path: &Path, place: &str, lease_loss: &LeaseLoss) -> Result<Self> {
        let connection =
            open::for_writing(path, place).map_err(|failure| failure.explain("write", place))?;
        Ok(Self::new(connection, path, place, lease_loss.clone()))
    }

    fn new(connection: Connection, path: &Path, place: &str, lease_loss: LeaseLoss) -> Self {
        Self {
            connection,
            locks: Vec::new(),
            path: path.into(),
            inode: inode(path),
            place: place.into(),
            lease_loss,
        }
    }

    fn reading<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T> {
        self.transaction("BEGIN", work)
            .map_err(|failure| failure.explain("read", &self.place))
    }

    fn writing<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T> {
        // SQLite would go on writing to a file that nobody can open again.
        if inode(&self.path) != self.inode {
            return Err(self
                .lease_loss
                .report("the state file was removed or replaced"));
        }
        self.transaction("BEGIN IMMEDIATE", work)
            .map_err(|failure| failure.explain("write", &self.place))
    }

    /// Unlike rusqlite's own transactions, this does not parse `BEGIN` and `COMMIT` each time.
    fn transaction<T>(
        &self,
        begin: &str,
        work: impl FnOnce(&Connection) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let run = |sql| self.connection.prepare_cached(sql)?.execute([]);
        run(begin)?;
        let result = work(&self.connection).and_then(|value| {
            run("COMMIT")?;
            Ok(value)
        });
        // The transaction is still open if the work or the commit failed.
        if !self.connection.is_autocommit() {
            let _ = run("ROLLBACK");
        }
        result
    }
}

impl Backend for Sqlite {
    fn head(&mut self, stack: &StackKey) -> Result<Head> {
        self.reading(|db| {
            Ok(StackRow::find(db, stack)?
                .map(|row| row.head)
                .unwrap_or_default())
        })
    }

    fn load(&mut self, stack: &StackKey, visit: Visit<'_>) -> Result<Head> {
        self.reading(|db| match StackRow::find(db, stack)? {
            Some(row) => row.visit_entries(db, visit).map(|()| row.head),
            None => Ok(Head::default()),
        })
    }

    fn other_name(&mut self, stack: &StackKey, origin: Option<&str>) -> Result<Option<String>> {
        let sql = "SELECT name FROM stacks WHERE name <> ?1 AND environment = ?2
                   AND (?3 IS NULL OR origin = ?3)
                   AND EXISTS (SELECT 1 FROM entries WHERE stack = id
                               AND (key GLOB 'record:*' OR key GLOB 'intent:*'))";
        self.reading(|db| {
            Ok(db
                .query_row(sql, (&stack.name, &stack.environment, origin), |row| {
                    row.get(0)
                })
                .optional()?)
        })
    }

    fn runs(&mut self, stack: &StackKey, limit: i64) -> Result<Vec<Vec<u8>>> {
        let sql =
            "SELECT body FROM runs JOIN stacks ON stack = id WHERE name = ? AND environment = ?
                   ORDER BY runs.fence DESC LIMIT ?";
        self.reading(|db| {
            let mut statement = db.prepare(sql)?;
            let runs =
                statement.query_map((&stack.name, &stack.environment, limit), |row| row.get(0))?;
            Ok(runs.collect::<Result<_, _>>()?)
        })
    }

    fn try_lock(&mut self, stack: &StackKey, holder: &[u8]) -> Result<LockAttempt> {
        match LockFile::try_take(&self.path, stack, holder) {
            Ok(Ok(lock)) => self.locks.push(lock),
            Ok(Err(holder)) => return Ok(LockAttempt::Held(holder)),
            Err(error) => return Err(Error::unavailable("write", &self.place, error)),
        }
        Ok(LockAttempt::Locked)
    }

    fn claim(
        &mut self,
        stack: &StackKey,
        serial: i64,
        origin: &str,
        run: &[u8],
    ) -> Result<Option<Fence>> {
        self.writing(|db| {
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            let mut row = match StackRow::find(db, stack)? {
                Some(row) if row.head.serial != serial => return Ok(None),
                Some(row) => row,
                None => StackRow::insert(db, stack)?,
            };
            row.fence += 1;
            row.origin = origin.to_owned();
            row.save(db)?;
            db.execute(
                "INSERT INTO runs VALUES (?, ?, ?)",
                (row.id, row.fence, run),
            )?;
            db.execute(
                "DELETE FROM runs WHERE stack = ? AND fence <= ?",
                (row.id, row.fence - RUNS_KEPT),
            )?;
            Ok(Some(Fence {
                stack: row.id,
                token: row.fence,
            }))
        })
    }

    fn write(&mut self, fence: Fence, head: &Head, edits: &Edits) -> Result<bool> {
        self.writing(|db| {
            let Some(mut row) = StackRow::find_by_fence(db, fence)? else {
                return Ok(false);
            };
            row.edit_entries(db, edits)?;
            row.head = head.clone();
            row.save(db)?;
            Ok(true)
        })
    }

    fn end_run(&mut self, fence: Fence, run: &[u8]) -> Result<()> {
        let sql = "UPDATE runs SET body = ? WHERE stack = ? AND fence = ?";
        self.writing(|db| Ok(db.execute(sql, (run, fence.stack, fence.token)).map(drop)?))
    }

    fn rename(&mut self, fence: Fence, to: &StackKey) -> Result<bool> {
        self.writing(|db| {
            let Some(row) = StackRow::find_by_fence(db, fence)? else {
                return Ok(false);
            };
            if let Some(vacant) = StackRow::find(db, to)? {
                vacant.delete(db)?;
            }
            row.rename(db, to)?;
            Ok(true)
        })
    }

    fn scrub(&mut self) -> Result<()> {
        const ACTION: &str = "clear old data from";
        let failed = |error| Failure::Sqlite(error).explain(ACTION, &self.place);
        let db = &self.connection;
        db.execute_batch("PRAGMA temp_store = MEMORY; VACUUM")
            .map_err(failed)?;
        let is_blocked: bool = db
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
            .map_err(failed)?;
        if is_blocked {
            let reason = "another process is reading it";
            return Err(Error::unavailable(ACTION, &self.place, reason));
        }
        Ok(())
    }

    fn is_remote(&self) -> bool {
        false
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.ino())
}

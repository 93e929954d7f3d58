//! The rows of `stacks` and `entries`. SQLite does not notice a changed byte, so each has a
//! checksum.

use rusqlite::{Connection, Row, params};

use super::failure::Failure;
use crate::backend::{Fence, Head, StackKey, Visit};
use crate::entry::Edits;

macro_rules! stack_columns {
    () => {
        "id, name, environment, lineage, serial, key_id, fence, origin, entries, checksum"
    };
}

pub(super) struct StackRow {
    pub(super) id: i64,
    pub(super) key: StackKey,
    pub(super) head: Head,
    pub(super) fence: i64,
    pub(super) origin: String,
    entries: i64,
}

impl StackRow {
    /// Checks every row and the index, since damage to any of them could make a state look absent.
    pub(super) fn find(db: &Connection, key: &StackKey) -> Result<Option<Self>, Failure> {
        let integrity: String =
            db.query_row("PRAGMA integrity_check(stacks)", [], |row| row.get(0))?;
        if integrity != "ok" {
            return Err(Failure::Damage("its list of stacks is broken".into()));
        }
        let mut statement = db.prepare(concat!("SELECT ", stack_columns!(), " FROM stacks"))?;
        let all: Vec<_> = statement
            .query_and_then([], Self::read)?
            .collect::<Result<_, _>>()?;
        Ok(all.into_iter().find(|stack| stack.key == *key))
    }

    /// Returns `None` if the fence is stale.
    pub(super) fn find_by_fence(db: &Connection, fence: Fence) -> Result<Option<Self>, Failure> {
        let sql = concat!(
            "SELECT ",
            stack_columns!(),
            " FROM stacks WHERE id = ? AND fence = ?"
        );
        db.prepare_cached(sql)?
            .query_and_then((fence.stack, fence.token), Self::read)?
            .next()
            .transpose()
    }

    /// The row is valid only once it is saved.
    pub(super) fn insert(db: &Connection, key: &StackKey) -> rusqlite::Result<Self> {
        db.execute(
            "INSERT INTO stacks (name, environment, checksum) VALUES (?, ?, 0)",
            (&key.name, &key.environment),
        )?;
        let id = db.last_insert_rowid();
        Ok(Self {
            id,
            key: key.clone(),
            head: Head::default(),
            fence: 0,
            origin: String::new(),
            entries: 0,
        })
    }

    /// Leaves the name alone, which spares its index on every commit.
    pub(super) fn save(&self, db: &Connection) -> rusqlite::Result<()> {
        let sql = "UPDATE stacks SET (lineage, serial, key_id, fence, origin, entries, checksum)
                   = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?";
        let Head {
            lineage,
            serial,
            key_id,
        } = &self.head;
        let row = (
            lineage,
            serial,
            key_id,
            self.fence,
            &self.origin,
            self.entries,
            self.checksum(),
            self.id,
        );
        db.prepare_cached(sql)?.execute(row).map(drop)
    }

    pub(super) fn rename(mut self, db: &Connection, key: &StackKey) -> rusqlite::Result<()> {
        db.execute(
            "UPDATE stacks SET name = ?, environment = ? WHERE id = ?",
            (&key.name, &key.environment, self.id),
        )?;
        self.key = key.clone();
        self.save(db)
    }

    pub(super) fn delete(self, db: &Connection) -> rusqlite::Result<()> {
        db.execute("DELETE FROM entries WHERE stack = ?", [self.id])?;
        db.execute("DELETE FROM runs WHERE stack = ?", [self.id])?;
        db.execute("DELETE FROM stacks WHERE id = ?", [self.id])
            .map(drop)
    }

    pub(super) fn visit_entries(&self, db: &Connection, visit: Visit<'_>) -> Result<(), Failure> {
        let mut statement =
            db.prepare("SELECT key, checksum, body FROM entries WHERE stack = ?")?;
        let mut rows = statement.query([self.id])?;
        let mut count = 0;
        while let Some(row) = rows.next()? {
            match (
                row.get_ref(0)?.as_str(),
                row.get_ref(1)?.as_i64(),
                row.get_ref(2)?.as_blob(),
            ) {
                (Ok(key), Ok(sum), Ok(body)) if sum == checksum(&[key.as_bytes(), body]) => {
                    visit(key, body)?
                }
                _ => return Err(Failure::Damage("an entry fails its checksum".into())),
            }
            count += 1;
        }
        if count != self.entries {
            return Err(Failure::Damage(format!(
                "it has {count} of {} entries",
                self.entries
            )));
        }
        Ok(())
    }

    pub(super) fn edit_entries(&mut self, db: &Connection, edits: &Edits) -> rusqlite::Result<()> {
        let mut insert = db
            .prepare_cached("INSERT INTO entries VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING")?;
        let mut update = db.prepare_cached(
            "UPDATE entries SET checksum = ?3, body = ?4 WHERE stack = ?1 AND key = ?2",
        )?;
        let mut delete = db.prepare_cached("DELETE FROM entries WHERE stack = ? AND key = ?")?;
        for (key, body) in edits {
            let Some(body) = body else {
                self.entries -= delete.execute((self.id, key))? as i64;
                continue;
            };
            let row = params![self.id, key, checksum(&[key.as_bytes(), body]), body];
            if insert.execute(row)? == 0 {
                update.execute(row)?;
            } else {
                self.entries += 1;
            }
        }
        Ok(())
    }

    fn read(row: &Row<'_>) -> Result<Self, Failure> {
        let stack = Self {
            id: row.get(0)?,
            key: StackKey {
                name: row.get(1)?,
                environment: row.get(2)?,
            },
            head: Head {
                lineage: row.get(3)?,
                serial: row.get(4)?,
                key_id: row.get(5)?,
            },
            fence: row.get(6)?,
            origin: row.get(7)?,
            entries: row.get(8)?,
        };
        if stack.checksum() != row.get::<_, i64>(9)? {
            return Err(Failure::Damage("a stack's row fails its checksum".into()));
        }
        Ok(stack)
    }

    fn checksum(&self) -> i64 {
        let numbers = [self.id, self.head.serial, self.entries].map(i64::to_le_bytes);
        let [name, environment, lineage, key_id] = [
            &self.key.name,
            &self.key.environment,
            &self.head.lineage,
            &self.head.key_id,
        ]
        .map(String::as_bytes);
        checksum(&[numbers.as_flattened(), name, environment, lineage, key_id])
    }
}

fn checksum(parts: &[&[u8]]) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    for part in parts {
        hasher.update(part);
        hasher.update(b"\0");
    }
    hasher.finalize().into()
}

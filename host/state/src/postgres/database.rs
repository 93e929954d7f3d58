//! The SQL behind each operation of a backend, and the migration of the schema.

use std::pin::pin;

use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Statement};

use super::server::Server;
use super::session::{Failure, POOLER_ADVICE, Session, describe};
use crate::backend::{Backend, Fence, Head, LeaseLoss, LockAttempt, RUNS_KEPT, StackKey, Visit};
use crate::constants::FORMAT;
use crate::entry::Edits;
use crate::error::{Error, Result};

/// Entry N takes the schema from format N to N + 1. A released entry never changes.
const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("format-1.sql")];
/// The first half of our advisory locks' keys: "Cais" in ASCII. The second is a stack's id, or 0 to
/// migrate.
const LOCK_CLASS: i32 = 0x4361_6973;

const BEGIN_READ: &str =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL search_path = pg_catalog";

const TRY_LOCK: &str = "
    WITH stack AS MATERIALIZED (
        SELECT id, holder FROM caisson.stacks WHERE name = $1 AND environment = $2 FOR NO KEY UPDATE
    ), attempt AS MATERIALIZED (
        SELECT id, holder, pg_try_advisory_lock($3, id) AS locked FROM stack
    ), named AS (
        UPDATE caisson.stacks SET holder = $4 WHERE id = (SELECT id FROM attempt WHERE locked)
    )
    SELECT locked, holder FROM attempt";

const CLAIM: &str = "
    WITH claim AS (
        UPDATE caisson.stacks SET fence = fence + 1, origin = $4
        WHERE name = $1 AND environment = $2 AND serial = $3 RETURNING id, fence
    ), started AS (
        INSERT INTO caisson.runs SELECT id, fence, $5 FROM claim
    ), pruned AS (
        DELETE FROM caisson.runs USING claim WHERE stack = id AND runs.fence <= claim.fence - $6
    )
    SELECT id::bigint, fence FROM claim";

const WRITE: &str = "
    WITH head AS (
        UPDATE caisson.stacks SET lineage = $3, serial = $4, key_id = $5
        WHERE id = $1::bigint AND fence = $2 RETURNING id
    ), removed AS (
        DELETE FROM caisson.entries WHERE stack = (SELECT id FROM head) AND digest = ANY($6)
    ), put AS (
        INSERT INTO caisson.entries SELECT * FROM head, unnest($7::bytea[], $8::text[], $9::bytea[])
        ON CONFLICT (stack, digest) DO UPDATE SET body = excluded.body
    )
    SELECT FROM head";

type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(crate) struct Postgres {
    /// This is prepared at the first write. It is declared first, so that it is closed before the
    /// session.
    write: Option<Statement>,
    session: Session,
}

impl Postgres {
    pub(crate) fn reader(server: &Server, place: &str) -> Result<Option<Self>> {
        let reader = Self {
            write: None,
            session: Session::for_reading(server, place)?,
        };
        let format = reader.read(async |client| format_of(client, place).await)?;
        if format == 0 {
            return Ok(None);
        }
        Ok(Some(reader))
    }

    pub(crate) fn writer(server: &Server, place: &str, lease_loss: &LeaseLoss) -> Result<Self> {
        let session = Session::for_writing(server, place, lease_loss)?;
        session.run("set up", async |client| migrate(client, place).await)?;
        Ok(Self {
            write: None,
            session,
        })
    }

    fn read<T>(&self, work: impl AsyncFnOnce(&Client) -> Result<T, Failure>) -> Result<T> {
        self.transaction("read", BEGIN_READ, work)
    }

    fn transaction<T>(
        &self,
        action: &'static str,
        begin: &str,
        work: impl AsyncFnOnce(&Client) -> Result<T, Failure>,
    ) -> Result<T> {
        self.session.run(action, async |client| {
            match client.batch_execute(begin).await {
                // PgBouncer gives this code to all of its own errors, so the cause is likely but
                // not certain.
                Err(error)
                    if !self.session.is_writer()
                        && error.code() == Some(&SqlState::PROTOCOL_VIOLATION) =>
                {
                    let reason = format!(
                        "{}. If a pooler allows no transactions, {POOLER_ADVICE}",
                        describe(&error)
                    );
                    return Err(Error::unavailable(action, &self.session.place, reason).into());
                }
                begun => begun?,
            }
            let result = work(client).await;
            let end = client
                .batch_execute(if result.is_ok() { "COMMIT" } else { "ROLLBACK" })
                .await;
            result.and_then(|value| Ok(end.map(|()| value)?))
        })
    }
}

impl Backend for Postgres {
    fn head(&mut self, stack: &StackKey) -> Result<Head> {
        self.read(async |client| Ok(find(client, stack).await?.unwrap_or_default().1))
    }

    fn load(&mut self, stack: &StackKey, visit: Visit<'_>) -> Result<Head> {
        self.read(async |client| {
            let Some((id, head)) = find(client, stack).await? else {
                return Ok(Head::default());
            };
            let sql = "SELECT key, body FROM caisson.entries WHERE stack = $1";
            let mut rows = pin!(client.query_typed_raw(sql, [(id, Type::INT4)]).await?);
            while let Some(row) = rows.try_next().await? {
                visit(row.try_get(0)?, row.try_get(1)?)?;
            }
            Ok(head)
        })
    }

    fn other_name(&mut self, stack: &StackKey, origin: Option<&str>) -> Result<Option<String>> {
        let sql = "SELECT name FROM caisson.stacks WHERE name <> $1 AND environment = $2
                   AND origin = coalesce($3, origin)
                   AND EXISTS (SELECT FROM caisson.entries
                               WHERE stack = id AND key ~ '^(record|intent):')
                   LIMIT 1";
        self.read(async |client| {
            let StackKey { name, environment } = stack;
            let row = client
                .query_typed_opt(
                    sql,
                    &[
                        (name, Type::TEXT),
                        (environment, Type::TEXT),
                        (&origin, Type::TEXT),
                    ],
                )
                .await?;
            Ok(row.map(|row| row.try_get(0)).transpose()?)
        })
    }

    fn runs(&mut self, stack: &StackKey, limit: i64) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT body FROM caisson.runs JOIN caisson.stacks ON stack = id
                   WHERE name = $1 AND environment = $2 ORDER BY runs.fence DESC LIMIT $3";
        self.read(async |client| {
            let StackKey { name, environment } = stack;
            let rows = client
                .query_typed(
                    sql,
                    &[
                        (name, Type::TEXT),
                        (environment, Type::TEXT),
                        (&limit, Type::INT8),
                    ],
                )
                .await?;
            Ok(rows
                .iter()
                .map(|row| row.try_get(0))
                .collect::<Result<_, _>>()?)
        })
    }

    fn try_lock(&mut self, stack: &StackKey, holder: &[u8]) -> Result<LockAttempt> {
        // Looking first spares the id sequence.
        let register = "INSERT INTO caisson.stacks (name, environment) SELECT $1, $2
                        WHERE NOT EXISTS (SELECT FROM caisson.stacks
                                          WHERE name = $1 AND environment = $2)
                        ON CONFLICT DO NOTHING";
        self.session.run("write", async |client| {
            client
                .execute(register, &[&stack.name, &stack.environment])
                .await?;
            let parameters: Parameters = &[&stack.name, &stack.environment, &LOCK_CLASS, &holder];
            let Some(row) = client.query_opt(TRY_LOCK, parameters).await? else {
                return Ok(LockAttempt::Held(Vec::new()));
            };
            if row.try_get("locked")? {
                return Ok(LockAttempt::Locked);
            }
            Ok(LockAttempt::Held(row.try_get("holder")?))
        })
    }

    fn claim(
        &mut self,
        stack: &StackKey,
        serial: i64,
        origin: &str,
        run: &[u8],
    ) -> Result<Option<Fence>> {
        self.session.run("write", async |client| {
            let StackKey { name, environment } = stack;
            let parameters: Parameters = &[name, environment, &serial, &origin, &run, &RUNS_KEPT];
            let Some(row) = client.query_opt(CLAIM, parameters).await? else {
                return Ok(None);
            };
            Ok(Some(Fence {
                stack: row.try_get(0)?,
                token: row.try_get(1)?,
            }))
        })
    }

    fn write(&mut self, fence: Fence, head: &Head, edits: &Edits) -> Result<bool> {
        // Entries are filed under the digests of their keys, as a key may be too long for an index.
        let mut removed = Vec::new();
        let mut digests = Vec::new();
        let mut keys = Vec::new();
        let mut bodies = Vec::new();
        for (key, body) in edits {
            let digest = Sha256::digest(key).to_vec();
            let Some(body) = body else {
                removed.push(digest);
                continue;
            };
            digests.push(digest);
            keys.push(key);
            bodies.push(body);
        }
        let Head {
            lineage,
            serial,
            key_id,
        } = head;
        self.session.run("write", async |client| {
            let statement = match &self.write {
                Some(statement) => statement,
                None => self.write.insert(client.prepare(WRITE).await?),
            };
            let Fence { stack, token } = &fence;
            let found = client
                .query_opt(
                    statement,
                    &[
                        stack, token, lineage, serial, key_id, &removed, &digests, &keys, &bodies,
                    ],
                )
                .await?;
            Ok(found.is_some())
        })
    }

    fn end_run(&mut self, fence: Fence, run: &[u8]) -> Result<()> {
        let sql = "UPDATE caisson.runs SET body = $1 WHERE stack = $2::bigint AND fence = $3";
        self.session.run("write", async |client| {
            Ok(client
                .execute(sql, &[&run, &fence.stack, &fence.token])
                .await
                .map(drop)?)
        })
    }

    fn rename(&mut self, fence: Fence, to: &StackKey) -> Result<bool> {
        self.transaction("write", "BEGIN", async |client| {
            let check =
                "SELECT FROM caisson.stacks WHERE id = $1::bigint AND fence = $2 FOR UPDATE";
            if client
                .query_opt(check, &[&fence.stack, &fence.token])
                .await?
                .is_none()
            {
                return Ok(false);
            }
            let vacate = "DELETE FROM caisson.stacks WHERE name = $1 AND environment = $2";
            client.execute(vacate, &[&to.name, &to.environment]).await?;
            let rename =
                "UPDATE caisson.stacks SET name = $1, environment = $2 WHERE id = $3::bigint";
            client
                .execute(rename, &[&to.name, &to.environment, &fence.stack])
                .await?;
            Ok(true)
        })
    }

    fn scrub(&mut self) -> Result<()> {
        self.session.run("clear old data from", async |client| {
            Ok(client.batch_execute("VACUUM FULL caisson.entries").await?)
        })
    }

    fn is_remote(&self) -> bool {
        true
    }
}

async fn find(client: &Client, stack: &StackKey) -> Result<Option<(i32, Head)>, Failure> {
    let sql = "SELECT id, lineage, serial, key_id FROM caisson.stacks
               WHERE name = $1 AND environment = $2";
    let row = client
        .query_typed_opt(
            sql,
            &[(&stack.name, Type::TEXT), (&stack.environment, Type::TEXT)],
        )
        .await?;
    let Some(row) = row else { return Ok(None) };
    Ok(Some((
        row.try_get(0)?,
        Head {
            lineage: row.try_get(1)?,
            serial: row.try_get(2)?,
            key_id: row.try_get(3)?,
        },
    )))
}

/// Returns the schema's format number, which is zero before the first migration.
async fn format_of(client: &Client, place: &str) -> Result<usize, Failure> {
    let has_table = client
        .query_typed_one("SELECT to_regclass('caisson.format') IS NOT NULL", &[])
        .await?;
    if !has_table.try_get::<_, bool>(0)? {
        return Ok(0);
    }
    let rows = client
        .query_typed("SELECT number FROM caisson.format", &[])
        .await?;
    let numbers = rows
        .iter()
        .map(|row| row.try_get(0))
        .collect::<Result<Vec<i32>, _>>()?;
    match numbers[..] {
        [found @ (1..)] if found.unsigned_abs() <= FORMAT => Ok(found as usize),
        [found @ (1..)] => Err(Error::NewerFormat {
            place: place.into(),
            found: found.unsigned_abs().into(),
        }
        .into()),
        _ => Err(Error::damaged(place, "its format number is missing").into()),
    }
}

/// On failure the caller drops the session, and with it the lock.
async fn migrate(client: &Client, place: &str) -> Result<(), Failure> {
    if format_of(client, place).await? == MIGRATIONS.len() {
        return Ok(());
    }
    client
        .execute("SELECT pg_advisory_lock($1, 0)", &[&LOCK_CLASS])
        .await?;
    let steps = &MIGRATIONS[format_of(client, place).await?..];
    if !steps.is_empty() {
        // `IF NOT EXISTS` would need the right to make schemas even where an administrator has made
        // this one.
        let has_schema = client
            .query_one_scalar("SELECT to_regnamespace('caisson') IS NOT NULL", &[])
            .await?;
        let schema = if has_schema {
            ""
        } else {
            "CREATE SCHEMA caisson;"
        };
        // The statements of one batch are one transaction.
        client
            .batch_execute(&format!(
                "{schema}{} UPDATE caisson.format SET number = {FORMAT}",
                steps.concat()
            ))
            .await?;
    }
    client
        .execute("SELECT pg_advisory_unlock($1, 0)", &[&LOCK_CLASS])
        .await?;
    Ok(())
}

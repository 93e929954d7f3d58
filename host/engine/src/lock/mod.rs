//! Freezes a stack for a migration, and undoes exactly what the freeze changed.
//!
//! Each command commits its phase and every step before a driver changes anything. Steps are safe
//! to repeat, so running the command again finishes one that was killed.

pub(crate) mod report;
mod retention;

use std::sync::Arc;

use caisson_model::state::{Change, Lock, LockPhase, Record};
use caisson_model::{Address, Diagnostic};
use report::{LockOutcome, LockReport};
use retention::{Direction, Failures};

use crate::resolve::Resolver;
use crate::session::Session;
use crate::{Context, Error, Machine, drift};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LockOptions {
    /// Whom a blocked apply names.
    pub who: String,
    pub reason: Option<String>,
    /// Go on whatever the drift check finds.
    pub force: bool,
}

/// The snapshot must be read under the lease.
pub fn lock(context: Context, options: LockOptions) -> Machine<Result<LockReport, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        let held = session.state.borrow().lock.clone();
        let mut report = LockReport::new(LockOutcome::Locked);
        let (resolver, lock) = match held {
            Some(lock) if lock.phase == LockPhase::Locked => {
                return Ok(LockReport::new(LockOutcome::AlreadyLocked).describing(&lock));
            }
            Some(lock) if lock.phase == LockPhase::RollingBack => {
                let error = Diagnostic::error("the rollback of an earlier lock was cut short");
                return Err(Error::Invalid(vec![
                    error.help("finish it with `caisson lock --rollback`"),
                ]));
            }
            Some(lock) => (drift::resolve(&session).await?, lock),
            None => {
                let (resolver, found) = drift::check(&session).await?;
                let mut causes = found.causes();
                causes.extend(found.partial_stacks.iter().map(ToString::to_string));
                if !report.admit(found, causes, options.force) {
                    return Ok(report);
                }
                let lock = begin(&resolver, options, &mut report).await?;
                (resolver, lock)
            }
        };
        let failures = retention::carry_out(&resolver, &lock, Direction::Retain).await?;
        fail_on(
            failures,
            "the stack is partly locked: run `caisson lock` again, or undo it with `--rollback`",
        )?;
        let lock = Lock {
            phase: LockPhase::Locked,
            ..lock
        };
        commit(&session, Vec::new(), Some(&lock)).await?;
        Ok(report.describing(&lock))
    })
}

/// Only `force` counts among the options. The snapshot must be read under the lease.
pub fn rollback(context: Context, options: LockOptions) -> Machine<Result<LockReport, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        let Some(lock) = session.state.borrow().lock.clone() else {
            return Ok(LockReport::new(LockOutcome::NotLocked));
        };
        let mut report = LockReport::new(LockOutcome::RolledBack).describing(&lock);
        // Once begun, a rollback is past its check: what it has undone so far would read as drift.
        let is_resumed = lock.phase == LockPhase::RollingBack;
        let resolver = if is_resumed {
            drift::resolve(&session).await?
        } else {
            let (resolver, found) = drift::check(&session).await?;
            let causes = found.causes();
            if !report.admit(found, causes, options.force) {
                return Ok(report);
            }
            // A missing write login must not use up the check.
            if !options.force {
                fail_on(
                    retention::unreachable(&resolver, &lock).await,
                    "nothing was changed",
                )?;
            }
            commit(
                &session,
                Vec::new(),
                Some(&Lock {
                    phase: LockPhase::RollingBack,
                    ..lock.clone()
                }),
            )
            .await?;
            resolver
        };
        let failures = retention::carry_out(&resolver, &lock, Direction::Release).await?;
        // Giving up loses the record of what to undo, so one `--force` cannot both skip the check
        // and do that.
        if is_resumed && options.force {
            failures
                .into_iter()
                .for_each(|(address, error)| report.give_up(&address, error));
        } else {
            fail_on(
                failures,
                "the stack is still locked: run this again, with `--force` to leave these as they \
                 are",
            )?;
        }
        commit(&session, set_retain(&session, &lock.retained, false), None).await?;
        Ok(report)
    })
}

/// Works out every change, and commits them as the lock's intent.
async fn begin(
    resolver: &Resolver<'_>,
    options: LockOptions,
    report: &mut LockReport,
) -> Result<Lock, Error> {
    let session = resolver.session;
    let records: Vec<_> = session
        .state
        .borrow()
        .records
        .values()
        .filter(|each| each.key.deposed.is_none())
        .cloned()
        .collect();
    let (mut retained, mut trees) = (Vec::new(), Vec::new());
    for record in &records {
        let address = &record.key.address;
        let driver = resolver.driver(&record.driver).ready(&record.driver);
        let known = driver.and_then(|driver| {
            Ok((
                driver.kind_of(record).map_err(|error| error.to_string())?,
                driver,
            ))
        });
        match &known {
            Ok((_, driver)) => {
                trees.extend(driver.code.loaded.abilities.retention.then_some(&**record))
            }
            Err(error) => report.warnings.push(Diagnostic::warning(format!(
                "`{address}` is taken to be stateful, and nothing inside it is retained: {error}"
            ))),
        }
        if !record.settings.retain && known.map_or(true, |(kind, _)| kind.described.stateful) {
            retained.push(address.clone());
        }
    }
    let (steps, failures) = retention::plan(resolver, trees).await?;
    fail_on(failures, "nothing was changed")?;
    let LockOptions { who, reason, .. } = options;
    let lock = Lock {
        phase: LockPhase::Locking,
        who,
        since_ms: session.io.now_ms(),
        reason,
        retained,
        steps,
    };
    commit(
        session,
        set_retain(session, &lock.retained, true),
        Some(&lock),
    )
    .await?;
    Ok(lock)
}

/// A record that was forgotten under the lock is passed over.
fn set_retain(session: &Session, addresses: &[Address], retain: bool) -> Vec<Change> {
    let state = session.state.borrow();
    let change = |record: &Arc<Record>| {
        let mut record = Record::clone(record);
        record.settings.retain = retain;
        Change::PutRecord(record.into())
    };
    addresses
        .iter()
        .filter_map(|address| state.current(address))
        .map(change)
        .collect()
}

async fn commit(
    session: &Session,
    mut changes: Vec<Change>,
    lock: Option<&Lock>,
) -> Result<(), Error> {
    changes.push(Change::SetLock(lock.cloned().map(Box::new)));
    session.commit(changes, None).await.map_err(Error::Fatal)
}

fn fail_on(failures: Failures, help: &str) -> Result<(), Error> {
    let mut errors: Vec<_> = failures
        .into_iter()
        .map(|(_, error)| Diagnostic::error(error))
        .collect();
    let Some(last) = errors.last_mut() else {
        return Ok(());
    };
    last.help = Some(help.to_owned());
    Err(Error::Invalid(errors))
}

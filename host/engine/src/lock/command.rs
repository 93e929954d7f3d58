//! The `lock` command and its rollback.

use std::rc::Rc;
use std::sync::Arc;

use caisson_model::records::{Change, Lock, LockPhase, Record};
use caisson_model::{Address, Diagnostic};

use super::report::{LockOutcome, LockReport};
use super::retention::{Direction, Failure, carry_out_steps, check_write_logins, plan_steps};
use crate::context::Context;
use crate::drift::command::{check_drift, resolve_as_for_drift};
use crate::drivers::client::Client;
use crate::protocol::machine::Machine;
use crate::reports::error::Error;
use crate::resolve::graph::Graph;
use crate::session::{Connectivity, Session};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LockOptions {
    /// An apply that the lock refuses names this person.
    pub who: String,
    pub reason: Option<String>,
    /// The command goes on whatever the drift check finds.
    pub force: bool,
}

/// Freezes the stack for a migration. The snapshot must be read under the lease.
pub fn lock(context: Context, options: LockOptions) -> Machine<Result<LockReport, Error>> {
    Machine::new(|io| async move {
        run_lock(&Session::new(io, context, Connectivity::Online), options).await
    })
}

/// Undoes what the lock changed, and lifts it. Only `force` counts among the options. The snapshot
/// must be read under the lease.
pub fn rollback(context: Context, options: LockOptions) -> Machine<Result<LockReport, Error>> {
    Machine::new(|io| async move {
        run_rollback(
            &Session::new(io, context, Connectivity::Online),
            options.force,
        )
        .await
    })
}

async fn run_lock(session: &Rc<Session>, options: LockOptions) -> Result<LockReport, Error> {
    let mut report = LockReport::new(LockOutcome::Locked);
    let existing_lock = session.state().lock.clone();
    let (graph, mut lock) = match existing_lock {
        Some(lock) => match lock.phase {
            LockPhase::Locked => {
                return Ok(LockReport::new(LockOutcome::AlreadyLocked).describing(&lock));
            }
            LockPhase::RollingBack => {
                let error = Diagnostic::error("the rollback of an earlier lock was cut short");
                return Err(Error::Invalid(vec![
                    error.help("finish it with `caisson lock --rollback`"),
                ]));
            }
            LockPhase::Locking => (resolve_as_for_drift(session).await?, lock),
        },
        None => {
            let (graph, drift) = check_drift(session).await?;
            let mut causes = drift.causes();
            causes.extend(drift.partial_stacks.iter().map(ToString::to_string));
            if !report.admit(drift, causes, options.force) {
                return Ok(report);
            }
            let lock = begin_lock(session, &graph, options, &mut report).await?;
            (graph, lock)
        }
    };

    let failures = carry_out_steps(session, &graph, &lock, Direction::Retain).await?;
    fail_on_any(
        failures,
        "the stack is partly locked: run `caisson lock` again, or undo it with `--rollback`",
    )?;
    lock.phase = LockPhase::Locked;
    commit_lock(session, Vec::new(), Some(&lock)).await?;
    Ok(report.describing(&lock))
}

async fn run_rollback(session: &Rc<Session>, force: bool) -> Result<LockReport, Error> {
    let Some(mut lock) = session.state().lock.clone() else {
        return Ok(LockReport::new(LockOutcome::NotLocked));
    };
    let mut report = LockReport::new(LockOutcome::RolledBack).describing(&lock);

    // Once begun, a rollback is past its check, since what it has undone so far would read as
    // drift.
    let is_resumed = lock.phase == LockPhase::RollingBack;
    let graph = if is_resumed {
        resolve_as_for_drift(session).await?
    } else {
        let (graph, drift) = check_drift(session).await?;
        let causes = drift.causes();
        if !report.admit(drift, causes, force) {
            return Ok(report);
        }
        // A missing write login must not use up the check.
        if !force {
            fail_on_any(
                check_write_logins(session, &graph, &lock).await,
                "nothing was changed",
            )?;
        }
        lock.phase = LockPhase::RollingBack;
        commit_lock(session, Vec::new(), Some(&lock)).await?;
        graph
    };

    let failures = carry_out_steps(session, &graph, &lock, Direction::Release).await?;
    // Giving up loses the record of what to undo, so one `--force` cannot both skip the check and
    // do that.
    if is_resumed && force {
        for failure in failures {
            report.give_up(&failure.address, failure.message);
        }
    } else {
        fail_on_any(
            failures,
            "the stack is still locked: run this again, with `--force` to leave these as they are",
        )?;
    }
    commit_lock(session, set_retain(session, &lock.retained, false), None).await?;
    Ok(report)
}

/// Works out every change, and commits the list as the lock's intent.
async fn begin_lock(
    session: &Session,
    graph: &Graph,
    options: LockOptions,
    report: &mut LockReport,
) -> Result<Lock, Error> {
    let records: Vec<_> = session
        .state()
        .records
        .values()
        .filter(|record| !record.key.is_deposed())
        .cloned()
        .collect();
    let mut retained = Vec::new();
    let mut with_inner_stacks = Vec::new();
    for record in &records {
        let address = record.address();
        let is_stateful = match unopened_client(graph, record).await {
            Ok(client) => {
                if client.driver.code.loaded.abilities.retention {
                    with_inner_stacks.push(&**record);
                }
                client.description().stateful
            }
            Err(error) => {
                let warning = format!(
                    "`{address}` is taken to be stateful, and nothing inside it is retained: \
                     {error}"
                );
                report.warnings.push(Diagnostic::warning(warning));
                true
            }
        };
        if is_stateful && !record.settings.retain {
            retained.push(address.clone());
        }
    }

    let (steps, failures) = plan_steps(session, graph, &with_inner_stacks).await?;
    fail_on_any(failures, "nothing was changed")?;
    let lock = Lock {
        phase: LockPhase::Locking,
        who: options.who,
        since_ms: session.io.now_ms(),
        reason: options.reason,
        retained,
        steps,
    };
    commit_lock(
        session,
        set_retain(session, &lock.retained, true),
        Some(&lock),
    )
    .await?;
    Ok(lock)
}

/// Whether a type is stateful can be told without reaching its target.
async fn unopened_client(graph: &Graph, record: &Record) -> Result<Client, String> {
    let driver = graph.driver(&record.driver)?;
    Client::for_record(&driver, record)
        .await
        .map_err(|error| error.to_string())
}

/// A record that was forgotten under the lock is passed over.
fn set_retain(session: &Session, addresses: &[Address], retain: bool) -> Vec<Change> {
    let mut changes = Vec::new();
    for address in addresses {
        if let Some(record) = session.current_record(address) {
            let mut record = Record::clone(&record);
            record.settings.retain = retain;
            changes.push(Change::PutRecord(Arc::new(record)));
        }
    }
    changes
}

async fn commit_lock(
    session: &Session,
    mut changes: Vec<Change>,
    lock: Option<&Lock>,
) -> Result<(), Error> {
    changes.push(Change::SetLock(lock.cloned().map(Box::new)));
    session.commit(changes).await.map_err(Error::Fatal)
}

/// The help goes once, under the last of the failures.
fn fail_on_any(failures: Vec<Failure>, help: &str) -> Result<(), Error> {
    let mut errors: Vec<_> = failures
        .into_iter()
        .map(|failure| Diagnostic::error(failure.message))
        .collect();
    let Some(last) = errors.last_mut() else {
        return Ok(());
    };
    last.help = Some(help.to_owned());
    Err(Error::Invalid(errors))
}

//! What drivers do for a lock inside resources that are themselves trees of stacks.

use std::collections::BTreeMap;

use caisson_model::Address;
use caisson_model::driver::{Call, Object, Progress, Reply, RetentionStep};
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Lock, Record};
use futures_util::future::join_all;

use crate::Error;
use crate::drift::reach;
use crate::drivers::{Driver, Kind, poll_delay_ms};
use crate::machine::MISMATCH;
use crate::resolve::Resolver;
use crate::session::Session;

/// For one resource, unless it has a `timeout`.
const DEADLINE_MS: u64 = 3_600_000;

/// Resources, each with a line that names it and says what went wrong.
pub(super) type Failures = Vec<(Address, String)>;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Retain,
    Release,
}

impl Direction {
    fn failure(self, address: &Address, error: &str) -> (Address, String) {
        let what = match self {
            Self::Retain => "retain what is",
            Self::Release => "undo the lock",
        };
        (
            address.clone(),
            format!("cannot {what} inside `{address}`: {error}"),
        )
    }
}

/// The steps of each record that has any, and a line for each record whose steps could not be had.
pub(super) async fn plan(
    resolver: &Resolver<'_>,
    records: Vec<&Record>,
) -> Result<(BTreeMap<Address, Vec<RetentionStep>>, Failures), Error> {
    let planned = join_all(records.iter().map(|record| steps_of(resolver, record))).await;
    let (mut all, mut failures) = (BTreeMap::new(), Vec::new());
    for (address, planned) in records
        .iter()
        .map(|record| &record.key.address)
        .zip(planned)
    {
        match planned {
            Ok(steps) => all.extend((!steps.is_empty()).then(|| (address.clone(), steps))),
            Err(error) => failures.push((
                address.clone(),
                format!("cannot tell what to retain inside `{address}`: {error}"),
            )),
        }
    }
    if resolver.session.io.is_interrupted() {
        Err(Error::Interrupted)
    } else {
        Ok((all, failures))
    }
}

async fn steps_of(resolver: &Resolver<'_>, record: &Record) -> Result<Vec<RetentionStep>, String> {
    let (driver, kind) = reach(resolver, record, Rights::Probe).await?;
    let call = || Call::PlanRetention {
        type_name: kind.name(),
        prior: record.prior(),
    };
    let Reply::RetentionSteps(mut steps) = driver
        .call(Rights::Probe, call)
        .await
        .map_err(|error| error.message)?
    else {
        return Err(MISMATCH.to_owned());
    };
    if !steps.is_empty() {
        // A missing write login should stop the lock before it is recorded.
        reach(resolver, record, Rights::Write).await?;
    }
    steps
        .iter_mut()
        .for_each(|step| step.summary = resolver.session.secrets.scrub(&step.summary));
    Ok(steps)
}

/// The resources whose steps cannot be undone, as their driver does not open for writing.
pub(super) async fn unreachable(resolver: &Resolver<'_>, lock: &Lock) -> Failures {
    let one = async |address: &Address| {
        let record = resolver.session.state.borrow().current(address)?.clone();
        let error = reach(resolver, &record, Rights::Write).await.err()?;
        Some(Direction::Release.failure(address, &error))
    };
    join_all(lock.steps.keys().map(one))
        .await
        .into_iter()
        .flatten()
        .collect()
}

/// Makes or undoes all of the lock's steps. Gives a line for each resource where that failed.
pub(super) async fn carry_out(
    resolver: &Resolver<'_>,
    lock: &Lock,
    direction: Direction,
) -> Result<Failures, Error> {
    let one = async |(address, steps): (&Address, &Vec<RetentionStep>)| {
        // A record that was forgotten under the lock is no longer ours to change.
        let record = resolver.session.state.borrow().current(address)?.clone();
        let error = change(resolver, &record, steps, direction).await.err()?;
        Some(direction.failure(address, &error))
    };
    let failures: Vec<_> = join_all(lock.steps.iter().map(one))
        .await
        .into_iter()
        .flatten()
        .collect();
    if !failures.is_empty() && resolver.session.io.is_interrupted() {
        Err(Error::Interrupted)
    } else {
        Ok(failures)
    }
}

async fn change(
    resolver: &Resolver<'_>,
    record: &Record,
    steps: &[RetentionStep],
    direction: Direction,
) -> Result<(), String> {
    let session = resolver.session;
    let (driver, kind) = reach(resolver, record, Rights::Write).await?;
    let (type_name, prior, steps, token) =
        (kind.name(), record.prior(), steps.to_vec(), session.token());
    let first = match direction {
        Direction::Retain => Call::Retain {
            type_name,
            prior,
            steps,
            token,
        },
        Direction::Release => Call::Release {
            type_name,
            prior,
            steps,
            token,
        },
    };
    let (object, notes) = finish(session, &driver, record, first).await?;
    if !notes.is_empty() && driver.code.loaded.abilities.finalize {
        driver
            .call(Rights::Write, || Call::Finalize {
                notes: notes.clone(),
            })
            .await
            .map_err(|error| error.message)?;
    }
    let Some(object) = object else { return Ok(()) };
    let updated = updated(&driver, &kind, record, object)?;
    session
        .commit(
            (updated != *record)
                .then(|| Change::PutRecord(updated.into()))
                .into_iter()
                .collect(),
            None,
        )
        .await
}

/// Sends the call, and polls while it is pending.
async fn finish(
    session: &Session,
    driver: &Driver,
    record: &Record,
    mut call: Call,
) -> Result<(Option<Object>, Vec<String>), String> {
    let io = &session.io;
    let deadline_ms = io
        .now_ms()
        .saturating_add(record.settings.timeout_ms.unwrap_or(DEADLINE_MS));
    while !io.is_interrupted() {
        match driver
            .call(Rights::Write, || call.clone())
            .await
            .map_err(|error| error.message)?
        {
            Reply::Progress(Progress::Finished {
                flaw: Some(flaw), ..
            }) => {
                return Err(driver.bad_reply(&flaw).message);
            }
            Reply::Progress(Progress::Finished { object, notes, .. }) => {
                return Ok((object, notes));
            }
            Reply::Progress(Progress::Pending { .. }) if io.now_ms() >= deadline_ms => {
                return Err("it was still under way at the deadline".to_owned());
            }
            Reply::Progress(Progress::Pending {
                operation,
                retry_after_ms,
            }) => {
                call = Call::Poll {
                    type_name: record.type_name.clone(),
                    operation,
                };
                io.pause(poll_delay_ms(retry_after_ms)).await;
            }
            _ => return Err(MISMATCH.to_owned()),
        }
    }
    Err(Error::Interrupted.to_string())
}

/// The record with the outputs and driver data that the change left.
fn updated(
    driver: &Driver,
    kind: &Kind,
    record: &Record,
    mut object: Object,
) -> Result<Record, String> {
    if object.id != record.id {
        return Err(driver.bad_reply("the object's `id` changed").message);
    }
    crate::compare::copy_secret_marks(&record.outputs, &mut object.outputs);
    kind.mark_object(&mut object, &record.config);
    driver
        .check_object(kind, &object)
        .map_err(|error| error.message)?;
    let mut updated = record.clone();
    kind.record_object(&mut updated, object);
    Ok(updated)
}

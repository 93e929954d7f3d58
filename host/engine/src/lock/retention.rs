//! What drivers do for a lock inside resources that are themselves trees of stacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::contract::{Call, Object, Progress, RetentionStep};
use caisson_model::records::{Change, Lock, Record};
use caisson_model::setup::Rights;
use futures_util::future::join_all;

use crate::compare::secret_marks::copy_secret_marks;
use crate::drift::live::client_for;
use crate::drivers::client::Client;
use crate::drivers::marks::mark_object;
use crate::drivers::retries::poll_delay_ms;
use crate::reports::error::Error;
use crate::resolve::graph::Graph;
use crate::session::Session;

/// How long the steps of one resource may take, unless it has a `timeout`.
const DEADLINE_MS: u64 = 3_600_000;

pub(super) struct Failure {
    pub address: Address,
    /// This names the resource too.
    pub message: String,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Retain,
    Release,
}

impl Direction {
    fn failure(self, address: &Address, error: &str) -> Failure {
        let message = match self {
            Self::Retain => format!("cannot retain what is inside `{address}`: {error}"),
            Self::Release => format!("cannot undo the lock inside `{address}`: {error}"),
        };
        Failure {
            address: address.clone(),
            message,
        }
    }
}

/// Returns the steps of each record that has any, and a failure for each whose driver could not
/// tell.
pub(super) async fn plan_steps(
    session: &Session,
    graph: &Graph,
    records: &[&Record],
) -> Result<(BTreeMap<Address, Vec<RetentionStep>>, Vec<Failure>), Error> {
    let results = join_all(records.iter().map(|record| steps_of(graph, record))).await;
    if session.io.is_interrupted() {
        return Err(Error::Interrupted);
    }
    let (mut steps_by_address, mut failures) = (BTreeMap::new(), Vec::new());
    for (record, result) in records.iter().zip(results) {
        let address = record.address().clone();
        match result {
            Ok(steps) if steps.is_empty() => {}
            Ok(steps) => {
                steps_by_address.insert(address, steps);
            }
            Err(error) => {
                let message = format!("cannot tell what to retain inside `{address}`: {error}");
                failures.push(Failure { address, message });
            }
        }
    }
    Ok((steps_by_address, failures))
}

async fn steps_of(graph: &Graph, record: &Record) -> Result<Vec<RetentionStep>, String> {
    let client = client_for(graph, record, Rights::Probe).await?;
    let call = |type_name| Call::PlanRetention {
        type_name,
        prior: record.prior(),
    };
    let mut steps: Vec<RetentionStep> = client
        .call(Rights::Probe, call)
        .await
        .map_err(|error| error.message)?;
    if !steps.is_empty() {
        // A missing write login should stop the lock before it is recorded.
        client_for(graph, record, Rights::Write).await?;
    }
    for step in &mut steps {
        step.summary = client.session().secrets.scrub(&step.summary);
    }
    Ok(steps)
}

/// Returns a failure for each resource whose steps cannot be undone, as its driver does not open
/// for writing.
pub(super) async fn check_write_logins(
    session: &Session,
    graph: &Graph,
    lock: &Lock,
) -> Vec<Failure> {
    let check = async |address: &Address| {
        let record = session.current_record(address)?;
        let error = client_for(graph, &record, Rights::Write).await.err()?;
        Some(Direction::Release.failure(address, &error))
    };
    join_all(lock.steps.keys().map(check))
        .await
        .into_iter()
        .flatten()
        .collect()
}

/// Makes or undoes all of the lock's steps. Returns a failure for each resource where that did not
/// work.
pub(super) async fn carry_out_steps(
    session: &Session,
    graph: &Graph,
    lock: &Lock,
    direction: Direction,
) -> Result<Vec<Failure>, Error> {
    let carry_out = async |(address, steps): (&Address, &Vec<RetentionStep>)| {
        // A record that was forgotten under the lock is no longer ours to change.
        let record = session.current_record(address)?;
        let error = change_resource(graph, &record, steps, direction)
            .await
            .err()?;
        Some(direction.failure(address, &error))
    };
    let failures: Vec<_> = join_all(lock.steps.iter().map(carry_out))
        .await
        .into_iter()
        .flatten()
        .collect();
    if !failures.is_empty() && session.io.is_interrupted() {
        return Err(Error::Interrupted);
    }
    Ok(failures)
}

async fn change_resource(
    graph: &Graph,
    record: &Record,
    steps: &[RetentionStep],
    direction: Direction,
) -> Result<(), String> {
    let client = client_for(graph, record, Rights::Write).await?;
    let (session, driver) = (client.session(), &client.driver);
    let (type_name, prior, steps, token) = (
        record.type_name.clone(),
        record.prior(),
        steps.to_vec(),
        session.new_token(),
    );
    let call = match direction {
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
    let (object, notes) = call_and_poll(&client, record, call).await?;
    if !notes.is_empty() && driver.code.loaded.abilities.finalize {
        let flushed = driver
            .call::<()>(Rights::Write, || Call::Finalize {
                notes: notes.clone(),
            })
            .await;
        flushed.map_err(|error| error.message)?;
    }

    let Some(object) = object else { return Ok(()) };
    let updated = record_with_object(&client, record, object)?;
    if updated == *record {
        return Ok(());
    }
    session
        .commit(vec![Change::PutRecord(Arc::new(updated))])
        .await
}

/// Makes the call, and polls while it is pending. Returns the object and the notes of the last
/// reply.
async fn call_and_poll(
    client: &Client,
    record: &Record,
    mut call: Call,
) -> Result<(Option<Object>, Vec<String>), String> {
    let io = &client.session().io;
    let deadline_ms = io
        .now_ms()
        .saturating_add(record.settings.timeout_ms.unwrap_or(DEADLINE_MS));
    while !io.is_interrupted() {
        match client
            .call(Rights::Write, |_| call.clone())
            .await
            .map_err(|error| error.message)?
        {
            Progress::Finished {
                flaw: Some(flaw), ..
            } => return Err(client.driver.bad_reply(&flaw).message),
            Progress::Finished { object, notes, .. } => return Ok((object, notes)),
            Progress::Pending { .. } if io.now_ms() >= deadline_ms => {
                return Err("it was still under way at the deadline".to_owned());
            }
            Progress::Pending {
                operation,
                retry_after_ms,
            } => {
                call = Call::Poll {
                    type_name: record.type_name.clone(),
                    operation,
                };
                io.pause(poll_delay_ms(retry_after_ms)).await;
            }
        }
    }
    Err(Error::Interrupted.to_string())
}

/// Returns the record with the outputs and the driver data that the change left.
fn record_with_object(
    client: &Client,
    record: &Record,
    mut object: Object,
) -> Result<Record, String> {
    if object.id != record.id {
        return Err(client.driver.bad_reply("the object's `id` changed").message);
    }
    copy_secret_marks(&record.outputs, &mut object.outputs);
    mark_object(client.description(), &mut object, &record.config);
    client
        .check_object(&object)
        .map_err(|error| error.message)?;
    let mut updated = record.clone();
    client.resource_type.record_object(&mut updated, object);
    Ok(updated)
}

//! The end of an apply: flushes the drivers, checks that the objects are as wanted, and tells the
//! hooks.

use std::collections::BTreeMap;

use caisson_model::contract::{Call, DriverError};
use caisson_model::records::{Change, Record};
use caisson_model::setup::Rights;
use caisson_model::{Address, Diagnostic};
use futures_util::stream::{self, StreamExt};

use super::results::{ApplyTotals, ChangedObject};
use crate::compare::changes::shown_changes;
use crate::compare::ignored::keeping_live;
use crate::drivers::client::CONCURRENT_READS;
use crate::drivers::retries::Rereads;
use crate::protocol::request::Request;
use crate::reports::apply::{ActionError, ApplyReport, NotConverged};
use crate::reports::error::Error;
use crate::resolve::graph::{DriverStatus, Graph};
use crate::session::Session;

pub(super) async fn finish_apply(
    session: &Session,
    graph: &Graph,
    totals: &mut ApplyTotals,
) -> Result<(), Error> {
    let report = &mut totals.report;
    if let Err(error) = flush_drivers(session, graph, report).await {
        return Err(finalize_failure(report, error));
    }
    report.not_converged = find_unconverged(session, &totals.changed_objects).await;
    session
        .commit(retire_unused_drivers(session, graph))
        .await
        .map_err(Error::unwritable)?;
    if let Err(error) = session
        .io
        .request(|responder| Request::PlanComplete { responder })
        .await
    {
        return Err(finalize_failure(report, error));
    }
    Ok(())
}

fn finalize_failure(report: &mut ApplyReport, error: String) -> Error {
    let fatal = Error::Fatal(format!("plan finalize: {error}"));
    report
        .errors
        .push(ActionError::new(&"<plan-finalize>", "finalize", error));
    fatal
}

#[derive(Default)]
struct OwedFlush {
    notes: Vec<String>,
    /// These take the notes out of the journal.
    changes: Vec<Change>,
}

/// Gives each driver its notes, which stay in the journal until it has taken them. One driver's
/// failure does not stop the others, and the first is returned.
async fn flush_drivers(
    session: &Session,
    graph: &Graph,
    report: &mut ApplyReport,
) -> Result<(), String> {
    let mut owed: BTreeMap<Address, OwedFlush> = BTreeMap::new();
    for (token, journalled) in &session.state().notes {
        let flush = owed.entry(journalled.driver.clone()).or_default();
        flush.notes.extend_from_slice(&journalled.notes);
        flush.changes.push(Change::ClearNotes(token.clone()));
    }

    let mut first_error = None;
    for (name, OwedFlush { notes, changes }) in owed {
        match graph.driver_status(&name) {
            // A later apply will be able to reach it.
            DriverStatus::Unresolved(_) => continue,
            DriverStatus::Ready(driver) if driver.code.loaded.abilities.finalize => {
                let finalize = || Call::Finalize {
                    notes: notes.clone(),
                };
                if let Err(error) = driver.call::<()>(Rights::Write, finalize).await {
                    first_error.get_or_insert(error.message);
                    continue;
                }
            }
            DriverStatus::Ready(_) | DriverStatus::Gone => {
                report.warnings.push(Diagnostic::warning(format!(
                    "driver `{name}` had changes to flush, but is gone or can no longer do so; \
                     they are dropped"
                )));
            }
        }
        session.commit(changes).await?;
    }
    first_error.map_or(Ok(()), Err)
}

/// Reads every object that the apply changed, and returns those that the next plan would change
/// again.
async fn find_unconverged(
    session: &Session,
    changed: &BTreeMap<Address, ChangedObject>,
) -> Vec<NotConverged> {
    let checks = stream::iter(changed).map(async |(address, changed)| {
        let record = session.current_record(address)?;
        lasting_difference(changed, &record).await
    });
    checks
        .buffered(CONCURRENT_READS)
        .filter_map(std::future::ready)
        .collect()
        .await
}

/// A difference counts only once reads have had time to catch up with the change. After an
/// interrupt, none does.
async fn lasting_difference(changed: &ChangedObject, record: &Record) -> Option<NotConverged> {
    let (client, io) = (&changed.client, &changed.client.session().io);
    let mut rereads = Rereads::new(io.now_ms(), changed.at_ms + client.read_lag_ms());
    while !io.is_interrupted() {
        let difference = match compare_with_record(changed, record).await {
            Ok(difference) => difference?,
            Err(error) => without_fields(record, format!("it could not be read again: {error}")),
        };
        match rereads.next_delay_ms(io.now_ms()) {
            Some(delay_ms) => io.pause(delay_ms).await,
            None => return Some(difference),
        }
    }
    None
}

async fn compare_with_record(
    changed: &ChangedObject,
    record: &Record,
) -> Result<Option<NotConverged>, DriverError> {
    let client = &changed.client;
    let Some(live) = client.refresh(record).await? else {
        if changed.may_vanish {
            return Ok(None);
        }
        return Ok(Some(without_fields(
            record,
            "the object is gone".to_owned(),
        )));
    };
    let config = keeping_live(
        &record.config,
        &live.config,
        &record.settings.ignore_changes,
    );
    let changes = shown_changes(&client.diff(Some(&record.prior_of(live)), &config).await?);
    if changes.is_empty() {
        return Ok(None);
    }
    Ok(Some(NotConverged {
        resource: record.address().clone(),
        changes,
        reason: None,
    }))
}

fn without_fields(record: &Record, reason: String) -> NotConverged {
    NotConverged {
        resource: record.address().clone(),
        changes: Vec::new(),
        reason: Some(reason),
    }
}

/// Returns the changes that remove the drivers which are neither declared nor needed by the state.
fn retire_unused_drivers(session: &Session, graph: &Graph) -> Vec<Change> {
    let state = session.state();
    let mut changes = Vec::new();
    for name in state.drivers.keys() {
        let is_declared = !matches!(graph.driver_status(name), DriverStatus::Gone);
        if !is_declared
            && state
                .recorded_and_intended()
                .all(|record| record.driver != *name)
        {
            changes.push(Change::RemoveDriver(name.clone()));
        }
    }
    changes
}

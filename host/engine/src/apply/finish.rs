//! The end of an apply: flush the drivers, check convergence, and tell the hooks.

use std::collections::BTreeMap;

use caisson_model::driver::{Call, DriverError};
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Record};
use caisson_model::{Address, Diagnostic};
use futures_util::stream::{self, StreamExt};

use super::dispatch::{Changed, Tally};
use crate::compare::keeping_live;
use crate::drivers::{CONCURRENT_READS, Driver, Kind, Looks};
use crate::plan::Round;
use crate::plan::decide::shown;
use crate::resolve::DriverStanding;
use crate::session::Session;
use crate::{ActionError, Error, NotConverged, Request};

pub(super) async fn finish(round: &Round<'_>, tally: &mut Tally) -> Result<(), Error> {
    let session = round.resolver.session;
    let mut flushed = flush(round, tally).await;
    if flushed.is_ok() {
        tally.report.not_converged = check_convergence(session, tally).await;
        session
            .commit(retired_drivers(round), None)
            .await
            .map_err(Error::unwritable)?;
        flushed = session.io.perform(Request::PlanComplete).await;
    }
    flushed.map_err(|error| {
        tally.report.errors.push(ActionError::new(
            &"<plan-finalize>",
            "finalize",
            error.clone(),
        ));
        Error::Fatal(format!("plan finalize: {error}"))
    })
}

/// Gives each driver its notes, which stay in the journal until it has taken them. One failure does
/// not stop the others.
async fn flush(round: &Round<'_>, tally: &mut Tally) -> Result<(), String> {
    let session = round.resolver.session;
    let mut owed: BTreeMap<Address, (Vec<Change>, Vec<String>)> = BTreeMap::new();
    for (token, left) in &session.state.borrow().notes {
        let (clearing, notes) = owed.entry(left.driver.clone()).or_default();
        clearing.push(Change::ClearNotes(token.clone()));
        notes.extend_from_slice(&left.notes);
    }
    let mut result = Ok(());
    for (name, (clearing, notes)) in owed {
        match round.resolver.driver(&name) {
            DriverStanding::Held(_) => continue,
            DriverStanding::Ready(driver) if driver.code.loaded.abilities.finalize => {
                if let Err(error) = driver
                    .call(Rights::Write, || Call::Finalize {
                        notes: notes.clone(),
                    })
                    .await
                {
                    result = result.and(Err(error.message));
                    continue;
                }
            }
            _ => tally.report.warnings.push(Diagnostic::warning(format!(
                "driver `{name}` had changes to flush, but is gone or can no longer do so; they \
                 are dropped"
            ))),
        }
        session.commit(clearing, None).await?;
    }
    result
}

async fn check_convergence(session: &Session, tally: &Tally) -> Vec<NotConverged> {
    let checks = stream::iter(&tally.changed).map(|(address, changed)| async move {
        let record = session.state.borrow().current(address)?.clone();
        let (changes, reason) = match lasting_leftovers(session, changed, &record).await? {
            Ok(Some(changes)) if changes.is_empty() => return None,
            Ok(Some(changes)) => (changes, None),
            Ok(None) => (Vec::new(), Some("the object is gone".to_owned())),
            Err(error) => (
                Vec::new(),
                Some(format!("it could not be read again: {error}")),
            ),
        };
        Some(NotConverged {
            resource: address.clone(),
            changes,
            reason,
        })
    });
    checks
        .buffered(CONCURRENT_READS)
        .filter_map(std::future::ready)
        .collect()
        .await
}

/// A difference counts only once reads have had time to catch up with the change. Nothing after an
/// interrupt.
async fn lasting_leftovers(
    session: &Session,
    Changed {
        driver,
        kind,
        at_ms,
    }: &Changed,
    record: &Record,
) -> Option<Result<Option<Vec<crate::ShownChange>>, DriverError>> {
    let io = &session.io;
    let mut looks = Looks::new(io.now_ms(), at_ms + driver.read_lag_ms(kind));
    while !io.is_interrupted() {
        let result = leftovers(driver, kind, record).await;
        let has_converged = matches!(&result, Ok(Some(changes)) if changes.is_empty());
        match looks.next_delay_ms(io.now_ms()) {
            Some(ms) if !has_converged => io.pause(ms).await,
            _ => return Some(result),
        }
    }
    None
}

async fn leftovers(
    driver: &Driver,
    kind: &Kind,
    record: &Record,
) -> Result<Option<Vec<crate::ShownChange>>, DriverError> {
    let Some(live) = driver.refresh(kind, record).await? else {
        return Ok(None);
    };
    let config = keeping_live(
        &record.config,
        &live.config,
        &record.settings.ignore_changes,
    );
    Ok(Some(shown(
        &driver
            .diff(kind, Some(&record.prior_of(live)), &config)
            .await?,
    )))
}

/// Drivers that are neither declared nor needed by anything in the state.
fn retired_drivers(round: &Round<'_>) -> Vec<Change> {
    let state = round.resolver.session.state.borrow();
    let in_use = |name: &Address| {
        !matches!(round.resolver.driver(name), DriverStanding::Gone)
            || state.records.values().any(|record| record.driver == *name)
            || state
                .intents
                .values()
                .any(|intent| intent.record.driver == *name)
    };
    state
        .drivers
        .keys()
        .filter(|name| !in_use(name))
        .map(|name| Change::RemoveDriver(name.clone()))
        .collect()
}

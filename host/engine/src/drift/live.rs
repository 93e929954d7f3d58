//! Live drift: the objects against their records. It needs only the drivers, so it also covers
//! stacks that do not load.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::Value;
use caisson_model::driver::{Call, FieldChange, Prior, Reply};
use caisson_model::grants::Rights;
use caisson_model::state::Record;
use futures_util::{StreamExt, stream};

use super::change_sets;
use super::expected::Expected;
use super::report::{Alteration, Drift, DriftKind, Findings, Unverifiable};
use crate::compare::{change, keeping_live};
use crate::drivers::{CONCURRENT_READS, Driver, Kind};
use crate::resolve::Resolver;
use crate::session::Session;

pub(super) async fn check(resolver: &Resolver<'_>) -> Findings {
    let mut findings = Findings::default();
    let records: Vec<_> = {
        let state = resolver.session.state.borrow();
        let unsettled: HashSet<_> = state
            .intents
            .values()
            .map(|intent| &intent.record.key.address)
            .collect();
        for address in &unsettled {
            let reason = format!(
                "`{address}`: an apply is changing it, or was cut short; the next apply settles it"
            );
            findings.could_not_check(&address.stack(), reason);
        }
        let current = state
            .records
            .values()
            .filter(|record| record.key.deposed.is_none());
        current
            .filter(|record| !unsettled.contains(&record.key.address))
            .cloned()
            .collect()
    };
    let due = records
        .iter()
        .take_while(|_| !resolver.session.io.is_interrupted());
    let checks = stream::iter(due).map(async |record| {
        let mut found = Findings::default();
        if let Err(error) = check_record(resolver, record, &mut found).await {
            let address = &record.key.address;
            found.could_not_check(&address.stack(), format!("`{address}`: {error}"));
        }
        found
    });
    let mut checks = std::pin::pin!(checks.buffer_unordered(CONCURRENT_READS));
    while let Some(found) = checks.next().await {
        findings.absorb(found);
    }
    findings
}

/// The record's driver and type, if the driver still reaches the system that holds the object.
pub(crate) async fn reach(
    resolver: &Resolver<'_>,
    record: &Record,
    rights: Rights,
) -> Result<(Rc<Driver>, Rc<Kind>), String> {
    let driver = resolver.driver(&record.driver).ready(&record.driver)?;
    let kind = driver.kind_of(record).map_err(|error| error.to_string())?;
    let target = driver.target(rights).await.map_err(|error| error.message)?;
    if target != record.target {
        return Err(format!(
            "it was made in `{}`, but driver `{}` now reaches `{target}`",
            record.target, driver.name
        ));
    }
    Ok((driver, kind))
}

async fn check_record(
    resolver: &Resolver<'_>,
    record: &Arc<Record>,
    findings: &mut Findings,
) -> Result<(), String> {
    let (session, address) = (resolver.session, &record.key.address);
    let drift = |change| Drift::new(address.into(), DriftKind::Live, change, record.full_type());
    let (driver, kind) = reach(resolver, record, Rights::Read).await?;
    let (assumed, live) = driver
        .refresh_for(&kind, record, &record.config)
        .await
        .map_err(|error| error.message)?;
    let Some(object) = live else {
        findings.changes.push(drift(Alteration::Removed));
        findings.checked += 1;
        return Ok(());
    };
    let applied = keeping_live(
        &record.config,
        &object.config,
        &record.settings.ignore_changes,
    );
    let prior = assumed.prior_of(object);
    let difference = driver
        .diff(&kind, Some(&prior), &applied)
        .await
        .map_err(|error| error.message)?;
    findings.checked += 1;
    if !difference.changes.is_empty() {
        // The driver tells how to get back to the record; the report tells how the object left it.
        let fields = difference
            .changes
            .into_iter()
            .map(|FieldChange { path, old, new, .. }| change(path, new, old));
        let link = prior
            .object
            .link
            .as_ref()
            .map(|link| session.secrets.scrub(link));
        findings.changes.push(Drift {
            fields: fields.collect(),
            link,
            ..drift(Alteration::Modified)
        });
    }
    for path in &kind.described.write_only {
        let is_set = record
            .config
            .get(&path.0)
            .is_some_and(|value| *value.bare() != Value::Null);
        if is_set
            && !prior
                .ignored
                .iter()
                .any(|ignored| path.starts_with(ignored))
        {
            findings.unverifiable.push(Unverifiable {
                resource: address.clone(),
                path: path.to_string(),
            });
        }
    }
    if let Some(twin) = Box::pin(find_twin(&driver, &kind, record)).await? {
        let reason = format!(
            "a create with an unknown outcome made a second object, with id {twin}; delete that one"
        );
        findings.changes.push(Drift {
            reason,
            ..drift(Alteration::Added)
        });
    }
    if driver.code.loaded.abilities.change_sets {
        findings.absorb(Box::pin(check_inside(session, &driver, record, prior)).await);
    }
    Ok(())
}

/// The id of a second object, made by an earlier create that the server finished after it had been
/// given up on.
async fn find_twin(driver: &Driver, kind: &Kind, record: &Record) -> Result<Option<Value>, String> {
    let Some(token) = record.doubts().earlier_create else {
        return Ok(None);
    };
    if kind.behaviour.has_repeatable_create {
        return Ok(None);
    }
    match driver.find(kind, &record.config, &token).await {
        Ok(Some(found)) if found.object.id != record.id => Ok(Some(kind.id_field(
            Some(&found.object.id),
            &record.config,
            &found.object.outputs,
        ))),
        Ok(_) => Ok(None),
        Err(error) => Err(format!(
            "a create with an unknown outcome may have made a second object: {error}"
        )),
    }
}

async fn check_inside(
    session: &Session,
    driver: &Driver,
    record: &Record,
    prior: Prior,
) -> Findings {
    let call = async |call: Call| {
        let mut reply = driver
            .call(Rights::Probe, || call.clone())
            .await
            .map_err(|error| error.message)?;
        if let Reply::ChangeSetPage(page) = &mut reply {
            let summaries = page
                .entries
                .iter_mut()
                .flat_map(|entry| &mut entry.causes)
                .map(|cause| &mut cause.summary);
            for text in summaries.chain([&mut page.reason]).chain(&mut page.link) {
                *text = session.secrets.scrub(text);
            }
        }
        Ok(reply)
    };
    let steps = session
        .state
        .borrow()
        .lock
        .as_ref()
        .and_then(|lock| lock.steps.get(&record.key.address).cloned());
    let steps = steps.unwrap_or_default();
    change_sets::check(
        &session.io,
        &call,
        record,
        prior,
        session.token(),
        &Expected::of(&steps),
    )
    .await
}

//! Live drift: how the objects differ from their records. It needs only the drivers, so it also
//! covers the stacks that do not load.

use std::collections::HashSet;
use std::sync::Arc;

use caisson_model::contract::{Call, ChangeSetPage, Prior};
use caisson_model::records::Record;
use caisson_model::setup::Rights;
use caisson_model::{Address, Value};
use futures_util::{StreamExt, stream};

use super::change_sets::{ChangeSetSource, check_change_sets};
use super::expected::Expected;
use super::report::{Alteration, Drift, DriftKind, Findings, Unchecked, Unverifiable};
use crate::compare::changes::shown_change;
use crate::compare::ignored::keeping_live;
use crate::drivers::client::{CONCURRENT_READS, Client};
use crate::drivers::refresh::refresh_for_comparison;
use crate::resolve::graph::Graph;
use crate::session::Session;

/// The objects at the addresses in `may_vanish` have not drifted if they are gone.
pub(super) async fn check_live_objects(
    session: &Session,
    graph: &Graph,
    may_vanish: &HashSet<Address>,
) -> Findings {
    let mut findings = Findings::default();
    let records = records_to_check(session, &mut findings);
    let until_interrupted = records.iter().take_while(|_| !session.io.is_interrupted());
    let checks = stream::iter(until_interrupted).map(async |record| {
        let mut found = Findings::default();
        let address = record.address();
        if let Err(error) = check_record(graph, record, may_vanish, &mut found).await {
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

/// Returns the client for a record, if its driver still reaches the system that holds the object.
pub(crate) async fn client_for(
    graph: &Graph,
    record: &Record,
    rights: Rights,
) -> Result<Client, String> {
    let driver = graph.driver(&record.driver)?;
    let client = Client::for_record(&driver, record)
        .await
        .map_err(|error| error.to_string())?;
    let target = driver.target(rights).await.map_err(|error| error.message)?;
    if *target != record.target {
        return Err(format!(
            "it was made in `{}`, but driver `{}` now reaches `{target}`",
            record.target, driver.name
        ));
    }
    Ok(client)
}

/// An object with an open intent may be in either state, so it cannot be checked.
fn records_to_check(session: &Session, findings: &mut Findings) -> Vec<Arc<Record>> {
    let state = session.state();
    let unsettled: HashSet<_> = state
        .intents
        .values()
        .map(|intent| intent.record.address())
        .collect();
    for address in &unsettled {
        let reason = format!(
            "`{address}`: an apply is changing it, or was cut short; the next apply settles it"
        );
        findings.could_not_check(&address.stack(), reason);
    }
    let mut records = Vec::new();
    for record in state.records.values() {
        if !record.key.is_deposed() && !unsettled.contains(record.address()) {
            records.push(record.clone());
        }
    }
    records
}

async fn check_record(
    graph: &Graph,
    record: &Arc<Record>,
    may_vanish: &HashSet<Address>,
    findings: &mut Findings,
) -> Result<(), String> {
    let drift = |change| {
        Drift::new(
            record.address().into(),
            DriftKind::Live,
            change,
            record.full_type(),
        )
    };
    let client = client_for(graph, record, Rights::Read).await?;
    let refreshed = refresh_for_comparison(&client, record, &record.config)
        .await
        .map_err(|error| error.message)?;
    let Some(live) = refreshed.live else {
        if !may_vanish.contains(record.address()) {
            findings.changes.push(drift(Alteration::Removed));
        }
        findings.checked += 1;
        return Ok(());
    };

    let applied = keeping_live(
        &record.config,
        &live.config,
        &record.settings.ignore_changes,
    );
    let prior = refreshed.record.prior_of(live);
    let difference = client
        .diff(Some(&prior), &applied)
        .await
        .map_err(|error| error.message)?;
    findings.checked += 1;
    if !difference.changes.is_empty() {
        let mut modified = drift(Alteration::Modified);
        // The driver tells how to get back to the record, while the report tells how the object
        // left it.
        for change in difference.changes {
            modified
                .fields
                .push(shown_change(change.path, change.new, change.old));
        }
        modified.link = prior
            .object
            .link
            .as_ref()
            .map(|link| client.session().secrets.scrub(link));
        findings.changes.push(modified);
    }
    findings
        .unverifiable
        .extend(unverifiable_fields(&client, record));
    let unchecked = &client.description().unchecked;
    if !unchecked.is_empty() {
        findings.unchecked.insert(Unchecked {
            type_name: record.full_type(),
            reason: unchecked.clone(),
        });
    }

    if let Some(twin) = Box::pin(find_twin(&client, record)).await? {
        let reason = format!(
            "a create with an unknown outcome made a second object, with id {twin}; delete that one"
        );
        findings.changes.push(Drift {
            reason,
            ..drift(Alteration::Added)
        });
    }
    if client.driver.code.loaded.abilities.change_sets {
        findings.absorb(Box::pin(check_inside(&client, record, prior)).await);
    }
    Ok(())
}

/// Returns the write-only fields that the record sets and does not ignore.
fn unverifiable_fields(client: &Client, record: &Record) -> Vec<Unverifiable> {
    let mut fields = Vec::new();
    for path in &client.description().write_only {
        let is_set = record
            .config
            .get(&path.0)
            .is_some_and(|value| *value.bare() != Value::Null);
        if is_set
            && !record
                .settings
                .ignore_changes
                .iter()
                .any(|ignored| path.starts_with(ignored))
        {
            fields.push(Unverifiable {
                resource: record.address().clone(),
                path: path.to_string(),
            });
        }
    }
    fields
}

/// Returns the id of a second object, made by an earlier create that the server finished after it
/// had been given up on.
async fn find_twin(client: &Client, record: &Record) -> Result<Option<Value>, String> {
    let Some(token) = &record.doubts.earlier_create else {
        return Ok(None);
    };
    if client.description().repeatable_create {
        return Ok(None);
    }
    match client.find(&record.config, token).await {
        Ok(Some(found)) if found.object.id != record.id => Ok(Some(client.resource_type.id_field(
            &found.object.id,
            &record.config,
            &found.object.outputs,
        ))),
        Ok(_) => Ok(None),
        Err(error) => Err(format!(
            "a create with an unknown outcome may have made a second object: {error}"
        )),
    }
}

/// Checks a resource that is itself a tree of stacks.
async fn check_inside(client: &Client, record: &Record, prior: Prior) -> Findings {
    let session = client.session();
    let mut lock_steps = Vec::new();
    if let Some(lock) = &session.state().lock
        && let Some(steps) = lock.steps.get(record.address())
    {
        lock_steps.clone_from(steps);
    }
    let source = DriverChangeSets { client, prior };
    check_change_sets(&session.io, &source, record, &Expected::of(&lock_steps)).await
}

struct DriverChangeSets<'c> {
    client: &'c Client,
    prior: Prior,
}

impl ChangeSetSource for DriverChangeSets<'_> {
    async fn start(&self) -> Result<Vec<String>, String> {
        let token = self.client.session().new_token();
        let call = |type_name| Call::StartChangeSets {
            type_name,
            prior: self.prior.clone(),
            token: token.clone(),
        };
        self.client
            .call(Rights::Probe, call)
            .await
            .map_err(|error| error.message)
    }

    async fn describe(
        &self,
        change_set: &str,
        page: Option<String>,
    ) -> Result<ChangeSetPage, String> {
        let call = |_| Call::DescribeChangeSet {
            change_set: change_set.to_owned(),
            page: page.clone(),
        };
        let mut page: ChangeSetPage = self
            .client
            .call(Rights::Probe, call)
            .await
            .map_err(|error| error.message)?;

        let scrub = |text: &mut String| *text = self.client.session().secrets.scrub(text);
        scrub(&mut page.reason);
        if let Some(link) = &mut page.link {
            scrub(link);
        }
        for cause in page.entries.iter_mut().flat_map(|entry| &mut entry.causes) {
            scrub(&mut cause.summary);
        }
        Ok(page)
    }

    async fn clean_up(&self, roots: Vec<String>, keep: bool) -> Result<(), String> {
        let call = |type_name| Call::CleanUpChangeSets {
            type_name,
            prior: self.prior.clone(),
            roots: roots.clone(),
            keep,
        };
        self.client
            .call(Rights::Probe, call)
            .await
            .map_err(|error| error.message)
    }
}

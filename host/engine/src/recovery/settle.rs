//! Settles the intents that an earlier run left open, before anything is planned.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::records::{Change, Intent, Mutation};
use caisson_model::setup::Rights;
use futures_util::future::join_all;

use super::advice::{forget_unfinished_command, in_doubt, unreadable, untraceable};
use super::evidence::Evidence;
use super::open_mutation::{Completeness, OpenMutation};
use super::operation::{OperationEnd, finish_operation};
use super::report::{AwaitedMutation, Recovery, Replay};
use super::token::give_drivers_of_their_own;
use crate::drivers::client::Client;
use crate::drivers::code::DriverCodes;
use crate::drivers::rename::Rename;
use crate::reports::error::{Error, fail_on_errors};
use crate::reports::plan::Note;
use crate::resolve::graph::Graph;
use crate::resolve::instance::Instance;
use crate::resolve::recorded::resolve_on_records;
use crate::resolve::unresolved::{Unresolved, UnresolvedCause};
use crate::session::Session;
use crate::wording::seconds;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RecoveryMode {
    /// A plan only reads, and changes only its own copy of the state.
    Preview,
    /// An apply also polls pending operations, and commits what it finds.
    Commit,
}

/// What becomes of one intent. Each text follows words such as "an interrupted create".
enum Settlement {
    /// These changes close it.
    Closed(Vec<Change>, &'static str),
    /// It is a rename that took effect. These changes close it, and other records have to follow.
    Renamed(Vec<Change>, Box<Rename>),
    /// It is a create whose object has not appeared on a server, although its time is over.
    Lapsed,
    /// It is a create that the server says has failed, for this reason.
    Failed(String),
    /// It stays open until its time is over.
    Awaited(AwaitedMutation),
    /// It stays open until an approved round has sent it again.
    ToReplay(Replay),
    /// It stays open, since the server may still be working on its operation.
    InProgress(String),
    /// It stays open until the user acts.
    InDoubt(String),
}

/// Settles every open intent that can be, and reports on the others.
pub(crate) async fn recover(
    session: &Rc<Session>,
    codes: &Rc<DriverCodes>,
    mode: RecoveryMode,
) -> Result<Recovery, Error> {
    let intents: Vec<_> = session.state().intents.values().cloned().collect();
    let mut recovery = Recovery::default();
    if intents.is_empty() {
        return Ok(recovery);
    }

    // The stack is resolved for its drivers, and for what it now says of the interrupted resources.
    let addresses: HashSet<_> = intents
        .iter()
        .map(|intent| intent.record.address())
        .collect();
    let resolution = resolve_on_records(session, codes, |instance, _| {
        addresses.contains(&instance.address).then_some(instance)
    })
    .await?;
    fail_on_errors(session.project.diagnostics().to_vec())?;
    let graph = &resolution.graph;
    let instances: BTreeMap<_, _> = resolution
        .findings
        .iter()
        .map(|instance| (&instance.address, instance))
        .collect();

    let removed = graph.removed();
    let settle_one = async |intent: &Arc<Intent>| {
        let address = intent.record.address();
        if removed.entry_for(address).is_some() {
            settle_removed(graph, intent).await
        } else {
            settle(graph, intent, mode, instances.get(address).copied()).await
        }
    };
    let settlements = join_all(intents.iter().map(settle_one)).await;

    let (mut changes, mut renames) = (Vec::new(), Vec::new());
    for (intent, settlement) in intents.iter().zip(settlements) {
        if let Settlement::Renamed(_, rename) = &settlement {
            renames.push(Rename::clone(rename));
        }
        changes.extend(add_to_report(
            &mut recovery,
            intent,
            settlement,
            session.io.now_ms(),
        ));
    }
    give_drivers_of_their_own(recovery.replays.values_mut());
    add_changes_to_follow(session, &renames, &mut changes);
    recovery.notes.sort_by(|a, b| a.resource.cmp(&b.resource));
    match mode {
        RecoveryMode::Preview => session.assume(changes),
        RecoveryMode::Commit => session.commit(changes).await.map_err(Error::unwritable)?,
    }
    Ok(recovery)
}

/// One record may have to follow several renames, so each starts from what the one before left.
fn add_changes_to_follow(session: &Session, renames: &[Rename], changes: &mut Vec<Change>) {
    if renames.is_empty() {
        return;
    }
    let mut state = session.state().clone();
    for change in changes.iter() {
        state.apply(change.clone());
    }
    for rename in renames {
        for change in rename.changes_to_follow(&state) {
            state.apply(change.clone());
            changes.push(change);
        }
    }
}

/// Reads until each awaited mutation has shown up or its time is over. Another [`recover`] then
/// settles it.
pub(crate) async fn watch_awaited(session: &Session, graph: &Graph, recovery: &Recovery) {
    let io = &session.io;
    let watch = async |(address, awaited): (&Address, &AwaitedMutation)| {
        let time_left_ms = || awaited.until_ms.saturating_sub(io.now_ms());
        let (wait, verb) = (seconds(time_left_ms()), awaited.intent.mutation.verb());
        io.report_waiting(
            address,
            format!("waiting up to {wait} to see whether an interrupted {verb} takes effect"),
        );
        if let Ok(mutation) = reopen(graph, &awaited.intent).await
            && !matches!(
                mutation.watch_until(awaited.until_ms).await,
                Evidence::Unreadable(_)
            )
        {
            return;
        }
        // Without reads, all that is left is to wait out the time.
        io.pause(time_left_ms()).await;
    };
    join_all(recovery.awaited.iter().map(watch)).await;
}

/// `instance` is what the stack files say of the resource now, if they still declare it.
async fn settle(
    graph: &Graph,
    intent: &Arc<Intent>,
    mode: RecoveryMode,
    instance: Option<&Instance>,
) -> Settlement {
    let address = intent.record.address();
    let mut mutation = match reopen(graph, intent).await {
        Ok(mutation) => mutation,
        Err(why) => return Settlement::InDoubt(unreadable(address, &why)),
    };

    if intent.operation.is_none() && mutation.can_be_replayed() {
        return Settlement::ToReplay(Replay {
            client: mutation.client,
            intent: intent.clone(),
        });
    }

    // Looking may mend the config, and what counts is the one that was sent.
    let is_untraceable = mutation.is_untraceable();
    let looked_at_ms = mutation.client.session().io.now_ms();
    let evidence = match &intent.operation {
        None => {
            mutation
                .look_and_mend_config_on_error(instance.map(|instance| &instance.config))
                .await
        }
        Some(_) if mode == RecoveryMode::Preview => {
            let ending = "is still in progress; the apply waits for it, then plans again";
            return Settlement::InProgress(ending.to_owned());
        }
        Some(operation) => {
            let settings = instance.map_or(&intent.record.settings, |instance| {
                &instance.directives.settings
            });
            match finish_operation(&mutation, operation.clone(), settings.timeout_ms).await {
                OperationEnd::Over(evidence) => evidence,
                OperationEnd::FailedCreate(error) => return Settlement::Failed(error.message),
                OperationEnd::NotSeenToEnd(ending) => {
                    let command = forget_unfinished_command(address);
                    return Settlement::InProgress(format!(
                        "{ending}; the next apply waits for it again, unless you run `{command}`"
                    ));
                }
            }
        }
    };
    if is_untraceable && matches!(evidence, Evidence::NotSeen) {
        return settle_untraceable(&mutation, instance).await;
    }

    // A server may finish a call after its client has gone, and its reads may lag. So finding
    // nothing is not proof yet. An operation has been polled to its end, though. And nothing can
    // want a deposed object back, so it does not matter when the delete of one lands.
    let client = &mutation.client;
    let may_land_late =
        client.driver.is_remote() && intent.operation.is_none() && !intent.record.key.is_deposed();
    let until_ms = client.driver.believable_deadline_ms(intent.deadline_ms) + client.read_lag_ms();
    if matches!(evidence, Evidence::NotSeen) && may_land_late && looked_at_ms < until_ms {
        let is_repeatable = mutation.is_repeatable();
        return Settlement::Awaited(AwaitedMutation {
            intent: intent.clone(),
            until_ms,
            is_repeatable,
        });
    }

    if mode == RecoveryMode::Commit {
        mutation.discard_temporaries().await;
    }
    if let Some(instance) = instance
        && will_take_over(&mutation, &evidence, instance).await
    {
        return Settlement::Closed(
            mutation.close_without_effect(),
            "is left to `adopt` or `import`",
        );
    }
    conclude(&mutation, evidence, may_land_late)
}

/// Only the user can say whether such a create made an object. `adopt` is no answer, since it too
/// depends on a search. A mistyped `import` is none either, so its object has to exist.
async fn settle_untraceable(mutation: &OpenMutation, instance: Option<&Instance>) -> Settlement {
    if let Some(instance) = instance
        && let Some(id) = &instance.directives.import
        && mutation.old_record().is_none()
        && mutation.could_be_imported(id, &instance.config).await
    {
        return Settlement::Closed(mutation.close_without_effect(), "is left to `import`");
    }
    Settlement::InDoubt(untraceable(mutation, instance.is_some()))
}

/// Draws the conclusion from evidence that more waiting would not change.
fn conclude(mutation: &OpenMutation, evidence: Evidence, may_land_late: bool) -> Settlement {
    let (intent, address) = (&mutation.intent, mutation.intent.record.address());
    match evidence {
        Evidence::TookEffect(result) => {
            let ending = match result.completeness {
                Completeness::HalfMade => "failed, and the object that it left is recorded",
                Completeness::Complete | Completeness::NeedsUpdate => {
                    "took effect, and is recorded"
                }
            };
            let (changes, _) = mutation.close_with_result(result);
            match mutation.rename() {
                Some(rename) => Settlement::Renamed(changes, Box::new(rename)),
                None => Settlement::Closed(changes, ending),
            }
        }
        Evidence::NotSeen | Evidence::Unconfirmed if intent.mutation == Mutation::Update => {
            Settlement::Closed(
                mutation.close_unconfirmed(),
                "may have written some fields, which are compared again",
            )
        }
        Evidence::NotSeen if may_land_late && intent.mutation.makes_an_object() => {
            Settlement::Lapsed
        }
        Evidence::NotSeen | Evidence::Unconfirmed => {
            Settlement::Closed(mutation.close_without_effect(), "did not take effect")
        }
        Evidence::InDoubt(why) => Settlement::InDoubt(in_doubt(mutation, &why)),
        Evidence::Unreadable(why) => Settlement::InDoubt(unreadable(address, &why)),
    }
}

/// `removed` gives up on the object, whether or not it can be reached, and on a pending operation,
/// which might never end. But a plain call that may yet land has a near deadline. It is waited for,
/// so that nothing changes after the resource has been let go.
async fn settle_removed(graph: &Graph, intent: &Arc<Intent>) -> Settlement {
    // Even an apply only previews here, so that nothing is polled or discarded.
    match settle(graph, intent, RecoveryMode::Preview, None).await {
        awaited @ Settlement::Awaited(_) => awaited,
        _ => Settlement::Closed(
            vec![Change::CloseIntent(intent.token.clone())],
            "is dropped, as `removed` lists it",
        ),
    }
}

/// Finds the intent's driver and type. The driver must still reach the system that the call went
/// to.
async fn reopen(graph: &Graph, intent: &Intent) -> Result<OpenMutation, String> {
    let record = &intent.record;
    let driver = graph.driver(&record.driver)?;
    let client = Client::for_record(&driver, record)
        .await
        .map_err(|error| error.message)?;
    let target = driver
        .target(Rights::Read)
        .await
        .map_err(|error| error.message)?;
    if *target != record.target {
        return Err(format!(
            "driver `{}` no longer reaches `{}`",
            driver.name, record.target
        ));
    }
    Ok(OpenMutation::new(client, intent.clone()))
}

/// Returns whether the user has answered the doubt by telling the resource to take an object over.
async fn will_take_over(mutation: &OpenMutation, evidence: &Evidence, instance: &Instance) -> bool {
    // The planner takes nothing over for a resource that has a record, as one that is being
    // replaced has. It would create a second object instead.
    if mutation.old_record().is_some() {
        return false;
    }
    match (evidence, &instance.directives.import) {
        (Evidence::InDoubt(_), import) => instance.adopts() || import.is_some(),
        // A search may be impossible, while an id still names the object exactly.
        (Evidence::Unreadable(_), Some(id)) => {
            mutation.could_be_imported(id, &instance.config).await
        }
        _ => false,
    }
}

/// Returns the changes to the state that the settlement calls for.
fn add_to_report(
    recovery: &mut Recovery,
    intent: &Arc<Intent>,
    settlement: Settlement,
    now_ms: u64,
) -> Vec<Change> {
    let address = intent.record.address();
    let sentence = |ending: &str| format!("an interrupted {} {ending}", intent.mutation.verb());
    let note = |ending: &str| Note::new(address, sentence(ending));
    let unresolved = |cause, ending: &str| Unresolved::new(cause, address, sentence(ending));
    match settlement {
        Settlement::Closed(changes, ending) => {
            recovery.notes.push(note(ending));
            return changes;
        }
        Settlement::Renamed(changes, _) => {
            recovery
                .notes
                .push(note("renamed the object, and is recorded"));
            return changes;
        }
        Settlement::Lapsed => {
            recovery.notes.push(note("did not take effect"));
            recovery
                .lapsed_creates
                .insert(address.clone(), intent.clone());
            return vec![Change::CloseIntent(intent.token.clone())];
        }
        Settlement::Failed(reason) => {
            recovery.notes.push(note(&format!("failed: {reason}")));
            return vec![Change::CloseIntent(intent.token.clone())];
        }
        Settlement::Awaited(awaited) => {
            recovery.notes.push(note(
                "has not shown up yet, but the server may still be working on it",
            ));
            // An address can have a second intent, for a deposed object. If that one stays open
            // too, waiting would not free the address.
            if !recovery.unsettled.contains_key(address) {
                let wait = seconds(awaited.until_ms.saturating_sub(now_ms));
                let ending = format!(
                    "may still take effect; the apply watches for up to {wait}, then plans again"
                );
                recovery.unsettled.insert(
                    address.clone(),
                    unresolved(UnresolvedCause::Deferred, &ending),
                );
                recovery.awaited.insert(address.clone(), awaited);
            }
        }
        Settlement::ToReplay(replay) => {
            // Of two intents at one address, this one goes before one that only needs time.
            if !recovery.unsettled.contains_key(address)
                || recovery.awaited.remove(address).is_some()
            {
                let ending = "is sent again first; the apply then plans again";
                recovery.unsettled.insert(
                    address.clone(),
                    unresolved(UnresolvedCause::Deferred, ending),
                );
                recovery.replays.insert(address.clone(), replay);
            }
        }
        Settlement::InProgress(ending) => {
            recovery.notes.push(note(&ending));
            recovery.unsettled.insert(
                address.clone(),
                unresolved(UnresolvedCause::Deferred, &ending),
            );
            recovery.awaited.remove(address);
            recovery.replays.remove(address);
        }
        Settlement::InDoubt(ending) => {
            recovery.unsettled.insert(
                address.clone(),
                unresolved(UnresolvedCause::Failed, &ending),
            );
            recovery.awaited.remove(address);
            recovery.replays.remove(address);
        }
    }
    Vec::new()
}

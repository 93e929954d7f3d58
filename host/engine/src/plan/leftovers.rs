//! Decides what happens to the records that no instance keeps: each is deleted, forgotten, or left
//! undecided for this round.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::contract::{DriverError, Object};
use caisson_model::records::{Intent, Record};
use caisson_model::setup::Rights;
use caisson_model::{Address, Diagnostic};
use futures_util::stream::{self, StreamExt};

use super::decision::{Disposal, OldObject};
use super::decisions::{Decisions, Removal, UndecidedRecord, WaitsFor};
use super::kept_objects::KeptObjects;
use super::messages::{may_move_to, other_target};
use crate::drivers::client::{CONCURRENT_READS, Client};
use crate::recovery::report::Recovery;
use crate::resolve::evaluator::Evaluator;
use crate::resolve::generated::containers::Container;
use crate::resolve::generated::records::is_generated_object;
use crate::resolve::graph::{Declaration, DriverStatus, Graph};
use crate::resolve::guards::{Guard, GuardFinder, Guards};
use crate::resolve::unresolved::{Unresolved, UnresolvedCause};
use crate::session::Session;
use crate::wording::{listed, shell_word, unusable_driver};

/// For a `destroy`, the guards that the stack files put on each resource or block.
pub(super) type DeclaredGuards = BTreeMap<Address, Guards>;

pub(super) struct LeftoverPlanner<'p> {
    pub session: &'p Session,
    pub graph: &'p Graph,
    pub evaluator: &'p Evaluator,
    pub decisions: &'p Decisions,
    pub recovery: &'p Recovery,
    /// This is set for a `destroy`, in which every record is left over.
    pub destroying: Option<&'p DeclaredGuards>,
}

#[derive(Default)]
pub(super) struct Leftovers {
    pub removals: Vec<Removal>,
    pub undecided_records: Vec<UndecidedRecord>,
}

enum Judgement {
    Delete {
        client: Client,
        live: Option<Object>,
    },
    Forget(String),
    /// The record is forgotten only because its `deletionPolicy` cannot be evaluated.
    ForgetToBeSafe,
    Undecided(Rc<Unresolved>),
}

impl<'p> LeftoverPlanner<'p> {
    pub(super) async fn plan(&self) -> Leftovers {
        let mut leftovers = Leftovers {
            removals: Vec::new(),
            undecided_records: self.awaited_creates(),
        };
        let records = self.leftover_records();
        if records.is_empty() {
            return leftovers;
        }

        let kept = KeptObjects::of(self.decisions);
        let removed = self.graph.removed();
        let mut finder = GuardFinder::new(
            self.graph,
            self.evaluator,
            &self.session.project.tree.stacks,
        );
        let guards: Vec<_> = records
            .iter()
            .map(|record| self.guards_of(&mut finder, record))
            .collect();

        let judgements = stream::iter(records.iter().zip(&guards)).map(async |(record, guards)| {
            let is_listed_as_removed = removed.entry_for(record.address()).is_some();
            (
                record,
                *guards,
                self.judge(record, *guards, is_listed_as_removed, &kept)
                    .await,
            )
        });
        let mut judgements = std::pin::pin!(judgements.buffered(CONCURRENT_READS));
        while let Some((record, guards, judgement)) = judgements.next().await {
            self.add_judgement(&mut leftovers, record, guards, judgement);
        }
        leftovers
    }

    fn leftover_records(&self) -> Vec<Arc<Record>> {
        let old_objects = self
            .decisions
            .instances()
            .filter_map(|decision| decision.old.as_ref());
        let kept: HashSet<_> = old_objects.map(|old| &old.record.key).collect();
        let state = self.session.state();
        state
            .records
            .values()
            .filter(|record| !kept.contains(&record.key))
            .cloned()
            .collect()
    }

    /// An object that may yet appear holds its identity, and needs what it was made in, just as a
    /// recorded one does. So the order has to allow for it, unless an instance's own work sends
    /// its create again.
    fn awaited_creates(&self) -> Vec<UndecidedRecord> {
        let repeated = self
            .decisions
            .instances()
            .filter_map(|decision| decision.repeated_intent.as_ref());
        let repeated_tokens: HashSet<_> = repeated.map(|intent| &intent.token).collect();
        let mut undecided = Vec::new();
        let awaited = self
            .recovery
            .awaited
            .values()
            .map(|awaited| &awaited.intent);
        let replayed = self.recovery.replays.values().map(|replay| &replay.intent);
        for intent in awaited.chain(replayed) {
            if intent.mutation.makes_an_object() && !repeated_tokens.contains(&intent.token) {
                undecided.push(UndecidedRecord {
                    record: Arc::new(intent.record.clone()),
                    unresolved: self.recovery.unsettled[intent.record.address()].clone(),
                    waits_for: WaitsFor::Time,
                    error: None,
                });
            }
        }
        undecided
    }

    /// Returns what the stack files say now of the record's guards. That may be more than the
    /// record itself says, if the same edit added a guard and removed the instance.
    fn guards_of(&self, finder: &mut GuardFinder<'_>, record: &Record) -> Guards {
        let is_destroy = self.destroying.is_some();
        match self.graph.declaration_of(record.address()) {
            Declaration::Gone => {
                let guards = finder.guards_of(record);
                if is_destroy && guards.retain == Guard::Undecidable {
                    // This is how the user deletes such an object after all, so it only has to pass
                    // the gate.
                    return Guards {
                        protected: Guard::On,
                        retain: Guard::Off,
                    };
                }
                guards
            }
            Declaration::Undecided(_) if is_destroy => {
                // `destroy` overlooks a block that does not evaluate, but for the guards that do.
                let guards = finder.guards_of(record);
                Guards::new(guards.protected == Guard::On, guards.retain == Guard::On)
            }
            Declaration::Undecided(_) | Declaration::Declared => Guards::default(),
        }
    }

    /// For a `destroy`, returns the guards of the innermost declared block around the record.
    fn declared_guards(&self, record: &Record) -> Guards {
        let Some(declared) = self.destroying else {
            return Guards::default();
        };
        let around = record
            .address()
            .lineage()
            .filter_map(|outer| declared.get(&outer));
        around.last().copied().unwrap_or_default()
    }

    fn awaited_delete_of(&self, record: &Record) -> Option<&'p Arc<Intent>> {
        self.recovery
            .awaited_delete(record.address())
            .filter(|intent| intent.record.key == record.key)
    }

    /// An error means that the record should be deleted, and cannot be.
    async fn judge(
        &self,
        record: &Record,
        guards: Guards,
        is_listed_as_removed: bool,
        kept: &KeptObjects<'p>,
    ) -> Result<Judgement, Diagnostic> {
        if is_listed_as_removed && !self.recovery.awaited.contains_key(record.address()) {
            return Ok(Judgement::Forget(
                "`removed` lists it; the object is left as it is".to_owned(),
            ));
        }
        let is_retained = record.settings.retain
            || guards.retain == Guard::On
            || self.declared_guards(record).retain == Guard::On;
        let might_be_retained = guards.retain == Guard::Undecidable;

        // An object that is to stay has to wait for an earlier delete, but another delete need not.
        let object_stays = is_retained || might_be_retained || is_listed_as_removed;
        let repeats_delete = !object_stays && self.awaited_delete_of(record).is_some();
        if !repeats_delete && let Some(unresolved) = self.recovery.unsettled.get(record.address()) {
            return Ok(Judgement::Undecided(unresolved.clone()));
        }
        if let Some(unresolved) = self.why_it_may_still_be_wanted(record) {
            return Ok(Judgement::Undecided(unresolved));
        }

        if is_retained {
            return Ok(Judgement::Forget(
                "it is retained; the object is left as it is".to_owned(),
            ));
        }
        if might_be_retained {
            return Ok(Judgement::ForgetToBeSafe);
        }
        self.judge_delete(record, kept).await
    }

    /// A record is not removed while its block is unresolved, or while one that it may move to is.
    fn why_it_may_still_be_wanted(&self, record: &Record) -> Option<Rc<Unresolved>> {
        if self.destroying.is_some() || record.key.is_deposed() {
            return None;
        }
        if let Declaration::Undecided(unresolved) = self.graph.declaration_of(record.address()) {
            return Some(unresolved);
        }
        let destination = self.graph.move_destination(record.address())?;
        let unresolved = destination.unresolved.as_ref()?;
        Some(Unresolved::new(
            unresolved.cause,
            &unresolved.origin,
            may_move_to(&destination.address),
        ))
    }

    /// Reads the object, and makes sure that no declared resource manages it too.
    async fn judge_delete(
        &self,
        record: &Record,
        kept: &KeptObjects<'p>,
    ) -> Result<Judgement, Diagnostic> {
        let shared_with = |manager: &Address| {
            Ok(Judgement::Forget(format!(
                "`{manager}` manages the same object"
            )))
        };
        if let Some(manager) = kept.with_same_identity(record) {
            return shared_with(manager);
        }
        if let Some(manager) = kept.with_same_server_id(record) {
            return shared_with(manager);
        }
        let with_same_id = kept.with_same_id(record);
        for other in &with_same_id {
            // Only two identities could show that the id stands for two objects.
            if other.identity.is_none() || record.identity.is_none() {
                return shared_with(other.address);
            }
        }

        let driver = match self.graph.driver_status(&record.driver) {
            DriverStatus::Ready(driver) => driver,
            DriverStatus::Unresolved(unresolved) if self.destroying.is_none() => {
                return Ok(Judgement::Undecided(unresolved));
            }
            DriverStatus::Unresolved(unresolved) => {
                return Err(unusable_driver(&record.driver, &unresolved.reason));
            }
            DriverStatus::Gone => return Err(self.driver_is_gone(&record.driver)),
        };
        let target = driver
            .target(Rights::Read)
            .await
            .map_err(|error| unusable_driver(&driver.name, error))?;
        if *target != record.target {
            return Err(other_target(record, &driver.name, target));
        }
        let client = Client::for_record(&driver, record).await?;

        let unreadable = |error: DriverError| {
            Diagnostic::error(format!(
                "cannot plan the delete of `{}`: {error}",
                record.address()
            ))
        };
        let live = client.refresh(record).await.map_err(unreadable)?;
        if let Some(live) = &live {
            for other in &with_same_id {
                if client
                    .is_same_object(record, live, other.identity)
                    .await
                    .map_err(unreadable)?
                {
                    return shared_with(other.address);
                }
            }
        }
        Ok(Judgement::Delete { client, live })
    }

    fn add_judgement(
        &self,
        leftovers: &mut Leftovers,
        record: &Arc<Record>,
        guards: Guards,
        judgement: Result<Judgement, Diagnostic>,
    ) {
        let mut removal = Removal {
            old: OldObject {
                record: record.clone(),
                live: None,
                disposal: Disposal::Forget,
            },
            is_protected: record.settings.protected
                || guards.protected != Guard::Off
                || self.declared_guards(record).protected == Guard::On,
            repeated_intent: self.awaited_delete_of(record).cloned(),
            reason: String::new(),
            warning: None,
        };
        match judgement {
            Ok(Judgement::Delete { client, live }) => {
                removal.reason = self.reason_for_delete(record, live.as_ref(), guards);
                removal.old.live = live.map(Box::new);
                removal.old.disposal = Disposal::Delete(client);
            }
            Ok(Judgement::Forget(reason)) => removal.reason = reason,
            Ok(Judgement::ForgetToBeSafe) => {
                "its `deletionPolicy` cannot be evaluated any more; the object is left as it is"
                    .clone_into(&mut removal.reason);
                removal.warning = Some(Box::new(might_be_retained_warning(record.address())));
            }
            Ok(Judgement::Undecided(unresolved)) => {
                leftovers
                    .undecided_records
                    .push(self.undecided(record, unresolved, None));
                return;
            }
            Err(error) => {
                let unresolved = Unresolved::new(
                    UnresolvedCause::Mistake,
                    record.address(),
                    error.message.clone(),
                );
                leftovers
                    .undecided_records
                    .push(self.undecided(record, unresolved, Some(error)));
                return;
            }
        }
        leftovers.removals.push(removal);
    }

    fn undecided(
        &self,
        record: &Arc<Record>,
        unresolved: Rc<Unresolved>,
        error: Option<Diagnostic>,
    ) -> UndecidedRecord {
        let origin = &unresolved.origin;
        let waits_for = if self.recovery.settles_by_itself(origin) {
            WaitsFor::Time
        } else if unresolved.is_deferred()
            && let Some(node) = self
                .graph
                .find(origin)
                .or_else(|| self.graph.driver_node(origin))
            && self.graph[node].unresolved.is_some()
        {
            WaitsFor::DeferredNode(node)
        } else {
            WaitsFor::SomethingElse
        };
        UndecidedRecord {
            record: record.clone(),
            unresolved,
            waits_for,
            error,
        }
    }

    /// Most deletes need no explaining, and get an empty reason.
    fn reason_for_delete(&self, record: &Record, live: Option<&Object>, guards: Guards) -> String {
        if live.is_none() {
            return "the object is already gone".to_owned();
        }
        if record.key.is_deposed() {
            return "an earlier replace left this object behind".to_owned();
        }
        if self.destroying.is_none()
            && let Some(destination) = self.graph.move_destination(record.address())
            && self.session.current_record(&destination.address).is_some()
        {
            return format!(
                "it is not moved, as `{}` already has an object",
                destination.address
            );
        }
        if guards.protected == Guard::Undecidable {
            return "its `protected` cannot be evaluated any more, and so counts as true"
                .to_owned();
        }
        if is_generated_object(record) && Container::of(&record.config).is_some() {
            return "all its objects go with it, even those that hooks made or that were retained \
                    earlier"
                .to_owned();
        }
        String::new()
    }

    fn driver_is_gone(&self, driver: &Address) -> Diagnostic {
        let state = self.session.state();
        // A few are enough to name, and each of many records asks.
        let records = state
            .records
            .values()
            .filter(|record| record.driver == *driver)
            .take(5);
        let addresses = listed(records.map(|record| record.address()));
        Diagnostic::error(format!(
            "driver `{driver}` is no longer in the stack file, but still has resources: \
             {addresses}"
        ))
        .help(
            "to delete them, put the driver back until they are gone; to leave them as they are, \
             list them under `removed` or run `caisson state forget`",
        )
    }
}

fn might_be_retained_warning(address: &Address) -> Diagnostic {
    let word = shell_word(address.as_str());
    Diagnostic::warning(format!(
        "`{address}` is forgotten and not deleted, as its `deletionPolicy` might be `retain`"
    ))
    .help(format!(
        "to delete it, first run `caisson destroy --allow-replace={word} --target={word}`"
    ))
}

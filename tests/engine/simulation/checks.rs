//! What has to hold after each apply, and once a history has settled.

use std::collections::BTreeSet;

use caisson_engine::{Action, ActionKind, Plan};
use caisson_model::Address;
use caisson_model::records::{Record, Snapshot};

use super::history::History;
use crate::cloud::key_of;
use crate::world::summary;

impl History {
    #[track_caller]
    pub(super) fn check(&self, holds: bool, claim: &str) {
        assert!(
            holds,
            "seed {}: {claim}\n{}--- state\n{:#?}",
            self.seed,
            self.story,
            self.holdings()
        );
    }

    fn holdings(&self) -> Vec<String> {
        let records = self
            .world
            .state
            .records
            .values()
            .map(|it| format!("{:?} {} needs {:?}", it.key, it.id, it.dependencies));
        records
            .chain(
                self.world
                    .cloud
                    .things
                    .iter()
                    .map(|(id, thing)| format!("{id} {}", thing.config)),
            )
            .collect()
    }

    /// All that the apply deleted was shown, was not retained, and was allowed if it was protected.
    pub(super) fn check_deletes(&self, before: &Snapshot, reviewed: Option<&Plan>) {
        let actions: Vec<_> = match reviewed {
            Some(plan) => plan.actions.iter().collect(),
            None => self
                .world
                .shown
                .iter()
                .flat_map(|plan| &plan.actions)
                .collect(),
        };
        for key in &self.world.cloud.deleted {
            let Some(record) = before
                .records
                .values()
                .find(|record| key_of(&record.config, record.id.as_str()) == *key)
            else {
                continue;
            };
            let intents: Vec<_> = before
                .intents
                .values()
                .filter(|it| it.record.key.address == record.key.address)
                .collect();
            // An operation that a crash left running was shown and allowed in the run that began
            // it.
            if intents.iter().any(|intent| intent.operation.is_some()) {
                continue;
            }
            let names = names_of(record, &actions);
            let is_destructive =
                |action: &Action| matches!(action.action, ActionKind::Delete | ActionKind::Replace);
            let own: Vec<_> = actions
                .iter()
                .filter(|action| names.contains(&&action.resource))
                .collect();
            self.check(
                own.iter().any(|action| is_destructive(action)),
                &format!("no plan showed the end of {key}"),
            );

            let is_allowed = names.iter().any(|name| self.allowed.contains(name));
            let may_have_lost_protection =
                own.iter().any(|action| !is_destructive(action)) || !intents.is_empty();
            self.check(
                !record.settings.protected || is_allowed || may_have_lost_protection,
                &format!("{key} was protected"),
            );

            // The block's own guards hold even if it has just switched the instance off.
            let is_in_place =
                names.len() == 1 && record.key.deposed.is_none() && intents.is_empty();
            let label = record
                .key
                .address
                .as_str()
                .split(['[', '/'])
                .next()
                .unwrap();
            if is_in_place
                && let Some(block) = self.blocks.all.iter().find(|block| block.label == label)
            {
                self.check(!block.retain, &format!("the block of {key} retained it"));
                self.check(
                    !block.protected || is_allowed,
                    &format!("the block of {key} protected it"),
                );
            }
        }
    }

    pub(super) fn only_settings_are_planned(&mut self) -> bool {
        let plan = self.world.plan();
        plan.has_changes()
            && plan
                .actions
                .iter()
                .all(|it| it.action == ActionKind::Record && it.changes.len() == 1)
    }

    pub(super) fn check_end_state(&mut self) {
        let plan = self.world.plan();
        let is_empty = !plan.has_changes() && plan.failed.is_empty();
        self.check(
            is_empty,
            &format!("the plan is not empty:\n{}", summary(&plan)),
        );
        self.check_books(plan.unchanged);
    }

    pub(super) fn check_books(&self, declared: usize) {
        let (state, things) = (&self.world.state, &self.world.cloud.things);
        let recorded: BTreeSet<_> = state
            .records
            .values()
            .map(|record| key_of(&record.config, record.id.as_str()))
            .collect();
        self.check(
            recorded.iter().eq(things.keys()),
            "the cloud and the state differ",
        );
        self.check(
            recorded.len() == state.records.len() && recorded.len() == declared,
            "something exists twice",
        );
        self.check(
            state.intents.is_empty() && state.notes.is_empty(),
            "the journal is not empty",
        );
        // No plan can see a write-only field, so this is the only check of them.
        for record in state.records.values() {
            let is_as_recorded = things[&key_of(&record.config, record.id.as_str())]
                .config
                .same_data(&record.config);
            self.check(
                is_as_recorded,
                &format!("`{}` is not as it is recorded", record.key.address),
            );
        }
    }
}

/// The record's address, and those that the actions move it to.
fn names_of<'a>(record: &'a Record, actions: &[&'a Action]) -> Vec<&'a Address> {
    let mut names = vec![&record.key.address];
    for action in actions {
        if action
            .moved_from
            .as_ref()
            .is_some_and(|from| names.contains(&from))
        {
            names.push(&action.resource);
        }
    }
    names
}

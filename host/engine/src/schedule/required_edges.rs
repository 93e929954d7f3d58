//! Adds the edges that always hold. [`Edge`] explains each kind with an example.

use std::collections::{HashMap, HashSet};

use caisson_model::Address;

use super::builder::{Barriers, OrderBuilder};
use super::steps::{Edge, Step, StepId, apply_step};
use crate::object_keys::IdentityKey;
use crate::plan::decisions::WaitsFor;
use crate::resolve::graph::ROOT;

impl OrderBuilder<'_> {
    pub(super) fn add_required_edges(&mut self) {
        self.delete_dependents_first();
        self.follow_references();
        self.join_replace_halves();
        self.add_undecided_records();
        self.free_identities_first();
        self.follow_replays();
    }

    /// Adds [`Edge::DependentDeletedFirst`], which goes by the dependencies in the records. The
    /// stack files may say nothing of these objects any more.
    fn delete_dependents_first(&mut self) {
        if self.deletes.is_empty() {
            return;
        }
        let steps = &mut self.order.steps;
        let depended_on: HashSet<&Address> = self
            .decisions
            .all_records()
            .flat_map(|record| &record.dependencies)
            .collect();
        // A dependency on a collection or a stack stands for everything inside it.
        for delete in &self.deletes {
            for address in delete.record.address().lineage() {
                let Some(address) = depended_on.get(&address) else {
                    continue;
                };
                let barriers = *self.barriers.entry(address).or_insert_with(|| Barriers {
                    before_all_deletes: steps.add_step(Step::Barrier),
                    before_late_deletes: steps.add_step(Step::Barrier),
                });
                steps.add_edge(
                    barriers.before_all_deletes,
                    delete.step,
                    Edge::DependentDeletedFirst,
                );
                if delete.own_create.is_none() {
                    steps.add_edge(
                        barriers.before_late_deletes,
                        delete.step,
                        Edge::DependentDeletedFirst,
                    );
                }
            }
        }
        for delete in &self.deletes {
            for dependency in &delete.record.dependencies {
                if let Some(barriers) = self.barriers.get(dependency) {
                    steps.add_edge(
                        delete.step,
                        barriers.before_all_deletes,
                        Edge::DependentDeletedFirst,
                    );
                }
            }
        }
        self.break_cycles_among_records();
    }

    /// Records that were written at different times can depend on each other. Whatever depends on
    /// an address most likely uses its current object, so an edge into a deposed one is the first
    /// to go.
    fn break_cycles_among_records(&mut self) {
        let steps = &mut self.order.steps;
        let mut deposed = HashSet::new();
        for delete in &self.deletes {
            if delete.record.key.is_deposed() {
                deposed.insert(delete.step);
            }
        }
        loop {
            let mut weakest_links = Vec::new();
            for cycle in steps.cycles() {
                let mut candidates = Vec::new();
                for id in cycle.iter().filter(|id| steps.step(**id) == Step::Barrier) {
                    candidates.extend(
                        steps
                            .links_from(*id)
                            .filter(|link| cycle.contains(&link.later)),
                    );
                }
                candidates.sort_by_key(|link| (!deposed.contains(&link.later), link.id));
                weakest_links.extend(candidates.first().copied());
            }
            if weakest_links.is_empty() {
                return;
            }
            steps.remove_links(&weakest_links);
        }
    }

    /// Adds [`Edge::Reference`].
    fn follow_references(&mut self) {
        for &id in &self.decisions.plan_order {
            let node = &self.graph[id];
            for dependency in &node.dependencies {
                self.order
                    .steps
                    .add_edge(apply_step(*dependency), apply_step(id), Edge::Reference);
            }
            if node.parent != ROOT {
                self.order
                    .steps
                    .add_edge(apply_step(id), apply_step(node.parent), Edge::Reference);
            }
        }
    }

    /// Adds [`Edge::ReplaceHalves`].
    fn join_replace_halves(&mut self) {
        let steps = &mut self.order.steps;
        for delete in &self.deletes {
            let Step::DeleteOld(node) = steps.step(delete.step) else {
                continue;
            };
            if delete.own_create.is_some() {
                steps.add_edge(delete.step, apply_step(node), Edge::ReplaceHalves);
            } else {
                steps.add_edge(apply_step(node), delete.step, Edge::ReplaceHalves);
            }
        }
    }

    /// Adds a step for each undecided record, with [`Edge::UndecidedDependent`]. Nothing leads into
    /// these steps yet, so they cannot be on a cycle.
    fn add_undecided_records(&mut self) {
        for (index, undecided) in self.decisions.undecided_records.iter().enumerate() {
            let step = self.order.steps.add_step(Step::Undecided(index));
            self.order.undecided_steps.push(step);
            for dependency in &undecided.record.dependencies {
                let Some(barriers) = self.barriers.get(dependency) else {
                    continue;
                };
                // The record may be waiting for the very create that a delete comes before. If it
                // waits only for time to pass, then that delete can wait too.
                let barrier = if undecided.waits_for == WaitsFor::Time {
                    barriers.before_all_deletes
                } else {
                    barriers.before_late_deletes
                };
                self.order
                    .steps
                    .add_edge(step, barrier, Edge::UndecidedDependent);
            }
        }
    }

    /// Adds [`Edge::Replayed`].
    fn follow_replays(&mut self) {
        if self.decisions.replays.is_empty() {
            return;
        }
        let mut replay_at = HashMap::new();
        for (replay, step) in self.decisions.replays.iter().zip(&self.order.replay_steps) {
            replay_at.insert(replay.intent.record.address(), *step);
        }
        let mut followers = Vec::new();
        for id in self.graph.ids() {
            if let Some(unresolved) = &self.graph[id].unresolved {
                followers.push((apply_step(id), &unresolved.origin));
            }
        }
        let undecided_records = &self.decisions.undecided_records;
        for (step, undecided) in self.order.undecided_steps.iter().zip(undecided_records) {
            followers.push((*step, &undecided.unresolved.origin));
        }
        for (step, origin) in followers {
            if let Some(replay) = replay_at.get(origin) {
                self.order.steps.add_edge(*replay, step, Edge::Replayed);
            }
        }
    }

    /// Adds [`Edge::IdentityFreed`]. An undecided record never frees its identity in this round, so
    /// whatever needs that identity does not run.
    fn free_identities_first(&mut self) {
        let deleted = self
            .deletes
            .iter()
            .map(|delete| (delete.step, delete.record));
        let undecided = self
            .order
            .undecided_steps
            .iter()
            .zip(&self.decisions.undecided_records);
        let undecided = undecided.map(|(step, undecided)| (*step, &*undecided.record));
        let mut holders: HashMap<IdentityKey, Vec<StepId>> = HashMap::new();
        for (step, record) in deleted.chain(undecided) {
            if let Some(key) = IdentityKey::of(record) {
                holders.entry(key).or_default().push(step);
            }
        }
        if holders.is_empty() {
            return;
        }
        for decision in self.decisions.instances() {
            let Some(key) = decision.identity_key() else {
                continue;
            };
            for holder in holders.get(&key).into_iter().flatten() {
                self.order.steps.add_edge(
                    *holder,
                    apply_step(decision.instance.node),
                    Edge::IdentityFreed,
                );
            }
        }
    }
}

//! Adds the edges that give way where they would make a cycle, from the most important kind to the
//! least. [`Edge`] explains each kind with an example.

use std::collections::HashMap;

use caisson_model::values::NodeId;

use super::builder::OrderBuilder;
use super::steps::{Edge, Step, StepId, apply_step};
use crate::object_keys::IdentityKey;
use crate::plan::decision::{Decision, Replace, ReplaceOrder, Work};
use crate::plan::decisions::WaitsFor;
use crate::plan::obstacles::may_be_in_the_way;
use crate::resolve::generated::records::{collection_of, is_generated_object};

impl OrderBuilder<'_> {
    pub(super) fn add_preferred_edges(&mut self) {
        self.free_deletes_from_their_own_deferrals();
        let split_replaces = self.wait_for_driver_replaces();
        self.clear_places_first();
        self.let_go_before_deletes();
        let early_deletes = self.delete_only_after_inputs_are_applied();
        self.wait_for_possible_renames();
        self.wait_for_open_checks();
        self.delete_followers_before_renames();
        self.drop_generated_objects_last();

        // These come last, since the edges above were chosen for the replaces as they stood.
        for node in split_replaces {
            self.split_driver_replace(node);
        }
        for node in early_deletes {
            self.split_driver_replace(node);
            self.delete_early(node);
        }
    }

    /// Adds [`Edge::SiblingsApplied`].
    fn drop_generated_objects_last(&mut self) {
        // A destroy applies nothing.
        if self.decisions.instances().next().is_none() {
            return;
        }
        let steps = &mut self.order.steps;
        for delete in &self.deletes {
            if matches!(steps.step(delete.step), Step::Remove(_))
                && is_generated_object(delete.record)
                && let Some(siblings) = self.graph.find(&collection_of(delete.record))
            {
                steps.add_edge(apply_step(siblings), delete.step, Edge::SiblingsApplied);
            }
        }
        steps.drop_edges_on_cycles(|edge| edge == Edge::SiblingsApplied);
    }

    /// Adds [`Edge::DeferredBy`], to find the undecided records that would hold back the very
    /// change that they wait for. Such a record no longer holds back deletes. If the change needs
    /// its identity, there is no way out, and it is noted as stuck.
    ///
    /// Say that a subnet's `forEach` needs the id of a network that is being replaced. The subnet
    /// is deferred until the network's create, that create follows the network's delete, and the
    /// delete waits for the subnet's undecided record. These edges are added only to make that
    /// circle show as a cycle in the graph. The waits on the cycle are then dropped.
    fn free_deletes_from_their_own_deferrals(&mut self) {
        let steps = &mut self.order.steps;
        let mut is_any_deferred = false;
        for (step, undecided) in self
            .order
            .undecided_steps
            .iter()
            .zip(&self.decisions.undecided_records)
        {
            if let WaitsFor::DeferredNode(node) = undecided.waits_for {
                steps.add_edge(apply_step(node), *step, Edge::DeferredBy);
                is_any_deferred = true;
            }
        }
        if !is_any_deferred {
            return;
        }
        // A replace that cannot end is not begun, so what holds back its create holds back its
        // delete. Each of these edges closes a cycle with the replace's own, so it lasts only until
        // the drop below.
        for delete in &self.deletes {
            if let Some(own_create) = delete.own_create {
                steps.add_edge(apply_step(own_create), delete.step, Edge::DeferredBy);
            }
        }
        // This frees the deletes, by dropping their waits for the undecided records.
        steps.drop_edges_on_cycles(Edge::is_letting_go);
        // A cycle that remains runs through a required edge, so its undecided record is stuck.
        for link in steps.drop_edges_on_cycles(|edge| edge == Edge::DeferredBy) {
            if let Step::Undecided(index) = steps.step(link.later) {
                self.order.stuck_records.push(index);
            }
        }
    }

    /// Adds [`Edge::DriverReplaces`]. Returns the replaces for which that cannot hold.
    fn wait_for_driver_replaces(&mut self) -> Vec<NodeId> {
        let steps = &mut self.order.steps;
        for delete in &self.deletes {
            let Some(node) = delete.own_create else {
                continue;
            };
            if self
                .order
                .replaces
                .of(node)
                .is_none_or(|replace| replace.order != ReplaceOrder::ByDriver)
            {
                continue;
            }
            let followers: Vec<_> = steps
                .links_from(delete.step)
                .map(|link| link.later)
                .collect();
            for follower in followers {
                if follower != apply_step(node) {
                    steps.add_edge(apply_step(node), follower, Edge::DriverReplaces);
                }
            }
        }
        let mut split_replaces = Vec::new();
        for link in steps.drop_edges_on_cycles(|edge| edge == Edge::DriverReplaces) {
            if let Step::Apply(node) = steps.step(link.earlier) {
                split_replaces.push(node);
            }
        }
        split_replaces
    }

    /// Adds [`Edge::PlaceCleared`].
    fn clear_places_first(&mut self) {
        for decision in self.decisions.instances() {
            if decision.obstacle.is_none() {
                continue;
            }
            for delete in &self.deletes {
                if may_be_in_the_way(delete.record, decision) {
                    self.order.steps.add_edge(
                        delete.step,
                        apply_step(decision.instance.node),
                        Edge::PlaceCleared,
                    );
                }
            }
        }
        self.order.steps.drop_edges_on_cycles(Edge::is_letting_go);
    }

    /// Adds [`Edge::DependentLetsGo`] and [`Edge::IdentityVacated`].
    fn let_go_before_deletes(&mut self) {
        let steps = &mut self.order.steps;
        let mut vacated_identities = HashMap::new();
        for decision in self.decisions.instances() {
            let (node, Some(old)) = (decision.instance.node, &decision.old) else {
                continue;
            };
            let replace = self.order.replaces.of(node);
            if replace.is_none()
                && old.record.identity != decision.promise.identity
                && let Some(key) = IdentityKey::of(&old.record)
            {
                vacated_identities.insert(key, apply_step(node));
            }

            // An object that is deleted first lets go by being deleted, which has its own edges.
            if self.barriers.is_empty() || replace.is_some_and(Replace::surely_deletes_first) {
                continue;
            }
            let new_dependencies = self.graph.recorded_dependencies(node);
            for dependency in &old.record.dependencies {
                let Some(barriers) = self.barriers.get(dependency) else {
                    continue;
                };
                let still_depends_on_it = new_dependencies.binary_search(dependency).is_ok();
                let barrier = if still_depends_on_it {
                    barriers.before_late_deletes
                } else {
                    barriers.before_all_deletes
                };
                steps.add_edge(apply_step(node), barrier, Edge::DependentLetsGo);
            }
        }

        if !vacated_identities.is_empty() {
            for decision in self.decisions.instances() {
                if let Some(vacating_step) = decision
                    .identity_key()
                    .and_then(|key| vacated_identities.get(&key))
                {
                    steps.add_edge(
                        *vacating_step,
                        apply_step(decision.instance.node),
                        Edge::IdentityVacated,
                    );
                }
            }
        }
        steps.drop_edges_on_cycles(Edge::is_letting_go);
    }

    /// Adds [`Edge::InputsApplied`]. Returns the replaces whose delete cannot wait that long.
    fn delete_only_after_inputs_are_applied(&mut self) -> Vec<NodeId> {
        let steps = &mut self.order.steps;
        for delete in &self.deletes {
            let Some(own_create) = delete.own_create else {
                continue;
            };
            for dependency in &self.graph[own_create].dependencies {
                steps.add_edge(apply_step(*dependency), delete.step, Edge::InputsApplied);
            }
        }
        let mut early_deletes = Vec::new();
        for link in steps.drop_edges_on_cycles(|edge| edge == Edge::InputsApplied) {
            if let Step::DeleteOld(node) = steps.step(link.later) {
                early_deletes.push(node);
            }
        }
        early_deletes
    }

    /// Adds [`Edge::PossibleRename`], through one barrier for each type and target.
    fn wait_for_possible_renames(&mut self) {
        let steps = &mut self.order.steps;
        let mut deletes_by_type: HashMap<_, Vec<StepId>> = HashMap::new();
        for (removal, step) in self
            .decisions
            .removals
            .iter()
            .zip(&self.order.removal_steps)
        {
            if removal.could_be_a_rename() {
                let record = &removal.old.record;
                deletes_by_type
                    .entry((record.type_name.as_str(), &record.target))
                    .or_default()
                    .push(*step);
            }
        }

        let mut barriers = HashMap::new();
        let mut unnamed_creates = Vec::new();
        for decision in self.decisions.instances() {
            let instance = &decision.instance;
            let type_and_target = (instance.client.type_name(), &decision.target);
            let Some(deletes) = deletes_by_type.get(&type_and_target) else {
                continue;
            };
            let is_new = decision.old.is_none() && matches!(decision.work, Work::Create);
            if !is_new || decision.promise.identity.is_some() || !instance.config.has_unknown() {
                continue;
            }
            let barrier = *barriers.entry(type_and_target).or_insert_with(|| {
                let barrier = steps.add_step(Step::Barrier);
                for delete in deletes {
                    steps.add_edge(barrier, *delete, Edge::PossibleRename);
                }
                barrier
            });
            steps.add_edge(apply_step(instance.node), barrier, Edge::PossibleRename);
            unnamed_creates.push((instance.node, barrier));
        }
        steps.drop_edges_on_cycles(|edge| edge == Edge::PossibleRename);

        for (node, barrier) in unnamed_creates {
            let reaches_barrier = steps
                .links_from(apply_step(node))
                .any(|link| link.later == barrier);
            if reaches_barrier && steps.links_from(barrier).next().is_some() {
                let reason = "deletes of its type wait for it, in case it turns out to be \
                     one of those objects";
                self.order.replaces.add_reason(node, reason);
            }
        }
    }

    /// Adds [`Edge::CheckJudged`], through one barrier for each check. What a check reads inside its
    /// own stack holds back only what depends on it.
    fn wait_for_open_checks(&mut self) {
        let (graph, steps) = (self.graph, &mut self.order.steps);
        for requirement in graph.requirements() {
            let mut sources = Vec::new();
            for read in &requirement.reads {
                let is_inside = requirement.scope.address.contains(&graph[*read].address);
                let will_change = self
                    .decisions
                    .of(*read)
                    .is_some_and(Decision::changes_fields);
                if requirement.is_open_check && will_change && !is_inside {
                    sources.push(*read);
                }
            }
            if sources.is_empty() {
                continue;
            }
            let barrier = steps.add_step(Step::Barrier);
            for source in sources {
                steps.add_edge(apply_step(source), barrier, Edge::Reference);
            }
            let mut inside: Vec<_> = graph[requirement.scope.node].children().collect();
            while let Some(node) = inside.pop() {
                inside.extend(graph[node].children());
                steps.add_edge(barrier, apply_step(node), Edge::CheckJudged);
                if let Some(delete) = self.order.delete_steps.get(&node) {
                    steps.add_edge(barrier, *delete, Edge::CheckJudged);
                }
            }
        }
        steps.drop_edges_on_cycles(|edge| edge == Edge::CheckJudged);
    }

    /// Adds [`Edge::DeletedBeforeRename`].
    fn delete_followers_before_renames(&mut self) {
        let (steps, removals) = (&mut self.order.steps, &self.decisions.removals);
        let mut is_any_added = false;
        for decision in self.decisions.instances() {
            let Some(rename) = &decision.rename else {
                continue;
            };
            for (removal, step) in removals.iter().zip(&self.order.removal_steps) {
                if rename.is_followed_by(&removal.old.record) {
                    let renaming_step = apply_step(decision.instance.node);
                    steps.add_edge(*step, renaming_step, Edge::DeletedBeforeRename);
                    is_any_added = true;
                }
            }
        }
        if is_any_added {
            steps.drop_edges_on_cycles(|edge| edge == Edge::DeletedBeforeRename);
        }
    }

    fn split_driver_replace(&mut self, node: NodeId) {
        let replaces = &mut self.order.replaces;
        if let Some(replace) = replaces.of(node)
            && replace.order == ReplaceOrder::ByDriver
        {
            replaces.set(
                node,
                Replace {
                    order: ReplaceOrder::DeleteFirst,
                    ..replace
                },
            );
            replaces.add_reason(
                node,
                "deleted and created in two steps, as other changes have to come between",
            );
        }
    }

    /// The delete comes before the real values are known, so a conditional replace becomes a
    /// definite one. The old object goes even if those values turn out not to have changed.
    fn delete_early(&mut self, node: NodeId) {
        let replaces = &mut self.order.replaces;
        if replaces
            .of(node)
            .is_some_and(|replace| replace.is_conditional)
        {
            replaces.add_reason(
                node,
                "it has to be deleted before the new value can be known",
            );
        }
        replaces.set(
            node,
            Replace {
                order: ReplaceOrder::DeleteEarly,
                is_conditional: false,
            },
        );
    }
}

//! Builds the graph of steps. [`Edge`] explains each kind of edge with an example.
//!
//! The edges that always hold go in first. If they make a cycle, more replaces are made to create
//! first, and the graph is built again. The other kinds then go in one at a time, from the most
//! important to the least, and those of a kind that lie on a cycle are dropped before the next goes
//! in.

use std::collections::{BTreeMap, HashMap, HashSet};

use caisson_model::records::Record;
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic};

use super::create_first::spread_create_first;
use super::finished::{Order, ScheduledReplaces};
use super::steps::{Edge, Step, StepGraph, StepId, apply_step};
use crate::object_keys::IdentityKey;
use crate::plan::decision::{Replace, ReplaceOrder, Work};
use crate::plan::decisions::{Decisions, WaitsFor};
use crate::plan::obstacles::may_be_in_the_way;
use crate::resolve::graph::{Graph, ROOT};

/// Fails if some replaces have no safe order.
pub(crate) fn order_steps(graph: &Graph, decisions: &Decisions) -> Result<Order, Vec<Diagnostic>> {
    let mut replaces = ScheduledReplaces::as_decided(decisions);
    loop {
        let mut builder = OrderBuilder::new(graph, decisions, replaces);
        builder.add_required_edges();
        let cycles = builder.order.steps.cycles();
        if cycles.is_empty() {
            builder.add_preferred_edges();
            return Ok(builder.order);
        }

        // Each pass changes at least one replace for good, so the loop ends.
        replaces = builder.order.replaces;
        let mut mistakes = Vec::new();
        for cycle in &cycles {
            if let Err(mistake) =
                spread_create_first(decisions, &builder.order.steps, cycle, &mut replaces)
            {
                mistakes.push(mistake);
            }
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
    }
}

struct OrderBuilder<'b> {
    graph: &'b Graph,
    decisions: &'b Decisions,
    /// Each step that deletes or forgets an object: the old halves of replaces, then the removals.
    deletes: Vec<Delete<'b>>,
    /// The barriers for each address that some record depends on, if anything under it is deleted.
    barriers: BTreeMap<&'b Address, Barriers>,
    order: Order,
}

#[derive(Clone, Copy)]
struct Delete<'b> {
    step: StepId,
    record: &'b Record,
    /// This is the node whose create has to wait for the delete, in a replace that deletes first.
    successor: Option<NodeId>,
}

/// An edge into one of these holds back deletes under one address.
#[derive(Clone, Copy)]
struct Barriers {
    before_all_deletes: StepId,
    /// This leaves out the deletes that a create has to wait for.
    before_late_deletes: StepId,
}

impl<'b> OrderBuilder<'b> {
    /// Adds the steps that do work.
    fn new(graph: &'b Graph, decisions: &'b Decisions, replaces: ScheduledReplaces) -> Self {
        let mut steps = StepGraph::new(graph.ids());
        let mut deletes = Vec::new();
        let mut delete_steps = HashMap::new();
        for decision in decisions.instances() {
            let node = decision.instance.node;
            let (Some(replace), Some(old)) = (replaces.of(node), &decision.old) else {
                continue;
            };
            let step = steps.add_step(Step::DeleteOld(node));
            let successor = if replace.order == ReplaceOrder::CreateFirst {
                None
            } else {
                Some(node)
            };
            deletes.push(Delete {
                step,
                record: &old.record,
                successor,
            });
            delete_steps.insert(node, step);
        }
        let mut removal_steps = Vec::new();
        for (index, removal) in decisions.removals.iter().enumerate() {
            let step = steps.add_step(Step::Remove(index));
            deletes.push(Delete {
                step,
                record: &removal.old.record,
                successor: None,
            });
            removal_steps.push(step);
        }
        let order = Order {
            steps,
            delete_steps,
            removal_steps,
            undecided_steps: Vec::new(),
            replaces,
            stuck_records: Vec::new(),
        };
        Self {
            graph,
            decisions,
            deletes,
            barriers: BTreeMap::new(),
            order,
        }
    }

    fn add_required_edges(&mut self) {
        self.delete_dependents_first();
        self.follow_references();
        self.join_replace_halves();
        self.add_undecided_records();
        self.free_identities_first();
    }

    fn add_preferred_edges(&mut self) {
        self.stop_waiting_for_what_we_defer();
        let split_replaces = self.wait_for_driver_replaces();
        self.clear_places_first();
        self.let_go_before_deletes();
        let early_deletes = self.delete_only_when_successor_is_ready();
        self.wait_for_possible_renames();

        // These come last, since the edges above were chosen for the replaces as they stood.
        for node in split_replaces {
            self.split_driver_replace(node);
        }
        for node in early_deletes {
            self.split_driver_replace(node);
            self.delete_early(node);
        }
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
                if delete.successor.is_none() {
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
            if delete.successor.is_some() {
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

    /// Adds [`Edge::DeferredBy`], to find the undecided records that would hold back the very
    /// change that they wait for. Such a record no longer holds back deletes. If the change needs
    /// its identity, there is no way out, and it is noted as stuck.
    fn stop_waiting_for_what_we_defer(&mut self) {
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
            if let Some(successor) = delete.successor {
                steps.add_edge(apply_step(successor), delete.step, Edge::DeferredBy);
            }
        }
        steps.drop_edges_on_cycles(Edge::is_letting_go);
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
            let Some(node) = delete.successor else {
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

    /// Adds [`Edge::SuccessorReady`]. Returns the replaces whose delete cannot wait that long.
    fn delete_only_when_successor_is_ready(&mut self) -> Vec<NodeId> {
        let steps = &mut self.order.steps;
        for delete in &self.deletes {
            let Some(successor) = delete.successor else {
                continue;
            };
            for dependency in &self.graph[successor].dependencies {
                steps.add_edge(apply_step(*dependency), delete.step, Edge::SuccessorReady);
            }
        }
        let mut early_deletes = Vec::new();
        for link in steps.drop_edges_on_cycles(|edge| edge == Edge::SuccessorReady) {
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
                let reason = "deletes of its type wait for it, in case it turns out to be one of those \
                     objects";
                self.order.replaces.add_reason(node, reason);
            }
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

    /// A delete that comes before the new values are known cannot hang on them.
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

//! The order of an apply, as a graph whose edges mean "finishes before".
//!
//! Edges go in from the strictest kind to the loosest. `docs/planning.md` gives the rules.

use std::collections::{BTreeMap, HashMap, HashSet};

use caisson_model::state::Record;
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic};
use petgraph::Direction::Outgoing;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::decide::collision;
use super::entry::{Claim, Entry, Frozen, Removal, Work};
use super::obstacles::may_be_in_the_way;
use crate::compare::listed;
use crate::resolve::{Graph, ROOT};

pub(crate) type Entries<'a> = Vec<Option<Box<Entry<'a>>>>;

pub(crate) struct Order {
    pub graph: DiGraph<Step, Edge>,
    /// The other half of each replace.
    pub drops: HashMap<NodeId, NodeIndex>,
    pub removals: Vec<NodeIndex>,
    /// The frozen records whose identity is needed by the very change that they wait for.
    pub stuck: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    /// Makes or changes an instance. Its index is the node's id.
    Node(NodeId),
    /// Deletes the old object of a replace.
    DropOld(NodeId),
    Removal(usize),
    Frozen(usize),
    /// Stands for all that is dropped under one address, so that edges grow linearly.
    Barrier,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edge {
    /// A dependent is deleted before what it depended on.
    Unwinds,
    /// A reference, the two halves of a replace, or an identity that must be freed.
    Needs,
    /// A frozen record stays so until what defers it is applied, so it cannot hold that back.
    Thaws,
    /// A replace that the driver owns deletes the old object only as it makes the new one.
    /// Where that makes a cycle, the replace is done in two steps.
    OneStep,
    /// A dependent lets go of an object before it is deleted, or an object leaves a place before
    /// another takes it. Given up where it makes a cycle.
    LetsGo,
    /// An old object stays until its successor's config is known. Likewise.
    Waits,
    /// A create whose identity is unknown may be the rename of what a delete would destroy.
    /// Likewise. The delete does not need the create: only to learn its identity.
    Yields,
}

pub(crate) fn step_of(node: NodeId) -> NodeIndex {
    NodeIndex::new(node.0 as usize)
}

pub(super) struct Parts<'p, 'a> {
    pub nodes: &'p Graph<'a>,
    pub ranked: &'p [NodeId],
    pub removals: &'p [Removal],
    pub frozen: &'p [Frozen],
}

/// May make replaces create-first or definite, each with its reason.
pub(super) fn order(
    parts: &Parts<'_, '_>,
    entries: &mut Entries<'_>,
) -> Result<Order, Vec<Diagnostic>> {
    loop {
        let mut builder = Builder::new(parts, entries);
        builder.add_unwinding();
        builder.add_needs();
        let cycles = builder.order.cycles();
        if cycles.is_empty() {
            builder.add_thawing();
            let split = builder.add_one_step_replaces();
            builder.add_clearing();
            builder.add_letting_go();
            let eager = builder.add_waiting();
            let unnamed = builder.add_yielding();
            let order = builder.order;
            for node in unnamed {
                let reason = "deletes of its type wait for it, in case it turns out to be one of those \
                     objects";
                entries[node.0 as usize]
                    .iter_mut()
                    .for_each(|entry| entry.reasons.push(reason.to_owned()));
            }
            split
                .into_iter()
                .for_each(|node| make_two_steps(entries, node));
            eager.into_iter().for_each(|node| make_eager(entries, node));
            return Ok(order);
        }
        let order = builder.order;
        let errors: Vec<_> = cycles
            .iter()
            .filter_map(|cycle| order.spread_create_first(cycle, entries).err())
            .collect();
        if !errors.is_empty() {
            return Err(errors);
        }
    }
}

fn make_two_steps(entries: &mut Entries<'_>, node: NodeId) {
    let Some(entry) = &mut entries[node.0 as usize] else {
        return;
    };
    if let Work::Replace(replace) = &mut entry.work
        && std::mem::take(&mut replace.driver_owned)
    {
        entry.reasons.push(
            "deleted and created in two steps, as other changes have to come between".to_owned(),
        );
    }
}

fn make_eager(entries: &mut Entries<'_>, node: NodeId) {
    let Some(entry) = &mut entries[node.0 as usize] else {
        return;
    };
    if let Work::Replace(replace) = &mut entry.work {
        replace.eager = true;
        if std::mem::take(&mut replace.conditional) {
            entry
                .reasons
                .push("it has to be deleted before the new value can be known".to_owned());
        }
    }
}

struct Builder<'b, 'a> {
    parts: &'b Parts<'b, 'a>,
    /// In plan order.
    entries: Vec<&'b Entry<'a>>,
    /// Each step that deletes or forgets, with its record.
    dropped: Vec<(NodeIndex, &'b Record)>,
    /// Those of them that a create has to wait for.
    goes_first: HashSet<NodeIndex>,
    /// By recorded dependency: a barrier before all drops under it, and one before those that do
    /// not go first.
    barriers: BTreeMap<&'b Address, [NodeIndex; 2]>,
    order: Order,
}

impl<'b, 'a> Builder<'b, 'a> {
    fn new(parts: &'b Parts<'b, 'a>, entries: &'b Entries<'a>) -> Self {
        let entries: Vec<_> = parts
            .ranked
            .iter()
            .filter_map(|node| entries[node.0 as usize].as_deref())
            .collect();
        let mut order = Order {
            graph: DiGraph::default(),
            drops: HashMap::new(),
            removals: Vec::new(),
            stuck: Vec::new(),
        };
        for node in parts.nodes.ids() {
            order.graph.add_node(Step::Node(node));
        }
        let (mut dropped, mut goes_first) = (Vec::new(), HashSet::new());
        for entry in &entries {
            if let (Some(replace), Some(old)) = (entry.replace(), &entry.old) {
                let step = order.graph.add_node(Step::DropOld(entry.instance.node));
                order.drops.insert(entry.instance.node, step);
                dropped.push((step, &*old.record));
                goes_first.extend((!replace.create_first).then_some(step));
            }
        }
        for (at, removal) in parts.removals.iter().enumerate() {
            let step = order.graph.add_node(Step::Removal(at));
            order.removals.push(step);
            dropped.push((step, &*removal.old.record));
        }
        Self {
            parts,
            entries,
            dropped,
            goes_first,
            barriers: BTreeMap::new(),
            order,
        }
    }

    fn edge(&mut self, from: NodeIndex, to: NodeIndex, edge: Edge) {
        self.order.graph.add_edge(from, to, edge);
    }

    fn add_unwinding(&mut self) {
        if self.dropped.is_empty() {
            return;
        }
        let staying = self
            .entries
            .iter()
            .filter_map(|entry| Some(&*entry.old.as_ref()?.record));
        let frozen = self.parts.frozen.iter().map(|frozen| &*frozen.record);
        let records = staying
            .chain(frozen)
            .chain(self.dropped.iter().map(|(_, record)| *record));
        let named: HashSet<&'b Address> = records.flat_map(|record| &record.dependencies).collect();
        for (step, record) in self.dropped.clone() {
            for outer in record
                .key
                .address
                .lineage()
                .filter_map(|outer| named.get(&outer).copied())
            {
                let graph = &mut self.order.graph;
                let [all, late] = *self
                    .barriers
                    .entry(outer)
                    .or_insert_with(|| [(); 2].map(|()| graph.add_node(Step::Barrier)));
                self.edge(all, step, Edge::Unwinds);
                if !self.goes_first.contains(&step) {
                    self.edge(late, step, Edge::Unwinds);
                }
            }
        }
        for (step, record) in self.dropped.clone() {
            for [all, _] in record
                .dependencies
                .iter()
                .filter_map(|dep| self.barriers.get(dep).copied())
                .collect::<Vec<_>>()
            {
                self.edge(step, all, Edge::Unwinds);
            }
        }
        self.cut_recorded_cycles();
    }

    /// Records written at different times can depend on each other. What depends on an address
    /// most likely uses its current object, so an edge into a deposed one is the first to go.
    fn cut_recorded_cycles(&mut self) {
        let deposed: HashSet<_> = self
            .dropped
            .iter()
            .filter(|(_, it)| it.key.deposed.is_some())
            .map(|(step, _)| *step)
            .collect();
        loop {
            let graph = &self.order.graph;
            let cut = |cycle: &HashSet<NodeIndex>| {
                let barriers = cycle.iter().filter(|step| graph[**step] == Step::Barrier);
                let inside = barriers
                    .flat_map(|step| graph.edges(*step))
                    .filter(|edge| cycle.contains(&edge.target()));
                inside
                    .min_by_key(|edge| (!deposed.contains(&edge.target()), edge.id()))
                    .map(|edge| edge.id())
            };
            let cuts: HashSet<_> = self.order.cycles().iter().filter_map(cut).collect();
            if cuts.is_empty() {
                return;
            }
            self.order.keep_edges(|edge, _, _| !cuts.contains(&edge));
        }
    }

    fn add_needs(&mut self) {
        let nodes = self.parts.nodes;
        for &node in self.parts.ranked {
            nodes[node]
                .deps
                .iter()
                .for_each(|dep| self.edge(step_of(*dep), step_of(node), Edge::Needs));
            if nodes[node].parent != ROOT {
                self.edge(step_of(node), step_of(nodes[node].parent), Edge::Needs);
            }
        }
        let mut freeing: HashMap<_, Vec<_>> = HashMap::new();
        for (step, record) in self.dropped.clone() {
            if let Step::DropOld(node) = self.order.graph[step] {
                let (first, second) = if self.goes_first.contains(&step) {
                    (step, step_of(node))
                } else {
                    (step_of(node), step)
                };
                self.edge(first, second, Edge::Needs);
            }
            Claim::identity_of(record)
                .into_iter()
                .for_each(|claim| freeing.entry(claim).or_default().push(step));
        }
        for (at, frozen) in self.parts.frozen.iter().enumerate() {
            let step = self.order.graph.add_node(Step::Frozen(at));
            Claim::identity_of(&frozen.record)
                .into_iter()
                .for_each(|claim| freeing.entry(claim).or_default().push(step));
            for dep in &frozen.record.dependencies {
                if let Some([all, late]) = self.barriers.get(dep).copied() {
                    self.edge(
                        step,
                        if frozen.is_awaited { all } else { late },
                        Edge::LetsGo,
                    );
                }
            }
        }
        if freeing.is_empty() {
            return;
        }
        for entry in self.entries.clone() {
            for step in entry
                .claim()
                .and_then(|claim| freeing.get(&claim))
                .into_iter()
                .flatten()
            {
                self.edge(*step, step_of(entry.instance.node), Edge::Needs);
            }
        }
    }

    fn add_thawing(&mut self) {
        let (nodes, edges) = (self.parts.nodes, self.order.graph.edge_count());
        for step in self.order.graph.node_indices() {
            if let Step::Frozen(at) = self.order.graph[step]
                && let Some(origin) = self.parts.frozen[at].deferred_by
                && nodes[origin].hold.is_some()
            {
                self.edge(step_of(origin), step, Edge::Thaws);
            }
        }
        if self.order.graph.edge_count() > edges {
            // A replace that cannot end is not begun, so what holds back its create holds back its
            // delete.
            for (step, _) in self
                .dropped
                .clone()
                .into_iter()
                .filter(|(step, _)| self.goes_first.contains(step))
            {
                let make = self.order.node_of(step).map(step_of);
                make.into_iter()
                    .for_each(|make| _ = self.order.graph.add_edge(make, step, Edge::Thaws));
            }
            self.order.give_up(Edge::LetsGo);
            for [_, step] in self.order.give_up(Edge::Thaws) {
                if let Step::Frozen(at) = self.order.graph[step] {
                    self.order.stuck.push(at);
                }
            }
        }
    }

    /// Gives the replaces that have to be split.
    fn add_one_step_replaces(&mut self) -> Vec<NodeId> {
        let owned = self
            .entries
            .iter()
            .filter(|entry| entry.replace().is_some_and(|replace| replace.driver_owned));
        let owned: Vec<_> = owned.map(|entry| entry.instance.node).collect();
        for node in &owned {
            let followers: Vec<_> = self.order.graph.neighbors(self.order.drops[node]).collect();
            for follower in followers
                .into_iter()
                .filter(|follower| *follower != step_of(*node))
            {
                self.edge(step_of(*node), follower, Edge::OneStep);
            }
        }
        let cut = if owned.is_empty() {
            Vec::new()
        } else {
            self.order.give_up(Edge::OneStep)
        };
        cut.into_iter()
            .filter_map(|[from, _]| self.order.node_of(from))
            .collect()
    }

    fn add_letting_go(&mut self) {
        let edges = self.order.graph.edge_count();
        let mut vacated = HashMap::new();
        for entry in self.entries.clone() {
            let (Some(old), step) = (&entry.old, step_of(entry.instance.node)) else {
                continue;
            };
            if entry.replace().is_none() && old.record.identity != entry.promise.identity {
                vacated.extend(Claim::identity_of(&old.record).map(|claim| (claim, step)));
            }
            // One that is surely deleted first has let go by then.
            let deleted_first = entry
                .replace()
                .is_some_and(|it| !it.create_first && !it.conditional);
            if deleted_first || self.barriers.is_empty() {
                continue;
            }
            let still = self
                .parts
                .nodes
                .recorded(&self.parts.nodes[entry.instance.node].deps);
            for dep in &old.record.dependencies {
                if let Some([all, late]) = self.barriers.get(dep).copied() {
                    self.edge(
                        step,
                        if still.binary_search(dep).is_ok() {
                            late
                        } else {
                            all
                        },
                        Edge::LetsGo,
                    );
                }
            }
        }
        for entry in self
            .entries
            .clone()
            .into_iter()
            .filter(|_| !vacated.is_empty())
        {
            if let Some(step) = entry.claim().and_then(|claim| vacated.get(&claim)) {
                self.edge(*step, step_of(entry.instance.node), Edge::LetsGo);
            }
        }
        if self.order.graph.edge_count() > edges {
            self.order.give_up(Edge::LetsGo);
        }
    }

    /// Gives the replaces that cannot wait.
    fn add_waiting(&mut self) -> Vec<NodeId> {
        for (step, _) in self.dropped.clone() {
            if let Step::DropOld(node) = self.order.graph[step]
                && self.goes_first.contains(&step)
            {
                self.parts.nodes[node]
                    .deps
                    .iter()
                    .for_each(|dep| self.edge(step_of(*dep), step, Edge::Waits));
            }
        }
        let hurried = if self.goes_first.is_empty() {
            Vec::new()
        } else {
            self.order.give_up(Edge::Waits)
        };
        hurried
            .into_iter()
            .filter_map(|[_, to]| self.order.node_of(to))
            .collect()
    }

    /// A create whose place is taken follows the deletes that may clear it.
    fn add_clearing(&mut self) {
        let edges = self.order.graph.edge_count();
        for entry in self.entries.iter().filter(|entry| entry.obstacle.is_some()) {
            for (step, _) in self
                .dropped
                .iter()
                .filter(|(_, record)| may_be_in_the_way(record, entry))
            {
                self.order
                    .graph
                    .add_edge(*step, step_of(entry.instance.node), Edge::LetsGo);
            }
        }
        if self.order.graph.edge_count() > edges {
            self.order.give_up(Edge::LetsGo);
        }
    }

    /// Gives the creates that deletes wait for.
    fn add_yielding(&mut self) -> Vec<NodeId> {
        let mut deletes: HashMap<_, Vec<_>> = HashMap::new();
        for (removal, step) in self.parts.removals.iter().zip(&self.order.removals) {
            if removal.could_be_renamed() {
                deletes
                    .entry((&removal.old.record.type_name, &removal.old.record.target))
                    .or_default()
                    .push(*step);
            }
        }
        let (mut barriers, mut unnamed) = (HashMap::new(), Vec::new());
        for entry in self
            .entries
            .iter()
            .filter(|entry| entry.old.is_none() && matches!(entry.work, Work::Create))
        {
            let (instance, graph) = (&entry.instance, &mut self.order.graph);
            let scope = (&instance.kind.described.name, &entry.target);
            let Some(steps) = deletes.get(&scope) else {
                continue;
            };
            if entry.promise.identity.is_none() && instance.config.has_unknown() {
                let barrier = *barriers.entry(scope).or_insert_with(|| {
                    let barrier = graph.add_node(Step::Barrier);
                    steps
                        .iter()
                        .for_each(|step| _ = graph.add_edge(barrier, *step, Edge::Yields));
                    barrier
                });
                graph.add_edge(step_of(instance.node), barrier, Edge::Yields);
                unnamed.push((instance.node, barrier));
            }
        }
        if !unnamed.is_empty() {
            self.order.give_up(Edge::Yields);
        }
        let graph = &self.order.graph;
        unnamed.retain(|(node, to)| {
            graph.contains_edge(step_of(*node), *to) && graph.neighbors(*to).next().is_some()
        });
        unnamed.into_iter().map(|(node, _)| node).collect()
    }
}

impl Order {
    /// The instance that a step makes, or whose old object it drops.
    fn node_of(&self, step: NodeIndex) -> Option<NodeId> {
        match self.graph[step] {
            Step::Node(node) | Step::DropOld(node) => Some(node),
            _ => None,
        }
    }

    /// The sets of steps that wait for each other. References alone never do: the walk saw to that.
    fn cycles(&self) -> Vec<HashSet<NodeIndex>> {
        if self.graph.edge_weights().all(|edge| *edge == Edge::Needs)
            && self.drops.is_empty()
            && self.removals.is_empty()
        {
            return Vec::new();
        }
        kosaraju_scc(&self.graph)
            .into_iter()
            .filter(|steps| steps.len() > 1)
            .map(HashSet::from_iter)
            .collect()
    }

    fn keep_edges(
        &mut self,
        mut keep: impl FnMut(petgraph::graph::EdgeIndex, [NodeIndex; 2], Edge) -> bool,
    ) {
        let graph = &self.graph;
        let ends = |edge| graph.edge_endpoints(edge).map(<[NodeIndex; 2]>::from);
        self.graph = graph.filter_map(
            |_, step| Some(*step),
            |edge, kind| keep(edge, ends(edge)?, *kind).then_some(*kind),
        );
    }

    /// Removes the edges of this kind that lie on a cycle, and gives their ends.
    fn give_up(&mut self, loose: Edge) -> Vec<[NodeIndex; 2]> {
        let cycles = self.cycles().into_iter().enumerate();
        let cycle_of: HashMap<_, _> = cycles
            .flat_map(|(at, steps)| steps.into_iter().map(move |step| (step, at)))
            .collect();
        let mut freed = Vec::new();
        self.keep_edges(|_, [from, to], kind| {
            let on_cycle = kind == loose
                && cycle_of.contains_key(&from)
                && cycle_of.get(&from) == cycle_of.get(&to);
            freed.extend(on_cycle.then_some([from, to]));
            !on_cycle
        });
        freed
    }

    /// An old object that waits for its successor still needs what it depends on. So each
    /// replace in the cycle that would delete such a thing first has to create first as well.
    fn spread_create_first(
        &self,
        cycle: &HashSet<NodeIndex>,
        entries: &mut Entries<'_>,
    ) -> Result<(), Diagnostic> {
        let replaced = |step: &NodeIndex| match self.graph[*step] {
            Step::DropOld(node) => Some(node.0 as usize),
            _ => None,
        };
        let mut steps: Vec<_> = cycle.iter().copied().collect();
        steps.sort();
        let creates_first = |at: usize| {
            entries[at]
                .as_ref()
                .filter(|entry| entry.replace().is_some_and(|it| it.create_first))
        };
        let cause = |step: &NodeIndex| {
            Some((
                *step,
                creates_first(replaced(step)?)?.instance.address.clone(),
            ))
        };
        let mut pending: Vec<_> = steps.iter().filter_map(cause).collect();
        let stuck = Diagnostic::error(format!(
            "there is no safe order in which to replace {}: each needs an identity or an object \
             that another still holds",
            listed(pending.iter().map(|(_, address)| address))
        ));

        let mut seen: HashSet<_> = pending.iter().map(|(step, _)| *step).collect();
        let mut spread = false;
        while let Some((step, cause)) = pending.pop() {
            for edge in self
                .graph
                .edges_directed(step, Outgoing)
                .filter(|edge| *edge.weight() == Edge::Unwinds)
            {
                let next = edge.target();
                if !cycle.contains(&next) || !seen.insert(next) {
                    continue;
                }
                pending.push((next, cause.clone()));
                let Some(entry) = replaced(&next).and_then(|at| entries[at].as_mut()) else {
                    continue;
                };
                let why = format!("the old `{cause}` has `createBeforeDestroy` and still needs it");
                if entry.shares_identity() {
                    return Err(collision(entry, Some(&why)));
                }
                if let Work::Replace(replace) = &mut entry.work {
                    (replace.create_first, replace.driver_owned, spread) = (true, false, true);
                    entry.reasons.push(format!("created first, because {why}"));
                }
            }
        }
        if spread {
            Ok(())
        } else {
            Err(stuck.help("remove `createBeforeDestroy`, or replace one resource at a time"))
        }
    }
}

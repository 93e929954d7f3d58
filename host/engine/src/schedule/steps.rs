//! The steps of an apply, as a graph in which each edge means "has to finish before".

use std::collections::{HashMap, HashSet};

use caisson_model::values::NodeId;
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;

pub(crate) type StepId = NodeIndex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    /// Does the work of a node: creates or updates its object, or makes the new object of a
    /// replace. Every node has this step, even one with nothing to do, so that chains of references
    /// hold.
    Apply(NodeId),
    /// Deletes or forgets the old object of a replace. It is the replace's other half.
    DeleteOld(NodeId),
    /// Carries out the removal at this index of the decisions.
    Remove(usize),
    /// Sends again the create at this index of the decisions' replays. It follows no other step.
    Replay(usize),
    /// Stands for the undecided record at this index of the decisions. It does no work, and no step
    /// that has to follow it runs in this round.
    Undecided(usize),
    /// Does no work. Where each of many steps has to precede each of many others, a barrier between
    /// them keeps the number of edges linear.
    Barrier,
}

/// Why one step has to finish before another. In the examples, a `subnet` refers to a `network`,
/// and `old` and `new` are unrelated resources of one type.
///
/// `Reference`, `ReplaceHalves`, `DependentDeletedFirst`, `IdentityFreed` and `Replayed` are
/// required. Each of the others is dropped where it would make a cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edge {
    /// The network is applied before the subnet, whose config needs its id. A collection or a stack
    /// likewise follows all that is inside it, so that `dependsOn` can name it.
    Reference,

    /// The two halves of the network's replace come one after the other: the delete and then the
    /// create, or the other way round with `createBeforeDestroy`.
    ReplaceHalves,

    /// When both go, the subnet is deleted before the network, since its record depends on the
    /// network. This is the reverse of [`Self::Reference`], and it holds for the old objects of
    /// replaces too. Only records that depend on each other in a circle lose one such edge.
    DependentDeletedFirst,

    /// `old` is deleted and `new` is to have the same name, so the delete comes before the create.
    IdentityFreed,

    /// The network's interrupted create is sent again, and all that is unresolved because of it
    /// follows. That does no work in this round, but `--target` finds the replay through this edge.
    Replayed,

    /// The subnet is undecided in this round, so its object stays, and the network under it cannot
    /// be deleted yet. Since an undecided step never runs, this edge puts that delete off.
    UndecidedDependent,

    /// The subnet stays, but is updated to use another network. That update comes before the delete
    /// of the network that it has let go of.
    ///
    /// If the subnet still refers to the same network, and that is replaced, the edge holds only
    /// where the replace creates first. Otherwise the subnet's update has to follow the create.
    DependentLetsGo,

    /// `old` is renamed in place and `new` is to have its former name, so the update comes first.
    IdentityVacated,

    /// The subnet is deleted, and the network whose name it holds is renamed. The delete comes
    /// first, since it would find nothing if the name changed while it was under way.
    DeletedBeforeRename,

    /// The file `old` is deleted before the file `new` is created, because a folder of `old`'s is
    /// where `new` is to go.
    PlaceCleared,

    /// The subnet is deferred until the network has been applied, so its record is undecided until
    /// then. This edge says so. It can close a cycle with [`Self::UndecidedDependent`], and that
    /// shows where waiting for the subnet would keep the subnet deferred for ever.
    DeferredBy,

    /// The subnet's driver replaces it in one call, so its old object goes only in its `Apply`
    /// step. The network's delete has to wait for that step, and not only for `DeleteOld`,
    /// which then makes checks and deletes nothing. Where this cannot hold, the subnet is replaced
    /// in two calls.
    DriverReplaces,

    /// The subnet is replaced by deleting first, and the network is updated. The network's update
    /// comes before the subnet's delete, so that the old subnet is still there if the update fails
    /// or the new subnet's config turns out to be wrong.
    ///
    /// This cannot hold if the network is also replaced by deleting first, since the old subnet
    /// must go before the old network. The subnet's replace then becomes `DeleteEarly`.
    InputsApplied,

    /// `new` has a name that is unknown until the apply, and it may turn out to be `old`'s. So the
    /// delete of `old` waits, in case this is a rename. It needs only to learn the name, so it goes
    /// ahead even if the create fails.
    PossibleRename,

    /// The subnet is in a nested stack, and one of that stack's `checks` reads something of the
    /// network that is unknown until the apply. So the network is applied first, and the check is
    /// judged, even if the subnet itself does not refer to the network.
    CheckJudged,

    /// A chart's new version drops an object. That is deleted only once the chart's hooks have run
    /// and its other objects have been applied, so that an upgrade which fails takes nothing away.
    SiblingsApplied,
}

impl Edge {
    /// Returns whether the edge only waits for an object or a place to be let go of. These kinds
    /// are dropped together.
    pub(super) fn is_letting_go(self) -> bool {
        matches!(
            self,
            Self::UndecidedDependent
                | Self::DependentLetsGo
                | Self::IdentityVacated
                | Self::PlaceCleared
        )
    }
}

/// An edge with its ends.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub earlier: StepId,
    pub later: StepId,
    pub edge: Edge,
    pub(super) id: EdgeIndex,
}

pub(crate) struct StepGraph(DiGraph<Step, Edge>);

/// The `Apply` steps come first in the graph, in the order of their nodes' ids.
pub(crate) fn apply_step(node: NodeId) -> StepId {
    StepId::new(node.0 as usize)
}

impl StepGraph {
    pub(crate) fn len(&self) -> usize {
        self.0.node_count()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = StepId> + use<> {
        self.0.node_indices()
    }

    pub(crate) fn step(&self, id: StepId) -> Step {
        self.0[id]
    }

    /// Returns the edges to the steps that wait for this one, the one added last first.
    pub(crate) fn links_from(&self, id: StepId) -> impl Iterator<Item = Link> {
        self.0.edges_directed(id, Direction::Outgoing).map(link)
    }

    /// Returns the edges from the steps that this one waits for, the one added last first.
    pub(crate) fn links_to(&self, id: StepId) -> impl Iterator<Item = Link> {
        self.0.edges_directed(id, Direction::Incoming).map(link)
    }

    pub(super) fn new(nodes: impl Iterator<Item = NodeId>) -> Self {
        let mut graph = Self(DiGraph::default());
        for node in nodes {
            graph.add_step(Step::Apply(node));
        }
        graph
    }

    pub(super) fn add_step(&mut self, step: Step) -> StepId {
        self.0.add_node(step)
    }

    pub(super) fn add_edge(&mut self, earlier: StepId, later: StepId, edge: Edge) {
        self.0.add_edge(earlier, later, edge);
    }

    /// Returns each set of steps that wait for each other.
    pub(super) fn cycles(&self) -> Vec<HashSet<StepId>> {
        let mut cycles = Vec::new();
        // References alone never form a cycle, or the walk would have reported it.
        if self.0.edge_weights().all(|edge| *edge == Edge::Reference) {
            return cycles;
        }
        for steps in kosaraju_scc(&self.0) {
            if steps.len() > 1 {
                cycles.push(HashSet::from_iter(steps));
            }
        }
        cycles
    }

    /// Removes the edges of the given kinds that lie on a cycle, and returns them.
    pub(super) fn drop_edges_on_cycles(
        &mut self,
        may_be_dropped: impl Fn(Edge) -> bool,
    ) -> Vec<Link> {
        let mut dropped = Vec::new();
        if !self.0.edge_weights().any(|edge| may_be_dropped(*edge)) {
            return dropped;
        }
        let mut cycle_of = HashMap::new();
        for (index, cycle) in self.cycles().into_iter().enumerate() {
            cycle_of.extend(cycle.into_iter().map(|step| (step, index)));
        }
        for link in self.0.edge_references().map(link) {
            let cycle = cycle_of.get(&link.earlier);
            if may_be_dropped(link.edge) && cycle.is_some() && cycle == cycle_of.get(&link.later) {
                dropped.push(link);
            }
        }
        self.remove_links(&dropped);
        dropped
    }

    /// The graph is built anew, since removing edges in place would change the order of the others.
    pub(super) fn remove_links(&mut self, links: &[Link]) {
        if links.is_empty() {
            return;
        }
        let removed: HashSet<_> = links.iter().map(|link| link.id).collect();
        self.0 = self.0.filter_map(
            |_, step| Some(*step),
            |id, edge| (!removed.contains(&id)).then_some(*edge),
        );
    }
}

fn link(edge: petgraph::graph::EdgeReference<'_, Edge>) -> Link {
    Link {
        earlier: edge.source(),
        later: edge.target(),
        edge: *edge.weight(),
        id: edge.id(),
    }
}

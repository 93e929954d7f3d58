//! Works out which steps run in this round: selectors, and what waits on something that cannot.

use std::collections::HashMap;
use std::rc::Rc;

use caisson_model::{Address, Diagnostic};
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::order::{Edge, Step, step_of};
use super::removals::may_move_to;
use super::{PlanOptions, Round};
use crate::recovery::Recovery;
use crate::resolve::{HoldKind, Role};

#[derive(Clone)]
pub(crate) enum Fate {
    Runs,
    /// Outside `--target`, or not in the saved plan.
    Unselected,
    Excluded(Rc<str>),
    /// It has to follow something that is held.
    Waits(HoldKind, Rc<str>),
}

impl Round<'_> {
    /// The addresses that a selector can name a step by.
    fn addresses(&self, step: NodeIndex) -> Vec<Address> {
        match self.order.graph[step] {
            Step::Node(node) | Step::DropOld(node) => {
                let graph = self.resolver.graph();
                let own = Some(&graph[node].address).filter(|_| graph[node].role != Role::Driver);
                own.into_iter()
                    .chain(self.entry(node).and_then(|entry| entry.moved_from()))
                    .cloned()
                    .collect()
            }
            Step::Removal(at) => vec![self.removals[at].old.record.key.address.clone()],
            Step::Frozen(at) => vec![self.frozen[at].record.key.address.clone()],
            Step::Barrier => Vec::new(),
        }
    }

    /// A held collection or stack also counts as named by an address that would be inside it.
    fn named_by(&self, selector: &Address) -> Vec<NodeIndex> {
        let is_held = |step| matches!(self.order.graph[step], Step::Node(node) if self.resolver.graph()[node].hold.is_some());
        let names = |step, address: &Address| {
            selector.contains(address) || (is_held(step) && address.contains(selector))
        };
        let steps = self.order.graph.node_indices();
        steps
            .filter(|step| {
                self.addresses(*step)
                    .iter()
                    .any(|address| names(*step, address))
            })
            .collect()
    }

    /// A selector that names nothing is most likely a slip, and would quietly do the wrong amount.
    pub(super) fn check_selectors(&self, options: &PlanOptions) -> Vec<Diagnostic> {
        let flags = [
            ("--target", &options.targets),
            ("--exclude", &options.excludes),
            ("--replace", &options.replace),
        ];
        let selectors = flags
            .into_iter()
            .flat_map(|(flag, list)| list.iter().map(move |selector| (flag, selector)));
        let mistake = |(flag, selector): (&str, &Address)| {
            let known: Vec<_> = self
                .order
                .graph
                .node_indices()
                .skip(1)
                .flat_map(|step| self.addresses(step))
                .collect();
            Diagnostic::error(format!(
                "{flag} names `{selector}`, which is neither declared nor in the state"
            ))
            .suggest(selector.as_str(), known.iter().map(Address::as_str))
        };
        let is_left_out = |selector: &&Address| {
            let steps = self.named_by(selector);
            !steps.is_empty()
                && steps
                    .iter()
                    .all(|step| matches!(self.fates[step.index()], Fate::Unselected))
        };
        let idle = options.replace.iter().filter(is_left_out).map(|selector| {
            Diagnostic::warning(format!(
                "`{selector}` is not replaced, as --target leaves it out"
            ))
            .help("name it in --target too")
        });
        selectors
            .filter(|(_, selector)| self.named_by(selector).is_empty())
            .map(mistake)
            .chain(idle)
            .collect()
    }

    pub(super) fn select(&self, options: &PlanOptions, recovery: &Recovery) -> Vec<Fate> {
        let steps = self.order.graph.node_count();
        let mut fates = vec![Fate::Runs; steps];
        for selector in &options.excludes {
            let seeds = self.named_by(selector);
            self.reach(seeds.clone(), Outgoing, |step| {
                let why = match seeds.binary_search(&step) {
                    Ok(_) => "--exclude leaves it out".to_owned(),
                    Err(_) => format!("held back by `{selector}`, which --exclude leaves out"),
                };
                fill(&mut fates[step.index()], || Fate::Excluded(why.into()))
            });
        }
        let frozen =
            self.order
                .graph
                .node_indices()
                .filter_map(|step| match self.order.graph[step] {
                    Step::Frozen(at) => Some((step, &self.frozen[at])),
                    _ => None,
                });
        let mut frozen: Vec<_> = frozen.collect();
        frozen.sort_by_key(|(_, frozen)| std::cmp::Reverse(frozen.hold.kind));
        for (step, frozen) in frozen {
            let why = format!(
                "it has to follow `{}`, and {}",
                frozen.record.key.address, frozen.hold.reason
            );
            let fate = Fate::Waits(frozen.hold.kind, why.into());
            self.reach(vec![step], Outgoing, |step| {
                fill(&mut fates[step.index()], || fate.clone())
            });
        }
        if !options.targets.is_empty() {
            let mut wanted = vec![false; steps];
            let seeds = options
                .targets
                .iter()
                .flat_map(|selector| self.named_by(selector))
                .collect();
            self.reach(seeds, Incoming, |step| {
                !std::mem::replace(&mut wanted[step.index()], true)
            });
            fates
                .iter_mut()
                .zip(wanted)
                .filter(|(_, wanted)| !wanted)
                .for_each(|(fate, _)| *fate = Fate::Unselected);
        }
        if !options.destroy && !self.removals.is_empty() {
            self.spare_possible_renames(recovery, &mut fates);
        }
        fates
    }

    /// A held node has no identity yet, so it may be the new name of an object that looks removed.
    /// Such a delete waits, unless another change needs it out of the way.
    fn spare_possible_renames(&self, recovery: &Recovery, fates: &mut [Fate]) {
        let (nodes, state) = (self.resolver.graph(), self.resolver.session.state.borrow());
        let code_of = |driver: &Address| {
            Some(
                self.resolver
                    .session
                    .code_of(driver)?
                    .source
                    .location
                    .as_str(),
            )
        };
        // By the driver's code and its name for the type. A held stack has neither, and could hold
        // any.
        let mut heirs = HashMap::new();
        for id in self
            .ranked
            .iter()
            .filter(|id| !matches!(fates[step_of(**id).index()], Fate::Unselected))
        {
            let node = &nodes[*id];
            let Some(hold) = &node.hold else { continue };
            let is_new = state.current(&node.address).is_none()
                && !recovery.unsettled.contains_key(&node.address);
            if is_new && matches!(node.role, Role::Resource | Role::Stack) {
                let halves = node
                    .type_name
                    .as_deref()
                    .and_then(|full| full.split_once('.'));
                let type_name = halves.and_then(|(driver, name)| {
                    Some((code_of(&Address::root().child(driver))?, name))
                });
                heirs.entry(type_name).or_insert((&node.address, hold.kind));
            }
        }
        if heirs.is_empty() {
            return;
        }

        let graph = &self.order.graph;
        let is_change = |step: &NodeIndex| {
            matches!(graph[*step], Step::Node(_) | Step::DropOld(_))
                && matches!(fates[step.index()], Fate::Runs)
        };
        let mut needed = vec![false; fates.len()];
        let changes = graph.node_indices().filter(is_change).collect();
        self.reach(changes, Incoming, |step| {
            !std::mem::replace(&mut needed[step.index()], true)
        });
        for (removal, step) in self.removals.iter().zip(&self.order.removals) {
            let record = &removal.old.record;
            let type_name = code_of(&record.driver).map(|code| (code, record.type_name.as_str()));
            let heir = heirs.get(&type_name).or_else(|| heirs.get(&None));
            if let Some((heir, kind)) =
                heir.filter(|_| removal.could_be_renamed() && !needed[step.index()])
            {
                let (address, why) = (&removal.old.record.key.address, may_move_to(heir));
                let follows: Rc<str> = format!("it has to follow `{address}`, and {why}").into();
                self.reach(vec![*step], Outgoing, |next| {
                    let reason = || {
                        if next == *step {
                            why.as_str().into()
                        } else {
                            follows.clone()
                        }
                    };
                    fill(&mut fates[next.index()], || Fate::Waits(*kind, reason()))
                });
            }
        }
    }

    /// Follows edges for as long as `enter` says that a step is new. The making of an instance
    /// brings the drop of its old object along, so that no replace is begun that cannot end.
    fn reach(
        &self,
        mut pending: Vec<NodeIndex>,
        direction: Direction,
        mut enter: impl FnMut(NodeIndex) -> bool,
    ) {
        while let Some(step) = pending.pop() {
            if enter(step) {
                pending.extend(self.order.graph.edges_directed(step, direction).filter_map(
                    |edge| match direction {
                        Outgoing => Some(edge.target()),
                        Incoming => (*edge.weight() != Edge::Yields).then(|| edge.source()),
                    },
                ));
                pending.extend(match self.order.graph[step] {
                    Step::Node(node) => self.order.drops.get(&node).copied(),
                    Step::DropOld(node) if direction == Incoming => Some(step_of(node)),
                    _ => None,
                });
            }
        }
    }
}

fn fill(fate: &mut Fate, with: impl FnOnce() -> Fate) -> bool {
    let was_open = matches!(fate, Fate::Runs);
    if was_open {
        *fate = with();
    }
    was_open
}

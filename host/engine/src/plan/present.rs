//! Turns a round's decisions into the plan that people read.

use std::collections::{BTreeMap, HashSet};

use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Value};
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;

use super::entry::{Entry, Removal, Work};
use super::order::{Step, step_of};
use super::select::Fate;
use super::{PlanOptions, Round};
use crate::compare::changes_between;
use crate::recovery::Recovery;
use crate::resolve::{HoldKind, Role};
use crate::{Action, ActionKind, Blocked, DriverChange, Note, Plan};

impl Round<'_> {
    /// Also gives the step that stands for each action.
    pub(super) fn present(
        &mut self,
        options: &PlanOptions,
        recovery: &Recovery,
    ) -> (Plan, Vec<NodeIndex>) {
        let mut plan = Plan {
            recovery: recovery.notes.clone(),
            ..Plan::default()
        };
        let mut steps = Vec::new();
        for step in self
            .ranked
            .iter()
            .map(|node| step_of(*node))
            .chain(self.removal_order())
            .collect::<Vec<_>>()
        {
            let (action, protected) = match self.order.graph[step] {
                Step::Removal(at) => (
                    Some(removal_action(&self.removals[at])),
                    self.removals[at].protected,
                ),
                Step::Node(node) => match &mut self.entries[node.0 as usize] {
                    Some(entry) => {
                        plan.unchanged +=
                            usize::from(entry.action().is_none() && !entry.instance.lookup);
                        (entry_action(entry), entry.is_protected())
                    }
                    None => {
                        self.note_hold(node, options, &mut plan);
                        continue;
                    }
                },
                _ => continue,
            };
            let Some(action) = action else { continue };
            let note = |reason: &str| Note {
                resource: action.resource.clone(),
                reason: reason.to_owned(),
            };
            match &self.fates[step.index()] {
                Fate::Unselected => {}
                Fate::Waits(HoldKind::Deferred, reason) => plan.deferred.push(note(reason)),
                Fate::Excluded(reason) | Fate::Waits(_, reason) => {
                    plan.held_back.push(note(reason))
                }
                Fate::Runs => {
                    plan.blocked
                        .extend(gate(&action, protected, &options.allow_replace));
                    plan.actions.push(action);
                    steps.push(step);
                }
            }
        }
        self.note_leftovers(options, recovery, &mut plan);
        plan.driver_changes = self.driver_changes();
        (plan, steps)
    }

    /// Dependents first, and otherwise by address.
    fn removal_order(&self) -> Vec<NodeIndex> {
        let graph = &self.order.graph;
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let mut stack: Vec<_> = self
            .order
            .removals
            .iter()
            .rev()
            .map(|step| (*step, false))
            .collect();
        while let Some((step, expanded)) = stack.pop() {
            if expanded {
                order.extend(matches!(graph[step], Step::Removal(_)).then_some(step));
            } else if seen.insert(step) {
                stack.push((step, true));
                let before = graph
                    .neighbors_directed(step, Incoming)
                    .filter(|it| !matches!(graph[*it], Step::Node(_)));
                stack.extend(before.map(|step| (step, false)));
            }
        }
        order
    }

    fn note_hold(&self, id: NodeId, options: &PlanOptions, plan: &mut Plan) {
        let graph = self.resolver.graph();
        let node = &graph[id];
        let Some(hold) = node
            .hold
            .as_ref()
            .filter(|_| node.role != Role::Driver && !options.destroy)
        else {
            return;
        };
        let note = |reason: &str| Note {
            resource: node.address.clone(),
            reason: reason.to_owned(),
        };
        match (&self.fates[id.0 as usize], hold.kind) {
            (Fate::Unselected, _) => {}
            (Fate::Excluded(reason), _) => plan.held_back.push(note(reason)),
            (_, HoldKind::Deferred) => plan.deferred.push(note(&hold.reason)),
            (_, HoldKind::Failed) if hold.origin == node.address => {
                plan.failed.push(note(&hold.reason))
            }
            (_, HoldKind::Failed | HoldKind::Broken) => plan.held_back.push(note(&hold.reason)),
        }
    }

    /// What has no node to speak for it: open intents, records of held drivers, and notes that
    /// await a flush.
    fn note_leftovers(&self, options: &PlanOptions, recovery: &Recovery, plan: &mut Plan) {
        let graph = self.resolver.graph();
        let is_noted = |address: &Address| {
            !options.destroy
                && matches!(
                    graph.standing(address),
                    crate::resolve::Standing::Undecided(_)
                )
        };
        let frozen = self
            .frozen
            .iter()
            .map(|frozen| (&frozen.record.key.address, &frozen.hold));
        let by_entries = self
            .entries
            .iter()
            .flatten()
            .filter_map(|entry| entry.repeats.as_ref());
        let by_removals = self
            .removals
            .iter()
            .filter_map(|removal| removal.repeats.as_ref());
        let repeated: HashSet<_> = by_entries
            .chain(by_removals)
            .map(|intent| &intent.record.key.address)
            .collect();
        let unsettled = recovery
            .unsettled
            .iter()
            .filter(|(address, _)| !repeated.contains(address));
        let holds: BTreeMap<_, _> = frozen.chain(unsettled).collect();
        for (address, hold) in holds
            .into_iter()
            .filter(|(address, _)| !is_noted(address) && options.selects(address))
        {
            let list = match hold.kind {
                HoldKind::Deferred => &mut plan.deferred,
                HoldKind::Failed if hold.origin == *address => &mut plan.failed,
                HoldKind::Failed | HoldKind::Broken => &mut plan.held_back,
            };
            list.push(Note {
                resource: address.clone(),
                reason: hold.reason.clone(),
            });
        }
        let flushes = self.resolver.session.owed_flushes.iter();
        plan.recovery.extend(flushes.map(|driver| Note {
            resource: driver.clone(),
            reason: "this driver has changes from an earlier run to flush".to_owned(),
        }));
    }

    fn driver_changes(&self) -> Vec<DriverChange> {
        let state = self.resolver.session.state.borrow();
        let change = |(_, driver): (NodeId, std::rc::Rc<crate::drivers::Driver>)| {
            let recorded = state.drivers.get(&driver.name);
            let (before, now) = (
                recorded.map(|it| it.grants.lines()).unwrap_or_default(),
                driver.values.grants.lines(),
            );
            let only_in = |a: &[String], b: &[String]| {
                a.iter().filter(|line| !b.contains(line)).cloned().collect()
            };
            let change = DriverChange {
                driver: driver.name.clone(),
                old_digest: recorded.map(|it| it.digest.clone()),
                new_digest: driver.code.loaded.digest.clone(),
                grants_added: only_in(&now, &before),
                grants_removed: only_in(&before, &now),
            };
            let same_code = change.old_digest.as_ref() == Some(&change.new_digest);
            (!(same_code && change.grants_added.is_empty() && change.grants_removed.is_empty()))
                .then_some(change)
        };
        self.resolver
            .ready_drivers()
            .into_iter()
            .filter_map(change)
            .collect()
    }

    /// The stack's outputs. One that reads a node which is not `settled` keeps its recorded value.
    pub(crate) fn outputs(
        &self,
        settled: impl Fn(NodeId) -> bool,
    ) -> (BTreeMap<String, Value>, Vec<Diagnostic>) {
        let (mut outputs, mut errors) = (BTreeMap::new(), Vec::new());
        for (name, evaluated) in self.resolver.outputs() {
            let fresh = evaluated.map_err(|more| errors.extend(more)).ok();
            let fresh = fresh
                .filter(|(_, reads)| reads.iter().all(|read| settled(*read)))
                .map(|(value, _)| value);
            let value = fresh.or_else(|| {
                self.resolver
                    .session
                    .state
                    .borrow()
                    .outputs
                    .get(&name)
                    .cloned()
            });
            outputs.extend(value.map(|value| (name, value)));
        }
        (outputs, errors)
    }

    /// Whether the node's fields will be true once this round has run.
    pub(crate) fn is_covered(&self, node: NodeId) -> bool {
        let is_idle = self
            .entry(node)
            .is_none_or(|entry| matches!(entry.work, Work::Nothing | Work::Rewrite { .. }));
        self.resolver.graph()[node].hold.is_none() && (is_idle || self.runs(step_of(node)))
    }

    pub(super) fn output_changes(
        &self,
        options: &PlanOptions,
    ) -> (Vec<crate::ShownChange>, Vec<Diagnostic>) {
        let recorded = self.resolver.session.state.borrow().outputs.clone();
        let (planned, errors) = match options.destroy {
            true if options.is_partial() => (recorded.clone(), Vec::new()),
            true => Default::default(),
            false => self.outputs(|node| self.is_covered(node)),
        };
        let as_value = |outputs: BTreeMap<_, _>| Value::Map(outputs.into_iter().collect());
        (
            changes_between(&as_value(recorded), &as_value(planned)),
            errors,
        )
    }
}

fn entry_action(entry: &mut Entry<'_>) -> Option<Action> {
    let action = entry.action()?;
    let replace = entry.replace();
    let mut reasons = std::mem::take(&mut entry.reasons);
    if replace.is_some_and(|it| it.conditional) {
        reasons.push("replaced only if the real value differs".to_owned());
    }
    if let Some(obstacle) = &entry.obstacle {
        reasons.push(format!(
            "its place has to be cleared first, as {}",
            obstacle.error
        ));
    }
    if let Some(from) = entry
        .moved_from()
        .filter(|from| entry.instance.earlier.contains(from))
    {
        reasons.insert(0, format!("moved from `{from}`"));
    }
    Some(Action {
        action,
        resource: entry.instance.address.clone(),
        type_name: entry.instance.full_type(),
        reason: reasons.join("; "),
        moved_from: entry.moved_from().cloned(),
        create_first: replace.is_some_and(|it| it.create_first),
        conditional: replace.map_or(
            action == ActionKind::Update && entry.changes.is_empty(),
            |it| it.conditional,
        ),
        changes: std::mem::take(&mut entry.changes),
        deposed: false,
    })
}

fn removal_action(removal: &Removal) -> Action {
    let (record, action) = (&removal.old.record, removal.action());
    let config = removal.old.live.as_ref().map(|live| &live.config);
    Action {
        action,
        resource: record.key.address.clone(),
        type_name: record.full_type(),
        changes: config
            .map(|config| changes_between(config, &Value::empty_map()))
            .unwrap_or_default(),
        reason: removal.reason.clone(),
        moved_from: None,
        create_first: false,
        conditional: false,
        deposed: record.key.deposed.is_some(),
    }
}

fn gate(action: &Action, protected: bool, allowed: &[Address]) -> Option<Blocked> {
    let destructive = matches!(
        action.action,
        ActionKind::Replace | ActionKind::Delete | ActionKind::Forget
    );
    (protected && destructive && !allowed.contains(&action.resource)).then(|| Blocked {
        resource: action.resource.clone(),
        action: action.action,
    })
}

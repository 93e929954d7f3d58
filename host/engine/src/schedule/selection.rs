//! Works out which steps run in this round. Some are left out by `--target` or `--exclude`, and
//! some have to follow a thing that cannot be decided yet.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use caisson_model::{Address, Diagnostic};

use super::finished::{Order, StepStatus};
use super::steps::{Edge, Step, StepId, apply_step};
use crate::options::PlanOptions;
use crate::plan::decide::PlanInputs;
use crate::plan::decisions::Decisions;
use crate::plan::messages::may_move_to;
use crate::resolve::graph::{Graph, ROOT, Role};
use crate::resolve::unresolved::UnresolvedCause;

pub(crate) struct Selection<'s> {
    graph: &'s Graph,
    decisions: &'s Decisions,
    order: &'s Order,
    statuses: Vec<StepStatus>,
}

/// The place that a driver's code comes from, and the driver's name for a type. Two drivers with
/// the same code can manage the same objects.
type CodeAndType<'s> = (&'s str, &'s str);

impl<'s> Selection<'s> {
    pub(crate) fn new(
        inputs: PlanInputs<'_>,
        graph: &'s Graph,
        decisions: &'s Decisions,
        order: &'s Order,
    ) -> Self {
        let statuses = vec![StepStatus::Runs; order.steps.len()];
        let mut selection = Self {
            graph,
            decisions,
            order,
            statuses,
        };
        for selector in &inputs.options.excludes {
            selection.exclude(selector);
        }
        selection.block_what_follows_undecided_records();
        if !inputs.options.targets.is_empty() {
            selection.keep_only_targets(&inputs.options.targets);
        }
        if !inputs.options.destroy && !decisions.removals.is_empty() {
            selection.spare_possible_renames(inputs);
        }
        selection
    }

    pub(crate) fn into_statuses(self) -> Vec<StepStatus> {
        self.statuses
    }

    /// Returns the errors and warnings about single nodes and records, but for those that the user
    /// has left out. That is how `--exclude` gets a plan past an object that cannot be read.
    pub(crate) fn diagnostics_of_selected_steps(&self) -> Vec<Diagnostic> {
        let is_left_out = |step: StepId| {
            matches!(
                self.statuses[step.index()],
                StepStatus::NotSelected | StepStatus::Excluded { .. }
            )
        };
        let of_nodes = self.decisions.node_diagnostics.iter();
        let selected = of_nodes.filter(|(node, _)| !is_left_out(apply_step(*node)));
        let mut diagnostics = self.graph.once_for_all_instances(selected);
        for (step, undecided) in self
            .order
            .undecided_steps
            .iter()
            .zip(&self.decisions.undecided_records)
        {
            if !is_left_out(*step) {
                diagnostics.extend(undecided.error.clone());
            }
        }
        diagnostics
    }

    /// A selector that names nothing is most likely a slip, and would quietly do the wrong amount.
    pub(crate) fn check_selectors(&self, options: &PlanOptions) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for (flag, selectors) in [
            ("--target", &options.targets),
            ("--exclude", &options.excludes),
            ("--replace", &options.replace),
        ] {
            for selector in selectors {
                if self.steps_named_by(selector).is_empty() {
                    diagnostics.push(self.unknown_selector(flag, selector));
                }
            }
        }
        for selector in &options.replace {
            let steps = self.steps_named_by(selector);
            if !steps.is_empty()
                && steps
                    .iter()
                    .all(|step| matches!(self.statuses[step.index()], StepStatus::NotSelected))
            {
                let warning = Diagnostic::warning(format!(
                    "`{selector}` is not replaced, as --target leaves it out"
                ));
                diagnostics.push(warning.help("name it in --target too"));
            }
        }
        diagnostics
    }

    fn unknown_selector(&self, flag: &str, selector: &Address) -> Diagnostic {
        let steps = self
            .order
            .steps
            .ids()
            .filter(|step| *step != apply_step(ROOT));
        let known = steps.flat_map(|step| self.addresses_of(step));
        Diagnostic::error(format!(
            "{flag} names `{selector}`, which is neither declared nor in the state"
        ))
        .suggest(selector.as_str(), known.map(Address::as_str))
    }

    fn exclude(&mut self, selector: &Address) {
        let named = self.steps_named_by(selector);
        let own_reason: Rc<str> = "--exclude leaves it out".into();
        let follower_reason: Rc<str> =
            format!("held back by `{selector}`, which --exclude leaves out").into();
        self.hold_back(named.clone(), |step| {
            let reason = if named.binary_search(&step).is_ok() {
                &own_reason
            } else {
                &follower_reason
            };
            StepStatus::Excluded {
                reason: reason.clone(),
            }
        });
    }

    fn block_what_follows_undecided_records(&mut self) {
        let mut undecided: Vec<_> = self
            .order
            .undecided_steps
            .iter()
            .zip(&self.decisions.undecided_records)
            .collect();
        // A step that follows several gets the most serious cause.
        undecided.sort_by_key(|(_, undecided)| Reverse(undecided.unresolved.cause));
        for (step, undecided) in undecided {
            let unresolved = &undecided.unresolved;
            let reason = has_to_follow(undecided.record.address(), &unresolved.reason);
            self.hold_back(vec![*step], |_| StepStatus::Blocked {
                cause: unresolved.cause,
                reason: reason.clone(),
            });
        }
    }

    fn keep_only_targets(&mut self, targets: &[Address]) {
        let named = targets
            .iter()
            .flat_map(|selector| self.steps_named_by(selector))
            .collect();
        let is_needed = self.steps_needed_by(named);
        for (status, is_needed) in self.statuses.iter_mut().zip(is_needed) {
            if !is_needed {
                *status = StepStatus::NotSelected;
            }
        }
    }

    /// An unresolved node has no identity yet, so it may be the new name of an object that looks
    /// removed. The delete of such an object waits, unless another change needs it out of the way.
    fn spare_possible_renames(&mut self, inputs: PlanInputs<'_>) {
        let new_nodes = self.new_unresolved_nodes(inputs);
        if new_nodes.is_empty() {
            return;
        }
        let mut changes = Vec::new();
        for id in self.order.steps.ids() {
            let is_change = matches!(
                self.order.steps.step(id),
                Step::Apply(_) | Step::DeleteOld(_)
            );
            if is_change && matches!(self.statuses[id.index()], StepStatus::Runs) {
                changes.push(id);
            }
        }
        let is_needed = self.steps_needed_by(changes);

        for (removal, &step) in self
            .decisions
            .removals
            .iter()
            .zip(&self.order.removal_steps)
        {
            if !removal.could_be_a_rename() || is_needed[step.index()] {
                continue;
            }
            let record = &removal.old.record;
            let own_type = self.code_and_type(&record.driver, &record.type_name);
            let Some(&(destination, cause)) = new_nodes.get(&own_type).or(new_nodes.get(&None))
            else {
                continue;
            };
            let own_reason: Rc<str> = may_move_to(destination).into();
            let follower_reason = has_to_follow(record.address(), &own_reason);
            self.hold_back(vec![step], |blocked| {
                let reason = if blocked == step {
                    &own_reason
                } else {
                    &follower_reason
                };
                StepStatus::Blocked {
                    cause,
                    reason: reason.clone(),
                }
            });
        }
    }

    /// Returns the first selected, unresolved node with no record, for each type. A stack could
    /// hold any type, and is filed under `None`.
    fn new_unresolved_nodes(
        &self,
        inputs: PlanInputs<'_>,
    ) -> HashMap<Option<CodeAndType<'s>>, (&'s Address, UnresolvedCause)> {
        let mut new_nodes = HashMap::new();
        for &id in &self.decisions.plan_order {
            let node = &self.graph[id];
            let Some(unresolved) = &node.unresolved else {
                continue;
            };
            let is_selected = !matches!(
                self.statuses[apply_step(id).index()],
                StepStatus::NotSelected
            );
            let is_new = inputs.session.current_record(&node.address).is_none()
                && !inputs.recovery.unsettled.contains_key(&node.address);
            if !is_selected || !is_new || !matches!(node.role, Role::Resource | Role::Stack) {
                continue;
            }
            let code_and_type = match node
                .full_type
                .as_deref()
                .and_then(|full| full.split_once('.'))
            {
                Some((driver, type_name)) => {
                    self.code_and_type(&Address::root().child(driver), type_name)
                }
                None => None,
            };
            new_nodes
                .entry(code_and_type)
                .or_insert((&node.address, unresolved.cause));
        }
        new_nodes
    }

    fn code_and_type(&self, driver: &Address, type_name: &'s str) -> Option<CodeAndType<'s>> {
        Some((
            &self.graph.codes().of_driver(driver)?.source.location,
            type_name,
        ))
    }

    /// Gives a status to these steps and to all that follow them, as far as they would otherwise
    /// run.
    fn hold_back(&mut self, mut pending: Vec<StepId>, status_for: impl Fn(StepId) -> StepStatus) {
        while let Some(id) = pending.pop() {
            if !matches!(self.statuses[id.index()], StepStatus::Runs) {
                continue;
            }
            self.statuses[id.index()] = status_for(id);
            pending.extend(self.order.steps.links_from(id).map(|link| link.later));
            // A replace that cannot end is not begun.
            if let Step::Apply(node) = self.order.steps.step(id) {
                pending.extend(self.order.delete_steps.get(&node));
            }
        }
    }

    /// Returns, for each step, whether it is one of these or has to come before one of them.
    fn steps_needed_by(&self, mut pending: Vec<StepId>) -> Vec<bool> {
        let mut is_needed = vec![false; self.statuses.len()];
        while let Some(id) = pending.pop() {
            if is_needed[id.index()] {
                continue;
            }
            is_needed[id.index()] = true;
            for link in self.order.steps.links_to(id) {
                // A delete only prefers to wait for a create that might be its rename.
                if link.edge != Edge::PossibleRename {
                    pending.push(link.earlier);
                }
            }
            // A replace is selected whole or not at all.
            match self.order.steps.step(id) {
                Step::Apply(node) => pending.extend(self.order.delete_steps.get(&node)),
                Step::DeleteOld(node) => pending.push(apply_step(node)),
                _ => {}
            }
        }
        is_needed
    }

    /// Returns the steps in the order of their ids. An unresolved collection or stack also counts
    /// as named by an address that would be inside it.
    fn steps_named_by(&self, selector: &Address) -> Vec<StepId> {
        let mut named = Vec::new();
        for id in self.order.steps.ids() {
            let is_unresolved = match self.order.steps.step(id) {
                Step::Apply(node) => self.graph[node].unresolved.is_some(),
                _ => false,
            };
            let is_named = |address: &Address| {
                selector.contains(address) || (is_unresolved && address.contains(selector))
            };
            if self.addresses_of(id).into_iter().any(is_named) {
                named.push(id);
            }
        }
        named
    }

    /// Returns the addresses that a selector can name a step by. A renamed resource has two.
    fn addresses_of(&self, id: StepId) -> Vec<&'s Address> {
        let mut addresses = Vec::new();
        match self.order.steps.step(id) {
            Step::Apply(node) | Step::DeleteOld(node) => {
                if self.graph[node].role != Role::Driver {
                    addresses.push(&self.graph[node].address);
                }
                addresses.extend(
                    self.decisions
                        .of(node)
                        .and_then(|decision| decision.moved_from()),
                );
            }
            Step::Remove(index) => {
                addresses.push(self.decisions.removals[index].old.record.address())
            }
            Step::Replay(index) => {
                addresses.push(self.decisions.replays[index].intent.record.address())
            }
            Step::Undecided(index) => {
                addresses.push(self.decisions.undecided_records[index].record.address())
            }
            Step::Barrier => {}
        }
        addresses
    }
}

fn has_to_follow(address: &Address, its_reason: &str) -> Rc<str> {
    format!("it has to follow `{address}`, and {its_reason}").into()
}

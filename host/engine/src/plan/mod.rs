//! Works out what an apply would do.

pub(crate) mod advice;
pub(crate) mod decide;
pub(crate) mod entry;
mod obstacles;
pub(crate) mod order;
pub(crate) mod planner;
mod present;
mod removals;
pub(crate) mod report;
pub(crate) mod saved;
mod select;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic};
use entry::{Entry, Frozen, Removal};
use order::{Entries, Order, Parts, Step, step_of};
use petgraph::graph::NodeIndex;
use planner::{Findings, Planner};
use select::Fate;
use serde::{Deserialize, Serialize};

use crate::recovery::{Mode, Recovery, recover};
use crate::resolve::{self, HoldKind, Recorded, Resolver};
use crate::session::Session;
use crate::{Context, Error, Machine, Plan, SavedPlan};

/// An address stands for everything it contains.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PlanOptions {
    pub destroy: bool,
    pub targets: Vec<Address>,
    pub excludes: Vec<Address>,
    pub replace: Vec<Address>,
    /// Exact addresses that may pass the protected gate.
    pub allow_replace: Vec<Address>,
    /// Also give a [`SavedPlan`].
    pub save: bool,
}

impl PlanOptions {
    pub(crate) fn is_partial(&self) -> bool {
        !(self.targets.is_empty() && self.excludes.is_empty())
    }

    fn selects(&self, address: &Address) -> bool {
        let named =
            |selectors: &[Address]| selectors.iter().any(|selector| selector.contains(address));
        (self.targets.is_empty() || named(&self.targets)) && !named(&self.excludes)
    }
}

#[non_exhaustive]
pub struct Planned {
    /// With anything in `blocked` or `failed`, show it and then fail.
    pub plan: Plan,
    pub saved: Option<SavedPlan>,
}

/// Writes nothing, and opens drivers with read rights only.
pub fn plan(context: Context, options: PlanOptions) -> Machine<Result<Planned, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        let recovery = recover(&session, Mode::Preview).await?;
        let (round, plan) = Round::plan(&session, &Brief::first(&options, &recovery, None)).await?;
        let saved = if options.save {
            Some(SavedPlan::of(&round, options).await)
        } else {
            None
        };
        Ok(Planned { plan, saved })
    })
}

/// What one round is planned from.
pub(crate) struct Brief<'b> {
    pub options: &'b PlanOptions,
    pub recovery: &'b Recovery,
    pub saved: Option<&'b SavedPlan>,
    /// What earlier rounds made or replaced; nothing in the first.
    pub renewed: Option<&'b HashSet<Address>>,
}

impl<'b> Brief<'b> {
    pub(crate) fn first(
        options: &'b PlanOptions,
        recovery: &'b Recovery,
        saved: Option<&'b SavedPlan>,
    ) -> Self {
        Self {
            options,
            recovery,
            saved,
            renewed: None,
        }
    }
}

/// Everything that was decided for one round.
pub(crate) struct Round<'a> {
    pub resolver: Resolver<'a>,
    /// By node.
    entries: Entries<'a>,
    pub removals: Vec<Removal>,
    frozen: Vec<Frozen>,
    /// The nodes in plan order.
    pub ranked: Vec<NodeId>,
    pub order: Order,
    /// By step.
    fates: Vec<Fate>,
    /// The step that stands for each of the plan's actions.
    pub action_steps: Vec<NodeIndex>,
    /// Steps that no longer agree with the saved plan.
    pub refusals: HashMap<NodeIndex, String>,
}

impl<'a> Round<'a> {
    pub(crate) async fn plan(
        session: &'a Rc<Session>,
        brief: &Brief<'_>,
    ) -> Result<(Self, Plan), Error> {
        let Brief {
            options, recovery, ..
        } = *brief;
        let recorded = Recorded::default();
        let (resolver, found, mut errors) = match options.destroy {
            true => (
                Resolver::walk(session, &recorded).await?,
                Findings::default(),
                recorded.misspelt_guards.take(),
            ),
            false => walk(session, brief).await?,
        };
        let Findings {
            entries: visited,
            mut failures,
            warnings,
            ..
        } = found;
        let ranked = resolver.graph().in_order();
        let mut entries: Entries<'a> = resolver.graph().ids().map(|_| None).collect();
        for entry in visited {
            let at = entry.instance.node.0 as usize;
            entries[at] = Some(entry);
        }

        let in_order: Vec<_> = ranked
            .iter()
            .filter_map(|node| entries[node.0 as usize].as_deref())
            .collect();
        errors.extend(removals::check_identities(&in_order));
        let destroying = options.destroy.then(|| recorded.declared.take());
        let leftovers =
            removals::plan_leftovers(&resolver, &in_order, recovery, destroying.as_ref()).await;
        let removals::Leftovers {
            removals,
            frozen,
            errors: more,
        } = leftovers;
        failures.extend(obstacles::lasting(&in_order, &removals, &frozen));
        errors.extend(advice::unmoved_siblings(&in_order, &removals));
        errors.extend(
            more.into_iter()
                .chain(warnings)
                .chain(removals::explain_handovers(&mut entries, &removals)),
        );
        let order = order::order(
            &Parts {
                nodes: &resolver.graph(),
                ranked: &ranked,
                removals: &removals,
                frozen: &frozen,
            },
            &mut entries,
        );
        let order = order.map_err(|more| {
            Error::Invalid(resolver.diagnostics_with([more, errors.clone()].concat()))
        })?;

        errors.extend(order.stuck.iter().map(|at| frozen[*at].stalemate()));

        let (fates, action_steps, refusals) = Default::default();
        let mut round = Self {
            resolver,
            entries,
            removals,
            frozen,
            ranked,
            order,
            fates,
            action_steps,
            refusals,
        };
        let plan = round.conclude(brief, failures, errors)?;
        if session.io.is_interrupted() {
            Err(Error::Interrupted)
        } else {
            Ok((round, plan))
        }
    }

    fn conclude(
        &mut self,
        brief: &Brief<'_>,
        failures: Vec<(NodeId, Diagnostic)>,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Result<Plan, Error> {
        let options = brief.options;
        self.fates = self.select(options, brief.recovery);
        if brief.renewed.is_none() {
            diagnostics.extend(self.check_selectors(options));
        }
        let frozen =
            self.order
                .graph
                .node_indices()
                .filter_map(|step| match self.order.graph[step] {
                    Step::Frozen(at) => Some((step, self.frozen[at].error.clone()?)),
                    _ => None,
                });
        let failures = failures
            .into_iter()
            .map(|(node, error)| (step_of(node), error))
            .chain(frozen);
        let matters = |step: &NodeIndex| {
            !matches!(
                self.fates[step.index()],
                Fate::Unselected | Fate::Excluded(_)
            )
        };
        diagnostics.extend(
            failures
                .filter(|(step, _)| matters(step))
                .map(|(_, error)| error),
        );
        if let Some(saved) = brief.saved {
            self.refusals = saved.restrict(self);
        }

        let (outputs, errors) = self.output_changes(options);
        diagnostics.extend(errors);
        let warnings = match options.destroy {
            // A config that no longer evaluates must not stand in the way of deleting its object.
            true => resolve::verdict(
                self.resolver
                    .session
                    .project
                    .diagnostics()
                    .iter()
                    .cloned()
                    .chain(diagnostics),
            )?,
            false => {
                let mut verdict = self.resolver.verdict(diagnostics);
                if let Err(Error::Invalid(diagnostics)) = &mut verdict {
                    advice::explain_lost_outputs(self.resolver.session, diagnostics);
                }
                verdict?
            }
        };
        let (plan, steps) = self.present(options, brief.recovery);
        self.action_steps = steps;
        Ok(Plan {
            outputs,
            warnings,
            ..plan
        })
    }

    pub(crate) fn entry(&self, node: NodeId) -> Option<&Entry<'a>> {
        self.entries[node.0 as usize].as_deref()
    }

    /// The records that wait for a later round, and depend on the object that is at this address
    /// now.
    pub(crate) fn deferred_dependents(&self, address: &Address) -> impl Iterator<Item = &Address> {
        let deferred = self
            .frozen
            .iter()
            .filter(|frozen| frozen.hold.kind == HoldKind::Deferred);
        let depends = |frozen: &&Frozen| {
            frozen
                .record
                .dependencies
                .iter()
                .any(|outer| outer.contains(address))
        };
        deferred
            .filter(depends)
            .map(|frozen| &frozen.record.key.address)
    }

    /// Whether all that is deferred waits for a mutation of an earlier run, so that another round
    /// would not help.
    pub(crate) fn waits_only_for(&self, recovery: &Recovery) -> bool {
        let graph = self.resolver.graph();
        let of_nodes = graph.ids().filter_map(|node| graph[node].hold.as_ref());
        let holds = of_nodes.chain(self.frozen.iter().map(|frozen| &frozen.hold));
        let mut deferrals = holds.filter(|hold| hold.kind == HoldKind::Deferred);
        !recovery.awaited.is_empty()
            && deferrals.all(|hold| recovery.awaited.contains_key(&hold.origin))
    }

    /// The target and id of every object that has a record, or is about to get one through an
    /// import.
    pub(crate) fn recorded_ids(&self) -> HashSet<(&str, &str)> {
        let kept = self
            .entries
            .iter()
            .flatten()
            .filter_map(|entry| entry.old.as_ref());
        let olds = kept.chain(self.removals.iter().map(|removal| &removal.old));
        let records = olds
            .map(|old| &old.record)
            .chain(self.frozen.iter().map(|frozen| &frozen.record));
        records
            .map(|record| (record.target.as_str(), record.id.as_str()))
            .collect()
    }

    pub(crate) fn runs(&self, step: NodeIndex) -> bool {
        matches!(self.fates[step.index()], Fate::Runs)
    }
}

/// A new instance that has a record's identity is taken for a rename. Whether the old address
/// is really gone shows only at the end of the walk; where it is not, the walk is made again.
async fn walk<'a>(
    session: &'a Rc<Session>,
    brief: &Brief<'_>,
) -> Result<(Resolver<'a>, Findings<'a>, Vec<Diagnostic>), Error> {
    let forced = |address: &Address| {
        brief
            .options
            .replace
            .iter()
            .any(|selector| selector.contains(address))
            && brief
                .renewed
                .is_none_or(|renewed| !renewed.contains(address))
    };
    let (mut staying, mut causes) = (HashMap::new(), Vec::new());
    loop {
        let (found, holders) = Default::default();
        let planner = Planner {
            session,
            recovery: brief.recovery,
            forced: &forced,
            staying: &staying,
            found,
            holders,
        };
        let resolver = Resolver::walk(session, &planner).await?;
        let found = planner.found.into_inner();
        let (more, mut errors) = removals::check_moves(&resolver, &found.entries);
        if more.is_empty() {
            // What a failure held back in an earlier pass can keep this one from reaching that
            // failure.
            errors.extend(causes.into_iter().filter(|_| found.failures.is_empty()));
            return Ok((resolver, found, errors));
        }
        if more
            .values()
            .flatten()
            .any(|hold| hold.kind == HoldKind::Broken)
        {
            causes.extend(found.failures.into_iter().map(|(_, error)| error));
        }
        staying.extend(more);
    }
}

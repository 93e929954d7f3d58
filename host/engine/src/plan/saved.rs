//! A plan kept for a later apply.
//!
//! The apply plans again from the same files and state, and does only what both plans agree on.

use std::collections::{BTreeMap, HashMap};

use caisson_model::state::ObjectKey;
use caisson_model::{Address, FieldPath, Value};
use petgraph::graph::NodeIndex;
use serde::{Deserialize, Serialize};

use super::order::Step;
use super::select::Fate;
use super::{PlanOptions, Round};
use crate::compare::{changed_fields, listed};
use crate::inputs::Fingerprints;
use crate::session::Session;
use crate::{ActionKind, Overrides, Stale};

/// Its serde form holds secrets in the clear: seal it before writing it, and read it
/// back with `caisson_model::stored::from_slice`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedPlan {
    overrides: Overrides,
    pub(crate) options: PlanOptions,
    lineage: String,
    serial: u64,
    pub(crate) inputs: Fingerprints,
    /// The digest of each driver block's code.
    drivers: BTreeMap<Address, String>,
    steps: Vec<SavedStep>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct SavedStep {
    key: ObjectKey,
    action: ActionKind,
    /// The live config that the plan saw.
    before: Option<Value>,
    /// The config that the plan wanted.
    after: Option<Value>,
}

impl SavedPlan {
    /// What the project must be loaded with to apply this plan.
    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    pub(super) async fn of(round: &Round<'_>, options: PlanOptions) -> Self {
        let session = round.resolver.session;
        let drivers = digests(session).await;
        let state = session.state.borrow();
        Self {
            overrides: session.project.overrides.clone(),
            options,
            lineage: state.lineage.clone(),
            serial: state.serial,
            inputs: session
                .project
                .inputs
                .fingerprints(&session.settings.fingerprinter),
            drivers,
            steps: round
                .action_steps
                .iter()
                .filter_map(|step| Some(round.saved_step(*step)?.0))
                .collect(),
        }
    }

    pub(crate) async fn check_fresh(&self, session: &Session) -> Result<(), Stale> {
        let changed = session
            .project
            .inputs
            .changed_since(&self.inputs, &session.settings.fingerprinter);
        if !changed.is_empty() {
            return Err(Stale::Inputs(changed));
        }
        let (lineage, serial) = (
            session.state.borrow().lineage.clone(),
            session.state.borrow().serial,
        );
        if serial != self.serial || (serial > 0 && lineage != self.lineage) {
            return Err(Stale::State);
        }
        let mut drivers = digests(session).await.into_iter();
        drivers
            .find(|(name, digest)| self.drivers.get(name) != Some(digest))
            .map_or(Ok(()), |(name, _)| Err(Stale::Driver(name)))
    }

    /// Leaves out what this plan did not show, and gives the refusal of each step that no longer
    /// agrees with it.
    pub(super) fn restrict(&self, round: &mut Round<'_>) -> HashMap<NodeIndex, String> {
        let saved: HashMap<_, _> = self.steps.iter().map(|step| (&step.key, step)).collect();
        let mut refusals = HashMap::new();
        for step in round.order.graph.node_indices() {
            let Some((now, ignored)) = round.saved_step(step) else {
                continue;
            };
            match saved.get(&now.key) {
                Some(then) => refusals.extend(
                    then.disagreement(&now, &ignored)
                        .map(|refusal| (step, refusal)),
                ),
                None => {
                    round.fates[step.index()] = Fate::Unselected;
                    if let Step::Node(node) = round.order.graph[step]
                        && let Some(drop) = round.order.drops.get(&node)
                    {
                        round.fates[drop.index()] = Fate::Unselected;
                    }
                }
            }
        }
        refusals
    }
}

async fn digests(session: &Session) -> BTreeMap<Address, String> {
    let blocks = session
        .project
        .tree
        .stacks
        .iter()
        .take(1)
        .flat_map(|root| &root.drivers);
    let loaded = blocks
        .zip(session.codes().await)
        .filter_map(|(block, code)| Some((block, code.as_ref().ok()?)));
    loaded
        .map(|(block, code)| {
            (
                Address::root().child(&block.header.name),
                code.loaded.digest.clone(),
            )
        })
        .collect()
}

impl SavedStep {
    fn disagreement(&self, now: &SavedStep, ignored: &[FieldPath]) -> Option<String> {
        let fields = match (&self.before, &now.before) {
            (Some(before), Some(now)) => changed_fields(before, now, ignored),
            _ => Vec::new(),
        };
        let what = if !fields.is_empty() {
            return Some(changed_since_plan(&fields));
        } else if self.action == ActionKind::Delete
            && now.action == ActionKind::Delete
            && now.before.is_none()
        {
            return None;
        } else if self.action != now.action || self.before.is_some() != now.before.is_some() {
            "the object"
        } else if self.after != now.after {
            "what its config refers to"
        } else {
            return None;
        };
        Some(format!(
            "{what} changed since the plan (run caisson plan again)"
        ))
    }
}

pub(crate) fn changed_since_plan(fields: &[FieldPath]) -> String {
    format!(
        "{} of the object changed since the plan (run caisson plan again)",
        listed(fields)
    )
}

impl Round<'_> {
    /// The action that the step stands for, and the fields that it ignores.
    fn saved_step(&self, step: NodeIndex) -> Option<(SavedStep, Vec<FieldPath>)> {
        let (key, action, old, after, settings) = match self.order.graph[step] {
            Step::Node(node) => {
                let entry = self.entry(node)?;
                let instance = &entry.instance;
                let key = ObjectKey::current(instance.address.clone());
                (
                    key,
                    entry.action()?,
                    entry.old.as_ref(),
                    Some(instance.config.clone()),
                    &instance.directives.settings,
                )
            }
            Step::Removal(at) => {
                let old = &self.removals[at].old;
                (
                    old.record.key.clone(),
                    self.removals[at].action(),
                    Some(old),
                    None,
                    &old.record.settings,
                )
            }
            _ => return None,
        };
        let before = old.and_then(|old| Some(old.live.as_ref()?.config.clone()));
        Some((
            SavedStep {
                key,
                action,
                before,
                after,
            },
            settings.ignore_changes.clone(),
        ))
    }
}

//! A plan that is kept for a later apply.
//!
//! The apply does not run the saved steps. It plans again from the same files and state, and does
//! only what both plans agree on.

use std::collections::{BTreeMap, HashMap};

use caisson_model::contract::CatalogEntry;
use caisson_model::records::RecordKey;
use caisson_model::{Address, FieldPath, Value};
use sha2::{Digest, Sha256};

use super::planned_round::Round;
use crate::compare::changes::changed_fields;
use crate::drivers::catalog::described_types;
use crate::drivers::code::DriverCodes;
use crate::inputs::Fingerprints;
use crate::options::{Overrides, PlanOptions};
use crate::plan::decision::OldObject;
use crate::plan::decisions::Decisions;
use crate::plan::messages::changed_since_plan;
use crate::reports::error::Stale;
use crate::reports::plan::ActionKind;
use crate::resolve::graph::Graph;
use crate::schedule::finished::{Order, StepStatus};
use crate::schedule::steps::{Step, StepId};
use crate::session::{ChartEntropy, Session};

/// Its serde form holds secrets in the clear. Seal it before writing it, and read it back with
/// `caisson_model::stored::from_slice`.
#[derive(Debug, Clone)]
pub struct SavedPlan {
    pub(super) overrides: Overrides,
    pub(crate) options: PlanOptions,
    pub(super) lineage: String,
    pub(super) serial: u64,
    pub(super) inputs: Fingerprints,
    /// The digest of each driver block's code.
    pub(super) drivers: BTreeMap<Address, String>,
    /// The digest of each type that a catalog described, under a name such as `aws.SQS.Queue`.
    pub(super) schemas: BTreeMap<String, String>,
    /// A fingerprint of the outputs of each other root stack that a lookup read.
    pub(super) other_stacks: BTreeMap<String, String>,
    pub(crate) chart_entropy: Option<ChartEntropy>,
    pub(super) actions: Vec<SavedAction>,
}

#[derive(Debug, Clone)]
pub(super) struct SavedAction {
    pub key: RecordKey,
    pub action: ActionKind,
    /// The live config that the plan saw.
    pub before: Option<Value>,
    /// The config that the plan wanted.
    pub after: Option<Value>,
}

impl SavedPlan {
    /// Returns what the project must be loaded with to apply this plan.
    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    pub(super) fn of(session: &Session, round: &Round, options: &PlanOptions) -> Self {
        let Round {
            graph,
            decisions,
            schedule,
            ..
        } = round;
        let mut actions = Vec::new();
        for id in schedule.steps_in_plan_order(decisions) {
            if schedule.runs(id)
                && let Some((action, _)) = action_of(decisions, schedule.order.steps.step(id))
            {
                actions.push(action);
            }
        }
        let state = session.state();
        Self {
            overrides: session.project.overrides.clone(),
            options: options.clone(),
            lineage: state.lineage.clone(),
            serial: state.serial,
            inputs: session
                .project
                .inputs
                .fingerprints(&session.settings.fingerprinter),
            drivers: code_digests(graph.codes()),
            schemas: schema_digests(graph),
            other_stacks: session
                .other_stacks
                .fingerprints(&session.settings.fingerprinter),
            chart_entropy: session.chart_entropy.get(),
            actions,
        }
    }

    /// Fails if an input file, a variable or the state has changed since the plan.
    pub(crate) fn check_inputs(&self, session: &Session) -> Result<(), Stale> {
        let changed = session
            .project
            .inputs
            .changed_since(&self.inputs, &session.settings.fingerprinter);
        if !changed.is_empty() {
            return Err(Stale::Inputs(changed));
        }
        let state = session.state();
        // A state has no lineage before its first commit.
        if state.serial != self.serial || (state.serial > 0 && state.lineage != self.lineage) {
            return Err(Stale::State);
        }
        Ok(())
    }

    pub(crate) fn check_drivers(&self, codes: &DriverCodes) -> Result<(), Stale> {
        for (name, digest) in code_digests(codes) {
            if self.drivers.get(&name) != Some(&digest) {
                return Err(Stale::Driver(name));
            }
        }
        Ok(())
    }

    pub(super) fn check_schemas(&self, graph: &Graph) -> Result<(), Stale> {
        for (name, digest) in schema_digests(graph) {
            if self
                .schemas
                .get(&name)
                .is_some_and(|saved| *saved != digest)
            {
                return Err(Stale::Schema(name));
            }
        }
        Ok(())
    }

    pub(super) fn check_other_stacks(&self, session: &Session) -> Result<(), Stale> {
        let now = session
            .other_stacks
            .fingerprints(&session.settings.fingerprinter);
        for (stack, fingerprint) in now {
            if self.other_stacks.get(&stack) != Some(&fingerprint) {
                return Err(Stale::OtherStack(stack));
            }
        }
        Ok(())
    }

    /// Deselects each action that this plan did not show. Returns the refusal of each that it
    /// showed differently.
    pub(super) fn restrict(
        &self,
        decisions: &Decisions,
        order: &Order,
        statuses: &mut [StepStatus],
    ) -> HashMap<StepId, String> {
        let saved_actions: HashMap<_, _> = self
            .actions
            .iter()
            .map(|action| (&action.key, action))
            .collect();
        let mut refusals = HashMap::new();
        for id in order.steps.ids() {
            let step = order.steps.step(id);
            let Some((now, ignored)) = action_of(decisions, step) else {
                continue;
            };
            if let Some(saved) = saved_actions.get(&now.key) {
                if let Some(refusal) = saved.disagreement(&now, ignored) {
                    refusals.insert(id, refusal);
                }
                continue;
            }
            statuses[id.index()] = StepStatus::NotSelected;
            if let Step::Apply(node) = step
                && let Some(delete_step) = order.delete_steps.get(&node)
            {
                statuses[delete_step.index()] = StepStatus::NotSelected;
            }
        }
        refusals
    }
}

impl SavedAction {
    fn disagreement(&self, now: &SavedAction, ignored: &[FieldPath]) -> Option<String> {
        if let (Some(saved_config), Some(live_config)) = (&self.before, &now.before) {
            let fields = changed_fields(saved_config, live_config, ignored);
            if !fields.is_empty() {
                return Some(changed_since_plan(&fields));
            }
        }
        // An object that was to be deleted may go by itself.
        if self.action == ActionKind::Delete
            && now.action == ActionKind::Delete
            && now.before.is_none()
        {
            return None;
        }
        let what = if self.action != now.action || self.before.is_some() != now.before.is_some() {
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

/// Returns the action that a step stands for, and the fields that its resource ignores.
fn action_of(decisions: &Decisions, step: Step) -> Option<(SavedAction, &[FieldPath])> {
    let live_config = |old: &OldObject| Some(old.live.as_ref()?.config.clone());
    match step {
        Step::Apply(node) => {
            let decision = decisions.of(node)?;
            let instance = &decision.instance;
            let action = SavedAction {
                action: decision.action()?,
                key: RecordKey::current(instance.address.clone()),
                before: decision.old.as_ref().and_then(live_config),
                after: Some(instance.config.clone()),
            };
            Some((action, &instance.directives.settings.ignore_changes))
        }
        Step::Remove(index) => {
            let removal = &decisions.removals[index];
            let record = &removal.old.record;
            let action = SavedAction {
                action: removal.action(),
                key: record.key.clone(),
                before: live_config(&removal.old),
                after: None,
            };
            Some((action, &record.settings.ignore_changes))
        }
        Step::Replay(index) => {
            let record = &decisions.replays[index].intent.record;
            let action = SavedAction {
                action: ActionKind::Create,
                key: record.key.clone(),
                before: None,
                after: Some(record.config.clone()),
            };
            Some((action, &[]))
        }
        Step::DeleteOld(_) | Step::Undecided(_) | Step::Barrier => None,
    }
}

fn code_digests(codes: &DriverCodes) -> BTreeMap<Address, String> {
    let mut digests = BTreeMap::new();
    for (name, code) in codes.loaded() {
        digests.insert(Address::root().child(name), code.loaded.digest.clone());
    }
    digests
}

fn schema_digests(graph: &Graph) -> BTreeMap<String, String> {
    let mut digests = BTreeMap::new();
    for driver in graph.ready_drivers() {
        for resource_type in described_types(driver) {
            if let Some(entry) = &resource_type.catalog_entry {
                let name = format!("{}.{}", driver.name, resource_type.name());
                digests.insert(name, schema_digest(entry));
            }
        }
    }
    digests
}

/// The digest is stored, so it names its fields. A field that a later release adds to the entry
/// must not make every saved plan stale.
fn schema_digest(entry: &CatalogEntry) -> String {
    let described = &entry.resource_type;
    let texts = |paths: &[FieldPath]| paths.iter().map(ToString::to_string).collect::<Vec<_>>();
    let pinned = serde_json::json!([
        described.config_schema,
        described.outputs_schema,
        described.schema_version,
        texts(&described.secret_config),
        texts(&described.secret_outputs),
        texts(&described.write_only),
        without_revision(&entry.definition),
    ]);
    hex::encode(Sha256::digest(pinned.to_string()))
}

/// The revision of what a type was made from may change while the type stays the same.
fn without_revision(definition: &str) -> String {
    const REVISION: &str = "x-revision";
    if definition.contains(REVISION)
        && let Ok(serde_json::Value::Object(mut fields)) = serde_json::from_str(definition)
    {
        fields.remove(REVISION);
        return serde_json::Value::Object(fields).to_string();
    }
    definition.to_owned()
}

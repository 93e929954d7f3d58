//! Format 1 of a saved plan.
//!
//! Users have files in this format, so nothing here may be renamed or removed. A new field must be
//! optional, and left out when it is empty.

use std::collections::BTreeMap;

use caisson_model::records::RecordKey;
use caisson_model::{Address, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::saved_plan::{SavedAction, SavedPlan};
use crate::inputs::{self, Fingerprints};
use crate::options;
use crate::reports::plan::ActionKind;
use crate::session;

#[derive(Serialize, Deserialize)]
struct Document {
    overrides: Overrides,
    options: Options,
    lineage: String,
    serial: u64,
    inputs: Vec<(Input, String)>,
    drivers: BTreeMap<Address, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    schemas: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    other_stacks: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chart_entropy: Option<ChartEntropy>,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct ChartEntropy {
    seed: [u8; 32],
    now_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct Overrides {
    environment: Option<String>,
    value_files: Vec<String>,
    sets: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Options {
    destroy: bool,
    targets: Vec<Address>,
    excludes: Vec<Address>,
    replace: Vec<Address>,
    allow_replace: Vec<Address>,
    save: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    Variable {
        name: String,
    },
    File {
        path: String,
        within: Option<String>,
    },
    Folder {
        path: String,
        within: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
struct Step {
    key: Key,
    /// The names of actions are those of `plan --json`, which are fixed too.
    action: ActionKind,
    before: Option<Value>,
    after: Option<Value>,
}

#[derive(Serialize, Deserialize)]
struct Key {
    address: Address,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deposed: Option<String>,
}

impl Serialize for SavedPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Document::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SavedPlan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Document::deserialize(deserializer).map(Self::from)
    }
}

impl From<SavedPlan> for Document {
    fn from(plan: SavedPlan) -> Self {
        let options::Overrides {
            environment,
            value_files,
            sets,
        } = plan.overrides;
        let options::PlanOptions {
            destroy,
            targets,
            excludes,
            replace,
            allow_replace,
            save,
        } = plan.options;
        let inputs = plan.inputs.0.into_iter();
        Self {
            overrides: Overrides {
                environment,
                value_files,
                sets,
            },
            options: Options {
                destroy,
                targets,
                excludes,
                replace,
                allow_replace,
                save,
            },
            lineage: plan.lineage,
            serial: plan.serial,
            inputs: inputs
                .map(|(input, fingerprint)| (input.into(), fingerprint))
                .collect(),
            drivers: plan.drivers,
            schemas: plan.schemas,
            other_stacks: plan.other_stacks,
            chart_entropy: plan.chart_entropy.map(|entropy| ChartEntropy {
                seed: entropy.seed,
                now_ms: entropy.now_ms,
            }),
            steps: plan.actions.into_iter().map(Step::from).collect(),
        }
    }
}

impl From<Document> for SavedPlan {
    fn from(document: Document) -> Self {
        let Overrides {
            environment,
            value_files,
            sets,
        } = document.overrides;
        let Options {
            destroy,
            targets,
            excludes,
            replace,
            allow_replace,
            save,
        } = document.options;
        let inputs = document.inputs.into_iter();
        Self {
            overrides: options::Overrides {
                environment,
                value_files,
                sets,
            },
            options: options::PlanOptions {
                destroy,
                targets,
                excludes,
                replace,
                allow_replace,
                save,
            },
            lineage: document.lineage,
            serial: document.serial,
            inputs: Fingerprints(
                inputs
                    .map(|(input, fingerprint)| (input.into(), fingerprint))
                    .collect(),
            ),
            drivers: document.drivers,
            schemas: document.schemas,
            other_stacks: document.other_stacks,
            chart_entropy: document.chart_entropy.map(|entropy| session::ChartEntropy {
                seed: entropy.seed,
                now_ms: entropy.now_ms,
            }),
            actions: document.steps.into_iter().map(SavedAction::from).collect(),
        }
    }
}

impl From<inputs::Input> for Input {
    fn from(input: inputs::Input) -> Self {
        match input {
            inputs::Input::Variable { name } => Self::Variable { name },
            inputs::Input::File { path, within } => Self::File { path, within },
            inputs::Input::Folder { path, within } => Self::Folder { path, within },
        }
    }
}

impl From<Input> for inputs::Input {
    fn from(input: Input) -> Self {
        match input {
            Input::Variable { name } => Self::Variable { name },
            Input::File { path, within } => Self::File { path, within },
            Input::Folder { path, within } => Self::Folder { path, within },
        }
    }
}

impl From<SavedAction> for Step {
    fn from(
        SavedAction {
            key,
            action,
            before,
            after,
        }: SavedAction,
    ) -> Self {
        let key = Key {
            address: key.address,
            deposed: key.deposed.map(String::from),
        };
        Self {
            key,
            action,
            before,
            after,
        }
    }
}

impl From<Step> for SavedAction {
    fn from(
        Step {
            key,
            action,
            before,
            after,
        }: Step,
    ) -> Self {
        let key = match key.deposed {
            Some(token) => RecordKey::deposed(key.address, token.into()),
            None => RecordKey::current(key.address),
        };
        Self {
            key,
            action,
            before,
            after,
        }
    }
}

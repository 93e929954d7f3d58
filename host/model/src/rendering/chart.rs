//! What the `helm` component is asked, and what it answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Problem, RenderedObject, Reply};
use crate::value::Value;

pub type ChartReply = Reply<RenderedChart, Lookup>;

/// The job's files are those of the chart. The component applies `.helmignore`.
#[derive(Default, Serialize, Deserialize)]
pub struct ChartRequest {
    /// The path of the chart's folder, or that of the file which is its archive.
    pub chart: String,
    /// The user's values, in which a null removes a default. Each number counts as a float, as in
    /// a values file.
    pub values: Value,
    /// These are applied to the values in order.
    pub sets: Vec<SetArgument>,
    pub release: String,
    pub namespace: String,
    /// The first revision is 1, and is an install. Every later one is an upgrade.
    pub revision: u32,
    pub capabilities: Capabilities,
    /// What each `lookup` found, which is an empty map if there is no such object. Where this is
    /// `None`, there is no cluster, and every `lookup` finds nothing.
    pub lookups: Option<Vec<(Lookup, Value)>>,
    /// What earlier renderings [drew](RenderedChart::drawn). The same calls give the same again.
    pub kept: BTreeMap<String, Value>,
    /// Whatever else is drawn follows from this seed and this time.
    pub seed: [u8; 32],
    pub now_ms: u64,
    /// Whether what is drawn at random counts as secret. A time never does.
    pub hides_drawn_values: bool,
    /// Whether to give the objects in the `crds/` folders too.
    pub includes_crds: bool,
    pub form: Form,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetArgument {
    /// The argument of `--set`.
    Typed(String),
    /// The argument of `--set-string`.
    Text(String),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Capabilities {
    /// Such as `v1.34.1`. The default is that of `helm template`.
    pub kube_version: Option<String>,
    /// Each is `GROUP/VERSION` or `GROUP/VERSION/KIND`.
    pub api_versions: Vec<String>,
    /// The list is a cluster's, so Helm's default list is not added to it. What the chart's `crds/`
    /// define is added, since those are installed first.
    pub is_from_cluster: bool,
}

/// The arguments of a call of `lookup`. With an empty name, it asks for a list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lookup {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Objects,
    /// The text that `helm template` prints.
    Text,
    /// That text, with `(secret)` in place of each part that is secret.
    MaskedText,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RenderedChart {
    pub name: String,
    pub version: String,
    /// The objects from `crds/`, if they were asked for.
    pub definitions: Vec<RenderedObject>,
    /// All other objects in the order of `helm template`, which puts hooks and tests last.
    ///
    /// A name or a namespace is marked secret only if it comes from a secret that was handed in.
    pub objects: Vec<RenderedObject>,
    /// This takes the place of those two lists, unless the form is [`Form::Objects`].
    pub text: String,
    /// Each random value, key, certificate and time that this rendering used, kept ones too. The
    /// keys hold no secret.
    pub drawn: BTreeMap<String, Value>,
    /// Whether the objects may depend on `.Release.Revision`, `IsInstall` or `IsUpgrade`.
    pub reads_revision: bool,
    pub warnings: Vec<Problem>,
}

//! The config of `kubernetes.hooks`.

use std::fmt;

use caisson_sdk::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::manifest;

/// The hooks of a `chart` stack for one event, which are run as Helm runs them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hooks {
    /// The hooks of a delete event run when this resource is deleted. All others run when it is
    /// created or updated.
    pub event: Event,
    /// Changing it updates the resource, although the objects are the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
    /// A hook that takes longer has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u64>,
    /// Whole manifests, in the order in which they run. A Secret's entries are secret.
    #[schemars(with = "Vec<Map<String, Value>>")]
    pub objects: Vec<Value>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Event {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
}

impl Hooks {
    pub(super) fn run_when_applied(&self) -> bool {
        !self.event.is_delete() && !self.objects.is_empty()
    }
}

impl Event {
    pub(super) fn is_delete(self) -> bool {
        matches!(self, Self::PreDelete | Self::PostDelete)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Returns a list with just the fields that name each object.
pub(super) fn headers(objects: &[Value]) -> Value {
    let mut headers = Vec::new();
    for object in objects {
        let mut metadata = object["metadata"].as_object().cloned().unwrap_or_default();
        metadata.retain(|key, _| matches!(&**key, "name" | "generateName" | "namespace"));
        headers.push(json!({
            "apiVersion": object["apiVersion"],
            "kind": object["kind"],
            "metadata": metadata,
        }));
    }
    headers.into()
}

pub(super) fn secret_paths(objects: &[Value]) -> Vec<Path> {
    let mut paths = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        for field in ["data", "stringData"] {
            if manifest::is_secret(object) && object.get(field).is_some() {
                paths.push(Path::from("objects").index(index).key(field));
            }
        }
    }
    paths
}

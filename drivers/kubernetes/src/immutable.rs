//! What is known of the built-in kinds' immutable fields without asking the cluster.

use caisson_sdk::Path;
use serde_json::Value;

use crate::manifest::{is_kind, is_secret};

/// These are the most common immutable fields, each with its group and kind.
const IMMUTABLE: [(&str, &str, [&str; 2]); 8] = [
    ("apps", "Deployment", ["spec", "selector"]),
    ("apps", "DaemonSet", ["spec", "selector"]),
    ("apps", "StatefulSet", ["spec", "selector"]),
    ("batch", "Job", ["spec", "template"]),
    ("", "Service", ["spec", "clusterIP"]),
    ("", "PersistentVolumeClaim", ["spec", "storageClassName"]),
    (
        "rbac.authorization.k8s.io",
        "RoleBinding",
        ["roleRef", "name"],
    ),
    (
        "rbac.authorization.k8s.io",
        "ClusterRoleBinding",
        ["roleRef", "name"],
    ),
];

/// These kinds refuse their `spec` as a whole, so a refusal does not say which change it is about.
/// A claim's size is listed although it cannot always be changed, because a new claim would be an
/// empty one.
const MUTABLE_IN_SPEC: [(&str, &str, &[&str]); 2] = [
    (
        "",
        "PersistentVolumeClaim",
        &["resources", "volumeAttributesClassName"],
    ),
    (
        "apps",
        "StatefulSet",
        &[
            "minReadySeconds",
            "ordinals",
            "persistentVolumeClaimRetentionPolicy",
            "replicas",
            "revisionHistoryLimit",
            "template",
            "updateStrategy",
        ],
    ),
];

/// Validation calls these fields by another name than a manifest does.
const OTHER_NAMES: [(&str, &[&str]); 6] = [
    ("data", &["stringData"]),
    ("nodeAffinity", &["spec", "nodeAffinity"]),
    ("volumeMode", &["spec", "volumeMode"]),
    ("spec.attachedRequired", &["spec", "attachRequired"]),
    ("spec.clusterIPs", &["spec", "clusterIP"]),
    ("spec.persistentvolumesource", &["spec"]),
];

pub(crate) fn is_known_immutable(live: &Value, path: &Path) -> bool {
    let touches = |field: &str| path.overlaps(&field.into());
    let can_be_frozen = is_secret(live) || is_kind(live, "", "ConfigMap");
    if can_be_frozen
        && live["immutable"] == true
        && ["data", "stringData", "binaryData"]
            .into_iter()
            .any(touches)
    {
        return true;
    }
    let is_listed = |&(group, kind, field): &(&str, &str, [&str; 2])| {
        is_kind(live, group, kind) && path.overlaps(&field.into())
    };
    (is_secret(live) && touches("type")) || IMMUTABLE.iter().any(is_listed)
}

/// Returns whether the cluster keeps the field's value when a manifest leaves it out.
pub(crate) fn outlasts_removal(live: &Value, path: &Path) -> bool {
    let is_address = *path == ["spec", "clusterIP"].into() && live["spec"]["clusterIP"] != "None";
    let is_default_type = *path == "type".into() && live["type"] == "Opaque";
    (is_kind(live, "", "Service") && is_address) || (is_secret(live) && is_default_type)
}

pub(crate) fn never_forces_replacement(live: &Value, path: &Path) -> bool {
    MUTABLE_IN_SPEC.iter().any(|&(group, kind, keys)| {
        is_kind(live, group, kind)
            && keys
                .iter()
                .any(|&key| path.starts_with(&["spec", key].into()))
    })
}

/// Returns whether a complaint about `refused` can be about a change at `changed`.
pub(crate) fn is_about(refused: &Path, changed: &Path) -> bool {
    let is_other_name = |(name, keys): &(&str, &[&str])| {
        refused.to_string() == *name
            && changed.overlaps(&keys.iter().fold(Path::root(), |path, &key| path.key(key)))
    };
    refused.overlaps(changed) || OTHER_NAMES.iter().any(is_other_name)
}

//! What is known of Kubernetes' own kinds without asking a cluster.

use caisson_model::Value;

/// A kind and its API group, which is empty for the core group.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub name: String,
    pub group: String,
}

pub(super) const NAMESPACE: &str = "Namespace";
pub(super) const DEFINITION: &str = "CustomResourceDefinition";

const BUILT_IN_GROUPS: [&str; 21] = [
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "extensions",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

const KINDS_WITHOUT_NAMESPACE: [&str; 27] = [
    "APIService",
    "CSIDriver",
    "CSINode",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "ClusterTrustBundle",
    DEFINITION,
    "FlowSchema",
    "IPAddress",
    "IngressClass",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    NAMESPACE,
    "Node",
    "PersistentVolume",
    "PodSecurityPolicy",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "ServiceCIDR",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "VolumeAttributesClass",
];

impl Kind {
    pub(super) fn new(api_version: &str, name: &str) -> Self {
        let (group, _) = api_version.rsplit_once('/').unwrap_or_default();
        Self {
            name: name.to_owned(),
            group: group.to_owned(),
        }
    }

    pub(super) fn of(manifest: &Value) -> Option<Self> {
        Some(Self::new(
            text_at(manifest, &["apiVersion"])?,
            text_at(manifest, &["kind"])?,
        ))
    }

    pub(super) fn is_built_in(&self) -> bool {
        BUILT_IN_GROUPS.contains(&self.group.as_str())
    }

    /// Returns whether it is a built-in kind with one of these names.
    pub(super) fn is_any(&self, names: &[&str]) -> bool {
        self.is_built_in() && names.contains(&self.name.as_str())
    }

    /// Returns `None` for a kind that is not built in.
    pub(super) fn has_namespaces(&self) -> Option<bool> {
        self.is_built_in()
            .then(|| !self.is_any(&KINDS_WITHOUT_NAMESPACE))
    }

    pub(super) fn runs_pods(&self) -> bool {
        self.is_any(&[
            "Deployment",
            "StatefulSet",
            "DaemonSet",
            "ReplicaSet",
            "ReplicationController",
            "Pod",
            "Job",
            "CronJob",
        ])
    }

    /// Returns whether such an object has the API server consult something else. While that is
    /// missing or not ready, requests for other objects may fail.
    pub(super) fn intercepts_requests(&self) -> bool {
        self.is_any(&[
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
            "MutatingAdmissionPolicyBinding",
            "ValidatingAdmissionPolicyBinding",
            "APIService",
        ])
    }

    /// Returns whether such an object can exist and still not be ready.
    pub(super) fn can_be_unready(&self) -> bool {
        !self.is_built_in()
            || self.runs_pods()
            || self.is_any(&["PersistentVolumeClaim", "Service", "APIService"])
    }
}

/// Spells the kind as an id does, such as `Deployment.apps`.
impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.group.is_empty() {
            formatter.write_str(&self.name)
        } else {
            write!(formatter, "{}.{}", self.name, self.group)
        }
    }
}

/// What a CustomResourceDefinition defines.
#[derive(Clone)]
pub(super) struct Definition {
    pub kind: Kind,
    pub has_namespaces: bool,
    /// Each version that is served, as `GROUP/VERSION`.
    pub api_versions: Vec<String>,
}

impl Definition {
    /// Returns `None` for any other object.
    pub(super) fn of(manifest: &Value) -> Option<Self> {
        if !Kind::of(manifest)?.is_any(&[DEFINITION]) {
            return None;
        }
        let group = text_at(manifest, &["spec", "group"])?;
        let mut api_versions = Vec::new();
        for version in items_at(manifest, &["spec", "versions"]) {
            if version.field("served") != Some(&Value::Bool(false)) {
                api_versions.push(format!("{group}/{}", text_at(version, &["name"])?));
            }
        }
        Some(Self {
            kind: Kind {
                name: text_at(manifest, &["spec", "names", "kind"])?.to_owned(),
                group: group.to_owned(),
            },
            has_namespaces: text_at(manifest, &["spec", "scope"]) != Some("Cluster"),
            api_versions,
        })
    }
}

pub(super) fn value_at<'v>(mut value: &'v Value, keys: &[&str]) -> Option<&'v Value> {
    for key in keys {
        value = value.field(key)?;
    }
    Some(value)
}

/// An empty text counts as none.
pub(super) fn text_at<'v>(value: &'v Value, keys: &[&str]) -> Option<&'v str> {
    value_at(value, keys)?
        .bare()
        .as_str()
        .filter(|text| !text.is_empty())
}

pub(super) fn items_at<'v>(value: &'v Value, keys: &[&str]) -> &'v [Value] {
    match value_at(value, keys) {
        Some(Value::List(items)) => items,
        _ => &[],
    }
}

pub(super) fn annotation<'v>(manifest: &'v Value, name: &str) -> Option<&'v str> {
    text_at(manifest, &["metadata", "annotations", name])
}

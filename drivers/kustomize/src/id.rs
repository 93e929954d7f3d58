//! What tells one object from another.

use caisson_common::data::Text;

use crate::tree::Tree;

/// kustomize knows these kinds to have no namespace, and takes every other to have one.
const CLUSTER_KINDS: &[(&str, &[&str])] = &[
    (
        "",
        &["ComponentStatus", "Namespace", "Node", "PersistentVolume"],
    ),
    (
        "admissionregistration.k8s.io",
        &[
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ],
    ),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io", &["APIService"]),
    ("certificates.k8s.io", &["CertificateSigningRequest"]),
    ("networking.k8s.io", &["IngressClass"]),
    ("node.k8s.io", &["RuntimeClass"]),
    (
        "rbac.authorization.k8s.io",
        &["ClusterRole", "ClusterRoleBinding"],
    ),
    ("scheduling.k8s.io", &["PriorityClass"]),
    (
        "storage.k8s.io",
        &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"],
    ),
];

/// It knows these in one version alone.
const OLD_CLUSTER_KINDS: &[(&str, &str)] = &[
    ("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema"),
    (
        "flowcontrol.apiserver.k8s.io/v1beta1",
        "PriorityLevelConfiguration",
    ),
    ("policy/v1beta1", "PodSecurityPolicy"),
];

/// This stands for the namespace of a kind that has none. No real one is spelt like it.
const NO_NAMESPACE: &str = "_non_namespaceable_";
pub(crate) const DEFAULT_NAMESPACE: &str = "default";

/// Whatever the object does not say is empty.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Id {
    pub(crate) name: Text,
    pub(crate) kind: Text,
    pub(crate) namespace: Text,
    pub(crate) api_version: Text,
}

impl Id {
    pub(crate) fn of(object: &Tree) -> Self {
        Self {
            name: object.text_at(&["metadata", "name"]),
            kind: object.text_at(&["kind"]),
            namespace: object.text_at(&["metadata", "namespace"]),
            api_version: object.text_at(&["apiVersion"]),
        }
    }

    pub(crate) fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |parts| parts.0)
    }

    pub(crate) fn version(&self) -> &str {
        let parts = self.api_version.split_once('/');
        parts.map_or(&self.api_version, |parts| parts.1)
    }

    pub(crate) fn is_cluster_wide(&self) -> bool {
        let is_listed = |(group, kinds): &(&str, &[&str])| {
            kinds.contains(&&*self.kind) && *group == self.group()
        };
        (CLUSTER_KINDS.iter().any(is_listed) && matches!(self.version(), "v1" | "v1beta1"))
            || OLD_CLUSTER_KINDS.contains(&(&self.api_version, &self.kind))
    }

    pub(crate) fn namespace_or<'a>(&'a self, default: &'a str) -> &'a str {
        if self.is_cluster_wide() {
            NO_NAMESPACE
        } else if self.namespace.is_empty() {
            default
        } else {
            &self.namespace
        }
    }

    pub(crate) fn effective_namespace(&self) -> &str {
        self.namespace_or(DEFAULT_NAMESPACE)
    }

    /// Returns a form in which two ids of one object are equal.
    pub(crate) fn normalized(&self) -> Self {
        Self {
            namespace: self.effective_namespace().into(),
            ..self.clone()
        }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && self.normalized() == other.normalized()
    }
}

/// Picks objects by their type. A part that is empty fits any.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct TypeFilter {
    pub(crate) group: Text,
    pub(crate) version: Text,
    pub(crate) kind: Text,
}

impl TypeFilter {
    pub(crate) fn fits(&self, id: &Id) -> bool {
        (self.kind.is_empty() || self.kind == id.kind)
            && (self.group.is_empty() || *self.group == *id.group())
            && (self.version.is_empty() || *self.version == *id.version())
    }

    /// Returns whether it fits all that the other fits.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        (self.kind.is_empty() || self.kind == other.kind)
            && (self.group.is_empty() || self.group == other.group)
            && (self.version.is_empty() || self.version == other.version)
    }
}

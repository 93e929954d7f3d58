//! Which lists of Kubernetes' own kinds are merged item by item, and by which keys. Any other list
//! is replaced as a whole.

use crate::id::Id;

/// A type in Kubernetes' schema. Only those that lead to a merged list are told apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Unknown,
    /// This is an object of which only the metadata has merged lists.
    Object,
    Metadata,
    Status,
    Workload,
    WorkloadSpec,
    CronJob,
    CronJobSpec,
    PodTemplate,
    Pod,
    PodSpec,
    Container,
    Service,
    ServiceSpec,
    ServiceAccount,
    WebhookConfiguration,
}

/// kustomize's schema is that of Kubernetes 1.21, which has no `autoscaling/v2`.
const GROUPS: &[&str] = &[
    "",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

impl Shape {
    pub(super) fn of(id: &Id) -> Self {
        match (&*id.api_version, &*id.kind) {
            ("apps/v1", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
            | ("batch/v1", "Job")
            | ("v1", "ReplicationController") => Self::Workload,
            ("batch/v1" | "batch/v1beta1", "CronJob") => Self::CronJob,
            ("v1", "Pod") => Self::Pod,
            ("v1", "PodTemplate") => Self::PodTemplate,
            ("v1", "Service") => Self::Service,
            ("v1", "ServiceAccount") => Self::ServiceAccount,
            (
                "admissionregistration.k8s.io/v1" | "admissionregistration.k8s.io/v1beta1",
                "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
            ) => Self::WebhookConfiguration,
            _ if GROUPS.contains(&id.group()) && matches!(id.version(), "v1" | "v1beta1") => {
                Self::Object
            }
            _ => Self::Unknown,
        }
    }

    /// Returns the shape of a field, or of its items if it is a list.
    pub(super) fn field(self, key: &str) -> Self {
        match (self, key) {
            (Self::Unknown, _) => Self::Unknown,
            (_, "metadata") => Self::Metadata,
            (_, "status") => Self::Status,
            (Self::Workload, "spec") => Self::WorkloadSpec,
            (Self::WorkloadSpec | Self::PodTemplate, "template") => Self::Pod,
            (Self::CronJob, "spec") => Self::CronJobSpec,
            (Self::CronJobSpec, "jobTemplate") => Self::Workload,
            (Self::Pod, "spec") => Self::PodSpec,
            (Self::PodSpec, "containers" | "initContainers" | "ephemeralContainers") => {
                Self::Container
            }
            (Self::Service, "spec") => Self::ServiceSpec,
            _ => Self::Unknown,
        }
    }

    /// Returns the keys by which the items of a field are merged. A list of scalars has none.
    pub(super) fn merge_keys(self, key: &str) -> Option<&'static [&'static str]> {
        Some(match (self, key) {
            (Self::Metadata, "finalizers") => &[],
            (Self::Metadata, "ownerReferences") => &["uid"],
            (Self::Status, "conditions") => &["type"],
            (Self::PodSpec, "containers" | "initContainers" | "ephemeralContainers")
            | (Self::PodSpec, "imagePullSecrets" | "volumes")
            | (Self::Container, "env")
            | (Self::ServiceAccount, "secrets")
            | (Self::WebhookConfiguration, "webhooks") => &["name"],
            (Self::PodSpec, "hostAliases") => &["ip"],
            (Self::PodSpec, "topologySpreadConstraints") => &["topologyKey", "whenUnsatisfiable"],
            (Self::Container, "ports") => &["containerPort", "protocol"],
            (Self::Container, "volumeDevices") => &["devicePath"],
            (Self::Container, "volumeMounts") => &["mountPath"],
            (Self::ServiceSpec, "ports") => &["port", "protocol"],
            _ => return None,
        })
    }
}

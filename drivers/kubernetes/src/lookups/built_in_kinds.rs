//! What a new cluster serves. The simulator has no cluster to ask, and assumes this one.

use super::discovery::ServedVersion;

pub(super) const VERSION: &str = "v1.34.0";

/// Each API version, with the kinds that have no namespace and then all others.
const KINDS: [(&str, &str, &str); 22] = [
    (
        "v1",
        "ComponentStatus Namespace Node PersistentVolume",
        "Binding ConfigMap Endpoints Event Eviction LimitRange NodeProxyOptions \
         PersistentVolumeClaim Pod PodAttachOptions PodExecOptions PodPortForwardOptions \
         PodProxyOptions PodTemplate ReplicationController ResourceQuota Scale Secret Service \
         ServiceAccount ServiceProxyOptions TokenRequest",
    ),
    (
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding \
         ValidatingWebhookConfiguration",
        "",
    ),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition", ""),
    ("apiregistration.k8s.io/v1", "APIService", ""),
    (
        "apps/v1",
        "",
        "ControllerRevision DaemonSet Deployment ReplicaSet Scale StatefulSet",
    ),
    (
        "authentication.k8s.io/v1",
        "SelfSubjectReview TokenReview",
        "",
    ),
    (
        "authorization.k8s.io/v1",
        "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
        "LocalSubjectAccessReview",
    ),
    ("autoscaling/v1", "", "HorizontalPodAutoscaler"),
    ("autoscaling/v2", "", "HorizontalPodAutoscaler"),
    ("batch/v1", "", "CronJob Job"),
    ("certificates.k8s.io/v1", "CertificateSigningRequest", ""),
    ("coordination.k8s.io/v1", "", "Lease"),
    ("discovery.k8s.io/v1", "", "EndpointSlice"),
    ("events.k8s.io/v1", "", "Event"),
    (
        "flowcontrol.apiserver.k8s.io/v1",
        "FlowSchema PriorityLevelConfiguration",
        "",
    ),
    (
        "networking.k8s.io/v1",
        "IPAddress IngressClass ServiceCIDR",
        "Ingress NetworkPolicy",
    ),
    ("node.k8s.io/v1", "RuntimeClass", ""),
    ("policy/v1", "", "PodDisruptionBudget"),
    (
        "rbac.authorization.k8s.io/v1",
        "ClusterRole ClusterRoleBinding",
        "Role RoleBinding",
    ),
    (
        "resource.k8s.io/v1",
        "DeviceClass ResourceSlice",
        "ResourceClaim ResourceClaimTemplate",
    ),
    ("scheduling.k8s.io/v1", "PriorityClass", ""),
    (
        "storage.k8s.io/v1",
        "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
        "CSIStorageCapacity",
    ),
];

pub(super) fn served() -> Vec<ServedVersion> {
    let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
    let mut served = Vec::new();
    for (api_version, cluster_kinds, other_kinds) in KINDS {
        served.push(ServedVersion {
            api_version: api_version.to_owned(),
            cluster_kinds: words(cluster_kinds),
            other_kinds: words(other_kinds),
        });
    }
    served
}

//! The fields of Kubernetes' own kinds that kustomize changes unasked.
//!
//! A type is written as `Kind`, `group/Kind` or `group/version/Kind`. The empty text is any type.

use std::rc::Rc;

use super::field_spec::FieldSpec;
use crate::id::TypeFilter;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Annotations,
    Images,
    Labels,
    Namespace,
    Prefix,
    Replicas,
    SelectorLabels,
    Suffix,
    TemplateLabels,
}

/// A field that holds the name of another object.
#[derive(Clone, PartialEq)]
pub(super) struct NameReference {
    pub(super) target: TypeFilter,
    pub(super) field: FieldSpec,
}

fn types(written: &str) -> TypeFilter {
    let (rest, kind) = written.rsplit_once('/').unwrap_or(("", written));
    let (group, version) = rest.split_once('/').unwrap_or((rest, ""));
    TypeFilter {
        group: group.into(),
        version: version.into(),
        kind: kind.into(),
    }
}

pub(super) fn existing(written_type: &str, path: &str) -> FieldSpec {
    FieldSpec {
        types: types(written_type),
        path: path.into(),
        creates: false,
    }
}

pub(super) fn created(written_type: &str, path: &str) -> FieldSpec {
    FieldSpec {
        creates: true,
        ..existing(written_type, path)
    }
}

pub(super) fn fields(purpose: Purpose) -> Vec<FieldSpec> {
    match purpose {
        Purpose::Annotations => metadata_fields("annotations"),
        Purpose::Images => {
            let mut specs = Vec::new();
            for pod in ["spec", "spec/template/spec"] {
                for path in [
                    "containers[]/image",
                    "initContainers[]/image",
                    "volumes[]/image/reference",
                ] {
                    specs.push(existing("", &format!("{pod}/{path}")));
                }
            }
            specs
        }
        Purpose::Labels => Vec::new(),
        Purpose::Namespace => vec![
            created("Namespace", "metadata/name"),
            created(
                "apiregistration.k8s.io/APIService",
                "spec/service/namespace",
            ),
            existing(
                "apiextensions.k8s.io/CustomResourceDefinition",
                "spec/conversion/webhook/clientConfig/service/namespace",
            ),
        ],
        Purpose::Prefix | Purpose::Suffix => vec![existing("", "metadata/name")],
        Purpose::Replicas => [
            "Deployment",
            "ReplicaSet",
            "ReplicationController",
            "StatefulSet",
        ]
        .map(|kind| created(kind, "spec/replicas"))
        .into(),
        Purpose::SelectorLabels => [selector_fields(), fields(Purpose::TemplateLabels)].concat(),
        Purpose::TemplateLabels => {
            let claims = created(
                "apps/StatefulSet",
                "spec/volumeClaimTemplates[]/metadata/labels",
            );
            [metadata_fields("labels"), vec![claims]].concat()
        }
    }
}

fn metadata_fields(field: &str) -> Vec<FieldSpec> {
    let owners = [
        ("", ""),
        ("/v1/ReplicationController", "spec/template/"),
        ("DaemonSet", "spec/template/"),
        ("Deployment", "spec/template/"),
        ("ReplicaSet", "spec/template/"),
        // A custom kind of this name gets annotations, but no labels.
        (
            if field == "labels" {
                "apps/StatefulSet"
            } else {
                "StatefulSet"
            },
            "spec/template/",
        ),
        ("batch/Job", "spec/template/"),
        ("batch/CronJob", "spec/jobTemplate/"),
        ("batch/CronJob", "spec/jobTemplate/spec/template/"),
    ];
    owners
        .map(|(owner, start)| created(owner, &format!("{start}metadata/{field}")))
        .into()
}

fn selector_fields() -> Vec<FieldSpec> {
    const SELECTOR: &str = "spec/selector/matchLabels";
    const POLICY: &str = "networking.k8s.io/NetworkPolicy";
    let mut specs = vec![
        created("/v1/Service", "spec/selector"),
        created("/v1/ReplicationController", "spec/selector"),
        created("DaemonSet", SELECTOR),
        created("Deployment", SELECTOR),
        created("ReplicaSet", SELECTOR),
        created("apps/StatefulSet", SELECTOR),
        existing("batch/Job", SELECTOR),
        existing("policy/PodDisruptionBudget", SELECTOR),
        existing(
            "batch/CronJob",
            "spec/jobTemplate/spec/selector/matchLabels",
        ),
        existing(POLICY, "spec/podSelector/matchLabels"),
        existing(POLICY, "spec/ingress/from/podSelector/matchLabels"),
        existing(POLICY, "spec/egress/to/podSelector/matchLabels"),
    ];
    let mut terms = vec!["topologySpreadConstraints".to_owned()];
    for affinity in ["affinity/podAffinity", "affinity/podAntiAffinity"] {
        terms.push(format!(
            "{affinity}/requiredDuringSchedulingIgnoredDuringExecution"
        ));
        terms.push(format!(
            "{affinity}/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm"
        ));
    }
    for owner in ["apps/Deployment", "apps/StatefulSet"] {
        for term in &terms {
            specs.push(existing(
                owner,
                &format!("spec/template/spec/{term}/labelSelector/matchLabels"),
            ));
        }
    }
    specs
}

const CONFIG_MAP: &str = "/v1/ConfigMap";
const SECRET: &str = "/v1/Secret";
const SERVICE: &str = "/v1/Service";
const ACCOUNT: &str = "/v1/ServiceAccount";
const STORAGE_CLASS: &str = "storage.k8s.io/v1/StorageClass";
const ROLE_BINDING: &str = "rbac.authorization.k8s.io/RoleBinding";
const CLUSTER_ROLE_BINDING: &str = "rbac.authorization.k8s.io/ClusterRoleBinding";

/// Each has the type that is referred to, the type that refers, and the paths in the latter.
const OTHER_REFERENCES: &[(&str, &str, &[&str])] = &[
    (
        "Deployment",
        "HorizontalPodAutoscaler",
        &["spec/scaleTargetRef/name"],
    ),
    (
        "ReplicaSet",
        "HorizontalPodAutoscaler",
        &["spec/scaleTargetRef/name"],
    ),
    (
        "ReplicationController",
        "HorizontalPodAutoscaler",
        &["spec/scaleTargetRef/name"],
    ),
    (
        "StatefulSet",
        "HorizontalPodAutoscaler",
        &["spec/scaleTargetRef/name"],
    ),
    (CONFIG_MAP, "Node", &["spec/configSource/configMap"]),
    (CONFIG_MAP, "Role", &["rules/resourceNames"]),
    (CONFIG_MAP, "ClusterRole", &["rules/resourceNames"]),
    (
        CONFIG_MAP,
        "Ingress",
        &[r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"],
    ),
    (SECRET, "Role", &["rules/resourceNames"]),
    (SECRET, "ClusterRole", &["rules/resourceNames"]),
    (
        SECRET,
        "Ingress",
        &[
            "spec/tls/secretName",
            r"metadata/annotations/ingress.kubernetes.io\/auth-secret",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
        ],
    ),
    (SECRET, "ServiceAccount", &["imagePullSecrets/name"]),
    (
        SECRET,
        "StorageClass",
        &[
            "parameters/secretName",
            "parameters/adminSecretName",
            "parameters/userSecretName",
            "parameters/secretRef",
        ],
    ),
    (SECRET, "PersistentVolume", &["spec/azureFile/secretName"]),
    (
        SECRET,
        "serving.knative.dev/v1/Service",
        &["spec/template/spec/containers/env/valueFrom/secretKeyRef/name"],
    ),
    (SERVICE, "apps/StatefulSet", &["spec/serviceName"]),
    (
        SERVICE,
        "Ingress",
        &[
            "spec/backend/serviceName",
            "spec/defaultBackend/service/name",
            "spec/rules/http/paths/backend/serviceName",
            "spec/rules/http/paths/backend/service/name",
        ],
    ),
    (
        SERVICE,
        "apiregistration.k8s.io/APIService",
        &["spec/service/name"],
    ),
    (
        SERVICE,
        "admissionregistration.k8s.io/MutatingWebhookConfiguration",
        &["webhooks/clientConfig/service"],
    ),
    (
        SERVICE,
        "admissionregistration.k8s.io/ValidatingWebhookConfiguration",
        &["webhooks/clientConfig/service"],
    ),
    (
        "rbac.authorization.k8s.io/Role",
        ROLE_BINDING,
        &["roleRef/name"],
    ),
    (
        "rbac.authorization.k8s.io/ClusterRole",
        ROLE_BINDING,
        &["roleRef/name"],
    ),
    (
        "rbac.authorization.k8s.io/ClusterRole",
        CLUSTER_ROLE_BINDING,
        &["roleRef/name"],
    ),
    (ACCOUNT, ROLE_BINDING, &["subjects"]),
    (ACCOUNT, CLUSTER_ROLE_BINDING, &["subjects"]),
    (
        "/v1/PersistentVolume",
        "PersistentVolumeClaim",
        &["spec/volumeName"],
    ),
    (
        "/v1/PersistentVolume",
        "ClusterRole",
        &["rules/resourceNames"],
    ),
    (
        STORAGE_CLASS,
        "PersistentVolume",
        &["spec/storageClassName"],
    ),
    (
        STORAGE_CLASS,
        "PersistentVolumeClaim",
        &["spec/storageClassName"],
    ),
    (
        STORAGE_CLASS,
        "StatefulSet",
        &["spec/volumeClaimTemplates/spec/storageClassName"],
    ),
    (
        "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
        "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding",
        &["spec/policyName"],
    ),
];

/// Each has a kind, and the path of the pod's specification in it.
const PODS: &[(&str, &str)] = &[
    ("Pod", "spec"),
    ("PodTemplate", "template/spec"),
    ("CronJob", "spec/jobTemplate/spec/template/spec"),
    ("DaemonSet", "spec/template/spec"),
    ("Deployment", "spec/template/spec"),
    ("Job", "spec/template/spec"),
    ("ReplicaSet", "spec/template/spec"),
    ("ReplicationController", "spec/template/spec"),
    ("StatefulSet", "spec/template/spec"),
];

/// kustomize follows these in each of [`PODS`] but a ReplicationController.
const DATA_IN_PODS: &[(&str, &str)] = &[
    (CONFIG_MAP, "containers/env/valueFrom/configMapKeyRef/name"),
    (CONFIG_MAP, "containers/envFrom/configMapRef/name"),
    (
        CONFIG_MAP,
        "initContainers/env/valueFrom/configMapKeyRef/name",
    ),
    (CONFIG_MAP, "initContainers/envFrom/configMapRef/name"),
    (CONFIG_MAP, "volumes/configMap/name"),
    (CONFIG_MAP, "volumes/projected/sources/configMap/name"),
    (SECRET, "containers/env/valueFrom/secretKeyRef/name"),
    (SECRET, "containers/envFrom/secretRef/name"),
    (SECRET, "imagePullSecrets/name"),
    (SECRET, "initContainers/env/valueFrom/secretKeyRef/name"),
    (SECRET, "initContainers/envFrom/secretRef/name"),
    (SECRET, "volumes/projected/sources/secret/name"),
    (SECRET, "volumes/secret/secretName"),
];

/// It follows these in each but a PodTemplate and a ReplicaSet.
const OTHERS_IN_PODS: &[(&str, &str)] = &[
    (ACCOUNT, "serviceAccountName"),
    (
        "/v1/PersistentVolumeClaim",
        "volumes/persistentVolumeClaim/claimName",
    ),
    ("scheduling.k8s.io/v1/PriorityClass", "priorityClassName"),
];

thread_local! {
    static NAME_REFERENCES: Rc<[NameReference]> = list_name_references().into();
}

pub(super) fn name_references() -> Rc<[NameReference]> {
    NAME_REFERENCES.with(Rc::clone)
}

fn list_name_references() -> Vec<NameReference> {
    let mut references = Vec::new();
    let mut add = |target: &str, owner: &str, path: &str| {
        references.push(NameReference {
            target: types(target),
            field: existing(owner, path),
        });
    };
    for (owner, pod) in PODS {
        let mut inside = Vec::new();
        if *owner != "ReplicationController" {
            inside.extend(DATA_IN_PODS);
        }
        if !matches!(*owner, "PodTemplate" | "ReplicaSet") {
            inside.extend(OTHERS_IN_PODS);
        }
        for (target, path) in inside {
            add(target, owner, &format!("{pod}/{path}"));
        }
    }
    for (target, owner, paths) in OTHER_REFERENCES {
        for path in *paths {
            add(target, owner, path);
        }
    }
    references
}

//! `.Capabilities`.

use caisson_model::rendering::chart::Capabilities;

use crate::chart::Loaded;
use crate::function::{Arguments, Function, Parameter};
use crate::functions::VERSION_SET;
use crate::problems;
use crate::value::{List, Object, Serialized, Text, Value};

const DEFAULT_KUBE_VERSION: &str = "v1.36.0";

/// These are the groups that `helm template` assumes, with the versions of each, in its order.
const DEFAULT_API_VERSIONS: [(&str, &str); 23] = [
    ("", "v1"),
    ("admissionregistration.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io/", "v1alpha1"),
    ("apps/", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io/", "v1 v1beta1"),
    ("autoscaling/", "v1 v2"),
    ("batch/", "v1 v1beta1"),
    ("certificates.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io/", "v1 v1beta1"),
    ("events.k8s.io/", "v1 v1beta1"),
    ("extensions/", "v1beta1"),
    (
        "flowcontrol.apiserver.k8s.io/",
        "v1 v1beta1 v1beta2 v1beta3",
    ),
    ("networking.k8s.io/", "v1 v1beta1"),
    ("node.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("policy/", "v1 v1beta1"),
    ("rbac.authorization.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io/", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("storage.k8s.io/", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io/", "v1beta1"),
    ("apiextensions.k8s.io/", "v1beta1 v1"),
];

/// These are the fields of `.Capabilities.HelmVersion`, with their names in JSON.
const HELM_VERSION: [(&str, &str, &str); 5] = [
    ("Version", "version", "v4.2.0"),
    ("GitCommit", "git_commit", ""),
    ("GitTreeState", "git_tree_state", ""),
    ("GoVersion", "go_version", ""),
    ("KubeClientVersion", "kube_client_version", "v1.36"),
];

#[derive(Clone)]
pub(crate) struct KubeVersion {
    pub(crate) full: String,
    /// This lacks any suffix, such as that of `v1.33.4-gke.1245000`.
    pub(crate) numbers: String,
    major: u64,
    minor: u64,
}

impl KubeVersion {
    pub(crate) fn of(capabilities: &Capabilities) -> Loaded<Self> {
        let written = capabilities
            .kube_version
            .as_deref()
            .unwrap_or(DEFAULT_KUBE_VERSION);
        let bare = written.strip_prefix('v').unwrap_or(written);
        let numbers = bare.split(|c: char| !c.is_ascii_digit() && c != '.').next();
        let parts: Vec<u64> = (numbers.unwrap_or_default().split('.'))
            .map_while(|part| part.parse().ok())
            .collect();
        let [major, minor, ..] = parts[..] else {
            let message = format!("{written:?} is not a version of Kubernetes");
            return Err(problems::with_help(message, "write it as `v1.34.1`"));
        };
        let parts: Vec<_> = parts.iter().map(u64::to_string).collect();
        Ok(Self {
            full: format!("v{bare}"),
            numbers: format!("v{}", parts.join(".")),
            major,
            minor,
        })
    }
}

/// `defined` is what the chart's own `crds/` add to a cluster.
pub(crate) fn to_value(given: &Capabilities, kube: KubeVersion, defined: Vec<String>) -> Value {
    let mut versions = Vec::new();
    if !given.is_from_cluster {
        for (group, names) in DEFAULT_API_VERSIONS {
            versions.extend(names.split(' ').map(|name| format!("{group}{name}")));
        }
    }
    versions.extend(given.api_versions.iter().cloned().chain(defined));
    if given.is_from_cluster {
        // The list must be the same before and after the definitions are installed.
        versions.sort();
        versions.dedup();
    }
    let versions = List::typed(VERSION_SET, versions.into_iter().map(Value::from).collect());
    Value::object(CapabilitiesObject {
        kube_version: Value::object(kube),
        api_versions: versions.into(),
    })
}

#[derive(Clone)]
struct CapabilitiesObject {
    kube_version: Value,
    api_versions: Value,
}

impl Object for CapabilitiesObject {
    fn type_name(&self) -> &'static str {
        "*common.Capabilities"
    }

    fn kind_name(&self) -> &'static str {
        "ptr"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("KubeVersion", self.kube_version.clone()),
            ("APIVersions", self.api_versions.clone()),
            ("HelmVersion", Value::object(HelmVersion)),
        ]
    }

    fn method(&self, name: &str) -> Option<Function> {
        let copy = Function::new(&[Parameter::Any], |arguments| Ok(arguments[0].clone()));
        (name == "Copy").then_some(copy)
    }
}

impl Object for KubeVersion {
    fn type_name(&self) -> &'static str {
        "common.KubeVersion"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("Version", self.full.as_str().into()),
            ("Major", self.major.to_string().into()),
            ("Minor", self.minor.to_string().into()),
        ]
    }

    fn method(&self, name: &str) -> Option<Function> {
        fn part(arguments: &Arguments, pick: fn(&KubeVersion) -> &str) -> Value {
            arguments[0]
                .as_object()
                .map(pick)
                .unwrap_or_default()
                .into()
        }
        let body: crate::function::Body = match name {
            "GitVersion" => |arguments| Ok(part(arguments, |version| &version.full)),
            "String" => |arguments| Ok(part(arguments, |version| &version.numbers)),
            _ => return None,
        };
        Some(Function::new(&[Parameter::Any], body))
    }

    /// Its `String` method belongs to the pointer, so `%v` prints the fields, a hidden one too.
    fn to_text(&self) -> Option<Text> {
        let Self {
            full,
            numbers,
            major,
            minor,
        } = self;
        Some(format!("{{{full} {numbers} {major} {minor}}}").into())
    }
}

struct HelmVersion;

impl Object for HelmVersion {
    fn type_name(&self) -> &'static str {
        "version.BuildInfo"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        HELM_VERSION
            .map(|(name, _, text)| (name, text.into()))
            .into()
    }

    fn serialized(&self) -> Serialized {
        let fields = HELM_VERSION
            .into_iter()
            .filter(|(_, _, text)| !text.is_empty());
        Serialized::Fields(fields.map(|(_, name, text)| (name, text.into())).collect())
    }
}

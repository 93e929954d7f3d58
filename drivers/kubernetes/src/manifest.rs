//! An object as a stack file gives it, and the name that it goes by.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caisson_sdk::marks::{derived_from, secret, stable};
use caisson_sdk::{Draft, Error, ErrorKind, Field, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::readiness::Readiness;

/// A create stores its token in this annotation, to recognise its object if the reply is lost. The
/// first update drops it.
pub(crate) const TOKEN: &str = "caisson/create-token";
/// kubectl keeps a copy of the whole manifest in this annotation.
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub(crate) const FORCE_CONFLICTS: &str = "forceConflicts";

/// These groups, followed by `.k8s.io`, belong to Kubernetes itself. Its other groups have no dot,
/// and a custom group must have one.
const BUILT_IN_GROUPS: [&str; 16] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// A template leaves a null where it had nothing to print, and the cluster reads that as `""`.
type TextMap = BTreeMap<String, Option<String>>;

/// Any Kubernetes object, custom ones included. The config is its manifest, with `spec`, `data` and
/// the like.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    /// Such as `v1` or `apps/v1`.
    #[schemars(regex(pattern = "^([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+$"))]
    pub api_version: String,
    /// Such as `Deployment`. Changing it, the API group, the name or the namespace replaces the
    /// object.
    pub kind: String,
    pub metadata: Metadata,
    /// A Secret's entries as plain text.
    #[schemars(transform = secret, with = "Option<TextMap>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub string_data: Option<Value>,
    /// Take fields from other field managers. Not sent to the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub force_conflicts: Option<bool>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Metadata {
    /// The object's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// By default the driver's namespace, for the kinds that have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Labels that others add are left alone.
    #[schemars(with = "Option<TextMap>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Value>,
    /// Annotations that others add are left alone.
    #[schemars(with = "Option<TextMap>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Value>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The object's name. Referring to it orders a dependent after the object.
    #[schemars(transform = stable)]
    pub name: String,
    /// Empty for a kind that has no namespace.
    #[schemars(transform = stable)]
    pub namespace: String,
    /// The cluster's unique id for the object.
    #[schemars(transform = stable)]
    pub uid: String,
    /// The object's status, for `waitFor`. Empty until a controller reports one.
    pub status: Map<String, Value>,
    /// What the status says of the object's progress, for `waitFor` and `failWhen`.
    // An older record lacks it until the object is next read.
    #[schemars(with = "Readiness")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub readiness: Option<Readiness>,
    /// The whole live object, with what the server filled in. Secret if any of the config is.
    #[schemars(transform = derived_from(&[]))]
    pub object: Value,
}

/// What a manifest says of where its object is.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Name {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Name {
    /// Reads the name from a draft. Returns `None` while a part of it is unknown.
    pub(crate) fn drafted(draft: &Draft) -> Result<Option<Self>> {
        let namespace = match draft.field(["metadata", "namespace"])? {
            Field::Known(namespace) => Some(namespace),
            Field::Unset => None,
            Field::Unknown => return Ok(None),
        };
        let parts = (
            draft.known("apiVersion")?,
            draft.known("kind")?,
            draft.known(["metadata", "name"])?,
        );
        let (Some(api_version), Some(kind), Some(name)) = parts else {
            return Ok(None);
        };
        Self {
            api_version,
            kind,
            namespace,
            name,
        }
        .checked()
        .map(Some)
    }

    pub(crate) fn of(manifest: &Manifest) -> Result<Self> {
        let Metadata {
            name, namespace, ..
        } = manifest.metadata.clone();
        Self {
            api_version: manifest.api_version.clone(),
            kind: manifest.kind.clone(),
            namespace,
            name,
        }
        .checked()
    }

    /// Returns the name of a recorded object, which stays the same if the driver's default
    /// namespace changes.
    pub(crate) fn recorded(manifest: &Manifest, outputs: &Outputs) -> Result<Self> {
        let namespace = Some(outputs.namespace.clone()).filter(|namespace| !namespace.is_empty());
        Ok(Self {
            namespace,
            ..Self::of(manifest)?
        })
    }

    fn checked(self) -> Result<Self> {
        for (field, text) in [
            ("name", Some(&self.name)),
            ("namespace", self.namespace.as_ref()),
        ] {
            if text.is_some_and(|text| !is_path_segment(text)) {
                let message =
                    format!("a {field} cannot be empty, `.` or `..`, nor hold `/` or `%`");
                return Err(Error::invalid(message).at(["metadata", field]));
            }
        }
        Ok(self)
    }

    pub(crate) fn group(&self) -> &str {
        self.api_version.split_once('/').unwrap_or_default().0
    }

    /// Returns whether the group has a dot, as every custom group must. A few built-in groups have
    /// one too.
    pub(crate) fn may_be_custom(&self) -> bool {
        self.group().contains('.')
    }

    /// Returns whether Kubernetes itself defines the kind, and so the rules that it is validated
    /// by.
    pub(crate) fn is_built_in(&self) -> bool {
        let prefix = self.group().strip_suffix(".k8s.io");
        !self.may_be_custom() || prefix.is_some_and(|prefix| BUILT_IN_GROUPS.contains(&prefix))
    }

    pub(crate) fn unserved(&self) -> Error {
        // A definition may be on its way in the same apply.
        let kind = if self.may_be_custom() {
            ErrorKind::Transient
        } else {
            ErrorKind::Invalid
        };
        Error::new(
            kind,
            format!(
                "the cluster has no kind {} in {}",
                self.kind, self.api_version
            ),
        )
        .at("kind")
    }
}

/// Writes the id, such as `Deployment.apps/shop/web` or `Namespace/shop`. It leaves out the
/// version, which may change.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group().is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}/", self.kind, self.group())?;
        if let Some(namespace) = &self.namespace {
            write!(f, "{namespace}/")?;
        }
        f.write_str(&self.name)
    }
}

/// Returns whether the object is of this kind, in any version of the group. The core group is the
/// empty one.
pub(crate) fn is_kind(object: &Value, group: &str, kind: &str) -> bool {
    object["kind"] == kind && object["apiVersion"].is_string() && group_of(object) == group
}

pub(crate) fn group_of(object: &Value) -> &str {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    api_version.split_once('/').unwrap_or_default().0
}

/// Returns whether the server would take the text as a name in a URL.
pub(crate) fn is_path_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

/// Returns whether the text has the form `VERSION` or `GROUP/VERSION`.
pub(crate) fn is_api_version(text: &str) -> bool {
    let is_plain = |character: char| matches!(character, 'a'..='z' | '0'..='9' | '.' | '-');
    text.splitn(2, '/')
        .all(|part| is_path_segment(part) && part.chars().all(is_plain))
}

pub(crate) fn is_secret(object: &Value) -> bool {
    is_kind(object, "", "Secret")
}

pub(crate) fn is_definition(object: &Value) -> bool {
    is_kind(object, "apiextensions.k8s.io", "CustomResourceDefinition")
}

/// Returns whether this is a role whose `rules` a controller writes, whatever its manifest says.
pub(crate) fn is_aggregated_role(object: &Value) -> bool {
    is_kind(object, "rbac.authorization.k8s.io", "ClusterRole")
        && object["aggregationRule"].is_object()
}

/// Refuses the fields that the server sets, which users copy from `kubectl get`. In a manifest they
/// would fail every apply, or show in every plan.
pub(crate) fn refuse_server_fields(draft: &Draft) -> Result<()> {
    for field in [
        "resourceVersion",
        "uid",
        "creationTimestamp",
        "managedFields",
    ] {
        if !draft.json()["metadata"][field].is_null() {
            let message = format!("the cluster sets `metadata.{field}`: take it out");
            return Err(Error::invalid(message).at(["metadata", field]));
        }
    }
    Ok(())
}

/// Returns the config as it is sent to the cluster.
pub(crate) fn outgoing(mut config: Value) -> Value {
    let (is_secret, is_aggregated_role) = (is_secret(&config), is_aggregated_role(&config));
    let Some(fields) = config.as_object_mut() else {
        return config;
    };
    fields.remove(FORCE_CONFLICTS);
    if is_aggregated_role {
        fields.remove("rules");
    }
    // Server-side apply cannot track `stringData`: an entry that was taken out would stay for ever.
    if is_secret && let Some(Value::Object(entries)) = fields.remove("stringData") {
        let data = fields.entry("data").or_insert(Value::Null);
        for (key, value) in entries {
            if data.is_null() || data.is_object() {
                let text = value.as_str().unwrap_or_default();
                data[key] = BASE64_STANDARD.encode(text).into();
            }
        }
    }
    config
}

/// Makes an apply fail with 409 if the object exists: none has this version, and a create ignores
/// it.
pub(crate) fn only_if_absent(manifest: &mut Value) {
    manifest["metadata"]["resourceVersion"] = "1".into();
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ids_name_the_group_but_not_the_version() {
        let name = |api_version: &str, kind: &str, namespace: Option<&str>| {
            let (api_version, kind, namespace) =
                (api_version.into(), kind.into(), namespace.map(Into::into));
            Name {
                api_version,
                kind,
                namespace,
                name: "x".into(),
            }
            .to_string()
        };
        assert_eq!(
            name("apps/v1", "Deployment", Some("shop")),
            "Deployment.apps/shop/x"
        );
        assert_eq!(name("v1", "Namespace", None), "Namespace/x");
    }

    #[test]
    fn string_data_is_sent_as_data() {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "stringData": {"a": "b"},
            "forceConflicts": true,
        });
        assert_eq!(
            outgoing(config),
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "Yg=="}})
        );
    }
}

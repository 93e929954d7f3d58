//! `kubernetes.cluster`: what a cluster is and what it serves.

use std::collections::BTreeSet;

use caisson_sdk::{Diff, Draft, Error, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::discovery::{self, ServedVersion};
use super::is_only_looked_up;
use crate::cluster::Cluster;

/// The cluster's version and the kinds that it serves. For `lookups` only.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Capabilities {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outputs {
    /// Such as `v1.34.1`.
    version: String,
    /// Each `GROUP/VERSION` and `GROUP/VERSION/KIND`, sorted, as in Helm's
    /// `.Capabilities.APIVersions`.
    api_versions: BTreeSet<String>,
    /// The kinds that have no namespace, sorted, such as `Namespace` and
    /// `ClusterRole.rbac.authorization.k8s.io`.
    cluster_kinds: BTreeSet<String>,
    /// The namespace of the objects that name none.
    namespace: String,
}

impl Resource for Capabilities {
    type Driver = Cluster;
    type Outputs = Outputs;

    const NAME: &'static str = "cluster";

    is_only_looked_up!();

    fn find(cluster: &mut Cluster, _: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        let about = cluster.get("/version")?.unwrap_or_default();
        let Some(version) = about["gitVersion"].as_str() else {
            return Err(Error::other(
                "the server gives no version at `/version`: check that it is a Kubernetes API \
                 server",
            ));
        };
        let served = discovery::served_versions(cluster)?;
        let outputs = Outputs::new(cluster, version, served);
        Ok(Some(Object::new(Self::NAME, Self {}, outputs)))
    }
}

impl Outputs {
    fn new(cluster: &Cluster, version: &str, served: Vec<ServedVersion>) -> Self {
        let (mut api_versions, mut cluster_kinds) = (BTreeSet::new(), BTreeSet::new());
        for ServedVersion {
            api_version,
            cluster_kinds: without_namespace,
            other_kinds,
        } in served
        {
            for kind in without_namespace.iter().chain(&other_kinds) {
                api_versions.insert(format!("{api_version}/{kind}"));
            }
            for kind in without_namespace {
                cluster_kinds.insert(match api_version.split_once('/') {
                    Some((group, _)) => format!("{kind}.{group}"),
                    None => kind,
                });
            }
            api_versions.insert(api_version);
        }
        Self {
            version: version.to_owned(),
            api_versions,
            cluster_kinds,
            namespace: cluster.namespace.clone(),
        }
    }
}

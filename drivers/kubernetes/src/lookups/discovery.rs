//! Lists all that a cluster serves.

use caisson_sdk::{ErrorKind, Result};
use serde_json::Value;

use crate::cluster::{Cluster, root};

/// A server that knows one of the first two forms lists every kind in its one answer.
const FORMS: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// One version of one API group.
#[derive(Default)]
pub(super) struct ServedVersion {
    pub api_version: String,
    /// The kinds whose objects have no namespace.
    pub cluster_kinds: Vec<String>,
    /// The kinds that have one, and those of subresources, such as `Scale`.
    pub other_kinds: Vec<String>,
}

pub(super) fn served_versions(cluster: &mut Cluster) -> Result<Vec<ServedVersion>> {
    let mut served = Vec::new();
    for path in ["/api", "/apis"] {
        let index = cluster.get_as(path, FORMS)?;
        if index["kind"] == "APIGroupDiscoveryList" {
            for group in elements(&index["items"]) {
                served.extend(aggregated_versions(cluster, group));
            }
        } else {
            for api_version in listed_versions(&index) {
                served.push(ask_for_kinds(cluster, api_version)?);
            }
        }
    }
    Ok(served)
}

fn aggregated_versions(cluster: &mut Cluster, group: &Value) -> Vec<ServedVersion> {
    let mut served = Vec::new();
    for version in elements(&group["versions"]) {
        let number = version["version"].as_str().unwrap_or_default();
        let api_version = match group["metadata"]["name"].as_str() {
            None | Some("") => number.to_owned(),
            Some(name) => format!("{name}/{number}"),
        };
        if version["freshness"] == "Stale" {
            warn_of_outage(cluster, &api_version);
            continue;
        }
        let mut found = ServedVersion::new(api_version);
        for resource in elements(&version["resources"]) {
            found.add(&resource["responseKind"], resource["scope"] == "Cluster");
            for subresource in elements(&resource["subresources"]) {
                found.add(&subresource["responseKind"], false);
            }
        }
        served.push(found);
    }
    served
}

/// Reads the older form of `/api` or `/apis`, which names only the versions.
fn listed_versions(index: &Value) -> Vec<&str> {
    let mut api_versions: Vec<_> = elements(&index["versions"]).iter().collect();
    for group in elements(&index["groups"]) {
        for version in elements(&group["versions"]) {
            api_versions.push(&version["groupVersion"]);
        }
    }
    api_versions.into_iter().filter_map(Value::as_str).collect()
}

fn ask_for_kinds(cluster: &mut Cluster, api_version: &str) -> Result<ServedVersion> {
    let mut found = ServedVersion::new(api_version.to_owned());
    let list = match cluster.get(&root(api_version)) {
        Ok(list) => list.unwrap_or_default(),
        // Only a group with a dot in its name can be served by an extension, which may be down.
        Err(error) if error.kind == ErrorKind::Transient && api_version.contains('.') => {
            warn_of_outage(cluster, api_version);
            return Ok(found);
        }
        Err(error) => return Err(error),
    };
    for resource in elements(&list["resources"]) {
        let is_subresource = resource["name"].as_str().is_some_and(|it| it.contains('/'));
        found.add(resource, resource["namespaced"] != true && !is_subresource);
    }
    Ok(found)
}

fn warn_of_outage(cluster: &mut Cluster, api_version: &str) {
    cluster.warn_once(format!(
        "the API `{api_version}` is registered but does not answer, so its kinds count as absent"
    ));
}

impl ServedVersion {
    fn new(api_version: String) -> Self {
        Self {
            api_version,
            ..Self::default()
        }
    }

    fn add(&mut self, description: &Value, is_cluster_kind: bool) {
        match description["kind"].as_str() {
            None | Some("") => {}
            Some(kind) if is_cluster_kind => self.cluster_kinds.push(kind.to_owned()),
            Some(kind) => self.other_kinds.push(kind.to_owned()),
        }
    }
}

fn elements(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use caisson_sdk::http::Response;
    use caisson_sdk::testing::{Harness, mock_http};
    use serde_json::json;

    use super::*;

    /// Looks up a cluster that lacks aggregated discovery, and answers 503 at one path.
    fn look_up_old_cluster(broken_path: &'static str) -> Result<Value> {
        mock_http(move |request| {
            let path = request.url.trim_start_matches("https://cluster.test");
            let group = |version| json!({"versions": [{"groupVersion": version}]});
            let body = match path {
                _ if path == broken_path => return Ok(Response::new(503, "")),
                "/version" => json!({"gitVersion": "v1.25.0"}),
                "/api" => json!({"versions": ["v1"]}),
                "/apis" => json!({"groups": [group("apps/v1"), group("metrics.k8s.io/v1")]}),
                "/api/v1" => json!({"resources": [
                    {"name": "nodes", "kind": "Node", "namespaced": false},
                    {"name": "nodes/proxy", "kind": "NodeProxyOptions", "namespaced": false},
                ]}),
                _ => {
                    json!({"resources": [{"name": "things", "kind": "Thing", "namespaced": true}]})
                }
            };
            Ok(Response::new(200, body.to_string()))
        });
        let mut harness = Harness::<Cluster>::new(json!({"server": "https://cluster.test"}))?;
        Ok(harness.find("cluster", json!({}), None)?.unwrap().outputs)
    }

    #[test]
    fn an_extension_that_is_down_has_no_kinds() {
        let outputs = look_up_old_cluster("/apis/metrics.k8s.io/v1").unwrap();
        let expected = [
            "apps/v1",
            "apps/v1/Thing",
            "metrics.k8s.io/v1",
            "v1",
            "v1/Node",
            "v1/NodeProxyOptions",
        ];
        assert_eq!(outputs["apiVersions"], json!(expected));
        assert_eq!(outputs["clusterKinds"], json!(["Node"]));
    }

    #[test]
    fn an_outage_of_the_server_itself_is_an_error() {
        let error = look_up_old_cluster("/apis/apps/v1").unwrap_err();
        assert_eq!(error.kind, ErrorKind::Transient);
    }
}

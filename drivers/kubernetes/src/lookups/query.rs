//! `kubernetes.query`: an object or a list that may or may not be there.

use caisson_sdk::http::encode;
use caisson_sdk::{Diff, Draft, Error, Object, Path, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::is_only_looked_up;
use crate::cluster::Cluster;
use crate::manifest::{self, LAST_APPLIED, Name};

const PAGE_SIZE: u32 = 250;

/// An object or a list of objects, as Helm's `lookup` gives it. For `lookups` only.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Query {
    /// Such as `v1` or `apps/v1`.
    api_version: String,
    /// Such as `Secret`.
    kind: String,
    /// Without it, a list covers all namespaces. It is ignored for a kind that has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
    /// Without it, all objects of the kind are listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outputs {
    /// The object, or a list with `items`. Empty if there is no such object or kind. A Secret's
    /// values are secret.
    found: Map<String, Value>,
}

impl Resource for Query {
    type Driver = Cluster;
    type Outputs = Outputs;

    const NAME: &'static str = "query";

    is_only_looked_up!();

    fn find(
        cluster: &mut Cluster,
        config: &Draft,
        _: Option<&str>,
    ) -> Result<Option<Object<Self>>> {
        config.require::<String>("apiVersion")?;
        config.require::<String>("kind")?;
        let query: Self = config
            .complete()?
            .ok_or_else(|| Error::invalid("the query is not known yet"))?;
        let name = query.to_name();
        let found = fetch(cluster, &name)?.unwrap_or_default();

        let mut secret_paths = secret_paths_in(&found, &"found".into());
        for (index, item) in found["items"].as_array().into_iter().flatten().enumerate() {
            let path = Path::from(["found", "items"]).index(index);
            secret_paths.extend(secret_paths_in(item, &path));
        }
        let found = match found {
            Value::Object(fields) => fields,
            _ => Map::new(),
        };
        let mut object = Object::new(name.to_string(), query, Outputs { found });
        object.secret_outputs = secret_paths;
        Ok(Some(object))
    }
}

impl Query {
    /// The name is empty for a list.
    fn to_name(&self) -> Name {
        Name {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            namespace: self.namespace.clone().filter(|it| !it.is_empty()),
            name: self.name.clone().unwrap_or_default(),
        }
    }
}

fn fetch(cluster: &mut Cluster, name: &Name) -> Result<Option<Value>> {
    // No object can go by such a name, and in a URL it would lead somewhere else.
    let is_impossible = |text: &String| !text.is_empty() && !manifest::is_path_segment(text);
    if !manifest::is_api_version(&name.api_version)
        || name.namespace.iter().chain([&name.name]).any(is_impossible)
    {
        return Ok(None);
    }
    let Some(kind) = cluster.kind(&name.api_version, &name.kind)? else {
        return Ok(None);
    };
    let namespace = name.namespace.as_deref().filter(|_| kind.namespaced);
    let collection = kind.collection(&name.api_version, namespace);
    if name.name.is_empty() {
        return list(cluster, &collection, name);
    }
    if kind.namespaced && namespace.is_none() {
        return Ok(None);
    }
    cluster.get(&format!("{collection}/{}", encode(&name.name)))
}

fn list(cluster: &Cluster, collection: &str, name: &Name) -> Result<Option<Value>> {
    let mut items = Vec::new();
    let mut path = format!("{collection}?limit={PAGE_SIZE}");
    loop {
        let Some(Value::Object(mut page)) = cluster.get(&path)? else {
            return Ok(None);
        };
        if let Some(Value::Array(more)) = page.remove("items") {
            items.extend(more);
        }
        let next = page.get("metadata").and_then(|it| it["continue"].as_str());
        if let Some(next) = next.filter(|next| !next.is_empty()) {
            path = format!("{collection}?limit={PAGE_SIZE}&continue={}", encode(next));
            continue;
        }
        // The server leaves these out of the items of a built-in kind.
        for item in items.iter_mut().filter_map(Value::as_object_mut) {
            item.entry("apiVersion")
                .or_insert((*name.api_version).into());
            item.entry("kind").or_insert((*name.kind).into());
        }
        page.insert("items".into(), items.into());
        return Ok(Some(page.into()));
    }
}

/// Marks each value by itself, so that a template can still see which keys there are.
fn secret_paths_in(object: &Value, path: &Path) -> Vec<Path> {
    let mut paths = Vec::new();
    if !manifest::is_secret(object) {
        return paths;
    }
    for key in object["data"].as_object().into_iter().flat_map(Map::keys) {
        paths.push(path.key("data").key(key));
    }
    if object["metadata"]["annotations"][LAST_APPLIED].is_string() {
        paths.push(path.key("metadata").key("annotations").key(LAST_APPLIED));
    }
    paths
}

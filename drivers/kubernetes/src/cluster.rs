//! The API server: where each kind lives, and the few requests that are made of it.

use std::collections::HashMap;

use caisson_sdk::http::{self, Request, encode};
use caisson_sdk::{Error, ErrorKind, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::failure::{Failure, answer};
use crate::manifest::Name;

pub(crate) const NO_CLUSTER: &str =
    "no cluster is named: give the driver `credentials: [{ kubeconfig: true }]`, or `server` in its config";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    /// The API server's URL. By default that of the `kubeconfig` under `credentials`.
    server: Option<String>,
    /// For objects that name none. By default the kubeconfig's, or else `default`.
    namespace: Option<String>,
    /// The name under which the cluster notes the fields that this stack sets.
    #[serde(default = "field_manager")]
    field_manager: String,
    /// Tie resources to the server's URL, not to the UID of `kube-system`, which some logins may not read.
    #[serde(default)]
    identify_by_url: bool,
}

fn field_manager() -> String {
    "caisson".into()
}

pub(crate) struct Cluster {
    server: Option<String>,
    namespace: String,
    pub field_manager: String,
    identify_by_url: bool,
    /// By API version and kind. A miss is never kept, since the kind may be defined a moment later.
    kinds: HashMap<(String, String), Kind>,
}

#[derive(Clone)]
struct Kind {
    plural: String,
    namespaced: bool,
}

/// Where an object is.
pub(crate) struct Place {
    /// With the namespace settled.
    pub name: Name,
    pub path: String,
}

/// How a manifest is applied.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Politely,
    /// Takes fields from other managers.
    Forcibly,
    /// Forcibly, but nothing is stored.
    DryRun,
}

impl Cluster {
    pub(crate) fn new(settings: Settings) -> Self {
        let kubeconfig = http::endpoints().into_iter().find(|endpoint| endpoint.kind == "kubeconfig");
        let in_kubeconfig = kubeconfig.as_ref().and_then(|endpoint| endpoint.setting("namespace")).map(str::to_owned);
        let namespace = settings.namespace.or(in_kubeconfig).filter(|namespace| !namespace.is_empty());
        Self {
            server: settings.server.or(kubeconfig.map(|endpoint| endpoint.url)),
            namespace: namespace.unwrap_or_else(|| "default".into()),
            field_manager: settings.field_manager,
            identify_by_url: settings.identify_by_url,
            kinds: HashMap::new(),
        }
    }

    /// The UID of `kube-system` stands for the cluster's, which has none of its own.
    pub(crate) fn identify(&self) -> Result<String> {
        if self.identify_by_url {
            return self.url("");
        }
        match self.get("/api/v1/namespaces/kube-system") {
            Ok(Some(namespace)) => Ok(format!("cluster {}", namespace["metadata"]["uid"].as_str().unwrap_or_default())),
            Err(error) if error.kind != ErrorKind::Forbidden || error.is_denied() => Err(error),
            // A login that is confined to its own namespace.
            _ => self.url(""),
        }
    }

    /// Nothing if the cluster does not serve this kind in this version.
    pub(crate) fn place(&mut self, name: &Name) -> Result<Option<Place>> {
        let Some(kind) = self.kind(&name.api_version, &name.kind)? else { return Ok(None) };
        let namespace = match (&name.namespace, kind.namespaced) {
            (Some(_), false) => {
                let message = format!("a {} belongs to no namespace", name.kind);
                return Err(Error::invalid(message).at(["metadata", "namespace"]));
            }
            (None, true) => Some(self.namespace.clone()),
            (namespace, _) => namespace.clone(),
        };
        let scope =
            namespace.as_ref().map(|namespace| format!("/namespaces/{}", encode(namespace))).unwrap_or_default();
        let path = format!("{}{scope}/{}/{}", root(&name.api_version), kind.plural, encode(&name.name));
        Ok(Some(Place { name: Name { namespace, ..name.clone() }, path }))
    }

    /// Tries the group's other versions too, since an object outlives the version that made it.
    pub(crate) fn place_in_any_version(&mut self, name: &Name) -> Result<Option<Place>> {
        let place = self.place(name)?;
        if place.is_some() || name.group().is_empty() {
            return Ok(place);
        }
        let group = self.get(&format!("/apis/{}", name.group()))?.unwrap_or_default();
        for version in group["versions"].as_array().into_iter().flatten() {
            let api_version = version["groupVersion"].as_str().unwrap_or_default().to_owned();
            if let Some(place) = self.place(&Name { api_version, ..name.clone() })? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn kind(&mut self, api_version: &str, kind: &str) -> Result<Option<Kind>> {
        let key = (api_version.to_owned(), kind.to_owned());
        if !self.kinds.contains_key(&key) {
            let list = self.get(&root(api_version))?.unwrap_or_default();
            for resource in list["resources"].as_array().into_iter().flatten() {
                // A name with a slash is a subresource, such as `deployments/status`.
                if let (Some(plural), Some(kind)) = (resource["name"].as_str(), resource["kind"].as_str())
                    && !plural.contains('/')
                {
                    let found = Kind { plural: encode(plural), namespaced: resource["namespaced"] == true };
                    self.kinds.insert((api_version.into(), kind.into()), found);
                }
            }
        }
        Ok(self.kinds.get(&key).cloned())
    }

    pub(crate) fn get(&self, path: &str) -> Result<Option<Value>> {
        match answer(self.request("GET", path)?.send()?) {
            Err(failure) if failure.code == 404 => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }

    pub(crate) fn apply(&self, place: &Place, manifest: &Value, mode: Mode) -> Result<Value, Failure> {
        let mut request = self.request("PATCH", &place.path)?.query("fieldManager", &self.field_manager);
        if mode != Mode::Politely {
            request = request.query("force", "true");
        }
        if mode == Mode::DryRun {
            request = request.query("dryRun", "All");
        }
        answer(request.body("application/apply-patch+yaml", as_yaml(manifest)).send()?)
    }

    pub(crate) fn delete(&self, place: &Place, options: &Value) -> Result<Value, Failure> {
        answer(self.request("DELETE", &place.path)?.json(options)?.send()?)
    }

    fn request(&self, method: &str, path: &str) -> Result<Request> {
        Ok(Request::new(method, self.url(path)?).header("accept", "application/json"))
    }

    fn url(&self, path: &str) -> Result<String> {
        let server = self.server.as_ref().ok_or_else(|| Error::new(ErrorKind::Unauthorized, NO_CLUSTER))?;
        Ok(format!("{}{path}", server.trim_end_matches('/')))
    }
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// The server reads the patch as YAML 1.1, which refuses some characters that JSON leaves bare and
/// takes others for line breaks.
fn as_yaml(manifest: &Value) -> String {
    let mut text = String::new();
    for character in manifest.to_string().chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                text += &format!("\\u{:04x}", u32::from(character));
            }
            _ => text.push(character),
        }
    }
    text
}

//! The API server: where each kind lives, and the few requests that are made of it.

use std::collections::{BTreeMap, HashMap, HashSet};

use caisson_sdk::http::{self, Request, encode};
use caisson_sdk::{Error, ErrorKind, Result, log};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::blanks::send_without_refused_nulls;
use crate::failure::{Failure, answer, refusal};
use crate::manifest::Name;

const NO_CLUSTER: &str = "no cluster is named: give the driver `credentials: [{ kubeconfig: true \
    }]`, or `server` in its config";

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
    /// Tie resources to the server's URL, not to the UID of `kube-system`, which some logins may
    /// not read.
    #[serde(default)]
    identify_by_url: bool,
    /// The UID of `kube-system` at each server's URL, for a login that may not read it.
    #[serde(default)]
    cluster_uids: BTreeMap<String, String>,
}

fn field_manager() -> String {
    "caisson".into()
}

pub(crate) struct Cluster {
    server: Option<String>,
    /// The namespace of the objects that name none.
    pub namespace: String,
    pub field_manager: String,
    identify_by_url: bool,
    cluster_uids: BTreeMap<String, String>,
    warnings_given: HashSet<String>,
    /// The host has denied the dry run of a `POST` during this call.
    pub was_create_denied: bool,
    /// The key is an API version and a kind. A miss is never kept, since the kind may be defined a
    /// moment later.
    kinds: HashMap<(String, String), DiscoveredKind>,
}

#[derive(Clone)]
pub(crate) struct DiscoveredKind {
    plural: String,
    pub namespaced: bool,
}

impl DiscoveredKind {
    /// Returns the URL path of the kind's objects, in one namespace or in all.
    pub(crate) fn collection(&self, api_version: &str, namespace: Option<&str>) -> String {
        let scope = namespace
            .map(|namespace| format!("/namespaces/{}", encode(namespace)))
            .unwrap_or_default();
        format!("{}{scope}/{}", root(api_version), self.plural)
    }
}

/// Where an object is.
pub(crate) struct Place {
    /// The namespace is filled in if the kind has namespaces, and absent if it has none.
    pub name: Name,
    /// URL paths call the kind by this name.
    pub plural: String,
    pub path: String,
}

/// How a manifest is applied.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ApplyMode {
    /// The apply fails if another manager holds one of its fields with another value.
    Unforced,
    /// The apply takes fields from other managers.
    Forced,
    /// The server judges a forced apply, and stores nothing.
    ForcedDryRun,
    /// The server judges an unforced apply, and stores nothing.
    UnforcedDryRun,
}

impl Cluster {
    pub(crate) fn new(settings: Settings) -> Self {
        let kubeconfig = http::endpoints()
            .into_iter()
            .find(|endpoint| endpoint.kind == "kubeconfig");
        let in_kubeconfig = kubeconfig
            .as_ref()
            .and_then(|endpoint| endpoint.setting("namespace"))
            .map(str::to_owned);
        let namespace = settings
            .namespace
            .or(in_kubeconfig)
            .filter(|namespace| !namespace.is_empty());
        Self {
            server: settings.server.or(kubeconfig.map(|endpoint| endpoint.url)),
            namespace: namespace.unwrap_or_else(|| "default".into()),
            field_manager: settings.field_manager,
            identify_by_url: settings.identify_by_url,
            cluster_uids: settings.cluster_uids,
            warnings_given: HashSet::new(),
            was_create_denied: false,
            kinds: HashMap::new(),
        }
    }

    /// Names the target. A cluster has no UID of its own, so that of `kube-system` stands in for
    /// it.
    pub(crate) fn identify(&self) -> Result<String> {
        if self.identify_by_url {
            return self.url("");
        }
        match self.get("/api/v1/namespaces/kube-system") {
            Ok(Some(namespace)) => Ok(format!(
                "cluster {}",
                namespace["metadata"]["uid"].as_str().unwrap_or_default()
            )),
            Err(error) if error.kind != ErrorKind::Forbidden || error.is_denied() => Err(error),
            Err(_) => self.identify_for_confined_login(),
            Ok(None) => self.url(""),
        }
    }

    /// A UID from the config counts only for the URL that it is given with, so another cluster is
    /// still noticed.
    fn identify_for_confined_login(&self) -> Result<String> {
        let url = self.url("")?;
        for (server, uid) in &self.cluster_uids {
            if server.trim_end_matches('/') == url {
                return Ok(format!("cluster {}", uid.trim_start_matches("cluster ")));
            }
        }
        // The driver is not told what the records hold, so the advice has to cover both cases.
        log::warn(format!(
            "this login may not read the namespace `kube-system`, so it knows the cluster only by \
             its URL. If this stack's resources were made in `cluster UID` and this is that \
             cluster, do not replace or forget them: add `clusterUids: {{ \"{url}\": UID }}` to \
             the driver's config. Otherwise add `identifyByUrl: true`"
        ));
        Ok(url)
    }

    /// Returns whether a request failed because the driver has no grant or no cluster, as in the
    /// simulator. Without a server's URL, every request fails before it is sent.
    pub(crate) fn cannot_ask(&self, error: &Error) -> bool {
        error.is_denied() || self.server.is_none()
    }

    /// Logs a warning unless this instance already has. A plan, its apply and each poll would
    /// otherwise repeat it.
    pub(crate) fn warn_once(&mut self, message: String) {
        if self.warnings_given.insert(message.clone()) {
            log::warn(message);
        }
    }

    /// Returns where the object is, or `None` if the cluster does not serve this kind in this
    /// version.
    pub(crate) fn place(&mut self, name: &Name) -> Result<Option<Place>> {
        let Some(kind) = self.kind(&name.api_version, &name.kind)? else {
            return Ok(None);
        };
        let namespace = match (&name.namespace, kind.namespaced) {
            (Some(_), false) => {
                let message = format!("a {} belongs to no namespace", name.kind);
                return Err(Error::invalid(message).at(["metadata", "namespace"]));
            }
            (None, true) => Some(self.namespace.clone()),
            (namespace, _) => namespace.clone(),
        };
        let collection = kind.collection(&name.api_version, namespace.as_deref());
        let path = format!("{collection}/{}", encode(&name.name));
        Ok(Some(Place {
            name: Name {
                namespace,
                ..name.clone()
            },
            plural: kind.plural,
            path,
        }))
    }

    /// Tries the group's other versions too, since an object outlives the version that made it.
    pub(crate) fn place_in_any_version(&mut self, name: &Name) -> Result<Option<Place>> {
        let place = self.place(name)?;
        if place.is_some() || name.group().is_empty() {
            return Ok(place);
        }
        let group = self
            .get(&format!("/apis/{}", name.group()))?
            .unwrap_or_default();
        for version in group["versions"].as_array().into_iter().flatten() {
            let api_version = version["groupVersion"]
                .as_str()
                .unwrap_or_default()
                .to_owned();
            if let Some(place) = self.place(&Name {
                api_version,
                ..name.clone()
            })? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    pub(crate) fn kind(&mut self, api_version: &str, kind: &str) -> Result<Option<DiscoveredKind>> {
        let key = (api_version.to_owned(), kind.to_owned());
        if !self.kinds.contains_key(&key) {
            let list = self.get(&root(api_version))?.unwrap_or_default();
            for resource in list["resources"].as_array().into_iter().flatten() {
                // A name with a slash is a subresource, such as `deployments/status`.
                if let (Some(plural), Some(kind)) =
                    (resource["name"].as_str(), resource["kind"].as_str())
                    && !plural.contains('/')
                {
                    let found = DiscoveredKind {
                        plural: encode(plural),
                        namespaced: resource["namespaced"] == true,
                    };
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

    /// Asks for one of the forms in `accept`. The path must exist.
    pub(crate) fn get_as(&self, path: &str, accept: &str) -> Result<Value> {
        let request = Request::get(self.url(path)?).header("accept", accept);
        Ok(answer(request.send()?)?)
    }

    /// Returns each state that the object has had since a `resourceVersion`, even if it is gone.
    /// The server remembers them for a few minutes, and after that there are none.
    pub(crate) fn versions_since(&self, place: &Place, version: &str) -> Result<Vec<Value>> {
        let collection = place.path.rsplit_once('/').unwrap_or_default().0;
        let response = self
            .request("GET", collection)?
            .query("watch", "true")
            .query(
                "fieldSelector",
                &format!("metadata.name={}", place.name.name),
            )
            .query("resourceVersion", version)
            .query("timeoutSeconds", "1")
            .send()?;
        if !response.is_success() {
            return Err(refusal(&response).into());
        }
        let mut versions = Vec::new();
        for line in response.text().lines() {
            let event: Value = serde_json::from_str(line)?;
            versions.push(event["object"].clone());
        }
        Ok(versions)
    }

    pub(crate) fn apply(
        &self,
        place: &Place,
        manifest: &Value,
        mode: ApplyMode,
    ) -> Result<Value, Failure> {
        send_without_refused_nulls(manifest, |manifest| {
            self.apply_as_it_is(place, manifest, mode)
        })
    }

    fn apply_as_it_is(
        &self,
        place: &Place,
        manifest: &Value,
        mode: ApplyMode,
    ) -> Result<Value, Failure> {
        let mut request = self
            .request("PATCH", &place.path)?
            .query("fieldManager", &self.field_manager);
        if matches!(mode, ApplyMode::Forced | ApplyMode::ForcedDryRun) {
            request = request.query("force", "true");
        }
        if matches!(mode, ApplyMode::ForcedDryRun | ApplyMode::UnforcedDryRun) {
            request = request.query("dryRun", "All");
        }
        answer(
            request
                .body("application/apply-patch+yaml", as_yaml(manifest))
                .send()?,
        )
    }

    /// Tries a `POST` without storing anything. Unlike an apply, it is judged as a create even if
    /// the name is taken.
    pub(crate) fn create_in_dry_run(
        &self,
        place: &Place,
        manifest: &Value,
    ) -> Result<Value, Failure> {
        let collection = place.path.rsplit_once('/').unwrap_or_default().0;
        let request = self.request("POST", collection)?.query("dryRun", "All");
        answer(
            request
                .query("fieldManager", &self.field_manager)
                .json(manifest)?
                .send()?,
        )
    }

    pub(crate) fn merge(&self, place: &Place, patch: &Value) -> Result<Value, Failure> {
        answer(self.merge_request(place, patch)?.send()?)
    }

    pub(crate) fn merge_in_dry_run(&self, place: &Place, patch: &Value) -> Result<Value, Failure> {
        answer(
            self.merge_request(place, patch)?
                .query("dryRun", "All")
                .send()?,
        )
    }

    fn merge_request(&self, place: &Place, patch: &Value) -> Result<Request> {
        let request = self
            .request("PATCH", &place.path)?
            .query("fieldManager", &self.field_manager);
        Ok(request.body("application/merge-patch+json", patch.to_string()))
    }

    pub(crate) fn delete(&self, place: &Place, options: &Value) -> Result<Value, Failure> {
        answer(self.request("DELETE", &place.path)?.json(options)?.send()?)
    }

    fn request(&self, method: &str, path: &str) -> Result<Request> {
        Ok(Request::new(method, self.url(path)?).header("accept", "application/json"))
    }

    fn url(&self, path: &str) -> Result<String> {
        let server = self
            .server
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::Unauthorized, NO_CLUSTER))?;
        Ok(format!("{}{path}", server.trim_end_matches('/')))
    }
}

pub(crate) fn root(api_version: &str) -> String {
    format!(
        "/{}/{api_version}",
        if api_version.contains('/') {
            "apis"
        } else {
            "api"
        }
    )
}

/// The server reads the patch as YAML 1.1, which refuses some characters that JSON leaves bare and
/// takes others for line breaks.
fn as_yaml(manifest: &Value) -> String {
    let mut text = String::new();
    for character in manifest.to_string().chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                text += &format!("\\u{:04x}", u32::from(character));
            }
            _ => text.push(character),
        }
    }
    text
}

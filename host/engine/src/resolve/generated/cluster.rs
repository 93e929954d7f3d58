//! Asks the cluster what it serves and what it holds, through the driver and with read rights.

use std::collections::BTreeSet;
use std::rc::Rc;

use caisson_model::contract::{DriverError, Selector};
use caisson_model::rendering::chart::{Capabilities, Lookup};
use caisson_model::{Diagnostic, Value};

use super::Generation;
use super::kinds::{Kind, NAMESPACE, items_at, text_at};
use super::objects::PlacedObject;
use crate::drivers::client::Client;
use crate::resolve::unresolved::{ResolveResult, Unresolved};
use crate::session::Connectivity;

/// What a cluster says of itself.
pub(in crate::resolve) struct Discovery {
    version: Option<String>,
    api_versions: Vec<String>,
    served_kinds: BTreeSet<String>,
    kinds_without_namespace: BTreeSet<String>,
    namespace: Option<String>,
}

impl Discovery {
    fn from_outputs(outputs: &Value) -> Self {
        let texts = |key| {
            let items = items_at(outputs, &[key]).iter();
            items.filter_map(|item| Some(item.bare().as_str()?.to_owned()))
        };
        let mut served_kinds = BTreeSet::new();
        for entry in texts("apiVersions") {
            if let Some((api_version, kind)) = entry.rsplit_once('/') {
                served_kinds.insert(Kind::new(api_version, kind).to_string());
            }
        }
        Self {
            version: text_at(outputs, &["version"]).map(str::to_owned),
            api_versions: texts("apiVersions").collect(),
            served_kinds,
            kinds_without_namespace: texts("clusterKinds").collect(),
            namespace: text_at(outputs, &["namespace"]).map(str::to_owned),
        }
    }

    /// Returns `None` if the cluster does not serve the kind.
    pub(super) fn has_namespaces(&self, kind: &Kind) -> Option<bool> {
        let name = kind.to_string();
        self.served_kinds
            .contains(&name)
            .then(|| !self.kinds_without_namespace.contains(&name))
    }
}

impl Generation<'_, '_> {
    /// Returns `None` if there is no cluster to ask, as in `validate` and in the simulator.
    pub(super) async fn discovery(&self) -> ResolveResult<Option<Rc<Discovery>>> {
        let connectivity = self.walk.session.connectivity;
        if connectivity == Connectivity::Offline {
            return Ok(None);
        }
        let client = self.client("cluster")?;
        let ask = async {
            let outputs = read(&client, Value::empty_map()).await?;
            Ok(outputs.map(|outputs| Rc::new(Discovery::from_outputs(&outputs))))
        };
        match self
            .walk
            .clusters
            .get_or_init(self.driver.name.as_str(), ask)
            .await
        {
            Ok(discovery) => Ok(discovery),
            Err(_) if connectivity == Connectivity::OnlineIfPossible => Ok(None),
            Err(error) => Err(self.cannot_reach_cluster(&error)),
        }
    }

    /// Returns whether objects can be read. The simulated world has some, although it cannot say
    /// what it serves.
    pub(super) fn can_look_up(&self, discovery: Option<&Discovery>) -> bool {
        discovery.is_some() || self.walk.session.connectivity == Connectivity::Online
    }

    /// The cluster itself may be something that the apply is about to make.
    fn cannot_reach_cluster(&self, error: &DriverError) -> Rc<Unresolved> {
        let name = &self.driver.name;
        let mut changing = None;
        {
            let graph = self.walk.graph();
            if let Some(node) = graph.driver_node(name) {
                let mut dependencies = graph[node].dependencies.iter();
                changing = dependencies
                    .find(|node| (self.foresight.will_change)(**node))
                    .copied();
            }
        }
        if let Some(node) = changing {
            let dependency = self.walk.address_of(node);
            return self.defer(format!(
                "driver `{name}` cannot be reached before `{dependency}` is applied ({error})"
            ));
        }
        self.fail(Diagnostic::error(format!(
            "driver `{name}` cannot ask its cluster what it serves: {error}"
        )))
    }

    /// Returns the namespace of the objects that name none.
    pub(super) fn namespace(&self, discovery: Option<&Discovery>) -> String {
        let of_driver = match discovery {
            Some(discovery) => discovery.namespace.as_deref(),
            None => text_at(&self.driver.settings.config, &["namespace"]),
        };
        let namespace = self.settings.namespace.as_deref().or(of_driver);
        namespace.unwrap_or("default").to_owned()
    }

    /// Counts in what the stack's dependencies define, so that a chart renders the same before and
    /// after they are applied.
    pub(super) fn capabilities(&self, discovery: Option<&Discovery>) -> Capabilities {
        let mut api_versions = BTreeSet::from_iter(self.settings.api_versions.iter().cloned());
        for definition in &self.declared.definitions {
            for api_version in &definition.api_versions {
                api_versions.insert(format!("{api_version}/{}", definition.kind.name));
                api_versions.insert(api_version.clone());
            }
        }
        if let Some(discovery) = discovery {
            api_versions.extend(discovery.api_versions.iter().cloned());
        }
        Capabilities {
            kube_version: discovery.and_then(|discovery| discovery.version.clone()),
            api_versions: api_versions.into_iter().collect(),
            is_from_cluster: discovery.is_some(),
        }
    }

    /// The plan cannot check objects whose namespace is missing, so only the apply would fail.
    pub(super) async fn warn_of_missing_namespace(
        &self,
        objects: &[PlacedObject],
    ) -> ResolveResult<()> {
        let Some(name) = &self.settings.namespace else {
            return Ok(());
        };
        let lookup = Lookup {
            api_version: "v1".to_owned(),
            kind: NAMESPACE.to_owned(),
            namespace: String::new(),
            name: name.clone(),
        };
        let is_it = |object: &PlacedObject| {
            object.key.kind.is_any(&[NAMESPACE]) && object.key.name == *name
        };
        if self.has_recorded_objects()
            || objects.iter().any(is_it)
            || self.declared.changing_match(&lookup).is_some()
            || self.discovery().await?.is_none()
        {
            return Ok(());
        }
        // Many logins may not read namespaces, and that is no mistake.
        if let Ok(Some(outputs)) = read(&self.client("query")?, query_config(&lookup)).await
            && text_at(&outputs, &["found", "kind"]).is_none()
        {
            let message = format!(
                "the namespace `{name}` of `{}` does not exist",
                self.scope.address
            );
            let help = "add `createNamespace: true`, or name what makes it in `dependsOn`";
            self.warn(Diagnostic::warning(message).help(help));
        }
        Ok(())
    }

    /// Returns the object or the list that the cluster has, or else an empty map.
    pub(super) async fn look_up(&self, lookup: &Lookup) -> ResolveResult<Value> {
        let secrets = &self.walk.session.secrets;
        let what = secrets.scrub(&describe(lookup));
        if let Some(node) = self.declared.changing_match(lookup) {
            let dependency = self.walk.address_of(node);
            return Err(self.defer(format!(
                "it reads {what}, which will be known once `{dependency}` is applied"
            )));
        }
        let outputs = match read(&self.client("query")?, query_config(lookup)).await {
            Ok(outputs) => outputs.unwrap_or_default(),
            Err(error) => {
                let address = &self.scope.address;
                return Err(self.fail(Diagnostic::error(format!(
                    "`{address}` cannot read {what}: {error}"
                ))));
            }
        };
        let mut found = outputs
            .field("found")
            .cloned()
            .unwrap_or_else(Value::empty_map);
        // It may be reading a secret that this stack wrote.
        secrets.mark_in(&mut found);
        Ok(found)
    }
}

fn query_config(lookup: &Lookup) -> Value {
    let fields = [
        ("apiVersion", &lookup.api_version),
        ("kind", &lookup.kind),
        ("namespace", &lookup.namespace),
        ("name", &lookup.name),
    ];
    let given = fields.into_iter().filter(|(_, text)| !text.is_empty());
    let config = given.map(|(key, text)| (key, Value::from(text.as_str())));
    Value::Map(config.collect())
}

async fn read(client: &Client, config: Value) -> Result<Option<Value>, DriverError> {
    let found = client
        .read(Selector::ByConfig {
            config,
            token: None,
        })
        .await?;
    Ok(found.map(|found| found.object.outputs))
}

pub(super) fn describe(lookup: &Lookup) -> String {
    let Lookup {
        kind,
        namespace,
        name,
        ..
    } = lookup;
    let object = if name.is_empty() {
        format!("each {kind}")
    } else {
        format!("{kind} `{name}`")
    };
    if namespace.is_empty() {
        object
    } else {
        format!("{object} in namespace `{namespace}`")
    }
}

//! Works out which objects of one stack have to come before which. Deletes go the other way.
//!
//! Helm and kubectl go by kind, one object at a time. Here an object follows only what it needs, so
//! that the rest go in together and no record lists every other.

use std::collections::{HashMap, HashSet};

use caisson_model::Value;

use super::kinds::{Definition, Kind, NAMESPACE, items_at, text_at};
use super::objects::PlacedObject;

/// A Pod may name these, and is refused or does not start while they are missing.
const NAMED_BY_PODS: [&str; 6] = [
    "ServiceAccount",
    "ConfigMap",
    "Secret",
    "PersistentVolumeClaim",
    "PriorityClass",
    "RuntimeClass",
];
/// These govern every Pod that is made in their namespace after them.
const RULES_FOR_PODS: [&str; 3] = ["LimitRange", "ResourceQuota", "NetworkPolicy"];
const BINDINGS: [&str; 2] = ["RoleBinding", "ClusterRoleBinding"];

/// The objects are known by their positions.
struct Index<'o> {
    objects: &'o [PlacedObject],
    /// The key is the kind's name, the namespace and the name. Only built-in kinds are here.
    by_name: HashMap<(&'o str, Option<&'o str>, &'o str), usize>,
    definitions: HashMap<Kind, usize>,
    /// The bindings that give rights to each service account, by its namespace and name.
    bindings: HashMap<(Option<&'o str>, &'o str), Vec<usize>>,
    rules_by_namespace: HashMap<Option<&'o str>, Vec<usize>>,
    /// The workloads that keep running, any of which may be the controller of a custom kind.
    controllers: Vec<usize>,
}

/// Returns, for each object, the positions of those that it follows. They never form a cycle.
pub(super) fn dependencies_among(objects: &[PlacedObject]) -> Vec<Vec<usize>> {
    let index = Index::new(objects);
    objects
        .iter()
        .map(|object| index.dependencies_of(object))
        .collect()
}

impl<'o> Index<'o> {
    fn new(objects: &'o [PlacedObject]) -> Self {
        let mut index = Self {
            objects,
            by_name: HashMap::new(),
            definitions: HashMap::new(),
            bindings: HashMap::new(),
            rules_by_namespace: HashMap::new(),
            controllers: Vec::new(),
        };
        for (position, PlacedObject { key, manifest, .. }) in objects.iter().enumerate() {
            let (kind, namespace) = (&key.kind, key.namespace.as_deref());
            if kind.is_built_in() {
                index
                    .by_name
                    .insert((&kind.name, namespace, &key.name), position);
            }
            if let Some(definition) = Definition::of(manifest) {
                index.definitions.insert(definition.kind, position);
            } else if kind.is_any(&RULES_FOR_PODS) {
                index
                    .rules_by_namespace
                    .entry(namespace)
                    .or_default()
                    .push(position);
            } else if kind.is_any(&["Deployment", "StatefulSet", "DaemonSet"]) {
                index.controllers.push(position);
            } else if kind.is_any(&BINDINGS) {
                for subject in items_at(manifest, &["subjects"]) {
                    if text_at(subject, &["kind"]) == Some("ServiceAccount")
                        && let Some(name) = text_at(subject, &["name"])
                    {
                        let account = (text_at(subject, &["namespace"]).or(namespace), name);
                        index.bindings.entry(account).or_default().push(position);
                    }
                }
            }
        }
        index
    }

    fn dependencies_of(&self, object: &PlacedObject) -> Vec<usize> {
        let (kind, namespace) = (&object.key.kind, object.key.namespace.as_deref());
        let mut earlier = Vec::new();
        if let Some(namespace) = namespace {
            earlier.extend(self.find(NAMESPACE, None, namespace));
        }
        if kind.intercepts_requests() {
            // It comes last and goes first, so that it never stands in the way of the others.
            for (position, other) in self.objects.iter().enumerate() {
                if !other.key.kind.intercepts_requests() {
                    earlier.push(position);
                }
            }
        } else if !kind.is_built_in() {
            // The controller has to outlive the object, or nothing would remove its finalizers.
            if let Some(definition) = self.definitions.get(kind) {
                earlier.push(*definition);
                earlier.extend(&self.controllers);
            }
        } else if kind.runs_pods() {
            earlier.extend(self.needs_of_pods(&object.manifest, namespace));
        } else {
            earlier.extend(self.object_named_by(object));
        }
        earlier
    }

    fn needs_of_pods(&self, manifest: &Value, namespace: Option<&str>) -> Vec<usize> {
        // A name that only looks like a reference costs nothing but a little order.
        let mut texts = HashSet::from(["default"]);
        if let Some(spec) = manifest.field("spec") {
            spec.for_each_leaf(&mut |_, leaf| texts.extend(leaf.as_str()));
        }
        let mut needs = Vec::new();
        for name in texts {
            for kind in NAMED_BY_PODS {
                needs.extend(
                    self.find(kind, namespace, name)
                        .or_else(|| self.find(kind, None, name)),
                );
            }
            needs.extend(self.bindings.get(&(namespace, name)).into_iter().flatten());
        }
        needs.extend(
            self.rules_by_namespace
                .get(&namespace)
                .into_iter()
                .flatten(),
        );
        needs
    }

    /// Returns the one object that a binding, a token, a claim or an ingress needs.
    fn object_named_by(&self, object: &PlacedObject) -> Option<usize> {
        let (manifest, namespace) = (&object.manifest, object.key.namespace.as_deref());
        let (kind, keys): (_, &[&str]) = match object.key.kind.name.as_str() {
            "RoleBinding" | "ClusterRoleBinding"
                if text_at(manifest, &["roleRef", "kind"]) == Some("Role") =>
            {
                ("Role", &["roleRef", "name"])
            }
            "RoleBinding" | "ClusterRoleBinding" => ("ClusterRole", &["roleRef", "name"]),
            "Secret" => (
                "ServiceAccount",
                &[
                    "metadata",
                    "annotations",
                    "kubernetes.io/service-account.name",
                ],
            ),
            "PersistentVolumeClaim" => ("StorageClass", &["spec", "storageClassName"]),
            "Ingress" => ("IngressClass", &["spec", "ingressClassName"]),
            _ => return None,
        };
        let name = text_at(manifest, keys)?;
        self.find(kind, namespace, name)
            .or_else(|| self.find(kind, None, name))
    }

    fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<usize> {
        self.by_name.get(&(kind, namespace, name)).copied()
    }
}

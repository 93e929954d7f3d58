//! The Kubernetes objects whose delete takes other objects along.

use caisson_model::Value;

use super::kinds::{Definition, Kind, NAMESPACE, text_at};

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Container {
    Namespace(String),
    /// The definition of the custom kind with this name and group.
    Definition(String),
}

impl Container {
    /// Returns `None` if the config is not that of a Namespace or a CustomResourceDefinition.
    pub(crate) fn of(config: &Value) -> Option<Self> {
        if let Some(definition) = Definition::of(config) {
            return Some(Self::Definition(definition.kind.to_string()));
        }
        let name = text_at(config, &["metadata", "name"])?;
        Kind::of(config)?
            .is_any(&[NAMESPACE])
            .then(|| Self::Namespace(name.to_owned()))
    }

    /// Returns what an object would go with. Only its outputs show a namespace that it got by default.
    pub(crate) fn around(config: &Value, outputs: &Value) -> Vec<Self> {
        let Some(kind) = Kind::of(config) else {
            return Vec::new();
        };
        let mut containers = vec![Self::Definition(kind.to_string())];
        let namespace =
            text_at(config, &["metadata", "namespace"]).or(text_at(outputs, &["namespace"]));
        containers.extend(namespace.map(|name| Self::Namespace(name.to_owned())));
        containers
    }
}

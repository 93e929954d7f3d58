//! The Kubernetes objects that a stack depends on. They may not be in the cluster yet, but they
//! will be by the time that the stack is applied.

use std::collections::HashSet;

use caisson_model::Value;
use caisson_model::rendering::chart::Lookup;
use caisson_model::values::NodeId;

use super::Foresight;
use super::kinds::{Definition, Kind, text_at};
use crate::resolve::graph::Role;
use crate::resolve::walk::Walk;

#[derive(Default)]
pub(super) struct Declared {
    pub definitions: Vec<Definition>,
    changing: Vec<ChangingObject>,
}

struct ChangingObject {
    node: NodeId,
    kind: Kind,
    /// Either is `None` if the manifest leaves it open.
    namespace: Option<String>,
    name: Option<String>,
}

impl Declared {
    /// Looks at these nodes, at all that is inside them, and at all that they depend on.
    pub(super) fn among(
        walk: &Walk<'_>,
        dependencies: &[NodeId],
        foresight: Foresight<'_>,
    ) -> Self {
        let graph = walk.graph();
        let mut declared = Self::default();
        let mut seen = HashSet::new();
        let mut pending = dependencies.to_vec();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let node = &graph[id];
            pending.extend(node.children());
            pending.extend(&node.dependencies);
            if node.role == Role::Resource {
                let will_change = (foresight.will_change)(id);
                walk.evaluator
                    .read_fields(id, |fields| declared.add(id, fields, will_change));
            }
        }
        declared
    }

    fn add(&mut self, node: NodeId, fields: &Value, will_change: bool) {
        self.definitions.extend(Definition::of(fields));
        if will_change && let Some(kind) = Kind::of(fields) {
            let text = |key| text_at(fields, &["metadata", key]).map(str::to_owned);
            self.changing.push(ChangingObject {
                node,
                kind,
                namespace: text("namespace"),
                name: text("name"),
            });
        }
    }

    /// Returns a resource that the lookup may find, and that the apply will make or change.
    pub(super) fn changing_match(&self, lookup: &Lookup) -> Option<NodeId> {
        let may_match = |wanted: &str, given: &Option<String>| {
            wanted.is_empty() || given.as_ref().is_none_or(|given| given == wanted)
        };
        let kind = Kind::new(&lookup.api_version, &lookup.kind);
        for object in &self.changing {
            if object.kind == kind
                && may_match(&lookup.namespace, &object.namespace)
                && may_match(&lookup.name, &object.name)
            {
                return Some(object.node);
            }
        }
        None
    }
}

//! What a command tells the walk about each instance.

use caisson_model::values::NodeId;
use caisson_model::{Address, Value};

use super::graph::Role;
use super::instance::Instance;
use super::unresolved::ResolveResult;
use super::walk::Walk;

/// Decides what references to each resource and lookup see.
pub(crate) trait Visitor {
    /// What the visitor may have to say about an instance, beside its fields.
    type Finding;

    /// Whether a driver whose config is unknown falls back on the config of the last apply.
    const USES_RECORDED_DRIVERS: bool;

    /// All that the instance depends on has been visited before.
    async fn visit(&self, walk: &Walk<'_>, instance: Instance) -> Visit<Self::Finding>;

    /// Returns a dependency of the node that an apply would change. A visitor that does not plan
    /// knows that only of a resource with no record.
    fn changing_dependency(&self, walk: &Walk<'_>, node: NodeId) -> Option<Address> {
        let graph = walk.graph();
        for dependency in &graph[node].dependencies {
            let dependency = &graph[*dependency];
            let can_change = matches!(
                dependency.role,
                Role::Resource | Role::Collection | Role::Stack
            );
            if can_change && walk.session.current_record(&dependency.address).is_none() {
                return Some(dependency.address.clone());
            }
        }
        None
    }

    /// Returns a resource that the node depends on and that an apply would replace.
    fn replaced_dependency(&self, _walk: &Walk<'_>, _node: NodeId) -> Option<Address> {
        None
    }

    /// Returns whether an apply would change the node, or anything inside it.
    fn will_change(&self, _node: NodeId) -> bool {
        false
    }

    /// Returns whether `--replace` names the address, and no earlier round has replaced it.
    fn is_replace_asked_for(&self, _address: &Address) -> bool {
        false
    }
}

pub(crate) struct Visit<Finding> {
    pub fields: ResolveResult<Value>,
    pub finding: Option<Finding>,
}

//! What the planning of one instance may know about the records and about the other instances.

use std::cell::{OnceCell, Ref, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::contract::DriverError;
use caisson_model::ids::{ObjectId, Target};
use caisson_model::records::Record;
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Value};

use super::decision::Decision;
use crate::drivers::client::Client;
use crate::drivers::rename::Rename;
use crate::object_keys::{IdKey, IdentityKey};
use crate::options::{PlanOptions, any_contains};
use crate::recovery::report::Recovery;
use crate::resolve::graph::Graph;
use crate::resolve::unresolved::Unresolved;
use crate::session::Session;

/// The fields that references to the instance see, or why it could not be planned.
pub(super) type PlanResult = Result<Value, PlanFailure>;

pub(super) enum PlanFailure {
    Unresolved(Rc<Unresolved>),
    Mistake(Box<Diagnostic>),
    Driver(DriverError),
}

/// The records that an earlier walk took to be renamed, and that are not. Each has the reason why
/// its own address is unresolved, if it is.
pub(super) type NotRenamed = HashMap<Address, Option<Rc<Unresolved>>>;

pub(super) struct Planner<'p> {
    pub session: &'p Session,
    pub recovery: &'p Recovery,
    pub not_renamed: &'p NotRenamed,
    options: &'p PlanOptions,
    /// The resources that earlier rounds of this apply have made or replaced.
    renewed: &'p HashSet<Address>,
    /// This grows with each decision, so an instance sees at least those of its dependencies.
    upcoming: RefCell<UpcomingChanges>,
    /// A plan in which every instance has its record never needs this.
    record_index: OnceCell<RecordIndex>,
}

#[derive(Default)]
struct UpcomingChanges {
    /// The instances whose fields may change, and the collections and stacks around them.
    nodes: HashSet<NodeId>,
    /// The ids that their objects have or will have.
    ids: HashSet<IdKey>,
    /// The identities that their objects will have.
    identities: HashSet<IdentityKey>,
    /// The instances that are replaced and the nodes around them, each with the first such address.
    replaced: HashMap<NodeId, Address>,
    renames: Vec<(NodeId, Rename)>,
}

/// In each list, the current records come before the deposed ones.
#[derive(Default)]
struct RecordIndex {
    by_identity: HashMap<IdentityKey, Vec<Arc<Record>>>,
    by_id: HashMap<IdKey, Vec<Arc<Record>>>,
}

impl<'p> Planner<'p> {
    pub(super) fn new(
        session: &'p Session,
        options: &'p PlanOptions,
        recovery: &'p Recovery,
        renewed: &'p HashSet<Address>,
        not_renamed: &'p NotRenamed,
    ) -> Self {
        Self {
            session,
            recovery,
            not_renamed,
            options,
            renewed,
            upcoming: RefCell::default(),
            record_index: OnceCell::new(),
        }
    }

    /// Returns whether `--replace` asks for a replace that no earlier round has done. It may name a
    /// renamed resource by either of its addresses.
    pub(super) fn is_replace_asked_for(&self, decision: &Decision, record: &Record) -> bool {
        self.is_named_by_replace(&decision.instance.address)
            || self.is_named_by_replace(record.address())
    }

    pub(super) fn is_named_by_replace(&self, address: &Address) -> bool {
        any_contains(&self.options.replace, address) && !self.renewed.contains(address)
    }

    /// Lets the instances that are planned later take a decision into account.
    pub(super) fn note_decision(&self, graph: &Graph, decision: &Decision) {
        if !decision.changes_fields() {
            return;
        }
        let (instance, mut upcoming) = (&decision.instance, self.upcoming.borrow_mut());
        upcoming.nodes.extend(graph.node_and_parents(instance.node));
        upcoming.identities.extend(decision.identity_key());
        let old_id = decision.old.as_ref().map(|old| &old.record.id);
        for id in old_id.into_iter().chain(&decision.promise.id) {
            upcoming.ids.insert(IdKey::new(
                instance.client.type_name(),
                &decision.target,
                id,
            ));
        }
        if let Some(rename) = &decision.rename {
            upcoming
                .renames
                .push((instance.node, Rename::clone(rename)));
        }
        if decision.is_replace() {
            for node in graph.node_and_parents(instance.node) {
                let first = upcoming
                    .replaced
                    .entry(node)
                    .or_insert_with(|| instance.address.clone());
                if instance.address < *first {
                    *first = instance.address.clone();
                }
            }
        }
    }

    /// Returns a dependency of the node that the apply will change.
    pub(super) fn changing_dependency(&self, graph: &Graph, node: NodeId) -> Option<Address> {
        let upcoming = self.upcoming.borrow();
        let changing = graph[node]
            .dependencies
            .iter()
            .find(|dependency| upcoming.nodes.contains(dependency))?;
        Some(graph[*changing].address.clone())
    }

    /// Returns a resource that the node depends on and that the apply will replace.
    pub(super) fn replaced_dependency(&self, graph: &Graph, node: NodeId) -> Option<Address> {
        let upcoming = self.upcoming.borrow();
        graph[node]
            .dependencies
            .iter()
            .find_map(|dependency| upcoming.replaced.get(dependency).cloned())
    }

    /// Do not keep the result across an `await`, since another decision may be noted meanwhile.
    pub(super) fn upcoming_renames(&self) -> Ref<'_, [(NodeId, Rename)]> {
        Ref::map(self.upcoming.borrow(), |upcoming| &upcoming.renames[..])
    }

    pub(super) fn will_change_node(&self, node: NodeId) -> bool {
        self.upcoming.borrow().nodes.contains(&node)
    }

    pub(super) fn will_change_id(&self, key: &IdKey) -> bool {
        self.upcoming.borrow().ids.contains(key)
    }

    pub(super) fn will_claim_identity(&self, key: &IdentityKey) -> bool {
        self.upcoming.borrow().identities.contains(key)
    }

    /// Returns a record that has this identity, and a current one if there is any.
    pub(super) fn record_with_identity(&self, key: &IdentityKey) -> Option<&Arc<Record>> {
        self.record_index().by_identity.get(key)?.first()
    }

    /// Returns the records that have this id, in the scope of an object with this config.
    pub(super) fn records_with_id(
        &self,
        client: &Client,
        target: &Target,
        config: &Value,
        id: &ObjectId,
    ) -> Vec<&Arc<Record>> {
        let key = IdKey::new(client.type_name(), target, id);
        let in_any_scope = self.record_index().by_id.get(&key).into_iter().flatten();
        in_any_scope
            .filter(|record| client.resource_type.is_same_scope(&record.config, config))
            .collect()
    }

    fn record_index(&self) -> &RecordIndex {
        self.record_index.get_or_init(|| {
            let state = self.session.state();
            let (current, deposed): (Vec<_>, Vec<_>) = state
                .records
                .values()
                .partition(|record| !record.key.is_deposed());
            let mut index = RecordIndex::default();
            for record in current.into_iter().chain(deposed) {
                if let Some(key) = IdentityKey::of(record) {
                    index
                        .by_identity
                        .entry(key)
                        .or_default()
                        .push(record.clone());
                }
                index
                    .by_id
                    .entry(IdKey::of(record))
                    .or_default()
                    .push(record.clone());
            }
            index
        })
    }
}

impl From<Rc<Unresolved>> for PlanFailure {
    fn from(unresolved: Rc<Unresolved>) -> Self {
        Self::Unresolved(unresolved)
    }
}

impl From<Diagnostic> for PlanFailure {
    fn from(mistake: Diagnostic) -> Self {
        Self::Mistake(Box::new(mistake))
    }
}

impl From<DriverError> for PlanFailure {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

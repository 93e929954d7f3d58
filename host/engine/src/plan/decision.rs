//! What a plan decided for one instance of a resource or lookup.

use std::sync::Arc;

use caisson_model::contract::{Difference, DriverError, ErrorKind, Object};
use caisson_model::ids::{Identity, ObjectId, Target};
use caisson_model::records::{Intent, Mutation, Record, RecordKey};
use caisson_model::{Address, Diagnostic, Value};

use crate::compare::changes::shown_changes;
use crate::compare::ignored::keeping_live;
use crate::drivers::client::Client;
use crate::drivers::rename::Rename;
use crate::object_keys::IdentityKey;
use crate::reports::plan::{ActionKind, ShownChange};
use crate::resolve::graph::Graph;
use crate::resolve::instance::Instance;

pub(crate) struct Decision {
    pub instance: Instance,
    /// The system that the instance's driver reaches.
    pub target: Target,
    pub work: Work,
    /// The object that the instance has now, if it has a record or is being imported.
    pub old: Option<OldObject>,
    pub promise: Promise,
    /// The update gives the object another name.
    pub rename: Option<Box<Rename>>,
    /// The fields that the plan shows as changing. A create leaves this empty, as it shows them
    /// all.
    pub changes: Vec<ShownChange>,
    /// What the driver gives a new object beyond its config, such as default tags.
    pub additions: Vec<ShownChange>,
    /// The plan shows these sentences to explain the work, such as why it is a replace.
    pub reasons: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// The open intent of an earlier run that this work sends again.
    pub repeated_intent: Option<Arc<Intent>>,
    /// An earlier run's create at this address, whose object never appeared.
    pub lapsed_create: Option<Arc<Intent>>,
    /// Something of another kind is in the place of the new object.
    pub obstacle: Option<Box<Obstacle>>,
    /// The new object needs the identity of one that this round forgets, and so leaves in place.
    pub identity_stays_taken: bool,
    /// `--replace` names a resource with `once` whose object has vanished.
    pub must_run_again: bool,
}

pub(crate) enum Work {
    Nothing,
    /// Only the record changes. New dependencies or refreshed outputs are not worth showing.
    RewriteRecord {
        record: Arc<Record>,
        is_shown: bool,
    },
    /// A lookup has to wait for the apply.
    Lookup,
    Create,
    Update,
    /// An object with no record is taken over and updated. `old` has the record that it would have.
    Import,
    /// This is the replace that the resource asks for by itself. The schedule may need another, so
    /// whatever comes after it uses [`Schedule::replace_of`](crate::schedule::finished::Schedule).
    Replace(Replace),
}

#[derive(Clone, Copy)]
pub(crate) struct Replace {
    pub order: ReplaceOrder,
    /// Only unknown values force the replace, so the apply decides again once they are known.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReplaceOrder {
    /// The old object is deleted once all that the new one needs has been applied. Then the new one
    /// is created. This is the default, and a plan shows it as `-/+`.
    DeleteFirst,
    /// The old object has to go before the new config can be known, as when its parent is replaced.
    /// So the driver cannot check that config beforehand. Only the schedule chooses this.
    DeleteEarly,
    /// The new object is created, and the old one is deposed and deleted afterwards. This comes
    /// from `createBeforeDestroy`, and a plan shows it as `+/-`.
    CreateFirst,
    /// The driver swaps the objects in one call.
    ByDriver,
}

/// What the driver's diff said for certain about the object to come. The apply fails if the real
/// object turns out otherwise.
#[derive(Clone, Default)]
pub(crate) struct Promise {
    pub outputs: Value,
    pub id: Option<ObjectId>,
    pub identity: Option<Identity>,
}

/// A recorded object as the plan found it.
pub(crate) struct OldObject {
    /// The record is at the address that it had when the plan began.
    pub record: Arc<Record>,
    /// This is `None` if the object is gone, or if nothing will be done to it.
    pub live: Option<Box<Object>>,
    /// What happens to the object if it is replaced or removed.
    pub disposal: Disposal,
}

pub(crate) enum Disposal {
    /// The client is that of the driver which made the object. The instance may use another now.
    Delete(Client),
    /// Only the record is removed, and the object stays where it is.
    Forget,
}

pub(crate) struct Obstacle {
    /// The driver gave this error when it looked at the place.
    pub error: DriverError,
    /// If it stays, only this action fails and nothing is lost, so the plan need only warn.
    pub is_harmless: bool,
}

impl OldObject {
    pub(crate) fn is_to_be_deleted(&self) -> bool {
        matches!(self.disposal, Disposal::Delete(_))
    }
}

impl Replace {
    /// Returns whether the old object is certainly deleted before the new one is made.
    pub(crate) fn surely_deletes_first(self) -> bool {
        self.order != ReplaceOrder::CreateFirst && !self.is_conditional
    }
}

impl From<Difference> for Promise {
    fn from(difference: Difference) -> Self {
        Self {
            outputs: difference.outputs,
            id: difference.id,
            identity: difference.identity,
        }
    }
}

impl Decision {
    pub(super) fn new(instance: Instance) -> Self {
        Self {
            instance,
            target: Target::default(),
            work: Work::Nothing,
            old: None,
            promise: Promise::default(),
            rename: None,
            changes: Vec::new(),
            additions: Vec::new(),
            reasons: Vec::new(),
            warnings: Vec::new(),
            repeated_intent: None,
            lapsed_create: None,
            obstacle: None,
            identity_stays_taken: false,
            must_run_again: false,
        }
    }

    /// Returns the action that the plan shows, if any.
    pub(crate) fn action(&self) -> Option<ActionKind> {
        match self.work {
            Work::Nothing | Work::RewriteRecord { .. } if self.moved_from().is_some() => {
                Some(ActionKind::Move)
            }
            Work::Nothing
            | Work::RewriteRecord {
                is_shown: false, ..
            }
            | Work::Lookup => None,
            Work::RewriteRecord { is_shown: true, .. } => Some(ActionKind::Record),
            Work::Create => Some(ActionKind::Create),
            Work::Update => Some(ActionKind::Update),
            Work::Import => Some(ActionKind::Import),
            Work::Replace(_) => Some(ActionKind::Replace),
        }
    }

    /// Returns whether references to the instance may see other values once it has been applied.
    pub(crate) fn changes_fields(&self) -> bool {
        !matches!(self.work, Work::Nothing | Work::RewriteRecord { .. })
    }

    pub(crate) fn is_replace(&self) -> bool {
        matches!(self.work, Work::Replace(_))
    }

    pub(crate) fn makes_an_object(&self) -> bool {
        matches!(self.work, Work::Create | Work::Replace(_))
    }

    /// Returns whether a create may go ahead although the search for an object in its way failed
    /// like this. On a server that replays tokens, that search only gives an early warning, unless
    /// the resource is to adopt what it finds.
    pub(crate) fn can_do_without_search(&self, error: &DriverError) -> bool {
        let description = self.instance.client.description();
        error.kind == ErrorKind::Forbidden
            && description.token_lifetime_ms.is_some()
            && !self.instance.adopts()
    }

    /// Returns the old object of a replace.
    pub(crate) fn replaced_object(&self) -> Option<&OldObject> {
        if self.is_replace() {
            self.old.as_ref()
        } else {
            None
        }
    }

    pub(crate) fn moved_from(&self) -> Option<&Address> {
        let recorded_address = self.old.as_ref()?.record.address();
        (*recorded_address != self.instance.address).then_some(recorded_address)
    }

    /// Dropping `protected` from the block does not lift it in the same apply.
    pub(crate) fn is_protected(&self) -> bool {
        let was_protected = self
            .old
            .as_ref()
            .is_some_and(|old| old.record.settings.protected);
        was_protected || self.instance.directives.settings.protected
    }

    /// Returns the identity that the object will have, if the plan knows it.
    pub(crate) fn identity_key(&self) -> Option<IdentityKey> {
        Some(self.key_for_identity(self.promise.identity.as_ref()?))
    }

    pub(crate) fn key_for_identity(&self, identity: &Identity) -> IdentityKey {
        IdentityKey::new(self.instance.client.type_name(), &self.target, identity)
    }

    /// Returns whether the old and the new object have one identity, and so cannot exist side by
    /// side.
    pub(crate) fn keeps_identity(&self) -> bool {
        match (self.identity_key(), &self.old) {
            (Some(key), Some(old)) => Some(key) == IdentityKey::of(&old.record),
            _ => false,
        }
    }

    /// Returns whether the work begins with exactly the mutation that the intent began. `replace`
    /// says how the work is done if it is a replace.
    pub(crate) fn would_repeat(&self, intent: &Intent, replace: Option<Replace>) -> bool {
        let (instance, sent) = (&self.instance, &intent.record);
        let definite_order = replace
            .filter(|replace| !replace.is_conditional)
            .map(|replace| replace.order);
        let config = match (intent.mutation, &self.work, definite_order) {
            (Mutation::Delete, _, Some(ReplaceOrder::DeleteFirst | ReplaceOrder::DeleteEarly)) => {
                return true;
            }
            (Mutation::Create, Work::Create, _)
            | (Mutation::Create, _, Some(ReplaceOrder::CreateFirst)) => instance.config.clone(),
            (Mutation::Update, Work::Update, _) => keeping_live(
                &instance.config,
                &sent.config,
                &instance.directives.settings.ignore_changes,
            ),
            _ => return false,
        };
        sent.driver == instance.client.driver.name
            && sent.type_name == instance.client.type_name()
            && sent.target == self.target
            && !config.has_unknown()
            && config.same_data(&sent.config)
    }

    /// Returns a record of the instance with this config, which says nothing of the object yet.
    pub(crate) fn new_record(
        &self,
        graph: &Graph,
        config: Value,
        identity: Option<Identity>,
    ) -> Record {
        let instance = &self.instance;
        let mut record = Record::default();
        record.key = RecordKey::current(instance.address.clone());
        record.driver = instance.client.driver.name.clone();
        record.type_name = instance.client.type_name().to_owned();
        record.schema_version = instance.client.description().schema_version;
        record.target = self.target.clone();
        record.identity = identity;
        record.config = config;
        record.dependencies = graph.recorded_dependencies(instance.node);
        record.settings = instance.directives.settings.clone();
        record
    }

    /// Returns the record that an existing object would have if it had been applied just as it is.
    pub(crate) fn record_of_existing(&self, graph: &Graph, object: &Object) -> Record {
        let mut record = self.new_record(graph, object.config.clone(), None);
        self.instance
            .client
            .resource_type
            .record_object(&mut record, object.clone());
        record
    }

    /// Asks the driver what a new object with the instance's config would be.
    pub(super) async fn ask_for_promise(&mut self) -> Result<(), DriverError> {
        let Instance { client, config, .. } = &mut self.instance;
        let difference = client.diff_and_mark(None, config).await?;
        self.additions = shown_changes(&difference);
        self.promise = difference.into();
        Ok(())
    }

    /// Decides on a create, and returns what references will see.
    pub(super) fn decide_to_create(&mut self) -> Value {
        self.work = Work::Create;
        self.planned_fields(&self.instance.config)
    }

    /// Returns what references see of the object to come.
    pub(super) fn planned_fields(&self, config: &Value) -> Value {
        // Outputs go on changing while a `waitFor` is awaited, so none of them is certain.
        let outputs = if self.instance.wait.is_some() {
            &Value::Null
        } else {
            &self.promise.outputs
        };
        self.instance
            .client
            .resource_type
            .planned_fields(config, outputs, self.promise.id.as_ref())
    }
}

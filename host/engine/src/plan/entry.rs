//! What a plan decided for each instance and each record.

use std::rc::Rc;
use std::sync::Arc;

use caisson_model::driver::{Difference, DriverError, Object};
use caisson_model::state::{Doubts, Intent, Mutation, ObjectKey, Record};
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Value};

use crate::compare::keeping_live;
use crate::drivers::{Driver, Kind};
use crate::error::shell_word;
use crate::resolve::{Graph, Hold, Instance};
use crate::{ActionKind, ShownChange};

/// An instance that the stack files declare.
pub(crate) struct Entry<'a> {
    pub instance: Instance<'a>,
    pub target: String,
    pub old: Option<Old>,
    pub work: Work,
    pub promise: Promise,
    pub changes: Vec<ShownChange>,
    pub reasons: Vec<String>,
    /// The open intent of an earlier run that this entry sends again.
    pub repeats: Option<Arc<Intent>>,
    /// An earlier run's create at this address, whose object never appeared.
    pub lapsed_create: Option<Arc<Intent>>,
    /// Why the new object cannot be made yet: something of another kind is in its place.
    pub obstacle: Option<Box<Obstacle>>,
}

pub(crate) struct Obstacle {
    /// What the driver said of it.
    pub error: DriverError,
    /// If it stays, only this action fails and nothing is lost, so the plan need only warn.
    pub is_harmless: bool,
}

pub(crate) enum Work {
    Nothing,
    /// Only the record changes. New dependencies or refreshed outputs are not worth showing.
    Rewrite {
        record: Arc<Record>,
        shown: bool,
    },
    /// A lookup that has to wait for the apply.
    Lookup,
    Create,
    Update,
    /// An update of an object that has no record yet; `old` has the one it would have.
    Import,
    Replace(Replace),
}

#[derive(Clone, Copy)]
pub(crate) struct Replace {
    pub create_first: bool,
    /// Only unknown values force it, so it is decided again once they are known.
    pub conditional: bool,
    /// The old object goes before the new config is known, as there is no other order.
    pub eager: bool,
    pub driver_owned: bool,
    /// An object that is to be forgotten, and not deleted, has the new one's identity.
    pub obstructed: bool,
}

/// What the driver said of the object to come.
#[derive(Default)]
pub(crate) struct Promise {
    pub outputs: Value,
    pub id: Option<String>,
    pub identity: Option<String>,
}

/// A recorded object.
pub(crate) struct Old {
    /// At the address that it had when the plan began.
    pub record: Arc<Record>,
    /// Nothing if it is gone, or if nothing will be done to it.
    pub live: Option<Box<Object>>,
    /// Nothing if it is to be forgotten and not deleted.
    pub via: Option<(Rc<Driver>, Rc<Kind>)>,
}

/// A record that no instance keeps.
pub(crate) struct Removal {
    pub old: Old,
    pub protected: bool,
    /// It is forgotten only because its `deletionPolicy` cannot be evaluated.
    pub is_retained_in_doubt: bool,
    /// The open intent of an earlier run's delete of the same object.
    pub repeats: Option<Arc<Intent>>,
    pub reason: String,
}

/// A record about which nothing can be decided in this round.
pub(crate) struct Frozen {
    pub record: Arc<Record>,
    pub hold: Rc<Hold>,
    /// The node where the hold began, if an apply will lift it.
    pub deferred_by: Option<NodeId>,
    /// It waits only for time to pass, so even a replace that deletes first can wait for it.
    pub is_awaited: bool,
    /// Fails the plan, unless a selector leaves the record out.
    pub error: Option<Diagnostic>,
}

/// Names an object among all that a stack could hold.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Claim(String);

impl Claim {
    pub(crate) fn identity(type_name: &str, target: &str, identity: &str) -> Self {
        Self(["identity", type_name, target, identity].join("\0"))
    }

    /// `config` is that of the object, or one that names it.
    pub(crate) fn id(kind: &Kind, target: &str, config: &Value, id: &str) -> Self {
        Self(
            [
                "id",
                &kind.described.name,
                target,
                &kind.behaviour.scope_of(config),
                id,
            ]
            .join("\0"),
        )
    }

    /// Stands for the objects with this id in every scope.
    pub(crate) fn id_in_any_scope(type_name: &str, target: &str, id: &str) -> Self {
        Self(["id", type_name, target, "", id].join("\0"))
    }

    /// `kind` is nothing if the record's driver is gone.
    pub(crate) fn id_of(record: &Record, kind: Option<&Kind>) -> Self {
        match kind {
            Some(kind) => Self::id(kind, &record.target, &record.config, &record.id),
            None => Self::id_in_any_scope(&record.type_name, &record.target, &record.id),
        }
    }

    pub(crate) fn identity_of(record: &Record) -> Option<Self> {
        record
            .identity
            .as_ref()
            .map(|identity| Self::identity(&record.type_name, &record.target, identity))
    }
}

/// Whether the live object of a record is also that of another record, which has the same id and
/// this identity.
///
/// Where the type gives no scope, two objects may share an id. Differing identities then show that
/// there are two, unless the id has passed from one to the other, which only the live object can
/// tell.
pub(crate) async fn is_same_object(
    driver: &Driver,
    kind: &Kind,
    record: &Record,
    live: &Object,
    other_identity: Option<&str>,
) -> Result<bool, DriverError> {
    let (Some(identity), Some(other_identity)) = (record.identity.as_deref(), other_identity)
    else {
        return Ok(true);
    };
    if kind.behaviour.has_scope() || identity == other_identity {
        return Ok(true);
    }
    Ok(driver
        .identity_of(kind, live)
        .await?
        .is_some_and(|identity| identity == other_identity))
}

/// Carries over to a record that was just read or written the doubts that neither settles.
pub(crate) fn keep_lasting_doubts(old: &Record, new: &mut Record, kind: &Kind, now_ms: u64) {
    let (old_doubts, mut doubts) = (old.doubts(), Doubts::default());
    doubts.earlier_create_until_ms = old_doubts
        .earlier_create_until_ms
        .filter(|until_ms| now_ms < *until_ms);
    // A create that is safe to repeat cannot have made a twin.
    if !kind.behaviour.has_repeatable_create {
        doubts.earlier_create = old_doubts.earlier_create;
    }
    new.set_doubts(&doubts);
}

impl From<Difference> for Promise {
    fn from(
        Difference {
            outputs,
            id,
            identity,
            ..
        }: Difference,
    ) -> Self {
        Self {
            outputs,
            id,
            identity,
        }
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn new(instance: Instance<'a>, target: String) -> Self {
        Self {
            instance,
            target,
            old: None,
            work: Work::Nothing,
            promise: Promise::default(),
            changes: Vec::new(),
            reasons: Vec::new(),
            repeats: None,
            lapsed_create: None,
            obstacle: None,
        }
    }

    /// Whether the work is exactly the mutation that the intent began.
    pub(crate) fn would_repeat(&self, intent: &Intent) -> bool {
        let (
            Instance {
                driver,
                kind,
                directives,
                config,
                ..
            },
            sent,
        ) = (&self.instance, &intent.record);
        let (is_same_work, config) = match (&self.work, intent.mutation) {
            (Work::Create, Mutation::Create) => (true, config.clone()),
            (Work::Replace(replace), Mutation::Create) => {
                (replace.create_first && !replace.conditional, config.clone())
            }
            (Work::Update, Mutation::Update) => (
                true,
                keeping_live(config, &sent.config, &directives.settings.ignore_changes),
            ),
            (Work::Replace(replace), Mutation::Delete) => {
                return !(replace.create_first || replace.conditional || replace.driver_owned);
            }
            _ => return false,
        };
        let is_same_place = sent.driver == driver.name && sent.type_name == kind.described.name;
        is_same_work
            && is_same_place
            && sent.target == self.target
            && !config.has_unknown()
            && config.same_data(&sent.config)
    }

    pub(crate) fn action(&self) -> Option<ActionKind> {
        match self.work {
            Work::Nothing | Work::Rewrite { .. } if self.moved_from().is_some() => {
                Some(ActionKind::Move)
            }
            Work::Nothing | Work::Rewrite { shown: false, .. } | Work::Lookup => None,
            Work::Rewrite { shown: true, .. } => Some(ActionKind::Record),
            Work::Create => Some(ActionKind::Create),
            Work::Update => Some(ActionKind::Update),
            Work::Import => Some(ActionKind::Import),
            Work::Replace(_) => Some(ActionKind::Replace),
        }
    }

    pub(crate) fn replace(&self) -> Option<Replace> {
        match self.work {
            Work::Replace(replace) => Some(replace),
            _ => None,
        }
    }

    pub(crate) fn moved_from(&self) -> Option<&Address> {
        self.old
            .as_ref()
            .map(|old| &old.record.key.address)
            .filter(|from| **from != self.instance.address)
    }

    pub(crate) fn is_protected(&self) -> bool {
        self.instance.directives.settings.protected
            || self
                .old
                .as_ref()
                .is_some_and(|old| old.record.settings.protected)
    }

    pub(crate) fn claim(&self) -> Option<Claim> {
        self.promise
            .identity
            .as_ref()
            .map(|identity| self.claim_of(identity))
    }

    pub(crate) fn claim_of(&self, identity: &str) -> Claim {
        Claim::identity(&self.instance.kind.described.name, &self.target, identity)
    }

    /// Whether the old and the new object cannot exist side by side.
    pub(crate) fn shares_identity(&self) -> bool {
        self.claim().is_some()
            && self.claim()
                == self
                    .old
                    .as_ref()
                    .and_then(|old| Claim::identity_of(&old.record))
    }

    /// The record of this instance with this config, before the driver has said anything of the
    /// object.
    pub(crate) fn record(
        &self,
        graph: &Graph<'_>,
        config: Value,
        identity: Option<String>,
    ) -> Record {
        let instance = &self.instance;
        Record {
            key: ObjectKey::current(instance.address.clone()),
            driver: instance.driver.name.clone(),
            type_name: instance.kind.name(),
            schema_version: instance.kind.described.schema_version,
            target: self.target.clone(),
            id: String::new(),
            secret_id: false,
            identity,
            config,
            outputs: Value::Null,
            data: String::new(),
            dependencies: graph.recorded(&graph[instance.node].deps),
            settings: instance.directives.settings.clone(),
        }
    }

    /// The record that an existing object would have if it had been applied just as it is.
    pub(crate) fn record_of_existing(&self, graph: &Graph<'_>, object: &Object) -> Record {
        let mut record = self.record(graph, object.config.clone(), None);
        self.instance
            .kind
            .record_object(&mut record, object.clone());
        record
    }
}

impl Frozen {
    pub(crate) fn stalemate(&self) -> Diagnostic {
        let address = &self.record.key.address;
        let warning = format!(
            "`{address}` stays deferred, as what it waits for needs the identity of its object"
        );
        let word = shell_word(address.as_str());
        Diagnostic::warning(warning).help(format!(
            "choose another name, or first run `caisson destroy --target={word}`"
        ))
    }
}

impl Removal {
    /// Whether it deletes an object that a new resource with the same identity would keep.
    pub(crate) fn could_be_renamed(&self) -> bool {
        let Old { record, live, .. } = &self.old;
        live.is_some() && record.identity.is_some() && record.key.deposed.is_none()
    }

    pub(crate) fn action(&self) -> ActionKind {
        if self.old.via.is_some() {
            ActionKind::Delete
        } else {
            ActionKind::Forget
        }
    }
}

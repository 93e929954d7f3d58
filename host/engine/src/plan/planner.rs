//! Visits each instance: finds its record, and tells its dependents what to expect.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::driver::{DriverError, ErrorKind, Object, Selector};
use caisson_model::grants::Rights;
use caisson_model::state::{Intent, Record};
use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Value};

use super::entry::{Claim, Entry, Work};
use crate::drivers::unusable;
use crate::recovery::Recovery;
use crate::resolve::{Held, Hold, HoldKind, Instance, Resolver, Visitor};
use crate::session::Session;

pub(super) struct Planner<'p, 'a> {
    pub session: &'p Session,
    pub recovery: &'p Recovery,
    /// What `--replace` names, and has not replaced in an earlier round.
    pub forced: &'p dyn Fn(&Address) -> bool,
    /// Records that an earlier pass took for renamed and that are not; with the hold on their
    /// address, if any.
    pub staying: &'p HashMap<Address, Option<Rc<Hold>>>,
    pub found: RefCell<Findings<'a>>,
    pub holders: OnceCell<HashMap<Claim, Vec<Arc<Record>>>>,
}

#[derive(Default)]
pub(super) struct Findings<'a> {
    #[expect(
        clippy::vec_box,
        reason = "each box moves on into the round without a copy"
    )]
    pub entries: Vec<Box<Entry<'a>>>,
    /// These fail the plan, unless a selector leaves the node out.
    pub failures: Vec<(NodeId, Diagnostic)>,
    pub warnings: Vec<Diagnostic>,
    /// Instances whose objects will change, and the collections and stacks around them.
    changing: HashSet<NodeId>,
    /// The ids of those objects, and the identities that they will have.
    changing_objects: HashSet<Claim>,
    /// The same for replacements, with the first address that is replaced.
    replaced: HashMap<NodeId, Address>,
}

pub(super) enum Stop {
    Held(Rc<Hold>),
    Refused(Box<Diagnostic>),
    Driver(DriverError),
}

impl From<Rc<Hold>> for Stop {
    fn from(hold: Rc<Hold>) -> Self {
        Self::Held(hold)
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Refused(Box::new(error))
    }
}

impl From<DriverError> for Stop {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

impl<'a> Visitor<'a> for Planner<'_, 'a> {
    async fn visit(&self, resolver: &Resolver<'a>, instance: Instance<'a>) -> Held<Value> {
        let node = instance.node;
        let mut entry = Box::new(Entry::new(instance, String::new()));
        let repeatable = self.check_unsettled(&entry.instance)?;
        entry.lapsed_create = self.recovery.lapsed.get(&entry.instance.address).cloned();
        let planned = match entry.instance.lookup {
            true => self.look_up(resolver, &mut entry).await,
            false => self.plan_resource(resolver, &mut entry).await,
        };
        let instance = &entry.instance;
        let error = match planned {
            Ok(fields) => {
                if let Some(intent) = repeatable {
                    if !entry.would_repeat(intent) {
                        return Err(self.recovery.unsettled[&instance.address].clone());
                    }
                    entry.repeats = Some(intent.clone());
                }
                self.keep(resolver, entry);
                return Ok(fields);
            }
            Err(Stop::Held(hold)) => return Err(hold),
            // Deferring under a replaced parent would hide from the plan that the object goes with
            // it.
            Err(Stop::Driver(error))
                if error.kind == ErrorKind::NotFound
                    && self.replaced_dependency(resolver, node).is_none()
                    && let Some(cause) = self.changing_dependency(resolver, node) =>
            {
                let reason = format!("it cannot be planned before `{cause}` is applied ({error})");
                return Err(resolver.hold(node, HoldKind::Deferred, reason));
            }
            Err(Stop::Refused(error)) => Diagnostic {
                span: error.span.or_else(|| Some(instance.span(None))),
                ..*error
            },
            Err(Stop::Driver(error)) => {
                Diagnostic::error(format!("cannot plan `{}`: {error}", instance.address))
                    .at(instance.span(error.path.as_ref()))
            }
        };
        let hold = resolver.hold(node, HoldKind::Broken, error.message.clone());
        self.found.borrow_mut().failures.push((node, error));
        Err(hold)
    }
}

impl<'a> Planner<'_, 'a> {
    /// Holds an instance that has an open intent, here or where it was moved from. An intent that
    /// is safe to send again is given back instead, since only planning the instance shows whether
    /// it would be.
    fn check_unsettled(&self, instance: &Instance<'a>) -> Held<Option<&Arc<Intent>>> {
        if let Some(hold) = instance
            .earlier
            .iter()
            .find_map(|earlier| self.recovery.unsettled.get(earlier))
        {
            return Err(hold.clone());
        }
        match (
            self.recovery.awaited.get(&instance.address),
            self.recovery.unsettled.get(&instance.address),
        ) {
            (Some(awaited), _) if awaited.is_repeatable => Ok(Some(&awaited.intent)),
            (_, Some(hold)) => Err(hold.clone()),
            (_, None) => Ok(None),
        }
    }

    fn keep(&self, resolver: &Resolver<'a>, entry: Box<Entry<'a>>) {
        let (graph, mut found) = (resolver.graph(), self.found.borrow_mut());
        let Instance {
            node,
            address,
            kind,
            ..
        } = &entry.instance;
        if !matches!(entry.work, Work::Nothing | Work::Rewrite { .. }) {
            found.changing.extend(graph.outwards(*node));
            let old = entry.old.as_ref().map(|old| &old.record.id);
            let ids = old.into_iter().chain(&entry.promise.id);
            found.changing_objects.extend(
                ids.map(|id| Claim::id_in_any_scope(&kind.described.name, &entry.target, id)),
            );
            found.changing_objects.extend(entry.claim());
        }
        if entry.replace().is_some() {
            for outer in graph.outwards(*node) {
                let first = found
                    .replaced
                    .entry(outer)
                    .or_insert_with(|| address.clone());
                *first = address.min(first).clone();
            }
        }
        found.entries.push(entry);
    }

    /// A dependency of the node that the apply will change.
    pub(super) fn changing_dependency(
        &self,
        resolver: &Resolver<'a>,
        node: NodeId,
    ) -> Option<Address> {
        let (graph, found) = (resolver.graph(), self.found.borrow());
        graph[node]
            .deps
            .iter()
            .find(|dep| found.changing.contains(dep))
            .map(|dep| graph[*dep].address.clone())
    }

    pub(super) fn replaced_dependency(
        &self,
        resolver: &Resolver<'a>,
        node: NodeId,
    ) -> Option<Address> {
        resolver.graph()[node]
            .deps
            .iter()
            .find_map(|dep| self.found.borrow().replaced.get(dep).cloned())
    }

    /// The records that hold an identity or an id, the current ones before the deposed.
    pub(super) fn holders(&self, claim: &Claim) -> &[Arc<Record>] {
        let index = || {
            let mut holders: HashMap<_, Vec<_>> = HashMap::new();
            for record in self.session.state.borrow().records.values() {
                let by_id = Claim::id_of(record, self.session.kind_of(record).as_deref());
                for claim in Claim::identity_of(record).into_iter().chain([by_id]) {
                    holders.entry(claim).or_default().push(record.clone());
                }
            }
            holders
                .values_mut()
                .for_each(|records| records.sort_by_key(|record| record.key.deposed.is_some()));
            holders
        };
        self.holders
            .get_or_init(index)
            .get(claim)
            .map_or(&[], Vec::as_slice)
    }

    /// Opens the driver. One that cannot answer yet may be waiting for what its config refers to.
    pub(super) async fn reach(
        &self,
        resolver: &Resolver<'a>,
        entry: &mut Entry<'a>,
    ) -> Result<(), Stop> {
        let Instance { driver, node, .. } = &entry.instance;
        let error = match driver.target(Rights::Read).await {
            Ok(target) => {
                target.clone_into(&mut entry.target);
                return Ok(());
            }
            Err(error) => error,
        };
        let name = &driver.name;
        let own_node = resolver.driver_node(name).unwrap_or(*node);
        Err(match self.changing_dependency(resolver, own_node) {
            Some(cause) => {
                let reason = format!(
                    "driver `{name}` cannot be reached before `{cause}` is applied ({error})"
                );
                resolver.hold(*node, HoldKind::Deferred, reason).into()
            }
            None => {
                let span = resolver.graph()[own_node].span.cloned();
                Diagnostic {
                    span,
                    ..unusable(name, error)
                }
                .into()
            }
        })
    }

    /// Reads now if the arguments are known, unless the apply is about to make or change what it
    /// finds.
    async fn look_up(&self, resolver: &Resolver<'a>, entry: &mut Entry<'a>) -> Result<Value, Stop> {
        let (node, kind) = (entry.instance.node, entry.instance.kind.clone());
        if !entry.instance.config.has_unknown() {
            let upstream = self.changing_dependency(resolver, node).is_some();
            match read_lookup(resolver, &entry.instance, &entry.instance.config).await {
                Ok((object, fields)) => {
                    if !upstream || !self.is_about_to_change(&entry.instance, &object).await? {
                        return Ok(fields);
                    }
                }
                Err(error) if !upstream => {
                    return Err(resolver.hold(node, HoldKind::Failed, error).into());
                }
                Err(_) => {}
            }
        }
        entry.work = Work::Lookup;
        Ok(kind.unread_fields(&entry.instance.config))
    }

    /// Whether the apply changes the object that a lookup found, or puts another one in its place.
    async fn is_about_to_change(
        &self,
        lookup: &Instance<'a>,
        object: &Object,
    ) -> Result<bool, Stop> {
        let Instance { driver, kind, .. } = lookup;
        let (type_name, target) = (&kind.described.name, driver.target(Rights::Read).await?);
        // An object gives up its identity only if it is managed here, and its record then has that
        // identity.
        let holders = self.holders(&Claim::id(kind, target, &object.config, &object.id));
        let identities = holders
            .iter()
            .filter_map(|record| Claim::identity_of(record));
        let mut claims = identities.chain([Claim::id_in_any_scope(type_name, target, &object.id)]);
        Ok(claims.any(|claim| self.found.borrow().changing_objects.contains(&claim)))
    }
}

/// The object that a lookup finds, and its fields.
pub(crate) async fn read_lookup(
    resolver: &Resolver<'_>,
    Instance {
        driver,
        kind,
        directives,
        ..
    }: &Instance<'_>,
    arguments: &Value,
) -> Result<(Object, Value), String> {
    let failed = |error: DriverError| format!("the lookup failed: {error}");
    let io = &resolver.session.io;
    let deadline_ms = directives.settings.timeout_ms.map(|ms| io.now_ms() + ms);
    let read = Box::pin(driver.read(
        kind,
        Selector::ByConfig {
            config: arguments.clone(),
            token: None,
        },
    ));
    let found = io
        .until(deadline_ms, read)
        .await
        .ok_or("the lookup failed: its `timeout` ran out")?
        .map_err(failed)?;
    let mut object = found
        .ok_or_else(|| format!("the lookup found no object for {arguments}"))?
        .object;
    // It may be reading what this stack wrote.
    resolver.session.secrets.mark_in(&mut object.config);
    resolver.session.secrets.mark_in(&mut object.outputs);
    let fields = kind.fields_of_object(&object);
    if let Some(confinement) = &resolver.session.confinement {
        confinement.guard(&fields);
    }
    Ok((object, fields))
}

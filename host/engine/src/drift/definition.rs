//! Definition drift: the files, evaluated on recorded values, against the records.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use caisson_model::driver::Selector;
use caisson_model::state::{Record, Settings};
use caisson_model::{Address, Diagnostic, Value};

use super::report::{Alteration, Drift, DriftKind, Findings};
use crate::Error;
use crate::compare::{changes_between, keeping_live};
use crate::resolve::{Held, HoldKind, Instance, Resolver, Role, Standing, Visitor};
use crate::session::Session;

pub(super) async fn check(session: &Rc<Session>) -> Result<(Resolver<'_>, Findings), Error> {
    let retained = session.state.borrow().lock.iter().flat_map(|lock| lock.retained.clone()).collect();
    let comparer = Comparer { retained, changes: RefCell::default(), moved: RefCell::default() };
    let resolver = Resolver::walk(session, &comparer).await?;
    let mut findings = Findings::default();
    let unsound = note_gaps(&resolver, &mut findings);

    // Half-read files would differ from the records in ways that nobody wrote.
    let changes = comparer.changes.take().into_iter().filter(|(address, _)| !unsound.contains(&address.stack()));
    findings.changes.extend(changes.map(|(_, change)| change));
    let (graph, moved) = (resolver.graph(), comparer.moved.take());
    for record in session.state.borrow().records.values() {
        let address = &record.key.address;
        let is_gone = || {
            matches!(graph.standing(address), Standing::Gone)
                && !moved.contains(address)
                && !address.lineage().chain([Address::root()]).any(|outer| unsound.contains(&outer))
        };
        let drift = |change| Drift::new(address.into(), DriftKind::Definition, change, record.full_type());
        if record.key.deposed.is_some() {
            let reason = "a replacement left its old object behind, for the next apply to delete".to_owned();
            findings.changes.push(Drift { reason, ..drift(Alteration::Removed) });
            continue;
        }
        if comparer.retained.contains(address) {
            let reason = "the lock set `deletionPolicy` to retain".to_owned();
            findings.changes.push(Drift { expected: true, reason, ..drift(Alteration::Modified) });
        }
        findings.changes.extend(is_gone().then(|| drift(Alteration::Removed)));
    }
    drop(graph);
    Ok((resolver, findings))
}

/// Notes each part of the tree that could not be evaluated. Gives the stacks whose own files are at fault.
fn note_gaps(resolver: &Resolver<'_>, findings: &mut Findings) -> HashSet<Address> {
    let graph = resolver.graph();
    let mut unsound = HashSet::new();
    for scope in resolver.scopes().iter() {
        if let Some(flaw) = &scope.stack.flaw {
            findings.could_not_check(&scope.address, flaw.to_string());
            unsound.insert(scope.address.clone());
        }
    }
    for (id, error) in resolver.diagnostics().iter().filter(|(id, each)| each.is_error() && graph[*id].hold.is_none()) {
        let node = &graph[*id];
        let stack = if node.role == Role::Stack { node.address.clone() } else { node.address.stack() };
        findings.could_not_check(&stack, error.to_string());
        unsound.extend((node.role == Role::Stack).then_some(stack));
    }
    for node in graph.ids().map(|id| &graph[id]) {
        let Some(hold) = &node.hold else { continue };
        match node.role {
            Role::Stack => findings.could_not_check(&node.address, hold.reason.clone()),
            Role::Driver => {
                findings.could_not_check(&Address::root(), format!("driver `{}`: {}", node.address, hold.reason))
            }
            _ => findings.could_not_check(&node.address.stack(), format!("`{}`: {}", node.address, hold.reason)),
        }
    }
    findings.diagnostics = match resolver.verdict(Vec::new()) {
        Ok(warnings) | Err(Error::Invalid(warnings)) => warnings,
        Err(other) => vec![Diagnostic::error(other.to_string())],
    };
    // Such as a nested stack that is switched off and does not load.
    if let Some(error) = findings.diagnostics.iter().find(|each| each.is_error() && findings.incomplete.is_empty()) {
        findings.could_not_check(&Address::root(), error.to_string());
    }
    unsound
}

struct Comparer {
    /// The records that the lock set to `retain`.
    retained: HashSet<Address>,
    changes: RefCell<Vec<(Address, Drift)>>,
    /// The records that a `movedFrom` claims.
    moved: RefCell<HashSet<Address>>,
}

impl<'a> Visitor<'a> for Comparer {
    async fn visit(&self, resolver: &Resolver<'a>, instance: Instance<'a>) -> Held<Value> {
        if instance.lookup {
            return look_up(resolver, &instance).await;
        }
        let state = resolver.session.state.borrow();
        let record = [&instance.address].into_iter().chain(&instance.earlier).find_map(|each| state.current(each));
        let drift =
            |change| Drift::new((&instance.address).into(), DriftKind::Definition, change, instance.full_type());
        let change = match record {
            Some(record) => self.compare(record, &instance, || drift(Alteration::Modified)),
            None => Some(drift(Alteration::Added)),
        };
        self.changes.borrow_mut().extend(change.map(|change| (instance.address.clone(), change)));
        Ok(match record.filter(|record| record.type_name == instance.kind.described.name) {
            Some(record) => instance.kind.fields_of_record(record),
            None => instance.kind.planned_fields(&instance.config, &Value::Null, Value::Unknown),
        })
    }

    fn uses_recorded_drivers(&self) -> bool {
        true
    }
}

impl Comparer {
    fn compare(&self, record: &Record, instance: &Instance<'_>, drift: impl FnOnce() -> Drift) -> Option<Drift> {
        let declared = &instance.directives.settings;
        let fields =
            changes_between(&record.config, &keeping_live(&instance.config, &record.config, &declared.ignore_changes));
        let mut reasons = Vec::new();
        if record.key.address != instance.address {
            self.moved.borrow_mut().insert(record.key.address.clone());
            reasons.push(format!("it is recorded as `{}`", record.key.address));
        }
        if record.driver != instance.driver.name || record.type_name != instance.kind.described.name {
            reasons.push(format!("it is recorded as a `{}` of driver `{}`", record.type_name, record.driver));
        }
        let retain = record.settings.retain && !self.retained.contains(&record.key.address);
        let keys = changed_keys(&Settings { retain, ..record.settings.clone() }, declared);
        reasons.extend(keys.map(|key| format!("`{key}` changed")));
        (!fields.is_empty() || !reasons.is_empty()).then(|| Drift { fields, reason: reasons.join("\n"), ..drift() })
    }
}

fn changed_keys(recorded: &Settings, declared: &Settings) -> impl Iterator<Item = &'static str> + use<> {
    let Settings { protected, retain, create_before_destroy, ignore_changes, replace_on, timeout_ms } = recorded;
    let keys = [
        ("protected", *protected == declared.protected),
        ("deletionPolicy", *retain == declared.retain),
        ("createBeforeDestroy", *create_before_destroy == declared.create_before_destroy),
        ("ignoreChanges", *ignore_changes == declared.ignore_changes),
        ("replaceOn", replace_on.same_data(&declared.replace_on)),
        ("timeout", *timeout_ms == declared.timeout_ms),
    ];
    keys.into_iter().filter(|(_, is_same)| !is_same).map(|(key, _)| key)
}

/// A lookup leaves no record, so what its readers would get has to be read.
async fn look_up(resolver: &Resolver<'_>, instance: &Instance<'_>) -> Held<Value> {
    let Instance { node, driver, kind, config, .. } = instance;
    if config.has_unknown() {
        return Ok(kind.unread_fields(config));
    }
    match driver.read(kind, Selector::ByConfig { config: config.clone(), token: None }).await {
        Ok(Some(found)) => Ok(kind.fields_of_object(&found.object)),
        Ok(None) => Err(resolver.hold(*node, HoldKind::Failed, "the lookup found nothing")),
        Err(error) => Err(resolver.hold(*node, HoldKind::Failed, error.message)),
    }
}

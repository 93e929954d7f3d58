//! Definition drift: the files, evaluated on recorded values, against the records.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use caisson_model::state::{Record, Settings};
use caisson_model::{Address, Diagnostic, Value};

use super::report::{Alteration, Drift, DriftKind, Findings};
use crate::compare::{changes_between, keeping_live};
use crate::plan::decide::settings_value;
use crate::plan::planner::read_lookup;
use crate::resolve::{Held, HoldKind, Instance, Resolver, Role, Standing, Visitor};
use crate::session::Session;
use crate::{Error, ShownChange};

pub(super) async fn check(session: &Rc<Session>) -> Result<(Resolver<'_>, Findings), Error> {
    let retained = session
        .state
        .borrow()
        .lock
        .iter()
        .flat_map(|lock| lock.retained.clone())
        .collect();
    let comparer = Comparer {
        retained,
        changes: RefCell::default(),
        moved: RefCell::default(),
    };
    let resolver = Resolver::walk(session, &comparer).await?;
    let mut findings = Findings::default();
    let unsound = note_gaps(&resolver, &mut findings);

    // Half-read files would differ from the records in ways that nobody wrote.
    let changes = comparer
        .changes
        .take()
        .into_iter()
        .filter(|(address, _)| !unsound.contains(&address.stack()));
    findings.changes.extend(changes.map(|(_, change)| change));
    let (graph, moved) = (resolver.graph(), comparer.moved.take());
    for record in session.state.borrow().records.values() {
        let address = &record.key.address;
        let is_gone = || {
            matches!(graph.standing(address), Standing::Gone)
                && !moved.contains(address)
                && !address
                    .lineage()
                    .chain([Address::root()])
                    .any(|outer| unsound.contains(&outer))
        };
        let drift = |change| {
            Drift::new(
                address.into(),
                DriftKind::Definition,
                change,
                record.full_type(),
            )
        };
        if record.key.deposed.is_some() {
            let reason =
                "a replacement left its old object behind, for the next apply to delete".to_owned();
            findings.changes.push(Drift {
                reason,
                ..drift(Alteration::Removed)
            });
            continue;
        }
        if comparer.retained.contains(address) {
            let reason = "the lock set `deletionPolicy` to retain".to_owned();
            findings.changes.push(Drift {
                expected: true,
                reason,
                ..drift(Alteration::Modified)
            });
        }
        findings
            .changes
            .extend(is_gone().then(|| drift(Alteration::Removed)));
    }
    drop(graph);
    Ok((resolver, findings))
}

/// Notes each part of the tree that could not be evaluated. Gives the stacks whose own files are at
/// fault.
fn note_gaps(resolver: &Resolver<'_>, findings: &mut Findings) -> HashSet<Address> {
    let graph = resolver.graph();
    let mut unsound = HashSet::new();
    for scope in resolver.scopes().iter() {
        if let Some(flaw) = &scope.stack.flaw {
            findings.could_not_check(&scope.address, flaw.to_string());
            unsound.insert(scope.address.clone());
        }
    }
    for (id, error) in resolver
        .diagnostics()
        .iter()
        .filter(|(id, each)| each.is_error() && graph[*id].hold.is_none())
    {
        let node = &graph[*id];
        let stack = if node.role == Role::Stack {
            node.address.clone()
        } else {
            node.address.stack()
        };
        findings.could_not_check(&stack, error.to_string());
        unsound.extend((node.role == Role::Stack).then_some(stack));
    }
    for node in graph.ids().map(|id| &graph[id]) {
        let Some(hold) = &node.hold else { continue };
        match node.role {
            Role::Stack => findings.could_not_check(&node.address, hold.reason.clone()),
            Role::Driver => findings.could_not_check(
                &Address::root(),
                format!("driver `{}`: {}", node.address, hold.reason),
            ),
            _ => findings.could_not_check(
                &node.address.stack(),
                format!("`{}`: {}", node.address, hold.reason),
            ),
        }
    }
    findings.diagnostics = match resolver.verdict(Vec::new()) {
        Ok(warnings) | Err(Error::Invalid(warnings)) => warnings,
        Err(other) => vec![Diagnostic::error(other.to_string())],
    };
    // Such as a nested stack that is switched off and does not load.
    if let Some(error) = findings
        .diagnostics
        .iter()
        .find(|each| each.is_error() && findings.incomplete.is_empty())
    {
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
    async fn visit(&self, resolver: &Resolver<'a>, mut instance: Instance<'a>) -> Held<Value> {
        if instance.lookup {
            return look_up(resolver, &instance).await;
        }
        let recorded = |address| resolver.session.state.borrow().current(address).cloned();
        let record = [&instance.address]
            .into_iter()
            .chain(&instance.earlier)
            .find_map(recorded);
        let change = match &record {
            Some(record) => self.compare(record, &mut instance).await,
            None => Some(drift(&instance, Alteration::Added)),
        };
        self.changes
            .borrow_mut()
            .extend(change.map(|change| (instance.address.clone(), change)));
        Ok(
            match record.filter(|record| record.type_name == instance.kind.described.name) {
                Some(record) => instance.kind.fields_of_record(&record),
                None => {
                    instance
                        .kind
                        .planned_fields(&instance.config, &Value::Null, Value::Unknown)
                }
            },
        )
    }

    fn uses_recorded_drivers(&self) -> bool {
        true
    }
}

impl Comparer {
    async fn compare(&self, record: &Record, instance: &mut Instance<'_>) -> Option<Drift> {
        let mut fields = changed_config(record, instance).await;
        let retain = record.settings.retain && !self.retained.contains(&record.key.address);
        let before_lock = settings_value(&Settings {
            retain,
            ..record.settings.clone()
        });
        fields.extend(changes_between(
            &before_lock,
            &settings_value(&instance.directives.settings),
        ));
        let mut reasons = Vec::new();
        if record.key.address != instance.address {
            self.moved.borrow_mut().insert(record.key.address.clone());
            reasons.push(format!("it is recorded as `{}`", record.key.address));
        }
        if record.driver != instance.driver.name || record.type_name != instance.kind.described.name
        {
            reasons.push(format!(
                "it is recorded as a `{}` of driver `{}`",
                record.type_name, record.driver
            ));
        }
        let is_changed = !fields.is_empty() || !reasons.is_empty();
        is_changed.then(|| Drift {
            fields,
            reason: reasons.join("\n"),
            ..drift(instance, Alteration::Modified)
        })
    }
}

fn drift(instance: &Instance<'_>, change: Alteration) -> Drift {
    Drift::new(
        (&instance.address).into(),
        DriftKind::Definition,
        change,
        instance.full_type(),
    )
}

async fn changed_config(record: &Record, instance: &mut Instance<'_>) -> Vec<ShownChange> {
    let Instance {
        driver,
        kind,
        config,
        directives,
        ..
    } = instance;
    let declared =
        |config: &Value| keeping_live(config, &record.config, &directives.settings.ignore_changes);
    if declared(config).same_data(&record.config) {
        return Vec::new();
    }
    // Only the driver knows which of the new values are secret in this config. Without its word,
    // all are.
    if driver.diff_marking(kind, None, config).await.is_err() {
        config.mark_secret();
    }
    changes_between(&record.config, &declared(config))
}

/// A lookup leaves no record, so what its readers would get has to be read.
async fn look_up(resolver: &Resolver<'_>, instance: &Instance<'_>) -> Held<Value> {
    if instance.config.has_unknown() {
        return Ok(instance.kind.unread_fields(&instance.config));
    }
    let read = read_lookup(resolver, instance, &instance.config).await;
    read.map(|(_, fields)| fields)
        .map_err(|error| resolver.hold(instance.node, HoldKind::Failed, error))
}

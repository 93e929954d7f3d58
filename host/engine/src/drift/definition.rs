//! Definition drift: how the stack files, evaluated on recorded values, differ from the records.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use caisson_model::records::Record;
use caisson_model::{Address, Diagnostic, Value};

use super::report::{Alteration, Drift, DriftKind, Findings};
use crate::compare::changes::{changed_settings, changes_between};
use crate::compare::ignored::keeping_live;
use crate::drivers::code::DriverCodes;
use crate::reports::diagnostics::sort_diagnostics;
use crate::reports::error::Error;
use crate::reports::plan::ShownChange;
use crate::resolve::graph::{Declaration, Graph, Role};
use crate::resolve::instance::Instance;
use crate::resolve::recorded::recorded_fields;
use crate::resolve::run::resolve;
use crate::resolve::unresolved::{ResolveResult, UnresolvedCause};
use crate::resolve::visitor::{Visit, Visitor};
use crate::resolve::walk::Walk;
use crate::session::Session;

/// Compares each instance with its record.
struct Comparer {
    /// The lock set these records to `retain`.
    retained_by_lock: HashSet<Address>,
    have_run_once: RefCell<HashSet<Address>>,
}

pub(super) struct Definitions {
    pub graph: Graph,
    pub findings: Findings,
    /// The records whose resources have `once`, and whose objects have done their work.
    pub have_run_once: HashSet<Address>,
}

struct ChangedInstance {
    address: Address,
    /// With a `movedFrom`, the record can be at another address than the instance.
    recorded_address: Option<Address>,
    drift: Drift,
}

pub(super) async fn check_definitions(session: &Rc<Session>) -> Result<Definitions, Error> {
    let mut comparer = Comparer {
        retained_by_lock: HashSet::new(),
        have_run_once: RefCell::default(),
    };
    if let Some(lock) = &session.state().lock {
        comparer
            .retained_by_lock
            .extend(lock.retained.iter().cloned());
    }
    let codes = DriverCodes::load(session).await;
    let resolution = resolve(session, &codes, &comparer).await?;
    let graph = resolution.graph;

    let mut findings = Findings::default();
    // Half-read files would differ from the records in ways that nobody wrote.
    let misread_stacks = note_what_was_not_checked(session, &graph, &mut findings);
    let mut claimed_records = HashSet::new();
    for changed in resolution.findings {
        claimed_records.extend(changed.recorded_address);
        if !misread_stacks.contains(&changed.address.stack()) {
            findings.changes.push(changed.drift);
        }
    }

    for record in session.state().records.values() {
        let address = record.address();
        if record.key.is_deposed() {
            let reason = "a replacement left its old object behind, for the next apply to delete";
            findings
                .changes
                .push(drift_of_record(record, Alteration::Removed, reason));
            continue;
        }
        if record.doubts.is_half_made {
            let reason = "its create failed and left this object, for the next apply to replace";
            findings
                .changes
                .push(drift_of_record(record, Alteration::Modified, reason));
        }
        if comparer.retained_by_lock.contains(address) {
            let drift = drift_of_record(
                record,
                Alteration::Modified,
                "the lock set `deletionPolicy` to retain",
            );
            findings.changes.push(Drift {
                expected: true,
                ..drift
            });
        }
        if matches!(graph.declaration_of(address), Declaration::Gone)
            && !claimed_records.contains(address)
            && !misread_stacks.iter().any(|stack| stack.contains(address))
        {
            findings
                .changes
                .push(drift_of_record(record, Alteration::Removed, ""));
        }
    }
    Ok(Definitions {
        graph,
        findings,
        have_run_once: comparer.have_run_once.take(),
    })
}

/// Notes each part of the tree that could not be evaluated. Returns the stacks whose own files are
/// at fault.
fn note_what_was_not_checked(
    session: &Session,
    graph: &Graph,
    findings: &mut Findings,
) -> HashSet<Address> {
    let mut misread_stacks = HashSet::new();
    for scope in graph.scopes() {
        if let Some(flaw) = &session.project.tree.stacks[scope.stack_index].flaw {
            findings.could_not_check(&scope.address, flaw.to_string());
            misread_stacks.insert(scope.address.clone());
        }
    }
    for (id, diagnostic) in graph.diagnostics_by_node() {
        let node = &graph[*id];
        // An unresolved node is noted below, with its reason.
        if !diagnostic.is_error() || node.unresolved.is_some() {
            continue;
        }
        if node.role == Role::Stack {
            findings.could_not_check(&node.address, diagnostic.to_string());
            misread_stacks.insert(node.address.clone());
        } else {
            findings.could_not_check(&node.address.stack(), diagnostic.to_string());
        }
    }
    for id in graph.ids() {
        let (address, Some(unresolved)) = (&graph[id].address, &graph[id].unresolved) else {
            continue;
        };
        let reason = &unresolved.reason;
        match graph[id].role {
            Role::Stack => findings.could_not_check(address, reason.clone()),
            Role::Driver => {
                findings.could_not_check(&Address::root(), format!("driver `{address}`: {reason}"))
            }
            _ => findings.could_not_check(&address.stack(), format!("`{address}`: {reason}")),
        }
    }

    findings.diagnostics = sort_diagnostics(graph.diagnostics());
    // An error may belong to no node, as when a nested stack is switched off and does not load.
    if findings.incomplete.is_empty()
        && let Some(error) = findings
            .diagnostics
            .iter()
            .find(|each| Diagnostic::is_error(each))
    {
        findings.could_not_check(&Address::root(), error.to_string());
    }
    misread_stacks
}

impl Visitor for Comparer {
    type Finding = ChangedInstance;

    const USES_RECORDED_DRIVERS: bool = true;

    async fn visit(&self, walk: &Walk<'_>, mut instance: Instance) -> Visit<ChangedInstance> {
        if instance.is_lookup {
            return Visit {
                fields: look_up(walk, &instance).await,
                finding: None,
            };
        }
        let record = instance
            .possible_addresses()
            .find_map(|address| walk.session.current_record(address));
        if let Some(record) = &record
            && instance.has_run_once(walk.evaluator, record)
        {
            let mut have_run_once = self.have_run_once.borrow_mut();
            have_run_once.insert(record.address().clone());
        }
        let drift = match &record {
            Some(record) => self.compare(record, &mut instance).await,
            None => Some(drift_of_instance(&instance, Alteration::Added)),
        };
        let finding = drift.map(|drift| ChangedInstance {
            address: instance.address.clone(),
            recorded_address: record.as_ref().map(|record| record.address().clone()),
            drift,
        });
        Visit {
            fields: Ok(recorded_fields(&instance, record.as_deref())),
            finding,
        }
    }
}

impl Comparer {
    async fn compare(&self, record: &Record, instance: &mut Instance) -> Option<Drift> {
        let mut settings_before_lock = record.settings.clone();
        if self.retained_by_lock.contains(record.address()) {
            settings_before_lock.retain = false;
        }
        let mut fields = changed_config(record, instance).await;
        fields.extend(changed_settings(
            &settings_before_lock,
            &instance.directives.settings,
        ));

        let mut reasons = Vec::new();
        if *record.address() != instance.address {
            reasons.push(format!("it is recorded as `{}`", record.address()));
        }
        if record.driver != instance.client.driver.name
            || record.type_name != instance.client.type_name()
        {
            reasons.push(format!(
                "it is recorded as a `{}` of driver `{}`",
                record.type_name, record.driver
            ));
        }
        if fields.is_empty() && reasons.is_empty() {
            return None;
        }
        Some(Drift {
            fields,
            reason: reasons.join("\n"),
            ..drift_of_instance(instance, Alteration::Modified)
        })
    }
}

async fn changed_config(record: &Record, instance: &mut Instance) -> Vec<ShownChange> {
    let Instance {
        client,
        config,
        directives,
        ..
    } = instance;
    let without_ignored =
        |config: &Value| keeping_live(config, &record.config, &directives.settings.ignore_changes);
    if without_ignored(config).same_data(&record.config) {
        return Vec::new();
    }
    // Only the driver knows which of the new values are secret in this config. Without its word,
    // all are.
    if client.diff_and_mark(None, config).await.is_err() {
        config.mark_secret();
    }
    changes_between(&record.config, &without_ignored(config))
}

/// A lookup leaves no record, so what its readers would get has to be read.
async fn look_up(walk: &Walk<'_>, instance: &Instance) -> ResolveResult<Value> {
    if instance.config.has_unknown() {
        return Ok(instance
            .client
            .resource_type
            .unread_fields(&instance.config));
    }
    match instance.look_up(&instance.config).await {
        Ok((_, fields)) => Ok(fields),
        Err(error) => Err(walk.unresolved(instance.node, UnresolvedCause::Failed, error)),
    }
}

fn drift_of_instance(instance: &Instance, change: Alteration) -> Drift {
    Drift::new(
        (&instance.address).into(),
        DriftKind::Definition,
        change,
        instance.full_type(),
    )
}

fn drift_of_record(record: &Record, change: Alteration, reason: &str) -> Drift {
    let drift = Drift::new(
        record.address().into(),
        DriftKind::Definition,
        change,
        record.full_type(),
    );
    Drift {
        reason: reason.to_owned(),
        ..drift
    }
}

//! Plans a resource that has a record: its object is read, diffed, and left, updated or replaced.

use std::sync::Arc;

use caisson_model::contract::{Difference, DriverError, NameFields, Object};
use caisson_model::records::Record;
use caisson_model::{FieldPath, Value};

use super::decision::{Decision, Disposal, OldObject, Work};
use super::messages::failed_for_good;
use super::planner::{PlanResult, Planner};
use super::renames::{follow_renames, plan_rename};
use super::replace::{
    causes_to_replace, decide_to_replace, needs_other_driver, plan_replace_across_drivers,
};
use crate::compare::changes::{changed_settings, changes_between, shown_changes};
use crate::compare::ignored::keeping_live;
use crate::drivers::client::Client;
use crate::drivers::marks::mark_unless_null;
use crate::drivers::refresh::refresh_for_comparison;
use crate::recovery::open_mutation::lasting_doubts;
use crate::resolve::graph::Graph;
use crate::resolve::instance::{Comparison, Instance};
use crate::resolve::wait::{Readiness, Wait};
use crate::resolve::walk::Walk;

pub(super) async fn plan_recorded(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
    record: Arc<Record>,
) -> PlanResult {
    keep_recorded_guards(planner, &mut decision.instance, &record);
    if needs_other_driver(planner, walk, decision, &record).await? {
        return Box::pin(plan_replace_across_drivers(planner, walk, decision, record)).await;
    }

    let client = Client::for_record(&decision.instance.client.driver, &record).await?;
    let refreshed = refresh_for_comparison(&client, &record, &decision.instance.config).await?;
    decision.old = Some(OldObject {
        record: record.clone(),
        live: None,
        disposal: Disposal::Delete(client),
    });
    let Some(live) = refreshed.live else {
        return Box::pin(plan_vanished(planner, walk, decision, &record)).await;
    };

    let mut comparison = diff_existing(decision, &refreshed.record, live).await?;
    follow_renames(planner, &walk.graph(), decision, &mut comparison);
    let causes = causes_to_replace(planner, decision, &record, &comparison.difference);
    if !causes.is_empty() {
        let Comparison {
            prior, difference, ..
        } = comparison;
        decision.changes = shown_changes(&difference);
        return Box::pin(decide_to_replace(
            planner,
            decision,
            Some(prior.object),
            causes,
            difference.owns_replace,
        ))
        .await;
    }

    let instance = &decision.instance;
    let replaced_parent = planner.replaced_dependency(&walk.graph(), instance.node);
    if let Some(parent) = &replaced_parent {
        decision.reasons.push(format!(
            "read again once `{parent}` is replaced, and restored if it went with it"
        ));
    }
    let has_unknowns =
        comparison.config.has_unknown() || instance.directives.settings.replace_on.has_unknown();
    if !comparison.difference.changes.is_empty() || has_unknowns || replaced_parent.is_some() {
        Box::pin(plan_rename(planner, decision, &comparison)).await;
        return Ok(decide_to_update(decision, Work::Update, comparison));
    }

    let live = &comparison.prior.object;
    let fields =
        instance
            .client
            .resource_type
            .existing_fields(&comparison.config, &live.outputs, &live.id);
    let reason = match &instance.wait {
        Some(wait) => match wait.readiness(walk.evaluator, &fields) {
            Readiness::Ready => None,
            Readiness::NotYet(Some(reason)) if matches!(**wait, Wait::Status) => {
                Some(format!("it is not ready yet: {reason}"))
            }
            Readiness::NotYet(_) => Some("its `waitFor` does not hold yet".to_owned()),
            Readiness::Failed(readings) => {
                Some(failed_for_good(&instance.address, wait, &readings))
            }
        },
        None => None,
    };
    if let Some(reason) = reason {
        decision.reasons.push(reason);
        return Ok(decide_to_update(decision, Work::Update, comparison));
    }
    refresh_record(&walk.graph(), decision, &record, comparison);
    Ok(fields)
}

/// The object is made again, unless it has `once` and has done its work.
async fn plan_vanished(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
    record: &Record,
) -> PlanResult {
    let instance = &decision.instance;
    let mut reason = "the object no longer exists";
    if instance.has_run_once(walk.evaluator, record) {
        let values = instance.planned_values();
        if planner.is_replace_asked_for(decision, record) {
            decision.must_run_again = true;
            reason = "it has run once, but --replace asks for it again";
        } else if instance.is_recorded_with(&values, record) {
            return Ok(keep_record_of_vanished(&walk.graph(), decision, record));
        } else if values.config.has_unknown() || values.replace_on.has_unknown() {
            reason = "it has run once, and is made again only if its config turns out to change";
        } else {
            reason = "it has run once, but its config has changed";
            decision.changes = changes_between(&record.config, &values.config);
        }
    }
    decision.reasons.push(reason.to_owned());
    decision.ask_for_promise().await?;
    Ok(decision.decide_to_create())
}

/// The record stands in for the object, so only its settings and dependencies can change.
fn keep_record_of_vanished(graph: &Graph, decision: &mut Decision, record: &Record) -> Value {
    let mut difference = Difference::default();
    difference.identity.clone_from(&record.identity);
    let comparison = Comparison {
        prior: record.prior(),
        config: record.config.clone(),
        difference,
    };
    refresh_record(graph, decision, record, comparison);
    decision.instance.fields_of(record)
}

/// A move keeps protection, so that lifting it takes an apply of its own. A lock keeps its
/// retention.
fn keep_recorded_guards(planner: &Planner<'_>, instance: &mut Instance, record: &Record) {
    let settings = &mut instance.directives.settings;
    if record.settings.protected && *record.address() != instance.address {
        settings.protected = true;
    }
    if record.settings.retain && planner.session.state().lock.is_some() {
        settings.retain = true;
    }
}

/// Also marks the fields of the instance's config that the driver says are secret.
pub(super) async fn diff_existing(
    decision: &mut Decision,
    record: &Record,
    live: Object,
) -> Result<Comparison, DriverError> {
    let instance = &mut decision.instance;
    let comparison = instance
        .diff_existing(record, live, &instance.config)
        .await?;
    mark_unless_null(&mut instance.config, &comparison.difference.secret_config);
    Ok(comparison)
}

/// Decides on an update or an import, and returns what references will see.
pub(super) fn decide_to_update(
    decision: &mut Decision,
    work: Work,
    comparison: Comparison,
) -> Value {
    let Comparison {
        prior,
        config,
        difference,
    } = comparison;
    let live = prior.object;
    decision.work = work;
    decision.changes = shown_changes(&difference);
    // The id in a diff is the one that a new object would get, and so the one that a rename gives.
    let name_fields = &decision.instance.client.resource_type.name_fields;
    let keeps_id = name_fields.is_empty()
        || (difference.id.is_none() && !changes_a_name(name_fields, &difference));
    decision.promise = difference.into();
    if keeps_id {
        decision.promise.id = Some(live.id.clone());
    }
    // An object that is only to be read again is expected to keep its outputs.
    if decision.changes.is_empty() && !config.has_unknown() {
        decision.promise.outputs = live.outputs.clone();
    }
    if let Some(old) = &mut decision.old {
        old.live = Some(Box::new(live));
    }
    decision.planned_fields(&config)
}

fn changes_a_name(name_fields: &NameFields, difference: &Difference) -> bool {
    let following = name_fields.following.iter().map(|(field, _)| field);
    following.chain(&name_fields.own).any(|field| {
        let path = FieldPath::key(field);
        let mut changes = difference.changes.iter();
        changes.any(|change| change.path.overlaps(&path))
    })
}

/// The object is as it should be, but its record may not be.
fn refresh_record(graph: &Graph, decision: &mut Decision, old: &Record, comparison: Comparison) {
    let Comparison {
        prior,
        config,
        difference,
    } = comparison;
    let live = prior.object;
    let client = &decision.instance.client;
    let mut record = decision.new_record(graph, config, difference.identity.clone());
    client.resource_type.record_object(&mut record, live);
    record.doubts = lasting_doubts(client, &old.doubts);
    decision.promise.identity = difference.identity;
    if record == *old {
        return;
    }

    let applied_config = keeping_live(&old.config, &record.config, &record.settings.ignore_changes);
    let config_changes = changes_between(&applied_config, &record.config);
    if !config_changes.is_empty() {
        decision
            .reasons
            .push("the object already matches the new config".to_owned());
    }
    decision.changes = changed_settings(&old.settings, &record.settings);
    decision.changes.extend(config_changes);
    decision.work = Work::RewriteRecord {
        record: Arc::new(record),
        is_shown: !decision.changes.is_empty(),
    };
}

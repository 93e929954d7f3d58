//! Plans a resource that has no record at its address: it is renamed, imported or created.

use std::sync::Arc;

use caisson_model::contract::{DriverError, ErrorKind, Object};
use caisson_model::ids::ObjectId;
use caisson_model::records::Record;
use caisson_model::{Diagnostic, FieldPath};

use super::decision::{Decision, Disposal, Obstacle, OldObject, Work};
use super::messages::takeover_advice;
use super::obstacles::is_place_itself_empty;
use super::planner::{PlanResult, Planner};
use super::recorded::{decide_to_update, diff_existing, plan_recorded};
use crate::drivers::rename::Rename;
use crate::resolve::generated::records::is_part_of_release;
use crate::resolve::instance::Instance;
use crate::resolve::walk::Walk;

pub(super) async fn plan_unrecorded(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
) -> PlanResult {
    decision.ask_for_promise().await?;
    if let Some(record) = find_record_elsewhere(planner, decision).await? {
        return plan_possible_rename(planner, walk, decision, record).await;
    }
    match decision.instance.directives.import.clone() {
        Some(id) => plan_import(planner, walk, decision, &id).await,
        None => plan_create(planner, walk, decision).await,
    }
}

/// Returns a record under another address that has the imported id, or the instance's identity.
async fn find_record_elsewhere(
    planner: &Planner<'_>,
    decision: &Decision,
) -> Result<Option<Arc<Record>>, DriverError> {
    if let Some(id) = &decision.instance.directives.import
        && let Some(record) = find_record_with_id(planner, decision, id).await?
    {
        return Ok(Some(record));
    }
    let Some(key) = decision.identity_key() else {
        return Ok(None);
    };
    Ok(planner.record_with_identity(&key).cloned())
}

/// Returns the record of the object that this id and the instance's config name together.
async fn find_record_with_id(
    planner: &Planner<'_>,
    decision: &Decision,
    id: &ObjectId,
) -> Result<Option<Arc<Record>>, DriverError> {
    let Instance { client, config, .. } = &decision.instance;
    for record in planner.records_with_id(client, &decision.target, config, id) {
        let identities_differ = match (&record.identity, &decision.promise.identity) {
            (Some(recorded), Some(wanted)) => recorded != wanted,
            _ => false,
        };
        if client.resource_type.states_its_scope() || !identities_differ {
            return Ok(Some(record.clone()));
        }
        // Either two objects share the id, or one is being given another identity. Only reads can
        // tell.
        let named = client.read_by_id(id, config).await?;
        if let (Some(named), Some(recorded)) = (named, client.refresh(record).await?)
            && client.identity_of(&named.config).await?
                == client.identity_of(&recorded.config).await?
        {
            return Ok(Some(record.clone()));
        }
    }
    Ok(None)
}

/// Takes the record to be the instance's own under an earlier name, unless an earlier walk has
/// shown that its address keeps it.
async fn plan_possible_rename(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
    record: Arc<Record>,
) -> PlanResult {
    let (instance, from) = (&decision.instance, record.address());
    if let Some(unresolved) = planner.recovery.unsettled.get(from) {
        return Err(unresolved.clone().into());
    }
    match planner.not_renamed.get(from) {
        None if !record.key.is_deposed() => {
            decision
                .reasons
                .push(format!("it is the same object as `{from}`"));
            return plan_recorded(planner, walk, decision, record).await;
        }
        Some(Some(unresolved)) => {
            let reason = format!("`{from}` has the same identity, and {}", unresolved.reason);
            return Err(walk
                .unresolved(instance.node, unresolved.cause, reason)
                .into());
        }
        None | Some(None) => {}
    }
    if instance.directives.import.is_some() {
        let mistake = Diagnostic::error(format!(
            "`{}` imports an object that `{from}` manages",
            instance.address
        ))
        .help(format!(
            "to rename it, remove `{from}` and write `movedFrom: {from}` here"
        ));
        return Err(mistake.into());
    }
    // The other object has to give up the identity first, which the schedule sees to.
    Ok(decision.decide_to_create())
}

async fn plan_import(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
    id: &ObjectId,
) -> PlanResult {
    let Instance {
        address,
        client,
        config,
        ..
    } = &decision.instance;
    let Some(live) = client.read_by_id(id, config).await? else {
        let mistake =
            Diagnostic::error(format!("`{address}` imports `{id}`, which does not exist"))
                .help("correct the id, or remove `import` to create the object");
        return Err(mistake.into());
    };
    take_over(planner, walk, decision, live).await
}

/// Looks whether something is already where the new object is to go, if the config says where that
/// is.
async fn plan_create(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
) -> PlanResult {
    let instance = &decision.instance;
    let can_search = decision.promise.identity.is_some()
        || (instance.adopts() && !instance.config.has_unknown());
    if !can_search {
        return Ok(decision.decide_to_create());
    }
    match instance.client.read_destination(&instance.config).await {
        Ok(None) => {}
        Ok(Some(live)) if instance.adopts() => {
            return take_over(planner, walk, decision, live).await;
        }
        // By the time that the create failed, the hooks of an install would have run against what is
        // there, and may have replaced its password.
        Ok(Some(_)) if is_part_of_release(&walk.graph(), instance) => {
            let mistake = Diagnostic::error(format!("`{}` already exists", instance.address));
            let help = "add `adopt: true` to its stack to take it over";
            return Err(mistake.help(help).into());
        }
        Ok(Some(_)) => {
            let advice = takeover_advice(instance.client.description());
            let warning = Diagnostic::warning(format!(
                "`{}` already exists, so its create will fail",
                instance.address
            ));
            decision
                .warnings
                .push(warning.at(instance.span()).help(advice));
            decision
                .reasons
                .push(format!("it already exists, so this will fail; {advice}"));
        }
        Err(error) if decision.can_do_without_search(&error) => {
            let warning = Diagnostic::warning(format!(
                "cannot check whether `{}` already exists: {error}",
                instance.address
            ));
            decision.warnings.push(warning.at(instance.span()));
        }
        // The apply looks again, so a place that does not exist yet is no reason to fail here.
        Err(_)
            if planner
                .changing_dependency(&walk.graph(), instance.node)
                .is_some() => {}
        Err(error) if error.kind == ErrorKind::Obstructed => {
            let is_harmless = is_place_itself_empty(decision).await;
            decision.obstacle = Some(Box::new(Obstacle { error, is_harmless }));
        }
        Err(error) => return Err(error.into()),
    }
    Ok(decision.decide_to_create())
}

/// Plans to record an existing object, and to update it if it differs. It is never replaced.
async fn take_over(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
    live: Object,
) -> PlanResult {
    let address = decision.instance.address.clone();
    if let Some(other) = find_record_with_id(planner, decision, &live.id).await? {
        let mistake = Diagnostic::error(format!(
            "`{address}` would take over an object that `{}` manages",
            other.address()
        ));
        return Err(mistake.help("to rename a resource, use `movedFrom`").into());
    }
    let record = Arc::new(decision.record_of_existing(&walk.graph(), &live));
    let comparison = diff_existing(decision, &record, live).await?;
    if let Some(change) = comparison
        .difference
        .changes
        .iter()
        .find(|change| change.force_new)
    {
        let path = &change.path;
        let mistake = Diagnostic::error(format!(
            "taking over `{address}` would destroy it, as `{path}` differs and cannot be changed"
        ))
        .at(decision.instance.field_span(Some(path)))
        .help("make the config match the object, and change it in a later apply");
        return Err(mistake.into());
    }
    // A mistyped id must not rename a stranger's object.
    let (client, live) = (&decision.instance.client, &comparison.prior.object.config);
    if let Some(rename) = Rename::between(client, &decision.target, live, &comparison.config) {
        let path = FieldPath::key(&rename.field);
        let mistake = Diagnostic::error(format!(
            "taking over `{address}` would rename it, as `{path}` differs"
        ))
        .at(decision.instance.field_span(Some(&path)))
        .help("make the config match the object, and change it in a later apply");
        return Err(mistake.into());
    }
    decision.reasons.push(format!(
        "takes over the existing object `{}`",
        record.shown_id()
    ));
    decision.old = Some(OldObject {
        record,
        live: None,
        disposal: Disposal::Forget,
    });
    Ok(decide_to_update(decision, Work::Import, comparison))
}

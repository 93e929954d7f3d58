//! Decides whether a lookup can be read now, or has to wait for the apply.

use caisson_model::Value;
use caisson_model::contract::{DriverError, Object};
use caisson_model::setup::Rights;

use super::decision::{Decision, Work};
use super::planner::{PlanResult, Planner};
use crate::drivers::client::Client;
use crate::object_keys::{IdKey, IdentityKey};
use crate::resolve::instance::Origin;
use crate::resolve::unresolved::UnresolvedCause;
use crate::resolve::walk::Walk;

/// Reads now if the arguments are known, unless the apply is about to make or change what it finds.
pub(super) async fn plan_lookup(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
) -> PlanResult {
    let instance = &decision.instance;
    if let Origin::WatcherOf(object) = instance.origin {
        decision.work = Work::Lookup;
        return Ok(walk.evaluator.fields_of(object).unwrap_or(Value::Unknown));
    }
    if !instance.config.has_unknown() {
        let follows_a_change = planner
            .changing_dependency(&walk.graph(), instance.node)
            .is_some();
        match instance.look_up(&instance.config).await {
            Ok((object, fields)) => {
                if !follows_a_change
                    || !is_about_to_change(planner, &instance.client, &object).await?
                {
                    return Ok(fields);
                }
            }
            // The dependency may be about to make the object.
            Err(_) if follows_a_change => {}
            Err(error) => {
                return Err(walk
                    .unresolved(instance.node, UnresolvedCause::Failed, error)
                    .into());
            }
        }
    }
    decision.work = Work::Lookup;
    Ok(instance
        .client
        .resource_type
        .unread_fields(&instance.config))
}

/// Returns whether the apply changes the object that a lookup found, or puts another in its place.
async fn is_about_to_change(
    planner: &Planner<'_>,
    client: &Client,
    object: &Object,
) -> Result<bool, DriverError> {
    let target = client.driver.target(Rights::Read).await?;
    if planner.will_change_id(&IdKey::new(client.type_name(), target, &object.id)) {
        return Ok(true);
    }
    // An object gives up its identity only if this stack manages it, and its record then has that.
    for record in planner.records_with_id(client, target, &object.config, &object.id) {
        if IdentityKey::of(record).is_some_and(|key| planner.will_claim_identity(&key)) {
            return Ok(true);
        }
    }
    Ok(false)
}

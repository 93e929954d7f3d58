//! Decides that a resource is to be replaced, and in which order it would like that done.

use std::sync::Arc;

use caisson_model::contract::{Difference, ErrorKind, Object};
use caisson_model::records::Record;
use caisson_model::setup::Rights;
use caisson_model::{Diagnostic, Value};

use super::decision::{Decision, Disposal, Obstacle, OldObject, Replace, ReplaceOrder, Work};
use super::messages::{cannot_create_first, cannot_retain, other_target};
use super::planner::{PlanFailure, PlanResult, Planner};
use crate::compare::changes::{changes_between, has_replace_on_changed};
use crate::compare::ignored::keeping_live;
use crate::drivers::client::Client;
use crate::resolve::instance::Instance;
use crate::resolve::walk::Walk;
use crate::wording::listed;

pub(super) struct ReplaceCause {
    reason: String,
    /// A cause that hangs on an unknown value may turn out not to hold.
    is_certain: bool,
}

impl ReplaceCause {
    fn certain(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            is_certain: true,
        }
    }

    fn possible(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            is_certain: false,
        }
    }
}

pub(super) fn causes_to_replace(
    planner: &Planner<'_>,
    decision: &Decision,
    record: &Record,
    difference: &Difference,
) -> Vec<ReplaceCause> {
    let mut causes = Vec::new();
    if record.doubts.is_half_made {
        causes.push(ReplaceCause::certain(
            "its create failed and left this object",
        ));
    }

    let (mut changed, mut possibly_changed) = (Vec::new(), Vec::new());
    for change in difference.changes.iter().filter(|change| change.force_new) {
        if change.new.as_ref().is_some_and(Value::has_unknown) {
            possibly_changed.push(&change.path);
        } else {
            changed.push(&change.path);
        }
    }
    if !changed.is_empty() {
        causes.push(ReplaceCause::certain(format!(
            "{} cannot be changed in place",
            listed(changed)
        )));
    }
    if !possibly_changed.is_empty() {
        causes.push(ReplaceCause::possible(format!(
            "{} cannot be changed in place",
            listed(possibly_changed)
        )));
    }

    let replace_on = &decision.instance.directives.settings.replace_on;
    if has_replace_on_changed(&record.settings.replace_on, replace_on) {
        if replace_on.has_unknown() {
            causes.push(ReplaceCause::possible("`replaceOn` may change"));
        } else {
            causes.push(ReplaceCause::certain("`replaceOn` changed"));
        }
    }
    if planner.is_replace_asked_for(decision, record) {
        causes.push(ReplaceCause::certain("--replace asks for it"));
    }

    let has_other_driver = record.driver != decision.instance.client.driver.name;
    let has_other_identity =
        difference.identity.is_some() && difference.identity != record.identity;
    if causes.is_empty() && has_other_driver && has_other_identity {
        causes.push(put_elsewhere(&decision.instance, record));
    }
    causes
}

/// Decides on a replace, and returns what references will see. `decision.old` must be set.
pub(super) async fn decide_to_replace(
    planner: &Planner<'_>,
    decision: &mut Decision,
    live: Option<Object>,
    causes: Vec<ReplaceCause>,
    driver_offers_to_replace: bool,
) -> PlanResult {
    decision.ask_for_promise().await?;
    let is_conditional = !causes.iter().any(|cause| cause.is_certain);
    decision
        .reasons
        .extend(causes.into_iter().map(|cause| cause.reason));

    let settings = &decision.instance.directives.settings;
    let (mut is_half_made, mut retains_old_object) = (false, false);
    if let Some(old) = &mut decision.old {
        old.live = live.map(Box::new);
        // A recorded `retain` is lifted by an apply of its own, which a half-made object cannot
        // have.
        is_half_made = old.record.doubts.is_half_made;
        if settings.retain || (old.record.settings.retain && !is_half_made) {
            old.disposal = Disposal::Forget;
        }
        retains_old_object = !old.is_to_be_deleted();
    }
    // A half-made object serves nobody, so there is no reason to keep it until its successor is
    // there.
    let creates_first = settings.create_before_destroy && !is_half_made;

    if decision.keeps_identity() {
        if retains_old_object {
            return Err(cannot_retain(&decision.instance).into());
        }
        if creates_first {
            return Err(
                cannot_create_first(&decision.instance, "it has `createBeforeDestroy`").into(),
            );
        }
    }
    if retains_old_object {
        decision
            .reasons
            .push("the old object is left where it is, and forgotten".to_owned());
    } else {
        check_destination(planner, decision).await;
    }

    let driver_can_replace = driver_offers_to_replace
        && decision
            .instance
            .client
            .driver
            .code
            .loaded
            .abilities
            .replace;
    let order = if creates_first {
        ReplaceOrder::CreateFirst
    } else if driver_can_replace && !retains_old_object {
        ReplaceOrder::ByDriver
    } else {
        ReplaceOrder::DeleteFirst
    };
    decision.work = Work::Replace(Replace {
        order,
        is_conditional,
    });
    Ok(decision.planned_fields(&decision.instance.config))
}

/// Says so if something that this stack does not manage is where the new object is to go.
async fn check_destination(planner: &Planner<'_>, decision: &mut Decision) {
    let Some(key) = decision.identity_key() else {
        return;
    };
    if planner.record_with_identity(&key).is_some() {
        return;
    }
    let instance = &decision.instance;
    match instance.client.read_destination(&instance.config).await {
        Ok(Some(_)) => {
            let address = &instance.address;
            let warning = Diagnostic::warning(format!(
                "the replacement of `{address}` already exists, so its create will fail"
            ))
            .at(instance.span())
            .help("remove that object first, or choose another name");
            decision.warnings.push(warning);
        }
        Err(error) if error.kind == ErrorKind::Obstructed => {
            decision.obstacle = Some(Box::new(Obstacle {
                error,
                is_harmless: false,
            }));
        }
        // The apply looks again, and reports a read that still fails.
        Ok(None) | Err(_) => {}
    }
}

/// Returns whether the instance's own driver and type cannot be trusted to read the recorded
/// object.
pub(super) async fn needs_other_driver(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &Decision,
    record: &Record,
) -> Result<bool, PlanFailure> {
    let instance = &decision.instance;
    if record.target != decision.target || !is_same_type(planner, instance, record) {
        return Ok(true);
    }
    if record.driver == instance.client.driver.name {
        return Ok(false);
    }
    Box::pin(is_put_elsewhere_by_new_driver(walk, instance, record)).await
}

/// Returns whether the instance's new driver gives it another identity, while the driver that made
/// the object is still there to delete it. The new one may have no grant for the old place.
async fn is_put_elsewhere_by_new_driver(
    walk: &Walk<'_>,
    instance: &Instance,
    record: &Record,
) -> Result<bool, PlanFailure> {
    if record.identity.is_none()
        || walk
            .wait_for_driver(instance.node, &record.driver)
            .await?
            .is_none()
    {
        return Ok(false);
    }
    let config = keeping_live(
        &instance.config,
        &record.config,
        &instance.directives.settings.ignore_changes,
    );
    match instance.client.identity_of(&config).await {
        Ok(Some(identity)) => Ok(Some(identity) != record.identity),
        // An ignored field may not suit the new driver. The usual diff reports that.
        Ok(None) | Err(_) => Ok(false),
    }
}

/// Plans a resource whose record belongs to another type, or to a place that its driver may not
/// reach. The driver that made the old object deletes it, if it still can.
pub(super) async fn plan_replace_across_drivers(
    planner: &Planner<'_>,
    walk: &Walk<'_>,
    decision: &mut Decision,
    record: Arc<Record>,
) -> PlanResult {
    let instance = &decision.instance;
    let mut old_client = None;
    if let Some(old_driver) = walk.wait_for_driver(instance.node, &record.driver).await?
        && *old_driver.target(Rights::Read).await? == record.target
    {
        old_client = Some(Client::for_record(&old_driver, &record).await?);
    }

    // A new target alone is most likely a wrong login or context, so the user has to ask for that.
    let has_new_type = !is_same_type(planner, instance, &record);
    let has_new_target = record.target != decision.target;
    let is_plainly_meant = old_client.is_some() && (has_new_type || !has_new_target);
    if !is_plainly_meant && !planner.is_replace_asked_for(decision, &record) {
        return Err(other_target(&record, &instance.client.driver.name, &decision.target).into());
    }
    let cause = if has_new_type {
        ReplaceCause::certain(format!("its type was `{}`", record.full_type()))
    } else if has_new_target {
        ReplaceCause::certain(format!("its target was `{}`", record.target))
    } else {
        put_elsewhere(instance, &record)
    };

    let (live, disposal) = match old_client {
        Some(client) => (client.refresh(&record).await?, Disposal::Delete(client)),
        None => (None, Disposal::Forget),
    };
    decision.changes = changes_between(&record.config, &instance.config);
    decision.old = Some(OldObject {
        record,
        live: None,
        disposal,
    });
    decide_to_replace(planner, decision, live, vec![cause], false).await
}

/// Two drivers have the same types if their code comes from the same place.
fn is_same_type(planner: &Planner<'_>, instance: &Instance, record: &Record) -> bool {
    let driver = &instance.client.driver;
    if record.type_name != instance.client.type_name() {
        return false;
    }
    if record.driver == driver.name {
        return true;
    }
    match planner.session.state().drivers.get(&record.driver) {
        Some(old_driver) => old_driver.source.location == driver.code.source.location,
        None => true,
    }
}

fn put_elsewhere(instance: &Instance, record: &Record) -> ReplaceCause {
    let driver = &instance.client.driver.name;
    ReplaceCause::certain(format!(
        "driver `{driver}` puts it elsewhere than `{}` did",
        record.driver
    ))
}

//! What applying a manifest would change. The cluster says, in a dry run; failing that, the driver
//! estimates.

use caisson_sdk::{Change, Diff, Draft, Path, Prior, Result};
use serde_json::Value;

use crate::cluster::{Cluster, Place};
use crate::estimate::Estimate;
use crate::failure::RefusalSource;
use crate::manifest::{self, Manifest, Name, outgoing};
use crate::readiness::Readiness;
use crate::successor::{self, Successor};
use crate::update_planner::UpdatePlanner;
use crate::{create, obstacle};

pub(crate) fn diff(
    cluster: &mut Cluster,
    draft: &Draft,
    prior: Option<&Prior<Manifest>>,
    diff: &mut Diff,
) -> Result<()> {
    manifest::refuse_server_fields(draft)?;
    let given = Name::drafted(draft)?;
    let place = match &given {
        Some(name) => locate(cluster, name, prior, diff)?,
        None => None,
    };
    // Until the cluster says whether the kind has namespaces, a manifest that gives none names no
    // one object.
    let name = place
        .as_ref()
        .map(|place| &place.name)
        .or(given.as_ref().filter(|name| name.namespace.is_some()));
    promise_names(draft, name, diff)?;
    if manifest::is_secret(draft.json()) {
        diff.secret_config.push("data".into());
    }
    if manifest::is_aggregated_role(draft.json()) && draft.json()["rules"].get(0).is_some() {
        cluster.warn_once(
            "a ClusterRole with an `aggregationRule` gets its `rules` from the cluster: take them \
             out"
            .into(),
        );
    }
    let checkable_place = if draft.unknown().is_empty() {
        place.as_ref()
    } else {
        None
    };
    let Some(prior) = prior else {
        if let Some(place) = checkable_place {
            create::validate(cluster, place, draft.json())?;
        }
        return Ok(());
    };

    diff.changes = Estimate::new(draft, prior, &prior.outputs.object)?.changes;
    if let Some(change) = renaming(draft, name.or(given.as_ref()), place.is_some(), prior)? {
        diff.ignore(change.path.clone());
        diff.changes.push(Change {
            force_new: true,
            ..change
        });
        if let Some(place) = checkable_place {
            check_renamed(cluster, place, draft, prior)?;
        }
        return Ok(());
    }
    let Some(place) = place else { return Ok(()) };
    let live = match cluster.get(&place.path) {
        Err(error) if cluster.cannot_ask(&error) => None,
        live => live?,
    };
    if let Some(live) = live {
        diff.changes = UpdatePlanner::new(place, live, draft, prior)?.changes(cluster)?;
    }
    Ok(())
}

/// Sets the id, the identity and the outputs that follow from what is known of the name.
fn promise_names(draft: &Draft, name: Option<&Name>, diff: &mut Diff) -> Result<()> {
    if let Some(name) = name {
        (diff.id, diff.identity) = (Some(name.to_string()), Some(name.to_string()));
        diff.output("namespace", name.namespace.clone().unwrap_or_default());
    }
    if let Some(name) = draft.known::<String>(["metadata", "name"])? {
        diff.output("name", name);
    }
    Ok(())
}

/// Checks the new object just before a replace deletes the old one. All that the new one depends on
/// has been applied by now.
pub(crate) fn last_check(
    cluster: &mut Cluster,
    draft: &Draft,
    prior: &Prior<Manifest>,
) -> Result<()> {
    let Some(name) = Name::drafted(draft)? else {
        return Ok(());
    };
    let place = match cluster.place(&name) {
        Err(error) if cluster.cannot_ask(&error) => return Ok(()),
        place => place?.ok_or_else(|| name.unserved())?,
    };
    let applied = serde_json::to_value(&prior.applied)?;
    let successor = Successor {
        place: &place,
        live: &prior.outputs.object,
        config: draft.json(),
        applied: &applied,
    };
    successor.check_before_delete(cluster, &Name::recorded(&prior.live, &prior.outputs)?)
}

/// Returns the object's place, or `None` if the cluster cannot be asked or may yet come to serve
/// the kind.
fn locate(
    cluster: &mut Cluster,
    name: &Name,
    prior: Option<&Prior<Manifest>>,
    diff: &mut Diff,
) -> Result<Option<Place>> {
    // An upgrade of the cluster may have dropped the version that was applied.
    let was_applied = prior.is_some_and(|prior| {
        prior.applied.api_version == name.api_version && prior.applied.kind == name.kind
    });
    match cluster.place(name) {
        Err(error) if cluster.cannot_ask(&error) => {
            // Only the simulator goes on to apply without a cluster, and there nothing takes time.
            diff.output("readiness", serde_json::to_value(Readiness::ready())?);
            Ok(None)
        }
        Ok(None) if !name.may_be_custom() && !was_applied => Err(name.unserved()),
        place => place,
    }
}

/// Returns the change by which the config names another object than the recorded one. An object
/// that is being deleted counts too, since it has to be made again.
fn renaming(
    draft: &Draft,
    new: Option<&Name>,
    is_settled: bool,
    prior: &Prior<Manifest>,
) -> Result<Option<Change>> {
    let old = Name::recorded(&prior.live, &prior.outputs)?;
    let live = &prior.outputs.object;
    let change = |path: Path, new: &Value| {
        Some(Change::new(
            path.clone(),
            path.find(live).unwrap_or(&Value::Null),
            new,
        ))
    };
    let parts = [
        Path::from("kind"),
        ["metadata", "name"].into(),
        ["metadata", "namespace"].into(),
        "apiVersion".into(),
    ];
    let Some(new) = new else {
        return Ok(parts
            .into_iter()
            .find(|path| !draft.is_known(path.clone()))
            .and_then(|path| change(path, &Value::Null)));
    };
    let is_moved = new.namespace != old.namespace && (is_settled || new.namespace.is_some());
    let differences = [
        (new.kind != old.kind).then(|| Value::from(&*new.kind)),
        (new.name != old.name).then(|| Value::from(&*new.name)),
        is_moved.then(|| Value::from(new.namespace.clone())),
        (new.group() != old.group()).then(|| Value::from(&*new.api_version)),
    ];
    let renamed = parts
        .into_iter()
        .zip(differences)
        .find_map(|(path, new)| change(path, &new?));
    let is_ending = live["metadata"]["deletionTimestamp"].is_string();
    if renamed.is_none() && is_ending {
        return Ok(change(
            ["metadata", "deletionTimestamp"].into(),
            &Value::Null,
        ));
    }
    Ok(renamed)
}

/// The old object is deleted first, so no refusal of the new one is left for the apply to find.
fn check_renamed(
    cluster: &Cluster,
    place: &Place,
    draft: &Draft,
    prior: &Prior<Manifest>,
) -> Result<()> {
    let mut manifest = outgoing(draft.json().clone());
    successor::release_allocations(&mut manifest, &prior.outputs.object);
    match create::rehearse(cluster, place, &manifest) {
        Err(refusal)
            if matches!(
                refusal.source,
                RefusalSource::Decoding | RefusalSource::Validation | RefusalSource::MissingRight
            ) =>
        {
            Err(obstacle::report(cluster, place, refusal))
        }
        // The plan also checks the new object as it does any other, which covers admission.
        _ => Ok(()),
    }
}

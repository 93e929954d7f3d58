//! What applying a manifest would change. The cluster says, in a dry run; failing that, the driver estimates.

use caisson_sdk::{Change, Comparison, Diff, Draft, Error, ErrorKind, Path, Prior, Result, Segment, log};
use serde_json::Value;

use crate::cluster::{Cluster, Mode, Place};
use crate::failure::Failure;
use crate::manifest::{self, Manifest, Name, outgoing};
use crate::{order, ownership, view};

/// Well-known immutable fields, for when the cluster cannot be asked or the new value is not known yet.
const IMMUTABLE: [(&str, [&str; 2]); 8] = [
    ("Deployment", ["spec", "selector"]),
    ("DaemonSet", ["spec", "selector"]),
    ("StatefulSet", ["spec", "selector"]),
    ("Job", ["spec", "template"]),
    ("Service", ["spec", "clusterIP"]),
    ("PersistentVolumeClaim", ["spec", "storageClassName"]),
    ("RoleBinding", ["roleRef", "name"]),
    ("ClusterRoleBinding", ["roleRef", "name"]),
];

pub(crate) fn diff(
    cluster: &mut Cluster,
    draft: &Draft,
    prior: Option<&Prior<Manifest>>,
    diff: &mut Diff,
) -> Result<()> {
    manifest::refuse_server_fields(draft)?;
    let given = Name::drafted(draft)?;
    let place = given.as_ref().map(|name| locate(cluster, name, prior)).transpose()?.flatten();
    // Until the cluster says whether the kind has namespaces, a manifest that gives none names no one object.
    let name = place.as_ref().map(|place| &place.name).or(given.as_ref().filter(|name| name.namespace.is_some()));
    if let Some(name) = name {
        (diff.id, diff.identity) = (Some(name.to_string()), Some(name.to_string()));
        diff.output("namespace", name.namespace.clone().unwrap_or_default());
    }
    if let Some(name) = draft.known::<String>(["metadata", "name"])? {
        diff.output("name", name);
    }
    if manifest::is_secret(draft.json()) {
        diff.secret_config.push("data".into());
    }
    let Some(prior) = prior else { return place.map_or(Ok(()), |place| validate(cluster, &place, draft)) };

    diff.changes = estimate(draft, prior)?;
    if let Some(change) = renaming(draft, name.or(given.as_ref()), place.is_some(), prior)? {
        diff.ignore(change.path.clone());
        diff.changes.push(Change { force_new: true, ..change });
        return Ok(());
    }
    let is_exact = place.map_or(Ok(false), |place| ask_cluster(cluster, &place, draft, prior, diff))?;
    if !is_exact {
        for change in order::changes(&Path::root(), &serde_json::to_value(&prior.applied)?, draft.json()) {
            diff.changes.push(Change { force_new: is_known_immutable(&prior.outputs.object, &change.path), ..change });
        }
    }
    Ok(())
}

/// Nothing if the cluster cannot be asked, or may yet come to serve the kind.
fn locate(cluster: &mut Cluster, name: &Name, prior: Option<&Prior<Manifest>>) -> Result<Option<Place>> {
    // An upgrade of the cluster may have dropped the version that was applied.
    let was_applied =
        prior.is_some_and(|prior| prior.applied.api_version == name.api_version && prior.applied.kind == name.kind);
    match cluster.place(name) {
        Err(error) if cannot_ask(&error) => Ok(None),
        Ok(None) if !name.may_be_custom() && !was_applied => Err(name.unserved()),
        place => place,
    }
}

/// The driver has no grant or no cluster, as in the simulator.
fn cannot_ask(error: &Error) -> bool {
    error.is_denied() || error.message == crate::cluster::NO_CLUSTER
}

/// The changes as far as they can be told without the cluster.
fn estimate(draft: &Draft, prior: &Prior<Manifest>) -> Result<Vec<Change>> {
    let (live, applied) = (&prior.outputs.object, serde_json::to_value(&prior.applied)?);
    let compare = Comparison::new(draft.unknown()).list_keys(&view::LIST_KEYS);
    let mut changes = compare.changes(Path::root(), &view::as_config(live, draft.json()), draft.json());
    // What the config no longer speaks of is removed.
    let dropped =
        compare.changes(Path::root(), &applied, draft.json()).into_iter().filter(|change| change.new.is_none());
    for change in dropped {
        let is_setting =
            change.path != manifest::FORCE_CONFLICTS.into() && change.path != ["metadata", "namespace"].into();
        if is_setting && !changes.iter().any(|other| other.path.overlaps(&change.path)) {
            changes.push(change);
        }
    }
    for change in &mut changes {
        change.force_new = is_known_immutable(live, &change.path);
    }
    Ok(changes)
}

fn is_known_immutable(live: &Value, path: &Path) -> bool {
    let touches = |field: &str| path.overlaps(&field.into());
    let is_frozen = live["immutable"] == true && ["data", "stringData", "binaryData"].into_iter().any(touches);
    is_frozen
        || (manifest::is_secret(live) && touches("type"))
        || IMMUTABLE.iter().any(|&(kind, field)| live["kind"] == kind && path.overlaps(&field.into()))
}

/// The change that makes the config name another object than the recorded one, or that object's end.
fn renaming(draft: &Draft, new: Option<&Name>, is_settled: bool, prior: &Prior<Manifest>) -> Result<Option<Change>> {
    let old = Name::recorded(&prior.live, &prior.outputs)?;
    let live = &prior.outputs.object;
    let change =
        |path: Path, new: &Value| Some(Change::new(path.clone(), path.find(live).unwrap_or(&Value::Null), new));
    let parts =
        [Path::from("kind"), ["metadata", "name"].into(), ["metadata", "namespace"].into(), "apiVersion".into()];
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
    let renamed = parts.into_iter().zip(differences).find_map(|(path, new)| change(path, &new?));
    let is_ending = live["metadata"]["deletionTimestamp"].is_string();
    Ok(renamed.or_else(|| change(["metadata", "deletionTimestamp"].into(), &Value::Null).filter(|_| is_ending)))
}

/// Replaces the estimate with the result of a dry run. False if there was none.
fn ask_cluster(
    cluster: &Cluster,
    place: &Place,
    draft: &Draft,
    prior: &Prior<Manifest>,
    diff: &mut Diff,
) -> Result<bool> {
    let live = match cluster.get(&place.path) {
        Err(error) if cannot_ask(&error) => return Ok(false),
        live => live?,
    };
    let Some(live) = live else { return Ok(false) };
    let before = view::settings(&live, draft.json());
    let mut manifest = outgoing(with_live_values_for_unknowns(draft, &before));
    ownership::disclaim(&mut manifest, &prior.ignored, &live, &cluster.field_manager);
    let after = match cluster.apply(place, &manifest, Mode::DryRun) {
        Ok(after) => after,
        Err(failure) => return judge_refusal(failure, &place.name, draft, diff).map(|()| false),
    };
    // If a controller wrote in between, its change must not pass for ours.
    let is_same_version = after["metadata"]["resourceVersion"] == live["metadata"]["resourceVersion"];
    let newer = if is_same_version { None } else { cluster.get(&place.path)? };
    let before = newer.map_or(before, |newer| view::settings(&newer, draft.json()));

    let after = view::settings(&after, draft.json());
    let mut changes = Comparison::new(&[]).list_keys(&view::LIST_KEYS).changes(Path::root(), &before, &after);
    if !draft.unknown().is_empty() {
        // Live values stood in for the unknown ones, so the dry run did not show those.
        let unknown = Comparison::new(draft.unknown()).list_keys(&view::LIST_KEYS);
        let unknown = unknown.changes(Path::root(), draft.json(), draft.json());
        diff.changes.retain(|change| unknown.iter().any(|other| other.path.overlaps(&change.path)));
        changes.retain(|change| !diff.touches(change.path.clone()));
        changes.append(&mut diff.changes);
    }
    changes.extend(order::changes(&Path::root(), &before, &after));
    diff.changes = changes;
    Ok(true)
}

fn with_live_values_for_unknowns(draft: &Draft, live: &Value) -> Value {
    let mut config = draft.json().clone();
    for path in draft.unknown() {
        let Some((last, parent)) = path.0.split_last() else { continue };
        match (Path(parent.to_vec()).find_mut(&mut config), last, path.find(live)) {
            (Some(Value::Object(fields)), Segment::Key(key), None) => drop(fields.remove(key)),
            (Some(parent), _, Some(value)) => {
                Path(vec![last.clone()]).find_mut(parent).into_iter().for_each(|slot| *slot = value.clone());
            }
            _ => {}
        }
    }
    config
}

/// Keeps the estimate, unless the refusal says more.
fn judge_refusal(failure: Failure, name: &Name, draft: &Draft, diff: &mut Diff) -> Result<()> {
    if let Some(fields) = failure.immutable_fields() {
        for field in fields {
            let is_secret_data = field == "data".into() && diff.touches("stringData");
            let field = if is_secret_data { "stringData".into() } else { field };
            if !diff.touches(field.clone()) {
                diff.changes.push(Change::new(field.clone(), &Value::Null, &Value::Null));
            }
            diff.force_new(field);
        }
        return Ok(());
    }
    let is_final = match failure.error.kind {
        // Replacing the object would delete it and then fail.
        ErrorKind::Invalid if failure.mentions_immutable_field() => draft.unknown().is_empty(),
        ErrorKind::Invalid => is_surely_invalid(name, draft),
        ErrorKind::Transient | ErrorKind::RateLimited | ErrorKind::Unauthorized => true,
        _ => false,
    };
    if is_final {
        return Err(failure.into());
    }
    // The host tells of a missing grant.
    if !failure.error.is_denied() {
        log::warn(format!("{name} was compared without a dry run, since {}", failure.error));
    }
    Ok(())
}

/// A custom kind's definition may be changed earlier in the same apply, and an unknown value may be what is missing.
fn is_surely_invalid(name: &Name, draft: &Draft) -> bool {
    !name.may_be_custom() && draft.unknown().is_empty()
}

/// Has the cluster check a new object, so that a mistake shows in the plan.
fn validate(cluster: &Cluster, place: &Place, draft: &Draft) -> Result<()> {
    if !is_surely_invalid(&place.name, draft) {
        return Ok(());
    }
    let mut manifest = outgoing(draft.json().clone());
    manifest::only_if_absent(&mut manifest);
    match cluster.apply(place, &manifest, Mode::DryRun) {
        // Some refusals, such as a node port that is taken, may be gone once the rest of the plan has run.
        Err(failure)
            if failure.error.kind == ErrorKind::Invalid && !failure.error.message.contains("already allocated") =>
        {
            Err(failure.into())
        }
        _ => Ok(()),
    }
}

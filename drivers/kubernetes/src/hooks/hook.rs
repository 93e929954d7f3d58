//! One hook object, and the requests that start it, follow it and remove it.
//!
//! Each request can be made again after a kill, because the object carries a mark of its run.

use std::hash::{DefaultHasher, Hash, Hasher};

use caisson_sdk::http::encode;
use caisson_sdk::{Draft, Error, Field, Path, Result};
use serde_json::{Value, json};

use crate::cluster::{ApplyMode, Cluster, Place};
use crate::create::has_token;
use crate::manifest::{self, Name, TOKEN};
use crate::readiness::Readiness;

const EVENTS: &str = "helm.sh/hook";
const DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
/// The server cuts `generateName` to this length, and adds five characters.
const LONGEST_NAME_PREFIX: usize = 58;
/// The server draws from these, which cannot spell a word.
const NAME_CHARACTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DeletePolicy {
    BeforeCreation,
    Succeeded,
    Failed,
}

pub(super) struct Hook {
    pub name: Name,
    manifest: Value,
    mark: String,
}

pub(super) enum Start {
    /// The object is there, as this.
    Made(Value),
    /// An earlier object of its name is still being deleted.
    Obstructed,
}

/// Refuses an object that could not be sent anywhere.
pub(super) fn check(config: &Draft, index: usize) -> Result<()> {
    let object = Path::from("objects").index(index);
    if let Some(api_version) = config.known::<String>(object.key("apiVersion"))?
        && !manifest::is_api_version(&api_version)
    {
        let message = "an `apiVersion` is written like `v1` or `batch/v1`";
        return Err(Error::invalid(message).at(object.key("apiVersion")));
    }
    config.known::<String>(object.key("kind"))?;

    let metadata = object.key("metadata");
    config.field::<serde_json::Map<_, _>>(metadata.key("annotations"))?;
    let mut is_named = false;
    for field in ["name", "generateName", "namespace"] {
        match config.field::<String>(metadata.key(field))? {
            Field::Unset => continue,
            Field::Known(text) if text.is_empty() => continue,
            Field::Known(text) if !manifest::is_path_segment(&text) => {
                let message = format!("a {field} cannot be `.` or `..`, nor hold `/` or `%`");
                return Err(Error::invalid(message).at(metadata.key(field)));
            }
            _ => is_named |= field != "namespace",
        }
    }
    if !is_named {
        return Err(Error::invalid("a hook needs a `name` or a `generateName`").at(metadata));
    }
    Ok(())
}

/// Returns the name that an object gets in one run. If the server were left to generate it, the
/// object could not be found again after a lost reply.
pub(super) fn choose_name(object: &Value, run_id: &str, index: usize) -> String {
    let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
    if !text("name").is_empty() {
        return text("name").to_owned();
    }
    let mut hasher = DefaultHasher::new();
    (run_id, index).hash(&mut hasher);
    let mut name: String = text("generateName")
        .chars()
        .take(LONGEST_NAME_PREFIX)
        .collect();
    for byte in &hasher.finish().to_le_bytes()[..5] {
        name.push(NAME_CHARACTERS[usize::from(*byte) % NAME_CHARACTERS.len()].into());
    }
    name
}

impl Hook {
    /// `mark` tells this object from one of the same name that any other hook or run has made.
    pub(super) fn new(object: &Value, name: &str, mark: String) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let namespace = text(&object["metadata"]["namespace"]);
        Self {
            name: Name {
                api_version: text(&object["apiVersion"]),
                kind: text(&object["kind"]),
                namespace: Some(namespace).filter(|it| !it.is_empty()),
                name: name.to_owned(),
            },
            manifest: manifest::outgoing(object.clone()),
            mark,
        }
    }

    pub(super) fn is_deleted_on(&self, policy: DeletePolicy) -> bool {
        // Deleting a definition would delete every object of its kind.
        if manifest::is_definition(&self.manifest) {
            return false;
        }
        let Some(policies) = self.manifest["metadata"]["annotations"][DELETE_POLICY].as_str()
        else {
            return policy == DeletePolicy::BeforeCreation;
        };
        let wanted = match policy {
            DeletePolicy::BeforeCreation => "before-hook-creation",
            DeletePolicy::Succeeded => "hook-succeeded",
            DeletePolicy::Failed => "hook-failed",
        };
        policies
            .split(',')
            .any(|it| it.trim().eq_ignore_ascii_case(wanted))
    }

    pub(super) fn start(&self, cluster: &mut Cluster) -> Result<Start> {
        let place = self.place(cluster)?.ok_or_else(|| self.name.unserved())?;
        if let Some(live) = cluster.get(&place.path)? {
            if has_token(&live, &self.mark) {
                return Ok(Start::Made(live));
            }
            if self.has_to_delete(&live)? && !delete(cluster, &place, &live)? {
                return Ok(Start::Obstructed);
            }
        }
        let mut manifest = self.manifest.clone();
        let Some(metadata) = manifest["metadata"].as_object_mut() else {
            return Err(Error::invalid("its `metadata` is not a map"));
        };
        metadata.insert("name".into(), (*place.name.name).into());
        match &place.name.namespace {
            Some(namespace) => metadata.insert("namespace".into(), (**namespace).into()),
            None => metadata.remove("namespace"),
        };
        let annotations = metadata.entry("annotations").or_insert(Value::Null);
        if !annotations.is_object() {
            *annotations = json!({});
        }
        annotations[TOKEN] = (*self.mark).into();
        Ok(Start::Made(cluster.apply(
            &place,
            &manifest,
            ApplyMode::Forced,
        )?))
    }

    /// Returns the hook's namespace if that is gone or is being deleted, so that nothing can be made
    /// in it.
    pub(super) fn lost_namespace(&self, cluster: &mut Cluster) -> Option<String> {
        // Any trouble here shows again when the hook is started, and is reported then. Not every
        // login may read namespaces.
        let namespace = match self.place(cluster).ok()? {
            Some(place) => place.name.namespace?,
            None => self.name.namespace.clone()?,
        };
        let path = format!("/api/v1/namespaces/{}", encode(&namespace));
        match cluster.get(&path).ok()? {
            Some(live) if live["metadata"]["deletionTimestamp"].is_null() => None,
            _ => Some(namespace),
        }
    }

    /// Decides on an object that has the hook's name. One that stays is updated in place.
    fn has_to_delete(&self, live: &Value) -> Result<bool> {
        let is_ending = live["metadata"]["deletionTimestamp"].is_string();
        if is_ending || self.is_deleted_on(DeletePolicy::BeforeCreation) {
            return Ok(true);
        }
        if manifest::is_definition(live) {
            return Ok(false);
        }
        let annotations = &live["metadata"]["annotations"];
        if annotations[EVENTS].is_null() && !is_mark(&annotations[TOKEN]) {
            return Err(Error::other(format!(
                "an object that is no hook has its name. Delete that object, or add \
                 `before-hook-creation` to the hook's `{DELETE_POLICY}`"
            )));
        }
        // A Job or a Pod that an earlier run left would not run again.
        Ok(manifest::is_kind(live, "batch", "Job") || manifest::is_kind(live, "", "Pod"))
    }

    /// Says how far the object has got. `version` is a `resourceVersion` that it has had.
    pub(super) fn progress(&self, cluster: &mut Cluster, version: &str) -> Result<Readiness> {
        let place = self.place(cluster)?.ok_or_else(|| self.name.unserved())?;
        if let Some(live) = cluster.get(&place.path)?
            && has_token(&live, &self.mark)
        {
            return Ok(Readiness::of_hook(&live));
        }
        // With `ttlSecondsAfterFinished`, a Job can finish and vanish between two polls.
        for past in cluster.versions_since(&place, version)? {
            let readiness = Readiness::of_hook(&past);
            if has_token(&past, &self.mark) && (readiness.ready || readiness.failed) {
                return Ok(readiness);
            }
        }
        Err(Error::other("it was deleted before it was seen to finish"))
    }

    /// Says how a Job's newest pod fares, unless it has succeeded. A Job's own status never tells
    /// of an image that cannot be pulled, or of an exit code.
    pub(super) fn trouble_with_pod(&self, cluster: &Cluster) -> Option<String> {
        if !manifest::is_kind(&self.manifest, "batch", "Job") {
            return None;
        }
        let namespace = encode(self.name.namespace.as_ref().unwrap_or(&cluster.namespace));
        let pods = format!("/api/v1/namespaces/{namespace}/pods");
        let selector = encode(&format!("job-name={}", self.name.name));
        // This only adds to a message, so a login that may not list pods goes without it.
        let list = cluster
            .get(&format!("{pods}?labelSelector={selector}"))
            .ok()??;
        let pods = list["items"].as_array()?.iter();
        let newest = pods.max_by_key(|pod| pod["metadata"]["creationTimestamp"].as_str())?;
        let readiness = Readiness::of_finishing_pod(newest);
        (!readiness.ready).then_some(readiness.reason)
    }

    /// Deletes the object that this run made, and returns whether it is gone.
    pub(super) fn remove(&self, cluster: &mut Cluster) -> Result<bool> {
        let Some(place) = self.place(cluster)? else {
            return Ok(true);
        };
        match cluster.get(&place.path)? {
            Some(live) if has_token(&live, &self.mark) => delete(cluster, &place, &live),
            _ => Ok(true),
        }
    }

    /// Charts often give a namespace to a kind that has none, and Helm ignores it.
    fn place(&self, cluster: &mut Cluster) -> Result<Option<Place>> {
        let mut name = self.name.clone();
        let kind = cluster.kind(&name.api_version, &name.kind)?;
        if kind.is_some_and(|kind| !kind.namespaced) {
            name.namespace = None;
        }
        cluster.place(&name)
    }
}

pub(super) fn mark(run_id: &str, index: usize) -> String {
    format!("hook-{run_id}-{index}")
}

fn is_mark(token: &Value) -> bool {
    token
        .as_str()
        .is_some_and(|token| token.starts_with("hook-"))
}

/// Returns whether the object is gone.
fn delete(cluster: &Cluster, place: &Place, live: &Value) -> Result<bool> {
    let uid = &live["metadata"]["uid"];
    if live["metadata"]["deletionTimestamp"].is_string() {
        return Ok(false);
    }
    let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}});
    match cluster.delete(place, &options) {
        Err(failure) if failure.code != 404 => Err(failure.into()),
        _ => Ok(cluster.get(&place.path)?.is_none()),
    }
}

//! What the `kustomize` component is asked, and what it answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::flux::FluxRequest;
use super::{Problem, RenderedObject, Reply};
use crate::value::Value;

/// Each need is the path of a file, which may turn out to be missing.
pub type ManifestsReply = Reply<Manifests, String>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KustomizeRequest {
    Manifests(ManifestsRequest),
    Flux(FluxRequest),
}

/// Asks for the objects of the sources in order, with the patches applied to them.
#[derive(Default, Serialize, Deserialize)]
pub struct ManifestsRequest {
    pub sources: Vec<ManifestSource>,
    pub patches: Vec<Patch>,
    /// A selector takes an object that names no namespace to be in this one.
    pub default_namespace: Option<String>,
    /// The needs that the job's files do not meet.
    pub unreadable: BTreeMap<String, Unreadable>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ManifestSource {
    /// The path of a file, which is read as kubectl reads it.
    File(String),
    /// The path of a folder that has a kustomization. The root stack's is `.`.
    Kustomization(String),
    /// An object that a chart has rendered.
    Object(RenderedObject),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unreadable {
    /// There is nothing at the path, or there is a folder.
    NoFile,
    Refused(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Patch {
    /// A selector, as under `target` in a kustomization.
    pub target: Value,
    /// A map to merge strategically, a list of JSON Patch operations, or the YAML text of either.
    /// It is null for a patch that only selects.
    pub patch: Value,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Manifests {
    /// Each object comes with the positions of the patches whose targets matched it.
    pub objects: Vec<(RenderedObject, Vec<usize>)>,
    /// The patches that could not be read or applied, by position. The host knows their places.
    pub failed_patches: Vec<(usize, Problem)>,
    /// The positions of the patches that matched no object.
    pub unmatched_patches: Vec<usize>,
    pub warnings: Vec<Problem>,
}

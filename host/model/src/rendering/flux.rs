//! How the `kustomize` component is asked to build a Flux repository.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::manifests::Unreadable;
use super::{Problem, Reply};

/// It has no needs, and passes over whatever it cannot read.
pub type LandmarksReply = Reply<Vec<Landmark>, String>;
/// Each need is a path from the request's `listing`.
pub type BuildReply = Reply<Build, String>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FluxRequest {
    /// Asks which paths the job's files expect the repository to have.
    Landmarks,
    Build(BuildRequest),
}

/// A path that is written from the repository's root, and so helps to find that.
#[derive(Serialize, Deserialize)]
pub struct Landmark {
    /// The file that names the path.
    pub file: String,
    /// It is empty for the root itself.
    pub path: String,
}

/// Every path here, and of the job's files, starts at the repository's root, which is the empty
/// path.
#[derive(Default, Serialize, Deserialize)]
pub struct BuildRequest {
    /// The files and folders whose Kustomizations to start from.
    pub paths: Vec<String>,
    /// All the files of the repository. No other is ever asked for.
    pub listing: Vec<String>,
    /// The needs that the job's files do not meet.
    pub unreadable: BTreeMap<String, Unreadable>,
    /// The names of further sources that stand for this repository.
    pub local_sources: Vec<String>,
    /// The addresses of the git checkout's remotes, without their credentials.
    #[serde(default)]
    pub remotes: Vec<String>,
    pub strict: bool,
    pub show_secrets: bool,
    pub as_json: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Build {
    /// Each is ready to print, as YAML or as JSON.
    pub objects: Vec<String>,
    /// An error leaves out only the objects that it is about.
    pub problems: Vec<Problem>,
    /// The files that went into the objects.
    pub files_used: Vec<String>,
}

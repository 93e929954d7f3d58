//! Finding the root of the repository that a path is in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use caisson_model::rendering::flux::{FluxRequest, Landmark, LandmarksReply};
use caisson_model::rendering::manifests::KustomizeRequest;
use caisson_model::rendering::{File, Job, Renderer, Reply};
use caisson_runtime::Runtime;
use walkdir::{DirEntry, WalkDir};

use super::repository::{read_file, with_slashes};
use crate::failure::Failure;

/// Returns the root, and the path from there. If the root is below the path, that is all of it.
pub(super) fn locate(
    path: &Path,
    given_root: Option<&Path>,
    runtime: &Runtime,
) -> Result<(PathBuf, String), Failure> {
    let real = real_path(path)?;
    let root = match given_root {
        Some(root) => real_path(root)?,
        None => choose(&real, &landmarks(&real, runtime)?),
    };
    match real.strip_prefix(&root) {
        Ok(inside) => Ok((root.clone(), with_slashes(inside))),
        Err(_) if root.starts_with(&real) => Ok((root, String::new())),
        Err(_) => Err(Failure::usage(format!(
            "{} is not under `--root`",
            path.display()
        ))),
    }
}

fn real_path(path: &Path) -> Result<PathBuf, Failure> {
    path.canonicalize()
        .map_err(|error| Failure::new(format!("cannot read {}: {error}", path.display())))
}

fn landmarks(path: &Path, runtime: &Runtime) -> Result<Vec<Landmark>, Failure> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    // Whatever cannot be read is reported later, if the build needs it.
    for entry in WalkDir::new(path)
        .into_iter()
        .filter_entry(is_visible)
        .flatten()
    {
        let ending = entry.path().extension().unwrap_or_default();
        if entry.file_type().is_file()
            && (entry.depth() == 0 || ending == "yaml" || ending == "yml")
            && let Ok(Ok(text)) = read_file(entry.path()).map(caisson_model::text::decode)
            && (text.contains("kustomize.toolkit.fluxcd.io/v")
                || text.contains("ArtifactGenerator"))
        {
            files.push(File {
                path: entry.path().display().to_string(),
                bytes: text.into_bytes().into(),
            });
        }
    }
    let job = Job::new(
        Renderer::Kustomize,
        &KustomizeRequest::Flux(FluxRequest::Landmarks),
        files,
    );
    let reply = runtime
        .render(&job)
        .and_then(|json| LandmarksReply::from_json(&json));
    match reply.map_err(Failure::new)? {
        Reply::Done(landmarks) => Ok(landmarks),
        _ => Err(Failure::new(
            "the repository's root cannot be found; this is a bug in Caisson",
        )),
    }
}

fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Returns the folder in which most of the landmarks exist. None above a git checkout is
/// considered.
fn choose(path: &Path, landmarks: &[Landmark]) -> PathBuf {
    let mut votes: BTreeMap<&Path, usize> = BTreeMap::new();
    for landmark in landmarks
        .iter()
        .filter(|landmark| !landmark.path.is_empty())
    {
        for folder in Path::new(&landmark.file).ancestors().skip(1) {
            // The top of the file system has folders such as `dev`, and is nobody's repository.
            if folder.parent().is_some() && folder.join(&landmark.path).exists() {
                *votes.entry(folder).or_default() += 1;
            }
            if is_checkout(folder) {
                break;
            }
        }
    }
    let rank = |(folder, votes): &(&Path, usize)| {
        (*votes, is_checkout(folder), folder.components().count())
    };
    if let Some((best, _)) = votes.into_iter().max_by_key(rank) {
        // A root below the path must not hide the Kustomizations that are beside it.
        let holds_all = landmarks
            .iter()
            .all(|landmark| Path::new(&landmark.file).starts_with(best));
        return if holds_all { best } else { path }.to_owned();
    }
    let folder = if path.is_dir() {
        path
    } else {
        path.parent().unwrap_or(path)
    };
    let current = std::env::current_dir().and_then(|current| current.canonicalize());
    match (
        folder.ancestors().find(|folder| is_checkout(folder)),
        current,
    ) {
        (Some(checkout), _) => checkout.to_owned(),
        (None, Ok(current)) if folder.starts_with(&current) && current.parent().is_some() => {
            current
        }
        _ => folder.to_owned(),
    }
}

//! The paths by which the host can tell where a repository's root is.

use caisson_common::data::Value;
use caisson_common::flux::manifest::{self, Manifest};
use caisson_model::rendering::Reply;
use caisson_model::rendering::flux::{Landmark, LandmarksReply};

use super::artifacts;
use super::known::folder_of;
use crate::files::Files;

pub(crate) fn landmarks(files: Vec<(String, Vec<u8>)>) -> LandmarksReply {
    let names: Vec<_> = files.iter().map(|(name, _)| name.clone()).collect();
    let files = Files::new(files, Default::default());
    let mut landmarks = Vec::new();
    for file in names {
        let Ok(source) = files.source(&file) else {
            continue;
        };
        caisson_common::data::budget::refill();
        for manifest in manifest::read(&source, &Default::default()).0 {
            for path in named_paths(&manifest) {
                let file = file.clone();
                landmarks.push(Landmark { file, path });
            }
        }
    }
    Reply::Done(landmarks)
}

fn named_paths(manifest: &Manifest) -> Vec<String> {
    if artifacts::is_generator(manifest) {
        return artifacts::copied_folders(manifest);
    }
    let source_kind = manifest.value.at(&["spec", "sourceRef", "kind"]);
    if !manifest.is_kustomization() || source_kind.and_then(Value::as_str) == Some(artifacts::KIND)
    {
        return Vec::new();
    }
    vec![folder_of(manifest)]
}

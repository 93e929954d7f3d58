//! The component's answers, with a folder in memory for a host.

mod manifests;
mod recorded;

use caisson_model::rendering::manifests::{
    ManifestSource, Manifests, ManifestsRequest, Patch, Unreadable,
};
use caisson_model::rendering::{Problem, Reply};

/// Answers each need from the folder. Also returns how many calls that took.
fn render(
    source: &ManifestSource,
    patches: &[Patch],
    folder: &[(&str, &str)],
) -> (Result<Manifests, Vec<Problem>>, usize) {
    let (mut files, mut unreadable) = (Vec::new(), std::collections::BTreeMap::new());
    let mut calls = 0;
    loop {
        let request = ManifestsRequest {
            sources: vec![source.clone()],
            patches: patches.to_vec(),
            default_namespace: Some("home".to_owned()),
            unreadable: unreadable.clone(),
        };
        calls += 1;
        let needs = match crate::manifests::render(request, files.clone()) {
            Reply::Done(manifests) => return (Ok(manifests), calls),
            Reply::Failed(problems) => return (Err(problems), calls),
            Reply::Needs(needs) => needs,
        };
        for need in needs {
            let is_for_need = |name: &str| name.trim_start_matches("\0sops:") == need;
            let found: Vec<_> = folder
                .iter()
                .filter(|(name, _)| is_for_need(name))
                .collect();
            if found.is_empty() {
                assert!(unreadable.insert(need, Unreadable::NoFile).is_none());
            }
            files.extend(
                found
                    .iter()
                    .map(|(name, text)| (name.to_string(), text.as_bytes().to_vec())),
            );
        }
    }
}

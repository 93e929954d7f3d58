//! Which Kustomization's `spec.path` each object lies under.

use std::collections::BTreeMap;

use crate::flux::manifest::Manifest;

/// This tells which Kustomization builds each object. Both are known by their position among all
/// the objects.
pub(super) struct Ownership {
    /// Each is the absolute path of an object's file. An object from a stream has none.
    locations: Vec<Option<String>>,
    /// The key is a folder that ends in `/`, or is empty to stand for everywhere. Those with a
    /// `postBuild` come first.
    kustomizations: BTreeMap<String, Vec<(bool, usize)>>,
}

impl Ownership {
    pub(super) fn new(locations: Vec<Option<String>>) -> Self {
        Self {
            locations,
            kustomizations: BTreeMap::new(),
        }
    }

    /// Notes a Kustomization's folder, in place of any that was noted for it before.
    pub(super) fn claim(&mut self, position: usize, kustomization: &Manifest) {
        self.kustomizations.retain(|_, claimants| {
            claimants.retain(|(_, claimant)| *claimant != position);
            !claimants.is_empty()
        });
        if let Some(folder) = self.folder(
            position,
            &kustomization.text(&["spec", "path"]).unwrap_or_default(),
        ) {
            let claimants = self.kustomizations.entry(folder).or_default();
            let claim = (!kustomization.has_post_build(), position);
            claimants.insert(claimants.partition_point(|other| *other < claim), claim);
        }
    }

    /// The path starts at the repository's root: the nearest folder above the Kustomization in
    /// which it exists.
    fn folder(&self, position: usize, path: &str) -> Option<String> {
        let location = self.locations[position].as_ref()?;
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        let path: String = parts.flat_map(|part| [part, "/"]).collect();
        if path.is_empty() {
            return Some(path);
        }
        let is_inhabited = |folder: &String| {
            self.locations
                .iter()
                .flatten()
                .any(|file| file.starts_with(folder))
        };
        location
            .rmatch_indices('/')
            .map(|(at, _)| format!("{}{path}", &location[..=at]))
            .find(is_inhabited)
    }

    /// Returns the Kustomizations whose folder is the nearest above an object. The first is the one
    /// that builds it.
    pub(super) fn owners(&self, position: usize) -> impl Iterator<Item = usize> {
        let folders = self.locations[position].iter().flat_map(|file| {
            file.rmatch_indices('/')
                .map(|(at, _)| &file[..=at])
                .chain([""])
        });
        folders
            .filter_map(|folder| self.kustomizations.get(folder))
            .take(1)
            .flatten()
            .map(|(_, owner)| *owner)
    }
}

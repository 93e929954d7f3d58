//! The ConfigMaps, Secrets and sources that a Kustomization can refer to.
//!
//! A repository may hold several clusters, whose objects must not be mixed up. So what is built
//! from the starts in one folder is a *group*. Two groups are taken to be in one cluster unless
//! their starts share a name, and a group's own objects come before those of any other.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use caisson_common::data::json::{self, Form};
use caisson_common::data::{Text, Value};
use caisson_common::flux::Objects;
use caisson_common::flux::manifest::Manifest;
use caisson_common::go_base64::decode_base64;
use caisson_common::sops;

use super::controller::Unit;
use super::repository::Repository;
use super::sources::{self, Sources, namespace_of};
use crate::paths;

#[derive(Default)]
pub(super) struct Group {
    pub(super) starts: Vec<Manifest>,
    pub(super) units: Vec<Unit>,
    /// The full name and the folder of each Kustomization that has been built.
    pub(super) built: BTreeSet<((Text, Text), String)>,
    /// The objects that come with the starts, and that no Kustomization produces.
    pub(super) bystanders: Vec<Manifest>,
}

#[derive(Default)]
pub(super) struct Surroundings {
    pub(super) sources: Sources,
    pub(super) objects: Objects,
}

#[derive(Default)]
pub(super) struct Known {
    by_group: BTreeMap<String, Surroundings>,
    nothing: Surroundings,
    /// This spells out all that is known.
    description: String,
}

pub(super) fn full_name(manifest: &Manifest) -> (Text, Text) {
    (namespace_of(manifest), manifest.name().unwrap_or_default())
}

pub(super) fn folder_of(kustomization: &Manifest) -> String {
    paths::from_root(&kustomization.text(&["spec", "path"]).unwrap_or_default())
}

impl Known {
    pub(super) fn after(
        groups: &BTreeMap<String, Group>,
        files_used: &BTreeSet<String>,
        repository: &Repository<'_>,
    ) -> Self {
        let mut known = Self::default();
        let mut built_folders = BTreeSet::new();
        for unit in groups.values().flat_map(|group| &group.units) {
            // The path of one whose source is elsewhere says nothing of the folders here.
            if !unit.kustomized.files_used.is_empty() {
                built_folders.insert(folder_of(&unit.kustomization));
            }
        }
        let mut offers = Vec::new();
        for (folder, group) in groups {
            let mut offered = referable(group);
            for file in repository.yaml_under(folder) {
                // A file that a Kustomization's folder has and does not use never reaches a
                // cluster.
                let is_left_out = built_folders
                    .iter()
                    .any(|built| paths::below(built, file).is_some());
                if !is_left_out && !files_used.contains(file) {
                    let (objects, _) =
                        repository.objects_in(file, &["ConfigMap", "Secret", "fluxcd."]);
                    offered.extend(objects.into_iter().filter(is_referable));
                }
            }
            let mut seen = BTreeSet::new();
            offered.retain(|object| seen.insert(key(object)));
            for object in group.starts.iter().chain(&offered) {
                let written = json::write(&object.value, Form::Marked);
                writeln!(known.description, "{folder} {written}").expect("a string can grow");
            }
            let names: BTreeSet<_> = group.starts.iter().map(full_name).collect();
            offers.push((folder, group, names, offered));
        }
        for (folder, group, names, own) in &offers {
            let own_keys: BTreeSet<_> = own.iter().map(key).collect();
            let (mut visible, mut starts): (Vec<_>, Vec<_>) =
                (own.iter().collect(), group.starts.iter().collect());
            for (_, other, _, offered) in offers.iter().filter(|offer| offer.2.is_disjoint(names)) {
                visible.extend(
                    offered
                        .iter()
                        .filter(|object| !own_keys.contains(&key(object))),
                );
                starts.extend(&other.starts);
            }
            known.by_group.insert(
                (*folder).clone(),
                surroundings(&visible, &starts, repository),
            );
        }
        known
    }

    pub(super) fn around(&self, group: &str) -> &Surroundings {
        self.by_group.get(group).unwrap_or(&self.nothing)
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.description == other.description
    }
}

fn key(object: &Manifest) -> (Option<Text>, Option<Text>, Option<Text>) {
    (object.name(), object.namespace(), object.text(&["kind"]))
}

fn is_referable(object: &Manifest) -> bool {
    object.is("v1", "ConfigMap")
        || object.is_secret()
        || object.promises_secret()
        || sources::is_about_sources(object)
        || object.name().is_some_and(|name| sops::is_ciphertext(&name))
}

fn referable(group: &Group) -> Vec<Manifest> {
    let mut objects = Vec::new();
    for unit in &group.units {
        // A ConfigMap may be broken only for want of the variables that it holds itself.
        objects.extend(
            unit.substituted
                .objects
                .iter()
                .chain(&unit.substituted.broken),
        );
    }
    objects.extend(&group.bystanders);
    objects
        .into_iter()
        .filter(|object| is_referable(object))
        .map(with_ciphertext_exposed)
        .collect()
}

/// A generator puts each value of a SOPS file that it could not decrypt into base64, where it would
/// be taken for a real value.
fn with_ciphertext_exposed(object: &Manifest) -> Manifest {
    let mut object = object.clone();
    let Some(mut data) = object
        .value
        .at(&["data"])
        .filter(|_| object.is_secret())
        .cloned()
    else {
        return object;
    };
    for (key, value) in data.clone().entries().into_iter().flatten() {
        if value.marks.is_encrypted()
            && let Ok(Ok(text)) =
                decode_base64(value.as_str().unwrap_or_default()).map(String::from_utf8)
            && sops::is_stand_in(&text)
        {
            data = data.with(&key, Some(Value::from(text)));
        }
    }
    object.value = object.value.with("data", Some(data));
    object
}

fn surroundings(
    visible: &[&Manifest],
    starts: &[&Manifest],
    repository: &Repository<'_>,
) -> Surroundings {
    let (mut objects, mut about_sources) = (Objects::of_build(), Vec::new());
    for object in visible {
        if sources::is_about_sources(object) {
            about_sources.push((*object).clone());
        } else {
            objects.add(object);
        }
    }
    Surroundings {
        sources: Sources::new(about_sources, starts, repository),
        objects,
    }
}

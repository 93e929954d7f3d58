//! Building one Flux Kustomization, as Flux's kustomize-controller does.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use caisson_common::data::json::{self, Form};
use caisson_common::data::{Failure, Outcome, budget};
use caisson_common::flux::Objects;
use caisson_common::flux::manifest::Manifest;
use caisson_common::flux::post_build::{Findings, PostBuild};
use caisson_common::types::Problem;

use super::ignore::Rules;
use super::repository::Repository;
use super::secrets::{secret_settings, with_secrets_marked};
use super::sources::Sources;
use crate::field::Field;
use crate::kustomization::{self, Built, Image, Kustomization};
use crate::paths;
use crate::view::{KUSTOMIZATION_NAMES, Layout, View};

/// Flux leaves these files of other tools out of a source.
const NEVER_SCANNED: &str = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n\
    .drone.yml\ncloudbuild.yaml\ncodeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n\
    .sops.yaml\n.flux.yaml";

const MOST_BROKEN_OBJECTS: usize = 200;

/// What kustomize makes of a Kustomization.
#[derive(Default)]
pub(super) struct Kustomized {
    pub(super) built: Built,
    pub(super) files_used: BTreeSet<String>,
}

/// What is left of that after `postBuild`.
#[derive(Default)]
pub(super) struct Substituted {
    pub(super) objects: Vec<Manifest>,
    /// These are as they were before, and are not printed.
    pub(super) broken: Vec<Manifest>,
    pub(super) failures: Vec<Failure>,
}

pub(super) struct Unit {
    pub(super) kustomization: Manifest,
    pub(super) kustomized: Rc<Kustomized>,
    pub(super) substituted: Rc<Substituted>,
    /// Those of `substituteFrom`.
    pub(super) problems: Vec<Problem>,
    /// This warning is most often the same for many Kustomizations.
    pub(super) unreadable_secrets: Option<Problem>,
}

/// A later pass does again only the work whose inputs have changed.
struct Memo {
    kustomized: Rc<Kustomized>,
    substitutions: Vec<(PostBuild, Rc<Substituted>)>,
}

pub(super) struct Controller<'a> {
    pub(super) repository: &'a Repository<'a>,
    strict: bool,
    memos: BTreeMap<String, Memo>,
    folders: BTreeMap<String, Rc<Kustomized>>,
}

impl<'a> Controller<'a> {
    pub(super) fn new(repository: &'a Repository<'a>, strict: bool) -> Self {
        Self {
            repository,
            strict,
            memos: BTreeMap::new(),
            folders: BTreeMap::new(),
        }
    }

    pub(super) fn build(
        &mut self,
        kustomization: &Manifest,
        sources: &Sources,
        objects: &Objects,
    ) -> Unit {
        let mut unit = Unit {
            kustomization: kustomization.clone(),
            kustomized: Rc::default(),
            substituted: Rc::default(),
            problems: Vec::new(),
            unreadable_secrets: None,
        };
        let layout = match sources.layout_for(kustomization, self.repository) {
            Ok(layout) => layout,
            Err(failure) => {
                unit.problems
                    .push(failure.within(&kustomization.label()).error());
                return unit;
            }
        };
        // The repository keeps each layout, so its address tells it from the others.
        let written = json::write(&kustomization.value, Form::Marked);
        let key = format!(
            "{} {:p} {written}",
            kustomization.source.name,
            Rc::as_ptr(&layout)
        );
        let memo = self.memos.entry(key).or_insert_with(|| Memo {
            kustomized: Rc::new(kustomize(self.repository, &layout, |view| {
                read(view, &layout, kustomization)
            })),
            substitutions: Vec::new(),
        });
        let mut findings = Findings::default();
        let post_build = PostBuild::read(kustomization, objects, self.strict, &mut findings);
        unit.problems = std::mem::take(&mut findings.problems);
        unit.unreadable_secrets = findings.finish().pop();
        unit.kustomized = memo.kustomized.clone();
        if let Some((_, done)) = memo
            .substitutions
            .iter()
            .find(|(held, _)| held.is_like(&post_build))
        {
            unit.substituted = done.clone();
        } else {
            unit.substituted = Rc::new(substitute(
                kustomization,
                &memo.kustomized.built.objects,
                &post_build,
            ));
            memo.substitutions
                .push((post_build, unit.substituted.clone()));
        }
        unit
    }

    /// Builds a folder that no Kustomization names, as Flux's bootstrap would.
    pub(super) fn build_folder(&mut self, folder: &str) -> Rc<Kustomized> {
        let build = || match self.repository.whole() {
            Ok(layout) => kustomize(self.repository, &layout, |view| {
                Kustomization::read(view, folder)
            }),
            Err(_) => Kustomized::default(),
        };
        let entry = self.folders.entry(folder.to_owned());
        entry.or_insert_with(|| Rc::new(build())).clone()
    }
}

fn kustomize(
    repository: &Repository<'_>,
    layout: &Layout,
    read: impl FnOnce(&View<'_>) -> Outcome<Kustomization>,
) -> Kustomized {
    let view = View::new(repository.files, Some(layout));
    let built = match read(&view) {
        Ok(top) => {
            let built = kustomization::build(&view, &top);
            // What a broken build has not reached is still its own, and nothing to start from.
            if !built.failures.is_empty() {
                kustomization::look_for_files(&view, &top);
            }
            built
        }
        Err(failure) => Built {
            objects: Vec::new(),
            failures: vec![failure],
        },
    };
    Kustomized {
        built,
        files_used: view.into_found(),
    }
}

/// Returns the folder's kustomization, with what the Flux Kustomization adds to it.
fn read(view: &View<'_>, layout: &Layout, kustomization: &Manifest) -> Outcome<Kustomization> {
    let spec = Field::of(kustomization).get("spec");
    for key in ["patchesStrategicMerge", "patchesJson6902", "buildMetadata"] {
        if !spec.get(key).is_empty() {
            return Err(spec
                .get(key)
                .error(format!("`spec.{key}` is not supported")));
        }
    }
    let path = spec.get("path");
    let folder = paths::from_root(&path.text()?);
    if !layout.has_folder(&folder) {
        let failure = path.error(format!("its source has no folder {}", path.value.quoted()));
        return Err(failure.help("a path starts at the repository's root, which `--root` can name"));
    }
    let mut top = match view.kustomization_in(&folder)? {
        Some(_) => Kustomization::read_as_flux(view, &folder)?,
        None => Kustomization {
            resources: scan(layout, &folder)
                .into_iter()
                .map(|entry| path.with_value(entry.into()))
                .collect(),
            folder,
            ..Kustomization::default()
        },
    };
    for (key, setting) in [
        ("targetNamespace", &mut top.namespace),
        ("namePrefix", &mut top.name_prefix),
        ("nameSuffix", &mut top.name_suffix),
    ] {
        if !spec.get(key).text()?.is_empty() {
            *setting = spec.get(key);
        }
    }
    top.patches.extend(spec.get("patches").items()?);
    let may_be_missing = spec.get("ignoreMissingComponents").flag()?;
    for component in spec.get("components").items()? {
        if !may_be_missing || layout.has_folder(&paths::join(&top.folder, &component.text()?)) {
            top.components.push(component);
        }
    }
    for image in spec.get("images").items()? {
        let image = Image::read(&image)?;
        match top.images.iter_mut().find(|held| held.name == image.name) {
            Some(held) => *held = image,
            None => top.images.push(image),
        }
    }
    Ok(top)
}

/// Lists the YAML files under a folder. A folder that has a kustomization stands for all that is in
/// it.
fn scan(layout: &Layout, folder: &str) -> Vec<String> {
    let mut never = Rules::default();
    never.add("", NEVER_SCANNED);
    let is_kustomized = |inner: &&str| {
        let inner = paths::join(folder, inner);
        KUSTOMIZATION_NAMES
            .iter()
            .any(|name| layout.files.contains_key(&paths::join(&inner, name)))
    };
    let mut entries = BTreeSet::new();
    for (file, _) in layout
        .under(folder)
        .filter(|(file, _)| !never.ignores(file))
    {
        let mut folders = file.match_indices('/').map(|(at, _)| &file[..at]);
        let entry = folders
            .find(is_kustomized)
            .or(paths::is_yaml(file).then_some(file));
        entries.extend(entry.map(|entry| format!("./{entry}")));
    }
    entries.into_iter().collect()
}

fn substitute(
    kustomization: &Manifest,
    objects: &[Manifest],
    post_build: &PostBuild,
) -> Substituted {
    let secrets = secret_settings(kustomization);
    let mut substituted = Substituted::default();
    for object in objects {
        if substituted.broken.len() == MOST_BROKEN_OBJECTS {
            let message =
                format!("{MOST_BROKEN_OBJECTS} objects have failed, so the rest are left out");
            substituted.failures.push(Failure::new(message));
            break;
        }
        budget::refill();
        let mut object = object.clone();
        if !secrets.is_empty() {
            object.value = with_secrets_marked(&object.value, &secrets);
        }
        match post_build.apply(&object) {
            Ok(value) => substituted.objects.push(Manifest { value, ..object }),
            Err(failure) => {
                let failure = failure.within(&object.label()).at(|| object.place(&[]));
                substituted.failures.push(failure);
                substituted.broken.push(object);
            }
        }
    }
    substituted
}

//! A kustomization's own file.

use std::rc::Rc;

use caisson_common::data::{Failure, Outcome};
use caisson_common::yaml::{Dialect, Source};

use super::images::Image;
use crate::field::Field;
use crate::paths;
use crate::view::View;

const KEYS: &[&str] = &[
    "apiVersion",
    "bases",
    "commonAnnotations",
    "commonLabels",
    "components",
    "configMapGenerator",
    "configurations",
    "generatorOptions",
    "imageTags",
    "images",
    "kind",
    "labels",
    "metadata",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    "replacements",
    "replicas",
    "resources",
    "secretGenerator",
    "sortOptions",
    "transformers",
];

const USE_A_CHART: &str = "use a `chart` stack or a HelmRelease";
const NO_PLUGINS: &str = "Caisson runs no plugins; commit what they would make";

/// The keys that kustomize has and Caisson has not, each with what to do instead.
const REFUSED_KEYS: &[(&str, &str)] = &[
    (
        "buildMetadata",
        "remove it, or write the labels and annotations out",
    ),
    (
        "crds",
        "list the fields that hold names under `configurations`",
    ),
    ("generators", NO_PLUGINS),
    ("helmChartInflationGenerator", USE_A_CHART),
    ("helmCharts", USE_A_CHART),
    ("helmGlobals", USE_A_CHART),
    (
        "openapi",
        "change the lists of custom resources with a JSON Patch",
    ),
    ("validators", NO_PLUGINS),
    (
        "vars",
        "use `replacements`; `kustomize edit fix --vars` converts to them",
    ),
];

/// The settings that a Flux Kustomization can add to are taken out. The rest stay in `settings`.
#[derive(Default)]
pub(crate) struct Kustomization {
    pub(crate) folder: String,
    pub(crate) settings: Field,
    pub(crate) is_component: bool,
    /// Each object of the build gets an annotation that says where it comes from.
    pub(crate) notes_origins: bool,
    pub(crate) resources: Vec<Field>,
    pub(crate) components: Vec<Field>,
    pub(crate) patches: Vec<Field>,
    pub(crate) images: Vec<Image>,
    pub(crate) namespace: Field,
    pub(crate) name_prefix: Field,
    pub(crate) name_suffix: Field,
}

impl Kustomization {
    pub(crate) fn read(view: &View<'_>, folder: &str) -> Outcome<Self> {
        Self::of(folder, Self::settings_in(view, folder)?)
    }

    /// Flux rewrites the kustomization at its `path`. That makes strings of numbers and booleans,
    /// and turns on `originAnnotations` if there are no `resources`.
    pub(crate) fn read_as_flux(view: &View<'_>, folder: &str) -> Outcome<Self> {
        let settings = Self::settings_in(view, folder)?.lenient();
        Ok(Self {
            notes_origins: settings.get("resources").is_empty(),
            ..Self::of(folder, settings)?
        })
    }

    fn settings_in(view: &View<'_>, folder: &str) -> Outcome<Field> {
        let Some(path) = view.kustomization_in(folder)? else {
            let folder = paths::shown(folder);
            return Err(Failure::new(format!(
                "{folder} is neither a file nor a folder with a kustomization.yaml"
            )));
        };
        read_settings(view, &view.source(&path)?)
    }

    fn of(folder: &str, settings: Field) -> Outcome<Self> {
        check_keys(&settings)?;
        let mut images = Vec::new();
        for image in [
            settings.get("images").items()?,
            settings.get("imageTags").items()?,
        ]
        .concat()
        {
            images.push(Image::read(&image)?);
        }
        Ok(Self {
            folder: folder.to_owned(),
            is_component: is_component(&settings)?,
            notes_origins: false,
            resources: [
                settings.get("resources").items()?,
                settings.get("bases").items()?,
            ]
            .concat(),
            components: settings.get("components").items()?,
            patches: settings.get("patches").items()?,
            images,
            namespace: settings.get("namespace"),
            name_prefix: settings.get("namePrefix"),
            name_suffix: settings.get("nameSuffix"),
            settings,
        })
    }

    /// Returns whether it sets nothing, which kustomize takes for a mistake.
    pub(super) fn is_empty(&self) -> bool {
        let says_something = |key: &&str| {
            !matches!(*key, "apiVersion" | "kind") && !self.settings.get(key).is_absent()
        };
        !KEYS.iter().any(says_something)
    }

    /// Returns where an entry's path leads.
    pub(super) fn path(&self, entry: &Field) -> Outcome<String> {
        self.resolve(&entry.required_text()?)
            .map_err(|failure| entry.blame(failure))
    }

    pub(super) fn resolve(&self, written: &str) -> Outcome<String> {
        if paths::is_remote(written) {
            return Err(remote(written));
        }
        if written.starts_with('/') {
            let failure = Failure::new(format!("the path {written} is absolute"));
            return Err(failure.help("write it from the kustomization's folder"));
        }
        Ok(paths::join(&self.folder, written))
    }

    pub(super) fn source(&self, view: &View<'_>, entry: &Field) -> Outcome<Rc<Source>> {
        view.source(&self.path(entry)?)
            .map_err(|failure| entry.blame(failure))
    }
}

pub(super) fn remote(address: &str) -> Failure {
    let address = paths::public_address(address);
    Failure::new(format!(
        "{address} is a remote resource, which Caisson does not fetch"
    ))
    .help("keep a copy of it in the folder, and name that")
}

/// Reads a file that has one document of settings.
pub(super) fn read_settings(view: &View<'_>, source: &Rc<Source>) -> Outcome<Field> {
    let documents = view.files.documents(source, Dialect::Kubernetes)?;
    match &documents[..] {
        [] => Ok(Field::new(
            Default::default(),
            Rc::default(),
            source.clone(),
        )),
        [document] => Ok(Field::of(&document.manifest)),
        [_, second, ..] => Err(second
            .error(&[], "kustomize reads only the first document of this file")
            .help("join the documents, or move this one to a file of its own")),
    }
}

fn check_keys(settings: &Field) -> Outcome<()> {
    let mut known = KEYS.to_vec();
    for (key, advice) in REFUSED_KEYS {
        let field = settings.get(key);
        if !field.is_empty() {
            return Err(field
                .error(format!("`{key}` is not supported"))
                .help(*advice));
        }
        if settings.value.at(&[key]).is_some() {
            known.push(key);
        }
    }
    settings.allow(&known)
}

fn is_component(settings: &Field) -> Outcome<bool> {
    let is_component = &*settings
        .get("kind")
        .choice(&["Kustomization", "Component"])?
        == "Component";
    let wanted = if is_component {
        "kustomize.config.k8s.io/v1alpha1"
    } else {
        "kustomize.config.k8s.io/v1beta1"
    };
    let version = settings.get("apiVersion");
    if !["", wanted].contains(&&*version.text()?) {
        return Err(version.error(format!("`apiVersion` must be `{wanted}` here")));
    }
    Ok(is_component)
}

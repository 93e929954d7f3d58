//! Gathering the objects of a kustomization and of those that it names.

use caisson_common::data::{Failure, Outcome};
use caisson_common::flux::manifest::Manifest;
use caisson_common::yaml::Dialect;

use super::configuration::Configuration;
use super::file::{Kustomization, remote};
use super::resource::{Resource, refuse_duplicates, tidy_metadata};
use super::transformers::{self, Transformer};
use super::{folding, generators, name_references, sorting};
use crate::documents::{self, Document};
use crate::field::Field;
use crate::files::Presence;
use crate::paths;
use crate::view::View;

const DEEPEST: usize = 64;
/// Overlays that each name their base twice would double these at every level.
const MOST_KUSTOMIZATIONS: usize = 10_000;
const MOST_NODES: usize = 2_000_000;

const LOCAL_CONFIG: [&str; 3] = [
    "metadata",
    "annotations",
    "config.kubernetes.io/local-config",
];

#[derive(Default)]
pub(crate) struct Built {
    /// There are none after a failure, unless that is only a remote resource.
    pub(crate) objects: Vec<Manifest>,
    pub(crate) failures: Vec<Failure>,
}

pub(crate) fn build(view: &View<'_>, top: &Kustomization) -> Built {
    let mut builder = Builder {
        view,
        open_folders: Vec::new(),
        origin: top.notes_origins.then(String::new),
        kustomizations: 0,
        nodes: 0,
        failures: Vec::new(),
    };
    let mut gathered = Gathered::default();
    let outcome = builder
        .gather(top, &mut gathered)
        .and_then(|()| finish(top, gathered));
    let mut failures = builder.failures;
    let objects = outcome.map_err(|mut failure| {
        if view.lacks_remote.get() {
            failure = failure.within("with the remote resources left out");
        }
        failures.push(failure);
    });
    Built {
        objects: objects.unwrap_or_default(),
        failures,
    }
}

#[derive(Default)]
struct Gathered {
    resources: Vec<Resource>,
    configuration: Configuration,
}

struct Builder<'a> {
    view: &'a View<'a>,
    open_folders: Vec<String>,
    /// If origins are noted, this is the way from the top to the folder that is being built.
    origin: Option<String>,
    kustomizations: usize,
    nodes: usize,
    /// The failures that are reported beside the one that ends the build, if any does.
    failures: Vec<Failure>,
}

impl Builder<'_> {
    fn gather(&mut self, kustomization: &Kustomization, gathered: &mut Gathered) -> Outcome<()> {
        self.open_folders.push(kustomization.folder.clone());
        let outcome = self.run_steps(kustomization, gathered);
        self.open_folders.pop();
        outcome
    }

    fn gather_inner(
        &mut self,
        inner: &Kustomization,
        entry: &Field,
        gathered: &mut Gathered,
    ) -> Outcome<()> {
        let origin = self.origin_of(&entry.text()?);
        let outer = std::mem::replace(&mut self.origin, origin);
        let outcome = self.gather(inner, gathered);
        self.origin = outer;
        outcome
    }

    fn origin_of(&self, written: &str) -> Option<String> {
        Some(paths::join(self.origin.as_ref()?, written))
    }

    fn run_steps(&mut self, kustomization: &Kustomization, gathered: &mut Gathered) -> Outcome<()> {
        let is_flux_top = self.view.is_for_flux() && self.open_folders.len() == 1;
        if kustomization.is_empty() && !is_flux_top {
            let failure = kustomization.settings.error("the kustomization is empty");
            return Err(failure.help("write `resources: []` if that is meant"));
        }
        self.add_resources(kustomization, gathered)?;
        refuse_duplicates(&gathered.resources)?;
        for entry in kustomization.settings.get("configurations").items()? {
            let source = kustomization.source(self.view, &entry)?;
            gathered.configuration.add_file(self.view, &source)?;
        }
        let file = kustomization.settings.source.as_ref();
        let origin = file.and_then(|file| self.origin_of(paths::file_name(&file.name)));
        for entry in generators::run(
            self.view,
            kustomization,
            origin.as_deref(),
            &mut gathered.resources,
        )? {
            self.skips_as_remote(&entry);
        }
        for entry in &kustomization.components {
            if !self.skips_as_remote(entry) {
                let component = self.open(&kustomization.path(entry)?, entry, true)?;
                self.gather_inner(&component, entry, gathered)?;
            }
        }
        let mut transformer = Transformer {
            view: self.view,
            kustomization,
            resources: &mut gathered.resources,
        };
        transformer.run_settings(&gathered.configuration)?;
        let mut entries = kustomization.settings.get("transformers").items()?;
        // kustomize runs those that are written inline first.
        entries.sort_by_key(|entry| !entry.value.as_str().is_some_and(transformers::is_inline));
        for entry in entries {
            for settings in self.transformer_settings(kustomization, &entry)? {
                transformer.run_builtin(&settings)?;
            }
        }
        refuse_duplicates(&gathered.resources)
    }

    /// Goes on after a bad entry, so that all of them are reported at once.
    fn add_resources(
        &mut self,
        kustomization: &Kustomization,
        gathered: &mut Gathered,
    ) -> Outcome<()> {
        let mut last_failure = None;
        for entry in &kustomization.resources {
            if self.skips_as_remote(entry) {
                continue;
            }
            match self.add_resource(kustomization, entry, gathered) {
                Ok(()) => {}
                Err(failure) if !failure.is_catchable() => return Err(failure),
                Err(failure) => self.failures.extend(last_failure.replace(failure)),
            }
        }
        last_failure.map_or(Ok(()), Err)
    }

    fn skips_as_remote(&mut self, entry: &Field) -> bool {
        let address = entry.value.as_str().filter(|text| paths::is_remote(text));
        let Some(address) = address else { return false };
        let mut failure = remote(address);
        // The excerpt would show credentials that the message leaves out.
        if let Some(place) = entry.place_concealed_if(address.contains(['@', '?'])) {
            failure = failure.moved_to(place);
        }
        self.failures.push(failure);
        self.view.lacks_remote.set(true);
        true
    }

    fn add_resource(
        &mut self,
        kustomization: &Kustomization,
        entry: &Field,
        gathered: &mut Gathered,
    ) -> Outcome<()> {
        let path = kustomization.path(entry)?;
        let presence = self.view.presence(&path);
        if matches!(
            presence.map_err(|failure| entry.blame(failure))?,
            Presence::Absent
        ) {
            let (base, mut inner) = (self.open(&path, entry, false)?, Gathered::default());
            self.gather_inner(&base, entry, &mut inner)?;
            gathered.resources.append(&mut inner.resources);
            gathered.configuration.add(inner.configuration);
            return Ok(());
        }
        let source = kustomization.source(self.view, entry)?;
        for document in self.view.files.resources(&source)?.iter() {
            self.nodes += document.manifest.value.summary().nodes;
            if self.nodes > MOST_NODES {
                let message = format!("the build grows past the limit of {MOST_NODES} nodes");
                return Err(entry.error(message).into_fatal());
            }
            let mut resource = Resource::of(document);
            if let Some(file) = self.origin_of(&entry.text()?) {
                resource.note_origin(&format!("path: {file}\n"))?;
            }
            gathered.resources.push(resource);
        }
        Ok(())
    }

    fn open(&mut self, folder: &str, entry: &Field, is_component: bool) -> Outcome<Kustomization> {
        self.kustomizations += 1;
        if self.kustomizations > MOST_KUSTOMIZATIONS {
            let message =
                format!("the build takes in more than {MOST_KUSTOMIZATIONS} kustomizations");
            return Err(entry.error(message).into_fatal());
        }
        if let Some(start) = self.open_folders.iter().position(|open| open == folder) {
            let chain = self.open_folders[start..]
                .iter()
                .map(|open| paths::shown(open));
            let chain: Vec<_> = chain.chain([paths::shown(folder)]).collect();
            let message = format!("these kustomizations form a cycle: {}", chain.join(" -> "));
            return Err(entry.error(message).help("remove one of the entries"));
        }
        if self.open_folders.len() >= DEEPEST {
            let message = format!("kustomizations are nested deeper than the limit of {DEEPEST}");
            return Err(entry.error(message).into_fatal());
        }
        let opened =
            Kustomization::read(self.view, folder).map_err(|failure| entry.blame(failure))?;
        let folder = paths::shown(folder);
        match (opened.is_component, is_component) {
            (true, false) => Err(entry
                .error(format!("{folder} is a Component"))
                .help("list it under `components`")),
            (false, true) => Err(entry
                .error(format!("{folder} is not a Component"))
                .help("list it under `resources`, or give it `kind: Component`")),
            _ => Ok(opened),
        }
    }

    /// An entry of `transformers` is the text of some objects, or a file or a kustomization of
    /// them.
    fn transformer_settings(
        &mut self,
        kustomization: &Kustomization,
        entry: &Field,
    ) -> Outcome<Vec<Field>> {
        if transformers::is_inline(&entry.text()?) {
            let objects = documents::read_inline(entry, Dialect::Kubernetes)?;
            let field = |document: Document| entry.with_value(document.manifest.value);
            return Ok(objects.into_iter().map(field).collect());
        }
        let mut gathered = Gathered::default();
        self.add_resource(kustomization, entry, &mut gathered)?;
        let field =
            |resource: &Resource| Field::of(&resource.origin).with_value(resource.tree.to_value());
        Ok(gathered.resources.iter().map(field).collect())
    }
}

fn finish(top: &Kustomization, gathered: Gathered) -> Outcome<Vec<Manifest>> {
    let mut resources = gathered.resources;
    for resource in &mut resources {
        generators::add_hash(resource)?;
    }
    name_references::update(&mut resources, &gathered.configuration)?;
    resources.retain(|resource| {
        resource.tree.at(&LOCAL_CONFIG).is_none()
            || &*resource.tree.text_at(&LOCAL_CONFIG) == "false"
    });
    refuse_duplicates(&resources)?;
    sorting::sort(&mut resources, &top.settings.get("sortOptions"))?;
    let mut objects = Vec::new();
    for mut resource in resources {
        let id = resource.id();
        if id.kind.is_empty() || id.name.is_empty() {
            return Err(resource.error("is left with no `kind` or no `metadata.name`"));
        }
        tidy_metadata(&mut resource.tree, "annotations");
        folding::refold(&mut resource.tree);
        objects.push(Manifest {
            value: resource.tree.to_value(),
            ..resource.origin
        });
    }
    Ok(objects)
}

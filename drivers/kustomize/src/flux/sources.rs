//! Telling the sources that are this repository from those that are somewhere else.

use std::rc::Rc;

use caisson_common::data::json::{self, Form};
use caisson_common::data::{Failure, Outcome, Text};
use caisson_common::flux::manifest::{self, Manifest};
use caisson_common::types::Problem;

use super::artifacts;
use super::home::{self, Home};
use super::repository::{Filter, Repository};
use crate::field::Field;
use crate::paths;
use crate::view::Layout;

/// Flux gives this name to the source that it is bootstrapped from, and to its own namespace.
pub(super) const FLUX_SYSTEM: &str = "flux-system";
pub(super) const GIT: &str = "GitRepository";

/// The keys of a source that change which files it holds, each with what is built in spite of it.
const UNSUPPORTED_KEYS: [(&str, &str); 2] = [
    (
        "include",
        "its Kustomizations were built without the files that this copies in",
    ),
    (
        "prefix",
        "its Kustomizations were built from the whole repository",
    ),
];

pub(super) fn namespace_of(manifest: &Manifest) -> Text {
    manifest.namespace().unwrap_or_else(|| FLUX_SYSTEM.into())
}

pub(super) fn is_about_sources(manifest: &Manifest) -> bool {
    ["GitRepository", "OCIRepository", "Bucket"]
        .iter()
        .any(|kind| manifest.is("source.toolkit.fluxcd.io/", kind))
        || artifacts::is_generator(manifest)
        || manifest.is("fluxcd.controlplane.io/", "FluxInstance")
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SourceName {
    pub(super) kind: Text,
    pub(super) name: Text,
    namespace: Text,
}

impl SourceName {
    pub(super) fn bootstrap(kind: &str) -> Self {
        Self {
            kind: kind.into(),
            name: FLUX_SYSTEM.into(),
            namespace: FLUX_SYSTEM.into(),
        }
    }

    pub(super) fn read(reference: &Field, owner: &Manifest) -> Outcome<Self> {
        let namespace = reference.get("namespace").text()?;
        Ok(Self {
            kind: reference.get("kind").required_text()?,
            name: reference.get("name").required_text()?,
            namespace: if namespace.is_empty() {
                namespace_of(owner)
            } else {
                namespace
            },
        })
    }

    pub(super) fn label(&self) -> String {
        manifest::label(&self.kind, Some(&self.namespace), &self.name)
    }
}

#[derive(Default)]
pub(super) struct Sources {
    objects: Vec<Manifest>,
    /// The source that the Kustomizations to start from show to be this repository.
    home: Option<Home>,
}

impl Sources {
    /// Of two objects with one name, the first counts.
    pub(super) fn new(
        objects: Vec<Manifest>,
        starts: &[&Manifest],
        repository: &Repository<'_>,
    ) -> Self {
        let mut sources = Self {
            objects,
            home: None,
        };
        sources.home = home::choose(&sources, starts, repository);
        sources
    }

    /// Says where the files that were built may not be those that Flux would get.
    pub(super) fn problems(&self, repository: &Repository<'_>) -> Vec<Problem> {
        let doubt = self.home.as_ref().and_then(|home| home.doubt.as_ref());
        let mut problems: Vec<_> = doubt.map(Failure::warning).into_iter().collect();
        for object in &self.objects {
            let source = SourceName {
                kind: object.text(&["kind"]).unwrap_or_default(),
                name: object.name().unwrap_or_default(),
                namespace: namespace_of(object),
            };
            for (key, effect) in UNSUPPORTED_KEYS {
                let field = Field::of(object).get("spec").get(key);
                let is_set = !field.is_empty() && field.value.as_str() != Some("");
                if is_set && self.is_local(&source, repository) {
                    let failure = field.error(format!("`spec.{key}` is not supported"));
                    problems.push(failure.within(&object.label()).help(effect).error());
                }
            }
        }
        problems
    }

    pub(super) fn layout_for(
        &self,
        kustomization: &Manifest,
        repository: &Repository<'_>,
    ) -> Outcome<Rc<Layout>> {
        let reference = Field::of(kustomization).get("spec").get("sourceRef");
        if reference.is_absent() {
            return repository.whole();
        }
        let source = SourceName::read(&reference, kustomization)?;
        let layout = match &*source.kind {
            artifacts::KIND => self.artifact(&source, repository),
            _ => self.layout(&source, repository),
        };
        layout.map_err(|failure| reference.get("name").blame(failure))
    }

    fn object(&self, source: &SourceName) -> Option<&Manifest> {
        self.objects.iter().find(|object| {
            object.is("source.", &source.kind)
                && object.name().as_ref() == Some(&source.name)
                && namespace_of(object) == source.namespace
        })
    }

    pub(super) fn address(&self, source: &SourceName) -> Option<String> {
        let url = match self.object(source) {
            Some(object) => object.text(&["spec", "url"])?,
            None if &*source.name == FLUX_SYSTEM => self
                .objects
                .iter()
                .find_map(|object| object.text(&["spec", "sync", "url"]))?,
            None => return None,
        };
        Some(home::comparable_address(&url))
    }

    /// Returns whether `--local-source` or a remote of the checkout says that it is this repository.
    pub(super) fn is_vouched_for(&self, source: &SourceName, repository: &Repository<'_>) -> bool {
        let address = self.address(source);
        let is_its_address = |remote: &String| Some(home::comparable_address(remote)) == address;
        repository
            .local_sources
            .iter()
            .any(|name| **name == *source.name)
            || repository.remotes.iter().any(is_its_address)
    }

    fn is_local(&self, source: &SourceName, repository: &Repository<'_>) -> bool {
        let home = self.home.as_ref().map(|home| &home.source);
        if self.is_vouched_for(source, repository) || home == Some(source) {
            return true;
        }
        let bootstrap = SourceName::bootstrap(&source.kind);
        let home = home.unwrap_or(&bootstrap);
        match (self.address(source), self.address(home)) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => {
                source.kind == home.kind
                    && (source.name == home.name || &*source.name == FLUX_SYSTEM)
            }
        }
    }

    fn layout(&self, source: &SourceName, repository: &Repository<'_>) -> Outcome<Rc<Layout>> {
        if !self.is_local(source, repository) {
            let failure = Failure::new(format!(
                "its source, {}, is not in this folder",
                source.label()
            ));
            return Err(failure.help(format!(
                "Caisson fetches no source; if it is this repository, pass `--local-source {}`",
                source.name
            )));
        }
        repository.layout(&self.filter_of(source)?)
    }

    fn filter_of(&self, source: &SourceName) -> Outcome<Filter> {
        let Some(object) = self.object(source) else {
            return Ok(Filter::default());
        };
        let folders = Field::of(object)
            .get("spec")
            .get("sparseCheckout")
            .texts()?;
        Ok(Filter {
            ignore: object
                .text(&["spec", "ignore"])
                .unwrap_or_default()
                .to_string(),
            sparse_folders: folders
                .iter()
                .map(|folder| paths::from_root(folder))
                .collect(),
        })
    }

    fn artifact(&self, wanted: &SourceName, repository: &Repository<'_>) -> Outcome<Rc<Layout>> {
        let is_near = |object: &&Manifest| {
            artifacts::is_generator(object) && namespace_of(object) == wanted.namespace
        };
        for generator in self.objects.iter().filter(is_near) {
            let is_wanted =
                |artifact: &Field| artifact.get("name").value.as_str() == Some(&wanted.name);
            if let Some(artifact) = artifacts::list(generator).into_iter().find(is_wanted) {
                return self.assemble(generator, &artifact, repository);
            }
        }
        if repository
            .local_sources
            .iter()
            .any(|name| **name == *wanted.name)
        {
            return repository.whole();
        }
        let failure = Failure::new(format!(
            "its source, {}, is not in this folder",
            wanted.label()
        ));
        Err(failure
            .help("add the path of the ArtifactGenerator that makes it, or of its Kustomization"))
    }

    fn assemble(
        &self,
        generator: &Manifest,
        artifact: &Field,
        repository: &Repository<'_>,
    ) -> Outcome<Rc<Layout>> {
        let references = Field::of(generator).get("spec").get("sources").items()?;
        let (mut copies, mut recipe) = (Vec::new(), json::write(&artifact.value, Form::Plain));
        for (alias, copy) in artifacts::copies(artifact)? {
            let has_alias =
                |reference: &&Field| reference.get("alias").value.as_str() == Some(&alias);
            let Some(reference) = references.iter().find(has_alias) else {
                return Err(copy
                    .get("from")
                    .error(format!("no source has the alias `{alias}`")));
            };
            let source = SourceName::read(reference, generator)?;
            recipe = format!("{recipe} {:?}", self.filter_of(&source)?);
            copies.push((self.layout(&source, repository)?, copy));
        }
        repository.remembered(recipe, || artifacts::assemble(&copies))
    }
}

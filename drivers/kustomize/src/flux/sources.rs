//! Telling the sources that are this repository from those that are somewhere else.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_common::data::json::{self, Form};
use caisson_common::data::{Failure, Outcome, Text};
use caisson_common::flux::manifest::{self, Manifest};

use super::artifacts;
use super::repository::Repository;
use crate::field::Field;
use crate::paths;
use crate::view::Layout;

/// Flux gives this name to the source that it is bootstrapped from, and to its own namespace.
pub(super) const FLUX_SYSTEM: &str = "flux-system";
const GIT: &str = "GitRepository";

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
struct SourceName {
    kind: Text,
    name: Text,
    namespace: Text,
}

impl SourceName {
    fn read(reference: &Field, owner: &Manifest) -> Outcome<Self> {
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

    fn label(&self) -> String {
        manifest::label(&self.kind, Some(&self.namespace), &self.name)
    }
}

#[derive(Default)]
pub(super) struct Sources {
    objects: Vec<Manifest>,
    /// The source that the Kustomizations to start from show to be this repository.
    home: Option<SourceName>,
}

impl Sources {
    /// Of two objects with one name, the first counts.
    pub(super) fn new(
        objects: Vec<Manifest>,
        starts: &[&Manifest],
        repository: &Repository<'_>,
    ) -> Self {
        let layout = repository.layout("").unwrap_or_default();
        let mut votes: BTreeMap<SourceName, usize> = BTreeMap::new();
        for start in starts {
            let Ok(source) =
                SourceName::read(&Field::of(start).get("spec").get("sourceRef"), start)
            else {
                continue;
            };
            let folder = paths::from_root(&start.text(&["spec", "path"]).unwrap_or_default());
            // Every source has a top folder, so that says little.
            if folder.is_empty() && &*source.kind == GIT {
                votes.entry(source).or_default();
            } else if !folder.is_empty()
                && layout.has_folder(&folder)
                && &*source.kind != artifacts::KIND
            {
                *votes.entry(source).or_default() += 1;
            }
        }
        let rank = |(source, votes): &(SourceName, usize)| {
            (&*source.name == FLUX_SYSTEM, *votes, &*source.kind == GIT)
        };
        let home = votes.into_iter().max_by_key(rank).map(|(source, _)| source);
        Self { objects, home }
    }

    pub(super) fn layout_for(
        &self,
        kustomization: &Manifest,
        repository: &Repository<'_>,
    ) -> Outcome<Rc<Layout>> {
        let reference = Field::of(kustomization).get("spec").get("sourceRef");
        if reference.is_absent() {
            return repository.layout("");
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

    /// Returns the address in a form that is the same for SSH and HTTPS.
    fn address(&self, source: &SourceName) -> Option<String> {
        let url = match self.object(source) {
            Some(object) => object.text(&["spec", "url"])?,
            None if &*source.name == FLUX_SYSTEM => self
                .objects
                .iter()
                .find_map(|object| object.text(&["spec", "sync", "url"]))?,
            None => return None,
        };
        let rest = url.split_once("://").map_or(&*url, |parts| parts.1);
        let rest = rest.rsplit_once('@').map_or(rest, |parts| parts.1);
        let rest = rest.trim_end_matches('/').trim_end_matches(".git");
        Some(rest.replace(':', "/").to_lowercase())
    }

    fn is_local(&self, source: &SourceName, repository: &Repository<'_>) -> bool {
        if repository
            .local_sources
            .iter()
            .any(|name| **name == *source.name)
            || self.home.as_ref() == Some(source)
        {
            return true;
        }
        let bootstrap = SourceName {
            kind: source.kind.clone(),
            name: FLUX_SYSTEM.into(),
            namespace: FLUX_SYSTEM.into(),
        };
        let home = self.home.as_ref().unwrap_or(&bootstrap);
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
        repository.layout(&self.ignore_of(source))
    }

    fn ignore_of(&self, source: &SourceName) -> Text {
        let ignore = self
            .object(source)
            .and_then(|object| object.text(&["spec", "ignore"]));
        ignore.unwrap_or_default()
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
            return repository.layout("");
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
            recipe.push_str(&self.ignore_of(&source));
            copies.push((self.layout(&source, repository)?, copy));
        }
        repository.remembered(recipe, || artifacts::assemble(&copies))
    }
}

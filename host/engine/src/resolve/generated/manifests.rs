//! Finds the files that `manifests` names, and has the `kustomize` component read and patch them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use caisson_model::file_query::FileQuery;
use caisson_model::rendering::manifests::{
    KustomizeRequest, ManifestSource, Manifests, ManifestsRequest, Unreadable,
};
use caisson_model::rendering::{File, Job, RenderedObject, Renderer, Reply};
use caisson_model::text::decode;
use caisson_model::{Diagnostic, SourceFile};

use super::Generation;
use super::nodes::Contents;
use super::objects::{Draft, Places};
use crate::inputs::{InputError, Inputs};
use crate::resolve::encrypted_files::companion;
use crate::resolve::unresolved::ResolveResult;
use crate::stack::files::{is_manifest, unreadable};
use crate::stack::paths::{is_inside, join_path};

const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// What the component has been given so far.
#[derive(Default)]
struct Supplied {
    files: Vec<File>,
    unreadable: BTreeMap<String, Unreadable>,
    /// These are the texts of the files, for the places of mistakes.
    places: Places,
}

impl Generation<'_, '_> {
    pub(super) async fn contents_of_manifests(&self) -> ResolveResult<Contents> {
        let mut supplied = Supplied::default();
        let sources = self.manifest_sources(&mut supplied)?;
        let discovery = self.discovery().await?;
        let namespace = self.namespace(discovery.as_deref());

        let mut drafts = Vec::new();
        for (object, patches) in self
            .read_and_patch(sources, &namespace, &mut supplied)
            .await?
        {
            let span = supplied.places.of(&object);
            drafts.push(Draft {
                object,
                patches,
                span,
                is_from_crds: false,
            });
        }
        Ok(Contents {
            objects: self.place_objects(drafts, &namespace, discovery.as_deref())?,
            release: None,
            hooks: Vec::new(),
        })
    }

    /// Returns each object that is left, with the positions of the patches that matched it.
    pub(super) async fn patch_objects(
        &self,
        objects: Vec<RenderedObject>,
        namespace: &str,
    ) -> ResolveResult<Vec<(RenderedObject, Vec<usize>)>> {
        // A chart with no patches does not load the second component.
        if self.settings.patches.is_empty() {
            return Ok(objects
                .into_iter()
                .map(|object| (object, Vec::new()))
                .collect());
        }
        let sources = objects.into_iter().map(ManifestSource::Object).collect();
        self.read_and_patch(sources, namespace, &mut Supplied::default())
            .await
    }

    async fn read_and_patch(
        &self,
        sources: Vec<ManifestSource>,
        namespace: &str,
        supplied: &mut Supplied,
    ) -> ResolveResult<Vec<(RenderedObject, Vec<usize>)>> {
        let patches = self.settings.patches.iter();
        let patches: Vec<_> = patches.map(|patch| patch.fields.clone()).collect();
        loop {
            let request = KustomizeRequest::Manifests(ManifestsRequest {
                sources: sources.clone(),
                patches: patches.clone(),
                default_namespace: Some(namespace.to_owned()),
                unreadable: supplied.unreadable.clone(),
            });
            let job = Job::new(Renderer::Kustomize, &request, supplied.files.clone());
            match self.call_renderer::<Manifests, String>(job).await? {
                Reply::Done(manifests) => return self.judge_patches(manifests),
                Reply::Failed(problems) => {
                    return Err(self
                        .walk
                        .fail_with_all(self.task.node, self.diagnostics(problems)));
                }
                Reply::Needs(paths) => {
                    for path in paths {
                        if let Err(error) = self.supply(&path, supplied) {
                            let reason = self.why_unreadable(&path, error);
                            supplied.unreadable.insert(path, reason);
                        }
                    }
                }
            }
        }
    }

    fn judge_patches(
        &self,
        manifests: Manifests,
    ) -> ResolveResult<Vec<(RenderedObject, Vec<usize>)>> {
        let span_of = |position: usize| Some(self.settings.patches.get(position)?.span.clone());
        for warning in self.diagnostics(manifests.warnings) {
            self.warn(warning);
        }
        let mut mistakes = Vec::new();
        for (position, problem) in manifests.failed_patches {
            let mut mistake = Diagnostic::from(problem);
            mistake.span = span_of(position);
            mistakes.push(mistake);
        }
        self.walk.fail_on_any(self.task.node, mistakes)?;
        for position in manifests.unmatched_patches {
            let message = format!("this patch matches no object of `{}`", self.scope.address);
            let mut warning = Diagnostic::warning(message).help("check its `target`");
            warning.span = span_of(position);
            self.warn(warning);
        }
        Ok(manifests.objects)
    }

    /// Expands the entries of `manifests`, and reads each file once however many entries name it.
    fn manifest_sources(&self, supplied: &mut Supplied) -> ResolveResult<Vec<ManifestSource>> {
        let (mut sources, mut mistakes) = (Vec::new(), Vec::new());
        let mut seen = HashSet::new();
        for (written, span) in &self.settings.manifests {
            let found = self.sources_of_entry(written).unwrap_or_else(|error| {
                mistakes.push(error.at(span.clone()));
                Vec::new()
            });
            for source in found {
                if let ManifestSource::File(path) = &source {
                    if !seen.insert(path.clone()) {
                        continue;
                    }
                    if let Err(error) = self.supply(path, supplied) {
                        mistakes.push(unreadable(path, &error).at(span.clone()));
                    } else if supplied.places.is_blank(path) {
                        // It is more likely cut short than meant, and would read as "delete it all".
                        let error = Diagnostic::error(format!("`{path}` is empty"));
                        let help = "remove the file, or put a comment in it if that is meant";
                        mistakes.push(error.at(span.clone()).help(help));
                    }
                }
                sources.push(source);
            }
        }
        self.walk.fail_on_any(self.task.node, mistakes)?;
        Ok(sources)
    }

    fn sources_of_entry(&self, written: &str) -> Result<Vec<ManifestSource>, Diagnostic> {
        if written.contains("://") {
            let mut error = Diagnostic::error("`manifests` takes no URLs")
                .help("download the file, and commit it");
            error.conceal = written.contains(['@', '?']);
            return Err(error);
        }
        let path = join_path(&self.stack().folder, written);
        let within = self.generator.within.as_deref();
        if within.is_some_and(|folder| !is_inside(&path, folder)) {
            let message = format!("`{written}` is outside the folder of this nested stack");
            return Err(Diagnostic::error(message).help("move it inside"));
        }
        if is_kustomization(&path) {
            return Ok(vec![ManifestSource::Kustomization(join_path(&path, ".."))]);
        }

        let mut files = match self.walk.session.project.inputs.list(&path, within) {
            Ok(None) => return Ok(vec![ManifestSource::File(path)]),
            Ok(Some(files)) => {
                if KUSTOMIZATION_FILES
                    .iter()
                    .any(|name| files.contains(&join_path(&path, name)))
                {
                    return Ok(vec![ManifestSource::Kustomization(path)]);
                }
                let is_hidden =
                    |file: &str| file.strip_prefix(&path).unwrap_or(file).contains("/.");
                files.into_iter().filter(|file| !is_hidden(file)).collect()
            }
            Err(InputError::NotFound) if written.contains(['*', '?', '[', '{']) => {
                self.files_matching(written)?
            }
            Err(error) => return Err(unreadable(&path, &error)),
        };
        if let Some(file) = files.iter().find(|file| is_kustomization(file)) {
            let message = format!("`{written}` takes in the kustomization `{file}`");
            return Err(Diagnostic::error(message)
                .help("name a kustomization's folder by itself, so that it is built"));
        }
        files.retain(|file| is_manifest(file));
        // Otherwise a slip in a glob would read as "delete everything".
        if files.is_empty() {
            let message = format!("`{written}` has no manifests");
            return Err(
                Diagnostic::error(message).help("their names must end in .yaml, .yml or .json")
            );
        }
        Ok(files.into_iter().map(ManifestSource::File).collect())
    }

    fn files_matching(&self, pattern: &str) -> Result<Vec<String>, Diagnostic> {
        let (inputs, folder) = (&self.walk.session.project.inputs, &self.stack().folder);
        let answer = inputs.answer(folder, FileQuery::Matches(&join_path(".", pattern)));
        let found = answer.map_err(|reason| {
            Diagnostic::error(format!("cannot look for `{pattern}`: {reason}"))
        })?;
        let mut files: Vec<_> = found.iter().map(|file| join_path(folder, file)).collect();
        files.sort();
        Ok(files)
    }

    /// Adds a file to what the component is given, with its plain form if SOPS has encrypted it.
    fn supply(&self, path: &str, supplied: &mut Supplied) -> Result<(), InputError> {
        let project = &self.walk.session.project;
        let bytes = project
            .inputs
            .read(path, self.generator.within.as_deref())?;
        if let Ok(text) = decode(bytes.clone()) {
            let source = Arc::new(SourceFile {
                name: path.to_owned(),
                text,
            });
            if let Some(companion) = companion(project, self.stack(), &source) {
                supplied.files.push(File {
                    path: companion.name,
                    bytes: companion.text.into_bytes().into(),
                });
            }
            supplied.places.add(source);
        }
        supplied.files.push(File {
            path: path.to_owned(),
            bytes: bytes.into(),
        });
        Ok(())
    }

    /// A kustomization's entry may be a file or a folder, so the component tries it as a file.
    fn why_unreadable(&self, path: &str, error: InputError) -> Unreadable {
        let InputError::Refused(reason) = error else {
            return Unreadable::NoFile;
        };
        let inputs = &self.walk.session.project.inputs;
        if inputs.is_folder(path, self.generator.within.as_deref()) {
            Unreadable::NoFile
        } else {
            Unreadable::Refused(reason)
        }
    }
}

fn is_kustomization(path: &str) -> bool {
    KUSTOMIZATION_FILES.contains(&path.rsplit('/').next().unwrap_or_default())
}

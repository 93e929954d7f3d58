//! The component's side for Flux repositories.

use std::collections::BTreeSet;
use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_model::values::{EvaluatorError, Problem};

use super::bindings::exports::caisson::values::flux as wit;
use super::{Values, convert};

#[derive(Debug, Clone)]
pub struct ManifestFile {
    pub file: Arc<SourceFile>,
    /// The absolute path with `/` between its parts, to match against a Kustomization's
    /// `spec.path`. A stream has none.
    pub location: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct RenderRequest {
    pub manifests: Vec<ManifestFile>,
    /// Manifests that references and `kustomization` may name, but that are not rendered.
    pub provided: Vec<Arc<SourceFile>>,
    /// `NAME` or `NAMESPACE/NAME` of the Kustomization whose `postBuild` applies to every manifest.
    pub kustomization: Option<String>,
    pub strict: bool,
    pub show_secrets: bool,
}

impl RenderRequest {
    fn into_wit(self) -> wit::RenderRequest {
        let mut manifests = Vec::new();
        for manifest in self.manifests {
            manifests.push(wit::ManifestFile {
                file: convert::file(&manifest.file),
                location: manifest.location,
            });
        }
        wit::RenderRequest {
            manifests,
            provided: self
                .provided
                .iter()
                .map(|file| convert::file(file))
                .collect(),
            kustomization: self.kustomization,
            strict: self.strict,
            show_secrets: self.show_secrets,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey {
    /// This is `ConfigMap` or `Secret`.
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

/// Supplies the ConfigMaps and Secrets that the manifests name but do not hold. Each is asked for
/// once.
pub trait ObjectProvider {
    /// Returns the object's manifest.
    fn lookup(&mut self, key: &ObjectKey) -> Option<Arc<SourceFile>>;
}

/// The provider for manifests that must stand alone.
pub struct NoObjects;

impl ObjectProvider for NoObjects {
    fn lookup(&mut self, _: &ObjectKey) -> Option<Arc<SourceFile>> {
        None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

/// What was found, and the objects that are not broken.
#[non_exhaustive]
pub struct Rendering<'a> {
    pub problems: Vec<Problem>,
    /// This counts the values texts that were parsed, rather than found in the cache.
    pub parsed: u32,
    values: &'a mut Values,
}

impl Rendering<'_> {
    /// The objects come in the order in which they were read.
    pub fn next_object(&mut self, format: Format) -> Result<Option<String>, EvaluatorError> {
        let format = if format == Format::Json {
            wit::Format::Json
        } else {
            wit::Format::Yaml
        };
        self.values.call(|exports, store| {
            exports
                .caisson_values_flux()
                .call_next_object(store, format)
        })
    }
}

impl Values {
    /// Resolves each Kustomization's `postBuild` and each HelmRelease's `valuesFrom`.
    pub fn render(
        &mut self,
        request: RenderRequest,
        provider: &mut dyn ObjectProvider,
    ) -> Result<Rendering<'_>, EvaluatorError> {
        let mut request = request.into_wit();
        let (mut asked, mut parsed) = (BTreeSet::new(), 0);
        loop {
            // An object that is supplied may name further ones, so this repeats until none is new.
            let rendering = self.call(|exports, store| {
                exports.caisson_values_flux().call_render(store, &request)
            })?;
            parsed += rendering.parsed;
            let mut found = Vec::new();
            for missing in rendering.missing {
                let key = ObjectKey {
                    kind: missing.kind,
                    namespace: missing.namespace,
                    name: missing.name,
                };
                if asked.insert(key.clone()) {
                    found.extend(provider.lookup(&key));
                }
            }
            if found.is_empty() {
                let problems = rendering
                    .problems
                    .into_iter()
                    .map(convert::problem)
                    .collect();
                return Ok(Rendering {
                    problems,
                    parsed,
                    values: self,
                });
            }
            request
                .provided
                .extend(found.iter().map(|file| convert::file(file)));
        }
    }

    /// Expands `${...}` in plain text, as `flux envsubst` does.
    pub fn substitute(
        &mut self,
        input: &SourceFile,
        variables: &[(String, String)],
        strict: bool,
    ) -> Result<Result<String, Problem>, EvaluatorError> {
        let input = convert::file(input);
        let done = self.call(|exports, store| {
            exports
                .caisson_values_flux()
                .call_substitute(store, &input, variables, strict)
        })?;
        Ok(done.map_err(convert::problem))
    }

    /// Writes a YAML document that Helm and Kubernetes read back as the same data.
    pub fn to_yaml(&mut self, json: &serde_json::Value) -> Result<String, EvaluatorError> {
        self.call(|exports, store| {
            exports
                .caisson_values_flux()
                .call_to_yaml(store, &json.to_string())
        })?
        .map_err(EvaluatorError)
    }
}

//! Gives each rendered object its namespace, its key and its resource keys.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use caisson_model::rendering::RenderedObject;
use caisson_model::{Diagnostic, FieldPath, Map, Segment, SourceFile, Span, Value};

use super::Generation;
use super::cluster::Discovery;
use super::kinds::{DEFINITION, Definition, Kind, NAMESPACE, annotation, text_at, value_at};
use crate::resolve::unresolved::ResolveResult;

/// An exported manifest has these, but they are the server's to set.
const SERVER_METADATA: [&str; 7] = [
    "creationTimestamp",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// This stands for the file of the Namespace that `createNamespace` adds.
const CREATED_NAMESPACE: &str = "createNamespace";

/// An object as it was rendered and patched.
pub(super) struct Draft {
    pub object: RenderedObject,
    /// The positions of the patches that matched it.
    pub patches: Vec<usize>,
    pub span: Option<Span>,
    pub is_from_crds: bool,
}

pub(super) struct PlacedObject {
    pub key: ObjectKey,
    pub manifest: Value,
    /// Keys such as `protected`, as a resource's block would have them.
    pub resource_keys: Map,
    pub span: Option<Span>,
    /// It is from a chart's `crds/`, which go in before its hooks run.
    pub is_from_crds: bool,
}

/// This is the key in an object's address, and is spelt as its id is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ObjectKey {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub name: String,
}

/// Finds where an object starts in its file.
#[derive(Default)]
pub(super) struct Places(HashMap<String, (Arc<SourceFile>, Vec<u32>)>);

impl Generation<'_, '_> {
    /// An object that comes twice, with the same content, counts once.
    pub(super) fn place_objects(
        &self,
        mut drafts: Vec<Draft>,
        namespace: &str,
        discovery: Option<&Discovery>,
    ) -> ResolveResult<Vec<PlacedObject>> {
        if self.settings.creates_namespace
            && !drafts.iter().any(|draft| is_namespace(draft, namespace))
        {
            drafts.insert(0, namespace_draft(namespace));
        }
        let definitions = self.definitions_with(drafts.iter().map(|draft| &draft.object.manifest));
        let (mut objects, mut mistakes) = (Vec::<PlacedObject>::new(), Vec::new());
        let mut first_sources = HashMap::new();
        for mut draft in drafts {
            let manifest = &mut draft.object.manifest;
            self.settle_namespace(manifest, namespace, &definitions, discovery)?;
            if self.settings.forces_conflicts {
                manifest.set(&FieldPath::key("forceConflicts").0, Value::Bool(true));
            }
            let source = &draft.object.source;
            let key = ObjectKey::of(manifest).map_err(|fault| {
                let message = format!(
                    "an object of `{}`, from `{source}`, {fault}",
                    self.scope.address
                );
                Diagnostic::error(message).help(
                    "each object needs a plain `metadata.name`, which its address is made from",
                )
            });
            let mut mistake = match key {
                Ok(key) => match first_sources.get(&key) {
                    None => {
                        first_sources.insert(key.clone(), (objects.len(), source.clone()));
                        objects.push(self.placed(key, draft));
                        continue;
                    }
                    Some((index, _)) if objects[*index].manifest.same_data(manifest) => continue,
                    Some((_, first)) => {
                        let message = format!("`{key}` comes from both `{first}` and `{source}`");
                        Diagnostic::error(message).help("keep one of them")
                    }
                },
                Err(mistake) => mistake,
            };
            mistake.span = draft.span;
            mistakes.push(mistake);
        }
        self.walk.fail_on_any(self.task.node, mistakes)?;
        Ok(objects)
    }

    /// Returns the kinds that the stack's dependencies define, and those that these manifests do.
    pub(super) fn definitions_with<'m>(
        &self,
        manifests: impl Iterator<Item = &'m Value>,
    ) -> HashMap<Kind, bool> {
        let mut has_namespaces = HashMap::new();
        let declared = self.declared.definitions.iter().cloned();
        for definition in declared.chain(manifests.filter_map(Definition::of)) {
            has_namespaces.insert(definition.kind, definition.has_namespaces);
        }
        has_namespaces
    }

    /// Fills in or removes the namespace as kubectl does, and drops what is the server's to set.
    pub(super) fn settle_namespace(
        &self,
        manifest: &mut Value,
        default: &str,
        definitions: &HashMap<Kind, bool>,
        discovery: Option<&Discovery>,
    ) -> ResolveResult<()> {
        drop_server_fields(manifest);
        let Some(kind) = Kind::of(manifest) else {
            return Ok(());
        };
        let is_given = text_at(manifest, &["metadata", "namespace"]).is_some();
        let known = definitions.get(&kind).copied();
        let known = known
            .or_else(|| discovery?.has_namespaces(&kind))
            .or(kind.has_namespaces());
        let has_namespaces = match known {
            Some(known) => known,
            // An operator that the apply installs may define the kind once it runs.
            None if !is_given
                && discovery.is_some()
                && let Some(dependency) = self.changing_dependency() =>
            {
                return Err(self.defer(format!(
                    "the cluster does not serve `{kind}` before `{dependency}` is applied"
                )));
            }
            // A wrong guess is harmless. No cluster would take the object now, and once one does,
            // the record moves to its right address.
            None => is_given || !kind.name.starts_with("Cluster"),
        };
        let path = metadata_path("namespace");
        if !has_namespaces {
            manifest.remove(&path.0);
        } else if !is_given {
            manifest.set(&path.0, default.into());
        }
        Ok(())
    }

    fn placed(&self, key: ObjectKey, draft: Draft) -> PlacedObject {
        let manifest = draft.object.manifest;
        let mut resource_keys = Map::new();
        let is_chart = self.generator.chart.is_some();
        let policy = annotation(&manifest, "helm.sh/resource-policy").unwrap_or_default();
        // Helm never deletes what came from `crds/`, since every object of that kind would go too.
        if draft.is_from_crds || (is_chart && policy.trim().eq_ignore_ascii_case("keep")) {
            resource_keys.insert("deletionPolicy", "retain".into());
            // Otherwise what one install has left would stand in the way of the next.
            if key.kind.is_any(&[DEFINITION]) {
                resource_keys.insert("adopt", Value::Bool(true));
            }
        }
        // As in Helm, the namespace may be there already, and others may come to live in it.
        if draft.object.source == CREATED_NAMESPACE {
            resource_keys.insert("deletionPolicy", "retain".into());
            resource_keys.insert("adopt", Value::Bool(true));
        }
        // The cluster deletes such a Job once it has finished.
        if key.kind.is_any(&["Job"])
            && matches!(
                value_at(&manifest, &["spec", "ttlSecondsAfterFinished"]),
                Some(Value::Number(_))
            )
        {
            resource_keys.insert("once", Value::Bool(true));
        }
        for patch in draft
            .patches
            .iter()
            .filter_map(|position| self.settings.patches.get(*position))
        {
            for (name, value) in patch.resource_keys.iter() {
                match (resource_keys.get_mut(name), value) {
                    (_, Value::Null) => {}
                    (Some(Value::List(paths)), Value::List(more)) => paths.extend_from_slice(more),
                    _ => resource_keys.insert(name, value.clone()),
                }
            }
        }
        PlacedObject {
            key,
            manifest,
            resource_keys,
            span: draft.span,
            is_from_crds: draft.is_from_crds,
        }
    }
}

fn metadata_path(key: &str) -> FieldPath {
    FieldPath::key("metadata").join(Segment::Key(key.to_owned()))
}

/// A template also leaves a key such as `annotations:` with no value, which means nothing.
fn drop_server_fields(manifest: &mut Value) {
    manifest.remove(&FieldPath::key("status").0);
    if let Some(Value::Map(metadata)) = manifest.get_mut(&FieldPath::key("metadata").0) {
        let mut dropped = Vec::new();
        for (key, value) in metadata.iter() {
            if *value == Value::Null || SERVER_METADATA.contains(&key) {
                dropped.push(key.to_owned());
            }
        }
        for key in dropped {
            metadata.remove(&key);
        }
    }
}

fn is_namespace(draft: &Draft, name: &str) -> bool {
    let key = ObjectKey::of(&draft.object.manifest);
    key.is_ok_and(|key| key.kind.is_any(&[NAMESPACE]) && key.name == name)
}

fn namespace_draft(name: &str) -> Draft {
    let manifest =
        serde_json::json!({ "apiVersion": "v1", "kind": NAMESPACE, "metadata": { "name": name } });
    Draft {
        object: RenderedObject {
            manifest: manifest.into(),
            source: CREATED_NAMESPACE.to_owned(),
            line: None,
        },
        patches: Vec::new(),
        span: None,
        is_from_crds: false,
    }
}

impl ObjectKey {
    /// The error completes a sentence about the object.
    fn of(manifest: &Value) -> Result<Self, &'static str> {
        let parts: [&[&str]; 4] = [
            &["apiVersion"],
            &["kind"],
            &["metadata", "name"],
            &["metadata", "namespace"],
        ];
        if parts
            .iter()
            .any(|keys| value_at(manifest, keys).is_some_and(Value::has_secret))
        {
            return Err("has a name that is made from a secret");
        }
        Ok(Self {
            kind: Kind::of(manifest).ok_or("has no kind")?,
            namespace: text_at(manifest, &["metadata", "namespace"]).map(str::to_owned),
            name: text_at(manifest, &["metadata", "name"])
                .ok_or("has no name, or one that is not text")?
                .to_owned(),
        })
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{}/{namespace}/{}", self.kind, self.name),
            None => write!(formatter, "{}/{}", self.kind, self.name),
        }
    }
}

impl Places {
    pub(super) fn add(&mut self, file: Arc<SourceFile>) {
        let mut line_starts = vec![0];
        line_starts.extend(file.text.match_indices('\n').map(|(at, _)| at as u32 + 1));
        self.0.insert(file.name.clone(), (file, line_starts));
    }

    pub(super) fn is_blank(&self, path: &str) -> bool {
        self.0
            .get(path)
            .is_some_and(|(file, _)| file.text.trim().is_empty())
    }

    /// Returns the object's first line. Where that could show a Secret's entries, it returns none.
    pub(super) fn of(&self, object: &RenderedObject) -> Option<Span> {
        let (file, line_starts) = self.0.get(&object.source)?;
        let start = *line_starts.get(object.line?.checked_sub(1)? as usize)?;
        let line = file.text[start as usize..].lines().next()?;
        let is_secret = text_at(&object.manifest, &["kind"]) == Some("Secret");
        if (is_secret && !line.starts_with("apiVersion"))
            || (line.contains('{') && line.contains("Secret"))
        {
            return None;
        }
        Some(Span {
            file: file.clone(),
            range: start..start + line.len() as u32,
        })
    }
}

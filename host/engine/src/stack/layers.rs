//! The keys that say where a stack's values and substitution variables come from.

use caisson_model::Diagnostic;
use caisson_model::values::Placement;
use caisson_syntax::{Entry, Node};

use super::files::unreadable;
use super::keys;
use super::loader::Loader;
use super::mistakes::misspells;
use super::model::{LayerBlock, ReferenceBlock};
use super::names::variable_name;
use crate::inputs::InputError;

const OBJECT_KINDS: [&str; 2] = ["ConfigMap", "Secret"];
/// The keys of a `valuesFrom` entry that only an object has.
const OBJECT_KEYS: [&str; 4] = ["kind", "name", "namespace", "valuesKey"];
const FORMS_OF_ENTRY: &str = "write `{ file: PATH }` or `{ kind: ConfigMap, name: NAME }`";

/// An entry of `valuesFrom` whose shape has been checked, and whose file has not been read.
enum DeclaredLayer<'a> {
    File(DeclaredFile<'a>),
    Object(LayerBlock),
}

struct DeclaredFile<'a> {
    written_path: &'a str,
    node: &'a Node,
    is_optional: bool,
    placement: Placement,
}

impl Loader<'_> {
    /// Returns the `valuesFrom` and then the `values` of a stack or an environment.
    pub(super) fn layers(&mut self, map: &Node) -> Vec<LayerBlock> {
        let mut layers = self.layers_from(map);
        if let Some(values) = self.filled_map(map, "values") {
            layers.push(LayerBlock::Inline(values));
        }
        layers
    }

    /// Returns the `valuesFrom` alone.
    pub(super) fn layers_from(&mut self, map: &Node) -> Vec<LayerBlock> {
        let mut layers = Vec::new();
        for item in self.mistakes.list(map.get("valuesFrom"), "`valuesFrom`") {
            match self.declared_layer(item) {
                Some(DeclaredLayer::Object(layer)) => layers.push(layer),
                Some(DeclaredLayer::File(file)) => match self.read_layer(file) {
                    Ok(layer) => layers.extend(layer),
                    Err(error) => self.mistakes.add(error),
                },
                None => {}
            }
        }
        layers
    }

    /// Checks the same keys, but reads no file. This is for an environment that was not chosen.
    pub(super) fn check_layers(&mut self, map: &Node) {
        for item in self.mistakes.list(map.get("valuesFrom"), "`valuesFrom`") {
            self.declared_layer(item);
        }
        self.filled_map(map, "values");
    }

    fn declared_layer<'n>(&mut self, item: &'n Node) -> Option<DeclaredLayer<'n>> {
        if item.entries().is_none() {
            let message = "an entry of `valuesFrom` must be a map";
            self.mistakes.error(item, message, FORMS_OF_ENTRY);
            return None;
        }
        self.mistakes
            .check_keys(item, "an entry of `valuesFrom`", keys::VALUES_FROM);
        let placement = self.placement(item);
        let object_key = OBJECT_KEYS.into_iter().find(|key| item.get(key).is_some());
        let message = match (item.get("file"), object_key) {
            (Some(node), None) => {
                let is_optional = self.mistakes.flag(item, "optional");
                let advice = "write it out; for one file per environment, use `valuesFrom` under \
                              `environments`";
                return Some(DeclaredLayer::File(DeclaredFile {
                    written_path: self.mistakes.literal_with_advice(node, "`file`", advice)?,
                    node,
                    is_optional,
                    placement,
                }));
            }
            (None, Some(_)) => {
                let values_key = self.mistakes.optional_literal(item, "valuesKey");
                return Some(DeclaredLayer::Object(LayerBlock::Object {
                    reference: self.reference(item)?,
                    values_key,
                    placement,
                }));
            }
            (Some(_), Some(key)) => format!("`file` does not go with `{key}`"),
            (None, None) if misspells(item, "file") => return None,
            (None, None) => "this entry names neither a file nor an object".to_owned(),
        };
        self.mistakes.error(item, message, FORMS_OF_ENTRY);
        None
    }

    fn placement(&mut self, item: &Node) -> Placement {
        let placement = Placement {
            target_path: self.mistakes.optional_literal(item, "targetPath"),
            literal: self.mistakes.flag(item, "literal"),
        };
        if placement.literal && item.get("targetPath").is_none() {
            let message = "`literal` needs a `targetPath`";
            let help = "say where the text goes, or remove `literal`";
            self.mistakes.error(item, message, help);
        }
        placement
    }

    /// Returns `None` for an optional file that is absent.
    fn read_layer(&self, declared: DeclaredFile) -> Result<Option<LayerBlock>, Diagnostic> {
        let span = declared.node.span();
        let path = self.path(declared.written_path, declared.node)?;
        match self.read(&path, self.confinement()) {
            Ok(file) => Ok(Some(LayerBlock::File {
                file,
                placement: declared.placement,
                span: Some(span),
            })),
            Err(InputError::NotFound) if declared.is_optional => Ok(None),
            Err(error @ InputError::NotFound) => {
                let help = "the path starts at the file that names it; add `optional: true` if it \
                            may be absent";
                Err(unreadable(&path, &error).at(span).help(help))
            }
            Err(error) => Err(unreadable(&path, &error).at(span)),
        }
    }

    fn reference(&mut self, item: &Node) -> Option<ReferenceBlock> {
        // Every key is checked before any mistake ends the function, so that all are reported.
        let kind = self.object_kind(item);
        self.mistakes
            .required(item, item, "name", "add the object's `metadata.name`");
        let name = self.mistakes.optional_literal(item, "name");
        let namespace = self.mistakes.optional_literal(item, "namespace");
        let optional = self.mistakes.flag(item, "optional");
        Some(ReferenceBlock {
            kind: kind?,
            name: name?,
            namespace,
            optional,
            span: item.span(),
        })
    }

    fn object_kind(&mut self, item: &Node) -> Option<String> {
        let help = "add `kind: ConfigMap` or `kind: Secret`";
        let node = self.mistakes.required(item, item, "kind", help)?;
        let kind = self.mistakes.literal(node, "`kind`")?;
        if !OBJECT_KINDS.contains(&kind) {
            let error = Diagnostic::error(format!("values cannot come from a `{kind}`"))
                .at(node.span())
                .suggest(kind, OBJECT_KINDS);
            self.mistakes.add(error);
            return None;
        }
        Some(kind.to_owned())
    }

    pub(super) fn substitute_from(&mut self, node: Option<&Node>) -> Vec<ReferenceBlock> {
        let mut references = Vec::new();
        for item in self.mistakes.list(node, "`substituteFrom`") {
            let what = "an entry of `substituteFrom`";
            if self.mistakes.check_keys(item, what, keys::SUBSTITUTE_FROM) {
                references.extend(self.reference(item));
            }
        }
        references
    }

    /// Returns the map under `substitute`, if it has any valid entries.
    pub(super) fn substitute(&mut self, node: Option<&Node>) -> Option<Node> {
        let mut entries = Vec::new();
        for Entry { key, value, .. } in self.mistakes.map(node, "`substitute`") {
            if variable_name(key, &mut self.mistakes).is_none() {
                continue;
            }
            // Variables are text, so a bare `1.10` keeps its spelling.
            let value = match value.bare_text() {
                Some(spelling) if !value.is_null() => value.with_text(spelling),
                _ => value.clone(),
            };
            entries.push(Entry::new(key.clone(), value));
        }
        if entries.is_empty() {
            return None;
        }
        Some(node?.with_entries(entries))
    }
}

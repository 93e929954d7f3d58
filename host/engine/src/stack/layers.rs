//! Where a stack's values and variables come from.

use caisson_model::Diagnostic;
use caisson_model::values::Placement;

use super::files::unreadable;
use super::loader::Loader;
use super::mistakes::misspells;
use super::node::{Entry, Kind};
use super::{LayerBlock, Node, ReferenceBlock, keys};
use crate::InputError;

const OBJECT_KINDS: [&str; 2] = ["ConfigMap", "Secret"];

impl Loader<'_> {
    /// The `valuesFrom` and then the `values` of a stack or an environment. Files are read only if
    /// it is `in_use`.
    pub(super) fn layers(&mut self, map: &Node, in_use: bool) -> Vec<LayerBlock> {
        let items = self.mistakes.list(map.get("valuesFrom"), "`valuesFrom`");
        let mut layers: Vec<_> = items
            .iter()
            .filter_map(|item| self.layer(item, in_use))
            .collect();
        layers.extend(self.filled_map(map, "values").map(LayerBlock::Inline));
        layers
    }

    fn layer(&mut self, item: &Node, in_use: bool) -> Option<LayerBlock> {
        const FORMS: &str = "write `{ file: PATH }` or `{ kind: ConfigMap, name: NAME }`";
        if item.entries().is_none() {
            self.mistakes
                .error(item, "an entry of `valuesFrom` must be a map", FORMS);
            return None;
        }
        self.mistakes
            .keys(item, "an entry of `valuesFrom`", keys::VALUES_FROM);
        let placement = Placement {
            target_path: self.mistakes.optional_literal(item, "targetPath"),
            literal: self.mistakes.flag(item, "literal"),
        };
        if placement.literal && item.get("targetPath").is_none() {
            self.mistakes.error(
                item,
                "`literal` needs a `targetPath`",
                "say where the text goes, or remove `literal`",
            );
        }
        let object_key = ["kind", "name", "namespace", "valuesKey"]
            .into_iter()
            .find(|key| item.get(key).is_some());
        match (item.get("file"), object_key) {
            (Some(file), None) => {
                let optional = self.mistakes.flag(item, "optional");
                let written = self.mistakes.literal(file, "`file`").filter(|_| in_use)?;
                return self
                    .file_layer(written, file, optional, placement)
                    .map_err(|e| self.mistakes.add(e))
                    .ok()?;
            }
            (None, Some(_)) => {
                let values_key = self.mistakes.optional_literal(item, "valuesKey");
                return Some(LayerBlock::Object {
                    reference: self.reference(item)?,
                    values_key,
                    placement,
                });
            }
            (Some(_), Some(key)) => {
                self.mistakes
                    .error(item, format!("`file` does not go with `{key}`"), FORMS)
            }
            (None, None) if misspells(item, "file") => {}
            (None, None) => {
                self.mistakes
                    .error(item, "this entry names neither a file nor an object", FORMS)
            }
        }
        None
    }

    fn file_layer(
        &self,
        written: &str,
        node: &Node,
        optional: bool,
        placement: Placement,
    ) -> Result<Option<LayerBlock>, Diagnostic> {
        let path = self.path(written, node)?;
        match self.read(&path, self.confinement()) {
            Ok(file) => Ok(Some(LayerBlock::File {
                file,
                placement,
                span: Some(node.span()),
            })),
            Err(InputError::NotFound) if optional => Ok(None),
            Err(error @ InputError::NotFound) => {
                Err(unreadable(&path, &error).at(node.span()).help(
                    "the path starts at the file that names it; add `optional: true` if it may be \
                     absent",
                ))
            }
            Err(error) => Err(unreadable(&path, &error).at(node.span())),
        }
    }

    fn reference(&mut self, item: &Node) -> Option<ReferenceBlock> {
        let kind = self.mistakes.required(
            item,
            item,
            "kind",
            "add `kind: ConfigMap` or `kind: Secret`",
        );
        let kind = kind.and_then(|node| {
            let kind = self.mistakes.literal(node, "`kind`")?;
            if !OBJECT_KINDS.contains(&kind) {
                let error = Diagnostic::error(format!("values cannot come from a `{kind}`"))
                    .at(node.span());
                self.mistakes.add(error.suggest(kind, OBJECT_KINDS));
                return None;
            }
            Some(kind.to_owned())
        });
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

    pub(super) fn substitute_from(&mut self, node: Option<&Node>) -> Vec<ReferenceBlock> {
        let items = self.mistakes.list(node, "`substituteFrom`");
        let read = |item| {
            let is_map =
                self.mistakes
                    .keys(item, "an entry of `substituteFrom`", keys::SUBSTITUTE_FROM);
            is_map.then(|| self.reference(item))?
        };
        items.iter().filter_map(read).collect()
    }

    /// Variables are text, so a bare `1.10` keeps its spelling.
    pub(super) fn substitute(&mut self, node: Option<&Node>) -> Option<Node> {
        let entries = self.mistakes.map(node, "`substitute`");
        let as_text = |entry: &Entry| {
            self.variable_name(&entry.key)?;
            let spelling = entry.value.bare_text().filter(|_| !entry.value.is_null());
            let text = spelling.map(|text| {
                entry.value.with_kind(Kind::Text {
                    text: text.into(),
                    bare: false,
                })
            });
            Some(Entry {
                key: entry.key.clone(),
                value: text.unwrap_or_else(|| entry.value.clone()),
            })
        };
        let entries: Vec<_> = entries.iter().filter_map(as_text).collect();
        node.filter(|_| !entries.is_empty())
            .map(|node| node.with_kind(Kind::Map(entries.into())))
    }

    pub(super) fn variable_name<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        let name = self.mistakes.literal(node, "a variable's name")?;
        if name.starts_with(|c: char| c.is_ascii_digit())
            || name.contains(|c: char| !c.is_alphanumeric() && c != '_')
        {
            let help = "use only letters, digits and `_`, and do not start with a digit";
            self.mistakes
                .error(node, "this is not a variable's name", help);
            return None;
        }
        (!self.is_reserved(name, node)).then_some(name)
    }
}

//! Reads a module's own folder as if it were a root stack, in order to check or test it.

use std::collections::BTreeMap;

use caisson_model::setup::DriverSource;
use caisson_syntax::Node;

use super::loader::{Loader, ROOT_ONLY};
use super::model::{BlockKind, DriverBlock, Header, Stack, Tree};
use crate::options::Overrides;

impl Loader<'_> {
    /// `drivers` is a map like that key of a root stack.
    pub(super) fn module(mut self, overrides: &Overrides, drivers: Option<&Node>) -> Tree {
        let document = match self.document(".", None) {
            Ok(document) => document,
            Err(error) => return self.unreadable_root(error),
        };
        self.is_module = true;
        let name = self.mistakes.optional_literal(&document, "name");
        let mut stack = Stack::empty(document.file().clone(), ".");
        stack.drivers = self.drivers(drivers);
        self.read_common_keys(&mut stack, &document);

        let mut tree = self.finish(stack, overrides);
        tree.name = Some(name.unwrap_or_else(|| "module".to_owned()));
        let assumed = assumed_drivers(&tree.stacks);
        tree.stacks[0].drivers.extend(assumed);
        tree
    }
}

/// Returns whether a stack file can only be meant for nesting in another.
pub(super) fn is_module_file(document: &Node) -> bool {
    if ROOT_ONLY.iter().any(|(key, _)| document.get(key).is_some()) {
        return false;
    }
    // A module may have a name too. Then only its inputs tell it from a root stack whose author
    // forgot the drivers.
    let has = |key| document.get(key).is_some();
    !has("name") || (has("inputs") && (has("resources") || has("lookups") || has("stacks")))
}

/// Returns a block with no settings for each driver that a type names and that is not declared.
fn assumed_drivers(stacks: &[Stack]) -> Vec<DriverBlock> {
    let mut first_uses = BTreeMap::new();
    for block in stacks.iter().flat_map(|stack| &stack.blocks) {
        let resource = match &block.kind {
            BlockKind::Resource(resource) => resource,
            BlockKind::Stack(nested) if let Some(generator) = &nested.generator => {
                &generator.resource
            }
            _ => continue,
        };
        first_uses
            .entry(&resource.driver)
            .or_insert(&resource.type_span);
    }
    for declared in &stacks[0].drivers {
        first_uses.remove(&declared.header.name);
    }
    let mut drivers = Vec::new();
    for (name, span) in first_uses {
        drivers.push(DriverBlock {
            header: Header {
                name: name.clone(),
                span: span.clone(),
                for_each: None,
                key: None,
                when: None,
            },
            source: Some(DriverSource {
                location: name.clone(),
                sha256: None,
            }),
            body: Node::empty_map(),
            credentials: None,
            read_credentials: None,
            is_assumed: true,
        });
    }
    drivers
}

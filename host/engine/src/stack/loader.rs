//! What is kept while a tree of stacks is read, and the keys that every stack file may have.

use std::collections::HashMap;

use caisson_model::Diagnostic;
use caisson_syntax::Node;

use super::keys;
use super::leading_zeros::LeadingZero;
use super::mistakes::Mistakes;
use super::model::{Block, BlockKind, Stack};
use crate::inputs::Inputs;

/// The keys that only the root may have, each with what a nested stack does instead.
pub(super) const ROOT_ONLY: [(&str, &str); 4] = [
    (
        "drivers",
        "it uses its parent's drivers; declare them in the root stack",
    ),
    (
        "variables",
        "it cannot read the environment; have the parent pass the value in `values`",
    ),
    (
        "environments",
        "declare them in the root stack, and use `${env}` here",
    ),
    ("state", "the whole tree shares the root stack's state"),
];

pub(super) struct Loader<'a> {
    pub inputs: &'a dyn Inputs,
    /// The reasons why packages could not be opened, which have been reported.
    pub package_errors: Vec<Diagnostic>,
    /// Only the `source` of each nested stack is wanted, and no tree.
    pub reads_only_sources: bool,
    pub mistakes: Mistakes,
    /// The outermost stack is a module, so it declares no drivers.
    pub is_module: bool,
    /// The folders of the nested stacks that are being read, outermost first.
    pub open_folders: Vec<String>,
    /// The nested stacks that have been read. The root is put before them at the end, so a stack's
    /// index in the tree is one more than its index here.
    pub nested_stacks: Vec<Stack>,
    /// A folder is read once, however many blocks name it.
    pub loaded_folders: HashMap<String, Result<LoadedFolder, Diagnostic>>,
    /// The deepest level of nesting that has been reached below the stack that is being read.
    pub deepest_level: usize,
    /// This is set once the limit on nesting is passed. Links can make a tree endless in every
    /// branch, so no other branch is tried after that.
    pub too_deep: Option<Diagnostic>,
}

#[derive(Clone, Copy)]
pub(super) struct LoadedFolder {
    /// The stack's index in the tree.
    pub index: usize,
    /// The number of levels of stacks in the folder, counting its own.
    pub height: usize,
}

impl<'a> Loader<'a> {
    pub(super) fn new(inputs: &'a dyn Inputs) -> Self {
        Self {
            inputs,
            package_errors: Vec::new(),
            reads_only_sources: false,
            mistakes: Mistakes::default(),
            is_module: false,
            open_folders: Vec::new(),
            nested_stacks: Vec::new(),
            loaded_folders: HashMap::new(),
            deepest_level: 0,
            too_deep: None,
        }
    }

    pub(super) fn is_reading_root(&self) -> bool {
        self.open_folders.is_empty()
    }

    /// Reads the keys that root and nested stacks share. The stack's drivers and variables must be
    /// there already, because its blocks are checked against them.
    pub(super) fn read_common_keys(&mut self, stack: &mut Stack, document: &Node) {
        self.check_top_level_keys(document);
        stack.inputs = self.declared_inputs(document.get("inputs"));
        stack.checks = self.checks(document.get("checks"));
        stack.sources = self.sources(document.get("sources"));
        stack.layers = self.layers(document);
        stack.substitute = self.substitute(document.get("substitute"));
        stack.substitute_from = self.substitute_from(document.get("substituteFrom"));
        stack.locals = self.filled_map(document, "locals");
        stack.outputs = self.filled_map(document, "outputs");
        stack.removed = self
            .mistakes
            .addresses(document.get("removed"), "`removed`");
        stack.blocks = self.blocks(stack, document);
        stack.least_instances = stack.blocks.len();
        for block in &stack.blocks {
            let inside = self.least_instances_inside(block);
            stack.least_instances = stack.least_instances.saturating_add(inside);
        }
    }

    pub(super) fn check_top_level_keys(&mut self, document: &Node) {
        for entry in document.entries().unwrap_or_default() {
            let name = entry.name();
            if (self.is_module || !self.is_reading_root())
                && let Some((_, help)) = ROOT_ONLY.iter().find(|(key, _)| *key == name)
            {
                let message = format!("a nested stack cannot have `{name}`");
                self.mistakes.error(&entry.key, message, *help);
            } else if !keys::FILE.contains(&name) && !keys::is_extension(name) {
                self.mistakes.unknown_key(entry, "a stack file", keys::FILE);
            }
        }
    }

    fn least_instances_inside(&self, Block { header, kind, .. }: &Block) -> usize {
        let is_certain = header.for_each.is_none() && header.when.is_none();
        if is_certain
            && let BlockKind::Stack(block) = kind
            && let Ok(index) = block.stack
        {
            return self.nested_stacks[index - 1].least_instances;
        }
        0
    }

    /// Returns the map of plain data under a key, if it has any entries.
    pub(super) fn filled_map(&mut self, parent: &Node, key: &str) -> Option<Node> {
        let node = parent.get(key)?;
        self.warn_of_leading_zeros(node);
        if self
            .mistakes
            .map(Some(node), &format!("`{key}`"))
            .is_empty()
        {
            return None;
        }
        Some(node.clone())
    }

    /// This is for data that has no schema and may never reach a driver, where a refusal would be
    /// too harsh.
    pub(super) fn warn_of_leading_zeros(&mut self, node: &Node) {
        for number in LeadingZero::find_in(node) {
            self.mistakes.add(number.warning());
        }
    }
}

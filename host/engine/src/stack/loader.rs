//! Follows nested stacks, and reads the keys that every stack file may have.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_model::limits::STACK_DEPTH;
use caisson_model::{Diagnostic, SourceFile};

use super::mistakes::Mistakes;
use super::{Block, BlockKind, Node, Stack, StackBlock, keys};
use crate::Inputs;

/// The keys that only the root may have, and what a nested stack does instead.
const ROOT_ONLY: [(&str, &str); 4] = [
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
    pub mistakes: Mistakes,
    /// The folders of the nested stacks being read, outermost first.
    pub nesting: Vec<String>,
    /// Those finished so far. The root is put before them last, so each one's index is one more.
    pub nested: Vec<Stack>,
    by_folder: HashMap<String, Result<Loaded, Diagnostic>>,
    /// The deepest level reached below the stack being read.
    deepest: usize,
    /// Set on passing the depth limit. Links can make a tree endless in every branch, so no other
    /// is tried.
    too_deep: Option<Diagnostic>,
}

#[derive(Clone, Copy)]
struct Loaded {
    index: usize,
    /// Levels of stacks, its own included.
    height: usize,
}

impl Stack {
    pub(super) fn empty(file: Arc<SourceFile>, folder: &str) -> Self {
        Self {
            file,
            folder: folder.to_owned(),
            flaw: None,
            drivers: Vec::new(),
            sources: Vec::new(),
            layers: Vec::new(),
            substitute: None,
            substitute_from: Vec::new(),
            variables: Vec::new(),
            locals: None,
            outputs: None,
            blocks: Vec::new(),
            least_instances: 0,
            removed: Vec::new(),
        }
    }
}

impl<'a> Loader<'a> {
    pub(super) fn new(inputs: &'a dyn Inputs) -> Self {
        Self {
            inputs,
            mistakes: Mistakes::default(),
            nesting: Vec::new(),
            nested: Vec::new(),
            by_folder: HashMap::new(),
            deepest: 0,
            too_deep: None,
        }
    }

    /// Adds the common keys to a stack, whose drivers and variables are already there.
    pub(super) fn fill(&mut self, stack: &mut Stack, document: &Node) {
        for entry in document.entries().unwrap_or_default() {
            let name = entry.name();
            if let Some((_, help)) = ROOT_ONLY
                .iter()
                .find(|(key, _)| *key == name && !self.nesting.is_empty())
            {
                self.mistakes.error(
                    &entry.key,
                    format!("a nested stack cannot have `{name}`"),
                    *help,
                );
            } else if !keys::FILE.contains(&name) && !keys::is_extension(name) {
                self.mistakes.unknown_key(entry, "a stack file", keys::FILE);
            }
        }
        stack.sources = self.sources(document.get("sources"));
        stack.layers = self.layers(document, true);
        stack.substitute = self.substitute(document.get("substitute"));
        stack.substitute_from = self.substitute_from(document.get("substituteFrom"));
        stack.locals = self.filled_map(document, "locals");
        stack.outputs = self.filled_map(document, "outputs");
        stack.removed = self
            .mistakes
            .addresses(document.get("removed"), "`removed`");
        stack.blocks = self.blocks(stack, document);
        let inside = stack
            .blocks
            .iter()
            .map(|block| self.least_instances_inside(block));
        stack.least_instances = inside.fold(stack.blocks.len(), usize::saturating_add);
    }

    fn least_instances_inside(&self, Block { header, kind, .. }: &Block) -> usize {
        let is_certain = header.for_each.is_none() && header.when.is_none();
        match kind {
            BlockKind::Stack(StackBlock {
                stack: Ok(index), ..
            }) if is_certain => self.nested[index - 1].least_instances,
            _ => 0,
        }
    }

    /// The map under a key, if it has entries.
    pub(super) fn filled_map(&mut self, parent: &Node, key: &str) -> Option<Node> {
        let node = parent.get(key);
        self.warn_of_leading_zeros(node);
        node.filter(|_| !self.mistakes.map(node, &format!("`{key}`")).is_empty())
            .cloned()
    }

    /// Loads the stack that `source` names, or finds it loaded. An error is already reported.
    pub(super) fn nested_stack(
        &mut self,
        written: &str,
        source: &Node,
    ) -> Result<usize, Diagnostic> {
        if self.nesting.is_empty() {
            self.too_deep = None;
        }
        self.too_deep.clone().map_or(Ok(()), Err)?;
        let folder = self
            .nested_folder(written, source)
            .map_err(|error| self.mistakes.add_apart(error))?;
        self.check_depth(self.nesting.len() + 1, source)?;
        let loaded = self.by_folder.get(&folder).cloned().unwrap_or_else(|| {
            let loaded = self.load_folder(&folder, source);
            self.by_folder.insert(folder, loaded.clone());
            loaded
        })?;
        self.check_depth(self.nesting.len() + loaded.height, source)?;
        Ok(loaded.index)
    }

    fn nested_folder(&self, written: &str, source: &Node) -> Result<String, Diagnostic> {
        let refuse = |message: String, help: &str| {
            Err(Diagnostic::error(message).at(source.span()).help(help))
        };
        if written.contains("://") {
            return refuse(
                "a nested stack cannot come from a URL".into(),
                "copy it into a folder, and name that",
            );
        }
        let folder = self.path(written, source)?;
        if folder == "." || self.nesting.contains(&folder) {
            return refuse(
                format!("the stack in `{folder}` includes itself"),
                "give `source` another folder",
            );
        }
        Ok(folder)
    }

    fn check_depth(&mut self, depth: usize, source: &Node) -> Result<(), Diagnostic> {
        if depth <= STACK_DEPTH {
            self.deepest = self.deepest.max(depth);
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "stacks are nested past the limit of {STACK_DEPTH} levels"
        ))
        .at(source.span())
        .help("look for a link that leads back to an outer stack's folder");
        Err(self.too_deep.insert(self.mistakes.add_apart(error)).clone())
    }

    fn load_folder(&mut self, folder: &str, source: &Node) -> Result<Loaded, Diagnostic> {
        let outer_flaw = self.mistakes.flaw.take();
        let outer_deepest = std::mem::replace(&mut self.deepest, self.nesting.len() + 1);
        let within = self.confinement().unwrap_or(folder).to_owned();
        let loaded = self.document(folder, Some(&within)).map(|document| {
            let mut stack = Stack::empty(document.file.clone(), folder);
            self.nesting.push(folder.to_owned());
            self.mistakes.optional_literal(&document, "name");
            self.fill(&mut stack, &document);
            self.nesting.pop();
            self.nested.push(Stack {
                flaw: self.mistakes.flaw.take(),
                ..stack
            });
            Loaded {
                index: self.nested.len(),
                height: self.deepest - self.nesting.len(),
            }
        });
        self.mistakes.flaw = outer_flaw;
        self.deepest = outer_deepest;
        loaded.map_err(|error| {
            self.mistakes.add_apart(if error.span.is_some() {
                error
            } else {
                error.at(source.span())
            })
        })
    }
}

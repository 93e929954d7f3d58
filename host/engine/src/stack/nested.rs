//! Follows a nested stack's `source` to its folder, within the limit on nesting.

use caisson_model::Diagnostic;
use caisson_model::limits::STACK_DEPTH;
use caisson_syntax::Node;

use super::loader::{LoadedFolder, Loader};
use super::model::Stack;

impl Loader<'_> {
    /// Returns the index in the tree of the stack that `source` names, and reads it if that has not
    /// been done. `written` is the text of `source`. An error has already been reported.
    pub(super) fn nested_stack(
        &mut self,
        written: &str,
        source: &Node,
    ) -> Result<usize, Diagnostic> {
        // Each block of the root is a new branch, and gets a try of its own.
        if self.is_reading_root() {
            self.too_deep = None;
        }
        if let Some(error) = &self.too_deep {
            return Err(error.clone());
        }
        let folder = self
            .nested_folder(written, source)
            .map_err(|error| self.mistakes.add_without_flaw(error))?;
        self.check_depth(self.open_folders.len() + 1, source)?;
        if !self.loaded_folders.contains_key(&folder) {
            let loaded = self.load_folder(&folder, source);
            self.loaded_folders.insert(folder.clone(), loaded);
        }
        let loaded = self.loaded_folders[&folder].clone()?;
        // The folder may have been read at a shallower level, where its own nesting still fitted.
        self.check_depth(self.open_folders.len() + loaded.height, source)?;
        Ok(loaded.index)
    }

    fn nested_folder(&self, written: &str, source: &Node) -> Result<String, Diagnostic> {
        if written.contains("://") {
            return Err(Diagnostic::error("a nested stack cannot come from a URL")
                .at(source.span())
                .help("copy it into a folder, and name that"));
        }
        let folder = self.path(written, source)?;
        if folder == "." || self.open_folders.contains(&folder) {
            let message = format!("the stack in `{folder}` includes itself");
            return Err(Diagnostic::error(message)
                .at(source.span())
                .help("give `source` another folder"));
        }
        Ok(folder)
    }

    fn check_depth(&mut self, level: usize, source: &Node) -> Result<(), Diagnostic> {
        if level <= STACK_DEPTH {
            self.deepest_level = self.deepest_level.max(level);
            return Ok(());
        }
        let message = format!("stacks are nested past the limit of {STACK_DEPTH} levels");
        let error = Diagnostic::error(message)
            .at(source.span())
            .help("look for a link that leads back to an outer stack's folder");
        let error = self.mistakes.add_without_flaw(error);
        self.too_deep = Some(error.clone());
        Err(error)
    }

    fn load_folder(&mut self, folder: &str, source: &Node) -> Result<LoadedFolder, Diagnostic> {
        // Both of these are about the stack that is being read, so the outer one's are put aside.
        let outer_flaw = self.mistakes.flaw.take();
        let outer_deepest_level = self.deepest_level;
        self.deepest_level = self.open_folders.len() + 1;
        let loaded = self.read_nested_stack(folder);
        self.mistakes.flaw = outer_flaw;
        self.deepest_level = outer_deepest_level;

        loaded.map_err(|mut error| {
            error.span.get_or_insert_with(|| source.span());
            self.mistakes.add_without_flaw(error)
        })
    }

    fn read_nested_stack(&mut self, folder: &str) -> Result<LoadedFolder, Diagnostic> {
        let within = self.confinement().unwrap_or(folder).to_owned();
        let document = self.document(folder, Some(&within))?;
        let mut stack = Stack::empty(document.file().clone(), folder);
        self.open_folders.push(folder.to_owned());
        // A nested stack's `name` is not used, but it is still checked.
        self.mistakes.optional_literal(&document, "name");
        self.read_common_keys(&mut stack, &document);
        self.open_folders.pop();
        stack.flaw = self.mistakes.flaw.take();
        self.nested_stacks.push(stack);
        Ok(LoadedFolder {
            index: self.nested_stacks.len(),
            height: self.deepest_level - self.open_folders.len(),
        })
    }
}

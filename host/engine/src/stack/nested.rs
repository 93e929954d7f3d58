//! Follows a nested stack's `source` to its folder, within the limit on nesting.

use caisson_model::Diagnostic;
use caisson_model::limits::STACK_DEPTH;
use caisson_model::remote::{RemoteSource, package_path_of};
use caisson_syntax::{Entry, Node};

use super::generators::Origin;
use super::loader::{LoadedFolder, Loader};
use super::model::Stack;
use super::paths::{is_inside, join_path};

impl Loader<'_> {
    /// Returns the text and the node of a block's `source`.
    pub(super) fn source_of<'n>(&mut self, block: &'n Entry) -> Option<(&'n str, &'n Node)> {
        let help = "name its folder, as in `source: ./db`, or give it a `chart` or `manifests`";
        let source = self
            .mistakes
            .required(&block.value, &block.key, "source", help)?;
        Some((self.mistakes.literal(source, "`source`")?, source))
    }

    /// Follows the nested stacks of a file, and passes over its other keys.
    pub(super) fn follow_sources(&mut self, document: &Node) {
        // A misspelt `stacks` must not pass for a file that uses no package.
        self.check_top_level_keys(document);
        for block in self.mistakes.map(document.get("stacks"), "`stacks`") {
            // Each error has been reported, and no block is kept that could hold it.
            if let Some(chart) = block.value.get("chart") {
                self.chart_path(chart).ok();
            } else if self.origin_of(block) == Some(Origin::Source)
                && let Some((written, source)) = self.source_of(block)
            {
                self.nested_stack(written, source).ok();
            }
        }
    }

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
        let folder = if RemoteSource::is_meant_by(written) {
            self.remote_folder(written, source)?
        } else {
            self.local_folder(written)
                .map_err(|error| self.mistakes.add_without_flaw(error.at(source.span())))?
        };
        if folder == "." || self.open_folders.contains(&folder) {
            let error = Diagnostic::error(format!("the stack in `{folder}` includes itself"))
                .at(source.span())
                .help("give `source` another folder");
            return Err(self.mistakes.add_without_flaw(error));
        }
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

    pub(super) fn local_folder(&self, written: &str) -> Result<String, Diagnostic> {
        let folder = join_path(self.confinement().unwrap_or("."), written);
        let Some(bounds) = self.bounds_of_sources() else {
            if package_path_of(&folder).is_some() {
                let message = "this is the path at which a remote module's files are shown";
                return Err(Diagnostic::error(message).help("name the module by its URL"));
            }
            return Ok(folder);
        };
        if is_inside(&folder, bounds) {
            return Ok(folder);
        }
        let (limit, help) = if self.current_package().is_some() {
            (
                "this module's package",
                "the module's author must publish a folder that holds both, or name it by a URL",
            )
        } else if bounds == "." {
            (
                "the root stack's folder",
                "move it inside, or have the root stack name it",
            )
        } else {
            (
                "the folder of this nested stack",
                "only a stack inside the root's folder, or in a package, may use a sibling",
            )
        };
        Err(Diagnostic::error(format!("`{written}` is outside {limit}")).help(help))
    }

    /// Returns the folder that the stack being read may take nested stacks from. The root may take
    /// them from anywhere.
    pub(super) fn bounds_of_sources(&self) -> Option<&str> {
        let own_folder = self.confinement()?;
        match self.current_package() {
            Some(package) => Some(package),
            None if is_inside(own_folder, ".") => Some("."),
            None => Some(own_folder),
        }
    }

    /// Returns the folder that a nested stack's file must be in, once links are followed.
    fn bounds_of_stack_file<'s>(&'s self, folder: &'s str) -> &'s str {
        match (package_path_of(folder), self.confinement()) {
            (Some(package), _) => package,
            (None, None) => folder,
            (None, Some(parent)) if is_inside(folder, parent) => parent,
            // It is a sibling.
            (None, Some(_)) => ".",
        }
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
        let within = self.bounds_of_stack_file(folder).to_owned();
        let document = self.document(folder, Some(&within))?;
        let mut stack = Stack::empty(document.file().clone(), folder);
        self.open_folders.push(folder.to_owned());
        // A nested stack's `name` is not used, but it is still checked.
        self.mistakes.optional_literal(&document, "name");
        if self.reads_only_sources {
            self.follow_sources(&document);
        } else {
            self.read_common_keys(&mut stack, &document);
        }
        self.open_folders.pop();
        stack.flaw = self.mistakes.flaw.take();
        self.nested_stacks.push(stack);
        Ok(LoadedFolder {
            index: self.nested_stacks.len(),
            height: self.deepest_level - self.open_folders.len(),
        })
    }
}

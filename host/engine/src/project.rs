//! A stack's files, read and checked as far as is possible without drivers or state.

use std::rc::Rc;

use caisson_model::Diagnostic;
use caisson_syntax::Node;

use crate::inputs::{Inputs, Recorder};
use crate::options::Overrides;
use crate::stack;
use crate::stack::model::{DriverBlock, Tree};

pub struct Project {
    pub(crate) inputs: Rc<Recorder>,
    pub(crate) overrides: Overrides,
    pub(crate) tree: Tree,
    /// The root is a module that is checked with no parent. So whatever a parent would give it is
    /// unknown: its required inputs, its environment and its drivers' settings.
    pub(crate) lacks_parent: bool,
}

impl Project {
    /// Reads `caisson.yaml` and all that it names. Mistakes are kept for the
    /// command to report, together with those that it finds itself.
    pub fn load(inputs: Box<dyn Inputs>, overrides: Overrides) -> Self {
        let inputs = Recorder::new(inputs);
        let tree = stack::load(&inputs, &overrides);
        Self {
            inputs: Rc::new(inputs),
            overrides,
            tree,
            lacks_parent: false,
        }
    }

    /// Calls [`Inputs::open_package`] for every remote `source` in the tree, as a load would, but
    /// needs no environment, variable or values file. If an error is among the diagnostics, some
    /// sources may have been missed.
    pub fn follow_sources(inputs: &dyn Inputs) -> Vec<Diagnostic> {
        stack::follow_sources(inputs)
    }

    /// A project with no stack file, in which `eval` sees only `-f` and `--set`.
    pub fn bare(inputs: Box<dyn Inputs>, overrides: Overrides) -> Self {
        let inputs = Recorder::new(inputs);
        let tree = stack::bare(&inputs, &overrides);
        Self {
            inputs: Rc::new(inputs),
            overrides,
            tree,
            lacks_parent: false,
        }
    }

    /// Returns whether the stack file can only be meant for nesting in another stack.
    pub fn is_module(&self) -> bool {
        self.tree.has_module_at_root
    }

    /// Reads the same folder again as a module, which needs no `name` and takes any environment.
    /// `drivers` is a map like that key of a root stack. Any other driver that a type names is taken
    /// to be a built-in with no settings.
    #[doc(hidden)]
    pub fn as_module(&self, overrides: Overrides, drivers: Option<&Node>) -> Self {
        Self {
            inputs: self.inputs.clone(),
            tree: stack::load_module(&*self.inputs, &overrides, drivers),
            overrides,
            lacks_parent: false,
        }
    }

    /// Returns `None` when the name or the environment is in doubt, so that no state can be
    /// chosen; [`Project::diagnostics`] then says why.
    pub fn name(&self) -> Option<&str> {
        self.tree.name.as_deref()
    }

    /// Returns the `state` key of the environment, or else of the stack.
    pub fn state(&self) -> Option<&str> {
        self.tree.state.as_deref()
    }

    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    /// Returns the path of every file that has been read so far.
    pub fn files(&self) -> Vec<String> {
        self.inputs.files()
    }

    /// Returns the path of every file that was wanted so far, and could not be read.
    pub fn unreadable_files(&self) -> Vec<String> {
        self.inputs.unreadable_files()
    }

    /// Returns the path of every file that `fileset` or `fileexists` has found so far.
    pub fn listed_files(&self) -> Vec<String> {
        self.inputs.listed_files()
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.tree.diagnostics
    }

    /// Returns the blocks under the root stack's `drivers`, or none if that file cannot be read.
    pub(crate) fn driver_blocks(&self) -> &[DriverBlock] {
        match self.tree.stacks.first() {
            Some(root) => &root.drivers,
            None => &[],
        }
    }
}

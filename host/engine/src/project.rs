//! A stack's files, read and checked as far as is possible without drivers or state.

use caisson_model::Diagnostic;

use crate::inputs::{Inputs, Recorder};
use crate::options::Overrides;
use crate::stack;
use crate::stack::model::{DriverBlock, Tree};

pub struct Project {
    pub(crate) inputs: Recorder,
    pub(crate) overrides: Overrides,
    pub(crate) tree: Tree,
}

impl Project {
    /// Reads `caisson.yaml` and all that it names. Mistakes are kept for the
    /// command to report, together with those that it finds itself.
    pub fn load(inputs: Box<dyn Inputs>, overrides: Overrides) -> Self {
        let inputs = Recorder::new(inputs);
        let tree = stack::load(&inputs, &overrides);
        Self {
            inputs,
            overrides,
            tree,
        }
    }

    /// A project with no stack file, in which `eval` sees only `-f` and `--set`.
    pub fn bare(inputs: Box<dyn Inputs>, overrides: Overrides) -> Self {
        let inputs = Recorder::new(inputs);
        let tree = stack::bare(&inputs, &overrides);
        Self {
            inputs,
            overrides,
            tree,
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

//! A stack's files, read and checked as far as is possible without drivers or state.

use caisson_model::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::inputs::{Inputs, Recorder};
use crate::stack::{self, Tree};

/// What the command line adds to the stack files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides {
    /// `--env`.
    pub environment: Option<String>,
    /// `-f`, as paths for [`Inputs`].
    pub value_files: Vec<String>,
    /// `--set`, each as `PATH=VALUE`.
    pub sets: Vec<String>,
}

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

    /// Nothing when the name or the environment is in doubt, so that no state can be
    /// chosen; [`Project::diagnostics`] then says why.
    pub fn name(&self) -> Option<&str> {
        self.tree.name.as_deref()
    }

    /// The `state` key, the environment's if it has one.
    pub fn state(&self) -> Option<&str> {
        self.tree.state.as_deref()
    }

    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    /// Every file read so far.
    pub fn files(&self) -> Vec<String> {
        self.inputs.files()
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.tree.diagnostics
    }
}

//! What a stack reads from its user.

use std::collections::BTreeMap;

use caisson_engine::Overrides;
use caisson_engine::commands::OutputsByStack;
use caisson_model::values::Decryption;

/// A stack's files, variables and flags, held in memory.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct StackInputs {
    /// The text of each file, by its path from the root stack's folder.
    pub files: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    pub overrides: Overrides,
    /// What the host made of each file that is encrypted with SOPS, by its path.
    pub decryptions: BTreeMap<String, Decryption>,
    /// The outputs of the other root stacks that its lookups read.
    pub other_stacks: OutputsByStack,
}

impl StackInputs {
    pub fn new(files: BTreeMap<String, String>, overrides: Overrides) -> Self {
        Self {
            files,
            variables: BTreeMap::new(),
            overrides,
            decryptions: BTreeMap::new(),
            other_stacks: OutputsByStack::new(),
        }
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns the keys of a path that is spelt as for `--set`, without its list positions.
pub(crate) fn keys_of_set_path(path: &str) -> Vec<&str> {
    let steps = path.split('.');
    steps
        .map(|step| step.split('[').next().unwrap_or(step))
        .collect()
}

//! What a stack reads from its user.

use std::collections::BTreeMap;

use caisson_engine::Overrides;
use caisson_engine::commands::OutputsByStack;
use caisson_model::text::decode;
use caisson_model::values::Decryption;

const TEXT_ENDINGS: [&str; 4] = [".yaml", ".yml", ".json", ".tpl"];

/// A stack's files, variables and flags, held in memory.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct StackInputs {
    /// The text of each file, by its path from the root stack's folder.
    pub files: BTreeMap<String, String>,
    /// The files that are not text, by their paths.
    pub binary_files: BTreeMap<String, Vec<u8>>,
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
            binary_files: BTreeMap::new(),
            variables: BTreeMap::new(),
            overrides,
            decryptions: BTreeMap::new(),
            other_stacks: OutputsByStack::new(),
        }
    }

    /// Adds a file as text if it is text, in whatever encoding, since only text can be searched.
    pub fn add_file(&mut self, path: String, bytes: Vec<u8>) {
        // An expression gets a file's very bytes, so its line endings must not be changed.
        if let Ok(exact) = str::from_utf8(&bytes)
            && !exact.contains('\0')
        {
            self.files.insert(path, exact.to_owned());
        } else if TEXT_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
            let text = decode(bytes.clone());
            let text = text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).replace('\0', ""));
            self.files.insert(path, text);
        } else {
            self.binary_files.insert(path, bytes);
        }
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns the path of the file's folder with its last `/`, which is empty for the root's.
pub(crate) fn folder_of(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

/// Returns the keys of a path that is spelt as for `--set`, without its list positions.
pub(crate) fn keys_of_set_path(path: &str) -> Vec<&str> {
    let steps = path.split('.');
    steps
        .map(|step| step.split('[').next().unwrap_or(step))
        .collect()
}

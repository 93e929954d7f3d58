//! Has the host decrypt the SOPS files that a stack takes its values from.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_model::values::{Decryption, Obstacle, ObstacleKind};

use crate::inputs::Inputs;
use crate::project::Project;
use crate::stack::model::{LayerBlock, Stack};

impl Project {
    /// Returns what became of each SOPS file that a command has needed so far, by its path.
    pub fn decryptions(&self) -> BTreeMap<String, Decryption> {
        self.inputs.decryptions()
    }
}

/// Returns the companion of each encrypted file among the stack's `sources` and layers. A file that
/// an expression reads is never decrypted, since it may be meant to be passed on.
pub(super) fn companions(project: &Project, stack: &Stack) -> Vec<Arc<SourceFile>> {
    let mut files: Vec<_> = stack.sources.iter().collect();
    for layer in &stack.layers {
        if let LayerBlock::File { file, .. } = layer {
            files.push(file);
        }
    }
    let mut companions = Vec::new();
    for file in files {
        companions.extend(companion(project, stack, file).map(Arc::new));
    }
    companions
}

/// Returns `None` if the file is not encrypted.
pub(super) fn companion(
    project: &Project,
    stack: &Stack,
    file: &Arc<SourceFile>,
) -> Option<SourceFile> {
    let decryption = if stack.is_from_package {
        refusal_in_package(file)
    } else {
        project.inputs.decrypt(file)
    };
    Some(decryption?.companion(&file.name))
}

/// Anyone who has seen one of the user's encrypted files could put a copy of it in a package.
fn refusal_in_package(file: &SourceFile) -> Option<Decryption> {
    if !file.text.contains(Decryption::CIPHERTEXT_START) {
        return None;
    }
    Some(Decryption::prevented_by(Obstacle::new(
        ObstacleKind::Unavailable,
        "the files of a remote module are never decrypted with your keys",
        "keep the file in your own stack, and pass what the module needs in `values`",
    )))
}

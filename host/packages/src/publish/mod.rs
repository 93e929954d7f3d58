//! Makes a package of a folder: chooses its files, and checks that its modules work without the
//! rest of the disk.

mod check;
mod secrets;
mod selection;

use std::collections::BTreeSet;
use std::path::Path;

use caisson_model::Diagnostic;
use serde::Serialize;

use crate::archive;

/// A folder as it would be published.
#[non_exhaustive]
pub struct PackedFolder {
    /// The same files always give the same bytes.
    pub archive: Vec<u8>,
    /// The digest that a lock file will have for these files.
    pub digest: String,
    pub files: Vec<String>,
    pub left_out: Vec<LeftOut>,
    pub modules: Vec<PackedModule>,
}

/// A file or a whole folder that is not published.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    pub path: String,
    pub reason: &'static str,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PackedModule {
    /// This is empty for the top of the package.
    pub folder: String,
    /// The drivers that a parent has to bind.
    pub drivers: BTreeSet<String>,
}

impl PackedFolder {
    /// The folder is a module, or has modules below it.
    pub fn read(folder: &Path) -> Result<Self, Vec<Diagnostic>> {
        let refusal = |mut error: Diagnostic| {
            error.message = format!("cannot publish {}: {}", folder.display(), error.message);
            vec![error]
        };
        let (contents, left_out) = selection::select(folder).map_err(refusal)?;
        let folders = check::module_folders(&contents);
        if folders.is_empty() {
            let error = Diagnostic::error("it holds no module")
                .help("a module is a folder with a `caisson.yaml` that has no `drivers`");
            return Err(refusal(error));
        }
        let modules = check::check_modules(&contents, &folders, folder)?;
        let archive = archive::pack(&contents)
            .map_err(|error| refusal(Diagnostic::error(error.to_string())))?;
        Ok(Self {
            archive,
            digest: contents.digest(),
            files: contents.files.into_keys().collect(),
            left_out,
            modules,
        })
    }
}

//! Reads the files that a stack names, and keeps a nested stack inside its folder.

use std::collections::HashSet;
use std::sync::Arc;

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::text::decode;
use caisson_model::{Diagnostic, SourceFile};
use caisson_syntax::Node;

use super::loader::Loader;
use super::paths::{is_inside, join_path};
use crate::inputs::InputError;

/// A folder is a stack if it has a file with one of these names.
pub const STACK_FILES: [&str; 2] = ["caisson.yaml", "caisson.yml"];
const MANIFEST_ENDINGS: [&str; 3] = ["yaml", "yml", "json"];

impl Loader<'_> {
    /// Returns the folder that the stack being read may not leave. The root has none.
    pub(super) fn confinement(&self) -> Option<&str> {
        self.open_folders.last().map(String::as_str)
    }

    /// Turns a path that is written at `node`, in the stack being read, into one for `Inputs`.
    pub(super) fn path(&self, written: &str, node: &Node) -> Result<String, Diagnostic> {
        let path = join_path(self.confinement().unwrap_or("."), written);
        if let Some(folder) = self.confinement()
            && !is_inside(&path, folder)
        {
            let message = format!("`{written}` is outside the folder of this nested stack");
            let help = format!(
                "move it into `{folder}`, or have the parent pass what is needed in `values`"
            );
            return Err(Diagnostic::error(message).at(node.span()).help(help));
        }
        Ok(path)
    }

    pub(super) fn read(
        &self,
        path: &str,
        within: Option<&str>,
    ) -> Result<Arc<SourceFile>, InputError> {
        let bytes = self.inputs.read(path, within)?;
        if bytes.len() > INPUT_FILE_BYTES {
            let reason = format!("it is past the limit of {} MiB", INPUT_FILE_BYTES >> 20);
            return Err(InputError::Refused(reason));
        }
        Ok(Arc::new(SourceFile {
            name: path.to_owned(),
            text: decode(bytes).map_err(InputError::Refused)?,
        }))
    }

    /// Returns the top-level map of a folder's stack file. The caller must report the error, which
    /// has no place if it is about the file as a whole.
    pub(super) fn document(
        &mut self,
        folder: &str,
        within: Option<&str>,
    ) -> Result<Node, Diagnostic> {
        let parsed = caisson_syntax::parse(&self.read_stack_file(folder, within)?);
        for diagnostic in parsed.diagnostics {
            self.mistakes.add(diagnostic);
        }
        let document = parsed.root?;
        if document.entries().is_some() {
            return Ok(document);
        }
        // An empty file is more likely cut short than meant, and would read as "delete everything".
        let fault = if document.is_null() {
            "is empty"
        } else {
            "must be a map of keys"
        };
        let message = format!("`{}` {fault}", document.file().name);
        Err(Diagnostic::error(message)
            .at(document.span())
            .help("a stack file has keys such as `name`, `drivers` and `resources`"))
    }

    fn read_stack_file(
        &self,
        folder: &str,
        within: Option<&str>,
    ) -> Result<Arc<SourceFile>, Diagnostic> {
        let [yaml, yml] = STACK_FILES.map(|name| join_path(folder, name));
        match (self.read(&yaml, within), self.read(&yml, within)) {
            (Ok(file), Err(InputError::NotFound)) | (Err(InputError::NotFound), Ok(file)) => {
                Ok(file)
            }
            (Ok(_), Ok(_)) => {
                let message = format!("both `{yaml}` and `{yml}` exist");
                Err(Diagnostic::error(message).help("keep one of them"))
            }
            (Err(InputError::NotFound), Err(InputError::NotFound)) => {
                let help = if within.is_some() {
                    "`source` is a folder with a stack file, seen from the file that names it"
                } else {
                    "run `caisson init` to make one, or name the stack's folder with `-C`"
                };
                Err(Diagnostic::error(format!("there is no `{yaml}`")).help(help))
            }
            (Err(error @ InputError::Refused(_)), _) => Err(unreadable(&yaml, &error)),
            (_, Err(error)) => Err(unreadable(&yml, &error)),
        }
    }

    /// Reads the manifests under `sources`, each once however many entries name it.
    pub(super) fn sources(&mut self, node: Option<&Node>) -> Vec<Arc<SourceFile>> {
        let mut files = Vec::new();
        let mut seen = HashSet::new();
        for item in self.mistakes.list(node, "`sources`") {
            let Some(written) = self.mistakes.literal(item, "an entry of `sources`") else {
                continue;
            };
            let paths = match self.manifest_paths(written, item) {
                Ok(paths) => paths,
                Err(error) => {
                    self.mistakes.add(error);
                    continue;
                }
            };
            for path in paths {
                if !seen.insert(path.clone()) {
                    continue;
                }
                match self.read(&path, self.confinement()) {
                    Ok(file) => files.push(file),
                    Err(error) => self.mistakes.add(unreadable(&path, &error).at(item.span())),
                }
            }
        }
        files
    }

    /// Returns the file that an entry of `sources` names, or the manifests below its folder.
    fn manifest_paths(&self, written: &str, node: &Node) -> Result<Vec<String>, Diagnostic> {
        let path = self.path(written, node)?;
        match self.inputs.list(&path, self.confinement()) {
            Ok(Some(files)) => {
                let manifests = files.iter().filter(|file| is_manifest(file));
                Ok(manifests.map(|file| join_path(".", file)).collect())
            }
            Ok(None) => Ok(vec![path]),
            Err(error) => Err(unreadable(&path, &error).at(node.span())),
        }
    }
}

pub(crate) fn is_manifest(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let (_, ending) = name.rsplit_once('.').unwrap_or_default();
    let has_known_ending = MANIFEST_ENDINGS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(ending));
    has_known_ending && !name.starts_with('.') && !STACK_FILES.contains(&name)
}

pub(crate) fn unreadable(path: &str, error: &InputError) -> Diagnostic {
    let diagnostic = Diagnostic::error(format!("cannot read `{path}`: {error}"));
    if *error == InputError::NotFound {
        diagnostic.help("check the path and its spelling")
    } else {
        diagnostic
    }
}

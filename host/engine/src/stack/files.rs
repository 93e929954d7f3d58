//! Reads the files that a stack names, and keeps a nested stack inside its folder.

use std::collections::HashSet;
use std::sync::Arc;

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::{Diagnostic, SourceFile};

use super::loader::Loader;
use super::text::{is_inside, join_path, join_surrogates};
use super::{Node, decode, yaml};
use crate::InputError;

const STACK_FILES: [&str; 2] = ["caisson.yaml", "caisson.yml"];
const MANIFEST_ENDINGS: [&str; 3] = ["yaml", "yml", "json"];

impl Loader<'_> {
    /// The folder that the stack being read may not leave.
    pub(super) fn confinement(&self) -> Option<&str> {
        self.nesting.last().map(String::as_str)
    }

    /// The path that a node of the stack being read names.
    pub(super) fn path(&self, written: &str, node: &Node) -> Result<String, Diagnostic> {
        let path = join_path(self.confinement().unwrap_or("."), written);
        match self.confinement() {
            Some(folder) if !is_inside(&path, folder) => Err(Diagnostic::error(format!(
                "`{written}` is outside the folder of this nested stack"
            ))
            .at(node.span())
            .help(format!(
                "move it into `{folder}`, or have the parent pass what is needed in `values`"
            ))),
            _ => Ok(path),
        }
    }

    pub(super) fn read(
        &self,
        path: &str,
        within: Option<&str>,
    ) -> Result<Arc<SourceFile>, InputError> {
        let bytes = self.inputs.read(path, within)?;
        if bytes.len() > INPUT_FILE_BYTES {
            return Err(InputError::Refused(format!(
                "it is past the limit of {} MiB",
                INPUT_FILE_BYTES >> 20
            )));
        }
        Ok(Arc::new(SourceFile {
            name: path.to_owned(),
            text: decode(bytes).map_err(InputError::Refused)?,
        }))
    }

    /// The top-level map of a folder's stack file. The error has no place if it is about the file
    /// as a whole.
    pub(super) fn document(
        &mut self,
        folder: &str,
        within: Option<&str>,
    ) -> Result<Node, Diagnostic> {
        let [long, short] = STACK_FILES.map(|name| join_path(folder, name));
        let file = match (self.read(&long, within), self.read(&short, within)) {
            (Ok(file), Err(InputError::NotFound)) | (Err(InputError::NotFound), Ok(file)) => file,
            (Ok(_), Ok(_)) => {
                return Err(
                    Diagnostic::error(format!("both `{long}` and `{short}` exist"))
                        .help("keep one of them"),
                );
            }
            (Err(InputError::NotFound), Err(InputError::NotFound)) => {
                let help = match within {
                    None => "run `caisson init` to make one, or name the stack's folder with `-C`",
                    Some(_) => {
                        "`source` is a folder with a stack file, seen from the file that names it"
                    }
                };
                return Err(Diagnostic::error(format!("there is no `{long}`")).help(help));
            }
            (Err(error @ InputError::Refused(_)), _) => return Err(unreadable(&long, &error)),
            (_, Err(error)) => return Err(unreadable(&short, &error)),
        };
        let file = match join_surrogates(&file.text) {
            Some(text) => Arc::new(SourceFile {
                name: file.name.clone(),
                text,
            }),
            None => file,
        };
        let mut found = Vec::new();
        let document = yaml::parse(&file, &mut found);
        found
            .into_iter()
            .for_each(|mistake| self.mistakes.add(mistake));
        let document = document?;
        if document.entries().is_some() {
            return Ok(document);
        }
        // An empty file is more likely cut short than meant, and would read as "delete everything".
        let fault = if document.is_null() {
            "is empty"
        } else {
            "must be a map of keys"
        };
        let help = "a stack file has keys such as `name`, `drivers` and `resources`";
        Err(Diagnostic::error(format!("`{}` {fault}", file.name))
            .at(document.span())
            .help(help))
    }

    pub(super) fn sources(&mut self, node: Option<&Node>) -> Vec<Arc<SourceFile>> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        for item in self.mistakes.list(node, "`sources`") {
            let Some(written) = self.mistakes.literal(item, "an entry of `sources`") else {
                continue;
            };
            let paths = self.manifests(written, item).unwrap_or_else(|error| {
                self.mistakes.add(error);
                Vec::new()
            });
            for path in paths.into_iter().filter(|path| seen.insert(path.clone())) {
                match self.read(&path, self.confinement()) {
                    Ok(file) => files.push(file),
                    Err(error) => self.mistakes.add(unreadable(&path, &error).at(item.span())),
                }
            }
        }
        files
    }

    fn manifests(&self, written: &str, node: &Node) -> Result<Vec<String>, Diagnostic> {
        let path = self.path(written, node)?;
        match self.inputs.list(&path, self.confinement()) {
            Ok(Some(paths)) => Ok(paths
                .iter()
                .filter(|path| is_manifest(path))
                .map(|at| join_path(".", at))
                .collect()),
            Ok(None) => Ok(vec![path]),
            Err(error) => Err(unreadable(&path, &error).at(node.span())),
        }
    }
}

fn is_manifest(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    MANIFEST_ENDINGS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(ending))
        && !name.starts_with('.')
        && !STACK_FILES.contains(&name)
}

pub(super) fn unreadable(path: &str, error: &InputError) -> Diagnostic {
    let diagnostic = Diagnostic::error(format!("cannot read `{path}`: {error}"));
    if *error == InputError::NotFound {
        diagnostic.help("check the path and its spelling")
    } else {
        diagnostic
    }
}

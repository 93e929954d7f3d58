//! A stack's folder and environment, held in memory.

use std::collections::BTreeMap;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_engine::{InputError, Inputs, Overrides, Project};
use serde::{Deserialize, Serialize};

/// A file that is not text is held as this mark and then its bytes in base64. No text file starts
/// like that, since a file with a NUL in it counts as binary.
const BINARY_MARK: &str = "\0base64,";

/// Everything that the engine reads from the user.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Folder {
    /// The text of each file, by its path from the root stack's folder. A binary file is a NUL,
    /// `base64,` and then its bytes in base64.
    pub files: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    pub overrides: Overrides,
}

impl Folder {
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn add_binary_file(&mut self, path: String, bytes: &[u8]) {
        let text = format!("{BINARY_MARK}{}", STANDARD.encode(bytes));
        self.files.insert(path, text);
    }

    pub(crate) fn project(&self) -> Rc<Project> {
        let files = self
            .files
            .iter()
            .map(|(path, text)| (normalise(path), text.clone()))
            .collect();
        let inputs = Self {
            files,
            variables: self.variables.clone(),
            overrides: Overrides::default(),
        };
        Rc::new(Project::load(Box::new(inputs), self.overrides.clone()))
    }
}

impl Inputs for Folder {
    fn read(&self, path: &str, within: Option<&str>) -> Result<Vec<u8>, InputError> {
        let text = self
            .files
            .get(&confine(path, within)?)
            .ok_or(InputError::NotFound)?;
        let Some(encoded) = text.strip_prefix(BINARY_MARK) else {
            return Ok(text.clone().into_bytes());
        };
        STANDARD
            .decode(encoded)
            .map_err(|_| InputError::Refused("its content is damaged; add it again".to_owned()))
    }

    fn list(&self, path: &str, within: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        let path = confine(path, within)?;
        if self.files.contains_key(&path) {
            return Ok(None);
        }
        let below: Vec<_> = self
            .files
            .keys()
            .filter(|file| is_inside(file, &path))
            .cloned()
            .collect();
        if below.is_empty() {
            Err(InputError::NotFound)
        } else {
            Ok(Some(below))
        }
    }

    fn variable(&self, name: &str) -> Result<Option<String>, InputError> {
        Ok(self.variables.get(name).cloned())
    }

    /// No request is ever sent, so any text will do.
    fn credential_variable(&self, _: &str) -> Result<Option<String>, InputError> {
        Ok(Some("simulated".to_owned()))
    }
}

/// Returns the normalised path, if a stack that is confined to `within` may read it.
fn confine(path: &str, within: Option<&str>) -> Result<String, InputError> {
    let path = normalise(path);
    if path.split('/').any(|part| part == ".caisson") {
        let reason = "nothing under .caisson/ may be read".to_owned();
        return Err(InputError::Refused(reason));
    }
    if let Some(folder) = within.map(normalise)
        && path != folder
        && !is_inside(&path, &folder)
    {
        return Err(InputError::Refused(format!("it is outside `{folder}`")));
    }
    Ok(path)
}

/// Both paths must be normalised.
fn is_inside(path: &str, folder: &str) -> bool {
    let rest = if folder == "." {
        Some(path)
    } else {
        path.strip_prefix(&format!("{folder}/"))
    };
    let Some(rest) = rest else { return false };
    !matches!(rest.split('/').next(), Some("" | ".."))
}

/// Resolves `.` and `..` without looking at a file system.
fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    if path.starts_with('/') {
        format!("/{}", parts.join("/"))
    } else if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_file_keeps_its_bytes() {
        let mut folder = Folder::default();
        folder.add_binary_file("a.tgz".to_owned(), b"\x1f\x8b\0\xff");
        assert_eq!(folder.read("a.tgz", None), Ok(b"\x1f\x8b\0\xff".to_vec()));
        folder.files.get_mut("a.tgz").unwrap().push('!');
        assert!(matches!(
            folder.read("a.tgz", None),
            Err(InputError::Refused(_))
        ));
    }

    #[test]
    fn a_nested_stack_reads_only_its_own_folder() {
        let files =
            ["db/a", "dbx/b", "../c", ".caisson/key"].map(|path| (path.to_owned(), String::new()));
        let folder = Folder {
            files: files.into(),
            ..Folder::default()
        };
        assert!(folder.read("./db/x/../a", Some("db")).is_ok());
        assert!(folder.read("../c", None).is_ok());
        for (path, within) in [
            ("db/../dbx/b", Some("db")),
            ("../c", Some(".")),
            (".caisson/key", None),
        ] {
            assert!(
                matches!(folder.read(path, within), Err(InputError::Refused(_))),
                "{path}"
            );
        }
        assert_eq!(folder.list("db", None), Ok(Some(vec!["db/a".to_owned()])));
        assert_eq!(folder.list("db/a", None), Ok(None));
        assert_eq!(folder.list("d", None), Err(InputError::NotFound));
    }
}

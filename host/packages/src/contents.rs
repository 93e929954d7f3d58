//! The files of a package, and the digest by which they are pinned.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_engine::STACK_FILES;
use caisson_sandbox::sha256;

/// Each file by its path from the top of the package. There are no links, modes or empty folders.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub files: BTreeMap<String, Rc<[u8]>>,
}

impl Contents {
    /// Returns the digest of a listing in the form that `sha256sum` prints, sorted by path.
    ///
    /// An archive's own bytes would not do. Forges make their archives anew on demand, and the
    /// bytes change with the compressor.
    pub(crate) fn digest(&self) -> String {
        let mut listing = String::new();
        for (path, bytes) in &self.files {
            listing += &format!("{}  {path}\n", sha256(bytes));
        }
        format!("sha256:{}", sha256(listing.as_bytes()))
    }

    /// Returns each folder that has a stack file, with that file's path. The top is the empty text.
    pub(crate) fn stack_files(&self) -> BTreeMap<&str, &str> {
        let mut found = BTreeMap::new();
        for path in self.files.keys() {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            if STACK_FILES.contains(&name) {
                found.insert(folder, path.as_str());
            }
        }
        found
    }
}

/// Returns the entries of a map of paths that are below a folder, each with the rest of its path.
pub(crate) fn below<'m, T>(map: &'m BTreeMap<String, T>, folder: &str) -> Vec<(&'m str, &'m T)> {
    let prefix = join(folder, "");
    let mut entries = Vec::new();
    for (path, value) in map.range(prefix.clone()..) {
        match path.strip_prefix(&prefix) {
            Some(rest) => entries.push((rest, value)),
            None => break,
        }
    }
    entries
}

/// The folder may be the top of the package, which is the empty text.
pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

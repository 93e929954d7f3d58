//! The files of a package, and the digest by which they are pinned.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_engine::STACK_FILES;
use caisson_model::Diagnostic;
use caisson_model::remote::RemoteSource;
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
        self.folders_with(&STACK_FILES)
    }

    /// Checks that the source's folder has a file with one of these names.
    pub(crate) fn require_one_of(
        &self,
        names: &[&str],
        source: &RemoteSource,
    ) -> Result<(), Diagnostic> {
        const MOST_LISTED: usize = 10;
        let folders = self.folders_with(names);
        if folders.contains_key(source.folder()) {
            return Ok(());
        }
        let place = match source.folder() {
            "" => "at its top".to_owned(),
            folder => format!("in `{folder}`"),
        };
        let message = format!("`{}` has no `{}` {place}", source.package(), names[0]);
        let mut choices = Vec::new();
        for folder in folders.keys().take(MOST_LISTED) {
            choices.push(match *folder {
                "" => "no `//FOLDER` at all".to_owned(),
                folder => format!("`//{folder}`"),
            });
        }
        let help = if self.stack_files().contains_key(source.folder()) {
            "it is a module and not a chart, so name it under a nested stack's `source`".to_owned()
        } else if choices.is_empty() || source.listed_chart().is_some() {
            "it holds no stack or chart at all, so check the URL".to_owned()
        } else {
            format!("name a folder that has one: {}", choices.join(", "))
        };
        Err(Diagnostic::error(message).help(help))
    }

    fn folders_with(&self, names: &[&str]) -> BTreeMap<&str, &str> {
        let mut found = BTreeMap::new();
        for path in self.files.keys() {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            if names.contains(&name) {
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

//! The simulator's static files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use super::stack::{STACK_DOCUMENT, StackFiles};
use crate::failure::Failure;

pub(super) const INDEX: &str = "index.html";

static EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/site.rs"));

/// The content of each file, by its path from the site's root.
pub(super) struct Site(BTreeMap<String, Content>);

pub(super) enum Content {
    Gzip(&'static [u8]),
    Plain(Vec<u8>),
}

impl Content {
    pub(super) fn plain(&self) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::Plain(bytes) => Ok(bytes.into()),
            Self::Gzip(packed) => {
                let mut bytes = Vec::new();
                GzDecoder::new(*packed).read_to_end(&mut bytes)?;
                Ok(bytes.into())
            }
        }
    }
}

impl Site {
    pub(super) fn embedded() -> Result<Self, Failure> {
        let mut files = BTreeMap::new();
        for (path, packed) in EMBEDDED {
            files.insert((*path).to_owned(), Content::Gzip(packed));
        }
        Self(files).require_index("this binary was built without the simulator")
    }

    pub(super) fn read(folder: &Path) -> Result<Self, Failure> {
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(folder) {
            let entry = entry?;
            if entry.file_type().is_file() {
                let path = entry
                    .path()
                    .strip_prefix(folder)?
                    .to_string_lossy()
                    .into_owned();
                files.insert(path, Content::Plain(fs::read(entry.path())?));
            }
        }
        Self(files).require_index(&format!("{} holds no built simulator", folder.display()))
    }

    fn require_index(self, otherwise: &str) -> Result<Self, Failure> {
        let help = "install Node.js 20.19 or later and run `make build` in a clone of Caisson";
        if self.0.contains_key(INDEX) {
            Ok(self)
        } else {
            Err(Failure::new(otherwise).help(help))
        }
    }

    pub(super) fn add(&mut self, files: StackFiles) {
        for (path, bytes) in files {
            self.0.insert(path, Content::Plain(bytes));
        }
    }

    pub(super) fn get(&self, path: &str) -> Option<&Content> {
        self.0.get(path)
    }

    /// Writes over an earlier export, but never among other files: they would be published with it.
    pub(super) fn write(&self, folder: &Path) -> Result<(), Failure> {
        let is_empty = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
        let is_export = folder.join(INDEX).is_file() && folder.join(STACK_DOCUMENT).is_file();
        if !is_empty && !is_export {
            let message = format!(
                "{} is not empty, and is not an earlier export",
                folder.display()
            );
            return Err(Failure::new(message).help("name a new folder"));
        }
        for (path, content) in &self.0 {
            let file = folder.join(path);
            fs::create_dir_all(file.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&file, content.plain()?))
                .map_err(|error| {
                    Failure::new(format!("cannot write {}: {error}", file.display()))
                })?;
        }
        Ok(())
    }
}

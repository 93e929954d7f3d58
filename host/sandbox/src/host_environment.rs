//! The folder and the environment variables in which the host looks for its settings and
//! credentials. No driver sees either.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caisson_system::metadata::MetadataGuard;

/// Reads an environment variable.
pub type Variables = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

#[derive(Clone, Copy)]
pub(crate) struct HostEnvironment<'a> {
    /// The root stack's folder, where relative paths start.
    pub(crate) root: &'a Path,
    pub(crate) variables: &'a Variables,
}

impl HostEnvironment<'_> {
    pub(crate) fn metadata_guard(self) -> MetadataGuard {
        MetadataGuard::new(self.variable(MetadataGuard::SWITCH).as_deref())
    }

    /// An empty variable counts as unset.
    pub(crate) fn variable(self, name: &str) -> Option<String> {
        (self.variables)(name).filter(|value| !value.is_empty())
    }

    /// Returns a path inside the user's home folder, if there is one.
    pub(crate) fn home(self, path: &str) -> Option<PathBuf> {
        Some(PathBuf::from(self.variable("HOME")?).join(path))
    }

    /// Returns the path that a variable names, or else the `usual` one inside the home folder.
    pub(crate) fn named_or_usual_path(self, variable: &str, usual: &str) -> Option<PathBuf> {
        match self.variable(variable) {
            Some(path) => Some(path.into()),
            None => self.home(usual),
        }
    }

    /// Resolves a path from a stack file, which may start with `~/`.
    pub(crate) fn path(self, written: &str) -> PathBuf {
        if let Some(inside_home) = written.strip_prefix("~/")
            && let Some(path) = self.home(inside_home)
        {
            return path;
        }
        self.root.join(written)
    }
}

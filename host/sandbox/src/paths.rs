//! Where a path leads, by its words and on the disk.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// Follows the symbolic links in as much of an absolute path as exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        (Some(parent), None) => real_path(parent)
            .parent()
            .unwrap_or(Path::new("/"))
            .to_owned(),
        (None, _) => path.to_owned(),
    })
}

/// Returns where a path leads, and each link on the way, since swapping a link is as good as
/// rewriting the file.
pub(crate) fn places(path: &Path) -> Vec<PathBuf> {
    let links = path.ancestors().filter(|step| step.is_symlink());
    let links = links.filter_map(|link| Some(real_path(link.parent()?).join(link.file_name()?)));
    links.chain([real_path(path)]).collect()
}

/// Resolves `.` and `..` without looking at the disk.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}

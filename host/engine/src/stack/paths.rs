//! The paths that a stack file names, worked out without a look at any file system.

/// Returns `path` as seen from `folder`, in its shortest spelling.
pub(crate) fn join_path(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "/" } else { folder };
    let is_absolute = start.starts_with('/');
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if is_absolute || parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let joined = parts.join("/");
    if is_absolute {
        format!("/{joined}")
    } else if joined.is_empty() {
        ".".to_owned()
    } else {
        joined
    }
}

/// Returns whether `path` is `folder`, or is below it. Both must come from [`join_path`].
pub(crate) fn is_inside(path: &str, folder: &str) -> bool {
    if folder == "." {
        return !path.starts_with('/') && path.split('/').next() != Some("..");
    }
    match path.strip_prefix(folder) {
        Some("") => true,
        Some(rest) => rest.starts_with('/') && !rest.split('/').any(|part| part == ".."),
        None => false,
    }
}

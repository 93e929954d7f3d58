//! Answers `fileexists` and `fileset`, within the folder of the stack that calls them.

use caisson_model::file_query::{FileAnswer, FileQuery};

use super::file_pattern::{FilePattern, join};
use super::{InputError, Inputs};

pub(super) fn answer(inputs: &dyn Inputs, folder: &str, query: FileQuery<'_>) -> FileAnswer {
    match query {
        FileQuery::Exists(path) => {
            match inputs.list_shallow(&path_from_root(folder, path), Some(folder)) {
                Ok(None) => Ok(vec![path.to_owned()]),
                Ok(Some(_)) => Err("it is a folder".to_owned()),
                Err(InputError::NotFound) => Ok(Vec::new()),
                Err(error) => Err(error.to_string()),
            }
        }
        FileQuery::Matches(pattern) => {
            let mut paths = Vec::new();
            for pattern in FilePattern::parse(pattern)? {
                match matching_files(inputs, folder, &pattern) {
                    Ok(found) => paths.extend(found),
                    Err(InputError::NotFound) => {}
                    Err(error) => return Err(error.to_string()),
                }
            }
            Ok(paths)
        }
        _ => Err("this engine does not know the question, which is a bug in Caisson".to_owned()),
    }
}

/// Turns a path that a stack has written into one that [`Inputs`] takes.
pub(crate) fn path_from_root(folder: &str, path: &str) -> String {
    if path.is_empty() {
        folder.to_owned()
    } else if folder == "." || path.starts_with('/') {
        path.to_owned()
    } else {
        join(folder, path)
    }
}

fn matching_files(
    inputs: &dyn Inputs,
    folder: &str,
    pattern: &FilePattern,
) -> Result<Vec<String>, InputError> {
    if pattern.start.split('/').any(|name| name == "..") {
        return Err(InputError::Refused(
            "it is outside the stack's own folder".to_owned(),
        ));
    }
    let start = path_from_root(folder, &pattern.start);
    let listing = if pattern.has_wildcards() && !pattern.is_shallow() {
        inputs.list(&start, Some(folder))?
    } else {
        inputs.list_shallow(&start, Some(folder))?
    };
    if listing.is_none() && !pattern.has_wildcards() {
        return Ok(vec![pattern.start.clone()]);
    }
    let prefix = if start == "." {
        String::new()
    } else {
        format!("{start}/")
    };
    let mut paths = Vec::new();
    for path in listing.unwrap_or_default() {
        if let Some(below_start) = path.strip_prefix(&prefix)
            && pattern.matches(below_start)
        {
            paths.push(join(&pattern.start, below_start));
        }
    }
    Ok(paths)
}

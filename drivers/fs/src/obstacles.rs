//! A folder where a file is to go, and the other way round.
//!
//! A search that meets one fails as obstructed, at `path`. The host then makes the new
//! object after the deletes of what is there, and says so in the plan if there are none or if a
//! managed object stays there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use caisson_sdk::{Error, Result};

use crate::io_errors::{is_absent, is_below_a_file};

/// Returns `false` only if the place is certainly free.
pub(crate) fn is_file_at(location: &str) -> Result<bool> {
    match fs::metadata(location) {
        Ok(metadata) if metadata.is_dir() => Err(obstacle(location, "is a folder, not a file")),
        Err(error) if is_below_a_file(&error) => Err(file_above(location)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        _ => Ok(true),
    }
}

pub(crate) fn check_for_folder(location: &str) -> Result<()> {
    match fs::metadata(location) {
        Ok(metadata) if !metadata.is_dir() => Err(obstacle(location, "is a file, not a folder")),
        Err(error) if is_below_a_file(&error) => Err(file_above(location)),
        _ => Ok(()),
    }
}

/// Clears the place of a new file of the folders that deleted files have left there.
pub(crate) fn remove_empty_folders(location: &str) -> io::Result<()> {
    if let Some(file) = file_under(location)? {
        return Err(io::Error::other(format!(
            "it is a folder that holds `{}`",
            file.display()
        )));
    }
    remove_folder_tree(Path::new(location))
}

/// Returns one entry below the folder, at any depth, that is not itself a folder.
pub(crate) fn file_under(location: &str) -> io::Result<Option<PathBuf>> {
    match fs::symlink_metadata(location) {
        Ok(metadata) if metadata.is_dir() => {}
        Ok(_) => return Err(io::Error::other("it is a file or a link, not a folder")),
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(error),
    }
    let mut folders = vec![Path::new(location).to_owned()];
    let mut next = 0;
    while let Some(folder) = folders.get(next) {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if !entry.file_type()?.is_dir() {
                return Ok(Some(entry.path()));
            }
            folders.push(entry.path());
        }
        next += 1;
    }
    Ok(None)
}

/// Unlike `remove_dir_all`, this cannot take a file that has appeared meanwhile.
fn remove_folder_tree(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_folder_tree(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

fn file_above(location: &str) -> Error {
    let file = Path::new(location)
        .ancestors()
        .find(|above| above.is_file());
    obstacle(
        file.and_then(Path::to_str).unwrap_or(location),
        "is a file, not a folder",
    )
}

fn obstacle(location: &str, problem: &str) -> Error {
    Error::obstructed(format!("`{location}` {problem}")).at("path")
}

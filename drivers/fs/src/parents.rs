//! Folders that were made only to hold an object, and go once they are empty.

use std::{fs, io};

use caisson_sdk::{Progress, Resource, Result};

use crate::io_errors::{cannot, is_absent};

/// A neighbour's delete may remove the parents meanwhile, so they are made up to this many times.
const ATTEMPTS: usize = 8;

/// The folders that one object's create made. They are kept in its driver data.
#[derive(Default)]
pub(crate) struct Parents(Vec<String>);

impl Parents {
    pub(crate) fn from_data(data: &str) -> Self {
        Self(serde_json::from_str(data).unwrap_or_default())
    }

    pub(crate) fn to_data(&self) -> String {
        if self.0.is_empty() {
            String::new()
        } else {
            serde_json::Value::from(self.0.as_slice()).to_string()
        }
    }

    /// Runs `make`, which makes something at or beside `location`. Only if that fails are parents
    /// looked at.
    pub(crate) fn around<T>(
        &mut self,
        location: &str,
        make: impl Fn() -> io::Result<T>,
    ) -> io::Result<T> {
        for _ in 1..ATTEMPTS {
            match make() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    self.make_parent(location)?
                }
                outcome => return outcome,
            }
        }
        make()
    }

    fn make_parent(&mut self, location: &str) -> io::Result<()> {
        let Some((parent, _)) = location
            .rsplit_once('/')
            .filter(|(parent, _)| !parent.is_empty())
        else {
            return Err(io::ErrorKind::NotFound.into());
        };
        match self.around(parent, || fs::create_dir(parent)) {
            Ok(()) => self.0.push(parent.to_owned()),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Removes those that are empty, deepest first, and gives the rest.
    pub(crate) fn prune(mut self) -> Vec<String> {
        self.0.sort_unstable_by(|one, other| other.cmp(one));
        self.0.dedup();
        self.0
            .retain(|folder| fs::remove_dir(folder).is_err_and(|error| !is_absent(&error)));
        self.0
    }

    /// Ends the delete of a folder that holds no file.
    pub(crate) fn release_with<R: Resource>(mut self, folder: String) -> Result<Progress<R>> {
        let has_folders =
            || fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
        match fs::remove_dir(&folder) {
            Err(_) if has_folders() => self.0.push(folder),
            Err(error) if !is_absent(&error) => {
                return Err(cannot("delete", &folder, error));
            }
            _ => {}
        }
        Ok(self.release())
    }

    /// Ends a delete. Folders that still hold something are tried again once all deletes are over.
    pub(crate) fn release<R: Resource>(self) -> Progress<R> {
        self.prune()
            .into_iter()
            .fold(Progress::done(), Progress::with_note)
    }
}

/// Removes the folders that are empty by now. Any other holds somebody else's files, and stays.
pub(crate) fn finalize(notes: Vec<String>) {
    Parents(notes).prune();
}

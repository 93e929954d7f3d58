//! The `fs` driver: files and folders inside the granted folders.

mod directory;
mod file;
mod mode;
mod obstacles;
mod parents;
mod staging;
#[cfg(test)]
mod tests;

use std::io;

use caisson_sdk::files::{self, Access};
use caisson_sdk::{Change, Diff, Draft, Driver, Error, Field, Finalizer, Grant, Result, Type};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

caisson_sdk::export_driver!(Fs: finalizer);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Fs {
    /// The folder that relative paths start from, itself relative to the stack's. It must lie
    /// inside a grant. Changing it replaces the files.
    base_dir: Option<String>,
}

impl Driver for Fs {
    type Config = Self;

    const NAME: &str = "fs";
    const SUMMARY: &str = "Files and folders on the machine that runs Caisson.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<file::File>(), Type::of::<directory::Directory>()]
    }

    fn grants() -> Vec<Grant> {
        vec![
            Grant::new("write", "the folders that hold managed files"),
            Grant::new("read", "other folders that lookups read"),
        ]
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }

    // An id is a whole path from the stack's folder, so neither `baseDir` nor a moved checkout
    // changes its meaning.
    fn target(&mut self) -> Result<String> {
        Ok("local files".into())
    }
}

impl Finalizer for Fs {
    fn finalize(&mut self, notes: Vec<String>) -> Result<()> {
        parents::finalize(notes);
        Ok(())
    }
}

impl Fs {
    /// Returns where a config's `path` leads. That is also the object's id and identity.
    fn locate(&self, path: &str, access: Access) -> Result<String> {
        match self.base_dir.as_deref() {
            Some(base) if !base.is_empty() && !path.starts_with('/') => {
                files::resolve(&format!("{base}/{path}"), access)
            }
            _ => files::resolve(path, access),
        }
        .map_err(|error| error.at("path"))
    }

    /// Does what [`Self::locate`] does, for a config that is being planned or looked for.
    fn locate_draft(&self, config: &Draft, path: &str, access: Access) -> Result<String> {
        let location = self.locate(path, access)?;
        // The host knows a secret in an id or a message only by its text.
        if config.is_secret("path") && !location.contains(path) {
            let message = "a `path` that holds a secret must be in its plain form, or the id would \
                give it away: start it as its grant does, and leave out `./`, `..` and extra \
                slashes";
            return Err(Error::invalid(message).at("path"));
        }
        Ok(location)
    }

    /// Returns the `path` to report for an imported object: the config's own spelling, if that
    /// leads to it.
    fn spelling(&self, location: &str, config: &Draft) -> Result<String> {
        Ok(match config.field::<String>("path")? {
            Field::Known(path) if self.locate(&path, Access::Read)? == location => path,
            _ => location.to_owned(),
        })
    }

    /// Compares where the paths lead, not how they are spelled.
    fn diff_path(&self, config: &Draft, prior_id: Option<&str>, diff: &mut Diff) -> Result<()> {
        let Some(path) = config.known::<String>("path")? else {
            return Ok(());
        };
        let location = self.locate_draft(config, &path, Access::Write)?;
        diff.ignore("path");
        if let Some(old) = prior_id.filter(|&old| old != location) {
            // A missing grant to delete the old one should stop the plan, not the apply.
            files::resolve(old, Access::Write)?;
            diff.changes.insert(
                0,
                Change::new("path", &old.into(), &location.as_str().into()),
            );
            diff.force_new("path");
        }
        diff.id = Some(location.clone());
        diff.identity = Some(location);
        Ok(())
    }
}

/// Returns whether the error says that nothing is at the path.
fn is_absent(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound || is_below_a_file(error)
}

/// Returns whether the error says that a part of the path which should be a folder is not one.
fn is_below_a_file(error: &io::Error) -> bool {
    // On WASI, the standard library gives no kind to some error numbers.
    const WASI_NOT_A_DIRECTORY: i32 = 54;
    error.kind() == io::ErrorKind::NotADirectory
        || cfg!(target_family = "wasm") && error.raw_os_error() == Some(WASI_NOT_A_DIRECTORY)
}

fn cannot(verb: &str, location: &str, error: impl Into<Error>) -> Error {
    error
        .into()
        .context(format_args!("cannot {verb} `{location}`"))
}

fn sha256(bytes: &[u8]) -> String {
    let digits = Sha256::digest(bytes)
        .into_iter()
        .flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits
        .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
        .collect()
}

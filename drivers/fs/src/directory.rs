//! `fs.directory`.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use caisson_sdk::files::{self, Access};
use caisson_sdk::marks::force_new;
use caisson_sdk::{
    Diff, Draft, Empty, Error, Object, Prior, Progress, Resource, Result, TypeDescription,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Fs;
use crate::io_errors::{cannot, is_absent};
use crate::mode::Mode;
use crate::obstacles;
use crate::parents::Parents;

/// A folder. Its `id` is its normalised path.
///
/// It is not deleted while there is a file anywhere under it. Build the paths of its files from its
/// `path`, so that they are made after it and deleted before it. While it holds other folders, it
/// stays as their parent.
///
/// A granted folder itself is made by the host and never deleted, so only its mode is managed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Directory {
    /// Where the folder is, inside a granted folder.
    #[schemars(length(min = 1), transform = force_new)]
    path: String,
    /// Permission bits in octal, such as `0700`.
    #[serde(default = "Mode::for_directory")]
    mode: Mode,
}

impl Resource for Directory {
    type Driver = Fs;
    type Outputs = Empty;

    const NAME: &str = "directory";
    const UPSERT: bool = true;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn refine_description(description: &mut TypeDescription) {
        description.data_lists_parents = true;
    }

    fn diff(
        driver: &mut Fs,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        driver.diff_path(config, prior.map(|prior| prior.id.as_str()), diff)?;
        // It appears as soon as anything is applied, which must not pass for a conflict.
        diff.identity.take_if(|location| is_granted(location));
        config
            .known("mode")?
            .map_or(Ok(()), Mode::check_for_directory)
    }

    fn read(_: &mut Fs, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let object = load(files::resolve(&prior.id, Access::Read)?, prior.applied.path)?;
        Ok(object.map(|object| object.with_data(prior.data)))
    }

    fn find(driver: &mut Fs, config: &Draft, token: Option<&str>) -> Result<Option<Object<Self>>> {
        let path: String = config.require("path")?;
        let location = driver.locate_draft(config, &path, Access::Read)?;
        obstacles::check_for_folder(&location)?;
        let is_ours = token.is_some() && is_granted(&location);
        Ok(load(location, path)?.map(|object| object.with_token(is_ours)))
    }

    fn import(driver: &mut Fs, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let location = files::resolve(id, Access::Read)?;
        let path = driver.spelling(&location, config)?;
        load(location, path)
    }

    fn create(self, driver: &mut Fs, _: &str) -> Result<Progress<Self>> {
        let location = driver.locate(&self.path, Access::Write)?;
        let mut parents = Parents::default();
        let made = match parents.around(&location, || fs::create_dir(&location)) {
            Ok(()) => files::set_mode(&location, self.mode.0)
                .inspect_err(|_| drop(fs::remove_dir(&location))),
            Err(_) if is_granted(&location) => files::set_mode(&location, self.mode.0),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Err(Error::already_exists(format!("`{location}` already exists")).at("path"))
            }
            Err(error) => Err(cannot("make", &location, error)),
        };
        if let Err(error) = made {
            parents.prune();
            return Err(error);
        }
        Ok(Object::new(location, self, Empty {})
            .with_data(parents.to_data())
            .into())
    }

    fn update(self, _: &mut Fs, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        files::set_mode(&files::resolve(&prior.id, Access::Write)?, self.mode.0)?;
        Ok(Object::new(prior.id, self, Empty {})
            .with_data(prior.data)
            .into())
    }

    fn delete(_: &mut Fs, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        let location = files::resolve(&prior.id, Access::Write)?;
        if is_granted(&location) {
            return Ok(Progress::done());
        }
        match obstacles::file_under(&location) {
            // A folder in it may be another resource's, so this one goes only as a parent does:
            // once it is empty.
            Ok(None) => Parents::from_data(&prior.data).release_with(location),
            Ok(Some(file)) => Err(not_empty(&location, &file)),
            Err(error) => Err(cannot("delete", &location, error)),
        }
    }
}

/// Makes the error for a folder that still holds a file. The same apply may be deleting that file,
/// so another try may succeed.
fn not_empty(location: &str, file: &Path) -> Error {
    let advice = "move that away, or set `deletionPolicy: retain` to leave the folder";
    Error::transient(format!(
        "`{location}` still holds `{}`; {advice}",
        file.display()
    ))
    .changed_nothing()
}

/// Returns whether this is a granted folder itself, and not something inside one.
fn is_granted(location: &str) -> bool {
    #[cfg(target_family = "wasm")]
    let granted = wasip2::filesystem::preopens::get_directories()
        .into_iter()
        .map(|(_, name)| name);
    #[cfg(not(target_family = "wasm"))]
    let granted = files::resolve(".", Access::Read).into_iter();
    granted
        .into_iter()
        .any(|name| name.trim_start_matches('/') == location.trim_start_matches('/'))
}

fn load(location: String, path: String) -> Result<Option<Object<Directory>>> {
    match fs::metadata(&location) {
        Ok(metadata) if metadata.is_dir() => {
            let mode = Mode(files::mode(&location)?);
            Ok(Some(Object::new(
                location,
                Directory { path, mode },
                Empty {},
            )))
        }
        Ok(_) => Err(Error::other(format!("`{location}` is a file, not a folder")).at("path")),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(cannot("read", &location, error)),
    }
}

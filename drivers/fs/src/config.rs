//! The driver's config, and where it makes a resource's `path` lead.

use caisson_sdk::files::{self, Access};
use caisson_sdk::{Change, Diff, Draft, Error, Field, Result};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fs {
    /// The folder that relative paths start from, itself relative to the stack's. It must lie
    /// inside a grant. Changing it replaces the files.
    base_dir: Option<String>,
}

impl Fs {
    /// Returns where a config's `path` leads. That is also the object's id and identity.
    pub(crate) fn locate(&self, path: &str, access: Access) -> Result<String> {
        match self.base_dir.as_deref() {
            Some(base) if !base.is_empty() && !path.starts_with('/') => {
                files::resolve(&format!("{base}/{path}"), access)
            }
            _ => files::resolve(path, access),
        }
        .map_err(|error| error.at("path"))
    }

    /// Does what [`Self::locate`] does, for a config that is being planned or looked for.
    pub(crate) fn locate_draft(
        &self,
        config: &Draft,
        path: &str,
        access: Access,
    ) -> Result<String> {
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
    pub(crate) fn spelling(&self, location: &str, config: &Draft) -> Result<String> {
        Ok(match config.field::<String>("path")? {
            Field::Known(path) if self.locate(&path, Access::Read)? == location => path,
            _ => location.to_owned(),
        })
    }

    /// Compares where the paths lead, not how they are spelled.
    pub(crate) fn diff_path(
        &self,
        config: &Draft,
        prior_id: Option<&str>,
        diff: &mut Diff,
    ) -> Result<()> {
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

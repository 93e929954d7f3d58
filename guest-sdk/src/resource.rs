//! The one trait that makes a resource type.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Diff, Draft, Driver, Error, Object, Prior, Progress, Result};

/// A resource type, implemented on its config struct.
///
/// The struct's doc comment is the type's summary, and its fields' comments are their descriptions.
/// Unknown keys are refused. [`read`](Self::read), [`find`](Self::find), [`import`](Self::import)
/// and [`diff`](Self::diff) run with read rights; the rest can write.
///
/// `token` is the same on each retry of one action. Store it on the object if the system has a
/// place for it, and derive temporary names from it.
#[expect(
    unused_variables,
    reason = "the names in default methods are documentation"
)]
pub trait Resource: Serialize + DeserializeOwned + JsonSchema + 'static {
    type Driver: Driver;
    /// What the object offers besides `id` and its config. [`Empty`](crate::Empty) if nothing.
    type Outputs: Serialize + DeserializeOwned + JsonSchema;

    /// The part after the dot in `type: driver.name`.
    const NAME: &'static str;
    /// Deleting the object loses data, so `caisson lock` retains it.
    const STATEFUL: bool = false;
    /// An object that [`find`](Self::find) returns can be taken over with `adopt: true`.
    const UPSERT: bool = false;
    /// Raise it when old records no longer fit the structs, and mend them in
    /// [`upgrade_config`](Self::upgrade_config).
    const SCHEMA_VERSION: u32 = 1;
    /// Sending a create twice cannot make two objects, because the server itself refuses a second
    /// object of that identity or replays the token. A create whose outcome is unknown is then sent
    /// again at once, not waited for.
    const REPEATABLE_CREATE: bool = false;
    /// How long a read may go on showing what was there before a write. Zero suits a consistent
    /// server.
    const READ_LAG: Duration = Duration::from_secs(10);
    /// Just before a replace deletes the old object, [`diff`](Self::diff) is called once more, with
    /// [`Diff::is_last_check`] set. Suits a system that can try out a new object without making it.
    const REHEARSES_REPLACE: bool = false;

    /// Makes the object. Fails with `already_exists` rather than touch one that is there.
    fn create(self, driver: &mut Self::Driver, token: &str) -> Result<Progress<Self>>;

    /// Reads a managed object afresh. Nothing means that it is certainly gone.
    fn read(driver: &mut Self::Driver, prior: Prior<Self>) -> Result<Option<Object<Self>>>;

    /// Finds the object that a config names, or that the create with this `token` made. Serves
    /// lookups, `adopt` and recovery. Nothing means that it is certainly absent.
    fn find(
        driver: &mut Self::Driver,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Self>>>;

    /// Finds the object that `import` names.
    fn import(driver: &mut Self::Driver, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        Err(Error::invalid(format!(
            "the type `{}` does not support import",
            Self::NAME
        )))
    }

    /// Brings the object to this config, keeping its id. Not needed if every field forces a
    /// replacement.
    fn update(
        self,
        driver: &mut Self::Driver,
        prior: Prior<Self>,
        token: &str,
    ) -> Result<Progress<Self>> {
        Err(Error::other(format!(
            "the type `{}` cannot be updated in place",
            Self::NAME
        )))
    }

    /// Deletes the object, and answers [`Progress::done`] if the system said that it did. If the
    /// system knows of no such object, fail with `not_found`: the host then reads the object to see
    /// whether it is gone.
    fn delete(driver: &mut Self::Driver, prior: Prior<Self>, token: &str)
    -> Result<Progress<Self>>;

    /// Refines `diff`, which arrives holding the field-by-field changes. Set its identity, id and
    /// outputs where the config decides them, and refuse a bad config here, before anything is
    /// applied.
    ///
    /// It must answer even when the host [denies](Error::is_denied) every network call, as the
    /// simulator does.
    fn diff(
        driver: &mut Self::Driver,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        Ok(())
    }

    /// Continues a mutation that answered [`Progress::pending`].
    fn poll(driver: &mut Self::Driver, operation: &str) -> Result<Progress<Self>> {
        Err(Error::other(format!(
            "the type `{}` has no pending operations",
            Self::NAME
        )))
    }

    /// Removes the temporary things that a cut-short call with this token may have left, never the
    /// object.
    fn discard(driver: &mut Self::Driver, config: &Draft, token: &str) -> Result<()> {
        Ok(())
    }

    /// Replaces the object in one step, where [`Diff::owns_replace`] was set. Needs `replacer` in
    /// [`export_driver!`](crate::export_driver).
    fn replace(
        self,
        driver: &mut Self::Driver,
        prior: Prior<Self>,
        token: &str,
    ) -> Result<Progress<Self>> {
        Err(Error::other(format!(
            "the type `{}` cannot replace itself",
            Self::NAME
        )))
    }

    /// Rewrites a recorded config from schema version `from` to the next.
    fn upgrade_config(from: u32, config: &mut Value) -> Result<()> {
        Ok(())
    }

    /// Rewrites recorded outputs from schema version `from` to the next.
    fn upgrade_outputs(from: u32, outputs: &mut Value) -> Result<()> {
        Ok(())
    }
}

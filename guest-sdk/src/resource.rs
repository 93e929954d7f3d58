//! The one trait that makes a resource type.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::batch::{DiffRequest, Selector};
use crate::bindings::types;
use crate::description::{DEFAULT_READ_LAG, TypeDescription};
use crate::diff::Diff;
use crate::draft::Draft;
use crate::driver::Driver;
use crate::error::{Error, Result};
use crate::listing::{Listed, Listing};
use crate::object::{Object, ObjectConfig, Prior, Progress};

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
    /// This is what the object offers besides `id` and its config. Use [`Empty`](crate::Empty) if
    /// it offers nothing.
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
    /// For this long, the server answers a create whose token it has seen as it did the first time.
    /// The host then settles a lost create by sending it again, with the same token and config, and
    /// does not rely on [`find`](Self::find). A refusal of that says nothing of the first call, and
    /// only [`Error::ending_the_operation`] does. This takes the place of `REPEATABLE_CREATE`.
    const TOKEN_LIFETIME: Option<Duration> = None;
    /// A read may go on showing what was there before a write for this long. Zero suits a
    /// consistent server.
    const READ_LAG: Duration = DEFAULT_READ_LAG;
    /// Just before a replace deletes the old object, [`diff`](Self::diff) is called once more, with
    /// [`Diff::is_last_check`] set. This suits a system that can try out a new object without
    /// making it.
    const REHEARSES_REPLACE: bool = false;
    /// The type implements [`list`](Self::list).
    const LISTABLE: bool = false;
    /// One sentence on what a read of the type does not look at. `caisson drift` shows it.
    const UNCHECKED: &'static str = "";

    /// Adds to what the struct and the constants above say about the type.
    fn refine_description(description: &mut TypeDescription) {}

    /// Makes the object. If one is already there, fail with `already_exists` and leave it as it is.
    fn create(self, driver: &mut Self::Driver, token: &str) -> Result<Progress<Self>>;

    /// Reads a managed object afresh. `None` means that it is certainly gone.
    fn read(driver: &mut Self::Driver, prior: Prior<Self>) -> Result<Option<Object<Self>>>;

    /// Finds the object that a config names, or that the create with this `token` made. Lookups,
    /// `adopt` and recovery all use it. `None` means that the object is certainly absent.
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

    /// Brings the object to this config, keeping its id. It is not needed if every field forces a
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

    /// Continues a mutation that answered [`Progress::pending`]. If the operation itself has
    /// failed, say so with [`Error::ending_the_operation`].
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

    /// Replaces the object in one step, where [`Diff::owns_replace`] was set. It needs `replacer`
    /// in [`export_driver!`](crate::export_driver).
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

    /// Lists one page of the objects that exist, so that they can be imported. It runs with read
    /// rights. It needs [`LISTABLE`](Self::LISTABLE), and `lister` in
    /// [`export_driver!`](crate::export_driver).
    ///
    /// `filter` is a part of a config, without defaults. It names the parent where a list needs
    /// one. Fields that would not narrow the requests can be ignored.
    fn list(
        driver: &mut Self::Driver,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Self>>> {
        Err(Error::invalid(format!(
            "the type `{}` cannot be listed",
            Self::NAME
        )))
    }

    /// Reads many objects, and gives one result for each selector, in order. Override it to list
    /// once where [`read`](Self::read) and [`find`](Self::find) would fetch each. It needs `batch`
    /// in [`export_driver!`](crate::export_driver).
    fn read_many(
        driver: &mut Self::Driver,
        selectors: Vec<Selector<Self>>,
    ) -> Result<Vec<Result<Option<Object<Self>>>>> {
        let results = selectors
            .into_iter()
            .map(|selector| read_one(driver, selector));
        Ok(results.collect())
    }

    /// Does what [`diff`](Self::diff) does for many objects, and gives one result for each, in
    /// order. It needs `batch` in [`export_driver!`](crate::export_driver).
    fn diff_many(
        driver: &mut Self::Driver,
        requests: &mut [DiffRequest<Self>],
    ) -> Result<Vec<Result<()>>> {
        let mut results = Vec::new();
        for DiffRequest {
            config,
            prior,
            diff,
        } in requests
        {
            results.push(Self::diff(driver, config, prior.as_ref(), diff));
        }
        Ok(results)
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

impl<R: Resource> ObjectConfig for R {
    type ObjectOutputs = R::Outputs;
}

impl<R: Resource> Prior<R> {
    pub(crate) fn decode_typed(prior: types::Prior) -> Result<Self> {
        Self::decode(
            prior,
            R::SCHEMA_VERSION,
            R::upgrade_config,
            R::upgrade_outputs,
        )
    }
}

pub(crate) fn read_one<R: Resource>(
    driver: &mut R::Driver,
    selector: Selector<R>,
) -> Result<Option<Object<R>>> {
    match selector {
        Selector::Recorded(prior) => R::read(driver, prior),
        Selector::ByConfig { config, token } => R::find(driver, &config, token.as_deref()),
        Selector::ById { id, config } => R::import(driver, &id, &config),
    }
}

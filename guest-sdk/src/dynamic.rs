//! The trait for a resource type that is known only at run time.

use serde_json::Value;

use crate::batch::{DiffRequest, Selector};
use crate::description::TypeDescription;
use crate::diff::Diff;
use crate::draft::Draft;
use crate::driver::Driver;
use crate::error::{Error, Result};
use crate::listing::{Listed, Listing};
use crate::object::{Object, Prior, Progress};

/// A resource type whose config and outputs are JSON, as they must be if its schema comes from a
/// table, a document or a server. A [`Catalog`](crate::Catalog) hands such types out.
///
/// Here `self` is the type, and not an object's config. Otherwise each method means what the method
/// of that name on [`Resource`](crate::Resource) means. Defaults, the default diff and the
/// [`marks`](crate::marks) work as they do there, from the schemas that
/// [`describe`](Self::describe) gives.
#[expect(
    unused_variables,
    reason = "the names in default methods are documentation"
)]
pub trait DynamicResource: 'static {
    type Driver: Driver;

    /// Gives the type's name, schemas and behaviour. It does no I/O.
    fn describe(&self) -> TypeDescription;

    fn create(
        &self,
        driver: &mut Self::Driver,
        config: Value,
        token: &str,
    ) -> Result<Progress<Value>>;

    fn read(&self, driver: &mut Self::Driver, prior: Prior<Value>)
    -> Result<Option<Object<Value>>>;

    fn find(
        &self,
        driver: &mut Self::Driver,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Value>>>;

    fn import(
        &self,
        driver: &mut Self::Driver,
        id: &str,
        config: &Draft,
    ) -> Result<Option<Object<Value>>> {
        Err(Error::invalid(about_type(self, "does not support import")))
    }

    fn update(
        &self,
        driver: &mut Self::Driver,
        prior: Prior<Value>,
        config: Value,
        token: &str,
    ) -> Result<Progress<Value>> {
        Err(Error::other(about_type(self, "cannot be updated in place")))
    }

    fn delete(
        &self,
        driver: &mut Self::Driver,
        prior: Prior<Value>,
        token: &str,
    ) -> Result<Progress<Value>>;

    fn diff(
        &self,
        driver: &mut Self::Driver,
        config: &Draft,
        prior: Option<&Prior<Value>>,
        diff: &mut Diff,
    ) -> Result<()> {
        Ok(())
    }

    fn poll(&self, driver: &mut Self::Driver, operation: &str) -> Result<Progress<Value>> {
        Err(Error::other(about_type(self, "has no pending operations")))
    }

    fn discard(&self, driver: &mut Self::Driver, config: &Draft, token: &str) -> Result<()> {
        Ok(())
    }

    fn replace(
        &self,
        driver: &mut Self::Driver,
        prior: Prior<Value>,
        config: Value,
        token: &str,
    ) -> Result<Progress<Value>> {
        Err(Error::other(about_type(self, "cannot replace itself")))
    }

    fn list(
        &self,
        driver: &mut Self::Driver,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Value>>> {
        Err(Error::invalid(about_type(self, "cannot be listed")))
    }

    fn read_many(
        &self,
        driver: &mut Self::Driver,
        selectors: Vec<Selector<Value>>,
    ) -> Result<Vec<Result<Option<Object<Value>>>>> {
        let results = selectors
            .into_iter()
            .map(|selector| read_one(self, driver, selector));
        Ok(results.collect())
    }

    fn diff_many(
        &self,
        driver: &mut Self::Driver,
        requests: &mut [DiffRequest<Value>],
    ) -> Result<Vec<Result<()>>> {
        let mut results = Vec::new();
        for DiffRequest {
            config,
            prior,
            diff,
        } in requests
        {
            results.push(self.diff(driver, config, prior.as_ref(), diff));
        }
        Ok(results)
    }

    fn upgrade_config(&self, from: u32, config: &mut Value) -> Result<()> {
        Ok(())
    }

    fn upgrade_outputs(&self, from: u32, outputs: &mut Value) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn read_one<T: DynamicResource + ?Sized>(
    resource: &T,
    driver: &mut T::Driver,
    selector: Selector<Value>,
) -> Result<Option<Object<Value>>> {
    match selector {
        Selector::Recorded(prior) => resource.read(driver, prior),
        Selector::ByConfig { config, token } => resource.find(driver, &config, token.as_deref()),
        Selector::ById { id, config } => resource.import(driver, &id, &config),
    }
}

fn about_type(resource: &(impl DynamicResource + ?Sized), statement: &str) -> String {
    format!("the type `{}` {statement}", resource.describe().name)
}

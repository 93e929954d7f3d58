//! A driver whose calls fail when its config says so. Its objects exist only in state.

use std::collections::BTreeMap;

use caisson_sdk::http::Request;
use caisson_sdk::marks::force_new;
use caisson_sdk::{
    Diff, Draft, Driver, Empty, Error, Object, Prior, Progress, Resource, Result, Type,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

caisson_sdk::export_driver!(Flaky: replacer);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Flaky {
    /// The error of each call that fails. A create's is a conflict if it starts with `taken`.
    fail: BTreeMap<String, String>,
    /// The id of the object that a search finds.
    finds: Option<String>,
    owns_replace: bool,
    /// A create is first sent to this URL, and then fails to understand the reply.
    posts_to: Option<String>,
    /// It says that this failure changed nothing.
    vouches: bool,
}

impl Driver for Flaky {
    type Config = Self;

    const NAME: &str = "flaky";
    const SUMMARY: &str = "Fails on request.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<Thing<true>>(), Type::of::<Thing<false>>()]
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn target(&mut self) -> Result<String> {
        Ok("state".into())
    }
}

impl Flaky {
    fn call(&self, name: &str) -> Result<()> {
        match self.fail.get(name) {
            Some(message) if message.starts_with("taken") => Err(Error::already_exists(message)),
            Some(message) => Err(Error::other(message)),
            None => Ok(()),
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Thing<const UPSERT: bool> {
    #[schemars(transform = force_new)]
    flavor: String,
    #[serde(default)]
    size: u32,
}

impl<const UPSERT: bool> Resource for Thing<UPSERT> {
    type Driver = Flaky;
    type Outputs = Empty;

    const NAME: &str = if UPSERT { "thing" } else { "plain" };
    const UPSERT: bool = UPSERT;

    fn create(self, driver: &mut Flaky, _: &str) -> Result<Progress<Self>> {
        driver.call("create")?;
        if let Some(url) = &driver.posts_to {
            let reply = Request::new("POST", url).json(&self)?.send()?;
            let parsed = serde_json::from_slice::<u32>(&reply.body);
            if driver.vouches {
                parsed.map_err(|error| Error::from(error).changed_nothing())?;
            } else {
                parsed?;
            }
        }
        Ok(Object::new(format!("id-{}", self.flavor), self, Empty {}).into())
    }

    fn read(_: &mut Flaky, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        Ok(Some(prior.into_object()))
    }

    fn find(driver: &mut Flaky, config: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        driver.call("find")?;
        let found = Self {
            flavor: config.require("flavor")?,
            size: 9,
        };
        Ok(driver
            .finds
            .as_ref()
            .map(|id| Object::new(id, found, Empty {})))
    }

    fn update(self, driver: &mut Flaky, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        driver.call("update")?;
        Ok(Object::new(prior.id, self, Empty {}).into())
    }

    fn delete(driver: &mut Flaky, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        driver.call("delete").map(|()| Progress::done())
    }

    fn diff(driver: &mut Flaky, _: &Draft, _: Option<&Prior<Self>>, diff: &mut Diff) -> Result<()> {
        diff.owns_replace = driver.owns_replace;
        Ok(())
    }

    fn replace(self, driver: &mut Flaky, _: Prior<Self>, token: &str) -> Result<Progress<Self>> {
        driver.call("replace")?;
        self.create(driver, token)
    }
}

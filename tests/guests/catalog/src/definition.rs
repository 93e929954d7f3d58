//! The type whose objects add types to the catalog.

use std::time::Duration;

use caisson_sdk::marks::force_new;
use caisson_sdk::{Diff, Draft, Empty, Object, Prior, Progress, Resource, Result, log};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Shelves;

pub(crate) const TYPE_NAME: &str = "definition";

/// Makes a type exist.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Definition {
    /// The name of the new type.
    #[schemars(transform = force_new, regex(pattern = "^[A-Za-z0-9_-]+$"))]
    name: String,
    /// The optional text fields that the new type has besides the usual ones.
    #[serde(default)]
    pub(crate) fields: Vec<String>,
}

impl Definition {
    fn into_object(self) -> Object<Self> {
        Object::new(self.name.clone(), self, Empty {})
    }

    fn load(driver: &Shelves, name: &str) -> Result<Option<Object<Self>>> {
        log::debug("read definition");
        Ok(driver.folder.load(TYPE_NAME, name)?.map(Self::into_object))
    }
}

impl Resource for Definition {
    type Driver = Shelves;
    type Outputs = Empty;

    const NAME: &str = TYPE_NAME;
    const REPEATABLE_CREATE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, driver: &mut Shelves, _: &str) -> Result<Progress<Self>> {
        log::debug("create definition");
        driver.folder.add(TYPE_NAME, &self.name, &self)?;
        Ok(self.into_object().into())
    }

    fn read(driver: &mut Shelves, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        Self::load(driver, &prior.id)
    }

    fn find(driver: &mut Shelves, config: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        Self::load(driver, &config.require::<String>("name")?)
    }

    fn update(self, driver: &mut Shelves, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        log::debug("update definition");
        driver.folder.save(TYPE_NAME, &self.name, &self)?;
        Ok(self.into_object().into())
    }

    fn delete(driver: &mut Shelves, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        log::debug("delete definition");
        driver.folder.remove(TYPE_NAME, &prior.id)?;
        Ok(Progress::done())
    }

    fn diff(
        _: &mut Shelves,
        config: &Draft,
        _: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        log::debug("diff definition");
        diff.id = config.known("name")?;
        diff.identity = diff.id.clone();
        Ok(())
    }
}

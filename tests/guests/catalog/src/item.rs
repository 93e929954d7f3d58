//! The types of the catalog.

use std::time::Duration;

use caisson_sdk::marks::{FORCE_NEW, SECRET, UNORDERED};
use caisson_sdk::{
    Diff, DiffRequest, Draft, DynamicResource, Error, Listed, Listing, Object, Prior, Progress,
    Result, Selector, TypeDescription, log,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Shelves;
use crate::folder::page_of;

/// A page is small, so that a test needs few objects to see a second one.
const OBJECTS_PER_PAGE: usize = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct ItemType {
    name: String,
    extra_fields: Vec<String>,
}

pub(crate) fn summary(type_name: &str) -> String {
    format!("An item on the shelf {type_name}.")
}

fn name_of(config: &Value) -> &str {
    config["name"].as_str().unwrap_or_default()
}

fn object(config: Value) -> Object<Value> {
    Object::new(name_of(&config).to_owned(), config, json!({}))
}

fn set_identity(config: &Draft, diff: &mut Diff) -> Result<()> {
    diff.id = config.known("name")?;
    diff.identity = diff.id.clone();
    Ok(())
}

impl ItemType {
    pub(crate) fn new(name: &str, extra_fields: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            extra_fields,
        }
    }

    fn log(&self, call: &str) {
        log::debug(format!("{call} {}", self.name));
    }

    fn load(&self, driver: &Shelves, name: &str) -> Result<Option<Object<Value>>> {
        Ok(driver.folder.load(&self.name, name)?.map(object))
    }

    fn select(&self, driver: &Shelves, selector: Selector<Value>) -> Result<Option<Object<Value>>> {
        let name = match selector {
            Selector::Recorded(prior) => prior.id,
            Selector::ByConfig { config, .. } => config.require("name")?,
            Selector::ById { id, .. } => id,
        };
        self.load(driver, &name)
    }
}

impl DynamicResource for ItemType {
    type Driver = Shelves;

    fn describe(&self) -> TypeDescription {
        let mut config = json!({
            "description": summary(&self.name),
            "type": "object",
            "required": ["name"],
            "additionalProperties": false,
            "properties": {
                "name": { "type": "string", "pattern": "^[A-Za-z0-9_-]+$", FORCE_NEW: true },
                "value": { "description": "Any value." },
                "token": { "type": "string", SECRET: true },
                "tags": { "type": "array", "items": { "type": "string" }, UNORDERED: true },
                "failAfterCreate": {
                    "description": "The create makes the object, and then fails.",
                    "type": "boolean",
                    "default": false,
                },
            },
        });
        for field in &self.extra_fields {
            config["properties"][field] = json!({ "type": "string" });
        }
        let outputs = json!({ "type": "object", "properties": {} });
        let mut description = TypeDescription::new(&self.name, config, outputs);
        description.details = format!("Each object is a file in the folder `{}`.", self.name);
        description.upsert = true;
        description.listable = true;
        description.repeatable_create = true;
        description.read_lag = Duration::ZERO;
        description
    }

    fn create(&self, driver: &mut Shelves, config: Value, _: &str) -> Result<Progress<Value>> {
        self.log("create");
        driver.folder.add(&self.name, name_of(&config), &config)?;
        if config["failAfterCreate"] == true {
            let error = Error::other("the item was made, but did not start");
            return Err(error.leaving_behind(object(config)));
        }
        Ok(object(config).into())
    }

    fn read(&self, driver: &mut Shelves, prior: Prior<Value>) -> Result<Option<Object<Value>>> {
        self.log("read");
        self.load(driver, &prior.id)
    }

    fn find(
        &self,
        driver: &mut Shelves,
        config: &Draft,
        _: Option<&str>,
    ) -> Result<Option<Object<Value>>> {
        self.log("read");
        self.load(driver, &config.require::<String>("name")?)
    }

    fn import(&self, driver: &mut Shelves, id: &str, _: &Draft) -> Result<Option<Object<Value>>> {
        self.log("read");
        self.load(driver, id)
    }

    fn update(
        &self,
        driver: &mut Shelves,
        prior: Prior<Value>,
        config: Value,
        _: &str,
    ) -> Result<Progress<Value>> {
        self.log("update");
        driver.folder.save(&self.name, &prior.id, &config)?;
        Ok(object(config).into())
    }

    fn delete(
        &self,
        driver: &mut Shelves,
        prior: Prior<Value>,
        _: &str,
    ) -> Result<Progress<Value>> {
        self.log("delete");
        driver.folder.remove(&self.name, &prior.id)?;
        Ok(Progress::done())
    }

    fn diff(
        &self,
        _: &mut Shelves,
        config: &Draft,
        _: Option<&Prior<Value>>,
        diff: &mut Diff,
    ) -> Result<()> {
        self.log("diff");
        set_identity(config, diff)
    }

    fn list(
        &self,
        driver: &mut Shelves,
        _: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Value>>> {
        self.log("list-objects");
        let names = driver.folder.names(&self.name)?;
        let (names, next) = page_of(&names, page, OBJECTS_PER_PAGE)?;
        let mut items = Vec::new();
        for name in names {
            if let Some(object) = self.load(driver, name)? {
                items.push(object.into());
            }
        }
        Ok(Listing::new(items, next))
    }

    fn read_many(
        &self,
        driver: &mut Shelves,
        selectors: Vec<Selector<Value>>,
    ) -> Result<Vec<Result<Option<Object<Value>>>>> {
        log::debug(format!("read-many {} {}", self.name, selectors.len()));
        Ok(selectors
            .into_iter()
            .map(|selector| self.select(driver, selector))
            .collect())
    }

    fn diff_many(
        &self,
        _: &mut Shelves,
        requests: &mut [DiffRequest<Value>],
    ) -> Result<Vec<Result<()>>> {
        log::debug(format!("diff-many {} {}", self.name, requests.len()));
        Ok(requests
            .iter_mut()
            .map(|it| set_identity(&it.config, &mut it.diff))
            .collect())
    }
}

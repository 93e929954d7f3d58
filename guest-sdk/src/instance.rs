//! A configured driver with its types.

use serde::Serialize;

use crate::bindings::catalog::exports::caisson::driver::catalog::{Entry, TextField};
use crate::bindings::types::{Description, Document, ResourceType};
use crate::catalog::{Catalog, CatalogEntry};
use crate::description::marked_paths;
use crate::dispatch::Dispatcher;
use crate::draft::Draft;
use crate::driver::Driver;
use crate::dynamic::DynamicResource;
use crate::error::{Error, Result};
use crate::marks;
use crate::operations::{Dynamic, Typed};
use crate::resource::Resource;
use crate::schema::{self, Schema};
use crate::untyped::{Type, Untyped};

impl<D: Driver> Type<D> {
    /// Makes the entry for a type whose config is the struct `R`.
    pub fn of<R: Resource<Driver = D>>() -> Self {
        Self(Box::new(Dispatcher(Typed::<R>::new())))
    }

    /// Makes the entry for a type whose schemas are JSON. Every instance describes all of its
    /// entries as it starts, so a [`Catalog`] suits more than a few such types.
    pub fn dynamic(resource: impl DynamicResource<Driver = D>) -> Self {
        Self(Box::new(Dispatcher(Dynamic::new(resource))))
    }

    fn encode(&self) -> ResourceType {
        self.0.description().encode(self.0.schemas())
    }
}

pub(crate) struct Instance<D> {
    pub(crate) driver: D,
    /// The driver's own types, and those that have been restored from its catalog.
    types: Vec<Type<D>>,
}

impl<D: Driver> Instance<D> {
    pub(crate) fn configure(config: Document) -> Result<Self> {
        let config = Draft::parse(config, Schema::EMPTY)?;
        D::check_config(&config)?;
        Ok(Self {
            driver: D::configure(config.whole()?)?,
            types: D::types(),
        })
    }

    pub(crate) fn call<T>(
        &mut self,
        name: &str,
        call: impl FnOnce(&dyn Untyped<D>, &mut D) -> Result<T>,
    ) -> Result<T> {
        let Some(found) = self.types.iter().find(|known| known.0.name() == name) else {
            return Err(Error::invalid(format!(
                "the {} driver has no type `{name}`",
                D::NAME
            )));
        };
        call(found.0.as_ref(), &mut self.driver)
    }
}

impl<D: Catalog> Instance<D> {
    /// A text may fill a good part of the instance's memory, so it is moved and never copied.
    pub(crate) fn configure_catalog(config: Document, texts: Vec<TextField>) -> Result<Self> {
        let mut config = Draft::parse(config, Schema::EMPTY)?;
        for TextField { name, text } in texts {
            config.set_text(name, text);
        }
        D::check_config(&config)?;
        Ok(Self {
            driver: D::configure(config.into_whole()?)?,
            types: D::types(),
        })
    }

    pub(crate) fn describe_type(&mut self, name: &str) -> Result<Option<Entry>> {
        self.driver.find_type(name)?.map(encode_entry).transpose()
    }

    pub(crate) fn refresh_type(&mut self, name: &str, earlier: &str) -> Result<Option<Entry>> {
        let Ok(earlier) = serde_json::from_str(earlier) else {
            return self.describe_type(name);
        };
        let found = self.driver.refresh_type(name, earlier)?;
        found.map(encode_entry).transpose()
    }

    pub(crate) fn restore_type(&mut self, name: &str, definition: &str) -> Result<()> {
        let resource: D::Resource = serde_json::from_str(definition).map_err(|error| {
            Error::other(format!("cannot read the definition of `{name}`: {error}"))
        })?;
        let restored = Type::dynamic(resource);
        if restored.0.name() != name {
            let other = restored.0.name();
            return Err(Error::other(format!(
                "the definition of `{name}` describes `{other}`"
            )));
        }
        self.types.retain(|known| known.0.name() != name);
        self.types.push(restored);
        Ok(())
    }
}

fn encode_entry<T: DynamicResource + Serialize>(entry: CatalogEntry<T>) -> Result<Entry> {
    Ok(Entry {
        definition: serde_json::to_string(&entry.resource)?,
        resource_type: Type::dynamic(entry.resource).encode(),
        is_fixed: entry.is_fixed,
    })
}

pub(crate) fn describe<D: Driver>(version: &str) -> Description {
    let config_schema = schema::derive::<D::Config>();
    Description {
        name: D::NAME.into(),
        version: version.into(),
        summary: D::SUMMARY.into(),
        config_schema: config_schema.to_string(),
        secret_config: marked_paths(Schema::derived(&config_schema), marks::SECRET),
        types: D::types().iter().map(Type::encode).collect(),
        grants: D::grants().into_iter().map(|grant| grant.0).collect(),
    }
}

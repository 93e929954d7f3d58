//! The catalog entries that an export ships, since a driver in the page cannot ask its server.

use std::collections::BTreeMap;

use caisson_model::Address;
use caisson_model::contract::CatalogEntry;
use caisson_model::setup::DriverSetup;

#[derive(Clone, Default)]
pub(crate) struct ShippedCatalog(BTreeMap<CatalogKey, CatalogEntry>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CatalogKey {
    pub(crate) driver: Address,
    /// The driver's `source`. Other code under the same name must not be handed this entry.
    pub(crate) location: String,
    type_name: String,
}

impl ShippedCatalog {
    pub(crate) fn insert(&mut self, driver: Address, location: String, entry: CatalogEntry) {
        let key = CatalogKey {
            driver,
            location,
            type_name: entry.resource_type.name.clone(),
        };
        self.0.insert(key, entry);
    }

    pub(crate) fn get(&self, setup: &DriverSetup, type_name: &str) -> Option<&CatalogEntry> {
        self.0.get(&CatalogKey {
            driver: setup.name.clone(),
            location: setup.source.location.clone(),
            type_name: type_name.to_owned(),
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&CatalogKey, &CatalogEntry)> {
        self.0.iter()
    }
}

//! A driver with a catalog, a lister and batches. Each object is the file `FOLDER/TYPE/NAME.json`.
//!
//! | Type | Comes from | Config |
//! |---|---|---|
//! | `t0`, `t1`, … | The catalog, fixed | `name`, `value`, `tags`, `failAfterCreate` |
//! | `definition` | `describe` | `name`, `fields` |
//! | A definition's `name` | The catalog, not fixed | Those of `t0`, and each of `fields` |
//!
//! Each call is logged at debug level as `CALL TYPE`. A batch adds its size, as in
//! `read-many t0 3`, and its items are not logged.

mod definition;
mod folder;
mod item;

use caisson_sdk::{Catalog, CatalogEntry, Driver, Grant, Listing, Result, Type, TypeSummary, log};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::definition::Definition;
use crate::folder::{Folder, page_of};
use crate::item::ItemType;

caisson_sdk::export_driver!(Shelves: catalog, lister, batch);

const TYPES_PER_PAGE: usize = 100;

#[derive(Deserialize, JsonSchema)]
struct Config {
    /// A granted folder, which holds the objects.
    folder: String,
    /// How many fixed types the catalog has.
    #[serde(default)]
    types: usize,
}

struct Shelves {
    folder: Folder,
    fixed_types: usize,
}

impl Driver for Shelves {
    type Config = Config;

    const NAME: &str = "catalog";
    const SUMMARY: &str = "Keeps objects of many types in JSON files.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<Definition>()]
    }

    fn grants() -> Vec<Grant> {
        vec![Grant::new("write", "The folder that holds the objects")]
    }

    fn configure(config: Config) -> Result<Self> {
        Ok(Self {
            folder: Folder(config.folder),
            fixed_types: config.types,
        })
    }

    fn target(&mut self) -> Result<String> {
        Ok(self.folder.0.clone())
    }
}

impl Catalog for Shelves {
    type Resource = ItemType;

    fn list_types(&mut self, page: Option<&str>) -> Result<Listing<TypeSummary>> {
        log::debug("list-types");
        let mut names: Vec<_> = (0..self.fixed_types).map(|it| format!("t{it}")).collect();
        match self.folder.names(definition::TYPE_NAME) {
            Ok(defined) => names.extend(defined),
            // With no rights, the fixed types are all that can be known.
            Err(error) if error.is_denied() => {}
            Err(error) => return Err(error),
        }
        let (names, next) = page_of(&names, page, TYPES_PER_PAGE)?;
        let summaries = names
            .iter()
            .map(|name| TypeSummary::new(name, item::summary(name)));
        Ok(Listing::new(summaries.collect(), next))
    }

    fn find_type(&mut self, name: &str) -> Result<Option<CatalogEntry<ItemType>>> {
        log::debug(format!("describe-type {name}"));
        if let Some(number) = name
            .strip_prefix('t')
            .and_then(|it| it.parse::<usize>().ok())
        {
            if number < self.fixed_types && name == format!("t{number}") {
                return Ok(Some(CatalogEntry::fixed(ItemType::new(name, Vec::new()))));
            }
            return Ok(None);
        }
        let definition = self
            .folder
            .load::<Definition>(definition::TYPE_NAME, name)?;
        Ok(definition.map(|it| CatalogEntry::live(ItemType::new(name, it.fields))))
    }
}

//! Loads the code of the stack's drivers.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::contract::{CatalogFields, LoadedDriver};
use caisson_model::setup::DriverSource;
use caisson_model::{Address, Diagnostic};
use futures_util::future::join_all;

use super::compiled_type::CompiledType;
use crate::session::Session;
use crate::stack::model::DriverBlock;

/// The code of each block under `drivers`, in the order of the file. A command loads it once.
pub(crate) struct DriverCodes {
    names: Vec<String>,
    /// The errors are empty where reading the stack file has already reported one.
    codes: Vec<Result<Rc<DriverCode>, Vec<Diagnostic>>>,
}

pub(crate) struct DriverCode {
    pub source: DriverSource,
    pub loaded: Arc<LoadedDriver>,
    pub catalog_fields: CatalogFields,
    /// Each of the described types is compiled on first use, as most stacks use few of them.
    compiled_types: Vec<OnceCell<Result<Rc<CompiledType>, Diagnostic>>>,
}

impl DriverCodes {
    pub(crate) async fn load(session: &Session) -> Rc<Self> {
        let blocks = session.project.driver_blocks();
        let codes = Self {
            names: blocks
                .iter()
                .map(|block| block.header.name.clone())
                .collect(),
            codes: join_all(blocks.iter().map(|block| DriverCode::load(session, block))).await,
        };
        codes.learn_recorded_secrets(session);
        Rc::new(codes)
    }

    pub(crate) fn block_count(&self) -> usize {
        self.codes.len()
    }

    pub(crate) fn of_block(&self, index: usize) -> &Result<Rc<DriverCode>, Vec<Diagnostic>> {
        &self.codes[index]
    }

    /// Returns the code of a driver instance, if its block is still there and could be loaded.
    pub(crate) fn of_driver(&self, driver: &Address) -> Option<&DriverCode> {
        let index = self
            .names
            .iter()
            .position(|name| name == driver.block_name())?;
        self.codes[index].as_deref().ok()
    }

    /// Returns the name and the code of each block that could be loaded.
    pub(crate) fn loaded(&self) -> impl Iterator<Item = (&str, &DriverCode)> {
        let blocks = self.names.iter().zip(&self.codes);
        blocks.filter_map(|(name, code)| Some((name.as_str(), code.as_deref().ok()?)))
    }

    /// A driver's error may quote a stored secret, so all of them must be known before any call.
    /// Which outputs count depends on their type, and that is why this waits for the code.
    fn learn_recorded_secrets(&self, session: &Session) {
        for record in session.state().recorded_and_intended() {
            if !record.has_secret() {
                continue;
            }
            session.secrets.learn(&record.config);
            let code = self.of_driver(&record.driver);
            match code.and_then(|code| code.loaded.description.type_named(&record.type_name)) {
                Some(resource_type) => session
                    .secrets
                    .learn(&resource_type.outputs_to_mask(&record.outputs)),
                None => session.secrets.learn(&record.outputs),
            }
        }
    }
}

impl DriverCode {
    async fn load(session: &Session, block: &DriverBlock) -> Result<Rc<Self>, Vec<Diagnostic>> {
        let Some(source) = block.source.clone() else {
            return Err(Vec::new());
        };
        let name = &block.header.name;
        match session.io.load_driver(name, &source).await {
            Ok(loaded) => {
                let compiled_types = vec![OnceCell::new(); loaded.description.types.len()];
                Ok(Rc::new(Self {
                    source,
                    catalog_fields: CatalogFields::of(&loaded),
                    loaded,
                    compiled_types,
                }))
            }
            Err(error) => {
                let error = Diagnostic::error(format!("cannot load driver `{name}`: {error}"));
                Err(vec![error.at(block.header.span.clone())])
            }
        }
    }

    /// Returns one of the types that the code describes without any config. `None` means that only
    /// the catalog of a configured driver can tell.
    pub(crate) fn static_type(&self, name: &str) -> Option<Result<Rc<CompiledType>, Diagnostic>> {
        let description = &self.loaded.description;
        let Some(index) = description
            .types
            .iter()
            .position(|described| described.name == name)
        else {
            if self.loaded.abilities.catalog {
                return None;
            }
            let error = self.no_such_type(name).suggest(name, self.static_names());
            return Some(Err(error));
        };
        let compile = || {
            CompiledType::compile(&description.name, description.types[index].clone()).map(Rc::new)
        };
        Some(self.compiled_types[index].get_or_init(compile).clone())
    }

    pub(super) fn static_names(&self) -> impl Iterator<Item = &str> {
        let types = &self.loaded.description.types;
        types.iter().map(|described| described.name.as_str())
    }

    pub(super) fn no_such_type(&self, name: &str) -> Diagnostic {
        let driver = &self.loaded.description.name;
        Diagnostic::error(format!("driver `{driver}` has no type `{name}`"))
    }
}

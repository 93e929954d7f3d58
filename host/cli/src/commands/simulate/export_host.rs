//! Runs the components that an export needs. Drivers get no grants and no credentials, so that an
//! export contacts no system.

use std::cell::RefCell;
use std::collections::BTreeMap;

use caisson_engine::Error;
use caisson_export::{StackInputs, Survey};
use caisson_model::contract::{Call, LoadedDriver, Reply};
use caisson_model::records::Snapshot;
use caisson_model::setup::{DriverSetup, DriverSource, Grants, Rights};
use caisson_model::values::Evaluator;
use caisson_model::{Address, FieldPath, Value};
use caisson_runtime::Runtime;
use caisson_sandbox::{Driver, DriverCode};
use caisson_simulator::Components;

pub(super) struct ExportHost<'a> {
    runtime: &'a Runtime,
    codes: RefCell<BTreeMap<DriverSource, DriverCode>>,
    /// A driver that could not be opened is `None`, and is not tried again.
    drivers: RefCell<BTreeMap<Address, Option<Driver>>>,
}

impl<'a> ExportHost<'a> {
    pub(super) fn new(runtime: &'a Runtime) -> Self {
        Self {
            runtime,
            codes: RefCell::default(),
            drivers: RefCell::default(),
        }
    }

    /// Returns the drivers that were loaded, apart from the built-in ones, which the page has.
    pub(super) fn into_third_party_sources(self) -> Vec<DriverSource> {
        let mut codes = self.codes.into_inner();
        codes.retain(|_, code| !code.described().built_in);
        codes.into_keys().collect()
    }

    fn open_without_rights(&self, setup: &DriverSetup) -> Option<Driver> {
        let mut setup = setup.clone();
        setup.rights = Rights::Read;
        setup.grants = Grants::default();
        setup.credentials.clear();
        let codes = self.codes.borrow();
        let code = codes.get(&setup.source)?;
        self.runtime.sandbox().open_driver(code, setup).ok()
    }

    fn call(&self, setup: &DriverSetup, call: Call) -> Option<Reply> {
        let mut drivers = self.drivers.borrow_mut();
        let driver = drivers
            .entry(setup.name.clone())
            .or_insert_with(|| self.open_without_rights(setup))
            .as_ref()?;
        self.runtime.handle().block_on(driver.send(call)).ok()
    }
}

impl caisson_export::Host for ExportHost<'_> {
    fn survey(
        &self,
        inputs: &StackInputs,
        state: &Snapshot,
        survey: &mut Survey,
    ) -> Result<(), Error> {
        caisson_simulator::survey(inputs, state, self, survey)
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

impl Components for ExportHost<'_> {
    fn evaluator(&self) -> Result<Box<dyn Evaluator>, Error> {
        Ok(Box::new(self.runtime.values()?))
    }

    fn load(&self, source: &DriverSource) -> Result<LoadedDriver, String> {
        let loading = self.runtime.sandbox().load_driver(source);
        let code = self.runtime.handle().block_on(loading);
        let code = code.map_err(|error| error.message)?;
        let loaded = code.described().clone();
        self.codes.borrow_mut().insert(source.clone(), code);
        Ok(loaded)
    }

    fn secret_fields(
        &self,
        driver: &DriverSetup,
        type_name: &str,
        config: &Value,
    ) -> Vec<FieldPath> {
        let call = Call::Diff {
            type_name: type_name.to_owned(),
            prior: None,
            config: config.clone(),
        };
        match self.call(driver, call) {
            Some(Reply::Diff(difference)) => difference.secret_config,
            _ => Vec::new(),
        }
    }
}

//! Runs the components that an export needs. Drivers get no grants and no credentials, so that an
//! export contacts no system.

use std::cell::RefCell;
use std::collections::BTreeMap;

use caisson_engine::Error;
use caisson_export::{StackInputs, Survey};
use caisson_model::Address;
use caisson_model::contract::{Call, DriverError, LoadedDriver, Reply};
use caisson_model::records::Snapshot;
use caisson_model::rendering::Job;
use caisson_model::setup::{DriverSetup, DriverSource, Rights};
use caisson_model::values::Evaluator;
use caisson_runtime::Runtime;
use caisson_sandbox::{Driver, DriverCode};
use caisson_simulator::Components;
use caisson_simulator::protocol::DriverCall;

/// A driver's name, and whether it is opened for its catalog, which may get more of its config.
type DriverKey = (Address, bool);

pub(super) struct ExportHost<'a> {
    runtime: &'a Runtime,
    codes: RefCell<BTreeMap<DriverSource, DriverCode>>,
    /// A driver that could not be opened keeps its error, and is not tried again.
    drivers: RefCell<BTreeMap<DriverKey, Result<Driver, DriverError>>>,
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

    /// The sandbox gives an offline driver no grants and no credentials, and answers for its
    /// catalog with the entries that earlier runs have cached.
    fn open_offline(&self, setup: &DriverSetup) -> Result<Driver, DriverError> {
        let mut setup = setup.clone();
        setup.rights = Rights::Read;
        setup.is_offline = true;
        let codes = self.codes.borrow();
        let Some(code) = codes.get(&setup.source) else {
            return Err(DriverError::internal(
                "a driver was called before it was loaded",
            ));
        };
        self.runtime.sandbox().open_driver(code, setup)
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

    fn render(&self, job: &Job) -> Result<String, String> {
        self.runtime.render(job)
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

    fn call(&self, asked: DriverCall) -> Result<Reply, DriverError> {
        let mut drivers = self.drivers.borrow_mut();
        let driver = drivers
            .entry((asked.driver.name.clone(), asked.driver.is_offline))
            .or_insert_with(|| self.open_offline(&asked.driver))
            .clone()?;
        let handle = self.runtime.handle();
        if let Some(entry) = asked.catalog_entry {
            let entry = entry.as_ref().clone();
            handle.block_on(driver.send(Call::RestoreType { entry }))?;
        }
        handle.block_on(driver.send(asked.call))
    }
}

//! The export of release 0.1. `caisson_export::redact` and [`crate::survey()`] replace it.

use std::collections::BTreeSet;

use caisson_engine::Error;
use caisson_export::{StackInputs, Survey};
use caisson_model::rendering::Job;
use caisson_model::values::Evaluator;
use caisson_model::{FieldPath, Value, contract, driver, grants, records, setup, state};

use crate::folder::Folder;
use crate::memory::Memory;
use crate::protocol::DriverCall;
use crate::survey::Components;

/// What an export needs from the command line.
#[deprecated(note = "use `caisson_export::Host` and `Components`")]
pub trait Host {
    /// Returns a new instance of the `values` component.
    fn evaluator(&self) -> Result<Box<dyn Evaluator>, Error>;

    fn load(&self, source: &setup::DriverSource) -> Result<driver::LoadedDriver, String>;

    /// Returns the fields of this config that the driver's `diff` calls secret. The driver must
    /// run with no rights.
    fn secret_fields(
        &self,
        driver: &grants::DriverSetup,
        type_name: &str,
        config: &Value,
    ) -> Vec<FieldPath>;

    fn variable(&self, name: &str) -> Option<String>;
}

/// What is safe to serve.
#[deprecated(note = "use `caisson_export::Redacted`")]
pub struct Export {
    pub folder: Folder,
    pub memory: Memory,
}

#[deprecated(note = "use `caisson_export::redact`")]
pub fn export(
    folder: Folder,
    named: &BTreeSet<String>,
    real: &state::Snapshot,
    host: &dyn Host,
) -> Result<Export, Error> {
    let inputs = StackInputs::new(folder.files, folder.overrides);
    let redacted = caisson_export::redact(inputs, named, &real.clone().into(), &Adapter(host))?;
    Ok(Export {
        folder: redacted.inputs.into(),
        memory: Memory::from_state(redacted.state),
    })
}

struct Adapter<'a>(&'a dyn Host);

impl caisson_export::Host for Adapter<'_> {
    fn survey(
        &self,
        inputs: &StackInputs,
        state: &records::Snapshot,
        survey: &mut Survey,
    ) -> Result<(), Error> {
        crate::survey::survey(inputs, state, self, survey)
    }

    fn render(&self, _: &Job) -> Result<String, String> {
        Err("`export` cannot render charts or manifests; use `caisson_export::redact`".to_owned())
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.0.variable(name)
    }
}

impl Components for Adapter<'_> {
    fn evaluator(&self) -> Result<Box<dyn Evaluator>, Error> {
        self.0.evaluator()
    }

    fn load(&self, source: &setup::DriverSource) -> Result<contract::LoadedDriver, String> {
        Ok(self.0.load(source)?.into())
    }

    fn call(&self, asked: DriverCall) -> Result<contract::Reply, contract::DriverError> {
        let contract::Call::Diff {
            type_name, config, ..
        } = asked.call
        else {
            let problem = "a driver without a catalog was asked for more than a diff";
            return Err(contract::DriverError::internal(problem));
        };
        let setup = asked.driver.as_ref().clone().into();
        let mut difference = contract::Difference::default();
        difference.secret_config = self.0.secret_fields(&setup, &type_name, &config);
        Ok(contract::Reply::Diff(difference))
    }
}

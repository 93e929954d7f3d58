//! Pins remote modules with a runtime's threads, cache and policy.

use caisson_packages::{GetOptions, GetReport};

use crate::error::Error;
use crate::inputs::DiskInputs;
use crate::runtime::Runtime;

impl Runtime {
    /// Fetches the stack's remote modules, and pins them in `caisson.lock`. This reads only stack
    /// files, so it needs no environment, state or credentials of drivers.
    pub fn get_modules(&self, options: &GetOptions) -> Result<GetReport, Error> {
        let inputs = DiskInputs::new(self, &[]);
        let report = caisson_packages::get(&self.fetcher(), inputs, self.root(), options);
        Ok(report.map_err(caisson_engine::Error::Invalid)?)
    }
}

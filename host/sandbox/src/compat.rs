//! The functions of release 0.1, which take and give that release's closed types.

use caisson_model::driver::{Call, DriverError, LoadedDriver, Reply};
use caisson_model::grants::{DriverSetup, DriverSource};

use crate::driver::code::DriverCode;
use crate::driver::pool::Driver;
use crate::policy::PolicyError;
use crate::sandbox::Sandbox;
use crate::source::Fetched;

impl Sandbox {
    /// Does what [`Sandbox::fetch_driver`] does.
    pub async fn fetch(&self, source: &DriverSource) -> Result<Fetched, DriverError> {
        Ok(self.fetch_driver(source).await?)
    }

    /// Does what [`Sandbox::load_driver`] does.
    pub async fn load(&self, source: &DriverSource) -> Result<DriverCode, DriverError> {
        Ok(self.load_driver(source).await?)
    }

    /// Does what [`Sandbox::open_driver`] does.
    pub fn open(&self, code: &DriverCode, setup: DriverSetup) -> Result<Driver, DriverError> {
        Ok(self.open_driver(code, setup.into())?)
    }
}

impl Driver {
    /// Does what [`Driver::send`] does.
    pub fn call(
        &self,
        call: Call,
    ) -> impl Future<Output = Result<Reply, DriverError>> + Send + use<> {
        let reply = self.send(call.into());
        async move { Ok(Reply::try_from(reply.await?)?) }
    }
}

impl DriverCode {
    /// Returns what [`DriverCode::described`] does.
    pub fn loaded(&self) -> &LoadedDriver {
        self.released_form()
            .get_or_init(|| self.described().clone().into())
    }
}

impl From<PolicyError> for DriverError {
    fn from(error: PolicyError) -> Self {
        caisson_model::contract::DriverError::from(error).into()
    }
}

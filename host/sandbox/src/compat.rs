//! The functions of release 0.1, which take and give that release's closed types.

#![allow(deprecated, reason = "this module defines the deprecated items")]

use caisson_model::driver::{Call, DriverError, LoadedDriver, Reply};
use caisson_model::grants::{DriverSetup, DriverSource};

use crate::driver::code::DriverCode;
use crate::driver::pool::Driver;
use crate::policy::PolicyError;
use crate::sandbox::Sandbox;
use crate::source::Fetched;

impl Sandbox {
    #[deprecated(note = "use `Sandbox::fetch_driver`")]
    pub async fn fetch(&self, source: &DriverSource) -> Result<Fetched, DriverError> {
        Ok(self.fetch_driver(source).await?)
    }

    #[deprecated(note = "use `Sandbox::load_driver`")]
    pub async fn load(&self, source: &DriverSource) -> Result<DriverCode, DriverError> {
        Ok(self.load_driver(source).await?)
    }

    #[deprecated(note = "use `Sandbox::open_driver`")]
    pub fn open(&self, code: &DriverCode, setup: DriverSetup) -> Result<Driver, DriverError> {
        Ok(self.open_driver(code, setup.into())?)
    }
}

impl Driver {
    #[deprecated(note = "use `Driver::send`")]
    pub fn call(
        &self,
        call: Call,
    ) -> impl Future<Output = Result<Reply, DriverError>> + Send + use<> {
        let reply = self.send(call.into());
        async move { Ok(Reply::try_from(reply.await?)?) }
    }
}

impl DriverCode {
    #[deprecated(note = "use `DriverCode::described`")]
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

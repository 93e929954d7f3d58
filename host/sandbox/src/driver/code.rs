//! A driver's code: compiled, linked, probed for abilities and described.

use std::sync::{Arc, OnceLock};

use caisson_model::contract::{DriverError, LoadedDriver};

use super::instance::{Instance, Linked};
use crate::host::Access;
use crate::text::printable;

/// A loaded driver. Clones share the code.
#[derive(Clone)]
pub struct DriverCode(Arc<Shared>);

#[allow(
    deprecated,
    reason = "a released method lends this out, so it has to be kept here"
)]
type ReleasedForm = caisson_model::driver::LoadedDriver;

struct Shared {
    linked: Linked,
    described: LoadedDriver,
    /// `compat` keeps a copy of `described` here, in the types of release 0.1, so that it can lend
    /// it out.
    released_form: OnceLock<ReleasedForm>,
}

impl DriverCode {
    /// Returns the code's digest, its abilities and what it said about itself.
    pub fn described(&self) -> &LoadedDriver {
        &self.0.described
    }

    /// Returns the version of the driver contract that the component was built for, such as `0.2`.
    pub fn contract_version(&self) -> &'static str {
        self.linked().interfaces.version.as_str()
    }

    /// Returns the interfaces that the component imports. Importing one grants nothing.
    pub fn imports(&self) -> Vec<String> {
        let component = self.linked().pre.component();
        component
            .component_type()
            .imports(component.engine())
            .map(|(name, _)| printable(name, 200))
            .collect()
    }

    pub(super) fn linked(&self) -> &Linked {
        &self.0.linked
    }

    pub(crate) fn released_form(&self) -> &OnceLock<ReleasedForm> {
        &self.0.released_form
    }

    pub(crate) async fn describe(
        linked: Linked,
        digest: String,
        built_in: bool,
        access: Access,
    ) -> Result<Self, DriverError> {
        let mut instance = Instance::start(&linked, Arc::new(access)).await?;
        let mut described = LoadedDriver::default();
        described.digest = digest;
        described.built_in = built_in;
        described.description = instance.describe().await?;
        described.abilities = linked.interfaces.abilities();
        Ok(Self(Arc::new(Shared {
            linked,
            described,
            released_form: OnceLock::new(),
        })))
    }
}

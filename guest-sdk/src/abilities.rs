//! The optional abilities that a driver implements as a whole, and not type by type.

use crate::bindings::change_sets::exports::caisson::driver::change_sets::Page;
use crate::bindings::retention::exports::caisson::driver::retention::Step;
use crate::driver::Driver;
use crate::error::Result;
use crate::object::{Prior, Progress};
use crate::resource::Resource;

/// Implement this for one flush at the end of an apply. It needs `finalizer` in
/// [`export_driver!`](crate::export_driver).
pub trait Finalizer: Driver {
    /// Gets what mutations left through [`Progress::with_note`]. It may see the same notes twice.
    fn finalize(&mut self, notes: Vec<String>) -> Result<()>;
}

/// Implement this to find drift in a resource that is itself a tree of stacks. It needs
/// `change_sets` in [`export_driver!`](crate::export_driver). All three calls run with probe
/// rights.
pub trait ChangeSets: Driver {
    /// The type that has change sets. The driver's other types have none.
    type Stack: Resource<Driver = Self>;

    /// Begins checks of the object against its applied config, and returns the root of each tree.
    fn start(&mut self, prior: Prior<Self::Stack>, token: &str) -> Result<Vec<String>>;

    fn describe(&mut self, change_set: &str, page: Option<&str>) -> Result<Page>;

    /// Removes what earlier checks left, and these roots unless `keep` asks that their links still
    /// work.
    fn clean_up(&mut self, prior: Prior<Self::Stack>, roots: &[String], keep: bool) -> Result<()>;
}

/// Implement this to let `caisson lock` work inside a resource that is itself a tree of stacks. It
/// needs `retention` in [`export_driver!`](crate::export_driver). A pending answer continues
/// through [`Resource::poll`].
pub trait Retention: Driver {
    /// The type that has something to retain. The driver's other types have nothing.
    type Stack: Resource<Driver = Self>;

    /// Lists what a lock would change, leaving out what is already retained. It runs with probe
    /// rights.
    fn plan(&mut self, prior: Prior<Self::Stack>) -> Result<Vec<Step>>;

    /// Makes the steps. It must be safe to repeat.
    fn retain(
        &mut self,
        prior: Prior<Self::Stack>,
        steps: &[Step],
        token: &str,
    ) -> Result<Progress<Self::Stack>>;

    /// Undoes the steps, whether or not they were made. It must be safe to repeat.
    fn release(
        &mut self,
        prior: Prior<Self::Stack>,
        steps: &[Step],
        token: &str,
    ) -> Result<Progress<Self::Stack>>;
}

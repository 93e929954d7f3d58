//! The driver as a whole, and its optional abilities.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::change_sets::exports::caisson::driver::change_sets::Page;
use crate::bindings::retention::exports::caisson::driver::retention::Step;
use crate::bindings::types::WantedGrant;
use crate::error::Result;
use crate::instance::Type;
use crate::object::{Prior, Progress};
use crate::resource::Resource;

/// A driver. The value lives as long as its sandbox instance and serves one call at a time, so it
/// can hold connections and caches. Several instances run at once, and any may be dropped between
/// calls.
pub trait Driver: Sized + 'static {
    /// The driver's own `config` in the stack file. [`Empty`] if it takes none.
    type Config: DeserializeOwned + JsonSchema;

    const NAME: &'static str;
    const SUMMARY: &'static str;

    /// The resource types: `vec![Type::of::<Bucket>()]`.
    fn types() -> Vec<Type<Self>>;

    /// What the driver suggests under `allow`. Only the user can grant it.
    fn grants() -> Vec<Grant> {
        Vec::new()
    }

    /// Does no I/O: connect on first use.
    fn configure(config: Self::Config) -> Result<Self>;

    /// Names the system that the config reaches, such as a server's URL. Caisson refuses to carry
    /// on with a resource whose target has changed.
    fn target(&mut self) -> Result<String>;
}

/// No config, or no outputs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Empty {}

/// A grant that the driver suggests.
#[derive(Debug, Clone)]
pub struct Grant(pub(crate) WantedGrant);

impl Grant {
    /// `kind` is a key under `allow`: `read`, `write`, `http`, `httpRead`, `httpProbe` or `tcp`.
    /// The user chooses the entry.
    pub fn new(kind: &str, reason: &str) -> Self {
        Self(WantedGrant {
            kind: kind.into(),
            entry: String::new(),
            reason: reason.into(),
        })
    }

    /// Suggests the entry too, as it would stand in the stack file.
    #[must_use]
    pub fn with_entry(self, entry: impl Into<Value>) -> Self {
        Self(WantedGrant {
            entry: entry.into().to_string(),
            ..self.0
        })
    }
}

/// One flush at the end of an apply. Needs `finalizer` in [`export_driver!`](crate::export_driver).
pub trait Finalizer: Driver {
    /// Gets what mutations left through [`Progress::with_note`]. It may see the same notes twice.
    fn finalize(&mut self, notes: Vec<String>) -> Result<()>;
}

/// Drift in a resource that is itself a tree of stacks. Needs `change_sets` in
/// [`export_driver!`](crate::export_driver). All three calls run with probe rights.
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

/// What `caisson lock` does inside a resource that is itself a tree of stacks. Needs `retention` in
/// [`export_driver!`](crate::export_driver). A pending answer continues through [`Resource::poll`].
pub trait Retention: Driver {
    /// The type that has something to retain. The driver's other types have nothing.
    type Stack: Resource<Driver = Self>;

    /// Lists what a lock would change, leaving out what is already retained. Runs with probe
    /// rights.
    fn plan(&mut self, prior: Prior<Self::Stack>) -> Result<Vec<Step>>;

    /// Makes the steps. Safe to repeat.
    fn retain(
        &mut self,
        prior: Prior<Self::Stack>,
        steps: &[Step],
        token: &str,
    ) -> Result<Progress<Self::Stack>>;

    /// Undoes the steps, made or not. Safe to repeat.
    fn release(
        &mut self,
        prior: Prior<Self::Stack>,
        steps: &[Step],
        token: &str,
    ) -> Result<Progress<Self::Stack>>;
}

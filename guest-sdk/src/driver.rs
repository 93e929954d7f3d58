//! The driver as a whole.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::types::WantedGrant;
use crate::draft::Draft;
use crate::error::Result;
use crate::untyped::Type;

/// A driver. The value lives as long as its sandbox instance and serves one call at a time, so it
/// can hold connections and caches. Several instances run at once, and any may be dropped between
/// calls.
pub trait Driver: Sized + 'static {
    /// This is the driver's own `config` in the stack file. Use [`Empty`] if it takes none.
    type Config: DeserializeOwned + JsonSchema;

    const NAME: &'static str;
    const SUMMARY: &'static str;

    /// Lists the resource types, as in `vec![Type::of::<Bucket>()]`.
    fn types() -> Vec<Type<Self>>;

    /// Lists what the driver suggests under `allow`. Only the user can grant it.
    fn grants() -> Vec<Grant> {
        Vec::new()
    }

    /// Judges the config before [`configure`](Self::configure), which cannot see its secret marks.
    /// Refuse here a secret that the driver could not keep out of plans and records.
    fn check_config(_config: &Draft) -> Result<()> {
        Ok(())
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

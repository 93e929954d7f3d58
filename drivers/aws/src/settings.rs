//! The driver's own config.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Settings {
    /// By default the region of the `aws` entry under `credentials`.
    #[schemars(regex(pattern = "^[a-z0-9-]+$"))]
    pub(crate) region: Option<String>,
}

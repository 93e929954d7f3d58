//! How a driver and a module are laid out in a registry. Each has one layer.

use caisson_model::limits::{ARCHIVE_BYTES, INPUT_FILE_BYTES};
use serde_json::{Value as Json, json};

/// The first is the layer type of the standard Wasm artifact, and the second is its predecessor.
const DRIVER_LAYERS: &[&str] = &[
    "application/wasm",
    "application/vnd.wasm.content.layer.v1+wasm",
];
/// The first is not compressed, so that its digest does not depend on a compressor's version. The
/// next two are what general tools give to a folder. The last two are what Helm gives to a chart,
/// and gave before its version 3.7.
const MODULE_LAYERS: &[&str] = &[
    "application/vnd.caisson.module.v1.tar",
    "application/vnd.oci.image.layer.v1.tar+gzip",
    "application/vnd.oci.image.layer.v1.tar",
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArtifactKind {
    Driver,
    /// A Helm chart is pulled as one of these.
    Module,
}

impl ArtifactKind {
    pub(super) fn layer_types(self) -> &'static [&'static str] {
        match self {
            Self::Driver => DRIVER_LAYERS,
            Self::Module => MODULE_LAYERS,
        }
    }

    pub(super) fn own_layer_type(self) -> &'static str {
        self.layer_types()[0]
    }

    pub(super) fn most_bytes(self) -> usize {
        match self {
            Self::Driver => INPUT_FILE_BYTES,
            Self::Module => ARCHIVE_BYTES,
        }
    }

    /// Words the refusal of an artifact of another kind.
    pub(super) fn mismatch(self) -> &'static str {
        match self {
            Self::Driver => {
                "it is not a Wasm artifact, which has one layer of type `application/wasm`"
            }
            Self::Module => {
                "it is not a module or a chart, which has one layer that is a tar archive"
            }
        }
    }

    /// Returns the type and the content of the artifact's config.
    pub(super) fn config(self, layer_digest: &str) -> (&'static str, Json) {
        match self {
            Self::Driver => {
                // The time is fixed, so that the same driver always has the same digest.
                let config = json!({
                    "architecture": "wasm",
                    "created": "1970-01-01T00:00:00Z",
                    "layerDigests": [layer_digest],
                    "os": "wasip2",
                });
                ("application/vnd.wasm.config.v0+json", config)
            }
            Self::Module => ("application/vnd.caisson.module.config.v1+json", json!({})),
        }
    }
}

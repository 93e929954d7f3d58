//! How the `kustomize` component is asked to build a Flux repository.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct FluxRequest {}

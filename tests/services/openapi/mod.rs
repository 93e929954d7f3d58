//! The `openapi` driver against the servers that it has overlays for.

mod cycle;
mod gitea;
mod gitea_guide;
mod gitea_types;

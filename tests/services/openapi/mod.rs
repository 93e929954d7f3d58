//! The `openapi` driver against the servers that it has overlays for.

mod cycle;
mod gitea;
mod gitea_guide;
mod gitea_identity;
mod gitea_types;
mod github;
mod github_types;
mod pages;
mod powerdns;
mod vault;
mod vault_identity;
mod vault_secrets;
mod vault_server;
mod vault_stacks;

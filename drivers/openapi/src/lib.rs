//! The built-in `openapi` driver: typed resources for any API that has an OpenAPI document.
//!
//! A type is made in four steps. `document` reads the text, `discovery` outlines the types that its
//! paths suggest, `overlay` corrects those outlines, and `inference` completes one of them. Only
//! the result, a `Definition`, is needed to manage objects.

mod base_url;
mod catalog;
mod config;
mod definition;
mod discovery;
mod document;
mod driver;
#[cfg(test)]
mod driver_test;
mod inference;
mod near;
mod outline;
mod overlay;
mod resource;
mod source;

use crate::driver::OpenApi;

caisson_sdk::export_driver!(OpenApi: catalog, lister);

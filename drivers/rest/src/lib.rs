//! The built-in `rest` driver: objects of any JSON API that creates, reads, updates and deletes.

mod api;
mod config;
mod object;
mod search;
mod shown_once;
mod view;

use caisson_sdk::{Driver, Grant, Result, Type};

use crate::api::Api;

caisson_sdk::export_driver!(Api);

impl Driver for Api {
    type Config = Self;

    const NAME: &'static str = "rest";
    const SUMMARY: &'static str =
        "Objects of any JSON API that creates, reads, updates and deletes.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<config::Item>()]
    }

    fn grants() -> Vec<Grant> {
        vec![Grant::new("http", "to reach the API: give its `baseUrl`")]
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn target(&mut self) -> Result<String> {
        Ok(self.url(""))
    }
}

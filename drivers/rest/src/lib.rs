//! The built-in `rest` driver: objects of any JSON API that creates, reads, updates and deletes.
//!
//! Each object's config becomes a recipe, which `caisson_json_api` follows.

mod config;
mod dialect;
mod object;
mod plan;
mod recipe;

use caisson_json_api::wire::{Api, RecipeSource};
use caisson_sdk::{Driver, Grant, Result, Type};

struct Rest {
    api: Api,
}

caisson_sdk::export_driver!(Rest);

impl Driver for Rest {
    type Config = Api;

    const NAME: &'static str = "rest";
    const SUMMARY: &'static str =
        "Objects of any JSON API that creates, reads, updates and deletes.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<config::Item>()]
    }

    fn grants() -> Vec<Grant> {
        vec![Grant::new("http", "to reach the API: give its `baseUrl`")]
    }

    fn configure(mut api: Api) -> Result<Self> {
        api.source = RecipeSource::Stack;
        Ok(Self { api })
    }

    fn target(&mut self) -> Result<String> {
        Ok(self.api.base_url().to_owned())
    }
}

//! The built-in `rest` driver: objects of any JSON API that creates, reads, updates and deletes.

mod config;
mod object;
mod search;
mod shown_once;
mod view;

use std::collections::BTreeMap;

use caisson_sdk::http::Request;
use caisson_sdk::{Driver, Grant, Result, Type};
use schemars::JsonSchema;
use serde::Deserialize;

caisson_sdk::export_driver!(Api);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Api {
    /// What every path is appended to, such as `https://git.example.com/api/v1`.
    #[schemars(regex(pattern = r"^https?://[^?#@]+$"))]
    base_url: String,
    /// Sent with every request. Put anything secret under `credentials`, where the driver never
    /// sees it.
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

impl Api {
    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url.trim_end_matches('/'))
    }

    fn request(&self, method: &str, url: String) -> Request {
        let request = Request::new(method, url).header("accept", "application/json");
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        })
    }
}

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

//! Where the API is, and what every request to it carries.

use std::collections::BTreeMap;

use caisson_sdk::http::Request;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Api {
    /// What every path is appended to, such as `https://git.example.com/api/v1`.
    #[schemars(regex(pattern = r"^https?://[^?#@]+$"))]
    base_url: String,
    /// Sent with every request. Put anything secret under `credentials`, where the driver never
    /// sees it.
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, String>,
}

impl Api {
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url.trim_end_matches('/'))
    }

    pub(crate) fn request(&self, method: &str, url: String) -> Request {
        let request = Request::new(method, url).header("accept", "application/json");
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        })
    }
}

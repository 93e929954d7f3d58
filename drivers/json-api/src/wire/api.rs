//! Where the API is, and what every request to it carries.

use std::collections::BTreeMap;

use caisson_sdk::http::Request;
use caisson_sdk::{Error, Result};
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;

use super::link;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Api {
    /// What every path is appended to, such as `https://git.example.com/api/v1`.
    #[schemars(regex(pattern = r"^https?://[^?#@]+$"))]
    base_url: String,
    /// Sent with every request. Put anything secret under `credentials`, where the driver never
    /// sees it.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(skip)]
    pub source: RecipeSource,
}

/// Says who wrote the recipes that an API is used with.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum RecipeSource {
    /// They come from the server's document. It knows the shape of a reply, but it is not trusted
    /// with where requests go.
    #[default]
    Document,
    /// The stack's author wrote them. Their paths are sent as they are, but a reply of another shape
    /// than they say is more likely their mistake than the server's habit.
    Stack,
}

impl Api {
    pub fn new(base_url: &str, headers: BTreeMap<String, String>) -> Self {
        Self {
            base_url: base_url.into(),
            headers,
            source: RecipeSource::default(),
        }
    }

    /// Returns the base URL without a final slash.
    pub fn base_url(&self) -> &str {
        self.base_url.trim_end_matches('/')
    }

    /// Returns the URL of a path under the base URL.
    pub fn url(&self, path: &str) -> Result<String> {
        // A fragment is never sent, and it would swallow a query that is added later.
        let path = path.split('#').next().unwrap_or_default();
        if self.source == RecipeSource::Document && may_climb(path) {
            return Err(Error::invalid(format!(
                "the path `{}` could lead out of `baseUrl`: give the call a `request` without `..` \
                 in an overlay",
                path.escape_debug()
            )));
        }
        // Without the slash, a path such as `@evil` or `.evil` would become part of the host.
        let needs_slash = !path.is_empty() && !path.starts_with(['/', '?']);
        let slash = if needs_slash { "/" } else { "" };
        Ok(format!("{}{slash}{path}", self.base_url()))
    }

    /// Makes a request that has the driver's headers.
    pub fn request(&self, method: &str, url: String) -> Request {
        let mut request = Request::new(method, url).header("accept", "application/json");
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        request
    }

    /// Returns the URL of a path that starts at the root of the API's server.
    pub(super) fn url_from_root(&self, path: &str) -> String {
        let (origin, _) = link::split_origin(self.base_url());
        let slash = if path.starts_with('/') { "" } else { "/" };
        format!("{origin}{slash}{path}")
    }
}

/// Returns whether a URL parser or a server could find a `..` segment in the path. Parsers drop tabs
/// and line ends, and take `\` for `/`. Some servers decode a path, or drop `;...`, before they route.
fn may_climb(path: &str) -> bool {
    let decoded = percent_decode_str(link::without_query(path)).decode_utf8_lossy();
    let cleaned = decoded.replace(['\t', '\r', '\n'], "");
    cleaned.split(['/', '\\']).any(|segment| {
        let name = segment.split(';').next().unwrap_or_default();
        name.trim_end_matches(|character| character <= ' ') == ".."
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_become_part_of_the_host() {
        let api = Api::new("http://api/", BTreeMap::new());
        for (path, url) in [
            ("@evil.test/x", "http://api/@evil.test/x"),
            (".evil.test", "http://api/.evil.test"),
            (":81/x", "http://api/:81/x"),
            ("//evil.test/x", "http://api//evil.test/x"),
            ("http://evil.test", "http://api/http://evil.test"),
            ("/x#variant", "http://api/x"),
            ("", "http://api"),
        ] {
            assert_eq!(api.url(path).unwrap(), url);
        }
    }

    #[test]
    fn only_a_stack_may_write_a_path_that_climbs() {
        let mut api = Api::new("http://api/v1", BTreeMap::new());
        for path in [
            "/../x",
            "..",
            "/%2e%2E/x",
            "/a\\..\\x",
            "/.\t./x",
            "/..%2Fx",
            "/..;/x",
            "/.. ",
        ] {
            let error = api.url(path).unwrap_err();
            assert!(error.message.contains("out of `baseUrl`"), "{path}");
        }
        assert!(api.url("/a..b/...?up=/../").is_ok());
        api.source = RecipeSource::Stack;
        assert_eq!(api.url("/../v2").unwrap(), "http://api/v1/../v2");
    }
}

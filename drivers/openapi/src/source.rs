//! Where the document comes from: the config's text, or a URL.

use caisson_json_api::wire::Api;
use caisson_sdk::http::Request;
use caisson_sdk::{Error, ErrorKind, Result};
use sha2::{Digest, Sha256};

use crate::base_url::origin;
use crate::definition::SourceVersion;

/// A server that has both gives JSON, which is quicker to read.
const ACCEPT: &str = "application/json, application/yaml;q=0.9, */*;q=0.8";

pub(crate) struct Download {
    pub bytes: Vec<u8>,
    pub version: SourceVersion,
}

/// Returns the URL that the config's `document` is, or `None` if it is the document's text.
pub(crate) fn url_in(document: &str) -> Result<Option<String>> {
    const LONGEST_URL: usize = 8192;
    let line = document.trim_start_matches('\u{feff}').trim();
    if line.is_empty() || line.len() > LONGEST_URL || line.contains(['\n', '{']) {
        return Ok(None);
    }
    if line.starts_with("https://") || line.starts_with("http://") {
        return Ok(Some(line.to_owned()));
    }
    let endings = [".json", ".yaml", ".yml"];
    if line.starts_with('/') || endings.iter().any(|ending| line.ends_with(ending)) {
        let message = format!(
            "`document` must be the document's text, or a URL that starts with `https://` or \
             `http://`; to read a file, write `${{file({line:?})}}`"
        );
        return Err(Error::invalid(message).at("document"));
    }
    Ok(None)
}

/// Returns `None` if the server says that the document still has this ETag.
pub(crate) fn download(api: &Api, url: &str, etag: Option<&str>) -> Result<Option<Download>> {
    // The config's headers are meant for the API, and not for whoever else hosts its document.
    let request = if origin(url).eq_ignore_ascii_case(origin(api.base_url())) {
        api.request("GET", url.to_owned())
    } else {
        Request::get(url)
    };
    let mut request = request.header("accept", ACCEPT);
    if let Some(etag) = etag {
        request = request.header("if-none-match", etag);
    }
    let failed = |mut error: Error| {
        // The host would take that kind to say that the type can never exist.
        if error.kind == ErrorKind::NotFound {
            error.kind = ErrorKind::Invalid;
        }
        let shown = url.split(['?', '#']).next().unwrap_or_default();
        let attempt = format!("cannot fetch the document at {shown}");
        error.context(attempt).at("document")
    };
    let response = request.send().map_err(failed)?;
    if response.status == 304 && etag.is_some() {
        return Ok(None);
    }
    let response = response.success().map_err(failed)?;
    let version = SourceVersion {
        sha256: hex::encode(Sha256::digest(&response.body)),
        etag: response.header("etag").map(str::to_owned),
    };
    Ok(Some(Download {
        bytes: response.body,
        version,
    }))
}

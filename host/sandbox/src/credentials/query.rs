//! API keys that go into the query of a URL.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Url, form_urlencoded};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The secret parameters of one credential, by name.
#[derive(Clone, Default)]
pub(super) struct QueryKeys(Vec<(String, String)>);

impl QueryKeys {
    pub(super) fn add(&mut self, name: &str, value: &str) {
        // A key read from a file usually ends in a line break.
        self.0.push((name.to_owned(), value.trim().to_owned()));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, value)| value.as_str())
    }

    /// Adds the keys in place of any parameters of their names. A link to the next page often has
    /// one, whose value the driver saw as a stand-in.
    pub(super) fn put_into(&self, url: &mut Url) {
        if self.is_empty() {
            return;
        }
        let mut parameters = self.other_parameters(url);
        for (name, value) in &self.0 {
            parameters.push(format!("{}={}", encode(name), encode(value)));
        }
        url.set_query(Some(&parameters.join("&")));
    }

    pub(super) fn take_out_of(&self, url: &mut Url) {
        if self.is_empty() {
            return;
        }
        let query = self.other_parameters(url).join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    }

    /// Each is returned as it was written, since a grant has judged that spelling.
    fn other_parameters(&self, url: &Url) -> Vec<String> {
        let mut others = Vec::new();
        for parameter in url.query().unwrap_or_default().split('&') {
            let Some((name, _)) = form_urlencoded::parse(parameter.as_bytes()).next() else {
                continue;
            };
            if !self.0.iter().any(|(own_name, _)| *own_name == name) {
                others.push(parameter.to_owned());
            }
        }
        others
    }
}

/// Encodes as little as possible, so that most text also suits a server that does not decode it.
pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}

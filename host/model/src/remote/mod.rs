//! The `source` or the `chart` of a nested stack that is not on the user's disk.
//!
//! A *package* is what one download gives: an OCI artifact, an archive or a commit. A source names
//! a package, and perhaps a folder in it. The engine reads a package's files from a folder that is
//! on no disk, such as `/<oci:ghcr.io/acme/tenant:1.2.0>`, so that a place in an error says where
//! the file came from. That path is absolute, so that no listing of the root's folder includes it.

mod chart;
mod parse;
#[cfg(test)]
mod tests;

use std::fmt;

use sha2::{Digest, Sha256};

use crate::diagnostic::Diagnostic;
use crate::value::SECRET_TEXT;

pub use chart::ListedChart;

const FOLDER_OPENINGS: [&str; 5] = ["/<oci:", "/<https:", "/<http:", "/<git::", "/<chart::"];
/// A query may hold a token, so it is shown as this word and the start of its digest.
const HIDDEN_QUERY: &str = "query-";
const HIDDEN_QUERY_DIGITS: usize = 16;

/// A checked source. `Display` and `Debug` leave out its credentials, and what they give reads back
/// as a source of the same package and folder, unless it is a chart in a repository.
#[derive(Clone, PartialEq, Eq)]
pub struct RemoteSource {
    kind: RemoteKind,
    /// The URL without its login, its folder and its query.
    address: String,
    /// What stood between `://` and `@`, if it may be a secret.
    login: Option<String>,
    /// The query of an archive's URL.
    query: Option<String>,
    git_ref: Option<String>,
    /// The version or the range that is wanted of a chart in a repository.
    chart_version: Option<String>,
    /// This is empty for the top of the package.
    folder: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemoteKind {
    Oci,
    Archive,
    Git,
    /// A chart that is looked up by its name and version, in an index or among a registry's tags.
    Chart,
}

impl RemoteSource {
    /// Returns whether a `source` is meant as a remote one, and not as a folder.
    pub fn is_meant_by(written: &str) -> bool {
        written.contains("://") || written.starts_with("git::")
    }

    /// The error has no place, and never repeats the text, which may hold a password.
    pub fn parse(written: &str) -> Result<Self, Diagnostic> {
        parse::source(written)
    }

    /// Names a chart in a Helm repository or an OCI registry. The version may be a range, and
    /// without one the newest stable version is meant. The error is like that of [`Self::parse`].
    pub fn chart(repo: &str, name: &str, version: Option<&str>) -> Result<Self, Diagnostic> {
        chart::source(repo, name, version)
    }

    /// Returns the parts of a source that [`Self::chart`] made.
    pub fn listed_chart(&self) -> Option<ListedChart<'_>> {
        ListedChart::of(self)
    }

    pub fn kind(&self) -> RemoteKind {
        self.kind
    }

    /// Returns the name under which the package is pinned. It has no credentials and no folder.
    pub fn package(&self) -> String {
        self.spelt_with_folder("")
    }

    /// Returns the folder in the package, which is empty for its top.
    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// Returns the tag, branch or commit that a git source names.
    pub fn git_ref(&self) -> Option<&str> {
        self.git_ref.as_deref()
    }

    /// Returns the path at which the engine looks for the package's files.
    pub fn package_path(&self) -> String {
        // Paths are normalised, which would turn `//` into `/`.
        format!("/<{}>", self.package().replacen("://", ":", 1))
    }

    /// Returns the path at which the engine looks for the stack.
    pub fn stack_path(&self) -> String {
        if self.folder.is_empty() {
            self.package_path()
        } else {
            format!("{}/{}", self.package_path(), self.folder)
        }
    }

    /// Returns whether this is a repository on the user's own disk.
    pub fn is_on_disk(&self) -> bool {
        self.address.starts_with("file://")
    }

    /// Returns whether it has a login, or a query that could hold a token.
    pub fn may_hold_credentials(&self) -> bool {
        self.login.is_some() || self.query.is_some()
    }

    /// Returns the URL to fetch. It holds the credentials, so it must never be shown or stored.
    pub fn revealed_url(&self) -> String {
        let mut url = match &self.login {
            Some(login) => self.address.replacen("://", &format!("://{login}@"), 1),
            None => self.address.clone(),
        };
        if let Some(query) = &self.query {
            url = format!("{url}?{query}");
        }
        url
    }

    /// Takes this source's credentials out of what a server or `git` said.
    pub fn mask(&self, message: &str) -> String {
        // A shorter part is no token, and masking it would garble ordinary words.
        const SHORTEST_PART: usize = 6;
        let mut masked = message.to_owned();
        for whole in self.login.iter().chain(&self.query) {
            for part in whole.split([':', '&', '=']) {
                let decoded = percent_encoding::percent_decode_str(part).decode_utf8_lossy();
                // A user's name is often in the path too, where it is no secret.
                if decoded.len() >= SHORTEST_PART && !self.address.contains(part) {
                    masked = masked.replace(part, SECRET_TEXT);
                    masked = masked.replace(decoded.as_ref(), SECRET_TEXT);
                }
            }
            masked = masked.replace(&format!("{whole}@"), "");
        }
        masked
    }

    fn spelt_with_folder(&self, folder: &str) -> String {
        let mut text = self.address.clone();
        match self.kind {
            RemoteKind::Git => text.insert_str(0, "git::"),
            RemoteKind::Chart => text.insert_str(0, "chart::"),
            RemoteKind::Oci | RemoteKind::Archive => {}
        }
        if !folder.is_empty() {
            text = format!("{text}//{folder}");
        }
        if let Some(git_ref) = &self.git_ref {
            text = format!("{text}?ref={git_ref}");
        }
        if let Some(version) = &self.chart_version {
            // A `>` would end the package's path.
            let version = version.replace('<', "%3C").replace('>', "%3E");
            text = format!("{text}@{version}");
        }
        if let Some(query) = &self.query {
            text = format!("{text}?{}", hidden_query(query));
        }
        text
    }
}

impl fmt::Display for RemoteSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelt_with_folder(&self.folder))
    }
}

impl fmt::Debug for RemoteSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Returns the start of a path that is a [package's path](RemoteSource::package_path), if it has
/// one.
pub fn package_path_of(path: &str) -> Option<&str> {
    if !FOLDER_OPENINGS.iter().any(|start| path.starts_with(start)) {
        return None;
    }
    let (package, rest) = path.split_at(path.find('>')? + 1);
    if rest.is_empty() || rest.starts_with('/') {
        Some(package)
    } else {
        None
    }
}

/// Nothing tells which parameter is a token and which chooses the version, so the whole query
/// counts towards the package's name, and none of it is shown.
fn hidden_query(query: &str) -> String {
    if let Some(digits) = query.strip_prefix(HIDDEN_QUERY)
        && digits.len() == HIDDEN_QUERY_DIGITS
        && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    {
        return query.to_owned();
    }
    let digest = hex::encode(Sha256::digest(query));
    format!("{HIDDEN_QUERY}{}", &digest[..HIDDEN_QUERY_DIGITS])
}

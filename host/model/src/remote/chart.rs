//! A chart that is named by its repository, its name and its version.

use super::parse::{self, mistake};
use super::{RemoteKind, RemoteSource, hidden_query};
use crate::diagnostic::Diagnostic;

/// The parts of a source of the kind [`RemoteKind::Chart`].
#[derive(Clone, Copy)]
pub struct ListedChart<'a> {
    source: &'a RemoteSource,
    /// This has no login, no query and no final `/`.
    repository: &'a str,
    name: &'a str,
}

impl<'a> ListedChart<'a> {
    pub(super) fn of(source: &'a RemoteSource) -> Option<Self> {
        if source.kind != RemoteKind::Chart {
            return None;
        }
        let (repository, name) = source.address.rsplit_once('/')?;
        Some(Self {
            source,
            repository,
            name,
        })
    }

    /// Returns the repository's URL, without its credentials and without a final `/`.
    pub fn repository(&self) -> &'a str {
        self.repository
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Returns the version or the range that is wanted.
    pub fn version(&self) -> Option<&'a str> {
        self.source.chart_version.as_deref()
    }

    /// Returns a `repo` that names the same package, and holds no credentials.
    pub fn repository_without_credentials(&self) -> String {
        match &self.source.query {
            Some(query) => format!("{}?{}", self.repository, hidden_query(query)),
            None => self.repository.to_owned(),
        }
    }

    /// Returns the source of a file that the repository points to. It gets the repository's login
    /// and query only if it is on the same server.
    pub fn file(&self, url: &str) -> Result<RemoteSource, Diagnostic> {
        let mut file = RemoteSource::parse(url)?;
        if file.kind == RemoteKind::Git || !file.folder.is_empty() {
            let message = "a chart's URL must name an archive or an OCI artifact";
            return Err(Diagnostic::error(message));
        }
        if server_of(&file.address) == server_of(self.repository) {
            file.login = file.login.or_else(|| self.source.login.clone());
            file.query = file.query.or_else(|| self.source.query.clone());
        }
        Ok(file)
    }
}

/// Returns the scheme, and the host with its port in their shortest spelling.
fn server_of(address: &str) -> Option<(&str, String)> {
    let (scheme, rest) = address.split_once("://")?;
    let server = rest.split('/').next()?;
    let usual_port = if scheme == "http" { ":80" } else { ":443" };
    let server = server.strip_suffix(usual_port).unwrap_or(server);
    Some((scheme, server.to_ascii_lowercase()))
}

pub(super) fn source(
    repo: &str,
    name: &str,
    version: Option<&str>,
) -> Result<RemoteSource, Diagnostic> {
    let schemes = ["https://", "http://", "oci://"];
    if !schemes.iter().any(|scheme| repo.starts_with(scheme)) {
        return Err(mistake(
            "a chart's repository must be an https:// or oci:// URL",
            "write the URL that `helm repo add` would be given",
        ));
    }
    check_name(name, repo.starts_with("oci://"))?;
    let (url, query) = repo.split_once('?').unwrap_or((repo, ""));
    let url = url.trim_end_matches('/');
    let mut source = parse::source(&format!("{url}/{name}?{query}"))?;
    if !source.folder.is_empty() || source.address.contains('@') {
        return Err(mistake(
            "the path of a chart's repository cannot hold `//` or `@`",
            "write the URL that `helm repo add` would be given",
        ));
    }
    if url.ends_with("/index.yaml") {
        return Err(mistake(
            "a chart's repository is the folder that holds `index.yaml`",
            "leave `/index.yaml` out",
        ));
    }
    source.kind = RemoteKind::Chart;
    source.chart_version = match version {
        Some(version) => checked_version(version)?,
        None => None,
    };
    parse::within_length_limit(source)
}

fn check_name(name: &str, is_in_registry: bool) -> Result<(), Diagnostic> {
    if name.contains('/') && !is_in_registry {
        return Err(mistake(
            "a chart's name cannot hold `/`",
            "leave out the name that `helm repo add` gave to the repository",
        ));
    }
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-/".contains(c);
    if name.split('/').any(str::is_empty) || !name.chars().all(is_allowed) {
        return Err(mistake(
            "a chart's name is made of letters, digits, `.`, `_` and `-`",
            "write the name alone, and give the version apart from it",
        ));
    }
    Ok(())
}

/// Only the characters are checked here, since the text becomes part of a path and of the lock
/// file. As in Helm, an empty version is the same as none.
fn checked_version(written: &str) -> Result<Option<String>, Diagnostic> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || " .+-_*^~<>=!|,".contains(c);
    if !written.chars().all(is_allowed) {
        return Err(mistake(
            "a chart's version must be a version or a range of versions",
            "write it like `4.11.0`, `^4.11`, `4.x` or `>=1 <2`",
        ));
    }
    match written.trim() {
        "" => Ok(None),
        version => Ok(Some(version.to_owned())),
    }
}

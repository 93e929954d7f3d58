//! Turns a chart's name and version into a file to fetch, by an index or by a registry's tags.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use caisson_model::Diagnostic;
use caisson_model::limits::PACKAGE_BYTES;
use caisson_model::remote::{ListedChart, RemoteSource};
use caisson_model::text::decode;
use url::Url;

use super::index::{self, Entry, Listing};
use super::range::{Range, choose};
use super::version::{Version, is_complete};
use crate::fetcher::{Fetcher, Package, cannot_fetch};
use crate::lock_file::LOCK_FILE;
use crate::pin::{ChartPin, Pin};

const ANY_STABLE_VERSION: &str = "*";
const MOST_LISTED: usize = 10;
/// A query or a login from an index may be a token, so a pin's URL ends in this instead.
const WITHHELD: &str = "?withheld";

/// The indexes that were downloaded, by URL, since a stack often has several charts from one.
#[derive(Clone, Default)]
pub(crate) struct Indexes(Arc<Mutex<BTreeMap<String, Arc<String>>>>);

/// One version of a chart, and where it is.
struct Release {
    version: String,
    url: String,
    /// The SHA-256 that the index gives for the archive.
    digest: Option<String>,
}

impl Fetcher {
    /// Gets the version that was pinned, or without a pin the one that the source means now.
    pub(crate) fn download_chart(
        &self,
        chart: ListedChart,
        pin: Option<&Pin>,
    ) -> Result<Package, Diagnostic> {
        let pinned = pin.and_then(|pin| pin.chart.as_ref());
        let wanted = chart.version().unwrap_or(ANY_STABLE_VERSION);
        let release = match pinned {
            Some(pinned) if pinned.url.ends_with(WITHHELD) => {
                self.find_in_index(chart, &pinned.version)?
            }
            Some(pinned) => Release {
                version: pinned.version.clone(),
                url: pinned.url.clone(),
                digest: None,
            },
            None if chart.repository().starts_with("oci://") => {
                return self.download_from_registry(chart, wanted);
            }
            None => self.find_in_index(chart, wanted)?,
        };
        let revision = pin.and_then(|pin| pin.revision.as_deref());
        self.download_release(chart, release, revision)
    }

    fn download_release(
        &self,
        chart: ListedChart,
        release: Release,
        revision: Option<&str>,
    ) -> Result<Package, Diagnostic> {
        let file = file_at(chart, &release.url)?;
        self.admit_chart_file(chart, &file)?;
        let mut package = self.download_file(&file, revision, release.digest.as_deref())?;
        // The repository's own credentials are added anew at each download.
        let listed = RemoteSource::parse(&release.url)?;
        let mut url = listed.package();
        if listed.may_hold_credentials() {
            url.truncate(url.find('?').unwrap_or(url.len()));
            url += WITHHELD;
        }
        let version = release.version;
        package.pin.chart = Some(ChartPin { version, url });
        Ok(package)
    }

    /// An index or a lock file may point anywhere, so the policy judges that place too.
    pub(crate) fn admit_chart_file(
        &self,
        chart: ListedChart,
        file: &RemoteSource,
    ) -> Result<(), Diagnostic> {
        self.admit(file).map_err(|refusal| {
            let name = chart.name();
            refusal.help(format!(
                "the chart `{name}` is kept there, so `sources` must cover that as well as its \
                 repository"
            ))
        })
    }

    fn download_from_registry(
        &self,
        chart: ListedChart,
        wanted: &str,
    ) -> Result<Package, Diagnostic> {
        let address = format!("{}/{}", chart.repository(), chart.name());
        let download = |version: &str| {
            let release = Release {
                version: version.to_owned(),
                url: format!("{address}:{version}"),
                digest: None,
            };
            self.download_release(chart, release, None)
        };
        // One version needs no list of tags, which may be long or forbidden. If that fails, the list
        // may still have it in another spelling, or tell what there is.
        let mut failure = None;
        if is_complete(wanted) {
            match download(wanted) {
                Ok(package) => return Ok(package),
                Err(error) => failure = Some(error),
            }
        }
        let mut versions = Vec::new();
        match self.block_on(self.transport().tags(&address)) {
            // A tag cannot hold `+`, so Helm writes `_` for it.
            Ok(tags) => versions.extend(tags.iter().map(|tag| tag.replace('_', "+"))),
            Err(reason) => {
                let message = format!("cannot list the versions of `{address}`: {reason}");
                return Err(failure.unwrap_or(Diagnostic::error(message)));
            }
        }
        let mut versions: Vec<_> = versions.iter().map(String::as_str).collect();
        versions.retain(|version| is_complete(version));
        let version = versions[choose_version(chart, wanted, &versions)?];
        match failure {
            Some(error) if version == wanted => Err(error),
            _ => download(version),
        }
    }

    fn find_in_index(&self, chart: ListedChart, wanted: &str) -> Result<Release, Diagnostic> {
        let (repository, name) = (chart.repository(), chart.name());
        let source = chart.file(&format!("{repository}/index.yaml"))?;
        let listing = self
            .index(&source)
            .and_then(|index| index::look_up(&index, name));
        let mut entries = match listing {
            Ok(Listing::Found(entries)) => entries,
            Ok(Listing::Missing(names)) => return Err(no_such_chart(chart, &names)),
            Err(reason) => {
                return Err(cannot_fetch(&source, &reason).help(
                    "check that this is the URL which `helm repo add` would be given; a login is \
                     written as `https://USER:PASSWORD@HOST`",
                ));
            }
        };
        // The version goes into the lock file, so it must be one.
        entries.retain(|entry| Version::parse(&entry.version).is_some());
        let versions: Vec<_> = entries.iter().map(|each| each.version.as_str()).collect();
        let position = choose_version(chart, wanted, &versions)?;
        release_of(chart, entries.swap_remove(position))
    }

    fn index(&self, source: &RemoteSource) -> Result<Arc<String>, String> {
        let url = source.revealed_url();
        let indexes = self.indexes().0.lock();
        let mut indexes = indexes.unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = indexes.get(&url) {
            return Ok(index.clone());
        }
        let bytes = self.block_on(self.transport().download_text(&url, PACKAGE_BYTES))?;
        let index = Arc::new(decode(bytes)?);
        indexes.insert(url, index.clone());
        Ok(index)
    }
}

/// Returns the file that a chart is pinned to, if the pin is one that the source allows.
pub(crate) fn pinned_file(chart: ListedChart, pin: &ChartPin) -> Result<RemoteSource, Diagnostic> {
    let wanted = chart.version().unwrap_or(ANY_STABLE_VERSION);
    if choose(wanted, &[&pin.version]).is_none() {
        let (name, version) = (chart.name(), &pin.version);
        let message = format!("`{LOCK_FILE}` pins `{name}` at {version}, which is not `{wanted}`");
        return Err(Diagnostic::error(message).help("delete that entry, and run `caisson get`"));
    }
    file_at(chart, &pin.url)
}

fn file_at(chart: ListedChart, url: &str) -> Result<RemoteSource, Diagnostic> {
    let refused = |reason: &str| {
        let (repository, name) = (chart.repository(), chart.name());
        Diagnostic::error(format!(
            "the URL of `{name}` in `{repository}` cannot be used: {reason}"
        ))
    };
    // A server elsewhere must not be able to aim a request at this machine's own services.
    if url.starts_with("http://") && !chart.repository().starts_with("http://") {
        return Err(refused("it is not HTTPS"));
    }
    chart.file(url).map_err(|error| refused(&error.message))
}

fn release_of(chart: ListedChart, entry: Entry) -> Result<Release, Diagnostic> {
    let (repository, name) = (chart.repository(), chart.name());
    let written = entry.urls.iter().flatten().find(|url| !url.is_empty());
    let Some(url) = written.and_then(|written| resolve_url(repository, written)) else {
        let version = entry.version;
        return Err(Diagnostic::error(format!(
            "the index of `{repository}` has no valid URL for `{name}` {version}"
        )));
    };
    Ok(Release {
        version: entry.version,
        url,
        digest: entry.digest.filter(|digest| !digest.is_empty()),
    })
}

fn resolve_url(repository: &str, written: &str) -> Option<String> {
    let base = Url::parse(&format!("{repository}/")).ok()?;
    let mut url = base.join(written).ok()?;
    url.set_fragment(None);
    // Indexes that were made by joining texts have `//`, which in a source would start a folder.
    while url.path().contains("//") && !url.cannot_be_a_base() {
        url.set_path(&url.path().replace("//", "/"));
    }
    Some(url.into())
}

fn choose_version(
    chart: ListedChart,
    wanted: &str,
    available: &[&str],
) -> Result<usize, Diagnostic> {
    if let Some(position) = choose(wanted, available) {
        return Ok(position);
    }
    let (repository, name) = (chart.repository(), chart.name());
    let message = if Range::parse(wanted).is_none() {
        format!("`{wanted}` is not a version, nor a range such as `^4.11`, `4.x` or `>=1 <2`")
    } else if wanted == ANY_STABLE_VERSION {
        format!("`{repository}` has no stable version of `{name}`")
    } else {
        format!("`{repository}` has no version of `{name}` that matches `{wanted}`")
    };
    let mut versions = available.to_vec();
    versions.sort_by_cached_key(|text| std::cmp::Reverse(Version::parse(text)));
    Err(Diagnostic::error(message).help(what_it_has(&versions)))
}

fn no_such_chart(chart: ListedChart, names: &[String]) -> Diagnostic {
    let (repository, name) = (chart.repository(), chart.name());
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    Diagnostic::error(format!("`{repository}` has no chart named `{name}`"))
        .help(what_it_has(&names))
        .suggest(name, names)
}

fn what_it_has(choices: &[&str]) -> String {
    match choices.len() {
        0 => "it has none at all".to_owned(),
        1..=MOST_LISTED => format!("it has {}", choices.join(", ")),
        count => format!(
            "it has {} and {} more",
            choices[..MOST_LISTED].join(", "),
            count - MOST_LISTED
        ),
    }
}

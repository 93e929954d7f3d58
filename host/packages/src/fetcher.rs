//! Gets a package from its source or from the cache, and checks it against its pin.
//!
//! The cache holds one archive for each pin. It is checked against the digest whenever it is read,
//! so an entry that was edited or half written is only a miss.

use std::io::Read;
use std::sync::Arc;

use caisson_model::Diagnostic;
use caisson_model::limits::ARCHIVE_BYTES;
use caisson_model::remote::{RemoteKind, RemoteSource};
use caisson_sandbox::{ArtifactKind, Cache, CacheEntry, Policy, Sandbox, Transport, sha256};
use tokio::runtime::Handle;

use crate::chart::{self, Indexes};
use crate::contents::Contents;
use crate::lock_file::LOCK_FILE;
use crate::pin::{Pin, is_commit_id};
use crate::{archive, git};

/// The means to reach packages. Its calls block, so they must not be made from async code.
#[derive(Clone)]
pub struct Fetcher {
    sandbox: Sandbox,
    handle: Handle,
    cache: Cache,
    policy: Option<Arc<Policy>>,
    indexes: Indexes,
}

pub(crate) struct Package {
    pub pin: Pin,
    pub contents: Contents,
    /// The cache has it, so it can be used offline.
    pub is_cached: bool,
}

impl Fetcher {
    pub fn new(
        sandbox: Sandbox,
        handle: Handle,
        cache: Cache,
        policy: Option<Arc<Policy>>,
    ) -> Self {
        Self {
            sandbox,
            handle,
            cache,
            policy,
            indexes: Indexes::default(),
        }
    }

    pub(crate) fn policy(&self) -> Option<&Policy> {
        self.policy.as_deref()
    }

    pub(crate) fn indexes(&self) -> &Indexes {
        &self.indexes
    }

    pub(crate) fn transport(&self) -> Transport<'_> {
        self.sandbox.transport()
    }

    pub(crate) fn block_on<T>(&self, transfer: impl Future<Output = T>) -> T {
        self.handle.block_on(transfer)
    }

    /// Checks the policy. Call this before either way of fetching.
    pub(crate) fn admit(&self, source: &RemoteSource) -> Result<(), Diagnostic> {
        let Some(policy) = &self.policy else {
            return Ok(());
        };
        let checked = policy.check_source(source);
        checked.map_err(|refusal| Diagnostic::error(refusal.to_string()))
    }

    /// Gets whatever the source names now.
    pub(crate) fn latest(&self, source: &RemoteSource) -> Result<Package, Diagnostic> {
        let mut package = self.download(source, None)?;
        if let Some(entry) = self.cache_entry(source, &package.pin) {
            package.is_cached = store(&entry, &package.contents);
        }
        Ok(package)
    }

    /// Gets exactly what was pinned.
    pub(crate) fn pinned(&self, source: &RemoteSource, pin: &Pin) -> Result<Package, Diagnostic> {
        check_own_revision(source, pin)?;
        if let (Some(chart), Some(chart_pin)) = (source.listed_chart(), &pin.chart) {
            let file = chart::pinned_file(chart, chart_pin)?;
            check_own_revision(&file, pin)?;
            self.admit_chart_file(chart, &file)?;
        }
        let Some(entry) = self.cache_entry(source, pin) else {
            return self.download_pinned(source, pin);
        };
        if let Some(package) = load(&entry, pin) {
            return Ok(package);
        }
        // Of two processes that miss at once, the second waits and finds the first one's entry.
        let _lock = entry.lock();
        if let Some(package) = load(&entry, pin) {
            return Ok(package);
        }
        let mut package = self.download_pinned(source, pin).map_err(|mut error| {
            if entry.open().is_some() {
                error.message += "; the copy in the cache is damaged, so it was not used";
            }
            error
        })?;
        package.is_cached = store(&entry, &package.contents);
        Ok(package)
    }

    fn download_pinned(&self, source: &RemoteSource, pin: &Pin) -> Result<Package, Diagnostic> {
        let package = self.download(source, Some(pin))?;
        if package.pin.digest == pin.digest {
            return Ok(package);
        }
        let message = format!(
            "`{}` has changed: its digest is {}, but `{LOCK_FILE}` pins {}",
            source.package(),
            package.pin.digest,
            pin.digest
        );
        let help = "find out why; if the new content is right, run `caisson get --update`";
        Err(Diagnostic::error(message).help(help))
    }

    /// Asks for the pin's revision, if there is a pin, but does not check the result against it.
    pub(crate) fn download(
        &self,
        source: &RemoteSource,
        pin: Option<&Pin>,
    ) -> Result<Package, Diagnostic> {
        if let Some(chart) = source.listed_chart() {
            return self.download_chart(chart, pin);
        }
        let revision = pin.and_then(|pin| pin.revision.as_deref());
        self.download_file(source, revision, None)
    }

    /// `listed_digest` is the SHA-256 that a chart repository's index gives for the archive.
    pub(crate) fn download_file(
        &self,
        source: &RemoteSource,
        revision: Option<&str>,
        listed_digest: Option<&str>,
    ) -> Result<Package, Diagnostic> {
        let downloading = download(self.transport(), source, revision, listed_digest);
        let (revision, contents) = self
            .block_on(downloading)
            .map_err(|reason| cannot_fetch(source, &reason))?;
        Ok(Package {
            pin: Pin {
                revision,
                digest: contents.digest(),
                chart: None,
            },
            contents,
            is_cached: false,
        })
    }

    /// The name covers the whole pin and its source. If it were the digest alone, a lock file could
    /// pass off any cached package as one that the policy admits.
    fn cache_entry(&self, source: &RemoteSource, pin: &Pin) -> Option<CacheEntry> {
        let revision = pin.revision.as_deref().unwrap_or_default();
        let mut key = format!("{}\n{revision}\n{}", source.package(), pin.digest);
        if let Some(chart) = &pin.chart {
            key += &format!("\n{}\n{}", chart.version, chart.url);
        }
        let name = format!("{}.tar", sha256(key.as_bytes()));
        self.cache.entry("packages", &name)
    }
}

pub(crate) fn cannot_fetch(source: &RemoteSource, reason: &str) -> Diagnostic {
    let (name, reason) = (source.package(), source.mask(reason));
    Diagnostic::error(format!("cannot fetch `{name}`: {reason}"))
}

/// Returns the package's revision and files. With no `revision`, the source chooses one.
async fn download(
    transport: Transport<'_>,
    source: &RemoteSource,
    revision: Option<&str>,
    listed_digest: Option<&str>,
) -> Result<(Option<String>, Contents), String> {
    let url = source.revealed_url();
    match source.kind() {
        RemoteKind::Git => {
            transport.check_url(&url)?;
            let fetching = git::fetch(&url, revision.or(source.git_ref()));
            let limit = Transport::TIME_LIMIT;
            let Ok(fetched) = tokio::time::timeout(limit, fetching).await else {
                return Err(format!("`git` took more than {} s", limit.as_secs()));
            };
            let (commit, contents) = fetched?;
            Ok((Some(commit), contents))
        }
        RemoteKind::Oci => {
            // A tag cannot hold the `+` of a version, so Helm writes `_` for it.
            let url = url.replace('+', "_");
            let url = match revision {
                Some(manifest) if !url.contains('@') => format!("{url}@{manifest}"),
                _ => url,
            };
            let layer = transport.pull(&url, ArtifactKind::Module).await?;
            // No rule says which of the two digests an index gives for an artifact.
            if listed_digest.is_some_and(|listed| !is_same_digest(listed, &layer.manifest_digest)) {
                check_listed_digest(listed_digest, &layer.bytes)?;
            }
            let contents = if layer.has_own_type {
                archive::unpack_own(&layer.bytes)?
            } else {
                archive::unpack_foreign(&layer.bytes)?
            };
            Ok((Some(layer.manifest_digest), contents))
        }
        _ => {
            let bytes = transport.download(&url, ARCHIVE_BYTES).await?;
            // An archive that is none, or is damaged, has a better error than that of its digest.
            let contents = archive::unpack_foreign(&bytes)?;
            check_listed_digest(listed_digest, &bytes)?;
            Ok((None, contents))
        }
    }
}

fn check_listed_digest(listed: Option<&str>, archive: &[u8]) -> Result<(), String> {
    let Some(listed) = listed else {
        return Ok(());
    };
    let actual = sha256(archive);
    if is_same_digest(listed, &actual) {
        return Ok(());
    }
    Err(format!(
        "its SHA-256 is {actual}, but the repository's index gives {listed}"
    ))
}

fn is_same_digest(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|digest| digest.trim_start_matches("sha256:"));
    one.eq_ignore_ascii_case(other)
}

/// A source may name a commit or a manifest itself, and then the lock file cannot overrule it.
fn check_own_revision(source: &RemoteSource, pin: &Pin) -> Result<(), Diagnostic> {
    let name = source.package();
    let own_revision = match source.kind() {
        RemoteKind::Git => source.git_ref().filter(|name| is_commit_id(name)),
        RemoteKind::Oci => name.split_once('@').map(|(_, digest)| digest),
        _ => None,
    };
    match (own_revision, &pin.revision) {
        (Some(own), Some(pinned)) if own != pinned => {
            let message = format!("`{LOCK_FILE}` pins {pinned} for `{name}`, which names another");
            Err(Diagnostic::error(message).help("delete that entry, and run `caisson get`"))
        }
        _ => Ok(()),
    }
}

fn load(entry: &CacheEntry, pin: &Pin) -> Option<Package> {
    let mut bytes = Vec::new();
    let mut file = entry.open()?.take(ARCHIVE_BYTES as u64);
    file.read_to_end(&mut bytes).ok()?;
    let contents = archive::unpack_own(&bytes).ok()?;
    if contents.digest() != pin.digest {
        return None;
    }
    Some(Package {
        pin: pin.clone(),
        contents,
        is_cached: true,
    })
}

/// Returns whether the entry could be written.
fn store(entry: &CacheEntry, contents: &Contents) -> bool {
    archive::pack(contents).is_ok_and(|bytes| entry.write(&[&bytes]).is_some())
}

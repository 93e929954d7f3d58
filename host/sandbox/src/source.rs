//! Gets a driver's bytes: from the binary, a file, an HTTPS server or an OCI registry.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::setup::DriverSource;
use url::Url;

use crate::cache::{Cache, Entry};
use crate::digest::{is_digest, sha256};
use crate::host_environment::HostEnvironment;
use crate::registry::{self, ArtifactKind, Reference};
use crate::text::larger_than;
use crate::transport::{Transport, in_time};

/// A component that ships inside the binary.
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub sha256: &'static str,
    pub bytes: &'static [u8],
}

/// A driver's code as it was found.
pub struct Fetched {
    /// The digest of the bytes is in lower-case hex.
    pub sha256: String,
    pub bytes: Cow<'static, [u8]>,
}

impl From<Vec<u8>> for Fetched {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            sha256: sha256(&bytes),
            bytes: bytes.into(),
        }
    }
}

pub(crate) enum Origin {
    Builtin(Builtin),
    File(PathBuf),
    Https(Url),
    Oci(Reference),
}

impl Origin {
    pub(crate) fn of(
        source: &DriverSource,
        root: &Path,
        builtins: &[Builtin],
    ) -> Result<Self, String> {
        if source.sha256.as_deref().is_some_and(|pin| !is_digest(pin)) {
            return Err("`sha256` must be 64 lower-case hex digits".into());
        }
        let location = &source.location;
        match location.split_once("://") {
            Some(("https", _)) => Url::parse(location)
                .map(Self::Https)
                .map_err(|error| error.to_string()),
            Some(("oci", reference)) => Reference::parse(reference).map(Self::Oci),
            Some(_) => Err("a URL must start with `https://` or `oci://`".into()),
            None if is_builtin_name(location) => builtin(location, builtins).map(Self::Builtin),
            None => Ok(Self::File(root.join(location))),
        }
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self, Self::Https(_) | Self::Oci(_))
    }
}

pub(crate) fn is_builtin_name(location: &str) -> bool {
    !location.contains(['/', '.'])
}

fn builtin(name: &str, builtins: &[Builtin]) -> Result<Builtin, String> {
    let mut names = Vec::new();
    for builtin in builtins {
        // The values component is built in too, but it is not a driver.
        if builtin.name == "values" {
            continue;
        }
        if builtin.name == name {
            return Ok(*builtin);
        }
        names.push(builtin.name);
    }
    let help = match caisson_model::nearest(name, names.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!(
            "set `source` to a `.wasm` file, a URL or one of: {}",
            names.join(", ")
        ),
    };
    Err(format!("no built-in driver has that name; {help}"))
}

/// Gets the bytes, and checks them against the pinned digest if there is one.
pub(crate) async fn fetch(
    origin: &Origin,
    pin: Option<&str>,
    cache: &Cache,
    environment: HostEnvironment<'_>,
) -> Result<Fetched, String> {
    if origin.is_remote()
        && let Some(pin) = pin
        && let Some(cached) = read_cached(cache, pin)
    {
        return Ok(cached);
    }
    let fetched = match origin {
        Origin::Builtin(builtin) => Fetched {
            sha256: builtin.sha256.into(),
            bytes: builtin.bytes.into(),
        },
        // Opening a pipe would wait for ever.
        Origin::File(path) if path.exists() && !path.is_file() => {
            return Err("it is not a file".into());
        }
        Origin::File(path) => read(File::open(path).map_err(|error| error.to_string())?)?,
        Origin::Https(url) => {
            let transport = Transport::new(environment);
            let bytes = transport.download(url.as_str(), INPUT_FILE_BYTES).await?;
            bytes.into()
        }
        Origin::Oci(reference) => {
            let pull = registry::pull(reference, ArtifactKind::Driver, environment);
            in_time(pull).await?.bytes.into()
        }
    };
    if let Some(pin) = pin
        && pin != fetched.sha256
    {
        return Err(format!(
            "its digest is {}, but `sha256` pins {pin}",
            fetched.sha256
        ));
    }
    if origin.is_remote()
        && let Some(entry) = cache_entry(cache, &fetched.sha256)
    {
        entry.write(&[&fetched.bytes]);
    }
    Ok(fetched)
}

fn cache_entry(cache: &Cache, digest: &str) -> Option<Entry> {
    cache.entry("drivers", &format!("{digest}.wasm"))
}

/// Returns an earlier download, unless it has been damaged since.
fn read_cached(cache: &Cache, digest: &str) -> Option<Fetched> {
    let cached = read(cache_entry(cache, digest)?.open()?).ok()?;
    if cached.sha256 != digest {
        return None;
    }
    Some(cached)
}

fn read(file: File) -> Result<Fetched, String> {
    let mut bytes = Vec::new();
    file.take(INPUT_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| error.to_string())?;
    if bytes.len() > INPUT_FILE_BYTES {
        Err(larger_than(INPUT_FILE_BYTES))
    } else {
        Ok(bytes.into())
    }
}

//! Gets a driver's bytes: from the binary, a file, an HTTPS server or an OCI registry.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::setup::DriverSource;
use oci_spec::distribution::Reference;
use reqwest::Response;
use reqwest::header::HeaderMap;
use url::Url;

use crate::cache::sha256;
use crate::net::{self, BodyError, Clients, Compression, MetadataGuard};
use crate::registry;
use crate::sandbox::{Builtin, Options};
use crate::text::{root_cause, size};

const DOWNLOAD_TIME: Duration = Duration::from_secs(300);

/// A driver's code as it was found.
pub struct Fetched {
    /// Lower-case hex.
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
    pub(crate) fn of(source: &DriverSource, options: &Options) -> Result<Self, String> {
        if source.sha256.as_deref().is_some_and(|pin| !is_digest(pin)) {
            return Err("`sha256` must be 64 lower-case hex digits".into());
        }
        let location = &source.location;
        match location.split_once("://") {
            Some(("https", _)) => Url::parse(location)
                .map(Self::Https)
                .map_err(|error| error.to_string()),
            Some(("oci", reference)) => reference
                .parse()
                .map(Self::Oci)
                .map_err(|error| format!("{error}")),
            Some(_) => Err("a URL must start with `https://` or `oci://`".into()),
            None if is_builtin_name(location) => {
                builtin(location, &options.builtins).map(Self::Builtin)
            }
            None => Ok(Self::File(options.root.join(location))),
        }
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self, Self::Https(_) | Self::Oci(_))
    }
}

pub(crate) fn is_builtin_name(location: &str) -> bool {
    !location.contains(['/', '.'])
}

pub(crate) fn is_digest(text: &str) -> bool {
    text.len() == 64
        && text
            .bytes()
            .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

fn builtin(name: &str, builtins: &[Builtin]) -> Result<Builtin, String> {
    let drivers = builtins.iter().filter(|builtin| builtin.name != "values");
    drivers
        .clone()
        .find(|builtin| builtin.name == name)
        .copied()
        .ok_or_else(|| {
            let names: Vec<_> = drivers.map(|builtin| builtin.name).collect();
            let help = match caisson_model::nearest(name, names.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!(
                    "set `source` to a `.wasm` file, a URL or one of: {}",
                    names.join(", ")
                ),
            };
            format!("no built-in driver has that name; {help}")
        })
}

pub(crate) async fn fetch(
    origin: &Origin,
    source: &DriverSource,
    options: &Options,
) -> Result<Fetched, String> {
    let entry = |digest| {
        options
            .compiler
            .cache()
            .entry("drivers", &format!("{digest}.wasm"))
    };
    if origin.is_remote()
        && let Some(pin) = source.sha256.as_deref()
        && let Some(cached) = entry(pin)
            .and_then(|entry| read(entry.open()?).ok())
            .filter(|held| held.sha256 == pin)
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
        Origin::Https(url) => in_time(download(url.clone(), options.metadata_guard())).await?,
        Origin::Oci(reference) => in_time(registry::pull(reference, options)).await?,
    };
    if let Some(pin) = source.sha256.as_ref().filter(|pin| **pin != fetched.sha256) {
        return Err(format!(
            "its digest is {}, but `sha256` pins {pin}",
            fetched.sha256
        ));
    }
    if origin.is_remote()
        && let Some(entry) = entry(&fetched.sha256)
    {
        entry.write(&[&fetched.bytes]);
    }
    Ok(fetched)
}

fn too_large() -> String {
    format!(
        "it is larger than the limit of {}",
        size(INPUT_FILE_BYTES as u64)
    )
}

fn read(file: File) -> Result<Fetched, String> {
    let mut bytes = Vec::new();
    file.take(INPUT_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| error.to_string())?;
    if bytes.len() > INPUT_FILE_BYTES {
        Err(too_large())
    } else {
        Ok(bytes.into())
    }
}

async fn in_time(
    download: impl Future<Output = Result<Vec<u8>, String>>,
) -> Result<Fetched, String> {
    let late = |_| format!("the download took more than {} s", DOWNLOAD_TIME.as_secs());
    tokio::time::timeout(DOWNLOAD_TIME, download)
        .await
        .map_err(late)?
        .map(Fetched::from)
}

async fn download(url: Url, metadata: MetadataGuard) -> Result<Vec<u8>, String> {
    let response = Clients::anonymous(metadata)
        .download(url, HeaderMap::new())
        .await?;
    if !response.status().is_success() {
        return Err(format!("the server answered {}", response.status()));
    }
    body(response).await
}

pub(crate) async fn body(response: Response) -> Result<Vec<u8>, String> {
    let compression = Compression::of(response.headers());
    net::read_body(response, compression, INPUT_FILE_BYTES)
        .await
        .map_err(|error| match error {
            BodyError::Cut(error) => root_cause(&error),
            BodyError::TooLarge => too_large(),
            BodyError::Damaged(error) => {
                format!("the compressed reply cannot be unpacked: {error}")
            }
        })
}

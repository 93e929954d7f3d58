//! A chart's `.tgz`, unpacked in memory.

use std::io::{self, Read};

use caisson_model::limits::{ARCHIVE_BYTES, PACKAGE_BYTES, PACKAGE_FILES};
use caisson_model::rendering::Problem;
use flate2::read::MultiGzDecoder;

use super::Loaded;
use crate::problems;

/// What all archives of one chart may still unpack to, those inside of others included.
pub(super) struct Allowance {
    bytes: u64,
    entries: usize,
}

impl Allowance {
    pub(super) fn new() -> Self {
        Self {
            bytes: PACKAGE_BYTES as u64,
            entries: PACKAGE_FILES,
        }
    }
}

/// Returns each file, by its path inside the one folder at the top of the archive.
pub(super) fn unpack(
    name: &str,
    bytes: &[u8],
    allowance: &mut Allowance,
) -> Loaded<Vec<(String, Vec<u8>)>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Err(problems::with_help(
            format!("`{name}` is not a chart's archive, since it is not compressed with gzip"),
            "give a chart's folder, or the `.tgz` file that `helm package` makes",
        ));
    }
    let damaged = |error: io::Error| {
        problems::with_help(
            format!("`{name}` is damaged: {error}"),
            "download or package it again",
        )
    };
    let past_limit = |limit| Problem::error(format!("`{name}` unpacks past the limit of {limit}"));
    // The bound on the stream is for what is never handed out, such as a huge file name.
    let mut archive = tar::Archive::new(MultiGzDecoder::new(bytes).take(ARCHIVE_BYTES as u64));
    let mut files = Vec::new();
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let Some(bytes_left) = allowance.bytes.checked_sub(entry.size()) else {
            return Err(past_limit(format!("{} MiB", PACKAGE_BYTES >> 20)));
        };
        let Some(entries_left) = allowance.entries.checked_sub(1) else {
            return Err(past_limit(format!("{PACKAGE_FILES} files")));
        };
        (allowance.bytes, allowance.entries) = (bytes_left, entries_left);
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let written = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let Some(path) = path_inside(&written) else {
            return Err(problems::with_help(
                format!(
                    "`{name}` has the file {written:?}, which is outside of the chart's folder"
                ),
                "a chart's archive holds one folder; make it with `helm package`",
            ));
        };
        let mut content = Vec::new();
        entry.read_to_end(&mut content).map_err(damaged)?;
        files.push((path, content));
    }
    // The checksum comes after the last file.
    io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink()).map_err(damaged)?;
    Ok(files)
}

/// Drops the first part of a path. An archive that was made on Windows may have backslashes.
fn path_inside(written: &str) -> Option<String> {
    let (_, inside) = written.split_once(['/', '\\'])?;
    if inside.starts_with(['/', '\\']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in inside.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!parts.is_empty()).then(|| parts.join("/"))
}

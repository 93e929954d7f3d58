//! Opens the archives of charts, so that their files are searched as any others are, and packs them
//! again.
//!
//! While an archive is open, each of its files has the archive's path before its own.

use std::collections::BTreeMap;
use std::io::{self, Read};

use caisson_model::limits::{PACKAGE_BYTES, PACKAGE_FILES};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{Archive, Builder, Header};

use super::folders::CHART_FILE;
use crate::inputs::{StackInputs, file_name};

const GZIP_SIGNATURE: &[u8] = &[0x1f, 0x8b];
/// An archive may hold those of its subcharts, and so on, but it might also hold itself.
const MOST_NESTING: usize = 16;

type Files = BTreeMap<String, Vec<u8>>;

/// Returns the paths of the archives that were opened, each before those inside it.
pub(crate) fn open_archives(inputs: &mut StackInputs) -> Vec<String> {
    let mut opened = Vec::new();
    for _ in 0..MOST_NESTING {
        let count_before = opened.len();
        for (path, bytes) in std::mem::take(&mut inputs.binary_files) {
            let Some(files) = unpack_chart(&bytes) else {
                inputs.binary_files.insert(path, bytes);
                continue;
            };
            for (name, content) in files {
                inputs.add_file(format!("{path}/{name}"), content);
            }
            opened.push(path);
        }
        if opened.len() == count_before {
            break;
        }
    }
    opened
}

pub(crate) fn pack_archives(inputs: &mut StackInputs, opened: Vec<String>) {
    for path in opened.into_iter().rev() {
        let prefix = format!("{path}/");
        let mut files = Files::new();
        for (name, text) in inputs
            .files
            .extract_if(.., |name, _| name.starts_with(&prefix))
        {
            files.insert(name[prefix.len()..].to_owned(), text.into_bytes());
        }
        let binary_files = &mut inputs.binary_files;
        for (name, bytes) in binary_files.extract_if(.., |name, _| name.starts_with(&prefix)) {
            files.insert(name[prefix.len()..].to_owned(), bytes);
        }
        // Only a name that leaves the archive can fail, and the renderer has refused such a chart.
        let archive = pack(&files).unwrap_or_default();
        inputs.binary_files.insert(path, archive);
    }
}

/// Returns `None` for anything but a sound archive that holds a chart.
fn unpack_chart(bytes: &[u8]) -> Option<Files> {
    if !bytes.starts_with(GZIP_SIGNATURE) {
        return None;
    }
    let mut archive = Archive::new(GzDecoder::new(bytes).take(PACKAGE_BYTES as u64));
    let mut files = Files::new();
    for entry in archive.entries().ok()?.take(PACKAGE_FILES) {
        let mut entry = entry.ok()?;
        if entry.header().entry_type().is_file() {
            let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
            let mut content = Vec::new();
            entry.read_to_end(&mut content).ok()?;
            files.insert(name, content);
        }
    }
    let has_chart = files.keys().any(|name| file_name(name) == CHART_FILE);
    has_chart.then_some(files)
}

fn pack(files: &Files) -> io::Result<Vec<u8>> {
    let mut builder = Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (name, content) in files {
        let mut header = Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        builder.append_data(&mut header, name, &content[..])?;
    }
    builder.into_inner()?.finish()
}

//! Reads a tar archive into memory, and writes one whose bytes follow from its files alone.

#[cfg(test)]
mod tests;

use std::io::{self, Read};

use caisson_model::limits::ARCHIVE_BYTES;
use flate2::bufread::GzDecoder;
use tar::{Archive, Builder, Entry, EntryType, Header};

use crate::collector::{Collector, checked_path, too_large};
use crate::contents::Contents;

const GZIP_SIGNATURE: &[u8] = &[0x1f, 0x8b];
/// Every tar of the last decades has this word at this offset.
const TAR_SIGNATURE: (usize, &[u8]) = (257, b"ustar");

/// Reads an archive that [`pack`] made.
pub(crate) fn unpack_own(archive: &[u8]) -> Result<Contents, String> {
    read_entries(archive)?.finish()
}

/// Reads an archive from another tool. If one folder holds everything, that becomes the top.
pub(crate) fn unpack_foreign(archive: &[u8]) -> Result<Contents, String> {
    let (offset, signature) = TAR_SIGNATURE;
    let mut collector = if archive.starts_with(GZIP_SIGNATURE) {
        read_entries(Gzip(GzDecoder::new(archive)))?
    } else if archive.get(offset..offset + signature.len()) == Some(signature) {
        // Some servers call a `.tar.gz` an encoded `.tar`, and so it arrives unpacked.
        read_entries(archive)?
    } else if archive.starts_with(b"PK") {
        return Err("it is a zip file; name the `.tar.gz` in its place".into());
    } else {
        return Err("it is not a `.tar.gz` archive; the server may have sent a login page".into());
    };
    collector.enter_only_folder();
    collector.finish()
}

pub(crate) fn pack(contents: &Contents) -> io::Result<Vec<u8>> {
    let mut builder = Builder::new(Vec::new());
    for (path, bytes) in &contents.files {
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::Regular);
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        builder.append_data(&mut header, path, &bytes[..])?;
    }
    builder.into_inner()
}

fn read_entries(stream: impl Read) -> Result<Collector, String> {
    // The limit on files does not cover headers, which may be of any number and size.
    let mut archive = Archive::new(stream.take(ARCHIVE_BYTES as u64));
    let collected = collect(&mut archive);
    let mut rest = archive.into_inner();
    let finished = collected.and_then(|collector| {
        // The checksum of a gzip stream comes after the last entry.
        io::copy(&mut rest, &mut io::sink()).map_err(damaged)?;
        Ok(collector)
    });
    if rest.limit() == 0 {
        return Err(too_large());
    }
    finished
}

fn collect(archive: &mut Archive<impl Read>) -> Result<Collector, String> {
    let mut collector = Collector::default();
    for entry in archive.entries().map_err(damaged)? {
        add_entry(&mut collector, entry.map_err(damaged)?)?;
    }
    Ok(collector)
}

fn add_entry(collector: &mut Collector, entry: Entry<impl Read>) -> Result<(), String> {
    let name = entry.path_bytes().into_owned();
    let target = entry.link_name_bytes().unwrap_or_default().into_owned();
    match entry.header().entry_type() {
        // `git archive` puts the commit's id in one of these.
        EntryType::XGlobalHeader => Ok(()),
        EntryType::Directory => checked_path(&name).map(drop),
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            collector.add_file(&name, entry.size(), entry)
        }
        EntryType::Symlink => collector.add_symbolic_link(&name, &target),
        EntryType::Link => collector.add_hard_link(&name, &target),
        _ => Err(format!(
            "the entry `{}` is not a file, a folder or a link",
            checked_path(&name)?
        )),
    }
}

fn damaged(error: io::Error) -> String {
    format!("the archive is damaged: {error}")
}

/// Reads every member of a gzip file, and ignores what follows them. The library's own decoder of
/// many members fails on the zeros with which BSD's tar pads its output.
struct Gzip<'a>(GzDecoder<&'a [u8]>);

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            let rest = *self.0.get_ref();
            if count > 0 || buffer.is_empty() || !rest.starts_with(GZIP_SIGNATURE) {
                return Ok(count);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}

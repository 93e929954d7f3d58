//! Reads the user's own files of settings and certificates, however they were saved.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::text::decode;

use crate::text::larger_than;

/// Reads UTF-8 or UTF-16, with or without a byte order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    decode(read_bytes(path)?).map_err(|problem| io::Error::new(ErrorKind::InvalidData, problem))
}

/// Reads a PEM file. The text around its blocks means nothing, so it may be in any encoding.
pub fn read_pem(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = read_bytes(path)?;
    Ok(decode(bytes.clone()).map_or(bytes, String::into_bytes))
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let limit = INPUT_FILE_BYTES as u64;
    let too_large = || io::Error::other(larger_than(INPUT_FILE_BYTES));
    let file = File::open(path)?;
    if file.metadata()?.len() > limit {
        return Err(too_large());
    }
    // A pipe has no length to go by.
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_large());
    }
    Ok(bytes)
}

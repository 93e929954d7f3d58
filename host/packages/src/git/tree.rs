//! Reads a commit's files from the scratch repository's objects.

use caisson_model::limits::ARCHIVE_BYTES;

use super::process::Scratch;
use crate::collector::{Allowance, Collector, too_large};
use crate::contents::Contents;

/// A few small trees can name billions of files. This is room for more than the limit of files,
/// each with the longest path that is allowed.
const LONGEST_LISTING: u64 = 64 << 20;
const LINK_MODE: &str = "120000";
const UNREADABLE: &str = "the commit is damaged, or `git` printed something unexpected";

struct Blob<'a> {
    path: &'a [u8],
    id: &'a str,
    size: usize,
    is_link: bool,
}

pub(super) async fn read(scratch: &Scratch, commit: &str) -> Result<Contents, String> {
    let arguments = ["ls-tree", "-r", "-z", "--long", "--full-tree", commit];
    let listing = scratch.run(&arguments, &[], LONGEST_LISTING).await?;
    let blobs = parse_listing(&listing.bytes)?;
    if listing.is_cut {
        return Err(too_large());
    }

    let mut ids = String::new();
    for blob in &blobs {
        ids += &format!("{}\n", blob.id);
    }
    let arguments = ["cat-file", "--batch"];
    let batch = scratch
        .run(&arguments, ids.as_bytes(), ARCHIVE_BYTES as u64)
        .await?;

    let mut collector = Collector::default();
    let mut rest = &batch.bytes[..];
    for blob in blobs {
        let heading = format!("{} blob {}\n", blob.id, blob.size);
        let after_heading = rest.strip_prefix(heading.as_bytes()).ok_or(UNREADABLE)?;
        let (content, after) = after_heading
            .split_at_checked(blob.size)
            .ok_or(UNREADABLE)?;
        rest = after.strip_prefix(b"\n").ok_or(UNREADABLE)?;
        if blob.is_link {
            collector.add_symbolic_link(blob.path, content)?;
        } else {
            collector.add_file(blob.path, blob.size as u64, content)?;
        }
    }
    collector.finish()
}

/// Reads lines of `MODE TYPE ID SIZE`, a tab and a path. The limits are checked here, so that no
/// content is read in vain.
fn parse_listing(listing: &[u8]) -> Result<Vec<Blob<'_>>, String> {
    let mut allowance = Allowance::default();
    let mut blobs = Vec::new();
    for line in listing.split_inclusive(|byte| *byte == 0) {
        let Some(line) = line.strip_suffix(b"\0") else {
            break;
        };
        let tab = line.iter().position(|byte| *byte == b'\t');
        let (facts, path) = line.split_at(tab.ok_or(UNREADABLE)?);
        let facts = str::from_utf8(facts).map_err(|_| UNREADABLE)?;
        // Any other entry is a submodule, whose files are in another repository.
        if let [mode, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] {
            let size = size.parse().map_err(|_| UNREADABLE)?;
            allowance.take_file(size as u64)?;
            blobs.push(Blob {
                path: &path[1..],
                id,
                size,
                is_link: mode == LINK_MODE,
            });
        }
    }
    Ok(blobs)
}

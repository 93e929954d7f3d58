//! Archives in, files or refusals out.

use std::io::Write;

use caisson_model::limits::{PACKAGE_BYTES, PACKAGE_FILES};
use expect_test::expect;
use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType, Header};

use super::{pack, unpack_foreign, unpack_own};

fn header(kind: EntryType, name: &str, target: &str, size: usize) -> Header {
    let mut header = Header::new_ustar();
    // The library's setters would refuse the names that these tests are about.
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_cksum();
    header
}

/// An entry is `FOLDER/`, `LINK -> TARGET`, `HARD => TARGET`, `PIPE|`, or a file that holds its own
/// name.
fn tar(entries: &str) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for entry in entries.split(", ") {
        let (header, content) = if let Some((name, target)) = entry.split_once(" -> ") {
            (header(EntryType::Symlink, name, target, 0), "")
        } else if let Some((name, target)) = entry.split_once(" => ") {
            (header(EntryType::Link, name, target, 0), "")
        } else if let Some(name) = entry.strip_suffix('|') {
            (header(EntryType::Fifo, name, "", 0), "")
        } else if entry.ends_with('/') {
            (header(EntryType::Directory, entry, "", 0), "")
        } else {
            (header(EntryType::Regular, entry, "", entry.len()), entry)
        };
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn outcome(archive: &[u8]) -> String {
    let contents = match unpack_foreign(archive) {
        Ok(contents) => contents,
        Err(reason) => return reason,
    };
    let mut files = Vec::new();
    for (path, bytes) in &contents.files {
        files.push(format!("{path}={}", String::from_utf8_lossy(bytes)));
    }
    files.join(" ")
}

fn outcomes(archives: &[&str]) -> String {
    let line = |entries: &&str| format!("{}\n", outcome(&tar(entries)));
    archives.iter().map(line).collect()
}

#[test]
fn one_top_folder_is_entered_and_links_become_copies() {
    expect![[r#"
        a=./a b/c=./b/c
        a=top/a b/c=top/b/c
        one/a=one/a two/b=two/b
        a=a chain=a hard=a soft=a
        d/a=d/a d/up=x e/a=d/a e/up=x x=x
        a=a
        a/1=a/1 a/b/2=b/2 a/b/a/1=a/1 b/2=b/2 b/a/1=a/1 b/a/b/2=b/2 x=x
    "#]]
    .assert_eq(&outcomes(&[
        "./, ./a, ./b/c",
        "._top, top/, top/a, top/b/c",
        "one/a, two/b",
        "a, soft -> a, hard => ./a, chain -> soft",
        "x, d/a, d/up -> ../x, e -> d",
        "a, gone -> nowhere, loop -> loop, d/top -> ..",
        "x, a/1, b/2, a/b -> ../b, b/a -> ../a",
    ]));
}

#[test]
fn an_entry_that_leaves_the_folder_is_refused_by_name() {
    expect![[r#"
        the entry `../b` is outside the package's folder
        the entry `b/../../c` is outside the package's folder
        the entry `../b/` is outside the package's folder
        the entry `/tmp/b` is outside the package's folder
        the link `b` leads to `/tmp/b`, which is outside the package's folder
        the link `b` leads to `../c`, which is outside the package's folder
        the link `b` leads to `../top/a`, which is outside the package's folder
        the link `out` leads to `d/here/..`, which is outside the package's folder
        `b` is a link or a file, and has entries below it
        the hard link `b` leads to `../c`, which is outside the package's files
        the hard link `b` leads to `/a`, which is outside the package's files
        the entry `b` is not a file, a folder or a link
        the name "b\nc" is not one line of UTF-8
    "#]]
    .assert_eq(&outcomes(&[
        "a, ../b",
        "a, b/../../c",
        "a, ../b/",
        "a, /tmp/b",
        "a, b -> /tmp/b",
        "a, b -> ../c",
        "top/a, top/b -> ../top/a",
        "a, d/here -> .., out -> d/here/..",
        "a, b -> d, b/c",
        "a, b => ../c",
        "a, b => /a",
        "a, b|",
        "a, b\nc",
    ]));
}

#[test]
fn the_limits_are_named() {
    // The header alone is enough to refuse it.
    let huge = header(EntryType::Regular, "a", "", PACKAGE_BYTES + 1);
    assert_eq!(
        outcome(huge.as_bytes()),
        "it unpacks to more than the limit of 256 MiB"
    );

    let too_many = "it holds more than the limit of 50,000 files";
    let empty_file = header(EntryType::Regular, "a", "", 0);
    let mut archive = empty_file.as_bytes().repeat(PACKAGE_FILES);
    assert_eq!(outcome(&archive), "a=");
    archive.extend(empty_file.as_bytes());
    assert_eq!(outcome(&archive), too_many);

    // Each folder has two links to the next, and none has a file.
    let pair = |level| format!("{level}/l -> ../{0}, {level}/r -> ../{0}", level + 1);
    let levels: Vec<_> = (0..30).map(pair).collect();
    assert_eq!(outcome(&tar(&levels.join(", "))), too_many);
}

#[test]
fn gzip_is_read_however_it_was_written_and_damage_is_noticed() {
    let plain = tar("a, b");
    let whole = gzip(&plain);
    let padded = [&whole[..], &[0; 700]].concat();
    let in_members = [gzip(&plain[..1024]), gzip(&plain[1024..])].concat();
    for archive in [&whole, &padded, &in_members] {
        assert_eq!(outcome(archive), "a=a b=b");
    }

    let mut wrong_checksum = whole.clone();
    wrong_checksum[whole.len() - 6] ^= 1;
    for archive in [&wrong_checksum, &whole[..whole.len() - 9]] {
        assert!(outcome(archive).contains("damaged"), "{}", outcome(archive));
    }
    assert_eq!(outcome(&plain[..512]), "`a` is cut short");
    assert!(outcome(b"<html>").contains("login page"));
    assert!(outcome(b"PK\x03\x04").contains("zip"));
}

#[test]
fn the_digest_follows_from_the_files_alone() {
    let mut contents = unpack_foreign(&tar("b/c, a")).unwrap();
    // This is what `sha256sum a b/c | sha256sum` prints.
    assert_eq!(
        contents.digest(),
        "sha256:c3f0e666cfb31cdcccb693452c268b7d0bbea5a65381f6a21fbca67270f67ebb"
    );

    let long_path = format!("{}é", "folder/".repeat(40));
    contents.files.insert(long_path, [].into());
    let read_back = unpack_own(&pack(&contents).unwrap()).unwrap();
    assert_eq!(read_back.files, contents.files);
}

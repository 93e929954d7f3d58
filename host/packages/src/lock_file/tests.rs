//! The lock file as it is written, and as people save it afterwards.

use expect_test::expect;

use super::LockFile;

/// This is format 1, which must stay readable.
const CLEAN: &str = r#"# `caisson get` writes this file. Commit it.
version: 1
modules:

  "git::file:///srv/my modules?ref=v1":
    commit: "0123456789012345678901234567890123456789"
    digest: "sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

  "https://a.test/x.tar.gz":
    digest: "sha256:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

  "oci://a.test/x:1":
    manifest: "sha256:cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"
    digest: "sha256:dddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddd"
"#;

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let utf16 = format!("\u{feff}{CLEAN}");
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        CLEAN.into(),
        format!("\u{feff}---\n{CLEAN}").replace('\n', "\r\n").into(),
        CLEAN.replace(":\n", ": # why\n").into(),
        CLEAN.replace('"', "").trim_end().into(),
        utf16,
    ] {
        assert_eq!(LockFile::parse(saved).unwrap().text(), CLEAN);
    }
    let empty = LockFile::default();
    for saved in [empty.text(), "# nothing\n".to_owned()] {
        assert_eq!(LockFile::parse(saved.into()).unwrap(), empty);
    }
}

#[test]
fn a_chart_has_its_version_and_its_url() {
    let digest = format!("sha256:{}", "a".repeat(64));
    let charts = format!(
        r#"{}
  "chart::https://a.test/web@%3E=1 %3C2":
    version: "1.2.0"
    url: "https://b.test/web-1.2.0.tgz"
    digest: "{digest}"

  "chart::https://a.test/web@2.x":
    version: "2.0.0+1"
    url: "oci://b.test/web:2.0.0+1"
    manifest: "{digest}"
    digest: "{digest}"
"#,
        LockFile::default().text(),
    );
    let read = LockFile::parse(charts.clone().into()).unwrap();
    assert_eq!(read.text(), charts);
    for key in ["url", "manifest"] {
        let lacking = charts.replace(&format!("  {key}:"), "  #");
        let error = LockFile::parse(lacking.into()).unwrap_err();
        assert_eq!(error.message, format!("this entry has no `{key}`"));
    }
}

#[test]
fn a_mistake_has_its_place_and_a_fix() {
    let mut report = String::new();
    for (old, new) in [
        ("\n  \"oci", "<<<<<<< HEAD\r\n  \"oci"),
        ("version: 1", "version: 2\ncharts: {}"),
        ("version: 1", ""),
        ("modules:", "module:"),
        ("commit: \"0", "commit: \"--"),
        ("    manifest", "    # manifest"),
        ("sha256:bb", "sha256:"),
        ("oci://a.test/x:1", "https://a.test/x.tar.gz"),
    ] {
        let error = LockFile::parse(CLEAN.replace(old, new).into()).unwrap_err();
        report += &format!("{error}\n");
    }
    expect![[r#"
        caisson.lock:11:1: `caisson.lock` has a merge conflict that is not resolved (remove the markers, keep one entry for each source, and then run `caisson get`)
        caisson.lock:2:10: the lock file has version 2, and this release reads 1 (upgrade Caisson)
        caisson.lock:3:1: the lock file has no `version` (restore the file, or delete it and run `caisson get` to pin everything anew)
        caisson.lock:3:1: unknown key `module` in the lock file (did you mean `modules`?)
        caisson.lock:6:13: `commit` must be a commit's whole id (restore the entry, or delete it and run `caisson get`)
        caisson.lock:12:3: this entry has no `manifest` (restore the entry, or delete it and run `caisson get`)
        caisson.lock:10:13: `digest` must be `sha256:` and 64 lower-case hex digits (restore the entry, or delete it and run `caisson get`)
        caisson.lock:12:3: duplicate key `https://a.test/x.tar.gz` (the same map already has this key; merge the two, or rename one)
    "#]].assert_eq(&report);
}

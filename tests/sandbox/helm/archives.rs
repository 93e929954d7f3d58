//! Charts in `.tgz` files.

use std::io::Write;

use caisson_model::rendering::File;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{METADATA, OBJECT, Trial, assert_holds};

/// This is written by hand, since a library refuses to write the paths that must be refused.
fn header(path: &str, size: usize) -> [u8; 512] {
    let mut header = [0; 512];
    let mut put =
        |at: usize, text: &str| header[at..at + text.len()].copy_from_slice(text.as_bytes());
    put(0, path);
    put(124, &format!("{size:011o}"));
    put(148, "        0");
    let checksum: u32 = header.iter().copied().map(u32::from).sum();
    header[148..155].copy_from_slice(format!("{checksum:06o}\0").as_bytes());
    header
}

fn compressed(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (path, content) in files {
        bytes.extend(header(path, content.len()));
        bytes.extend(*content);
        bytes.resize(bytes.len().next_multiple_of(512), 0);
    }
    bytes.extend([0; 1024]);
    compressed(&bytes)
}

fn trial_of(archive: &[u8]) -> Trial {
    let mut trial = Trial::without_files();
    trial.request.chart = "web.tgz".into();
    trial.files.push(File {
        path: "web.tgz".into(),
        bytes: archive.into(),
    });
    trial
}

fn with_subchart(template: &str) -> Trial {
    let inner = archive(&[
        ("db/Chart.yaml", b"name: db\nversion: 2.0.0"),
        (
            "db/templates/map.yaml",
            format!("{OBJECT}{template}").as_bytes(),
        ),
    ]);
    trial_of(&archive(&[
        ("web/Chart.yaml", METADATA.as_bytes()),
        ("web/charts/db-2.0.0.tgz", &inner),
    ]))
}

#[test]
fn an_archive_may_hold_another() {
    let data = with_subchart("  name: {{ .Template.Name }}").data();
    assert_eq!(data, json!({ "name": "web/charts/db/templates/map.yaml" }));
    let failure = with_subchart("{{ nope }}").failure();
    assert_holds(
        &failure,
        "at web.tgz/charts/db-2.0.0.tgz/templates/map.yaml:5: nope",
    );
}

#[test]
fn a_bad_archive_is_refused() {
    let sound = archive(&[("web/Chart.yaml", METADATA.as_bytes())]);
    let mut altered = sound.clone();
    altered[sound.len() - 6] ^= 1;
    for (bytes, message) in [
        (METADATA.into(), "not compressed with gzip"),
        (sound[..sound.len() / 2].to_vec(), "is damaged"),
        (altered, "is damaged"),
        (
            archive(&[("web/../../x", b"")]),
            "outside of the chart's folder",
        ),
        (
            archive(&[("web//etc/x", b"")]),
            "outside of the chart's folder",
        ),
        (
            archive(&[("Chart.yaml", b"")]),
            "outside of the chart's folder",
        ),
        (
            compressed(&header("web/huge", 300 << 20)),
            "the limit of 256 MiB",
        ),
        (
            archive(&vec![("web/a", &b""[..]); 50_001]),
            "the limit of 50000 files",
        ),
    ] {
        assert_holds(&trial_of(&bytes).failure(), message);
    }
}
